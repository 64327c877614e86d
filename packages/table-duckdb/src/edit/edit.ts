import type { Connection, EncodedRows } from '@varve/engine';
import { allDone, VarveError } from '@varve/fs-core';
import type { Relation, ScannedFile } from '@varve/query';
import {
  deleteRows,
  matchFiles,
  outputMetrics,
  removedRows,
  segmentJudge,
  type Draft,
  type FileMatch,
  type Removal,
  type WriteAttempt,
} from '@varve/table-core';
import {
  EVERY_ROW,
  hasRepeats,
  joinPositions,
  liveRows,
  newSchema,
  schemaOf,
  settingsOf,
  type ChangeFile,
  type DataFile,
  type Field,
  type Filter,
  type KeySearch,
  type NewSegment,
  type Proposal,
  type ReadSet,
  type Schema,
  type TombstoneChange,
} from '@varve/table-model';
import { writeChangeFile, type ChangeType } from '../changes/change-file.js';
import type { KeyParts, KeyProbe } from '../keys/digests.js';
import { probeOfFilter } from '../keys/filter-probe.js';
import type { Located } from '../keys/key-index.js';
import { provenAmong, provenRows } from '../keys/proven-rows.js';
import { scanKeys } from '../keys/scan-keys.js';
import { narrowFiles } from '../scan/row-groups.js';
import { scanColumns, scanFiles, type TableSlice } from '../scan/scan-files.js';
import { fileOptions, type TableRows } from '../write/table-rows.js';
import type { Positions } from './positions.js';
import { columnsOfTombstones, scanTombstones, storeTombstones, tombstonesFor, type Sequencing } from './tombstones.js';

/** The table's live rows with their row ids, for one query. */
export interface Target extends Relation {
  /** The files that the query read, which its row ids refer to. */
  readonly files: readonly ScannedFile[];
}

/** The keys that a query is after. */
export type WantedKeys = Omit<KeySearch, 'schema' | 'filter'>;

/** What is known of an edit's new rows, and so need not be found out. */
interface Promises {
  readonly mostRows?: number;
  /** Columns in which no new row equals another, or a row that stays, unless two rows of the base were equal in them. */
  readonly keptKey?: readonly Field[];
  /** The only keys that they may have. */
  readonly among?: KeyProbe;
}

/**
 * What one run of a DELETE, UPDATE, MERGE or upsert does to a table: the rows it read, those it takes away and those it
 * adds. An update does both. No data file is rewritten.
 */
export class Edit {
  readonly slice: TableSlice;
  #readsWholeTable = false;
  readonly #filters: Filter[] = [];
  readonly #searches: KeySearch[] = [];
  #tombstones: TombstoneChange | undefined;
  #keepsNewRows: boolean;
  #promises: Promises = {};
  #encoded: EncodedRows | undefined;
  readonly #removed = { delete: [] as Removal[], update: [] as Removal[] };
  readonly #added = { insert: [] as string[], update: [] as string[] };

  /** `schema` is the table's or, if the edit brings new columns, its next one. */
  constructor(
    private readonly table: TableRows,
    private readonly attempt: WriteAttempt,
    readonly connection: Connection,
    readonly schema: Schema = schemaOf(attempt.base),
  ) {
    this.slice = { ...table.sliceOf(attempt.base), schema };
    this.#keepsNewRows = settingsOf(attempt.base.properties).changeDataFeed;
  }

  /**
   * Whatever a query reads through it counts as read by this edit. It leaves out the files in `except`. With `search`, it may
   * leave out any row that has none of those keys.
   */
  target({ except, search }: { except?: ReadonlySet<DataFile>; search?: WantedKeys } = {}): Target {
    const { slice, schema, table } = this;
    const files: ScannedFile[] = [];
    return {
      files,
      columns: scanColumns(schema, true),
      scan: async (connection, { filter = EVERY_ROW, columns }) => {
        const found = await this.locate(search ?? (await probeOfFilter(connection, schema, filter)), filter);
        for (const match of found) if (!except?.has(match.file)) files.push(match);
        return { sql: await scanFiles(connection, table.localFiles, slice, files, { columns, rowIds: true }) };
      },
    };
  }

  /**
   * A SELECT of the keys and row ids of at least the live rows that have one of the keys in `from`. The index spares it
   * from reading large files. `filter` passes all those rows.
   */
  async rowsWithKeys(
    from: string,
    probe: KeyProbe,
    parts: KeyParts,
    filter: Filter,
  ): Promise<{ target: Pick<Target, 'files'>; sql: string }> {
    const { fields } = probe;
    const found = await this.locate(probe, filter);
    const proven = new Set(provenAmong(found));
    const others = found.filter((match) => !proven.has(match));
    const selects: string[] = [];
    if (others.length > 0 || proven.size === 0) selects.push(`SELECT * FROM ${await this.keysIn(fields, others)}`);
    if (proven.size > 0) selects.push(provenRows(from, parts, [...proven], others.length));
    return { target: { files: [...others, ...proven] }, sql: selects.join(' UNION ALL ') };
  }

  /** The files and rows that a query must read, which from now on count as read. */
  async locate(wanted: WantedKeys | undefined, filter: Filter): Promise<readonly Located<FileMatch>[]> {
    const { connection, slice, schema, table } = this;
    if (wanted) this.#searches.push({ ...wanted, schema, filter });
    else this.#filters.push(filter);
    const matches = await matchFiles(slice, filter);
    const { fields = [], digests } = wanted ?? {};
    const near = digests ? await table.keyIndex.locate(connection, slice, { fields, digests }, matches) : matches;
    return narrowFiles(connection, table.localFiles, slice, near, filter);
  }

  /** As `scanKeys`, for files that `locate` gave. */
  keysIn(fields: readonly Field[], files: readonly Located[]): Promise<string> {
    return scanKeys(this.connection, this.table.localFiles, this.slice, fields, files);
  }

  /** A SELECT of the table's tombstones for a key and sequence, or `undefined` if it has none. */
  async tombstones(sequencing: Sequencing): Promise<string | undefined> {
    const { base } = this.attempt;
    const files = tombstonesFor(base.tombstones, sequencing);
    if (files.length === 0) return undefined;
    return scanTombstones(this.connection, this.table, base.schemas, files, columnsOfTombstones(sequencing));
  }

  /** Leaves the tombstones that `sql` selects. An edit does so at most once. */
  async bury(sequencing: Sequencing, sql: string): Promise<void> {
    const { connection, attempt, table, schema } = this;
    this.#tombstones = await storeTombstones(connection, attempt, table, { ...sequencing, schema }, sql);
  }

  /** Notes that the statement also read the table in some other way, such as in a subquery. */
  readEverything(): void {
    this.#readsWholeTable = true;
    this.#filters.push(EVERY_ROW);
  }

  /** Deletes every live row of these files, without reading them. */
  deleteFiles(files: readonly ScannedFile[]): void {
    for (const { segment, file } of files) this.#removed.delete.push({ segment, file });
  }

  /** `rows` are among those that `target` gave. */
  delete(target: Pick<Target, 'files'>, rows: Positions): void {
    this.#remove('delete', target, rows);
  }

  /** `rowsSql` gives the rows that replace them, with exactly the schema's columns. */
  async update(target: Pick<Target, 'files'>, rows: Positions, rowsSql: string): Promise<void> {
    this.#remove('update', target, rows);
    if (rows.size > 0) this.#added.update.push(await this.#settle(rowsSql));
  }

  async insert(rowsSql: string): Promise<void> {
    this.#added.insert.push(await this.#settle(rowsSql));
  }

  /** Updates `rows` and inserts, where `encoded` has all the new rows of the edit. There must be no change feed. */
  replace(target: Pick<Target, 'files'>, rows: Positions, encoded: EncodedRows): void {
    this.#remove('update', target, rows);
    this.#encoded = encoded;
  }

  /** They must hold for all the rows that the edit adds. */
  promise(promises: Promises): void {
    this.#promises = promises;
  }

  /** Lets `changedRows` be called later. It must come before any row is added. */
  keepNewRows(): void {
    this.#keepsNewRows = true;
  }

  /** SELECTs of the rows that the edit deletes, and of those that it inserts or updates, as they will be. */
  async changedRows(): Promise<{ action: 'DELETE' | 'UPDATE' | 'INSERT'; sql: string }[]> {
    return [
      { action: 'DELETE', sql: await this.#rowsOf(this.#removed.delete) },
      ...this.#added.update.map((sql) => ({ action: 'UPDATE' as const, sql })),
      ...this.#added.insert.map((sql) => ({ action: 'INSERT' as const, sql })),
    ];
  }

  /** Stores the edit's files. `undefined` if it turned out to change nothing. */
  async finish(
    commit: Pick<Proposal, 'operation' | 'parameters'> & { keys?: readonly string[] },
  ): Promise<Draft | undefined> {
    const { table, attempt, schema } = this;
    const { keys = [], ...history } = commit;
    const removals = byFile([...this.#removed.delete, ...this.#removed.update]);
    const { keptKey, among } = this.#promises;
    const [segment, removal] = await allDone([this.#storeNewRows(), deleteRows(attempt, table.reader, removals)]);
    if (!segment && removals.length === 0 && keys.length === 0 && !this.#tombstones) return undefined;
    if (segment && among) table.keyIndex.foresee(segment, among);
    const add = segment ? [segment] : [];
    const updated = removedRows(this.#removed.update);
    const proposal: Proposal = {
      ...history,
      metrics: {
        numInsertedRows: liveRows(add) - updated,
        numUpdatedRows: updated,
        numDeletedRows: removedRows(this.#removed.delete),
        numRemovedSegments: removal.retire?.ids.length ?? 0,
        numDeleteDeltas: removal.deletes?.length ?? 0,
        ...outputMetrics(add),
      },
      change: {
        schema: newSchema(attempt.base, schema),
        ...removal,
        ...(segment && { add }),
        ...(keys.length > 0 && { keys }),
        ...(this.#tombstones && { tombstones: this.#tombstones }),
        changeFiles: await this.#changeFiles(),
      },
    };
    return { propose: () => proposal, reads: this.#readSet(history.operation), keptKey };
  }

  async #storeNewRows(): Promise<NewSegment | undefined> {
    const { table, attempt, connection, schema } = this;
    if (this.#encoded) return table.writeEncoded(attempt, connection, this.#encoded);
    const sql = [...this.#added.update, ...this.#added.insert].map((rows) => `(${rows}\n)`).join(' UNION ALL ');
    return sql
      ? table.writeSegment(attempt, connection, { sql, schema, mostRows: this.#promises.mostRows })
      : undefined;
  }

  #remove(why: 'delete' | 'update', target: Pick<Target, 'files'>, rows: Positions): void {
    for (const [index, positions] of rows) {
      const { segment, file } = target.files[index]!;
      this.#removed[why].push({ segment, file, positions });
    }
  }

  /** The change feed and RETURNING read new rows a second time, when a default such as `uuid()` must not give other values. */
  async #settle(rowsSql: string): Promise<string> {
    if (!this.#keepsNewRows) return rowsSql;
    const table = this.connection.uniqueName('new_rows');
    await this.connection.run(`CREATE TEMP TABLE ${table} AS ${rowsSql}`);
    return `SELECT * FROM ${table}`;
  }

  /** Inserts and deletes can be told from a commit's segments and deltas. An update cannot, so it is written down. */
  async #changeFiles(): Promise<ChangeFile[] | undefined> {
    const { connection, attempt } = this;
    const { properties } = attempt.base;
    if (this.#added.update.length === 0 || !settingsOf(properties).changeDataFeed) return undefined;
    const { localFiles } = this.table;
    const parts: { type: ChangeType; sql: string }[] = [
      { type: 'delete', sql: await this.#rowsOf(this.#removed.delete) },
      { type: 'update_preimage', sql: await this.#rowsOf(this.#removed.update) },
      ...this.#added.update.map((sql) => ({ type: 'update_postimage' as const, sql })),
      ...this.#added.insert.map((sql) => ({ type: 'insert' as const, sql })),
    ];
    return [await writeChangeFile(connection, attempt, localFiles, this.schema, parts, fileOptions(properties))];
  }

  #rowsOf(removals: readonly Removal[]): Promise<string> {
    const files = byFile(removals).map(({ positions: keep, ...file }) => ({ ...file, keep }));
    return scanFiles(this.connection, this.table.localFiles, this.slice, files);
  }

  /** A DELETE can be ordered before any rows that arrive beside it. The others might then duplicate or miss a key. */
  #readSet(operation: string): ReadSet {
    const wholeTable = this.#readsWholeTable;
    if (operation === 'DELETE') return { wholeTable };
    const filter: Filter = { kind: 'or', filters: this.#filters };
    const couldMatch: ReadSet['couldMatch'] = (segment: NewSegment, { schemas }) =>
      segmentJudge({ schemas, schema: this.schema }, filter)({ ...segment, id: -1 }) !== 'none';
    return { wholeTable, couldMatch, keys: this.#searches };
  }
}

/** One removal for each file. */
function byFile(removals: readonly Removal[]): Removal[] {
  const merged = new Map<DataFile, Removal>();
  for (const removal of removals) {
    const earlier = merged.get(removal.file)?.positions;
    const positions = earlier && removal.positions ? joinPositions([earlier, removal.positions]) : removal.positions;
    if (positions && hasRepeats(positions)) throw matchedTwice();
    merged.set(removal.file, { ...removal, positions });
  }
  return [...merged.values()];
}

/** `key` describes the row, where that is known. */
export function matchedTwice(key?: string): VarveError {
  const row = key === undefined ? 'one row of the table' : `the table's row with ${key}`;
  const message = `Several source rows match ${row}, so the result would be ambiguous. Nothing was changed. Keep one source row for each key.`;
  return new VarveError('BAD_VALUE', message);
}
