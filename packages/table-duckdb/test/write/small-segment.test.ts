import { encodeRows, RowStage } from '@varve/engine';
import { createSchema } from '@varve/table-model';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeSmall, storeSmall } from '../../src/write/small-segment.js';
import { writeSegment } from '../../src/write/write-segment.js';
import { connections, query, readSegment, schemaOf, tableStorage, uncached } from './fixture.js';

const open = await connections('Europe/Paris');
const identity = { uuid: 'u', loadStart: 5 };
const SEEDS = Number(process.env.VARVE_SEEDS ?? 25);

const small = (schema, rows) => encodeSmall(schema, encodeRows(schema, rows).rows);
const integer = (bits) => fc.bigInt(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n);
const decimal = (precision, scale) =>
  fc.bigInt(1n - 10n ** BigInt(precision), 10n ** BigInt(precision) - 1n).map((units) => `${units}e-${scale}`);
const between = (min, max) =>
  fc.date({ min: new Date(min), max: new Date(max), noInvalidDate: true }).map((date) => date.toISOString());
const orInfinite = (times) => fc.oneof({ arbitrary: times, weight: 20 }, fc.constantFrom('infinity', '-infinity'));
const instant = between('0001-01-01', '9999-12-31');
const fineInstant = between('1678-01-01', '2262-01-01').map((text) => text.replace('Z', '123456Z'));

const COLUMNS = [
  ['boolean', fc.boolean()],
  ['tinyint', integer(8)],
  ['smallint', integer(16)],
  ['int', integer(32)],
  ['bigint', fc.oneof(integer(64), fc.maxSafeInteger())],
  ['float', fc.float()],
  ['double', fc.double()],
  [{ kind: 'decimal', precision: 2, scale: 2 }, decimal(2, 2)],
  [{ kind: 'decimal', precision: 9, scale: 0 }, decimal(9, 0)],
  [{ kind: 'decimal', precision: 18, scale: 6 }, decimal(18, 6)],
  [{ kind: 'decimal', precision: 38, scale: 10 }, decimal(38, 10)],
  [
    'string',
    fc.oneof(fc.string({ unit: 'binary', maxLength: 40, size: 'max' }), fc.constantFrom('', '\0', '\uffff', '😀')),
  ],
  ['binary', fc.uint8Array()],
  ['uuid', fc.uuid()],
  ['json', fc.jsonValue({ maxDepth: 2 }).map((value) => ({ value }))],
  ['date', orInfinite(instant.map((text) => text.slice(0, 10)))],
  ['timestamp', orInfinite(instant)],
  ['timestamptz', orInfinite(instant)],
  ['timestamp_ns', orInfinite(fineInstant)],
  ['timestamptz_ns', orInfinite(fineInstant)],
] as const;

test(
  'it has the rows, the types and the bounds that DuckDB would have written',
  { timeout: SEEDS * 2000 },
  async () => {
    const connection = await open();
    const nameOf = (at) => ['__proto__', 'a.b', 'Été "x"'][at] ?? `c${at}`;
    const schema = createSchema(
      COLUMNS.map(([type], at) => ({
        name: nameOf(at),
        nullable: true,
        type: typeof type === 'string' ? { kind: type } : type,
      })),
      [],
    );
    const row = fc
      .tuple(
        ...COLUMNS.map(([, values]) => fc.oneof({ arbitrary: values, weight: 4 }, fc.constantFrom(null, undefined))),
      )
      .map((values) => Object.fromEntries(values.map((value, at) => [nameOf(at), value])));
    async function contents(storage, segment) {
      const from = await readSegment(connection, storage, segment);
      const leaves = 'SELECT name, type, type_length, field_id, duckdb_type';
      return {
        rows: await query(connection, `FROM ${from}`),
        leaves: await query(connection, `${leaves} FROM ${from.replace('read_parquet', 'parquet_schema')} OFFSET 1`),
        bounds: segment.bounds,
      };
    }
    const agrees = fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 30 }), async (rows) => {
      const [ours, theirs, stage] = [tableStorage(), tableStorage(), new RowStage(connection, schema)];
      await stage.add(encodeRows(schema, rows));
      const copied = await writeSegment(connection, theirs, uncached, schema, (await stage.finish()).sql, identity);
      const encoded = await storeSmall(ours, uncached, await small(schema, rows), identity);
      expect(await contents(ours, encoded)).toEqual(await contents(theirs, copied));
    });
    await fc.assert(agrees, { seed: 3, numRuns: SEEDS, endOnFailure: true });
  },
);

test('rows that need more than encoding, or more than one checksum, are left to DuckDB', async () => {
  const connection = await open();
  const plain = await schemaOf(connection, 'n INT, s VARCHAR', { n: { default: '7' } });
  const random = fc.sample(fc.uuid(), { seed: 1, numRuns: 2000 });
  expect(await small(plain, [{ n: null }])).toMatchObject({ rows: 1 });
  expect(await small(plain, [{ n: 1 }, {}])).toBeUndefined();
  expect(await small(plain, [{ n: 1, s: random.join() }])).toBeUndefined();
  expect(
    await small(
      plain,
      random.map((s, n) => ({ n, s: s.slice(4) })),
    ),
  ).toBeUndefined();
  expect(await small(await schemaOf(connection, 'n INT[]'), [{ n: [1] }])).toBeUndefined();
  expect(await small(await schemaOf(connection, 'n INT, m INT', {}, ['n']), [{ n: 1 }])).toBeUndefined();
});
