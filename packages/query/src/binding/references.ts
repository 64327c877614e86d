import type { Connection } from '@varve/engine';
import { hasCode, messageOf, VarveError } from '@varve/fs-core';
import { displayName, NameUnknown } from '@varve/table-core';
import { foldName } from '@varve/table-model';
import type { PointInTime, Relation, RelationReference, Resolver } from '../relations/relation.js';
import { evaluate, plainValue } from '../syntax/evaluate.js';
import type { Outline } from '../syntax/outline.js';
import type { Bindings } from '../syntax/parameters.js';
import {
  engineFold,
  expressionsIn,
  type BaseTable,
  type Expression,
  type TableFunction,
  type TableRef,
} from '../syntax/tree.js';
import { CHANGES_FUNCTION, localFilesRefused, namesFile, type AllowsFile } from './guard.js';
import type { View } from './views.js';

/** A relation, and every place in a query that names it. */
export interface Use {
  readonly reference: RelationReference;
  /** Absent for a temporary table or a file, which DuckDB finds by itself. */
  readonly relation?: Relation;
  readonly sources: (BaseTable | TableFunction)[];
}

interface Context {
  readonly connection: Connection;
  readonly bindings: Bindings;
  readonly resolver: Resolver;
  /** The view from which a source came, if it came from one. */
  readonly origins: ReadonlyMap<TableRef, View>;
  readonly allowsFile: AllowsFile;
}

export async function resolveReferences(outline: Outline, context: Context): Promise<Use[]> {
  const uses = new Map<string, Use>();
  for (const source of outline.tables.keys()) {
    const isChanges =
      source.type === 'TABLE_FUNCTION' && engineFold(source.function.function_name) === CHANGES_FUNCTION;
    if (!isChanges && (source.type !== 'BASE_TABLE' || outline.cteOf.has(source))) continue;
    const reference = await (isChanges
      ? changesReference(source, context)
      : tableReference(source as BaseTable, context));
    const key = foldName(JSON.stringify(reference));
    if (!uses.has(key))
      uses.set(key, {
        reference,
        relation: await resolve(reference, context).catch(blaming(context.origins.get(source))),
        sources: [],
      });
    uses.get(key)!.sources.push(source as BaseTable | TableFunction);
  }
  return [...uses.values()];
}

/** Says which view names a table that is gone. */
function blaming(view: View | undefined): (cause: unknown) => never {
  return (cause) => {
    if (!view || !hasCode(cause, 'NOT_FOUND')) throw cause;
    throw new VarveError('NOT_FOUND', `View "${displayName(view)}" cannot be read. ${messageOf(cause)}`, { cause });
  };
}

async function resolve(reference: RelationReference, context: Context): Promise<Relation | undefined> {
  try {
    return await context.resolver(reference);
  } catch (error) {
    const isPlainName = reference.kind === 'table' && reference.database === undefined && !reference.at;
    if (!isPlainName || !namesFile(reference.name) || !(error instanceof NameUnknown)) throw error;
    if (await context.allowsFile(reference.name)) return undefined;
    throw localFilesRefused(`There is no table "${reference.name}", so the query would read a file`);
  }
}

async function tableReference(table: BaseTable, context: Context): Promise<RelationReference> {
  const { path } = table.qualified_name;
  if (path.length > 2) {
    throw new VarveError('NOT_FOUND', `There is no table ${path.join('.')}. Name one as table or database.table.`);
  }
  const name = { kind: 'table', ...(path.length > 1 && { database: path[0] }), name: table.table_name } as const;
  if (!table.at_clause) return name;
  const argument = await argumentOf(table.at_clause.expr, context);
  return { ...name, at: table.at_clause.unit.toUpperCase() === 'VERSION' ? versionOf(argument) : timeOf(argument) };
}

async function changesReference(source: TableFunction, context: Context): Promise<RelationReference> {
  const given = source.function.arguments;
  const values: Argument[] = [];
  for (const { expression } of given) values.push(await argumentOf(expression, context));
  const [table, from, to] = values;
  const isPlain = given.every(({ name }) => !name) && source.with_ordinality !== 'WITH_ORDINALITY';
  if (!table?.text || !from || given.length > 3 || !isPlain) {
    const message = `${CHANGES_FUNCTION} takes a table's name, a first version and perhaps a last`;
    throw new VarveError('INVALID_ARGUMENT', `${message}. Write it as ${CHANGES_FUNCTION}('orders', 2, 5).`);
  }
  const pointOf = (argument: Argument): PointInTime => (argument.millis === undefined ? versionOf : timeOf)(argument);
  return { kind: 'changes', table: table.text, from: pointOf(from), ...(to && { to: pointOf(to) }) };
}

interface Argument {
  readonly text: string | null;
  /** Present if the text is a time. */
  readonly millis?: number;
}

async function argumentOf(expression: Expression, { connection, bindings }: Context): Promise<Argument> {
  const plain = plainValue(expression, bindings);
  if (typeof plain === 'bigint' || (plain !== undefined && !/^\s*\d/.test(plain))) return { text: String(plain) };
  if (expressionsIn(expression).some((part) => part.class === 'SUBQUERY')) {
    throw new VarveError('UNSUPPORTED', 'A version or time cannot come from a subquery. Pass it as a parameter.');
  }
  const [answers] = await evaluate(connection, [expression], bindings, (sql) => [
    `CAST(${sql} AS VARCHAR)`,
    `epoch_us(TRY_CAST(CAST(${sql} AS VARCHAR) AS TIMESTAMPTZ))`,
  ]);
  const [text, micros] = answers as [string | null, bigint | null];
  if (micros === null) return { text };
  return { text, millis: Number(micros / 1000n) - Number(micros % 1000n < 0n) };
}

function versionOf({ text }: Argument): PointInTime {
  if (text !== null && /^\d{1,15}$/.test(text)) return { version: Number(text) };
  throw new VarveError('BAD_VALUE', `${text ?? 'NULL'} is not a version. DESCRIBE HISTORY lists them, from 0.`);
}

function timeOf({ text, millis }: Argument): PointInTime {
  if (millis !== undefined) return { timestamp: millis };
  throw new VarveError('BAD_VALUE', `${text ?? 'NULL'} is not a time. Write one such as '2024-05-17 09:30:00'.`);
}
