import { markReadOnly } from '@varve/engine';
import { queryError, streamQuery, type BoundScan, type QueryStream } from '@varve/query';
import { Reads } from '../session/reads.js';
import { restarting } from '../session/restarts.js';
import type { Scope } from '../session/scope.js';
import { count, done, listing, type Executors } from './results.js';

export const queryStatements: Executors<'query' | 'explain' | 'setTimeZone'> = {
  query: ({ query }, scope) =>
    reading(scope, async (reads) => {
      const connection = await scope.connection();
      markReadOnly(connection);
      return started(await streamQuery(connection, await reads.bind(connection, query)));
    }),

  explain: ({ query, analyze }, scope) =>
    reading(scope, async (reads) => {
      const connection = await scope.connection();
      const { sql, values, types, scans, remarks = [] } = await reads.bind(connection, query);
      const result = await connection
        .run(`EXPLAIN ${analyze ? 'ANALYZE ' : ''}${sql}`, { values, types })
        .catch((error: unknown) => Promise.reject(queryError(error)));
      const plan = (await result.getRows()).flatMap(([, text]) => String(text).trimEnd().split('\n'));
      return listing([...scans.map(describeScan), ...remarks, ...plan], { plan: ['VARCHAR', (line) => line] });
    }),

  async setTimeZone({ timeZone }, scope) {
    await scope.engine.checkTimeZone(timeZone);
    scope.caller.set('timeZone', timeZone);
    return done(`The time zone is ${timeZone}`);
  },
};

/** Runs `read` again if a clean-up outruns it. */
export function reading<T>(scope: Scope, read: (reads: Reads) => Promise<T>): Promise<T> {
  let reads: Reads;
  const run = (): Promise<T> => read((reads = new Reads(scope)));
  return restarting(scope, run, (error) => reads.outrunBy(error));
}

/** Waits for the first rows, so that most failures come before any result does. */
async function started({ columns, batches }: QueryStream): Promise<QueryStream> {
  const rest = batches[Symbol.asyncIterator]();
  const first = await rest.next();
  async function* all(): AsyncGenerator<unknown[][]> {
    try {
      for (let step = first; !step.done; step = await rest.next()) yield step.value;
    } finally {
      await rest.return?.();
    }
  }
  return { columns, batches: all() };
}

function describeScan({ label, stats }: BoundScan): string {
  if (!stats) return `Scan of ${label}`;
  const segments = `${count(stats.segmentsRead, 'segment')} read, ${stats.segmentsPruned} pruned`;
  return `Scan of ${label}: ${segments}; ${count(stats.filesRead, 'file')} read, ${stats.filesPruned} pruned`;
}
