import { sealFile, type Connection, type LocalFiles } from '@varve/engine';
import type { FileSystem, Path } from '@varve/fs-core';
import type { StoredFile } from '@varve/table-model';
import { copyToFile, type ParquetOptions } from './copy.js';
import { storeFile } from './store-segment.js';

export interface PlainParquetOptions extends ParquetOptions {
  /** The value of COPY's FIELD_IDS option, as `fieldIds` gives it. */
  readonly fieldIds?: string;
}

/** Stores the rows of `sql` as one file, in their order and under their own names, even if there are none. */
export async function writeParquet(
  connection: Connection,
  fs: FileSystem,
  localFiles: LocalFiles,
  path: Path,
  sql: string,
  options: PlainParquetOptions = {},
): Promise<StoredFile & { readonly rows: number }> {
  const localFile = connection.scratchPath('.parquet');
  const clauses = options.fieldIds === undefined ? [] : [`FIELD_IDS ${options.fieldIds}`];
  const rows = await copyToFile(connection, sql, localFile, options, clauses);
  const seal = await sealFile(localFile);
  return { ...(await storeFile(fs, localFiles, path, { localFile, seal })), rows };
}
