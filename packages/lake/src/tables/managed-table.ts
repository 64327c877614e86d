import type { ConnectionOptions, Engine, LocalFiles } from '@varve/engine';
import { allDone, messageOf } from '@varve/fs-core';
import { TablePreAggregates, withPreAggregates, type PreAggregateCache } from '@varve/pre-aggregates';
import {
  Committer,
  DerivedFiles,
  PrivateLog,
  type CommitOptions,
  type Committed,
  type Prepare,
  type TableEntry,
  type TableLog,
  type TableWriter,
} from '@varve/table-core';
import type { DeltaPublisher } from '@varve/table-delta';
import { newRowCheck, TableRows, traceRows, withConstraintsKept, type WithConnection } from '@varve/table-duckdb';
import { checkOpen, type CallOptions, type Change, type Snapshot } from '@varve/table-model';
import { deltaPublisherOf, publishCommit } from './delta-log.js';
import type { Once } from './once.js';

/** What every table of one open lake shares. */
export interface TableServices {
  readonly engine: Engine;
  readonly localFiles: LocalFiles;
  readonly preAggregateCache: PreAggregateCache;
}

export interface WriteCall extends CommitOptions, ConnectionOptions {
  /** Present if the write has an idempotency key that it does not look after itself. */
  readonly once?: Once;
}

/** A table at its head, and the catalog's entry for it. */
export interface OpenTable {
  readonly entry: TableEntry;
  readonly table: ManagedTable;
  readonly head: Snapshot;
}

/** One table, as one open lake holds it: its history, its rows, and what is derived from each commit. */
export class ManagedTable implements TableWriter {
  readonly engine: Engine;
  readonly rows: TableRows;
  readonly preAggregates: TablePreAggregates;
  readonly delta: DeltaPublisher;
  readonly committer: Committer;
  readonly #derived: DerivedFiles;

  /** With a transaction's private log, `shared` is the table as others see it, whose caches serve both. */
  constructor(
    readonly log: TableLog,
    { engine, localFiles, preAggregateCache }: TableServices,
    shared?: ManagedTable,
  ) {
    this.engine = engine;
    this.rows = shared?.rows ?? new TableRows(log.storage, localFiles);
    this.preAggregates =
      shared?.preAggregates ?? new TablePreAggregates(log.storage, this.rows.reader, localFiles, preAggregateCache);
    this.delta = shared?.delta ?? deltaPublisherOf(engine, log, this.rows);
    this.committer = new Committer(log, {
      reader: this.rows.reader,
      trace: (compaction, moved, signal) =>
        engine.withConnection({ signal }, (connection) => traceRows(connection, this.rows, compaction, moved)),
      newCheck: (reads, signal) => newRowCheck(this.rows, this.#connector({ signal }), reads),
    });
    this.#derived = new DerivedFiles(log);
  }

  async write(prepare: Prepare, options: WriteCall = {}): Promise<Committed> {
    const guarded = options.once?.guard(this.log, prepare) ?? prepare;
    const complete: Prepare = async (attempt) => {
      const draft = await guarded(attempt);
      const checked = draft && (await withConstraintsKept(this.rows, this.#connector(options), attempt, draft));
      return checked && withPreAggregates(this, attempt, checked, options);
    };
    if (this.log instanceof PrivateLog) return checkedOpen(await this.log.write(complete, options));
    // Another process may have undropped the table.
    const optimistic = options.optimistic && !(await this.log.known()).closed;
    const watcher = this.delta.headStart();
    try {
      const committed = checkedOpen(await this.committer.write(complete, { ...options, optimistic, watcher }));
      if (committed.commit) await this.follow(committed.snapshot, committed.commit.change, options);
      return committed;
    } finally {
      await watcher.drop();
    }
  }

  /** Renews the derived files after the commit of `change`. The commit stands, so a failure is only a warning. */
  async follow(snapshot: Snapshot, change: Change, call: CallOptions): Promise<void> {
    try {
      await allDone([this.#derived.follow(snapshot, change), publishCommit(this.delta, snapshot, call)]);
    } catch (error) {
      const message = `Version ${snapshot.version} is committed, but a file derived from it is behind until a later write: ${messageOf(error)}`;
      call.onNotice?.({ level: 'warning', message });
    }
  }

  /** Follows the catalog's commit that gave a new table its name. That stands too, so a failure is only a warning. */
  async noteNamed(call: CallOptions): Promise<void> {
    await this.#derived.noteNamed().catch((error: unknown) => {
      const message = `The table is created, but its folder does not show that it has a name: ${messageOf(error)}`;
      call.onNotice?.({ level: 'warning', message });
    });
  }

  close(): Promise<void> {
    return this.#derived.close();
  }

  #connector({ signal, onProgress }: CallOptions): WithConnection {
    return (work, timeZone) => this.engine.withConnection({ signal, onProgress, timeZone }, work);
  }
}

/** A commit checks for itself that the table is not dropped. This is for a write that had nothing to commit. */
function checkedOpen(committed: Committed): Committed {
  if (!committed.commit) checkOpen(committed.snapshot);
  return committed;
}
