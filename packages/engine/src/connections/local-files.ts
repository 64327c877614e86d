import type { FileSystem, Path } from '@varve/fs-core';
import type { StoredFile } from '@varve/table-model';
import type { Connection } from './connection.js';

/** The positions in a file from `start` up to, but without, `end`. */
export interface RowRange {
  readonly start: number;
  readonly end: number;
}

export interface ParquetRequest {
  readonly path: Path;
  readonly size: number;
  /** The CRC-32 of the whole file, if it is known. */
  readonly checksum?: number;
  /** The checksums of the file's stretches, and its footer: the end of the file itself, or all of the file at `path`. */
  readonly tail?: { readonly path?: Path; readonly bytes: number; readonly checksum: number };
  /** Needed only for a file that can change. Varve's own never do. */
  readonly revision?: string;
  /** With `revision`: tells apart the files of two stores that count their revisions alike. */
  readonly modifiedAt?: number;
  /** The top-level columns that will be read, by their names in the file. Absent means all; none means the footer. */
  readonly columns?: readonly string[];
  /** The only rows that will be read, by a condition on `file_row_number`. Absent means all. */
  readonly rows?: readonly RowRange[];
}

/** The request for all of a file that Varve stored at `path`, with all that is needed to verify it. */
export function requestFor(path: Path, { bytes, checksum, tail }: Omit<StoredFile, 'name'>): ParquetRequest {
  if (tail?.name === undefined) return { path, size: bytes, checksum, tail };
  return { path, size: bytes, checksum, tail: { ...tail, path: path.slice(0, path.lastIndexOf('/') + 1) + tail.name } };
}

const readOnly = new WeakSet<Connection>();

/** Promises that nothing will be stored of what `connection` reads, so that bytes verified earlier are not verified again. */
export function markReadOnly(connection: Connection): void {
  readOnly.add(connection);
}

/** A connection that may write relies on no earlier verification, since it would make damage permanent. */
export function mayWrite(connection: Connection): boolean {
  return !readOnly.has(connection);
}

/** Gives DuckDB, which reads only local files, the Parquet files of any backend. */
export interface LocalFiles {
  /**
   * A local path for each request, in order, from which its columns and rows can be read until `connection` ends. Those
   * bytes have been verified as far as the request has checksums for them. Rejects `CORRUPT` if a file is damaged.
   */
  fetch(connection: Connection, fs: FileSystem, requests: readonly ParquetRequest[]): Promise<string[]>;

  /** Offers the original of a file that was just stored, as a local path or as bytes, to save fetching it. Never rejects. */
  remember(fs: FileSystem, file: ParquetRequest, original: string | Uint8Array): Promise<void>;

  /** Removes what is held of every file below `dir`. */
  forget(fs: FileSystem, dir: Path): Promise<void>;
}
