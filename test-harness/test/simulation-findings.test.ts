import { setTimeout } from 'node:timers/promises';
import { callTo, nthCall, testClock } from '@varve/test-harness';
import { expect, test } from 'vitest';
import { errorOf, expectSound, pathsIn, prepared } from './table/fixture.js';

// Faults that the simulation found. A seed's run shifts with every change to Varve's requests, so each has a fixed test.

const TABLE = 'CREATE TABLE t (k INT)';
const VIEW = 'CREATE MATERIALIZED VIEW v AS SELECT k, count(*) AS n FROM t GROUP BY k';

async function expectNowhere(warehouse, text) {
  for (const path of await pathsIn(warehouse))
    expect(Buffer.from(await warehouse.backend.fs.read(path)).toString(), path).not.toContain(text);
}

test.each([
  { statement: 'DROP TABLE t', script: TABLE, name: 't', before: true },
  { statement: VIEW, script: TABLE, name: 'v', before: false },
  { statement: 'DROP MATERIALIZED VIEW v', script: `${TABLE}; ${VIEW}`, name: 'v', before: true },
])('$statement is retryable only if it changed nothing', async ({ statement, script, name, before }) => {
  // Counts back from the end, as the steps after the commit are the ones at stake.
  const { a: counter } = await prepared(script);
  const steps = (await counter.faults.during(() => counter.sql(statement))).length;
  for (const step of [steps - 1, steps - 2]) {
    const { a } = await prepared(script);
    a.faults.fail(nthCall(step));
    const failure = await a.sql(statement).catch((error) => error);
    expect(a.faults.hits).toBe(1);
    const exists = await a.sql(`FROM ${name}`).then(
      () => true,
      () => false,
    );
    expect({ exists, retryable: failure.retryable === true }).toEqual({ exists: !before, retryable: false });
  }
});

test('an append that a rival has spoilt is refused only once its run has removed its ticket', async () => {
  const { a, another, clock } = await prepared(TABLE);
  const table = await a.lake.table('t');
  const stored = a.faults.pause(callTo('write', /\/Fact\//), 'after');
  const refusal = errorOf(table.append([{ k: 1 }])).then(({ code }) => [code, a.faults.calls.length]);
  await stored.reached;
  await (await another()).sql('ALTER TABLE t RENAME COLUMN k TO n; PURGE TABLE t');
  clock.advance(1000);
  stored.resume();
  const [code, callsSoFar] = await refusal;
  expect([code, a.faults.underWay]).toEqual(['UNKNOWN_COLUMN', 0]);
  await setTimeout(20);
  expect(a.faults.calls).toHaveLength(callsSoFar);
});

test.each([
  { what: 'Delta version', path: /_delta_log/, interval: 100 },
  { what: 'pointer', path: /_last_checkpoint/, interval: 1 },
])('a check passes over an expired $what that a slow publisher put back', async ({ path, interval }) => {
  const now = Date.now();
  const { a, another } = await prepared(`${TABLE} TBLPROPERTIES (delta.checkpointInterval = ${interval})`, {
    runtime: { ...testClock(), now: () => now },
  });
  const pause = a.faults.pause(callTo('write', path));
  const inserting = a.sql('INSERT INTO t VALUES (1)');
  await pause.reached;
  await (await another()).sql('PURGE TABLE t');
  pause.resume();
  await inserting;
  await expectSound(a);
});

test.each([
  { history: 'first', script: TABLE },
  { history: 'second', script: `${TABLE}; INSERT INTO t VALUES (1); PURGE TABLE t` },
])('a schema file that the $history PURGE failed to replace is behind, not damaged', async ({ script }) => {
  const { a, fs } = await prepared(`${script}; ALTER TABLE t ADD COLUMN v INT DEFAULT 7; ALTER TABLE t DROP COLUMN v`);
  a.faults.fail(nthCall(0, callTo('write', /Metadata\/schema$/)));
  await errorOf(a.sql('PURGE TABLE t'));
  expect(await a.lake.check('t')).toMatchObject([
    {
      problems: [],
      notes: expect.arrayContaining([
        expect.objectContaining({ message: expect.stringMatching(/schema is older than the last PURGE.*again/) }),
      ]),
    },
  ]);

  await a.sql('PURGE TABLE t');
  expect(await a.lake.check('t')).toMatchObject([{ problems: [], notes: [] }]);

  await fs.write('default/t/Metadata/schema', Uint8Array.of(1), 'replace');
  expect(await a.lake.check('t')).toMatchObject([{ problems: [{ message: expect.stringContaining('is cut off') }] }]);
});

test.each([
  { rival: 'a clean-up', statement: 'TRUNCATE TABLE t; CLEAN FILES FOR TABLE t OPTIONS (force = true)' },
  { rival: 'a PURGE', statement: 'PURGE TABLE t' },
  { rival: 'a DROP', statement: 'DROP TABLE t' },
])('a clean-up that $rival overtakes while it trims the Delta log succeeds', async ({ statement }) => {
  const { a, another } = await prepared(`${TABLE}; INSERT INTO t VALUES (0); TRUNCATE TABLE t`);
  await a.sql('INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (3), (4)');
  await a.sql('DELETE FROM t WHERE k > 2');
  const b = await another();
  const pause = b.faults.pause(callTo('read', /_last_checkpoint/));
  const cleaning = b.sql('CLEAN FILES FOR TABLE t OPTIONS (force = true)');
  await pause.reached;
  await a.sql(statement);
  pause.resume();
  await cleaning;
  await expectSound(a);
});

test('a PURGE erases a dropped column from rows that a slow append commits while it runs', async () => {
  const { a, another, warehouse } = await prepared('CREATE TABLE t (k INT, secret STRING)');
  const stored = a.faults.pause(callTo('write', /\/Fact\//), 'after');
  const appending = (await a.lake.table('t')).append([{ k: 1, secret: 'hunter2' }]);
  await stored.reached;
  const b = await another();
  await b.sql('ALTER TABLE t DROP COLUMN secret');
  const erasing = b.faults.pause(callTo('write', /\/commits\//));
  const purging = b.sql('PURGE TABLE t');
  await erasing.reached;
  stored.resume();
  await appending;
  erasing.resume();
  await purging;

  expect((await b.lake.sql('FROM t')).rows).toEqual([{ k: 1 }]);
  await expectNowhere(warehouse, 'hunter2');
  await expectSound(b);
});

test.each([
  { slow: "INSERT INTO t VALUES ('hunter2')", lands: /_delta_log\/\d+\.json/, fails: /checkpoint\.parquet/ },
  { slow: 'PURGE TABLE t', lands: /Metadata\/tablestatus/, fails: /Metadata\/checkpoints\// },
])('$slow takes back what it stored after a PURGE, even if its other files fail', async ({ slow, lands, fails }) => {
  const { a, another, clock, warehouse } = await prepared(
    "CREATE TABLE t (s STRING) TBLPROPERTIES (delta.checkpointInterval = 1); INSERT INTO t VALUES ('hunter2')",
  );
  const pause = a.faults.pause(callTo('write', lands));
  a.faults.fail(callTo('write', fails));
  const writing = a.sql(slow).catch(() => {});
  await pause.reached;
  clock.advance(60_000);
  await (await another()).sql('DELETE FROM t; PURGE TABLE t');
  pause.resume();
  await writing;

  expect(a.faults.hits).toBe(2);
  await expectNowhere(warehouse, 'hunter2');
});

test.each([
  'DELETE FROM t WHERE k NOT IN (SELECT max(k) FROM t)',
  'UPDATE t SET k = k + (SELECT max(k) FROM t)',
  'INSERT INTO t SELECT k + 100 FROM u',
  'INSERT INTO t VALUES ((SELECT sum(k) FROM t)) RETURNING k',
  'MERGE INTO t USING u ON t.k = u.k WHEN NOT MATCHED THEN INSERT VALUES (u.k)',
  'CREATE OR REPLACE TABLE t AS SELECT k + 100 AS k FROM t',
  'ALTER TABLE t ALTER COLUMN k TYPE VARCHAR USING k + 100',
  'RESTORE TABLE t TO VERSION AS OF (SELECT if(min(k) = 1, 1, 0) FROM t)',
  "DELETE FROM TABLE t WHERE SEGMENT.STARTTIME BEFORE (SELECT if(min(k) = 1, '1970-01-01', '2999-01-01') FROM t)",
])('%s runs wholly before or wholly after its tables swap names', async (statement) => {
  const script = 'CREATE TABLE t AS FROM range(1, 3) r(k); CREATE TABLE u AS FROM range(11, 13) r(k)';
  const swap = 'ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u';
  const rowsIn = async ({ lake }) =>
    (await lake.sql('SELECT (SELECT list(k ORDER BY k) FROM t) AS t, (SELECT list(k ORDER BY k) FROM u) AS u')).rows;
  const [{ a: before }, { a: after }] = [await prepared(script), await prepared(script)];
  const calls = await before.faults.during(() => before.sql(statement));
  await before.sql(swap);
  await after.sql(`${swap}; ${statement}`);
  const serial = [await rowsIn(before), await rowsIn(after)];

  const lastStep = calls.findIndex(({ method }, at) => method === 'write' || at === calls.length - 1);
  expect(lastStep).toBeGreaterThan(1);
  for (let step = 0; step <= lastStep; step++) {
    const { a, another } = await prepared(script);
    const pause = a.faults.pause(nthCall(step));
    const running = a.sql(statement);
    await pause.reached;
    await (await another()).sql(swap);
    pause.resume();
    await running;
    expect(serial, `paused at call ${step}`).toContainEqual(await rowsIn(a));
  }
});

test.each(['CREATE OR REPLACE TABLE t', 'CREATE TABLE IF NOT EXISTS t'])(
  '%s makes the table if the name is given up just after it was found taken',
  async (create) => {
    const { a, another } = await prepared(TABLE);
    const pause = a.faults.pause(nthCall(1, callTo('read', /^_catalog\/commits/)));
    const creating = a.sql(`${create} (fresh INT)`);
    await pause.reached;
    await (await another()).sql('ALTER TABLE t RENAME TO old');
    pause.resume();
    await creating;
    expect((await a.lake.sql('FROM t, old')).columns.map(({ name }) => name)).toEqual(['fresh', 'k']);
    expect(await errorOf(a.sql(`${create}2 (twice INT, twice INT)`))).toMatchObject({
      message: expect.stringContaining('twice'),
    });
  },
);
