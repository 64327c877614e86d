import fs from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { promisify } from 'node:util';
import { type ErrorCode, messageOf, VarveError } from './errors.js';
import type { ByteRange, ByteSource } from './file-system.js';
import { withDescriptor } from './shared-descriptors.js';

/** One system call reads less than 2 GiB. */
const LONGEST_READ = 2 ** 30;
/** A range of up to this size is read without a look at the file's size. */
const SHORT_READ = 2 ** 16;

// A bare descriptor costs half as much as a `FileHandle`, and a look-up by key makes many short reads.
const [read, fstat] = [promisify(fs.read), promisify(fs.fstat)];

const MEANINGS: readonly [errnos: string[], code: ErrorCode, explanation: string][] = [
  [['ENOENT'], 'NOT_FOUND', 'it does not exist. Check the path.'],
  [['ENOSPC', 'EDQUOT'], 'STORAGE_FULL', 'the disk is full. Free some space and try again.'],
  [['EFBIG'], 'STORAGE_FULL', 'the file is larger than this disk or process allows. Raise the limit.'],
  [['EACCES', 'EPERM', 'EROFS'], 'PERMISSION_DENIED', 'permission is denied. Check the owner and mode of its folder.'],
  [['ENAMETOOLONG'], 'INVALID_ARGUMENT', 'the name is too long. Choose a shorter one.'],
  [['ENOTDIR', 'EISDIR'], 'INVALID_ARGUMENT', 'the path takes a file for a folder, or the reverse. Choose another.'],
  [['EMFILE', 'ENFILE'], 'STORAGE_FAILED', 'too many files are open. Raise the limit with "ulimit -n".'],
];

/** Whether `error` comes from the operating system with one of `errnos`, such as `ENOENT`. */
export function hasErrno(error: unknown, ...errnos: string[]): boolean {
  return error instanceof Error && errnos.includes((error as NodeJS.ErrnoException).code ?? '');
}

/** The `VarveError` for a failure of `node:fs`. `action` completes "Could not", as in `write /data/a`. */
export function diskError(cause: unknown, action: string): VarveError {
  if (cause instanceof VarveError) return cause;
  const [, code, explanation] = MEANINGS.find(([errnos]) => hasErrno(cause, ...errnos)) ?? [
    [],
    'STORAGE_FAILED',
    `${messageOf(cause)}. Check the disk.`,
  ];
  return new VarveError(code, `Could not ${action}: ${explanation}`, { cause });
}

/** The file, or `range` of it cut short at its end, in `spare` if it fits there. Rejects as `node:fs` does. */
export function readLocalFile(file: string, range?: ByteRange, spare?: Uint8Array): Promise<Uint8Array> {
  return withDescriptor(file, async (descriptor) => {
    const { start = 0, end = Infinity } = range ?? {};
    const size =
      end > start && end - start <= SHORT_READ ? end - start : await sizeWithin(file, descriptor, start, end);
    const bytes = spare && spare.length >= size ? spare.subarray(0, size) : Buffer.allocUnsafe(size);
    let filled = 0;
    while (filled < bytes.length) {
      const length = Math.min(bytes.length - filled, LONGEST_READ);
      const { bytesRead } = await read(descriptor, bytes, filled, length, start + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
    return bytes.subarray(0, filled);
  });
}

async function sizeWithin(file: string, descriptor: number, start: number, end: number): Promise<number> {
  const stats = await fstat(descriptor);
  if (stats.isDirectory()) throw Object.assign(new Error(`${file} is a folder`), { code: 'EISDIR' });
  return Math.max(0, Math.min(end, stats.size) - start);
}

/**
 * A local file as content to write. It holds no descriptor, so there is nothing to close. A backend may link the file:
 * afterwards it can be deleted, but must never be changed.
 */
export async function fileSource(localPath: string): Promise<ByteSource> {
  const fail = (cause: unknown): never => {
    throw diskError(cause, `read ${localPath}`);
  };
  const localFile = await realpath(localPath).catch(fail);
  const stats = await stat(localFile).catch(fail);
  if (!stats.isFile()) throw new VarveError('INVALID_ARGUMENT', `${localPath} is not a file. Name a regular file.`);
  return { size: stats.size, localFile, read: (range, spare) => readLocalFile(localFile, range, spare).catch(fail) };
}
