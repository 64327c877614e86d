export { bindQuery, type BoundQuery } from './binding/bind.js';
export { queryError } from './binding/errors.js';
export { isNamedByStar } from './binding/item-names.js';
export { readWords, rowsToWrite, storeRows, type Extras, type StoredRows } from './binding/stored-rows.js';
export { streamQuery, type QueryStream } from './binding/stream.js';
export type { ViewFinder } from './binding/views.js';
export { CLOCK_FUNCTIONS, CLOCK_WORDS, stopClock } from './pushdown/clock.js';
export { analysePredicate } from './pushdown/predicate.js';
export type {
  BoundScan,
  PointInTime,
  Relation,
  RelationColumn,
  RelationReference,
  Rewrite,
  Rewriter,
  RewriteRequest,
  Scan,
  ScannedFile,
  ScanRequest,
  ScanStats,
  SourceNames,
} from './relations/relation.js';
export { evaluate, plainValue } from './syntax/evaluate.js';
export {
  hasAggregate,
  isAggregate,
  MOMENTARY_WORDS,
  momentaryCall,
  nameOf,
  RESERVED_WORDS,
  VOLATILE_FUNCTIONS,
  type Call,
} from './syntax/functions.js';
export { aliasOf, bodyOf, columnAliasesOf, isSelect, outlineOf, sourcesOf, type Outline } from './syntax/outline.js';
export { parameterValue, type Bindings } from './syntax/parameters.js';
export { deparseExpressions, deparseQuery, parseQuery, QuerySyntaxError } from './syntax/parse.js';
export {
  descendants,
  engineFold,
  expressionsIn,
  isExpression,
  selectNode,
  type BaseTable,
  type ColumnRef,
  type Expression,
  type FunctionCall,
  type Join,
  type QueryNode,
  type SelectNode,
  type Star,
  type TableRef,
} from './syntax/tree.js';
