import { randomUUID } from 'node:crypto';
import type { Connection, RowSource } from '@varve/engine';
import {
  fileSource,
  hasCode,
  mapParallel,
  messageOf,
  splitRange,
  throwIfAborted,
  VarveError,
  type ByteSource,
  type FileSystem,
  type Path,
} from '@varve/fs-core';
import type { ExportOptions } from './options.js';
import { writeFiles, type Written } from './write-files.js';

/** A file in the root of `fs`, or without `file` that root itself. */
export interface ExportTarget {
  readonly fs: FileSystem;
  readonly file?: Path;
}

export interface Exported {
  readonly rows: number;
  readonly files: number;
}

const UPLOADS_AT_ONCE = 4;
const COMPARED_BYTES = 8 << 20;
/** The names that an export gives the files in a folder. No others are ever removed. */
const OWN_FILE = /^(?:[^/]*=[^/]*\/)*data_(?:[\da-f]{8}_)?\d+\.(?:parquet|[ct]sv|jsonl?|ndjson)(?:\.gz|\.zst)?$/;

/**
 * Writes the rows to `target`, which is touched only when all of them are in the scratch folder. `rowsOf` is not
 * called if the target is taken.
 */
export function exportRows(
  connection: Connection,
  rowsOf: () => Promise<RowSource>,
  { fs, file }: ExportTarget,
  options: ExportOptions,
): Promise<Exported> {
  const write = async (stem: string): Promise<Written> => writeFiles(connection, await rowsOf(), options, stem, fs);
  const { signal } = connection.call;
  return file === undefined
    ? toFolder(fs, write, options.overwrite, signal)
    : toFile(fs, file, write, options.overwrite);
}

type Write = (stem: string) => Promise<Written>;

async function toFile(fs: FileSystem, path: Path, write: Write, overwrite: boolean): Promise<Exported> {
  if (!overwrite && (await fs.stat(path))) throw taken(fs.url(path));
  for await (const _ of fs.list(path)) {
    throw new VarveError('INVALID_ARGUMENT', `${fs.url(path)} is a folder. Name a file, or end the name with "/".`);
  }
  const { rows, files } = await write('');
  const [localFile] = files.values();
  await (overwrite ? fs.write(path, await fileSource(localFile!), 'replace') : create(fs, path, localFile!));
  return { rows, files: 1 };
}

/** New files take new names and old ones go last, so a failure leaves the folder as it was. */
async function toFolder(fs: FileSystem, write: Write, overwrite: boolean, signal?: AbortSignal): Promise<Exported> {
  const old = await replaceableFiles(fs, overwrite);
  const { rows, files } = await write(old.length > 0 ? `data_${randomUUID().slice(0, 8)}_` : 'data_');
  const ours = new Set<Path>();
  try {
    await mapParallel([...files], UPLOADS_AT_ONCE, async ([path, localFile]) => {
      throwIfAborted(signal);
      ours.add(path);
      await create(fs, path, localFile).catch((error: unknown) => {
        if (hasCode(error, 'ALREADY_EXISTS')) ours.delete(path);
        throw error;
      });
    });
  } catch (error) {
    await fs.delete([...ours]).catch(() => Promise.reject(unfinished(fs, 'a part of the new files', error)));
    throw error;
  }
  await fs
    .delete(old)
    .catch((error: unknown) => Promise.reject(unfinished(fs, 'old files beside the new ones', error)));
  return { rows, files: files.size };
}

async function replaceableFiles(fs: FileSystem, overwrite: boolean): Promise<Path[]> {
  const paths: Path[] = [];
  for await (const { path } of fs.list('')) {
    if (path.split('/').at(-1)!.startsWith('.')) continue;
    if (!OWN_FILE.test(path)) {
      const message = `${fs.url('')} holds ${path}, which no export wrote. Choose an empty or new folder.`;
      throw new VarveError('ALREADY_EXISTS', message);
    }
    if (!overwrite) throw taken(fs.url(''));
    paths.push(path);
  }
  return paths;
}

/** In a store that has no put-if-absent, a file that appears during the upload itself is replaced. */
async function create(fs: FileSystem, path: Path, localFile: string): Promise<void> {
  const { exclusiveCreate } = fs.capabilities;
  if (!exclusiveCreate && (await fs.stat(path))) throw taken(fs.url(path));
  const source = await fileSource(localFile);
  await fs.write(path, source, exclusiveCreate ? 'create' : 'replace').catch(async (error: unknown) => {
    // An upload whose reply was lost meets its own file when it is sent again.
    if (!hasCode(error, 'ALREADY_EXISTS') || !(await holds(fs, path, source))) throw error;
  });
}

async function holds(fs: FileSystem, path: Path, source: ByteSource): Promise<boolean> {
  if ((await fs.stat(path))?.size !== source.size) return false;
  for (const range of splitRange(source.size, COMPARED_BYTES))
    if (Buffer.compare(await fs.read(path, range), await source.read(range)) !== 0) return false;
  return true;
}

function taken(url: string): VarveError {
  return new VarveError('ALREADY_EXISTS', `${url} already exists. Choose another name, or add the option OVERWRITE.`);
}

function unfinished(fs: FileSystem, remains: string, cause: unknown): VarveError {
  const message = `The export failed, and may have left ${remains} in ${fs.url('')}. Run it again with OVERWRITE.`;
  return new VarveError('OUTCOME_UNKNOWN', `${message} ${messageOf(cause)}`, { cause });
}
