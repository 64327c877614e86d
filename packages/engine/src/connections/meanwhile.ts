import type { VarveError } from '@varve/fs-core';
import type { Connection } from './connection.js';

const POLL_MS = 50;

/**
 * Calls `step` again and again while the connection runs a COPY, with a pause whenever it found nothing to do. If either
 * fails, it stops the other and waits for it.
 */
export async function meanwhile<T>(
  connection: Connection,
  copying: Promise<T>,
  step: () => Promise<boolean>,
): Promise<T> {
  let running = true;
  const ended = Promise.allSettled([copying]).then(() => (running = false));
  async function pause(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([ended, new Promise((resolve) => (timer = setTimeout(resolve, POLL_MS)))]);
    clearTimeout(timer);
  }
  try {
    await pause();
    while (running) if (!(await step())) await pause();
  } catch (error) {
    for (; running; await pause()) connection.native.interrupt();
    // A COPY that fails removes its files, so its own error is the cause if it has one.
    await copying.catch((cause: VarveError) => (cause.code === 'ABORTED' ? undefined : Promise.reject(cause)));
    throw error;
  }
  return copying;
}
