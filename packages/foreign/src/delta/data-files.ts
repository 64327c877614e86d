import { literal, type Connection, type LocalFiles } from '@varve/engine';
import { hasCode, mapParallel, VarveError } from '@varve/fs-core';
import { badDeltaFile, locate, type AddedFile, type DeltaPlace, type Located } from '@varve/table-delta';
import { LRUCache } from 'lru-cache';
import { readShapes, type LocalFooter } from '../files/shapes.js';
import type { FileLayout } from './columns.js';

/** A live file whose footer has been read. */
export interface DeltaFile extends FileLayout, Located {
  readonly added: AddedFile;
  /** Deleted rows included. */
  readonly rows: number;
}

type Footer = Pick<DeltaFile, 'shape' | 'rows' | 'namesById'>;
type Unread = Omit<DeltaFile, keyof Footer>;

const REMEMBERED_FOOTERS = 100_000;
const LOCATED_AT_ONCE = 16;

/** Fetches the data files of Delta tables. A writer never changes one, so each footer is parsed once. */
export class DeltaFiles {
  /** With `max`, every lake would set aside room for them all when it opens. */
  readonly #footers = new LRUCache<string, Footer>({ maxSize: REMEMBERED_FOOTERS, sizeCalculation: () => 1 });

  constructor(private readonly localFiles: LocalFiles) {}

  async open(
    connection: Connection,
    place: DeltaPlace,
    live: readonly AddedFile[],
    byId: boolean,
  ): Promise<DeltaFile[]> {
    const files = await mapParallel(live, LOCATED_AT_ONCE, async (added): Promise<Unread> => {
      const { fs, path } = await locate(place, added.path);
      return { added, fs, path, url: fs.url(path) };
    });
    const keyOf = ({ url, added }: Unread): string => `${byId} ${added.size} ${added.modificationTime} ${url}`;
    const footers = new Map(files.map((file) => [file, this.#footers.get(keyOf(file))]));
    const fresh = files.filter((file) => !footers.get(file));
    const paths = await this.fetch(connection, fresh, () => []);
    const local = fresh.map(({ url }, at) => ({ url, localPath: paths[at]! }));
    for (const [at, footer] of (await readFooters(connection, local, byId)).entries()) {
      footers.set(fresh[at]!, footer);
      this.#footers.set(keyOf(fresh[at]!), footer);
    }
    return files.map((file) => ({ ...file, ...footers.get(file)! }));
  }

  /** A local path for each file, from which the columns that `columnsOf` names can be read. */
  async fetch<File extends Unread>(
    connection: Connection,
    files: readonly File[],
    columnsOf: (file: File) => readonly string[],
  ): Promise<string[]> {
    const paths = new Map<File, string>();
    for (const fs of new Set(files.map((file) => file.fs))) {
      const here = files.filter((file) => file.fs === fs);
      const requests = here.map((file) => ({
        path: file.path,
        size: file.added.size,
        modifiedAt: file.added.modificationTime ?? undefined,
        columns: columnsOf(file),
      }));
      const fetched = await this.localFiles.fetch(connection, fs, requests).catch(explainMissing);
      here.forEach((file, at) => paths.set(file, fetched[at]!));
    }
    return files.map((file) => paths.get(file)!);
  }
}

function explainMissing(cause: unknown): never {
  if (!hasCode(cause, 'NOT_FOUND')) throw cause;
  const message = `${cause.message} The Delta log lists it, so a VACUUM may have removed it. Read a newer version.`;
  throw new VarveError('NOT_FOUND', message, { cause });
}

async function readFooters(connection: Connection, files: readonly LocalFooter[], byId: boolean): Promise<Footer[]> {
  if (files.length === 0) return [];
  const shapes = await readShapes(connection, files, new Map());
  const list = `[${files.map(({ localPath }) => literal(localPath)).join(', ')}]`;
  const byFile = async (sql: string): Promise<Map<string, string>> =>
    new Map((await connection.rows<{ path: string; fact: string }>(sql)).map(({ path, fact }) => [path, fact]));
  const rows = await byFile(`SELECT file_name AS path, num_rows::VARCHAR AS fact FROM parquet_file_metadata(${list})`);
  const ids = byId
    ? await byFile(
        `SELECT file_name AS path, to_json(list(json_array(field_id, name) ORDER BY field_id))::VARCHAR AS fact
         FROM parquet_schema(${list}) WHERE field_id NOTNULL AND column_id > 0 GROUP BY file_name`,
      )
    : undefined;
  const shared = new Map<string, ReadonlyMap<number, string>>();
  return files.map(({ url, localPath }, at) => {
    const pairs = ids?.get(localPath);
    if (ids && pairs === undefined)
      throw badDeltaFile(url, 'has no field ids, though the table maps its columns by id');
    if (pairs !== undefined && !shared.has(pairs)) shared.set(pairs, new Map(JSON.parse(pairs) as [number, string][]));
    return { shape: shapes[at]!, rows: Number(rows.get(localPath)), namesById: shared.get(pairs ?? '') };
  });
}
