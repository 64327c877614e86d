import { uint32Chunks, type Connection } from '@varve/engine';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';

/** Rising positions of rows, by the index of their file in a scan. A file with none is left out. */
export type Positions = ReadonlyMap<number, Uint32Array>;

/** The row ids in `table`. A row that is there twice is given twice. */
export async function readPositions(connection: Connection, table: string): Promise<Positions> {
  const result = await connection.run(`SELECT ${FILE_COLUMN}::UINTEGER, ${ROW_COLUMN}::UINTEGER FROM ${table}`);
  return positionsIn(uint32Chunks(connection, result));
}

export async function positionsIn(rowIds: AsyncIterable<Uint32Array[]>): Promise<Positions> {
  const chunks: Uint32Array[][] = [];
  for await (const chunk of rowIds) chunks.push(chunk);
  return gatherPositions(chunks);
}

/** Each chunk has a column of files, and then one of positions. */
export function gatherPositions(chunks: readonly (readonly Uint32Array[])[]): Positions {
  const counts: number[] = [];
  for (const [files] of chunks) for (const file of files!) counts[file] = (counts[file] ?? 0) + 1;
  const positions = counts.map((count) => new Uint32Array(count));
  for (const [files, rows] of chunks) files!.forEach((file, at) => (positions[file]![--counts[file]!] = rows![at]!));
  return new Map(positions.flatMap((found, file) => [[file, found.sort()] as const]));
}
