/**
 * DuckDB's binding runs each call on a thread of Node's small pool and holds it until the call ends. The host needs the
 * same threads for files and DNS, so calls that may take long get only some of them, across all the lakes of a process.
 */
import { EventEmitter, once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { DuckDBConnection, DuckDBPendingResult, DuckDBResult, DuckDBType, DuckDBValue } from '@duckdb/node-api';
import duckdb, { type PendingResult } from '@duckdb/node-bindings';

export interface Statement {
  readonly sql: string;
  readonly values?: DuckDBValue[] | Record<string, DuckDBValue>;
  readonly types?: DuckDBType[] | Record<string, DuckDBType>;
  /** Set if it has so little to read that it should end within milliseconds. */
  readonly isBrief?: boolean;
}

const POOL_THREADS = Number(process.env.UV_THREADPOOL_SIZE) || 4;
const SPIN_MS = 2;
const LONGEST_PAUSE_MS = 10;

let held = 0;
const releases = new EventEmitter().setMaxListeners(0);

async function holdingThread<T>(call: () => Promise<T>): Promise<T> {
  held++;
  try {
    return await call();
  } finally {
    held--;
    releases.emit('release');
  }
}

/**
 * Runs SQL to its end, or for `stream` until its rows can be fetched. That is quickest on a thread of the pool. Once half
 * of those are taken, DuckDB's own threads do the work, and the event loop asks now and then whether they are done. That
 * plans the statement twice, which is most of the work of a brief one, so such a one may take any thread but the last.
 */
export async function execute(
  native: DuckDBConnection,
  { sql, values, types, isBrief }: Statement,
  how: 'run' | 'stream',
): Promise<DuckDBResult> {
  const allowed = isBrief ? POOL_THREADS - 1 : POOL_THREADS / 2;
  if (held + 1 <= allowed) return holdingThread<DuckDBResult>(() => native[how](sql, values, types));
  const statements = await native.extractStatements(sql);
  for (let index = 0; ; index++) {
    const isLast = index === statements.count - 1;
    const prepared = await statements.prepare(index);
    try {
      if (isLast && values) prepared.bind(values, types);
      const result = await resultOf(isLast && how === 'stream' ? prepared.startStream() : prepared.start());
      if (isLast) return result;
    } finally {
      prepared.destroySync();
    }
  }
}

/** The driver's own way to wait runs DuckDB's tasks on the event loop, so this asks the binding for the state alone. */
async function resultOf(pending: DuckDBPendingResult): Promise<DuckDBResult> {
  const handle = (pending as unknown as { pending_result: PendingResult }).pending_result;
  const start = performance.now();
  while (!duckdb.pending_execution_is_finished(duckdb.pending_execute_check_state(handle))) {
    const waited = performance.now() - start;
    await (waited < SPIN_MS ? nextTurn() : sleep(Math.min(waited / 10, LONGEST_PAUSE_MS)));
  }
  return pending.getResult();
}

/** Makes a call that may take long and cannot be polled. It waits for its turn rather than take the last free thread. */
export async function inTurn<T>(call: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  while (held >= Math.max(1, POOL_THREADS - 1)) await once(releases, 'release', { signal });
  return holdingThread(call);
}
