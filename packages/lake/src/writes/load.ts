import { columnsOf, conform } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import { addRows, NameTaken, type QualifiedName } from '@varve/table-core';
import { encodeSegment, fileOptions, fit } from '@varve/table-duckdb';
import { createSchema, liveRows, newSchema, schemaOf } from '@varve/table-model';
import type { Mounts } from '../locations/mounts.js';
import { merges } from '../tables/columns.js';
import type { ManagedTable } from '../tables/managed-table.js';
import type { Registry } from '../tables/registry.js';
import type { LoadOptions } from '../types/options.js';
import type { LoadResult } from '../types/results.js';
import { createFilled } from './create-filled.js';
import { WriteKey } from './idempotency.js';
import { findSource, type LoadSource } from './load-source.js';
import { writeRows } from './write-rows.js';

type Loaded = Omit<LoadResult, 'warnings'>;

const OPERATION = 'LOAD DATA';
const PHASE = 'loading';
const CREATE_TRIES = 20;

/** Loads files in one commit. The caller has checked that it may read them. */
export async function load(
  tables: Registry,
  mounts: Mounts,
  name: QualifiedName,
  paths: readonly string[],
  options: LoadOptions,
): Promise<Loaded> {
  if (paths.length === 0) throw new VarveError('INVALID_ARGUMENT', 'There is nothing to load. Name at least one file.');
  const key = new WriteKey(options.idempotencyKey);
  let read: LoadSource | undefined;
  for (let tries = 1; ; tries++) {
    const found = await tables.find(name);
    const replay = found && (await key.replayIn(found.table.log, found.head));
    if (replay) return { ...replay, created: false, badRecords: 0 };
    read ??= await findSource(mounts, tables.services, paths, options.options ?? {});
    if (found) return loadInto(found.table, read, key, options);
    try {
      return await loadNew(tables, name, read, key, options);
    } catch (error) {
      // Another writer made the table first, and may have dropped it by the next look.
      if (!(error instanceof NameTaken) || tries === CREATE_TRIES) throw error;
    }
  }
}

async function loadInto(table: ManagedTable, read: LoadSource, key: WriteKey, options: LoadOptions): Promise<Loaded> {
  const merge = merges(options);
  let badRecords = 0;
  const committed = await writeRows(table, options, async (attempt) => {
    const { base } = attempt;
    if (await key.replayIn(table.log, base)) return undefined;
    const request = { target: schemaOf(base), merge };
    const loaded = await table.engine.withConnection(options, (connection) =>
      read(connection, request, async (source) => {
        const rows = { ...fit(source, base, merge), phase: PHASE };
        const segment = await table.rows.writeSegment(attempt, connection, rows, await attempt.beginLoad());
        return { segment, schema: newSchema(base, rows.schema) };
      }),
    );
    badRecords = loaded.badRecords;
    return addRows({ operation: OPERATION, ...loaded.result, overwrite: options.overwrite, keys: key.digests });
  });
  return {
    ...(await key.resultOf(table.log, committed, liveRows(committed.commit?.change.add ?? []))),
    created: false,
    badRecords,
  };
}

async function loadNew(
  tables: Registry,
  name: QualifiedName,
  read: LoadSource,
  key: WriteKey,
  options: LoadOptions,
): Promise<Loaded> {
  await tables.checkFree(name);
  const config = { properties: {} };
  return tables.services.engine.withConnection(options, async (connection) => {
    const { result, badRecords } = await read(connection, {}, (source) => {
      const schema = createSchema(columnsOf(source, { exact: true }), []);
      const sql = conform(source, schema, { by: 'position' });
      const boundFor = tables.warehouse.backend.fs;
      return encodeSegment(connection, schema, sql, { ...fileOptions(config.properties), boundFor, phase: PHASE });
    });
    const { head } = await createFilled(
      tables,
      name,
      config,
      result,
      { operation: OPERATION, keys: key.digests },
      options,
    );
    return { version: head.version, rows: result.rows, replayed: false, created: true, badRecords };
  });
}
