import { type ProtocolReader, type ProtocolWriter, WIRE } from './codec-protocol.js';

/** How values of one Thrift type are read and written. Make one with the members of `thrift`. */
export interface ThriftType<Value> {
  readonly wire: number;
  read(protocol: ProtocolReader): Value;
  write(protocol: ProtocolWriter, value: Value): void;
}

export type ThriftValue<Type> = Type extends ThriftType<infer Value> ? Value : never;

export interface ThriftField<Value, Required extends boolean> {
  readonly id: number;
  readonly type: ThriftType<Value>;
  readonly required: Required;
}

type Fields = Record<string, ThriftField<unknown, boolean>>;
type StructValue<F extends Fields> = {
  readonly [Name in keyof F as F[Name]['required'] extends true ? Name : never]: ThriftValue<F[Name]['type']>;
} & {
  readonly [Name in keyof F as F[Name]['required'] extends true ? never : Name]?: ThriftValue<F[Name]['type']>;
};

function checkFits(value: number | bigint, bits: number): void {
  if (BigInt.asIntN(bits, BigInt(value)) !== BigInt(value)) throw new Error(`${value} does not fit in ${bits} bits`);
}

function integer(wire: number, bits: number): ThriftType<number> {
  return {
    wire,
    read: (protocol) => (bits === 8 ? protocol.readByte() : protocol.readI32()),
    write(protocol, value) {
      checkFits(value, bits);
      if (bits === 8) protocol.writeByte(value);
      else protocol.writeI32(value);
    },
  };
}

const i64: ThriftType<bigint> = {
  wire: WIRE.i64,
  read: (protocol) => protocol.readI64(),
  write(protocol, value) {
    checkFits(value, 64);
    protocol.writeI64(value);
  },
};

const i64Number: ThriftType<number> = {
  wire: WIRE.i64,
  read(protocol) {
    const value = i64.read(protocol);
    if (!Number.isSafeInteger(Number(value))) throw new Error(`the number ${value} is too large`);
    return Number(value);
  },
  write: (protocol, value) => i64.write(protocol, BigInt(value)),
};

/** The package takes doubles apart by arithmetic, and loses the sign of zero. */
const double: ThriftType<number> = {
  wire: WIRE.double,
  read: (protocol) => protocol.trans.read(8).readDoubleLE(),
  write(protocol, value) {
    const bytes = Buffer.alloc(8);
    bytes.writeDoubleLE(value);
    protocol.trans.write(bytes);
  },
};

const bool: ThriftType<boolean> = {
  wire: WIRE.bool,
  read: (protocol) => protocol.readBool(),
  write: (protocol, value) => protocol.writeBool(value),
};

const string: ThriftType<string> = {
  wire: WIRE.binary,
  read: (protocol) => protocol.readString(),
  write: (protocol, value) => protocol.writeBinary(Buffer.from(value)),
};

const binary: ThriftType<Uint8Array> = {
  wire: WIRE.binary,
  read: (protocol) => new Uint8Array(protocol.readBinary()),
  write: (protocol, value) => protocol.writeBinary(value),
};

function readElement<Value>(protocol: ProtocolReader, type: ThriftType<Value>, wire: number): Value {
  if (wire !== type.wire) throw new Error('a list or map holds values of the wrong type');
  // The package's `readBool` reads every element as false.
  return wire === WIRE.bool ? ((protocol.readByte() === 1) as Value) : type.read(protocol);
}

function list<Value>(element: ThriftType<Value>): ThriftType<readonly Value[]> {
  return {
    wire: WIRE.list,
    read(protocol) {
      const { etype, size } = protocol.readListBegin();
      protocol.trans.require(size);
      const values: Value[] = [];
      while (values.length < size) values.push(readElement(protocol, element, etype));
      return values;
    },
    write(protocol, values) {
      protocol.writeListBegin(element.wire, values.length);
      for (const value of values) element.write(protocol, value);
    },
  };
}

function map<Key, Value>(key: ThriftType<Key>, value: ThriftType<Value>): ThriftType<ReadonlyMap<Key, Value>> {
  return {
    wire: WIRE.map,
    read(protocol) {
      const { ktype, vtype, size } = protocol.readMapBegin();
      protocol.trans.require(size);
      const entries = new Map<Key, Value>();
      for (let left = size; left > 0; left--) {
        entries.set(readElement(protocol, key, ktype), readElement(protocol, value, vtype));
      }
      return entries;
    },
    write(protocol, entries) {
      protocol.writeMapBegin(key.wire, value.wire, entries.size);
      for (const entry of entries) {
        key.write(protocol, entry[0]);
        value.write(protocol, entry[1]);
      }
    },
  };
}

/** Like Thrift's generated code, this skips a field whose id it does not know or whose type is not the declared one. */
function struct<F extends Fields>(structName: string, declared: F): ThriftType<StructValue<F>> {
  const fields = Object.entries(declared)
    .map(([name, field]) => ({ name, ...field }))
    .sort((a, b) => a.id - b.id);
  const byId = new Map(fields.map((field) => [field.id, field]));

  function checkComplete(value: Record<string, unknown>): void {
    const missing = fields.find(({ name, required }) => required && value[name] === undefined);
    if (missing) throw new Error(`${structName} has no ${missing.name}`);
  }

  return {
    wire: WIRE.struct,
    read(protocol) {
      const value: Record<string, unknown> = {};
      protocol.readStructBegin();
      for (let next = protocol.readFieldBegin(); next.ftype !== WIRE.stop; next = protocol.readFieldBegin()) {
        const field = byId.get(next.fid);
        if (field?.type.wire === next.ftype) value[field.name] = field.type.read(protocol);
        else protocol.skip(next.ftype);
      }
      protocol.readStructEnd();
      checkComplete(value);
      return value as StructValue<F>;
    },
    write(protocol, value: Record<string, unknown>) {
      checkComplete(value);
      protocol.writeStructBegin(structName);
      for (const { name, id, type } of fields) {
        if (value[name] === undefined) continue;
        protocol.writeFieldBegin(name, type.wire, id);
        type.write(protocol, value[name]);
      }
      protocol.writeFieldStop();
      protocol.writeStructEnd();
    },
  };
}

/**
 * Declares Thrift types. Enums are `i32`, and a union is a struct of optional fields.
 *
 *     const Entry = thrift.struct('Entry', {
 *       rows: thrift.required(1, thrift.i64),
 *       tags: thrift.optional(2, thrift.list(thrift.string)),
 *     });
 */
export const thrift = {
  bool,
  byte: integer(WIRE.byte, 8),
  i16: integer(WIRE.i16, 16),
  i32: integer(WIRE.i32, 32),
  i64,
  /** An i64 as a `number`, for counts, offsets and times. One beyond 2^53 counts as damage. */
  i64Number,
  double,
  string,
  binary,
  list,
  map,
  struct,
  required: <Value>(id: number, type: ThriftType<Value>): ThriftField<Value, true> => ({ id, type, required: true }),
  optional: <Value>(id: number, type: ThriftType<Value>): ThriftField<Value, false> => ({ id, type, required: false }),
};
