import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { memoryBackend } from '@varve/fs-memory';
import { open } from '@varve/lake';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../src/backends.js';
import { folderOf, parquet } from './foreign-fixture.js';

// Logs made by hand, for what writers seldom or never produce. Tables of Spark and delta-rs are in interop/.

const CREATE = 'CREATE FOREIGN TABLE f $here';
const ALL = 'FROM f ORDER BY ALL';
const TEN = parquet({ id: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] });
const ONE = parquet({ id: [1] });
/** Rows 0 and 9. */
const INLINE = { storageType: 'i', pathOrInlineDv: '^Bg9^0rr910000000000iXQKl0rr91000315c8Xg000r9' };
const VECTOR_FILE = Buffer.from(
  '0100000024d1d339640100000000000000000000003a300000010000000000010010000000000009002a671846',
  'hex',
);

const logName = (version: number, suffix = 'json') => `_delta_log/${String(version).padStart(20, '0')}.${suffix}`;
const lines = (...actions: object[]) => Buffer.from(actions.map((action) => JSON.stringify(action)).join('\n'));
const add = (path: string, bytes: Uint8Array, more = {}) => ({ add: { path, size: bytes.length, ...more } });
const deleting = (vector: object) => ({ deletionVector: { sizeInBytes: 36, cardinality: 2, ...vector } });

function head(columns: Record<string, unknown> = { id: 'integer' }, more = {}, readerFeatures: string[] = []) {
  const fields = Object.entries(columns).map(([name, type]) => ({ name, type }));
  return [
    { protocol: { minReaderVersion: 3, readerFeatures } },
    { metaData: { schemaString: JSON.stringify({ type: 'struct', fields }), ...more } },
  ];
}

test('a Varve table reads the same through its own Delta view, at each version, and can be loaded', async () => {
  const { lake, rows, columns } = await folderOf({});
  await lake.sql(`CREATE TABLE t AS SELECT range AS id, {a: range, b: 'x'} AS s, range AS file_row_number FROM range(70000);
    DELETE FROM t WHERE id < 2; DELETE FROM t WHERE id % 3 = 0; ALTER TABLE t RENAME COLUMN s.a TO c;
    ${'INSERT INTO t (id) VALUES (-1);'.repeat(8)}
    CREATE FOREIGN TABLE f LOCATION 'memory://default/t'`);
  const digest = (from: string) => rows(`SELECT count(*), sum(hash(r)), min(s::STRING) FROM ${from} r`);
  for (const at of ['', 'VERSION AS OF 0', 'VERSION AS OF 1', 'VERSION AS OF 2', 'VERSION AS OF 3', 'VERSION AS OF 4'])
    expect(await digest(`f ${at}`)).toEqual(await digest(`t ${at}`));
  await lake.load('copy', 'memory://default/t');
  expect(await digest('copy')).toEqual(await digest('t'));
  await lake.sql('ALTER TABLE t DROP COLUMN s; DELETE FROM t WHERE id <> 4');
  expect(await rows(ALL)).toEqual([[4n, 4n]]);
  expect(await columns()).toEqual(['id BIGINT', 'file_row_number BIGINT']);
});

test('a folder that becomes a Delta table is read by its log, which alone decides the columns', async () => {
  const { sql, rows, put, refuses } = await folderOf({ a: ONE, b: TEN });
  await sql(`${CREATE}; CREATE FOREIGN TABLE declared (id INT) LOCATION 'memory://_outside'`);
  await put(logName(0), lines(...head(), add('a', ONE)));
  expect(await rows(ALL)).toEqual([[1]]);
  await refuses('FROM declared', 'UNSUPPORTED', 'log decides');
  await refuses('CREATE FOREIGN TABLE g (id INT) $here', 'UNSUPPORTED', 'log decides');
});

describe('checkpoints', () => {
  const UUID = '80a083e8-7026-4e79-81be-64bd76c43a11';
  const files = {
    a: ONE,
    b: TEN,
    [logName(5, `checkpoint.${UUID}.json`)]: lines(...head(), add('a', ONE), { remove: { path: 'b' } }),
    [logName(6)]: lines(add('b', TEN)),
  };

  test.each(['{"version":0}', '{"version":6}', '{"version":99}', '{"vers', ''])(
    'the pointer %s is only a hint',
    async (hint) => {
      const { sql, rows, refuses } = await folderOf({ ...files, '_delta_log/_last_checkpoint': Buffer.from(hint) });
      await sql(CREATE);
      expect(await rows('SELECT count(*) FROM f')).toEqual([[11n]]);
      expect(await rows('FROM f VERSION AS OF 5')).toEqual([[1]]);
      await refuses('FROM f VERSION AS OF 4', 'VERSION_EXPIRED', '5 to 6');
      await refuses('FROM f VERSION AS OF 7', 'NOT_FOUND', '5 to 6');
    },
  );

  test.each(['checkpoint.parquet', 'checkpoint.0000000001.0000000002.parquet'])(
    'a bad %s is passed over',
    async (name) => {
      const { sql, rows } = await folderOf({ ...files, [logName(6, name)]: Buffer.from('PAR1 cut off') });
      await sql(CREATE);
      expect(await rows('SELECT count(*) FROM f')).toEqual([[11n]]);
    },
  );
});

test('TIMESTAMP AS OF goes by the times in the commits, if the table keeps them', async () => {
  const stamp = (time: string) => ({ commitInfo: { inCommitTimestamp: Date.parse(time) } });
  const configuration = { 'delta.enableInCommitTimestamps': 'true' };
  const { sql, rows, refuses } = await folderOf({
    a: ONE,
    [logName(0)]: lines(stamp('2020-01-01'), ...head(undefined, { configuration })),
    [logName(1)]: lines(stamp('2021-01-01'), add('a', ONE)),
    [logName(2)]: lines(stamp('2022-01-01'), { remove: { path: '%61' } }),
  });
  await sql(CREATE);
  const at = (time: string) => `FROM f TIMESTAMP AS OF '${time}'`;
  expect(await Promise.all(['2020-12-31', '2021-01-01', '2022-01-02'].map((time) => rows(at(time))))).toEqual([
    [],
    [[1]],
    [],
  ]);
  await refuses(at('2019-01-01'), 'NOT_FOUND');
});

test.each([
  INLINE,
  { storageType: 'u', pathOrInlineDv: 'abvBn[lx{q8@P<9BNH/isA', offset: 1 },
  { storageType: 'p', pathOrInlineDv: 'memory://_outside/a%20b.bin', offset: 1 },
])('a deletion vector of type $storageType hides its rows', async (vector) => {
  const { sql, rows } = await folderOf({
    a: TEN,
    'a b.bin': VECTOR_FILE,
    'ab/deletion_vector_61d16c75-6994-46b7-a15b-8b538852e50e.bin': VECTOR_FILE,
    [logName(0)]: lines(...head(), add('a', TEN)),
    [logName(1)]: lines(add('a', TEN, deleting(vector)), { remove: { path: 'a' } }),
  });
  await sql(CREATE);
  expect(await rows('SELECT count(*), min(id), max(id) FROM f')).toEqual([[8n, 1, 8]]);
});

test('partitions and statistics skip files, but never a row that passes', async () => {
  const long = `${'x'.repeat(32)}z`;
  const file = parquet([
    ['id', [5]],
    ['s', [long]],
    ['d', [Number.NaN], 'DOUBLE'],
  ]);
  const bounds = { id: 5, s: long.slice(0, 32), d: 1 };
  const stats = JSON.stringify({ numRecords: 1, minValues: bounds, maxValues: bounds, nullCount: { id: 0 } });
  const missing = { numRecords: 1, minValues: { id: 100, s: 'a' }, maxValues: { id: 200, s: 'b' } };
  const { sql, rows, refuses } = await folderOf({
    a: file,
    [logName(0)]: lines(
      ...head({ id: 'long', s: 'string', d: 'double', p: 'timestamp' }, { partitionColumns: ['p'] }),
      add('a', file, { stats, partitionValues: { p: '2024-01-31 10:00:00' } }),
      add('missing', file, { stats: JSON.stringify(missing), partitionValues: { p: '' } }),
    ),
  });
  await sql(`${CREATE}; SET TIME ZONE 'Asia/Tokyo'`);
  for (const filter of ['id < 100', `s = '${long}'`, "p = '2024-01-31 10:00:00Z'", 'p IS NOT NULL AND d > 2'])
    expect(await rows(`SELECT id FROM f WHERE ${filter}`), filter).toEqual([[5n]]);
  await refuses('FROM f WHERE id = 100', 'NOT_FOUND', 'VACUUM');
});

test('a file outside the table is read only if allowLocations covers it', async () => {
  const [backend, folder] = [memoryBackend(), await scratchFolder()];
  const lake = await open(backend, { allowLocations: ['memory://in/t', 'memory://shared', join(folder, 'open')] });
  onTestFinished(() => lake.close());
  for (const path of ['shared/a', 'in/closed']) await backend.fs.write(path, ONE, 'create');
  const put = async (path: string, bytes: Uint8Array) => {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), bytes);
  };
  for (const path of ['open/a b', 'closed', 'table/a']) await put(path, ONE);
  const logging = (...actions: object[]) =>
    backend.fs.write(`in/t/${logName(0)}`, lines(...head(), ...actions), 'replace');

  await logging(add('memory://shared/a', ONE), add(`file:${folder}/open/a%20b`, ONE));
  expect((await lake.sql("CREATE FOREIGN TABLE f LOCATION 'memory://in/t'; FROM f")).rows).toHaveLength(2);
  const closed = ['../closed', '%2E%2E/closed', 'memory://in/closed', `file://${folder}/open/../closed`];
  const vector = deleting({ storageType: 'p', pathOrInlineDv: 'memory://in/closed' });
  for (const action of [...closed.map((path) => add(path, ONE)), add('memory://shared/a', ONE, vector)]) {
    await logging(action);
    await expect(lake.sql('FROM f')).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
    await expect(lake.load('u', 'memory://in/t')).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
  }
  await put(`table/${logName(0)}`, lines(...head(), add('a', ONE)));
  expect(await lake.load('u', join(folder, 'table'))).toMatchObject({ rows: 1 });
});

const deep = (levels: number): unknown => (levels === 0 ? 'long' : { type: 'array', elementType: deep(levels - 1) });
const withVector = (vector: object, file = TEN) => lines(add(file === TEN ? 'ten' : 'one', file, deleting(vector)));

test('a bad or unknown log is an error that says why', async () => {
  const { sql, put, refuses } = await folderOf({
    one: ONE,
    ten: TEN,
    'bad.bin': VECTOR_FILE.map((byte, at) => (at === 39 ? 8 : byte)),
    [logName(0)]: lines(...head(), add('one', ONE)),
  });
  await sql(CREATE);
  const cases: [commit: Uint8Array, code: string, words: string][] = [
    [lines(...head(undefined, {}, ['deletionVectors', 'catalogManaged'])), 'UNSUPPORTED', '"catalogManaged"'],
    [lines({ protocol: { minReaderVersion: 4 } }), 'UNSUPPORTED', 'reader version 4'],
    [lines(...head({ id: 'variant' })), 'UNSUPPORTED', '"variant" for "id"'],
    [lines(...head({ id: deep(500) })), 'UNSUPPORTED', 'nest'],
    [lines(...head({ id: 'date' })), 'BAD_FILE', 'does not widen to DATE'],
    [lines(...head(undefined, { partitionColumns: ['p'] })), 'BAD_FILE', 'partitioned by "p"'],
    [lines({ metaData: { schemaString: '[' } }), 'BAD_FILE', 'malformed schema'],
    [Buffer.from('{"add":{"pa'), 'BAD_FILE', 'line 1'],
    [Buffer.from(''), 'BAD_FILE', 'empty'],
    [lines({}, { add: { path: 5 } }), 'BAD_FILE', 'malformed "add" in line 2'],
    [lines(add('', ONE)), 'BAD_FILE', 'cannot exist'],
    [withVector({ ...INLINE, cardinality: 2 ** 40 }), 'BAD_FILE', 'more rows'],
    [withVector({ ...INLINE, cardinality: 3 }), 'BAD_FILE', 'fewer positions'],
    [withVector({ ...INLINE, cardinality: 1 }, ONE), 'BAD_FILE', 'does not have'],
    [withVector({ ...INLINE, pathOrInlineDv: '^Bg9^%nSc0%nSc0' }), 'BAD_FILE', 'deletion vector'],
    [withVector({ storageType: 'p', pathOrInlineDv: 'memory://_outside/bad.bin' }), 'BAD_FILE', 'checksum'],
  ];
  for (const [commit, code, words] of cases) {
    await put(logName(1), commit);
    await refuses(ALL, code, words);
  }
  await put(logName(10 ** 15), lines({}));
  await refuses(ALL, 'BAD_FILE', 'lacks some of the commits');
});

test('a table that is named like a file, and has lost its log, is not taken for that file', async () => {
  const backend = memoryBackend();
  const { sql, refuses } = await folderOf({ a: ONE, [logName(0)]: lines(...head(), add('a', ONE)) }, backend);
  const file = join(await scratchFolder(), 'other.csv');
  await writeFile(file, 'id\n999\n');
  await sql(`CREATE FOREIGN TABLE "${file}" $here`);
  await backend.fs.delete([`_outside/${logName(0)}`]);
  await refuses(`FROM "${file}"`, 'NOT_FOUND', 'no Delta log');
});
