import { spawnSync } from 'node:child_process';
import callbacks from 'node:fs';
import * as disk from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { callbackify } from 'node:util';
import { fileSource, listAll } from '@varve/fs-core';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { localBackend } from '../src/index.js';

// The calls still reach the disk. Spying shows their order, and stands in for failures that no disk gives on demand.
vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  const spied = ['link', 'stat', 'readdir', 'mkdir'].map((name) => [name, vi.fn(real[name])]);
  return { ...real, ...Object.fromEntries(spied) };
});
vi.mock('node:fs', async (original) => {
  const real = await original();
  return { ...real, default: { ...real.default, open: vi.fn(real.open), fsync: vi.fn(real.fsync) } };
});
const real = await vi.importActual('node:fs/promises');
const realCallbacks = await vi.importActual('node:fs');

const BYTES = Buffer.from('content');
const errno = (code) => Object.assign(new Error(code), { code });
let folder, root, backend, fs;

beforeEach(async () => {
  folder = await disk.realpath(await disk.mkdtemp(join(tmpdir(), 'varve-local-')));
  root = join(folder, 'new', 'warehouse');
  backend = localBackend({ root });
  fs = backend.fs;
});

afterEach(async () => {
  vi.resetAllMocks();
  await disk.rm(folder, { recursive: true });
});

const everything = async (dir) => (await disk.readdir(dir, { recursive: true })).sort();
const shortName = (path) => relative(folder, path).replace(/\.tmp-.*/, 'TEMP') || '.';

function onSync(listener) {
  const names = new Map();
  vi.mocked(callbacks.open).mockImplementation((path, flags, done) =>
    realCallbacks.open(path, flags, (error, descriptor) => {
      names.set(descriptor, shortName(path));
      done(error, descriptor);
    }),
  );
  vi.mocked(callbacks.fsync).mockImplementation(
    callbackify(async (descriptor) => {
      realCallbacks.fsyncSync(descriptor);
      await listener(names.get(descriptor));
    }),
  );
}

describe('durability', () => {
  test('content is flushed before it gets its name, and then every new folder', async () => {
    const events = [];
    onSync((name) => events.push(name));
    vi.mocked(disk.link).mockImplementation((from, to) => real.link(from, to).then(() => void events.push('LINK')));
    await fs.write('a/b/file', BYTES, 'create');
    expect(events.slice(0, 2).sort()).toEqual(['.', 'new']);
    expect(events.slice(2, 4)).toEqual(['new/warehouse/a/b/TEMP', 'LINK']);
    expect(events.slice(4).sort()).toEqual(['new/warehouse', 'new/warehouse/a', 'new/warehouse/a/b']);

    events.length = 0;
    await fs.write('a/b/next', BYTES, 'create');
    expect(events).toEqual(['new/warehouse/a/b/TEMP', 'LINK', 'new/warehouse/a/b']);
  });

  test('a folder that another process made is flushed too', async () => {
    await disk.mkdir(join(root, 'theirs'), { recursive: true });
    const synced = [];
    onSync((name) => synced.push(name));
    await fs.write('theirs/file', BYTES, 'create');
    expect(synced).toContain('new/warehouse');
  });

  test('a flush that fails once the file has its name is OUTCOME_UNKNOWN', async () => {
    await fs.write('first', BYTES, 'create');
    onSync((name) => name.endsWith('TEMP') || Promise.reject(errno('EIO')));
    await expect(fs.write('file', BYTES, 'create')).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN' });
  });
});

describe('reads of one file', () => {
  test('open it once if they are asked for together', async () => {
    await fs.write('file', BYTES, 'create');
    vi.mocked(callbacks.open).mockClear();
    const pieces = await Promise.all([0, 3, 6].map((start) => fs.read('file', { start, end: start + 3 })));
    expect(Buffer.concat(pieces)).toEqual(BYTES);
    expect(callbacks.open).toHaveBeenCalledOnce();
  });

  test('see a replacement that was made before they were asked for, even if an earlier one is under way', async () => {
    await fs.write('file', BYTES, 'create');
    await fs.write('other', Buffer.from('new'), 'create');
    const later = new Promise((resolve) => {
      vi.mocked(callbacks.open).mockImplementationOnce((path, flags, done) => {
        const descriptor = realCallbacks.openSync(path, flags);
        realCallbacks.renameSync(join(root, 'other'), path);
        resolve(fs.read('file').finally(() => done(null, descriptor)));
      });
    });
    expect((await Promise.all([fs.read('file'), later])).map(String)).toEqual(['content', 'new']);
  });
});

describe('anticipated bytes', () => {
  beforeEach(() => fs.write('a/first', BYTES, 'create'));

  test('are flushed before the write, which only names them and flushes the folder', async () => {
    const events = [];
    onSync((name) => events.push(name));
    const end = fs.anticipate('a/file', BYTES);
    await vi.waitFor(() => expect(events).toEqual(['new/warehouse/a/TEMP']));
    await fs.write('a/file', Buffer.from(BYTES), 'create');
    await end();
    expect(events).toEqual(['new/warehouse/a/TEMP', 'new/warehouse/a']);
    expect(await everything(root)).toEqual(['a', 'a/file', 'a/first']);
  });

  test('do not replace a file that a create meets', async () => {
    const other = Buffer.from('other');
    const end = fs.anticipate('a/first', other);
    await expect(fs.write('a/first', other, 'create')).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
    await end();
    expect(await fs.read('a/first')).toEqual(BYTES);
    expect(await everything(root)).toEqual(['a', 'a/first']);
  });

  test('are written anew if their flush failed', async () => {
    const events = [];
    onSync((name) => events.push(name) > 1 || Promise.reject(errno('EIO')));
    const end = fs.anticipate('a/file', BYTES);
    await fs.write('a/file', BYTES, 'create');
    await end();
    expect(events).toEqual(['new/warehouse/a/TEMP', 'new/warehouse/a/TEMP', 'new/warehouse/a']);
    expect(await everything(root)).toEqual(['a', 'a/file', 'a/first']);
  });

  test('make no folder, and keep none from being pruned', async () => {
    const ends = [fs.anticipate('a/file', BYTES), fs.anticipate('b/file', BYTES)];
    await vi.waitFor(async () => expect(await disk.readdir(join(root, 'a'))).toHaveLength(2));
    await fs.delete(['a/first']);
    for (const end of ends) await end();
    expect(await everything(root)).toEqual([]);
  });
});

describe('local content', () => {
  let original;
  beforeEach(() => disk.writeFile((original = join(folder, 'original')), BYTES));
  const linksToOriginal = async () => (await disk.stat(original)).nlink;

  test('is linked and flushed, and outlives its original', async () => {
    const synced = [];
    onSync((name) => synced.push(name));
    for (const mode of ['create', 'replace']) await fs.write('dir/file', await fileSource(original), mode);
    expect(await linksToOriginal()).toBe(2);
    expect(synced).toContain('new/warehouse/dir/TEMP');
    await disk.rm(original);
    expect(await fs.read('dir/file')).toEqual(BYTES);
    expect(await everything(root)).toEqual(['dir', 'dir/file']);
  });

  test.each([1, 100_000])('of %i bytes that only its owner may read gets the rights of a new file', async (size) => {
    await fs.write('new', BYTES, 'create');
    await disk.truncate(original, size);
    await disk.chmod(original, 0o600);
    await fs.write('stored', await fileSource(original), 'create');
    await fs.copy(relative(folder, original), 'copied', backend.mount(pathToFileURL(folder).href));
    const modes = await Promise.all(
      ['new', 'stored', 'copied'].map(async (name) => (await disk.stat(join(root, name))).mode),
    );
    expect(modes).toEqual(Array(3).fill(modes[0]));
  });

  test('is copied from another disk', async () => {
    vi.mocked(disk.link).mockRejectedValue(errno('EXDEV'));
    await fs.write('file', await fileSource(original), 'replace');
    expect(await linksToOriginal()).toBe(1);
    expect(await fs.read('file')).toEqual(BYTES);
  });

  test('is refused if it has shrunk or gone', async () => {
    const source = await fileSource(original);
    for (const damage of [() => disk.truncate(original, 2), () => disk.rm(original)]) {
      await damage();
      await expect(fs.write('file', source, 'create')).rejects.toMatchObject({ code: 'STORAGE_FAILED' });
    }
    expect(await everything(root)).toEqual([]);
    await expect(fileSource(original)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('can be renamed onto another link to it', async () => {
    for (const path of ['a', 'b']) await fs.write(path, await fileSource(original), 'create');
    await fs.rename('a', 'b');
    expect(await everything(root)).toEqual(['b']);
  });

  test.each([1, 100_000])('of %i bytes is truly copied from a mount', async (size) => {
    await disk.truncate(original, size);
    await fs.copy('original', 'file', backend.mount(pathToFileURL(folder).href));
    await disk.writeFile(original, 'changed in place');
    expect(await fs.read('file')).toEqual(Buffer.concat([BYTES], size));
  });
});

test('reading, listing and deleting never make the root', async () => {
  await expect(fs.read('a')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(fs.copy('a', 'b')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect([await fs.stat('a'), await listAll(fs, ''), await fs.delete(['a/b'])]).toEqual([undefined, [], undefined]);
  expect(await everything(folder)).toEqual([]);
});

test('delete prunes the folders that it empties, but not the root', async () => {
  for (const path of ['a/b/c/1', 'a/2']) await fs.write(path, BYTES, 'create');
  await fs.delete(['a/b/c/1']);
  expect(await everything(root)).toEqual(['a', 'a/2']);
  await fs.delete(['a/2']);
  expect(await everything(root)).toEqual([]);
});

test('a write survives the pruning of the folder that it has just made', async () => {
  vi.mocked(disk.mkdir).mockImplementationOnce(async (path, options) => {
    const made = await real.mkdir(path, options);
    await disk.rmdir(path);
    return made;
  });
  await fs.write('a/file', BYTES, 'create');
  expect(await fs.read('a/file')).toEqual(BYTES);
});

test('a listing looks at nothing before its start', async () => {
  for (const path of ['a/1', 'b/1', 'b/2']) await fs.write(path, BYTES, 'create');
  vi.clearAllMocks();
  await listAll(fs, '', { after: 'b/1' });
  const seen = (spy) => vi.mocked(spy).mock.calls.map(([path]) => relative(root, path));
  expect([seen(disk.readdir), seen(disk.stat)]).toEqual([['', 'b'], ['b/2']]);
});

test('a listing follows symbolic links, as a read does', async () => {
  await fs.write('real/file', BYTES, 'create');
  await disk.symlink('real', join(root, 'linked'));
  await disk.symlink('nowhere', join(root, 'dangling'));
  expect((await listAll(fs, '')).map(({ path }) => path)).toEqual(['linked/file', 'real/file']);
});

test('a refusal is never taken for absence', async () => {
  for (const spy of [disk.stat, disk.readdir]) vi.mocked(spy).mockRejectedValue(errno('EACCES'));
  vi.mocked(callbacks.open).mockImplementation((_path, _flags, done) => done(errno('EACCES')));
  for (const call of [() => fs.read('a'), () => fs.stat('a'), () => listAll(fs, '')]) {
    await expect(call()).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });
  }
});

test('a file where a folder should be, or the reverse, is a clear error', async () => {
  await fs.write('dir/file', BYTES, 'create');
  for (const path of ['dir/file/below', 'dir']) {
    for (const mode of ['create', 'replace']) {
      await expect(fs.write(path, BYTES, mode)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    }
  }
});

test('backends on one root share their locks, and others do not', async () => {
  const lock = await backend.locks.acquire('meta.lock', { timeoutMs: 0 });
  const acquireAt = (root) => localBackend({ root }).locks.acquire('meta.lock', { timeoutMs: 0 });
  await expect(acquireAt(`${relative('.', root)}/`)).rejects.toMatchObject({ code: 'LOCK_TIMEOUT' });
  await (await acquireAt(folder)).release();
  await lock.release();
});

describe('a disk that fills up', () => {
  const program = [process.execPath, '--import', 'tsx', fileURLToPath(new URL('fill-disk.ts', import.meta.url))];
  const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'tmpfs', tmpdir()]).status === 0;
  const EXPECTED = { codes: ['STORAGE_FULL', 'STORAGE_FULL', 'STORAGE_FULL'], names: ['kept'], kept: 'before' };

  function fill(shell, limit) {
    const [command, ...args] = [...shell, '-c', `${limit} && exec "$@" "$0"`, folder, ...program];
    const { stdout, stderr } = spawnSync(command, args, { encoding: 'utf8' });
    expect(stderr).toBe('');
    return JSON.parse(stdout);
  }

  test('by a limit on file size is STORAGE_FULL and leaves everything as it was', () => {
    expect(fill(['sh'], 'ulimit -f 2048')).toEqual(EXPECTED);
  });

  test('for real is STORAGE_FULL and leaves everything as it was', ({ skip }) => {
    skip(!canMount, 'a small disk needs Linux user namespaces');
    expect(fill(['unshare', '-rm', 'sh'], 'mount -t tmpfs -o size=1m tmpfs "$0"')).toEqual(EXPECTED);
  });
});
