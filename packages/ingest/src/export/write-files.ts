import { readdir } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import {
  columnsOf,
  describeQuery,
  EarlyFlush,
  identifier,
  literal,
  meanwhile,
  sqlType,
  type Connection,
  type RowSource,
} from '@varve/engine';
import { didYouMean, diskError, VarveError, type FileSystem, type Path } from '@varve/fs-core';
import { findField, type ColumnDefinition } from '@varve/table-model';
import { storableType } from '../load/parquet/storable.js';
import { isNested } from '../load/typing/kinds.js';
import { csvCell, holdsJson, holdsText, jsonCell, jsonText } from './cells.js';
import { CsvGuard } from './csv-guard.js';
import type { ExportOptions } from './options.js';

/** An export's files, in the scratch folder. */
export interface Written {
  readonly rows: number;
  /** The local path of each, by its path in the target's folder. */
  readonly files: ReadonlyMap<Path, string>;
}

/**
 * Writes the rows as one file, or as one or more for each partition. Their names in a folder start with `stem`.
 * `boundFor` is where they will go.
 */
export async function writeFiles(
  connection: Connection,
  source: RowSource,
  options: ExportOptions,
  stem: string,
  boundFor: FileSystem,
): Promise<Written> {
  const { sql, columns } = await inTableTypes(connection, source);
  const keys = options.partitionBy.map((name) => partitionColumn(columns, name));
  const guard = options.format === 'csv' ? await CsvGuard.start(connection, options.raw) : undefined;
  const names = guard ? await guard.headings(columns.map(({ name }) => name)) : columns.map(({ name }) => name);
  const cells = columns.map((column, at) => {
    const value = valueOf(column, at);
    const cell =
      options.format === 'parquet' ? value : (options.format === 'csv' ? csvCell : jsonCell)(value, column.type);
    return `${guard && holdsText(column.type) ? guard.cell(cell) : cell} AS ${identifier(names[at]!)}`;
  });
  const isSpelt = options.format === 'json' && columns.some(({ type }) => holdsJson(type));
  const items = isSpelt
    ? [
        ...keys.map((at) => cells[at]!),
        `${jsonRow(columns, options.keepsPartitionColumns ? [] : keys)} AS ${connection.uniqueName('row')}`,
      ]
    : cells;
  const format = isSpelt ? speltJsonClauses(options.array) : [`FORMAT ${options.format}`, ...options.clauses];
  const clauses = [...format, `COMPRESSION ${options.compression}`];
  if (keys.length > 0) {
    clauses.push(
      `PARTITION_BY (${keys.map((at) => identifier(names[at]!)).join(', ')})`,
      `WRITE_PARTITION_COLUMNS ${options.keepsPartitionColumns && !isSpelt}`,
      `FILENAME_PATTERN '${stem}{i}', FILE_EXTENSION '${options.extension}'`,
    );
  }
  const emptiness = columns.map(({ type }, at) => (holdsText(type) ? `coalesce(c${at} = '', true)` : `c${at} IS NULL`));
  const rowsSql = `SELECT ${items.join(', ')} FROM ${sql} ${guard?.countingBlanks(emptiness) ?? ''}`;
  const place = connection.scratchPath();
  const copy = `COPY (${rowsSql}) TO ${literal(place)} (${clauses.join(', ')})`;
  const copying = connection.run(copy, { phase: 'exporting' });
  const early = new EarlyFlush(boundFor);
  const flush = (): Promise<boolean> => early.flush(place).then(() => false);
  // With partitions, `place` is a folder, whose files are flushed as they are stored.
  const result = await (keys.length === 0 ? meanwhile(connection, copying, flush) : copying);
  const [counts] = await result.getRows();
  await guard?.report();
  const rows = Number(counts![0]);
  if (keys.length === 0) return { rows, files: new Map([[`${stem}0.${options.extension}`, place]]) };
  return { rows, files: rows === 0 ? new Map() : await filesBelow(place) };
}

function valueOf({ type }: ColumnDefinition, at: number): string {
  return `CAST(c${at} AS ${sqlType(type)})`;
}

/** SQL for the text of a row as a JSON object, without the columns at the places `omitted`. */
function jsonRow(columns: readonly ColumnDefinition[], omitted: readonly number[]): string {
  const members = columns.flatMap((column, at) =>
    omitted.includes(at)
      ? []
      : `${literal(`${JSON.stringify(column.name)}:`)} || coalesce(${jsonText(valueOf(column, at), column.type)}, 'null')`,
  );
  return `'{' || array_to_string([${members.join(', ')}], ',') || '}'`;
}

/** Makes DuckDB write rows that are already the text of JSON as they are. */
function speltJsonClauses(isArray: boolean): string[] {
  const array = [`PREFIX '[\n\t'`, `NEW_LINE ',\n\t'`, `SUFFIX '\n]\n'`];
  return ['FORMAT csv', 'HEADER false', "QUOTE ''", "ESCAPE ''", "DELIMITER '\n'", ...(isArray ? array : [])];
}

/**
 * The rows as a FROM item with the columns `c0`, `c1` and so on, and the table type that holds each. Left to itself,
 * DuckDB would round a HUGEINT to a DOUBLE in Parquet, and an INTERVAL to milliseconds.
 */
async function inTableTypes(
  connection: Connection,
  source: RowSource,
): Promise<{ sql: string; columns: ColumnDefinition[] }> {
  const aliases = source.columns.map((_, at) => `c${at}`).join(', ');
  const items = source.columns.map(({ name, type }, at) => {
    const storable = storableType(type, false);
    return `${storable ? `CAST(c${at} AS ${storable})` : `c${at}`} AS ${identifier(name)}`;
  });
  // As a subquery, columns of the same name are numbered.
  const select = `SELECT * FROM (SELECT ${items.join(', ')} FROM (${source.sql}\n) AS given(${aliases}))`;
  const columns = columnsOf(await describeQuery(connection, select), { exact: true });
  return { sql: `(${select}) AS storable(${aliases})`, columns };
}

function partitionColumn(columns: readonly ColumnDefinition[], name: string): number {
  const column = findField(columns, name);
  if (!column) {
    const names = columns.map((other) => other.name);
    const remedy = didYouMean(name, names) || ' Name a column of the rows that are exported.';
    throw new VarveError('UNKNOWN_COLUMN', `There is no column "${name}" to partition by.${remedy}`);
  }
  if (!isNested(column.type)) return columns.indexOf(column);
  throw new VarveError(
    'INVALID_ARGUMENT',
    `"${name}" is nested, so it cannot name a folder. Partition by another column.`,
  );
}

async function filesBelow(folder: string): Promise<Map<Path, string>> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch((cause: unknown) => {
    throw diskError(cause, `list ${folder}`);
  });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  // Azure and Windows drop a dot from the end of a folder's name.
  return new Map(files.map((file) => [relative(folder, file).replaceAll(sep, '/').replaceAll('./', '%2E/'), file]));
}
