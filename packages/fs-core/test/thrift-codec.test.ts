import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { VarveError } from '../src/errors.js';
import { decodeThrift, decodeThriftPrefix, decodeThriftSequence, encodeThrift, thrift } from '../src/thrift/codec.js';

const { required, optional, list, map, struct } = thrift;
const Inner = struct('Inner', { flag: required(1, thrift.bool), note: optional(40, thrift.string) });
const Everything = struct('Everything', {
  byte: required(1, thrift.byte),
  short: required(2, thrift.i16),
  int: required(3, thrift.i32),
  long: required(4, thrift.i64),
  count: required(5, thrift.i64Number),
  real: required(6, thrift.double),
  text: required(7, thrift.string),
  bytes: required(8, thrift.binary),
  flags: required(9, list(thrift.bool)),
  inners: required(10, list(Inner)),
  table: required(11, map(thrift.string, thrift.bool)),
  last: optional(300, thrift.i32),
});

const text = fc.string({ unit: 'binary' });
const everything = fc.record({
  byte: fc.integer({ min: -128, max: 127 }),
  short: fc.integer({ min: -32768, max: 32767 }),
  int: fc.integer(),
  long: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  count: fc.maxSafeInteger(),
  real: fc.double(),
  text,
  bytes: fc.uint8Array(),
  flags: fc.array(fc.boolean(), { maxLength: 40 }),
  inners: fc.array(fc.record({ flag: fc.boolean(), note: text }, { requiredKeys: ['flag'] })),
  table: fc.array(fc.tuple(text, fc.boolean())).map((entries) => new Map(entries)),
  last: fc.integer(),
});
const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const corrupt = expect.objectContaining({ code: 'CORRUPT' });

describe('round trips', () => {
  test('every type', () => {
    fc.assert(
      fc.property(everything, (value) => {
        expect(decodeThrift(Everything, encodeThrift(Everything, value))).toEqual(value);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test.each([
    [thrift.i64, -(2n ** 63n), 'ffffffffffffffffff01'],
    [thrift.i64, 2n ** 63n - 1n, 'feffffffffffffffff01'],
    [thrift.i32, -(2 ** 31), 'ffffffff0f'],
    [thrift.double, -0, '0000000000000080'],
    [thrift.string, '\uFEFF😀', '07 efbbbf f09f9880'],
    [list(thrift.bool), [true, false], '21 01 02'],
    [Inner, { flag: true, note: 'a' }, '11 08 50 01 61 00'],
  ])('bytes as the protocol specifies them, case %#', (type, value, bytes) => {
    expect(encodeThrift(type, value)).toEqual(hex(bytes));
    expect(decodeThrift(type, hex(bytes))).toEqual(value);
  });

  test('unknown fields of every type are skipped', () => {
    const Last = struct('Last', { last: required(300, thrift.i32) });
    fc.assert(
      fc.property(everything, (value) => {
        expect(decodeThrift(Last, encodeThrift(Everything, value))).toEqual({ last: value.last });
      }),
      { seed: 2 },
    );
  });

  test('structs back to back', () => {
    const bytes = hex('1100 1200');
    expect(decodeThriftSequence(Inner, bytes)).toEqual([{ flag: true }, { flag: false }]);
    expect(decodeThriftPrefix(Inner, bytes)).toEqual({ value: { flag: true }, remaining: 2 });
    expect(() => decodeThrift(Inner, bytes, 'The index')).toThrow('The index is damaged: 2 bytes follow its end');
  });

  test.each([
    [thrift.i32, 2 ** 31],
    [thrift.i32, 1.5],
    [thrift.i64, 2n ** 63n],
    [Inner, {}],
  ])('a value that does not fit is refused, case %#', (type, value) => {
    expect(() => encodeThrift(type, value)).toThrow(expect.objectContaining({ code: 'BAD_VALUE' }));
  });
});

describe('damage', () => {
  test.each([
    ['no bytes', Inner, ''],
    ['a missing required field', Inner, '00'],
    ['a string of 2 GB', thrift.string, 'ffffffff07 61'],
    ['a string of negative length', thrift.string, 'ffffffffffffffffff01'],
    ['a list of 2 billion', list(thrift.bool), 'f1 ffffffff07 01'],
    ['a map of 2^62', map(thrift.i32, thrift.i32), 'ffffffffffffffff3f 55 0000'],
    ['an unknown list of 2 billion', Inner, '11 19 f1 ffffffff07 01 00'],
    ['an unknown list of 2 billion nothings', Inner, '11 19 f0 ffffffff07 00'],
    ['elements of another type', list(thrift.string), '15 02'],
    ['endless digits', thrift.i64, 'ff'.repeat(20)],
    ['a count beyond 2^53', thrift.i64Number, 'feffffffffffffffff01'],
    ['structs 100,000 deep', Inner, '11' + '1c'.repeat(100_000) + '00'.repeat(100_001)],
  ])('%s', (_, type, bytes) => {
    expect(() => decodeThrift(type, hex(bytes))).toThrow(corrupt);
  });

  test('every cut-off value', () => {
    const bytes = encodeThrift(Everything, fc.sample(everything, { seed: 3, numRuns: 1 })[0]);
    for (let end = 0; end < bytes.length; end++) {
      expect(() => decodeThrift(Everything, bytes.subarray(0, end))).toThrow(corrupt);
    }
  });

  test('changed bytes give a value or CORRUPT', () => {
    let refused = 0;
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(everything, edits, (value, changes) => {
        const bytes = encodeThrift(Everything, value);
        for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
        try {
          decodeThrift(Everything, bytes);
        } catch (error) {
          refused++;
          return error instanceof VarveError && error.code === 'CORRUPT';
        }
        return true;
      }),
      { seed: 4, numRuns: 1500 },
    );
    expect(refused).toBeGreaterThan(300);
  });
});

test('no buffer is made in the deprecated way, which takes a stack trace each time', () => {
  const construct = vi.fn(Reflect.construct);
  vi.stubGlobal('Buffer', new Proxy(Buffer, { construct }));
  onTestFinished(() => void vi.unstubAllGlobals());
  for (const value of fc.sample(everything, { seed: 1, numRuns: 10 })) {
    const bytes = encodeThrift(Everything, value);
    decodeThrift(Everything, bytes);
    decodeThrift(struct('Nothing', {}), bytes);
  }
  expect(construct).not.toHaveBeenCalled();
});
