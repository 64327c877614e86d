import { literal, readRows, requestFor, type Connection, type LocalFiles, type RowRange } from '@varve/engine';
import { partJudge, type FileMatch, type SegmentSet, type TableStorage } from '@varve/table-core';
import {
  fieldsIn,
  isNested,
  sumOf,
  type ColumnBounds,
  type DataFile,
  type DataType,
  type Field,
  type Filter,
  type Schema,
  type Tail,
} from '@varve/table-model';
import { fetchDataFiles } from './fetch.js';
import { footerBounds } from './stat-bounds.js';

/** The most rows in a row group that Varve writes. */
export const ROW_GROUP_ROWS = 122_880;
/** DuckDB tests each row that it reads against each range of its file. */
const MOST_RANGES = 8;

interface RowGroup extends RowRange {
  /** Holds the columns that have been looked up so far. */
  readonly bounds: Record<number, ColumnBounds>;
}

/** By the file's tail, which stays the same object when the file gets another delete delta. */
const rowGroupsOf = new WeakMap<Tail, RowGroup[]>();

/** Whether reading only some row groups of a file can save much. Only the footers that Varve wrote are relied on. */
export function isDivisible({ rows, tail }: DataFile): boolean {
  return rows > ROW_GROUP_ROWS && tail !== undefined && tail.name === undefined;
}

/** The row groups around some rising positions, or `undefined` if those would be most of the file. */
export function rangesAround(file: DataFile, positions: Uint32Array): RowRange[] | undefined {
  const ranges: RowRange[] = [];
  for (const position of positions) {
    const isNear = position - (ranges.at(-1)?.end ?? -Infinity) < ROW_GROUP_ROWS;
    ranges.push({ start: isNear ? ranges.pop()!.start : position, end: position + 1 });
  }
  return worthReading(file, ranges);
}

/**
 * Gives a large file the `ranges` of its row groups whose bounds allow a row to pass `filter`, so that no others are
 * fetched or verified. A file that has no such row group is left out. One whose rows to `keep` are known needs none of this.
 */
export async function narrowFiles(
  connection: Connection,
  localFiles: LocalFiles,
  slice: Omit<SegmentSet, 'segments'> & { readonly storage: TableStorage },
  files: readonly (FileMatch & { readonly keep?: Uint32Array })[],
  filter: Filter,
): Promise<readonly (FileMatch & { readonly ranges?: readonly RowRange[] })[]> {
  const fieldIds = fieldsIn(filter);
  const open = new Set(files.filter(({ file, verdict, keep }) => verdict === 'some' && !keep && isDivisible(file)));
  if (open.size === 0 || fieldIds.length === 0) return files;
  const unknown = [...open].filter(({ file }) => fieldIds.some((id) => !rowGroupsOf.get(file.tail!)?.[0]!.bounds[id]));
  if (unknown.length > 0) await readFooters(connection, localFiles, slice, unknown, fieldIds);

  const judge = partJudge(slice, filter);
  return files.flatMap((match) => {
    if (!open.has(match)) return match;
    const { segment, file } = match;
    const ranges: RowRange[] = [];
    for (const { start, end, bounds } of rowGroupsOf.get(file.tail!)!) {
      if (judge(segment, end - start, bounds, file.partition) === 'none') continue;
      ranges.push({ start: ranges.at(-1)?.end === start ? ranges.pop()!.start : start, end });
    }
    return ranges.length === 0 ? [] : { ...match, ranges: worthReading(file, ranges) };
  });
}

/** At most `MOST_RANGES` ranges that cover the given ones, unless they would be more than three quarters of the file. */
function worthReading(file: DataFile, ranges: readonly RowRange[]): RowRange[] | undefined {
  const gaps = ranges.slice(1).map(({ start }, at) => ({ start: ranges[at]!.end, end: start }));
  const widest = gaps.sort((a, b) => b.end - b.start - (a.end - a.start)).slice(0, MOST_RANGES - 1);
  widest.sort((a, b) => a.start - b.start);
  const few = [ranges[0]?.start ?? 0, ...widest.map(({ end }) => end)].map((start, at) => {
    return { start, end: widest[at]?.start ?? ranges.at(-1)?.end ?? 1 };
  });
  return sumOf(few, ({ start, end }) => end - start) <= 0.75 * file.rows ? few : undefined;
}

async function readFooters(
  connection: Connection,
  localFiles: LocalFiles,
  { storage, schemas }: Parameters<typeof narrowFiles>[2],
  files: readonly FileMatch[],
  fieldIds: readonly number[],
): Promise<void> {
  const requests = files.map(({ segment, file }) => {
    return { ...requestFor(storage.layout.segmentFile(segment, file), file), columns: [] };
  });
  const paths = await fetchDataFiles(connection, localFiles, storage, requests);
  const footers = new Map(
    files.map(({ segment, file }, at) => {
      const leaves = flatLeaves(schemas[segment.schemaId]!, fieldIds);
      return [paths[at]!, { file, leaves, groups: [] as RowGroup[] }];
    }),
  );
  const leafIds = new Set([0, ...[...footers.values()].flatMap(({ leaves }) => [...leaves.keys()])]);
  const result = await connection.run(
    `SELECT file_name, column_id::INTEGER, row_group_num_rows::INTEGER, stats_min_value, stats_max_value, stats_null_count::INTEGER
     FROM parquet_metadata([${paths.map(literal).join(', ')}]) WHERE column_id IN (${[...leafIds].join(', ')})
     ORDER BY file_name, row_group_id, column_id`,
  );
  type Chunk = [path: string, leaf: number, rows: number, min: string | null, max: string | null, nulls: number | null];
  for (const [path, leaf, rows, min, max, nulls] of (await readRows(connection, result)) as Chunk[]) {
    const { file, leaves, groups } = footers.get(path)!;
    if (leaf === 0) {
      const start = groups.at(-1)?.end ?? 0;
      const known = rowGroupsOf.get(file.tail!)?.[groups.length]!.bounds;
      groups.push({
        start,
        end: start + rows,
        bounds: { ...Object.fromEntries(fieldIds.map((id) => [id, {}])), ...known },
      });
    }
    const field = leaves.get(leaf);
    const stats = { min: min ?? undefined, max: max ?? undefined, nulls: nulls ?? undefined, exact: false };
    if (field) groups.at(-1)!.bounds[field.id] = footerBounds(field.type, stats);
  }
  for (const { file, groups } of footers.values()) rowGroupsOf.set(file.tail!, groups);
}

/** Those of the fields that are not nested, by their place among the leaves of a file that was written with `schema`. */
function flatLeaves(schema: Schema, fieldIds: readonly number[]): Map<number, Field> {
  const leaves = new Map<number, Field>();
  let leaf = 0;
  for (const field of schema.fields) {
    if (fieldIds.includes(field.id) && !isNested(field.type)) leaves.set(leaf, field);
    leaf += countLeaves(field.type);
  }
  return leaves;
}

function countLeaves(type: DataType): number {
  if (type.kind === 'list') return countLeaves(type.element);
  if (type.kind === 'map') return countLeaves(type.key) + countLeaves(type.value);
  return type.kind === 'struct' ? sumOf(type.fields, (member) => countLeaves(member.type)) : 1;
}
