import { totalmem } from 'node:os';

/** What DuckDB would take by default for each engine: 80% of the memory of the machine or container. */
const BUDGET = 0.8 * Math.min(totalmem(), process.constrainedMemory() || Infinity);
/** No share is so small that a short statement would fail. */
const LEAST_SHARE = Math.min(BUDGET, 256 * 2 ** 20);
const REVIEW_MS = 100;

/**
 * One engine's part of the memory that all the engines without a limit of their own divide. Each starts with an equal part.
 * Those that have been working for a moment divide the whole, since an engine at rest holds next to nothing. They keep it
 * until others work: at every change DuckDB gives its free memory back to the system, and must then fetch it anew.
 */
export class MemoryShare {
  static readonly #all = new Set<MemoryShare>();
  /** The last that were found working, or none if an engine has joined since. */
  static #favoured: readonly MemoryShare[] = [];
  static #review: NodeJS.Timeout | undefined;
  #bytes = Math.floor(BUDGET);
  #users = 0;
  #workingSince = 0;
  #change: Promise<unknown> | undefined;

  /** `setLimit` rejects while the engine uses more than it is offered. It is then asked again. */
  private constructor(private readonly setLimit: (bytes: number) => Promise<unknown>) {}

  static async join(setLimit: (bytes: number) => Promise<unknown>): Promise<MemoryShare> {
    const share = new MemoryShare(setLimit);
    MemoryShare.#all.add(share);
    MemoryShare.#favoured = [];
    MemoryShare.#divide();
    await share.#change;
    return share;
  }

  /** Counts the engine as working until the returned function is called. */
  use(): () => void {
    if (this.#users++ === 0) this.#workingSince = performance.now();
    if (MemoryShare.#all.size > 1) MemoryShare.#reviewSoon();
    return () => void this.#users--;
  }

  /** After this has resolved, `setLimit` is not running and is not called again. */
  async leave(): Promise<void> {
    MemoryShare.#all.delete(this);
    MemoryShare.#favoured = MemoryShare.#favoured.filter((share) => share !== this);
    if (MemoryShare.#all.size > 0) MemoryShare.#reviewSoon();
    await this.#change;
  }

  static #reviewSoon(): void {
    if (MemoryShare.#review) return;
    MemoryShare.#review = setTimeout(() => {
      MemoryShare.#review = undefined;
      MemoryShare.#divide();
    }, REVIEW_MS).unref();
  }

  static #divide(): void {
    const all = [...MemoryShare.#all];
    const working = all.filter((share) => share.#users > 0 && performance.now() - share.#workingSince >= REVIEW_MS / 2);
    if (working.length > 0) MemoryShare.#favoured = working;
    const favoured = MemoryShare.#favoured;
    for (const share of all) {
      const parts = favoured.includes(share) ? favoured.length : all.length;
      share.#resize(Math.floor(Math.max(BUDGET / parts, LEAST_SHARE)));
    }
    if (all.some((share) => share.#change || (share.#users > 0 && all.length > 1))) MemoryShare.#reviewSoon();
  }

  #resize(bytes: number): void {
    if (bytes === this.#bytes || this.#change) return;
    const changing = this.setLimit(bytes).then(() => (this.#bytes = bytes));
    this.#change = Promise.allSettled([changing]).then(() => (this.#change = undefined));
  }
}
