import { raise } from '@varve/engine';
import { hasCode, VarveError } from '@varve/fs-core';
import { unusedType, type LoadContext } from '../model/context.js';
import { Notices } from '../model/messages.js';
import { Plan } from '../typing/plan.js';
import type { Profile } from '../typing/profile.js';

/** A value that does not fit the types guessed from the first records. `index` names the guard that met it. */
export interface Surprise {
  readonly index: number;
  readonly text: string;
}

/** A way for DuckDB to read files by itself, with types guessed from their first records. */
export interface Guesser {
  readonly profile: Profile;
  /** A SELECT that guards every value with `raiseSurprise`, or `undefined` if DuckDB cannot follow this plan. */
  select(plan: Plan, notices: Notices): Promise<string | undefined>;
  /** Adds the value to the profile, so that the next plan allows for it. */
  learn(surprise: Surprise): void;
}

/** A guess costs at most one read by DuckDB, which takes about a tenth of the time of `readCarefully`. */
const MOST_GUESSES = 6;

/** SQL that fails the statement with a message from which `surpriseIn` recovers the value of `textSql`. */
export function raiseSurprise(index: number, textSql: string): string {
  return raise('BAD_VALUE', `'surprise ${index} ' || hex(${textSql})`);
}

function surpriseIn(message: string): Surprise | undefined {
  const [, index, hex] = /surprise (\d+) ([\dA-F]*)/.exec(message) ?? [];
  return hex === undefined ? undefined : { index: Number(index), text: Buffer.from(hex, 'hex').toString() };
}

/**
 * Reads clean files in one pass. A late value that only needs a wider type leads to a new guess. Anything else gives
 * `undefined`: read the files carefully.
 */
export async function loadByGuessing<T>(
  { known, options }: LoadContext,
  guesser: Guesser,
  told: Notices,
  write: (sql: string) => Promise<T>,
): Promise<{ result: T } | undefined> {
  let previous: { sql: string; warnings: number } | undefined;
  let surprise: Surprise | undefined;
  for (let guess = 0; guess < MOST_GUESSES; guess++) {
    const notices = new Notices();
    let plan: Plan;
    try {
      if (surprise) guesser.learn(surprise);
      plan = new Plan(guesser.profile, known, options, notices);
    } catch (error) {
      if (surprise ? error instanceof VarveError : hasCode(error, 'AMBIGUOUS_INPUT')) return undefined;
      throw error;
    }
    // A notice about a late value must give its line, which only `readCarefully` knows.
    if (previous && notices.warnings > previous.warnings) return undefined;
    if (guesser.profile.spellings.count > 0 || unusedType(known, plan.columns)) return undefined;
    const sql = await guesser.select(plan, notices);
    if (sql === undefined || sql === previous?.sql) return undefined;
    previous = { sql, warnings: notices.warnings };
    try {
      const result = await write(sql);
      told.adopt(notices);
      return { result };
    } catch (error) {
      if (!hasCode(error, 'BAD_VALUE', 'QUERY_FAILED')) throw error;
      surprise = surpriseIn(error.message);
      if (!surprise) return undefined;
    }
  }
  return undefined;
}
