import { describeQuery, identifier, type Connection } from '@varve/engine';
import { hasCode, messageOf, VarveError } from '@varve/fs-core';
import {
  bindQuery,
  deparseExpressions,
  expressionsIn,
  isAggregate,
  momentaryCall,
  outlineOf,
  parseQuery,
  queryError,
  type BaseTable,
  type Expression,
  type RewriteRequest,
  type SelectNode,
  type SourceNames,
} from '@varve/query';
import { DEFAULT_DATABASE, type QualifiedName } from '@varve/table-core';
import { emptySelect, scanColumns } from '@varve/table-duckdb';
import { allFields, foldName, pathToField, type PreAggregate, type Schema } from '@varve/table-model';
import { fieldColumn, fieldIdsIn, spellName, withFieldNames } from '../expressions/columns.js';
import { callOf, keyOf, Unfit } from '../expressions/nodes.js';
import { normalise, type Aggregation } from '../matching/normalise.js';
import { recipeFor } from '../measures/functions.js';
import { compileDefinition, type Definition } from './compile.js';

/** The query of a CREATE MATERIALIZED VIEW, before its table is known. */
export interface DefiningQuery {
  readonly text: string;
  readonly select: SelectNode;
  readonly table: { readonly database?: string; readonly name: string };
}

const UNKEEPABLE: Partial<Record<Expression['class'], string>> = {
  PARAMETER: 'a parameter',
  WINDOW: 'a window function',
  COLLATE: 'a collation',
  SUBQUERY: 'a subquery',
};

/** Rejects `UNSUPPORTED` unless the query has the form of a pre-aggregate. */
export async function parseDefinition(connection: Connection, text: string): Promise<DefiningQuery> {
  const { node } = await parseQuery(connection, text);
  if (node.type !== 'SELECT_NODE') throw refusal('it combines several queries');
  const reason = faultOfForm(node);
  if (reason !== undefined) throw refusal(reason);
  const { table_name: name, schema_name: database } = node.from_table as BaseTable;
  return { text, select: node, table: { name, ...(database !== '' && { database }) } };
}

function faultOfForm(select: SelectNode): string | undefined {
  const { from_table: from, modifiers, group_sets: sets } = select;
  if (select.cte_map.map.length > 0) return 'it has a WITH clause';
  if (from.type === 'JOIN') return 'it has a join';
  if (from.type !== 'BASE_TABLE') return 'it does not read straight from one table';
  if (from.column_name_alias?.length) return "it renames the table's columns";
  if (from.at_clause) return 'it reads an earlier version of the table';
  if (modifiers.some(({ type }) => type === 'DISTINCT_MODIFIER')) return 'it has DISTINCT';
  if (modifiers.length > 0) return 'it has ORDER BY or LIMIT, which belong in the queries that read it';
  if (select.having || select.qualify) return 'it has HAVING or QUALIFY, which belong in the queries that read it';
  if (sets.length > 1) return 'it has ROLLUP, CUBE or GROUPING SETS, which belong in the queries that read it';
  const unkeepable = expressionsIn(select).find((part) => UNKEEPABLE[part.class]);
  return unkeepable && `it has ${UNKEEPABLE[unkeepable.class]}`;
}

/** Rejects `UNSUPPORTED` if the query's result could not be kept exact. */
export async function defineAggregate(
  connection: Connection,
  query: DefiningQuery,
  schema: Schema,
): Promise<Pick<PreAggregate, 'fieldIds' | 'definition'>> {
  const names = await resultNames(connection, query.text, schema);
  try {
    const aggregation = normalise(alone(query.select), schema);
    const fieldIds = fieldIdsIn([aggregation.items, aggregation.groups, aggregation.conditions]);
    checkKeepable(aggregation, names, fieldIds, schema);
    const aggregate = { fieldIds, definition: await spellOut(connection, aggregation, names) };
    await compileDefinition(connection, aggregate, schema).catch((error: unknown) => {
      // The query itself was bound, so only a sum that AVG was taken apart into can be at fault.
      throw hasCode(error, 'QUERY_FAILED') && messageOf(error).includes('sum(')
        ? new Unfit('it has an AVG of something other than numbers')
        : error;
    });
    return aggregate;
  } catch (error) {
    throw error instanceof Unfit ? refusal(withFieldNames(error.message, schema)) : error;
  }
}

/** A SELECT of one table, with nothing around it. */
function alone(select: SelectNode): Omit<RewriteRequest, 'bindings'> {
  const columnsOf = (): SourceNames => ({ names: [], isComplete: false });
  return { select, path: [select.from_table], outline: outlineOf(select), columnsOf };
}

/** Also lets DuckDB find what is wrong with the query as a query. */
async function resultNames(connection: Connection, text: string, schema: Schema): Promise<string[]> {
  const columns = scanColumns(schema);
  const noRows = { columns, scan: async () => ({ sql: emptySelect(columns) }) };
  const { sql, scans } = await bindQuery(connection, text, undefined, async () => noRows);
  const result = await describeQuery(connection, sql).catch((error: unknown) =>
    Promise.reject(queryError(error, scans)),
  );
  return result.columns.map(({ name }) => name);
}

function checkKeepable(
  aggregation: Aggregation,
  names: readonly string[],
  fieldIds: readonly number[],
  schema: Schema,
): void {
  const parts = expressionsIn([aggregation.items, aggregation.groups, aggregation.conditions]);
  const momentary = parts.map(momentaryCall).find(Boolean);
  if (momentary) throw new Unfit(`it uses ${momentary}, whose value changes while the rows stay the same`);
  const repeated = names.find((name, at) => names.findIndex((other) => foldName(other) === foldName(name)) !== at);
  if (repeated !== undefined) throw new Unfit(`it has two columns called "${repeated}"`);
  // ALTER can add, drop and rename members, which would change such a value without a trace in the definition.
  const whole = fieldIds.find((id) => allFields({ fields: pathToField(schema.fields, id).slice(-1) }).length > 1);
  if (whole !== undefined) throw new Unfit(`it uses all of ${fieldColumn(whole)}, not members named as in a.b`);
}

async function spellOut(
  connection: Connection,
  aggregation: Aggregation,
  names: readonly string[],
): Promise<Definition> {
  const distinct = (list: readonly Expression[]): Expression[] => [...new Map(list.map((e) => [keyOf(e), e])).values()];
  const groups = distinct(aggregation.groups);
  const calls = expressionsIn(aggregation.items).filter(isAggregate);
  const measures = distinct([callOf('count_star', []), ...calls.flatMap((call) => recipeFor(call, {}).measures)]);
  const spell = async (list: readonly Expression[]): Promise<string[]> =>
    (await deparseExpressions(connection, list)).map((sql) => sql.slice(1, -1));
  const items = await spell(aggregation.items);
  return {
    groups: await spell(groups),
    measures: await spell(measures),
    conditions: await spell(aggregation.conditions),
    columns: names.map((name, at) => ({ name, sql: items[at]! })),
    timeZone: connection.timeZone,
  };
}

/** The defining query as it would be written today. */
export function describeDefinition(aggregate: PreAggregate, schema: Schema, { database, name }: QualifiedName): string {
  const table = [...(database === DEFAULT_DATABASE ? [] : [database]), name].map(spellName).join('.');
  const { columns, conditions, groups } = aggregate.definition as Definition;
  const named = (sql: string): string => withFieldNames(sql, schema);
  const items = columns.map(({ name: alias, sql }) =>
    [alias, spellName(alias)].includes(named(sql)) ? named(sql) : `${named(sql)} AS ${identifier(alias)}`,
  );
  const clause = (keyword: string, parts: readonly string[], separator: string): string =>
    parts.length > 0 ? ` ${keyword} ${parts.map(named).join(separator)}` : '';
  return `SELECT ${items.join(', ')} FROM ${table}${clause('WHERE', conditions, ' AND ')}${clause('GROUP BY', groups, ', ')}`;
}

function refusal(reason: string): VarveError {
  const remedy =
    'Select aggregates such as SUM, COUNT or MEDIAN from one table, grouped by columns or deterministic expressions.';
  return new VarveError('UNSUPPORTED', `This query cannot be kept as a materialized view: ${reason}. ${remedy}`);
}
