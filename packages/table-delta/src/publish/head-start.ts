import type { Transition } from '@varve/table-core';
import type { FileDescriber } from './describer.js';
import type { LogStore } from './log-store.js';

/** Lets a store get a Delta version ready, unseen, while its commit is being stored. It serves one write. */
export class HeadStart {
  readonly #releases: Promise<(() => Promise<void>) | undefined>[] = [];

  /** `isNext` tells whether this process is likely to publish a version, with no other before it. */
  constructor(
    private readonly store: LogStore,
    private readonly describer: FileDescriber,
    private readonly isNext: (transition: Transition) => boolean,
  ) {}

  /** The commit may yet lose its number. A failure here is ignored, since publishing meets it again. */
  take(transition: Transition): void {
    if (!this.store.anticipates || !this.isNext(transition)) return;
    const staged = this.describer
      .commit(transition)
      .then((bytes) => this.store.anticipate(transition.commit.version, bytes));
    this.#releases.push(staged.catch(() => undefined));
  }

  /** Drops whatever was not published. */
  async end(): Promise<void> {
    for (const release of this.#releases) await (await release)?.();
  }
}
