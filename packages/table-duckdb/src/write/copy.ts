import { literal, readRows, type Connection } from '@varve/engine';
import type { TableSettings } from '@varve/table-model';

export interface ParquetOptions {
  /** Snappy by default. */
  readonly compression?: TableSettings['compression'];
  /** The name under which progress is reported. */
  readonly phase?: string;
  /** How many rows there can be, if that is known. */
  readonly mostRows?: number;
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

/** Writes the rows of `sql` to `target` with the encodings of Parquet 1, which every reader has. */
export async function copyToParquet(
  connection: Connection,
  sql: string,
  target: string,
  { compression = 'snappy', phase = 'writing', mostRows = Infinity }: ParquetOptions,
  clauses: readonly string[],
): Promise<CopiedFile[]> {
  const options = [
    'FORMAT parquet, PARQUET_VERSION v1, RETURN_STATS',
    `COMPRESSION ${literal(compression)}`,
    `ROW_GROUP_SIZE_BYTES ${mostRows <= FEW_ROWS ? LEAST_GROUP_BYTES : ROW_GROUP_BYTES}`,
    ...clauses,
  ];
  const result = await connection.run(`COPY (${sql}\n) TO ${literal(target)} (${options.join(', ')})`, { phase });
  const files = await readRows(connection, result);
  return files.map(([path, rows, bytes, , stats, partitionKeys]) => ({
    path: path as string,
    rows: Number(rows),
    bytes: Number(bytes),
    stats: stats as CopiedFile['stats'],
    partitionKeys: partitionKeys as CopiedFile['partitionKeys'],
  }));
}
