import { encodeRows, RowStage } from '@varve/engine';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { digestSql, proofSql } from '../../src/keys/digests.js';
import { digestsOfPlain, plainKeysOf, proofOfPlain } from '../../src/keys/plain-keys.js';
import { connections, schemaOf } from './fixture.js';

const open = await connections();
const integer = (bits) => fc.bigInt(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n);
const text = fc.oneof(
  fc.string({ maxLength: 40, size: 'max' }),
  fc.string({ unit: 'binary' }),
  fc.constant('\ufeff\0'),
);
const row = fc.record({
  s: fc.option(text),
  t: integer(8),
  i: fc.oneof(integer(32), fc.constant(-0)),
  b: fc.oneof(integer(64), fc.maxSafeInteger()),
  u: fc.mixedCase(fc.uuid()),
  z: text,
});

test('a plain key has the digest and the proof that DuckDB gives it', async () => {
  const connection = await open();
  const schema = await schemaOf(connection, 's VARCHAR, t TINYINT, i INT, b BIGINT, u UUID, z VARCHAR');
  const keys = fc.shuffledSubarray([...schema.fields], { minLength: 1 });
  const property = fc.asyncProperty(keys, fc.array(row, { minLength: 10, maxLength: 30 }), async (key, rows) => {
    const encoded = encodeRows(schema, rows);
    const stage = new RowStage(connection, schema);
    await stage.add(encoded);
    const parts = key.map((field) => ({ field, sql: field.name }));
    const expected = await connection.rows(
      `SELECT coalesce(${digestSql(parts)}, 0::UBIGINT) AS digest, ${proofSql("'salt'", parts)} AS proof FROM (${(await stage.finish()).sql})`,
    );
    const plain = plainKeysOf(schema, key, encoded.rows);
    const digests = new BigUint64Array(digestsOfPlain(plain).buffer);
    expect(plain.map((own, at) => ({ digest: digests[at], proof: own && proofOfPlain('salt', own) }))).toEqual(
      expected,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a key of another type, or one that is left to its default, is not plain', async () => {
  const schema = await schemaOf(await open(), 'd DOUBLE, i INT');
  const { rows } = encodeRows(schema, [{ d: 1, i: 1 }, { d: 2 }]);
  expect(schema.fields.map((field) => plainKeysOf(schema, [field], rows))).toEqual([undefined, undefined]);
});
