import type { Connection } from '@varve/engine';
import type { DataFile, Filter, Segment } from '@varve/table-model';
import type { Outline } from '../syntax/outline.js';
import type { Bindings } from '../syntax/parameters.js';
import type { SelectNode, TableRef } from '../syntax/tree.js';

export interface RelationColumn {
  /** Unique in its relation, though perhaps only by letter case. */
  readonly name: string;
  /** In DuckDB's SQL. */
  readonly type: string;
  /** What a `Filter` calls this column. No filter is worked out for a column without one. */
  readonly id?: number;
}

export interface ScanRequest {
  /** Only rows that pass it are needed. The scan may give others too. */
  readonly filter?: Filter;
  /** The exact names of the only columns that will be read, those of the filter included. Absent means all. */
  readonly columns?: readonly string[];
  /** Only the first so many rows of those that pass the filter are needed. */
  readonly limit?: number;
}

export interface ScanStats {
  readonly segmentsRead: number;
  readonly segmentsPruned: number;
  readonly filesRead: number;
  readonly filesPruned: number;
}

export interface ScannedFile {
  readonly segment: Segment;
  readonly file: DataFile;
}

export interface Scan {
  /**
   * A SELECT, valid until the connection ends, that gives every column of the relation in order and with its type. The
   * binder takes them by position. One that the request left out must not be read.
   */
  readonly sql: string;
  /** If present, the SELECT gives only these of the columns, so that it costs nothing to have many others. */
  readonly only?: readonly string[];
  /** What is read, in a few words, if the name in the query does not say it. */
  readonly label?: string;
  readonly stats?: ScanStats;
  /** For a Varve table, the data files read. The column `__varve_file` is an index into them. */
  readonly files?: readonly ScannedFile[];
}

/** Anything that a query can name in FROM. */
export interface Relation {
  readonly columns: readonly RelationColumn[];
  /** Whether a filter lets the scan skip files, and whether a list of columns lets it skip bytes. Absent means both do. */
  readonly savesBy?: { readonly filter: boolean; readonly columns: boolean };
  /** Present if it has pre-aggregates. */
  readonly rewriter?: Rewriter;
  scan(connection: Connection, request: ScanRequest): Promise<Scan>;
}

/** A version of a table, by its number or by a time in milliseconds since 1970, rounded down. */
export type PointInTime = { readonly version: number } | { readonly timestamp: number };

/** What a query names. Names are spelt as the user first spelt them. */
export type RelationReference =
  | { readonly kind: 'table'; readonly database?: string; readonly name: string; readonly at?: PointInTime }
  /** `table` is the text of the first argument of `table_changes`, which may be qualified or quoted. */
  | { readonly kind: 'changes'; readonly table: string; readonly from: PointInTime; readonly to?: PointInTime };

/**
 * Called once for each distinct reference, one call at a time, while the connection is idle. Returns `undefined` for a
 * temporary table or view of the connection, and rejects with `NameUnknown` for a name that nothing has.
 */
export type Resolver = (reference: RelationReference) => Promise<Relation | undefined>;

/** What was asked of one relation, and what it reads for that. */
export interface BoundScan extends ScanRequest, Omit<Scan, 'sql'> {
  readonly reference: RelationReference;
  /** The reference in a few words, such as `sales.orders@3`. */
  readonly label: string;
  readonly relation: Relation;
}

/** The names of a source's columns. */
export interface SourceNames {
  readonly names: readonly string[];
  /** Whether it has no others. */
  readonly isComplete: boolean;
}

/** A SELECT that aggregates the rows of a relation, perhaps joined to others. */
export interface RewriteRequest {
  readonly select: SelectNode;
  /** A source in its FROM, and then the source of each subquery or CTE on the way. The last names the relation. */
  readonly path: readonly TableRef[];
  readonly bindings: Bindings;
  /** Of the whole query. */
  readonly outline: Outline;
  readonly columnsOf: (source: TableRef) => SourceNames;
}

/** How a SELECT gets the same result from fewer rows. */
export interface Rewrite {
  readonly scan: Pick<BoundScan, 'label' | 'stats'>;
  /** In place of the SELECT's own. The items have no aliases. Its other sources and subqueries are the same objects. */
  readonly clauses: Partial<SelectNode> & Pick<SelectNode, 'select_list'>;
  /** The name of each item, unless that is its text. */
  readonly names: readonly (string | undefined)[];
}

/** Offers a rewrite for a SELECT that aggregates its relation, or says why it has none. It must not change the tree. */
export type Rewriter = (
  connection: Connection,
  request: RewriteRequest,
) => Promise<Rewrite | { readonly reasons: readonly string[] }>;
