import { meanwhile, sealFile, type Connection, type Seal } from '@varve/engine';
import { mapParallel, throwIfAborted, VarveError } from '@varve/fs-core';
import { sumOf, type Schema } from '@varve/table-model';
import { copyInto, type SegmentOptions, type WrittenFile } from './copy-segment.js';
import { OutputFolder } from './output-folder.js';

/** A file that has its checksums. */
export interface EncodedFile extends WrittenFile {
  readonly seal: Seal;
}

/** A segment's data files in the scratch folder. They last until the connection ends, and can be stored more than once. */
export interface EncodedSegment {
  readonly schema: Schema;
  readonly rows: number;
  /** None is empty. */
  readonly files: readonly EncodedFile[];
}

/** What is done with each file once DuckDB has finished it. */
interface Finishing<Result> {
  readonly finish: (localFile: string, part: number) => Promise<Result>;
  readonly onFinished?: (fraction: number) => void;
}

/** An upload of a large file holds several of its parts in memory, so fewer of those run at once. */
const AT_ONCE = { small: 16, large: 2, largeBytes: 8 * 2 ** 20 };

/** Writes the rows of `conformedSql`, which has exactly the schema's columns, to scratch files. It touches no storage. */
export async function encodeSegment(
  connection: Connection,
  schema: Schema,
  conformedSql: string,
  options: SegmentOptions = {},
): Promise<EncodedSegment> {
  const written = await encodeFiles(connection, schema, conformedSql, { ...options, finish: sealFile });
  const files = written.map(({ file, result }) => ({ ...file, seal: result }));
  return { schema, rows: sumOf(files, ({ rows }) => rows), files };
}

/**
 * Writes scratch files and gives each to `finish`, with a number of its own. Unless the table is partitioned, that happens
 * while later ones are written. When it rejects, no call of `finish` is under way.
 */
export async function encodeFiles<Result>(
  connection: Connection,
  schema: Schema,
  conformedSql: string,
  { finish, onFinished, ...options }: SegmentOptions & Finishing<Result>,
): Promise<{ file: WrittenFile; result: Result }[]> {
  const folder = new OutputFolder(connection.scratchPath(), options.boundFor);
  const taken = new Map<string, { readonly result: Result; readonly bytes: number }>();
  async function take(localFile: string, bytes: number, part: number): Promise<void> {
    throwIfAborted(connection.call.signal);
    taken.set(localFile, { result: await finish(localFile, part), bytes });
  }

  const files = await meanwhile(connection, copyInto(folder, connection, schema, conformedSql, options), async () => {
    const finished = await folder.poll();
    await mapParallel(finished, filesAtOnce(finished), ({ path, bytes }) => take(path, bytes, folder.numberOf(path)!));
    return finished.length > 0;
  });

  let done = 0;
  return mapParallel(files, filesAtOnce(files), async (file, index) => {
    const { localFile } = file;
    if (!taken.has(localFile)) await take(localFile, file.bytes, folder.numberOf(localFile) ?? index);
    const { result, bytes } = taken.get(localFile)!;
    if (bytes !== file.bytes) {
      const message = `${localFile} changed while it was stored. Keep other programs out of the scratch folder.`;
      throw new VarveError('STORAGE_FAILED', message);
    }
    if (files.length > 1) onFinished?.(++done / files.length);
    return { file, result };
  });
}

export function filesAtOnce(files: readonly { readonly bytes: number }[]): number {
  return files.some(({ bytes }) => bytes > AT_ONCE.largeBytes) ? AT_ONCE.large : AT_ONCE.small;
}
