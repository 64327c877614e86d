import { DuckDBMaterializedResult, DuckDBTypeId, type DuckDBDataChunk, type DuckDBResult } from '@duckdb/node-api';
import duckdb from '@duckdb/node-bindings';
import type { Connection } from '../connections/connection.js';
import { inTurn } from '../connections/thread-pool.js';
import { typeText } from './type-text.js';
import { vectorReader, type VectorReader } from './vector-readers.js';

export interface Column {
  readonly name: string;
  /** As DuckDB's SQL spells it. */
  readonly type: string;
}

export function resultColumns(result: DuckDBResult): Column[] {
  return result.columnTypes().map((type, index) => ({
    name: result.columnName(index),
    type: typeText(type),
  }));
}

/** The rows of a result, streaming or not, as arrays of lossless values. It closes the result, however the loop ends. */
export async function* readBatches(
  connection: Connection,
  result: DuckDBResult,
  phase?: string,
): AsyncGenerator<unknown[][], void> {
  let readers: VectorReader[] | undefined;
  for await (const { chunk, rowCount } of chunksOf(connection, result, phase)) {
    readers ??= result.columnTypes().map(vectorReader);
    const columns = readers.map((read, index) => read(duckdb.data_chunk_get_vector(chunk, index), rowCount));
    const rows: unknown[][] = [];
    for (let row = 0; row < rowCount; row++) rows.push(columns.map((column) => column[row]));
    yield rows;
  }
}

/** All the rows of a result that is known to be small. */
export async function readRows(connection: Connection, result: DuckDBResult): Promise<unknown[][]> {
  const batches: unknown[][][] = [];
  for await (const batch of readBatches(connection, result)) batches.push(batch);
  return batches.flat();
}

/**
 * As `readBatches`, but with each column copied whole. They are UINTEGERs, or UBIGINTs as two words with the low one first,
 * and have no NULL.
 */
export async function* uint32Chunks(connection: Connection, result: DuckDBResult): AsyncGenerator<Uint32Array[], void> {
  const widths = result.columnTypes().map(({ typeId }) => (typeId === DuckDBTypeId.UBIGINT ? 8 : 4));
  for await (const { chunk, rowCount } of chunksOf(connection, result)) {
    yield widths.map((width, column) => {
      const bytes = duckdb.vector_get_data(duckdb.data_chunk_get_vector(chunk, column), width * rowCount);
      return new Uint32Array(new Uint8Array(bytes).buffer);
    });
  }
}

async function* chunksOf(
  connection: Connection,
  result: DuckDBResult,
  phase?: string,
): AsyncGenerator<DuckDBDataChunk, void> {
  try {
    const fetch = (): Promise<DuckDBDataChunk | null> => result.fetchChunk();
    // A streaming query does its work during the fetch, which may therefore take as long as the query.
    const next = result.isStreaming ? () => inTurn(fetch, connection.call.signal) : fetch;
    for (let left = result instanceof DuckDBMaterializedResult ? result.rowCount : Infinity; left > 0;) {
      const fetched = await connection.watch(next, phase);
      if (!fetched?.rowCount) return;
      left -= fetched.rowCount;
      yield fetched;
    }
  } finally {
    // A streaming query runs on in the background, and closing would block the process until it had more rows.
    if (result.isStreaming) connection.native.interrupt();
    result.closeSync();
  }
}
