import { createHash } from 'node:crypto';
import { VarveError } from '@varve/fs-core';
import { callTo, nthCall, testClock, type TestWarehouse } from '@varve/test-harness';
import { beforeAll, describe, expect, test } from 'vitest';
import { connect, copyFiles, errorOf, inMemory, pathsIn, prepared, range, recordOf, user } from './fixture.js';

const T = 'default/t';
const STATUS = `${T}/Metadata/tablestatus`;
const SCHEMA = `${T}/Metadata/schema`;
const CATALOG_STATE = '_catalog/state.json';
const MARKER = '_catalog/warehouse.json';
const QUERY = 'SELECT id, w FROM t WHERE id > 0 ORDER BY id';
const ROWS = [
  [2, 'b'],
  [3, 'new'],
  [4, 'd'],
  [5, 'e'],
];
const HEAD = 6;

type Harm = (bytes: Uint8Array) => Uint8Array | undefined;
const HARMS = {
  missing: () => undefined,
  empty: () => new Uint8Array(),
  'cut off': (bytes) => bytes.subarray(0, bytes.length >> 1),
  altered: (bytes) => bytes.map((byte, at) => (at === bytes.length >> 1 ? byte ^ 1 : byte)),
} satisfies Record<string, Harm>;

/** A closed warehouse with a file of every kind, and the `tablestatus` and `schema` that it had at version 1. */
const original = inMemory();
const early = new Map<string, Uint8Array>();
beforeAll(async () => {
  const first = await connect(original);
  await first.sql(`CREATE TABLE t (id INT, v STRING, p INT) PARTITIONED BY (p)
    TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true'); INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 2)`);
  await first.close();
  for (const path of [STATUS, SCHEMA]) early.set(path, await original.backend.fs.read(path));
  const second = await connect(original);
  await second.sql(`ALTER TABLE t RENAME COLUMN v TO w; INSERT INTO t VALUES (4, 'd', 1); DELETE FROM t WHERE id = 1;
    UPDATE t SET w = 'new' WHERE id = 3; INSERT INTO t VALUES (5, 'e', 1);
    CREATE TABLE purged AS SELECT 1 AS id; PURGE TABLE purged;
    CREATE MATERIALIZED VIEW counts AS SELECT id, count(*) AS n FROM purged GROUP BY id;
    ${range(8)
      .map((n) => `CREATE DATABASE d${n};`)
      .join(' ')}`);
  await second.close();
});

async function harmed(harms: Record<string, Harm>): Promise<TestWarehouse> {
  const copy = await copyFiles(original, inMemory());
  const { fs } = copy.backend;
  for (const [path, harm] of Object.entries(harms)) {
    const bytes = harm(await fs.read(path));
    await (bytes ? fs.write(path, bytes, 'replace') : fs.delete([path]));
  }
  return copy;
}

async function pathOf(pattern: RegExp) {
  return (await pathsIn(original, '', pattern))[0] ?? expect.unreachable(`No file matches ${pattern}.`);
}

describe('readers do without the files that they start from', () => {
  const stale = Object.fromEntries([STATUS, SCHEMA].map((path) => [path, () => early.get(path)]));
  const all = (harm: Harm) => ({ [STATUS]: harm, [SCHEMA]: harm, [CATALOG_STATE]: harm });

  test.each([['stale', stale], ...Object.entries(HARMS).map(([name, harm]) => [name, all(harm)] as const)])(
    'when they are %s',
    async (_, harms) => {
      const warehouse = await harmed(harms);
      const { sql, rows, values, close } = await user(warehouse);
      expect(await rows(QUERY)).toEqual(ROWS);
      expect(await values('SELECT v FROM t VERSION AS OF 1')).toEqual(['a', 'b', 'c']);
      expect(await rows('SHOW DATABASES')).toHaveLength(9);
      await sql("CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true'); ALTER TABLE t ADD COLUMN x INT");
      await close();
      const next = await user(warehouse);
      expect(await next.rows(QUERY)).toEqual(ROWS);
      expect(await next.lake.check('t')).toMatchObject([{ problems: [], notes: [] }]);
    },
  );

  test("when tablestatus is another table's", async () => {
    const other = await original.backend.fs.read('default/purged/Metadata/tablestatus');
    expect(await (await user(await harmed({ [STATUS]: () => other }))).rows(QUERY)).toEqual(ROWS);
  });

  test("a purged table needs either tablestatus or the purge's checkpoint", async () => {
    const [status, checkpoint] = ['default/purged/Metadata/tablestatus', await pathOf(/purged\/Metadata\/checkpoints/)];
    for (const path of [status, checkpoint])
      expect(await (await user(await harmed({ [path]: HARMS.altered }))).values('FROM purged')).toEqual([1]);
    const { sql } = await user(await harmed({ [status]: HARMS.missing, [checkpoint]: HARMS.altered }));
    expect(await errorOf(sql('FROM purged'))).toMatchObject({
      code: 'CORRUPT',
      message: expect.stringContaining('checkpoint'),
    });
  });
});

describe('a commit record that is', () => {
  test.each(Object.entries(HARMS))('%s is named, and nothing is written or cleaned past it', async (_, harm) => {
    const warehouse = await harmed({ [recordOf(3)]: harm, [STATUS]: () => early.get(STATUS) });
    const files = await pathsIn(warehouse);
    const { sql } = await user(warehouse);
    for (const statement of [
      QUERY,
      'INSERT INTO t (id) VALUES (6)',
      "CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true')",
    ])
      expect(await errorOf(sql(statement))).toMatchObject({
        code: 'CORRUPT',
        message: expect.stringContaining(recordOf(3)),
      });
    expect(await pathsIn(warehouse)).toEqual(files);
  });

  test('the last, and missing, is missed by tablestatus', async () => {
    const { sql } = await user(await harmed({ [recordOf(HEAD)]: HARMS.missing }));
    expect((await errorOf(sql(QUERY))).message).toContain(`${recordOf(HEAD)} is missing`);
  });

  test.each(['missing', 'altered'] as const)(
    '%s does not keep a table from being dropped and made anew',
    async (harm) => {
      const warehouse = await harmed({ [recordOf(0)]: HARMS[harm], [recordOf(1)]: HARMS[harm] });
      const { sql } = await user(warehouse);
      await sql('DROP TABLE t PURGE; CREATE TABLE t AS SELECT 7');
      expect(await (await user(warehouse)).values('FROM t')).toEqual([7]);
      for (const path of await pathsIn(warehouse, T))
        expect(Buffer.from(await warehouse.backend.fs.read(path)).toString()).not.toContain('bounds');
    },
  );

  test.each(['missing', 'altered'] as const)(
    "the first, and %s, does not give its table's folder away",
    async (harm) => {
      const warehouse = await harmed({ [recordOf(0)]: HARMS[harm] });
      const { sql, rows } = await user(warehouse);
      await sql(
        'ALTER TABLE t RENAME TO kept; CREATE TABLE t AS SELECT 7; DROP TABLE t PURGE; ALTER TABLE kept RENAME TO t',
      );
      expect(await rows(QUERY)).toEqual(ROWS);
    },
  );

  test("the catalog's, and damaged, does not make its tables look absent", async () => {
    const record = recordOf(0, '_catalog/commits');
    for (const harm of [HARMS.missing, HARMS.altered]) {
      const { sql } = await user(await harmed({ [record]: harm, [CATALOG_STATE]: HARMS.missing }));
      expect(await errorOf(sql('SHOW TABLES'))).toMatchObject({
        code: 'CORRUPT',
        message: expect.stringContaining(record),
      });
    }
  });
});

test.each([MARKER, CATALOG_STATE, STATUS, recordOf(HEAD)])('a newer format in %s is refused', async (path) => {
  const newer: Harm = (bytes) => Buffer.from(Buffer.from(bytes).toString().replace('"format":2', '"format":3'));
  const warehouse = await harmed({ [path]: newer });
  const error = await errorOf(user(warehouse).then(({ sql }) => sql('INSERT INTO t (id) VALUES (6)')));
  expect(error).toMatchObject({ code: 'UNSUPPORTED', message: expect.stringMatching(/format version 3.*Upgrade/) });
  expect(await pathsIn(warehouse)).toEqual(await pathsIn(original));
});

describe('a failed read is never taken for an empty table', () => {
  test('by a query, which works when the store does again', async () => {
    const warehouse = await harmed({ [STATUS]: () => early.get(STATUS) });
    for (let step = 0; ; step++) {
      const { faults, rows, close } = await user(warehouse);
      faults.fail(nthCall(step), { code: 'PERMISSION_DENIED' });
      const outcome = await rows(QUERY).catch(({ code }) => code);
      if (faults.hits === 0) return expect(step).toBeGreaterThan(15);
      expect(outcome).toBe('PERMISSION_DENIED');
      expect(await rows(QUERY)).toEqual(ROWS);
      await close();
    }
  });

  test('by a clean-up', async () => {
    for (let step = 0; ; step++) {
      const warehouse = await harmed({});
      const { faults, sql, rows, close } = await user(warehouse, { runtime: testClock() });
      faults.fail(nthCall(step, (call) => callTo('read')(call) || callTo('list')(call)));
      await sql("CLEAN FILES FOR TABLE t OPTIONS ('force' = 'true')").catch((error) =>
        expect(error.code).toBe('UNAVAILABLE'),
      );
      if (faults.hits === 0) return expect(step).toBeGreaterThan(8);
      expect(await rows(QUERY)).toEqual(ROWS);
      await close();
    }
  });
});

describe('check', () => {
  test('finds nothing wrong with a sound warehouse, and writes nothing', async () => {
    const { lake, faults } = await user(original);
    expect(await lake.check()).toMatchObject([
      { table: 'default.t', version: HEAD, problems: [], notes: [] },
      { table: 'default.purged', problems: [], notes: [] },
    ]);
    expect(faults.calls.filter(callTo('write'))).toEqual([]);
  });

  /** Whether a file of the kind may be absent without harm, which is then at most a note. */
  const KINDS: [kind: string, path: RegExp, optional?: true][] = [
    ['data file', /\/t\/Fact\/.*\.parquet$/],
    ['index', /\/t\/Fact\/.*index/],
    ['delete delta', /\.deletedelta$/],
    ['change file', /\/t\/_change_data\//],
    ['commit record', /\/t\/Metadata\/commits\/.*03\.json$/],
    ['stub', /\/purged\/Metadata\/commits\/.*01\.json$/],
    ['schema file', /\/t\/Metadata\/schema$/],
    ['tablestatus', /\/t\/Metadata\/tablestatus$/, true],
    ['checkpoint', /\/purged\/Metadata\/checkpoints\//],
    ["pre-aggregate's data file", /\/Aggregates\/.*\.parquet$/],
    ["pre-aggregate's tablestatus", /\/Aggregates\/.*tablestatus$/, true],
    ['catalog record', /^_catalog\/commits\/.*01\.json$/],
    ['catalog state', /^_catalog\/state/, true],
    ['Delta commit', /\/t\/_delta_log\/.*03\.json$/],
  ];

  test.each(KINDS)('names any %s that is missing, cut off or altered', async (_, pattern, optional) => {
    const path = await pathOf(pattern);
    const warehouse = await harmed({});
    const { fs } = warehouse.backend;
    const sound = await fs.read(path);
    const { lake } = await user(warehouse);
    // What the lake has read before must not hide the damage.
    await lake.sql(QUERY);
    for (const [name, harm] of Object.entries(HARMS)) {
      const bytes = harm(sound);
      await (bytes ? fs.write(path, bytes, 'replace') : fs.delete([path]));
      const problems = (await lake.check()).flatMap((report) => report.problems.map(({ message }) => message));
      expect(problems, name).toEqual(optional && !bytes ? [] : [expect.stringContaining(fs.url(path))]);
    }
  });
});

test('whatever happens to a file of metadata, a query gives the right rows or names the fault', async () => {
  let draws = 0;
  const below = (limit: number) => createHash('sha256').update(`fuzz ${draws++}`).digest().readUInt32BE() % limit;
  const pick = <T>(items: T[]) => items[below(items.length)]!;
  // The file `named` is empty, and has no byte to change.
  const paths = await pathsIn(original, '', /^_catalog|\/t\/Metadata\/(?!named)|\/t\/Fact\/.*(?<!\.parquet)$/);
  const contents = await Promise.all(paths.map((path) => original.backend.fs.read(path)));
  const nameOf = (path: string) => path.split('/').at(-1);
  const mutationsOf = (path: string): Harm[] => [
    (bytes) => bytes.subarray(0, below(bytes.length)),
    (bytes) => bytes.with(below(bytes.length), below(256)),
    (bytes) => Buffer.concat([bytes.subarray(0, below(bytes.length)), bytes.subarray(below(bytes.length))]),
    (bytes) => bytes.map(() => below(256)),
    () => pick(contents.filter((_, at) => nameOf(paths[at]!) !== nameOf(path))),
  ];
  const outcomes = new Set<string>();
  for (const round of range(80)) {
    const path = pick(paths);
    // Without `tablestatus` and the catalog's state, every record is read.
    const starts = round % 2 === 0 ? {} : { [STATUS]: HARMS.missing, [CATALOG_STATE]: HARMS.missing };
    const warehouse = await harmed({ ...starts, [path]: pick(mutationsOf(path)) });
    const outcome = await connect(warehouse)
      .then(({ rows, close }) => rows(QUERY).finally(close))
      .catch((error) => error);
    const context = `round ${round}, ${path}: ${outcome.stack}`;
    if (Array.isArray(outcome)) expect(outcome, context).toEqual(ROWS);
    else {
      expect(outcome, context).toBeInstanceOf(VarveError);
      expect(outcome.message, context).toContain(path);
    }
    outcomes.add(outcome.code ?? 'rows');
  }
  expect([...outcomes]).toEqual(expect.arrayContaining(['rows', 'CORRUPT']));
});

test('a damaged data file fails the query and the compaction, and is named', async () => {
  const { warehouse, fs, another } = await prepared('CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)');
  const [path] = await pathsIn(warehouse, `${T}/Fact`);
  const sound = await fs.read(path!);
  for (const bytes of [HARMS['cut off'](sound), undefined]) {
    await (bytes ? fs.write(path!, bytes, 'replace') : fs.delete([path!]));
    const { sql, operations } = await another();
    for (const statement of ['FROM t', 'OPTIMIZE t'])
      expect(await errorOf(sql(statement))).toMatchObject({ code: 'CORRUPT', message: expect.stringContaining(path!) });
    expect(await operations('t')).not.toContain('OPTIMIZE');
  }
});
