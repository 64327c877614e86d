import { hasCode, type Path } from '@varve/fs-core';
import type { Bounds, DataFile, NewSegment } from '@varve/table-model';
import { LRUCache } from 'lru-cache';
import { damaged, readVerified } from './checksum.js';
import { decodeDeleteDelta } from './delete-delta.js';
import { decodeIndex } from './index-file.js';
import type { TableStorage } from './storage.js';

const INDEX_CACHE_BYTES = 8 << 20;
const DELETES_CACHE_BYTES = 64 << 20;
/** Roughly what it costs to remember a file at all. */
const ENTRY_BYTES = 256;

/** Reads the small files of a table's segments. They never change, so the ones used last are kept. */
export class SegmentReader {
  readonly #indexes = new LRUCache<Path, Bounds[]>({ maxSize: INDEX_CACHE_BYTES });
  readonly #deletes = new LRUCache<Path, Uint32Array>({ maxSize: DELETES_CACHE_BYTES });

  constructor(private readonly storage: TableStorage) {}

  /** The bounds of each file, in order. An index only prunes, so one that is missing or damaged gives `undefined`. */
  async fileBounds(segment: NewSegment): Promise<Bounds[] | undefined> {
    const { index, files } = segment;
    if (!index) return files.length === 1 ? [segment.bounds] : undefined;
    const path = this.storage.layout.segmentFile(segment, index);
    const known = this.#indexes.get(path);
    if (known) return known;
    try {
      const entries = decodeIndex(await readVerified(this.storage.backend.fs, path, index));
      const byName = new Map(entries.map(({ name, bounds }) => [name, bounds]));
      const bounds = files.map(({ name }) => byName.get(name) ?? {});
      this.#indexes.set(path, bounds, { size: index.bytes + ENTRY_BYTES });
      return bounds;
    } catch (error) {
      if (hasCode(error, 'NOT_FOUND', 'CORRUPT')) return undefined;
      throw error;
    }
  }

  /** Rising positions, which the caller must not change. Rejects `CORRUPT` if the delta is missing or damaged. */
  async deletedRows(segment: Pick<NewSegment, 'uuid'>, file: DataFile): Promise<Uint32Array> {
    if (!file.deletes) return new Uint32Array();
    const { fs } = this.storage.backend;
    const path = this.storage.layout.segmentFile(segment, file.deletes);
    const known = this.#deletes.get(path);
    if (known) return known;
    const bytes = await readVerified(fs, path, file.deletes).catch((error: unknown) => {
      throw hasCode(error, 'NOT_FOUND') ? damaged(fs.url(path), 'is missing', error) : error;
    });
    let positions: Uint32Array;
    try {
      positions = decodeDeleteDelta(bytes);
    } catch (cause) {
      throw damaged(fs.url(path), 'is not a delete delta', cause);
    }
    if (positions.length !== file.deletes.rows || positions.at(-1)! >= file.rows) {
      throw damaged(fs.url(path), 'does not hold the rows that its commit names');
    }
    this.noteDeletes(path, positions);
    return positions;
  }

  /** Keeps the positions of the delete delta at `path`, which spares reading back one that was just written. */
  noteDeletes(path: Path, positions: Uint32Array): void {
    this.#deletes.set(path, positions, { size: positions.byteLength + ENTRY_BYTES });
  }

  clear(): void {
    this.#indexes.clear();
    this.#deletes.clear();
  }
}
