import type { ByteRange, Content, FileInfo, FileSystem, Path, WriteMode } from '../file-system.js';

/** One call of a file system. `path` is what it reads or changes: the target of a move or copy, the first to delete. */
export type FsCall = { readonly path: Path } & (
  | { readonly method: 'read'; readonly range: ByteRange | undefined }
  | { readonly method: 'stat' }
  | { readonly method: 'list'; readonly after: Path | undefined }
  | { readonly method: 'write'; readonly content: Content; readonly mode: WriteMode }
  | { readonly method: 'append'; readonly content: Uint8Array }
  | { readonly method: 'rename' | 'copy'; readonly from: Path }
  | { readonly method: 'delete'; readonly paths: readonly Path[] }
);

export type FsMethod = FsCall['method'];

/** Stands around a call. It may wait, fail instead, or `proceed` again after a failure. */
export type Around = <T>(call: FsCall, proceed: () => Promise<T>) => Promise<T>;

const PAGE_SIZE = 1000;

/** Passes every call of `fs` through `around`, except a hint. A listing is one call for each page of 1,000 files. */
export function intercept(fs: FileSystem, around: Around): FileSystem {
  const run: Around = async (call, proceed) => around(call, proceed);
  return {
    capabilities: fs.capabilities,
    url: (path) => fs.url(path),
    localPath: (path) => fs.localPath(path),
    read: (path, range) => run({ method: 'read', path, range }, () => fs.read(path, range)),
    stat: (path) => run({ method: 'stat', path }, () => fs.stat(path)),
    list: (dir, options) => listByPage(fs, run, dir, options?.after),
    write: (path, content, mode) => run({ method: 'write', path, content, mode }, () => fs.write(path, content, mode)),
    anticipate: fs.anticipate?.bind(fs),
    append: (path, content) => run({ method: 'append', path, content }, () => fs.append(path, content)),
    rename: (from, to) => run({ method: 'rename', path: to, from }, () => fs.rename(from, to)),
    copy: (from, to, origin) => run({ method: 'copy', path: to, from }, () => fs.copy(from, to, origin)),
    delete: (paths) => run({ method: 'delete', path: paths[0] ?? '', paths }, () => fs.delete(paths)),
  };
}

/** Each page is a listing of its own, from where the last one ended, so it can be asked for again. */
async function* listByPage(fs: FileSystem, around: Around, dir: Path, start?: Path): AsyncGenerator<FileInfo> {
  for (let next = start; ;) {
    const after = next;
    const page = await around({ method: 'list', path: dir, after }, async () => {
      const files: FileInfo[] = [];
      for await (const file of fs.list(dir, { after })) if (files.push(file) === PAGE_SIZE) break;
      return files;
    });
    yield* page;
    if (page.length < PAGE_SIZE) return;
    next = page.at(-1)!.path;
  }
}
