import type { Draft, WriteAttempt } from '@varve/table-core';
import {
  applyCommit,
  declaredKeys,
  schemaOf,
  withIndexParts,
  type KeyIndexPart,
  type NewSegment,
  type Segment,
} from '@varve/table-model';
import { lacksIndex } from '../keys/key-index.js';
import { isSameKey } from '../keys/same-key.js';
import type { TableRows } from '../write/table-rows.js';
import type { WithConnection } from './constraint-check.js';

/** Indexes a draft's new segments by each declared key and, if the draft declares one, the table's other segments too. */
export async function withKeyIndexes(
  table: TableRows,
  withConnection: WithConnection,
  attempt: WriteAttempt,
  draft: Draft,
): Promise<Draft> {
  const { base } = attempt;
  const proposal = draft.propose(base);
  if (!proposal) return draft;
  const { add = [], schema, revive } = proposal.change;
  const keys = declaredKeys(schema ?? schemaOf(base));
  const earlier = declaredKeys(schemaOf(base));
  const isDeclaring = !revive && keys.some((key) => !earlier.some((other) => isSameKey(key, other)));
  const lacks = (segment: NewSegment): boolean => keys.some((key) => lacksIndex(segment, key));
  if (!add.some(lacks) && !(isDeclaring && base.segments.some(lacks))) return draft;

  const next = applyCommit(base, { id: '', version: base.version + 1, timestamp: base.timestamp, ...proposal });
  const slice = table.sliceOf(next);
  const isAdded = ({ id }: Segment): boolean => id >= base.nextSegmentId;
  const stored = new Map<string, KeyIndexPart[]>();
  for (const segment of next.segments.filter((candidate) => (isDeclaring || isAdded(candidate)) && lacks(candidate))) {
    const parts: KeyIndexPart[] = [];
    for (const key of keys) {
      if (!lacksIndex({ ...segment, keyIndex: [...(segment.keyIndex ?? []), ...parts] }, key)) continue;
      parts.push(
        ...(await withConnection((connection) => table.keyIndex.store(connection, attempt, slice, key, segment))),
      );
    }
    if (parts.length > 0) stored.set(segment.uuid, parts);
  }

  const indexed = (segment: NewSegment): NewSegment => withIndexParts(segment, stored.get(segment.uuid));
  const keyIndexes = base.segments.flatMap(({ uuid }) => (stored.has(uuid) ? { uuid, parts: stored.get(uuid)! } : []));
  const propose: Draft['propose'] = (...given) => {
    const latest = draft.propose(...given);
    if (!latest) return undefined;
    const { change } = latest;
    return {
      ...latest,
      change: { ...change, add: change.add?.map(indexed), ...(keyIndexes.length > 0 && { keyIndexes }) },
    };
  };
  return { ...draft, propose };
}
