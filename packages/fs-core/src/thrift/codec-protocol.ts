// The package's index would also load its servers and sockets.
// @ts-expect-error This one file has no types.
import CompactProtocol from 'thrift/lib/nodejs/lib/thrift/compact_protocol.js';

/** Thrift's numbers for its types. */
export const WIRE = {
  stop: 0,
  bool: 2,
  byte: 3,
  double: 4,
  i16: 6,
  i32: 8,
  i64: 10,
  binary: 11,
  struct: 12,
  map: 13,
  list: 15,
} as const;

/** The bytes that a protocol reads. A length in them is checked before anything is allocated for it. */
export class ByteReader {
  readonly #bytes: Buffer;
  #position = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  get remaining(): number {
    return this.#bytes.length - this.#position;
  }

  require(count: number): void {
    if (!(count >= 0 && count <= this.remaining)) throw new Error(`it ends too soon after byte ${this.#position}`);
  }

  readByte(): number {
    this.require(1);
    return this.#bytes.readInt8(this.#position++);
  }

  read(count: number): Buffer {
    this.require(count);
    return this.#bytes.subarray(this.#position, (this.#position += count));
  }

  readString(count: number): string {
    return this.read(count).toString();
  }
}

/** The part of the `thrift` package's `TCompactProtocol` that reads. */
export interface ProtocolReader {
  readonly trans: ByteReader;
  readStructBegin(): unknown;
  readStructEnd(): void;
  readFieldBegin(): { ftype: number; fid: number };
  readListBegin(): { etype: number; size: number };
  readMapBegin(): { ktype: number; vtype: number; size: number };
  readBool(): boolean;
  readByte(): number;
  readI32(): number;
  readI64(): bigint;
  readString(): string;
  readBinary(): Uint8Array;
  skip(wire: number): void;
}

/** The part of it that writes. */
export interface ProtocolWriter {
  readonly trans: { write(bytes: Uint8Array): void };
  writeStructBegin(name: string): void;
  writeStructEnd(): void;
  writeFieldBegin(name: string, wire: number, id: number): void;
  writeFieldStop(): void;
  writeListBegin(wire: number, size: number): void;
  writeMapBegin(keyWire: number, valueWire: number, size: number): void;
  writeBool(value: boolean): void;
  writeByte(value: number): void;
  writeI32(value: number): void;
  writeI64(value: bigint): void;
  writeBinary(value: Uint8Array): void;
}

/**
 * The package makes its small buffers with `new Buffer`, for which Node takes a stack trace each time, and warns in a bundle.
 * So the methods that would call it are replaced. They also give and take an i64 as a bigint.
 */
class Protocol extends CompactProtocol {
  declare readonly trans: ByteReader & ProtocolWriter['trans'];

  readVarint32(): number {
    return Number(this.#readVarint());
  }

  readI64(): bigint {
    const zigzag = this.#readVarint();
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  readBinary(): Uint8Array {
    return this.trans.read(this.readVarint32());
  }

  writeByte(value: number): void {
    this.trans.write(Uint8Array.of(value));
  }

  writeVarint32(value: number): void {
    this.#writeVarint(BigInt(value >>> 0));
  }

  writeI64(value: bigint): void {
    this.#writeVarint((value << 1n) ^ (value >> 63n));
  }

  #readVarint(): bigint {
    for (let value = 0n, shift = 0n; shift < 64n; shift += 7n) {
      const byte = this.trans.readByte();
      value |= BigInt(byte & 0x7f) << shift;
      if (byte >= 0) return BigInt.asUintN(64, value);
    }
    throw new Error('a number has more than 10 bytes');
  }

  #writeVarint(value: bigint): void {
    for (; value > 0x7fn; value >>= 7n) this.writeByte(Number(value & 0x7fn) | 0x80);
    this.writeByte(Number(value));
  }
}

export function compactProtocol(transport: ByteReader): ProtocolReader;
export function compactProtocol(transport: ProtocolWriter['trans']): ProtocolWriter;
export function compactProtocol(transport: unknown): ProtocolReader & ProtocolWriter {
  return new (Protocol as typeof CompactProtocol)(transport);
}
