import type { Connection, Params } from '@varve/engine';
import { EVERY_ROW, type Filter } from '@varve/table-model';
import { anyOf } from '../pushdown/condition.js';
import { withConstants } from '../pushdown/constants.js';
import { pushFilters } from '../pushdown/filters.js';
import { neededColumns } from '../pushdown/needed-columns.js';
import { rowLimit } from '../pushdown/row-limit.js';
import { hasTwins, respellNames, unmarkResult } from '../relations/letter-case.js';
import type { BoundScan, Relation, Resolver } from '../relations/relation.js';
import { columnAliasesOf, outlineOf, type Outline } from '../syntax/outline.js';
import { bindingsFor, closeGaps, hasGaps, type Bindings } from '../syntax/parameters.js';
import { deparseQuery, parseQuery } from '../syntax/parse.js';
import { withoutTerminator } from '../syntax/repairs.js';
import { engineFold, type TableRef } from '../syntax/tree.js';
import { queryError } from './errors.js';
import { guardFiles, guardQuery, type AllowsFile } from './guard.js';
import { nameParameterItems } from './item-names.js';
import { joinLongLists } from './list-joins.js';
import { closePivots } from './pivots.js';
import { resolveReferences, type Use } from './references.js';
import { applyRewrites } from './rewrites.js';
import {
  createViews,
  describeReference,
  dropDatabases,
  nameScan,
  nameViews,
  pointAtViews,
  takesScansInline,
  withScans,
  type NamedScan,
} from './temporary-views.js';
import { checkViewsAlone, expandViews, type ViewFinder } from './views.js';

export interface BindOptions {
  /** Lets the query read local files. Off by default. */
  readonly allowLocalFiles?: boolean;
  /** Without `allowLocalFiles`, whether the query may still read this file or glob. */
  readonly allowsFile?: AllowsFile;
  /** The database of a table that is named without one, so that `db.t.c` can mean its column. */
  readonly database?: string;
  /** Absent if there are no views. */
  readonly findView?: ViewFinder;
}

/** A query that DuckDB can run, any number of times, until its connection ends. Pass its errors through `queryError`. */
export interface BoundQuery extends Bindings {
  /** One SELECT, which can stand between parentheses. */
  readonly sql: string;
  readonly scans: readonly BoundScan[];
  /** For EXPLAIN: why a table is read although it has pre-aggregates. */
  readonly remarks?: readonly string[];
}

/**
 * Makes one query ready to run: each relation that it names becomes a view, or a CTE, of just the files that it needs.
 * Its text stays as it was typed, unless it says something that DuckDB could not follow.
 */
export async function bindQuery(
  connection: Connection,
  text: string,
  params: Params | undefined,
  resolver: Resolver,
  {
    allowLocalFiles = false,
    allowsFile = async () => false,
    database = 'default',
    findView = async () => undefined,
  }: BindOptions = {},
): Promise<BoundQuery> {
  const { node, text: parsedText } = await parseQuery(connection, text);
  const expansion = await expandViews(connection, node, findView);
  const written = outlineOf(node);
  guardQuery(written);
  const given = bindingsFor(node, params);
  if (!allowLocalFiles) await guardFiles(written, given, allowsFile);
  const named = await resolveReferences(written, {
    connection,
    bindings: given,
    resolver,
    origins: expansion.origins,
    allowsFile: allowLocalFiles ? async () => true : allowsFile,
  });
  const changes = [
    expansion.subqueries.size > 0,
    dropDatabases(named, written, database),
    respellNames(written, relationsOf(named)),
  ];
  const { uses, scans: rewritten, remarks } = await applyRewrites(connection, written, named, given);
  changes.push(uses !== named);
  const [outline, relations] = [uses === named ? written : outlineOf(node), relationsOf(uses)];

  const filters = await withConstants(
    { connection, bindings: given, isFree: (name) => isFreeName(name, outline, relations) },
    (constantOf) => pushFilters(outline, relations, constantOf),
  );
  const views = nameViews(connection, uses, outline);
  const opened = await openScans(connection, views, filters, outline, given);
  const scans = [...rewritten, ...opened.map(({ scan }) => scan)];
  const isMarked = [...relations.values()].some(hasTwins);
  const mayInline = !isMarked && expansion.subqueries.size === 0 && takesScansInline(parsedText, outline);
  // DuckDB would have to copy the plan of a CTE that is named twice.
  const inline = opened.filter(({ isShared }) => mayInline && !isShared);
  await createViews(
    connection,
    opened.filter((scan) => !inline.includes(scan)),
  );
  changes.push(pointAtViews(views), joinLongLists(node, relations, given));

  try {
    changes.push(await closePivots(connection, outline, given));
    await checkViewsAlone(connection, outline, expansion);
    if (given.values && hasGaps(node)) await nameParameterItems(connection, outline);
    const bindings = closeGaps(node, given);
    const isIntact = bindings === given && !changes.includes(true);
    const sql = withScans(inline, isIntact ? withoutTerminator(parsedText) : await deparseQuery(connection, node));
    return { sql: isMarked ? await unmarkResult(connection, sql, node, bindings) : sql, ...bindings, scans, remarks };
  } catch (error) {
    throw queryError(error, scans);
  }
}

function relationsOf(uses: readonly Use[]): Map<TableRef, Relation> {
  return new Map(
    uses.flatMap(({ relation, sources }) => (relation ? sources.map((source) => [source, relation] as const) : [])),
  );
}

interface OpenScan extends NamedScan {
  readonly scan: BoundScan;
  /** Whether the query names it more than once. */
  readonly isShared: boolean;
}

async function openScans(
  connection: Connection,
  views: ReadonlyMap<Use, string>,
  filters: ReadonlyMap<TableRef, Filter>,
  outline: Outline,
  bindings: Bindings,
): Promise<OpenScan[]> {
  const columnsFor = neededColumns(outline);
  const opened: OpenScan[] = [];
  for (const [{ reference, sources, ...use }, view] of views) {
    const relation = use.relation!;
    const filter = anyOf(sources.map((source) => filters.get(source) ?? EVERY_ROW));
    const columns = relation.savesBy?.columns === false ? undefined : columnsFor(relation, sources);
    const limit = sources.length === 1 ? rowLimit(sources[0]!, outline, bindings) : undefined;
    const request = { filter, columns, limit };
    const { sql, ...scan } = await relation.scan(connection, request);
    opened.push({
      ...nameScan(view, relation, { sql, only: scan.only }),
      scan: { reference, label: describeReference(reference), relation, ...request, ...scan },
      isShared: sources.length > 1,
    });
  }
  return opened;
}

/** Whether it is certain that nothing in a query has a column called `name`. */
function isFreeName(name: string, outline: Outline, relations: ReadonlyMap<TableRef, Relation>): boolean {
  const isOther = (other: string): boolean => engineFold(other) !== name;
  const isKnown = (table: TableRef): boolean =>
    relations.has(table) || outline.cteOf.has(table) || ['JOIN', 'SUBQUERY', 'EMPTY'].includes(table.type);
  return (
    [...outline.tables.keys()].every((table) => isKnown(table) && columnAliasesOf(table, outline).every(isOther)) &&
    [...outline.expressions.keys()].every(({ alias }) => isOther(alias)) &&
    [...relations.values()].every(({ columns }) => columns.every((column) => isOther(column.name)))
  );
}
