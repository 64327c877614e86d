import { requestFor, type LocalFiles } from '@varve/engine';
import { fileSource, mapParallel, throwIfAborted, type FileSystem, type Path } from '@varve/fs-core';
import { writeIndex, type TableStorage } from '@varve/table-core';
import {
  mergeBounds,
  type Bounds,
  type DataFile,
  type NewSegment,
  type Schema,
  type StoredFile,
} from '@varve/table-model';
import type { WrittenFile } from './copy-segment.js';
import { filesAtOnce, type EncodedFile, type EncodedSegment } from './encode-segment.js';

export type SegmentIdentity = Pick<NewSegment, 'uuid' | 'loadStart'>;

export interface SegmentEntry {
  readonly file: DataFile;
  readonly bounds: Bounds;
}

export function partName(index: number): string {
  return `part-${index}.parquet`;
}

/** Stores a sealed local file, which may then be deleted but never changed. */
export async function storeFile(
  fs: FileSystem,
  localFiles: LocalFiles,
  path: Path,
  { localFile, seal }: Pick<EncodedFile, 'localFile' | 'seal'>,
): Promise<StoredFile> {
  await fs.write(path, await fileSource(localFile), 'replace');
  await localFiles.remember(fs, requestFor(path, seal), localFile);
  return { name: path.slice(path.lastIndexOf('/') + 1), ...seal };
}

export function entryOf(stored: StoredFile, { rows, partition, bounds }: WrittenFile): SegmentEntry {
  return { file: { ...stored, rows, ...(partition && { partition }) }, bounds };
}

/** Completes a segment whose data files are stored, by writing its index if it needs one. */
export async function finishSegment(
  storage: TableStorage,
  schema: Schema,
  entries: readonly SegmentEntry[],
  { uuid, loadStart }: SegmentIdentity,
): Promise<NewSegment | undefined> {
  if (entries.length === 0) return undefined;
  const parts = entries.map(({ file, bounds }) => ({ rows: file.rows, bounds }));
  return {
    uuid,
    schemaId: schema.id,
    loadStart,
    files: entries.map(({ file }) => file),
    bounds: mergeBounds(schema, parts),
    ...(entries.length > 1 && { index: await writeIndex(storage, uuid, entries) }),
  };
}

/**
 * Stores the files and their index; `undefined` if there are no rows. When it rejects no upload is under way, and the
 * caller deletes the segment's folder.
 */
export async function storeSegment(
  storage: TableStorage,
  localFiles: LocalFiles,
  { schema, files }: EncodedSegment,
  identity: SegmentIdentity & { readonly signal?: AbortSignal },
): Promise<NewSegment | undefined> {
  const entries = await mapParallel(files, filesAtOnce(files), async (file, index) => {
    throwIfAborted(identity.signal);
    const path = storage.layout.segmentFile(identity, { name: partName(index) });
    return entryOf(await storeFile(storage.backend.fs, localFiles, path, file), file);
  });
  return finishSegment(storage, schema, entries, identity);
}
