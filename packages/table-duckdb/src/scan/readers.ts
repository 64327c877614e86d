import { identifier, literal, physicalSqlType, projectField, type Connection, type RowRange } from '@varve/engine';
import { sumOf, type Field, type Schema } from '@varve/table-model';
import { selectChosen, type RowChoice } from './row-masks.js';

/** With `rowIds`, the column that holds a row's index into the scan's files. */
export const FILE_COLUMN = '__varve_file';
/** With `rowIds`, the column that holds a row's position in its file, from 0. */
export const ROW_COLUMN = '__varve_row';

/** Up to this many readers are spent on giving rows in the order of their segments. */
const ORDERED_READERS = 8;
/** Names by which the Parquet reader tells where a row lies, unless the file has such a column itself. */
const READER_COLUMNS = /^(file_index|file_row_number)$/i;

/** How the files of one schema hold the columns that a scan reads. */
export interface Layout {
  /** Those of the columns that the files have, as they have them. */
  readonly stored: readonly Field[];
  /** Equal for layouts that one reader can take. */
  readonly key: string;
  /** Whether the files have a column that hides one of the reader's own. */
  readonly hidesReaderColumn: boolean;
}

/** A local file to read. */
export interface Input {
  readonly index: number;
  readonly path: string;
  readonly rows: number;
  readonly layout: Layout;
  readonly choice?: RowChoice;
  /** If present, DuckDB must not read outside these. */
  readonly ranges?: readonly RowRange[];
}

/**
 * Only the columns that are read tell layouts apart, so a change to another column costs a scan nothing. Nor does a
 * column that some files lack, if it is NULL there. A struct is excepted, because the reader then gets filters on its
 * members wrong.
 */
export function layoutOf(written: Schema, wanted: readonly Field[]): Layout {
  const byId = new Map(written.fields.map((field) => [field.id, field]));
  const differences = wanted.flatMap(({ id, type, fill }) => {
    const storedType = byId.get(id)?.type;
    if (!storedType) return fill === undefined && type.kind !== 'struct' ? [] : `${id} absent`;
    const spelt = physicalSqlType(storedType);
    return spelt === physicalSqlType(type) ? [] : `${id} ${spelt}`;
  });
  return {
    stored: wanted.flatMap(({ id }) => byId.get(id) ?? []),
    key: differences.join(),
    hidesReaderColumn: written.fields.some(({ physicalName }) => READER_COLUMNS.test(physicalName)),
  };
}

/** One SELECT of `wanted` for each group of inputs that one reader can take. */
export async function selectInputs(
  connection: Connection,
  inputs: readonly Input[],
  wanted: readonly Field[],
  rowIds: boolean,
): Promise<string[]> {
  const selects: string[] = [];
  for (const group of groupInputs(inputs)) {
    const { choice, ranges } = group[0]!;
    const { reader, stored, read } = parquetReader(group);
    const items = wanted.map((field) => {
      const source = stored.get(field.id);
      return `${projectField(field, source ? [source] : [], read)} AS ${identifier(field.name)}`;
    });
    if (rowIds) items.push(`${fileNumber(group)} AS ${FILE_COLUMN}`, `file.file_row_number AS ${ROW_COLUMN}`);
    const within = ranges?.map(({ start, end }) => `file.file_row_number BETWEEN ${start} AND ${end - 1}`);
    const select = {
      items: items.join(', ') || 'NULL AS __varve_none',
      reader,
      where: within ? `WHERE ${within.join(' OR ')}` : '',
    };
    const choices = group.map((input) => input.choice!);
    if (choice) selects.push(await selectChosen(connection, select, choices));
    else selects.push(`SELECT ${select.items} FROM ${reader} AS file ${select.where}`);
  }
  return selects;
}

/** The files of a group have one layout, and all or none have rows to leave out. A file with ranges stands alone. */
function groupInputs(inputs: readonly Input[]): Input[][] {
  const groups = new Map<string, Input[]>();
  const runs: Input[][] = [];
  let lastKey: string | undefined;
  for (const input of inputs) {
    const { index, layout, choice, ranges } = input;
    const key = ranges ? `file ${index}` : choice ? `masked ${layout.key}` : layout.key;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(input);
    if (key !== lastKey) runs.push([]);
    runs.at(-1)!.push(input);
    lastKey = key;
  }
  return runs.length <= ORDERED_READERS ? runs : [...groups.values()];
}

/** Columns are found by name, since files that came from elsewhere have no field ids and keep no order. */
function parquetReader(group: readonly Input[]): {
  reader: string;
  stored: ReadonlyMap<number, Field>;
  read(field: Field): string;
} {
  const layouts = [...new Set(group.map(({ layout }) => layout))];
  const stored = new Map(layouts.flatMap((layout) => layout.stored.map((field) => [field.id, field] as const)));
  const options = [
    'hive_partitioning = false',
    // Other writers leave NaN out of a footer's bounds, so DuckDB must not skip a row group by its maximum.
    'can_have_nan = true',
    // Otherwise it plans joins as if every file were the size of the first.
    `explicit_cardinality = ${sumOf(group, ({ rows }) => rows)}`,
    // Without this option, a condition on the row's number below a LIMIT is an internal error in DuckDB 2.0.0.
    ...(group[0]!.ranges ? ['file_row_number = true'] : []),
  ];
  const start = `read_parquet([${group.map(({ path }) => literal(path)).join(', ')}], ${options.join(', ')}`;
  if (layouts.every((layout) => !layout.hidesReaderColumn && layout.stored.length === stored.size)) {
    return { reader: `${start})`, stored, read: ({ physicalName }) => `file.${identifier(physicalName)}` };
  }
  const column = (physicalName: string, name: string, type: string): string =>
    `${literal(physicalName)}: {name: '${name}', type: ${literal(type)}, default_value: NULL}`;
  const columns = Array.from(stored.values(), ({ id, physicalName, type }) =>
    column(physicalName, `c${id}`, physicalSqlType(type)),
  );
  const schema = `schema = MAP {${columns.join(', ') || column('__varve_none', 'none', 'BOOLEAN')}}`;
  return { reader: `${start}, ${schema})`, stored, read: ({ id }) => `file.c${id}` };
}

function fileNumber(group: readonly Input[]): string {
  const first = group[0]!.index;
  if (group.at(-1)!.index - first === group.length - 1) return `file.file_index::INTEGER + ${first}`;
  return `[${group.map(({ index }) => index).join(', ')}][file.file_index::INTEGER + 1]`;
}
