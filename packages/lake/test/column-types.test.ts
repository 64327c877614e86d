import { parquetMetadata } from 'hyparquet';
import { expect, test } from 'vitest';
import { freshLake } from './fixture.js';

const [LOW, HIGH] = ['7fffffff-0000-4000-8000-00000000000a', '80000000-0123-4567-89ab-cdef01234567'];
const COLUMNS = 'u UUID, j JSON, t TIME, n TIMESTAMP_NS, z TIMESTAMPTZ_NS';
const FIRST = [
  LOW,
  '{"a": [1, 2.50]}',
  '09:30:00.500000',
  '1969-12-31T23:59:59.999999999',
  '1850-01-01T00:00:00.000000001Z',
];
const SECOND = [HIGH, '"text"', '24:00:00.000000', '2024-01-31T10:00:00.123456700', '2024-01-31T10:00:00.123456700Z'];
const NULLS = [null, null, null, null, null];
const asRow = ([u, j, t, n, z]) => ({ u, j, t, n, z });
const asValues = (row) => `(${row.map((value) => (value === null ? 'NULL' : `'${value}'`)).join(', ')})`;
const NEW_YORK = { timeZone: 'America/New_York' };

test('values come back as they went in, from JavaScript, from VALUES and through every rewrite', async () => {
  const { lake, rows, column } = await freshLake(
    `CREATE TABLE t (${COLUMNS}) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')`,
    NEW_YORK,
  );
  const table = await lake.table('t');
  await table.append([asRow(FIRST), asRow(NULLS)]);
  await lake.sql(`INSERT INTO t VALUES ${asValues(SECOND)}`);
  const all = [FIRST, SECOND, NULLS];
  expect(await rows('FROM t ORDER BY u')).toEqual(all);

  for (const on of ['u', 'j', 't', 'n', 'z']) await table.upsert([asRow(FIRST), asRow(SECOND)], { on: [on] });
  await lake.sql('UPDATE t SET u = u::STRING, j = j::STRING, t = t::STRING, n = n::STRING; OPTIMIZE t');
  await lake.sql('CREATE TABLE copy AS FROM t');
  expect(await rows('FROM copy ORDER BY u')).toEqual(all);
  expect(await rows(`SELECT u, j, t, n, z FROM table_changes('t', 1, 2) ORDER BY u`)).toEqual(all);
  expect(await rows(`SELECT DISTINCT u, j, t, n, z FROM table_changes('t', 3) ORDER BY u`)).toEqual(all);
  expect((await rows('DESCRIBE copy')).map(([, type]) => type).join()).toBe(
    'UUID,JSON,TIME,TIMESTAMP_NS,TIMESTAMPTZ_NS',
  );
  expect(await column(`SELECT j->>'$.a[0]' FROM t WHERE u = ?`, [LOW])).toEqual(['1']);
});

test('they can be nested', async () => {
  const { lake, rows } = await freshLake(
    `CREATE TABLE t (s STRUCT<${COLUMNS}>, l ARRAY<JSON>, m MAP<UUID, ARRAY<TIME>>)`,
  );
  const row = { s: asRow(SECOND), l: ['"1"', '{"a":1}', null], m: new Map([[LOW, ['01:02:03.000000']]]) };
  await (await lake.table('t')).append([row]);
  await lake.sql('INSERT INTO t FROM t; INSERT INTO t VALUES ((SELECT s FROM t LIMIT 1), ?, ?)', [row.l, row.m]);
  await lake.sql('INSERT INTO t VALUES ((SELECT s FROM t LIMIT 1), (SELECT l FROM t LIMIT 1), ?)', [row.m]);
  expect(await rows('FROM t')).toEqual(Array(4).fill(Object.values(row)));
});

test('they can be defaults and partitions, and their bounds prune', async () => {
  const { lake, rows, column } = await freshLake(
    `CREATE TABLE t (id INT); INSERT INTO t VALUES (1); CREATE TABLE p (${COLUMNS}) PARTITIONED BY (u, j, t, n, z)`,
    NEW_YORK,
  );
  const defaults = COLUMNS.split(', ').map((definition, at) => `${definition} DEFAULT '${FIRST[at]}'`);
  await lake.sql(`ALTER TABLE t ADD COLUMNS (${defaults.join(', ')}); INSERT INTO t (id) VALUES (2)`);
  await (await lake.table('t')).append([{ id: 3 }]);
  expect(await rows('SELECT DISTINCT * EXCLUDE id FROM t')).toEqual([FIRST]);
  await (await lake.table('t')).append([{ id: 4, ...asRow(SECOND) }]);
  await (await lake.table('p')).append([FIRST, SECOND, NULLS].map(asRow));
  expect(await rows('FROM p ORDER BY u')).toEqual([FIRST, SECOND, NULLS]);

  for (const [name, at] of Object.entries({ u: 0, t: 2, n: 3, z: 4 })) {
    const condition = `${name} > '${FIRST[at]}'`;
    expect(await column(`SELECT id FROM t WHERE ${condition}`)).toEqual([4]);
    expect(await column(`SELECT count(*) FROM t WHERE ${name} = ?`, [FIRST[at]])).toEqual([3]);
    expect(await rows(`FROM p WHERE ${condition}`)).toEqual([SECOND]);
    expect((await column(`EXPLAIN FROM t WHERE ${condition}`)).join(), name).toMatch(/1 segment read, 3 pruned/);
  }
});

test('a JSON column takes JavaScript values, also as parameters', async () => {
  const { lake, column } = await freshLake('CREATE TABLE t (j JSON)');
  const object = { plan: 'pro', n: 2n ** 70n, at: new Date(0), absent: undefined, list: [1, 'a', null, {}] };
  await (await lake.table('t')).append([{ j: object }, { j: [] }, { j: 1.5 }, { j: false }], { schema: 'merge' });
  await lake.sql('INSERT INTO t VALUES (?); INSERT INTO t SELECT {a: [1]}', [{ b: 'x' }]);
  expect(await column('FROM t')).toEqual([
    '{"plan":"pro","n":1180591620717411303424,"at":"1970-01-01T00:00:00.000Z","list":[1,"a",null,{}]}',
    '[]',
    '1.5',
    'false',
    '{"b":"x"}',
    '{"a":[1]}',
  ]);
});

test('what does not fit is refused, never changed', async () => {
  const { lake, refusal, column } = await freshLake(`CREATE TABLE t (${COLUMNS}, micro TIMESTAMP)`);
  const table = await lake.table('t');
  const texts = {
    u: ['abc', `${LOW}0`],
    j: ['{oops', '', '[1,]', '{"a": NaN}', '"\\ud800"'],
    t: ['24:00:01', '10:00:00+02', '10:00:00.1234567', '2024-01-01 10:00:00'],
    n: ['2300-01-01', '2024-01-01 00:00:00.1234567891'],
    z: ['1600-01-01T00:00:00Z', '01/02/03'],
    micro: [SECOND[3]],
  };
  for (const [name, values] of Object.entries(texts)) {
    for (const value of values) {
      await expect(table.append([{ [name]: value }]), value).rejects.toMatchObject({ code: 'BAD_VALUE' });
      expect(await refusal(`INSERT INTO t (${name}) SELECT '${value}'`)).toMatch(/^BAD_VALUE: .*does not fit/);
    }
  }
  for (const j of [{ a: Number.NaN }, new Set([1]), Buffer.of(1), new Map([[1, 2]]), [new Date(Number.NaN)]])
    await expect(table.append([{ j }])).rejects.toMatchObject({ code: 'BAD_VALUE' });
  for (const text of ['{oops', '[1,]'])
    expect(await refusal(`INSERT INTO t (j) VALUES ('${text}')`)).toMatch(/^BAD_VALUE/);
  await lake.sql(String.raw`INSERT INTO t (j) VALUES ('["NaN \" ,]", "inf"]')`);
  expect(await column('SELECT json_array_length(j) FROM t')).toEqual([2]);
  expect(await refusal('FROM t WHERE z > now()')).toMatch(/::TIMESTAMPTZ/);
});

test("clocks and instants of either unit convert by the session's zone", async () => {
  const { lake, rows } = await freshLake('CREATE TABLE t (n TIMESTAMP_NS, z TIMESTAMPTZ_NS)', NEW_YORK);
  await lake.sql(`INSERT INTO t SELECT TIMESTAMPTZ '2024-01-31 10:00:00Z', TIMESTAMP '2024-01-31 05:00:00'`);
  await lake.sql(`INSERT INTO t SELECT z, n FROM t; INSERT INTO t VALUES ('2024-01-31T10:00:00Z', '2024-01-31 05:00')`);
  await (await lake.table('t')).append([{ n: new Date('2024-01-31T10:00:00Z'), z: '2024-01-31T05:00:00' }]);
  expect(await rows('SELECT DISTINCT * FROM t')).toEqual([
    ['2024-01-31T05:00:00.000000000', '2024-01-31T10:00:00.000000000Z'],
  ]);
});

test('a nested default keeps the seconds of an old offset', async () => {
  const { lake, rows } = await freshLake('CREATE TABLE t (id INT); INSERT INTO t VALUES (1)', NEW_YORK);
  const instant = `TIMESTAMPTZ '1850-01-01 00:00:00Z'`;
  await lake.sql(`ALTER TABLE t ADD COLUMNS (
    l ARRAY<TIMESTAMPTZ> DEFAULT [${instant}, NULL], m MAP<TIMESTAMPTZ, ARRAY<TIMESTAMPTZ>> DEFAULT MAP {${instant}: [${instant}]})`);
  const text = '1850-01-01T00:00:00.000000Z';
  expect(await rows('SELECT l, m FROM t')).toEqual([[[text, null], new Map([[text, [text]]])]]);
});

test('pre-aggregates group by them', async () => {
  const { lake, column } = await freshLake(`CREATE TABLE t (${COLUMNS}); INSERT INTO t VALUES ${asValues(FIRST)}`);
  const query = 'SELECT u, j, t, n, count(*) AS c, max(z) AS last FROM t GROUP BY ALL ORDER BY u';
  await lake.sql(`INSERT INTO t VALUES ${asValues(SECOND)}, ${asValues(FIRST)}`);
  const { rows, columns } = await lake.sql(query);
  await lake.sql(`CREATE MATERIALIZED VIEW v AS ${query.replace(' ORDER BY u', '')}`);
  expect(await lake.sql(query)).toMatchObject({ rows, columns });
  expect((await column(`EXPLAIN ${query.replace('j, ', '')}`)).join()).toMatch(/pre-aggregate|materialized view/i);
});

test('the Delta view shows text, and leaves nanoseconds out with a warning', async () => {
  const { lake, backend, files } = await freshLake('CREATE TABLE t (u UUID, j JSON, t TIME)');
  const { warnings } = await lake.sql(
    'ALTER TABLE t ADD COLUMNS (n TIMESTAMP_NS, s STRUCT<a: INT, z: TIMESTAMPTZ_NS>, bare STRUCT<z: TIMESTAMPTZ_NS>)',
  );
  await lake.sql(`INSERT INTO t (u, j, t) VALUES ${asValues(FIRST.slice(0, 3))}`);
  const [data] = await files('.parquet');
  const { schema } = parquetMetadata(Uint8Array.from(await backend.fs.read(data)).buffer);
  expect(schema.slice(1, 4).map((column) => column.converted_type)).toEqual(['UTF8', 'UTF8', 'UTF8']);
  expect(warnings.join()).toMatch(/lacks "n", since Delta has no type for nanoseconds/);
  const [path] = await files('_delta_log/00000000000000000001.json');
  const actions = Buffer.from(await backend.fs.read(path))
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { fields } = JSON.parse(actions.find((action) => action.metaData).metaData.schemaString);
  expect(fields).toMatchObject([
    ...['u', 'j', 't'].map((name) => ({ name, type: 'string' })),
    { name: 's', type: { fields: [{ name: 'a' }] } },
  ]);
});
