import assert from 'node:assert/strict';
import { allDone, type ByteSource, type FileSystem, type WriteMode } from '@varve/fs-core';
import { bytesOf, holds, outcomeOf, pathsIn, pattern, put, putAll, rejects } from './rules.js';
import { type Rules, sameBytes, sourceOf } from './rules.js';

const RACERS = 8;
const ODD_NAMES = ['a b', 'a+b', 'a%20b', '100%', 'k=v&w', 'q?#', "it's;", 'é', '表', '😀', '.hidden', '_x'];

function modesOf(fs: FileSystem): WriteMode[] {
  return fs.capabilities.exclusiveCreate ? ['create', 'replace'] : ['replace'];
}

/** Calls `atEnd` whenever it is asked for its last byte. */
function watchedSource(bytes: Uint8Array, atEnd: () => Promise<void>): ByteSource {
  return {
    size: bytes.length,
    async read({ start, end }) {
      if (end >= bytes.length) await atEnd();
      return bytes.subarray(start, end);
    },
  };
}

export const writeRules: Rules = {
  async 'replace overwrites the whole file'({ fs }) {
    await put(fs, 'file', 'the longer text');
    await put(fs, 'file', 'short');
    await holds(fs, 'file', 'short');
    assert.deepEqual(await pathsIn(fs), ['file']);
  },

  async 'write stores only the bytes of a view, not the buffer behind it'({ fs }) {
    await fs.write('file', bytesOf('not this one').subarray(4, 8), 'replace');
    await holds(fs, 'file', 'this');
  },

  async 'create leaves an existing file alone, or is refused as UNSUPPORTED'({ fs }) {
    if (!fs.capabilities.exclusiveCreate) {
      await rejects(fs.write('file', bytesOf('first'), 'create'), 'UNSUPPORTED');
      return assert.deepEqual(await pathsIn(fs), []);
    }
    await fs.write('file', bytesOf('first'), 'create');
    await rejects(fs.write('file', bytesOf('second'), 'create'), 'ALREADY_EXISTS');
    await holds(fs, 'file', 'first');
    await fs.delete(['file']);
    await fs.write('file', bytesOf('third'), 'create');
    await holds(fs, 'file', 'third');
  },

  async 'bytes that are only anticipated never become a file'({ fs }) {
    const [kept, dropped] = [bytesOf('kept'), bytesOf('dropped')];
    await put(fs, 'taken', 'first');
    const ends = [fs.anticipate?.('unused', dropped), fs.anticipate?.('other', dropped), fs.anticipate?.('used', kept)];
    await put(fs, 'other', 'another');
    await fs.write('used', kept, 'replace');
    await rejects(fs.read('unused'), 'NOT_FOUND');
    for (const end of ends) await end?.();
    await holds(fs, 'other', 'another');
    await holds(fs, 'used', 'kept');
    assert.deepEqual(await pathsIn(fs), ['other', 'taken', 'used']);
  },

  async 'of racing creates one wins, and the file is its'({ fs }) {
    for (const path of ['race/1', 'race/2', 'race/3']) {
      const outcomes = await allDone(
        Array.from({ length: RACERS }, (_, racer) => outcomeOf(fs.write(path, bytesOf(`${racer}`), 'create'))),
      );
      if (fs.capabilities.exclusiveCreate) {
        assert.deepEqual(outcomes.toSorted(), [...Array(RACERS - 1).fill('ALREADY_EXISTS'), 'ok']);
        await holds(fs, path, `${outcomes.indexOf('ok')}`);
      } else {
        assert.deepEqual(outcomes, Array(RACERS).fill('UNSUPPORTED'));
      }
    }
  },

  async 'write stores a ByteSource, small or empty'({ fs }) {
    for (const mode of modesOf(fs)) {
      for (const size of [0, 1, 70_000]) {
        await fs.write(`${mode}-${size}`, sourceOf(pattern(size)), mode);
        sameBytes(await fs.read(`${mode}-${size}`), pattern(size));
      }
    }
  },

  async 'a large file is stored whole, and create does not replace it'({ fs }, { largeFileBytes: size }) {
    const bytes = pattern(size);
    await fs.write('large', sourceOf(bytes), modesOf(fs)[0]!);
    const refusal = fs.capabilities.exclusiveCreate ? 'ALREADY_EXISTS' : 'UNSUPPORTED';
    await rejects(fs.write('large', new Uint8Array(size), 'create'), refusal);
    sameBytes(await fs.read('large'), bytes);
    sameBytes(await fs.read('large', { start: size - 9, end: size }), bytes.subarray(-9));
  },

  async 'readers see nothing of a write that is under way'({ fs }, { largeFileBytes }) {
    await put(fs, 'replace', 'old');
    for (const mode of modesOf(fs)) {
      const sizesSeen = new Set<number | undefined>();
      const look = async (): Promise<void> => void sizesSeen.add((await fs.stat(mode))?.size);
      await fs.write(mode, watchedSource(pattern(largeFileBytes), look), mode);
      assert.deepEqual([...sizesSeen], [mode === 'replace' ? 3 : undefined]);
    }
  },

  async 'readers who race with replace see the old content or the new'({ fs }) {
    const [first, ...later] = [1, 2, 3, 4, 5].map((fill) => new Uint8Array(fill * 20_000).fill(fill));
    await fs.write('file', first!, 'replace');
    let isWriting = true;
    async function writeAll(): Promise<void> {
      for (const bytes of later) await fs.write('file', bytes, 'replace');
    }
    async function keepReading(): Promise<void> {
      for (let reads = 0; isWriting && reads < 1000; reads++) {
        const bytes = await fs.read('file');
        assert.ok(bytes[0], 'a reader saw an empty file');
        sameBytes(bytes, new Uint8Array(bytes[0] * 20_000).fill(bytes[0]));
      }
    }
    await allDone([writeAll().finally(() => (isWriting = false)), keepReading()]);
  },

  async 'a write whose content fails changes nothing and leaves nothing'({ fs }, { largeFileBytes }) {
    await put(fs, 'replace', 'old');
    for (const mode of modesOf(fs)) {
      for (const size of [10, largeFileBytes]) {
        const failing = watchedSource(pattern(size), () => Promise.reject(new Error('the source broke')));
        assert.notEqual(await outcomeOf(fs.write(mode, failing, mode)), 'ok');
      }
      const cutShort = { ...sourceOf(pattern(5)), size: 10 };
      assert.notEqual(await outcomeOf(fs.write(mode, cutShort, mode)), 'ok');
    }
    await holds(fs, 'replace', 'old');
    assert.deepEqual(await pathsIn(fs), ['replace']);
  },

  async 'names with spaces, signs and any script stay as they are'({ fs }) {
    const paths = ODD_NAMES.map((name) => `${name}/${name}`);
    await putAll(fs, paths);
    assert.deepEqual((await pathsIn(fs)).toSorted(), paths.toSorted());
    await allDone(
      paths.map(async (path, index) => {
        await fs.copy(path, `${path}.copy`);
        await holds(fs, `${path}.copy`, path);
        assert.deepEqual(await pathsIn(fs, ODD_NAMES[index], path), [`${path}.copy`]);
      }),
    );
    await fs.delete(paths.flatMap((path) => [path, `${path}.copy`]));
    assert.deepEqual(await pathsIn(fs), []);
  },
};
