import { describeQuery, uint32Chunks, type Connection, type RowSource } from '@varve/engine';
import type { Relation } from '../relations/relation.js';
import type { BoundQuery } from './bind.js';
import { queryError } from './errors.js';

/** Relations that a statement adds to its own queries, by exact name. `undefined` stands for a temporary table. */
export type Extras = ReadonlyMap<string, Relation | undefined>;

export interface StoredRows extends RowSource {
  readonly table: string;
}

/** Runs a query into a temporary table. */
export async function storeRows(connection: Connection, { sql, values, types }: BoundQuery): Promise<StoredRows> {
  const table = connection.uniqueName('rows');
  await connection
    .run(`CREATE TEMP TABLE ${table} AS SELECT * FROM (${sql}\n)`, { values, types, phase: 'reading' })
    .catch(reword);
  return { ...(await describeQuery(connection, `SELECT * FROM ${table}`)), table };
}

/** Runs a query, and gives its result as `uint32Chunks` does. */
export async function readWords(
  connection: Connection,
  { sql, values, types }: BoundQuery,
): Promise<AsyncIterable<Uint32Array[]>> {
  return uint32Chunks(connection, await connection.run(sql, { values, types, phase: 'reading' }).catch(reword));
}

/** A query's rows, to be written. It is not run yet, unless it has parameters. */
export function rowsToWrite(connection: Connection, bound: BoundQuery): Promise<RowSource> {
  return bound.values ? storeRows(connection, bound) : describeQuery(connection, bound.sql).catch(reword);
}

function reword(error: unknown): never {
  throw queryError(error);
}
