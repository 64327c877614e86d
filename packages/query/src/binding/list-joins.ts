import { isIntegerType } from '@varve/engine';
import { engineName } from '../relations/letter-case.js';
import type { Relation } from '../relations/relation.js';
import { plainValue } from '../syntax/evaluate.js';
import { asSubquery } from '../syntax/long-lists.js';
import { aliasOf, isSelect } from '../syntax/outline.js';
import type { Bindings } from '../syntax/parameters.js';
import { engineFold, type Expression, type QueryNode, type TableRef } from '../syntax/tree.js';

/** The type of the column that an expression is, if it is one. */
type TypeOf = (expression: Expression | undefined) => string | undefined;

/**
 * Turns the long IN lists in the WHERE of a query of one table into subqueries, and tells whether there was any. DuckDB
 * joins with such a list anyway, but first spends far longer on parsing it.
 *
 * The column must have the type of the items, since DuckDB fits constants to a column in ways that it does not fit a
 * subquery. And no other test may be one that can fail, since it would now meet the rows that the list leaves out.
 */
export function joinLongLists(
  query: QueryNode,
  relations: ReadonlyMap<TableRef, Relation>,
  bindings: Bindings,
): boolean {
  const relation = isSelect(query) && relations.get(query.from_table);
  if (!relation || !query.where_clause || query.from_table.column_name_alias?.length) return false;
  const typeOf: TypeOf = (expression) => {
    const names = expression?.class === 'COLUMN_REF' ? expression.column_names.map(engineFold) : [];
    if (names.length === 2 && names[0] === engineFold(aliasOf(query.from_table))) names.shift();
    if (names.length !== 1) return undefined;
    return relation.columns.find((column) => engineFold(engineName(relation, column)) === names[0])?.type;
  };
  const joins: [operands: Expression[], subquery: Expression][] = [];
  for (const test of testsIn(query.where_clause)) {
    const operands = test.class === 'OPERATOR' && /^COMPARE_(NOT_)?IN$/.test(test.type) ? test.children : undefined;
    const subquery = operands && asSubquery(operands[1]!, typeOf(operands[0]));
    if (subquery) joins.push([operands, subquery]);
    else if (!cannotFail(test, typeOf, bindings)) return false;
  }
  for (const [operands, subquery] of joins) operands[1] = subquery;
  return joins.length > 0;
}

/** What AND, OR and NOT put together. */
function testsIn(condition: Expression): Expression[] {
  const isLogic = condition.class === 'CONJUNCTION' || condition.type === 'OPERATOR_NOT';
  return isLogic && 'children' in condition ? condition.children.flatMap(testsIn) : [condition];
}

/** Text is cast to the column's type, but a number may make DuckDB cast the column. */
function cannotFail(test: Expression, typeOf: TypeOf, bindings: Bindings): boolean {
  if (test.class === 'OPERATOR')
    return /^OPERATOR_IS_(NOT_)?NULL$/.test(test.type) && typeOf(test.children[0]) !== undefined;
  if (test.class !== 'COMPARISON') return typeOf(test) === 'BOOLEAN';
  const [type, value] = [typeOf(test.left), plainValue(test.right, bindings)];
  return type !== undefined && value !== undefined && (typeof value === 'string' || isIntegerType(type));
}
