import { fuzz, FUZZ_SCALE } from '@varve/test-harness/fuzz';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Tokenizer } from '../../src/load/csv/tokenizer.js';
import { useLoader } from './loader.js';

const { load } = useLoader();
const seed = 20_240_131;

const PIECES = [
  ...',,;\t|""\n\n\r \\{}[]:.-ab1é\0\ufeff',
  '\r\n',
  'sep=',
  '00',
  '1,234',
  '01/02/2024',
  '1e9',
  '"a":',
  'null',
];
const soup = fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: 'max' }).map((pieces) => pieces.join(''));
const CLEAR = ['BAD_FILE', 'BAD_VALUE', 'AMBIGUOUS_INPUT', 'INVALID_ARGUMENT'];

test('any bytes give a table or a clear error', { timeout: 60_000 * FUZZ_SCALE }, async () => {
  const content = fc.oneof(
    soup,
    soup.map((text) => `a,b\n${text}`),
    soup.map((text) => `[{"a":1},${text}`),
    fc.uint8Array(),
  );
  await fuzz(
    fc.asyncProperty(content, fc.constantFrom('fail', 'force'), async (bytes, bad_records_action) => {
      const outcome = await load(bytes, { options: { bad_records_action } }).catch((error) => error);
      if (outcome instanceof Error) expect(CLEAR, outcome.message).toContain(outcome['code']);
      else expect(outcome.schema.fields.length).toBeGreaterThan(0);
    }),
    { seed, runs: 200 },
  );
});

test('DuckDB and the careful reader agree', { timeout: 60_000 * FUZZ_SCALE }, async () => {
  const cell = fc.constantFrom(
    '',
    '""',
    ' ',
    '1',
    '-0',
    '07',
    '1.50',
    '1e3',
    '1.',
    '1_0',
    '2024-01-31 24:00:00',
    'nan',
    'TRUE',
    'x',
    ' x',
    '"a\nb"',
    ' "q" ',
    '  "q"',
    'a"b',
    '"a""b"',
    '"a" "b"',
    '2024-01-31',
    '2024-01-31T10:00',
    '9007199254740993',
  );
  const row = fc
    .tuple(cell, cell, fc.constantFrom('\n', '\n', '\n', '\n\n', ',\n', '\r\n'))
    .map(([a, b, end]) => `${a},${b}${end}`);
  const outcome = (content, options) =>
    load(content, { options }).then(
      ({ types, rows }) => ({ types, rows }),
      ({ code }) => code,
    );
  await fuzz(
    fc.asyncProperty(fc.array(row, { minLength: 1, maxLength: 3 }), async (rows) => {
      const content = `a,b\n${rows.join('')}`;
      // DuckDB is not used for a file with comments.
      expect(await outcome(content, {})).toEqual(await outcome(content, { commentchar: '~' }));
    }),
    { seed, runs: 60 },
  );
});

test('rows do not depend on where the text is cut', async () => {
  const dialect = fc.record({
    delimiter: fc.constantFrom(',', '\t'),
    quote: fc.constant('"'),
    escape: fc.constantFrom('"', '\\'),
    comment: fc.constantFrom('', 'a'),
    trim: fc.boolean(),
  });
  await fuzz(
    fc.property(soup, fc.nat(60), dialect, (text, cut, chosen) => {
      fc.pre(text[cut - 1] !== '\r');
      const tokenizer = new Tokenizer(chosen);
      const rows = [...tokenizer.push(text.slice(0, cut), false), ...tokenizer.push(text.slice(cut), true)];
      expect(rows).toEqual(new Tokenizer(chosen).push(text, true));
    }),
    { seed, runs: 2000 },
  );
});
