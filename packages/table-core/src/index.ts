export { applyNameChange, outcomeIn } from './catalog/apply.js';
export { Catalog } from './catalog/catalog.js';
export { commitTransaction, type Participant } from './catalog/decide.js';
export { abandonUnnamed, eraseDropped } from './catalog/erase.js';
export { claimTable, destroyTable, endChain, freeTable } from './catalog/lifecycle.js';
export {
  checkName,
  displayName,
  droppedAs,
  entriesIn,
  ENTRY_KINDS,
  entryNotFound,
  findDatabase,
  findEntry,
  foldersIn,
  NameTaken,
  nameTaken,
  NameUnknown,
  preAggregatesOf,
  putEntry,
  requireDatabase,
  tableOfPreAggregate,
} from './catalog/names.js';
export { PrivateCatalog } from './catalog/private-catalog.js';
export {
  DEFAULT_DATABASE,
  type CatalogEntry,
  type CatalogRecord,
  type CatalogState,
  type DroppedTable,
  type ForeignEntry,
  type NameChange,
  type Names,
  type PreAggregateEntry,
  type QualifiedName,
  type TableEntry,
  type ViewEntry,
} from './catalog/state.js';
export { loadsInProgress, WriteAttempt, type Draft, type Prepare, type RowCheck } from './commit/attempt.js';
export type { PlacedRows } from './commit/carry.js';
export type { Committed, TryWatcher } from './commit/commit.js';
export { Committer } from './commit/committer.js';
export { withLocks } from './commit/locking.js';
export { PrivateLog } from './commit/private-log.js';
export { deleteRows, removedRows, type Removal } from './commit/removals.js';
export type { CommitOptions, TableWriter } from './commit/writer.js';
export { checksum, readVerified } from './files/checksum.js';
export { DELETE_DELTA_FRAME_BYTES, encodeDeleteDelta } from './files/delete-delta.js';
export { writeIndex } from './files/index-file.js';
export { matchFiles, partJudge, segmentJudge, type FileMatch, type SegmentSet } from './files/prune.js';
export { writeSchemaFile } from './files/schema-file/write.js';
export { SegmentReader } from './files/segment-reader.js';
export type { TableStorage } from './files/storage.js';
export { sweepListParts } from './log/checkpoints.js';
export { DerivedFiles } from './log/derived.js';
export type { Anchor, StatusFile, StatusStore, TransactionalLedger } from './log/status-store.js';
export { TableLog, type Transition } from './log/table-log.js';
export { MARKER_PATH, Warehouse } from './log/warehouse.js';
export { cleanUp, type CleanUpPlan, type CleanUpScope } from './maintenance/clean-up.js';
export {
  filesOfGroup,
  groupBySize,
  loadStartsOf,
  planCustom,
  planMinor,
  requireWholeSegments,
  segmentsStartedBefore,
  type CompactionGroup,
} from './maintenance/compaction-plan.js';
export { planOptimize } from './maintenance/optimize-plan.js';
export { eraseHistory, segmentsToErase } from './maintenance/purge.js';
export { isUpkeepDue, planUpkeep } from './maintenance/upkeep-plan.js';
export { Findings, verifyChain, verifyTable } from './maintenance/verify.js';
export { addRows, outputMetrics, type NewRows } from './operations/add-rows.js';
export { alterColumns, setTableProperties, unsetTableProperties } from './operations/alter.js';
export { replaceTable, unlessSameSchema } from './operations/replace.js';
export { restoreTable } from './operations/restore.js';
export { changedRows } from './operations/row-changes.js';
