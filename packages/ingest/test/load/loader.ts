import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { columnsOf, conform, Engine } from '@varve/engine';
import { alterSchema, createSchema, mergeAlterations, typeName } from '@varve/table-model';
import { afterAll, beforeAll, expect } from 'vitest';
import type { EngineOptions } from '../../../engine/src/connections/engine.js';
import { findInputs } from '../../src/load/files/find.js';
import { loadFiles } from '../../src/load/load.js';

/** A schema from `{ id: 'bigint', amount: { kind: 'decimal', ... }, name: { type: 'string', nullable: false } }`. */
export function table(columns) {
  const typeOf = (type) => (typeof type === 'string' ? { kind: type } : type);
  const definitions = Object.entries<object>(columns).map(([name, column]) =>
    column['type']
      ? { name, nullable: true, ...column, type: typeOf(column['type']) }
      : { name, nullable: true, type: typeOf(column) },
  );
  return createSchema(definitions, []);
}

export const decimal = (precision, scale) => ({ kind: 'decimal', precision, scale });

/** Loads as a lake does, but into memory. Values come back as DuckDB prints them. */
export function useLoader(engineOptions: EngineOptions = {}) {
  let engine: Engine;
  let root: string;
  let folders = 0;
  beforeAll(async () => {
    root = await mkdtemp(join(tmpdir(), 'varve-load-'));
    engine = await Engine.start(engineOptions);
  });
  afterAll(async () => {
    await engine.close();
    await rm(root, { recursive: true, force: true });
  });

  /** Writes the files into a new folder, and returns it. */
  async function save(files: Record<string, string | Uint8Array> = {}) {
    const folder = join(root, String(folders++));
    await mkdir(folder);
    for (const [name, content] of Object.entries(files)) {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content);
    }
    return folder;
  }

  function loadPath(
    path,
    { target = undefined, merge = false, options = {}, mount = undefined, notices = [], signal = undefined } = {},
  ) {
    const call = { signal, onNotice: ({ level, message }) => notices.push(`${level}: ${message}`) };
    return engine.withConnection(call, async (connection) => {
      const reads: string[] = [];
      const inputs = await findInputs([path], { mount });
      const { result, badRecords } = await loadFiles(connection, inputs, { target, merge, options }, async (source) => {
        reads.push(source.sql.includes('read_json(') ? 'careful' : 'fast');
        let schema = target ?? createSchema(columnsOf(source, { exact: true }), []);
        if (merge)
          schema = alterSchema([schema], mergeAlterations(schema, columnsOf(source, { exact: true }))) ?? schema;
        const rows = await connection.run(
          `SELECT COLUMNS(*)::VARCHAR FROM (${conform(source, schema, { by: 'name' })})`,
        );
        const types = Object.fromEntries(schema.fields.map(({ name, type }) => [name, typeName(type)]));
        return { schema, types, rows: await rows.getRowsJS() };
      });
      return { ...result, badRecords, reads, notices, column: result.rows.map(([first]) => first) };
    });
  }

  async function load(content, { name = 'in.csv', ...request }: Record<string, unknown> = {}) {
    return loadPath(join(await save({ [name as string]: content }), name as string), request);
  }

  async function outcome(content, request) {
    const withoutPath = (text) => text.replaceAll(/\S*in\.(csv|json)/g, '');
    try {
      const { types, rows, notices, reads } = await load(content, request);
      return { answer: { types, rows, told: notices.map(withoutPath) }, reads };
    } catch ({ code, message }) {
      return { answer: { code, message: withoutPath(message) }, reads: [] };
    }
  }

  /** Gives a load that expects the same outcome with the options `carefully`, which rule the fast way out. */
  function agreeing(name, carefully) {
    return async (content, target = undefined) => {
      const fast = await outcome(content, { name, target });
      expect(fast.answer).toEqual((await outcome(content, { name, target, options: carefully })).answer);
      return fast;
    };
  }

  const sql = (text) => engine.withConnection({}, (connection) => connection.run(text));
  return { save, load, loadPath, agreeing, sql };
}

/** An error with this code, whose message holds all the parts. */
export function failure(code, ...parts: string[]) {
  const escaped = parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return {
    code,
    message: expect.stringMatching(new RegExp(`^${escaped.map((part) => `(?=.*${part})`).join('')}`, 's')),
  };
}
