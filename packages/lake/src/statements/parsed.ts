import { parseScript, type Statement } from '@varve/sql';
import { LRUCache } from 'lru-cache';

/** Programs send the same queries again and again. Sizes are in characters. */
const queries = new LRUCache<string, Statement>({
  max: 512,
  maxEntrySize: 8 * 1024,
  sizeCalculation: (_, text) => text.length,
});

/** As `parseScript`, but a script of one query is parsed only the first time. */
export function* statementsOf(given: string): Generator<Statement, void> {
  const known = queries.get(given);
  if (known) return yield known;
  // A string that was cut from a longer one keeps all of that in memory, and a copy does not.
  const script = structuredClone(given);
  let count = 0;
  let last: Statement | undefined;
  for (last of parseScript(script)) {
    count++;
    yield last;
  }
  if (count === 1 && last?.kind === 'query') queries.set(script, last);
}
