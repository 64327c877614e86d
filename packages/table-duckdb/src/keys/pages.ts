import { crc32 } from 'node:zlib';

// A part of a key index is a hash table in pages of one size, so a key is found with one read and no directory. The high word
// of a digest chooses the page. A page is a row of 32-bit words: a CRC-32 of the rest, the number of entries, and four words
// for each entry: the low word of its digest, the row's place among the part's rows, and the proof of its key.

const HEADER_WORDS = 2;
const ENTRY_WORDS = 4;
const MEAN_ENTRIES = 256;
/** Only keys that repeat, or were chosen to collide, fill a page so far. They would swell every page. */
const MOST_ENTRIES = 4 * MEAN_ENTRIES;

export interface Pages {
  readonly count: number;
  readonly words: Uint32Array;
  /** The entries whose digests cannot be told apart. All rows with repeated keys are among them. */
  readonly twins: readonly IndexEntry[];
}

/** A row whose digest matches a key's. */
export interface IndexEntry {
  readonly place: number;
  readonly low: number;
  readonly proof: bigint;
}

export function pageOf(high: number, pages: number): number {
  return Math.floor((high / 2 ** 32) * pages);
}

/**
 * `digests` has two words for each row, which are 0 if the row has no key, and so has `proofs`. `undefined` if the digests
 * are spread too unevenly.
 */
export function buildPages(
  digests: Uint32Array,
  { proofs, meanEntries = MEAN_ENTRIES }: { readonly proofs?: Uint32Array; readonly meanEntries?: number } = {},
): Pages | undefined {
  const rows = digests.length / 2;
  const count = Math.ceil(rows / meanEntries);
  const sizes = new Uint32Array(count);
  for (let row = 0; row < rows; row++) if (digests[2 * row]) sizes[pageOf(digests[2 * row + 1]!, count)]!++;
  const room = sizes.reduce((most, size) => Math.max(most, size), 0);
  if (room > MOST_ENTRIES) return undefined;

  const stride = HEADER_WORDS + ENTRY_WORDS * room;
  const words = new Uint32Array(count * stride);
  const ends = sizes.map((_, number) => number * stride + HEADER_WORDS);
  for (let row = 0; row < rows; row++) {
    if (!digests[2 * row]) continue;
    const at = (ends[pageOf(digests[2 * row + 1]!, count)]! += ENTRY_WORDS) - ENTRY_WORDS;
    words[at] = digests[2 * row]!;
    words[at + 1] = row;
    words[at + 2] = proofs ? proofs[2 * row]! : 0;
    words[at + 3] = proofs ? proofs[2 * row + 1]! : 0;
  }
  sizes.forEach((size, number) => (words[number * stride + 1] = size));
  const pages = { count, words };
  return { ...pages, twins: Array.from(sizes, (_, number) => twinsIn(pageAt(pages, number))).flat() };
}

export function pageAt({ count, words }: Omit<Pages, 'twins'>, number: number): Uint32Array {
  const stride = words.length / count;
  return words.subarray(number * stride, (number + 1) * stride);
}

/** The page's entries whose digest has this low word. */
export function entriesWith(page: Uint32Array, low: number): IndexEntry[] {
  const entries: IndexEntry[] = [];
  for (let at = HEADER_WORDS, end = at + ENTRY_WORDS * page[1]!; at < end; at += ENTRY_WORDS) {
    if (page[at] === low)
      entries.push({ place: page[at + 1]!, low, proof: BigInt(page[at + 2]!) | (BigInt(page[at + 3]!) << 32n) });
  }
  return entries;
}

/** The bytes to store. The checksums cover `identity` and each page's number, so that no page passes for another. */
export function sealPages(pages: Pages, identity: string): Uint8Array {
  for (let number = 0; number < pages.count; number++) {
    const page = pageAt(pages, number);
    page[0] = checksumOfPage(page, identity, number);
  }
  return new Uint8Array(pages.words.buffer);
}

export function isPageSize(bytes: number): boolean {
  const room = (bytes / 4 - HEADER_WORDS) / ENTRY_WORDS;
  return Number.isInteger(room) && room >= 0 && room <= MOST_ENTRIES;
}

export function isSound(page: Uint32Array, identity: string, number: number): boolean {
  return HEADER_WORDS + ENTRY_WORDS * page[1]! <= page.length && page[0] === checksumOfPage(page, identity, number);
}

function checksumOfPage(page: Uint32Array, identity: string, number: number): number {
  return crc32(page.subarray(1), crc32(`${identity}/${number}`));
}

function twinsIn(page: Uint32Array): IndexEntry[] {
  const lows = new Uint32Array(page[1]!);
  for (let at = 0; at < lows.length; at++) lows[at] = page[HEADER_WORDS + ENTRY_WORDS * at]!;
  lows.sort();
  const twins: IndexEntry[] = [];
  for (let at = 1; at < lows.length; at++) {
    if (lows[at] === lows[at - 1] && lows[at] !== lows[at + 1]) twins.push(...entriesWith(page, lows[at]!));
  }
  return twins;
}
