import { systemRuntime, VarveError } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { fuzz } from '@varve/test-harness/fuzz';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { TableLayout } from '../../../table-model/src/layout.js';
import { createSchema } from '../../../table-model/src/schema/create.js';
import { mergeBounds } from '../../../table-model/src/segments/bounds.js';
import { checksum } from '../../src/files/checksum.js';
import { decodeDeleteDelta, encodeDeleteDelta } from '../../src/files/delete-delta.js';
import { writeIndex } from '../../src/files/index-file.js';
import { matchFiles } from '../../src/files/prune.js';
import { SegmentReader } from '../../src/files/segment-reader.js';

const storageOf = (options) => ({
  backend: memoryBackend(options),
  layout: new TableLayout('db/t'),
  runtime: systemRuntime,
});

describe('delete deltas', () => {
  test('are the bytes of a Delta deletion vector', () => {
    const spark =
      '01 00000024 d1d33964 0100000000000000 00000000 3a300000 01000000 0000 0100 10000000 0000 0900 2a671846';
    expect(Buffer.from(encodeDeleteDelta(Uint32Array.of(0, 9))).toString('hex')).toBe(spark.replaceAll(' ', ''));
  });

  test.each([0, 1, 4096, 4097, 65_536, 200_000])('keep a run of %i positions', (length) => {
    const run = Array.from({ length }, (_, at) => 65_536 + at);
    const positions = Uint32Array.from(length === 0 ? [] : [5, ...run, 2 ** 32 - 1]);
    expect(
      Buffer.from(decodeDeleteDelta(encodeDeleteDelta(positions)).buffer).equals(Buffer.from(positions.buffer)),
    ).toBe(true);
  });

  test('refuse positions out of order', () => {
    expect(() => encodeDeleteDelta(Uint32Array.of(2, 2))).toThrow('must rise');
  });

  test('that are altered behind a true checksum give an error or rising positions', async () => {
    const sound = encodeDeleteDelta(Uint32Array.of(1, 7, 70_000));
    const isClear = fc.property(fc.nat(sound.length - 5), fc.nat(255), (at, byte) => {
      const bytes = Buffer.from(sound);
      bytes[at] = byte;
      bytes.writeUInt32BE(checksum(bytes.subarray(5, -4)), bytes.length - 4);
      let positions;
      try {
        positions = decodeDeleteDelta(bytes);
      } catch (error) {
        return error.code === 'CORRUPT';
      }
      return positions.length === 3 && positions[0] < positions[1] && positions[1] < positions[2];
    });
    await fuzz(isClear, { seed: 1, runs: 2000 });
  });

  test('that are missing, altered or of other rows are an error', async () => {
    const storage = storageOf();
    const bytes = encodeDeleteDelta(Uint32Array.of(1, 7));
    const deletes = { name: 'a.deletedelta', bytes: bytes.length, checksum: checksum(bytes), rows: 2 };
    const [segment, file] = [{ uuid: 'u' }, { name: 'a.parquet', bytes: 1, rows: 8, deletes }];
    const read = (changes) => new SegmentReader(storage).deletedRows(segment, { ...file, ...changes });
    const store = (content) =>
      storage.backend.fs.write(storage.layout.segmentFile(segment, deletes), content, 'replace');

    await expect(read()).rejects.toMatchObject({ code: 'CORRUPT', message: expect.stringContaining('is missing') });
    await store(encodeDeleteDelta(Uint32Array.of(1, 6)));
    await expect(read()).rejects.toMatchObject({ code: 'CORRUPT' });
    await store(bytes);
    await expect(read({ rows: 7 })).rejects.toMatchObject({ code: 'CORRUPT' });
    expect(await read()).toEqual(Uint32Array.of(1, 7));
  });
});

describe.each([true, false])('the index, where append is %s', (append) => {
  const column = (name, kind) => ({ name, type: { kind }, nullable: true });
  const schema = createSchema([column('id', 'int'), column('p', 'string')], ['p']);
  const entries = ['', null, 'x'].map((p, at) => ({
    file: { name: `${at}.parquet`, bytes: 1, rows: 2, partition: [p] },
    bounds: {
      1: { min: `${2 * at}`, max: `${2 * at + 1}`, nulls: 0 },
      2: p === null ? { nulls: 2 } : { min: p, nulls: 0, loose: true },
    },
  }));
  const id = (value) => ({ kind: 'compare', field: 1, op: '=', value });

  async function indexed() {
    const storage = storageOf({ append });
    const index = await writeIndex(storage, 'u', entries);
    const parts = entries.map(({ bounds }) => ({ rows: 2, bounds }));
    const files = entries.map(({ file }) => file);
    const segment = { id: 0, uuid: 'u', schemaId: 0, loadStart: 0, files, index, bounds: mergeBounds(schema, parts) };
    const reader = new SegmentReader(storage);
    const match = async (filter) => {
      const matches = await matchFiles({ reader, schemas: [schema], schema, segments: [segment] }, filter);
      return matches.map(({ file, verdict }) => `${file.name[0]} ${verdict}`);
    };
    return { fs: storage.backend.fs, path: storage.layout.segmentFile(segment, index), reader, segment, match };
  }

  test("gives each file's bounds, and is read once, when it is needed", async () => {
    const { fs, reader, segment, match } = await indexed();
    const read = vi.spyOn(fs, 'read');
    expect(await match(id('9'))).toEqual([]);
    expect(await match({ kind: 'isNull', field: 2 })).toEqual(['1 all']);
    expect(await match({ kind: 'unknown' })).toHaveLength(3);
    expect(read).not.toHaveBeenCalled();
    expect(await match(id('4'))).toEqual(['2 some']);
    expect(await reader.fileBounds(segment)).toEqual(entries.map(({ bounds }) => bounds));
    expect(read).toHaveBeenCalledTimes(1);
  });

  test('is done without when it is altered or missing, but not when the store fails', async () => {
    const { fs, path, match } = await indexed();
    const everything = ['0 some', '1 some', '2 some'];
    const bytes = Buffer.from(await fs.read(path));
    await fs.write(path, bytes.with(bytes.lastIndexOf('4'), 0x35), 'replace');
    expect(await match(id('4'))).toEqual(everything);
    await fs.delete([path]);
    expect(await match(id('4'))).toEqual(everything);
    vi.spyOn(fs, 'read').mockRejectedValue(new VarveError('UNAVAILABLE', 'No answer.'));
    await expect(match(id('4'))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  });
});
