import duckdb, { type Vector } from '@duckdb/node-bindings';
import type { ValueType } from './duck-types.js';
import type { Cell } from './scalar-cells.js';

type Cells = readonly (Cell | undefined)[];

/** Fills a fresh vector, in DuckDB's C layout, and returns about how many bytes that took. An absent cell is NULL. */
export type VectorWriter = (vector: Vector, cells: Cells) => number;

/** The size of a `duckdb_string_t`. */
const SLOT_BYTES = 16;

function markNulls(vector: Vector, cells: Cells): void {
  let mask: Uint8Array<ArrayBuffer> | undefined;
  for (let row = 0; row < cells.length; row++) {
    if (cells[row] !== null && cells[row] !== undefined) continue;
    mask ??= new Uint8Array(Math.ceil(cells.length / 64) * 8).fill(0xff);
    mask[row >> 3]! &= ~(1 << (row & 7));
  }
  if (!mask) return;
  duckdb.vector_ensure_validity_writable(vector);
  duckdb.copy_data_to_vector_validity(vector, 0, mask.buffer, 0, mask.length);
}

function fixed<T>(width: number, write: (data: DataView, at: number, cell: T) => void): VectorWriter {
  return (vector, cells) => {
    if (cells.length === 0) return 0;
    const data = new DataView(new ArrayBuffer(cells.length * width));
    let hasNulls = false;
    for (let row = 0; row < cells.length; row++) {
      const cell = cells[row];
      if (cell === null || cell === undefined) hasNulls = true;
      else write(data, row * width, cell as T);
    }
    duckdb.copy_data_to_vector(vector, 0, data.buffer, 0, data.byteLength);
    if (hasNulls) markNulls(vector, cells);
    return data.byteLength;
  };
}

function setInt64(data: DataView, at: number, value: number | bigint): void {
  if (typeof value === 'bigint') return data.setBigInt64(at, value, true);
  data.setUint32(at, value >>> 0, true);
  data.setInt32(at + 4, Math.floor(value / 2 ** 32), true);
}

const int8 = fixed<number | boolean>(1, (data, at, cell) => data.setInt8(at, Number(cell)));
const int16 = fixed<number>(2, (data, at, cell) => data.setInt16(at, cell, true));
const int32 = fixed<number>(4, (data, at, cell) => data.setInt32(at, cell, true));
const int64 = fixed(8, setInt64);
const int128 = fixed<number | bigint>(16, (data, at, cell) => {
  setInt64(data, at, cell);
  setInt64(data, at + 8, typeof cell === 'bigint' ? cell >> 64n : cell < 0 ? -1 : 0);
});

/** DuckDB holds a UUID as a 128-bit integer with its top bit flipped, so that signed order is the order of the text. */
const uuid = fixed<string>(16, (data, at, digits) => {
  for (let word = 0; word < 4; word++) {
    const bits = Number.parseInt(digits.slice(word * 8, word * 8 + 8), 16);
    data.setInt32(at + 12 - word * 4, word === 0 ? bits ^ 0x8000_0000 : bits, true);
  }
});

/** Only a value that `inline` does not put into its slot takes a call of `assign`, which costs far more. */
function variable<T extends string | Uint8Array>(
  assign: (vector: Vector, row: number, cell: T) => void,
  inline: (slots: DataView, at: number, cell: T) => boolean = () => false,
): VectorWriter {
  return (vector, cells) => {
    const others: number[] = [];
    let bytes = fixed<T>(SLOT_BYTES, (slots, at, cell) => {
      if (!inline(slots, at, cell)) others.push(at / SLOT_BYTES);
    })(vector, cells);
    for (const row of others) {
      const cell = cells[row] as T;
      assign(vector, row, cell);
      bytes += cell.length;
    }
    return bytes;
  };
}

/** A string of up to 12 bytes lies in its slot, after its length. */
function inlineAscii(slots: DataView, at: number, text: string): boolean {
  if (text.length > SLOT_BYTES - 4) return false;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 0x7f) return false;
    slots.setUint8(at + 4 + index, code);
  }
  slots.setUint32(at, text.length, true);
  return true;
}

function list(writeItems: VectorWriter): VectorWriter {
  return (vector, cells) => {
    const items: Cell[] = [];
    const bytes = fixed<readonly Cell[]>(16, (data, at, cell) => {
      setInt64(data, at, items.length);
      setInt64(data, at + 8, cell.length);
      for (const item of cell) items.push(item);
    })(vector, cells);
    duckdb.list_vector_reserve(vector, items.length);
    duckdb.list_vector_set_size(vector, items.length);
    return bytes + writeItems(duckdb.list_vector_get_child(vector), items);
  };
}

function struct(writers: readonly VectorWriter[]): VectorWriter {
  return (vector, cells) => {
    markNulls(vector, cells);
    const member = (index: number): Cells => cells.map((cell) => (cell as Cells | null | undefined)?.[index]);
    return writers.reduce(
      (sum, write, index) => sum + write(duckdb.struct_vector_get_child(vector, index), member(index)),
      0,
    );
  };
}

export function vectorWriter(type: ValueType): VectorWriter {
  switch (type.kind) {
    case 'boolean':
    case 'tinyint':
      return int8;
    case 'smallint':
      return int16;
    case 'int':
    case 'date':
      return int32;
    case 'bigint':
    case 'timestamp':
    case 'timestamptz':
    case 'timestamp_ns':
    case 'timestamptz_ns':
    case 'time':
      return int64;
    case 'uuid':
      return uuid;
    case 'float':
      return fixed<number>(4, (data, at, cell) => data.setFloat32(at, cell, true));
    case 'double':
      return fixed<number>(8, (data, at, cell) => data.setFloat64(at, cell, true));
    case 'decimal':
      return type.precision <= 4 ? int16 : type.precision <= 9 ? int32 : type.precision <= 18 ? int64 : int128;
    case 'string':
    case 'json':
      return variable(duckdb.vector_assign_string_element, inlineAscii);
    case 'binary':
      return variable(duckdb.vector_assign_string_element_len);
    case 'list':
      return list(vectorWriter(type.element));
    case 'map':
      return list(struct([vectorWriter(type.key), vectorWriter(type.value)]));
    case 'struct':
      return struct(type.fields.map((member) => vectorWriter(member.type)));
  }
}
