import { callTo, catalogCommit, nthCall, targets } from '@varve/test-harness';
import { describe, expect, test, vi } from 'vitest';
import { errorOf, expectSound, pathsIn, prepared, range, user } from './fixture.js';

const TABLES = 'CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n';
const BOTH = 'BEGIN; INSERT INTO a VALUES (2); UPDATE b SET n = 2; CREATE TABLE c AS SELECT 2 AS n; COMMIT';
const STATE =
  "SELECT (SELECT max(n) FROM a), (SELECT max(n) FROM b), (SELECT count(*)::INT + 1 FROM information_schema.tables WHERE table_name = 'c')";

test.each(targets)('a transaction commits whole, or not at all, on $name', async (target) => {
  const warehouse = await target.create();
  const [a, b] = [await user(warehouse), await user(warehouse)];
  await a.sql(`${TABLES}; CREATE MATERIALIZED VIEW m AS SELECT max(n) AS n FROM a`);
  await a.sql(BOTH.replace('COMMIT', 'ROLLBACK'));
  expect(await b.rows(STATE)).toEqual([[1, 1, 1]]);
  await a.sql(BOTH);
  expect([await b.rows(STATE), await b.rows('FROM m')]).toEqual([[[2, 2, 2]], [[2]]]);
  await b.sql('DROP TABLE a; UNDROP TABLE a; INSERT INTO a VALUES (3)');
  expect(await a.rows('FROM m')).toEqual([[3]]);
  await expectSound(b);
});

describe('a writer that stops between its intents and its decision', () => {
  async function stalled() {
    const { a, another, ...rest } = await prepared(TABLES);
    const pause = a.faults.pause(catalogCommit);
    const ending = a.sql(BOTH).then(
      () => 'committed',
      (error) => error.code,
    );
    await pause.reached;
    return { ...rest, b: await another(), resume: () => (pause.resume(), ending) };
  }

  test('is not seen by readers, who neither wait nor write', async () => {
    const { b, clock, resume } = await stalled();
    const before = clock.now();
    const calls = await b.faults.during(async () => expect(await b.rows(STATE)).toEqual([[1, 1, 1]]));
    expect(calls.filter(({ method }) => !['read', 'list', 'stat'].includes(method))).toEqual([]);
    expect(clock.now() - before).toBeLessThan(3000);
    await expectSound(b);
    expect([await resume(), await b.rows(STATE)]).toEqual(['committed', [[2, 2, 2]]]);
  });

  test('is aborted by the next writer, which leaves an empty version', async () => {
    const { b, resume, warehouse } = await stalled();
    await b.sql('INSERT INTO a VALUES (0)');
    expect([await resume(), await b.rows(STATE)]).toEqual(['CONFLICT', [[1, 1, 1]]]);
    expect((await b.operations('a')).slice(2)).toEqual(['ABORTED', 'WRITE']);
    expect(await pathsIn(warehouse, '', /Fact.*parquet$/)).toHaveLength(3);
    await b.sql('PURGE TABLE a; DROP TABLE b PURGE');
    expect(await (await user(warehouse)).values('FROM a')).toEqual([0, 1]);
  });
});

test('a crash at any write of a transaction leaves all of it or none, and VACUUM clears what is left', async () => {
  const outcomes = new Set();
  for (let step = 0; ; step++) {
    const { a, another, clock, warehouse } = await prepared(TABLES);
    a.faults.crash(nthCall(step, callTo('write', /commits|Fact.*parquet/)), 'after');
    await a.sql(BOTH).catch(() => {});
    if (a.faults.hits === 0) break;
    const b = await another();
    const [[n, ...others]] = await b.rows(STATE);
    expect(others).toEqual([n, n]);
    outcomes.add(n);
    clock.advance(8 * 86_400_000);
    await b.sql('VACUUM');
    expect(await b.rows(STATE)).toEqual([[n, n, n]]);
    expect(await pathsIn(warehouse, '', /Fact.*parquet$/)).toHaveLength(n === 1 ? 2 : 4);
  }
  expect([...outcomes]).toEqual([1, 2]);
});

test('VACUUM keeps a table that has had a life, even if the catalog has lost its name', async () => {
  const { a, clock, fs, warehouse } = await prepared('CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2)');
  await a.close();
  await fs.delete(await pathsIn(warehouse, '_catalog/commits'));
  clock.advance(30 * 86_400_000);
  await (await user(warehouse, { runtime: clock })).sql('VACUUM').catch(() => {});
  expect(await pathsIn(warehouse, 'default/t/Fact')).toHaveLength(2);
});

test.each([
  'CREATE TABLE t AS SELECT 2 AS n',
  'CREATE TABLE t (n INT); INSERT INTO t VALUES (2)',
  'BEGIN; CREATE TABLE t AS SELECT 2 AS n; COMMIT',
])('VACUUM keeps a table of one write that an older catalog lacks: %s', async (sql) => {
  const { a, clock, fs, warehouse } = await prepared(TABLES);
  async function backUpCatalog() {
    const paths = await pathsIn(warehouse, '_catalog');
    const contents = await Promise.all(paths.map((path) => fs.read(path)));
    return async () => {
      await fs.delete(await pathsIn(warehouse, '_catalog'));
      await Promise.all(paths.map((path, at) => fs.write(path, contents[at], 'replace')));
    };
  }
  const putBackOlder = await backUpCatalog();
  await a.sql(sql);
  const putBackNewer = await backUpCatalog();
  await putBackOlder();
  clock.advance(30 * 86_400_000);
  await (await user(warehouse, { runtime: clock })).sql('VACUUM');
  await putBackNewer();
  expect(await (await user(warehouse, { runtime: clock })).values('FROM t')).toEqual([2]);
});

test('VACUUM cleans the sound tables before it reports a damaged one', async () => {
  const { a, another, clock, fs, warehouse } = await prepared(`${TABLES}; INSERT OVERWRITE b VALUES (2)`);
  await a.close();
  await fs.delete(await pathsIn(warehouse, 'default/a/Metadata', /tablestatus|checkpoints/));
  await fs.write((await pathsIn(warehouse, 'default/a/Metadata/commits'))[1], Buffer.from('{'), 'replace');
  clock.advance(30 * 86_400_000);
  await expect((await another()).sql('VACUUM')).rejects.toMatchObject({
    code: 'CORRUPT',
    message: expect.stringMatching(/but not "a".*commits/),
  });
  expect(await pathsIn(warehouse, 'default/b/Fact')).toHaveLength(1);
});

test.each(['', 'DROP TABLE a'])(
  'VACUUM takes neither a table nor a copy of its folder for a leftover: %s',
  async (sql) => {
    const { a, clock, fs, warehouse } = await prepared(TABLES);
    const paths = await pathsIn(warehouse, 'default/a');
    for (const path of paths) await fs.copy(path, path.replace('default', 'backup'));
    clock.advance(8 * 86_400_000);
    await a.sql(`${sql}; VACUUM; ${sql && 'UNDROP TABLE a'}`);
    expect(await a.values('FROM a')).toEqual([1]);
    expect(await pathsIn(warehouse, 'backup')).toHaveLength(paths.length);
  },
);

test('VACUUM leaves a table that is about to get its name, however short its retention', async () => {
  const { a, another } = await prepared(TABLES);
  const pause = a.faults.pause(catalogCommit);
  const creating = a.sql("CREATE TABLE c TBLPROPERTIES (varve.retention = '0 seconds') AS SELECT 1 AS n");
  await pause.reached;
  await (await another()).sql('VACUUM');
  pause.resume();
  await creating;
  expect(await a.values('FROM c')).toEqual([1]);
});

test('a write that reads another table sees no transaction that its own table lacks', async () => {
  const { a, another } = await prepared(TABLES);
  const pause = a.faults.pause(callTo('read', /default\/a\/Metadata\/commits/), 'after');
  // The second look at the chain is the write's own. The catalog is read after it.
  pause.resume();
  const own = a.faults.pause(callTo('read', /default\/a\/Metadata\/commits/), 'after');
  const writing = a.sql('INSERT INTO a SELECT 10 * max(a.n) + max(b.n) FROM a, b');
  await own.reached;
  await (await another()).sql(BOTH);
  own.resume();
  await writing;
  expect(await a.values('FROM a')).toEqual([1, 2, 11]);
});

test('nor does such a write see the names that the transaction gave', async () => {
  const { a, another } = await prepared(TABLES);
  const own = a.faults.pause(nthCall(1, callTo('read', /default\/a\/Metadata\/commits/)), 'after');
  const writing = a.sql('INSERT INTO a SELECT 10 * n FROM b');
  await own.reached;
  await (await another()).sql('BEGIN; INSERT INTO a VALUES (2); DROP TABLE b; CREATE TABLE b AS SELECT 2 AS n; COMMIT');
  own.resume();
  await writing;
  expect(await a.values('FROM a')).toEqual([1, 2, 10]);
});

test('a transaction appends to a table that another process has undropped', async () => {
  const { a, another } = await prepared(`${TABLES}; DROP TABLE a`);
  await (await another()).sql('UNDROP TABLE a');
  await a.lake.transaction(async (tx) => (await tx.table('a')).append([{ n: 2 }]));
  expect(await a.values('FROM a')).toEqual([1, 2]);
});

test.each(['DROP TABLE a', 'DROP TABLE a PURGE'])(
  'VACUUM goes on past a table that %s takes from under it',
  async (drop) => {
    const { a, another, clock, warehouse } = await prepared(`${TABLES}; TRUNCATE a; TRUNCATE b`);
    clock.advance(8 * 86_400_000);
    const resume = await a.held('VACUUM');
    await (await another()).sql(drop);
    await resume();
    expect(await pathsIn(warehouse, 'default/b/Fact')).toEqual([]);
  },
);

test('DROP TABLE takes no step of upkeep', async () => {
  const { a, clock } = await prepared(`${TABLES}; TRUNCATE a`);
  clock.advance(8 * 86_400_000);
  expect((await a.sql('DROP TABLE a')).warnings).toEqual([]);
});

test('a table that a transaction copies and drops takes no write with it', async () => {
  const { a, another } = await prepared(TABLES);
  const resume = await a.held('BEGIN; DROP TABLE a; COMMIT');
  await (await another()).sql('INSERT INTO a VALUES (2)');
  expect((await errorOf(resume())).code).toBe('CONFLICT');
});

test('appends to n tables take 3n + 2 requests, and a key is remembered past a full span of others', async () => {
  const { a, another, fs, warehouse } = await prepared(TABLES);
  const append = (options?) =>
    a.lake.transaction(async (tx) => {
      for (const name of ['a', 'b']) await (await tx.table(name)).append([{ n: 1 }]);
    }, options);
  expect(await a.faults.during(append)).toHaveLength(3 * 2 + 2);

  await append({ idempotencyKey: 'first' });
  for (const serial of range(1000)) await a.lake.transaction(() => {}, { idempotencyKey: `k${serial}` });
  const replays = async () =>
    (await (await another()).lake.transaction(() => {}, { idempotencyKey: 'first' })).replayed;
  expect(await replays()).toBe(true);
  const spans = await pathsIn(warehouse, '_catalog/keys');
  expect(spans).toHaveLength(1);
  await fs.delete(spans);
  expect(await replays()).toBe(true);
});

test('a cold open lists only the last few records of the catalog', async () => {
  const { warehouse, a } = await prepared('CREATE TABLE t (n INT); CREATE TABLE u (n INT)');
  for (let n = 0; n < 30; n++) await a.sql('BEGIN; TRUNCATE t; TRUNCATE u; COMMIT', [], { idempotencyKey: `${n}` });
  const { backend } = warehouse;
  const listed: string[] = [];
  const list = backend.fs.list.bind(backend.fs);
  vi.spyOn(backend.fs, 'list').mockImplementation(async function* (...request) {
    for await (const file of list(...request)) yield (listed.push(file.path), file);
  });
  await (await user(warehouse)).sql('FROM t');
  const records = listed.filter((path) => path.startsWith('_catalog/commits/'));
  expect(records.length).toBeGreaterThan(0);
  expect(records.length).toBeLessThanOrEqual(8);
});
