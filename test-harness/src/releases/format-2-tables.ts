// The tables of a release's warehouse that use what format 2 added.
import assert from 'node:assert/strict';
import type { FileSystem } from '@varve/fs-core';
import type { Lake } from '@varve/lake';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { catalogCommit, type Faults } from '../faults/faults.js';

/** Constraints, a stored key index, checksums of stretches, a tombstone, the new types, layouts and measures. */
export async function writeKeys(lake: Lake): Promise<void> {
  await lake.sql(`
    CREATE TABLE accounts (id BIGINT PRIMARY KEY, lsn INT NOT NULL CHECK (lsn >= 0))
    TBLPROPERTIES (varve.retention = '36500 days');
    INSERT INTO accounts SELECT range, 0 FROM range(17000)`);
  const accounts = await lake.table('accounts');
  const changes = [
    { id: 1, lsn: 3, op: 'delete' },
    { id: 2, lsn: 4, op: 'update' },
  ];
  await accounts.upsert(changes, { sequenceBy: 'lsn', deleteWhen: "op = 'delete'" });
  await lake.sql(`
    CREATE TABLE events (id UUID UNIQUE, tenant INT, ts TIMESTAMPTZ, ms INT, props JSON, opens TIME, fine TIMESTAMP_NS,
      instant TIMESTAMPTZ_NS) PARTITIONED BY (day(ts), bucket(2, tenant)) SORTED BY (tenant, ts DESC);
    CREATE MATERIALIZED VIEW daily AS SELECT time_bucket(INTERVAL 1 DAY, ts) AS day, count(DISTINCT tenant),
      approx_count_distinct(tenant), median(ms), approx_quantile(ms, 0.5), var_pop(ms), arg_max(props, ms), bool_or(ms > 5)
    FROM events GROUP BY ALL;
    INSERT INTO events SELECT '00000000-0000-4000-8000-00000000000' || i, i % 3, TIMESTAMPTZ '2024-03-01' + to_hours(8 * i), i,
      json_object('n', i), '09:30', '2024-01-01 00:00:00.123456789', '2024-01-01 00:00:00.000000001Z' FROM range(6) AS r(i);
    INSERT INTO events (tenant, ts, ms) VALUES (0, '2024-03-01', 9);
    OPTIMIZE events;
    ALTER TABLE events ALTER COLUMN opens TYPE STRING USING opens::STRING`);
}

/** A committed transaction with a key, an aborted one, a view, a replaced table and a dropped one. */
export async function writeTransactions(lake: Lake, faults: Faults): Promise<void> {
  await lake.sql(`CREATE TABLE debits (n INT); CREATE TABLE credits (n INT);
    CREATE VIEW books AS FROM debits UNION ALL FROM credits; COMMENT ON VIEW books IS 'Both sides'`);
  const transfer = (n: number): string =>
    `BEGIN; INSERT INTO debits VALUES (${-n}); INSERT INTO credits VALUES (${n}); COMMIT`;
  await lake.sql(transfer(1), [], { idempotencyKey: 'first transfer' });
  faults.fail(catalogCommit);
  await assert.rejects(lake.sql(transfer(2)));
  await lake.sql(`${transfer(3)};
    CREATE TABLE nightly AS SELECT 1 AS n; CREATE OR REPLACE TABLE nightly AS SELECT 'two' AS word;
    CREATE TABLE gone TBLPROPERTIES (varve.retention = '36500 days') AS SELECT 1 AS n; DROP TABLE gone`);
}

/** Merges by upkeep, and an archive of retired segments, of idempotency keys and of schemas. */
export async function writeAgedTable(lake: Lake): Promise<void> {
  await lake.sql("CREATE TABLE aged (n0 INT) TBLPROPERTIES (varve.retention = '36500 days', varve.deltaView = false)");
  const aged = await lake.table('aged');
  for (let batch = 0; batch < 66; batch++) {
    // Appends that wait together share a commit, so it takes few files to gather many keys.
    const numbers = [2 * batch, 2 * batch + 1];
    await Promise.all(numbers.map((n0) => aged.append([{ n0 }], { idempotencyKey: `key ${n0}` })));
  }
  const renames = Array.from({ length: 65 }, (_, at) => `ALTER TABLE aged RENAME COLUMN n${at} TO n${at + 1}`);
  await lake.sql(`BEGIN; ${renames.join('; ')}; COMMIT`);
}

/** Another writer's file that is large enough to get a tail beside it. */
export async function writeCopiedFile(lake: Lake, fs: FileSystem): Promise<void> {
  const data = Array.from({ length: 10_000 }, (_, n) => BigInt(n));
  const file = parquetWriteBuffer({ columnData: [{ name: 'n', type: 'INT64', data }], codec: 'UNCOMPRESSED' });
  await fs.write('arrivals/large.parquet', new Uint8Array(file), 'create');
  await lake.sql(
    "CREATE TABLE copied (n BIGINT); ALTER TABLE copied ADD SEGMENT OPTIONS ('path' = 'memory://arrivals')",
  );
  await fs.delete(['arrivals/large.parquet']);
}

/** Chains that are long enough for a periodic checkpoint of `aged`, and for a file of the catalog's keys. */
export async function writeLongChains(lake: Lake): Promise<void> {
  for (let version = 0, n = 0; version < 500; n++)
    version = (await lake.sql(`ALTER TABLE aged SET TBLPROPERTIES (count = '${n}')`)).version!;
  for (let n = 0; n < 1000; n++)
    await lake.sql(`BEGIN; COMMENT ON VIEW books IS '${n}'; COMMIT`, [], { idempotencyKey: `comment ${n}` });
}
