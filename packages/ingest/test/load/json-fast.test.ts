import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimal, failure, table, useLoader } from './loader.js';

const { agreeing, load } = useLoader();
const SEEDS = Number(process.env.VARVE_SEEDS ?? 60);
/** No file here holds this text, but the option rules the fast way out. */
const expectAgreement = agreeing('in.json', { null_text: 'no such value' });

/** So many records that `last` is beyond the sample. */
const records = (usual, last) => [...Array(70).fill(`{"pad":"${'x'.repeat(1000)}","v":${usual}}`), last];
const lines = (usual, last) => records(usual, last).join('\n');

test.each([
  ['7', '{"v":-9223372036854775808}', 1],
  ['0.5', '{"v": 0.30000000000000004 }', 1],
  ['0.5', '{"v":0.000012345678901234568}', 1],
  ['"a"', '{"v":"\\u00e9\\"\\\\ :0.12345678901234"}', 1],
  ['"2024-01-31T10:00:00.000Z"', '{"v":"2024-01-31 10:00:00+05:30"}', 1],
  ['{"a":[[1]],"b":true}', '{"v":{"a":[[],null,[2, 3]]}}', 1],
  ['7', '{"v":7.5}', 2],
  ['null', '{"v":"2024-01-31"}', 2],
  ['7', '{"pad":"","late":{"k":[1]},"v":7}', 2],
])('after %s, DuckDB reads %s in %i pass(es)', async (usual, last, passes) => {
  const fast = Array(passes).fill('fast');
  expect((await expectAgreement(lines(usual, last))).reads).toEqual(fast);
  expect((await expectAgreement(`[\n  ${records(usual, last).join(',\n  ')}\n]\n`)).reads).toEqual(fast);
});

test.each([
  ['a key twice', lines('1', '{"v":1,"v":2}')],
  ['a key in another case', lines('1', '{"V":2}')],
  ['keys in another order', lines('1', '{"v":2,"pad":""}')],
  ['a comma too many', lines('[1]', '{"v":[1,],}')],
  ['two records on a line', lines('1', '{"v":1} {"v":2}')],
  ['a record that is no object', lines('1', 'null')],
  ['a line that is cut off', lines('1', '{"v":1')],
  ['nesting past the limit', lines('1', `{"v":${'['.repeat(40)}${']'.repeat(40)}}`)],
  ['Windows-1252', Buffer.from(lines('"a"', '{"v":"\xe9"}'), 'latin1')],
  ['an array that is cut off', `[${records('[{"a":1}]', '{"v":[{"a":1}]')}`],
  ['an array without a comma', `[${records('1', '{"v":1} {"v":2}')}]`],
  ['two arrays', `[${records('1', '{"v":1}')}]\n[{"v":2}]`],
  ['a record after the array', `[${records('1', '{"v":1}')}]\n{"v":2}]`],
])('%s, late in the file, is taken as the careful reader takes it', async (_, content) => {
  await expectAgreement(content);
});

test('a late key that the table lacks is named with its line', async () => {
  const request = { name: 'in.json', target: table({ pad: 'string', v: 'int' }) };
  await expect(load(lines('1', '{"w":1}'), request)).rejects.toMatchObject(failure('UNKNOWN_COLUMN', 'line 71'));
});

test('a late record that lacks a key gets the default', async () => {
  const target = table({ pad: 'string', v: { type: 'int', default: '5' } });
  expect((await load(lines('1', '{}'), { name: 'in.json', target })).rows.at(-1)).toEqual([null, '5']);
});

test('DuckDB and the careful reader agree on any late value', { timeout: SEEDS * 2000 }, async () => {
  const number = fc.oneof(
    fc.stringMatching(/^-?(0|[1-9]\d{0,20})(\.\d{1,20})?([eE][-+]?\d{1,3})?$/, { size: 'medium' }),
    fc.double({ noNaN: true, min: -1e6, max: 1e6 }).map(String),
    fc.constantFrom('-0', '-0.0', '1.0', '128', '9007199254740993', '9223372036854775808', '-9223372036854775809'),
    fc.constantFrom('NaN', '0.1000000000000000055', '100000000000000000.0', '1.005', '1234567890123456.7'),
  );
  const moment = fc.stringMatching(
    /^"[012]024-[01][023]-[023][019]([ T][012][034]:[056]0:[056]0(\.\d{1,7})?)?(Z|[-+][012]0(:[036]0)?)?"$/,
  );
  const other = fc.constantFrom(
    '""',
    '"null"',
    '"7"',
    '"\\ud800"',
    '"\\u0000"',
    '"\ufeff"',
    'null',
    'true',
    '[]',
    '{}',
  );
  const cases = fc.oneof(
    fc.tuple(fc.constantFrom(['1', 'tinyint'], ['1', 'bigint'], ['1', decimal(38, 0)]), fc.oneof(number, other)),
    fc.tuple(fc.constantFrom(['1.5', 'double'], ['1.5', decimal(6, 2)], ['1.5', decimal(38, 19)]), number),
    fc.tuple(
      fc.constantFrom(
        ['"2024-01-31"', 'date'],
        ['"2024-01-31 10:00:00"', 'timestamp'],
        ['"2024-01-31T10:00:00Z"', 'timestamptz'],
      ),
      fc.oneof({ arbitrary: moment, weight: 4 }, other),
    ),
    fc.tuple(fc.constantFrom(['"a"', 'string'], ['null', 'int'], ['""', 'string']), fc.oneof(number, moment, other)),
  );
  const ways = new Set();
  const agrees = fc.asyncProperty(cases, fc.boolean(), fc.boolean(), async ([[usual, type], last], isKnown, inList) => {
    const element = typeof type === 'string' ? { kind: type } : type;
    const target = isKnown ? table({ pad: 'string', v: inList ? { kind: 'list', element } : type }) : undefined;
    const content = inList ? lines(`[${usual}]`, `{"v":[${usual},${last}]}`) : lines(usual, `{"v":${last}}`);
    ways.add((await expectAgreement(content, target)).reads.at(-1));
  });
  await fc.assert(agrees, { seed: 9, numRuns: SEEDS, endOnFailure: true });
  expect([...ways]).toEqual(expect.arrayContaining(['fast', 'careful']));
});
