import { type Connection, type EncodedRow, type LocalFiles } from '@varve/engine';
import { mapParallel } from '@varve/fs-core';
import type { ScannedFile } from '@varve/query';
import { checksum, type TableStorage, type WriteAttempt } from '@varve/table-core';
import {
  declaredKeys,
  withoutPositions,
  type DataFile,
  type Field,
  type Filter,
  type KeyIndexPart,
  type NewSegment,
  type Schema,
  type Segment,
} from '@varve/table-model';
import { digestMark, inKeyOrder, readDigests, type KeyProbe } from './digests.js';
import { probeOfFilter } from './filter-probe.js';
import { buildPages, entriesWith, pageAt, pageOf, sealPages, type IndexEntry, type Pages } from './pages.js';
import { digestsOfPlain, plainKeysOf } from './plain-keys.js';
import { digestRows, filesOf, inBatches, scanKeys, type Slice } from './scan-keys.js';
import { isSmall, SmallIndexes } from './small-indexes.js';
import { identityOf, StoredPages } from './stored-pages.js';

/** A part ends with the file that takes it past this, which bounds the memory that building it takes. */
const PART_ROWS = 1 << 23;
const PARALLEL_PARTS = 4;
const NO_POSITIONS = new Uint32Array();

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
  readonly #small: SmallIndexes;
  /** Of the parts that this process has built, which spares the check of a new segment from reading them back. */
  readonly #twins = new WeakMap<KeyIndexPart, Pages['twins']>();

  constructor(
    private readonly storage: TableStorage,
    private readonly localFiles: LocalFiles,
  ) {
    this.#stored = new StoredPages(storage);
    this.#small = new SmallIndexes(localFiles);
  }

  /** Those of `files` that may hold a live row with one of the probe's keys, in order. */
  async locate<File extends ScannedFile>(
    connection: Connection,
    slice: Slice,
    { fields, digests }: KeyProbe,
    files: readonly File[],
  ): Promise<Located<File>[]> {
    const segments = this.#small.mayHold([...new Set(files.map(({ segment }) => segment))], { fields, digests });
    const searched = new Set(segments);
    const candidates = files.filter(({ segment }) => searched.has(segment));
    const hits: Hits = new Map();
    const search = (run: Run, count: number, pageNumbered: (number: number) => Uint32Array): void => {
      const entries: IndexEntry[] = [];
      for (let at = 0; at < digests.length; at += 2)
        entries.push(...entriesWith(pageNumbered(pageOf(digests[at + 1]!, count)), digests[at]!));
      noteHits(hits, run, entries);
    };
    for (const [segment, pages] of await this.#small.of(connection, slice, fields, segments))
      search({ segment, files: segment.files }, pages.count, (number) => pageAt(pages, number));
    await mapParallel(await partsOf(connection, segments, fields), PARALLEL_PARTS, async ({ part, ...run }) => {
      const numbers = new Set<number>();
      for (let at = 1; at < digests.length; at += 2) numbers.add(pageOf(digests[at]!, part.pages));
      const pages = await this.#stored.read(run.segment, part, numbers);
      if (pages) search({ ...run, salt: saltOf(part) }, part.pages, (number) => pages.get(number)!);
    });
    return keepingHits(slice, candidates, hits);
  }

  /** Notes that a new segment has no key but the probe's, so that it need not be read until one of those is sought. */
  foresee(segment: NewSegment, probe: KeyProbe): void {
    this.#small.foresee(segment, probe);
  }

  /** Indexes a new small segment from its rows, which spares reading it back. */
  learn(segment: NewSegment, schema: Schema, rows: readonly EncodedRow[]): void {
    for (const fields of declaredKeys(schema)) {
      const keys = plainKeysOf(schema, fields, rows);
      if (keys) this.#small.learn(segment, fields, digestsOfPlain(keys));
    }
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
      : (await this.#small.of(connection, slice, fields, [segment])).get(segment)?.twins;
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
    const known = more ? undefined : (await this.#small.of(connection, slice, fields, segments)).get(only!);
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
      const { digests, proofs } = await digestRows(connection, this.localFiles, slice, fields, run, saltOf({ name }));
      const pages = buildPages(digests, { proofs });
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
  }
}

/** Whether the segment lacks stored parts for this key that it should have. */
export function lacksIndex(segment: NewSegment, fields: readonly Field[]): boolean {
  return !isSmall(segment) && !segment.keyIndex?.some((part) => isFor(part, fields));
}

function idsOf(fields: readonly Field[]): number[] {
  return inKeyOrder(fields, ({ id }) => id).map(({ id }) => id);
}

function isFor({ key }: KeyIndexPart, fields: readonly Field[]): boolean {
  return key.join() === idsOf(fields).join();
}

async function partsOf(
  connection: Connection,
  segments: readonly Segment[],
  fields: readonly Field[],
): Promise<(Run & { readonly part: KeyIndexPart })[]> {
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
