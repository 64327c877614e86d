import { BLOB, blobValue, LIST, listValue, raise, wordTable, type Connection } from '@varve/engine';
import { sumOf } from '@varve/table-model';

/** Some rows of a file, by their rising positions. */
export interface RowChoice {
  readonly rows: number;
  readonly positions: Uint32Array;
  /** Whether the positions are the only rows to read, or the rows to leave out. */
  readonly keep: boolean;
}

/** How a row of `file` finds its bit, which is 1 if it is read. */
interface Lookup {
  readonly join: string;
  readonly bit: string;
}

// DuckDB copies a constant for every 2,048 rows, which is cheap only up to these sizes.
const CONSTANT_ROWS = 1 << 20;
const CONSTANT_FILES = 256;
/** DuckDB joins keys within this range by indexing an array, with no hashing. */
const DENSE_KEYS = 1 << 20;
const WORD_BITS = 64;
/** A search among so few rows costs less than setting up a mask. */
const LISTED_ROWS = 8;

/**
 * `SELECT items FROM reader AS file where`, for only the chosen rows of the reader's files. Each row is tested against a bit,
 * which is quicker than an anti join. A few rows keep their order; many may not.
 */
export async function selectChosen(
  connection: Connection,
  { items, reader, where }: { readonly items: string; readonly reader: string; readonly where: string },
  choices: readonly RowChoice[],
): Promise<string> {
  const { join, bit } = await lookUp(connection, choices);
  // The error is never raised. It stops DuckDB from evaluating a condition that can fail before the mask, where a deleted
  // value would fail the query. DuckDB still moves the other conditions into the reader.
  const isChosen = `coalesce(${bit}, ${raise('CORRUPT', `'A row has no bit in its mask.'`)})`;
  const rows = `SELECT ${items}, ${isChosen} AS __varve_chosen FROM ${reader} AS file ${join} ${where}`;
  return `SELECT * EXCLUDE (__varve_chosen) FROM (${rows}) WHERE __varve_chosen = 1`;
}

async function lookUp(connection: Connection, choices: readonly RowChoice[]): Promise<Lookup> {
  const kept = sumOf(choices, ({ keep, positions }) => (keep ? positions.length : Infinity));
  if (kept <= LISTED_ROWS) return inList(choices);
  const rows = sumOf(choices, (choice) => choice.rows);
  if (rows <= CONSTANT_ROWS && choices.length <= CONSTANT_FILES) return inConstant(connection, choices);
  const mostWords = choices.reduce((most, choice) => Math.max(most, Math.ceil(choice.rows / WORD_BITS)), 0);
  return mostWords * choices.length <= DENSE_KEYS
    ? inWords(connection, choices, mostWords)
    : inBitmaps(connection, choices);
}

/** Spells out the few rows that a look-up by key keeps. */
function inList(choices: readonly RowChoice[]): Lookup {
  const ids = choices.flatMap(({ positions }, file) => Array.from(positions, (row) => file * 2 ** 32 + row));
  const id = '(file.file_index::BIGINT << 32) + file.file_row_number';
  return { join: '', bit: `list_contains([${ids.join(', ')}]::BIGINT[], ${id})::INTEGER` };
}

/** Holds all the masks in one constant, which takes the least time to set up. */
async function inConstant(connection: Connection, choices: readonly RowChoice[]): Promise<Lookup> {
  const name = connection.uniqueName('mask');
  const masks = choices.map((choice) => maskOf(choice, 'highest'));
  const values = [blobValue(Buffer.concat(masks))];
  await connection.run(`SET VARIABLE ${name} = CAST($1 AS BIT)`, { values, types: [BLOB] });
  let end = 0;
  const starts = masks.map(({ length }) => 8 * ((end += length) - length));
  const start = `[${starts.join(', ')}][file.file_index::INTEGER + 1]`;
  return { join: '', bit: `get_bit(getvariable('${name}'), ${start} + file.file_row_number::INTEGER)` };
}

/** Joins a table of 64-bit words, which takes the least time for each row: a shift is quicker than `get_bit`. */
async function inWords(connection: Connection, choices: readonly RowChoice[], stride: number): Promise<Lookup> {
  const masks = choices.map((choice) => maskOf(choice, 'lowest'));
  const key = `file.file_index::BIGINT * ${stride} + (file.file_row_number >> 6)`;
  return {
    join: `JOIN ${await wordTable(connection, masks, stride)} AS mask ON mask.key = ${key}`,
    bit: '((mask.word >> (file.file_row_number & 63)) & 1)',
  };
}

/** Joins a table with one bitmap for each file, which takes the least memory. */
async function inBitmaps(connection: Connection, choices: readonly RowChoice[]): Promise<Lookup> {
  const name = connection.uniqueName('masks');
  const columns = `unnest(range(${choices.length}))::UBIGINT AS position, unnest($1)::BIT AS bits`;
  const values = [listValue(choices.map((choice) => blobValue(maskOf(choice, 'highest'))))];
  await connection.run(`CREATE TEMP TABLE ${name} AS SELECT ${columns}`, { values, types: [LIST(BLOB)] });
  return {
    join: `JOIN ${name} AS mask ON mask.position = file.file_index`,
    bit: 'get_bit(mask.bits, file.file_row_number::INTEGER)',
  };
}

/** A bit for each row, in whole words. `first` is the bit of a byte that comes first. */
function maskOf({ rows, positions, keep }: RowChoice, first: 'highest' | 'lowest'): Uint8Array<ArrayBuffer> {
  const bits = new Uint8Array((Math.ceil(rows / WORD_BITS) * WORD_BITS) / 8).fill(keep ? 0 : 0xff);
  const reverse = first === 'highest' ? 7 : 0;
  for (const position of positions) bits[position >>> 3]! ^= 1 << ((position & 7) ^ reverse);
  return bits;
}
