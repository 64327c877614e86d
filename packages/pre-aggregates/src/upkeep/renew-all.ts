import type { Connection, Engine } from '@varve/engine';
import { mapParallel } from '@varve/fs-core';
import type { Draft, TableLog, WriteAttempt } from '@varve/table-core';
import {
  affectsAggregates,
  applyCommit,
  validateChange,
  type CallOptions,
  type PreAggregate,
  type PreAggregateChange,
  type Segment,
} from '@varve/table-model';
import type { Definition } from '../definitions/compile.js';
import type { TablePreAggregates } from '../storage/table-pre-aggregates.js';
import type { Renewal } from './derive.js';
import { PreAggregateFailure, renew } from './renew.js';

/** So many pre-aggregates are renewed side by side, so that their files are stored in the time of one. */
const AT_ONCE = 4;

interface Table {
  readonly engine: Engine;
  readonly log: TableLog;
  readonly preAggregates: TablePreAggregates;
}

/** Adds to a draft the segments that bring every pre-aggregate up to date with the table as the draft will leave it. */
export async function withPreAggregates(
  table: Table,
  attempt: WriteAttempt,
  draft: Draft,
  call: CallOptions,
): Promise<Draft> {
  const { base } = attempt;
  const proposal = draft.propose(base);
  if (!proposal || (base.aggregates.length === 0 && !proposal.change.addAggregate)) return draft;
  if (!affectsAggregates(base, proposal.change)) return draft;
  validateChange(base, proposal.change);
  const next = applyCommit(base, { id: '', version: base.version + 1, timestamp: base.timestamp, ...proposal });
  const all = await mapParallel(costliestFirst(next.aggregates), AT_ONCE, (aggregate) =>
    table.engine.withConnection(call, (connection) =>
      renewOne(table, connection, attempt, { base, change: proposal.change, next, aggregate }),
    ),
  );
  return {
    ...draft,
    preAggregates: { add: all.flatMap(({ add }) => add), retire: all.flatMap(({ retire }) => retire) },
  };
}

/** A write waits for the slowest, so those with the most measures get the first threads. */
function costliestFirst(aggregates: readonly PreAggregate[]): PreAggregate[] {
  const cost = ({ definition }: PreAggregate): number => (definition as Definition).measures.length;
  return aggregates.toSorted((a, b) => cost(b) - cost(a));
}

/** A write also covers what racing writers left out, but it fails only for rows or types of its own making. */
async function renewOne(
  { preAggregates: aggregates, log }: Table,
  connection: Connection,
  attempt: WriteAttempt,
  renewal: Renewal,
): Promise<PreAggregateChange> {
  const { base, aggregate } = renewal;
  const upkeep = { ...renewal, attempt };
  try {
    return await renew(connection, aggregates, upkeep);
  } catch (error) {
    if (!(error instanceof PreAggregateFailure) || !base.aggregates.includes(aggregate)) throw error;
    // An append starts from the last snapshot that it saw, so the pre-aggregate may be gone by now.
    if (!(await log.refresh()).aggregates.some(({ id }) => id === aggregate.id)) return { add: [], retire: [] };
    const lacking = new Set(aggregates.coverage(base, aggregate).uncovered.map(({ uuid }) => uuid));
    if (lacking.size === 0) throw error;
    const only = (segment: Segment): boolean => !lacking.has(segment.uuid);
    const change = await renew(connection, aggregates, { ...upkeep, only });
    connection.call.onNotice?.({ level: 'warning', message: error.message });
    return change;
  }
}
