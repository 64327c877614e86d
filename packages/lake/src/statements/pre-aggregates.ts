import { VarveError } from '@varve/fs-core';
import { defineAggregate, describeDefinition, parseDefinition } from '@varve/pre-aggregates';
import type { TableName } from '@varve/sql';
import { displayName, ENTRY_KINDS, type TableEntry } from '@varve/table-core';
import { schemaOf } from '@varve/table-model';
import type { Scope } from '../session/scope.js';
import { blamingMove } from '../session/target.js';
import { preAggregateSize } from '../tables/inspect.js';
import { createPreAggregate, dropPreAggregate, preAggregateNotFound } from '../tables/pre-aggregates.js';
import type { OpenPreAggregate } from '../tables/registry.js';
import { done, listing, type Executors } from './results.js';
import { unlessTaken } from './unless-taken.js';

export const preAggregateStatements: Executors<'createPreAggregate' | 'dropPreAggregate' | 'showPreAggregates'> = {
  createPreAggregate({ name: given, table, ifNotExists, query }, scope) {
    const { tables } = scope;
    const name = scope.qualify(given);
    return unlessTaken(name, ifNotExists, async () => {
      await tables.checkFree(name);
      const connection = await scope.connection();
      const parsed = await scope.parsing(query.text, (sql) => parseDefinition(connection, sql));
      if (parsed.table.database === undefined && scope.lends(parsed.table.name)) {
        throw new VarveError('UNSUPPORTED', 'Lent rows cannot have a materialized view. Put them in a table first.');
      }
      const source = await scope.open(parsed.table);
      await checkOnTable(scope, table, source.entry);
      const defined = await defineAggregate(connection, parsed, schemaOf(source.head));
      const { version } = await createPreAggregate(tables, name, source, defined, scope.call);
      return done(`Materialized view ${displayName(name)} created`, { version });
    });
  },

  async dropPreAggregate({ name: given, table, ifExists }, scope) {
    const { tables } = scope;
    const name = scope.qualify(given);
    const holder = await tables.holderOf(name);
    if (holder && holder.kind !== 'preAggregate') {
      const kind = ENTRY_KINDS[holder.kind];
      const message = `"${displayName(holder)}" is a ${kind.toLowerCase()}, not a materialized view. Check the name: SHOW MATERIALIZED VIEWS lists them.`;
      throw new VarveError('UNSUPPORTED', message);
    }
    const found = holder && (await tables.findPreAggregate(name));
    if (!found && ifExists) return done(`Materialized view ${displayName(name)} does not exist`);
    if (!found) throw preAggregateNotFound(name);
    await checkOnTable(scope, table, found.entry);
    const { version } = await dropPreAggregate(tables, found, scope.call).catch(blamingMove(scope, found.named));
    return done(`Materialized view ${displayName(found.named)} dropped`, { version });
  },

  async showPreAggregates({ table }, scope) {
    const {
      tables,
      settings: { database },
    } = scope;
    const tableId = table && (await scope.open(table)).entry.id;
    const state = await tables.catalog.refresh();
    const found: OpenPreAggregate[] = [];
    for (const entry of state.entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.kind !== 'preAggregate' || (table ? entry.tableId !== tableId : entry.database !== database)) continue;
      const open = await tables.openPreAggregate(state, entry);
      if (open) found.push(open);
    }
    return listing(found, {
      name: ['VARCHAR', ({ named }) => named.name],
      database: ['VARCHAR', ({ named }) => named.database],
      table: ['VARCHAR', ({ entry }) => displayName(entry)],
      query: ['VARCHAR', ({ aggregate, head, entry }) => describeDefinition(aggregate, schemaOf(head), entry)],
      segments: ['INTEGER', (open) => preAggregateSize(open, 'files')],
      rows: ['BIGINT', (open) => preAggregateSize(open, 'rows')],
      bytes: ['BIGINT', (open) => preAggregateSize(open, 'bytes')],
    });
  },
};

/** The DATAMAP spellings name the table a second time. */
async function checkOnTable(scope: Scope, named: TableName | undefined, table: TableEntry): Promise<void> {
  const entry = named && (await scope.open(named)).entry;
  if (!entry || entry.id === table.id) return;
  const message = `The datamap reads table "${displayName(table)}", not "${displayName(entry)}". Correct ON TABLE.`;
  throw new VarveError('INVALID_ARGUMENT', message);
}
