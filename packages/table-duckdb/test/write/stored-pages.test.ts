import { memoryBackend } from '@varve/fs-memory';
import { expect, test } from 'vitest';
import { buildPages, sealPages } from '../../src/keys/pages.js';
import { identityOf, StoredPages } from '../../src/keys/stored-pages.js';

const [SEGMENT, NAME] = [{ uuid: 'segment' }, 'part.keyindex'];

/** Reads the first page of an index of one key, whose page is changed before it is sealed. */
async function firstPage(stated, change = () => {}) {
  const pages = buildPages(Uint32Array.of(1, 2));
  change(pages.words);
  const bytes = sealPages(pages, identityOf(SEGMENT, { name: NAME }));
  const backend = memoryBackend();
  await backend.fs.write(NAME, bytes, 'create');
  const stored = new StoredPages({ backend, layout: { segmentFile: () => NAME } });
  return stored.read(SEGMENT, { name: NAME, bytes: bytes.length, pages: 1, ...stated }, new Set([0]));
}

test('a sound page is read', async () => {
  expect([...(await firstPage({})).get(0).subarray(1)]).toEqual([1, 1, 0, 0, 0]);
});

test.each([{ bytes: 0 }, { bytes: 23 }, { bytes: 1, pages: 2 ** 30 }, { pages: 0 }, { pages: 0.5 }])(
  'a part that is said to have %j counts as damaged',
  async (stated) => expect(await firstPage(stated)).toBeUndefined(),
);

test('a page that counts more entries than it holds is damaged', async () => {
  expect(await firstPage({}, (words) => (words[1] = 2 ** 32 - 1))).toBeUndefined();
});
