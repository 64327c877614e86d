// Writes a small warehouse that uses every feature into the folder named. It is run once for each format version, and
// what it wrote is committed and never changed: later versions must keep opening it.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { listAll } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { open } from '@varve/lake';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { Faults } from '../faults/faults.js';
import { writeAgedTable, writeCopiedFile, writeKeys, writeLongChains, writeTransactions } from './format-2-tables.js';

const [folder] = process.argv.slice(2);
if (folder === undefined) throw new Error('Name the folder to write, which must not exist.');

const backend = memoryBackend();
const faults = new Faults(backend);
const lake = await open(faults.backend, { allowLocations: ['memory://'] });

await lake.sql(`
  CREATE DATABASE shop;
  CREATE TABLE shop.draft (
    id INT NOT NULL COMMENT 'The key', region STRING, amount DECIMAL(8,2), note STRING, address STRUCT<city: STRING, zip: INT>)
  PARTITIONED BY (region) TBLPROPERTIES (delta.enableChangeDataFeed = true, team = 'billing', comment = 'Orders');
  CREATE MATERIALIZED VIEW shop.totals AS
  SELECT region, sum(amount) AS total, count(*) AS orders, avg(id) AS mean FROM shop.draft GROUP BY region`);
const orders = await lake.table('shop.draft');
await orders.append(
  [
    { id: 1, region: 'east', amount: '10.00', note: 'first', address: { city: 'Oslo', zip: 150 } },
    { id: 2, region: 'east', amount: '20.00' },
    { id: 3, region: null, amount: '30.00' },
  ],
  { idempotencyKey: 'first batch' },
);
await lake.sql(`
  INSERT INTO shop.draft (id, region, amount) VALUES (4, 'west', 40), (5, 'west', 50);
  DELETE FROM shop.draft WHERE id = 2;
  ALTER TABLE shop.draft RENAME COLUMN amount TO total;
  ALTER TABLE shop.draft ALTER COLUMN id TYPE BIGINT;
  ALTER TABLE shop.draft DROP COLUMN note;
  ALTER TABLE shop.draft ADD COLUMN note INT DEFAULT 7;
  ALTER TABLE shop.draft RENAME COLUMN address.city TO town;
  UPDATE shop.draft SET total = 44 WHERE id = 4;
  TRUNCATE TABLE shop.draft;
  RESTORE TABLE shop.draft TO VERSION AS OF 10;
  ALTER TABLE shop.draft COMPACT 'CUSTOM' WHERE SEGMENT.ID IN (1, 2);
  ALTER TABLE shop.draft RENAME TO orders`);
await orders.upsert([{ id: 6, region: 'north', total: 60, rush: true }], { on: ['id'], schema: 'merge' });

await lake.sql(`
  CREATE TABLE types AS SELECT true AS b, 1::TINYINT AS i8, 2::SMALLINT AS i16, 3 AS i32, 9007199254740993 AS i64,
    0.5::FLOAT AS f32, 'NaN'::DOUBLE AS f64, 12345678901234567890.123456::DECIMAL(38,6) AS d, '😀' AS s, '\\xFF'::BLOB AS bytes,
    DATE '2024-02-29' AS day, TIMESTAMP '2024-01-01 00:00:00.123456' AS ts, TIMESTAMPTZ '2024-01-01 00:00:00+02' AS tz,
    [1, NULL] AS list, MAP {'k': [1]} AS map;
  CREATE TABLE erased TBLPROPERTIES (varve.compression = zstd, varve.deltaView = false) AS FROM range(3) AS r(n);
  DELETE FROM erased WHERE n = 0;
  PURGE TABLE erased;
  CREATE TABLE imported (n BIGINT);
  DROP TABLE imported;
  CREATE TABLE imported (n BIGINT)`);
// Another writer's file has no field ids, so ADD SEGMENT copies it as it is.
const numbers = parquetWriteBuffer({ columnData: [{ name: 'n', type: 'INT64', data: [1n, 2n] }] });
await backend.fs.write('landing/numbers.parquet', new Uint8Array(numbers), 'create');
await lake.sql(`
  CREATE FOREIGN TABLE landed LOCATION 'memory://landing';
  INSERT INTO imported VALUES (9);
  DELETE FROM TABLE imported WHERE SEGMENT.ID IN (0);
  CLEAN FILES FOR TABLE imported OPTIONS ('force' = 'true');
  ALTER TABLE imported ADD SEGMENT OPTIONS ('path' = 'memory://landing')`);
await writeKeys(lake);
await writeTransactions(lake, faults);
await writeAgedTable(lake);
await writeCopiedFile(lake, backend.fs);
await writeLongChains(lake);
await lake.close();

await mkdir(dirname(folder), { recursive: true });
await mkdir(folder);
for (const file of await listAll(backend.fs, '')) {
  await mkdir(dirname(join(folder, file.path)), { recursive: true });
  await writeFile(join(folder, file.path), await backend.fs.read(file.path));
}
