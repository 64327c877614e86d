import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { freshLake } from '../fixture.js';
import { failure, racingLakes } from './fixture.js';

const TABLE = 'CREATE TABLE t (id INT, lsn BIGINT, v STRING)';
const STREAM = { on: ['id'], sequenceBy: 'lsn', deleteWhen: 'gone' };
const send = async (lake, ...changes) => (await lake.table('t')).upsert(changes, STREAM);
const tombstoneFiles = async (files) => (await files('.parquet')).filter((path) => path.includes('/tombstones/'));

describe('a sequenced delete', () => {
  test('turns away an older change that arrives later, and lets in a newer one', async () => {
    const { lake, rows } = await freshLake(TABLE);
    expect(await send(lake, { id: 1, lsn: 1 })).toMatchObject({
      rows: 1,
      inserted: 1,
      updated: 0,
      deleted: 0,
      stale: 0,
    });
    expect(await send(lake, { id: 1, lsn: 3, gone: true })).toMatchObject({ rows: 1, deleted: 1 });
    expect(await send(lake, { id: 1, lsn: 2 })).toMatchObject({ version: 2, rows: 0, stale: 1 });
    expect(await send(lake, { id: 1, lsn: 3, gone: true })).toMatchObject({ version: 2, rows: 0, stale: 0 });
    expect(await rows('FROM t')).toEqual([]);
    await send(lake, { id: 1, lsn: '4', v: 'again' });
    expect(await rows('FROM t')).toEqual([[1, 4, 'again']]);
  });

  test('holds through renames, widening, compaction and clean-up', async () => {
    const { lake, rows } = await freshLake(TABLE);
    await send(lake, { id: 1, lsn: 3, gone: true }, { id: 2, lsn: 1 });
    await lake.sql(`ALTER TABLE t RENAME COLUMN id TO k; ALTER TABLE t ALTER k TYPE DECIMAL(12,2); OPTIMIZE t;
      CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true')`);
    const result = await (await lake.table('t')).upsert([{ k: 1, lsn: 2 }], { ...STREAM, on: ['k'] });
    expect([result.stale, await rows('SELECT k FROM t')]).toEqual([1, [['2.00']]]);
    expect((await lake.check('t'))[0].problems).toEqual([]);
  });

  test('is undone and redone by RESTORE, and forgotten by TRUNCATE', async () => {
    const { lake } = await freshLake(TABLE);
    await send(lake, { id: 1, lsn: 3, gone: true });
    const isLate = async () => (await send(lake, { id: 1, lsn: 2 })).stale === 1;
    await lake.sql('RESTORE t TO VERSION AS OF 0');
    expect(await isLate()).toBe(false);
    await lake.sql(`RESTORE t TO VERSION AS OF 1; CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true')`);
    expect(await isLate()).toBe(true);
    await lake.sql('TRUNCATE t');
    expect(await isLate()).toBe(false);
  });

  test('holds when ALTER ... USING rewrites another column', async () => {
    const { lake, rows } = await freshLake(TABLE);
    await send(lake, { id: 1, lsn: 3, gone: true }, { id: 2, lsn: 4, v: '7' });
    await lake.sql('ALTER TABLE t ALTER v TYPE INT USING v::INT');
    expect(await send(lake, { id: 1, lsn: 2 })).toMatchObject({ stale: 1 });
    expect(await rows('FROM t')).toEqual([[2, 4, 7]]);
  });

  test('leaves no file after PURGE, nor after the retention', async () => {
    const { lake, files } = await freshLake(TABLE);
    await send(lake, { id: 1, lsn: 3, gone: true });
    expect(await tombstoneFiles(files)).toHaveLength(1);
    await lake.sql('PURGE TABLE t');
    expect(await tombstoneFiles(files)).toEqual([]);
    await send(lake, { id: 1, lsn: 3, gone: true });
    await lake.sql(
      `ALTER TABLE t SET TBLPROPERTIES ('varve.retention' = '0 seconds'); CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true')`,
    );
    expect(await tombstoneFiles(files)).toEqual([]);
    expect((await lake.check('t'))[0].problems).toEqual([]);
  });

  test('shares few files with the others', async () => {
    const { lake, files } = await freshLake(TABLE);
    const ids = Array.from({ length: 20 }, (_, id) => id);
    for (const id of ids) await send(lake, { id, lsn: 3, gone: true });
    await lake.sql(`CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true')`);
    expect((await tombstoneFiles(files)).length).toBeLessThanOrEqual(8);
    expect((await send(lake, ...ids.map((id) => ({ id, lsn: 2 })))).stale).toBe(20);
  });

  test('wins a race with an older change, whichever commits first', async () => {
    const { race, rows } = await racingLakes(TABLE);
    const [put, remove] = [
      (id) => (lake) => send(lake, { id, lsn: 2 }),
      (id) => (lake) => send(lake, { id, lsn: 3, gone: true }),
    ];
    await race(put(1), remove(1));
    await race(remove(2), put(2));
    expect(await race(put(3), remove(4))).toBe(1);
    expect(await rows('SELECT id FROM t')).toEqual([[3]]);
  });
});

test('whole-row changes give the same table in any order and batching, also when sent twice', async () => {
  const { lake, rows } = await freshLake('CREATE TABLE t (run INT, id INT, epoch INT, n INT, v STRING)');
  const table = await lake.table('t');
  const options = { on: ['run', 'id'], sequenceBy: ['epoch', 'n'], deleteWhen: 'gone' };
  const source = fc.array(fc.record({ id: fc.nat(2), gone: fc.boolean() }), { minLength: 3, maxLength: 9 });
  const deliveries = source.chain((events) => {
    const changes = events.map((event, at) => ({ ...event, epoch: Math.floor(at / 3), n: at % 3, v: `v${at}` }));
    const twice = [...changes, ...changes];
    const order = fc.shuffledSubarray(twice, { minLength: twice.length });
    return fc.tuple(fc.constant(changes), order, fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1 }));
  });
  let run = 0;
  const property = fc.asyncProperty(deliveries, async ([changes, order, sizes]) => {
    run++;
    const waiting = order.map((change) => ({ ...change, run }));
    for (let at = 0; waiting.length > 0; at++) await table.upsert(waiting.splice(0, sizes[at % sizes.length]), options);
    const last = [0, 1, 2].map((id) => changes.findLast((change) => change.id === id));
    const expected = last.filter((change) => change && !change.gone).map(({ id, v }) => [id, v]);
    expect(await rows('SELECT id, v FROM t WHERE run = $1 ORDER BY id', [run])).toEqual(expected);
  });
  await fc.assert(property, { seed: 16, numRuns: 15 });
});

test('an integer column takes a numeral that prints back as it was given', async () => {
  const { lake, rows } = await freshLake(TABLE);
  const table = await lake.table('t');
  await table.append([{ id: '-81', lsn: '9007199254740993' }]);
  expect(await rows('SELECT id, lsn FROM t')).toEqual([[-81, 9007199254740993n]]);
  for (const id of ['007', '1.5', ' 1', '1e3', '', '2147483648'])
    expect(await failure(table.append([{ id }]))).toMatch(/^BAD_VALUE/);
});

describe('upserts that wait together', () => {
  test('share a commit, and are counted, replayed and failed one by one', async () => {
    const { lake, rows } = await freshLake(`${TABLE}; INSERT INTO t VALUES (1, 5, 'a'), (2, 5, 'a'), (3, 5, 'a')`);
    const table = await lake.table('t');
    const once = () => table.upsert([{ id: 9, lsn: 1 }], { ...STREAM, idempotencyKey: 'k' });
    const calls = [
      [
        { id: 1, lsn: 6 },
        { id: 4, lsn: 1 },
      ],
      [{ id: 2, lsn: 4 }],
      [],
      [{ id: 3, lsn: 6, gone: true }],
    ];
    const results = await Promise.all([...calls.map((changes) => table.upsert(changes, STREAM)), once(), once()]);
    expect(
      results.map(({ version, inserted, updated, deleted, stale, replayed }) => [
        version,
        inserted,
        updated,
        deleted,
        stale,
        replayed,
      ]),
    ).toEqual([
      [2, 1, 1, 0, 0, false],
      [2, 0, 0, 0, 1, false],
      [2, 0, 0, 0, 0, false],
      [2, 0, 0, 1, 0, false],
      [2, 1, 0, 0, 0, false],
      [2, 0, 0, 0, 0, true],
    ]);
    const settled = await Promise.allSettled([5, 'x', 6].map((id) => table.upsert([{ id, lsn: 1 }], STREAM)));
    expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect((await rows('SELECT id FROM t ORDER BY id')).flat()).toEqual([1, 2, 4, 5, 6, 9]);
  });

  test('take effect in their order if they have a key in common', async () => {
    const { lake, rows } = await freshLake(TABLE);
    const table = await lake.table('t');
    const results = await Promise.all(['a', 'b', 'c'].map((v) => table.upsert([{ id: 1, v }], { on: ['id'] })));
    expect([results.map(({ inserted }) => inserted), await rows('SELECT v FROM t')]).toEqual([[1, 0, 0], [['c']]]);
  });
});

describe('upserts that race', () => {
  const put =
    (...ids) =>
    async (lake) =>
      (await lake.table('t')).upsert(
        ids.map((id) => ({ id })),
        { on: ['id'] },
      );
  const merge =
    (...ids) =>
    (lake) =>
      lake.sql(
        `MERGE INTO t USING (SELECT unnest([${ids}]) AS id) s USING (id) WHEN NOT MATCHED THEN INSERT (id) VALUES (id)`,
      );

  test.each([
    ['upsert', put],
    ['MERGE', merge],
  ])('run again only for a key in common, though their ranges overlap: %s', async (_, write) => {
    const { race, column } = await racingLakes(TABLE);
    expect(await race(write(1, 9), write(2, 8))).toBe(1);
    expect(await race(write(3, 7), write(4, 7))).toBe(2);
    expect(await column('SELECT id FROM t ORDER BY id')).toEqual([1, 2, 3, 4, 7, 8, 9]);
  });
});

test('an upsert of more changes than are looked up one by one counts each kind', async () => {
  const { lake, rows } = await freshLake(`${TABLE}; INSERT INTO t SELECT range, 5, 'old' FROM range(30000)`);
  const changes = Array.from({ length: 60_000 }, (_, id) => ({
    id,
    lsn: id % 3 ? 9 : 1,
    v: 'new',
    gone: id % 3 === 1,
  }));
  const result = await (await lake.table('t')).upsert(changes, STREAM);
  expect(result).toMatchObject({ stale: 10_000, deleted: 10_000, updated: 10_000, inserted: 20_000 });
  expect(await rows('SELECT id % 3, v, count(*) FROM t GROUP BY ALL ORDER BY ALL')).toEqual([
    [0, 'new', 10_000],
    [0, 'old', 10_000],
    [2, 'new', 20_000],
  ]);
});
