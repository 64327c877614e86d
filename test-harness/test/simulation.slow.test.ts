import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CONFLICT_RULES } from '@varve/table-model';
import { expect, test } from 'vitest';
import { scratchFolder } from '../src/backends.js';
import { bundled } from '../src/processes/bundle.js';
import type { SeedResult } from '../src/simulation/program.js';

const QUICK_SEEDS = 20;
const SLOW = { timeout: 600_000 };

async function simulate(...options: (string | number)[]) {
  const program = await bundled(new URL('../src/simulation/program.ts', import.meta.url));
  const file = join(await scratchFolder(), 'results.jsonl');
  const { output, errors, status } = await new Promise<{ output: string; errors: string; status: unknown }>(
    (resolve) => {
      const args = [program, '--results', file, ...options.map(String)];
      execFile(process.execPath, args, (error, output, errors) =>
        resolve({ output, errors, status: error?.code ?? 0 }),
      );
    },
  );
  expect(errors).toBe('');
  const lines = (await readFile(file, 'utf8')).trimEnd().split('\n');
  return { output, status, results: lines.map((line): SeedResult => JSON.parse(line)) };
}

test('the quick seeds break no promise, and each replays alone to the same trace', SLOW, async () => {
  const { results, status } = await simulate('--seeds', QUICK_SEEDS);
  expect(results.filter(({ violation }) => violation)).toEqual([]);
  expect(status).toBe(0);
  expect(new Set(results.map(({ trace }) => trace)).size).toBe(QUICK_SEEDS);

  const last = results.slice(-4).reverse();
  const replay = await simulate(...last.flatMap(({ seed }) => ['--seed', seed]));
  expect(replay.results).toEqual(last);
  expect(replay.output).toMatch(/ c\d+ create default\/a\/Metadata\/commits\//);
});

test('tables with a primary key have no key twice in any version', SLOW, async () => {
  const { results, status } = await simulate('--from', 1_000_000, '--seeds', QUICK_SEEDS);
  expect([results.filter(({ violation }) => violation), status]).toEqual([[], 0]);
});

/** The seed fails at once today. A change to Varve's requests shifts its run, and then the search goes on from there. */
async function expectNeeded(safeguard: string, seed: number, ...options: string[]) {
  const { results, status } = await simulate(
    ...options,
    '--without',
    safeguard,
    '--from',
    seed,
    '--seeds',
    300,
    '--bail',
  );
  const caught = results.at(-1)!;
  expect(caught.violation).toBeDefined();
  expect(status).toBe(1);
  expect((await simulate(...options, '--seed', caught.seed)).status).toBe(0);
}

test.each([
  { safeguard: 'lostReplyCheck', seed: 7 },
  { safeguard: 'sameRows', seed: 9 },
  { safeguard: 'racingKeys', seed: 1_000_042 },
])('it fails without $safeguard', SLOW, ({ safeguard, seed }) => expectNeeded(safeguard, seed));

const SEED_OF_RULE = {
  cleanedUp: 1,
  purged: 5,
  replayed: 0,
  schemaTaken: 0,
  staleSchema: 16,
  nameMoved: 12,
  restored: 63,
  reconfigured: 6,
  tombstonesGone: 283,
  readChanged: 23,
  retyped: 8,
  inputsChanged: 0,
  newRows: 7,
};

test.each(Object.keys(CONFLICT_RULES))('its race fails without the conflict rule %s', SLOW, (rule) =>
  expectNeeded(rule, SEED_OF_RULE[rule], '--race', rule),
);

test('transfers break no promise, whichever of their requests fails', SLOW, async () => {
  const { results, status } = await simulate('--bank', '--seeds', 20);
  expect(results.filter(({ violation }) => violation)).toEqual([]);
  expect([status, results.length]).toEqual([0, 20]);
});

const SEED_OF_STEP = { intentChecks: 3, decision: 0, abort: 8, firstDecisionStands: 26, restatement: 0, pin: 5 };

test.each(Object.entries(SEED_OF_STEP))('they fail without the step %s', SLOW, (step, seed) =>
  expectNeeded(step, seed, '--bank'),
);
