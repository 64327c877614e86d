import { didYouMean, VarveError, type Path } from '@varve/fs-core';
import { foldName } from '@varve/table-model';
import {
  DEFAULT_DATABASE,
  type CatalogEntry,
  type CatalogState,
  type DroppedTable,
  type NameChange,
  type PreAggregateEntry,
  type QualifiedName,
  type TableEntry,
} from './state.js';

export function displayName({ database, name }: QualifiedName): string {
  return database === DEFAULT_DATABASE ? name : `${database}.${name}`;
}

/** Returns the database's name as it was first spelt. */
export function findDatabase(state: CatalogState, name: string): string | undefined {
  return state.databases.find((database) => foldName(database) === foldName(name));
}

export function requireDatabase(state: CatalogState, name: string): string {
  const database = findDatabase(state, name);
  if (database !== undefined) return database;
  const remedy = didYouMean(name, state.databases) || ' SHOW DATABASES lists those that do.';
  throw new NameUnknown('NOT_FOUND', `Database "${name}" does not exist.${remedy}`);
}

export function entriesIn(state: CatalogState, database: string): CatalogEntry[] {
  const spelt = requireDatabase(state, database);
  return state.entries.filter((entry) => entry.database === spelt);
}

export function findEntry(state: CatalogState, { database, name }: QualifiedName): CatalogEntry | undefined {
  const [spelt, folded] = [findDatabase(state, database), foldName(name)];
  return state.entries.find((entry) => entry.database === spelt && foldName(entry.name) === folded);
}

export function tableOfPreAggregate(state: CatalogState, { tableId }: PreAggregateEntry): TableEntry {
  return state.entries.find(({ id }) => id === tableId) as TableEntry;
}

export function preAggregatesOf({ entries }: Pick<CatalogState, 'entries'>, tableId: string): PreAggregateEntry[] {
  return entries.filter(
    (entry): entry is PreAggregateEntry => entry.kind === 'preAggregate' && entry.tableId === tableId,
  );
}

/** The dropped tables that had this name, oldest first. */
export function droppedAs({ dropped }: CatalogState, { database, name }: QualifiedName): DroppedTable[] {
  return dropped.filter(
    ({ entry }) => foldName(entry.database) === foldName(database) && foldName(entry.name) === foldName(name),
  );
}

/** The folders of all tables, dropped ones included. */
export function foldersIn({ entries, dropped }: CatalogState): Set<Path> {
  const tables = [...entries, ...dropped.map(({ entry }) => entry)];
  return new Set(tables.flatMap((entry) => (entry.kind === 'table' ? entry.folder : [])));
}

/** Tells a name that the catalog lacks from other things that may be missing, such as a table's files. */
export class NameUnknown extends VarveError {}

export function entryNotFound(state: CatalogState, wanted: QualifiedName): VarveError {
  const others = entriesIn(state, wanted.database)
    .map((entry) => entry.name)
    .filter((name) => foldName(name) !== foldName(wanted.name));
  const isDropped = droppedAs(state, wanted).some(({ erasedUpTo }) => erasedUpTo === undefined);
  const remedy = isDropped
    ? ' It was dropped, and UNDROP TABLE brings it back.'
    : didYouMean(wanted.name, others) || ' SHOW TABLES lists those that do.';
  return new NameUnknown('NOT_FOUND', `Table "${displayName(wanted)}" does not exist.${remedy}`);
}

const LONGEST_NAME = 255;

export function checkName(name: string): void {
  if (name.length > 0 && name.length <= LONGEST_NAME && !name.includes('\0')) return;
  const message = `The name of a table or database must have 1 to ${LONGEST_NAME} characters, and no NUL. Choose another.`;
  throw new VarveError('INVALID_ARGUMENT', message);
}

/** The change that gives `entry` its name, which must be free or already the entry's own. */
export function putEntry(state: CatalogState, entry: CatalogEntry): NameChange {
  checkName(entry.name);
  const database = requireDatabase(state, entry.database);
  if (state.dropped.some((dropped) => dropped.entry.id === entry.id && dropped.erasedUpTo !== undefined)) {
    throw new VarveError(
      'CONFLICT',
      `Table "${displayName(entry)}" was erased before it got its name. Create it again.`,
    );
  }
  const holder = findEntry(state, entry);
  if (holder && holder.id !== entry.id) throw nameTaken(holder);
  return { put: { ...entry, database } };
}

/** Tells a taken name in the catalog from others that may already exist, such as a column's. */
export class NameTaken extends VarveError {}

export function nameTaken(holder: CatalogEntry): VarveError {
  const message = `${ENTRY_KINDS[holder.kind]} "${displayName(holder)}" already exists. Choose another name.`;
  return new NameTaken('ALREADY_EXISTS', message);
}

export const ENTRY_KINDS: Readonly<Record<CatalogEntry['kind'], string>> = {
  table: 'Table',
  foreign: 'Foreign table',
  preAggregate: 'Materialized view',
  view: 'View',
};
