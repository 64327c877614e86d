import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { Bench } from '../bench.js';
import type { Finding } from '../findings.js';
import { KEYED_COLUMNS, keyedRow, keyedRowsSql } from '../keyed-rows.js';
import { inTurn, mean } from '../measure.js';
import { filesIn } from '../stores.js';
import type { KeyedContender } from '../workers/keyed.js';
import type { Answer } from '../workers/protocol.js';

const SIDES = ['varve', 'duckLake'] as const;

type Query = { sql: string; params?: number[] };
type Both<T> = Readonly<Record<(typeof SIDES)[number], T>>;

export function besideDuckLake(work: string, ms: Both<number>, bound: number): Finding {
  return { work, unit: 'ms', varve: ms.varve, against: ['DuckLake', ms.duckLake], target: ['at most', bound] };
}

/** Shows how much of a figure is DuckDB's own. */
function besideDuckDb({ work, unit, varve }: Finding, ms: number): Finding {
  return { work, unit, varve, against: ['DuckDB', ms] };
}

/** The time that each takes over a query, and so does `bare` DuckDB if given. It throws unless they give the same answer. */
export async function raceQuery(
  rivals: Both<KeyedContender>,
  urls: Both<string>,
  query: Query,
  rounds = 21,
  bare?: () => Promise<Answer>,
): Promise<Both<number> & { duckDb?: number }> {
  const { rows } = await rivals.duckLake.query({ url: urls.duckLake, ...query });
  const timing = (ask: () => Promise<Answer>) => async (): Promise<number> => {
    const answer = await ask();
    assert.deepEqual(answer.rows, rows);
    return answer.ms;
  };
  const asking = (side: keyof typeof urls): (() => Promise<number>) =>
    timing(() => rivals[side].query({ url: urls[side], ...query }));
  const both = { varve: asking('varve'), duckLake: asking('duckLake') };
  const schedule = { warmUps: 3, rounds };
  return bare ? inTurn(schedule, { ...both, duckDb: timing(bare) }) : inTurn(schedule, both);
}

async function rivalsOf(bench: Bench): Promise<Both<KeyedContender>> {
  return { varve: await bench.keyedVarve(bench.local), duckLake: await bench.duckLake() };
}

async function emptyTables({ local }: Bench, rivals: Both<KeyedContender>): Promise<Both<string>> {
  const urls = { varve: local.newUrl(), duckLake: local.newUrl() };
  for (const side of SIDES) await rivals[side].query({ url: urls[side], sql: `CREATE TABLE t (${KEYED_COLUMNS})` });
  return urls;
}

/** Many small appends to a table without a key, and a query of what they leave. */
export async function* smallAppends(bench: Bench): AsyncGenerator<Finding> {
  const rivals = await rivalsOf(bench);
  const count = bench.scaled(1000, 40);
  for (const [size, name, queryBound] of [
    [1, '1 row', 1],
    [100, '100 rows', 0.2],
  ] as const) {
    const urls = await emptyTables(bench, rivals);
    const times: Both<number[]> = { varve: [], duckLake: [] };
    for (let batch = 0; batch < count; batch++) {
      const rows = Array.from({ length: size }, (_, at) => keyedRow(batch * size + at, batch % 8));
      for (const side of SIDES) times[side].push((await rivals[side].append({ url: urls[side], rows })).ms);
    }
    const appends = count.toLocaleString('en');
    const ms = { varve: mean(times.varve), duckLake: mean(times.duckLake) };
    yield besideDuckLake(`Append of ${name}, local: mean of ${appends}`, ms, 0.7);

    // This leaves the live files alone, for bare DuckDB to read.
    await rivals.varve.query({ url: urls.varve, sql: 'CLEAN FILES FOR TABLE t OPTIONS (force = true)' });
    const files = await filesIn(urls.varve, /Fact\/.*\.parquet$/);
    const queryOf = (table: string): Query => ({
      sql: `SELECT revision, count(*), sum(n) FROM ${table} GROUP BY revision ORDER BY revision`,
    });
    const bare = queryOf(`read_parquet([${files.map((file) => `'${file}'`)}])`);
    const scans = await raceQuery(rivals, urls, queryOf('t'), 21, () => bench.duckDb.query(bare));
    const ours = besideDuckLake(`GROUP BY after those appends of ${name}`, scans, queryBound);
    yield* [ours, besideDuckDb(ours, scans.duckDb!)];
  }
}

export async function* smallQuery(bench: Bench): AsyncGenerator<Finding> {
  const rivals = await rivalsOf(bench);
  const urls = await emptyTables(bench, rivals);
  for (const side of SIDES) await rivals[side].query({ url: urls[side], sql: `INSERT INTO t ${keyedRowsSql(25)}` });
  const queryOf = (table: string): Query => ({ sql: `SELECT id, note FROM ${table} WHERE n = $1`, params: [7] });
  const [file] = await filesIn(urls.varve, /Fact\/.*\.parquet$/);
  const ms = await raceQuery(rivals, urls, queryOf('t'), 301, () => bench.duckDb.query(queryOf(`'${file}'`)));
  const ours = besideDuckLake('A query of 25 rows, with a parameter', ms, 0.4);
  yield* [ours, besideDuckDb(ours, ms.duckDb!)];
}

/** Bare DuckDB reads the files that Varve wrote. The time of the queries is the sum of their medians. */
export async function* tpch(bench: Bench): AsyncGenerator<Finding> {
  const { local, duckDb, scale } = bench;
  const rivals = { varve: await bench.keyedVarve(local), duckLake: await bench.duckLake() };
  const folder = local.newUrl();
  const { tables, queries } = await rivals.duckLake.tpch({ folder, scale });
  const urls = { varve: '', duckLake: '' };
  const loading = (side: keyof typeof urls) => async (): Promise<number> => {
    const url = (urls[side] = local.newUrl());
    let ms = 0;
    for (const table of tables)
      ms += (await rivals[side].load({ url, table, file: join(folder, `${table}.parquet`) })).ms;
    return ms;
  };
  async function copying(): Promise<number> {
    const copies = tables.map(
      (table) =>
        `COPY (FROM '${join(folder, table)}.parquet') TO '${local.newUrl()}' (FORMAT parquet, FILE_SIZE_BYTES '128MiB')`,
    );
    return (await duckDb.query({ sql: copies.join(';') })).ms;
  }
  const work = `TPC-H at scale ${scale}`;
  const loads = await inTurn(
    { rounds: 7 },
    { varve: loading('varve'), duckLake: loading('duckLake'), duckDb: copying },
  );
  const loaded = besideDuckLake(`${work}: load`, loads, 1);
  yield { ...loaded, target: ['under', 1] };
  yield besideDuckDb(loaded, loads.duckDb);

  for (const table of tables) {
    const files = await filesIn(urls.varve, new RegExp(`^default/${table}\\b[^/]*/Fact/.*\\.parquet$`));
    await duckDb.query({ sql: `CREATE VIEW ${table} AS FROM read_parquet([${files.map((file) => `'${file}'`)}])` });
  }
  const total = { varve: 0, duckLake: 0, duckDb: 0 };
  for (const sql of queries) {
    const answers = new Set<string>();
    const asking = (ask: () => ReturnType<typeof duckDb.query>) => async (): Promise<number> => {
      const { ms, rows } = await ask();
      answers.add(JSON.stringify(rows.map((row) => row.map(roundedIfNumber))));
      return ms;
    };
    // The first run verifies the columns, which the benchmark of verification measures.
    const ms = await inTurn(
      { warmUps: 1, rounds: 5 },
      {
        varve: asking(() => rivals.varve.query({ url: urls.varve, sql })),
        duckLake: asking(() => rivals.duckLake.query({ url: urls.duckLake, sql })),
        duckDb: asking(() => duckDb.query({ sql })),
      },
    );
    assert.equal(answers.size, 1, sql);
    for (const side of [...SIDES, 'duckDb'] as const) total[side] += ms[side];
  }
  const ours = besideDuckLake(`${work}: ${queries.length} queries`, total, 1);
  yield { ...ours, target: ['under', 1] };
  yield { ...ours, against: ['DuckDB', total.duckDb], target: ['at most', 1.1] };
}

/** Languages print a number in different ways, and a sum of doubles depends on its order. */
function roundedIfNumber(text: string): string {
  return /^-?[\d.]+(e[-+]?\d+)?$/.test(text) ? Number(text).toPrecision(10) : text.replace(/^None$/, 'null');
}
