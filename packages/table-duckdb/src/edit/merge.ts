import { identifier } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import type { Expression, StoredRows } from '@varve/query';
import type { MergeAction, MergeClause, SqlText, StatementOf } from '@varve/sql';
import { declaredKeys, findField, foldName, type Schema } from '@varve/table-model';
import { describeKey } from '../keys/describe-key.js';
import { matchedTwice } from './edit.js';
import { prepareExpressions } from './expressions.js';
import { comparesAsIs, hasUniqueKeys, surveyKeys, withinRanges, type KeyPair } from './key-range.js';
import { enclosed, TARGET, type Steps, type Value } from './steps.js';

type Merge = StatementOf<'merge'>;

/** The source's rows, computed once so that every clause sees the same. */
interface Source extends StoredRows {
  readonly alias: string;
}

/** Runs each clause as a step over the rows that it is the first to apply to. All of them see the table as it was. */
export async function merge(statement: Merge, steps: Steps): Promise<void> {
  const { connection } = steps.edit;
  const source = await storeSource(statement, steps);
  const [t, s] = [identifier(steps.alias), identifier(source.alias)];
  const on =
    'condition' in statement.on
      ? enclosed(statement.on.condition)
      : statement.on.columns.map((name) => `${t}.${identifier(name)} = ${s}.${identifier(name)}`).join(' AND ');
  const { clauses } = statement;
  await prepareExpressions(steps, {
    conditions: [{ text: on }, ...clauses.map(({ condition }) => condition)],
    values: clauses.flatMap(({ action }) => valuesOf(action)),
    shared: clauses.length > 1,
    otherColumns: source.columns,
  });
  const keys = await keysOf(on, steps, source, /\bcollate\b/i.test(statement.text));
  const searched = searchable(keys, steps.edit.schema);
  const survey = await surveyKeys(connection, source.table, keys, { searched });
  const { digests } = survey;
  const searching = steps.searching(digests && { fields: searched.map(({ field }) => field), digests });
  const near = `(SELECT * FROM ${TARGET} WHERE ${withinRanges(keys, survey)}) AS ${t}`;
  const joins: Record<MergeClause['when'], string> = {
    matched: `${near} JOIN ${source.table} AS ${s} ON ${on}`,
    notMatched: `${source.table} AS ${s} ANTI JOIN ${near} ON ${on}`,
    notMatchedBySource: `${TARGET} AS ${t} ANTI JOIN ${source.table} AS ${s} ON ${on}`,
  };

  const takes = clauses.map(({ when, condition }, at) => {
    const earlier = clauses.slice(0, at).filter((clause) => clause.when === when);
    const conditions = earlier.map((clause) =>
      clause.condition ? `${enclosed(clause.condition)} IS NOT TRUE` : 'false',
    );
    return [...conditions, condition ? enclosed(condition) : 'true'].join(' AND ');
  });

  const changing = takes.filter(
    (_, at) => clauses[at]!.when === 'matched' && !['nothing', 'error'].includes(clauses[at]!.action.kind),
  );
  if (
    changing.length > 0 &&
    !(keys.every(comparesAsIs) && (await hasUniqueKeys(connection, source.table, keys, survey)))
  )
    await refuseDoubleMatches(searching, `${joins.matched} WHERE ${changing.join(' OR ')}`, keys);
  for (const [at, { when, action }] of clauses.entries())
    await act(when === 'notMatchedBySource' ? steps : searching, action, `${joins[when]} WHERE ${takes[at]}`, source);
}

/** The pairs by which to find the table's rows: those of a declared key, or else all that have digests. */
function searchable(keys: readonly KeyPair[], schema: Schema): KeyPair[] {
  const pairs = new Map(keys.filter(comparesAsIs).map((pair) => [pair.field.id, pair]));
  const declared = declaredKeys(schema).find((key) => key.every(({ id }) => pairs.has(id)));
  return declared?.map(({ id }) => pairs.get(id)!) ?? [...pairs.values()];
}

function valuesOf(action: MergeAction): readonly Value[] {
  if (action.kind === 'update') return action.assignments.map(({ value }) => value);
  if (action.kind === 'error') return action.message ? [action.message] : [];
  return action.kind === 'insert' ? action.values : [];
}

async function storeSource({ source }: Merge, steps: Steps): Promise<Source> {
  const text = `SELECT * FROM ${source.text}`;
  const from = (await steps.parse(text)).from_table;
  if (from.type === 'JOIN') {
    throw new VarveError(
      'UNSUPPORTED',
      'The source of a MERGE must be one table or subquery. Write USING (SELECT ...) AS s.',
    );
  }
  const ownName =
    from.type === 'BASE_TABLE'
      ? from.table_name
      : from.type === 'TABLE_FUNCTION'
        ? from.function.function_name
        : '__varve_source';
  return { ...(await steps.select(text)), alias: from.alias || ownName };
}

/** The conjuncts of `on` that say that a column of the table equals one of the source. A collation voids them. */
async function keysOf(on: string, steps: Steps, source: Source, collates: boolean): Promise<KeyPair[]> {
  const [condition] = (await steps.parse(`SELECT ${on}`)).select_list;
  const conjuncts = (expression: Expression): Expression[] =>
    expression.class === 'CONJUNCTION' && expression.type === 'CONJUNCTION_AND'
      ? expression.children.flatMap(conjuncts)
      : [expression];
  const columnOf = <Column extends { name: string }>(
    side: Expression,
    alias: string,
    columns: readonly Column[],
  ): Column | undefined => {
    const names = side.class === 'COLUMN_REF' ? side.column_names : [];
    const isOwn = names.length === 1 || (names.length === 2 && foldName(names[0]!) === foldName(alias));
    return isOwn ? findField(columns, names.at(-1)!) : undefined;
  };
  const pair = (own: Expression, other: Expression): KeyPair[] => {
    const [field, column] = [
      columnOf(own, steps.alias, steps.edit.schema.fields),
      columnOf(other, source.alias, source.columns),
    ];
    return field && column ? [{ field, source: { name: identifier(column.name), type: column.type } }] : [];
  };
  return conjuncts(condition!).flatMap((part) =>
    !collates && part.class === 'COMPARISON' && part.type === 'COMPARE_EQUAL'
      ? [...pair(part.left, part.right), ...pair(part.right, part.left)]
      : [],
  );
}

async function refuseDoubleMatches(steps: Steps, join: string, keys: readonly KeyPair[]): Promise<void> {
  const fields = keys.length > 0 ? keys.map(({ field }) => field) : steps.edit.schema.fields.slice(0, 1);
  const key = describeKey(fields.map(({ name }) => [name, `${identifier(steps.alias)}.${identifier(name)}`]));
  const { table } = await steps.select(
    `SELECT any_value(${key}) AS key FROM ${join} GROUP BY ${steps.rowIds} HAVING count(*) > 1 LIMIT 1`,
  );
  const [twice] = await steps.edit.connection.rows<{ key: string }>(`FROM ${table}`);
  if (twice) throw matchedTwice(twice.key);
}

function act(steps: Steps, action: MergeAction, from: string, source: Source): Promise<void> | undefined {
  const fromSource = (name: string): Value => {
    const column = findField(source.columns, name);
    if (column) return { text: `${identifier(source.alias)}.${identifier(column.name)}` };
    const message = `The source has no column "${name}", and * needs all of the table's. Add it, or name the columns to write.`;
    throw new VarveError('UNKNOWN_COLUMN', message);
  };
  const names = steps.edit.schema.fields.map(({ name }) => name);
  const sourceRow = (byPosition: boolean | undefined): Value[] => {
    if (!byPosition) return names.map(fromSource);
    if (source.columns.length === names.length) return source.columns.map(({ name }) => fromSource(name));
    const message = `The source has ${source.columns.length} columns and the table ${names.length}, so they cannot be paired by position. Name the columns to write.`;
    throw new VarveError('SCHEMA_MISMATCH', message);
  };
  switch (action.kind) {
    case 'error':
      return failOnAny(steps, from, action.message);
    case 'nothing':
      return undefined;
    case 'delete':
      return steps.delete(from);
    case 'update':
      return steps.update(from, action.assignments);
    case 'insert':
      return steps.insert(from, action.columns, action.values);
    case 'updateAll':
      return steps.update(
        from,
        sourceRow(action.byPosition).map((value, at) => ({ path: [names[at]!], value })),
      );
    case 'insertAll':
      return steps.insert(from, names, sourceRow(action.byPosition));
  }
}

async function failOnAny(steps: Steps, from: string, message: SqlText | undefined): Promise<void> {
  const { table } = await steps.select(
    `SELECT CAST(${message ? enclosed(message) : 'NULL'} AS VARCHAR) AS reason FROM ${from} LIMIT 1`,
  );
  const [row] = await steps.edit.connection.rows<{ reason: string | null }>(`FROM ${table}`);
  if (!row) return;
  const reason = row.reason === null ? '.' : `: ${row.reason}`;
  throw new VarveError('CONSTRAINT_VIOLATED', `A row reached the MERGE's THEN ERROR, so nothing was changed${reason}`);
}
