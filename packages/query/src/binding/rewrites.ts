import type { Connection } from '@varve/engine';
import type { BoundScan, Rewrite, SourceNames } from '../relations/relation.js';
import { isAggregate } from '../syntax/functions.js';
import { bodyOf, isSelect, outlineOf, sourcesOf, type Outline } from '../syntax/outline.js';
import type { Bindings } from '../syntax/parameters.js';
import { deparseExpressions } from '../syntax/parse.js';
import {
  descendants,
  type Cte,
  type Expression,
  type QueryNode,
  type SelectNode,
  type TableRef,
} from '../syntax/tree.js';
import type { Use } from './references.js';
import { namesIn } from './source-names.js';
import { describeReference } from './temporary-views.js';

export interface Rewritten {
  /** The relations that the query still reads. If nothing was rewritten, this is the same array that was passed in. */
  readonly uses: readonly Use[];
  readonly scans: readonly BoundScan[];
  /** For EXPLAIN: why no pre-aggregate was used, wherever a relation has any. */
  readonly remarks: readonly string[];
}

const NOT_AGGREGATED = 'no GROUP BY or aggregate function reads it, directly or through subqueries that only filter';

/** Changes a query so that it reads pre-aggregates wherever that gives the same names, types and values. */
export async function applyRewrites(
  connection: Connection,
  outline: Outline,
  uses: readonly Use[],
  bindings: Bindings,
): Promise<Rewritten> {
  if (!uses.some(({ relation }) => relation?.rewriter)) return { uses, scans: [], remarks: [] };
  const useOf = new Map<TableRef, Use>(uses.flatMap((use) => use.sources.map((source) => [source, use])));
  const columnsOf = (source: TableRef): SourceNames => namesIn(source, outline, (table) => useOf.get(table)?.relation);
  const rewrites = new Map<SelectNode, Rewrite>();
  const scans = new Map<string, BoundScan>();
  const reasons = new Map<TableRef, readonly string[]>();
  for (const select of outline.queries.filter(isSelect).filter((query) => isAggregating(query, outline))) {
    for (const path of pathsIn(select.from_table, outline)) {
      const use = useOf.get(path.at(-1)!);
      const found = await use?.relation?.rewriter?.(connection, { select, path, bindings, outline, columnsOf });
      if (found && 'reasons' in found) reasons.set(path.at(-1)!, found.reasons);
      else if (found) {
        const { reference, relation } = use as Required<Use>;
        rewrites.set(select, found);
        scans.set(`${describeReference(reference)} ${found.scan.label}`, { reference, relation, ...found.scan });
        break;
      }
    }
  }
  const left = rewrites.size === 0 ? uses : await rewrite(connection, outline, uses, rewrites);
  const remarks = left.flatMap(({ reference, relation, sources }) =>
    (relation?.rewriter ? sources : []).map((source) => {
      const why = reasons.get(source)?.join('; ') ?? NOT_AGGREGATED;
      return `No pre-aggregate fits the query on ${describeReference(reference)}: ${why}`;
    }),
  );
  return { uses: left, scans: [...scans.values()], remarks: [...new Set(remarks)] };
}

/** The expressions of a query itself, without those of the queries inside it. */
function ownExpressions(select: SelectNode, { expressions }: Outline): Expression[] {
  return [...expressions].filter(([, { query }]) => query === select).map(([expression]) => expression);
}

function isAggregating(select: SelectNode, outline: Outline): boolean {
  const isGrouped = select.group_sets.length > 0 || select.aggregate_handling !== 'STANDARD_HANDLING';
  const isDistinct = select.modifiers.some(({ type }) => type === 'DISTINCT_MODIFIER');
  return isGrouped || isDistinct || select.having !== null || ownExpressions(select, outline).some(isAggregate);
}

/** Each source in a FROM clause, with the sources below it for as long as each only projects, filters and joins. */
function pathsIn(from: TableRef, outline: Outline): TableRef[][] {
  return sourcesOf(from).flatMap((source) => {
    const body = bodyOf(source, outline);
    if (!body || !isSelect(body) || !passesRows(body, outline)) return [[source]];
    return pathsIn(body.from_table, outline).map((below) => [source, ...below]);
  });
}

function passesRows(select: SelectNode, outline: Outline): boolean {
  return (
    !isAggregating(select, outline) &&
    !(select.qualify ?? select.sample) &&
    select.cte_map.map.length === 0 &&
    select.modifiers.every(({ type }) => type === 'ORDER_MODIFIER') &&
    ownExpressions(select, outline).every((expression) => expression.class !== 'WINDOW')
  );
}

/** Makes the changes, and returns the uses that are left. */
async function rewrite(
  connection: Connection,
  outline: Outline,
  uses: readonly Use[],
  rewrites: ReadonlyMap<SelectNode, Rewrite>,
): Promise<Use[]> {
  await fixNames(connection, outline, rewrites);
  for (const [select, { clauses }] of rewrites) {
    const select_list = clauses.select_list.map((item, at) => ({ ...item, alias: select.select_list[at]!.alias }));
    Object.assign(select, clauses, { select_list });
  }
  const { tables } = withoutSpentCtes(outline.queries[0]!, new Set(outline.cteOf.values()));
  return uses
    .map((use) => ({ ...use, sources: use.sources.filter((source) => tables.has(source)) }))
    .filter(({ sources }) => sources.length > 0);
}

/** Removes those of the CTEs in `used` that nothing names any more, so that their tables are not opened. */
function withoutSpentCtes(root: QueryNode, used: ReadonlySet<Cte>): Outline {
  const outline = outlineOf(root);
  const named = new Set(outline.cteOf.values());
  const isSpent = (cte: Cte): boolean => used.has(cte) && !named.has(cte);
  const holders = outline.queries.filter(({ cte_map }) => cte_map.map.some(isSpent));
  for (const { cte_map } of holders) cte_map.map = cte_map.map.filter((cte) => !isSpent(cte));
  return holders.length === 0 ? outline : withoutSpentCtes(root, used);
}

/** An item with no alias is named by its text, so each item that is about to change gets its present name as an alias. */
async function fixNames(
  connection: Connection,
  outline: Outline,
  rewrites: ReadonlyMap<SelectNode, Rewrite>,
): Promise<void> {
  const unnamed = outline.queries.filter(isSelect).flatMap((select) =>
    select.select_list.filter((item, at) => {
      const rewrite = rewrites.get(select);
      if (item.alias !== '' || rewrite?.names[at] !== undefined || item.class === 'STAR') return false;
      return rewrite !== undefined || descendants(item).some((part) => rewrites.has(part as SelectNode));
    }),
  );
  // The texts are taken before any alias is set, since an alias would show in the text of an enclosing item.
  const texts = await deparseExpressions(connection, unnamed);
  for (const [{ select_list }, { names }] of rewrites) {
    select_list.forEach((item, at) => (item.alias = names[at] ?? item.alias));
  }
  unnamed.forEach((item, at) => (item.alias = texts[at]!.slice(1, -1)));
}
