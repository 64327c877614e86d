import { mapParallel } from '@varve/fs-core';
import {
  bucketsFor,
  compileFilter,
  constantBounds,
  fieldsIn,
  sumOf,
  type Bounds,
  type ColumnBounds,
  type DataFile,
  type Field,
  type Filter,
  type PartitionKey,
  type Schema,
  type Segment,
  type Verdict,
} from '@varve/table-model';
import type { SegmentReader } from './segment-reader.js';

const INDEX_READS = 16;

/** Some segments of a table, as one of its schemas shows them. */
export interface SegmentSet {
  readonly reader: SegmentReader;
  /** Every schema that the table has had, by id. */
  readonly schemas: readonly Schema[];
  readonly schema: Schema;
  readonly segments: readonly Segment[];
}

export interface FileMatch {
  readonly segment: Segment;
  readonly file: DataFile;
  /** `all` proves that every row of the file passes the filter. */
  readonly verdict: Exclude<Verdict, 'none'>;
}

/** Judges whole segments by what their commits say, with no I/O. */
export function segmentJudge(
  table: Pick<SegmentSet, 'schemas' | 'schema'>,
  filter: Filter,
): (segment: Segment) => Verdict {
  const judge = partJudge(table, filter);
  return (segment) => judge(segment, rowsOf(segment), segment.bounds);
}

/** The files with live rows that may pass `filter`, in order. An index is read only where it could rule one out. */
export async function matchFiles(table: SegmentSet, filter: Filter): Promise<FileMatch[]> {
  const judge = partJudge(table, filter);
  const verdicts = new Map<Segment, Verdict[]>();
  for (const segment of table.segments) {
    const whole = judge(segment, rowsOf(segment), segment.bounds);
    if (whole === 'none') continue;
    let ranges: Bounds | undefined;
    const byPartition = ({ rows, partition }: DataFile): Verdict =>
      whole === 'some' && partition
        ? judge(segment, rows, (ranges ??= withoutCounts(segment.bounds)), partition)
        : whole;
    verdicts.set(segment, segment.files.map(byPartition));
  }

  const open = [...verdicts].filter(([segment, files]) => segment.index && files.includes('some'));
  await mapParallel(fieldsIn(filter).length > 0 ? open : [], INDEX_READS, async ([segment, files]) => {
    const index = await table.reader.fileBounds(segment);
    index?.forEach((bounds, at) => {
      const { rows, partition } = segment.files[at]!;
      if (files[at] === 'some') files[at] = judge(segment, rows, bounds, partition);
    });
  });

  return [...verdicts].flatMap(([segment, files]) =>
    segment.files.flatMap((file, at) => {
      const verdict = files[at]!;
      return verdict === 'none' || file.deletes?.rows === file.rows ? [] : [{ segment, file, verdict }];
    }),
  );
}

type PartJudge = (segment: Segment, rows: number, bounds: Bounds, partition?: DataFile['partition']) => Verdict;

/** Judges a segment, one of its files, or a row group. */
export function partJudge({ schemas, schema }: Pick<SegmentSet, 'schemas' | 'schema'>, filter: Filter): PartJudge {
  const judge = compileFilter(filter, schema);
  const buckets = new Map<string, ReturnType<typeof bucketsFor>>();
  const isOtherBucket = (key: PartitionKey, value: string | null): boolean => {
    if (typeof key === 'number' || typeof key.transform === 'string') return false;
    const name = `${key.column} ${key.transform.buckets}`;
    if (!buckets.has(name)) {
      const field = schema.fields.find(({ id }) => id === key.column);
      buckets.set(name, field && bucketsFor(filter, field, key.transform.buckets));
    }
    return buckets.get(name)?.has(value) === false;
  };
  const storedIds: Set<number>[] = [];
  return (segment, rows, bounds, partition) => {
    // A period needs no rule of its own, since the bounds of its files lie within it.
    const { fields, partitionBy } = schemas[segment.schemaId]!;
    if (partition?.some((value, at) => isOtherBucket(partitionBy[at]!, value))) return 'none';
    return judge(rows, ({ id, type, fill }: Field): ColumnBounds | undefined => {
      const stored = (storedIds[segment.schemaId] ??= new Set(fields.map((field) => field.id)));
      if (!stored.has(id)) return constantBounds(type, fill, rows);
      const value = partition?.[partitionBy.indexOf(id)];
      return value === undefined ? bounds[id] : { ...bounds[id], ...constantBounds(type, value, rows) };
    });
  };
}

function rowsOf(segment: Segment): number {
  return sumOf(segment.files, ({ rows }) => rows);
}

/** What a segment's bounds say of any one of its files: the range holds, but its NULLs may lie in the others. */
function withoutCounts(bounds: Bounds): Bounds {
  return Object.fromEntries(
    Object.entries(bounds).map(([id, { nulls, ...range }]) => [id, nulls === 0 ? { ...range, nulls } : range]),
  );
}
