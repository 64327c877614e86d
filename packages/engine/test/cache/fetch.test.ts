import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { intercept, VarveError } from '@varve/fs-core';
import { localBackend } from '@varve/fs-local';
import { memoryBackend } from '@varve/fs-memory';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { coalesce, inBatches, lengthOf } from '../../src/cache/ranges.js';
import { Stretches } from '../../src/cache/stretches.js';
import { Engine } from '../../src/connections/engine.js';
import { diskBytes, newCache, ORDERS, parquet, query, queryOn, remoteStore, tempDir } from './fixture.js';

const engine = await Engine.start();
afterAll(() => engine.close());

const orders = await parquet(engine, ORDERS(120_000));
const ordersFile = join(engine.scratchDir, 'orders.parquet');
writeFileSync(ordersFile, orders);
const direct = (sql: string) =>
  engine.withConnection({}, (connection) =>
    connection.rows<Record<string, number>>(sql.replace('$files', `'${ordersFile}'`)),
  );
const figure = async (sql: string) => Object.values((await direct(sql))[0]!)[0]!;
const number = (value: number) => parquet(engine, `SELECT ${value} AS x`);

async function setUp() {
  const store = remoteStore();
  const cache = newCache();
  const file = await store.put('t/orders.parquet', orders);
  const ask = (columns: string[] | undefined, sql: string) =>
    query(engine, cache, store.fs, [{ ...file, columns }], sql);
  return { ...store, cache, file, ask };
}

describe('what is fetched', () => {
  test.each([
    ['region', 'amount'],
    ['region', 'quantity'],
    ['id', 'note'],
  ])('%s and %s cost at most 1.5 times their bytes, and nothing when warm', async (a, b) => {
    const { fs, ask, cache } = await setUp();
    const sql = `SELECT sum(hash(${a}, ${b})) FROM $files`;
    const bytes = await figure(
      `SELECT sum(total_compressed_size)::INT AS bytes FROM parquet_metadata($files) WHERE path_in_schema IN ('${a}', '${b}')`,
    );
    expect(await ask([a, b], sql)).toEqual(await direct(sql));
    expect(fs.counts().bytesRead).toBeLessThanOrEqual(1.5 * bytes);
    expect(diskBytes(cache.dir)).toBeLessThan(1.5 * bytes + 100_000);

    fs.resetCounts();
    expect(await ask([b, a.toUpperCase(), 'added_later'], sql)).toEqual(await direct(sql));
    expect(fs.counts().total).toBe(0);
  });

  test('counting rows takes one request for the footer, and a hole is an error rather than data', async () => {
    const { fs, ask } = await setUp();
    expect(await ask([], 'SELECT count(*)::INT AS n FROM $files')).toEqual([{ n: 120_000 }]);
    expect(fs.counts().total).toBe(1);
    await expect(ask([], 'SELECT sum(amount) FROM $files')).rejects.toMatchObject({ code: 'QUERY_FAILED' });
  });

  test('a filter finds the bloom filters of its column', async () => {
    const { ask } = await setUp();
    const n = await figure(
      `SELECT count(bloom_filter_offset)::INT AS n FROM parquet_metadata($files) WHERE path_in_schema = 'customer'`,
    );
    expect(n).toBeGreaterThan(0);
    const sql = 'SELECT count(*) FROM $files WHERE customer = 77';
    expect(await ask(['customer'], sql)).toEqual(await direct(sql));
  });

  test('columns fetched later are read although DuckDB has cached the holes they were', async () => {
    const caching = await Engine.start();
    const { fs, cache, file } = await setUp();
    await caching.withConnection({}, async (connection) => {
      await connection.run(
        'SET parquet_metadata_cache = true; SET cache_local_files = true; SET prefetch_all_parquet_files = true',
      );
      for (const columns of [['id', 'region'], ['ts'], ['quantity'], undefined]) {
        const [path] = await cache.fetch(connection, fs, [{ ...file, columns }]);
        const sql = `SELECT sum(hash(${columns ?? 'note, amount, customer'})) FROM $files`;
        expect(await connection.rows(sql.replace('$files', `'${path}'`))).toEqual(await direct(sql));
      }
    });
    await caching.close();
  });

  test('another writer’s nested columns, page indexes and long footer', async () => {
    const { fs, put, cache } = await setUp();
    const ids = Array.from({ length: 20_000 }, (_, id) => id);
    const bytes = parquetWriteBuffer({
      rowGroupSize: 200,
      schema: [
        { name: 'root', num_children: 3 },
        { name: 'point', num_children: 2, repetition_type: 'OPTIONAL' },
        { name: 'x', type: 'INT32', repetition_type: 'OPTIONAL' },
        { name: 'id', type: 'INT32', repetition_type: 'OPTIONAL' },
        { name: 'x', type: 'DOUBLE', repetition_type: 'OPTIONAL' },
        { name: 'id', type: 'INT32', repetition_type: 'OPTIONAL' },
      ],
      columnData: [
        { name: 'point', data: ids.map((id) => ({ x: id, id: -id })) },
        { name: 'x', data: ids.map(Math.sqrt) },
        { name: 'id', data: ids, bloomFilter: true, columnIndex: true },
      ],
    });
    const file = { ...(await put('other.parquet', new Uint8Array(bytes))), columns: ['point', 'id'] };
    const rows = await query(engine, cache, fs, [file], 'SELECT point FROM $files WHERE id = 12345');
    expect(rows).toEqual([{ point: { x: 12345, id: -12345 } }]);
    expect(fs.counts().bytesRead).toBeLessThan(file.size);
  });

  test('small files take one request each, 32 at a time, and none when warm', async () => {
    const { inner, put, cache } = await setUp();
    let [running, most] = [0, 0];
    const { fs } = remoteStore(
      intercept(inner, async (_, proceed) => {
        most = Math.max(most, ++running);
        await setImmediate();
        return proceed().finally(() => running--);
      }),
    );
    const bytes = await number(1);
    const stored = await Promise.all(Array.from({ length: 1000 }, (_, n) => put(`t/${n}.parquet`, bytes)));
    const files = stored.map((file) => ({ ...file, columns: ['x'] }));
    for (const _ of ['cold', 'warm']) {
      expect(await query(engine, cache, fs, files, 'SELECT sum(x)::INT AS n FROM $files')).toEqual([{ n: 1000 }]);
      expect(fs.counts().total).toBe(1000);
    }
    expect(most).toBe(32);
  });

  test('concurrent queries fetch no range twice', async () => {
    const { fs, cache, file, ranges } = await setUp();
    const sql = (columns: string[]) => `SELECT sum(hash(${columns})) FROM $files`;
    const wishes = [['id'], ['id', 'amount'], ['amount'], ['id'], ['note', 'amount']];
    // Connections open in any order, and the order of the fetches decides which ranges are joined.
    const connections = await Promise.all(wishes.map(() => engine.openConnection({})));
    for (const connection of connections) onTestFinished(() => connection.close());
    const answers = await Promise.all(
      wishes.map((columns, at) => queryOn(connections[at], cache, fs, [{ ...file, columns }], sql(columns))),
    );
    expect(answers).toEqual(await Promise.all(wishes.map((columns) => direct(sql(columns)))));
    const inTurn = await setUp();
    for (const column of ['id', 'amount', 'note']) await inTurn.ask([column], sql([column]));
    const inOrder = (some) => some.toSorted((a, b) => a.start - b.start);
    expect(inOrder(ranges)).toEqual(inOrder(inTurn.ranges));
  });

  test('a file that was just stored is not fetched', async () => {
    const { fs, cache, file, ask } = await setUp();
    await cache.remember(fs, file, join(engine.scratchDir, 'gone'));
    await cache.remember(fs, file, ordersFile);
    expect(await ask(['id'], 'SELECT max(id)::INT AS id FROM $files')).toEqual([{ id: 119_999 }]);
    expect(fs.counts().total).toBe(0);
  });

  test('local files are read in place, even where a name looks like a pattern', async () => {
    const [root, cache] = [tempDir(), newCache()];
    const { fs } = localBackend({ root });
    const [one, two] = [await number(1), await number(2)];
    for (const [folder, bytes] of [
      ['a[1]', one],
      ['a1', two],
    ] as const) {
      mkdirSync(join(root, folder));
      writeFileSync(join(root, folder, 'f.parquet'), bytes);
    }
    expect(await query(engine, cache, fs, [{ path: 'a[1]/f.parquet', size: one.length }], 'FROM $files')).toEqual([
      { x: 1 },
    ]);
    const plain = { path: 'a1/f.parquet', size: two.length };
    expect(await engine.withConnection({}, (connection) => cache.fetch(connection, fs, [plain]))).toEqual([
      fs.localPath(plain.path),
    ]);
  });

  test('coalesced batches cover what was asked, and waste at most a fifth', () => {
    const steps = fc.array(fc.record({ gap: fc.nat(300), length: fc.integer({ min: 1, max: 500 }) }));
    const property = fc.property(steps, (layout) => {
      let at = 0;
      const asked = layout.map(({ gap, length }) => ({ start: (at += gap), end: (at += length) }));
      const batches = inBatches(coalesce(asked.toReversed()), 100, 250);
      const fetched = new Uint8Array(at);
      for (const { start, end } of batches.flat()) fetched.fill(1, start, end);
      expect(asked.filter(({ start, end }) => fetched.subarray(start, end).includes(0))).toEqual([]);
      expect(lengthOf(batches.flat())).toBeLessThanOrEqual(1.2 * lengthOf(asked));
      expect(batches.filter((batch) => lengthOf(batch) > 250)).toEqual([]);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('telling files apart', () => {
  test('two stores in memory with the same path', async () => {
    const cache = newCache();
    for (const x of [1, 2]) {
      const [{ fs }, bytes] = [memoryBackend(), await number(x)];
      await fs.write('f.parquet', bytes, 'create');
      expect(await query(engine, cache, fs, [{ path: 'f.parquet', size: bytes.length }], 'FROM $files')).toEqual([
        { x },
      ]);
    }
    await cache.close();
    expect(diskBytes(cache.dir)).toBe(0);
  });

  test('two servers with the same bucket, path and revision', async () => {
    const cache = newCache();
    for (const x of [1, 2]) {
      const { fs, put } = remoteStore();
      const file = { ...(await put('f.parquet', await number(x))), revision: '1', modifiedAt: x };
      expect(await query(engine, cache, fs, [file], 'FROM $files')).toEqual([{ x }]);
    }
  });

  test('a file replaced between its footer and its data is never mixed', async () => {
    const { fs, put, cache, file } = await setUp();
    const listed = (await fs.stat(file.path))!;
    const ask = (columns: string[], sql: string) => query(engine, cache, fs, [{ ...listed, columns }], sql);
    await ask(['id'], 'SELECT max(id) FROM $files');
    await put(file.path, Buffer.alloc(orders.length, 7));
    await expect(ask(['ts'], 'SELECT max(ts) FROM $files')).rejects.toMatchObject({
      code: 'CONFLICT',
      retryable: true,
    });
    expect(await ask(['id'], 'SELECT sum(id) FROM $files')).toEqual(await direct('SELECT sum(id) FROM $files'));
  });
});

describe('faults', () => {
  const stores = { remote: () => remoteStore().fs, local: () => localBackend({ root: tempDir() }).fs };
  test.each([
    ['remote', undefined],
    ['remote', ['id']],
    ['local', ['id']],
  ] as const)('a %s file that is cut off, overlong or missing (columns %s)', async (kind, columns) => {
    const fs = stores[kind]();
    const ask = () =>
      query(engine, newCache(), fs, [{ path: 't/f.parquet', size: orders.length, columns }], 'FROM $files');
    const naming = (words: string) => expect.stringContaining(`${fs.url('t/f.parquet')}${words}`);
    await expect(ask()).rejects.toMatchObject({ code: 'NOT_FOUND', message: expect.stringContaining('t/f.parquet') });
    await fs.write('t/f.parquet', orders.subarray(0, 100_000), 'replace');
    await expect(ask()).rejects.toMatchObject({ code: 'CORRUPT', message: naming(' is shorter') });
    await fs.write('t/f.parquet', Buffer.concat([orders, orders.subarray(-8)]), 'replace');
    await expect(ask()).rejects.toMatchObject({ code: 'CORRUPT', message: naming(' is longer') });
  });

  test.each([
    ['magic', -4],
    ['length', -8],
    ['footer', -2000],
  ])('a damaged %s names the file', async (_, from) => {
    const { put, file, ask } = await setUp();
    await put(
      file.path,
      Buffer.from(orders).fill(255, orders.length + from, orders.length - (from < -4 ? 4 : 0) - (from < -8 ? 4 : 0)),
    );
    const error = { code: 'CORRUPT', message: expect.stringContaining('s3://bucket/t/orders.parquet is damaged') };
    await expect(ask(['id'], 'FROM $files')).rejects.toMatchObject(error);
  });

  test.each([
    ['CORRUPT', false],
    ['BAD_FILE', true],
  ])('damaged data is %s, names file and column, and is not kept', async (code, foreign) => {
    const { fs, put, cache, file } = await setUp();
    const at = await figure(
      `SELECT data_page_offset::INT AS at FROM parquet_metadata($files) WHERE path_in_schema = 'ts' AND row_group_id = 2`,
    );
    const sql = 'SELECT sum(hash(id, ts)) FROM $files';
    async function ask(bytes: Uint8Array) {
      const second = await put('t/second.parquet', bytes);
      const requests = [file, foreign ? (await fs.stat(second.path))! : second];
      return query(
        engine,
        cache,
        fs,
        requests.map((request) => ({ ...request, columns: ['id', 'ts'] })),
        sql,
      );
    }
    const message = expect.stringMatching(/^s3:..bucket.t.second.parquet is damaged.*column "ts"/);
    await expect(ask(Buffer.from(orders).fill(0, at, at + 20))).rejects.toMatchObject({ code, message });
    expect(await ask(orders)).toEqual(await direct(`SELECT 2 * sum(hash(id, ts)) AS "sum(hash(id, ts))" FROM $files`));
  });

  test('a footer with any bytes changed is refused, or gives ranges inside the data', () => {
    const dataEnd = orders.length - 8 - orders.readUInt32LE(orders.length - 8);
    const footer = orders.subarray(dataEnd, -8);
    const outcomes = new Set<string>();
    const changes = fc.array(fc.tuple(fc.nat(footer.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
    for (const change of fc.sample(changes, { seed: 1, numRuns: 300 })) {
      const bytes = Buffer.from(footer);
      for (const [at, value] of change) bytes[at] = value;
      try {
        const ranges = new Stretches(bytes, dataEnd).neededFor({});
        outcomes.add(
          ranges.every(({ start, end }) => start >= 4 && start < end && end <= dataEnd) ? 'inside' : 'outside',
        );
      } catch {
        outcomes.add('refused');
      }
    }
    expect(outcomes).toEqual(new Set(['inside', 'refused']));
  });

  test.each(['failure', 'cancellation'])('after a %s halfway, the next query gets the column whole', async (kind) => {
    const { inner, cache, file, ask } = await setUp();
    const controller = new AbortController();
    let reads = 0;
    const { fs } = remoteStore(
      intercept(inner, async (_, proceed) => {
        if (++reads === 3 && kind === 'failure') throw new VarveError('UNAVAILABLE', 'No answer.');
        if (kind === 'cancellation') controller.abort();
        return proceed();
      }),
    );
    const fetching = engine.withConnection({ signal: controller.signal }, (connection) =>
      cache.fetch(connection, fs, [{ ...file, columns: ['amount'] }]),
    );
    await expect(fetching).rejects.toMatchObject({ code: kind === 'failure' ? 'UNAVAILABLE' : 'ABORTED' });
    expect(await ask(['amount'], 'SELECT sum(amount) FROM $files')).toEqual(
      await direct('SELECT sum(amount) FROM $files'),
    );
  });
});
