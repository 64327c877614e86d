import fs from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { type Content, hasErrno, readContent, sizeOf, splitRange } from '@varve/fs-core';

const CHUNK_BYTES = 4 * 1024 * 1024;

// A commit is a chain of short calls, which take far less time on bare descriptors than on a `FileHandle`.
const [open, writeAll, fsync] = [promisify(fs.open), promisify(fs.writeFile), promisify(fs.fsync)];

/** Makes a file that must be new, and flushes it. */
export function writeFlushed(file: string, content: Content): Promise<void> {
  return flush(file, 'wx', async (descriptor) => {
    for (const range of splitRange(sizeOf(content), CHUNK_BYTES))
      await writeAll(descriptor, await readContent(content, range));
  });
}

/** Windows flushes only what is open for writing; elsewhere the file may be read-only. */
export function syncFile(file: string): Promise<void> {
  return flush(file, process.platform === 'win32' ? 'r+' : 'r');
}

/** Flushes the names in `folder`, or, if that has been pruned meanwhile, in the nearest one above it. */
export async function syncFolder(folder: string): Promise<void> {
  // Windows cannot open a folder; NTFS journals names by itself.
  if (process.platform === 'win32') return;
  try {
    await flush(folder, 'r');
  } catch (error) {
    if (hasErrno(error, 'ENOENT')) return syncFolder(dirname(folder));
    // Some network file systems have no fsync for folders.
    if (!hasErrno(error, 'EINVAL', 'ENOTSUP')) throw error;
  }
}

async function flush(path: string, flags: string, fill?: (descriptor: number) => Promise<void>): Promise<void> {
  const descriptor = await open(path, flags);
  try {
    await fill?.(descriptor);
    await fsync(descriptor);
  } finally {
    // After a flush, this has nothing to wait for.
    fs.closeSync(descriptor);
  }
}
