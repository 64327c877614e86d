import { existsSync } from 'node:fs';
import { readFile, symlink, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { memoryBackend } from '@varve/fs-memory';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { pyarrow } from '../../../foreign/test/pyarrow-files.js';
import { findInputs } from '../../src/load/files/find.js';
import { failure, table, useLoader } from './loader.js';

const { load, loadPath, save, sql } = useLoader();
const confined = useLoader({ confineTo: [] });

describe('finding files', () => {
  const NAMES = [
    'a.csv',
    'b.tsv',
    '[a].csv',
    'x (2)/c.csv',
    'x (2)/y/d.csv',
    '.hidden',
    '_SUCCESS',
    '_temporary/e.csv',
    'a.csv.crc',
  ];
  const CASES = [
    ['', ['[a].csv', 'a.csv', 'b.tsv', 'x (2)/c.csv', 'x (2)/y/d.csv']],
    ['*.csv', ['[a].csv', 'a.csv']],
    ['?.{csv,tsv}', ['a.csv', 'b.tsv']],
    ['**/[cde].csv', ['x (2)/c.csv', 'x (2)/y/d.csv']],
    ['* (2)/*', ['x (2)/c.csv']],
    ['[a].csv', ['[a].csv']],
    ['_SUCCESS', ['_SUCCESS']],
  ];

  test.each(CASES)('%j on disk', async (pattern, expected) => {
    const folder = await save(Object.fromEntries(NAMES.map((name) => [name, 'a\n1\n'])));
    await symlink(folder, join(folder, 'loop'));
    for (const path of [join(folder, pattern), `${pathToFileURL(folder)}/${pattern.replace(' ', '%20')}`])
      expect((await findInputs([path], { mount: undefined })).map(({ name }) => relative(folder, name))).toEqual(
        expected,
      );
  });

  test.each(CASES)('%j in a store', async (pattern, expected) => {
    const backend = memoryBackend();
    for (const name of NAMES) await backend.fs.write(`in/${name}`, Buffer.from(`name\n${name}\n`), 'create');
    const { column } = await loadPath(`${backend.fs.url('in')}/${pattern}`, {
      mount: async (url) => backend.mount(url),
    });
    expect(column.toSorted()).toEqual(expected);
  });

  test('a link to a folder neither doubles its files nor hides them from a glob', async () => {
    const folder = await save({ 'real/a.csv': 'a\n1\n' });
    await symlink(join(folder, 'real'), join(folder, 'latest'));
    for (const pattern of ['', '*/a.csv', 'r*/a.csv'])
      expect((await loadPath(join(folder, pattern))).column).toEqual(['1']);
  });

  test.each(['missing.csv', '*.json', ''])('%j finds nothing', async (pattern) => {
    const path = join(await save({ _SUCCESS: '' }), pattern);
    await expect(loadPath(path)).rejects.toMatchObject(failure('NOT_FOUND', path));
  });

  test('in memory, whose URLs have no bucket', async () => {
    const { fs, mount } = memoryBackend();
    for (const path of ['a.csv', 'b.csv', 'day1/c.csv']) await fs.write(path, Buffer.from('n\n1\n'), 'create');
    const names = async (url) =>
      (await findInputs([url], { mount: async (at) => mount(at) })).map(({ name }) => name.slice('memory://'.length));
    expect(await names('memory://a.csv')).toEqual(['a.csv']);
    expect(await names('memory://*.csv')).toEqual(['a.csv', 'b.csv']);
    expect(await names('memory://day?/*.csv')).toEqual(['day1/c.csv']);
    expect(await names('memory://day1')).toEqual(['day1/c.csv']);

    await fs.write('_delta_log/00000000000000000000.json', Buffer.from('{}'), 'create');
    for (const url of ['memory://a.csv', 'memory://*.csv', 'memory://day1'])
      await expect(names(url)).rejects.toMatchObject(failure('UNSUPPORTED', 'memory:// holds a Delta Lake table'));
  });
});

describe.each([
  ['_delta_log/00000000000000000000.json', 'a Delta Lake table'],
  ['metadata/v1.metadata.json', 'an Iceberg table'],
  ['.hoodie/hoodie.properties', 'a Hudi table'],
  ['snapshot/snapshot-1', 'a Paimon table'],
  ['_spark_metadata/0', 'the output of a Spark stream'],
  ['Metadata/tablestatus', 'a Varve or CarbonData table'],
])('part of a table with %s', (sign, kind) => {
  const files = { [`t/${sign}`]: '{}', 't/data/p=1/a.csv': 'a\n1\n', 'plain/b.csv': 'a\n2\n' };
  const PARTS = ['t/data', 't/data/p=1/', 't/data/p=1/a.csv', 't/**/*.csv', '*/*/*/*.csv'];

  test('is refused on disk, also through a link', async () => {
    const folder = await save(files);
    await symlink(join(folder, 't/data'), join(folder, 'link'));
    for (const part of [...PARTS, 'link'])
      await expect(loadPath(join(folder, part))).rejects.toMatchObject(
        failure('UNSUPPORTED', `${folder}/t holds ${kind}`),
      );
    expect((await loadPath(join(folder, '*/b.csv'))).column).toEqual(['2']);
  });

  test('is refused in a store', async () => {
    const { fs, mount } = memoryBackend();
    for (const [name, text] of Object.entries(files)) await fs.write(`in/${name}`, Buffer.from(text), 'create');
    const run = (part) => loadPath(`${fs.url('in')}/${part}`, { mount: async (url) => mount(url) });
    for (const part of PARTS)
      await expect(run(part)).rejects.toMatchObject(failure('UNSUPPORTED', `${fs.url('in/t')} holds ${kind}`));
    expect((await run('*/b.csv')).column).toEqual(['2']);
  });
});

test('files of several forms are matched by column name', async () => {
  const target = table({ a: 'int', b: { type: 'int', default: '9' } });
  const csv = { '1.csv': 'a,b\n1,2\n', '2.csv': 'B;A\r\n4;3\r\n', '3.csv': 'a\n5\n' };
  const rows = [
    ['1', '2'],
    ['3', '4'],
    ['5', '9'],
  ];
  expect(await loadPath(await save(csv), { target })).toMatchObject({ rows, reads: ['fast'] });
  expect((await loadPath(await save({ ...csv, '4.json': '[{"a": 7}]' }), { target })).rows).toEqual([
    ...rows,
    ['7', '9'],
  ]);
});

test.each([
  ['csv', 'a\n1\n'],
  ['json', '{"a": 1}'],
])('column=value folders of %s give columns', async (extension, content) => {
  const folder = await save({
    [`n=1/s=a%2Fb/0.${extension}`]: content,
    [`n=2/s=__HIVE_DEFAULT_PARTITION__/0.${extension}`]: content,
  });
  expect(await loadPath(folder)).toMatchObject({
    types: { n: 'BIGINT' },
    rows: [
      ['1', '1', 'a/b'],
      ['1', '2', null],
    ],
  });
});

describe('Parquet', () => {
  async function parquet(queries) {
    const folder = await save();
    for (const [name, query] of Object.entries(queries))
      await sql(`COPY (${query}) TO '${join(folder, name)}' (FORMAT parquet)`);
    return folder;
  }

  test('files are known by content, and matched by column name', async () => {
    const folder = await parquet({ 1: 'SELECT 1 a, 2 b', 2: "SELECT 20::BIGINT B, 10 a, 'x' c" });
    expect(await loadPath(folder)).toMatchObject({
      types: { b: 'BIGINT' },
      rows: [
        ['1', '2', null],
        ['10', '20', 'x'],
      ],
    });
  });

  test('a common type never rounds', async () => {
    const folder = await parquet({ 1: 'SELECT 0.5::DOUBLE a', big: 'SELECT 9007199254740993 a' });
    await expect(loadPath(folder)).rejects.toMatchObject(failure('BAD_VALUE', 'big, row 1', '9007199254740993'));
  });

  test('a partitioned folder keeps its partition columns', async () => {
    const folder = await save();
    await sql(
      `COPY (SELECT i, i % 2 p, '0' || i z FROM range(2) t(i)) TO '${folder}' (FORMAT parquet, PARTITION_BY (p, z))`,
    );
    expect(await loadPath(folder)).toMatchObject({
      types: { p: 'BIGINT', z: 'STRING' },
      rows: [
        ['0', '0', '00'],
        ['1', '1', '01'],
      ],
    });
  });

  test('a bad record fails with its row, or is left out', async () => {
    const folder = await parquet({
      'in.parquet': "SELECT unnest([1, 300]) n, [0.1234567890123456789] l, '\\xFF'::BLOB b",
    });
    const request = { target: table({ n: 'tinyint' }), merge: true };
    await expect(loadPath(folder, request)).rejects.toMatchObject(
      failure('BAD_VALUE', 'in.parquet, row 2', '"n"', '300'),
    );
    const loaded = await loadPath(folder, { ...request, options: { bad_records_action: 'ignore' } });
    expect(loaded).toMatchObject({ rows: [['1', '[0.1234567890123456789]', '\\xFF']], badRecords: 1 });
  });

  test.each([
    ['cut off', (bytes) => bytes.subarray(0, -9), 'BAD_FILE', 'footer is missing'],
    ['with a damaged footer', (bytes) => bytes.fill(0xff, bytes.length - 200, bytes.length - 8), 'BAD_FILE', 'damaged'],
    ['with damaged pages', (bytes) => bytes.fill(0xff, 5, 40), 'BAD_FILE', 'damaged'],
    ['that is text', () => 'a,b\n1,2\n', 'BAD_FILE', 'not a Parquet file'],
    [
      'with a name twice',
      (bytes) => Buffer.from(bytes.toString('latin1').replaceAll('emqid', 'EMPID'), 'latin1'),
      'SCHEMA_MISMATCH',
      'two columns',
    ],
  ])('a file %s gives one clear error', async (_, spoil, code, part) => {
    const path = join(await parquet({ 'in.parquet': 'SELECT i empid, i emqid FROM range(50) t(i)' }), 'in.parquet');
    await writeFile(path, spoil(await readFile(path)));
    await expect(loadPath(path)).rejects.toMatchObject(failure(code, 'in.parquet', part));
  });

  test.each([
    ['WIDE_DECIMAL', 'UNSUPPORTED', 'DECIMAL(40,0)'],
    ['INT96_NANOS_AND_FAR', 'UNSUPPORTED', 'No type holds both'],
    ['KEY_TWICE', 'BAD_FILE', 'a key twice'],
    ['NESTED_KEY_TWICE', 'BAD_FILE', 'a key twice'],
  ])('%s, which DuckDB would misread, is refused', async (name, code, part) => {
    await expect(load(pyarrow[name], { name: 'in.parquet' })).rejects.toMatchObject(failure(code, 'in.parquet', part));
  });

  test('INT96 loses no digit unasked', async () => {
    const request = { name: 'in.parquet', target: table({ v: 'timestamp' }) };
    await expect(load(pyarrow.INT96_NANOS, request)).rejects.toMatchObject(
      failure('BAD_VALUE', '.123456789', 'round_times'),
    );
    const rounded = await load(pyarrow.INT96_NANOS, { ...request, options: { round_times: 'true' } });
    expect(rounded.column).toEqual(['2024-01-31 10:00:00.123457']);
    expect((await load(pyarrow.INT96_FAR, request)).column).toEqual(['9999-12-31 00:00:00']);
  });

  test('a column whose type a table lacks takes one that loses nothing', async () => {
    const folder = await parquet({
      a: "SELECT INTERVAL '1 month 2 days 3.5 seconds' i, [INTERVAL 1 DAY] l, 'POINT(1 2)'::GEOMETRY g",
    });
    const { types, rows, schema } = await loadPath(folder);
    expect(types).toEqual({ i: 'STRING', l: 'ARRAY<STRING>', g: 'BINARY' });
    const back = await sql(`SELECT '${rows[0][0]}'::INTERVAL::VARCHAR, st_geomfromwkb('${rows[0][2]}'::BLOB)::VARCHAR`);
    expect(await back.getRowsJS()).toEqual([['1 month 2 days 00:00:03.5', 'POINT (1 2)']]);
    expect((await loadPath(folder, { target: schema })).rows).toEqual(rows);
  });

  test('the option types converts without rounding', async () => {
    const folder = await parquet({ a: 'SELECT 19.99::DOUBLE price, 1 n' });
    const loaded = await loadPath(folder, { options: { types: 'price DECIMAL(6,2)' } });
    expect(loaded).toMatchObject({ types: { price: 'DECIMAL(6,2)', n: 'INT' }, rows: [['19.99', '1']] });
    await expect(loadPath(folder, { options: { types: 'price INT' } })).rejects.toMatchObject(
      failure('BAD_VALUE', '19.99'),
    );
  });

  test('a valid file that the engine cannot read is not called damaged', async () => {
    const columnData = [{ name: 'v', type: 'INT32' as const, data: [1] }];
    const file = parquetWriteBuffer({ columnData, codec: 'LZO', compressors: { LZO: (bytes) => bytes } });
    await expect(load(new Uint8Array(file), { name: 'in.parquet' })).rejects.toMatchObject(
      failure('UNSUPPORTED', 'LZO'),
    );
  });

  test('a confined engine loads files from outside its folders', async () => {
    expect((await confined.loadPath(await parquet({ 'a[1].parquet': 'SELECT 1 a' }))).rows).toEqual([['1']]);
    expect(await confined.load('a,b\n1,2\n')).toMatchObject({ rows: [['1', '2']], reads: ['fast'] });
    expect((await confined.load('{"a": 1}')).rows).toEqual([['1']]);
  });
});

const SHARED = fileURLToPath(new URL('../../../../../shared/data', import.meta.url));

describe.skipIf(!existsSync(SHARED))('files from other writers (left out where ../shared/data is absent)', () => {
  const sum = (values) => values.reduce((total, value) => total + Number(value), 0);
  const shared = (name, request?) => loadPath(join(SHARED, 'parquet', `${name}.parquet`), request);

  test.each([
    ['alltypes_plain*', 10, { timestamp_col: 'TIMESTAMP', string_col: 'BINARY' }],
    ['int32_decimal', 24, { value: 'DECIMAL(4,2)' }, 300],
    ['fixed_length_decimal', 24, { value: 'DECIMAL(25,2)' }, 300],
    ['*_decimal', 48, { value: 'DECIMAL(25,2)' }, 600],
    ['nested_lists.snappy', 3, { a: 'ARRAY<ARRAY<ARRAY<STRING>>>' }],
    ['nested_maps.snappy', 6, { a: 'MAP<STRING, MAP<INT, BOOLEAN>>' }],
    ['nan_in_stats', 2, { x: 'DOUBLE' }, NaN],
    ['concatenated_gzip_members', 513, { long_col: 'DECIMAL(20,0)' }, 131841],
  ])('%s', async (name, count, types, total?) => {
    const created = await shared(name);
    expect([created.rows.length, created.types]).toMatchObject([count, types]);
    if (total !== undefined) expect(sum(created.column)).toBe(total);
    expect((await shared(name, { target: created.schema })).rows).toEqual(created.rows);
  });

  test('binary_as_string reads bare binary as text', async () => {
    expect((await shared('alltypes_plain', { options: { binary_as_string: 'true' } })).types.string_col).toBe('STRING');
  });

  test('the weather', async () => {
    const { rows, reads, notices } = await loadPath(join(SHARED, 'weather.csv'));
    const rain = (city) => sum(rows.filter((row) => row[0] === city).map((row) => row[2])).toFixed(1);
    expect([rows.length, rain('Seattle'), rain('New York'), reads, notices]).toEqual([
      2922,
      '4426.0',
      '4178.6',
      ['fast'],
      [],
    ]);
  });
});
