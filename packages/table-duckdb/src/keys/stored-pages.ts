import { allDone, hasCode, mapParallel } from '@varve/fs-core';
import type { TableStorage } from '@varve/table-core';
import type { KeyIndexPart, NewSegment } from '@varve/table-model';
import { LRUCache } from 'lru-cache';
import { isSound } from './pages.js';
import { inBatches } from './scan-keys.js';

const CACHE_BYTES = 64 << 20;
/** The reads of a batch start together, so on a local disk they open the file once. */
const BATCH_READS = 16;
const PARALLEL_BATCHES = 2;
/**
 * A store's pages are read and kept in blocks of about this size, which costs little more than one page and spares later
 * requests. On a local disk a later read costs less than keeping the block, so there a block is one page.
 */
const BLOCK_BYTES = 32 << 10;
/** Blocks that touch are read together, up to so many. */
const BLOCKS_PER_READ = 128;

/** Reads the pages of a table's stored index parts. They never change, so the ones used last are kept. */
export class StoredPages {
  readonly #cache = new LRUCache<string, Uint32Array>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (block) => block.byteLength,
  });

  constructor(private readonly storage: TableStorage) {}

  /** The pages with these numbers, or `undefined` if the part is missing or one of them is damaged. */
  async read(
    segment: Pick<NewSegment, 'uuid'>,
    part: KeyIndexPart,
    numbers: ReadonlySet<number>,
  ): Promise<Map<number, Uint32Array> | undefined> {
    const identity = identityOf(segment, part);
    const pageWords = part.bytes / part.pages / 4;
    const { backend, layout } = this.storage;
    const isLocal = backend.fs.localPath(layout.segmentFile(segment, part)) !== undefined;
    const perBlock = isLocal ? 1 : Math.ceil(BLOCK_BYTES / (4 * pageWords));
    const blockOf = (number: number): number => Math.floor(number / perBlock);
    const blocks = await this.#blocks(segment, part, new Set([...numbers].map(blockOf)), 4 * pageWords * perBlock);
    const pages = new Map<number, Uint32Array>();
    for (const number of numbers) {
      const start = (number % perBlock) * pageWords;
      const page = blocks.get(blockOf(number))?.subarray(start, start + pageWords);
      if (page && isSound(page, identity, number)) pages.set(number, page);
      // The file may be put back.
      else this.#cache.delete(`${identity}/${blockOf(number)}`);
    }
    return pages.size === numbers.size ? pages : undefined;
  }

  clear(): void {
    this.#cache.clear();
  }

  /** The blocks with these numbers, unchecked, as far as they can be read. Bytes past the file's end are 0. */
  async #blocks(
    segment: Pick<NewSegment, 'uuid'>,
    part: KeyIndexPart,
    numbers: ReadonlySet<number>,
    size: number,
  ): Promise<Map<number, Uint32Array>> {
    const { backend, layout } = this.storage;
    const identity = identityOf(segment, part);
    const blocks = new Map<number, Uint32Array>();
    const missing = [...numbers].filter((number) => {
      const known = this.#cache.get(`${identity}/${number}`);
      return !(known && blocks.set(number, known));
    });
    const readRun = async (run: readonly number[]): Promise<void> => {
      const range = { start: run[0]! * size, end: Math.min(part.bytes, (run.at(-1)! + 1) * size) };
      const bytes = await backend.fs.read(layout.segmentFile(segment, part), range);
      run.forEach((number, at) => {
        const block = new Uint32Array(size / 4);
        new Uint8Array(block.buffer).set(bytes.subarray(at * size, (at + 1) * size));
        blocks.set(number, block);
        this.#cache.set(`${identity}/${number}`, block);
      });
    };
    try {
      const batches = inBatches(runsOf(missing), BATCH_READS, () => 1);
      await mapParallel(batches, PARALLEL_BATCHES, (batch) => allDone(batch.map(readRun)));
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND', 'CORRUPT')) throw error;
    }
    return blocks;
  }
}

/** What the checksums of a part's pages are bound to. */
export function identityOf({ uuid }: Pick<NewSegment, 'uuid'>, { name }: Pick<KeyIndexPart, 'name'>): string {
  return `${uuid}/${name}`;
}

function runsOf(numbers: readonly number[]): number[][] {
  const runs: number[][] = [];
  for (const number of numbers.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.at(-1) === number - 1 && run.length < BLOCKS_PER_READ) run.push(number);
    else runs.push([number]);
  }
  return runs;
}
