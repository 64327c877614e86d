import { allDone } from '@varve/fs-core';
import type { Change, Snapshot } from '@varve/table-model';
import { writeSchemaFile } from '../files/schema-file/write.js';
import { CHECKPOINT_INTERVAL, STATUS_INTERVAL, writeCheckpoint, writeStatus } from './checkpoints.js';
import { deletePartsBefore } from './list-parts.js';
import type { TableLog } from './table-log.js';

/** Which of the files that repeat what the chain says are to be written. */
interface Wanted {
  readonly schema?: boolean;
  readonly status?: boolean;
  readonly checkpoint?: boolean;
  readonly named?: boolean;
}

/** Keeps the schema file, `tablestatus` and the checkpoints in step with one process's commits. */
export class DerivedFiles {
  #statusIsBehind = false;

  constructor(private readonly log: TableLog) {}

  /** Writes those that are due after the commit of `change`. */
  follow(snapshot: Snapshot, change: Change): Promise<void> {
    const statusIsDue = snapshot.version % STATUS_INTERVAL === 0;
    this.#statusIsBehind = !statusIsDue;
    return writeDerived(this.log, snapshot, {
      schema: Boolean(change.schema ?? change.config) || statusIsDue,
      status: statusIsDue,
      checkpoint: snapshot.version % CHECKPOINT_INTERVAL === 0,
    });
  }

  /** Notes in the table's own folder that it has a name, in case the catalog loses that. */
  async noteNamed(): Promise<void> {
    await writeDerived(this.log, await this.log.known(), { named: true });
  }

  /** Brings `tablestatus` up to date, if this process left it behind. Readers can do without, so it never rejects. */
  async close(): Promise<void> {
    if (!this.#statusIsBehind) return;
    this.#statusIsBehind = false;
    await this.log
      .refresh()
      .then((head) => writeDerived(this.log, head, { status: true }))
      .catch(() => {});
  }
}

/**
 * Writes the files as of `snapshot`, and then looks whether it was overtaken: a slow writer must not put back an older
 * schema, nor what a PURGE or a DROP has removed.
 */
export async function writeDerived(log: TableLog, snapshot: Snapshot, files: Wanted): Promise<void> {
  const { storage } = log;
  const { schema, status, checkpoint, named } = files;
  if (!schema && !status && !checkpoint && !named) return;
  const { tableId: id, schemas, properties, description } = snapshot;
  const writing = allDone([
    schema && writeSchemaFile(storage, { id, schemas, properties, description }),
    status && writeStatus(storage, snapshot),
    checkpoint && writeCheckpoint(storage, snapshot),
    named && storage.backend.fs.write(storage.layout.named, new Uint8Array(), 'replace'),
  ]);
  // If one of the files fails, the others may still have landed.
  await writing.finally(() => undoIfOvertaken(log, snapshot, files));
}

async function undoIfOvertaken(
  log: TableLog,
  snapshot: Snapshot,
  { schema, status, checkpoint }: Wanted,
): Promise<void> {
  const { storage } = log;
  const { backend, layout } = storage;
  const { version, schemas, properties } = snapshot;
  const head = await log.refresh().catch((error: unknown) => {
    if (!log.dropped) throw error;
  });
  if (!head || head.purgedIn !== snapshot.purgedIn || version === snapshot.purgedIn) {
    await deletePartsBefore(storage, head?.purgedIn ?? Infinity);
  }
  if (!head) return backend.fs.delete([layout.schema, layout.status, layout.checkpoint(version), layout.named]);
  if (head.version === version) return;
  const purged = head.purgedIn !== snapshot.purgedIn;
  const redefined = head.schemas.length !== schemas.length || head.properties !== properties;
  // A PURGE's own checkpoint stays: the later PURGE may not have written its successor yet.
  if (purged && checkpoint && snapshot.purgedIn !== version) await backend.fs.delete([layout.checkpoint(version)]);
  await writeDerived(log, head, { schema: schema && (purged || redefined), status: status && purged });
}
