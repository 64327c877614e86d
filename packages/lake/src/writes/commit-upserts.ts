import { VarveError } from '@varve/fs-core';
import type { WriteAttempt } from '@varve/table-core';
import { Edit, KeyedChanges, stageUpsert, WholeRows, type UpsertCounts } from '@varve/table-duckdb';
import {
  findField,
  followFields,
  primaryKeyOf,
  schemaFor,
  schemaOf,
  sumOf,
  type Field,
  type Schema,
  type Snapshot,
} from '@varve/table-model';
import { merges } from '../tables/columns.js';
import type { ManagedTable } from '../tables/managed-table.js';
import type { UpsertResult } from '../types/results.js';
import type { Rows, UpsertOptions } from '../types/table.js';
import type { WriteKey } from './idempotency.js';
import { editRows } from './write-rows.js';

export type Upserted = Omit<UpsertResult, 'warnings'>;

/** One call's changes. They are an array unless it is the only call in its commit. */
export interface Caller {
  readonly rows: Rows<object>;
  readonly key: WriteKey;
}

/** Several calls cannot be applied as one, since their order would matter or one of them is done already. */
export class CannotShare extends Error {}

interface Staged {
  readonly schema: Schema;
  readonly changes: KeyedChanges;
}

type Counts = Omit<UpsertCounts, 'firstRow'>;

const NO_CHANGES: Counts = { inserted: 0, updated: 0, deleted: 0, stale: 0 };

/** Applies the changes of one or more calls in one commit, and gives each call its own result. */
export async function commitUpserts(
  table: ManagedTable,
  callers: readonly Caller[],
  options: UpsertOptions,
): Promise<Upserted[]> {
  const head = await table.log.refresh();
  const replays = await replaysIn(table, head, callers);
  const open = callers.filter((caller) => !replays.has(caller));
  const results = open.length > 0 ? await apply(table, head, open, options) : [];
  return callers.map((caller) => replays.get(caller) ?? results.shift()!);
}

async function apply(
  table: ManagedTable,
  head: Snapshot,
  callers: readonly Caller[],
  options: UpsertOptions,
): Promise<Upserted[]> {
  const key = { on: keyOf(options, schemaOf(head)), sequenceBy: [options.sequenceBy ?? []].flat() };
  const isShared = callers.length > 1;
  const rows = isShared ? callers.flatMap((caller) => caller.rows as object[]) : callers[0]!.rows;
  let tallies: readonly UpsertCounts[] = [];
  let replay: Upserted | undefined;
  const { snapshot } = await table.engine.withConnection(options, async (connection) => {
    const { deleteWhen } = options;
    const merge = merges(options);
    const isPlain = !merge && deleteWhen === undefined && key.sequenceBy.length === 0;
    const whole = isPlain ? WholeRows.of(head, rows, key.on, connection.timeZone) : undefined;
    const stage = async (): Promise<Staged> => {
      const input = await stageUpsert(connection, head, rows, { ...key, deleteWhen, merge });
      const changes = await KeyedChanges.store(connection, input, key);
      if (isShared && !changes.areDistinct) throw new CannotShare();
      return { schema: input.schema, changes };
    };
    let staged = whole ? undefined : await stage();
    const editFor = async (attempt: WriteAttempt): Promise<[Edit, UpsertCounts[]]> => {
      if (whole?.suits(attempt.base)) {
        const edit = new Edit(table.rows, attempt, connection);
        return [edit, await whole.apply(edit)];
      }
      staged ??= await stage();
      const { schema, places } = refit(staged.schema, head, attempt.base);
      const edit = new Edit(table.rows, attempt, connection, schema);
      return [edit, await staged.changes.apply(edit, places, { byRow: isShared })];
    };
    return editRows(table, options, async (attempt) => {
      [replay] = (await replaysIn(table, attempt.base, callers)).values();
      if (replay && isShared) throw new CannotShare();
      if (replay) return undefined;
      const [edit, counts] = await editFor(attempt);
      tallies = counts;
      const keys = callers.flatMap((caller) => caller.key.digests);
      return edit.finish({ operation: 'MERGE', parameters: { on: JSON.stringify(key.on) }, keys });
    });
  });
  if (replay) return [replay];

  const byRow = new Map(tallies.map((tally) => [tally.firstRow, tally]));
  let next = 0;
  return callers.map((caller) => {
    const own = isShared ? (caller.rows as object[]).map(() => byRow.get(next++)!) : tallies;
    const total = (count: keyof Counts): number => sumOf(own, (tally) => tally[count]);
    const [inserted, updated, deleted, stale] = [total('inserted'), total('updated'), total('deleted'), total('stale')];
    return {
      version: snapshot.version,
      rows: inserted + updated + deleted,
      replayed: false,
      inserted,
      updated,
      deleted,
      stale,
    };
  });
}

async function replaysIn(
  table: ManagedTable,
  snapshot: Snapshot,
  callers: readonly Caller[],
): Promise<Map<Caller, Upserted>> {
  const replays = new Map<Caller, Upserted>();
  for (const caller of callers) {
    const replay = await caller.key.replayIn(table.log, snapshot);
    if (replay) replays.set(caller, { ...replay, ...NO_CHANGES });
  }
  return replays;
}

function keyOf({ on }: UpsertOptions, schema: Schema): readonly string[] {
  const names = on ?? primaryKeyOf(schema)?.map(({ name }) => name);
  if (names?.length) return names;
  const message =
    "An upsert needs the columns of its key. Pass them, as in { on: ['id'] }, or give the table a PRIMARY KEY.";
  throw new VarveError('INVALID_ARGUMENT', message);
}

/** The schema to write with, and for each of its fields the staged one: found by id, or by name if the upsert added it. */
function refit(staged: Schema, then: Snapshot, now: Snapshot): { schema: Schema; places: Map<Field, Field> } {
  const followed = followFields(staged, schemaOf(then), schemaOf(now));
  const schema = staged === schemaOf(then) ? schemaOf(now) : schemaFor(now, followed);
  const pairs = schema.fields.flatMap((field) => {
    const source = findField(followed, field.name);
    return source ? [[field, source] as const] : [];
  });
  return { schema, places: new Map(pairs) };
}
