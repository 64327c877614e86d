import { backoffMs, throwIfAborted, type Runtime } from '@varve/fs-core';
import {
  applyCommit,
  findConflict,
  isCompaction,
  outcomeAt,
  validateChange,
  type Archiving,
  type Change,
  type Commit,
  type Proposal,
  type Snapshot,
  type TableRecord,
} from '@varve/table-model';
import type { TableLog, Transition } from '../log/table-log.js';
import { WriteAttempt, type Draft, type PreparedWrite, type RowCheck } from './attempt.js';
import { CarriedRemoval, type RowFinder } from './carry.js';
import { withLocks } from './locking.js';
import { statusFiles, withStatusSwap } from './status-swap.js';

export interface Committed {
  /** The table after the commit or, if there was nothing to commit, as the write found it. */
  readonly snapshot: Snapshot;
  readonly commit?: Commit;
  /** With a commit, the snapshot that it was made on. */
  readonly before?: Snapshot;
}

export interface Conflict {
  readonly conflict: string;
}

/** Follows a write's tries for a version number. */
export interface TryWatcher {
  /** The record is about to be sent. */
  begin(transition: Transition): void;
  /** It has lost its number. */
  drop(): Promise<void>;
}

export interface RaceOptions {
  readonly signal?: AbortSignal;
  readonly watcher?: TryWatcher;
}

const BLIND = { blind: true } as const;
const RACE_BACKOFF = { leastBaseMs: 2, maxMs: 500 };
const STATUS_LOCK_TIMEOUT_MS = 30_000;
const LONGEST_CLOCK_WAIT_MS = 50;

/** Takes one draft through the race for a version number. */
export class PendingCommit {
  readonly #id: string;
  readonly #missed: TableRecord[] = [];
  readonly #check: RowCheck | undefined;
  #removal: CarriedRemoval | undefined;
  #archiving: Archiving | undefined;

  constructor(
    private readonly log: TableLog,
    private readonly finder: RowFinder,
    private readonly write: PreparedWrite,
    private readonly call: RaceOptions,
  ) {
    this.#id = log.storage.runtime.uuid();
    this.#check = write.draft.check ?? finder.newCheck?.(write.draft.reads, call.signal);
  }

  async run(): Promise<Committed | Conflict> {
    const { log } = this;
    const { base, startedAt } = this.write;
    const parts = new WriteAttempt(log.storage, base, startedAt);
    // The write does not depend on the archive, and a later commit tries again.
    this.#archiving = await log.archive.store(base, parts).catch(() => undefined);
    const result = await this.#raceWithStatuses();
    // After a failure no file is deleted, since the record may have landed.
    const commit = 'conflict' in result ? undefined : result.commit;
    await this.#removal?.discardDeltas(commit !== undefined);
    await parts.end({ keepFiles: commit?.change.archive !== undefined });
    return result;
  }

  #raceWithStatuses(): Promise<Committed | Conflict> {
    const [{ log }, { signal }] = [this, this.call];
    const { draft, intent } = this.write;
    // The statuses of an intent are swapped once it is decided.
    if (!draft.preAggregates || intent !== undefined || log.warehouse.transactional) return this.#race();
    return withLocks(log, ['tablestatus'], { signal, timeoutMs: STATUS_LOCK_TIMEOUT_MS, optional: true }, async () => {
      const head = await log.refresh();
      const planned = await this.#plan(head);
      if (!('change' in planned)) return planned;
      const statuses = statusFiles(log.storage.layout, applyCommit(head, planned));
      const took = (result: Committed | Conflict): boolean => 'commit' in result;
      return withStatusSwap(log.storage.backend.fs, this.#id, statuses, () => this.#race(), took);
    });
  }

  /** Tries for the next number until it wins one or meets a conflict. Each loss is another writer's progress. */
  async #race(): Promise<Committed | Conflict> {
    const [{ log }, { signal, watcher }] = [this, this.call];
    const { layout, runtime } = log.storage;
    let head = await log.known();
    for (let losses = 0; ; losses++) {
      const commit = await this.#plan(head);
      if (!('change' in commit)) return commit;
      const snapshot = applyCommit(head, commit);
      throwIfAborted(signal);
      const statuses = this.write.draft.preAggregates && log.warehouse.transactional && statusFiles(layout, snapshot);
      const sentAt = runtime.now();
      watcher?.begin({ commit, before: head, after: snapshot });
      const holder = await log.chain.put(commit, statuses);
      const won = holder.id === commit.id;
      if (won ? commit.intent === undefined : holder.change) log.adopt(holder.change ? holder : commit);
      if (won) return { snapshot, commit, before: head };
      await watcher?.drop();
      // Appends are spread out by waits as long as a try takes on this store. A write that has read rows does not wait,
      // since it has more to lose with every commit that it misses.
      if (!this.write.draft.reads) {
        const baseMs = Math.max(RACE_BACKOFF.leastBaseMs, runtime.now() - sentAt);
        await runtime.sleep(backoffMs(runtime, { baseMs, maxMs: RACE_BACKOFF.maxMs }, losses), signal);
      }
      head = await log.catchUp(2);
    }
  }

  /** The record that would follow `head`, or why there is none. */
  async #plan(head: Snapshot): Promise<Commit | Committed | Conflict> {
    const { base, startedAt, draft } = this.write;
    const missed = this.#missed;
    for await (const record of this.log.records(base.version + missed.length + 1, head.version)) missed.push(record);
    const proposal = draft.propose(head, missed);
    if (!proposal) return { snapshot: head };
    const { reads, preAggregates: summaries } = draft;
    const proposed = { ...proposal.change, ...(summaries && { summaries }), ...(isBlind(draft, proposal) && BLIND) };
    if (reads && !isCompaction(proposed))
      this.#removal ??= new CarriedRemoval(this.log.storage, this.finder, base, proposed);
    const removal = this.#removal;
    const current = (): Change => removal?.applyTo(proposed) ?? proposed;

    const conflict = findConflict({ base, startedAt, change: current(), anchor: removal?.anchor, reads, missed, head });
    if (conflict !== undefined) return { conflict };
    // A stub among the missed records would have been a conflict.
    if (removal && !(await removal.carry(missed as Commit[], head, this.call.signal))) {
      return { conflict: 'another write changed some of the same rows' };
    }
    const change = { ...current(), archive: this.#archiving };
    if ([proposed, ...missed.map((record) => record.change!)].some(outdatesArchiving)) delete change.archive;
    validateChange(head, change);
    const objection = await this.#check?.(head, change, missed as Commit[]);
    if (objection !== undefined) return { conflict: objection };
    const timestamp = await timeAfter(this.log.storage.runtime, head.timestamp);
    return {
      id: this.#id,
      version: head.version + 1,
      timestamp,
      readVersion: reads && base.version,
      intent: this.write.intent,
      follows: outcomeAt(head),
      ...proposal,
      change,
    };
  }
}

/** Whether a change alters the entries that an `Archiving` from before it holds, or the parts that it lists. */
function outdatesArchiving({ archive, cleanUp, revive }: Change): boolean {
  return Boolean(archive ?? cleanUp ?? revive);
}

function isBlind({ reads, overwrites }: Draft, { change }: Proposal): boolean {
  return !reads && !overwrites && change.add !== undefined && !change.retire;
}

/** A time later than `previous`. It waits out a small gap, so that quick commits are not dated in the future. */
async function timeAfter(runtime: Runtime, previous: number): Promise<number> {
  const gap = previous + 1 - runtime.now();
  if (gap > 0 && gap <= LONGEST_CLOCK_WAIT_MS) await runtime.sleep(gap);
  return Math.max(runtime.now(), previous + 1);
}
