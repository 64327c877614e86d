import { literal, uint32Chunks, type Connection, type LocalFiles } from '@varve/engine';
import type { ScannedFile } from '@varve/query';
import { sumOf, type Field, type Segment } from '@varve/table-model';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';
import { scanFiles, type FileToScan, type TableSlice } from '../scan/scan-files.js';
import { digestSql, proofSql } from './digests.js';

/** One query reads the keys of about so many rows. */
export const QUERY_ROWS = 1 << 21;

export type Slice = Omit<TableSlice, 'segments'>;

/** What may follow FROM, and has the files' keys as `key0`, `key1` and so on, and their row ids. */
export async function scanKeys(
  connection: Connection,
  localFiles: LocalFiles,
  slice: Slice,
  fields: readonly Field[],
  files: readonly FileToScan[],
): Promise<string> {
  const narrow = { ...slice, schema: { ...slice.schema, fields } };
  const sql = await scanFiles(connection, localFiles, narrow, files, { rowIds: true });
  return `(${sql}) AS keys (${fields.map((_, at) => `key${at}`).join(', ')}, ${FILE_COLUMN}, ${ROW_COLUMN})`;
}

export function filesOf(segments: readonly Segment[]): ScannedFile[] {
  return segments.flatMap((segment) => segment.files.map((file) => ({ segment, file })));
}

/** Two words for each row of the files, in order. Deleted rows are included, as an earlier version may be searched. */
export async function digestRows(
  connection: Connection,
  localFiles: LocalFiles,
  slice: Slice,
  fields: readonly Field[],
  files: readonly ScannedFile[],
  salt?: string,
): Promise<{ digests: Uint32Array; proofs?: Uint32Array }> {
  const parts = fields.map((field, at) => ({ field, sql: `key${at}` }));
  const values = [digestSql(parts), ...(salt === undefined ? [] : [proofSql(literal(salt), parts)])];
  const items = values.map((sql) => `coalesce(${sql}, 0::UBIGINT)`).join(', ');
  const arrays = values.map(() => new Uint32Array(2 * sumOf(files, ({ file }) => file.rows)));
  let end = 0;
  for (const batch of inBatches(files, QUERY_ROWS, ({ file }) => file.rows)) {
    const starts = batch.map(({ file }) => (end += file.rows) - file.rows);
    const whole = batch.map(({ segment, file: { deletes: _deletes, ...file } }) => ({ segment, file }));
    const keys = await scanKeys(connection, localFiles, slice, fields, whole);
    const sql = `SELECT ${FILE_COLUMN}::UINTEGER, ${ROW_COLUMN}::UINTEGER, ${items} FROM ${keys}`;
    const result = await connection.run(sql, { phase: 'indexing' });
    for await (const [file, row, ...columns] of uint32Chunks(connection, result)) {
      columns.forEach((words, index) => {
        const array = arrays[index]!;
        for (let at = 0; at < file!.length; at++) {
          const place = 2 * (starts[file![at]!]! + row![at]!);
          array[place] = words[2 * at]!;
          array[place + 1] = words[2 * at + 1]!;
        }
      });
    }
  }
  return { digests: arrays[0]!, proofs: arrays[1] };
}

/** Cuts `items` into runs, each of which ends with the item that takes it to `size`. */
export function inBatches<Item>(items: readonly Item[], size: number, sizeOf: (item: Item) => number): Item[][] {
  const batches: Item[][] = [];
  let filled = Infinity;
  for (const item of items) {
    if (filled >= size) {
      batches.push([]);
      filled = 0;
    }
    batches.at(-1)!.push(item);
    filled += sizeOf(item);
  }
  return batches;
}
