import type { Connection, LocalFiles } from '@varve/engine';
import { sumOf, type Field, type NewSegment, type Segment } from '@varve/table-model';
import { LRUCache } from 'lru-cache';
import { inKeyOrder, lowWords, type KeyProbe } from './digests.js';
import { buildPages, type Pages } from './pages.js';
import { digestRows, filesOf, inBatches, QUERY_ROWS, type Slice } from './scan-keys.js';

/** A segment of up to so many rows has no stored index. */
const SMALL_ROWS = 16_384;
/** A page is searched from end to end, and one that is never stored can be short. */
const PAGE_ENTRIES = 32;
const CACHE_BYTES = 32 << 20;
const FORESEEN_KEYS = 1 << 18;

/** The index of a small segment, with two words for each of its rows. */
interface SmallIndex extends Pages {
  readonly digests: Uint32Array;
}

/** The keys of a table's small segments, which are read from their files once and kept in memory. */
export class SmallIndexes {
  readonly #indexes = new LRUCache<string, SmallIndex>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ words, digests }) => words.byteLength + digests.byteLength + 256,
  });
  /** For segments that this process wrote, the low words of digests among which are those of all their keys. */
  readonly #foreseen = new LRUCache<string, ReadonlySet<number>>({
    maxSize: FORESEEN_KEYS,
    sizeCalculation: ({ size }) => size + 1,
  });

  constructor(private readonly localFiles: LocalFiles) {}

  /** The index of each segment that is small, unless its digests are spread too unevenly. */
  async of(
    connection: Connection,
    slice: Slice,
    fields: readonly Field[],
    segments: readonly Segment[],
  ): Promise<Map<Segment, SmallIndex>> {
    const found = new Map<Segment, SmallIndex>();
    const key = cacheKeyOf(fields);
    const unread = segments.filter(isSmall).filter((segment) => {
      const known = this.#indexes.get(segment.uuid + key);
      return !(known && found.set(segment, known));
    });
    for (const batch of inBatches(unread, QUERY_ROWS, rowsOf)) {
      const { digests } = await digestRows(connection, this.localFiles, slice, fields, filesOf(batch));
      let start = 0;
      for (const segment of batch) {
        const index = this.learn(segment, fields, digests.slice(start, (start += 2 * rowsOf(segment))));
        if (index) found.set(segment, index);
      }
    }
    return found;
  }

  /** `digests` has two words for each of the segment's rows. */
  learn(segment: NewSegment, fields: readonly Field[], digests: Uint32Array): SmallIndex | undefined {
    const pages = buildPages(digests, { meanEntries: PAGE_ENTRIES });
    const index = pages && { ...pages, digests };
    if (index) this.#indexes.set(segment.uuid + cacheKeyOf(fields), index);
    return index;
  }

  foresee(segment: NewSegment, { fields, digests }: KeyProbe): void {
    if (isSmall(segment)) this.#foreseen.set(segment.uuid + cacheKeyOf(fields), new Set(lowWords(digests)));
  }

  /** The segments, without those that were foreseen to have none of the probe's keys. */
  mayHold(segments: readonly Segment[], { fields, digests }: KeyProbe): Segment[] {
    const [sought, key] = [lowWords(digests), cacheKeyOf(fields)];
    return segments.filter(({ uuid }) => {
      const foreseen = this.#foreseen.get(uuid + key);
      return !foreseen || sought.some((low) => foreseen.has(low));
    });
  }

  clear(): void {
    this.#indexes.clear();
    this.#foreseen.clear();
  }
}

function rowsOf({ files }: NewSegment): number {
  return sumOf(files, ({ rows }) => rows);
}

export function isSmall(segment: NewSegment): boolean {
  return rowsOf(segment) <= SMALL_ROWS;
}

/** A column that a segment lacks reads as its fill, and a RESTORE can change that. */
function cacheKeyOf(fields: readonly Field[]): string {
  return JSON.stringify(inKeyOrder(fields, ({ id }) => id).map(({ id, fill }) => [id, fill]));
}
