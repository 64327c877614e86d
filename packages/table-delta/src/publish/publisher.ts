import { hasCode, type Path } from '@varve/fs-core';
import type { SegmentReader, TableLog, Transition } from '@varve/table-core';
import { settingsOf, type CallOptions, type Snapshot } from '@varve/table-model';
import { Mutex } from 'async-mutex';
import { warningsOf } from '../format/warnings.js';
import { FileDescriber } from './describer.js';
import { HeadStart } from './head-start.js';
import { LogStore } from './log-store.js';
import { LogWriter, type ParquetWriter } from './log-writer.js';
import { commitTimeIn, describeLoss, setLostCommitsAside, StrayVersion } from './lost-commits.js';
import { eraseLog, trimLog } from './trim.js';

/**
 * How long to wait, each time, for the writer of the version before to publish it, before doing its work. That writer may
 * be waiting too, so longer waits add up along a queue of writers.
 */
const RIVAL_WAITS_MS = [5, 20];
/** A listing from this far back takes one request, and as a rule finds the end of the log. */
const NEAR = 500;
/** A publisher that takes longer than this looks whether a clean-up has overtaken it. A PURGE outwaits the quicker ones. */
const LATE_MS = 1000;
const SIGNS_OF_OVERTAKING = ['VERSION_EXPIRED', 'NOT_FOUND', 'CORRUPT'] as const;

/**
 * Keeps a table's Delta log in step with its commits. Versions are written in order, so one that is there vouches for all
 * before it. Any number of processes may publish at once, and so may this one's calls.
 */
export class DeltaPublisher {
  readonly #store: LogStore;
  readonly #describer: FileDescriber;
  readonly #writer: LogWriter;
  readonly #mutex = new Mutex();
  /** The log is known to reach this version. */
  #published = -1;
  /** The version at which the log is known to have been closed. */
  #closedAt: number | undefined;
  /** When a commit of another process was last found to precede one that this is publishing. */
  #rivalSeenAt = -Infinity;

  constructor(
    private readonly log: TableLog,
    reader: SegmentReader,
    writeParquet: ParquetWriter,
  ) {
    this.#store = new LogStore(log.storage);
    this.#describer = new FileDescriber(log.storage, reader);
    this.#writer = new LogWriter(this.#store, this.#describer, writeParquet);
  }

  /** The newest version that Delta readers see, or `undefined` if they see none. It writes nothing. */
  async version(head: Snapshot): Promise<number | undefined> {
    if (head.deltaViewOffSince !== undefined) return undefined;
    if (await this.#store.has(this.#store.commitPath(head.version))) return head.version;
    const newest = await this.#findEnd(head.version);
    return newest < 0 ? undefined : newest;
  }

  /** The caller drops it, once it has published its commit or has none. */
  headStart(): HeadStart {
    const isNext = ({ before, after }: Transition): boolean =>
      before.version === this.#published && after.deltaViewOffSince === undefined;
    return new HeadStart(this.#store, this.#describer, isNext);
  }

  /** Publishes every version up to `head`. For a writer that made the one before as well, that takes one request. */
  async publish(head: Snapshot, call: CallOptions = {}): Promise<void> {
    const since = Math.min(head.timestamp, this.log.storage.runtime.now());
    try {
      if (!(await this.#catchUp(head))) return;
    } catch (error) {
      if (error instanceof StrayVersion) return this.#mend(error.version, call);
      if (!hasCode(error, ...SIGNS_OF_OVERTAKING)) {
        // Some of the files may have landed before the failure.
        await this.#trimIfOvertaken(head, since).catch(() => {});
        throw error;
      }
      const newer = await this.#overtaker(head, error);
      if (newer) await this.publish(newer, call);
      return this.trim(newer);
    }
    await this.#trimIfOvertaken(head, since);
  }

  /** Waits until every other process that was publishing has either finished, or is late enough to tidy up after itself. */
  async outwaitRivals(): Promise<void> {
    const { runtime } = this.log.storage;
    const left = Math.min(LATE_MS, this.#rivalSeenAt + LATE_MS - runtime.now());
    if (left > 0) await runtime.sleep(left);
  }

  /** Forgets how far the log was known to reach, and looks again, in case it has been deleted to be written anew. */
  async survey(head: Snapshot): Promise<void> {
    this.#rivalSeenAt = head.version > this.#published ? this.log.storage.runtime.now() : this.#rivalSeenAt;
    await this.#mutex.runExclusive(async () => (this.#published = (await this.version(head)) ?? -1));
  }

  /** What the commit that made `snapshot` has taken away from Delta readers. */
  async warnings(snapshot: Snapshot): Promise<string[]> {
    const { version, oldestVersion, deltaViewOffSince } = snapshot;
    if (deltaViewOffSince !== undefined || version === oldestVersion) return [];
    return warningsOf(await this.#transition(snapshot, version));
  }

  /** The first version that a clean-up of `head` must keep, since those after it are yet to be published. */
  keepFrom(head: Snapshot): number {
    return head.deltaViewOffSince === undefined ? this.#published : Infinity;
  }

  /**
   * Removes the files that only versions which have expired at `head` need: all of them, if the table is gone.
   * Given the paths that a clean-up has just `removed`, it deletes their copies instead of searching for stray ones.
   */
  async trim(head: Snapshot | undefined, removed?: readonly Path[]): Promise<void> {
    if (head?.oldestVersion === 0) return;
    const end = head?.deltaViewOffSince ?? Infinity;
    if (!head || head.oldestVersion >= end) await eraseLog(this.#store, end);
    else {
      try {
        await trimLog(this.#store, this.#writer, head.oldestVersion, (version) => this.log.snapshotAt(head, version));
      } catch (error) {
        if (!hasCode(error, ...SIGNS_OF_OVERTAKING)) throw error;
        return this.trim(await this.#overtaker(head, error));
      }
    }
    if (removed) return this.#store.deleteVectors(removed);
    await this.#store.sweepVectors(() => this.#newest().then((newest) => newest && this.log.archive.whole(newest)));
  }

  /** What was written `since` a time may be something that a clean-up, a PURGE or a DROP had already removed. */
  async #trimIfOvertaken(head: Snapshot, since: number): Promise<void> {
    const isLate = this.log.dropped || this.log.storage.runtime.now() - since > LATE_MS;
    const newer = await (isLate ? this.#newest() : this.log.known());
    if (newer?.oldestVersion !== head.oldestVersion) await this.trim(newer);
  }

  /** Sets aside the versions that belong to lost commits, says so, and publishes the right ones. */
  async #mend(version: number, call: CallOptions): Promise<void> {
    await this.#mutex.runExclusive(async () => {
      const { evidence, from } = await setLostCommitsAside(this.log, this.#store, version);
      for (const path of evidence)
        call.onNotice?.({ level: 'warning', message: describeLoss(this.log.storage.backend.fs.url(path)) });
      this.#published = from - 1;
    });
    await this.publish(await this.log.refresh(), call);
  }

  /** Returns false if there was known to be nothing to do. */
  async #catchUp(head: Snapshot): Promise<boolean> {
    const { deltaViewOffSince: offSince } = head;
    const target = offSince ?? head.version;
    const isDone = offSince === undefined ? target <= this.#published : target === this.#closedAt;
    if (isDone || (offSince !== undefined && offSince <= head.oldestVersion)) return false;

    const due = await this.#mutex.runExclusive(() => this.#writeCommits(head, target));
    if (due) await this.#store.pointTo(due.version, await this.#writer.checkpoint(due));
    if (offSince !== undefined) await this.#close(head, offSince);
    return true;
  }

  /** Returns the last of the versions it wrote that are due a checkpoint. */
  async #writeCommits(head: Snapshot, target: number): Promise<Snapshot | undefined> {
    if (this.#published >= target) return undefined;
    let end = await this.#awaitPredecessor(head, target);
    if (end < head.oldestVersion && head.oldestVersion > 0) end = await this.#startAfresh(head);
    this.#published = end;
    if (end >= target) return undefined;

    let due: Snapshot | undefined;
    for await (const transition of this.log.transitions(head, end + 1, target)) {
      const { before, after } = transition;
      const isOn = after.deltaViewOffSince === undefined;
      const closedAt = isOn ? before.deltaViewOffSince : undefined;
      if (closedAt !== undefined) await this.#reopen(head, closedAt);
      await this.#writer.commit(transition);
      this.#published = after.version;
      const isRound = after.version > 0 && after.version % settingsOf(after.properties).deltaCheckpointInterval === 0;
      if (isOn && (isRound || closedAt !== undefined)) due = after;
    }
    return due;
  }

  /** Returns where the log ends, having given other writers a moment to bring it up to the version before `target`. */
  async #awaitPredecessor(head: Snapshot, target: number): Promise<number> {
    const { runtime } = this.log.storage;
    const previous = target - 1;
    if (this.#published === previous) return previous;
    this.#rivalSeenAt = runtime.now();
    if (head.deltaViewOffSince !== undefined || previous < head.oldestVersion) return this.#findEnd(target);
    for (const wait of RIVAL_WAITS_MS) {
      const file = await this.#store.readCommit(previous);
      if (file) {
        const { timestamp } = await this.log.snapshotAt(head, previous);
        if ((commitTimeIn(file) ?? timestamp) !== timestamp) throw new StrayVersion(previous);
        return previous;
      }
      await runtime.sleep(wait);
    }
    return this.#findEnd(target);
  }

  async #findEnd(target: number): Promise<number> {
    const from = Math.max(0, target - NEAR, this.#published);
    const newest = await this.#store.newest(from);
    return newest < 0 && from > 0 ? this.#store.newest(0) : newest;
  }

  /** Starts the log at the oldest commit whose changes can still be told, and returns its version. */
  async #startAfresh(head: Snapshot): Promise<number> {
    const first = await this.#firstTransition(head);
    await this.#writer.freshStart(first);
    await this.trim(head);
    return first.commit.version;
  }

  async #firstTransition(head: Snapshot): Promise<Transition> {
    const { oldestVersion: oldest } = head;
    if (head.purgedIn === oldest) {
      // A PURGE changes nothing that Delta sees, so the version before it is not missed.
      const after = await this.log.snapshotAt(head, oldest);
      for await (const commit of this.log.records(oldest, oldest)) {
        if (commit.change) return { commit, before: after, after };
      }
    }
    return this.#transition(head, oldest + 1);
  }

  async #transition(head: Snapshot, version: number): Promise<Transition> {
    return (await this.log.transitions(head, version, version).next()).value as Transition;
  }

  /** Writes the checkpoint that shuts readers out, unless the log has gone past `version` because the view is on again. */
  async #close(head: Snapshot, version: number): Promise<void> {
    if (this.#published === version) await this.#writer.barrier(await this.log.snapshotAt(head, version));
    this.#closedAt = version;
  }

  /** Puts a true checkpoint in the barrier's place. A table that was created with the view off has none. */
  async #reopen(head: Snapshot, closedAt: number): Promise<void> {
    if (closedAt > head.oldestVersion) await this.#writer.checkpoint(await this.log.snapshotAt(head, closedAt));
  }

  /** The newest snapshot, if a clean-up, a PURGE or a DROP since `head` explains `error`. Otherwise it throws that. */
  async #overtaker(head: Snapshot, error: unknown): Promise<Snapshot | undefined> {
    const newer = await this.#newest();
    if (newer?.oldestVersion === head.oldestVersion) throw error;
    return newer;
  }

  /** `undefined` if the table was dropped. */
  #newest(): Promise<Snapshot | undefined> {
    return this.log.refresh().catch((error: unknown) => {
      if (this.log.dropped) return undefined;
      throw error;
    });
  }
}
