import { literal, uint32Column, type Connection, type LocalFiles } from '@varve/engine';
import { mapParallel } from '@varve/fs-core';
import type { ScannedFile } from '@varve/query';
import { checksum, type TableStorage, type WriteAttempt } from '@varve/table-core';
import {
  sumOf,
  withoutPositions,
  type DataFile,
  type Field,
  type Filter,
  type KeyIndexPart,
  type NewSegment,
  type Segment,
} from '@varve/table-model';
import { LRUCache } from 'lru-cache';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';
import { scanFiles, type TableSlice } from '../scan/scan-files.js';
import {
  digestMark,
  digestSql,
  inKeyOrder,
  lowWords,
  proofSql,
  readDigests,
  wordsOf,
  type KeyProbe,
} from './digests.js';
import { probeOfFilter } from './filter-probe.js';
import { buildPages, entriesWith, pageAt, pageOf, sealPages, type IndexEntry, type Pages } from './pages.js';
import { identityOf, StoredPages } from './stored-pages.js';

/** A segment of up to so many rows has no stored index. Its keys are read from its files once, and kept in memory. */
const SMALL_ROWS = 16_384;
/** A part ends with the file that takes it past this, which bounds the memory that building it takes. */
const PART_ROWS = 1 << 23;
/** One query reads the keys of about so many rows. */
const QUERY_ROWS = 1 << 21;
const SMALL_CACHE_BYTES = 32 << 20;
const FORESEEN_KEYS = 1 << 18;
const PARALLEL_PARTS = 4;
const NO_POSITIONS = new Uint32Array();

type Slice = Omit<TableSlice, 'segments'>;

/** A file, and the rising positions of the only live rows in it that can have a key. Without `keep`, any of them can. */
export type Located<File extends ScannedFile = ScannedFile> = File & {
  readonly keep?: Uint32Array;
  /** What a stored part holds of the rows in `keep`, by which their keys can be known without reading them. */
  readonly proofs?: FileHits;
};

/** Files of one segment whose rows are numbered through, from 0. */
interface Run {
  readonly segment: Segment;
  readonly files: readonly DataFile[];
  /** Present if its entries have proofs. */
  readonly salt?: string;
}

/** The index of a small segment, with two words for each of its rows. */
interface SmallIndex extends Pages {
  readonly digests: Uint32Array;
}

/** For each file of a run that is indexed, the positions that were found in it. */
type Hits = Map<DataFile, FileHits>;

interface FileHits {
  readonly salt: string | undefined;
  /** By rising position. */
  readonly entries: ReadonlyMap<number, IndexEntry>;
}

/** Tells which rows of a table may have a key. Where a part is missing or damaged, any row of its files may. */
export class KeyIndex {
  readonly #stored: StoredPages;
  readonly #small = new LRUCache<string, SmallIndex>({
    maxSize: SMALL_CACHE_BYTES,
    sizeCalculation: ({ words, digests }) => words.byteLength + digests.byteLength + 256,
  });
  /** For small segments that this process wrote, the low words of digests among which are those of all their keys. */
  readonly #foreseen = new LRUCache<string, ReadonlySet<number>>({
    maxSize: FORESEEN_KEYS,
    sizeCalculation: ({ size }) => size + 1,
  });
  /** Of the parts that this process has built, which spares the check of a new segment from reading them back. */
  readonly #twins = new WeakMap<KeyIndexPart, Pages['twins']>();

  constructor(
    private readonly storage: TableStorage,
    private readonly localFiles: LocalFiles,
  ) {
    this.#stored = new StoredPages(storage);
  }

  /** Those of `files` that may hold a live row with one of the probe's keys, in order. */
  async locate<File extends ScannedFile>(
    connection: Connection,
    slice: Slice,
    { fields, digests }: KeyProbe,
    files: readonly File[],
  ): Promise<Located<File>[]> {
    const [sought, key] = [lowWords(digests), cacheKeyOf(fields)];
    const segments = [...new Set(files.map(({ segment }) => segment))].filter(({ uuid }) => {
      const foreseen = this.#foreseen.get(uuid + key);
      return !foreseen || sought.some((low) => foreseen.has(low));
    });
    const hits: Hits = new Map();
    const search = (run: Run, count: number, pageNumbered: (number: number) => Uint32Array): void => {
      const entries: IndexEntry[][] = [];
      for (let at = 0; at < digests.length; at += 2)
        entries.push(entriesWith(pageNumbered(pageOf(digests[at + 1]!, count)), digests[at]!));
      noteHits(hits, run, entries.flat());
    };
    for (const [segment, pages] of await this.#pagesOfSmall(connection, slice, fields, segments))
      search({ segment, files: segment.files }, pages.count, (number) => pageAt(pages, number));
    await mapParallel(await partsOf(connection, segments, fields), PARALLEL_PARTS, async ({ part, ...run }) => {
      const numbers = new Set<number>();
      for (let at = 1; at < digests.length; at += 2) numbers.add(pageOf(digests[at]!, part.pages));
      const pages = await this.#stored.read(run.segment, part, numbers);
      if (pages) search({ ...run, salt: saltOf(part) }, part.pages, (number) => pages.get(number)!);
    });
    const searched = new Set(segments);
    return keepingHits(
      slice,
      files.filter(({ segment }) => searched.has(segment)),
      hits,
    );
  }

  /** Notes that a new segment has no key but the probe's, so that it need not be read until one of those is sought. */
  foresee(segment: NewSegment, { fields, digests }: KeyProbe): void {
    if (isSmall(segment)) this.#foreseen.set(segment.uuid + cacheKeyOf(fields), new Set(lowWords(digests)));
  }

  /** As `locate`, for the keys that a filter names. If it does not name them, all the files are given. */
  async narrow<File extends ScannedFile>(
    connection: Connection,
    slice: Slice,
    filter: Filter,
    files: readonly File[],
  ): Promise<readonly Located<File>[]> {
    const probe = files.length > 0 && (await probeOfFilter(connection, slice.schema, filter));
    return probe ? this.locate(connection, slice, probe, files) : files;
  }

  /** The live rows of a segment that may share their key with another of its rows. */
  async twinsIn(connection: Connection, slice: Slice, fields: readonly Field[], segment: Segment): Promise<Located[]> {
    const [first, second] = await partsOf(connection, [segment], fields);
    const twins = first
      ? !second && first.files.length === segment.files.length && this.#twins.get(first.part)
      : (await this.#pagesOfSmall(connection, slice, fields, [segment])).get(segment)?.twins;
    const hits: Hits = new Map();
    if (twins) noteHits(hits, { segment, files: segment.files }, twins);
    return keepingHits(slice, filesOf([segment]), hits);
  }

  /** The digests of the segments' keys, perhaps with those of deleted rows. */
  async digestsOf(
    connection: Connection,
    slice: Slice,
    fields: readonly Field[],
    segments: readonly Segment[],
  ): Promise<Uint32Array> {
    const [only, more] = segments;
    const known = more ? undefined : (await this.#pagesOfSmall(connection, slice, fields, segments)).get(only!);
    if (known) return known.digests;
    const keys = await scanKeys(connection, this.localFiles, slice, fields, filesOf(segments));
    return readDigests(
      connection,
      keys,
      fields.map((field, at) => ({ field, sql: `key${at}` })),
    );
  }

  /** Stores the parts that index a segment by a key. A small segment needs none. */
  async store(
    connection: Connection,
    attempt: WriteAttempt,
    slice: Slice,
    fields: readonly Field[],
    segment: Segment,
  ): Promise<KeyIndexPart[]> {
    const { backend, layout, runtime } = this.storage;
    const parts: KeyIndexPart[] = [];
    for (const files of isSmall(segment) ? [] : inBatches(segment.files, PART_ROWS, ({ rows }) => rows)) {
      const name = `${runtime.uuid()}.keyindex`;
      const run = filesOf([{ ...segment, files }]);
      const { digests, proofs } = await this.#digestRows(connection, slice, fields, run, saltOf({ name }));
      const pages = buildPages(digests, proofs);
      if (!pages) continue;
      const bytes = sealPages(pages, identityOf(segment, { name }));
      await backend.fs.write(attempt.own(layout.segmentFile(segment, { name })), bytes, 'replace');
      const part: KeyIndexPart = {
        name,
        bytes: bytes.length,
        checksum: checksum(bytes),
        key: idsOf(fields),
        files: [segment.files.indexOf(files[0]!), files.length],
        pages: pages.count,
        hash: await digestMark(connection),
      };
      this.#twins.set(part, pages.twins);
      parts.push(part);
    }
    return parts;
  }

  /** Forgets every digest that is held in memory. */
  clear(): void {
    this.#stored.clear();
    this.#small.clear();
    this.#foreseen.clear();
  }

  async #pagesOfSmall(
    connection: Connection,
    slice: Slice,
    fields: readonly Field[],
    segments: readonly Segment[],
  ): Promise<Map<Segment, SmallIndex>> {
    const found = new Map<Segment, SmallIndex>();
    const key = cacheKeyOf(fields);
    const unread = segments.filter(isSmall).filter((segment) => {
      const known = this.#small.get(segment.uuid + key);
      return !(known && found.set(segment, known));
    });
    for (const batch of inBatches(unread, QUERY_ROWS, rowsOf)) {
      const { digests } = await this.#digestRows(connection, slice, fields, filesOf(batch));
      let start = 0;
      for (const segment of batch) {
        const own = digests.slice(start, (start += 2 * rowsOf(segment)));
        const pages = buildPages(own);
        if (!pages) continue;
        found.set(segment, { ...pages, digests: own });
        this.#small.set(segment.uuid + key, found.get(segment));
      }
    }
    return found;
  }

  /** Two words for each row of the files, in order. Deleted rows are included, as an earlier version may be searched. */
  async #digestRows(
    connection: Connection,
    slice: Slice,
    fields: readonly Field[],
    files: readonly ScannedFile[],
    salt?: string,
  ): Promise<{ digests: Uint32Array; proofs?: Uint32Array }> {
    const parts = fields.map((field, at) => ({ field, sql: `key${at}` }));
    const values = [digestSql(parts), ...(salt === undefined ? [] : [proofSql(literal(salt), parts)])];
    const arrays = values.map(() => new Uint32Array(2 * sumOf(files, ({ file }) => file.rows)));
    let end = 0;
    for (const batch of inBatches(files, QUERY_ROWS, ({ file }) => file.rows)) {
      const starts = batch.map(({ file }) => (end += file.rows) - file.rows);
      const whole = batch.map(({ segment, file: { deletes: _deletes, ...file } }) => ({ segment, file }));
      const keys = await scanKeys(connection, this.localFiles, slice, fields, whole);
      const result = await connection.run(
        `SELECT ${FILE_COLUMN}::UINTEGER, ${ROW_COLUMN}::UINTEGER, ${values.map((_, at) => wordsOf(`value${at}`)).join(', ')}
         FROM (SELECT ${values.map((sql, at) => `coalesce(${sql}, 0::UBIGINT) AS value${at}`).join(', ')}, ${FILE_COLUMN}, ${ROW_COLUMN} FROM ${keys})`,
        { phase: 'indexing' },
      );
      for (let chunk; (chunk = await result.fetchChunk())?.rowCount;) {
        const [file, row] = [uint32Column(chunk, 0), uint32Column(chunk, 1)];
        for (let word = 0; word < 2 * arrays.length; word++) {
          const [column, array] = [uint32Column(chunk, 2 + word), arrays[word >> 1]!];
          for (let at = 0; at < column.length; at++)
            array[2 * (starts[file[at]!]! + row[at]!) + (word & 1)] = column[at]!;
        }
      }
    }
    return { digests: arrays[0]!, proofs: arrays[1] };
  }
}

/** What may follow FROM, and has the files' keys as `key0`, `key1` and so on, and their row ids. */
export async function scanKeys(
  connection: Connection,
  localFiles: LocalFiles,
  slice: Slice,
  fields: readonly Field[],
  files: readonly Located[],
): Promise<string> {
  const narrow = { ...slice, schema: { ...slice.schema, fields } };
  const sql = await scanFiles(connection, localFiles, narrow, files, { rowIds: true });
  return `(${sql}) AS keys (${fields.map((_, at) => `key${at}`).join(', ')}, ${FILE_COLUMN}, ${ROW_COLUMN})`;
}

export function filesOf(segments: readonly Segment[]): ScannedFile[] {
  return segments.flatMap((segment) => segment.files.map((file) => ({ segment, file })));
}

/** Whether the segment lacks stored parts for this key that it should have. */
export function lacksIndex(segment: NewSegment, fields: readonly Field[]): boolean {
  return !isSmall(segment) && !segment.keyIndex?.some((part) => isFor(part, fields));
}

/** A column that a segment lacks reads as its fill, and a RESTORE can change that. */
function cacheKeyOf(fields: readonly Field[]): string {
  return JSON.stringify(inKeyOrder(fields, ({ id }) => id).map(({ id, fill }) => [id, fill]));
}

function idsOf(fields: readonly Field[]): number[] {
  return inKeyOrder(fields, ({ id }) => id).map(({ id }) => id);
}

function isFor({ key }: KeyIndexPart, fields: readonly Field[]): boolean {
  return key.join() === idsOf(fields).join();
}

function rowsOf({ files }: NewSegment): number {
  return sumOf(files, ({ rows }) => rows);
}

function isSmall(segment: NewSegment): boolean {
  return rowsOf(segment) <= SMALL_ROWS;
}

async function partsOf(
  connection: Connection,
  segments: readonly Segment[],
  fields: readonly Field[],
): Promise<(Run & { readonly part: KeyIndexPart })[]> {
  if (!segments.some(({ keyIndex }) => keyIndex)) return [];
  const mark = await digestMark(connection);
  return segments.flatMap((segment) =>
    (segment.keyIndex ?? [])
      .filter((part) => part.hash === mark && isFor(part, fields))
      .map((part) => ({ segment, part, files: segment.files.slice(part.files[0], part.files[0] + part.files[1]) })),
  );
}

/** Random, as the part's name is. It is short, so that most keys take one block of MD5. */
function saltOf({ name }: Pick<KeyIndexPart, 'name'>): string {
  return name.slice(0, 18);
}

function noteHits(hits: Hits, { files, salt }: Run, found: readonly IndexEntry[]): void {
  const rising = found.toSorted((a, b) => a.place - b.place);
  let [start, next] = [0, 0];
  for (const file of files) {
    const entries = new Map<number, IndexEntry>();
    for (; next < rising.length && rising[next]!.place < start + file.rows; next++)
      entries.set(rising[next]!.place - start, rising[next]!);
    hits.set(file, { salt, entries });
    start += file.rows;
  }
}

async function keepingHits<File extends ScannedFile>(
  { reader }: Slice,
  files: readonly File[],
  hits: Hits,
): Promise<Located<File>[]> {
  const located = await mapParallel(files, 32, async (item): Promise<Located<File>> => {
    const found = hits.get(item.file);
    if (!found) return item;
    if (found.entries.size === 0) return { ...item, keep: NO_POSITIONS };
    const deleted = await reader.deletedRows(item.segment, item.file);
    const keep = withoutPositions(Uint32Array.from(found.entries.keys()), deleted);
    return { ...item, keep, ...(found.salt !== undefined && { proofs: found }) };
  });
  return located.filter(({ keep }) => keep?.length !== 0);
}

/** Cuts `items` into runs, each of which ends with the item that takes it to `size`. */
function inBatches<Item>(items: readonly Item[], size: number, sizeOf: (item: Item) => number): Item[][] {
  const batches: Item[][] = [];
  let filled = Infinity;
  for (const item of items) {
    if (filled >= size) {
      batches.push([]);
      filled = 0;
    }
    batches.at(-1)!.push(item);
    filled += sizeOf(item);
  }
  return batches;
}
