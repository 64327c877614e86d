import type { Connection, LocalFiles } from '@varve/engine';
import type { Relation, Scan, ScanRequest, ScanStats } from '@varve/query';
import { matchFiles, type FileMatch } from '@varve/table-core';
import { EVERY_ROW, sumOf } from '@varve/table-model';
import { narrowFiles } from './row-groups.js';
import { columnsGiven, scanColumns, scanFiles, type ScanShape, type TableSlice } from './scan-files.js';

export interface TableScan extends Scan {
  readonly files: readonly FileMatch[];
  readonly stats: ScanStats;
}

/** A SELECT of the slice's live rows, from only the files and row groups that may hold one that passes the filter. */
export async function planScan(
  connection: Connection,
  localFiles: LocalFiles,
  slice: TableSlice,
  request: ScanRequest & ScanShape = {},
): Promise<TableScan> {
  const { filter = EVERY_ROW, limit } = request;
  const matches = enoughFiles(await matchFiles(slice, filter), limit);
  const near = (await slice.byKey?.(connection, slice, filter, matches)) ?? matches;
  const files = await narrowFiles(connection, localFiles, slice, near, filter);
  const segmentsRead = new Set(files.map(({ segment }) => segment)).size;
  const stats = {
    segmentsRead,
    segmentsPruned: slice.segments.length - segmentsRead,
    filesRead: files.length,
    filesPruned: sumOf(slice.segments, (segment) => segment.files.length) - files.length,
  };
  return { sql: await scanFiles(connection, localFiles, slice, files, request), files, stats };
}

/** The first files, up to where they are sure to hold `limit` rows that pass the filter. */
function enoughFiles(files: readonly FileMatch[], limit = Infinity): readonly FileMatch[] {
  let rows = 0;
  const spare = files.findIndex(({ file, verdict }) => {
    if (rows >= limit) return true;
    if (verdict === 'all') rows += file.rows - (file.deletes?.rows ?? 0);
    return false;
  });
  return spare < 0 ? files : files.slice(0, spare);
}

/** The slice as queries see it. With `rowIds` it has two more columns, which `SELECT *` shows too. */
export function tableRelation(
  slice: TableSlice,
  localFiles: LocalFiles,
  { rowIds }: Pick<ScanShape, 'rowIds'> = {},
): Relation {
  return {
    columns: scanColumns(slice.schema, rowIds),
    async scan(connection, request) {
      const shape = { ...request, rowIds, omitUnread: true };
      const only = columnsGiven(slice.schema, shape).map(({ name }) => name);
      return { ...(await planScan(connection, localFiles, slice, shape)), only };
    },
  };
}
