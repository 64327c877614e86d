import { hasCode, VarveError, type Backend, type FileSystem } from '@varve/fs-core';

/**
 * `backend`, with `UNAVAILABLE` in place of `OUTCOME_UNKNOWN`. Only a commit changes a table, so a caller whose data file
 * may or may not have been stored knows that its write did not happen, and may try it again.
 */
export function withoutDoubt(backend: Backend): Backend {
  const inner = backend.fs;
  // `intercept` would also cut each listing into pages, which costs requests.
  const fs: FileSystem = {
    capabilities: inner.capabilities,
    url: (path) => inner.url(path),
    localPath: (path) => inner.localPath(path),
    read: (path, range) => inner.read(path, range),
    stat: (path) => inner.stat(path),
    list: (dir, options) => inner.list(dir, options),
    write: (path, content, mode) => inner.write(path, content, mode).catch(settle),
    anticipate: inner.anticipate?.bind(inner),
    append: (path, bytes) => inner.append(path, bytes).catch(settle),
    rename: (from, to) => inner.rename(from, to).catch(settle),
    copy: (from, to, origin) => inner.copy(from, to, origin).catch(settle),
    delete: (paths) => inner.delete(paths).catch(settle),
  };
  return {
    fs,
    locks: backend.locks,
    tablePaths: backend.tablePaths,
    openThriftWriter: (target, path, mode) => backend.openThriftWriter(target, path, mode),
    mount: (url) => backend.mount(url),
    close: () => backend.close(),
  };
}

function settle(cause: unknown): never {
  if (!hasCode(cause, 'OUTCOME_UNKNOWN')) throw cause;
  const message = `The store failed on a file that is no commit, so it is safe to try again. It said: ${cause.message}`;
  throw new VarveError('UNAVAILABLE', message, { cause });
}
