import type { Scope } from './scope.js';

const RESTARTS = 20;

/** Runs a statement, and again on a new connection after each failure that `isPassing`. Such a run must have changed nothing. */
export async function restarting<T>(
  scope: Scope,
  run: () => Promise<T>,
  isPassing: (error: unknown) => boolean | Promise<boolean>,
): Promise<T> {
  for (let restarts = 0; ; restarts++) {
    try {
      return await run();
    } catch (error) {
      if (restarts === RESTARTS || !(await isPassing(error))) throw error;
      await scope.close();
    }
  }
}
