import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { bindQuery, deparseQuery, parseQuery, streamQuery } from '@varve/query';
import { describe, expect, test } from 'vitest';
import { byName, run, testLake } from './fixture.js';

const lake = await testLake();
const t = await lake.table('id BIGINT, k VARCHAR, v INT');
await t.insert(`VALUES (1, 'a', 10), (2, 'b', 20)`);
await t.insert(`VALUES (3, 'a', 30), (9007199254740993, NULL, NULL)`);
const other = await lake.table('id BIGINT, "Été" VARCHAR');
await other.insert(`VALUES (1, 'one')`);
const tables = { t, 'd.t': other, 'a.b "c".csv': other };
const query = (sql, params, options) => lake.query(tables, sql, params, options);

/** Records what the resolver is asked, and answers every question with `t`. */
async function references(sql, params) {
  const asked = [];
  await lake.query(async (reference) => (asked.push(reference), t.relation()), sql, params);
  return asked;
}

describe('answers as DuckDB does over a plain table', () => {
  test.each([
    'FROM t ORDER BY id',
    'SELECT k, sum(v), (SELECT max(v) FROM t) FROM T GROUP BY ALL ORDER BY ALL; -- done',
    'SELECT max(COLUMNS(*)) FROM t',
    `SELECT contains(current_query(), 'read_' || 'parquet') AS shows_files FROM t`,
    `SELECT * EXCLUDE (k) REPLACE (-v AS v) RENAME (id AS n), x'ab', {'a b': [v]}."a b"[1] FROM t ORDER BY 1`,
    `SELECT list_transform([1], lambda x: x + v), k.upper() LIKE 'A!%' ESCAPE '!', 1e3, 2 - -v FROM t ORDER BY id`,
    'SELECT k, grouping(k), list(v ORDER BY v DESC) FILTER (v > 10) FROM t GROUP BY ROLLUP (k) ORDER BY 2, 1',
    'SELECT id FROM t WHERE v > ALL (SELECT 10) UNION ALL BY NAME (SELECT k FROM t ORDER BY k LIMIT 1) ORDER BY 1',
    'SELECT id, o FROM t, range(1) WITH ORDINALITY r(n, o) ORDER BY id',
    'SELECT id, lag(v IGNORE NULLS) OVER w FROM t WINDOW w AS (ORDER BY id DESC NULLS FIRST) ORDER BY id',
    'SELECT id, sum(v) OVER (ORDER BY id) FROM t QUALIFY row_number() OVER (ORDER BY id) > 1 ORDER BY 1',
    'WITH t AS (SELECT id + 1 AS id FROM t) SELECT * FROM t WHERE id = 3',
    'WITH a AS (FROM t), t AS (SELECT 0) SELECT count(*) FROM a, t',
    'WITH RECURSIVE t AS (SELECT min(id) AS n FROM t UNION ALL SELECT n + 1 FROM t WHERE n < 3) FROM t',
    'WITH RECURSIVE r(n, m) USING KEY (n) AS (SELECT 1, 1 UNION ALL SELECT r.n, r.m + 1 FROM r, recurring.r q WHERE r.m < 3) FROM r',
    'SELECT id FROM t a WHERE EXISTS (FROM t b WHERE b.k = a.k AND b.id > a.id)',
    'SELECT x FROM t, LATERAL (SELECT unnest([v, -v]) x) WHERE id = 1 ORDER BY x',
    'SELECT column_name, min, max FROM (SUMMARIZE t)',
    'SELECT column_name, column_type FROM (DESCRIBE SELECT k, v + 1 FROM t)',
    `FROM (PIVOT t ON k IN ('a') USING sum(v) GROUP BY id) ORDER BY id`,
    'PIVOT t ON k USING sum(v) GROUP BY id ORDER BY id',
    'WITH s AS (SELECT k, v, id % 2 AS odd FROM t) PIVOT s ON v, odd IN (0, 1) USING count(*) ORDER BY k',
    'PIVOT (SELECT v * v % 800 + 5 * (v = 20)::INT - 400 AS n FROM t) ON n',
    'FROM (UNPIVOT (SELECT id, v FROM t WHERE id < 3) ON id, v) ORDER BY ALL',
    `SELECT 'default.t', "t".id AS pivot_id /* default.t */ FROM t WHERE id = 9007199254740993`,
  ])('%s', async (sql) => {
    const expected = await lake.inConnection(async (connection) => {
      await connection.run(`CREATE TEMP TABLE t (id BIGINT, k VARCHAR, v INT);
        INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 20), (3, 'a', 30), (9007199254740993, NULL, NULL)`);
      const { columns, batches } = await streamQuery(connection, { sql });
      const rows = [];
      for await (const batch of batches) rows.push(...batch);
      return { names: columns.map(({ name }) => name), rows };
    });
    expect(expected.rows.length).toBeGreaterThan(0);
    await lake.inConnection(async (connection) => {
      expect(await run(connection, tables, sql)).toMatchObject(expected);
      // The name of the view is taken now, so this one runs on text that was made from the tree.
      expect((await run(connection, tables, sql)).rows).toEqual(expected.rows);
    });
  });
});

describe('a long IN list', () => {
  const numbers = Array.from({ length: 600 }, (_, at) => 2 - at).join();
  const texts = `'a', 'it''s "\\"', ${Array.from({ length: 600 }, (_, at) => `'${at}'`)}`;

  test.each([
    [`id IN (${numbers})`, [1n, 2n], true],
    [`t.v > 10 AND NOT (t.id IN (${numbers}) OR k = 'c' OR k IS NULL)`, [3n], true],
    [`id NOT IN (3, ${numbers}) AND k::INT IS NULL`, [9007199254740993n], false],
    [`v NOT IN (20, ${numbers})`, [1n, 3n], true],
    [`k IN (${texts})`, [1n, 3n], true],
    [`k NOT IN (${texts})`, [2n], true],
    [`id IN (9007199254740993, ${numbers})`, [1n, 2n, 9007199254740993n], true],
    [`id IN (99999999999999999999, ${numbers})`, [1n, 2n], false],
    [`id IN ('3', ${numbers})`, [1n, 2n, 3n], false],
    [`id + 1 IN (${numbers})`, [1n], false],
  ])(
    '%# is joined only if its items have the type of the column, and no other test can fail',
    async (where, ids, isJoined) => {
      const { rows, bound } = await query(`SELECT id FROM t WHERE ${where} ORDER BY id`);
      expect([rows.flat(), bound.sql.includes('from_json')]).toEqual([ids, isJoined]);
    },
  );
});

describe('names', () => {
  test('a plain query keeps its text, and takes one statement beside its parsing', async () => {
    const sql = 'select  v from t where id = $1';
    await lake.inConnection(async (connection) => {
      let statements = 0;
      const { watch } = connection;
      connection.watch = (...args) => (statements++, watch.apply(connection, args));
      const bound = await bindQuery(connection, sql, [2], byName(tables));
      await streamQuery(connection, bound);
      expect([bound.sql.slice(-sql.length), statements]).toEqual([sql, 2]);
    });
  });

  test.each([
    ['SELECT default.t.v FROM default.t WHERE default.t.id = 2', [[20]]],
    ['SELECT t.v FROM "default".t WHERE id = 9007199254740993', [[null]]],
    ['SELECT DEFAULT . t.v FROM t WHERE id = 2', [[20]]],
    ['SELECT d.t."Été", default.t.v FROM d.t JOIN default.t ON d.t.id = default.t.id', [['one', 10]]],
    ['WITH t AS (SELECT 5 id) SELECT x.n, t.id FROM d.t x(n), t', [[1n, 5]]],
    ['SELECT été FROM "a.b ""c"".csv"', [['one']]],
    ['SELECT count(*) FROM (SUMMARIZE d.t)', [[2n]]],
    ['SELECT count(*) FROM default.t TABLESAMPLE 2 ROWS', [[2n]]],
  ])('%s', async (sql, rows) => expect((await query(sql)).rows).toEqual(rows));

  test('each distinct reference is resolved once', async () => {
    const sql = `SELECT 1 FROM t a, T b, d.t c, t d AT (VERSION => 1), t e AT (VERSION => $2 - 1),
      t f AT (TIMESTAMP => TIMESTAMP '2024-01-01 00:00:00.0019'), t g AT (TIMESTAMP => $3),
      table_changes('d.t', $2) h, table_changes($1, '2024-01-01', 1 + 2) LIMIT 0`;
    expect(await references(sql, ['x', 2, new Date(5)])).toEqual([
      { kind: 'table', name: 't' },
      { kind: 'table', database: 'd', name: 't' },
      { kind: 'table', name: 't', at: { version: 1 } },
      { kind: 'table', name: 't', at: { timestamp: Date.UTC(2024, 0, 1) + 1 } },
      { kind: 'table', name: 't', at: { timestamp: 5 } },
      { kind: 'changes', table: 'd.t', from: { version: 2 } },
      { kind: 'changes', table: 'x', from: { timestamp: Date.UTC(2024, 0, 1) }, to: { version: 3 } },
    ]);
  });

  test.each([
    ['FROM t AT (VERSION => 1.5)', 'BAD_VALUE'],
    ['FROM t AT (VERSION => NULL)', 'BAD_VALUE'],
    [`FROM t AT (TIMESTAMP => 'soon')`, 'BAD_VALUE'],
    ['FROM t AT (VERSION => (SELECT 1))', 'UNSUPPORTED'],
    [`FROM table_changes('t')`, 'INVALID_ARGUMENT'],
    ['FROM temp.main.t', 'NOT_FOUND'],
  ])('%s is refused', (sql, code) => expect(references(sql)).rejects.toMatchObject({ code }));

  test("a connection's own tables are left alone, and a later query does not disturb an earlier one", async () => {
    await lake.inConnection(async (connection) => {
      await connection.run('CREATE TEMP TABLE lent AS SELECT 3 AS id');
      const first = await bindQuery(connection, 'SELECT v FROM t WHERE id = 1', undefined, byName(tables));
      const second = await run(
        connection,
        { t, lent: undefined },
        'SELECT t.v FROM t JOIN lent USING (id) WHERE id = 3',
      );
      expect(second.rows).toEqual([[30]]);
      expect(await connection.rows(first.sql)).toEqual([{ v: 10 }]);
    });
  });
});

describe('parameters', () => {
  test('only those that the text uses are bound', async () => {
    expect((await query('SELECT v, $4 FROM t WHERE id = $2', [undefined, 2, undefined, 'x'])).rows).toEqual([
      [20, 'x'],
    ]);
    expect((await query('SELECT v FROM t WHERE id = ? AND k = ?', [1, 'a'])).rows).toEqual([[10]]);
    expect((await query('SELECT v FROM t AT (VERSION => $at) WHERE id = $id', { at: 1, id: 3 })).rows).toEqual([[30]]);
  });

  test('they reach the source of a PIVOT', async () => {
    const sql = 'PIVOT (SELECT k, v FROM t WHERE id > $1) ON k USING sum(v + $2)';
    expect(await query(sql, [2, 1])).toMatchObject({ names: ['a'], rows: [[31n]] });
  });

  test('a missing one is named', async () => {
    await expect(query('SELECT $2', [1])).rejects.toThrow('No value was given for the parameter $2');
    await expect(query('SELECT $constructor', {})).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  });

  test('a bound query can stand inside COPY', async () => {
    await lake.inConnection(async (connection) => {
      const bound = await bindQuery(connection, 'FROM t WHERE k = $2; -- two rows', [0, 'a'], byName(tables));
      const result = await connection.run(`COPY (${bound.sql}) TO '${connection.scratchPath('.parquet')}'`, bound);
      expect(await result.getRows()).toEqual([[2n]]);
    });
  });
});

describe('refusals', async () => {
  const csv = join(lake.dir, 'x.csv');
  await writeFile(csv, 'n\n7\n');

  test.each([
    ['SELECT 1; SELECT 2', 'INVALID_ARGUMENT'],
    ['SELECT 1; DROP TABLE t', 'UNSUPPORTED'],
    [`COPY t TO '${csv}'`, 'UNSUPPORTED'],
    ['WITH gone AS (DELETE FROM t RETURNING *) FROM gone', 'UNSUPPORTED'],
    ['SHOW ALL TABLES', 'UNSUPPORTED'],
    [`FROM query('SELECT 1')`, 'UNSUPPORTED'],
    ['SELECT (FROM Enable_Logging())', 'UNSUPPORTED'],
    ['SELECT (0.5).setseed()', 'UNSUPPORTED'],
    ['FROM nowhere', 'NOT_FOUND'],
  ])('%s, even with local files allowed', async (sql, code) => {
    await expect(query(sql, [], { allowLocalFiles: true })).rejects.toMatchObject({ code });
  });

  test.each([
    `FROM '${csv}'`,
    `FROM read_csv('${csv}')`,
    `SELECT n FROM t, (SELECT (SELECT n FROM main.READ_CSV('${csv}')) n) LIMIT 1`,
    `WITH "${csv}" AS (FROM "${csv}") FROM "${csv}"`,
    `WITH a AS (FROM "${csv}"), "${csv}" AS (SELECT 1) FROM a`,
  ])('%s needs allowLocalFiles', async (sql) => {
    await expect(query(sql)).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
    expect((await query(sql, [], { allowLocalFiles: true })).rows).toEqual([[7n]]);
  });

  test('a syntax error has its offset in the text as given', async () => {
    const sql = `SELECT '😀é' FROM default.t WHERE FROM`;
    await expect(query(sql)).rejects.toMatchObject({ code: 'SYNTAX_ERROR', offset: sql.lastIndexOf('FROM') });
    await expect(query('SELECT 1\0 oops')).rejects.toMatchObject({ code: 'SYNTAX_ERROR', offset: 8 });
  });

  test.each([
    ['SELECT idd FROM t', 'There is no column "idd". Did you mean "id"?'],
    ['SELECT t.idd FROM default.t', 'There is no column "idd". Did you mean "id"?'],
    ['SELECT * EXCLUDE (idd) FROM t', 'There is no column "idd". Did you mean "id"?'],
    ['SELECT __varve_rwo FROM t', `There is no column "__varve_rwo". DESCRIBE lists a table's columns.`],
  ])('%s names the column', async (sql, message) => {
    const failed = lake.query({ t: t.relation({ rowIds: true }) }, sql);
    await expect(failed).rejects.toMatchObject({ code: 'UNKNOWN_COLUMN', message });
  });
});

describe('columns that differ only in case', () => {
  const columns = ['EMPID', 'empid', 'Name'].map((name) => ({ name, type: 'INTEGER' }));
  const f = { columns, scan: async () => ({ sql: 'VALUES (1, 20, 300), (2, 10, 400)' }) };
  const u = { columns: [{ name: 'empid', type: 'INTEGER' }], scan: async () => ({ sql: 'VALUES (2)' }) };

  test.each([
    ['FROM f LIMIT 1', ['EMPID', 'empid', 'Name'], [1, 20, 300]],
    ['SELECT empid, f."EMPID", NAME FROM f ORDER BY empid LIMIT 1', ['empid', 'EMPID', 'Name'], [10, 2, 400]],
    ['SELECT EMPID FROM f ORDER BY empid LIMIT 1', ['EMPID'], [2]],
    ['SELECT -EMPID AS empid FROM f ORDER BY empid LIMIT 1', ['empid'], [-2]],
    ['WITH c AS (FROM f) SELECT max(empid) FROM (SELECT * EXCLUDE (EMPID) FROM c)', ['max(empid)'], [20]],
    ['SELECT EmpId FROM (SELECT empid FROM f WHERE EMPID = 2)', ['empid'], [10]],
    ['SELECT u.EMPID, f.empid FROM u JOIN f ON u.empid = f.EMPID', ['empid', 'empid'], [2, 10]],
    ['SELECT empid FROM f WHERE EMPID IN (SELECT empid FROM u)', ['empid'], [10]],
    ['SELECT empid FROM f UNION ALL SELECT 99 ORDER BY empid LIMIT 1', ['empid'], [10]],
    ['SELECT b.empid FROM f a JOIN f b USING (EMPID) WHERE EMPID = 1', ['empid'], [20]],
  ])('%s', async (sql, names, row) => expect(await lake.query({ f, u }, sql)).toMatchObject({ names, rows: [row] }));

  test('DESCRIBE shows the real names', async () => {
    const { rows } = await lake.query({ f }, 'DESCRIBE FROM f');
    expect(rows.map(([name]) => name)).toEqual(['EMPID', 'empid', 'Name']);
  });

  test('a spelling that fits two is refused', async () => {
    const message = 'The name "EmpId" could mean "EMPID" or "empid". Spell it as one of them.';
    await expect(lake.query({ f }, 'SELECT EmpId FROM f')).rejects.toMatchObject({ code: 'AMBIGUOUS_INPUT', message });
  });
});

describe('streams', () => {
  const read = (sql, call, each) =>
    lake.inConnection(async (connection) => {
      const { batches } = await streamQuery(connection, await bindQuery(connection, sql, [], byName({})));
      for await (const batch of batches) if (each(batch) === false) break;
    }, call);

  test('rows come before the query has ended, with progress', async () => {
    const reports = [];
    await read('FROM range(1000000000000)', { onProgress: (report) => reports.push(report) }, () => false);
    expect(reports.at(-1)).toEqual({ phase: 'querying', rows: 2048 });
  });

  test('an error after the first rows is not taken for the end', async () => {
    let rows = 0;
    const sql = `SELECT if(range < 300000, '1', 'x')::BIGINT, repeat('x', 200) || range FROM range(310000)`;
    await expect(read(sql, {}, (batch) => (rows += batch.length))).rejects.toMatchObject({ code: 'BAD_VALUE' });
    expect(rows).toBeGreaterThan(0);
  });

  test('cancelling ends it with ABORTED', async () => {
    const controller = new AbortController();
    const reading = read('FROM range(1000000000000)', { signal: controller.signal }, () => controller.abort());
    await expect(reading).rejects.toMatchObject({ code: 'ABORTED' });
  });
});

test('a tree turns back into the same query, with every digit', async () => {
  const sql = `SELECT 9007199254740993, 1.10, 'a\nb''' FROM range(9) USING SAMPLE reservoir(9 ROWS) REPEATABLE (9007199254740993)`;
  await lake.inConnection(async (connection) => {
    const text = await deparseQuery(connection, (await parseQuery(connection, sql)).node);
    expect(text.match(/9007199254740993/g)).toHaveLength(2);
    expect((await run(connection, {}, text)).rows).toEqual((await run(connection, {}, sql)).rows);
  });
});
