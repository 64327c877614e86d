import { rm } from 'node:fs/promises';
import { sealFile, type Connection, type LocalFiles } from '@varve/engine';
import { diskError } from '@varve/fs-core';
import type { TableStorage } from '@varve/table-core';
import type { NewSegment, Schema, StoredFile } from '@varve/table-model';
import type { SegmentOptions } from './copy-segment.js';
import { encodeFiles } from './encode-segment.js';
import { entryOf, finishSegment, partName, storeFile, type SegmentIdentity } from './store-segment.js';

/**
 * Encodes and stores a segment; `undefined` if there are no rows. Unless the table is partitioned, each file is uploaded
 * and leaves the scratch folder while later ones are written. When it rejects no upload is under way, and the caller
 * deletes the segment's folder.
 */
export async function writeSegment(
  connection: Connection,
  storage: TableStorage,
  localFiles: LocalFiles,
  schema: Schema,
  conformedSql: string,
  options: SegmentIdentity & SegmentOptions,
): Promise<NewSegment | undefined> {
  const { fs } = storage.backend;
  async function store(localFile: string, part: number): Promise<StoredFile> {
    const path = storage.layout.segmentFile(options, { name: partName(part) });
    const stored = await storeFile(fs, localFiles, path, { localFile, seal: await sealFile(localFile) });
    await rm(localFile).catch((cause: unknown) => Promise.reject(diskError(cause, `remove ${localFile}`)));
    return stored;
  }
  const files = await encodeFiles(connection, schema, conformedSql, {
    ...options,
    boundFor: fs,
    finish: store,
    onFinished: (fraction) => connection.call.onProgress?.({ phase: 'storing', fraction }),
  });
  const entries = files.map(({ file, result }) => entryOf(result, file));
  return finishSegment(storage, schema, entries, options);
}
