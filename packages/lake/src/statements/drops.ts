import { hasCode, messageOf, VarveError } from '@varve/fs-core';
import { displayName, droppedAs, entryNotFound, findEntry, type QualifiedName } from '@varve/table-core';
import type { CallOptions } from '@varve/table-model';
import { cleanFiles } from '../housekeeping/cleaning.js';
import { erase, vacuumDropped } from '../housekeeping/dropped.js';
import { dropTable, undropTable } from '../tables/dropping.js';
import { isoTime } from '../tables/inspect.js';
import type { ManagedTable } from '../tables/managed-table.js';
import type { PrivateRegistry } from '../tables/private-registry.js';
import { notATable } from '../tables/registry.js';
import type { SharedRegistry } from '../tables/shared-registry.js';
import { count, done, listing, type Executors } from './results.js';
import { atomically } from './transactions.js';

const TIMESTAMPTZ = 'TIMESTAMP WITH TIME ZONE';

export const dropStatements: Executors<'dropTable' | 'undropTable' | 'showDropped' | 'vacuum'> = {
  async dropTable({ table, ifExists, purge }, scope) {
    const name = scope.qualify(table);
    const wasThere = await (purge
      ? purgeNamed(scope.caller.resources.tables, name)
      : atomically(scope, (tables) => dropNamed(tables, name, scope.call)));
    if (wasThere) return done(`Table ${displayName(name)} ${purge ? 'erased' : 'dropped'}`);
    if (ifExists) return done(`Table ${displayName(name)} does not exist`);
    throw entryNotFound(await scope.tables.catalog.refresh(), name);
  },

  undropTable: ({ table, as }, scope) =>
    atomically(scope, async (tables) => {
      const name = scope.qualify(table);
      const dropped = droppedAs(await tables.catalog.refresh(), name).findLast(
        ({ erasedUpTo }) => erasedUpTo === undefined,
      );
      if (!dropped) {
        throw new VarveError(
          'NOT_FOUND',
          `There is no dropped table "${displayName(name)}". SHOW DROPPED TABLES lists those that can be brought back.`,
        );
      }
      const { database, name: own } = dropped.entry;
      const target = { database: as?.database ?? database, name: as?.name ?? own };
      const { snapshot } = await undropTable(tables, dropped, target, scope.call);
      return done(`Table ${displayName(target)} is back`, { version: snapshot.version });
    }),

  showDropped: async (_, { tables }) =>
    listing(
      (await tables.catalog.refresh()).dropped.filter(({ erasedUpTo }) => erasedUpTo === undefined),
      {
        name: ['VARCHAR', ({ entry }) => entry.name],
        database: ['VARCHAR', ({ entry }) => entry.database],
        dropped_at: [TIMESTAMPTZ, ({ droppedAt }) => isoTime(droppedAt)],
        expires_at: [TIMESTAMPTZ, ({ expiresAt }) => isoTime(expiresAt)],
      },
    ),

  async vacuum(_, { caller, call }) {
    const shared = caller.resources.tables;
    const erased = await vacuumDropped(shared, call);
    const state = await shared.catalog.refresh();
    let files = 0;
    const damage = new Map<string, unknown>();
    for (const entry of state.entries) {
      try {
        const open = entry.kind === 'table' && (await shared.openEntry(state, entry));
        if (open) files += await cleanUnlessDropped(open.table, call);
      } catch (error) {
        if (!hasCode(error, 'CORRUPT')) throw error;
        damage.set(`"${displayName(entry)}"`, error);
      }
    }
    if (damage.size > 0) {
      const [cause] = damage.values();
      const message = `The sound tables were cleaned, but not ${[...damage.keys()].join(', ')}: ${messageOf(cause)}`;
      throw new VarveError('CORRUPT', message, { cause });
    }
    return done(`${count(files, 'file')} removed, ${count(erased, 'dropped table')} erased`);
  },
};

/** Returns how many files went. A table that is dropped meanwhile needs no cleaning. */
async function cleanUnlessDropped(table: ManagedTable, call: CallOptions): Promise<number> {
  try {
    return (await cleanFiles(table, call)).files.length;
  } catch (error) {
    if (table.log.dropped || (await table.log.known()).closed) return 0;
    throw error;
  }
}

async function dropNamed(tables: PrivateRegistry, name: QualifiedName, call: CallOptions): Promise<boolean> {
  const entry = await tables.holderOf(name, { evenIfDamaged: true });
  if (entry && entry.kind !== 'table') throw notATable(entry);
  if (entry) await dropTable(tables, entry, call);
  return entry !== undefined;
}

/** Erases the table that has the name or, if none has, all the dropped ones that had it. */
async function purgeNamed(tables: SharedRegistry, name: QualifiedName): Promise<boolean> {
  const state = await tables.catalog.refresh();
  const entry = findEntry(state, name);
  if (entry && entry.kind !== 'table') throw notATable(entry);
  if (entry) await tables.erase(entry);
  const dropped = entry ? [] : droppedAs(state, name);
  for (const table of dropped) await erase(tables, table);
  return entry !== undefined || dropped.length > 0;
}
