// A test's own time-out cannot stop code that never yields, so a second thread watches over a fuzzer.
import { Worker } from 'node:worker_threads';
import fc from 'fast-check';

/** How many times longer than in CI the fuzzers run. */
export const FUZZ_SCALE = Number(process.env['VARVE_FUZZ_SCALE'] ?? 1);

export interface FuzzOptions {
  readonly seed: number;
  /** At a scale of 1. */
  readonly runs: number;
  /** The longest that one input may take. */
  readonly capMs?: number;
  /** The most that the process may grow over all inputs. */
  readonly capBytes?: number;
}

const WATCHDOG = `
  const { inputs, capMs, mostBytes } = require('node:worker_threads').workerData;
  let [seen, since] = [0, performance.now()];
  setInterval(() => {
    const input = Atomics.load(inputs, 0);
    if (input !== seen) [seen, since] = [input, performance.now()];
    const cap = performance.now() - since > capMs ? 'time' : process.memoryUsage.rss() > mostBytes && 'memory';
    if (!cap) return;
    require('node:fs').writeSync(2, 'Input ' + input + ' of a fuzzer went past the cap on ' + cap + '.\\n');
    process.kill(process.pid, 'SIGKILL');
  }, 20);`;

/** Asserts a property. An input that goes past a cap ends the process, which fails the test run. */
export async function fuzz<Inputs>(
  property: fc.IPropertyWithHooks<Inputs> | fc.IAsyncPropertyWithHooks<Inputs>,
  { seed, runs, capMs = 30_000, capBytes = 2 ** 30 }: FuzzOptions,
): Promise<void> {
  const inputs = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { inputs, capMs, mostBytes: process.memoryUsage.rss() + capBytes };
  const watchdog = new Worker(WATCHDOG, { eval: true, execArgv: [], workerData });
  property.beforeEach(() => void Atomics.add(inputs, 0, 1));
  try {
    await fc.assert(property, { seed: Number(process.env['VARVE_FUZZ_SEED'] ?? seed), numRuns: runs * FUZZ_SCALE });
  } finally {
    await watchdog.terminate();
  }
}
