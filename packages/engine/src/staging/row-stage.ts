import { setImmediate as nextTurn } from 'node:timers/promises';
import { BIGINT, BOOLEAN } from '@duckdb/node-api';
import { throwIfAborted, VarveError } from '@varve/fs-core';
import { foldName, type ColumnDefinition } from '@varve/table-model';
import { defaultValue } from '../casts/conform.js';
import { convert } from '../casts/convert.js';
import type { Connection } from '../connections/connection.js';
import { identifier, literal, sqlType } from '../connections/sql-text.js';
import { deepCopy } from '../values/deep-copy.js';
import { duckType } from '../values/duck-types.js';
import { rowEncoder, type EncodedRow, type EncodedRows, type RowSchema } from '../values/encode-rows.js';
import { inferColumns } from '../values/infer.js';
import { show } from '../values/misfit.js';
import { PackedRows } from '../values/packed-rows.js';
import type { RowSource } from '../values/row-source.js';
import { bytesOf } from './row-bytes.js';
import { CHUNK_ROWS, StagingTable, type StagedColumn } from './staging-table.js';

export interface StageOptions {
  /**
   * For upserts: a field that a row leaves out is NULL, whatever the column's default and NOT NULL say. The result also
   * has `presenceColumn(index)` for each column, and `ORDINAL_COLUMN`.
   */
  readonly partial?: boolean;
  /** The only columns that a `GrowSchema` adds or extends. Elsewhere an unknown field fails even if it holds nothing. */
  readonly mayGrow?: (name: string) => boolean;
  /** How much the stage holds in memory before it moves rows to the scratch folder. */
  readonly memoryBytes?: number;
}

/** Given the columns that some rows have, returns the stage's schema with the new ones added, or itself if none is new. */
export type GrowSchema<S> = (schema: S, incoming: ColumnDefinition[]) => S;

/** A row's place in the input, from 0. */
export const ORDINAL_COLUMN = '__varve_ordinal';

/** True where the row gave the schema's column at `index`, even as null. */
export function presenceColumn(index: number): string {
  return `__varve_has_${index}`;
}

const MEMORY_BYTES = 384 * 2 ** 20;
/**
 * DuckDB works on `CHUNK_ROWS` rows at a time however wide they are, but never on rows of two files. So wide rows go to
 * the scratch folder in files of about this size.
 */
const CHUNK_BYTES = 8 * 2 ** 20;

/** Rows that are done with: a table, or files that follow each other. */
type Piece<S> = { readonly schema: S } & ({ readonly table: string } | { readonly files: string[] });

/** Holds JavaScript rows where the connection's SQL can read them, in order and in bounded memory. One call at a time. */
export class RowStage<S extends RowSchema = RowSchema> {
  #schema: S;
  /** The columns from this one on are those that the rows added. */
  readonly #firstAdded: number;
  #staged = 0;
  #pending: EncodedRow[] = [];
  #pendingBytes = 0;
  #table: StagingTable | undefined;
  #sealedBytes = 0;
  #hasWideRows = false;
  /** Each piece has the schema that the stage had at the time. */
  readonly #pieces: Piece<S>[] = [];

  constructor(
    private readonly connection: Connection,
    schema: S,
    private readonly options: StageOptions = {},
  ) {
    this.#schema = schema;
    this.#firstAdded = schema.fields.length;
  }

  get schema(): S {
    return this.#schema;
  }

  get rows(): number {
    return this.#staged + this.#pending.length;
  }

  /** Adds rows that `encodeRows` made for the stage's present schema. */
  async add({ schema, rows }: EncodedRows): Promise<void> {
    if (schema.fields !== this.#schema.fields && JSON.stringify(schema.fields) !== JSON.stringify(this.#schema.fields))
      throw new VarveError('SCHEMA_MISMATCH', 'The rows were checked against other columns. Encode them again.');
    for (const row of rows) {
      this.#pendingBytes += bytesOf(row);
      if (this.#pending.push(row) === CHUNK_ROWS || this.#pendingBytes >= CHUNK_BYTES) await this.#flush();
    }
  }

  /** Checks and adds every row. With `grow`, unknown fields become columns. After a failure the stage is of no use. */
  async addAll(rows: Iterable<unknown> | AsyncIterable<unknown>, grow?: GrowSchema<S>): Promise<void> {
    const { partial, mayGrow = true } = this.options;
    const options = { timeZone: this.connection.timeZone, partial, merge: grow && mayGrow };
    let encode = rowEncoder(this.#schema, options);
    // A row is encoded or copied as it comes, since a generator may yield one object again and again.
    const isCopied = Array.isArray(rows) || rows instanceof PackedRows;
    const take = (row: unknown): unknown => (!grow ? encode(row, seen++) : isCopied ? row : deepCopy(row));
    let seen = 0;
    for await (const { batch, isFull } of batches(!grow && rows instanceof PackedRows ? rows.toEncode() : rows, take)) {
      const grown = grow?.(this.#schema, inferColumns(batch, { unseenItem: { kind: 'string' } })) ?? this.#schema;
      if (grown !== this.#schema) {
        await this.grow(grown);
        encode = rowEncoder(grown, options);
      }
      const encoded = grow ? batch.map((row) => encode(row, seen++)) : (batch as EncodedRow[]);
      await this.add({ schema: this.#schema, rows: encoded });
      if (!isFull) continue;
      this.connection.call.onProgress?.({ phase: 'reading rows', rows: this.rows });
      await nextTurn();
      throwIfAborted(this.connection.call.signal);
    }
  }

  /** Goes on with a schema that has gained columns or struct members, which the rows so far have left out. */
  async grow(schema: S): Promise<void> {
    await this.#flush();
    await this.#seal();
    this.#schema = schema;
  }

  /** A SELECT of the rows, with exactly the schema's columns and their defaults applied: it needs no `conform`. */
  async finish(): Promise<RowSource> {
    if (this.rows === 0) this.#table = await StagingTable.create(this.connection, this.#columns());
    await this.#flush();
    await this.#seal();
    const { fields } = this.#schema;
    const columns = fields.map((field) => ({ name: field.name, type: duckType(field.type) }));
    if (this.options.partial) {
      columns.push(...fields.map((_, index) => ({ name: presenceColumn(index), type: BOOLEAN })));
      columns.push({ name: ORDINAL_COLUMN, type: BIGINT });
    }
    const selects = this.#pieces.map((piece) => {
      const values = this.#values(piece.schema).map(
        (value, index) => `${value} AS ${identifier(columns[index]!.name)}`,
      );
      return `SELECT ${values.join(', ')} FROM ${this.#rowsOf(piece)} AS staged`;
    });
    return { sql: selects.join(' UNION ALL '), columns };
  }

  /** As `finish`, which must have run, with `presenceColumn(index)` after them for each column that the rows added. */
  withPresence(): string {
    const { fields } = this.#schema;
    const selects = this.#pieces.map((piece) => {
      const { schema } = piece;
      const values = this.#values(schema).map((value, index) => `${value} AS ${identifier(fields[index]!.name)}`);
      for (let index = this.#firstAdded; index < fields.length; index++) {
        values.push(`${index < schema.fields.length ? `staged.has${index}` : 'false'} AS ${presenceColumn(index)}`);
      }
      return `SELECT ${values.join(', ')} FROM ${this.#rowsOf(piece)} AS staged`;
    });
    return selects.join(' UNION ALL ');
  }

  #rowsOf(piece: Piece<S>): string {
    if ('table' in piece) return piece.table;
    const rows = `read_parquet([${piece.files.map(literal).join(', ')}], hive_partitioning = false)`;
    // Each thread of a write holds several copies of a row group. Numbering the rows keeps the whole query on one thread.
    return this.#hasWideRows ? `(FROM ${rows} QUALIFY row_number() OVER () > 0)` : rows;
  }

  async #flush(): Promise<void> {
    if (this.#pending.length === 0) return;
    this.#table ??= await StagingTable.create(this.connection, this.#columns());
    this.#table.append(this.#pending, this.#staged);
    this.#staged += this.#pending.length;
    const isWide = this.#pendingBytes >= CHUNK_BYTES;
    this.#hasWideRows ||= isWide;
    [this.#pending, this.#pendingBytes] = [[], 0];
    if (isWide || this.#table.bytes > this.#halfMemory) await this.#seal(isWide);
  }

  /** Half of the memory is for the table being filled, and half for the tables that a change of schema has sealed. */
  get #halfMemory(): number {
    return (this.options.memoryBytes ?? MEMORY_BYTES) / 2;
  }

  async #seal(mustSpill = false): Promise<void> {
    const [table, schema, last] = [this.#table, this.#schema, this.#pieces.at(-1)];
    if (!table) return;
    if (!mustSpill && this.#sealedBytes + table.bytes <= this.#halfMemory) {
      this.#pieces.push({ table: table.seal(), schema });
      this.#sealedBytes += table.bytes;
    } else if (last?.schema === schema && 'files' in last) {
      last.files.push(await table.spill());
    } else {
      this.#pieces.push({ files: [await table.spill()], schema });
    }
    this.#table = undefined;
  }

  #columns(): StagedColumn[] {
    const columns = this.#schema.fields.flatMap((field, index): StagedColumn[] => {
      const value: StagedColumn = { name: `v${index}`, type: field.type, cell: (row) => row[index] };
      if (!this.options.partial && field.default === undefined && index < this.#firstAdded) return [value];
      return [value, { name: `has${index}`, type: { kind: 'boolean' }, cell: (row) => row[index] !== undefined }];
    });
    if (!this.options.partial && columns.length > 0) return columns;
    return [...columns, { name: 'ordinal', type: { kind: 'bigint' }, cell: (_, ordinal) => ordinal }];
  }

  /** The result's columns, from a piece that was staged under `schema`. */
  #values(schema: S): string[] {
    const { partial } = this.options;
    const places = new Map(schema.fields.map((field, index) => [foldName(field.name), index]));
    const values: string[] = [];
    const presence: string[] = [];
    for (const field of this.#schema.fields) {
      const index = places.get(foldName(field.name));
      presence.push(index === undefined ? 'false' : `staged.has${index}`);
      if (index === undefined) {
        values.push(partial ? `CAST(NULL AS ${sqlType(field.type)})` : defaultValue(field));
        continue;
      }
      const staged = schema.fields[index]!;
      const value = convert(`staged.v${index}`, duckType(staged.type), field.type, { column: field.name });
      const defaults = !partial && staged.default !== undefined;
      values.push(defaults ? `CASE WHEN staged.has${index} THEN ${value} ELSE ${defaultValue(field)} END` : value);
    }
    return partial ? [...values, ...presence, 'staged.ordinal'] : values;
  }
}

/** Maps each row as it comes. A synchronous source is not awaited row by row, which would halve the speed. */
async function* batches(
  rows: Iterable<unknown> | AsyncIterable<unknown>,
  take: (row: unknown) => unknown,
): AsyncGenerator<{ batch: unknown[]; isFull: boolean }> {
  const batch: unknown[] = [];
  let bytes = 0;
  function fills(row: unknown): boolean {
    const taken = take(row);
    bytes += bytesOf(taken);
    const isFull = batch.push(taken) === CHUNK_ROWS || bytes >= CHUNK_BYTES;
    if (isFull) bytes = 0;
    return isFull;
  }
  if (typeof rows !== 'object' || rows === null || !(Symbol.iterator in rows || Symbol.asyncIterator in rows))
    throw new VarveError('INVALID_ARGUMENT', `${show(rows)} is not rows. Give an array or an iterable of objects.`);
  if (Symbol.asyncIterator in rows) {
    for await (const row of rows) if (fills(row)) yield { batch: batch.splice(0), isFull: true };
  } else {
    for (const row of rows) if (fills(row)) yield { batch: batch.splice(0), isFull: true };
  }
  if (batch.length > 0) yield { batch, isFull: false };
}
