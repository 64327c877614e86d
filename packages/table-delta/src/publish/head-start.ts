import type { Transition, TryWatcher } from '@varve/table-core';
import type { FileDescriber } from './describer.js';
import type { LogStore } from './log-store.js';

/** Lets a store get a Delta version ready, unseen, while its commit is being stored. It serves one write. */
export class HeadStart implements TryWatcher {
  #staged: Promise<(() => Promise<void>) | undefined> | undefined;

  /** `isNext` tells whether this process is likely to publish a version, with no other before it. */
  constructor(
    private readonly store: LogStore,
    private readonly describer: FileDescriber,
    private readonly isNext: (transition: Transition) => boolean,
  ) {}

  /** A failure here is ignored, since publishing meets it again. */
  begin(transition: Transition): void {
    if (!this.store.anticipates || !this.isNext(transition)) return;
    this.#staged = this.describer
      .commit(transition)
      .then((bytes) => this.store.anticipate(transition.commit.version, bytes))
      .catch(() => undefined);
  }

  /** Drops the version unless it was published. That of a lost try may hold bounds which a PURGE has since removed. */
  async drop(): Promise<void> {
    const release = await this.#staged;
    this.#staged = undefined;
    await release?.();
  }
}
