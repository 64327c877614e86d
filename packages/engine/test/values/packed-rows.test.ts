import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deepCopy } from '../../src/values/deep-copy.js';
import { packedRows } from '../../src/values/packed-rows.js';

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
    fc.property(fc.array(row), (rows) => void expect(read(packedRows(rows))).toStrictEqual(read(rows))),
    { seed: 1, numRuns: 300 },
  );
});

test('nothing that becomes of the rows changes them, in any pack', () => {
  const make = () => Array.from({ length: 9000 }, (_, id) => ({ id, at: new Date(id), tags: [id] }));
  const rows = make();
  const packed = packedRows(rows);
  for (const row of rows.splice(0)) {
    row.id = -1;
    row.at.setTime(-1);
    row.tags.pop();
  }
  expect(read(packed)).toEqual(make());
});
