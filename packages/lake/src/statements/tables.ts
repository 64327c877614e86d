import { displayName, entryNotFound, restoreTable, setTableProperties, unsetTableProperties } from '@varve/table-core';
import { timeOf, versionOf } from '../session/constants.js';
import { alter } from '../tables/columns.js';
import { versionAt } from '../tables/inspect.js';
import { notATable } from '../tables/registry.js';
import { done, type Executors } from './results.js';

export const tableStatements: Executors<
  'renameTable' | 'alterColumns' | 'setProperties' | 'unsetProperties' | 'restore'
> = {
  async renameTable({ table, to }, scope) {
    const { tables } = scope;
    const name = scope.qualify(table);
    const entry = await tables.holderOf(name);
    if (!entry) throw entryNotFound(await tables.catalog.refresh(), name);
    if (entry.kind === 'preAggregate') throw notATable(entry);
    const target = { database: to.database ?? entry.database, name: to.name };
    await tables.rename(entry.id, target, name);
    return done(`Table ${displayName(entry)} renamed to ${displayName(target)}`);
  },

  async alterColumns(statement, scope) {
    const { entry, table } = await scope.open(statement.table);
    const { snapshot, commit } = await alter(table, statement.alterations, scope.call);
    return done(`Table ${displayName(entry)} ${commit ? 'altered' : 'is so already'}`, { version: snapshot.version });
  },

  async setProperties(statement, scope) {
    const { table } = await scope.open(statement.table);
    const { snapshot } = await setTableProperties(table, statement.properties, scope.call);
    return done('Properties set', { version: snapshot.version });
  },

  async unsetProperties(statement, scope) {
    const { table } = await scope.open(statement.table);
    const { snapshot } = await unsetTableProperties(table, statement.keys, scope.call);
    return done('Properties unset', { version: snapshot.version });
  },

  async restore(statement, scope) {
    const { entry, table, head } = await scope.open(statement.table);
    const at =
      statement.by === 'version'
        ? { version: await versionOf(scope, entry, statement.value) }
        : { timestamp: await timeOf(scope, entry, statement.value) };
    const version = await versionAt(table.log, head, at);
    const { snapshot } = await restoreTable(table, version, scope.call);
    return done(`Table ${displayName(entry)} restored as of ${version}`, { version: snapshot.version });
  },
};
