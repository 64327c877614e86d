import type { Connection } from '@varve/engine';
import type { ForeignPlace, ForeignTable } from '@varve/foreign';
import { hasCode, VarveError } from '@varve/fs-core';
import type { TableName } from '@varve/sql';
import { displayName, ENTRY_KINDS, entryNotFound, findEntry, putEntry, type ForeignEntry } from '@varve/table-core';
import type { Scope } from '../session/scope.js';
import { foreignDefinition, mountForeign } from '../tables/foreign.js';
import type { StatementResult } from '../types/results.js';
import { readOptions } from './options.js';
import { count, done, type Executors } from './results.js';
import { unlessTaken } from './unless-taken.js';

export const foreignStatements: Executors<
  'createForeignTable' | 'alterForeignTable' | 'refreshForeignTable' | 'dropForeignTable'
> = {
  async createForeignTable({ table, ifNotExists, columns, location, options }, scope) {
    const { tables, mounts, foreignTables } = scope;
    const name = scope.qualify(table);
    await mounts.allowed.check(location);
    const { match } = readOptions(options, 'match');
    return unlessTaken(name, ifNotExists, async () => {
      await tables.checkFree(name);
      const place = await mountForeign(mounts, location);
      const asked = { location: mounts.urlOf(location), match, columns };
      const definition = await foreignTables.define(await scope.connection(), place, asked);
      const entry: ForeignEntry = { ...name, kind: 'foreign', id: tables.warehouse.runtime.uuid(), definition };
      await tables.catalog.update((state) => putEntry(state, entry));
      return done(`Foreign table ${displayName(name)} created with ${count(definition.columns.length, 'column')}`);
    });
  },

  alterForeignTable: ({ table, changes }, scope) =>
    redefine(scope, table, async (connection, place, definition) => {
      for (const change of changes) {
        const alteration =
          change.kind === 'add'
            ? { add: change.column, ifNotExists: change.ifNotExists }
            : { drop: change.name, ifExists: change.ifExists };
        definition = await scope.foreignTables.alter(connection, place, definition, alteration);
      }
      return definition;
    }),

  refreshForeignTable: ({ table }, scope) =>
    redefine(scope, table, (connection, place, definition) =>
      scope.foreignTables.refresh(connection, place, definition),
    ),

  async dropForeignTable({ table, ifExists }, scope) {
    try {
      const entry = await foreignEntry(scope, table);
      await scope.tables.freeName(entry);
      return done(`Foreign table ${displayName(entry)} dropped; its files are untouched`);
    } catch (error) {
      if (!ifExists || !hasCode(error, 'NOT_FOUND')) throw error;
      return done(`Foreign table ${displayName(scope.qualify(table))} does not exist`);
    }
  },
};

async function foreignEntry(scope: Scope, table: TableName): Promise<ForeignEntry> {
  const state = await scope.tables.catalog.refresh();
  const entry = findEntry(state, scope.qualify(table));
  if (!entry) throw entryNotFound(state, scope.qualify(table));
  if (entry.kind === 'foreign') return entry;
  const kind = ENTRY_KINDS[entry.kind].toLowerCase();
  throw new VarveError(
    'UNSUPPORTED',
    `"${displayName(entry)}" is a ${kind}, not a foreign table. Check the name: SHOW TABLES gives the type of each.`,
  );
}

/** Works out the new definition again if another statement changed the table meanwhile. */
async function redefine(
  scope: Scope,
  table: TableName,
  change: (connection: Connection, place: ForeignPlace, definition: ForeignTable) => Promise<ForeignTable>,
): Promise<StatementResult> {
  for (;;) {
    const entry = await foreignEntry(scope, table);
    const before = foreignDefinition(entry);
    const place = await mountForeign(scope.mounts, before.location);
    const definition = await scope.withConnection((connection) => change(connection, place, before));
    const stored =
      definition === before ||
      (await scope.tables.catalog.update((state) =>
        state.entries.includes(entry) ? { put: { ...entry, definition } } : undefined,
      ));
    if (stored) return done(`Foreign table ${displayName(entry)} has ${count(definition.columns.length, 'column')}`);
  }
}
