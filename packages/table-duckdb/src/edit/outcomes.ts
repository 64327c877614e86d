import { ORDINAL_COLUMN, uint32Chunks, type Connection } from '@varve/engine';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';
import { gatherPositions, type Positions } from './positions.js';

export const DELETE = '__varve_is_delete';
export const STALE = '__varve_is_stale';
export const NEEDS_TOMBSTONE = '__varve_needs_tombstone';

/** What became of the changes from the input's row `firstRow` on, counted from 0. */
export interface UpsertCounts {
  readonly firstRow: number;
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
  readonly stale: number;
}

export type Tally = UpsertCounts & { readonly tombstones: number };

/** What an upsert's changes come to, and the stored rows that they take away. */
interface Outcomes {
  readonly tallies: Tally[];
  readonly updated: Positions;
  readonly deleted: Positions;
}

/** How SQL tells what a change comes to. Deleting a row that is not there comes to nothing. */
const CODES = { nothing: 0, inserted: 1, updated: 2, deleted: 3, stale: 4, tombstones: 5 };
/** A stream takes longer to start, but holds few rows in memory. */
const STREAM_AFTER = 50_000;

/**
 * `outcome` has the changes that take effect, beside their stored rows. `judged` has all changes, and is absent if they have
 * no sequence, so that none is stale or leaves a tombstone. With `byRow`, each has a tally of its own.
 */
export async function readOutcomes(
  connection: Connection,
  outcome: string,
  judged: string | undefined,
  { byRow, changes }: { readonly byRow: boolean; readonly changes: number },
): Promise<Outcomes> {
  const { nothing, inserted, updated, deleted, stale, tombstones } = CODES;
  const first = `${byRow ? ORDINAL_COLUMN : '0'}::UINTEGER`;
  const effect = `CASE WHEN ${FILE_COLUMN} IS NULL THEN if(${DELETE}, ${nothing}, ${inserted}) WHEN ${DELETE} THEN ${deleted} ELSE ${updated} END`;
  // Without a declared key, a change may meet several stored rows. It is stale only if it is too late for all.
  const verdict = `CASE WHEN bool_and(${STALE}) THEN ${stale} WHEN bool_or(${NEEDS_TOMBSTONE}) THEN ${tombstones} END`;
  const verdicts = `SELECT ${first}, ${verdict}::UINTEGER AS code, 0::UINTEGER, 0::UINTEGER FROM ${judged} GROUP BY ${ORDINAL_COLUMN} HAVING code IS NOT NULL`;
  const result = await connection[changes > STREAM_AFTER ? 'stream' : 'run'](
    `SELECT ${first}, ${effect}::UINTEGER, coalesce(${FILE_COLUMN}, 0)::UINTEGER, coalesce(${ROW_COLUMN}, 0)::UINTEGER
     FROM ${outcome} ${judged ? `UNION ALL ${verdicts}` : ''}`,
  );

  const counts: number[][] = [];
  const taken = { updated: [] as Uint32Array[][], deleted: [] as Uint32Array[][] };
  for await (const [places, codes, ...rowIds] of uint32Chunks(connection, result)) {
    codes!.forEach((code, at) => (counts[places![at]!] ??= Object.keys(CODES).map(() => 0))[code]!++);
    for (const kind of ['updated', 'deleted'] as const)
      taken[kind].push(rowIds.map((column) => column.filter((_, at) => codes![at] === CODES[kind])));
  }
  return {
    tallies: counts.flatMap(tallyOf),
    updated: gatherPositions(taken.updated),
    deleted: gatherPositions(taken.deleted),
  };
}

function tallyOf(counts: readonly number[], firstRow: number): Tally {
  const { inserted, updated, deleted, stale, tombstones } = CODES;
  return {
    firstRow,
    inserted: counts[inserted]!,
    updated: counts[updated]!,
    deleted: counts[deleted]!,
    stale: counts[stale]!,
    tombstones: counts[tombstones]!,
  };
}
