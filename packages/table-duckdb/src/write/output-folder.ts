import { randomUUID } from 'node:crypto';
import { open, readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { footerLength, TRAILER_BYTES } from '@varve/engine';
import { diskError, hasErrno, readLocalFile, type FileSystem } from '@varve/fs-core';

/** The folder that a COPY fills. DuckDB says nothing until it is done, so finished files are known by their footers. */
export class OutputFolder {
  /** Goes into each footer, so that a value that looks like the end of a Parquet file is never taken for one. */
  readonly #mark = randomUUID();

  constructor(readonly path: string) {}

  /** The option that makes a COPY put the mark in its footers. */
  get clause(): string {
    return `KV_METADATA {'varve.write': '${this.#mark}'}`;
  }

  /** The number that DuckDB gave a file, unless it is in a partition's folder. */
  numberOf(file: string): number | undefined {
    const digits = dirname(file) === this.path ? /^data_(\d+)\.parquet$/.exec(basename(file))?.[1] : undefined;
    return digits === undefined ? undefined : Number(digits);
  }

  /** The numbered files that will not change again. Never rejects: a fault that lasts is met when the COPY has ended. */
  async finishedFiles(): Promise<{ path: string; bytes: number }[]> {
    const files: { path: string; bytes: number }[] = [];
    for (const path of await this.#numberedFiles()) {
      const bytes = await this.#finalSize(path).catch(() => undefined);
      if (bytes !== undefined) files.push({ path, bytes });
    }
    return files;
  }

  /**
   * A store on the same disk links a file and then waits for the disk. For one, this flushes what the numbered files hold so far, so that
   * the disk works while the rest is encoded. The system tells of a failed flush only once, so that must fail the write.
   */
  async flushFor(store: FileSystem): Promise<void> {
    if (!(await this.#sharesDiskWith(store))) return;
    for (const path of await this.#numberedFiles()) {
      try {
        const handle = await open(path, 'r+');
        await handle.datasync().finally(() => handle.close());
      } catch (cause) {
        // Windows does not share a file that is being written.
        if (!hasErrno(cause, 'ENOENT', 'EBUSY')) throw diskError(cause, `flush ${path}`);
      }
    }
  }

  async #sharesDiskWith(store: FileSystem): Promise<boolean> {
    const root = store.localPath('');
    if (root === undefined) return false;
    const [own, other] = await Promise.all([this.path, root].map((folder) => stat(folder).catch(() => undefined)));
    return own !== undefined && own.dev === other?.dev;
  }

  async #numberedFiles(): Promise<string[]> {
    const paths = (await readdir(this.path).catch(() => [])).map((name) => join(this.path, name));
    return paths.filter((file) => this.numberOf(file) !== undefined);
  }

  async #finalSize(file: string): Promise<number | undefined> {
    const { size } = await stat(file);
    const tail = async (bytes: number): Promise<Buffer> =>
      Buffer.from(await readLocalFile(file, { start: Math.max(0, size - bytes), end: size }));
    const footer = footerLength(await tail(TRAILER_BYTES), size);
    return footer !== undefined && (await tail(footer + TRAILER_BYTES)).includes(this.#mark) ? size : undefined;
  }
}
