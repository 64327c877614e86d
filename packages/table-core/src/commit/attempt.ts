import { listAll, type Path } from '@varve/fs-core';
import type {
  Change,
  Commit,
  Field,
  PreAggregateChange,
  Proposal,
  ReadSet,
  Snapshot,
  TableLayout,
  TableRecord,
} from '@varve/table-model';
import type { TableStorage } from '../files/storage.js';

export interface SegmentIdentity {
  readonly uuid: string;
  readonly loadStart: number;
}

/**
 * Reads rows to tell why one write's change cannot follow `head`, if it cannot. It is called at every try for a version
 * number, with all commits since the write's base. If there are none, it rejects a change that breaks a constraint.
 */
export type RowCheck = (head: Snapshot, change: Change, missed: readonly Commit[]) => Promise<string | undefined>;

/** A write whose files are stored, and that only has to be committed. */
export interface Draft {
  /**
   * Pure. It is called with the newest snapshot at every try for a version number, and may reject. `undefined` means that
   * there is nothing to commit. `missed` holds the records from the write's base to `head`, if there are any.
   */
  propose(head: Snapshot, missed?: readonly TableRecord[]): Proposal | undefined;
  readonly reads?: ReadSet;
  /** Whether it takes the place of all the table's rows. It is then no blind append, even if it finds none. */
  readonly overwrites?: boolean;
  /** Present if the commit must renew the pre-aggregates, and so their statuses. */
  readonly preAggregates?: PreAggregateChange;
  /** The columns of a key that it is known to keep unique on its base, as an upsert keeps its own. */
  readonly keptKey?: readonly Field[];
  /** A check that has passed the draft on its base, and so need look only at what is new. */
  readonly check?: RowCheck;
}

/** Stores a run's files. It may be called again after a conflict. `undefined` means that there is nothing to commit. */
export type Prepare = (attempt: WriteAttempt) => Promise<Draft | undefined> | Draft | undefined;

/** A draft, with the snapshot that its files were made from and the time at which the write began. */
export interface PreparedWrite {
  readonly base: Snapshot;
  readonly startedAt: number;
  readonly draft: Draft;
  /** The id of a transaction, if the commit is to count only once the catalog has decided for that. */
  readonly intent?: string;
}

/** One run of a write. It gives out names for new files, and so knows what to remove if the run comes to nothing. */
export class WriteAttempt {
  readonly #folders: Path[] = [];
  readonly #abandoned: Path[] = [];
  readonly #files: Path[] = [];
  readonly #markers: Path[] = [];

  /** `base` must be noted before any file is written: a clean-up that lists the file then commits after it. */
  constructor(
    readonly storage: TableStorage,
    readonly base: Snapshot,
    readonly startedAt: number,
  ) {}

  /** Names a new segment of the table or, given its layout, of a pre-aggregate. */
  newSegment(layout: TableLayout = this.storage.layout): SegmentIdentity {
    const uuid = this.storage.runtime.uuid();
    this.#folders.push(layout.segment(uuid));
    return { uuid, loadStart: this.startedAt };
  }

  /** As `newSegment`, for a load that may take a while: it is shown as `In Progress` until the run ends. */
  async beginLoad(): Promise<SegmentIdentity> {
    const segment = this.newSegment();
    const marker = `${this.storage.layout.loads}/${segment.uuid}`;
    this.#markers.push(marker);
    await this.storage.backend.fs.write(marker, new Uint8Array(), 'replace');
    return segment;
  }

  /** Notes a file that is about to be written outside the run's own segments. */
  own(path: Path): Path {
    this.#files.push(path);
    return path;
  }

  /** Gives up a segment whose writing failed. Its files go when the run ends, however it ends. */
  abandon({ uuid }: SegmentIdentity): void {
    this.#abandoned.push(this.storage.layout.segment(uuid));
  }

  /** Removes the run's markers and, unless `keepFiles`, its files. What it fails to remove is left for clean-up. */
  async end({ keepFiles }: { keepFiles: boolean }): Promise<void> {
    const { fs } = this.storage.backend;
    const paths = keepFiles ? [...this.#markers] : [...this.#markers, ...this.#files];
    try {
      for (const folder of keepFiles ? this.#abandoned : this.#folders) {
        for await (const { path } of fs.list(folder)) paths.push(path);
      }
      if (paths.length > 0) await fs.delete(paths);
    } catch {
      // The run's own result is what the caller needs to hear.
    }
  }
}

/** The segments that are being loaded, or whose writer crashed. */
export async function loadsInProgress({ backend, layout }: TableStorage, head: Snapshot): Promise<SegmentIdentity[]> {
  const committed = new Set([...head.segments, ...head.retired].map((segment) => segment.uuid));
  return (await listAll(backend.fs, layout.loads))
    .map(({ path, modifiedAt }) => ({ uuid: path.slice(layout.loads.length + 1), loadStart: Math.floor(modifiedAt) }))
    .filter(({ uuid }) => !uuid.startsWith('.') && !committed.has(uuid))
    .sort((a, b) => a.loadStart - b.loadStart);
}
