import { mkdir, rmdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { allDone, hasErrno } from '@varve/fs-core';
import { syncFolder } from './flush.js';

const MAX_REMEMBERED = 4096;
const MAX_TRIES = 50;

/** The folders below one root, which come with their first file and go with their last. */
export class Folders {
  private readonly root: string;
  /** Folders whose own names are known to be on disk. That one exists is not enough: its maker may not have flushed. */
  private readonly durable = new Set<string>();

  constructor(root: string) {
    this.root = root;
  }

  /** Makes `folder` unless it is known, and runs `addEntry`: again while that rejects `ENOENT`, as a delete may prune it. */
  async within<T>(folder: string, addEntry: () => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        if (tries > 0 || !this.durable.has(folder)) await this.make(folder);
        return await addEntry();
      } catch (error) {
        if (!hasErrno(error, 'ENOENT') || tries === MAX_TRIES) throw error;
      }
    }
  }

  /** Flushes the names in `folder`, and every name on the way to it that may not be on disk yet. */
  async persist(folder: string): Promise<void> {
    const unsure = this.below(folder).filter((each) => !this.durable.has(each));
    await allDone([folder, ...unsure.map(dirname)].map(syncFolder));
    if (this.durable.size > MAX_REMEMBERED) this.durable.clear();
    for (const each of unsure) this.durable.add(each);
  }

  /** Removes `folder` and those above it while they are empty, but never the root. */
  async prune(folder: string): Promise<void> {
    for (const each of this.below(folder)) {
      try {
        await rmdir(each);
        this.durable.delete(each);
      } catch {
        return;
      }
    }
  }

  private async make(folder: string): Promise<void> {
    const highest = await mkdir(folder, { recursive: true }).catch((error: unknown) => {
      // A file is in the way, which the next step reports more clearly.
      if (!hasErrno(error, 'EEXIST')) throw error;
    });
    if (highest === undefined) return;
    const made = lineage(folder).filter((each) => each.length >= highest.length);
    for (const each of made) this.durable.delete(each);
    // `persist` stops at the root, so the root and what was made above it are flushed here.
    await allDone(made.filter((each) => each.length <= this.root.length).map((each) => syncFolder(dirname(each))));
  }

  private below(folder: string): string[] {
    return lineage(folder).filter((each) => each.length > this.root.length);
  }
}

/** `folder` and every folder above it, nearest first. */
function lineage(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...lineage(parent)];
}
