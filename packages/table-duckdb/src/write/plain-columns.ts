import { formatDecimal, INFINITE_TICKS, type Cell } from '@varve/engine';
import { orderOf, stringBounds, type ColumnBounds, type DataType, type Field } from '@varve/table-model';
import type { ParquetWriteOptions } from 'hyparquet-writer';

type SchemaElement = NonNullable<ParquetWriteOptions['schema']>[number];
type Value = boolean | number | bigint | string | Uint8Array;

/** A column that is not nested, ready for a Parquet file. */
export interface PlainColumn {
  readonly element: SchemaElement;
  readonly values: (Value | null)[];
  readonly bounds: ColumnBounds;
}

/** How a file holds a type. Each is as DuckDB declares it, so that a reader meets the same types in all of a table's files. */
interface Layout {
  readonly element: Omit<SchemaElement, 'name'>;
  /** By default a cell is written as it is. */
  readonly written?: (cell: never) => Value;
  /** A value as bounds spell it, or `undefined` if it can be no bound. */
  readonly spell?: (value: never) => string | undefined;
}

/** Days from 1970 to the years 1 and 10000. Only a time between them becomes a bound. */
const [FIRST_DAY, END_DAY] = [-719_162, 2_932_897];
const DAY_MICROS = 86_400_000_000n;

/** `undefined` if the column's type or default takes DuckDB. An absent cell is one that its row left out. */
export function plainColumn(field: Field, cells: readonly (Cell | undefined)[]): PlainColumn | undefined {
  const layout = layoutOf(field.type);
  if (!layout || (field.default !== undefined && cells.includes(undefined))) return undefined;
  const { element, written = (cell: Value) => cell, spell = String } = layout;
  const values = cells.map((cell) => (cell === null || cell === undefined ? null : written(cell as never)));
  const present = values.filter((value) => value !== null);
  return {
    element: { ...element, name: field.physicalName, field_id: field.id, repetition_type: 'OPTIONAL' },
    values,
    bounds: { ...rangeOf(field.type, present, spell), nulls: values.length - present.length },
  };
}

function rangeOf(type: DataType, values: readonly Value[], spell: NonNullable<Layout['spell']>): ColumnBounds {
  const order = orderOf(type);
  if (!order || values.length === 0) return {};
  const [min, max] = [-1, 1].map((side) => {
    const extreme = values.reduce((best, value) =>
      side * order.compare(value as never, best as never) > 0 ? value : best,
    );
    return spell(extreme as never);
  });
  if (min === undefined || max === undefined) return {};
  return type.kind === 'string' ? stringBounds(min, max) : { min, max };
}

function layoutOf(type: DataType): Layout | undefined {
  switch (type.kind) {
    case 'boolean':
      return { element: { type: 'BOOLEAN' }, spell: (value: boolean) => (value ? '1' : '0') };
    case 'tinyint':
      return { element: { type: 'INT32', converted_type: 'INT_8' } };
    case 'smallint':
      return { element: { type: 'INT32', converted_type: 'INT_16' } };
    case 'int':
      return { element: { type: 'INT32', converted_type: 'INT_32' } };
    case 'bigint':
      return { element: { type: 'INT64', converted_type: 'INT_64' }, written: BigInt };
    case 'float':
    case 'double':
      return {
        element: { type: type.kind === 'float' ? 'FLOAT' : 'DOUBLE' },
        spell: (value: number) => (Number.isFinite(value) ? String(value) : undefined),
      };
    case 'decimal':
      return decimal(type);
    case 'string':
    case 'json':
      return { element: { type: 'BYTE_ARRAY', converted_type: 'UTF8' } };
    case 'uuid':
      return {
        element: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
        written: (digits: string) => digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
      };
    case 'binary':
      return { element: { type: 'BYTE_ARRAY' } };
    case 'date':
      return {
        element: { type: 'INT32', converted_type: 'DATE' },
        spell: (days: number) => (days >= FIRST_DAY && days < END_DAY ? String(days) : undefined),
      };
    case 'timestamp':
    case 'timestamptz':
    case 'timestamp_ns':
    case 'timestamptz_ns':
      return timestamp(type.kind.startsWith('timestamptz'), type.kind.endsWith('_ns') ? 'NANOS' : 'MICROS');
    default:
      return undefined;
  }
}

function decimal({ precision, scale }: Extract<DataType, { kind: 'decimal' }>): Layout {
  const storage: Layout['element'] =
    precision > 18 ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } : { type: precision > 9 ? 'INT64' : 'INT32' };
  return {
    element: {
      ...storage,
      converted_type: 'DECIMAL',
      precision,
      scale,
      logical_type: { type: 'DECIMAL', precision, scale },
    },
    written: BigInt,
    spell: (units: bigint) => formatDecimal(units, scale),
  };
}

function timestamp(isAdjustedToUTC: boolean, unit: 'MICROS' | 'NANOS'): Layout {
  const [first, end] =
    unit === 'NANOS'
      ? [1n - INFINITE_TICKS, INFINITE_TICKS]
      : [BigInt(FIRST_DAY) * DAY_MICROS, BigInt(END_DAY) * DAY_MICROS];
  return {
    element: {
      type: 'INT64',
      ...(unit === 'MICROS' && { converted_type: 'TIMESTAMP_MICROS' }),
      logical_type: { type: 'TIMESTAMP', isAdjustedToUTC, unit },
    },
    written: BigInt,
    spell: (ticks: bigint) => (ticks >= first && ticks < end ? String(ticks) : undefined),
  };
}
