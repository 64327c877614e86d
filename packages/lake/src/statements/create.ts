import { columnsOf, conform, evaluateDefault, type Connection } from '@varve/engine';
import type { StatementOf } from '@varve/sql';
import {
  displayName,
  NameTaken,
  replaceTable,
  unlessSameSchema,
  type QualifiedName,
  type TableEntry,
} from '@varve/table-core';
import { encodeSegment, fileOptions, withConstraints } from '@varve/table-duckdb';
import { createSchema, liveRows, setProperties, type ColumnDefinition, type Schema } from '@varve/table-model';
import { Reads } from '../session/reads.js';
import type { Scope } from '../session/scope.js';
import { blamingMove, targetMoved } from '../session/target.js';
import type { StatementResult } from '../types/results.js';
import { createFilled } from '../writes/create-filled.js';
import { writeRows } from '../writes/write-rows.js';
import { count, done, type Executors } from './results.js';

type Create = StatementOf<'createTable' | 'createTableAs'>;

export const createStatements: Executors<Create['kind']> = { createTable: create, createTableAs: create };

async function create(statement: Create, scope: Scope): Promise<StatementResult> {
  const { tables } = scope;
  const name = scope.qualify(statement.table);
  try {
    await tables.checkFree(name);
    return await createNew(statement, name, scope);
  } catch (error) {
    if (statement.ifExists === 'fail' || !(error instanceof NameTaken)) throw error;
    const holder = await tables.holderOf(name);
    if (!holder) throw targetMoved(name);
    if (statement.ifExists === 'ignore') return done(`Table ${displayName(name)} already exists`);
    if (holder.kind !== 'table') throw error;
    return replace(statement, holder, scope).catch(blamingMove(scope, holder));
  }
}

/** The schema that a statement asks for, and the query that gives its rows, if it has one. */
async function define(
  statement: Create,
  connection: Connection,
  reads: Reads,
  history: readonly Schema[],
): Promise<{ schema: Schema; sql?: string }> {
  const schemaWith = (columns: readonly ColumnDefinition[]): Schema =>
    createSchema(columns, statement.partitionBy, statement.sortedBy, history);
  if (statement.kind === 'createTable') {
    const schema = await withConstraints(connection, schemaWith(statement.columns), statement.constraints ?? []);
    for (const column of statement.columns) if (column.default !== undefined) await evaluateDefault(connection, column);
    return { schema };
  }
  const source = await reads.rowsOf(connection, statement.query);
  const schema = schemaWith(columnsOf(source, { exact: true }));
  return { schema, sql: conform(source, schema, { by: 'position' }) };
}

async function createNew(statement: Create, name: QualifiedName, scope: Scope): Promise<StatementResult> {
  const { tables, call } = scope;
  const config = setProperties({ properties: {}, description: statement.comment }, statement.properties);
  return scope.withConnection(async (connection) => {
    const { schema, sql } = await define(statement, connection, new Reads(scope), []);
    if (sql === undefined) {
      const { entry, head } = await tables.create(name, { schema, config }, call);
      return done(`Table ${displayName(entry)} created`, { version: head.version });
    }
    const boundFor = tables.warehouse.backend.fs;
    const encoded = await encodeSegment(connection, schema, sql, { ...fileOptions(config.properties), boundFor });
    const { entry, head } = await createFilled(
      tables,
      name,
      config,
      encoded,
      { operation: 'CREATE TABLE AS SELECT' },
      call,
    );
    return done(`Table ${displayName(entry)} created with ${count(encoded.rows, 'row')}`, {
      version: head.version,
      rowsAffected: encoded.rows,
    });
  });
}

async function replace(statement: Create, entry: TableEntry, scope: Scope): Promise<StatementResult> {
  const table = scope.tables.tableOf(entry);
  const { properties, comment: description } = statement;
  const { snapshot, commit } = await writeRows(table, scope.call, (attempt) =>
    scope.withConnection(async (connection) => {
      const { base } = attempt;
      const reads = new Reads(scope, entry, { table, base });
      const { sql, ...defined } = await define(statement, connection, reads, base.schemas);
      const schema = unlessSameSchema(base, defined.schema);
      const segment =
        sql === undefined
          ? undefined
          : await table.rows.writeSegment(attempt, connection, { sql, schema }, await attempt.beginLoad());
      return replaceTable(base, { schema, properties, description, segment, readsItself: reads.used(table) });
    }),
  );
  const rows = liveRows(commit?.change.add ?? []);
  return done(`Table ${displayName(entry)} replaced with ${count(rows, 'row')}`, {
    version: snapshot.version,
    rowsAffected: rows,
  });
}
