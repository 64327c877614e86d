import { hasCode, VarveError, type FileSystem, type Path } from '@varve/fs-core';
import { isSideFile } from './folders.js';

/** Files that give away a folder whose own metadata says which of its Parquet files, and of their rows, count. */
const SIGNS: readonly (readonly [sign: RegExp, kind: string, remedy?: string])[] = [
  [
    /(^|\/)(Metadata\/(commits\/|checkpoints\/|tablestatus$)|Segment_[\da-f-]{36}\/)|\.deletedelta$/,
    'a Varve or CarbonData table',
    'Query it by its name: copy its rows with INSERT ... SELECT, or export them with COPY ... TO.',
  ],
  [
    /(^|\/)_delta_log\//,
    'a Delta Lake table',
    'Load the folder that holds _delta_log, alone and whole, or make it a foreign table.',
  ],
  [/(^|\/)metadata\/v?\d[^/]*\.metadata\.json/, 'an Iceberg table'],
  [/(^|\/)snapshot\/snapshot-\d+$/, 'a Paimon table'],
  [/(^|\/)ducklake-[\da-f-]{36}(-delete)?\.parquet$/, 'a DuckLake table'],
  [/(^|\/)\.hoodie\//, 'a Hudi table'],
  [/(^|\/)_spark_metadata\//, 'the output of a Spark stream'],
];
const REMEDY = 'Read it with its own engine, write the rows to a new folder as plain Parquet, and use that.';

/**
 * Taking every Parquet file of such a folder would bring back deleted rows, and double those that were rewritten. This
 * says so, with the remedy, if `paths` show one in `folder`. A table in a hidden folder is not read, and does no harm.
 */
function tableFolderHazard(folder: string, paths: readonly Path[]): string | undefined {
  for (const [sign, kind, remedy = REMEDY] of SIGNS) {
    const path = paths.find((candidate) => {
      const at = candidate.search(sign);
      return at >= 0 && !isSideFile(`${candidate.slice(0, at)}/`);
    });
    if (path === undefined) continue;
    return `${folder} holds ${kind}, as ${path} shows. Its files may hold deleted rows and copies of rows. ${remedy}`;
  }
  return undefined;
}

export function refuseTableFolders(folder: string, paths: readonly Path[]): void {
  const hazard = tableFolderHazard(folder, paths);
  if (hazard !== undefined) throw new VarveError('UNSUPPORTED', hazard);
}

/** The folders in which the table formats keep their signs. */
const METADATA_FOLDERS = ['_delta_log', 'metadata', 'Metadata', '.hoodie', '_spark_metadata', 'snapshot'];
const MOST_PEEKED = 1000;

/** Gives some of the paths below a folder, relative to it. It gives none if the folder is missing or may not be read. */
export type Peek = (parent: string, folder: string) => Promise<readonly Path[]>;

/** A `Peek` into stores, where `mount` gives the file system at a URL. */
export function peekInto(mount: (url: string) => Promise<FileSystem>): Peek {
  return async (parent, folder) => {
    const paths: Path[] = [];
    try {
      for await (const { path } of (await mount(parent)).list(folder))
        if (paths.push(path.slice(folder.length + 1)) === MOST_PEEKED) break;
    } catch (error) {
      // Credentials are often limited to a prefix, and a URL may have no meaning above a certain folder.
      if (!hasCode(error, 'PERMISSION_DENIED', 'NOT_FOUND', 'INVALID_ARGUMENT', 'UNSUPPORTED')) throw error;
    }
    return paths;
  };
}

/** Finds the table that a file or folder lies in. It looks into each folder only once. */
export class EnclosingTables {
  readonly #hazards = new Map<string, Promise<string | undefined>>();

  constructor(private readonly peek: Peek) {}

  /** Throws `UNSUPPORTED`, naming the table's folder, if `location` is a URL or absolute path among a table's data. */
  async refuse(location: string): Promise<void> {
    const { names, folderAt } = splitLocation(location);
    // What lies in a hidden folder, such as a log, is not among the rows of any table above that folder.
    for (let end = names.length - 1; end > 0 && !isSideFile(`${names[end]}/`); end--) {
      const folder = folderAt(end);
      if (!this.#hazards.has(folder)) this.#hazards.set(folder, this.#hazardIn(folder));
      const hazard = await this.#hazards.get(folder);
      if (hazard !== undefined) throw new VarveError('UNSUPPORTED', `${location} is part of a table. ${hazard}`);
    }
    refuseTableFolders(folderAt(-1), [names.slice(-3).join('/')]);
  }

  /** The folder of a table that `location` lies in at any depth, among its data or its metadata. */
  async ownerOf(location: string): Promise<string | undefined> {
    const { names, folderAt } = splitLocation(location);
    for (let end = names.length - 1; end > 0; end--) {
      const folder = folderAt(end);
      if ((await this.#hazardIn(folder)) !== undefined) return folder;
    }
    return undefined;
  }

  async #hazardIn(folder: string): Promise<string | undefined> {
    const peeked = await Promise.all(
      METADATA_FOLDERS.map(async (name) => (await this.peek(`${folder}/`, name)).map((path) => `${name}/${path}`)),
    );
    // A sign further down belongs to a table that merely lies in a folder with such a name.
    const own = peeked.flat().filter((path) => SIGNS.some(([sign]) => path.search(sign) === 0));
    return tableFolderHazard(folder, own);
  }
}

/** What comes before the slash that starts a URL's path. Memory has no bucket or host, so there it is the second slash. */
export const URL_ROOT = /^(memory:\/(?=\/)|[a-z][a-z0-9+.-]+:\/\/[^/]*)/i;

/** `folderAt(end)` is the folder that the first `end` names spell. */
function splitLocation(location: string): { names: string[]; folderAt: (end: number) => string } {
  const root = URL_ROOT.exec(location)?.[0] ?? '';
  const names = location.slice(root.length).replace(/\/+$/, '').split('/');
  return { names, folderAt: (end) => (root + names.slice(0, end).join('/')).replace(/^memory:\/$/i, '$&/') };
}
