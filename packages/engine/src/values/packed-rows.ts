import { types } from 'node:util';
import { deepCopy } from './deep-copy.js';
import { isRecord, NamedValues, objectMaker } from './objects.js';

// A copy of each of a million rows keeps the garbage collector busy for longer than storing them takes. So the values of
// plain rows wait in a few flat arrays.

/** Keeps each array far below the longest that there can be. */
const PACK_ROWS = 4096;
/** Stands among the values for the next of the `times`. */
const DATE = Symbol('date');
/** Stands among the items before the values of a row that has the pack's `names`. */
const ROW = Symbol('row');

interface Pack {
  readonly names: readonly string[];
  /** For each row `ROW` and its values, or else a copy of it. */
  readonly items: unknown[];
  readonly times: number[];
}

/** Rows as they were when this was made, whatever becomes of them. */
export class PackedRows implements Iterable<unknown> {
  readonly #packs: Pack[] = [];

  constructor(rows: readonly unknown[]) {
    for (let start = 0; start < rows.length; start += PACK_ROWS)
      this.#packs.push(pack(rows.slice(start, start + PACK_ROWS)));
  }

  *[Symbol.iterator](): Generator<unknown> {
    for (const each of this.#packs) {
      const objectOf = objectMaker(each.names);
      for (const row of unpack([each])) yield row instanceof NamedValues ? objectOf(row.values) : row;
    }
  }

  /** The same, with plain rows as `NamedValues`, which encode more quickly. Each holds only until the next is read. */
  toEncode(): Iterable<unknown> {
    return unpack(this.#packs);
  }
}

/** The first row gives the names. `for ... in` is several times as quick here as `Object.keys` or `Object.values`. */
function pack(rows: readonly unknown[]): Pack {
  const names = isPlain(rows[0]) ? Object.keys(rows[0]) : [];
  const items = Array<unknown>(rows.length * (1 + names.length));
  const times: number[] = [];
  let filled = 0;
  for (const row of rows) {
    if (!isPlain(row) || !hasNames(row, names)) {
      items[filled++] = deepCopy(row);
      continue;
    }
    items[filled++] = ROW;
    for (const name in row) {
      const value = row[name];
      const isDate = typeof value === 'object' && types.isDate(value);
      if (isDate) times.push(value.getTime());
      items[filled++] = isDate ? DATE : deepCopy(value, 1);
    }
  }
  items.length = filled;
  return { names, items, times };
}

function isPlain(row: unknown): row is Record<string, unknown> {
  return isRecord(row) && Object.getPrototypeOf(row) === Object.prototype;
}

function hasNames(row: object, names: readonly string[]): boolean {
  let at = 0;
  for (const name in row) if (name !== names[at++] || !Object.prototype.hasOwnProperty.call(row, name)) return false;
  return at === names.length;
}

function* unpack(packs: readonly Pack[]): Generator<unknown> {
  for (const { names, items, times } of packs) {
    const values: unknown[] = [...names];
    const row = new NamedValues(names, values);
    let nextTime = 0;
    for (let next = 0; next < items.length;) {
      const first = items[next++];
      if (first === ROW) {
        for (let at = 0; at < values.length; at++) {
          const item = items[next++];
          values[at] = item === DATE ? new Date(times[nextTime++]!) : item;
        }
      }
      yield first === ROW ? row : first;
    }
  }
}
