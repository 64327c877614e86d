import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deepCopy } from '../../src/values/deep-copy.js';
import { encodeRows } from '../../src/values/encode-rows.js';
import { PackedRows } from '../../src/values/packed-rows.js';

const read = (packed) => Array.from(packed, (row) => deepCopy(row));

class Point {
  x = 1;
}

test('the rows read as copies of them would, whatever their shapes', () => {
  const value = fc.oneof(
    fc.anything({ maxDepth: 2, withBigInt: true, withMap: true, withDate: true }),
    fc.date(),
    fc.uint8Array(),
  );
  const row = fc.oneof(
    { arbitrary: fc.record({ a: value, b: value }, { noNullPrototype: true }), weight: 4 },
    fc.dictionary(fc.constantFrom('a', 'b', '__proto__', '0'), value),
    fc.constantFrom(new Point(), null, 7, [1]),
  );
  fc.assert(
    fc.property(fc.array(row), (rows) => void expect(read(new PackedRows(rows))).toStrictEqual(read(rows))),
    { seed: 1, numRuns: 300 },
  );
});

test('nothing that becomes of the rows changes them, in any pack', () => {
  const make = () => Array.from({ length: 9000 }, (_, id) => ({ id, at: new Date(id), tags: [id] }));
  const rows = make();
  const packed = new PackedRows(rows);
  for (const row of rows.splice(0)) {
    row.id = -1;
    row.at.setTime(-1);
    row.tags.pop();
  }
  expect(read(packed)).toEqual(make());
});

test('they encode as the objects would, or fail in the same words', () => {
  const fields = [
    { name: 'a', type: { kind: 'int' }, nullable: false },
    { name: 'b', type: { kind: 'timestamptz' }, nullable: true },
  ] as const;
  const outcome = (rows) => {
    try {
      return encodeRows({ fields }, rows).rows;
    } catch (error) {
      return error.message;
    }
  };
  const usual = { a: fc.nat(), b: fc.constantFrom(new Date(5), '2024-01-31', null, undefined) };
  const odd = fc.dictionary(fc.constantFrom('a', 'A', 'B', 'c'), fc.constantFrom(1, 'x', null, undefined, new Date(5)));
  const row = fc.oneof({ arbitrary: fc.record(usual, { noNullPrototype: true }), weight: 6 }, odd);
  fc.assert(
    fc.property(fc.array(row, { maxLength: 4 }), (rows) => {
      expect(outcome(new PackedRows(rows).toEncode())).toEqual(outcome(rows));
    }),
    { seed: 1, numRuns: 1000 },
  );
  const reordered = Array.from({ length: 5000 }, (_, a) => (a < 4096 ? { a, b: null } : { b: new Date(a), a }));
  expect(outcome(new PackedRows(reordered).toEncode())).toEqual(outcome(reordered));
});
