import { parseTableName, parseType } from '@varve/sql';
import {
  restoreTable,
  setTableProperties,
  unsetTableProperties,
  type Committed,
  type TableEntry,
  type TableLog,
} from '@varve/table-core';
import {
  checkOpen,
  schemaOf,
  type Alteration,
  type CallOptions,
  type ColumnDefinition,
  type DataType,
  type Snapshot,
} from '@varve/table-model';
import { cleanFiles } from '../housekeeping/cleaning.js';
import { compact } from '../housekeeping/compaction.js';
import { purge } from '../housekeeping/purge.js';
import { Operation } from '../session/operation.js';
import { Call, type SessionState } from '../session/session.js';
import { alter } from '../tables/columns.js';
import { describeColumn, historyOf, schemaHistoryOf, segmentsOf, versionAt } from '../tables/inspect.js';
import type { ManagedTable } from '../tables/managed-table.js';
import type { WriteOptions } from '../types/options.js';
import type { ColumnName, CommitResult, Table, UpsertOptions } from '../types/table.js';
import { append } from '../writes/appender.js';
import { upsert } from '../writes/upsert.js';
import {
  checked,
  checkedOptions,
  POINT_IN_TIME,
  PROPERTIES,
  ROWS,
  TEXT,
  TEXT_OR_TEXTS,
  TEXTS,
  type OptionsKind,
} from './arguments.js';
import type { Calls } from './calls.js';
import { takenRows, takenToAppend } from './taken.js';
import { withWarnings } from './warnings.js';

/** The typed methods of one table. */
export function tableHandle<R extends object>(session: SessionState, calls: Calls, entry: TableEntry): Table<R> {
  const reading = <T>(read: (log: TableLog, head: Snapshot) => T | Promise<T>): Promise<T> =>
    calls.run(() => {
      const call = new Call(session);
      const { log } = call.tables.tableOf(entry);
      return call.run(async () => read(log, checkOpen(await log.refresh())));
    });

  /** `write` gets the table as the caller's transaction sees it, and the checked options with the caller's time zone. */
  const writing = <Options extends WriteOptions, T>(
    kind: OptionsKind,
    given: Options | undefined,
    write: (table: ManagedTable, options: Options, call: Call) => Promise<T>,
  ): Promise<T> =>
    calls.run(async () => {
      const options = checkedOptions(kind, given === undefined ? ({} as Options) : given);
      const call = new Call(session, options);
      return new Operation(kind === 'call' ? 'alter' : kind, entry.database, entry.name).complete(() =>
        call.write(options, () =>
          write(call.tables.tableOf(entry), { ...options, timeZone: call.settings.timeZone }, call),
        ),
      );
    });

  const committing = async <Options extends CallOptions>(
    kind: OptionsKind,
    given: Options | undefined,
    write: (table: ManagedTable, options: Options) => Promise<Committed>,
  ): Promise<CommitResult> => ({ version: (await writing(kind, given, write)).snapshot.version });
  const tidying = <Options extends CallOptions, T>(
    kind: OptionsKind,
    given: Options | undefined,
    tidy: (table: ManagedTable, options: Options) => Promise<T>,
  ): Promise<T> =>
    writing(kind, given, async (table, options, call) => {
      call.checkOutsideTransaction();
      checkOpen(await table.log.refresh());
      return tidy(table, options);
    });
  const altering = (given: CallOptions | undefined, alteration: () => Alteration): Promise<CommitResult> =>
    committing('call', given, (table, options) => alter(table, [alteration()], options));

  return {
    append: (rows, given) =>
      writing('append', given, (table, options) =>
        withWarnings(options, (onNotice) =>
          append(table, takenToAppend(checked('rows', rows, ROWS)), { ...options, onNotice }),
        ),
      ),
    upsert: (rows, given) =>
      writing('upsert', given as UpsertOptions, (table, options) =>
        withWarnings(options, (onNotice) =>
          upsert(table, takenRows(checked('rows', rows, ROWS)), { ...options, onNotice }),
        ),
      ),

    columns: () => reading((_, head) => schemaOf(head).fields.map(describeColumn)),
    addColumn: (name, type, given) =>
      committing('addColumn', given, (table, { nullable = true, default: value, comment, ifNotExists, ...options }) => {
        const path = pathOf(name);
        const column = { name: path.at(-1) ?? '', type: typeOf(type), nullable, default: value, comment };
        return alter(table, [{ kind: 'add', parent: path.slice(0, -1), column, ifNotExists }], options);
      }),
    renameColumn: (name, to, given) =>
      altering(given, () => ({ kind: 'rename', path: pathOf(name), to: checked('new name', to, TEXT) })),
    dropColumn: (name, given) => altering(given, () => ({ kind: 'drop', path: pathOf(name) })),
    widenColumn: (name, type, given) =>
      altering(given, () => ({ kind: 'widen', path: pathOf(name), type: typeOf(type) })),
    rename: (to) =>
      writing('call', {}, (_table, _options, { tables }) =>
        tables.rename(entry.id, parseTableName(checked('new name', to, TEXT))),
      ),

    properties: () => reading((_, head) => ({ ...head.properties })),
    setProperties: (properties, given) =>
      committing('call', given, (table, options) => {
        const entries = Object.entries(checked('properties', properties, PROPERTIES));
        return setTableProperties(
          table,
          entries.map(([key, value]) => [key, String(value)]),
          options,
        );
      }),
    unsetProperties: (keys, given) =>
      committing('call', given, (table, options) =>
        unsetTableProperties(table, [...checked('keys', keys, TEXTS)], options),
      ),

    async history(given = {}) {
      const { limit } = checkedOptions('history', given);
      return reading((log, head) => historyOf(log, head, limit));
    },
    schemaHistory: () => reading((_, head) => schemaHistoryOf(head)),
    segments: () => reading(segmentsOf),
    restore: (to, given) =>
      committing('call', given, async (table, options) => {
        checked('version or time', to, POINT_IN_TIME);
        const at = to instanceof Date ? { timestamp: to.getTime() } : { version: to };
        return restoreTable(table, await versionAt(table.log, await table.log.refresh(), at), options);
      }),

    compact: (given) => tidying('compact', given, (table, options) => compact(table, options)),
    cleanFiles: (given) => tidying('cleanFiles', given, (table, options) => cleanFiles(table, options)),
    purge: (given) => tidying('call', given, (table, options) => purge(table, options)),
  };
}

function typeOf(text: string): DataType<ColumnDefinition> {
  return parseType(checked('type', text, TEXT));
}

function pathOf(name: ColumnName): readonly string[] {
  return [checked('name', name, TEXT_OR_TEXTS)].flat();
}
