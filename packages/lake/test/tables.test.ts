import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { open } from '../src/index.js';
import { freshLake } from './fixture.js';

describe('databases', () => {
  test('hold tables of the same name apart', async () => {
    const { lake, column, rows } = await freshLake(`
      CREATE DATABASE Sales; CREATE TABLE t AS SELECT 1 AS x; CREATE TABLE sales.t AS SELECT 2 AS x`);
    expect(await rows('SELECT a.x, b.x AS y FROM t a, SALES.T b')).toEqual([[1, 2]]);
    await lake.sql('USE sales');
    expect(await column('SELECT x FROM t UNION ALL SELECT x FROM default.t')).toEqual([2, 1]);
    expect(await column('SHOW DATABASES')).toEqual(['Sales', 'default']);
    await lake.sql('ALTER TABLE t RENAME TO default.u');
    expect(await column('SHOW TABLES')).toEqual([]);
    expect(await column('SHOW TABLES IN default')).toEqual(['t', 'u']);
  });

  test('are dropped only when empty, or with CASCADE', async () => {
    const { lake, refusal, files, column } = await freshLake(
      'CREATE TABLE t (x INT); CREATE DATABASE d; CREATE TABLE d.u AS SELECT 1 AS x',
    );
    expect(await refusal('DROP DATABASE d')).toMatch(/INVALID_ARGUMENT.*1 table.*CASCADE/);
    expect(await refusal('DROP DATABASE default')).toMatch(/cannot be dropped/);
    expect(await refusal('CREATE DATABASE D')).toMatch(/ALREADY_EXISTS/);
    expect(await refusal('CREATE TABLE nowhere.u (x INT)')).toMatch(/NOT_FOUND.*"nowhere"/);
    await lake.sql('DROP DATABASE d CASCADE; DROP DATABASE IF EXISTS d; DROP TABLE d.u PURGE');
    expect(await files('.parquet')).toEqual([]);
    expect(await column('SHOW DATABASES')).toEqual(['default']);
  });
});

describe('CREATE TABLE', () => {
  test('SHOW CREATE TABLE gives a statement that makes the same table', async () => {
    const { lake, column, rows } = await freshLake(`
      CREATE TABLE "a 'b'" (id BIGINT NOT NULL COMMENT 'it''s', "x y" DECIMAL(5,2) DEFAULT 1.5, p STRING,
        s STRUCT<"a b": INT, m: MAP<STRING, ARRAY<DATE>>>)
      PARTITIONED BY (p) TBLPROPERTIES (team = 'data', comment = 'Orders')`);
    const [statement] = await column(`SHOW CREATE TABLE "a 'b'"`);
    const described = await rows(`DESCRIBE "a 'b'"`);
    await lake.sql(`DROP TABLE "a 'b'"; ${statement}`);
    expect(await rows(`DESCRIBE "a 'b'"`)).toEqual(described);
    expect(described[0]).toEqual(['id', 'BIGINT', false, null, "it's"]);
    expect((await lake.sql(`DESCRIBE DETAIL "a 'b'"`)).rows[0]).toMatchObject({
      description: 'Orders',
      partition_columns: ['p'],
    });
  });

  test('refuses a taken name, a repeated column and a bad default', async () => {
    const { lake, refusal, column } = await freshLake('CREATE TABLE t (x INT)');
    expect(await refusal('CREATE TABLE T (y INT)')).toMatch(/ALREADY_EXISTS: Table "t"/);
    expect(await refusal('CREATE TABLE u (a INT, A INT)')).toMatch(/ALREADY_EXISTS/);
    expect(await refusal("CREATE TABLE u (a INT DEFAULT 'x')")).toMatch(/BAD_VALUE/);
    await lake.sql('CREATE TABLE IF NOT EXISTS t (y INT)');
    expect(await column('DESCRIBE t')).toEqual(['x']);
    expect(await column('SHOW TABLES')).toEqual(['t']);
  });

  test('AS SELECT that fails leaves no table and uses up no folder', async () => {
    const { lake, column } = await freshLake();
    await expect(lake.sql("CREATE TABLE t AS SELECT error('no') AS x")).rejects.toThrow('no');
    expect(await column('SHOW TABLES')).toEqual([]);
    const { rows } = await lake.sql('CREATE TABLE t AS SELECT $1 AS x; DESCRIBE DETAIL t', [5]);
    expect(rows[0]).toMatchObject({ location: 'memory://default/t', rows: 1n });
  });

  test('names and values with quotes, dots and SQL in them stay data', async () => {
    const name = `x"; DROP TABLE t; --/../.`;
    const quoted = `"${name.replaceAll('"', '""')}"`;
    const { lake, column, files } = await freshLake(
      `CREATE TABLE t (x INT); CREATE TABLE ${quoted} (${quoted} STRING, "a.b" INT)`,
    );
    const table = await lake.table(quoted);
    await table.append([{ [name]: "'); DROP TABLE t; --", 'a.b': 1 }]);
    await table.upsert([{ [name]: "'); DROP TABLE t; --", 'a.b': 2 }], { on: [name] });
    await lake.sql(`UPDATE ${quoted} SET "a.b" = "a.b" + 1 WHERE ${quoted} = ?`, ["'); DROP TABLE t; --"]);
    expect((await lake.sql(`FROM ${quoted}`)).rows).toEqual([{ [name]: "'); DROP TABLE t; --", 'a.b': 3 }]);
    expect(await column('SHOW TABLES')).toEqual(['t', name]);
    expect((await files('')).filter((path) => !/^[\w./-]+$/.test(path))).toEqual([]);
  });
});

describe('INSERT', () => {
  const SCHEMA = "CREATE TABLE t (id INT NOT NULL, v STRING DEFAULT 'none', d DECIMAL(4,2))";

  test('takes values, defaults, parameters, names and subqueries', async () => {
    const { lake, rows } = await freshLake(SCHEMA);
    await lake.sql("INSERT INTO t VALUES (1, DEFAULT, 1.5), (2, 'from here', NULL)");
    await lake.sql('INSERT INTO t (d, id) VALUES (?, ?)', ['2.25', 3]);
    await lake.sql('INSERT INTO t (id) VALUES ($id)', { id: 4, unused: 0 });
    await lake.sql('INSERT INTO t (id) VALUES ((SELECT max(id) + 1 FROM t))');
    const result = await lake.sql("INSERT INTO t BY NAME SELECT 'n' AS V, 6 AS ID");
    expect(result).toMatchObject({ version: 5, rowsAffected: 1, summary: '1 row inserted, version 5' });
    expect(await rows('FROM t ORDER BY id')).toEqual([
      [1, 'none', '1.50'],
      [2, 'from here', null],
      [3, 'none', '2.25'],
      [4, 'none', null],
      [5, 'none', null],
      [6, 'n', null],
    ]);
  });

  test('DEFAULT VALUES, and a query with no rows, which commits nothing', async () => {
    const { lake, rows } = await freshLake('CREATE TABLE t (a INT DEFAULT 7, b INT); INSERT INTO t DEFAULT VALUES');
    expect(await lake.sql('INSERT INTO t FROM t WHERE false')).toMatchObject({ version: 1, rowsAffected: 0 });
    expect(await rows('FROM t')).toEqual([[7, null]]);
  });

  test('OVERWRITE replaces the rows in one commit, and may read them', async () => {
    const { lake, column, segments } = await freshLake('CREATE TABLE t AS FROM range(3) r(x)');
    await lake.sql('INSERT OVERWRITE TABLE t SELECT x + 10 FROM t WHERE x > 0');
    expect(await column('FROM t ORDER BY 1')).toEqual([11, 12]);
    expect((await segments()).map(([, status]) => status)).toEqual(['Marked for Delete', 'Success']);
  });

  test('refuses what does not fit, and leaves no file', async () => {
    const { refusal, files } = await freshLake(SCHEMA);
    expect(await refusal("INSERT INTO t VALUES (1, 'a', 1), (NULL, 'b', 2)")).toMatch(
      /BAD_VALUE: Row 2, column "id".*NOT NULL/,
    );
    expect(await refusal("INSERT INTO t VALUES (1, 'a', 1.239)")).toMatch(/BAD_VALUE.*"d".*1\.239/);
    expect(await refusal('INSERT INTO t (id) SELECT 3000000000')).toMatch(/BAD_VALUE.*"id".*3000000000/);
    expect(await refusal("INSERT INTO t (v) VALUES ('a')")).toMatch(/BAD_VALUE.*"id"/);
    expect(await refusal('INSERT INTO t (idd) VALUES (1)')).toMatch(/UNKNOWN_COLUMN.*Did you mean "id"/);
    expect(await refusal('INSERT INTO t VALUES (1)')).toMatch(/SCHEMA_MISMATCH/);
    expect(await refusal('INSERT INTO t (id) VALUES ($1)')).toMatch(/INVALID_ARGUMENT.*\$1/);
    expect(await refusal('INSERT INTO tt VALUES (1)')).toMatch(/NOT_FOUND.*"tt"/);
    expect(await files('.parquet')).toEqual([]);
  });
});

describe('values that other formats got wrong', () => {
  test('NaN and infinity', async () => {
    const { column } = await freshLake(`
      CREATE TABLE t (x DOUBLE); INSERT INTO t VALUES (1), ('NaN'); INSERT INTO t VALUES (2), ('Infinity')`);
    expect(await column('SELECT count(*) FROM t WHERE x > 100')).toEqual([2]);
    expect(await column("SELECT count(*) FROM t WHERE x = 'NaN'::DOUBLE")).toEqual([1]);
  });

  test('long strings, and those that UTF-8 and JavaScript order differently', async () => {
    const { column } = await freshLake(`
      CREATE TABLE t (s VARCHAR); INSERT INTO t VALUES (repeat('a', 300) || 'z');
      INSERT INTO t VALUES (repeat('a', 31) || '😀x'); INSERT INTO t VALUES ('～'), ('😀')`);
    for (const value of [`${'a'.repeat(300)}z`, `${'a'.repeat(31)}😀x`, '～', '😀']) {
      expect(await column('FROM t WHERE s = $1', [value])).toEqual([value]);
    }
  });

  test('wide decimals and 64-bit integers, after reopening', async () => {
    const wide = '99999999999999999999999999999999.999999';
    const { backend } = await freshLake(`
      CREATE TABLE d (a DECIMAL(18,0), b DECIMAL(38,6), c DECIMAL(6,2)); INSERT INTO d VALUES (999999999999999999, '${wide}', 123.45);
      CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (9007199254740993); INSERT INTO t VALUES (9007199254740992)`);
    const lake = await open(backend);
    expect((await lake.sql('SELECT b FROM d WHERE a = 999999999999999999 AND c < 124')).rows).toEqual([{ b: wide }]);
    expect((await lake.sql('DELETE FROM t WHERE id = 9007199254740993')).rowsAffected).toBe(1);
    expect((await lake.sql('FROM t')).rows).toEqual([{ id: 9007199254740992n }]);
    await lake.close();
  });

  test('microseconds survive a trip through JavaScript', async () => {
    const { lake, rows } = await freshLake(
      "CREATE TABLE t (ts TIMESTAMP); INSERT INTO t VALUES (TIMESTAMP '2024-01-01 00:00:00.123456')",
    );
    await (await lake.table('t')).append((await lake.sql('FROM t')).rows);
    expect(await rows('SELECT count(*), count(DISTINCT ts) FROM t')).toEqual([[2, 1]]);
  });
});

test.each([100, 500])('a long value that %i rows repeat is not stored for each', async (count) => {
  const { lake } = await freshLake('CREATE TABLE t (s STRING)');
  const [table, s] = [await lake.table('t'), randomBytes(75_000).toString('base64')];
  await table.append(Array.from({ length: count }, () => ({ s })));
  const [{ bytes }] = (await lake.sql('SHOW SEGMENTS FOR TABLE t')).rows;
  // Each row group has it once.
  expect(Number(bytes)).toBeLessThan((count * s.length) / 20);
});
