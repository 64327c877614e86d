import { DuckDBTypeId, type Connection, type DuckDBValue } from '@varve/engine';
import { LRUCache } from 'lru-cache';
import { closeGaps, type Bindings } from './parameters.js';
import { deparseExpressions } from './parse.js';
import { cloneTree, expressionsIn, type Expression } from './tree.js';

const INTEGER_TYPES: ReadonlySet<DuckDBTypeId | undefined> = new Set([DuckDBTypeId.INTEGER, DuckDBTypeId.BIGINT]);

/** The value of an integer or a string that is written out or bound, which takes no call to DuckDB. */
export function plainValue(expression: Expression, { values, types }: Bindings): bigint | string | undefined {
  if (expression.class === 'CONSTANT') {
    const { kind, text } = expression.literal;
    return kind === 'STRING' ? text : kind === 'INTEGER' && /^-?\d{1,19}$/.test(text) ? BigInt(text) : undefined;
  }
  if (expression.class !== 'PARAMETER') return undefined;
  const [value, type] = [values?.[expression.identifier], types?.[expression.identifier]?.typeId];
  if (typeof value === 'string')
    return type === DuckDBTypeId.VARCHAR && !/\p{Surrogate}/u.test(value) ? value : undefined;
  return INTEGER_TYPES.has(type) && value !== null ? BigInt(value as number | bigint) : undefined;
}

/** By time zone and statement. Sizes are in characters. */
const lastingAnswers = new LRUCache<string, readonly DuckDBValue[]>({
  max: 256,
  maxEntrySize: 32 * 1024,
  sizeCalculation: (answers, question) => question.length + answers.join().length,
});

/**
 * Asks DuckDB about expressions that name no column. `ask` gives the questions for one, from its text. With `isLasting`
 * the caller vouches that the answers never change, so that a query which comes again need not wait for them.
 */
export async function evaluate(
  connection: Connection,
  expressions: readonly Expression[],
  bindings: Bindings,
  ask: (sql: string, index: number) => readonly string[],
  { isLasting = false } = {},
): Promise<DuckDBValue[][]> {
  const copies = cloneTree(expressions);
  const used = closeGaps(copies, bindings);
  const questions = (await deparseExpressions(connection, copies)).map(ask);
  const sql = `SELECT ${questions.flat().join(', ')}`;
  const key =
    isLasting && !expressionsIn(copies).some((part) => part.class === 'PARAMETER') && `${connection.timeZone} ${sql}`;
  const answers = (key && lastingAnswers.get(key)) || (await (await connection.run(sql, used)).getRows())[0]!;
  if (key) lastingAnswers.set(key, answers);
  let end = 0;
  return questions.map(({ length }) => answers.slice(end, (end += length)));
}
