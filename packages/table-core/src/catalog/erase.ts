import { settingsOf } from '@varve/table-model';
import type { TableLog } from '../log/table-log.js';
import type { Catalog } from './catalog.js';
import { deleteData, endChain, shrinkRecords } from './lifecycle.js';
import { foldersIn } from './names.js';
import { DEFAULT_DATABASE, type CatalogState, type DroppedTable, type TableEntry } from './state.js';

/** So many records become stubs in one bounded step. */
const STUBS_IN_A_STEP = 256;

/**
 * Erases a dropped table for good. With `isBounded` it takes one step of that, and a later call goes on from there. Each
 * step can be repeated. Returns false if the table was undropped first.
 */
export async function eraseDropped(
  catalog: Catalog,
  log: TableLog,
  dropped: DroppedTable,
  isBounded = false,
): Promise<boolean> {
  const find = (state: CatalogState): DroppedTable | undefined =>
    state.dropped.find(({ entry, droppedAt }) => entry.id === dropped.entry.id && droppedAt === dropped.droppedAt);
  const advance = (erasedUpTo: number): Promise<boolean> =>
    catalog.update((state) => {
      const now = find(state);
      return now && (now.erasedUpTo ?? -1) < erasedUpTo ? { keep: { ...now, erasedUpTo } } : undefined;
    });

  // From this commit on, UNDROP is refused.
  await advance(0);
  const from = find(await catalog.refresh())?.erasedUpTo;
  if (from === undefined) return false;
  const end = await endChain(log);
  if (from === 0) await deleteData(log);
  const to = isBounded ? Math.min(end, from + STUBS_IN_A_STEP) : end;
  await shrinkRecords(log, to, from);
  if (to < end) await advance(to);
  else await catalog.update((state) => find(state) && { forget: dropped.entry.id, erased: dropped.entry.folder });
  return true;
}

/** A table that no name leads to has at most the commits that create it and fill it. */
const LONGEST_UNNAMED = 1;
/** However short its retention, a table has this long to get its name. */
const NAMING_GRACE_MS = 3_600_000;

/**
 * Counts the table in `log` as dropped and expired, if it is what a crashed CREATE left and is past its retention. The
 * catalog may have lost a name, so a table that shows any sign of having had one is kept. So is one of format 1, which
 * cannot show it.
 */
export async function abandonUnnamed(catalog: Catalog, log: TableLog): Promise<void> {
  const { runtime, backend, layout } = log.storage;
  const folder = layout.root;
  const head = await log.refresh();
  const expiresAt = head.timestamp + Math.max(NAMING_GRACE_MS, settingsOf(head.properties).retentionMs);
  if (head.version > LONGEST_UNNAMED || head.lastIntent?.committedAt !== undefined || expiresAt > runtime.now()) return;
  if (head.createdInFormat === undefined || (await backend.fs.stat(layout.named))) return;
  const entry: TableEntry = { kind: 'table', id: head.tableId, folder, database: DEFAULT_DATABASE, name: folder };
  const keep = { entry, preAggregates: [], droppedAt: head.timestamp, expiresAt, erasedUpTo: 0 };
  // A folder with the id of a listed table is someone's copy of it, and erasing goes by id.
  const isCopy = ({ entries, dropped }: CatalogState): boolean =>
    [...entries, ...dropped.map((table) => table.entry)].some(({ id }) => id === entry.id);
  await catalog.update((state) => (foldersIn(state).has(folder) || isCopy(state) ? undefined : { keep }));
}
