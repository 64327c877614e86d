import { hasCode, listAll, mapParallel, readIfExists, type FileSystem, type Path } from '@varve/fs-core';
import type { TableStorage } from '@varve/table-core';
import { fileIn, filesOfSnapshot, padVersion, type Snapshot } from '@varve/table-model';
import { encodeActions } from '../format/commit.js';
import type { ViewFile } from '../format/files.js';
import { isInline, VECTOR_FOLDER, vectorPath } from '../format/vectors.js';

export interface LogFile {
  readonly path: Path;
  readonly size: number;
  readonly version: number;
  /** False for a checkpoint, and for a file that another engine has added. */
  readonly isCommit: boolean;
}

const PARALLEL_COPIES = 16;

/** The view's files: the log, and the copies of large deletion vectors. */
export class LogStore {
  readonly #fs: FileSystem;
  readonly #root: Path;
  readonly #folder: Path;
  readonly #pointer: Path;

  constructor({ backend, layout }: TableStorage) {
    this.#fs = backend.fs;
    this.#root = layout.root;
    this.#folder = `${layout.root}/_delta_log`;
    this.#pointer = `${this.#folder}/_last_checkpoint`;
  }

  commitPath(version: number): Path {
    return `${this.#folder}/${padVersion(version)}.json`;
  }

  checkpointPath(version: number): Path {
    return `${this.#folder}/${padVersion(version)}.checkpoint.parquet`;
  }

  async has(path: Path): Promise<boolean> {
    return (await this.#fs.stat(path)) !== undefined;
  }

  /** The files of version `from` and later, oldest first. */
  async *list(from = 0): AsyncGenerator<LogFile> {
    for await (const { path, size } of this.#fs.list(this.#folder, { after: `${this.#folder}/${padVersion(from)}` })) {
      const [, digits, kind] = /^(\d{20})\.(.*)$/.exec(path.slice(this.#folder.length + 1)) ?? [];
      if (digits) yield { path, size, version: Number(digits), isCommit: kind === 'json' };
    }
  }

  async listAll(): Promise<LogFile[]> {
    const files: LogFile[] = [];
    for await (const file of this.list()) files.push(file);
    return files;
  }

  /** The newest version from `from` on, or -1. */
  async newest(from: number): Promise<number> {
    let newest = -1;
    for await (const { version, isCommit } of this.list(from)) if (isCommit) newest = version;
    return newest;
  }

  readCommit(version: number): Promise<Uint8Array | undefined> {
    return readIfExists(this.#fs, this.commitPath(version));
  }

  /** Writes a version unless the log has it already, in which case it returns the file that is there. */
  async putCommit(version: number, bytes: Uint8Array): Promise<Uint8Array | undefined> {
    const { exclusiveCreate } = this.#fs.capabilities;
    const found = exclusiveCreate ? undefined : await this.readCommit(version);
    if (found) return found;
    try {
      await this.#fs.write(this.commitPath(version), bytes, exclusiveCreate ? 'create' : 'replace');
      return undefined;
    } catch (error) {
      if (!hasCode(error, 'ALREADY_EXISTS')) throw error;
      return this.readCommit(version);
    }
  }

  get anticipates(): boolean {
    return this.#fs.anticipate !== undefined;
  }

  /** As `FileSystem.anticipate`, for a version that `putCommit` may be given. */
  anticipate(version: number, bytes: Uint8Array): (() => Promise<void>) | undefined {
    return this.#fs.anticipate?.(this.commitPath(version), bytes);
  }

  /** Tells readers where to start their listing. They find any newer checkpoint from there. */
  pointTo(version: number, size: number): Promise<void> {
    return this.#fs.write(this.#pointer, encodeActions([{ version, size }]), 'replace');
  }

  /** The version that readers are pointed to, or -1. */
  async pointedTo(): Promise<number> {
    const text = new TextDecoder().decode(await readIfExists(this.#fs, this.#pointer));
    return Number(/"version":\s*(\d+)/.exec(text)?.[1] ?? -1);
  }

  deletePointer(): Promise<void> {
    return this.delete([this.#pointer]);
  }

  async delete(paths: readonly Path[]): Promise<void> {
    if (paths.length > 0) await this.#fs.delete(paths);
  }

  /** The deletion vectors of `files` that are not inline: each delete delta, and where its copy belongs. */
  vectorCopies(files: readonly ViewFile[]): { readonly from: Path; readonly to: Path }[] {
    return files
      .flatMap(({ segment, file: { deletes } }) => (deletes && !isInline(deletes) ? fileIn(segment, deletes).path : []))
      .map((path) => ({ from: `${this.#root}/${path}`, to: `${this.#root}/${vectorPath(path)}` }));
  }

  async copyVectors(files: readonly ViewFile[]): Promise<void> {
    await mapParallel(this.vectorCopies(files), PARALLEL_COPIES, ({ from, to }) => this.#fs.copy(from, to));
  }

  /** Deletes the copies of those of `paths`, from the table's folder, that are delete deltas. */
  deleteVectors(paths: readonly Path[]): Promise<void> {
    const deltas = paths.filter((path) => path.endsWith('.deletedelta'));
    return this.delete(deltas.map((path) => `${this.#root}/${vectorPath(path)}`));
  }

  /** Deletes the copies of deltas that the table no longer has. The snapshot is read after the listing, so it knows every listed copy. */
  async sweepVectors(newest: () => Promise<Snapshot | undefined>): Promise<void> {
    const copies = (await listAll(this.#fs, `${this.#root}/${VECTOR_FOLDER}`)).map(({ path }) => path);
    if (copies.length === 0) return;
    const head = await newest();
    const needed = new Set(head && filesOfSnapshot(head).map(({ path }) => `${this.#root}/${vectorPath(path)}`));
    await this.delete(copies.filter((path) => path.endsWith('.bin') && !needed.has(path)));
  }
}
