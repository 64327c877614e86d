import type { FsCall } from '@varve/fs-core';
import type { Fate } from '../client.js';
import type { Dice } from '../dice.js';
import * as changes from './changes.js';
import * as definitions from './definitions.js';
import * as housekeeping from './housekeeping.js';
import type { Planner } from './plan.js';
import * as rows from './rows.js';
import * as tombstones from './tombstones.js';

/** The few operations that must meet for one conflict rule to matter. A mix of everything takes too long to find them. */
export interface Race {
  /** Run one after another, before the storm. */
  readonly first?: readonly Planner[];
  readonly among: readonly Planner[];
  readonly hasKey?: boolean;
  readonly clocksAgree?: boolean;
  /** Overrules the weather, where the operations meet only under certain faults. */
  fateOf?(call: FsCall, dice: Dice): Fate | undefined;
}

/** By the name of the rule in `CONFLICT_RULES`. */
export const RACES: Readonly<Record<string, Race>> = {
  cleanedUp: { among: [rows.append, housekeeping.clean] },
  purged: {
    first: Array.from({ length: 5 }, () => definitions.addColumn),
    among: [rows.append, definitions.dropColumn, housekeeping.purge],
    // An append must store its file after the PURGE has listed the files, and commit before the records become stubs.
    fateOf(call, dice) {
      if (call.method !== 'write' || call.mode !== 'replace') return undefined;
      if (call.path.includes('/commits/')) return 'refusal';
      return call.path.includes('/Fact/') && dice.chance(0.5) ? 'pause' : undefined;
    },
  },
  replayed: { among: [rows.appendOnce] },
  schemaTaken: { among: [rows.appendWider, definitions.addColumn] },
  staleSchema: {
    first: [definitions.addColumn, definitions.addColumn],
    among: [rows.append, rows.appendOutdated, definitions.dropColumn],
    clocksAgree: true,
  },
  nameMoved: { first: [definitions.passName], among: [rows.append, definitions.passName] },
  restored: { first: [rows.upsertNew, rows.upsertNew, rows.remove], among: [rows.update, rows.remove, rows.restore] },
  reconfigured: { among: [rows.update, changes.switchFeed, changes.readChanges] },
  tombstonesGone: {
    first: Array.from({ length: 8 }, () => tombstones.bury),
    among: [tombstones.bury, (situation) => (situation.table.rows.length > 0 ? rows.truncate(situation) : undefined)],
    hasKey: true,
  },
  readChanged: { first: [rows.append], among: [rows.removeBeside, rows.remove] },
  retyped: { among: [rows.append, definitions.retype, definitions.renameColumn] },
  inputsChanged: { first: [rows.append], among: [rows.append, rows.remove, housekeeping.compact] },
  newRows: { among: [rows.update, rows.upsertNew] },
};
