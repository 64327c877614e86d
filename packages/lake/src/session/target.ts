// A write finds its table by name before it reads. If names have moved in between, as when two tables swap theirs, it would
// write by the old names and read by the new ones. It has changed nothing by then, so it starts again from the name.
import { hasCode, VarveError } from '@varve/fs-core';
import {
  displayName,
  findEntry,
  type CatalogEntry,
  type CatalogState,
  type QualifiedName,
  type TableEntry,
} from '@varve/table-core';
import { restarting } from './restarts.js';
import type { Scope } from './scope.js';

class TargetMoved extends VarveError {}

/** The error that makes a statement start again. A caller sees it only if that never helps. */
export function targetMoved(name: QualifiedName): VarveError {
  const message = `The name "${displayName(name)}" kept passing to other tables while the statement ran. Nothing was changed. Try again.`;
  return new TargetMoved('CONFLICT', message);
}

/** Rejects unless the table that a statement writes still has its name in the state that the statement reads. */
export function checkTarget(state: CatalogState, target: TableEntry): void {
  if (findEntry(state, target)?.id !== target.id) throw targetMoved(target);
}

/** Makes a statement start again if it found something missing, and its target no longer has its name. */
export function blamingMove(scope: Scope, target: CatalogEntry): (error: unknown) => Promise<never> {
  return async (error) => {
    const hasMoved = hasCode(error, 'NOT_FOUND') && (await scope.tables.holderOf(target))?.id !== target.id;
    throw hasMoved ? targetMoved(target) : error;
  };
}

/** Runs a statement, and again each time that its target has moved. */
export function untilTargetStays<T>(scope: Scope, run: () => Promise<T>): Promise<T> {
  return restarting(scope, run, (error) => error instanceof TargetMoved);
}
