/** A place below a file system's root: names joined by `/`, none empty, `.` or `..`. The root itself is `''`. */
export type Path = string;

/** Bytes `[start, end)`. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface FileInfo {
  readonly path: Path;
  readonly size: number;
  /** Milliseconds since 1970, by the store's clock. */
  readonly modifiedAt: number;
  /** Changes when the file is replaced by other bytes. `stat` and `list` give the same one. */
  readonly revision: string;
}

/** Content too large to hold in memory. Any range can be read, and read again, so an upload can be retried. */
export interface ByteSource {
  readonly size: number;
  /** `spare` is memory of the range's size or more, in which the source may put the answer to save allocating it. */
  read(range: ByteRange, spare?: Uint8Array): Promise<Uint8Array>;
  /** A local file with these bytes that will never change, which a backend may link instead of copying. */
  readonly localFile?: string;
}

export type Content = Uint8Array | ByteSource;

export type WriteMode = 'create' | 'replace';

/** A method whose capability is missing rejects `UNSUPPORTED` and changes nothing. */
export interface Capabilities {
  /** `write` in mode `create`. */
  readonly exclusiveCreate: boolean;
  readonly append: boolean;
  readonly rename: boolean;
}

/**
 * Flat storage of files. Folders appear with their first file, and an empty one is never reported.
 *
 * Every method rejects with a `VarveError`. Only a file known to be absent is `NOT_FOUND`: a refusal is
 * `UNAUTHENTICATED` or `PERMISSION_DENIED`, a missing bucket `STORE_NOT_FOUND`, and a store that does not answer
 * `UNAVAILABLE`. A path that is not well formed is `INVALID_ARGUMENT`. A change that resolved is durable and visible to
 * every later call. A change that rejects `UNAVAILABLE` did not happen; after `OUTCOME_UNKNOWN` it may have happened, or
 * may still.
 */
export interface FileSystem {
  readonly capabilities: Capabilities;

  /** Names `path` for people and other programs. It holds no secret. */
  url(path: Path): string;

  /** Where other code in this process can read `path` in place, or `undefined` if the files are not local. */
  localPath(path: Path): string | undefined;

  /** Returns the file, or `range` of it cut short at the file's end. Rejects `NOT_FOUND` if it is absent. */
  read(path: Path, range?: ByteRange): Promise<Uint8Array>;

  /** Returns `undefined` if there is no file at `path`. */
  stat(path: Path): Promise<FileInfo | undefined>;

  /**
   * Yields every file below `dir`, at any depth, ordered by the UTF-8 bytes of their paths. With `after`, only those
   * that sort after it. A missing `dir` yields nothing. What a crashed write left behind may be listed, under a name
   * that starts with a dot.
   */
  list(dir: Path, options?: { readonly after?: Path }): AsyncIterable<FileInfo>;

  /**
   * Readers see all of `content` or none of it, also when reading `content` fails. Of racing `create` calls at most one
   * wins, and the others reject `ALREADY_EXISTS`. So may a call that met its own earlier attempt: a caller that must
   * know reads the file back.
   */
  write(path: Path, content: Content, mode: WriteMode): Promise<void>;

  /**
   * A hint that `write` may soon store these bytes at `path`, so that a backend can get them ready where no reader looks.
   * The caller leaves them unchanged, and ends by calling the function that it is given, which drops them if they were not
   * written and never rejects.
   */
  anticipate?(path: Path, bytes: Uint8Array): () => Promise<void>;

  /** Adds `bytes` at the end of the file, which is created if it is absent. One writer at a time. */
  append(path: Path, bytes: Uint8Array): Promise<void>;

  /** Moves a file in one step, replacing any at `to`. Rejects `NOT_FOUND` if `from` is absent. */
  rename(from: Path, to: Path): Promise<void>;

  /**
   * Copies a file, inside the store where it can, replacing any at `to`. Rejects `NOT_FOUND` if `from` is absent.
   * `from` lies in `origin` when that is given: a file system that this backend's `mount` returned.
   */
  copy(from: Path, to: Path, origin?: FileSystem): Promise<void>;

  /** Deletes the files. One that is already gone is no error. */
  delete(paths: readonly Path[]): Promise<void>;
}
