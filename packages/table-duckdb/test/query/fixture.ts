import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { columnsOf, describeQuery, Engine, FileCache, sqlType } from '@varve/engine';
import { systemRuntime } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { bindQuery, streamQuery } from '@varve/query';
import { checksum, encodeDeleteDelta, NameUnknown, SegmentReader } from '@varve/table-core';
import { alterSchema, createSchema, TableLayout } from '@varve/table-model';
import { afterAll } from 'vitest';
import { tableRelation } from '../../src/scan/table-scan.js';
import { writeSegment } from '../../src/write/write-segment.js';

/** A confined engine and a real cache over tables whose state is kept in memory, with no commit chain. */
export async function testLake({ timeZone = 'UTC' } = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'varve-query-'));
  const engine = await Engine.start({ timeZone, confineTo: [dir] });
  const cache = new FileCache({ dir: join(dir, 'cache') });
  afterAll(async () => {
    await cache.close();
    await engine.close();
    await rm(dir, { recursive: true, force: true });
  });
  const inConnection = (work, call = {}) => engine.withConnection(call, work);

  /** Column definitions from DuckDB's column list. */
  const columns = (list) =>
    inConnection(async (connection) => {
      await connection.run(`CREATE TEMP TABLE shape (${list})`);
      return columnsOf(await describeQuery(connection, 'FROM shape'));
    });

  async function table(list, { partitionBy = [], backend = memoryBackend() } = {}) {
    const storage = { backend, layout: new TableLayout(`db/${randomUUID()}`), runtime: systemRuntime };
    const schemas = [createSchema(await columns(list), partitionBy)];
    const view = { storage, reader: new SegmentReader(storage), schemas, schema: schemas[0], segments: [] };
    return {
      view,
      relation: (options) => tableRelation({ ...view, segments: [...view.segments] }, cache, options),
      alter: (...alterations) => schemas.push((view.schema = alterSchema(schemas, alterations))),
      async insert(select) {
        const items = view.schema.fields.map(({ name, type }, at) => {
          return `CAST(#${at + 1} AS ${sqlType(type)}) AS "${name.replaceAll('"', '""')}"`;
        });
        const identity = { uuid: randomUUID(), loadStart: 0 };
        const segment = await inConnection((connection) =>
          writeSegment(connection, storage, uncached(cache), view.schema, `SELECT ${items} FROM (${select})`, identity),
        );
        view.segments.push({ ...segment, id: view.segments.length });
      },
      async deleteRows(segmentId, positions, fileIndex = 0) {
        const segment = view.segments[segmentId];
        const bytes = encodeDeleteDelta(Uint32Array.from(positions));
        const name = `${randomUUID()}.deletedelta`;
        const deletes = { name, bytes: bytes.length, checksum: checksum(bytes), rows: positions.length };
        await backend.fs.write(storage.layout.segmentFile(segment, deletes), bytes, 'create');
        const files = segment.files.with(fileIndex, { ...segment.files[fileIndex], deletes });
        view.segments[segmentId] = { ...segment, files };
      },
    };
  }

  /** `tables` is a resolver, or tables by name. */
  function query(tables, sql, params = undefined, options = undefined) {
    return inConnection((connection) => run(connection, tables, sql, params, options));
  }

  return { dir, cache, inConnection, columns, table, query };
}

export async function run(connection, tables, sql, params = undefined, options = undefined) {
  const bound = await bindQuery(
    connection,
    sql,
    params,
    typeof tables === 'function' ? tables : byName(tables),
    options,
  );
  const { columns, batches } = await streamQuery(connection, bound);
  const rows = [];
  for await (const batch of batches) rows.push(...batch);
  const filesRead = bound.scans.map(({ stats }) => stats?.filesRead);
  return { rows, names: columns.map(({ name }) => name), types: columns.map(({ type }) => type), bound, filesRead };
}

export function byName(tables) {
  return async ({ database = 'default', name }) => {
    const key = (database.toLowerCase() === 'default' ? name : `${database}.${name}`).toLowerCase();
    if (!(key in tables)) throw new NameUnknown('NOT_FOUND', `There is no table ${key}.`);
    return tables[key]?.relation?.() ?? tables[key];
  };
}

/** Keeps new files out of the cache, so that a query has only the columns that it asked for. */
function uncached(cache) {
  return { fetch: cache.fetch.bind(cache), forget: cache.forget.bind(cache), remember: async () => {} };
}
