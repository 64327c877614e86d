import { VarveError } from '@varve/fs-core';
import type { TableName } from '@varve/sql';
import { requireWholeSegments, segmentsStartedBefore } from '@varve/table-core';
import { liveRows, markForDelete, sumOf, type Proposal, type Segment, type Snapshot } from '@varve/table-model';
import { cleanFiles } from '../housekeeping/cleaning.js';
import { compact } from '../housekeeping/compaction.js';
import { purge } from '../housekeeping/purge.js';
import { timeOf } from '../session/constants.js';
import type { Scope } from '../session/scope.js';
import { preAggregateSegments, segmentsOf } from '../tables/inspect.js';
import type { StatementResult } from '../types/results.js';
import type { CleanResult, SegmentInfo } from '../types/table.js';
import { isTrue, readOptions } from './options.js';
import { count, done, listing, type Executors } from './results.js';

export const segmentStatements: Executors<'showSegments' | 'deleteSegments' | 'compact' | 'cleanFiles' | 'purge'> = {
  async showSegments({ table, limit }, scope) {
    const segments = await segmentsNamed(scope, table);
    return listing(segments.slice(Math.max(0, segments.length - (limit ?? Infinity))), {
      id: ['INTEGER', (segment) => segment.id],
      status: ['VARCHAR', (segment) => segment.status],
      rows: ['BIGINT', (segment) => segment.rows],
      deleted_rows: ['BIGINT', (segment) => segment.deletedRows],
      delete_deltas: ['INTEGER', (segment) => segment.deleteDeltas],
      files: ['INTEGER', (segment) => segment.files],
      bytes: ['BIGINT', (segment) => segment.bytes],
      load_start: ['TIMESTAMP WITH TIME ZONE', (segment) => segment.loadStart],
    });
  },

  async deleteSegments({ table: name, which, text }, scope) {
    const { entry, table } = await scope.open(name);
    let choose: (head: Snapshot) => Segment[];
    if ('ids' in which) choose = (head) => requireWholeSegments(head, segmentIds(which.ids));
    else {
      const time = await timeOf(scope, entry, which.startedBefore);
      choose = (head) => segmentsStartedBefore(head, time);
    }
    const propose = (head: Snapshot): Proposal | undefined => {
      const segments = choose(head);
      if (segments.length === 0) return undefined;
      const metrics = { numDeletedRows: liveRows(segments), numRemovedSegments: segments.length };
      return {
        operation: 'DELETE SEGMENTS',
        parameters: { statement: text },
        metrics,
        change: markForDelete(segments),
      };
    };
    const { snapshot, commit } = await table.write(() => ({ propose }), scope.call);
    const { numDeletedRows: rows = 0, numRemovedSegments: segments = 0 } = commit?.metrics ?? {};
    const summary = `${count(segments, 'segment')} with ${count(rows, 'row')} deleted`;
    return done(summary, { version: snapshot.version, rowsAffected: rows });
  },

  async compact(statement, scope) {
    const { table } = await scope.open(statement.table);
    const mode = statement.mode === 'custom' ? segmentIds(statement.ids!) : statement.mode;
    const { version, segmentsMerged, segmentsWritten } = await compact(table, { ...scope.call, mode });
    const summary =
      segmentsMerged === 0
        ? 'Nothing to compact'
        : `${count(segmentsMerged, 'segment')} compacted into ${segmentsWritten}`;
    return done(summary, { version });
  },

  async cleanFiles(statement, scope) {
    const options = readOptions(statement.options, 'dryrun', 'force');
    const [dryRun, force] = [isTrue('dryrun', options.dryrun), isTrue('force', options.force)];
    const { table } = await scope.open(statement.table);
    const result = await cleanFiles(table, { ...scope.call, dryRun, force });
    if (!dryRun) return removed(result, 'removed');
    const files = listing(result.files, {
      path: ['VARCHAR', (file) => file.path],
      bytes: ['BIGINT', (file) => file.bytes],
      reason: ['VARCHAR', (file) => file.reason],
    });
    return { ...removed(result, 'would be removed'), ...files };
  },

  async purge(statement, scope) {
    return removed(await purge((await scope.open(statement.table)).table, scope.call), 'erased');
  },
};

async function segmentsNamed(scope: Scope, name: TableName): Promise<SegmentInfo[]> {
  const preAggregate = await scope.tables.findPreAggregate(scope.qualify(name));
  if (preAggregate) return preAggregateSegments(preAggregate);
  const { table, head } = await scope.open(name);
  return segmentsOf(table.log, head);
}

function segmentIds(texts: readonly string[]): number[] {
  return texts.map((text) => {
    if (/^\d{1,15}$/.test(text)) return Number(text);
    throw new VarveError(
      'NOT_FOUND',
      `Segment ${text} does not exist: ids are whole numbers. SHOW SEGMENTS lists them.`,
    );
  });
}

function removed({ files, version }: CleanResult, verb: string): StatementResult {
  return done(
    `${count(files.length, 'file')} of ${count(
      sumOf(files, (file) => file.bytes),
      'byte',
    )} ${verb}`,
    { version },
  );
}
