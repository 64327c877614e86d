import {
  DuckDBDateValue,
  DuckDBDecimalValue,
  DuckDBTimestampNanosecondsValue,
  DuckDBTimestampTZNanosecondsValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  DuckDBTimeValue,
  DuckDBUUIDValue,
  isIntegerType,
  type Connection,
  type DuckDBValue,
} from '@varve/engine';
import { hasCode } from '@varve/fs-core';
import type { RelationColumn } from '../relations/relation.js';
import { evaluate, plainValue } from '../syntax/evaluate.js';
import type { Bindings } from '../syntax/parameters.js';
import { engineFold, expressionsIn, type Expression } from '../syntax/tree.js';
import { CLOCK_FUNCTIONS, CLOCK_WORDS, stopClock } from './clock.js';
import type { Constant } from './nearest.js';
import type { Period } from './periods.js';

/** What a constant is compared with: a column, or the period in which its value lies. */
export type Subject = RelationColumn & { readonly period?: Period };

/** Returns `undefined` for an expression that is not constant, or whose comparison bounds cannot decide. */
export type ConstantOf = (expression: Expression, column: Subject) => Constant | undefined;

export interface ConstantContext {
  readonly connection: Connection;
  readonly bindings: Bindings;
  /** Whether it is certain that no column has this folded name. */
  isFree(name: string): boolean;
}

/** Beyond this many, asking DuckDB would cost more than pruning is likely to save. */
const MOST_EVALUATED = 200;

/** Functions whose result follows from their arguments and the time zone. */
const PURE_FUNCTIONS = new Set(
  `+ - * / // % || abs ceil floor round trunc greatest least concat lower upper trim repeat chr strptime strftime
  date_trunc date_add last_day year month day make_date make_timestamp make_timestamptz timezone to_timestamp epoch_ms
  to_years to_quarters to_months to_weeks to_days to_hours to_minutes to_seconds to_milliseconds to_microseconds`.split(
    /\s+/,
  ),
);

const DECIMAL = /^DECIMAL\((\d+), ?(\d+)\)$/;
const MOMENT = /^(DATE|TIMESTAMP|TIMESTAMP WITH TIME ZONE)$/;

/**
 * Calls `build` with the constants that it asks for. It may be called twice: once to learn which they are, and again
 * when DuckDB has evaluated them together.
 */
export async function withConstants<T>(context: ConstantContext, build: (constantOf: ConstantOf) => T): Promise<T> {
  const wanted: [Expression, Subject][] = [];
  const first = build((expression, column) => {
    const plain = plainConstant(expression, column, context.bindings);
    if (!plain && isConstant(expression, context)) wanted.push([expression, column]);
    return plain;
  });
  if (wanted.length === 0) return first;
  const asked = wanted.slice(0, MOST_EVALUATED);
  const answers = await evaluateConstants(context, asked);
  return build(
    (expression, column) =>
      plainConstant(expression, column, context.bindings) ??
      answers[
        asked.findIndex(
          (pair) =>
            pair[0] === expression && pair[1].type === column.type && pair[1].period?.unit === column.period?.unit,
        )
      ],
  );
}

function plainConstant(expression: Expression, { type }: RelationColumn, bindings: Bindings): Constant | undefined {
  const value = plainValue(expression, bindings);
  if (typeof value === 'string' && type === 'VARCHAR') return { value, side: 'at', family: 'text' };
  if (typeof value === 'bigint' && isIntegerType(type)) return { value: String(value), side: 'at', family: 'exact' };
  return undefined;
}

function isConstant(expression: Expression, context: ConstantContext): boolean {
  switch (expression.class) {
    case 'CONSTANT':
    case 'PARAMETER':
      return true;
    case 'CAST':
      return isConstant(expression.child, context) && !/collat/i.test(JSON.stringify(expression.type_expr));
    case 'COLUMN_REF':
      return readsClock(expression) && context.isFree(engineFold(expression.column_names[0]!));
    case 'FUNCTION':
      return (
        (PURE_FUNCTIONS.has(engineFold(expression.function_name)) || readsClock(expression)) &&
        expression.qualified_name.path.length === 1 &&
        expression.arguments.every((argument) => isConstant(argument.expression, context))
      );
    default:
      return false;
  }
}

function readsClock(expression: Expression): boolean {
  if (expression.class === 'FUNCTION') return CLOCK_FUNCTIONS.has(engineFold(expression.function_name));
  return expression.class === 'COLUMN_REF' && CLOCK_WORDS.has(engineFold(expression.column_names.join('.')));
}

/** Besides the clock, a time of day in a zone changes: it takes the offset that the zone has today. */
function mayChange(expression: Expression): boolean {
  if (expression.class === 'CAST') return /timetz|\btime with/i.test(JSON.stringify(expression.type_expr));
  return (
    readsClock(expression) || (expression.class === 'FUNCTION' && engineFold(expression.function_name) === 'timezone')
  );
}

/** DuckDB itself compares each constant with its nearest value, so its rules for mixed types need no copy here. */
async function evaluateConstants(
  { connection, bindings }: ConstantContext,
  asked: readonly (readonly [Expression, Subject])[],
): Promise<(Constant | undefined)[]> {
  const expressions = asked.map(([expression]) => expression);
  const parts = expressionsIn(expressions);
  if (parts.some(readsClock)) await stopClock(connection);
  const isUtc = connection.timeZone === 'UTC';
  const ask = (sql: string, index: number): string[] => {
    const nearest = `TRY_CAST(${sql} AS ${asked[index]![1].type})`;
    const side = `CASE WHEN ${nearest} = ${sql} THEN 'at' WHEN ${nearest} < ${sql} THEN 'below' ELSE 'above' END`;
    // DuckDB's reader drops a byte order mark from the start of a string, so a dot goes in front.
    const guarded = asked[index]![1].type === 'VARCHAR' ? `'.' || ${nearest}` : nearest;
    const { type, period } = asked[index]![1];
    const isZoned = period ? type !== 'BIGINT' : type === 'DATE' || type === 'TIMESTAMP';
    return [`${sql} IS NULL`, `typeof(${sql})`, guarded, side, isZoned && !isUtc ? offsetsAround(nearest) : 'NULL'];
  };
  try {
    const answers = await evaluate(connection, expressions, bindings, ask, { isLasting: !parts.some(mayChange) });
    return answers.map(([isNull, typeName, nearest, side, sampled], index) => {
      const [[expression, column], type] = [asked[index]!, typeName as string];
      if (isNull) return { value: null, side: 'at', family: type === '"NULL"' ? 'null' : familyOf(type) };
      const value = spell(nearest!);
      if (value === undefined) return undefined;
      const offsets = isUtc ? ([0n, 0n] as const) : offsetsIn(sampled!);
      const constant = { value, side: side as Constant['side'], family: familyOf(type), offsets };
      const isText = typeof plainValue(expression, bindings) === 'string';
      if (isText || keepsOrder(column.type, type, value, isUtc)) return constant;
      return MOMENT.test(column.type) && MOMENT.test(type) ? { ...constant, side: 'near' } : undefined;
    });
  } catch (error) {
    // The query will meet the same fault, and report it in its own terms.
    if (hasCode(error, 'ABORTED')) throw error;
    return [];
  }
}

/** SQL for the time zone's offsets on each day from a week before a time until a year after it. */
function offsetsAround(time: string): string {
  const instants = `list_transform(range(-7, 374), lambda day: CAST(${time} AS TIMESTAMPTZ) + to_hours(24 * day))`;
  const offset = 'epoch_us(CAST(instant AS TIMESTAMP)) - epoch_us(instant)';
  return `TRY(list_sort(list_distinct(list_transform(${instants}, lambda instant: ${offset}))))`;
}

function offsetsIn(sampled: DuckDBValue): Constant['offsets'] {
  const items = (sampled as { items?: readonly bigint[] } | null)?.items ?? [];
  return items.length === 0 ? undefined : [items[0]!, items.at(-1)!];
}

function familyOf(type: string): string {
  return isIntegerType(type) || DECIMAL.test(type) ? 'exact' : type === 'VARCHAR' ? 'text' : type;
}

/**
 * Whether a column's values stay distinct and in order near `value`, in the type in which DuckDB compares them with
 * the constant. A BIGINT does not as a large DOUBLE, nor a string as a number, nor a local time where clocks go back.
 */
function keepsOrder(column: string, constant: string, value: string, isUtc: boolean): boolean {
  if (column === constant) return true;
  if (column === 'FLOAT' || column === 'DOUBLE') return /^(exact|FLOAT|DOUBLE)$/.test(familyOf(constant));
  if (column === 'TIMESTAMPTZ') return MOMENT.test(constant);
  if (column === 'TIMESTAMP_NS') return constant === 'DATE' || constant === 'TIMESTAMP';
  if (MOMENT.test(column)) return MOMENT.test(constant) && (isUtc || !constant.endsWith('ZONE'));
  if (familyOf(column) !== 'exact') return false;
  if (constant === 'DOUBLE') return value.replace(/\D/g, '').length <= 15;
  if (familyOf(constant) !== 'exact') return false;
  const [a, b] = [digitsOf(column), digitsOf(constant)];
  return Math.max(a.whole, b.whole) + Math.max(a.scale, b.scale) <= 38;
}

function digitsOf(type: string): { whole: number; scale: number } {
  const [, precision = type === 'BIGINT' ? 19 : 10, scale = 0] = DECIMAL.exec(type) ?? [];
  return { whole: Number(precision) - Number(scale), scale: Number(scale) };
}

function spell(value: DuckDBValue): string | undefined {
  if (value instanceof DuckDBDateValue) return String(value.days);
  if (value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue) return String(value.micros);
  if (value instanceof DuckDBTimestampNanosecondsValue || value instanceof DuckDBTimestampTZNanosecondsValue)
    return String(value.nanos);
  if (value instanceof DuckDBUUIDValue || value instanceof DuckDBTimeValue) return value.toString();
  if (value instanceof DuckDBDecimalValue) return value.toString().replace(/^(-?)\./, '$10.');
  if (typeof value === 'string') return value.slice(1);
  if (typeof value === 'boolean') return value ? '1' : '0';
  return typeof value === 'object' ? undefined : String(value);
}
