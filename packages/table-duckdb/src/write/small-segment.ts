import { requestFor, SMALL_FILE, type EncodedRow, type LocalFiles } from '@varve/engine';
import { checksum, type TableStorage } from '@varve/table-core';
import { sumOf, type Bounds, type NewSegment, type Schema } from '@varve/table-model';
import type * as Writer from 'hyparquet-writer';
import { plainColumn, type PlainColumn } from './plain-columns.js';
import { finishSegment, partName, type SegmentIdentity } from './store-segment.js';

// DuckDB takes some milliseconds to stage and encode even one row. So a few plain rows are encoded without it.

/** A Parquet file in memory. One checksum serves for all of it. */
export interface SmallFile {
  readonly schema: Schema;
  readonly rows: number;
  readonly bytes: Uint8Array;
  readonly bounds: Bounds;
}

/** DuckDB encodes more values than this sooner. */
const MOST_CELLS = 4096;

/** Loaded at its first use, and kept, since each `import()` resolves the name again. */
let writer: Promise<typeof Writer> | undefined;

/** One or more rows as a Snappy file, or `undefined` if they need DuckDB: to sort, split, nest or fill them, or for their size. */
export async function encodeSmall(schema: Schema, rows: readonly EncodedRow[]): Promise<SmallFile | undefined> {
  const { fields, partitionBy, sortedBy = [] } = schema;
  if (partitionBy.length + sortedBy.length > 0 || rows.length * fields.length > MOST_CELLS) return undefined;
  if (sumOf(rows.flat(), (cell) => (cell as { length?: number } | null)?.length ?? 0) > SMALL_FILE) return undefined;
  const columns = fields.map((field, at) =>
    plainColumn(
      field,
      rows.map((row) => row[at]),
    ),
  );
  if (!columns.every((column) => column !== undefined)) return undefined;

  const bytes = await parquetOf(columns, rows.length);
  const bounds = Object.fromEntries(fields.map(({ id }, at) => [id, columns[at]!.bounds]));
  return bytes.length > SMALL_FILE ? undefined : { schema, rows: rows.length, bytes, bounds };
}

async function parquetOf(columns: readonly PlainColumn[], rows: number): Promise<Uint8Array> {
  const { parquetWriteBuffer } = await (writer ??= import('hyparquet-writer'));
  const buffer = parquetWriteBuffer({
    schema: [{ name: 'schema', num_children: columns.length }, ...columns.map(({ element }) => element)],
    columnData: columns.map(({ element: { name }, values }) => ({ name, data: values, encoding: 'PLAIN' })),
    rowGroupSize: rows,
    // The commit has the bounds of the file, which are those of its one row group.
    statistics: false,
  });
  return new Uint8Array(buffer);
}

/** If it rejects, the caller deletes the segment's folder. */
export async function storeSmall(
  storage: TableStorage,
  localFiles: LocalFiles,
  { schema, rows, bytes, bounds }: SmallFile,
  identity: SegmentIdentity,
): Promise<NewSegment | undefined> {
  const { fs } = storage.backend;
  const file = { name: partName(0), bytes: bytes.length, checksum: checksum(bytes), rows };
  const path = storage.layout.segmentFile(identity, file);
  await fs.write(path, bytes, 'replace');
  await localFiles.remember(fs, requestFor(path, file), bytes);
  return finishSegment(storage, schema, [{ file, bounds }], identity);
}
