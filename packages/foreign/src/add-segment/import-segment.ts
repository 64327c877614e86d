import { separateTail, type Connection, type LocalFiles } from '@varve/engine';
import { hasCode, mapParallel, throwIfAborted, VarveError, type ByteSource } from '@varve/fs-core';
import { checksum, type TableStorage } from '@varve/table-core';
import {
  finishSegment,
  partName,
  storeSegment,
  filesAtOnce,
  type SegmentIdentity,
  type SegmentOptions,
} from '@varve/table-duckdb';
import type { NewSegment, Schema, StoredFile } from '@varve/table-model';
import { checkMapKeys, int96Type, mapColumns } from '../files/exact-reading.js';
import { blameFile } from '../files/shapes.js';
import { readyFiles } from './footers.js';
import { fetchInputs, surveyInputs, type ImportedFile, type ImportSource } from './inputs.js';
import { checkColumns, rewriteFiles, type LocalInput } from './rewrite.js';

/** `segment` is `undefined` if the files have no rows. */
export type ImportedSegment = { readonly segment: NewSegment | undefined } & (
  | { readonly method: 'copied' }
  /** `reason` names a file and what kept it from being copied, and can follow "because". */
  | { readonly method: 'rewritten'; readonly reason: string }
);

/**
 * Stores other programs' Parquet files as a segment, matching columns by name. They are copied undecoded if their footers
 * show that they are already what the table would write, and rewritten otherwise. The originals are only read.
 *
 * A mismatch is `SCHEMA_MISMATCH`, before anything is stored. After another failure the caller deletes the segment's folder.
 */
export async function importSegment(
  connection: Connection,
  storage: TableStorage,
  localFiles: LocalFiles,
  schema: Schema,
  source: ImportSource,
  options: SegmentIdentity & SegmentOptions,
): Promise<ImportedSegment> {
  const { signal, onProgress } = connection.call;
  const inputs = await surveyInputs(connection, localFiles, source);
  if (inputs.length === 0) {
    const url = source.origin.url(source.folder ?? '');
    const message = `There are no Parquet files in ${url}. Give the path of their folder, not a file or a pattern.`;
    throw new VarveError('NOT_FOUND', message);
  }
  await checkColumns(connection, schema, inputs);
  await checkMaps(connection, localFiles, source, inputs);
  const ready = await readyFiles(connection, schema, inputs);
  if (typeof ready === 'string') {
    const paths = await fetchInputs(
      connection,
      localFiles,
      source.origin,
      inputs.map(({ info }) => info),
    );
    const locals: LocalInput[] = [];
    for (const [index, input] of inputs.entries()) {
      const path = paths[index]!;
      locals.push([
        input,
        path,
        await int96Type(connection, { ...input, path }).catch(blameFile({ ...input, localPath: path })),
      ]);
    }
    const encoded = await rewriteFiles(connection, schema, locals, options);
    const segment = await storeSegment(storage, localFiles, encoded, { ...options, signal });
    return { segment, method: 'rewritten', reason: ready };
  }
  let done = 0;
  const limit = filesAtOnce(inputs.map(({ info }) => ({ bytes: info.size })));
  const entries = await mapParallel(ready, limit, async ({ input, bounds, ...contents }, index) => {
    throwIfAborted(signal);
    const stored = await copyFile(storage, source, input, options, partName(index));
    onProgress?.({ phase: 'copying', fraction: ++done / ready.length });
    return { file: { ...stored, ...contents }, bounds };
  });
  return { segment: await finishSegment(storage, schema, entries, options), method: 'copied' };
}

/** No footer shows whether the keys of a map are unique, so the columns with maps are decoded even for a copy. */
async function checkMaps(
  connection: Connection,
  localFiles: LocalFiles,
  { origin }: ImportSource,
  inputs: readonly ImportedFile[],
): Promise<void> {
  for (const input of inputs) {
    const columns = mapColumns(input.shape);
    if (columns.length === 0) continue;
    const path = (await fetchInputs(connection, localFiles, origin, [input.info], columns))[0]!;
    await checkMapKeys(connection, { ...input, path }).catch((cause: unknown) => {
      if (hasCode(cause, 'BAD_VALUE')) throw new VarveError('SCHEMA_MISMATCH', cause.message, { cause });
      blameFile({ url: input.url, localPath: path })(cause);
    });
  }
}

async function copyFile(
  { backend: { fs }, layout }: TableStorage,
  { origin, sameStore }: ImportSource,
  { info, url }: ImportedFile,
  segment: SegmentIdentity,
  name: string,
): Promise<StoredFile> {
  const path = layout.segmentFile(segment, { name });
  const content: ByteSource = { size: info.size, read: (range) => origin.read(info.path, range) };
  await (sameStore ? fs.copy(info.path, path, origin) : fs.write(path, content, 'replace'));
  // The rows, bounds and checksums describe the copy only if the original has stayed the same since its footer was read.
  const sums = await separateTail(content).finally(async () => {
    if ((await origin.stat(info.path))?.revision === info.revision) return;
    const message = `${url} changed while it was copied. Wait for its writer to finish, and try again.`;
    throw new VarveError('BAD_FILE', message);
  });
  const file = { name, bytes: info.size, checksum: sums.checksum };
  if (!sums.tail) return file;
  const tail = { name: `${name}.tail`, bytes: sums.tail.length, checksum: checksum(sums.tail) };
  await fs.write(layout.segmentFile(segment, tail), sums.tail, 'replace');
  return { ...file, tail };
}
