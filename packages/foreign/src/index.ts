export { importSegment } from './add-segment/import-segment.js';
export { DeltaTables } from './delta/delta-tables.js';
export { checkMapKeys, int96Type, refuseWideDecimals, type Int96Type } from './files/exact-reading.js';
export { folderValues, isSideFile } from './files/folders.js';
export { readShapes, type Shape } from './files/shapes.js';
export { EnclosingTables, peekInto, refuseTableFolders, URL_ROOT, type Peek } from './files/table-folders.js';
export type { ForeignTable } from './model/types.js';
export { ForeignTables } from './tables/foreign-tables.js';
export type { ForeignPlace } from './tables/survey.js';
