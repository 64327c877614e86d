import type { Connection } from '@varve/engine';
import { hasCode, messageOf, VarveError } from '@varve/fs-core';
import type { WriteAttempt } from '@varve/table-core';
import { writeParquet } from '@varve/table-duckdb';
import {
  coversOf,
  dataBytes,
  liveRows,
  partsToMerge,
  schemaOf,
  settingsOf,
  sumOf,
  type PreAggregateChange,
  type Segment,
} from '@varve/table-model';
import { withFieldNames } from '../expressions/columns.js';
import { Unfit } from '../expressions/nodes.js';
import { readStates, storableStates } from '../storage/states.js';
import type { TablePreAggregates } from '../storage/table-pre-aggregates.js';
import { inZone } from '../storage/zones.js';
import { deriveStates, type Renewal } from './derive.js';

const FILE_NAME = 'part-0.parquet';
/** As a rule, so little is summarised within milliseconds. */
const BRIEF = { rows: 10_000, bytes: 2 ** 18 };

/** A pre-aggregate's expressions failed on the table's rows or types. */
export class PreAggregateFailure extends VarveError {}

interface Upkeep extends Renewal {
  readonly attempt: WriteAttempt;
  /** Which of the uncovered segments to compute. By default all. */
  readonly only?: (segment: Segment) => boolean;
}

/** Writes at most one file, which holds what a pre-aggregate lacks and the rows of the files that are due for merging. */
export async function renew(
  connection: Connection,
  aggregates: TablePreAggregates,
  upkeep: Upkeep,
): Promise<PreAggregateChange> {
  try {
    return await aggregates.files.withoutLost(() => writeStates(connection, aggregates, upkeep));
  } catch (cause) {
    const isEngineError = hasCode(cause, 'BAD_VALUE', 'QUERY_FAILED');
    if (!isEngineError && !(cause instanceof Unfit)) throw cause;
    const reason = withFieldNames(messageOf(cause), schemaOf(upkeep.next))
      .split('\n')[0]!
      .replace(/[.!]?$/, '.');
    const message = `Materialized view "${upkeep.aggregate.name}" cannot be computed: ${reason} Correct the values, or do without the view.`;
    throw new PreAggregateFailure(isEngineError ? cause.code : 'UNSUPPORTED', message, { cause });
  }
}

async function writeStates(
  connection: Connection,
  aggregates: TablePreAggregates,
  upkeep: Upkeep,
): Promise<PreAggregateChange> {
  const { attempt, next, aggregate, only = () => true } = upkeep;
  const compiled = await aggregates.compile(connection, next, aggregate);
  const { parts, uncovered, idle } = aggregates.coverage(next, aggregate);
  const rowsOfEach = 1 + compiled.measures.filter(({ value }) => value).length;
  const merged = await aggregates.files.fetch(connection, partsToMerge(parts, rowsOfEach));
  const retire = [...idle, ...merged.map(({ stored }) => stored)].map(({ uuid }) => uuid);
  const fresh = uncovered.filter(only);
  const derived = await deriveStates(connection, aggregates, upkeep, fresh);
  const selects = [...readStates(merged, compiled), ...derived.selects];
  const unread = fresh.filter((segment) => !derived.segments.includes(segment));
  if (unread.length > 0) selects.push(await aggregates.compute(connection, next, unread, compiled));
  if (selects.length === 0) return { add: [], retire };

  const { backend, layout } = aggregates.storage;
  const identity = attempt.newSegment(layout.aggregate(aggregate.id));
  const path = layout.aggregate(aggregate.id).segmentFile(identity, { name: FILE_NAME });
  const mostRows = sumOf(merged, ({ stored }) => stored.file.rows) + rowsOfEach * liveRows(fresh);
  const inputBytes = sumOf(merged, ({ stored }) => stored.file.bytes) + dataBytes(fresh);
  const isBrief = mostRows <= BRIEF.rows && inputBytes <= BRIEF.bytes;
  const options = { compression: settingsOf(next.properties).compression, phase: 'summarising', mostRows, isBrief };
  const write = (): ReturnType<typeof writeParquet> =>
    writeParquet(connection, backend.fs, aggregates.localFiles, path, storableStates(selects, compiled), options);
  const file = await (compiled.isZoned ? inZone(connection, compiled.definition.timeZone, write) : write());
  const covers = coversOf([...merged.flatMap(({ sources }) => sources), ...fresh]);
  return { add: [{ ...identity, aggregateId: aggregate.id, file, schemaId: schemaOf(next).id, covers }], retire };
}
