import { allDone, hasCode, mapParallel } from '@varve/fs-core';
import type { TableStorage } from '@varve/table-core';
import type { KeyIndexPart, NewSegment } from '@varve/table-model';
import { LRUCache } from 'lru-cache';
import { isPageSize, isSound } from './pages.js';
import { inBatches } from './scan-keys.js';

const CACHE_BYTES = 64 << 20;
/** A store's pages are read in blocks of about this size, which costs little more than one page and spares later requests. */
const FROM_STORE = { blockBytes: 32 << 10, batchReads: 16 };
/** On a local disk a block is one page. The reads of a batch start together, and so open the file once. */
const FROM_DISK = { blockBytes: 1, batchReads: 128 };
const PARALLEL_BATCHES = 2;
/** Blocks that touch are read together, up to so many. */
const BLOCKS_PER_READ = 128;

/** Blocks that follow each other. */
interface Run {
  readonly first: number;
  count: number;
}

/** Reads the pages of a table's stored index parts. They never change, so the sound ones that were used last are kept. */
export class StoredPages {
  readonly #cache = new LRUCache<string, Uint32Array>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (page) => page.byteLength,
  });

  constructor(private readonly storage: TableStorage) {}

  /** The pages with these numbers, or `undefined` if the part is missing or one of them is damaged. */
  async read(
    segment: Pick<NewSegment, 'uuid'>,
    part: KeyIndexPart,
    numbers: ReadonlySet<number>,
  ): Promise<Map<number, Uint32Array> | undefined> {
    const pageBytes = part.bytes / part.pages;
    if (!Number.isInteger(part.pages) || !isPageSize(pageBytes)) return undefined;
    const { fs } = this.storage.backend;
    const [path, identity] = [this.storage.layout.segmentFile(segment, part), identityOf(segment, part)];
    const { blockBytes, batchReads } = fs.localPath(path) === undefined ? FROM_STORE : FROM_DISK;
    const perBlock = Math.ceil(blockBytes / pageBytes);

    const pages = new Map<number, Uint32Array>();
    const missing = new Set<number>();
    for (const number of numbers) {
      const known = this.#cache.get(`${identity}/${number}`);
      if (known) pages.set(number, known);
      else missing.add(Math.floor(number / perBlock));
    }
    const readRun = async ({ first, count }: Run): Promise<void> => {
      const [start, end] = [first * perBlock, Math.min(part.pages, (first + count) * perBlock)];
      const bytes = await fs.read(path, { start: start * pageBytes, end: end * pageBytes });
      for (let number = start, at = 0; at + pageBytes <= bytes.length; number++, at += pageBytes) {
        const page = ownWords(bytes.subarray(at, at + pageBytes));
        if (!isSound(page, identity, number)) continue;
        this.#cache.set(`${identity}/${number}`, page);
        if (numbers.has(number)) pages.set(number, page);
      }
    };
    try {
      const batches = inBatches(runsOf(missing), batchReads, () => 1);
      await mapParallel(batches, PARALLEL_BATCHES, (batch) => allDone(batch.map(readRun)));
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND', 'CORRUPT')) throw error;
    }
    return pages.size === numbers.size ? pages : undefined;
  }

  clear(): void {
    this.#cache.clear();
  }
}

/** What the checksums of a part's pages are bound to. */
export function identityOf({ uuid }: Pick<NewSegment, 'uuid'>, { name }: Pick<KeyIndexPart, 'name'>): string {
  return `${uuid}/${name}`;
}

/** The bytes as words, which are copied if keeping them would keep more. */
function ownWords({ buffer, byteOffset, length }: Uint8Array): Uint32Array {
  return new Uint32Array(buffer.byteLength === length ? buffer : buffer.slice(byteOffset, byteOffset + length));
}

function runsOf(blocks: ReadonlySet<number>): Run[] {
  const runs: Run[] = [];
  for (const block of Uint32Array.from(blocks).toSorted()) {
    const run = runs.at(-1);
    if (run && run.first + run.count === block && run.count < BLOCKS_PER_READ) run.count++;
    else runs.push({ first: block, count: 1 });
  }
  return runs;
}
