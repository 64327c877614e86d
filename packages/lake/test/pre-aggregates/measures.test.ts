import { createHash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freshLake } from '../fixture.js';
import { answer, viewsUsed } from './support.js';

test('approximate measures keep their stated error in little space', async () => {
  const { lake, rows } = await freshLake(`
    CREATE TABLE t AS SELECT n, i AS id, exp(i % 9973 / 1000) AS x FROM unnest([3, 100, 3000, 30000, 300000]) s(n), range(n) r(i);
    CREATE MATERIALIZED VIEW m AS SELECT n, approx_count_distinct(id), approx_quantile(x, 0.5) FROM t GROUP BY n`);
  const query = 'SELECT n, approx_count_distinct(id), approx_quantile(x, [0.01, 0.99]) FROM t GROUP BY n ORDER BY n';
  const exact = await rows('SELECT quantile_disc(x, [0.01, 0.99]) FROM t GROUP BY n ORDER BY n');
  for (const [at, [n, distinct, quantiles]] of (await rows(query)).entries()) {
    expect(Math.abs(distinct / n - 1)).toBeLessThan(0.05);
    quantiles.forEach((value, which) => expect(Math.abs(value / exact[at][0][which] - 1)).toBeLessThan(0.01));
  }
  expect(await viewsUsed(lake, query)).toEqual(['m']);
  expect(Number((await lake.sql('SHOW MATERIALIZED VIEWS')).rows[0].rows)).toBeLessThan(25_000);
});

// Sketches of different releases are merged, so what a value becomes in one must never change.
test('a sketch holds what the format says, whatever the version of DuckDB', async () => {
  const { backend, files, column } = await freshLake(
    `CREATE TABLE t AS SELECT i FROM range(50) r(i);
    CREATE MATERIALIZED VIEW m AS SELECT approx_count_distinct(i) FROM t`,
    { allowLocalFiles: true },
  );
  const path = (await files('.parquet')).find((name) => name.includes('/Aggregates/'));
  const folder = await mkdtemp(join(tmpdir(), 'varve-sketch-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const copy = join(folder, 'states.parquet');
  await writeFile(copy, await backend.fs.read(path));
  const valueOf = (_, i) => {
    const hash = createHash('md5').update(String(i)).digest().readBigUInt64LE(8);
    return 64 * Number(hash % 1024n) + /0*$/.exec((hash / 1024n).toString(2))[0].length + 1;
  };
  const stored = await column('SELECT __varve_value_1 FROM read_parquet($1) WHERE __varve_histogram = 1', [copy]);
  expect(new Set(stored)).toEqual(new Set(Array.from({ length: 50 }, valueOf)));
});

test('exact measures give the table’s answer for rare values and other types', async () => {
  const items = `median(x), median(k), median(ts), quantile_cont(f, 0.3), quantile_disc(big, 0.7), count(DISTINCT x),
    approx_quantile(tiny, 0.5) IS NULL, arg_max(k, x), min_by(ts, big), avg(DISTINCT tiny)`;
  const { lake } =
    await freshLake(`CREATE TABLE t (g INT, x DOUBLE, f FLOAT, k STRING, ts TIMESTAMP, big BIGINT, tiny TINYINT);
    CREATE MATERIALIZED VIEW m AS SELECT g, ${items}, stddev(x) FROM t GROUP BY g;
    INSERT INTO t VALUES (1, 'NaN', 0.1, 'b', '2024-01-01', 9223372036854775807, 127), (1, 1, 0.7, 'a', '2024-01-04', -1, -128);
    INSERT INTO t VALUES (2, 'Infinity', 'Infinity', '', 'infinity', 5, 0), (2, 1e308, 2, NULL, NULL, 6, 0), (2, 3, 2, 'c', NULL, 7, 1);
    INSERT INTO t (g) VALUES (3)`);
  for (const query of [
    `SELECT g, ${items} FROM t GROUP BY ROLLUP (g)`,
    `SELECT ${items}, quantile_cont(x, [0.5]), stddev(x) FROM t WHERE g > 2`,
    `SELECT ${items} FROM t WHERE g > 3`,
  ]) {
    const expected = await answer(lake, query.replace('FROM t', 'FROM (FROM t OFFSET 0)'));
    expect(expected.error).toBeUndefined();
    expect([await answer(lake, query), await viewsUsed(lake, query)]).toEqual([expected, ['m']]);
  }
});

test('a pre-aggregate with histograms can be read by its own name', async () => {
  const query = 'SELECT g, count(*), count(DISTINCT v), median(v) FILTER (WHERE v > 0), var_pop(v) FROM t GROUP BY g';
  const { lake } = await freshLake(`CREATE TABLE t (g INT, v INT); CREATE MATERIALIZED VIEW m AS ${query};
    INSERT INTO t VALUES (1, 1), (1, 1), (1, -4), (2, NULL); INSERT INTO t VALUES (1, 6)`);
  expect(await answer(lake, 'FROM m')).toEqual(await answer(lake, query.replace('FROM t', 'FROM (FROM t OFFSET 0)')));
});

// The same rows come in one large write and in several small ones, which are grouped in different ways.
test.each(['g, ', ''])('large and small writes give the same answers from histograms: SELECT %s...', async (key) => {
  const items = `${key}count(*), sum(n), count(DISTINCT x), median(n) FILTER (WHERE n % 3 = 0), count(DISTINCT tags),
    count(DISTINCT doc), count(DISTINCT n::HUGEINT), count(DISTINCT ts)`;
  const rows = (from, to) => `SELECT nullif(i % 4, 3) AS g, nullif(i % 101, 7)::INT AS n,
    ['NaN', '-0', '0', '1.5', NULL][i % 5 + 1]::DOUBLE AS x, [[], ['a'], [NULL], NULL][i % 7 % 4 + 1] AS tags,
    ['{}', 'null', NULL][i % 3 + 1]::JSON AS doc, to_timestamp(i % 11) AS ts FROM range(${from}, ${to}) r(i)`;
  const query = `SELECT ${items} FROM t GROUP BY ALL`;
  for (const size of [12_000, 3000]) {
    const { lake } = await freshLake(`CREATE TABLE t AS ${rows(0, 0)}; CREATE MATERIALIZED VIEW m AS ${query}`);
    for (let from = 0; from < 12_000; from += size) await lake.sql(`INSERT INTO t ${rows(from, from + size)}`);
    const expected = await answer(lake, query.replace('FROM t', 'FROM (FROM t OFFSET 0)'));
    expect(expected.error).toBeUndefined();
    expect([await answer(lake, query), await viewsUsed(lake, query)]).toEqual([expected, ['m']]);
  }
});
