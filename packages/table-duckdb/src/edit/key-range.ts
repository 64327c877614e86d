import {
  duckType,
  identifier,
  isIntegerType,
  literal,
  readRows,
  valueText,
  type Connection,
  type RowSource,
} from '@varve/engine';
import {
  constantBounds,
  isNested,
  NO_ROW,
  UNKNOWN_FILTER,
  type ColumnBounds,
  type Comparison,
  type DataType,
  type Field,
  type Filter,
} from '@varve/table-model';
import { areDistinct, digestSql, MOST_PROBES } from '../keys/digests.js';

/** A column of the table that must equal a column of the incoming rows. */
export interface KeyPair {
  readonly field: Field;
  /** SQL for the incoming column, and its type. */
  readonly source: RowSource['columns'][number];
}

/** Whether the two compare as they are, so that what holds for the one's values holds for the other's. */
export function comparesAsIs({ field, source }: KeyPair): boolean {
  const types = [duckType(field.type).toString(), source.type.toString()];
  return types.every(isIntegerType) || (types[0] === types[1] && !isNested(field.type));
}

export interface KeySurvey {
  /** For each key, the least and the greatest incoming value, as text. Absent if they are all NULL. */
  readonly ranges: readonly (readonly [min: string, max: string] | undefined)[];
  readonly rows: number;
  /** Absent if the keys are too many to look up one by one, or are of types that have none. */
  readonly digests?: Uint32Array;
  /** For each of the conditions that were given, whether every row passes it. */
  readonly always: readonly boolean[];
}

/**
 * Looks over the incoming keys. Only the files within their range need reading. The digests are those of the columns in
 * `searched`.
 */
export async function surveyKeys(
  connection: Connection,
  rows: string,
  keys: readonly KeyPair[],
  { searched = keys, conditions = [] }: { searched?: readonly KeyPair[]; conditions?: readonly string[] } = {},
): Promise<KeySurvey> {
  if (keys.length === 0) return { ranges: [], rows: 0, always: conditions.map(() => false) };
  const ends = keys.map((key) =>
    comparesAsIs(key)
      ? `[${['min', 'max'].map((end) => valueText(`${end}(${key.source.name})`, key.field)).join(', ')}]`
      : `[CAST(min(${key.source.name}) AS VARCHAR), CAST(max(${key.source.name}) AS VARCHAR)]`,
  );
  const tests = conditions.map((condition) => `bool_and(${condition}) IS NOT FALSE`);
  const parts = searched.map(({ field, source }) => ({ field, sql: source.name }));
  const hasDigests = searched.length > 0 && searched.every(comparesAsIs);
  // Unlike `list`, this takes little memory however many the rows are.
  const all = `CASE WHEN count(*) <= ${MOST_PROBES} THEN min(${digestSql(parts)}, ${MOST_PROBES}) END`;
  const result = await connection.run(
    `SELECT [${ends.join(', ')}], count(*)::DOUBLE, [${tests.join(', ')}], ${hasDigests ? all : 'NULL'} FROM ${rows}`,
  );
  // DuckDB's own reader would drop a byte order mark from the start of a key.
  const [texts, count, always, found] = (await readRows(connection, result))[0] as [
    [string | null, string | null][],
    number,
    boolean[],
    (number | bigint)[] | null,
  ];
  const ranges = texts.map(([min, max]) => (min === null || max === null ? undefined : ([min, max] as const)));
  const digests =
    hasDigests && count <= MOST_PROBES ? new Uint32Array(BigUint64Array.from(found ?? [], BigInt).buffer) : undefined;
  return { ranges, rows: count, digests, always };
}

/** Whether no two of the rows that were surveyed have the same key. With no columns, that is not known. */
export async function hasUniqueKeys(
  connection: Connection,
  rows: string,
  keys: readonly KeyPair[],
  { rows: count, digests }: KeySurvey,
): Promise<boolean> {
  if (keys.length === 0) return false;
  // Keys with different digests differ, which spares most writes the count.
  if (digests?.length === 2 * count && areDistinct(digests)) return true;
  const [found] = await connection.rows<{ keys: number }>(
    `SELECT count(DISTINCT row(${keys.map(({ source }) => source.name).join(', ')}))::DOUBLE AS keys FROM ${rows}`,
  );
  return found!.keys === count;
}

/** A condition on the table's columns that every row with an incoming key passes. */
export function withinRanges(keys: readonly KeyPair[], { ranges }: KeySurvey): string {
  const conditions = keys.map((key, at) => {
    const range = ranges[at];
    if (!range) return 'false';
    if (!comparesAsIs(key)) return 'true';
    const type = key.source.type.toString();
    // A bare string prunes as it is, without being evaluated.
    const [min, max] = range.map((text) => (type === 'VARCHAR' ? literal(text) : `CAST(${literal(text)} AS ${type})`));
    return `${identifier(key.field.name)} BETWEEN ${min} AND ${max}`;
  });
  return conditions.join(' AND ') || 'true';
}

/** As `withinRanges`, for choosing files. */
export function rangeFilter(keys: readonly KeyPair[], { ranges }: KeySurvey): Filter {
  const filters = keys.flatMap((key, at): Filter[] => {
    const range = ranges[at];
    if (!range) return [NO_ROW];
    const { id: field, type } = key.field;
    const [least, greatest] = range.map((text) => (comparesAsIs(key) ? boundsOf(type, text) : undefined));
    const end = (op: Comparison, value: string | undefined): Filter =>
      value === undefined ? UNKNOWN_FILTER : { kind: 'compare', field, op, value };
    return [end('>=', least?.min), end('<=', greatest?.max)];
  });
  return { kind: 'and', filters };
}

/** The text of a key was printed from the column's own type, so even a float's is exact. */
function boundsOf(type: DataType, text: string): ColumnBounds {
  if (type.kind !== 'float' && type.kind !== 'double') return constantBounds(type, text, 1);
  const value = type.kind === 'float' ? Math.fround(Number(text)) : Number(text);
  return Number.isFinite(value) ? { min: String(value), max: String(value) } : {};
}
