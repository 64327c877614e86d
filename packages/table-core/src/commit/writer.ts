import type { CallOptions } from '@varve/table-model';
import type { TableLog } from '../log/table-log.js';
import type { Prepare } from './attempt.js';
import type { Committed, RaceOptions } from './commit.js';

export interface CommitOptions extends CallOptions, RaceOptions {
  /** Starts from the last snapshot seen instead of asking for the newest. Only for appends, which can rebase. */
  readonly optimistic?: boolean;
  /** How often to run the write before rejecting `CONFLICT`. */
  readonly attempts?: number;
  /** Rejects `CONFLICT` instead of waiting while it is another write's turn. */
  readonly yields?: boolean;
}

/** The one way to change a table: it commits a write, and keeps what is derived from the table in step. */
export interface TableWriter {
  readonly log: TableLog;
  /** Runs `prepare` and commits its draft, running it again whenever it conflicts with another writer. */
  write(prepare: Prepare, options?: CommitOptions): Promise<Committed>;
}
