import { link, open, rename, stat, unlink } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  allDone,
  type ByteRange,
  type Capabilities,
  checkFilePath,
  checkPath,
  checkRange,
  type Content,
  diskError,
  fileExists,
  type FileInfo,
  fileNotFound,
  type FileSystem,
  foreignOrigin,
  hasErrno,
  mapParallel,
  messageOf,
  type Path,
  readLocalFile,
  VarveError,
  type WriteMode,
} from '@varve/fs-core';
import { EarlyFiles } from './early-files.js';
import { syncFolder } from './flush.js';
import { Folders } from './folders.js';
import { isAbsent, listFiles, statFile } from './listing.js';
import { discard, stageContent, stageCopy, tempBeside } from './staging.js';

const CALLS_AT_ONCE = 8;
/** A file of up to this size is copied through memory, which takes fewer calls. */
const SMALL_COPY_BYTES = 2 ** 16;

/** Files below a folder. A file is written under a hidden name, flushed, and only then linked or renamed into place. */
export class LocalFileSystem implements FileSystem {
  readonly capabilities: Capabilities = { exclusiveCreate: true, append: true, rename: true };
  private readonly root: string;
  private readonly folders: Folders;
  private readonly early: EarlyFiles;

  constructor(root: string) {
    this.root = root;
    this.folders = new Folders(root);
    this.early = new EarlyFiles(this.folders);
  }

  url(path: Path): string {
    return pathToFileURL(this.localPath(path)).href;
  }

  localPath(path: Path): string {
    // On Windows a backslash would start another name, which could be "..".
    checkPath(path.replaceAll(sep, '/'));
    return join(this.root, path);
  }

  async read(path: Path, range?: ByteRange): Promise<Uint8Array> {
    const file = this.localPath(path);
    checkRange(range);
    try {
      return await readLocalFile(file, range);
    } catch (error) {
      throw isAbsent(error) ? fileNotFound(file, error) : diskError(error, `read ${file}`);
    }
  }

  async stat(path: Path): Promise<FileInfo | undefined> {
    this.localPath(path);
    return statFile(this.root, path);
  }

  async *list(dir: Path, options?: { readonly after?: Path }): AsyncGenerator<FileInfo> {
    this.localPath(dir);
    yield* listFiles(this.root, dir, options?.after);
  }

  async write(path: Path, content: Content, mode: WriteMode): Promise<void> {
    const file = this.fileAt(path);
    const temp = (await this.early.take(file, content)) ?? (await this.stage(file, (to) => stageContent(content, to)));
    await this.publish(temp, file, mode);
  }

  anticipate(path: Path, bytes: Uint8Array): () => Promise<void> {
    return this.early.stage(this.fileAt(path), bytes);
  }

  async append(path: Path, bytes: Uint8Array): Promise<void> {
    const file = this.fileAt(path);
    await this.change(file, async () => {
      const handle = await this.folders.within(dirname(file), () => open(file, 'a'));
      try {
        const { size } = await handle.stat();
        await handle.appendFile(bytes).catch(async (error: unknown) => {
          await handle.truncate(size);
          throw error;
        });
        await confirm(file, handle.sync());
      } finally {
        await handle.close();
      }
    });
  }

  async rename(from: Path, to: Path): Promise<void> {
    const [source, target] = [this.fileAt(from), this.fileAt(to)];
    const moved = await this.stat(from);
    if (!moved) throw fileNotFound(source);
    if (source === target) return;
    await this.change(target, async () => {
      await this.folders.within(dirname(target), () => rename(source, target));
      // Between two links to one file, the system call succeeds and does nothing.
      if ((await this.stat(from))?.revision === moved.revision) await unlink(source);
    });
    if (dirname(source) !== dirname(target)) await this.tidy(dirname(source));
  }

  async copy(from: Path, to: Path, origin: FileSystem = this): Promise<void> {
    const [source, target] = [origin.localPath(from), this.fileAt(to)];
    if (source === undefined) throw foreignOrigin(origin.url(from));
    const original = await origin.stat(from);
    if (!original) throw fileNotFound(source);
    if (original.size <= SMALL_COPY_BYTES) return this.write(to, await origin.read(from), 'replace');
    await this.publish(await this.stage(target, (temp) => stageCopy(source, temp)), target, 'replace');
  }

  async delete(paths: readonly Path[]): Promise<void> {
    const files = paths.map((path) => this.fileAt(path));
    const changed = new Set<string>();
    await mapParallel(files, CALLS_AT_ONCE, async (file) => {
      try {
        await unlink(file);
        changed.add(dirname(file));
      } catch (error) {
        if (!isAbsent(error)) throw diskError(error, `delete ${file}`);
      }
    });
    await mapParallel([...changed], CALLS_AT_ONCE, (folder) => this.tidy(folder));
  }

  private fileAt(path: Path): string {
    return this.localPath(checkFilePath(path));
  }

  /** Has `fill` make a hidden file in the folder of `file`, and returns its name. */
  private async stage(file: string, fill: (temp: string) => Promise<void>): Promise<string> {
    const temp = tempBeside(file);
    await this.folders.within(dirname(file), () => fill(temp)).catch((error: unknown) => this.fail(file, error, temp));
    return temp;
  }

  private async publish(temp: string, file: string, mode: WriteMode): Promise<void> {
    const naming = mode === 'create' ? linkIfAbsent(temp, file) : rename(temp, file);
    await naming.catch((error: unknown) => this.fail(file, error, temp));
    // Even a rename leaves `temp`, if the two names were links to one file.
    await allDone([confirm(file, this.folders.persist(dirname(file))), discard(temp)]);
  }

  /** Runs `apply`, which gives `file` its name, and makes that durable. */
  private async change(file: string, apply: () => Promise<void>): Promise<void> {
    await apply().catch((error: unknown) => this.fail(file, error));
    await confirm(file, this.folders.persist(dirname(file)));
  }

  /** A failure leaves no hidden file and no empty folder behind. */
  private async fail(file: string, error: unknown, temp?: string): Promise<never> {
    if (temp !== undefined) await discard(temp);
    await this.folders.prune(dirname(file));
    throw diskError(error, `write ${file}`);
  }

  /** Follows the removal of files from `folder`. */
  private async tidy(folder: string): Promise<void> {
    await this.folders.prune(folder);
    await confirm(folder, syncFolder(folder));
  }
}

async function linkIfAbsent(temp: string, file: string): Promise<void> {
  try {
    await link(temp, file);
  } catch (cause) {
    if (hasErrno(cause, 'EEXIST')) {
      if (!(await stat(file).catch(() => undefined))?.isDirectory()) throw fileExists(file, cause);
      throw new VarveError('INVALID_ARGUMENT', `${file} is a folder. Choose another name for the file.`, { cause });
    }
    if (!hasErrno(cause, 'EPERM', 'ENOTSUP', 'ENOSYS')) throw cause;
    const message = `The disk of ${file} has no hard links, which a safe commit needs. Use another disk.`;
    throw new VarveError('UNSUPPORTED', message, { cause });
  }
}

/** Waits for the flush of a change that others can already see, so its failure must not read as "did not happen". */
async function confirm(path: string, flushed: Promise<void>): Promise<void> {
  try {
    await flushed;
  } catch (cause) {
    const message = `${path} was changed, but the disk did not confirm it (${messageOf(cause)}). Check the disk.`;
    throw new VarveError('OUTCOME_UNKNOWN', message, { cause });
  }
}
