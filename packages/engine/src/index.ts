export { findDamage, unreadableFile } from './cache/damage.js';
export { FileCache } from './cache/file-cache.js';
export { footerLength, TRAILER_BYTES } from './cache/footer.js';
export { sealFile, separateTail, SMALL_FILE, type Seal } from './cache/seal.js';
export { checkedValue, conform, defaultValue, type ConformOptions } from './casts/conform.js';
export { evaluateDefault } from './casts/evaluate-default.js';
export { mapLeaves } from './casts/map-leaves.js';
export { projectField } from './casts/projection.js';
export { reshape } from './casts/reshape.js';
export { valueText } from './casts/value-text.js';
export { Connection, type ConnectionOptions } from './connections/connection.js';
export { EarlyFlush } from './connections/early-flush.js';
export { Engine } from './connections/engine.js';
export { raise } from './connections/errors.js';
export { literalPaths } from './connections/literal-paths.js';
export {
  markReadOnly,
  requestFor,
  type LocalFiles,
  type ParquetRequest,
  type RowRange,
} from './connections/local-files.js';
export { meanwhile } from './connections/meanwhile.js';
export { identifier, isIntegerType, literal, physicalSqlType, sqlType } from './connections/sql-text.js';
export { lendRows } from './staging/lend-rows.js';
export { ORDINAL_COLUMN, presenceColumn, RowStage } from './staging/row-stage.js';
export { stageValues } from './staging/stage-values.js';
export { wordTable } from './staging/word-table.js';
export { DAY_SECONDS, parseMoment } from './values/calendar.js';
export { formatDecimal } from './values/decimal-text.js';
export { deepCopy } from './values/deep-copy.js';
export { duckType, tableType, type ValueType } from './values/duck-types.js';
export {
  BLOB,
  blobValue,
  DuckDBDateValue,
  DuckDBDecimalValue,
  DuckDBTimestampNanosecondsValue,
  DuckDBTimestampTZNanosecondsValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  DuckDBTimeValue,
  DuckDBTypeId,
  DuckDBUUIDValue,
  LIST,
  listValue,
  VARCHAR,
  type DuckDBType,
  type DuckDBValue,
} from './values/duckdb.js';
export { encodeRows, type EncodedRow, type EncodedRows } from './values/encode-rows.js';
export { objectMaker, ownFields } from './values/objects.js';
export { PackedRows } from './values/packed-rows.js';
export { bindParams, type Params } from './values/params.js';
export { INFINITE_TICKS } from './values/rare-values.js';
export { readBatches, readRows, resultColumns, uint32Chunks, type Column } from './values/results.js';
export { columnsOf, describeQuery, type RowSource } from './values/row-source.js';
export type { Cell } from './values/scalar-cells.js';
export { typeText } from './values/type-text.js';
