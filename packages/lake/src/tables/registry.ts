import { hasCode, messageOf, VarveError } from '@varve/fs-core';
import {
  claimTable,
  destroyTable,
  displayName,
  endChain,
  ENTRY_KINDS,
  entryNotFound,
  findEntry,
  freeTable,
  nameTaken,
  putEntry,
  tableOfPreAggregate,
  type Catalog,
  type CatalogEntry,
  type CatalogState,
  type NameChange,
  type Names,
  type PreAggregateEntry,
  type QualifiedName,
  type TableEntry,
  type TableLog,
  type Warehouse,
} from '@varve/table-core';
import { foldName, type CallOptions, type PreAggregate, type Schema, type TableConfig } from '@varve/table-model';
import type { ManagedTable, OpenTable, TableServices } from './managed-table.js';

/** A pre-aggregate, with its name in the catalog and its table. */
export interface OpenPreAggregate extends OpenTable {
  readonly named: PreAggregateEntry;
  readonly aggregate: PreAggregate;
}

/** What a transaction's registry needs of the shared one. */
interface Shared {
  readonly catalog: Catalog;
  tableOf(entry: TableEntry): ManagedTable;
  release(entry: TableEntry): Promise<void>;
}

/** Joins the catalog to the tables: finds them by name, creates, renames and erases them. */
export abstract class Registry {
  abstract readonly catalog: Names;
  /** The tables as they are outside any transaction. */
  abstract readonly shared: Shared;

  constructor(
    readonly warehouse: Warehouse,
    readonly services: TableServices,
  ) {}

  /** The one `ManagedTable` for this entry. It reads nothing. */
  abstract tableOf(entry: TableEntry): ManagedTable;

  /** Takes in a table whose version 0 has just been written. */
  protected abstract startTable(entry: TableEntry, log: TableLog, call: CallOptions): Promise<ManagedTable>;

  /** Follows the entry of a new table into `catalog`. */
  protected abstract finishTable(table: ManagedTable, call: CallOptions): Promise<void>;

  /** The table as a reader of `state` sees it. `undefined` if it turns out to have been erased. */
  async openEntry(state: Pick<CatalogState, 'version'>, entry: TableEntry): Promise<OpenTable | undefined> {
    const table = this.tableOf(entry);
    try {
      return { entry, table, head: await table.log.asOf(await table.log.refresh(), state.version) };
    } catch (error) {
      if (!table.log.dropped) throw error;
      return undefined;
    }
  }

  /** `undefined` if no table has the name. Rejects if something else has it. */
  async find(name: QualifiedName, state?: CatalogState): Promise<OpenTable | undefined> {
    state ??= await this.catalog.refresh();
    const entry = findEntry(state, name);
    if (entry && entry.kind !== 'table') throw notATable(entry);
    return entry && this.openEntry(state, entry);
  }

  /** The entry of a table, for a handle. */
  async entryOf(name: QualifiedName): Promise<TableEntry> {
    return (await this.open(name)).entry;
  }

  async open(name: QualifiedName): Promise<OpenTable> {
    const state = await this.catalog.refresh();
    const found = await this.find(name, state);
    if (!found) throw entryNotFound(state, name);
    return found;
  }

  /** `undefined` if there is nothing behind the name. */
  async openPreAggregate(state: CatalogState, named: PreAggregateEntry): Promise<OpenPreAggregate | undefined> {
    const table = await this.openEntry(state, tableOfPreAggregate(state, named));
    const aggregate = table?.head.aggregates.find(({ id }) => id === named.id);
    return table && aggregate && { ...table, named, aggregate };
  }

  /** `undefined` if the name is not that of a pre-aggregate. */
  async findPreAggregate(name: QualifiedName): Promise<OpenPreAggregate | undefined> {
    const state = await this.catalog.refresh();
    const entry = findEntry(state, name);
    return entry?.kind === 'preAggregate' ? this.openPreAggregate(state, entry) : undefined;
  }

  /** What has this name, once any half-done erasure of it is finished. */
  async holderOf(name: QualifiedName, { evenIfDamaged = false } = {}): Promise<CatalogEntry | undefined> {
    const state = await this.catalog.refresh();
    const entry = findEntry(state, name);
    if (entry?.kind === 'preAggregate' && (await this.#freeAbandoned(entry))) return undefined;
    if (entry?.kind !== 'table') return entry;
    try {
      if (await this.openEntry(state, entry)) return entry;
    } catch (error) {
      if (evenIfDamaged && hasCode(error, 'CORRUPT')) return entry;
      throw error;
    }
    await this.erase(entry);
    return undefined;
  }

  /** Rejects unless an entry could take this name now. */
  async checkFree(name: QualifiedName): Promise<void> {
    const holder = await this.holderOf(name);
    if (holder) throw nameTaken(holder);
    putEntry(await this.catalog.refresh(), { ...name, kind: 'table', id: '', folder: '' });
  }

  /** The table gets its name only once `fill` is done, so nobody sees it half made. The caller has found the name free. */
  async create(
    name: QualifiedName,
    definition: { readonly schema: Schema; readonly config: TableConfig },
    call: CallOptions,
    fill?: (table: ManagedTable) => Promise<unknown>,
  ): Promise<OpenTable> {
    const log = await claimTable(this.warehouse, this.shared.catalog, name, definition.schema, definition.config);
    const entry: TableEntry = {
      ...name,
      kind: 'table',
      id: (await log.known()).tableId,
      folder: log.storage.layout.root,
    };
    const table = await this.startTable(entry, log, call);
    let naming = false;
    try {
      await fill?.(table);
      naming = true;
      await this.catalog.update((state) => putEntry(state, entry));
    } catch (error) {
      if (naming && hasCode(error, 'OUTCOME_UNKNOWN')) throw error;
      await destroyTable(log)
        .then(() => this.shared.release(entry))
        .catch(() => {});
      throw error;
    }
    const head = await table.log.known();
    await this.finishTable(table, call);
    return { entry, table, head };
  }

  /** Without a database in `to`, the table stays in its own. With `from`, it must still have that name. */
  async rename(
    id: string,
    to: { readonly database?: string; readonly name: string },
    from?: QualifiedName,
  ): Promise<void> {
    const renamed = (state: CatalogState): CatalogEntry => {
      if (from && findEntry(state, from)?.id !== id) {
        const message = `Table "${displayName(from)}" was renamed or dropped meanwhile. SHOW TABLES lists those that exist.`;
        throw new VarveError('NOT_FOUND', message);
      }
      const entry = state.entries.find((candidate) => candidate.id === id);
      if (!entry) throw new VarveError('NOT_FOUND', 'The table was dropped, so it cannot be renamed.');
      const { database = entry.database, name } = to;
      if (entry.kind === 'view' && foldName(database) !== foldName(entry.database)) {
        throw new VarveError(
          'UNSUPPORTED',
          'A view finds its tables in its own database, so it cannot move to another. Create it anew there.',
        );
      }
      return { ...entry, database, name };
    };
    await this.holderOf(renamed(await this.catalog.refresh()));
    await this.catalog.update((state) => putEntry(state, renamed(state)));
  }

  /** Erases a table for good. Each step can be repeated, so anyone can finish an erasure that was cut short. */
  async erase(entry: TableEntry): Promise<void> {
    const { log } = this.shared.tableOf(entry);
    const end = await endChain(log);
    try {
      await freeTable(log, end);
      await this.shared.release(entry);
      await this.catalog.update(({ entries, dropped }) => {
        const isListed = [...entries, ...dropped.map((table) => table.entry)].some(({ id }) => id === entry.id);
        return isListed ? { remove: entry.id, forget: entry.id, erased: entry.folder } : undefined;
      });
    } catch (cause) {
      // The store's own code could say that nothing was changed.
      const message = `Table "${displayName(entry)}" is dropped, but its files may remain: ${messageOf(cause)} Run DROP TABLE IF EXISTS to finish.`;
      throw new VarveError('OUTCOME_UNKNOWN', message, { cause });
    }
  }

  /** Frees the name of a pre-aggregate that has nothing behind it, and tells whether that entry is gone now. */
  async #freeAbandoned(named: PreAggregateEntry): Promise<boolean> {
    for (;;) {
      const seen = await this.catalog.refresh();
      if (!seen.entries.some(({ id }) => id === named.id)) return true;
      if (await this.openPreAggregate(seen, named)) return false;
      const remove = ({ version }: CatalogState): NameChange | undefined =>
        version === seen.version ? { remove: named.id } : undefined;
      if (await this.catalog.update(remove)) return true;
    }
  }

  /** Removes an entry that has no files of its own. */
  async freeName({ id }: CatalogEntry): Promise<void> {
    await this.catalog.update(({ entries }) => (entries.some((entry) => entry.id === id) ? { remove: id } : undefined));
  }
}

/** Its words fit a write and a read alike, as both come here through `find`. */
export function notATable(entry: CatalogEntry): VarveError {
  const remedy =
    entry.kind === 'view'
      ? 'It is only a query, and holds no rows: name its table instead, or use CREATE OR REPLACE VIEW or DROP VIEW.'
      : entry.kind === 'preAggregate'
        ? 'It follows its table, which takes the writes and has the history and properties: name that instead. ' +
          'SHOW MATERIALIZED VIEWS gives its table and query, and DROP MATERIALIZED VIEW removes it.'
        : 'Varve only reads its files as they are now, and keeps no history, segments or properties for it. ' +
          'Use SELECT, DESCRIBE, ALTER FOREIGN TABLE or DROP FOREIGN TABLE.';
  const kind = ENTRY_KINDS[entry.kind].toLowerCase();
  return new VarveError('UNSUPPORTED', `"${displayName(entry)}" is a ${kind}. ${remedy}`);
}
