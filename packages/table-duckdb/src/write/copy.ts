import { literal, readRows, type Connection } from '@varve/engine';
import type { TableSettings } from '@varve/table-model';

export interface ParquetOptions {
  /** Snappy by default. */
  readonly compression?: TableSettings['compression'];
  /** The name under which progress is reported. */
  readonly phase?: string;
  /** How many rows there can be, if that is known. */
  readonly mostRows?: number;
  /** Set if the query has so little to read that it should end within milliseconds. */
  readonly isBrief?: boolean;
}

/** A local file that COPY wrote, as RETURN_STATS describes it. */
export interface CopiedFile {
  readonly path: string;
  readonly rows: number;
  readonly bytes: number;
  /** By the column's quoted path, such as `"address"."city"`, then by the statistic's name. */
  readonly stats: ReadonlyMap<string, ReadonlyMap<string, string>>;
  readonly partitionKeys: ReadonlyMap<string, string | null> | null;
}

/** A COPY of so few rows has no need to ask how much memory there is. */
const FEW_ROWS = 2048;
const LEAST_GROUP_BYTES = 8 * 2 ** 20;
/** SQL for 64 MB, or less where memory is short: each thread that writes or reads holds several copies of a row group. */
const ROW_GROUP_BYTES = `(least(${64 * 2 ** 20}, greatest(${LEAST_GROUP_BYTES},
  parse_formatted_bytes(current_setting('memory_limit')) // current_setting('threads') // 16)))`;

/** Writes the rows of `sql` to one or more files at `target`, and describes them. */
export async function copyToFiles(
  connection: Connection,
  sql: string,
  target: string,
  options: ParquetOptions,
  clauses: readonly string[],
): Promise<CopiedFile[]> {
  const files = await copy(connection, sql, target, options, ['RETURN_STATS', ...clauses]);
  return files.map(([path, rows, bytes, , stats, partitionKeys]) => ({
    path: path as string,
    rows: Number(rows),
    bytes: Number(bytes),
    stats: stats as CopiedFile['stats'],
    partitionKeys: partitionKeys as CopiedFile['partitionKeys'],
  }));
}

/** Writes the rows of `sql` to the one file `target`, and counts them. */
export async function copyToFile(
  connection: Connection,
  sql: string,
  target: string,
  options: ParquetOptions,
  clauses: readonly string[],
): Promise<number> {
  const [counts] = await copy(connection, sql, target, options, clauses);
  return Number(counts![0]);
}

/** Uses the encodings of Parquet 1, which every reader has. */
async function copy(
  connection: Connection,
  sql: string,
  target: string,
  { compression = 'snappy', phase = 'writing', mostRows = Infinity, isBrief }: ParquetOptions,
  clauses: readonly string[],
): Promise<unknown[][]> {
  const options = [
    'FORMAT parquet, PARQUET_VERSION v1',
    `COMPRESSION ${literal(compression)}`,
    `ROW_GROUP_SIZE_BYTES ${mostRows <= FEW_ROWS ? LEAST_GROUP_BYTES : ROW_GROUP_BYTES}`,
    ...clauses,
  ];
  const statement = `COPY (${sql}\n) TO ${literal(target)} (${options.join(', ')})`;
  return readRows(connection, await connection.run(statement, { phase, isBrief }));
}
