import { identifier, literal, type Connection, type LocalFiles } from '@varve/engine';
import type { RelationColumn } from '@varve/query';
import { emptySelect, FILE_COLUMN, scanFiles, type FileToScan, type TableSlice } from '@varve/table-duckdb';
import { pathToField, shareInUse, sumOf, type CoveredPart, type Schema } from '@varve/table-model';
import { stateColumns, type CompiledDefinition, type Computed, type Measure } from '../definitions/compile.js';
import { fieldColumn, fieldIdsInSql, groupColumn, HISTOGRAM_COLUMN, SEGMENT_COLUMN } from '../expressions/columns.js';
import { groupRows } from './grouping.js';

// The SQL that computes, merges, stores and reads a pre-aggregate's states. A group has a row of totals, and a row for each
// value in each of its histograms. A row's other states are NULL, but for its count of rows, which is 0.

export interface LocalPart extends CoveredPart {
  readonly path: string;
}

/** What states are computed of, and grouped by. All the SQL is over `fieldColumn`s. */
export interface StateQuery {
  readonly keys: readonly Pick<Computed, 'name' | 'sql'>[];
  readonly measures: readonly Measure[];
  readonly conditions: readonly string[];
}

/** The columns of the table that a query reads, and a SELECT of its states from a scan of those columns. */
export function statesOfRows(
  { keys, measures, conditions }: StateQuery,
  schema: Schema,
  mostRows = Infinity,
): { columns: string[]; from: (scan: string, more?: readonly string[]) => string } {
  const values = measures.flatMap(({ value }) => value ?? []);
  const ids = fieldIdsInSql([...[...keys, ...values, ...measures].map(({ sql }) => sql), ...conditions].join());
  const paths = [...new Set(ids)].map((id) => pathToField(schema.fields, id)).filter((path) => path.length > 0);
  const fields = paths.map(
    (path) => `source.${path.map(({ name }) => identifier(name)).join('.')} AS ${fieldColumn(path.at(-1)!.id)}`,
  );
  const computed = [...keys, ...values].map(({ name, sql }) => `${sql} AS ${name}`);
  const from = (scan: string, more: readonly string[] = []): string => {
    const rows = `SELECT ${['NULL', ...fields, ...more].join(', ')} FROM (${scan}) AS source`;
    const passing = `SELECT ${['*', ...computed].join(', ')} FROM (${rows}) WHERE ${['true', ...conditions].join(' AND ')}`;
    return groupRows(passing, namesOf(keys), measures, mostRows);
  };
  return { columns: [...new Set(paths.map(([column]) => column!.name))], from };
}

/** Leaves one row for each combination of `keys` and value in the states of `sql`, and so none if that gives none. */
export function mergeStates(sql: string, keys: readonly RelationColumn[], measures: readonly Measure[]): string {
  const kept = namesOf(stateColumns(keys, measures).slice(0, -measures.length));
  const states = measures.map(({ name, type, merged }) => `CAST(${merged} AS ${type}) AS ${name}`);
  return `SELECT ${[...kept, ...states].join(', ')} FROM (${sql}) GROUP BY ${kept.join(', ') || '()'} HAVING count(*) > 0`;
}

/** The states of some of a table's files, each row after the UUID of its segment. There is at least one file. */
export async function statesOfFiles(
  connection: Connection,
  localFiles: LocalFiles,
  slice: Omit<TableSlice, 'segments'>,
  files: readonly FileToScan[],
  { groups, measures, definition }: CompiledDefinition,
): Promise<string> {
  const uuids = [...new Set(files.map(({ segment }) => segment.uuid))];
  const rowIds = uuids.length > 1;
  const keys = rowIds ? [{ name: 'segment_index', sql: 'file_segment' }, ...groups] : groups;
  const rows = sumOf(files, ({ file, keep }) => keep?.length ?? file.rows);
  const { columns, from } = statesOfRows({ keys, measures, conditions: definition.conditions }, slice.schema, rows);
  const scan = await scanFiles(connection, localFiles, slice, files, { columns, rowIds, omitUnread: true });
  if (!rowIds) return `SELECT ${literal(uuids[0]!)} AS ${SEGMENT_COLUMN}, * FROM (${from(scan)})`;
  const numbers = new Map(uuids.map((uuid, at) => [uuid, at + 1]));
  const index = `[${files.map(({ segment }) => numbers.get(segment.uuid)).join(', ')}][${FILE_COLUMN} + 1]`;
  return `SELECT [${uuids.map(literal).join(', ')}][segment_index] AS ${SEGMENT_COLUMN}, * EXCLUDE (segment_index)
    FROM (${from(scan, [`${index} AS file_segment`])})`;
}

/** Reads the states that count from the files of `parts`, with as few readers as can be. */
export function readStates(parts: readonly LocalPart[], { groups, measures }: CompiledDefinition): string[] {
  const items = stateColumns(groups, measures).map(({ name, type }) =>
    type === 'HUGEINT' ? `CAST(${name} AS HUGEINT) AS ${name}` : name,
  );
  const read = (some: readonly LocalPart[]): string =>
    `SELECT ${SEGMENT_COLUMN}, ${items.join(', ')}
    FROM read_parquet([${some.map(({ path }) => literal(path)).join(', ')}], hive_partitioning = false, can_have_nan = true)`;
  const whole = parts.filter((part) => shareInUse(part) === 1);
  const filtered = parts
    .filter((part) => !whole.includes(part))
    .map((part) => `${read([part])} WHERE ${SEGMENT_COLUMN} NOT IN (${staleIn(part).map(literal).join(', ')})`);
  return whole.length > 0 ? [read(whole), ...filtered] : filtered;
}

/** The segments for which a part's rows count no more. The merge policy keeps them in the minority. */
export function staleIn({ stored, sources }: CoveredPart): string[] {
  const live = new Set(sources.map(({ uuid }) => uuid));
  return Object.keys(stored.covers).filter((uuid) => !live.has(uuid));
}

/** The states of all that `selects` give, of which there may be none, without their segments. */
export function uniteStates(selects: readonly string[], { groups, measures }: CompiledDefinition): string {
  const columns = stateColumns(groups, measures);
  if (selects.length === 0) return emptySelect(columns);
  return selects.map((select) => `SELECT ${namesOf(columns).join(', ')} FROM (${select})`).join('\nUNION ALL ');
}

/** States as a file holds them. Parquet has no HUGEINT, and 38 digits hold the sum of 2^63 BIGINTs. */
export function storableStates(selects: readonly string[], { groups, measures }: CompiledDefinition): string {
  const items = stateColumns(groups, measures).map(({ name, type }) =>
    type === 'HUGEINT' ? `CAST(${name} AS DECIMAL(38,0)) AS ${name}` : name,
  );
  return `SELECT ${SEGMENT_COLUMN}, ${items.join(', ')} FROM (${selects.map((sql) => `(${sql})`).join('\nUNION ALL ')})`;
}

/** Sorts many states, so that a query skips the histograms and the times that it does not need. */
export function inReadingOrder(sql: string, { measures, contents }: CompiledDefinition): string {
  const marker = measures.some(({ value }) => value) ? [HISTOGRAM_COLUMN] : [];
  const terms = [...marker, ...contents.timeGroups.slice(0, 1).map(({ index }) => groupColumn(index))];
  return terms.length === 0 ? sql : `SELECT * FROM (${sql}) ORDER BY ${terms.join(', ')}`;
}

export function namesOf(columns: readonly { readonly name: string }[]): string[] {
  return columns.map(({ name }) => name);
}
