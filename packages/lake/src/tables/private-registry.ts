import { allDone } from '@varve/fs-core';
import {
  destroyTable,
  entryNotFound,
  findEntry,
  PrivateCatalog,
  PrivateLog,
  type CatalogState,
  type Participant,
  type QualifiedName,
  type TableEntry,
  type TableLog,
} from '@varve/table-core';
import type { CallOptions, Snapshot } from '@varve/table-model';
import { ManagedTable } from './managed-table.js';
import { notATable, Registry } from './registry.js';
import type { SharedRegistry } from './shared-registry.js';

/** The names and tables as one transaction sees them. */
export class PrivateRegistry extends Registry {
  readonly catalog: PrivateCatalog;
  readonly #tables = new Map<
    string,
    { readonly table: ManagedTable; readonly log: PrivateLog; readonly of: ManagedTable }
  >();
  readonly #created: { readonly entry: TableEntry; readonly table: ManagedTable; readonly first: Snapshot }[] = [];

  constructor(
    readonly shared: SharedRegistry,
    pinned: CatalogState,
    private readonly optimistic: boolean,
    /** Whether the transaction is only the way in which one statement runs. */
    readonly isImplicit: boolean,
  ) {
    super(shared.warehouse, shared.services);
    this.catalog = new PrivateCatalog(pinned);
  }

  tableOf(entry: TableEntry): ManagedTable {
    if (!this.#tables.has(entry.id)) {
      const of = this.shared.tableOf(entry);
      const log = new PrivateLog(of.log, { catalogVersion: this.catalog.pinned.version, optimistic: this.optimistic });
      this.#tables.set(entry.id, { table: new ManagedTable(log, this.services, of), log, of });
    }
    return this.#tables.get(entry.id)!.table;
  }

  /** It reads nothing of the table, so that a transaction that only appends to it need not either. */
  override async entryOf(name: QualifiedName): Promise<TableEntry> {
    const state = await this.catalog.refresh();
    const entry = findEntry(state, name);
    if (entry?.kind === 'table') return entry;
    throw entry ? notATable(entry) : entryNotFound(state, name);
  }

  /** The shared tables that the transaction has changed, each with its net change. */
  participants(transaction: string): (Participant & { readonly table: ManagedTable })[] {
    return [...this.#tables.values()].flatMap(({ log, of: table }) => {
      const write = log.prepared(transaction);
      return write ? { table, log: table.log, committer: table.committer, write } : [];
    });
  }

  /** Writes the derived files of the tables that the transaction created, which nobody could see until it committed. */
  async announceCreated(call: CallOptions): Promise<void> {
    await allDone(this.#created.flatMap(({ table, first }) => [table.follow(first, {}, call), table.noteNamed(call)]));
  }

  /** Deletes what the transaction stored and, unless it `isCommitted`, erases the tables that it created. It never rejects. */
  async discard(isCommitted: boolean): Promise<void> {
    await Promise.all([...this.#tables.values()].map(({ log }) => log.discardFiles(isCommitted)));
    if (isCommitted) return;
    await Promise.allSettled(
      this.#created.map(({ entry, table }) => destroyTable(table.log).then(() => this.shared.release(entry))),
    );
  }

  protected async startTable(entry: TableEntry, log: TableLog): Promise<ManagedTable> {
    this.#created.push({ entry, table: this.shared.hold(entry.id, log), first: await log.known() });
    return this.tableOf(entry);
  }

  /** The name is private until the transaction commits. */
  protected async finishTable(): Promise<void> {}
}
