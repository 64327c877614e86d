// The warehouse beside this file was written by src/releases/write-warehouse.ts. Neither it nor these tests may change.
import { fileURLToPath } from 'node:url';
import { listAll } from '@varve/fs-core';
import { localBackend } from '@varve/fs-local';
import { memoryBackend } from '@varve/fs-memory';
import { open } from '@varve/lake';
import { describe, expect, onTestFinished, test } from 'vitest';

const stored = localBackend({ root: fileURLToPath(new URL('fixtures/format-2', import.meta.url)) }).fs;
const paths = (await listAll(stored, '')).map(({ path }) => path);

test.each([
  '.keyindex',
  '.deletedelta',
  'segment.index',
  '/archive/',
  '/lists/',
  '/tombstones/',
  '/Aggregates/',
  '_change_data/',
  '.parquet.tail',
  '_catalog/keys/',
  'aged/Metadata/checkpoints/00000000000000000500',
])('the warehouse has a file with %s in its path', (part) =>
  expect(paths.some((path) => path.includes(part))).toBe(true),
);

describe.each([
  ['as it was closed', /^$/],
  [
    'from its commits alone',
    /Metadata\/(tablestatus|lists\/.*|checkpoints\/0+500\.json)$|state\.json$|^_catalog\/keys/,
  ],
])('a warehouse of format 2, %s', (_, leftOut) => {
  async function openCopy() {
    const backend = memoryBackend();
    for (const path of paths) if (!leftOut.test(path)) await backend.fs.write(path, await stored.read(path), 'create');
    const lake = await open(backend, { integers: 'number' });
    onTestFinished(() => lake.close());
    return { lake, rows: async (sql) => (await lake.sql(sql)).rows.map((row) => Object.values(row)) };
  }

  test('is sound, and has what format 1 could hold', async () => {
    const { lake, rows } = await openCopy();
    expect((await lake.check()).flatMap(({ problems }) => problems)).toEqual([]);
    expect(await rows('SELECT count(*), sum(total) FROM shop.orders')).toEqual([[5, '194.00']]);
    expect(await rows("SELECT count(*) FROM table_changes('shop.orders', 4, 10)")).toEqual([[3]]);
    expect(await rows('FROM imported UNION ALL FROM landed ORDER BY n')).toEqual([[1], [1], [2], [2]]);
    expect(await rows('SELECT sum(n) FROM copied')).toEqual([[49_995_000]]);
  });

  test('keeps its constraints, its index and its tombstones', async () => {
    const { lake, rows } = await openCopy();
    expect(await rows('FROM accounts WHERE id IN (1, 2, 16999) ORDER BY id')).toEqual([
      [2, 4],
      [16_999, 0],
    ]);
    expect((await rows('EXPLAIN FROM accounts WHERE id = 2'))[0][0]).toMatch(/1 file read, 1 pruned/);
    for (const row of ['(5, 0)', '(-1, -1)'])
      await expect(lake.sql(`INSERT INTO accounts VALUES ${row}`)).rejects.toMatchObject({
        code: 'CONSTRAINT_VIOLATED',
      });
    const late = await (await lake.table('accounts')).upsert([{ id: 1, lsn: 2 }], { sequenceBy: 'lsn' });
    expect(late).toMatchObject({ inserted: 0, stale: 1 });
  });

  test('has its types, partitions and measures', async () => {
    const { rows } = await openCopy();
    expect(await rows('SELECT * EXCLUDE (tenant, ts) FROM events WHERE ms = 5')).toEqual([
      [
        '00000000-0000-4000-8000-000000000005',
        5,
        '{"n":5}',
        '09:30:00',
        '2024-01-01T00:00:00.123456789',
        '2024-01-01T00:00:00.000000001Z',
      ],
    ]);
    expect((await rows("EXPLAIN FROM events WHERE ts::DATE = '2024-03-02' AND tenant = 1"))[0][0]).toMatch(
      / 1 file read/,
    );
    expect((await rows('FROM daily ORDER BY day'))[1]).toEqual([
      '2024-03-02T00:00:00.000000Z',
      3,
      3,
      4,
      4,
      2 / 3,
      '{"n":5}',
      false,
    ]);
  });

  test('has its transactions, views and dropped tables', async () => {
    const { lake, rows } = await openCopy();
    await lake.sql('BEGIN; TRUNCATE debits; TRUNCATE credits; COMMIT', [], { idempotencyKey: 'first transfer' });
    expect(await rows('FROM books ORDER BY n')).toEqual([[-3], [-1], [1], [3]]);
    expect((await (await lake.table('debits')).history()).map(({ operation }) => operation)).toContain('ABORTED');
    expect(await rows('FROM nightly, nightly VERSION AS OF 1 AS before')).toEqual([['two', 1]]);
    expect(await rows('UNDROP TABLE gone; FROM gone')).toEqual([[1]]);
  });

  test('has its archived history and keys', async () => {
    const { lake, rows } = await openCopy();
    expect(await rows('SELECT count(*), sum(n65) FROM aged')).toEqual([[132, 8646]]);
    expect(await rows('SELECT sum(n0) FROM aged VERSION AS OF 2')).toEqual([[6]]);
    expect(await rows('SELECT count(*) FROM aged VERSION AS OF 500')).toEqual([[132]]);
    const aged = await lake.table('aged');
    expect(await aged.append([{ n65: 0 }], { idempotencyKey: 'key 0' })).toMatchObject({ version: 1, replayed: true });
    expect((await aged.segments()).filter(({ status }) => status === 'Compacted')).toHaveLength(64);
  });
});
