import { RowStage, type Connection, type EncodedRow, type EncodedRows, type LocalFiles } from '@varve/engine';
import { SegmentReader, type TableStorage, type WriteAttempt } from '@varve/table-core';
import { schemaOf, settingsOf, type NewSegment, type Schema, type Segment, type Snapshot } from '@varve/table-model';
import { KeyIndex } from '../keys/key-index.js';
import type { TableSlice } from '../scan/scan-files.js';
import type { SegmentOptions } from './copy-segment.js';
import { encodeSmall, storeSmall } from './small-segment.js';
import type { SegmentIdentity } from './store-segment.js';
import { writeSegment } from './write-segment.js';

/** The rows of one table: where a scan finds them, and how new ones are stored. */
export class TableRows {
  readonly reader: SegmentReader;
  readonly keyIndex: KeyIndex;

  constructor(
    readonly storage: TableStorage,
    readonly localFiles: LocalFiles,
  ) {
    this.reader = new SegmentReader(storage);
    this.keyIndex = new KeyIndex(storage, localFiles);
  }

  /** What a scan of `snapshot`, or of some of its segments, reads. */
  sliceOf(snapshot: Snapshot, segments: readonly Segment[] = snapshot.segments): TableSlice {
    const { storage, reader } = this;
    const byKey: TableSlice['byKey'] = (...request) => this.keyIndex.narrow(...request);
    return { storage, reader, byKey, schemas: snapshot.schemas, schema: schemaOf(snapshot), segments };
  }

  /** Stores the rows of `sql`, which has exactly the schema's columns. `undefined` if there are none. */
  async writeSegment(
    attempt: WriteAttempt,
    connection: Connection,
    rows: { readonly sql: string; readonly schema?: Schema } & Pick<SegmentOptions, 'phase' | 'gather' | 'mostRows'>,
    identity: SegmentIdentity = attempt.newSegment(),
  ): Promise<NewSegment | undefined> {
    const { sql, schema = schemaOf(attempt.base), ...hints } = rows;
    const options = { ...identity, ...fileOptions(attempt.base.properties), ...hints };
    return orAbandon(attempt, identity, writeSegment(connection, this.storage, this.localFiles, schema, sql, options));
  }

  /** Stores one or more rows that fit the attempt's schema, if they are few and plain enough to need no engine. */
  async writeSmall(attempt: WriteAttempt, rows: readonly EncodedRow[]): Promise<NewSegment | undefined> {
    const { base } = attempt;
    const file = settingsOf(base.properties).compression === 'snappy' && (await encodeSmall(schemaOf(base), rows));
    if (!file) return undefined;
    const identity = attempt.newSegment();
    const segment = await orAbandon(attempt, identity, storeSmall(this.storage, this.localFiles, file, identity));
    if (segment) this.keyIndex.learn(segment, file.schema, rows);
    return segment;
  }

  /** Stores one or more rows that fit the attempt's schema, however many and of whatever types. */
  async writeEncoded(
    attempt: WriteAttempt,
    connection: Connection,
    encoded: EncodedRows,
  ): Promise<NewSegment | undefined> {
    const small = await this.writeSmall(attempt, encoded.rows);
    if (small) return small;
    const stage = new RowStage(connection, encoded.schema);
    await stage.add(encoded);
    return this.writeSegment(attempt, connection, { sql: (await stage.finish()).sql, mostRows: encoded.rows.length });
  }
}

async function orAbandon<T>(attempt: WriteAttempt, identity: SegmentIdentity, writing: Promise<T>): Promise<T> {
  try {
    return await writing;
  } catch (error) {
    attempt.abandon(identity);
    throw error;
  }
}

export function fileOptions(properties: Snapshot['properties']): SegmentOptions {
  const { compression, targetFileBytes } = settingsOf(properties);
  return { compression, targetFileBytes };
}
