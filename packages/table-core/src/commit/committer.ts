import { backoffMs, hasCode, instruments, throwIfAborted, traced, VarveError } from '@varve/fs-core';
import type { Snapshot } from '@varve/table-model';
import type { TableLog } from '../log/table-log.js';
import { WriteAttempt, type Prepare, type PreparedWrite } from './attempt.js';
import type { RowFinder } from './carry.js';
import { PendingCommit, type Committed, type Conflict } from './commit.js';
import { Tickets } from './tickets.js';
import { Turns } from './turns.js';
import type { CommitOptions } from './writer.js';

const ATTEMPTS = 100;
const RERUN_BACKOFF = { baseMs: 10, maxMs: 2000 };
/** A write takes a ticket once it has lost so many runs, or one that took so long to prepare. */
const TICKET_AFTER = { losses: 2, prepareMs: 500 };

/** Puts one process's writes into a table's chain. Its calls may overlap. */
export class Committer {
  readonly #turns: Turns;
  readonly #tickets: Tickets;

  constructor(
    private readonly log: TableLog,
    private readonly finder: RowFinder,
  ) {
    this.#turns = new Turns(log.storage.runtime);
    this.#tickets = new Tickets(log.storage);
  }

  /**
   * Commits a write whose files are stored, however long ago, or tells why the commits that it missed rule that out. Blind
   * appends, compactions and the deletion of other rows never do.
   */
  commit(write: PreparedWrite, signal?: AbortSignal): Promise<Committed | Conflict> {
    return this.#unlessCleaned(write.base, () => this.#commit(write, { signal }));
  }

  /** Prepares and commits, again and again until no conflict is left. A write that keeps losing is given its turn. */
  async write(prepare: Prepare, options: CommitOptions): Promise<Committed> {
    const { log } = this;
    const { runtime } = log.storage;
    const { signal, optimistic, yields } = options;
    await log.warehouse.writableLedger();
    const calledAt = runtime.now();
    let place: string | undefined;
    let prepareMs = 0;
    const timed: Prepare = async (attempt) => {
      const draft = await prepare(attempt);
      prepareMs = runtime.now() - attempt.startedAt;
      return draft;
    };
    for (let runs = 1; ; runs++) {
      throwIfAborted(signal);
      const run = async (): Promise<Committed | Conflict> => {
        const startedAt = runtime.now();
        const base = await (optimistic && runs === 1 ? log.known() : log.refresh());
        return this.#run(new WriteAttempt(log.storage, base, startedAt), timed, options, place);
      };
      const result = await (place === undefined ? run() : this.#tickets.inTurn(place, prepareMs, signal, run));
      if (!('conflict' in result)) return result;
      if (runs >= (options.attempts ?? ATTEMPTS) || (yields && (await this.#tickets.isBehind()))) {
        const message = `Other writers got in first ${runs} times; the last time, ${result.conflict}. Nothing was changed. Try again.`;
        throw new VarveError('CONFLICT', message);
      }
      if (runs >= TICKET_AFTER.losses || prepareMs >= TICKET_AFTER.prepareMs)
        place ??= this.#tickets.placeFor(calledAt);
      if (runs !== TICKET_AFTER.losses) await runtime.sleep(backoffMs(runtime, RERUN_BACKOFF, runs - 1), signal);
    }
  }

  async #run(
    attempt: WriteAttempt,
    prepare: Prepare,
    options: CommitOptions,
    place?: string,
  ): Promise<Committed | Conflict> {
    const { base, startedAt } = attempt;
    let keepFiles = false;
    try {
      return await this.#unlessCleaned(base, async () => {
        const draft = await prepare(attempt);
        if (!draft) return { snapshot: base };
        // From here on a failure deletes no data: the record may have landed. Clean-up finds the files if it did not.
        keepFiles = true;
        const result = await this.#commit({ base, startedAt, draft }, options, place);
        keepFiles = 'commit' in result;
        return result;
      });
    } finally {
      await attempt.end({ keepFiles: keepFiles && !this.log.dropped });
    }
  }

  async #commit(
    write: PreparedWrite,
    { signal, yields, watcher }: CommitOptions,
    place?: string,
  ): Promise<Committed | Conflict> {
    if (canSpoilOthers(write)) {
      if (!yields) await this.#tickets.waitForTurn(place, signal);
      else if (await this.#tickets.isBehind(place)) return { conflict: 'it was the turn of another write' };
    }
    const pending = new PendingCommit(this.log, this.finder, write, { signal, watcher });
    return traced('commit', {}, async (span) => {
      const result = await this.#turns.take(() => pending.run());
      if ('conflict' in result) {
        span.setAttribute('varve.conflict', true);
        instruments().conflicts.add(1);
      } else {
        span.setAttribute('varve.version', result.snapshot.version);
      }
      return result;
    });
  }

  /** A file that `work` finds missing is a conflict and no damage, if a clean-up since `base` may have taken it. */
  async #unlessCleaned(base: Snapshot, work: () => Promise<Committed | Conflict>): Promise<Committed | Conflict> {
    try {
      return await work();
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND', 'CORRUPT') || !(await this.log.cleanedSince(base))) throw error;
      return { conflict: 'a clean-up took files that it was using' };
    }
  }
}

/** Whether committing `write` could make another write run again. A blind append never can. */
function canSpoilOthers({ base, draft }: PreparedWrite): boolean {
  if (draft.reads) return true;
  const { schema, config, retire, revive, cleanUp } = draft.propose(base)?.change ?? {};
  return Boolean(schema ?? config ?? retire ?? revive ?? cleanUp);
}
