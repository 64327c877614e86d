import { VarveError } from '@varve/fs-core';
import { fuzz } from '@varve/test-harness/fuzz';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseScript } from '../src/parse.js';
import { syntaxError } from '../src/tokens/errors.js';
import { EXAMPLES } from './examples.js';

function errorOf(sql) {
  try {
    Array.from(parseScript(sql));
  } catch (error) {
    return error;
  }
  return undefined;
}

test('a syntax error shows its place and what was expected', () => {
  expect(errorOf('USE d;\nALTER TABLE t\n\tRENAME COLUMN a b;').message).toBe(
    'Line 3, column 18: Expected "." or TO, but found "b".\n   RENAME COLUMN a b;\n                   ^',
  );
});

test('the excerpt of a long line is short, and has no control characters', () => {
  const [, excerpt, caret] = syntaxError(`${'a'.repeat(999)}\x1b!${'b'.repeat(999)}`, 1000, 'No.').message.split('\n');
  expect(excerpt).toMatch(/^ {2}\.{3}a{49}\ufffd!b{49}\.{3}$/);
  expect(excerpt[caret.indexOf('^')]).toBe('!');
});

test.each([
  ['SELCT 1', 'Did you mean "SELECT"?'],
  ['CREATE TABEL t (a INT)', 'Did you mean "TABLE"?'],
  ['CREATE TABLE t ()', 'Expected a name, but found ")"'],
  ['CREATE TABLE t (a)', 'Expected a type, but found ")"'],
  ['CREATE TABLE t (a INT NULL NOT NULL)', 'column 28: This repeats or contradicts'],
  ['CREATE TABLE "" (a INT)', 'A name cannot be empty'],
  ['CREATE OR REPLACE TABLE IF NOT EXISTS t (a INT)', 'contradicts'],
  ['DELETE FROM t WHERE', 'Expected an expression, but the statement ends'],
  ['DELETE FROM t WHERE -- a = 1', 'Expected an expression'],
  ['DELETE FROM t WHRE a = 1', 'but found "a"'],
  ['DELETE FROM t WHERE a LIMIT 1', 'but found "LIMIT"'],
  ['DELETE FROM t WHERE a) OR (true', 'This ")" closes nothing'],
  ['DELETE FROM t WHERE a\0 AND b', 'NUL'],
  ['DELETE FROM TABLE t WHERE a = 1', 'Expected SEGMENT'],
  ['UPDATE t SET (a, b) = (1)', '2 columns to 1 values'],
  ['MERGE INTO t USING s ON a', 'Expected WHEN'],
  ['MERGE INTO t USING s ON a WHEN MATCHED THEN INSERT *', 'Expected UPDATE, DELETE, DO or ERROR'],
  ['INSERT INTO t VALUES (1, DEFAULT), (2)', 'differ in their number of values'],
  ["ALTER TABLE t COMPACT 'CUSTOM'", 'needs WHERE SEGMENT.ID'],
  ["CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true', 'FORCE' = 'false')", 'given twice'],
  ['DESC HISTORY t LIMIT 1.5', 'a whole number'],
  ["SELECT 'a", 'column 8: This quote is never closed'],
  ['SELECT 1 /* /* */', 'This comment is never closed'],
  ['SELECT (1]', 'Expected ")"'],
  ['SELECT ?, $1', 'both ? and $1'],
  ["SELECT '\ud83d'", 'surrogate'],
])('%j is a syntax error', (sql, message) => {
  expect(errorOf(sql)).toMatchObject({ code: 'SYNTAX_ERROR', message: expect.stringContaining(message) });
});

test.each([
  ['SAVEPOINT s', 'no savepoints'],
  ["EXPORT DATABASE 'f'", 'COPY ... TO'],
  ["ATTACH 'f'", 'FOREIGN TABLE'],
  ['LOAD httpfs', 'extensions'],
  ['PRAGMA version', 'time zone'],
  ['SET threads = 1', 'time zone'],
  ['CREATE TEMP TABLE t (a INT)', 'temporary'],
  ['CREATE UNIQUE INDEX i ON t (a)', 'CREATE UNIQUE INDEX'],
  ['CREATE TABLE t (a INT REFERENCES u (a))', 'foreign keys'],
  ['CREATE TABLE t (a INT CHECK (a > ?))', 'parameter'],
  ['CREATE TABLE t (a INT, b AS (a + 1))', 'generated'],
  ['CREATE TABLE t (a INTERVAL)', 'Use STRING'],
  ['CREATE TABLE t (a STRNG)', 'Did you mean "STRING"?'],
  ['CREATE TABLE t (a DECIMAL(39, 2))', 'precision from 1 to 38'],
  ['CREATE TABLE t (a TIMESTAMP(10))', 'no type TIMESTAMP(10)'],
  ['CREATE TABLE t (a INT DEFAULT ?)', 'parameter'],
  ['CREATE TABLE t (a INT) USING csv', 'one format'],
  ["CREATE TABLE t (a INT) LOCATION 'x'", 'FOREIGN TABLE'],
  ["CREATE FOREIGN TABLE t (a INT NOT NULL) LOCATION 'x'", 'NOT NULL'],
  ['ALTER TABLE t DROP PRIMARY KEY', 'by its name'],
  ['INSERT INTO t VALUES (1) ON CONFLICT (a) WHERE b DO NOTHING', 'take no WHERE'],
  ['INSERT OVERWRITE t PARTITION (a) SELECT 1', 'which partitions'],
  ['CREATE TABLE t (a STRING COLLATE NOCASE)', 'collation'],
  ['WITH a AS (SELECT 1) CREATE TABLE t AS FROM a', 'WITH cannot come before'],
  ['EXPLAIN ANALYZE DELETE FROM t', 'Only a query'],
  ['VACUUM t RETAIN 0 HOURS', 'varve.retention'],
])('%s is unsupported', (sql, message) => {
  expect(errorOf(sql)).toMatchObject({ code: 'UNSUPPORTED', message: expect.stringContaining(message) });
});

test.each([
  ['a long statement', `SELECT '${'x'.repeat(2 ** 24)}'`],
  ['a long list', `DELETE FROM t WHERE a not in (${'1,'.repeat(250_000)}1)`],
  ['deep brackets', `SELECT ${'('.repeat(100_000)}`],
  ['a deep type', `CREATE TABLE t (a ${'ARRAY<'.repeat(100_000)})`],
  ['a deep list', `CREATE FOREIGN TABLE t (a INT${'[]'.repeat(100_000)}) LOCATION 'x'`],
  ['deep CASEs', `DELETE FROM t WHERE ${'CASE '.repeat(100_000)}`],
])('%s is over the limit', (_, sql) => {
  expect(errorOf(sql)?.code).toBe('LIMIT_EXCEEDED');
});

describe('any text gives statements or an error with a place', () => {
  const pieces = (sql) => sql.split(/\s+|(?=[(),.])|(?<=[(),.])/);
  const piece = fc.oneof(
    fc.constantFrom(...new Set(EXAMPLES.flatMap(([sql]) => pieces(sql)))),
    fc.constantFrom(
      ...`' " \` ; ? $1 $$ /* -- e' \\ < > [ ] { } : .`.split(' '),
      'VERSION AS OF',
      'FOR TIMESTAMP AS OF 1',
    ),
  );
  const edited = fc
    .tuple(
      fc.constantFrom(...EXAMPLES),
      fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.array(piece, { maxLength: 2 })), { minLength: 1, maxLength: 3 }),
    )
    .map(([[sql], edits]) =>
      edits
        .reduce((all, [at, count, added]) => all.toSpliced(at % (all.length + 1), count, ...added), pieces(sql))
        .join(' '),
    );

  test.each([
    ['edited statements', edited, 10_000],
    ['words in any order', fc.array(piece, { maxLength: 20 }).map((all) => all.join(' ')), 2000],
    ['any characters', fc.string({ unit: 'binary' }), 1000],
  ])('%s', async (_, scripts, runs) => {
    const isClear = (error) =>
      error instanceof VarveError && /^Line \d+, column \d+: (?!Expected ,)/.test(error.message);
    await fuzz(
      fc.property(scripts, (sql) => {
        const error = errorOf(sql);
        if (error && !isClear(error)) throw error;
      }),
      { seed: 20, runs },
    );
  });
});
