import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { freshLake } from './fixture.js';

const TABLE = `CREATE TABLE t (n INT, "at" TIMESTAMPTZ);
  INSERT INTO t VALUES (1, '2024-01-01 03:00:00Z'); INSERT INTO t VALUES (2, '2024-01-02 03:00:00Z')`;

test('a query that comes again prunes by the time zone and the parameters that it has then', async () => {
  const { lake, column } = await freshLake(TABLE);
  const since = `SELECT n FROM t WHERE "at" >= TIMESTAMPTZ '2024-01-01 06:00:00' ORDER BY n`;
  const countIn = async (timeZone) => (await lake.sql(since, undefined, { timeZone })).rows.length;
  expect([await countIn('Europe/London'), await countIn('Asia/Tokyo'), await countIn('Europe/London')]).toEqual([
    1, 2, 1,
  ]);

  const onDay = 'SELECT n FROM t WHERE "at" = CAST($1 AS TIMESTAMPTZ)';
  expect(await column(onDay, ['2024-01-01 03:00:00Z'])).toEqual([1]);
  expect(await column(onDay, ['2024-01-02 03:00:00Z'])).toEqual([2]);
});

test('it reads the clock anew', async () => {
  const { lake, column } = await freshLake(TABLE);
  const past = 'SELECT n FROM t WHERE "at" <= now() ORDER BY n';
  expect(await column(past)).toEqual([1, 2]);
  await sleep(2);
  await lake.sql('INSERT INTO t VALUES (3, now())');
  expect(await column(past)).toEqual([1, 2, 3]);
});

test('a script that comes again runs all its statements, and fails where it did', async () => {
  const { lake, column } = await freshLake(TABLE);
  for (const count of [3, 4]) {
    expect(await column('INSERT INTO t (n) VALUES (0); SELECT count(*) FROM t')).toEqual([count]);
    await expect(lake.sql('SELECT 1; SELEKT 2')).rejects.toMatchObject({ code: 'SYNTAX_ERROR' });
  }
});

test('a query that was cut from a long text does not keep that text in memory', async () => {
  const { lake } = await freshLake();
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const heldBytes = () => (collect(), process.memoryUsage().heapUsed);
  await lake.sql('SELECT 1');
  const before = heldBytes();
  for (let n = 0; n < 20; n++) await lake.sql(`SELECT ${n} AS some_number\n${'x'.repeat(5e6)}`.split('\n')[0]);
  expect(heldBytes() - before).toBeLessThan(25e6);
});
