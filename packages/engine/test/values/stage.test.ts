import { alterSchema, mergeAlterations } from '@varve/table-model';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failure, query, schemaOf, connections } from '../../../table-duckdb/test/write/fixture.js';
import { RowStage } from '../../src/staging/row-stage.js';
import { encodeRows } from '../../src/values/encode-rows.js';
import { objectMaker } from '../../src/values/objects.js';

const open = await connections();
const openInParis = await connections('Europe/Paris');

async function staged(connection, schema, rows, options?, grow?) {
  const stage = new RowStage(connection, schema, options);
  await stage.addAll(rows, grow);
  return query(connection, (await stage.finish()).sql);
}

async function stagedValues(connection, type, values) {
  const rows = await staged(
    connection,
    await schemaOf(connection, `v ${type}`),
    values.map((v) => ({ v })),
  );
  return rows.map(([value]) => value);
}

test('the extremes of every table type go back in unchanged', async () => {
  const connection = await open();
  const names =
    `bool, tinyint, smallint, int, bigint, date, timestamp, timestamp_tz, float, double, dec_4_1, dec_9_4, dec_18_6,
    dec38_10, varchar, blob, int_array, double_array, date_array, timestamp_array, timestamptz_array, varchar_array,
    nested_int_array, struct, struct_of_arrays, array_of_structs, map`.split(/,\s+/);
  const sql = `SELECT ${names.map((name) => `"${name}"`).join()} FROM test_all_types()`;
  const types = await query(connection, `DESCRIBE ${sql}`);
  const schema = await schemaOf(connection, types.map(([name, type]) => `"${name}" ${type}`).join());
  const rows = await query(connection, sql);
  expect(await staged(connection, schema, rows.map(objectMaker(names)))).toStrictEqual(rows);
});

test('nested values with nulls at every depth survive, across chunks and spills', async () => {
  const connection = await open();
  const orNull = (arbitrary) => fc.option(arbitrary, { freq: 4 });
  const leaf = fc.record(
    { s: orNull(fc.string({ unit: 'grapheme', maxLength: 8 })), n: orNull(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)) },
    { noNullPrototype: true },
  );
  const map = fc.array(fc.tuple(fc.integer(), orNull(leaf)), { maxLength: 3 }).map((entries) => new Map(entries));
  const values = fc.sample(orNull(fc.array(orNull(map), { maxLength: 4 })), { seed: 1, numRuns: 4500 });
  const schema = await schemaOf(connection, 'v MAP(INT, STRUCT(s VARCHAR, n BIGINT))[]');
  const rows = await staged(
    connection,
    schema,
    values.map((v) => ({ v })),
    { memoryBytes: 1 },
  );
  expect(rows.map(([value]) => value)).toEqual(values);
});

test.each<[string, unknown, unknown]>([
  ['BIGINT', -(2 ** 53) + 1, -9007199254740991n],
  ['INT', 7n, 7],
  ['FLOAT', 0.1, Math.fround(0.1)],
  ['FLOAT', 3e10, Math.fround(3e10)],
  ['DOUBLE', 2n ** 60n, 2 ** 60],
  ['DECIMAL(4,2)', 1.1, '1.10'],
  ['DECIMAL(4,2)', '-001.2300', '-1.23'],
  ['DECIMAL(38,20)', -1e-7, '-0.00000010000000000000'],
  ['DECIMAL(38,2)', -5n, '-5.00'],
  ['VARCHAR', '\uFEFFa\0b', '\uFEFFa\0b'],
  ['DATE', new Date('2024-02-29'), '2024-02-29'],
  ['TIMESTAMP', new Date(-1), '1969-12-31T23:59:59.999000'],
  ['TIMESTAMP', '2024-01-01 00:00:00.123456000', '2024-01-01T00:00:00.123456'],
  ['TIMESTAMPTZ', '2024-01-01T00:00+05:30', '2023-12-31T18:30:00.000000Z'],
  ['FLOAT[]', Float32Array.of(0.5), [0.5]],
  ['MAP(VARCHAR, INT)', { a: 1 }, new Map([['a', 1]])],
  ['STRUCT(a INT, b INT)', { B: 1 }, { a: null, b: 1 }],
  ['STRUCT("__proto__" INT)', JSON.parse('{"__proto__": 1}'), JSON.parse('{"__proto__": 1}')],
])('%s takes %o', async (type, value, stored) => {
  expect(await stagedValues(await open(), type, [value])).toEqual([stored]);
});

test.each<[string, unknown, string]>([
  ['INT', 1.5, '"v": 1.5 does not fit INT'],
  ['INT', 2 ** 31, 'out of range'],
  ['INT', '01', "'01' does not fit"],
  ['TINYINT', 128n, '128n'],
  ['BIGINT', 2 ** 53, 'give a bigint'],
  ['BIGINT', 2n ** 63n, 'out of range'],
  ['DOUBLE', 2n ** 53n + 1n, 'would be changed'],
  ['FLOAT', 1e39, '1e+39'],
  ['FLOAT', 1e-50, '1e-50'],
  ['FLOAT', 16777217, '16777217'],
  ['DECIMAL(4,2)', 1.239, 'more than 2 decimal places'],
  ['DECIMAL(4,2)', 0.1 + 0.2, '0.30000000000000004'],
  ['DECIMAL(4,2)', '100', 'out of range'],
  ['DECIMAL(4,2)', '1e999999999999', 'out of range'],
  ['DECIMAL(4,2)', NaN, 'NaN'],
  ['DECIMAL(4,2)', '', "''"],
  ['DECIMAL(38,0)', 2 ** 60, 'give a bigint'],
  ['BOOLEAN', 1, 'true or false'],
  ['VARCHAR', 'a\uD800', 'surrogate'],
  ['VARCHAR', 5, 'Give a string'],
  ['BLOB', 'a', 'Uint8Array'],
  ['DATE', '2023-02-29', 'real date'],
  ['DATE', '2024-02-31', 'real date'],
  ['DATE', new Date('2024-01-01T00:00:00.001Z'), 'time of day'],
  ['TIMESTAMP', new Date(NaN), 'Invalid Date'],
  ['TIMESTAMP', '2024-01-01T00:00:00.1234567', 'microseconds'],
  ['TIMESTAMP', '2024-01-01T25:00:00', 'real time'],
  ['TIMESTAMP', '+300000-01-01', 'out of range'],
  ['TIMESTAMP', 0, '0 does not fit'],
  ['STRUCT(a INT[])[]', [{ a: [1, 2.5] }], 'column "v[0].a[1]": 2.5'],
  ['STRUCT(a INT)', new Date(0), 'Give an object'],
  [
    'MAP(BIGINT, INT)',
    new Map<unknown, number>([
      [1, 1],
      [1n, 2],
    ]),
    'key twice',
  ],
  ['MAP(INT, INT)', new Map([[null, 1]]), 'cannot be NULL'],
])('%s refuses %o', async (type, v, words) => {
  const schema = await schemaOf(await open(), `v ${type}`);
  const error = await failure(() => encodeRows(schema, [{}, { v }]));
  expect(error).toMatchObject({ code: 'BAD_VALUE', message: expect.stringMatching(/^Row 2, column "v/) });
  expect(error.message).toContain(words);
});

test("times without an offset are read as DuckDB reads them in the connection's zone", async () => {
  const connection = await openInParis();
  const clocks = [
    '2024-07-01 12:00:00',
    '2024-03-31 02:30:00',
    '2024-03-31 03:00:00',
    '2024-10-27 01:59:59',
    '2024-10-27 02:30:00',
    '1800-01-01 00:00:00',
  ];
  const [[expected]] = await query(connection, 'SELECT $1::TIMESTAMPTZ[]', [clocks]);
  expect(await stagedValues(connection, 'TIMESTAMPTZ', clocks)).toEqual(expected);
  expect(await stagedValues(connection, 'TIMESTAMP', [new Date('2024-07-01T10:00Z')])).toEqual([
    '2024-07-01T12:00:00.000000',
  ]);
  const midnights = [new Date('2024-07-01'), new Date('2024-07-01T00:00+02:00')];
  expect(await stagedValues(connection, 'DATE', midnights)).toEqual(['2024-07-01', '2024-07-01']);
});

test('an absent field takes its default, a null one is NULL, and names ignore case', async () => {
  const connection = await open();
  const schema = await schemaOf(connection, 'id INT, n INT', {
    id: { nullable: false },
    n: { default: '1 + 1 -- two' },
  });
  const rows = [{ ID: 1 }, { id: 2, n: null }, { id: 3, n: undefined, other: undefined }, { id: 4, N: 5 }];
  expect(await staged(connection, schema, rows)).toEqual([
    [1, 2],
    [2, null],
    [3, 2],
    [4, 5],
  ]);
  expect(() => encodeRows(schema, [{ id: null }])).toThrow(/Row 1, column "id": NULL .* NOT NULL/);
  expect(() => encodeRows(schema, [{}])).toThrow(/Row 1, column "id": it is missing/);
  expect(() => encodeRows(schema, [{ id: 1, ID: 2 }])).toThrow(/given twice/);
  expect(() => encodeRows(schema, [[1]])).toThrow(/Row 1: \[ 1 \] is not a row/);
  expect(await failure(() => encodeRows(schema, [{ idd: null }]))).toMatchObject({
    code: 'UNKNOWN_COLUMN',
    message: expect.stringContaining('Did you mean "id"?'),
  });
});

test('appends that were checked one by one share a stage, and no longer depend on their objects', async () => {
  const connection = await open();
  const schema = await schemaOf(connection, 'b BLOB');
  const b = Uint8Array.of(1);
  const first = encodeRows(schema, [{ b }]);
  b[0] = 2;
  const stage = new RowStage(connection, schema);
  await stage.add(first);
  await stage.add(encodeRows(schema, [{ b }]));
  await expect(stage.add(encodeRows(await schemaOf(connection, 'b INT'), [{ b: 1 }]))).rejects.toThrow(/other columns/);
  expect(await query(connection, (await stage.finish()).sql)).toEqual([[Uint8Array.of(1)], [Uint8Array.of(2)]]);
});

test('a stage grows by the fields and members that appear late', async () => {
  const connection = await open();
  const history = [await schemaOf(connection, 'id INT, s STRUCT(a INT)')];
  async function* rows() {
    const row = { id: 0, s: { a: 1 }, late: null };
    for (; row.id < 5000; row.id++) yield row;
    yield { id: 5000, s: { b: 'x' }, late: 1.5 };
  }
  const grow = (schema, incoming) => {
    const grown = alterSchema(history, mergeAlterations(schema, incoming));
    if (grown) history.push(grown);
    return grown ?? schema;
  };
  const result = await staged(connection, history[0], rows(), {}, grow);
  expect(result.map(([id]) => id)).toEqual(Array.from({ length: 5001 }, (_, id) => id));
  expect([result[0], result[5000]]).toEqual([
    [0, { a: 1, b: null }, null],
    [5000, { a: null, b: 'x' }, 1.5],
  ]);
});

test('a partial stage tells absent fields from null ones, and numbers its rows', async () => {
  const connection = await open();
  const schema = await schemaOf(connection, 'id INT, n INT', { id: { nullable: false }, n: { default: '2' } });
  expect(await staged(connection, schema, [{ id: 1 }, { n: null }], { partial: true })).toEqual([
    [1, null, true, false, 0n],
    [null, null, false, true, 1n],
  ]);
  await expect(staged(connection, schema, [{ id: null }], { partial: true })).rejects.toThrow(/NOT NULL/);
});

test('an endless source stops when the call is cancelled', async () => {
  const controller = new AbortController();
  const connection = await open({
    signal: controller.signal,
    onProgress: ({ rows }) => rows > 5000 && controller.abort(),
  });
  function* endless() {
    for (;;) yield { id: 1 };
  }
  await expect(staged(connection, await schemaOf(connection, 'id INT'), endless())).rejects.toMatchObject({
    code: 'ABORTED',
  });
});

test('a generator may reuse what lies inside its row, while the schema grows too', async () => {
  const connection = await open();
  const schema = await schemaOf(connection, 'l INT[], b BLOB, t TIMESTAMPTZ, s STRUCT(f FLOAT[]), m MAP(INT, INT[])');
  function* rows() {
    const row = { l: [0], b: Buffer.alloc(1), t: new Date(0), s: { f: new Float32Array(1) }, m: new Map([[0, [0]]]) };
    for (const n of [1, 2]) {
      row.l[0] = row.b[0] = row.s.f[0] = row.m.get(0)![0] = row.t.setTime(n);
      yield row;
    }
  }
  const plain = await staged(connection, schema, rows());
  expect(plain.map(([list]) => list)).toEqual([[1], [2]]);
  expect(await staged(connection, schema, rows(), {}, (same) => same)).toEqual(plain);

  const loop = { l: [] as unknown[] };
  loop.l.push(loop, loop);
  await expect(staged(connection, schema, new Set([loop]), {}, (same) => same)).rejects.toThrow(/contains itself/);
});

test("a column that only a getter of the row's class would give is refused, not made NULL", async () => {
  const connection = await open();
  const schema = await schemaOf(connection, 'id INT, total INT, s STRUCT(id INT, Total INT)');
  class Priced {
    id = 1;
    get total() {
      return this.id * 2;
    }
  }
  class Order extends Priced {}
  for (const grow of [undefined, (same) => same]) {
    await expect(staged(connection, schema, new Set([new Order()]), {}, grow)).rejects.toThrow(
      /"total": it is a getter/,
    );
    await expect(staged(connection, schema, new Set([{ s: new Order() }]), {}, grow)).rejects.toThrow(
      /"s.total": it is/,
    );
    expect(await staged(connection, await schemaOf(connection, 'id INT'), new Set([new Order()]), {}, grow)).toEqual([
      [1],
    ]);
  }
});

test("strings on both sides of the length that fits a slot are kept, and compare as DuckDB's own do", async () => {
  const connection = await open();
  const texts = Array.from({ length: 15 }, (_, length) =>
    ['a', '\0', '\x7f', '\x80', '😀'].map((last) => 'b'.repeat(length) + last),
  ).flat();
  const rows = ['', null, ...texts].map((v) => ({ v, bytes: v === null ? null : Buffer.from(v) }));
  const stage = new RowStage(connection, await schemaOf(connection, 'v VARCHAR, bytes BLOB'));
  await stage.addAll(rows);
  const { sql } = await stage.finish();
  expect(
    await query(connection, `SELECT v, v = decode(bytes) AND hash(v) = hash(decode(bytes)) FROM (${sql})`),
  ).toEqual(rows.map(({ v }) => [v, v === null ? null : true]));
});
