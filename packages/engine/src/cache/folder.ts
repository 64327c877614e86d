import { randomUUID } from 'node:crypto';
import {
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statfsSync,
  utimesSync,
  type Stats,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { hasErrno } from '@varve/fs-core';
import { sumOf } from '@varve/table-model';
import { isRunning, PROCESS_SPACE } from '../connections/machine.js';
import { makePrivate } from '../connections/private-folder.js';

const DAY_MS = 24 * 60 * 60 * 1000;
/** The share of the cap that a process may add before it measures the folder again, and that eviction frees. */
const SLACK = 1 / 16;
/** The most that the copies take of the space that they could have. The rest is for scratch files and other programs. */
const DISK_SHARE = 1 / 2;

/**
 * The cache on disk, which processes share without a lock.
 *
 *     copies/<name>                     what is cached; the access time is that of the last use
 *     pins/<space>-<pid>-<UUID>/<file>  hard links, through which one query reads and writes its copies
 *
 * Anyone may unlink a copy at any time: a pin keeps its bytes for the query that uses them. Calls that touch only names
 * are synchronous, because each takes less time than a trip to the thread pool.
 */
export class CacheFolder {
  readonly #copies: string;
  readonly #pins: string;
  /** Bytes that may be added before the folder is measured again. */
  #allowance = 0;
  #swept = false;

  constructor(
    private readonly dir: string,
    private readonly maxBytes: number,
  ) {
    this.#copies = join(dir, 'copies');
    this.#pins = join(dir, 'pins');
  }

  /** A new folder for pins, which the caller removes. */
  openPins(): string {
    this.#prepare();
    if (!this.#swept) this.#sweep();
    const pins = join(this.#pins, `${PROCESS_SPACE}-${process.pid}-${randomUUID()}`);
    mkdirSync(pins);
    return pins;
  }

  /** Links the copy called `name` at `pin`. False if there is none. */
  pin(name: string, pin: string): boolean {
    try {
      linkSync(join(this.#copies, name), pin);
    } catch (error) {
      if (hasErrno(error, 'ENOENT')) return false;
      throw error;
    }
    touch(pin);
    return true;
  }

  /** Makes the file at `pin` the copy called `name`, in place of any other. */
  publish(name: string, pin: string): void {
    const link = `${pin}.new`;
    touch(pin);
    linkSync(pin, link);
    renameSync(link, join(this.#copies, name));
  }

  /** Notes that the copies grew by `bytes`, and evicts the least recently used if they have passed the cap. */
  grew(bytes: number): void {
    this.#allowance -= bytes;
    if (this.#allowance >= 0) return;
    const copies = this.#list();
    let total = sumOf(copies, ({ bytes }) => bytes);
    const { blocks, bavail, bsize } = statfsSync(this.dir);
    // Some virtual file systems state no size.
    const cap = Math.min(this.maxBytes, blocks > 0 ? (total + bavail * bsize) * DISK_SHARE : Infinity);
    const target = total > cap ? cap * (1 - SLACK) : total;
    for (const copy of copies.sort((a, b) => a.stats.atimeMs - b.stats.atimeMs)) {
      if (total <= target) break;
      rmSync(copy.path, { force: true });
      total -= copy.bytes;
    }
    this.#allowance = Math.min(cap - total, cap * SLACK);
  }

  /** Evicts every copy that no query is using, for a disk that has filled up. */
  makeRoom(): void {
    for (const { path, stats } of this.#list()) if (stats.nlink === 1) rmSync(path, { force: true });
    this.#allowance = 0;
  }

  /** Removes the chosen copies, and the pins by which dead processes may still hold them. */
  async remove(chosen: (name: string) => boolean): Promise<void> {
    if (!lstatSync(this.dir, { throwIfNoEntry: false })) return;
    this.#prepare();
    this.#sweep();
    const names = readdirSync(this.#copies).filter(chosen);
    await Promise.all(names.map((name) => rm(join(this.#copies, name), { force: true })));
  }

  #list(): { path: string; bytes: number; stats: Stats }[] {
    this.#prepare();
    this.#sweep();
    return readdirSync(this.#copies).flatMap((name) => {
      const path = join(this.#copies, name);
      const stats = lstatSync(path, { throwIfNoEntry: false });
      return stats ? [{ path, bytes: stats.blocks * 512, stats }] : [];
    });
  }

  /** Makes the folders. This precedes each use, because a cleaner of temporary files may have removed them. */
  #prepare(): void {
    for (const dir of [this.dir, this.#copies, this.#pins]) makePrivate(dir);
  }

  #sweep(): void {
    this.#swept = true;
    for (const name of readdirSync(this.#pins)) {
      const path = join(this.#pins, name);
      const [space, pid] = name.split('-');
      // Whether a process of another container lives cannot be asked, so its pins get a day.
      const abandoned =
        space === PROCESS_SPACE
          ? !isRunning(Number(pid))
          : (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < Date.now() - DAY_MS;
      if (abandoned) rmSync(path, { recursive: true, force: true });
    }
  }
}

/**
 * Notes a use. The time lies a second ahead, so that the kernel does not replace it with its coarser one at the next
 * read. The modification time keeps its millisecond, since a change there voids what was verified.
 */
function touch(file: string): void {
  const now = (performance.timeOrigin + performance.now()) / 1000;
  utimesSync(file, now + 1, (Math.floor(lstatSync(file).mtimeMs) + 0.5) / 1000);
}
