import { expect, test } from 'vitest';
import { comparable, where } from '../../src/interop/rows.js';
import { deltaTable } from '../../src/interop/spark.js';
import { deltaRs, reader, READERS, REFUSAL, REFUSES, spark, withLake } from './fixture.js';

const equals = (column: string, text: string) => where(column, '=', text, `'${text}'`);

test(
  'partition values keep special characters, and the empty string is not NULL',
  withLake(async ({ lake, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p);
      INSERT INTO t VALUES (1, 'a/'), (2, 'a b'), (3, 'a%20b'), (4, 'é?#'), (5, 'x=y:z'), (6, '*');
      INSERT INTO t VALUES (7, ''), (8, NULL), (9, 'null'), (10, '__HIVE_DEFAULT_PARTITION__');
      VACUUM t`);
    await expectAgreement(10);
    for (const value of ['a%20b', '*', '']) await expectAgreement(1, { where: equals('p', value) });
    await expectAgreement(1, { where: where('p', 'IS NULL') });
  }),
);

test(
  'bounds never prune NaN or infinity',
  withLake(async ({ lake, location, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (x DOUBLE);
      INSERT INTO t VALUES (1), ('NaN'); INSERT INTO t VALUES (2), ('Infinity'); INSERT INTO t VALUES (3)`);
    await expectAgreement(5);
    await expectAgreement(1, { where: where('x', '<', '2') });
    // To PyArrow, NaN is not above anything.
    for (const name of READERS.filter((candidate) => candidate !== 'delta-rs PyArrow')) {
      const rows = await (await reader(name)).read(location, { where: where('x', '>', '100') });
      expect.soft(rows, name).toEqual([{ x: 'Infinity' }, { x: 'NaN' }]);
    }
  }),
);

test(
  'long strings, and those that UTF-16 orders otherwise, are found',
  withLake(async ({ lake, expectAgreement }) => {
    const values = [`${'a'.repeat(300)}z`, `${'a'.repeat(31)}😀x`, '～', '😀'];
    await lake.sql(`CREATE TABLE t (s STRING); INSERT INTO t VALUES ('${values[0]}');
      INSERT INTO t VALUES ('${values[1]}'); INSERT INTO t VALUES ('～'), ('😀')`);
    for (const value of values) await expectAgreement(1, { where: equals('s', value) });
  }),
);

test(
  'decimals, 64-bit integers and microseconds keep every digit, in the log and in a checkpoint',
  withLake(async ({ lake, expectAgreement }) => {
    const wide = '99999999999999999999999999999999.999999';
    await lake.sql(`CREATE TABLE t (a DECIMAL(18,0), b DECIMAL(38,6), c DECIMAL(6,2), id BIGINT, ts TIMESTAMPTZ)
        TBLPROPERTIES ('delta.checkpointInterval' = '2');
      INSERT INTO t VALUES (999999999999999999, '${wide}', 123.45, 9007199254740993, '2024-01-01 00:00:00.123456Z');
      INSERT INTO t VALUES (1, 0.000001, 124, 9007199254740992, '1969-12-31 23:59:59.999999Z')`);
    for (const version of [1, 2]) {
      await expectAgreement(1, { version, where: where('a', '=', '999999999999999999') });
      await expectAgreement(1, { version, where: where('b', '=', wide, `CAST('${wide}' AS DECIMAL(38,6))`) });
      await expectAgreement(1, { version, where: where('c', '<', '124') });
      await expectAgreement(1, { version, where: where('id', '=', '9007199254740993') });
      await expectAgreement(1, { version, where: equals('ts', '2024-01-01 00:00:00.123456Z') });
    }
    await expectAgreement(1, { where: equals('ts', '1969-12-31 23:59:59.999999Z') });
  }),
);

test(
  'small appends, which DuckDB does not encode, are read beside other files',
  withLake(async ({ lake, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT, b BOOLEAN, i8 TINYINT, i16 SMALLINT, i64 BIGINT, f FLOAT, x DOUBLE, small DECIMAL(4,2),
        medium DECIMAL(18,3), wide DECIMAL(38,6), s STRING, u UUID, j JSON, bytes BINARY, d DATE, ts TIMESTAMPTZ);
      INSERT INTO t (id, s, j) VALUES (-1, 'by SQL', '[1]')`);
    const row = (id) => ({
      id,
      b: id % 3 === 0,
      i8: -id,
      i16: 300 * id,
      i64: 2n ** 53n + BigInt(id),
      f: id / 4,
      x: -id / 3,
      small: `-${id}.05`,
      medium: `${id}.001`,
      wide: `-${'9'.repeat(30)}.${id}`,
      s: `é😀${id}`,
      u: `${'a'.repeat(30)}${id + 10}`,
      j: { id },
      bytes: Uint8Array.of(id, 255),
      d: `1969-12-${id + 10}`,
      ts: `2024-01-01 00:00:00.1234${id + 10}Z`,
    });
    const table = await lake.table('t');
    await table.append([{ id: 100 }]);
    await table.append(Array.from({ length: 20 }, (_, id) => (id % 7 === 0 ? { id } : row(id))));
    await expectAgreement(22);
    await expectAgreement(1, { where: equals('s', 'é😀5') });
    await expectAgreement(1, { where: where('small', '<', '-19') });
    await expectAgreement(1, { where: equals('ts', '2024-01-01 00:00:00.123411Z') });
  }),
);

test(
  'COUNT, MIN and MAX are exact, though readers may take them from the log',
  withLake(async ({ lake, location }) => {
    await lake.sql(`CREATE TABLE t (n INT, f FLOAT, s STRING, d DATE, ts TIMESTAMPTZ);
      INSERT INTO t VALUES (1, 0.1, repeat('a', 40), '2024-01-01', '2024-01-01 00:00:00.123456Z'),
                           (2, 0.2, 'b', '2024-01-02', '2024-01-02 00:00:00.123456Z');
      INSERT INTO t VALUES (NULL, NULL, NULL, NULL, NULL);
      INSERT INTO t VALUES (3, 0.3, 'c', '2024-01-03', '2024-01-03 00:00:00.123456Z'),
                           (4, 0.4, repeat('z', 40), '2024-01-04', '2024-01-04 00:00:00.123456Z')`);
    for (const step of ['SELECT 1', 'DELETE FROM t WHERE n IN (1, 4)']) {
      await lake.sql(step);
      for (const column of ['n', 'f', 's', 'd', 'ts']) {
        const query = `SELECT count(*) AS total, min(${column}) AS low, max(${column}) AS high FROM`;
        const expected = comparable((await lake.sql(`${query} t`)).rows);
        const fromDeltaRs = await (await deltaRs()).call<object[]>('query', { location, text: `${query} t` });
        expect.soft(comparable(fromDeltaRs), `delta-rs, ${column}`).toEqual(expected);
        expect
          .soft(await (await spark()).sql(`${query} ${deltaTable(location)}`), `Spark, ${column}`)
          .toEqual(expected);
      }
    }
  }),
);

test(
  'column names with spaces and punctuation need no column mapping',
  withLake(async ({ lake, detail, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t ("Order Id" INT, "a,b;{c}(d)=e" STRING, "x.y" INT, s STRUCT<"é f": INT>);
      INSERT INTO t VALUES (1, 'one', 2, {'é f': 3})`);
    expect((await detail()).delta_protocol).toBe('reader 1, writer 7');
    await expectAgreement(1);
  }),
);

test(
  'a name that is dropped and added again does not bring old values back',
  withLake(async ({ lake, location, detail, rows, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT, a STRING, b STRING) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true');
      INSERT INTO t VALUES (1, 'x', 'y'); ALTER TABLE t DROP COLUMN a`);
    expect((await detail()).delta_protocol).toBe('reader 1, writer 7');
    await expectAgreement(1);
    await lake.sql('ALTER TABLE t ADD COLUMN a STRING; ALTER TABLE t RENAME COLUMN b TO c');
    expect((await detail()).delta_protocol).toBe('reader 2 (columnMapping), writer 7');
    expect(await rows()).toEqual([{ id: 1, a: null, c: 'y' }]);
    await expectAgreement(1);

    await lake.sql(`INSERT INTO t VALUES (2, 'z', 'new'), (3, 'z', 'new'); UPDATE t SET c = 'w' WHERE id < 3;
      DELETE FROM t WHERE id = 2; OPTIMIZE t`);
    await expectAgreement(2);
    const expected = comparable((await lake.sql("SELECT * FROM table_changes('t', 5)")).rows);
    expect(expected).toHaveLength(7);
    expect(await (await spark()).sql(`SELECT * FROM table_changes('${deltaTable(location)}', 5)`)).toEqual(expected);
  }),
);

test.each([
  ['deletionVectors', 'DELETE FROM t WHERE n = 2'],
  ['columnMapping', 'ALTER TABLE t RENAME COLUMN f TO g'],
  [
    'timestampNtz',
    "ALTER TABLE t ADD COLUMN wall TIMESTAMP; INSERT INTO t (n, wall) VALUES (3, '2024-01-01 10:00:00')",
  ],
  [
    'typeWidening',
    `ALTER TABLE t ALTER COLUMN n TYPE DECIMAL(12,2); ALTER TABLE t ALTER COLUMN f TYPE DOUBLE;
     ALTER TABLE t ALTER COLUMN b TYPE DOUBLE; ALTER TABLE t ALTER COLUMN s.v TYPE BIGINT`,
  ],
])('a reader either supports %s alone, or refuses it', (feature, change) =>
  withLake(async ({ lake, location, detail, rows }) => {
    await lake.sql(`CREATE TABLE t (n INT, f FLOAT, b TINYINT, s STRUCT<v: SMALLINT>);
      INSERT INTO t VALUES (1, 0.1, 1, {v: 1}), (2, 0.2, 2, {v: 2}), (NULL, NULL, NULL, NULL); ${change}`);
    expect((await detail()).delta_protocol).toContain(`(${feature})`);
    for (const name of READERS) {
      for (const options of [{}, { where: where('n', '<', '2') }]) {
        const answer = await (await reader(name)).read(location, options).catch(String);
        if (REFUSES[name]!.includes(feature)) expect.soft(answer, name).toMatch(REFUSAL);
        else expect.soft(answer, name).toEqual(await rows(options));
      }
    }
  })(),
);

test(
  'a column with a default stays out of the view until every file has it',
  withLake(async ({ lake, location, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT); INSERT INTO t VALUES (1);
      ALTER TABLE t ADD COLUMN status STRING DEFAULT 'old'; INSERT INTO t VALUES (2, 'new')`);
    for (const name of READERS) expect(await (await reader(name)).read(location), name).toEqual([{ id: 1 }, { id: 2 }]);
    await lake.sql('OPTIMIZE t');
    await expectAgreement(2);
    await expectAgreement(1, { where: equals('status', 'old') });
  }),
);

test(
  'a struct stays out of the view while a file has none of its members',
  withLake(async ({ lake, location, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT, s STRUCT<x: INT>); INSERT INTO t VALUES (1, {x: 1});
      ALTER TABLE t ADD COLUMN s.y INT; INSERT INTO t VALUES (2, {x: 2, y: 2}); ALTER TABLE t DROP COLUMN s.x`);
    for (const name of READERS) expect(await (await reader(name)).read(location), name).toEqual([{ id: 1 }, { id: 2 }]);
    await lake.sql('OPTIMIZE t');
    await expectAgreement(2);
  }),
);

test(
  'a map of structs stays out of the view while a file has other members in the same places',
  withLake(async ({ lake, location, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT, m MAP<STRING, STRUCT<x: INT, y: INT>>);
      INSERT INTO t VALUES (1, MAP {'k': {x: 1, y: 2}}); INSERT INTO t VALUES (2, NULL);
      ALTER TABLE t DROP COLUMN m.value.x; ALTER TABLE t ADD COLUMN m.value.z INT`);
    for (const name of READERS) expect(await (await reader(name)).read(location), name).toEqual([{ id: 1 }, { id: 2 }]);
    await lake.sql('OPTIMIZE t');
    await expectAgreement(2);
  }),
);

test(
  'a RESTORE between two deletes of the same rows keeps the other rows',
  withLake(async ({ lake, expectAgreement }) => {
    await lake.sql(`CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2), (3); DELETE FROM t WHERE id = 2;
      RESTORE TABLE t TO VERSION AS OF 1; DELETE FROM t WHERE id = 2; RESTORE TABLE t TO VERSION AS OF 2`);
    await expectAgreement(2);
  }),
);
