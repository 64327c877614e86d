import { open, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { diskError, hasErrno, type FileSystem } from '@varve/fs-core';

/**
 * A store on the same disk takes a scratch file by linking it, and then waits for the disk. That wait is short if the file
 * was flushed while DuckDB wrote it. For any other store this does nothing.
 */
export class EarlyFlush {
  #isLinked: boolean | undefined;

  /** `store` is where the files will go. */
  constructor(private readonly store?: FileSystem) {}

  /** Flushes what `file` has so far, if it exists. The system tells of a failed flush only once, so that must fail the write. */
  async flush(file: string): Promise<void> {
    if (!(this.#isLinked ??= await this.#sharesDisk(dirname(file)))) return;
    try {
      const handle = await open(file, 'r+');
      await handle.datasync().finally(() => handle.close());
    } catch (cause) {
      // Windows does not share a file that is being written.
      if (!hasErrno(cause, 'ENOENT', 'EBUSY')) throw diskError(cause, `flush ${file}`);
    }
  }

  async #sharesDisk(scratch: string): Promise<boolean> {
    const root = this.store?.localPath('');
    if (root === undefined) return false;
    const [own, other] = await Promise.all([scratch, root].map(diskOf));
    return own !== undefined && own === other;
  }
}

/** A folder that is yet to be made will lie on the disk of the one above it. */
function diskOf(folder: string): Promise<number | undefined> {
  return stat(folder).then(
    ({ dev }) => dev,
    () => (dirname(folder) === folder ? undefined : diskOf(dirname(folder))),
  );
}
