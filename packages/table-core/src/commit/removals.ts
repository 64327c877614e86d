import { mapParallel } from '@varve/fs-core';
import {
  allPositions,
  joinPositions,
  liveRows,
  liveRowsIn,
  markForDelete,
  sumOf,
  type Change,
  type DataFile,
  type NewDeletes,
  type Segment,
} from '@varve/table-model';
import { checksum } from '../files/checksum.js';
import { encodeDeleteDelta } from '../files/delete-delta.js';
import type { SegmentReader } from '../files/segment-reader.js';
import type { WriteAttempt } from './attempt.js';

/** Live rows of one file that a statement takes away. */
export interface Removal {
  readonly segment: Segment;
  readonly file: DataFile;
  /** Rising, with no repeats. Absent means all of the file's live rows. */
  readonly positions?: Uint32Array;
}

type FileOwner = Pick<WriteAttempt, 'storage' | 'own'>;

const PARALLEL_DELTAS = 32;

export function removedRows(removals: readonly Removal[]): number {
  return sumOf(removals, ({ file, positions }) => positions?.length ?? liveRowsIn(file));
}

/**
 * Stores a delete delta for each of the files, given at most once each. A segment that is left with no live row is
 * marked for delete instead, and gets none.
 */
export async function deleteRows(
  attempt: FileOwner,
  reader: SegmentReader,
  removals: readonly Removal[],
): Promise<Pick<Change, 'retire' | 'deletes'>> {
  const left = new Map<Segment, number>();
  for (const removal of removals) {
    const { segment } = removal;
    left.set(segment, (left.get(segment) ?? liveRows([segment])) - removedRows([removal]));
  }
  const partial = removals.filter(({ segment }) => left.get(segment)! > 0);
  const deletes = await mapParallel(partial, PARALLEL_DELTAS, (removal) => writeDelta(attempt, reader, removal));
  const emptied = [...left.keys()].filter((segment) => left.get(segment) === 0);
  return { ...markForDelete(emptied), ...(deletes.length > 0 && { deletes }) };
}

async function writeDelta(attempt: FileOwner, reader: SegmentReader, removal: Removal): Promise<NewDeletes> {
  const { backend, layout, runtime } = attempt.storage;
  const { segment, file, positions } = removal;
  const all = positions ? joinPositions([await reader.deletedRows(segment, file), positions]) : allPositions(file.rows);
  const bytes = encodeDeleteDelta(all);
  const name = `${file.name.replace(/\.parquet$/, '')}-${runtime.uuid()}.deletedelta`;
  const path = attempt.own(layout.segmentFile(segment, { name }));
  await backend.fs.write(path, bytes, 'replace');
  reader.noteDeletes(path, all);
  return {
    segment: segment.id,
    file: file.name,
    delta: { name, bytes: bytes.length, checksum: checksum(bytes), rows: all.length },
  };
}
