import { catalogCommit, nthCall } from '@varve/test-harness';
import { expect, test } from 'vitest';
import { prepared } from './fixture.js';

const SCRIPT = `CREATE TABLE t AS SELECT 1 AS k; COPY t TO 'memory://files/one.parquet';
  CREATE MATERIALIZED VIEW m AS SELECT k, count(*) AS n FROM t GROUP BY k`;
const FOREIGN = "CREATE FOREIGN TABLE IF NOT EXISTS x LOCATION 'memory://files'";
const ALLOWED = { allowLocations: ['memory://'] };

/** What a statement said, but for the version, or the code of its error. */
const outcomeOf = (running) =>
  running.then(
    ({ summary }) => summary.replace(/, version \d+$/, ''),
    ({ code }) => code,
  );

test.each([
  [FOREIGN, FOREIGN, 'x'],
  ['CREATE VIEW IF NOT EXISTS x AS SELECT 1 AS k', 'CREATE VIEW IF NOT EXISTS x AS SELECT 2 AS k', 'x'],
  ['CREATE OR REPLACE TABLE t AS SELECT 9 AS k', 'DROP TABLE t', 't'],
  ['CREATE OR REPLACE TABLE t AS SELECT 9 AS k', 'DROP TABLE t PURGE', 't'],
  ['DROP MATERIALIZED VIEW IF EXISTS m', 'DROP TABLE t', 'm'],
])('%s, interrupted by %s, ends as one of the two orders does', async (statement, rival, name) => {
  const start = async () => {
    const { a, another } = await prepared(SCRIPT, ALLOWED);
    const b = await another(ALLOWED);
    const ending = async (ours, theirs) => [
      await ours,
      await theirs,
      await b.sql(`FROM ${name}`).catch(({ code }) => code),
    ];
    return { faults: a.faults, ours: () => outcomeOf(a.sql(statement)), theirs: () => outcomeOf(b.sql(rival)), ending };
  };
  const [first, second] = [await start(), await start()];
  let said;
  const calls = await first.faults.during(async () => (said = await first.ours()));
  const rivalSaid = await second.theirs();
  const serial = [await first.ending(said, first.theirs()), await second.ending(second.ours(), rivalSaid)];

  const firstWrite = calls.findIndex(({ method }) => method === 'write');
  expect(firstWrite).toBeGreaterThan(1);
  for (let step = 0; step <= firstWrite; step++) {
    const { faults, ours, theirs, ending } = await start();
    const pause = faults.pause(nthCall(step));
    const running = ours();
    await pause.reached;
    const interrupted = await theirs();
    pause.resume();
    expect(serial, `paused at call ${step}`).toContainEqual(await ending(running, interrupted));
  }
});

test('a load creates its table after all, if the one that took the name first is dropped', async () => {
  const { a, another } = await prepared(SCRIPT, ALLOWED);
  const b = await another();
  const naming = a.faults.pause(catalogCommit);
  const loading = a.lake.load('x', 'memory://files');
  await naming.reached;
  await b.sql('CREATE TABLE x (k INT)');
  const cleaning = a.faults.pause(({ method }) => method === 'delete');
  naming.resume();
  await cleaning.reached;
  await b.sql('DROP TABLE x');
  cleaning.resume();
  expect(await loading).toMatchObject({ created: true, rows: 1 });
});
