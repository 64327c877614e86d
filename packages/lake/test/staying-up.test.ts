import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, readdir, rm, stat, utimes } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../src/index.js';
import { freshLake } from './fixture.js';

async function folder() {
  const path = await mkdtemp(join(tmpdir(), 'varve-test-'));
  onTestFinished(() => rm(path, { recursive: true, force: true }));
  return path;
}

/** Starts work that never ends by itself, and cancels it when the test ends. */
function endless(count, start) {
  const controller = new AbortController();
  const codes = Array.from({ length: count }, (_, at) => start(at, controller.signal).catch((error) => error.code));
  onTestFinished(() => controller.abort());
  return () => (controller.abort(), Promise.all(codes));
}

const FOR_EVER = 'SELECT sum(hash(range)) AS n FROM range(1000000000000000)';

describe("long queries leave the host's I/O and a short query free", () => {
  const drain = async (rows) => {
    for await (const row of rows) void row;
  };
  const search = 'FROM range(1000000000000000) WHERE range < 10 OR hash(range) = 1';

  test.each([
    ['queries in one lake', 1, (lake, signal, at) => lake.sql(at % 2 ? FOR_EVER : search, [], { signal })],
    ['writes in several lakes', 2, (lake, signal) => lake.sql(`INSERT INTO t ${FOR_EVER}`, [], { signal })],
    ['streams that find few rows', 1, (lake, signal) => drain(lake.stream(search, [], { signal }))],
  ])('16 %s', { timeout: 60_000 }, async (_, lakeCount, start) => {
    const lakes = [];
    while (lakes.length < lakeCount) lakes.push(await freshLake('CREATE TABLE t (n DOUBLE); INSERT INTO t VALUES (1)'));
    const cancel = endless(16, (at, signal) => start(lakes[at % lakeCount].lake, signal, at));
    await sleep(1500);
    expect((await stat(tmpdir())).isDirectory()).toBe(true);
    expect(await lakes[0].rows('SELECT n + ? FROM t', [1])).toEqual([[2]]);
    expect(await lakes[0].refusal(`SELECT 'x'::INT`)).toMatch(/^BAD_VALUE: Could not convert/);
    expect(await cancel()).toEqual(Array(16).fill('ABORTED'));
  });
});

describe('the scratch folder', () => {
  test('is made again, and private, after a cleaner has removed it', async () => {
    const scratchDir = await folder();
    const { lake, rows } = await freshLake('CREATE TABLE t (n INT); INSERT INTO t VALUES (1)', { scratchDir });
    const own = (await readdir(scratchDir)).find((name) => !name.includes('cache'));
    await rm(scratchDir, { recursive: true });
    await lake.sql('INSERT INTO t VALUES (2)');
    expect(await rows('FROM t ORDER BY n')).toEqual([[1], [2]]);
    expect((await stat(join(scratchDir, own))).mode & 0o777).toBe(0o700);
  });

  test('of another container is swept once its process is killed, and not while it is frozen', async () => {
    const scratchDir = await folder();
    const lake = await open('memory://', { scratchDir });
    const [own] = await readdir(scratchDir);
    const socket = (await readdir(join(scratchDir, own))).find((name) => name.startsWith('alive'));
    await lake.close();

    // Another container has another space of process ids, in which its lake listens as this one did.
    const other = own.replace(/-[\da-f]{8}-\d+-/, '-00000000-1-');
    await mkdir(join(scratchDir, other));
    const listen = `require('node:net').createServer().listen(process.argv[1], () => console.log('up'))`;
    const child = spawn(process.execPath, ['-e', listen, join(scratchDir, other, socket)]);
    onTestFinished(() => void child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    child.kill('SIGSTOP');
    await utimes(join(scratchDir, other), 0, 0);
    await (await open('memory://', { scratchDir })).close();
    expect(await readdir(scratchDir)).toEqual([other]);

    await utimes(join(scratchDir, other), new Date(), new Date());
    child.kill('SIGKILL');
    await once(child, 'exit');
    await (await open('memory://', { scratchDir })).close();
    expect(await readdir(scratchDir)).toEqual([]);
  });

  test('of another machine is swept only after a day without a sign of life', async () => {
    const scratchDir = await folder();
    const [fresh, stale] = ['varve-00000000-1-aaaaaa', 'varve-00000000-1-bbbbbb'];
    for (const name of [fresh, stale, 'varve-notes']) await mkdir(join(scratchDir, name));
    for (const name of [stale, 'varve-notes']) await utimes(join(scratchDir, name), 0, 0);
    await (await open('memory://', { scratchDir })).close();
    expect(await readdir(scratchDir)).toEqual([fresh, 'varve-notes']);
  });
});

test('300 rows of 1 MB are appended under a memoryLimit of 512 MB', { timeout: 120_000 }, async () => {
  const lake = await open(await folder(), { memoryLimit: '512MB' });
  onTestFinished(() => lake.close());
  await lake.sql('CREATE TABLE t (id INT, body STRING)');
  function* large() {
    for (let id = 0; id < 300; id++) yield { id, body: randomBytes(2 ** 19).toString('hex') };
  }
  await (await lake.table('t')).append(large());
  const { rows } = await lake.sql('SELECT list(id ORDER BY id) AS ids, sum(strlen(body))::INT AS bytes FROM t');
  expect(rows).toEqual([{ ids: [...Array(300).keys()], bytes: 300 * 2 ** 20 }]);
});

test('lakes without a memoryLimit share one, and a lake that works alone gets all of it', async () => {
  const limitOf = async ({ column }) =>
    (await column(`SELECT parse_formatted_bytes(current_setting('memory_limit'))`))[0];
  const first = await freshLake();
  const whole = await limitOf(first);
  const [second, limited] = [await freshLake(), await freshLake('', { memoryLimit: '100MiB' })];
  for (const each of [first, second])
    await vi.waitFor(async () => expect((await limitOf(each)) / whole).toBeCloseTo(0.5, 1), 10_000);

  const cancel = endless(1, (_, signal) => first.lake.sql(FOR_EVER, [], { signal }));
  await vi.waitFor(async () => expect(await limitOf(first)).toBe(whole), 10_000);
  await cancel();
  // It keeps that for its next statement, until another lake works.
  await sleep(300);
  expect(await limitOf(first)).toBe(whole);
  const cancelSecond = endless(1, (_, signal) => second.lake.sql(FOR_EVER, [], { signal }));
  await vi.waitFor(async () => expect(await limitOf(second)).toBe(whole), 10_000);
  await vi.waitFor(async () => expect((await limitOf(first)) / whole).toBeCloseTo(0.5, 1), 10_000);
  await cancelSecond();
  await second.lake.close();
  await vi.waitFor(async () => expect(await limitOf(first)).toBe(whole), 10_000);
  expect(await limitOf(limited)).toBe(100 * 2 ** 20);
});
