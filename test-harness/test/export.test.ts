import { mkdir, open as openFile, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { intercept, listAll, VarveError, type Backend } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { open } from '@varve/lake';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratchFolder } from '../src/backends.js';

async function exporter(options: Parameters<typeof open>[1] = {}, backend: Backend = memoryBackend()) {
  const lake = await open(backend, { allowLocations: ['memory://'], ...options });
  onTestFinished(() => lake.close());
  return {
    lake,
    rows: async (text: string) => (await lake.sql(text)).rows,
    text: async (path: string) => Buffer.from(await backend.fs.read(path)).toString(),
    paths: async (folder: string) => (await listAll(backend.fs, folder)).map(({ path }) => path),
    refuses: (text: string, code: string, words = '') =>
      expect(lake.sql(text)).rejects.toMatchObject({ code, message: expect.stringContaining(words) }),
  };
}

const COLUMNS: Record<string, string[]> = {
  BOOLEAN: ['true', 'false'],
  TINYINT: ['-128', '127'],
  SMALLINT: ['-32768', '1'],
  INT: ['2147483647', '0'],
  BIGINT: ['9007199254740993', '-9223372036854775808'],
  FLOAT: ['0.1', "'NaN'", "'-Infinity'"],
  DOUBLE: ['1.234', "'Infinity'", '1e300', "'-0.0'"],
  'DECIMAL(38,9)': ['12345678901234567890.123456789', '-0.5'],
  STRING: ["''", `' a,"b"\n\\ é😀 '`, "'NULL'", "'=1+1'", "'007'"],
  BINARY: ["'\\xFF\\x5C\\x00a'::BLOB", "''::BLOB"],
  DATE: ["'2024-02-29'", "'0001-01-01'"],
  TIMESTAMP: ["'2024-01-31 10:00:00.123456'", "'1969-12-31 23:59:59.5'"],
  TIMESTAMPTZ: ["'1850-01-01 00:00:00Z'", "'2024-10-27 00:30:00.000001Z'"],
  TIMESTAMP_NS: ["'2024-01-31 10:00:00.123456789'"],
  TIMESTAMPTZ_NS: ["'2024-01-31 10:00:00.123456789Z'"],
  TIME: ["'23:59:59.999999'"],
  UUID: ["'7b4bd565-9de9-4f84-b89e-72831a79acde'"],
  JSON: [`'{"a":[1,null],"b":9007199254740993}'`, "'[]'"],
  'STRING[]': ["['a,b', NULL, 'NULL', '', '\"']", '[]'],
  'DOUBLE[]': ["[0.1, 'NaN'::DOUBLE, NULL]"],
  'MAP(INT, TIMESTAMPTZ)': ["MAP {1: '1850-01-01 00:00:00Z'::TIMESTAMPTZ, 2: NULL}", 'MAP {}'],
  'STRUCT(m DECIMAL(30,20), b BINARY, f FLOAT)': ["{m: 1.10000000000000000001, b: '\\xFF'::BLOB, f: 0.1::FLOAT}"],
};
const DEFINITION = Object.keys(COLUMNS).map((type, at) => `c${at} ${type}`);

describe('an exported table loads back equal', () => {
  test.each([
    ['t.parquet', ''],
    ['t.csv', '(RAW)'],
    ['t.tsv.gz', '(RAW)'],
    ['t.jsonl.zst', ''],
    ['t.json', '(ARRAY)'],
    ['parts', '(PARTITION_BY (c8, c0, c12), COMPRESSION zstd)'],
    ['parts', '(FORMAT csv, RAW, PARTITION_BY c10)'],
    ['parts', '(FORMAT json, PARTITION_BY (c8))'],
  ])('from %s %s, with every type', async (name, options) => {
    const { lake, rows } = await exporter({ timeZone: 'Europe/Oslo' });
    const values = [0, 1, 2, 3, 4, 5].map((n) => `(${n}, ${Object.values(COLUMNS).map((all) => all[n] ?? 'NULL')})`);
    await lake.sql(`CREATE TABLE t (n INT, ${DEFINITION}); CREATE TABLE u (n INT, ${DEFINITION})`);
    for (const row of values) await lake.sql(`INSERT INTO t VALUES ${row}`);
    expect(await lake.sql(`COPY t TO 'memory://out/${name}' ${options}`)).toMatchObject({ rowsAffected: 6 });
    await lake.load('u', `memory://out/${name}`);
    expect(await rows('FROM u ORDER BY n')).toEqual(await rows('FROM t ORDER BY n'));
    if (!/parquet|zstd/.test(name + options)) return;
    await lake.load('fresh', `memory://out/${name}`);
    expect(await rows('DESCRIBE fresh')).toEqual(await rows('DESCRIBE t'));
  });

  test.each([
    ['a STRING', "('x'), (NULL), (''), ('y'), (NULL)", 3],
    ['a STRING, b INT', "('x', NULL), (NULL, NULL), ('', 2)", 1],
  ])('from JSON if it has empty rows, of which CSV warns: %s', async (columns, values, blanks) => {
    const { lake, rows } = await exporter();
    await lake.sql(`CREATE TABLE t (${columns}); CREATE TABLE u (${columns}); INSERT INTO t VALUES ${values}`);
    await lake.sql("COPY t TO 'memory://out/t.json'; COPY u FROM 'memory://out/t.json'");
    expect(await rows('FROM u')).toEqual(await rows('FROM t'));
    const { warnings } = await lake.sql("COPY t TO 'memory://out/t.csv'");
    expect(warnings).toEqual([expect.stringContaining(`empty in ${blanks} of the rows`)]);
  });
});

test('a query may have parameters, time travel, repeated names, and types that no table has', async () => {
  const { lake, rows, text } = await exporter();
  await lake.sql('CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (9007199254740993); DELETE FROM t');
  await lake.sql(
    "COPY (SELECT sum(n) AS a, ? AS a, INTERVAL 1 MICROSECOND AS i FROM t VERSION AS OF 1) TO 'memory://out/q.parquet'",
    ['x'],
  );
  await lake.load('q', 'memory://out/q.parquet');
  expect(await rows('FROM q')).toEqual([{ a: '9007199254740993', a_1: 'x', i: '00:00:00.000001' }]);
  await lake.sql("COPY q (a_1) TO 'memory://out/q' (FORMAT csv, HEADER false); COPY t TO 'memory://out/none.csv'");
  expect([await text('out/q'), await text('out/none.csv')]).toEqual(['x\n', 'n\n']);
});

test('text stays text in a spreadsheet, with a warning, unless RAW is given', async () => {
  const { lake, text } = await exporter();
  const query = `(SELECT unnest(['=1+1', ' @x', '-5', '＋a', 'a=b']) AS "=h", -1 AS n)`;
  const { warnings } = await lake.sql(`COPY ${query} TO 'memory://out/a.csv'`);
  expect(await text('out/a.csv')).toBe("'=h,n\n'=1+1,-1\n' @x,-1\n-5,-1\n'＋a,-1\na=b,-1\n");
  expect(warnings).toEqual([expect.stringMatching(/4 of the cells.*RAW/)]);
  expect((await lake.sql(`COPY ${query} TO 'memory://out/b.csv' (RAW)`)).warnings).toEqual([]);
  expect(await text('out/b.csv')).toMatch(/^=h,n\n=1\+1,/);
});

describe('what is at the target', () => {
  const FAILING = "(SELECT range % 2 AS k, if(range = 9000, error('late'), 1) AS v FROM range(10000))";

  test('a file is replaced only with OVERWRITE, and only by a whole one', async () => {
    const { lake, text, paths, refuses } = await exporter();
    await refuses(`COPY ${FAILING} TO 'memory://out/a.csv'`, 'QUERY_FAILED', 'late');
    expect(await paths('out')).toEqual([]);
    await lake.sql("COPY (SELECT 1 AS n) TO 'memory://out/a.csv'");
    await refuses("COPY (SELECT 2 AS n) TO 'memory://out/a.csv'", 'ALREADY_EXISTS', 'OVERWRITE');
    await refuses(`COPY ${FAILING} TO 'memory://out/a.csv' (OVERWRITE)`, 'QUERY_FAILED');
    expect(await text('out/a.csv')).toBe('n\n1\n');
    await lake.sql("COPY (SELECT 2 AS n) TO 'memory://out/a.csv' (OVERWRITE)");
    expect(await text('out/a.csv')).toBe('n\n2\n');
    await refuses("COPY (SELECT 2 AS n) TO 'memory://out' (FORMAT csv, OVERWRITE)", 'INVALID_ARGUMENT', 'is a folder');
    await refuses("COPY (SELECT 2 AS n) TO 'memory://out/' (OVERWRITE)", 'ALREADY_EXISTS', 'no export wrote');
  });

  test('a folder is replaced whole, and stays as it was if a file cannot be stored', async () => {
    const inner = memoryBackend();
    const full = new VarveError('STORAGE_FULL', 'The store is full.');
    const mount = (url: string) =>
      intercept(inner.mount(url)!, (call, proceed) =>
        call.method === 'write' && call.path.startsWith('k=9') ? Promise.reject(full) : proceed(),
      );
    const { lake, paths, refuses } = await exporter({}, { ...inner, mount });
    const copy = (keys: string, more = '') =>
      `COPY (SELECT unnest(${keys}) AS k, 0 AS v) TO 'memory://out' (PARTITION_BY (k)${more})`;
    await lake.sql(copy('[1, 2]'));
    await refuses(copy('[3]'), 'ALREADY_EXISTS', 'OVERWRITE');
    await refuses(copy('[1, 3, 9]', ', OVERWRITE'), 'STORAGE_FULL');
    expect(await paths('out')).toEqual(['out/k=1/data_0.parquet', 'out/k=2/data_0.parquet']);
    await lake.sql(copy('[2, 3]', ', OVERWRITE'));
    expect((await paths('out')).map((path) => path.split('/')[1])).toEqual(['k=2', 'k=3']);
  });

  test('an upload that is sent again and meets its own file succeeds, and a folder never ends in a dot', async () => {
    const inner = memoryBackend();
    const mount = (url: string) =>
      intercept(inner.mount(url)!, (call, proceed) => (call.method === 'write' ? proceed().then(proceed) : proceed()));
    const { lake, rows, paths } = await exporter({}, { ...inner, mount });
    await lake.sql(`COPY (SELECT 'Inc.' AS k, 0 AS v) TO 'memory://out' (PARTITION_BY (k), WRITE_PARTITION_COLUMNS false);
      CREATE FOREIGN TABLE f LOCATION 'memory://out'`);
    expect(await paths('out')).toEqual(['out/k=Inc%2E/data_0.parquet']);
    expect(await rows('FROM f')).toEqual([{ k: 'Inc.', v: 0 }]);
  });

  test('a table or catalog is never written into, also through a link', async () => {
    const folder = await scratchFolder();
    const lake = await open(join(folder, 'lake'), { allowLocalFiles: true });
    onTestFinished(() => lake.close());
    await lake.sql('CREATE TABLE t AS SELECT 1 AS n');
    await symlink(join(folder, 'lake/default/t'), join(folder, 'link'));
    await mkdir(join(folder, 'delta/_delta_log'), { recursive: true });
    await writeFile(join(folder, 'delta/_delta_log/00000000000000000000.json'), '{}');
    const targets = [
      'lake/default/t/',
      'lake/_catalog/state.json',
      'link/Fact/a',
      'delta/a',
      'delta/_delta_log/1.json',
    ];
    for (const target of targets) {
      await expect(lake.sql(`COPY t TO '${folder}/${target}' (FORMAT csv, OVERWRITE)`), target).rejects.toThrow(
        'belongs to a table or a catalog',
      );
    }
    await lake.sql(`COPY t TO '${folder}/new folder/a%20[1].csv'`);
    expect(await readdir(join(folder, 'new folder'))).toEqual(['a%20[1].csv']);
    expect(await readFile(join(folder, 'new folder/a%20[1].csv'), 'utf8')).toBe('n\n1\n');
  });
});

test('an export obeys allowLocations and readOnly, and names a bad option', async () => {
  const folder = await scratchFolder();
  const { lake, refuses, paths } = await exporter({ allowLocations: ['memory://out', join(folder, 'in')] });
  const copy = (target: string, options = '') => `COPY (SELECT 1 AS n) TO '${target}' ${options}`;
  for (const target of ['memory://other/a.csv', 'memory://out/../a.csv', join(folder, 'a.csv')])
    await refuses(copy(target), 'PERMISSION_DENIED');
  await lake.sql(copy(join(folder, 'in/a.csv')));
  await expect(lake.sql(copy('memory://out/a.csv'), [], { readOnly: true })).rejects.toMatchObject({
    code: 'PERMISSION_DENIED',
  });
  await refuses(copy('memory://out/a.txt'), 'INVALID_ARGUMENT', 'FORMAT');
  await refuses(copy('memory://out/a.csv', '(OVERWITE)'), 'INVALID_ARGUMENT', 'overwrite');
  await refuses(copy('memory://out/a.csv', '(COMPRESSION snappy)'), 'INVALID_ARGUMENT', 'gzip');
  await refuses(copy('memory://out/a', '(PARTITION_BY (m))'), 'UNKNOWN_COLUMN');
  const deep = `${'['.repeat(30)}0.5::DOUBLE${']'.repeat(30)}`;
  await refuses(`COPY (SELECT ${deep}) TO 'memory://out/a.json'`, 'LIMIT_EXCEEDED', '10 lists');
  expect(await paths('out')).toEqual([]);
});

test.each([
  ['t.jsonl', ''],
  ['t.json.gz', '(ARRAY)'],
  ['t.csv', ''],
  ['parts', '(FORMAT json, PARTITION_BY k, WRITE_PARTITION_COLUMNS false)'],
])('%s %s keeps every digit of the numbers in a JSON value', async (name, options) => {
  const { lake, rows } = await exporter();
  const value = String.raw`'{"wei":0.12345678901234567890123,"price":1.10,"note":"é \\\" ,]"}'::JSON`;
  await lake.sql(`CREATE TABLE t AS SELECT i AS n, 'a,"' || i // 2 AS k, if(i < 2, ${value}, NULL) AS j, [j] AS l,
    {j: j} AS s, MAP {'j': j} AS m FROM range(3) r(i)`);
  await lake.sql(`CREATE TABLE u AS FROM t LIMIT 0; COPY t TO 'memory://out/${name}' ${options}`);
  await lake.load('u', `memory://out/${name}`);
  const asText = (table: string) => rows(`SELECT COLUMNS(*)::VARCHAR FROM ${table} ORDER BY n`);
  expect(await asText('u')).toEqual(await asText('t'));
});

test('a JSON value of several lines is exported on one', async () => {
  const { lake, text } = await exporter();
  await lake.sql(`COPY (SELECT 1 AS n, '{\n "a b": [1.50,\r\n]\n}'::JSON AS j) TO 'memory://out/t.jsonl'`);
  expect(await text('out/t.jsonl')).toBe('{"n":1,"j":{"a b":[1.50]}}\n');
});

test.each([
  's3://key:hunter2/more@bucket/t.csv',
  's3://bucket/t.csv?X-Amz-Signature=hunter2',
  'az://container/t.csv?sv=1&sig=hunter2',
  'gs://bucket/t.csv?X-Goog-Signature=hunter2',
  'https://user:hunter2@127.0.0.1/t.csv',
  'memory://out/t.csv?sig=hunter2',
])('the credential in %s is refused, and not repeated', async (url) => {
  const { lake } = await exporter();
  await lake.sql('CREATE TABLE t (n INT)');
  const calls = [`COPY t TO '${url}'`, `COPY t TO '${url}' (FORMAT csv)`, `COPY t FROM '${url}'`].map(
    (text) => () => lake.sql(text),
  );
  // Only a load from memory stays on this machine, should the check ever fail.
  for (const call of url.startsWith('memory:') ? [...calls, () => lake.load('t', url)] : calls) {
    const error = await call().catch((failure: unknown) => failure);
    expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringContaining('credential') });
    expect(inspect(error)).not.toContain('hunter2');
  }
});

test.each(['', '(ARRAY)'])('JSON %s spells every other type alike, with a JSON column or without', async (options) => {
  const { lake, text } = await exporter({ timeZone: 'Europe/Oslo' });
  const items = Object.entries(COLUMNS).flatMap(([type, all], at) =>
    type === 'JSON' ? [] : all.map((value, n) => `CAST(${value} AS ${type}) AS c${at}_${n}`),
  );
  await lake.sql(`COPY (SELECT ${items} FROM range(2)) TO 'memory://out/plain.json' ${options}`);
  await lake.sql(`COPY (SELECT ${items}, NULL::JSON AS j FROM range(2)) TO 'memory://out/with.json' ${options}`);
  expect((await text('out/with.json')).replaceAll(',"j":null', '')).toBe(await text('out/plain.json'));
});

test('a flush that fails while the file is written fails the export, and leaves no file', async () => {
  const folder = await scratchFolder();
  const { lake } = await exporter({ allowLocations: [folder] });
  const handle = await openFile(import.meta.filename);
  await handle.close();
  const flushes = vi.spyOn(Object.getPrototypeOf(handle), 'datasync');
  flushes.mockRejectedValue(Object.assign(new Error('EIO: i/o error'), { code: 'EIO' }));
  onTestFinished(() => flushes.mockRestore());
  const exporting = (rows: number) =>
    lake.sql(`COPY (SELECT md5(range::VARCHAR) FROM range(${rows})) TO '${folder}/new/t.parquet'`);

  await expect(exporting(20_000_000)).rejects.toMatchObject({
    code: 'STORAGE_FAILED',
    message: expect.stringContaining('flush'),
  });
  expect(await readdir(folder)).toEqual([]);
  flushes.mockRestore();
  expect(await exporting(1_000_000)).toMatchObject({ rowsAffected: 1_000_000 });
});
