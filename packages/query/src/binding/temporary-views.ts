import { identifier, type Connection } from '@varve/engine';
import { foldName } from '@varve/table-model';
import { engineName } from '../relations/letter-case.js';
import type { PointInTime, Relation, RelationReference, Scan } from '../relations/relation.js';
import { aliasOf, type Outline } from '../syntax/outline.js';
import { engineFold, type BaseTable, type TableRef } from '../syntax/tree.js';
import { CHANGES_FUNCTION } from './guard.js';
import type { Use } from './references.js';

/** A view is never replaced: a query that was bound earlier in the connection may have yet to run. */
const viewsOf = new WeakMap<Connection, Set<string>>();

/**
 * Chooses the name of a temporary view for each use. It is the user's own name where that is free, so that the query
 * needs no change, and otherwise one that still reads well in a column's title or an error.
 */
export function nameViews(connection: Connection, uses: readonly Use[], outline: Outline): Map<Use, string> {
  const taken = viewsOf.get(connection) ?? new Set();
  viewsOf.set(connection, taken);
  const cteNames = outline.queries.flatMap(({ cte_map }) => cte_map.map.map(({ key }) => key));
  const tableNames = uses.map(({ reference }) => (isBare(reference) ? describeReference(reference) : ''));
  const written = new Set([...cteNames, ...tableNames].map(foldName));
  const names = new Map<Use, string>();
  for (const use of uses.filter(({ relation }) => relation)) {
    const label = describeReference(use.reference);
    let name = label;
    const isOwn = (): boolean => name === label && isBare(use.reference);
    for (let n = 2; taken.has(foldName(name)) || (!isOwn() && written.has(foldName(name))); n++)
      name = `${label} (${n})`;
    taken.add(foldName(name));
    names.set(use, name);
  }
  return names;
}

function isBare(reference: RelationReference): boolean {
  return reference.kind === 'table' && reference.database === undefined && !reference.at;
}

/** A reference in a few words, such as `sales.orders@3`. */
export function describeReference(reference: RelationReference): string {
  const point = (at: PointInTime): string =>
    'version' in at ? String(at.version) : (new Date(at.timestamp).toJSON() ?? String(at.timestamp));
  if (reference.kind === 'changes') {
    const { table, from, to } = reference;
    return `${CHANGES_FUNCTION}(${[table, point(from), ...(to ? [point(to)] : [])].join(', ')})`;
  }
  const { database, name, at } = reference;
  return `${database === undefined ? '' : `${database}.`}${name}${at ? `@${point(at)}` : ''}`;
}

/** A scan under the name by which a query reads it. */
export interface NamedScan {
  /** The name, and those of its columns. */
  readonly head: string;
  readonly sql: string;
}

export function nameScan(name: string, relation: Relation, { sql, only }: Pick<Scan, 'sql' | 'only'>): NamedScan {
  const given = only && new Set(only);
  const columns = relation.columns
    .filter((column) => given?.has(column.name) ?? true)
    .map((column) => identifier(engineName(relation, column)));
  return { head: `${identifier(name)} ${columns.length > 0 ? `(${columns.join(', ')})` : ''}`, sql };
}

export async function createViews(connection: Connection, scans: readonly NamedScan[]): Promise<void> {
  if (scans.length > 0)
    await connection.run(scans.map(({ head, sql }) => `CREATE TEMP VIEW ${head} AS ${sql}\n`).join(';'));
}

/**
 * Whether scans can stand in a WITH before the query, which spares the statement that makes their views. Its text must let
 * a WITH go in front, none of its parts may be bound apart from the rest, and it must not show that text.
 */
export function takesScansInline(text: string, { tables, expressions }: Outline): boolean {
  return (
    /^\s*(select|from)\s/i.test(text) &&
    [...tables.keys()].every(({ type }) => type !== 'PIVOT' && type !== 'SHOW_REF') &&
    [...expressions.keys()].every(
      (part) => part.class !== 'FUNCTION' || engineFold(part.function_name) !== 'current_query',
    )
  );
}

export function withScans(scans: readonly NamedScan[], query: string): string {
  if (scans.length === 0) return query;
  return `WITH ${scans.map(({ head, sql }) => `${head} AS NOT MATERIALIZED (${sql}\n)`).join(', ')} ${query}`;
}

/** Makes each place that names a relation name its view, and tells whether any changed. */
export function pointAtViews(views: ReadonlyMap<Use, string>): boolean {
  let isChanged = false;
  for (const [{ reference, sources }, view] of views) {
    for (const source of sources) {
      if (isBare(reference) && engineFold((source as BaseTable).table_name) === engineFold(view)) continue;
      const table: BaseTable = {
        type: 'BASE_TABLE',
        alias: aliasOf(source),
        sample: source.sample,
        catalog_name: '',
        schema_name: '',
        table_name: view,
        qualified_name: { path: [view] },
        at_clause: null,
      };
      Object.assign(source, { function: undefined }, table);
      isChanged = true;
    }
  }
  return isChanged;
}

/**
 * Turns `db.t.c` into `t.c`, since a view has no database, and tells whether anything changed. Tables of one name from
 * several databases each get an alias of their own.
 */
export function dropDatabases(uses: readonly Use[], outline: Outline, currentDatabase: string): boolean {
  const unaliased = uses.flatMap(({ reference, relation, sources }) =>
    relation && reference.kind === 'table'
      ? sources.filter(({ alias }) => alias === '').map((source) => ({ ...reference, source }))
      : [],
  );
  const renamed = new Map<TableRef, string>();
  let isChanged = false;
  for (const expression of outline.expressions.keys()) {
    if (expression.class !== 'COLUMN_REF' || expression.column_names.length < 3) continue;
    const [database, name, ...rest] = expression.column_names as [string, string, ...string[]];
    const namesakes = unaliased.filter((table) => foldName(table.name) === foldName(name));
    const meant = namesakes.filter((table) => foldName(table.database ?? currentDatabase) === foldName(database));
    if (meant.length === 0) continue;
    const alias = meant.length === namesakes.length ? name : `${database}.${name}`;
    if (alias !== name) for (const { source } of meant) renamed.set(source, alias);
    expression.column_names = [alias, ...rest];
    isChanged = true;
  }
  for (const [source, alias] of renamed) source.alias = alias;
  return isChanged;
}
