import { Engine } from '@varve/engine';
import { intercept, listAll } from '@varve/fs-core';
import { TablePreAggregates } from '@varve/pre-aggregates';
import { liveRows } from '@varve/table-model';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../../src/index.js';
import { freshLake } from '../fixture.js';
import { answer, explained } from './support.js';

const TABLE = 'CREATE TABLE t (k STRING, v INT)';
const VIEW = 'CREATE MATERIALIZED VIEW m AS SELECT k, sum(v) FROM t GROUP BY k';
const TOTAL = 'SELECT sum(v) AS total FROM t';
const COMPLETE = [expect.stringMatching(/^Scan of pre-aggregate m:/)];
const LACKING = [expect.stringMatching(/^Scan of pre-aggregate m, and \d+ of the table's segments/)];

async function another(backend, around = (_, proceed) => proceed()) {
  const lake = await open({ ...backend, fs: intercept(backend.fs, around) }, { cacheBytes: 0 });
  onTestFinished(() => lake.close());
  return lake;
}

/** A lake that runs `meanwhile` just before its first commit to a table. */
function interrupted(backend, meanwhile) {
  let isFirst = true;
  return another(backend, async (call, proceed) => {
    if (isFirst && call.mode === 'create' && call.path.includes('/Metadata/commits/')) {
      isFirst = false;
      await meanwhile();
    }
    return proceed();
  });
}

const total = async (lake) => Number((await lake.sql(TOTAL)).rows[0].total);

test('small segments are merged, and a write reads no main segment that it does not touch', async () => {
  const { lake, backend, segments } = await freshLake(`${TABLE} TBLPROPERTIES (varve.autoCompact = false); ${VIEW}`);
  const read = [];
  const writer = await another(backend, (call, proceed) => {
    if (call.method === 'read' && /\/t\/Fact\/.*parquet$/.test(call.path)) read.push(call.path);
    return proceed();
  });
  const table = await writer.table('t');
  for (let v = 1; v <= 40; v++) {
    await table.append([{ k: `k${v % 3}`, v }]);
    expect(new Set(read.splice(0)).size).toBeLessThanOrEqual(1);
    // Each version has a table in memory, and this many make the oldest go.
    expect(await total(lake)).toBe((v * (v + 1)) / 2);
  }
  expect((await segments('m')).length).toBeLessThanOrEqual(6);
  expect(await explained(lake, TOTAL)).toEqual(COMPLETE);
});

test('a write does not copy the stored rows just because they outnumber those of the table', async () => {
  const { lake, segments } = await freshLake(`CREATE TABLE t (a INT, b INT, c INT);
    CREATE MATERIALIZED VIEW m AS SELECT count(DISTINCT a), count(DISTINCT b), median(c) FROM t`);
  for (const start of [0, 1000, 2000])
    await lake.sql(`INSERT INTO t SELECT i, i, i FROM range(${start}, ${start + 1000}) r(i)`);
  expect(await segments('m')).toHaveLength(3);
});

test('a pre-aggregate of many rows is read without its stale rows', async () => {
  const insert = (rows) => `INSERT INTO t SELECT md5(i::STRING), 1 FROM range(${rows}) r(i)`;
  const { backend } = await freshLake(`${TABLE}; ${insert(40_000)}; ${insert(30_000)}; ${insert(5)}; ${VIEW};
    DELETE FROM TABLE t WHERE SEGMENT.ID IN (2)`);
  const reader = await another(backend);
  expect([await total(reader), await explained(reader, TOTAL)]).toEqual([70_000, COMPLETE]);
});

test.each([
  ['missing', (fs, path) => fs.delete([path])],
  ['cut off', async (fs, path) => fs.write(path, (await fs.read(path)).slice(0, 50), 'replace')],
  [
    'altered',
    async (fs, path) =>
      fs.write(
        path,
        (await fs.read(path)).map((b, at) => (at === 90 ? b ^ 1 : b)),
        'replace',
      ),
  ],
])('files that are %s fail neither a query nor a write, and are replaced', async (_, damage) => {
  const insert = "INSERT INTO t VALUES ('a', 1)";
  const { backend, files } = await freshLake([TABLE, VIEW, insert, insert, insert, insert].join(';'));
  for (const path of await files('.parquet')) if (path.includes('/Aggregates/')) await damage(backend.fs, path);
  const [reader, writer] = [await another(backend), await another(backend)];
  expect([await total(reader), await explained(reader, TOTAL)]).toEqual([4, LACKING]);
  await writer.sql(insert);
  expect([await total(reader), await explained(reader, TOTAL)]).toEqual([5, COMPLETE]);
});

test('rows that are written during CREATE are counted, and the next write summarises them', async () => {
  const { lake, backend } = await freshLake(`${TABLE}; INSERT INTO t VALUES ('a', 1), ('a', 2)`);
  const meanwhile = () => lake.sql("INSERT INTO t VALUES ('b', 10); DELETE FROM t WHERE v = 1");
  await (await interrupted(backend, meanwhile)).sql(VIEW);
  expect([await total(lake), await explained(lake, TOTAL)]).toEqual([12, LACKING]);
  await lake.sql("INSERT INTO t VALUES ('c', 100)");
  expect([await total(lake), await explained(lake, TOTAL)]).toEqual([112, COMPLETE]);
});

test('a CREATE whose name is taken meanwhile leaves nothing behind', async () => {
  const { lake, backend } = await freshLake(TABLE);
  const creator = await interrupted(backend, () => lake.sql('CREATE TABLE m (x INT)'));
  await expect(creator.sql(VIEW)).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
  expect(await explained(lake, TOTAL)).toEqual([expect.stringMatching(/^Scan of t:/)]);
});

test('of racing CREATEs one view remains, and each that returns can read it', async () => {
  const { lake, backend } = await freshLake(`${TABLE}; INSERT INTO t VALUES ('a', 1)`);
  const racers = await Promise.all([0, 1, 2].map(() => another(backend)));
  const script = `${VIEW.replace('VIEW', 'VIEW IF NOT EXISTS')}; SELECT k FROM m`;
  for (const { rows } of await Promise.all(racers.map((racer) => racer.sql(script))))
    expect(rows).toEqual([{ k: 'a' }]);
  await lake.sql('DROP MATERIALIZED VIEW m');
  expect(await explained(lake, TOTAL)).toEqual([expect.stringMatching(/^Scan of t:/)]);
});

test('of appends that share a commit, only the one that a view fails on is refused', async () => {
  const { lake, column } = await freshLake(`${TABLE}; CREATE MATERIALIZED VIEW m AS SELECT sum(k::INT) FROM t`);
  const table = await lake.table('t');
  const results = await Promise.allSettled(['1', '2', 'x', '4'].map((k) => table.append([{ k }])));
  expect(results.map(({ reason }) => reason?.code)).toEqual([undefined, undefined, 'BAD_VALUE', undefined]);
  expect(await column('FROM m')).toEqual([7]);
});

test('a row or a type that an expression fails on fails the write, naming the view', async () => {
  const { lake, refusal, rows } = await freshLake(`${TABLE}; INSERT INTO t VALUES ('x', 1)`);
  const view = 'CREATE MATERIALIZED VIEW m AS SELECT k::INT, sum(v & 1) FROM t GROUP BY 1';
  expect(await refusal(view)).toMatch(/^BAD_VALUE: Materialized view "m".*'x'/);
  await lake.sql(`UPDATE t SET k = '1'; ${view}`);
  expect(await refusal("INSERT INTO t VALUES ('y', 1)")).toMatch(/^BAD_VALUE: Materialized view "m".*'y'.*column k/);
  expect(await refusal('ALTER TABLE t ALTER COLUMN v TYPE DOUBLE')).toMatch(/Materialized view "m"/);
  expect(await rows('FROM m')).toEqual([[1, 1]]);
});

test('such a row that slips in during CREATE blocks neither queries nor other writes', async () => {
  const { lake, backend } = await freshLake(TABLE);
  const creator = await interrupted(backend, () => lake.sql("INSERT INTO t VALUES ('x', 1)"));
  await creator.sql('CREATE MATERIALIZED VIEW m AS SELECT k::INT, sum(v) FROM t GROUP BY 1');
  expect((await lake.sql("INSERT INTO t VALUES ('2', 2)")).warnings).toEqual([expect.stringMatching(/view "m"/)]);
  expect(await total(lake)).toBe(3);
  await lake.sql("DELETE FROM t WHERE k = 'x'");
  expect([await total(lake), await explained(lake, TOTAL)]).toEqual([2, COMPLETE]);
});

test('an append is not refused for a view that another process has dropped', async () => {
  const { lake, backend } = await freshLake(`${TABLE}; CREATE MATERIALIZED VIEW m AS SELECT sum(k::INT) FROM t`);
  const table = await lake.table('t');
  await (await another(backend)).sql('DROP MATERIALIZED VIEW m');
  expect((await table.append([{ k: 'x', v: 1 }])).rows).toBe(1);
});

test('PURGE leaves no erased value in the files of a pre-aggregate', async () => {
  const { lake, backend } = await freshLake(`${TABLE} TBLPROPERTIES ('varve.compression' = 'uncompressed'); ${VIEW};
    INSERT INTO t VALUES ('a secret', 1), ('b', 2); DELETE FROM t WHERE v = 1`);
  const holders = async () => {
    const files = (await listAll(backend.fs, '')).filter(({ path }) => path.includes('/Aggregates/'));
    const contents = await Promise.all(files.map(({ path }) => backend.fs.read(path)));
    return contents.filter((bytes) => Buffer.from(bytes).includes('a secret')).length;
  };
  expect(await holders()).toBe(1);
  await lake.sql('PURGE TABLE t');
  expect([await holders(), await total(lake), await explained(lake, TOTAL)]).toEqual([0, 2, COMPLETE]);
});

/** A lake with a secret in the cached states of `t`, and a way to count the engine's tables that hold it. */
async function cachedSecret() {
  const start = vi.spyOn(Engine, 'start');
  onTestFinished(() => start.mockRestore());
  const { lake } = await freshLake(`${TABLE}; ${VIEW}; INSERT INTO t VALUES ('a secret', 1), ('b', 2)`);
  const engine: Engine = await start.mock.results[0]!.value;
  await total(lake);
  const holders = () =>
    engine.withConnection({}, async (connection) => {
      const tables = await connection.rows<{ name: string }>('SELECT table_name AS name FROM duckdb_tables()');
      let count = 0;
      for (const { name } of tables) {
        count += (await connection.rows(`FROM ${name} AS r WHERE r::VARCHAR LIKE '%a secret%' LIMIT 1`)).length;
      }
      return count;
    });
  return { lake, holders };
}

test.each(['DELETE FROM t WHERE v = 1; PURGE TABLE t', 'DROP TABLE t PURGE'])(
  '%s leaves no erased value in the cached states',
  async (statements) => {
    const { lake, holders } = await cachedSecret();
    expect(await holders()).toBe(1);
    for (const statement of statements.split(';')) await lake.sql(statement);
    expect(await holders()).toBe(0);
  },
);

test('cached states that a query is reading at a PURGE go when it ends', async () => {
  const { lake, holders } = await cachedSecret();
  let rows = 0;
  for await (const _ of lake.stream('SELECT k, i, sum(v) FROM t, range(20000) r(i) GROUP BY ALL')) {
    if (rows++ > 0) continue;
    await lake.sql('DELETE FROM t WHERE v = 1');
    await lake.sql('PURGE TABLE t');
    expect(await holders()).toBe(1);
  }
  expect([rows, await holders()]).toEqual([40_000, 0]);
});

const LARGE = `CREATE TABLE t AS SELECT i AS id, i % 5 AS g, CASE WHEN g < 4 OR i = 4 THEN i % 1000 END AS v FROM range(20000) r(i)`;
const MEASURED = 'SELECT g, count(*), sum(v), max(v), median(v), count(DISTINCT id % 7000) FROM t GROUP BY g';

test.each([
  ['DELETE FROM t WHERE id IN (10, 11, 7011, 14011)', 'only the deleted rows'],
  ['DELETE FROM t WHERE g = 2', 'only the deleted rows'],
  ['UPDATE t SET g = 7 WHERE id = 12', 'only the deleted rows'],
  ['DELETE FROM t WHERE v = 995', 'the whole segment, as a maximum has gone'],
  ['DELETE FROM t WHERE id = 4', 'the whole segment, as a sum may have become NULL'],
])('%s reads %s', async (statement, read) => {
  const { lake } = await freshLake(`${LARGE}; CREATE MATERIALIZED VIEW m AS ${MEASURED}`);
  const compute = vi.spyOn(TablePreAggregates.prototype, 'compute');
  onTestFinished(() => compute.mockRestore());
  await lake.sql(statement);
  const rowsRead = liveRows(compute.mock.calls.flatMap(([, , segments]) => segments));
  expect(rowsRead > 1).toBe(read.startsWith('the whole'));
  expect(await answer(lake, MEASURED)).toEqual(
    await answer(lake, MEASURED.replace('FROM t', 'FROM (FROM t OFFSET 0)')),
  );
  expect(await explained(lake, MEASURED)).toEqual(COMPLETE);
});

test('a compaction merges the stored states, and does not compute them again', async () => {
  const { lake, segments } = await freshLake(`${LARGE}; CREATE MATERIALIZED VIEW m AS ${MEASURED};
    INSERT INTO t VALUES (1, 1, 5000), (2, 9, 1); DELETE FROM t WHERE id = 3`);
  const before = await answer(lake, MEASURED);
  const compute = vi.spyOn(TablePreAggregates.prototype, 'compute');
  onTestFinished(() => compute.mockRestore());
  await lake.sql('OPTIMIZE t');
  expect((await segments()).filter(([, status]) => status === 'Success')).toHaveLength(1);
  expect([await answer(lake, MEASURED), await explained(lake, MEASURED)]).toEqual([before, COMPLETE]);
  expect(compute).not.toHaveBeenCalled();
});

test('a transaction reads its own writes from a pre-aggregate, and no one else does before it commits', async () => {
  const { lake } = await freshLake(`${LARGE}; CREATE MATERIALIZED VIEW m AS ${MEASURED}`);
  const scanned = (reader) => answer(reader, MEASURED.replace('FROM t', 'FROM (FROM t OFFSET 0)'));
  const before = await scanned(lake);
  await lake.transaction(async (tx) => {
    for (const write of [
      'INSERT INTO t VALUES (1, 9, 1)',
      'DELETE FROM t WHERE id = 12',
      'DELETE FROM t WHERE id = 13',
    ]) {
      await tx.sql(write);
      expect([await answer(tx, MEASURED), await explained(tx, MEASURED)]).toEqual([await scanned(tx), COMPLETE]);
    }
    expect(await answer(lake, MEASURED)).toEqual(before);
  });
  expect([await answer(lake, MEASURED), await explained(lake, MEASURED)]).toEqual([await scanned(lake), COMPLETE]);
  expect(await scanned(lake)).not.toEqual(before);
});
