import { messageOf, VarveError } from '@varve/fs-core';
import {
  deleteRows,
  filesOfGroup,
  groupBySize,
  loadStartsOf,
  outputMetrics,
  planCustom,
  planMinor,
  planOptimize,
  removedRows,
  segmentsToErase,
  withLocks,
  type CommitOptions,
  type Committed,
  type CompactionGroup,
  type WriteAttempt,
} from '@varve/table-core';
import { scanFiles } from '@varve/table-duckdb';
import { liveRows, sumOf, type CallOptions, type NewSegment, type Segment, type Snapshot } from '@varve/table-model';
import type { ManagedTable } from '../tables/managed-table.js';
import type { CompactOptions, CompactResult } from '../types/table.js';
import { cleanRetired } from './cleaning.js';

/** As DESCRIBE HISTORY shows it. `AUTO` is upkeep. */
type CompactionType = 'MINOR' | 'MAJOR' | 'CUSTOM' | 'PURGE' | 'AUTO';
type Planner = (snapshot: Snapshot) => CompactionGroup[] | Promise<CompactionGroup[]>;

export function compact(table: ManagedTable, options: CompactOptions): Promise<CompactResult> {
  const { mode = 'minor', ...call } = options;
  const rounds: Planner[] =
    mode === 'minor'
      ? [(snapshot) => planMinor(snapshot, 0), (snapshot) => planMinor(snapshot, 1)]
      : [(snapshot) => (mode === 'major' ? planOptimize(snapshot, table.rows.reader) : planCustom(snapshot, mode))];
  const type = mode === 'minor' ? 'MINOR' : mode === 'major' ? 'MAJOR' : 'CUSTOM';
  return withLocks(table.log, ['compaction'], call, async () => {
    const commits: Committed[] = [];
    for (const plan of rounds) commits.push(await rewrite(table, type, plan, call));
    const cleaned = await cleanRetired(table, call).catch((error: unknown) => warn(call, 'clean-up', error));
    return {
      version: cleaned?.version ?? commits.at(-1)!.snapshot.version,
      segmentsMerged: sumOf(commits, ({ commit }) => commit?.change.retire?.ids.length ?? 0),
      segmentsWritten: sumOf(commits, ({ commit }) => commit?.change.add?.length ?? 0),
    };
  });
}

/** Rewrites the segments that hold deleted rows or dropped columns, and returns them. The caller holds the lock. */
export async function rewriteErased(table: ManagedTable, call: CallOptions): Promise<Segment[]> {
  let erased: Segment[] = [];
  await rewrite(table, 'PURGE', (snapshot) => groupBySize(snapshot, (erased = segmentsToErase(snapshot))), call);
  return erased;
}

/** Commits what `plan` asks for as one compaction. The caller holds the lock. */
export function rewrite(
  table: ManagedTable,
  type: CompactionType,
  plan: Planner,
  call: CommitOptions,
): Promise<Committed> {
  return table.write(async (attempt) => {
    const groups = await plan(attempt.base);
    if (groups.length === 0) return undefined;
    const add = [];
    for (const group of groups) add.push(await merge(table, attempt, type, group, call));
    const { retire, deletes } = await deleteRows(attempt, table.rows.reader, groups.flatMap(filesOfGroup));
    const ids = retire?.ids ?? [];
    const proposal = {
      operation: 'OPTIMIZE',
      parameters: { type },
      metrics: { numRemovedSegments: ids.length, numAddedSegments: add.length, ...outputMetrics(add) },
      change: { add, retire: { status: 'Compacted' as const, ids }, deletes },
    };
    return { reads: {}, propose: () => proposal };
  }, call);
}

async function merge(
  { engine, rows }: ManagedTable,
  attempt: WriteAttempt,
  type: CompactionType,
  group: CompactionGroup,
  call: CallOptions,
): Promise<NewSegment> {
  const { segments, level } = group;
  const files = filesOfGroup(group);
  const mostRows = removedRows(files);
  // A step of upkeep is too short to be worth showing as in progress.
  const identity = type === 'AUTO' ? attempt.newSegment() : await attempt.beginLoad();
  const merged = await engine.withConnection(call, async (connection) => {
    const sql = await scanFiles(connection, rows.localFiles, rows.sliceOf(attempt.base), files);
    return rows.writeSegment(attempt, connection, { sql, phase: 'compacting', gather: true, mostRows }, identity);
  });
  if (!merged || liveRows([merged]) !== mostRows) throw miscounted(segments);
  return { ...merged, ...loadStartsOf(segments, type === 'AUTO'), level };
}

function miscounted(segments: readonly Segment[]): VarveError {
  const ids = segments.map(({ id }) => id).join(', ');
  const message = `Segments ${ids} do not hold the rows that were committed, so they were left as they are. Run "varve check".`;
  return new VarveError('CORRUPT', message);
}

export function warn(call: CallOptions, step: string, error: unknown): undefined {
  call.onNotice?.({
    level: 'warning',
    message: `The commit stands, but the ${step} after it failed: ${messageOf(error)}`,
  });
  return undefined;
}
