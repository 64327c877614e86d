// A write finds its table by name before it reads. If names have moved in between, as when two tables swap theirs, it would
// write by the old names and read by the new ones. It has changed nothing by then, so it starts again from the name.
import { VarveError } from '@varve/fs-core';
import { displayName, findEntry, type CatalogState, type QualifiedName, type TableEntry } from '@varve/table-core';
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

/** Runs a statement, and again each time that its target has moved. */
export function untilTargetStays<T>(scope: Scope, run: () => Promise<T>): Promise<T> {
  return restarting(scope, run, (error) => error instanceof TargetMoved);
}
