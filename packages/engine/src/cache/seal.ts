import { statSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { diskError, readContent, type ByteSource } from '@varve/fs-core';
import type { StoredFile } from '@varve/table-model';
import { localSource, writeAt } from './disk.js';
import { footerLength, TRAILER_BYTES } from './footer.js';
import { joinChecksums } from './join-checksums.js';
import { lengthOf } from './ranges.js';
import { checksumsOf, Stretches } from './stretches.js';

/** A file of up to this size is always read whole, since a second request would cost more than the bytes it saves. */
export const SMALL_FILE = 64 * 1024;

/** A file's size and checksums, as a commit records them. */
export type Seal = Omit<StoredFile, 'name'>;

/** Puts checksums into a Parquet file that DuckDB has finished, unless it is small. Do this once, and then store it. */
export async function sealFile(localFile: string): Promise<Seal> {
  try {
    const source = localSource(localFile, statSync(localFile).size);
    if (source.size > SMALL_FILE) return await insertChecksums(localFile, source.size);
    return { bytes: source.size, checksum: crc32(await readContent(source)) };
  } catch (cause) {
    throw diskError(cause, `add checksums to ${localFile}`);
  }
}

/** Throws an error with no code if the file is not Parquet. */
export async function insertChecksums(localFile: string, size: number): Promise<Seal> {
  const { dataEnd, dataChecksum, tail } = await survey(localSource(localFile, size));
  await writeAt(localFile, [{ at: dataEnd, bytes: tail }]);
  return {
    bytes: dataEnd + tail.length,
    checksum: crc32(tail, dataChecksum),
    tail: { bytes: tail.length, checksum: crc32(tail) },
  };
}

/** The checksum of a Parquet file that cannot be changed, and the tail to store beside it unless it is small. */
export async function separateTail(source: ByteSource): Promise<{ checksum: number; tail?: Uint8Array }> {
  if (source.size <= SMALL_FILE) return { checksum: crc32(await readContent(source)) };
  const { dataChecksum, ending, tail } = await survey(source);
  return { checksum: crc32(ending, dataChecksum), tail };
}

/** Reads a file that has no checksums, each byte once. */
async function survey(
  source: ByteSource,
): Promise<{ dataEnd: number; dataChecksum: number; ending: Buffer; tail: Buffer }> {
  const { size } = source;
  const last = async (bytes: number): Promise<Buffer> =>
    Buffer.from(await readContent(source, { start: Math.max(0, size - bytes), end: size }));
  const footerBytes = footerLength(await last(TRAILER_BYTES), size);
  if (footerBytes === undefined) throw new Error('it does not end in a plain Parquet footer');
  const ending = await last(footerBytes + TRAILER_BYTES);
  const stretches = new Stretches(ending, size - ending.length);
  const read: ByteSource['read'] = (range, spare) => readContent(source, range, spare);
  const sums = await checksumsOf({ ...source, read }, stretches.all);
  const dataChecksum = stretches.all.reduce((sum, part) => joinChecksums(sum, sums[part.index]!, lengthOf([part])), 0);
  return { dataEnd: stretches.dataEnd, dataChecksum, ending, tail: stretches.tail(sums, ending) };
}
