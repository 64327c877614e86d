import { liveRows, sumOf } from '../table/snapshot.js';
import { shareInUse, type CoveredPart } from './coverage.js';

/** This many files of one tier become one. */
const FAN_IN = 4;
/** What it costs to name a main segment in a commit record, in rows. */
const SOURCE_WEIGHT = 16;
/** Lighter files are all of the lowest tier: opening one costs more than reading it. */
const LEAST_WEIGHT = 256;

/**
 * The parts whose rows should move into the file that a write is about to add: those that are mostly stale, and those of
 * a full tier. So a row is copied about once a tier, and the number of files grows with the logarithm of the rows.
 * One row of the table gives at most `rowsOfEach` stored rows.
 */
export function partsToMerge(parts: readonly CoveredPart[], rowsOfEach: number): CoveredPart[] {
  // This is an estimate, as a file's rows are not counted by segment.
  const rowsInUse = (part: CoveredPart): number =>
    Math.min(part.stored.file.rows * shareInUse(part), rowsOfEach * liveRows(part.sources));
  const weightOf = (part: CoveredPart): number => rowsInUse(part) + SOURCE_WEIGHT * part.sources.length;
  const merged = parts.filter((part) => rowsInUse(part) * 2 < part.stored.file.rows || shareInUse(part) < 0.5);
  const tiers: CoveredPart[][] = [];
  for (const part of parts) if (!merged.includes(part)) (tiers[tierOf(weightOf(part))] ??= []).push(part);
  tiers.forEach((members, tier) => {
    const joining = merged.length > 0 && tierOf(sumOf(merged, weightOf)) === tier ? 1 : 0;
    if (members.length + joining >= FAN_IN) merged.push(...members);
  });
  return merged;
}

function tierOf(weight: number): number {
  return Math.floor(Math.log2(Math.max(1, weight / LEAST_WEIGHT)) / Math.log2(FAN_IN));
}
