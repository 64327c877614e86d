import type { Path } from '@varve/fs-core';

export type LockName = 'meta' | 'compaction' | 'update' | 'tablestatus';

/** Zero-padded, so that names sort as their numbers do. */
export function padVersion(version: number): string {
  return String(version).padStart(20, '0');
}

/** Where each of a table's files lies, relative to the warehouse. */
export class TableLayout {
  readonly commits: Path;
  readonly checkpoints: Path;
  readonly archive: Path;
  readonly lists: Path;
  readonly loads: Path;
  readonly tickets: Path;
  /** Holds the evidence of commits whose records were lost. */
  readonly lost: Path;
  /** An empty file that shows that the catalog has given the table a name. */
  readonly named: Path;
  readonly schema: Path;
  readonly status: Path;
  readonly fact: Path;
  readonly aggregates: Path;
  readonly changeData: Path;
  readonly tombstones: Path;

  constructor(readonly root: Path) {
    this.commits = `${root}/Metadata/commits`;
    this.checkpoints = `${root}/Metadata/checkpoints`;
    this.archive = `${root}/Metadata/archive`;
    this.lists = `${root}/Metadata/lists`;
    this.loads = `${root}/Metadata/loads`;
    this.tickets = `${root}/Metadata/tickets`;
    this.lost = `${root}/Metadata/lost`;
    this.named = `${root}/Metadata/named`;
    this.schema = `${root}/Metadata/schema`;
    this.status = `${root}/Metadata/tablestatus`;
    this.fact = `${root}/Fact/Part0`;
    this.aggregates = `${root}/Aggregates`;
    this.changeData = `${root}/_change_data`;
    this.tombstones = `${root}/Metadata/tombstones`;
  }

  checkpoint(version: number): Path {
    return `${this.checkpoints}/${padVersion(version)}.json`;
  }

  archivePart(file: { readonly name: string }): Path {
    return `${this.archive}/${file.name}`;
  }

  segment(uuid: string): Path {
    return `${this.fact}/Segment_${uuid}`;
  }

  segmentFile(segment: { readonly uuid: string }, file: { readonly name: string }): Path {
    return `${this.segment(segment.uuid)}/${file.name}`;
  }

  changeFile(file: { readonly name: string }): Path {
    return `${this.changeData}/${file.name}`;
  }

  tombstoneFile(file: { readonly name: string }): Path {
    return `${this.tombstones}/${file.name}`;
  }

  aggregate(id: string): TableLayout {
    return new TableLayout(`${this.aggregates}/${id}`);
  }

  lock(name: LockName): Path {
    return `${this.root}/LockFiles/${name}.lock`;
  }
}
