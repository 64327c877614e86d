import { createBackend, fileExists, listAll, memoryLocks, readContent, sizeOf, splitRange } from '@varve/fs-core';
import { intercept } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { expect, test } from 'vitest';
import { backendConformance } from '@varve/fs-conformance';

const PAGE = 10;

/** A sound memory backend, but for the file system methods that `flaw` returns. */
const withFs = (flaw) => (sound) => createBackend({ ...sound, fs: { ...plain(sound.fs), ...flaw(sound.fs) } });
const plain = (fs) => intercept(fs, (_call, proceed) => proceed());
const listing = (change) =>
  withFs((fs) => ({
    async *list(dir, options) {
      yield* change(await listAll(fs, dir, options));
    },
  }));

const BROKEN = {
  'a create that overwrites': {
    rule: 'create leaves an existing file alone',
    make: withFs((fs) => ({ write: (path, content) => fs.write(path, content, 'replace') })),
  },
  'a create that looks first and writes later': {
    rule: 'of racing creates one wins',
    make: withFs((fs) => ({
      async write(path, content, mode) {
        if (mode === 'create' && (await fs.stat(path))) throw fileExists(path);
        await fs.write(path, content, 'replace');
      },
    })),
  },
  'a hint that is taken for a write': {
    rule: 'bytes that are only anticipated',
    make: withFs((fs) => ({
      anticipate(path, bytes) {
        const written = fs.write(path, bytes, 'replace');
        return () => written;
      },
    })),
  },
  'a write that shows piece by piece': {
    rule: 'readers see nothing of a write that is under way',
    make: withFs((fs) => ({
      async write(path, content, mode) {
        await fs.write(path, new Uint8Array(), mode);
        for (const range of splitRange(sizeOf(content), 4096)) await fs.append(path, await readContent(content, range));
      },
    })),
  },
  'a replace that deletes first': {
    rule: 'readers who race with replace',
    make: withFs((fs) => ({
      async write(path, content, mode) {
        const bytes = await readContent(content);
        if (mode === 'replace') await fs.delete([path]);
        await fs.write(path, bytes, mode);
      },
    })),
  },
  'a write that stores what it got of a failing source': {
    rule: 'a write whose content fails',
    make: withFs((fs) => ({
      write: async (path, content, mode) => fs.write(path, await readContent(content).catch(() => Buffer.of()), mode),
    })),
  },
  'a listing that drops a page': { rule: 'more files than fit a page', make: listing((files) => files.slice(0, PAGE)) },
  "a listing in JavaScript's order": {
    rule: 'list orders paths',
    make: listing((files) => files.sort((a, b) => (a.path < b.path ? -1 : 1))),
  },
  'a listing that ignores after': { rule: 'list with after', make: withFs((fs) => ({ list: (dir) => fs.list(dir) })) },
  'a range that includes its end': {
    rule: 'read returns a range',
    make: withFs((fs) => ({ read: (path, range) => fs.read(path, range && { ...range, end: range.end + 1 }) })),
  },
  'a revision that is only the size': {
    rule: 'the revision changes',
    make: listing((files) => files.map((file) => ({ ...file, revision: `${file.size}` }))),
  },
  'errors that are not VarveErrors': {
    rule: 'read rejects NOT_FOUND',
    make: withFs((fs) => ({ read: (path) => fs.read(path).catch(({ code }) => Promise.reject({ code })) })),
  },
  'an append that works although it is not declared': {
    rule: 'append creates the file',
    make: withFs((fs) => ({ capabilities: { ...fs.capabilities, append: false } })),
  },
  'a delete that stops after one batch': {
    rule: 'more files than fit a page',
    make: withFs((fs) => ({ delete: (paths) => fs.delete(paths.slice(0, PAGE)) })),
  },
  'a lock that excludes nobody': {
    rule: 'a lock has one holder at a time',
    make: (sound) => ({ ...sound, locks: { acquire: (name, options) => memoryLocks().acquire(name, options) } }),
  },
  'one lock for every name': {
    rule: 'locks with different names',
    make: (sound) => ({ ...sound, locks: { acquire: (_name, options) => sound.locks.acquire('all', options) } }),
  },
  'a wait that goes on after its time-out': {
    rule: 'a wait that timed out',
    make: (sound) => ({
      ...sound,
      locks: {
        acquire: (name, options) =>
          sound.locks.acquire(name, options).catch((error) => {
            void sound.locks.acquire(name, { timeoutMs: 1000 }).catch(() => {});
            throw error;
          }),
      },
    }),
  },
  'a Thrift writer that forgets earlier content': {
    rule: 'opened to append keeps',
    make: (sound) => ({ ...sound, openThriftWriter: (fs, path) => sound.openThriftWriter(fs, path, 'overwrite') }),
  },
  'table folders named by their raw names': {
    rule: 'table folders use only safe characters',
    make: (sound) => ({ ...sound, tablePaths: { candidates: (db, table, uuid) => [`${db}/${table}-${uuid}`] } }),
  },
};

function ruleFor(rule, make) {
  const rules = backendConformance(() => make(memoryBackend()), { pageSize: PAGE, largeFileBytes: 20_000 });
  const matches = rules.filter(({ name }) => name.includes(rule));
  expect(matches).toHaveLength(1);
  return matches[0];
}

test.each(Object.entries(BROKEN))('the suite catches %s', async (_flaw, { rule, make }) => {
  const unbroken = withFs(() => ({}));
  await ruleFor(rule, unbroken).run();
  await expect(ruleFor(rule, make).run()).rejects.toMatchObject({
    name: expect.stringMatching(/^(AssertionError|VarveError)$/),
  });
});
