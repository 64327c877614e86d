import { identifier, typeText, type Connection, type RowSource } from '@varve/engine';
import type { ForeignTable } from '@varve/foreign';
import { hasCode, VarveError } from '@varve/fs-core';
import { preAggregateRewriter } from '@varve/pre-aggregates';
import {
  bindQuery,
  readWords,
  rowsToWrite,
  storeRows,
  type BoundQuery,
  type Extras,
  type PointInTime,
  type Relation,
  type RelationReference,
  type StoredRows,
  type ViewFinder,
} from '@varve/query';
import { parseTableName, type SqlText, type TableName } from '@varve/sql';
import {
  applyNameChange,
  entryNotFound,
  findDatabase,
  findEntry,
  outcomeIn,
  requireDatabase,
  tableOfPreAggregate,
  type CatalogEntry,
  type CatalogState,
  type TableEntry,
  type ViewEntry,
} from '@varve/table-core';
import { changeFeed, tableRelation, type StatementSql } from '@varve/table-duckdb';
import { foldName, schemaOf, type Snapshot } from '@varve/table-model';
import { foreignDefinition, mountForeign } from '../tables/foreign.js';
import { describeColumn, versionAt } from '../tables/inspect.js';
import type { ManagedTable, OpenTable } from '../tables/managed-table.js';
import { preAggregateNotFound } from '../tables/pre-aggregates.js';
import { notATable } from '../tables/registry.js';
import type { TableColumn } from '../types/table.js';
import { INFORMATION_SCHEMA, informationSchema, type Described } from './information-schema.js';
import type { Scope } from './scope.js';
import { checkTarget } from './target.js';

/** What one run of a statement reads: one state of the catalog, and one snapshot of each table, the newest when first needed. */
export class Reads {
  #pinning: Promise<CatalogState> | undefined;
  /** A view that is about to be created, and stands in for any of its name. */
  #candidate: ViewEntry | undefined;
  readonly #heads = new Map<ManagedTable, Snapshot>();
  readonly #describing = new Set<string>();
  readonly #used = new Set<ManagedTable>();

  /** A write names its `target`, and reads that table as of the snapshot that it will commit on, if it has one yet. */
  constructor(
    private readonly scope: Scope,
    private readonly target?: TableEntry,
    private readonly own?: { readonly table: ManagedTable; readonly base: Snapshot },
  ) {
    if (own) this.#heads.set(own.table, own.base);
  }

  /** Whether a query has named the table. */
  used(table: ManagedTable): boolean {
    return this.#used.has(table);
  }

  bind(
    connection: Connection,
    { text }: Pick<SqlText, 'text'>,
    extras: Extras = new Map(),
    params = this.scope.params,
  ): Promise<BoundQuery> {
    const { scope } = this;
    const findView: ViewFinder = async (name) => {
      if (name.database === undefined && (extras.has(name.name) || scope.lends(name.name))) return undefined;
      const state = await this.#pin();
      const entry = findEntry(
        this.#candidate
          ? applyNameChange(state, { remove: findEntry(state, this.#candidate)?.id, put: this.#candidate })
          : state,
        scope.qualify(name),
      );
      return entry?.kind === 'view' ? entry : undefined;
    };
    const resolver = async (reference: RelationReference): Promise<Relation | undefined> => {
      const name =
        reference.kind === 'table' && reference.database === undefined && !reference.at ? reference.name : undefined;
      if (name !== undefined && (extras.has(name) || scope.lends(name))) return extras.get(name);
      return this.resolve(reference, connection);
    };
    return scope.parsing(text, (sql) =>
      bindQuery(connection, sql, params, resolver, {
        allowLocalFiles: scope.mounts.allowed.everywhere,
        allowsFile: (path) => scope.mounts.allowed.allows(path),
        database: scope.settings.database,
        findView,
      }),
    );
  }

  /** A query's rows, to be written. It is not run yet, unless it has parameters. */
  async rowsOf(connection: Connection, query: Pick<SqlText, 'text'>): Promise<RowSource> {
    return rowsToWrite(connection, await this.bind(connection, query));
  }

  /** Runs a query into a temporary table. */
  async storedRowsOf(connection: Connection, query: Pick<SqlText, 'text'>, extras?: Extras): Promise<StoredRows> {
    return storeRows(connection, await this.bind(connection, query, extras));
  }

  /** How an edit of `table` runs the statement's own SQL. */
  forEdit(connection: Connection, table: ManagedTable): StatementSql {
    return {
      params: this.scope.params,
      store: (text, extras) => this.storedRowsOf(connection, { text }, extras),
      words: async (text, extras) => readWords(connection, await this.bind(connection, { text }, extras)),
      parsing: (sql, parse) => this.scope.parsing(sql, parse),
      readTarget: () => this.used(table),
    };
  }

  async resolve(reference: RelationReference, connection: Connection): Promise<Relation> {
    const { mounts, foreignTables } = this.scope;
    if (reference.kind === 'changes') return this.#changes(reference);
    const state = await this.#pin();
    if (
      foldName(reference.database ?? '') === INFORMATION_SCHEMA &&
      findDatabase(state, INFORMATION_SCHEMA) === undefined
    ) {
      return informationSchema(reference.name, this.#described(state));
    }
    const entry = await this.entry(reference);
    if (entry.kind === 'view') throw notATable(entry);
    if (entry.kind === 'foreign') {
      const definition = foreignDefinition(entry);
      if (reference.at && definition.format !== 'delta') throw notATable(entry);
      const place = await mountForeign(mounts, definition.location);
      return foreignTables.relation(connection, place, definition, reference.at);
    }
    if (entry.kind !== 'table' && reference.at) throw notATable(entry);
    if (entry.kind === 'preAggregate') {
      const { table, head } = await this.open(tableOfPreAggregate(state, entry));
      const aggregate = head.aggregates.find(({ id }) => id === entry.id);
      if (!aggregate) throw preAggregateNotFound(entry);
      return table.preAggregates.view(connection, head, aggregate);
    }
    const { table, head } = await this.open(entry);
    const snapshot = reference.at
      ? await table.log.snapshotAt(head, await versionAt(table.log, head, reference.at))
      : head;
    const relation = tableRelation(table.rows.sliceOf(snapshot), table.rows.localFiles);
    if (snapshot.aggregates.length === 0) return relation;
    return { ...relation, rewriter: preAggregateRewriter(table.preAggregates, snapshot) };
  }

  async entry(name: TableName): Promise<CatalogEntry> {
    const state = await this.#pin();
    const entry = findEntry(state, this.scope.qualify(name));
    if (!entry) throw entryNotFound(state, this.scope.qualify(name));
    return entry;
  }

  async open(entry: TableEntry): Promise<OpenTable> {
    const { tables } = this.scope;
    const state = await this.#pin();
    const table = tables.tableOf(entry);
    const head = this.#heads.get(table) ?? (await tables.openEntry(state, entry))?.head;
    if (!head) throw entryNotFound(state, entry);
    this.#heads.set(table, head);
    this.#used.add(table);
    return { entry, table, head };
  }

  /** Whether `error` may mean that a clean-up took files from under these snapshots, so that newer ones would do. */
  async outrunBy(error: unknown): Promise<boolean> {
    if (!hasCode(error, 'NOT_FOUND', 'CORRUPT')) return false;
    for (const [table, head] of this.#heads) if (await table.log.cleanedSince(head)) return true;
    return false;
  }

  /** The columns of whatever has a name in the catalog. */
  async columnsOf(entry: CatalogEntry): Promise<TableColumn[]> {
    if (entry.kind === 'table') return schemaOf((await this.open(entry)).head).fields.map(describeColumn);
    if (entry.kind === 'foreign') {
      const { columns } = await this.#upToDate(foreignDefinition(entry));
      return columns.map((column) => describeColumn({ ...column, nullable: true }));
    }
    const text = `FROM ${identifier(entry.database)}.${identifier(entry.name)} LIMIT 0`;
    const { columns } = await this.scope.withConnection((connection) => this.rowsOf(connection, { text }));
    return columns.map(({ name, type }) => ({ name, type: typeText(type), nullable: true }));
  }

  /** The columns that a view would have if it were created. Rejects if its query could not run. */
  async columnsOfNew(view: ViewEntry): Promise<TableColumn[]> {
    this.#candidate = { ...view, database: requireDatabase(await this.#pin(), view.database) };
    return this.columnsOf(this.#candidate);
  }

  /** A Delta table has the columns that its log has now. */
  async #upToDate(definition: ForeignTable): Promise<ForeignTable> {
    if (definition.format !== 'delta') return definition;
    const place = await mountForeign(this.scope.mounts, definition.location);
    return this.scope.withConnection((connection) => this.scope.foreignTables.refresh(connection, place, definition));
  }

  #pin(): Promise<CatalogState> {
    return (this.#pinning ??= this.scope.tables.catalog.refresh().then(async (newest) => {
      const state = await this.#stateToRead(newest);
      if (this.target) checkTarget(state, this.target);
      return state;
    }));
  }

  /** A write has taken its own table's snapshot first, so it must not see the names or tables of a transaction that this lacks. */
  async #stateToRead(state: CatalogState): Promise<CatalogState> {
    if (!this.own) return state;
    const {
      table: { log },
      base,
    } = this.own;
    if (!outcomeIn(state, log.storage.layout.root, base.version + 1)) return state;
    for await (const record of log.records(base.version + 1, (await log.refresh()).version)) {
      if (record.change && record.outcome && record.outcome.decidedIn <= state.version)
        return this.scope.tables.shared.catalog.stateAt(record.outcome.decidedIn - 1);
    }
    return state;
  }

  #described(state: CatalogState): Described {
    const unreadable = (error: unknown): undefined => {
      if (!hasCode(error, 'NOT_FOUND', 'UNKNOWN_COLUMN', 'QUERY_FAILED', 'INVALID_ARGUMENT', 'PERMISSION_DENIED'))
        throw error;
      return undefined;
    };
    // A view of these listings would otherwise describe itself without end.
    const isCircular = (entry: CatalogEntry): boolean => entry.kind === 'view' && this.#describing.has(entry.id);
    return {
      state,
      columnsOf: async (entry) => {
        if (isCircular(entry)) return [];
        this.#describing.add(entry.id);
        return (
          (await this.columnsOf(entry)
            .catch(unreadable)
            .finally(() => this.#describing.delete(entry.id))) ?? []
        );
      },
      headOf: async (entry) => (await this.open(entry).catch(unreadable))?.head,
    };
  }

  async #changes({ table: name, from, to }: RelationReference & { kind: 'changes' }): Promise<Relation> {
    const entry = await this.entry(parseTableName(name));
    if (entry.kind !== 'table') throw notATable(entry);
    const { table, head } = await this.open(entry);
    const { log } = table;
    const firstSince = async (at: PointInTime): Promise<number> =>
      'version' in at ? at.version : ((await log.versionAt(head, at.timestamp - 1)) ?? -1) + 1;
    const [first, last] = [await firstSince(from), to ? await versionAt(log, head, to) : head.version];
    // A reader that polls asks for the version after the last one it saw.
    if (first > last + 1) {
      throw new VarveError(
        'INVALID_ARGUMENT',
        `The changes cannot start at version ${first}, as they end at ${last}. Start earlier.`,
      );
    }
    const transitions = first > last ? [] : log.transitions(head, first, last);
    return changeFeed(table.rows.localFiles, table.rows.sliceOf(head), await log.snapshotAt(head, last), transitions);
  }
}
