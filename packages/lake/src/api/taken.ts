import { deepCopy, PackedRows } from '@varve/engine';
import type { LentTables } from '../session/scope.js';
import type { Params, SqlOptions } from '../types/options.js';
import type { Rows } from '../types/table.js';
import { SHARED_ROWS } from '../writes/appender.js';

// A caller that does not wait for a call may change its arguments straight afterwards, so they are copied at once.

export function takenParams(params: Params | undefined): Params | undefined {
  return deepCopy(params) as Params | undefined;
}

/** An iterable other than an array is read as the write goes on, and each of its rows is taken as it comes. */
export function takenRows<R>(rows: Rows<R>): Rows<R> {
  return Array.isArray(rows) ? Array.from(rows, (row) => deepCopy(row) as R) : rows;
}

/** As `takenRows`. An array that is too long to share a commit is read once and in order, so it need not stay an array. */
export function takenToAppend(rows: Rows<unknown>): Rows<unknown> {
  return Array.isArray(rows) && rows.length > SHARED_ROWS ? new PackedRows(rows) : takenRows(rows);
}

export function takenTables(tables: SqlOptions['tables'] = {}): LentTables {
  return Object.entries(tables).map(([name, rows]) => [name, takenRows(rows) as readonly object[]]);
}
