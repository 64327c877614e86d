import { expect, test } from 'vitest';
import { freshLake } from '../fixture.js';

test.each([
  ['an empty table', 0],
  ['one with enough rows for a DELETE to subtract', 30_000],
])('a view of count(*) alone, which reads no column, follows %s', async (_, count) => {
  const { lake, column } = await freshLake(`CREATE TABLE t (k INT PRIMARY KEY, v INT);
    INSERT INTO t SELECT range + 10, 0 FROM range(${count});
    CREATE MATERIALIZED VIEW m AS SELECT count(*) AS c FROM t`);
  const counts = async () => [...(await column('FROM m')), ...(await column('SELECT count(*) FROM t'))];
  expect(await counts()).toEqual([count, count]);
  for (const [sql, more] of [
    ['INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)', 3],
    ['UPDATE t SET v = 9 WHERE k IN (1, 20)', 3],
    ['DELETE FROM t WHERE k = 2', 2],
    ['ALTER TABLE t DROP COLUMN v; OPTIMIZE t', 2],
    ['DELETE FROM t WHERE k = 3; PURGE TABLE t', 1],
  ]) {
    await lake.sql(sql);
    expect(await counts()).toEqual([count + more, count + more]);
  }
  expect((await lake.check('t'))[0].problems).toEqual([]);
});
