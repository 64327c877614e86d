import { lstatSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ByteRange, type FileSystem, intercept, withRequestCounts } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { onTestFinished } from 'vitest';
import { FileCache } from '../../src/cache/file-cache.js';
import type { Engine } from '../../src/connections/engine.js';
import type { ParquetRequest } from '../../src/connections/local-files.js';

export const ORDERS = (rows: number) => `
  SELECT i AS id, TIMESTAMP '2024-01-01' + to_seconds(i * 7) AS ts, 'region-' || hash(i, 1) % 8 AS region,
         (hash(i, 2) % 5000)::INT AS customer, (hash(i, 3) % 10)::INT AS quantity,
         ((hash(i, 4) % 100000) / 100)::DECIMAL(12,2) AS amount, md5(i::VARCHAR)[:30] AS note
  FROM range(${rows}) t(i)`;

export function parquet(engine: Engine, sql: string, options = 'ROW_GROUP_SIZE 30000'): Promise<Buffer> {
  return engine.withConnection({}, async (connection) => {
    const file = connection.scratchPath();
    await connection.run(`COPY (${sql}) TO '${file}' (FORMAT parquet, ${options})`);
    return readFileSync(file);
  });
}

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), 'varve-cache-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A store that looks remote, so that caches share its files, and that notes the ranges read. */
export function remoteStore(inner: FileSystem = memoryBackend().fs) {
  const ranges: ByteRange[] = [];
  const noted = intercept(inner, (call, proceed) => {
    if (call.method === 'read') ranges.push(call.range!);
    return proceed();
  });
  const fs = withRequestCounts({ ...noted, url: (path) => `s3://bucket/${path}`, localPath: () => undefined });
  async function put(path: string, bytes: Uint8Array) {
    await inner.write(path, bytes, 'replace');
    return { path, size: bytes.length };
  }
  return { fs, inner, ranges, put };
}

export function newCache(maxBytes?: number, dir = join(tempDir(), 'cache')) {
  return new FileCache({ dir, maxBytes });
}

/** Runs `sql`, in which `$files` stands for the requested files. */
export function query(engine: Engine, cache: FileCache, fs: FileSystem, requests: ParquetRequest[], sql: string) {
  return engine.withConnection({}, (connection) => queryOn(connection, cache, fs, requests, sql));
}

export async function queryOn(connection, cache: FileCache, fs: FileSystem, requests: ParquetRequest[], sql: string) {
  const paths = await cache.fetch(connection, fs, requests);
  const files = `read_parquet(${JSON.stringify(paths).replaceAll('"', "'")})`;
  return connection.rows(sql.replace('$files', files)).catch(async (error) => {
    throw await cache.explain(connection, error);
  });
}

export function filesIn(dir: string) {
  const paths = readdirSync(dir, { recursive: true, encoding: 'utf8' }).map((name) => join(dir, name));
  return paths.filter((path) => lstatSync(path).isFile());
}

export function diskBytes(dir: string) {
  return filesIn(dir).reduce((sum, path) => sum + lstatSync(path).blocks * 512, 0);
}
