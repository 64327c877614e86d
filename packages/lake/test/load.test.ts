import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { listAll } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { open, type Lake } from '../src/index.js';

const backend = memoryBackend();
let lake: Lake;
let folder: string;
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'varve-load-'));
  lake = await open(backend, { allowLocations: ['memory://'] });
});
afterAll(async () => {
  await lake.close();
  await rm(folder, { recursive: true, force: true });
});

async function file(name, content) {
  await writeFile(join(folder, name), content);
  return join(folder, name);
}
const rows = async (sql) => (await lake.sql(sql)).rows;
const late = (last) => `n,pad\n${`1,${'x'.repeat(60)}\n`.repeat(1500)}${last},x\n`;

test('a load creates the table, and files of other forms add to it', async () => {
  const notices: string[] = [];
  const onNotice = ({ message }) => notices.push(message);
  const clean = await file('a.csv', 'id,day,amount,zip\n1,2024-01-31,1234.5,00501\n');
  expect(await lake.load('sales', clean, { onNotice })).toMatchObject({ created: true, rows: 1, badRecords: 0 });
  expect(notices).toEqual([]);

  const others = [
    await file('b.csv', 'Report\r\n\r\nZIP;Amount;Day;ID\r\n00501;1.234,5;31.01.2024;2\r\n'),
    await file('c.json', '[{"id": 3, "day": "2024-01-31", "amount": 1234.5, "zip": "00501"}]'),
  ];
  expect(await lake.load('sales', others, { onNotice })).toMatchObject({ created: false, rows: 2 });
  expect(notices).toHaveLength(4);
  expect(await rows('SELECT * FROM sales ORDER BY id')).toEqual(
    [1n, 2n, 3n].map((id) => ({ id, day: '2024-01-31', amount: 1234.5, zip: '00501' })),
  );
});

test('a guess that a late cell overturns leaves no trace', async () => {
  await lake.load('codes', await file('late.csv', late('007')));
  expect(await rows('SELECT n, count(*)::INT AS c FROM codes GROUP BY n ORDER BY n')).toEqual([
    { n: '007', c: 1 },
    { n: '1', c: 1500 },
  ]);

  await lake.sql('CREATE TABLE wide (n INT, pad STRING)');
  expect(await lake.load('wide', await file('late.csv', late('"1,000,000"')))).toMatchObject({
    rows: 1501,
    version: 1,
  });
  expect(await rows('SHOW SEGMENTS FOR TABLE wide')).toMatchObject([{ status: 'Success' }]);
});

test('a bad record commits nothing, unless the load is told to go on', async () => {
  await lake.sql("CREATE TABLE strict (n INT, pad STRING); INSERT INTO strict VALUES (0, '')");
  const path = await file('bad.csv', late('1.5'));
  await expect(lake.load('strict', path, { overwrite: true })).rejects.toMatchObject({
    code: 'BAD_VALUE',
    message: expect.stringContaining('bad.csv, line 1502, column "n": "1.5"'),
  });
  expect(await rows('SELECT n FROM strict')).toEqual([{ n: 0 }]);
  expect(await lake.load('strict', path, { options: { bad_records_action: 'ignore' } })).toMatchObject({
    rows: 1500,
    badRecords: 1,
    version: 2,
  });
});

test('a failed load creates no table', async () => {
  await expect(lake.load('never', await file('days.csv', 'day\n01/02/2024\n'))).rejects.toMatchObject({
    code: 'AMBIGUOUS_INPUT',
  });
  await expect(lake.sql('DESCRIBE never')).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('merging adds the columns of the file', async () => {
  await lake.sql('CREATE TABLE grown (a INT)');
  await lake.load('grown', await file('more.jsonl', '{"a": 1, "b": {"c": [0.5]}}\n'), { schema: 'merge' });
  expect(await rows('SELECT * FROM grown')).toEqual([{ a: 1, b: { c: [0.5] } }]);
});

test('a merged field that holds only [] stays [], whether it is loaded or appended', async () => {
  await lake.sql('CREATE TABLE tagged (n INT)');
  const table = await lake.table('tagged');
  await lake.load('tagged', await file('tags.jsonl', '{"n": 1, "a": []}'), { schema: 'merge' });
  await table.append([{ n: 2, b: [], s: { l: [] } }], { schema: 'merge' });
  await table.append([{ n: 3, a: ['x'], b: ['y'], s: { l: ['z'] } }], { schema: 'merge' });
  expect(await rows('FROM tagged ORDER BY n')).toEqual([
    { n: 1, a: [], b: null, s: null },
    { n: 2, a: null, b: [], s: { l: [] } },
    { n: 3, a: ['x'], b: ['y'], s: { l: ['z'] } },
  ]);
});

test("a new table keeps nanoseconds, and reads a time without an offset in the call's zone", async () => {
  const path = await file('fine.csv', 'at\n2024-01-31T10:00:00.1234567Z\n2024-01-31 11:00:00.7654321\n');
  await lake.session({ timeZone: 'Europe/Oslo' }).load('fine', path);
  expect(await rows('SELECT epoch_ns("at") AS n FROM fine ORDER BY n')).toEqual([
    { n: 1706695200123456700n },
    { n: 1706695200765432100n },
  ]);
});

test('LOAD DATA reads from the store, and reaches no local file', async () => {
  await backend.fs.write('inbox/1.txt', Buffer.from('1:x\nbad:y\n'), 'create');
  await lake.sql('CREATE TABLE inbox_rows (a INT, b STRING)');
  const load = (path, more) =>
    lake.sql(
      `LOAD DATA INPATH '${path}' INTO TABLE inbox_rows OPTIONS ('DELIMITER' = ':', 'header' = 'false', ${more})`,
    );
  await load(backend.fs.url('inbox'), "'bad_records_action' = 'force'");
  expect(await rows('SELECT * FROM inbox_rows ORDER BY b')).toEqual([
    { a: 1, b: 'x' },
    { a: null, b: 'y' },
  ]);

  const denied = { code: 'PERMISSION_DENIED' };
  await expect(load(await file('local.txt', '2:z\n'), "'trim' = 'true'")).rejects.toMatchObject(denied);
  const redirect = `'bad_records_action' = 'redirect', 'Bad_Record_Path' = '${join(folder, 'rejects')}'`;
  await expect(load(backend.fs.url('inbox'), redirect)).rejects.toMatchObject(denied);
  expect(await readdir(folder)).not.toContain('rejects');
});

test('COPY FROM is LOAD DATA, under the same rules', async () => {
  await backend.fs.write('in/copied.txt', Buffer.from('a:b\n1:NA\n'), 'create');
  await lake.sql("COPY copied FROM 'memory://in/copied.txt' (FORMAT csv, HEADER, DELIM ':', NULL 'NA', TYPES 'a INT')");
  expect(await rows('FROM copied')).toEqual([{ a: 1, b: null }]);
  const local = await file('copied.csv', 'a\n2\n');
  await expect(lake.sql(`COPY copied FROM '${local}'`)).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
});

test.each([
  ['sales/_delta_log/00000000000000000000.json', 'a Delta Lake table'],
  ['metadata/00001-5f.metadata.json', 'an Iceberg table'],
  ['.hoodie/hoodie.properties', 'a Hudi table'],
  ['_spark_metadata/0', 'the output of a Spark stream'],
  ['Metadata/tablestatus', 'a Varve or CarbonData table'],
  ['Part0/Segment_eaa4c27d-8417-4504-800a-de26f04bf347/part-0.csv', 'a Varve or CarbonData table'],
  ['_backup/_delta_log/00000000000000000000.json', undefined],
])('a folder with %s is refused if that makes it a table', async (sign, kind) => {
  const local = await mkdtemp(join(folder, 'table-'));
  const stored = local.slice(folder.length + 1);
  for (const path of ['part-0.csv', sign]) {
    await mkdir(dirname(join(local, path)), { recursive: true });
    await writeFile(join(local, path), 'n\n1\n');
    await backend.fs.write(`${stored}/${path}`, Buffer.from('n\n1\n'), 'create');
  }
  for (const path of [local, `memory://${stored}`]) {
    const outcome = await lake.load('parts', path).catch((error) => error);
    expect(outcome).toMatchObject(kind ? { code: 'UNSUPPORTED', message: expect.stringContaining(kind) } : { rows: 1 });
  }
});

test('no part of a table is loaded or added, since its files still hold the deleted rows', async () => {
  await lake.sql(
    'CREATE TABLE origin AS FROM range(5) r(n); DELETE FROM origin WHERE n > 1; CREATE TABLE copy (n BIGINT)',
  );
  const { path } = (await listAll(backend.fs, 'default/origin/Fact')).find((info) => info.path.endsWith('.parquet'))!;
  const refusal = { code: 'UNSUPPORTED', message: expect.stringContaining('memory://default/origin holds a Varve') };
  for (const part of [path, dirname(path), 'default/origin/Fact/**/*.parquet'])
    await expect(lake.load('copy', `memory://${part}`)).rejects.toMatchObject(refusal);

  await backend.fs.write('delta/_delta_log/00000000000000000000.json', Buffer.from('{}'), 'create');
  await backend.fs.write('delta/p=1/0.parquet', await backend.fs.read(path), 'create');
  await expect(lake.sql("ALTER TABLE copy ADD SEGMENT OPTIONS ('path' = 'memory://delta/p=1')")).rejects.toMatchObject({
    code: 'UNSUPPORTED',
    message: expect.stringContaining('memory://delta holds a Delta Lake'),
  });
});

test.each([`1 AS "É", 2 AS "é"`, `{"É": 1, "é": 2} AS s`])(
  'a load that cannot create its table from SELECT %s names the columns that clash',
  async (columns) => {
    await lake.sql(`COPY (SELECT ${columns}) TO 'memory://out/clash.parquet' (OVERWRITE)`);
    await expect(lake.load('clash', 'memory://out/clash.parquet')).rejects.toMatchObject({
      code: 'ALREADY_EXISTS',
      message: expect.stringContaining('"é" is the same'),
    });
  },
);
