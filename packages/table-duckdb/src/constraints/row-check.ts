import type { Draft, RowCheck, WriteAttempt } from '@varve/table-core';
import type { ReadSet } from '@varve/table-model';
import type { TableRows } from '../write/table-rows.js';
import { ConstraintCheck, type WithConnection } from './constraint-check.js';
import { wroteKeys } from './racing-keys.js';
import { withKeyIndexes } from './with-key-indexes.js';

/** What the commit of one write asks of the rows: that they keep the constraints, and that no rival wrote its keys. */
export function newRowCheck(
  table: TableRows,
  withConnection: WithConnection,
  reads: ReadSet | undefined,
  constraints = new ConstraintCheck(table, withConnection),
): RowCheck {
  const searches = reads?.keys ?? [];
  let compared = 0;
  return async (head, change, missed) => {
    const latest = missed.slice(compared);
    compared = missed.length;
    if (latest.length > 0 && (await wroteKeys(table, withConnection, searches, latest, head))) {
      return 'rows were added that it could match';
    }
    const violation = await constraints.violation(head, change, latest);
    if (violation && missed.length === 0) throw violation;
    // Run again, the write may do something else, as an upsert does. If not, it is then told of the constraint.
    return violation && 'another write left a constraint in its way';
  };
}

/** Indexes a draft's rows, and rejects `CONSTRAINT_VIOLATED` unless they keep the constraints on the draft's base. */
export async function withConstraintsKept(
  table: TableRows,
  withConnection: WithConnection,
  attempt: WriteAttempt,
  draft: Draft,
): Promise<Draft> {
  const indexed = await withKeyIndexes(table, withConnection, attempt, draft);
  const constraints = new ConstraintCheck(table, withConnection);
  const proposal = indexed.propose(attempt.base);
  const violation = proposal && (await constraints.violation(attempt.base, proposal.change, [], draft.keptKey));
  if (violation) throw violation;
  return { ...indexed, check: newRowCheck(table, withConnection, draft.reads, constraints) };
}
