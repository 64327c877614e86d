import { VarveError } from '@varve/fs-core';
import type { SqlText } from '@varve/sql';
import type { TableEntry } from '@varve/table-core';
import { Reads } from './reads.js';
import type { Scope } from './scope.js';

/** The value of an expression in a statement that changes `target`, as a number. `spell` wraps it in SQL that gives one. */
async function numberOf(
  scope: Scope,
  target: TableEntry,
  { text }: SqlText,
  spell: (sql: string) => string,
): Promise<number> {
  const connection = await scope.connection();
  const { table } = await new Reads(scope, target).storedRowsOf(connection, {
    text: `SELECT CAST(${spell(`(${text})`)} AS DOUBLE) AS value`,
  });
  const [row] = await connection.rows<{ value: number | null }>(`FROM ${table}`);
  if (row?.value === null || !row)
    throw new VarveError('BAD_VALUE', `${text} has no value that can stand here. Give one.`);
  return row.value;
}

export function versionOf(scope: Scope, target: TableEntry, expression: SqlText): Promise<number> {
  return numberOf(scope, target, expression, (sql) => sql);
}

/** In milliseconds since 1970, with any fraction of one. */
export function timeOf(scope: Scope, target: TableEntry, expression: SqlText): Promise<number> {
  return numberOf(scope, target, expression, (sql) => `epoch_us(CAST(${sql} AS TIMESTAMPTZ)) / 1000`);
}
