import { duckType, literal, physicalSqlType, readBatches, sqlType, type Connection } from '@varve/engine';
import { footerBounds, type ColumnStats } from '@varve/table-duckdb';
import {
  mergeBounds,
  partitionFields,
  sumOf,
  type Bounds,
  type DataFile,
  type DataType,
  type Field,
  type Schema,
} from '@varve/table-model';
import { hasArrowOnlyType } from './arrow-schema.js';
import type { ImportedFile } from './inputs.js';

/** A file that can be one of the table's as it is, and what its footer says. */
export interface ReadyFile extends Pick<DataFile, 'rows' | 'partition'> {
  readonly input: ImportedFile;
  readonly bounds: Bounds;
}

interface RowGroup {
  readonly rows: number;
  /** One for each leaf of the file's schema. */
  readonly leaves: (ColumnStats & { readonly codec: string })[];
}

/** What DuckDB reads as one of the table's types, but other readers of the table may not. */
const UNUSUAL = /TIMESTAMP_MILLIS|MilliSeconds|NanoSeconds|JSON|ENUM|Float16/;
const CODECS: ReadonlySet<string> = new Set(['UNCOMPRESSED', 'SNAPPY', 'GZIP', 'ZSTD', 'LZ4_RAW']);
const MOST_ROWS = 2 ** 31 - 1;

/** What the footers say of the files that have rows, or why one of them has to be rewritten. */
export async function readyFiles(
  connection: Connection,
  schema: Schema,
  inputs: readonly ImportedFile[],
): Promise<ReadyFile[] | string> {
  if (schema.sortedBy) return 'the table is sorted';
  if (partitionFields(schema).length < schema.partitionBy.length) return 'the table is partitioned by a transform';
  for (const input of inputs) {
    const obstacle = layoutObstacle(schema, input);
    if (obstacle) return `${input.url} ${obstacle}`;
  }
  const misleading = await misleadingFile(connection, inputs);
  if (misleading) return misleading;
  const ready: ReadyFile[] = [];
  const rowGroups = await rowGroupsOf(connection, inputs);
  const filled = inputs.filter(({ footerPath }) => rowGroups.has(footerPath));
  if (filled.length !== rowGroups.size) return 'the footers could not be matched to their files';
  for (const input of filled) {
    const file = readyFile(schema, input, rowGroups.get(input.footerPath)!);
    if (typeof file === 'string') return `${input.url} ${file}`;
    ready.push(file);
  }
  return ready;
}

/** Files are matched by the table's names, but scanned by its physical ones, so the two must agree. */
function layoutObstacle({ fields }: Schema, { shape, elements }: ImportedFile): string | undefined {
  if (elements.some(({ physicalType }) => physicalType === 'INT96')) return 'has INT96 timestamps';
  for (const { name, physicalName, type } of fields) {
    if (name !== physicalName || sqlType(type) !== physicalSqlType(type))
      return `cannot have the name that column "${name}", or a member of it, has in the table's files`;
    const column = shape.columns.find(({ storedName }) => storedName === name);
    if (!column) return `does not hold a column spelt "${name}"`;
    if (column.engineType.toString() !== duckType(type).toString()) return `has another type for column "${name}"`;
  }
  return elements.some(({ annotation }) => UNUSUAL.test(annotation)) ? 'stores a type in an unusual way' : undefined;
}

/**
 * Names a file whose footer holds something that Varve ignores and Delta readers obey. Under column mapping, delta-rs
 * takes a field for the column that has its id, whatever its name.
 */
async function misleadingFile(connection: Connection, inputs: readonly ImportedFile[]): Promise<string | undefined> {
  const urlOf = (path: string): string => inputs.find(({ footerPath }) => footerPath === path)?.url ?? 'a file';
  const [numbered] = await connection.rows<{ path: string }>(
    `SELECT file_name AS path FROM parquet_schema(${footersOf(inputs)})
     WHERE column_id > 0 AND field_id >= 0 ORDER BY path LIMIT 1`,
  );
  if (numbered) return `${urlOf(numbered.path)} has field ids of its own`;
  const arrowSchemas = await connection.rows<{ path: string; text: string }>(
    `SELECT min(file_name) AS path, value::VARCHAR AS text FROM parquet_kv_metadata(${footersOf(inputs)})
     WHERE key = 'ARROW:schema' GROUP BY value ORDER BY path`,
  );
  const typed = arrowSchemas.find(({ text }) => hasArrowOnlyType(text ?? ''));
  return typed && `${urlOf(typed.path)} declares an Arrow type that Delta readers do not expect`;
}

function footersOf(inputs: readonly ImportedFile[]): string {
  return `[${inputs.map(({ footerPath }) => literal(footerPath)).join(', ')}]`;
}

/** By `footerPath`, for the files that have rows. Only the statistics whose order Parquet defines are used. */
async function rowGroupsOf(connection: Connection, inputs: readonly ImportedFile[]): Promise<Map<string, RowGroup[]>> {
  const result = await connection.run(
    `SELECT file_name, column_id::INTEGER, row_group_num_rows::DOUBLE, stats_min_value, stats_max_value,
            stats_null_count::DOUBLE, min_is_exact AND max_is_exact, compression
     FROM parquet_metadata(${footersOf(inputs)})
     WHERE row_group_num_rows > 0 ORDER BY file_name, row_group_id, column_id`,
  );
  type Chunk = [string, number, number, string | null, string | null, number | null, boolean | null, string];
  const files = new Map<string, RowGroup[]>();
  for await (const batch of readBatches(connection, result)) {
    for (const [file, leaf, rows, min, max, nulls, exact, codec] of batch as Chunk[]) {
      if (!files.has(file)) files.set(file, []);
      const groups = files.get(file)!;
      if (leaf === 0) groups.push({ rows, leaves: [] });
      groups.at(-1)!.leaves.push({
        min: min ?? undefined,
        max: max ?? undefined,
        nulls: nulls ?? undefined,
        exact: !!exact,
        codec,
      });
    }
  }
  return files;
}

/** The field of each leaf of a column, or `undefined` for a leaf inside a list or a map. */
function leavesOf(type: DataType, field?: Field): (Field | undefined)[] {
  if (type.kind === 'list') return leavesOf(type.element);
  if (type.kind === 'map') return [...leavesOf(type.key), ...leavesOf(type.value)];
  return type.kind === 'struct' ? type.fields.flatMap((member) => leavesOf(member.type, field && member)) : [field];
}

/** Whether each top-level column is declared never to be NULL. */
function requiredColumns({ elements }: ImportedFile): boolean[] {
  const required: boolean[] = [];
  let descendants = 0;
  for (const element of elements) {
    if (descendants === 0) required.push(element.required);
    else descendants--;
    descendants += element.children;
  }
  return required;
}

function readyFile(schema: Schema, input: ImportedFile, groups: readonly RowGroup[]): ReadyFile | string {
  const rows = sumOf(groups, (group) => group.rows);
  if (rows > MOST_ROWS) return 'has too many rows for one file';
  if (groups.some(({ leaves }) => leaves.some(({ codec }) => !CODECS.has(codec)))) return 'has an unusual compression';
  const columns = input.shape.columns.map(({ storedName }) => schema.fields.find(({ name }) => name === storedName)!);
  const leaves = columns.flatMap((field) => leavesOf(field.type, field));
  const parts = groups.map((group) => ({
    rows: group.rows,
    bounds: Object.fromEntries(
      leaves.flatMap((field, index) => (field ? [[field.id, footerBounds(field.type, group.leaves[index]!)]] : [])),
    ),
  }));
  const bounds = mergeBounds(schema, parts);

  const required = requiredColumns(input);
  const hasNoNulls = (field: Field): boolean =>
    leavesOf(field.type, field).some((leaf) => leaf && bounds[leaf.id]?.nulls === 0);
  const unproved = columns.find((field, index) => !field.nullable && !required[index] && !hasNoNulls(field));
  if (unproved) return `does not show that column "${unproved.name}" has no NULL`;
  if (schema.partitionBy.length === 0) return { input, rows, bounds };

  const partition = partitionFields(schema).map((field) => soleValue(field, groups, leaves.indexOf(field)));
  if (partition.includes(undefined)) return 'does not show that its rows are of one partition';
  return { input, rows, bounds, partition: partition as (string | null)[] };
}

/** The value that the footer proves every row to have, or `undefined`. */
function soleValue(field: Field, groups: readonly RowGroup[], leaf: number): string | null | undefined {
  const values = groups.map(({ rows, leaves }) => {
    const stats = leaves[leaf]!;
    if (stats.nulls === rows) return null;
    const proved = stats.nulls === 0 && stats.min === stats.max && footerBounds(field.type, stats).min !== undefined;
    return proved ? stats.min : undefined;
  });
  return new Set(values).size === 1 ? values[0] : undefined;
}
