import { VarveError } from '@varve/fs-core';
import type { StatementOf } from '@varve/sql';
import {
  displayName,
  ENTRY_KINDS,
  findEntry,
  nameTaken,
  putEntry,
  type CatalogEntry,
  type CatalogState,
  type QualifiedName,
  type ViewEntry,
} from '@varve/table-core';
import { Reads } from '../session/reads.js';
import type { Scope } from '../session/scope.js';
import type { StatementResult } from '../types/results.js';
import { done, type Executors } from './results.js';
import { unlessTaken } from './unless-taken.js';

export const viewStatements: Executors<'createView' | 'renameView' | 'commentOnView' | 'dropView'> = {
  createView(statement, scope) {
    const name = scope.qualify(statement.name);
    return unlessTaken(name, statement.ifExists === 'ignore', () => createView(name, statement, scope));
  },

  async renameView({ name, to }, scope) {
    const view = requireView(await scope.tables.catalog.refresh(), scope.qualify(name));
    await scope.tables.rename(view.id, to, view);
    return done(`View ${displayName(view)} renamed to ${to.name}`);
  },

  async commentOnView({ name, comment }, scope) {
    await scope.tables.catalog.update((state) =>
      putEntry(state, { ...requireView(state, scope.qualify(name)), comment }),
    );
    return done('Comment set');
  },

  async dropView({ name: given, ifExists }, scope) {
    const name = scope.qualify(given);
    const isDropped = await scope.tables.catalog.update((state) =>
      ifExists && !findEntry(state, name) ? undefined : { remove: requireView(state, name).id },
    );
    return done(`View ${displayName(name)} ${isDropped ? 'dropped' : 'does not exist'}`);
  },
};

async function createView(
  name: QualifiedName,
  { columns, ifExists, query }: StatementOf<'createView'>,
  scope: Scope,
): Promise<StatementResult> {
  const { tables } = scope;
  const holder = await tables.holderOf(name);
  const mayReplace = (entry: CatalogEntry | undefined): entry is ViewEntry =>
    ifExists === 'replace' && entry?.kind === 'view';
  if (holder && !mayReplace(holder)) throw nameTaken(holder);

  const view: ViewEntry = { ...name, kind: 'view', id: tables.warehouse.runtime.uuid(), sql: query.text, columns };
  const found = await new Reads(scope).columnsOfNew(view);
  if (columns && columns.length > found.length) {
    throw new VarveError(
      'INVALID_ARGUMENT',
      `The view names ${columns.length} columns, and its query gives ${found.length}. Name no more than it gives.`,
    );
  }
  await tables.catalog.update((state) => {
    const now = findEntry(state, name);
    return putEntry(state, mayReplace(now) ? { ...view, id: now.id } : view);
  });
  return done(`View ${displayName(name)} created`);
}

function requireView(state: CatalogState, name: QualifiedName): ViewEntry {
  const entry = findEntry(state, name);
  if (entry?.kind === 'view') return entry;
  if (!entry)
    throw new VarveError('NOT_FOUND', `View "${displayName(name)}" does not exist. SHOW TABLES lists those that do.`);
  throw new VarveError(
    'UNSUPPORTED',
    `"${displayName(entry)}" is a ${ENTRY_KINDS[entry.kind].toLowerCase()}, not a view. Check the name.`,
  );
}
