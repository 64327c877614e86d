import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimal, table, useLoader } from './loader.js';

const { agreeing, loadPath, save } = useLoader();
const SEEDS = Number(process.env.VARVE_SEEDS ?? 60);
/** No file here has a comment, but the option rules the fast way out. */
const expectAgreement = agreeing('in.csv', { comment: '#' });

/** So many rows that `last` is beyond the sample. */
const csv = (usual, last, delimiter = ';') =>
  ['pad;v;w', ...Array(70).fill(`${'x'.repeat(1000)};${usual}`), `x;${last}`, 'x;;']
    .join('\n')
    .replaceAll(';', delimiter);

test.each([
  ['1,5', '-1.234,56', '-1234.56'],
  ['1,5', '1.234', '1234.0'],
  ['1,234.5', '1.234', '1.234'],
  ['1.234.567', '12', '12'],
  ['01.02.2024', '3.4.2024', '2024-04-03'],
  ['31/01/2024', '01/02/2024', '2024-02-01'],
  ['1/31/2024 9:05', '1/2/2024 23:59:59', '2024-01-02 23:59:59'],
  ['31-01-2024', '2024-02-01', '2024-02-01'],
])('after %s, DuckDB reads %s as %s', async (usual, last, value) => {
  const { answer, reads } = await expectAgreement(csv(`${usual};1`, `${last};2`));
  expect([answer.rows.at(-2)[1], reads]).toEqual([value, ['fast']]);
});

test('DuckDB reads the words for NULL that the first rows show', async () => {
  const { answer, reads } = await expectAgreement(csv('NULL;NULL\nx;1,5;a', '\\N;null'));
  expect([answer.rows.at(-2), reads]).toEqual([['x', null, 'null'], ['fast']]);
});

test('among several files, a notice names the first cell that is read otherwise', async () => {
  const { notices } = await loadPath(await save({ 'a.csv': csv('1;1', '2,5;NULL'), 'b.csv': csv('2,5;NULL', '1;1') }));
  expect(notices.filter((notice) => notice.includes(': read '))).toEqual(
    Array(2).fill(expect.stringContaining('a.csv, line 72')),
  );
});

test('a late point in a column of whole numbers goes by the commas of another column', async () => {
  for (const delimiter of ';\t') {
    const target = table({ pad: 'string', v: 'double', w: 'double' });
    expect((await expectAgreement(csv('1,5;1', '2,5;1.234', delimiter), target)).answer.rows.at(-2)[2]).toBe('1234.0');
  }
});

test('DuckDB and the careful reader agree on any late cell', { timeout: SEEDS * 2000 }, async () => {
  const odd = fc.constantFrom('', ' ', 'NULL', 'NaN', '?', '1e3', '+5', '5 €', '100.200.100.200', '100,200,100,200');
  const number = fc.stringMatching(/^-?\d{1,3}([.,]\d{3}){0,3}([.,]\d{0,4})?$/);
  const dateWith = (mark) =>
    fc.stringMatching(
      new RegExp(`^[0-3]?[0129][${mark}][01]?[123][${mark}](20|00)?24( [012]?[034]:[056]0(:[056]0)?)?$`),
    );
  const numbers = fc.constantFrom('1,5', '1.5', '1', '1.234,5', '1,234.5', '1.234', '1,234', '1.234.567');
  const cases = fc.oneof(
    fc.tuple(
      numbers,
      fc.oneof({ arbitrary: number, weight: 4 }, odd),
      fc.constantFrom('int', 'double', 'float', decimal(12, 2)),
    ),
    fc.constantFrom('31.01.2024', '31/01/2024', '01/31/2024', '01/01/2024', '31-01-2024 10:00').chain((usual) => {
      const late = fc.oneof({ arbitrary: dateWith(usual[2]), weight: 6 }, dateWith('-./'), odd);
      return fc.tuple(fc.constant(usual), late, fc.constantFrom('date', 'timestamp', 'timestamptz'));
    }),
  );
  const ways = new Set();
  const others = fc.tuple(numbers, fc.oneof(numbers, number));
  const agrees = fc.asyncProperty(
    cases,
    others,
    fc.boolean(),
    fc.constantFrom(';', '\t'),
    async ([usual, last, type], other, isKnown, delimiter) => {
      const target = isKnown ? table({ pad: 'string', v: type, w: 'double' }) : undefined;
      ways.add(
        (await expectAgreement(csv(`${usual};${other[0]}`, `${last};${other[1]}`, delimiter), target)).reads.at(-1),
      );
    },
  );
  await fc.assert(agrees, { seed: 4, numRuns: SEEDS, endOnFailure: true });
  expect([...ways]).toEqual(expect.arrayContaining(['fast', 'careful']));
});
