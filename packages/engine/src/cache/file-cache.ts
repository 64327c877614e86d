import { rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import {
  diskError,
  fileNotFound,
  hasCode,
  hasErrno,
  instruments,
  mapParallel,
  throwIfAborted,
  VarveError,
  type FileSystem,
  type Path,
} from '@varve/fs-core';
import { Mutex } from 'async-mutex';
import type { Connection } from '../connections/connection.js';
import { literalPaths } from '../connections/literal-paths.js';
import { mayWrite, type LocalFiles, type ParquetRequest } from '../connections/local-files.js';
import { damagedFile, findDamage, looksLikeDamage, wrongSize } from './damage.js';
import { linkOrCopy } from './disk.js';
import { Budget, Download, MOST_REQUESTS } from './download.js';
import { CacheFolder } from './folder.js';
import { LocalCopy, mismatch, wantsAll, type Verified } from './local-copy.js';
import { CopyNames } from './names.js';
import { insertChecksums } from './seal.js';
import { Verifications } from './verifications.js';

export interface FileCacheOptions {
  /** Made when first needed. Processes of one user may share it. */
  readonly dir: string;
  /** The disk space to keep, if the disk has twice that to spare. Files that running queries use come on top. */
  readonly maxBytes?: number;
}

/** What one `fetch` gave a connection. */
interface Loan {
  readonly fs: FileSystem;
  readonly requests: readonly ParquetRequest[];
  readonly paths: readonly string[];
}

const DEFAULT_MAX_BYTES = 2 * 2 ** 30;
const FILES_BETWEEN_PAUSES = 256;
const DISK_FULL = ['ENOSPC', 'EDQUOT'];

/**
 * Gives DuckDB local files in place, and all others through a cache on disk. It verifies what DuckDB will read.
 *
 * Each `fetch` hands out paths that were never used before. So nothing that DuckDB remembers of a path, such as a hole
 * that it read ahead into, is ever taken for data that arrived later.
 */
export class FileCache implements LocalFiles {
  readonly dir: string;
  readonly #maxBytes: number;
  readonly #folder: CacheFolder;
  readonly #names = new CopyNames();
  readonly #budget = new Budget();
  readonly #turns = new Map<string, Mutex>();
  readonly #lent = new WeakMap<Connection, Loan[]>();
  readonly #verifications = new Verifications();
  /** Counts calls of `forget`, so that a download which one overtook does not bring the bytes back. */
  #era = 0;

  constructor({ dir, maxBytes = DEFAULT_MAX_BYTES }: FileCacheOptions) {
    if (!(maxBytes >= 0)) {
      throw new VarveError('INVALID_ARGUMENT', `cacheBytes cannot be ${maxBytes}. Give a number of bytes, 0 or more.`);
    }
    this.dir = resolve(dir);
    this.#maxBytes = maxBytes;
    this.#folder = new CacheFolder(this.dir, maxBytes);
  }

  /** The folder that this user's processes share. */
  static defaultDir(scratchDir: string = tmpdir()): string {
    return resolve(scratchDir, `varve-cache-${process.geteuid?.() ?? 'user'}`);
  }

  async fetch(connection: Connection, fs: FileSystem, requests: readonly ParquetRequest[]): Promise<string[]> {
    const fetched = await this.#onDisk(() =>
      this.#fetchAll(connection, fs, requests).catch((error: unknown) => {
        // The disk was full and has room now, or the cache's folder was removed and will be made again.
        if (!hasErrno(error, 'ENOENT', ...DISK_FULL)) throw error;
        return this.#fetchAll(connection, fs, requests);
      }),
    );
    const paths = await literalPaths(connection, fetched);
    this.#lent.set(connection, [...(this.#lent.get(connection) ?? []), { fs, requests, paths }]);
    return [...paths];
  }

  /**
   * What to throw for an error in `connection`, which is still open. If a damaged file caused it, that is an error naming
   * the file and column, and the file's copy is dropped, so that a repair takes effect. Otherwise it is `error`.
   * If the disk was full, the cache gives way, so that the statement can succeed when it is run again.
   */
  async explain(connection: Connection, error: unknown): Promise<unknown> {
    if (hasCode(error, 'STORAGE_FULL')) await this.#onDisk(async () => this.#folder.makeRoom()).catch(() => {});
    if (!looksLikeDamage(error)) return error;
    for (const { fs, requests, paths } of this.#lent.get(connection) ?? []) {
      for (const [index, request] of requests.entries()) {
        if (request.tail) continue;
        const reason = await findDamage(connection, paths[index]!, request);
        if (reason === undefined) continue;
        const copy = this.#names.of(fs, request);
        await this.#onDisk(() => this.#folder.remove((name) => name === copy));
        return damagedFile(fs.url(request.path), request, reason, error);
      }
    }
    return error;
  }

  async remember(fs: FileSystem, file: ParquetRequest, original: string | Uint8Array): Promise<void> {
    try {
      if (fs.localPath(file.path) !== undefined || file.size > this.#maxBytes / 2) return;
      const pins = this.#folder.openPins();
      let grown: number;
      try {
        const pin = join(pins, 'stored');
        if (typeof original === 'string') await linkOrCopy(original, pin);
        else writeFileSync(pin, original, { flag: 'wx' });
        const { size, blksize } = statSync(pin);
        this.#folder.publish(this.#names.of(fs, file), pin);
        grown = size + blksize;
      } finally {
        rmSync(pins, { recursive: true, force: true });
      }
      this.#folder.grew(grown);
    } catch {
      // The file is stored, so a query can fetch it.
    }
  }

  async forget(fs: FileSystem, dir: Path): Promise<void> {
    this.#verifications.clear();
    if (fs.localPath(dir) !== undefined) return;
    this.#era++;
    const prefix = this.#names.prefixOf(fs, dir);
    await this.#onDisk(() => this.#folder.remove((name) => name.startsWith(prefix)));
  }

  /** Removes the copies that no other cache can use. The rest stay for the next process. */
  async close(): Promise<void> {
    const suffix = this.#names.privateSuffix;
    if (suffix !== undefined) await this.#onDisk(() => this.#folder.remove((name) => name.endsWith(suffix)));
  }

  async #fetchAll(connection: Connection, fs: FileSystem, requests: readonly ParquetRequest[]): Promise<string[]> {
    let pins: string | undefined;
    let grown = 0;
    const fetchOne = async (request: ParquetRequest, index: number): Promise<string> => {
      if (index % FILES_BETWEEN_PAUSES >= FILES_BETWEEN_PAUSES - MOST_REQUESTS) await setImmediate();
      throwIfAborted(connection.call.signal);
      const localPath = fs.localPath(request.path);
      if (localPath !== undefined) return this.#inPlace(connection, fs, request, localPath);
      pins ??= this.#openPins(connection);
      const pin = join(pins, `${index}-${plainName(request.path)}`);
      const name = this.#names.of(fs, request);
      const download = new Download(fs, request, this.#budget, connection.call.signal);
      try {
        await this.#inTurn(name, async () => {
          if (!(await this.#reuse(connection, name, pin, download))) await this.#create(name, pin, download);
        });
      } finally {
        grown += download.diskBytes;
      }
      instruments().cacheReads.add(1, { 'varve.cache.hit': download.diskBytes === 0 });
      return pin;
    };
    try {
      return await mapParallel(requests, MOST_REQUESTS, fetchOne);
    } catch (error) {
      if (hasErrno(error, ...DISK_FULL)) this.#folder.makeRoom();
      if (pins !== undefined) rmSync(pins, { recursive: true, force: true });
      throw error;
    } finally {
      this.#folder.grew(grown);
    }
  }

  async #inPlace(connection: Connection, fs: FileSystem, request: ParquetRequest, localPath: string): Promise<string> {
    try {
      const stats = statSync(localPath, { throwIfNoEntry: false });
      if (!stats) throw fileNotFound(fs.url(request.path));
      if (stats.size !== request.size) throw wrongSize(fs.url(request.path), request, stats.size < request.size);
      if (request.checksum === undefined) return localPath;
      const verified = this.#verifications.recall(localPath, stats);
      const faults = await new LocalCopy(localPath, stats.size, request, verified).faults(mayWrite(connection));
      this.#verifications.keep(localPath, stats, verified);
      if (faults?.length !== 0) throw damagedFile(fs.url(request.path), request, mismatch(faults?.[0]));
      return localPath;
    } catch (error) {
      throw diskError(error, `read ${localPath}`);
    }
  }

  /** Links the cached copy at `pin`, and fetches what is absent or damaged in it. False if there is none to build on. */
  async #reuse(connection: Connection, name: string, pin: string, download: Download): Promise<boolean> {
    if (!this.#folder.pin(name, pin)) return false;
    const { file } = download;
    const stats = statSync(pin);
    // A sparse copy cannot be held against the checksum of the whole file.
    const isUnfit = stats.size > file.size && file.checksum !== undefined && !file.tail && wantsAll(file);
    const verified = this.#verifications.recall(name, stats);
    const copy = new LocalCopy(pin, stats.size, file, verified);
    const faults = isUnfit ? undefined : await copy.faults(mayWrite(connection));
    if (!faults) {
      rmSync(pin);
      return false;
    }
    await copy.fill(faults, download);
    this.#verifications.keep(name, faults.length > 0 ? statSync(pin) : stats, verified);
    return true;
  }

  /** Fetches a new copy at `pin`, and offers it to later queries. */
  async #create(name: string, pin: string, download: Download): Promise<void> {
    const { file } = download;
    const era = this.#era;
    const isWhole = wantsAll(file);
    writeFileSync(pin, '', { flag: 'wx' });
    await (isWhole ? download.copy([{ start: 0, end: file.size }], pin) : download.copyTail(pin));
    // Whatever cannot be given checksums is not Parquet. DuckDB will say so, and the cache does not keep it.
    if (isWhole && file.checksum === undefined && !(await insertChecksums(pin, file.size).catch(() => false))) return;

    const { size } = statSync(pin);
    const verified: Verified = { sound: new Set() };
    const faults = await new LocalCopy(pin, size, isWhole ? file : { ...file, columns: [] }, verified).faults();
    if (faults?.length !== 0) throw download.damaged(mismatch(faults?.[0]));
    if (era === this.#era) this.#folder.publish(name, pin);
    const copy = new LocalCopy(pin, size, file, verified);
    if (!isWhole) await copy.fill(copy.unverified(), download);
    this.#verifications.keep(name, statSync(pin), verified);
  }

  /** One query at a time works on a copy, so that the next finds there what the last has fetched. */
  async #inTurn(name: string, work: () => Promise<void>): Promise<void> {
    const turn = this.#turns.get(name) ?? new Mutex();
    this.#turns.set(name, turn);
    try {
      await turn.runExclusive(work);
    } finally {
      if (!turn.isLocked()) this.#turns.delete(name);
    }
  }

  #openPins(connection: Connection): string {
    const pins = this.#folder.openPins();
    connection.defer(() => rmSync(pins, { recursive: true, force: true }));
    return pins;
  }

  async #onDisk<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw diskError(error, `use the cache in ${this.dir}`);
    }
  }
}

/** Enough of `path` to recognise the file in a message of DuckDB's. */
function plainName(path: Path): string {
  return path.slice(-150).replaceAll(/[^\w.-]/g, '_');
}
