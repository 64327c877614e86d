export type { ChainRecord } from './chain-record.js';
export type { CallOptions, Notice, Progress } from './feedback.js';
export { padVersion, TableLayout, type LockName } from './layout.js';
export { coverageOf, coversOf, shareInUse, type Coverage, type CoveredPart } from './pre-aggregates/coverage.js';
export { partsToMerge } from './pre-aggregates/merge-policy.js';
export { affectsAggregates, pathToField, readingOf } from './pre-aggregates/sources.js';
export { setProperties, unsetProperties, type TableConfig } from './properties/config.js';
export { canonicalKey } from './properties/keys.js';
export { isSet, settingsOf, type TableSettings } from './properties/settings.js';
export { alterSchema } from './schema/alter.js';
export {
  columnById,
  partitionFields,
  partitionParts,
  spellArrangement,
  spellPartition,
  spellSorting,
} from './schema/arrangement.js';
export { renumbered, schemaChanges } from './schema/changes.js';
export {
  addConstraint,
  columnsUnder,
  conditionOf,
  constraintText,
  declaredKeys,
  primaryKeyOf,
} from './schema/constraints.js';
export { createSchema } from './schema/create.js';
export { allFields, canRead, canWiden, isNested, typeName } from './schema/data-types.js';
export { MAX_COLUMNS, MAX_NESTING } from './schema/definitions.js';
export { followFields } from './schema/follow.js';
export { mergeAlterations } from './schema/merge.js';
export { findField, foldName, requireField } from './schema/names.js';
export { retypeColumn } from './schema/retype.js';
export type {
  Alteration,
  CheckConstraint,
  ColumnDefinition,
  Constraint,
  ConstraintDefinition,
  DataType,
  Field,
  PartitionKey,
  PlainKind,
  Schema,
  SchemaVersion,
  SortKey,
  Transform,
} from './schema/types.js';
export { widestSchema } from './schema/widest.js';
export { mergeBounds, stringAbove, stringBounds } from './segments/bounds.js';
export { bucketsFor } from './segments/buckets.js';
export { constantBounds } from './segments/constant-bounds.js';
export { EVERY_ROW, fieldsIn, NO_ROW, UNKNOWN_FILTER, type Comparison, type Filter } from './segments/filter.js';
export { orderOf } from './segments/order.js';
export { overlapping } from './segments/overlap.js';
export { allPositions, hasRepeats, joinPositions, withoutPositions } from './segments/positions.js';
export type {
  Bounds,
  ColumnBounds,
  DataFile,
  DeleteDelta,
  KeyIndexPart,
  NewSegment,
  RetiredSegment,
  Segment,
  StoredFile,
  Tail,
} from './segments/types.js';
export { compileFilter, type Verdict } from './segments/verdict.js';
export { applyCommit } from './table/apply.js';
export {
  EMPTY_ARCHIVE,
  spentPart,
  type Archive,
  type Archiving,
  type KeyPart,
  type RetiredPart,
} from './table/archive.js';
export {
  CONFLICT_RULES,
  EVERYTHING_READ,
  findConflict,
  joinReadSets,
  type KeySearch,
  type ReadSet,
} from './table/conflicts.js';
export {
  attachmentsOf,
  changeFilesOf,
  fileIn,
  fileOfPreAggregate,
  fileOfTombstones,
  filesOfChange,
  filesOfSegment,
  filesOfSnapshot,
  type TableFile,
} from './table/files.js';
export type { Outcome } from './table/intent.js';
export { digestKey, KeyWindow, type KeyEntry, type StoredKeyWindow } from './table/key-window.js';
export { netChange, netHistory, type Step } from './table/net-change.js';
export { grownSchema, newSchema, schemaFor } from './table/next-schema.js';
export type { PreAggregate } from './table/pre-aggregate.js';
export {
  isCompaction,
  markForDelete,
  segmentsRemovedFrom,
  stubOf,
  type Change,
  type ChangeFile,
  type Commit,
  type NewDeletes,
  type PreAggregateChange,
  type Proposal,
  type Stub,
  type TableRecord,
} from './table/record.js';
export {
  checkOpen,
  checkReadable,
  configOf,
  dataBytes,
  deleteState,
  earliestRetirement,
  liveRows,
  liveRowsIn,
  NO_TABLE,
  outcomeAt,
  schemaOf,
  sumOf,
  withIndexParts,
  type Snapshot,
  type SpentFile,
} from './table/snapshot.js';
export { replaceTombstones, type TombstoneChange, type TombstoneFile } from './table/tombstones.js';
export { CHANGE_FEED_COLUMNS, validateChange } from './table/validate.js';
