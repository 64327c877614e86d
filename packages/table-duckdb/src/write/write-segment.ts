import { rm } from 'node:fs/promises';
import { sealFile, type Connection, type LocalFiles } from '@varve/engine';
import { diskError, mapParallel, throwIfAborted, VarveError } from '@varve/fs-core';
import type { TableStorage } from '@varve/table-core';
import type { NewSegment, Schema, StoredFile } from '@varve/table-model';
import { encodeInto, type SegmentOptions } from './encode-segment.js';
import { meanwhile } from './meanwhile.js';
import { OutputFolder } from './output-folder.js';
import { entryOf, finishSegment, partName, storeFile, uploadsAtOnce, type SegmentIdentity } from './store-segment.js';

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
  const folder = new OutputFolder(connection.scratchPath());
  /** With the size that each file had before it was sealed. */
  const stored = new Map<string, { readonly result: StoredFile; readonly bytes: number }>();
  async function store(localFile: string, bytes: number, part: number): Promise<void> {
    throwIfAborted(connection.call.signal);
    const path = storage.layout.segmentFile(options, { name: partName(part) });
    const result = await storeFile(storage.backend.fs, localFiles, path, {
      localFile,
      seal: await sealFile(localFile),
    });
    stored.set(localFile, { result, bytes });
    await rm(localFile).catch((cause: unknown) => Promise.reject(diskError(cause, `remove ${localFile}`)));
  }

  const encoding = encodeInto(folder, connection, schema, conformedSql, options);
  const files = await meanwhile(connection, encoding, async () => {
    await folder.flushFor(storage.backend.fs);
    const finished = await folder.finishedFiles();
    await mapParallel(finished, uploadsAtOnce(finished), ({ path, bytes }) =>
      store(path, bytes, folder.numberOf(path)!),
    );
    return finished.length > 0;
  });

  let done = 0;
  const entries = await mapParallel(files, uploadsAtOnce(files), async (file, index) => {
    const { localFile } = file;
    if (!stored.has(localFile)) await store(localFile, file.bytes, folder.numberOf(localFile) ?? index);
    const { result, bytes } = stored.get(localFile)!;
    if (bytes !== file.bytes) {
      const message = `${file.localFile} changed while it was stored. Keep other programs out of the scratch folder.`;
      throw new VarveError('STORAGE_FAILED', message);
    }
    if (files.length > 1) connection.call.onProgress?.({ phase: 'storing', fraction: ++done / files.length });
    return entryOf(result, file);
  });
  return finishSegment(storage, schema, entries, options);
}
