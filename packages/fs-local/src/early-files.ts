import { dirname } from 'node:path';
import type { Content } from '@varve/fs-core';
import { writeFlushed } from './flush.js';
import type { Folders } from './folders.js';
import { discard, tempBeside } from './staging.js';

interface EarlyFile {
  readonly bytes: Uint8Array;
  readonly temp: string;
  readonly isFlushed: Promise<boolean>;
  isTaken?: boolean;
}

/** Files that are staged before their write is called, so that their flush runs beside whatever must come first. */
export class EarlyFiles {
  /** By the name that each is meant for. */
  private readonly waiting = new Map<string, EarlyFile>();

  constructor(private readonly folders: Folders) {}

  /** Returns a function that removes the file, unless it was taken. It makes no folder, and a failure is left to the write. */
  stage(file: string, bytes: Uint8Array): () => Promise<void> {
    const temp = tempBeside(file);
    const isFlushed = writeFlushed(temp, bytes).then(
      () => true,
      () => false,
    );
    const early: EarlyFile = { bytes, temp, isFlushed };
    this.waiting.set(file, early);
    return async () => {
      if (this.waiting.get(file) === early) this.waiting.delete(file);
      if ((await isFlushed) && early.isTaken) return;
      await discard(temp);
      await this.folders.prune(dirname(file));
    };
  }

  /** The flushed file that was staged for `file` with this very content, if there is one. It is then the caller's. */
  async take(file: string, content: Content): Promise<string | undefined> {
    const early = this.waiting.get(file);
    if (!early || !(content instanceof Uint8Array) || Buffer.compare(content, early.bytes) !== 0) return undefined;
    this.waiting.delete(file);
    early.isTaken = true;
    return (await early.isFlushed) ? early.temp : undefined;
  }
}
