import type { Path } from '@varve/fs-core';
import { Catalog, TableLog, type TableEntry, type Warehouse } from '@varve/table-core';
import type { CallOptions } from '@varve/table-model';
import { ManagedTable, type TableServices } from './managed-table.js';
import { Registry } from './registry.js';

/** The tables as all of a lake's callers see them outside a transaction. */
export class SharedRegistry extends Registry {
  readonly catalog: Catalog;
  /** The open transactions, which closing rolls back. */
  readonly transactions = new Set<{ rollback(): Promise<void> }>();
  readonly #tables = new Map<string, ManagedTable>();

  constructor(warehouse: Warehouse, services: TableServices) {
    super(warehouse, services);
    this.catalog = new Catalog(warehouse);
  }

  tableOf({ id, folder }: TableEntry): ManagedTable {
    return this.#tables.get(id) ?? this.hold(id, this.logAt(folder));
  }

  /** A log that has read nothing yet. */
  logAt(folder: Path): TableLog {
    return new TableLog(this.warehouse, folder, this.catalog);
  }

  hold(id: string, log: TableLog): ManagedTable {
    const table = new ManagedTable(log, this.services);
    this.#tables.set(id, table);
    return table;
  }

  /** Lets go of a table that has been erased, and of what the caches hold of it. */
  async release({ id, folder }: TableEntry): Promise<void> {
    await this.services.preAggregateCache.forget(folder);
    await this.services.localFiles.forget(this.warehouse.backend.fs, folder);
    this.#tables.delete(id);
  }

  get shared(): SharedRegistry {
    return this;
  }

  protected async startTable(entry: TableEntry, log: TableLog, call: CallOptions): Promise<ManagedTable> {
    const table = this.hold(entry.id, log);
    await table.follow(await log.known(), {}, call);
    return table;
  }

  protected finishTable(table: ManagedTable, call: CallOptions): Promise<void> {
    return table.noteNamed(call);
  }

  async close(): Promise<void> {
    await Promise.all([...this.transactions].map((transaction) => transaction.rollback()));
    await Promise.all([...this.#tables.values()].map((table) => table.close()));
  }
}
