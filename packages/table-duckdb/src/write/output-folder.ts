import { randomUUID } from 'node:crypto';
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { EarlyFlush, footerLength, TRAILER_BYTES } from '@varve/engine';
import { readLocalFile, type FileSystem } from '@varve/fs-core';

/** The folder that a COPY fills. DuckDB says nothing until it is done, so finished files are known by their footers. */
export class OutputFolder {
  /** Goes into each footer, so that a value that looks like the end of a Parquet file is never taken for one. */
  readonly #mark = randomUUID();
  /** The files that `poll` has given out. */
  readonly #finished = new Set<string>();
  readonly #early: EarlyFlush;

  /** `store` is where the files will go. */
  constructor(
    readonly path: string,
    store?: FileSystem,
  ) {
    this.#early = new EarlyFlush(store);
  }

  /** The option that makes a COPY put the mark in its footers. */
  get clause(): string {
    return `KV_METADATA {'varve.write': '${this.#mark}'}`;
  }

  /** The number that DuckDB gave a file, unless it is in a partition's folder. */
  numberOf(file: string): number | undefined {
    const digits = dirname(file) === this.path ? /^data_(\d+)\.parquet$/.exec(basename(file))?.[1] : undefined;
    return digits === undefined ? undefined : Number(digits);
  }

  /** The numbered files that were finished since the last call. It also gives each file its early flush. */
  async poll(): Promise<{ path: string; bytes: number }[]> {
    const files: { path: string; bytes: number }[] = [];
    for (const name of await readdir(this.path).catch(() => [])) {
      const path = join(this.path, name);
      if (this.numberOf(path) === undefined || this.#finished.has(path)) continue;
      // A fault that lasts is met when the COPY has ended.
      const bytes = await this.#finalSize(path).catch(() => undefined);
      if (bytes !== undefined) files.push({ path, bytes });
      await this.#early.flush(path);
    }
    for (const { path } of files) this.#finished.add(path);
    return files;
  }

  async #finalSize(file: string): Promise<number | undefined> {
    const { size } = await stat(file);
    const tail = async (bytes: number): Promise<Buffer> =>
      Buffer.from(await readLocalFile(file, { start: Math.max(0, size - bytes), end: size }));
    const footer = footerLength(await tail(TRAILER_BYTES), size);
    return footer !== undefined && (await tail(footer + TRAILER_BYTES)).includes(this.#mark) ? size : undefined;
  }
}
