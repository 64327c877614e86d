import { types } from 'node:util';
import { foldName, type ColumnDefinition } from '@varve/table-model';
import type { ValueType } from './duck-types.js';
import { holdsNothing } from './infer.js';
import { doesNotFit, Misfit, show, unknownField } from './misfit.js';
import { gettersOf, isList, isRecord, NamedValues } from './objects.js';
import { scalarEncoder, type Cell, type CellEncoder } from './scalar-cells.js';
import type { TimeZone } from './time-zone.js';

export interface CellRules {
  readonly zone: TimeZone;
  /** Passes over an unknown field that holds nothing, for which `inferColumns` gives no column. A function decides by name. */
  readonly merge: boolean | ((name: string) => boolean);
}

export function cellEncoder(type: ValueType, rules: CellRules): CellEncoder {
  switch (type.kind) {
    case 'list':
      return list(type, orNull(cellEncoder(type.element, rules)));
    case 'map':
      return map(type, cellEncoder(type.key, rules), orNull(cellEncoder(type.value, rules)));
    case 'struct': {
      const encode = recordEncoder(type.fields, rules);
      return (value) => {
        if (isRecord(value)) return encode(value).map((cell) => cell ?? null);
        throw doesNotFit(value, type, 'Give an object.');
      };
    }
    default:
      return scalarEncoder(type, rules.zone);
  }
}

/** Gives a cell for each of `fields`, or `undefined` where the object lacks it. Names ignore case. */
export function recordEncoder(
  fields: readonly ColumnDefinition[],
  rules: CellRules,
): (record: Record<string, unknown> | NamedValues) => (Cell | undefined)[] {
  const names = fields.map((field) => field.name);
  const merges = (name: string): boolean => (typeof rules.merge === 'function' ? rules.merge(name) : rules.merge);
  const encoders = fields.map((field) => cellEncoder(field.type, { ...rules, merge: merges(field.name) }));
  const exact = new Map(names.map((name, index) => [name, index]));
  const folded = new Map(names.map((name, index) => [foldName(name), index]));
  const blank = fields.map((): Cell | undefined => undefined);
  const indexOf = (key: string): number | undefined => exact.get(key) ?? folded.get(foldName(key));
  function put(cells: (Cell | undefined)[], key: string, index: number | undefined, value: unknown): void {
    try {
      if (index === undefined) {
        if (merges(key) && holdsNothing(value)) return;
        throw unknownField(key, names);
      }
      if (cells[index] !== undefined) throw new Misfit('it is given twice, in different letter case. Give it once.');
      cells[index] = value === null ? null : encoders[index]!(value);
    } catch (error) {
      throw Misfit.within(`.${key}`, error);
    }
  }
  let matched = { keys: [] as readonly string[], indexes: [] as (number | undefined)[] };
  let prototype: object | null = null;
  let getters: string[] = [];
  return (record) => {
    const cells = blank.slice();
    if (record instanceof NamedValues) {
      const { names: keys, values } = record;
      if (keys !== matched.keys) matched = { keys, indexes: keys.map(indexOf) };
      for (let at = 0; at < keys.length; at++)
        if (values[at] !== undefined) put(cells, keys[at]!, matched.indexes[at], values[at]);
      return cells;
    }
    for (const key in record) {
      const value = Object.prototype.hasOwnProperty.call(record, key) ? record[key] : undefined;
      if (value !== undefined) put(cells, key, indexOf(key), value);
    }
    if (Object.getPrototypeOf(record) !== prototype) {
      prototype = Object.getPrototypeOf(record) as object | null;
      getters = gettersOf(prototype).filter((name) => folded.has(foldName(name)));
    }
    for (const name of getters) {
      if (cells[folded.get(foldName(name))!] !== undefined) continue;
      throw Misfit.within(`.${name}`, new Misfit("it is a getter of the object's class. Give a plain object."));
    }
    return cells;
  };
}

function orNull(encode: CellEncoder): CellEncoder {
  return (value) => (value === null || value === undefined ? null : encode(value));
}

function list(type: ValueType, encodeItem: CellEncoder): CellEncoder {
  return (value) => {
    if (!isList(value)) throw doesNotFit(value, type, 'Give an array.');
    const cells: Cell[] = [];
    try {
      while (cells.length < value.length) cells.push(encodeItem(value[cells.length]));
    } catch (error) {
      throw Misfit.within(`[${cells.length}]`, error);
    }
    return cells;
  };
}

/** Equal for keys that DuckDB holds to be equal. */
function identityOf(cell: Cell): string {
  if (typeof cell !== 'object' || cell === null) return typeof cell === 'string' ? JSON.stringify(cell) : String(cell);
  return `[${Array.from<Cell, string>(cell, identityOf).join()}]`;
}

function map(type: ValueType, encodeKey: CellEncoder, encodeValue: CellEncoder): CellEncoder {
  return (value) => {
    const entries = types.isMap(value) ? value : isRecord(value) ? Object.entries(value) : undefined;
    if (!entries) throw doesNotFit(value, type, 'Give a Map.');
    const seen = new Set<string>();
    return Array.from(entries, ([key, item]) => {
      try {
        if (key === null || key === undefined) throw new Misfit("a map's key cannot be NULL. Remove the entry.");
        const keyCell = encodeKey(key);
        const identity = typeof keyCell === 'string' ? keyCell : identityOf(keyCell);
        if (seen.has(identity)) throw new Misfit('the map has this key twice. Remove one of the entries.');
        seen.add(identity);
        return [keyCell, encodeValue(item)];
      } catch (error) {
        throw Misfit.within(`[${show(key)}]`, error);
      }
    });
  };
}
