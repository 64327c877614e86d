import { KeyedChanges } from '@varve/table-duckdb';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../src/index.js';
import { freshLake } from '../fixture.js';
import { failure, racingLakes } from './fixture.js';

const COLUMNS = 'a STRING, b BIGINT, v INT NOT NULL, PRIMARY KEY (b, a)';
/** Enough rows for a stored index. */
const FILL = "SELECT 'k' || range % 3, range, 0 FROM range(20000)";
const upsert = async (lake, rows, options = {}, name = 't') => (await lake.table(name)).upsert(rows, options);

function stagings() {
  const spy = vi.spyOn(KeyedChanges, 'store');
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test.each([
  ['a plain table', ''],
  ['a partitioned one', 'PARTITIONED BY (a)'],
  ['one that is not Snappy', "TBLPROPERTIES ('varve.compression' = 'zstd')"],
])('whole rows give what staged changes give, in %s', async (_, clause) => {
  const script = ['t', 'u'].map((name) => `CREATE TABLE ${name} (${COLUMNS}) ${clause}; INSERT INTO ${name} ${FILL}`);
  const { lake, rows } = await freshLake(script.join(';'));
  const staged = stagings();
  const row = fc.record({ a: fc.constantFrom('k0', 'k1', '\ufeffk0', 'K0'), b: fc.nat(12), v: fc.nat(99) });
  const batch = fc.uniqueArray(row, { minLength: 1, selector: ({ a, b }) => `${a} ${b}` });
  const batches = fc.sample(batch, { seed: 1, numRuns: 14 });
  for (const [at, changes] of batches.entries()) {
    // An iterable is always staged.
    expect(await upsert(lake, changes)).toEqual(await upsert(lake, changes.values(), {}, 'u'));
    if (at % 4 === 3) await lake.sql(['t', 'u'].map((name) => `DELETE FROM ${name} WHERE b = ${at - 2}`).join(';'));
  }
  expect(staged).toHaveBeenCalledTimes(batches.length);
  expect(await rows('(FROM t EXCEPT ALL FROM u) UNION ALL (FROM u EXCEPT ALL FROM t)')).toEqual([]);
  expect((await lake.check('t'))[0].problems).toEqual([]);
});

test('they find their rows when the index is lost', async () => {
  const { backend, files, rows } = await freshLake(`CREATE TABLE t (${COLUMNS}); INSERT INTO t ${FILL}`);
  const parts = await files('.keyindex');
  expect(parts).toHaveLength(1);
  await backend.fs.delete(parts);
  const other = await open(backend);
  onTestFinished(() => other.close());
  const changes = [
    { a: 'k1', b: 19_999, v: 1 },
    { a: 'k1', b: 0, v: 1 },
  ];
  expect(await upsert(other, changes)).toMatchObject({ updated: 1, inserted: 1 });
  expect(await rows('SELECT count(*), count(*) FILTER (v = 1) FROM t')).toEqual([[20_001, 2]]);
});

test('they follow a rival that brings the key, renames a column or starts the change feed', async () => {
  const { race, rows } = await racingLakes(`CREATE TABLE t (${COLUMNS})`);
  const racing = (row, sql) =>
    race(
      (lake) => upsert(lake, [row]),
      (lake) => lake.sql(sql),
    );
  await racing({ a: 'x', b: 1, v: 1 }, "INSERT INTO t VALUES ('x', 1, 0)");
  expect(await rows('FROM t')).toEqual([['x', 1, 1]]);
  await racing({ a: 'x', b: 1, v: 2 }, 'ALTER TABLE t RENAME v TO w; UPDATE t SET w = 9');
  expect(await rows('SELECT w FROM t')).toEqual([[2]]);
  await racing({ a: 'x', b: 1, w: 3 }, "ALTER TABLE t SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')");
  expect(await rows("SELECT _change_type, w FROM table_changes('t', 7) ORDER BY w")).toEqual([
    ['update_preimage', 2],
    ['update_postimage', 3],
  ]);
});

test('they are held to the other constraints, and a fault is named as in any upsert', async () => {
  const { lake, rows } = await freshLake(`CREATE TABLE t (${COLUMNS}, UNIQUE (v), CHECK (v < 10))`);
  await upsert(lake, [{ a: 'x', b: 1, v: 1 }]);
  const row = { a: 'y', b: 2, v: 2 };
  const faults = [
    [{ ...row, v: 1 }],
    [{ ...row, v: 10 }],
    [{ ...row, v: null }],
    [{ ...row, a: null }],
    [row, row],
    [null],
  ];
  for (const changes of faults) {
    const message = await failure(upsert(lake, changes));
    expect(message).toMatch(/^(BAD_VALUE|CONSTRAINT_VIOLATED)/);
    expect(message).toBe(await failure(upsert(lake, changes.values())));
  }
  expect(await rows('FROM t')).toEqual([['x', 1, 1]]);
});
