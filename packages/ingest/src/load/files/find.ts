import type { Stats } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { EnclosingTables, folderValues, peekInto, refuseTableFolders, URL_ROOT, type Peek } from '@varve/foreign';
import {
  comparePaths,
  diskError,
  hasErrno,
  listAll,
  mapParallel,
  VarveError,
  type FileSystem,
  type Path,
} from '@varve/fs-core';
import type { InputFile } from '../model/input-file.js';

export interface InputStores {
  /** A file system rooted at `url`. */
  mount(url: string): Promise<FileSystem>;
}

interface Found extends Omit<InputFile, 'partition'> {
  /** Equal for the paths that lead to one file through links to its folder. */
  readonly identity?: string;
}

/** The contents of a folder, by their paths relative to it. */
interface Listing {
  readonly files: Map<Path, Found>;
  /** What was passed over. A hidden folder may stand for its files, with a `/` at its end. */
  readonly hidden: Path[];
}

/** Where files are looked for: the local disk, or a store. */
interface Place {
  file(path: string): Promise<Found | undefined>;
  /** The URL, or the absolute path without links. */
  fullName(path: string): Promise<string>;
  /** Lists the folder. The listing may leave out what lies more than `depth` levels down. */
  below(folder: string, depth: number): Promise<Listing>;
}

const FOLDERS_AT_ONCE = 4;
const WILDCARD = /[*?[{]/;

/**
 * The files that each file, folder, glob or URL names, in order. Rejects `NOT_FOUND` if there are none, and `UNSUPPORTED`
 * for a table's folder or any part of it, since only its metadata says which rows are live.
 */
export async function findInputs(paths: readonly string[], stores: InputStores): Promise<InputFile[]> {
  const inStores = peekInto(stores.mount);
  const tables = new EnclosingTables((parent, folder) =>
    (URL_ROOT.test(parent) ? inStores : peekOnDisk)(parent, folder),
  );
  const inputs: InputFile[][] = [];
  for (const path of paths) inputs.push(await findAt(path, stores, tables));
  return inputs.flat();
}

async function findAt(path: string, stores: InputStores, tables: EnclosingTables): Promise<InputFile[]> {
  if (path === '' || path.includes('\0'))
    throw new VarveError('INVALID_ARGUMENT', `${JSON.stringify(path)} is not a path. Name a file, folder or glob.`);
  if (/^file:\/\//i.test(path)) return findAt(unescape(path.replace(URL_ROOT, '')), stores, tables);

  const root = URL_ROOT.exec(path)?.[0] ?? '';
  const place = root ? store(stores, root) : disk;
  const file = await place.file(path);
  if (file) {
    await tables.refuse(await place.fullName(file.name));
    return [{ ...file, partition: new Map() }];
  }

  const listing = await place.below(path, Infinity);
  // The table's own folder is named first, should this one lie inside it.
  if (listing.files.size > 0) await tables.refuse(await place.fullName(path));
  refuseTableFolders(path, [...listing.files.keys(), ...listing.hidden]);
  let files = [...listing.files];
  const names = path.slice(root.length).split('/');
  const firstWild = names.findIndex((name) => WILDCARD.test(name));
  if (files.length === 0 && firstWild >= 0) {
    const folder = root + names.slice(0, firstWild).join('/') || (firstWild === 0 ? '.' : '/');
    files = await matching(place, folder, names.slice(firstWild));
  }
  if (files.length === 0) {
    const hint = 'In a folder, names that start with "." or "_" are passed over.';
    throw new VarveError('NOT_FOUND', `There is no file to load at ${path}. Check the path. ${hint}`);
  }
  // Globs and links may lead into many tables. One file stands for its folder.
  const samples = new Map(files.map(([relative, found]) => [dirname(relative), found]));
  const checked = root && listing.files.size > 0 ? [] : [...samples.values()];
  await mapParallel(checked, FOLDERS_AT_ONCE, async (found) => tables.refuse(await place.fullName(found.name)));
  const inputs = new Map<string, InputFile>();
  for (const [relative, { name, location, identity = name }] of files.sort(([a], [b]) => comparePaths(a, b)))
    if (!inputs.has(identity)) inputs.set(identity, { name, location, partition: folderValues(relative) });
  return [...inputs.values()];
}

async function matching(place: Place, folder: string, names: readonly string[]): Promise<[Path, Found][]> {
  const { default: picomatch } = await import('picomatch');
  // Parentheses are common in names, as in "copy (2)", and rare in globs.
  const matches = picomatch(names.join('/').replace(/[()|]/g, '\\$&'), { nonegate: true });
  const { files } = await place.below(folder, names.includes('**') ? Infinity : names.length);
  return [...files].filter(([relative]) => matches(relative));
}

/** Listings pass over names such as `.git`, `_SUCCESS` and checksums. A partition folder may start with `_`. */
function isHidden(name: string): boolean {
  return name.startsWith('.') || (name.startsWith('_') && !name.includes('=')) || name.endsWith('.crc');
}

async function statIfExists(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path);
  } catch (cause) {
    if (hasErrno(cause, 'ENOENT', 'ENOTDIR')) return undefined;
    throw diskError(cause, `read ${path}`);
  }
}

const peekOnDisk: Peek = async (parent, folder) => {
  const entries = await readdir(join(parent, folder), { withFileTypes: true }).catch(() => []);
  return entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
};

const disk: Place = {
  // A pipe has no real path.
  fullName: (path) => realpath(path).catch(() => resolve(path)),

  async file(path) {
    const stats = await statIfExists(path);
    return stats && !stats.isDirectory() ? { name: path, location: resolve(path) } : undefined;
  },

  async below(folder, depth) {
    const files = new Map<Path, Found>();
    const hidden: Path[] = [];
    // `above` identifies the folders on the way, since a link may lead back to one of them.
    async function visit(names: readonly string[], above: readonly string[]): Promise<void> {
      const path = join(folder, ...names);
      const stats = await statIfExists(path);
      if (stats?.isFile() && names.length > 0)
        files.set(names.join('/'), {
          name: path,
          location: resolve(path),
          identity: `${above.at(-1)}/${names.at(-1)}`,
        });
      const id = `${stats?.dev}:${stats?.ino}`;
      if (!stats?.isDirectory() || names.length >= depth || above.includes(id)) return;
      const entries = await readdir(path).catch((cause) => Promise.reject(diskError(cause, `list ${path}`)));
      for (const entry of entries) {
        if (isHidden(entry)) hidden.push([...names, entry, ''].join('/'));
        else await visit([...names, entry], [...above, id]);
      }
    }
    await visit([], []);
    return { files, hidden };
  },
};

function store(stores: InputStores, root: string): Place {
  // A wildcard may be something that a URL cannot hold, so only the folders before the first one are mounted.
  async function locate(url: string): Promise<{ fs: FileSystem; path: Path }> {
    const names = url.slice(root.length).split('/').filter(Boolean);
    const split = names.findIndex((name, index) => WILDCARD.test(name) || index === names.length - 1);
    return { fs: await stores.mount(`${root}/${names.slice(0, split).join('/')}`), path: names.slice(split).join('/') };
  }
  return {
    fullName: async (url) => url,

    async file(url) {
      const { fs, path } = await locate(url);
      const info = path === '' ? undefined : await fs.stat(path);
      return info && { name: fs.url(path), location: { fs, path, size: info.size } };
    },

    async below(url) {
      const { fs, path: dir } = await locate(url);
      const files = new Map<Path, Found>();
      const hidden: Path[] = [];
      for (const { path, size } of await listAll(fs, dir)) {
        const relative = dir === '' ? path : path.slice(dir.length + 1);
        if (relative.split('/').some(isHidden)) hidden.push(relative);
        else files.set(relative, { name: fs.url(path), location: { fs, path, size } });
      }
      return { files, hidden };
    },
  };
}
