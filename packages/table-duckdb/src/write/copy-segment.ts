import { identifier, type Connection } from '@varve/engine';
import type { FileSystem } from '@varve/fs-core';
import {
  columnById,
  declaredKeys,
  spellSorting,
  type Bounds,
  type DataFile,
  type Field,
  type Schema,
} from '@varve/table-model';
import { ROW_GROUP_ROWS } from '../scan/row-groups.js';
import { copiedBounds } from './copied-bounds.js';
import { copyToFiles, type ParquetOptions } from './copy.js';
import type { OutputFolder } from './output-folder.js';
import { PartitionKeys } from './partitions.js';
import { canHaveFieldIds, fieldIds, physicalValue } from './physical.js';

export interface SegmentOptions extends ParquetOptions {
  /** A file ends with the row group that takes it past this size. 128 MiB by default. */
  readonly targetFileBytes?: number;
  /** Gathers each partition's rows before writing any, so that it takes as few files as it can. Sorting does so anyway. */
  readonly gather?: boolean;
  /** Where the files will go. */
  readonly boundFor?: FileSystem;
}

/** A file as DuckDB wrote it. */
export interface WrittenFile extends Pick<DataFile, 'rows' | 'bytes' | 'partition'> {
  readonly localFile: string;
  readonly bounds: Bounds;
}

const TARGET_FILE_BYTES = 128 * 2 ** 20;
const VECTOR_ROWS = 2048;
/** A look-up by key fetches the row group that holds its row and decodes the page, so a table with a key has small ones. */
const KEYED = { groupRows: ROW_GROUP_ROWS / 3, pageBytes: 64 * 1024 };
/** Keeps a file far below 2^31 rows, however well it compresses, so that a row's position fits in 32 bits. */
const ROW_GROUPS_PER_FILE = 4096;
/** DuckDB partitions and sorts only the rows between two flushes. With none it takes them all, and spills if it must. */
const NO_THRESHOLD = 2 ** 50;

/** Writes the rows of `conformedSql`, which has exactly the schema's columns, to files in `folder`. */
export async function copyInto(
  folder: OutputFolder,
  connection: Connection,
  schema: Schema,
  conformedSql: string,
  options: SegmentOptions,
): Promise<WrittenFile[]> {
  const { targetFileBytes = TARGET_FILE_BYTES } = options;
  const keys = new PartitionKeys(schema);
  const input = (field: Field): string => `__rows.f${field.id}`;
  const columns = schema.fields.map(
    (field) => `${physicalValue(input(field), field)} AS ${identifier(field.physicalName)}`,
  );
  const from = `(${conformedSql}\n) AS __rows(${schema.fields.map((field) => `f${field.id}`).join(', ')})`;
  const sql = `SELECT ${[...columns, ...keys.columns(input)].join(', ')} FROM ${from}`;
  const isKeyed = declaredKeys(schema).length > 0;
  const fullGroup = isKeyed ? KEYED.groupRows : ROW_GROUP_ROWS;
  // Files end only between row groups, so small files need small ones.
  const groupRows = Math.max(VECTOR_ROWS, Math.min(fullGroup, Math.floor(targetFileBytes / 64)));
  const order = orderClauses(schema);
  const gather = order.length > 0 || (options.gather && schema.partitionBy.length > 0);
  if (gather) await connection.run(`SET SESSION partitioned_write_flush_threshold = ${NO_THRESHOLD}`);
  const copied = await copyToFiles(connection, sql, folder.path, options, [
    ...(canHaveFieldIds(schema) ? [`FIELD_IDS ${fieldIds(schema.fields)}`] : []),
    `FILE_SIZE_BYTES ${targetFileBytes}, ROW_GROUP_SIZE ${groupRows}, ROW_GROUPS_PER_FILE ${ROW_GROUPS_PER_FILE}`,
    ...(isKeyed ? [`DATA_PAGE_SIZE_LIMIT ${KEYED.pageBytes}`] : []),
    folder.clause,
    ...keys.clauses(),
    ...order,
  ]);
  const files: WrittenFile[] = [];
  for (const file of copied.filter(({ rows }) => rows > 0).sort((a, b) => inNumberOrder(a.path, b.path))) {
    const { path: localFile, rows, bytes } = file;
    const partition = schema.partitionBy.length > 0 && { partition: await keys.valuesOf(connection, file) };
    files.push({ localFile, rows, bytes, ...partition, bounds: copiedBounds(schema.fields, file) });
  }
  return files;
}

/**
 * An ORDER BY in the query would not do: a COPY to several files takes its rows in any order. There are no bloom filters,
 * because DuckDB reads those of every row group, and they would be most of what a look-up fetches.
 */
function orderClauses(schema: Schema): string[] {
  const keys = (schema.sortedBy ?? []).map((key) =>
    spellSorting(identifier(columnById(schema, key.column).physicalName), key),
  );
  return keys.length === 0 ? [] : [`ORDER BY (${keys.join(', ')})`, 'WRITE_BLOOM_FILTER false'];
}

/** Puts `data_9` before `data_10`. */
function inNumberOrder(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : 1);
}
