import { literal } from '@varve/engine';
import type { FileOptions } from '../model/options.js';
import type { DecimalMark } from '../notation/numbers.js';
import { better, type Conventions } from '../typing/conventions.js';
import { isNumeric, isTemporal, type ColumnType } from '../typing/kinds.js';
import type { Cell, Profile } from '../typing/profile.js';

/** Gives SQL for a cell as DuckDB would write it. One that it does not know comes out as text that no guard passes. */
export type Respelling = (cellSql: string) => string;

export interface Surroundings {
  readonly options: FileOptions;
  readonly conventions: Conventions;
  /** Whether the files are of a kind in which a point may separate thousands. */
  readonly mayGroup: boolean;
  /** Whether every row before a cell has been seen. A notice must name the first cell of its kind, and the line. */
  readonly isEarly: (cell: Cell) => boolean;
}

const AS_IT_IS: Respelling = (cell) => cell;
const MISFIT = `'?'`;
const CLOCK = String.raw` ([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?`;

/**
 * How DuckDB can read a column whose first cells have a decimal comma, separators of thousands, the year last, or a word
 * for NULL. Only what the column itself has shown counts, since later cells cannot overturn that. `undefined` if it takes
 * the careful reader.
 */
export function respellingOf(type: ColumnType, profile: Profile, around: Surroundings): Respelling | undefined {
  if (type.kind === 'string') return AS_IT_IS;
  const respell = isNumeric(type)
    ? forNumbers(profile, around)
    : isTemporal(type)
      ? forDates(profile, around)
      : AS_IT_IS;
  const { nullWord } = profile.first;
  if (!respell || !nullWord) return respell;
  if (!around.isEarly(nullWord)) return undefined;
  return (cell) => String.raw`CASE WHEN ${cell} NOT IN ('null', 'NULL', '\N') THEN ${respell(cell)} END`;
}

function forNumbers(
  { numbers }: Profile,
  { options, conventions, mayGroup, isEarly }: Surroundings,
): Respelling | undefined {
  const mark = options.decimal_separator ?? better(numbers, '.', ',');
  const example = numbers[mark ?? '.'].respelt;
  if (mark && example)
    return isEarly(example) && fits(example, numeral(mark)) ? (cell) => plainNumber(cell, mark) : undefined;
  if (example) return undefined;
  const trustsPoints = mark === '.' || conventions.pointIsSettled || !(mayGroup || conventions.hasDecimalCommas);
  // A late "1.234" would pass its guard, though it may mean 1234.
  return trustsPoints ? AS_IT_IS : (cell) => `CASE WHEN contains(${cell}, '.') THEN ${MISFIT} ELSE ${cell} END`;
}

/** With more separators, the text might be an IP address. */
function numeral(mark: DecimalMark): string {
  return String.raw`-?(0|[1-9]\d*|[1-9]\d{0,2}([${separatorFor(mark)}]\d{3}){1,2})([${mark}]\d+)?`;
}

function separatorFor(mark: DecimalMark): string {
  return mark === '.' ? ',' : '.';
}

function plainNumber(cell: string, mark: DecimalMark): string {
  const plain = `replace(replace(${cell}, '${separatorFor(mark)}', ''), ',', '.')`;
  return `CASE WHEN ${matches(cell, numeral(mark))} THEN ${plain} WHEN ${cell} IS NOT NULL THEN ${MISFIT} END`;
}

function forDates({ moments, first }: Profile, { isEarly }: Surroundings): Respelling | undefined {
  const shown = better(moments, 'day', 'month');
  const example = moments[shown ?? 'day'].respelt;
  if (!example) return AS_IT_IS;
  const mark = /[-/.]/.exec(example.text)?.[0];
  const order = mark === '.' ? 'day' : shown;
  const date = String.raw`\d\d?[${mark}]\d\d?[${mark}][1-9]\d{3}`;
  if (!mark || !order || first.shortYear || !isEarly(example) || !fits(example, `${date}(${CLOCK})?`)) return undefined;
  const format = [...(order === 'day' ? ['%d', '%m'] : ['%m', '%d']), '%Y'].join(mark);
  return (cell) => `coalesce(CASE
    WHEN ${matches(cell, date)} THEN try_strptime(${cell}, '${format}')::DATE::VARCHAR
    WHEN ${matches(cell, date + CLOCK)} THEN try_strptime(${cell}, ['${format} %H:%M:%S', '${format} %H:%M'])::VARCHAR
  END, ${cell})`;
}

function fits({ text }: Cell, pattern: string): boolean {
  return new RegExp(`^${pattern}$`).test(text);
}

/** SQL for whether the whole of a cell fits a pattern. */
export function matches(cell: string, pattern: string): string {
  return `regexp_full_match(${cell}, ${literal(pattern)})`;
}
