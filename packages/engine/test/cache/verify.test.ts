import { readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { fileSource } from '@varve/fs-core';
import { localBackend } from '@varve/fs-local';
import fc from 'fast-check';
import { parquetReadObjects } from 'hyparquet';
import { afterAll, describe, expect, test } from 'vitest';
import { sealFile, separateTail } from '../../src/cache/seal.js';
import { Engine } from '../../src/connections/engine.js';
import { markReadOnly, requestFor } from '../../src/connections/local-files.js';
import { filesIn, newCache, ORDERS, parquet, query, remoteStore, tempDir } from './fixture.js';

const engine = await Engine.start();
afterAll(() => engine.close());

const plain = await parquet(engine, ORDERS(6000), 'ROW_GROUP_SIZE 2048');
const [plainFile, sealedFile] = ['plain', 'sealed'].map((name) => join(engine.scratchDir, `${name}.parquet`));
for (const file of [plainFile, sealedFile]) writeFileSync(file, plain);
const seal = await sealFile(sealedFile);
const sealed = readFileSync(sealedFile);
const { tail: separate, checksum } = await separateTail(await fileSource(plainFile));

const KINDS = {
  sealed: { bytes: sealed, file: seal },
  'copied in': {
    bytes: plain,
    file: {
      bytes: plain.length,
      checksum,
      tail: { name: 'f.tail', bytes: separate.length, checksum: crc32(separate) },
    },
  },
  'format 1': { bytes: plain, file: { bytes: plain.length, checksum: crc32(plain) } },
  unchecked: { bytes: plain, file: { bytes: plain.length } },
};
const COLUMNS = ['id', 'ts', 'region', 'customer', 'quantity', 'amount', 'note'];
const sumOf = (columns = COLUMNS) => `SELECT sum(hash(${columns})) AS total FROM $files`;
const direct = (sql) => engine.withConnection({}, (each) => each.rows(sql.replace('$files', `'${plainFile}'`)));
const [{ at: inAmount }] = await direct(
  `SELECT (data_page_offset + 100)::INT AS "at" FROM parquet_metadata($files) WHERE path_in_schema = 'amount' AND row_group_id = 1`,
);

test('a file whose data comes back short gets no checksums', async () => {
  const source = await fileSource(plainFile);
  const read = async (range) => (await source.read(range)).subarray(range.start === 0 ? 100 : 0);
  await expect(separateTail({ ...source, read })).rejects.toMatchObject({ code: 'STORAGE_FAILED' });
});

function flipped(bytes, at) {
  const copy = Buffer.from(bytes);
  copy[at] ^= 4;
  return copy;
}

/** Damage that leaves no trace in the file's times, as a failing disk does it. */
function rot(file, at) {
  const { atimeMs, mtimeMs } = statSync(file);
  writeFileSync(file, flipped(readFileSync(file), at));
  utimesSync(file, atimeMs / 1000, (Math.floor(mtimeMs) + 0.5) / 1000);
}

async function setUp(kind, place = 'remote') {
  const fs = place === 'remote' ? remoteStore().fs : localBackend({ root: tempDir() }).fs;
  const { bytes, file } = KINDS[kind];
  await fs.write('t/f', bytes, 'replace');
  await fs.write('t/f.tail', separate, 'replace');
  const cache = newCache();
  const request = requestFor('t/f', file);
  const ask = (columns?) => query(engine, cache, fs, [{ ...request, columns }], sumOf(columns));
  return { fs, bytes, cache, request, ask };
}

test('a sealed file has the checksum that is recorded, and another reader finds the same rows in it', async () => {
  expect([seal.bytes, seal.checksum, checksum]).toEqual([sealed.length, crc32(sealed), crc32(plain)]);
  const rows = (bytes) => parquetReadObjects({ file: new Uint8Array(bytes).buffer });
  expect(await rows(sealed)).toEqual(await rows(plain));
});

describe('a flipped bit in the stored file', () => {
  test.each([
    ['sealed', 'local', COLUMNS],
    ['sealed', 'remote', COLUMNS],
    ['sealed', 'remote', undefined],
    ['copied in', 'local', COLUMNS],
    ['format 1', 'local', ['id']],
    ['format 1', 'remote', undefined],
  ])('is CORRUPT wherever it is: %s, %s, columns %s', async (kind, place, columns) => {
    const { fs, bytes, request } = await setUp(kind, place);
    const places = fc.sample(fc.integer({ min: 4, max: bytes.length - 1 }), { seed: 1, numRuns: 12, unbiased: true });
    for (const at of [...places, ...[1, 6, 8, 500, seal.tail.bytes - 9].map((back) => bytes.length - back)]) {
      await fs.write('t/f', flipped(bytes, at), 'replace');
      await expect(
        query(engine, newCache(), fs, [{ ...request, columns }], sumOf(columns)),
        `${at}`,
      ).rejects.toMatchObject({
        code: 'CORRUPT',
        message: expect.stringContaining(fs.url('t/f')),
      });
    }
  });

  test.each([
    ['sealed', 'local'],
    ['sealed', 'remote'],
    ['copied in', 'remote'],
  ])('names its column, spares the others, and is gone after a repair: %s, %s', async (kind, place) => {
    const { fs, bytes, ask } = await setUp(kind, place);
    await fs.write('t/f', flipped(bytes, inAmount), 'replace');
    await expect(ask(['id', 'amount'])).rejects.toThrow(/column "amount" does not match its checksum/);
    expect(await ask(['id', 'note'])).toEqual(await direct(sumOf(['id', 'note'])));
    await fs.write('t/f', bytes, 'replace');
    expect(await ask(['amount'])).toEqual(await direct(sumOf(['amount'])));
  });

  test('a format 1 file of which some columns are cached is verified when all are read', async () => {
    const { fs, bytes, ask } = await setUp('format 1');
    await fs.write('t/f', flipped(bytes, inAmount), 'replace');
    await ask(['id']);
    await expect(ask()).rejects.toMatchObject({ code: 'CORRUPT' });
  });
});

describe.each(Object.keys(KINDS))('a flipped bit in the cache, for a file that is %s', (kind) => {
  test.each([[['amount']], [undefined]])('is fetched again (columns %s)', async (columns) => {
    const { fs, cache, ask } = await setUp(kind);
    const expected = await direct(sumOf(columns));
    await ask(columns);
    for (const back of [undefined, 3, 8, 700]) {
      const [copy] = filesIn(cache.dir);
      rot(copy, back === undefined ? inAmount : statSync(copy).size - back);
      fs.resetCounts();
      expect(await ask(columns)).toEqual(expected);
      expect(fs.counts().total).toBeGreaterThan(0);
    }
    fs.resetCounts();
    await ask(columns);
    expect(fs.counts().total).toBe(0);
  });
});

test.each(['sealed', 'format 1'])(
  'only a query relies on an earlier verification, of an unwritten file: %s',
  async (kind) => {
    const { fs, cache, request } = await setUp(kind, 'local');
    const fetch = (isQuery) =>
      engine.withConnection({}, (connection) => {
        if (isQuery) markReadOnly(connection);
        return cache.fetch(connection, fs, [request]);
      });
    const [path] = await fetch(true);
    rot(path, inAmount);
    await fetch(true);
    await expect(fetch(false)).rejects.toMatchObject({ code: 'CORRUPT' });
    await expect(fetch(true)).rejects.toMatchObject({ code: 'CORRUPT' });

    rot(path, inAmount);
    await fetch(true);
    rot(path, inAmount);
    utimesSync(path, 1, 1);
    await expect(fetch(true)).rejects.toMatchObject({ code: 'CORRUPT' });
  },
);
