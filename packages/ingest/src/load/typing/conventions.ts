import { VarveError } from '@varve/fs-core';
import { shown, where } from '../model/messages.js';
import type { FileOptions } from '../model/options.js';
import { undressed } from '../notation/amounts.js';
import { parseMoment, parseShortMoment, type DateOrder } from '../notation/dates.js';
import { parseNumber, type DecimalMark } from '../notation/numbers.js';
import type { Profile, Tally } from './profile.js';

/** The convention under which more of a column can be read. */
export function better<Name extends string>(tallies: Record<Name, Tally>, a: Name, b: Name): Name | undefined {
  return tallies[a].hits === tallies[b].hits ? undefined : tallies[a].hits > tallies[b].hits ? a : b;
}

/** Settles the decimal mark and the order of dates: by an option, the column itself, or the other columns. */
export class Conventions {
  readonly #marks = new Set<DecimalMark>();
  readonly #orders = new Set<DateOrder>();

  constructor(
    record: Profile,
    private readonly options: FileOptions,
  ) {
    // Only a column that is all numbers, or all dates, can settle the convention of other columns.
    for (const { profile } of record.members.values()) {
      const mark = better(profile.numbers, '.', ',');
      if (mark && profile.numbers[mark].hits === profile.count && !profile.code) this.#marks.add(mark);
      const order = better(profile.moments, 'day', 'month');
      if (order && profile.moments[order].hits === profile.count) this.#orders.add(order);
    }
  }

  /** Whether anything rules out that a point separates thousands. */
  get pointIsSettled(): boolean {
    const given = this.options.decimal_separator;
    return given ? given === '.' : this.#marks.has('.') && this.#marks.size === 1;
  }

  get hasDecimalCommas(): boolean {
    return this.#marks.has(',');
  }

  /** Throws `AMBIGUOUS_INPUT` if the mark matters and nothing settles it. */
  mark(profile: Profile, column: string): DecimalMark {
    const settled = this.options.decimal_separator ?? better(profile.numbers, '.', ',');
    const { commaDoubt, pointDoubt } = profile.first;
    const doubt = commaDoubt ?? pointDoubt;
    if (settled || !doubt) return settled ?? '.';
    // Decimal commas are at home between semicolons, possible between tabs or bars, and unheard of in JSON.
    const { delimiter = ',' } = doubt.file;
    // An amount of money, or text in a sheet, was written for people of any country.
    const isForPeople = undressed(doubt.text) !== doubt.text || doubt.file.format === 'xlsx';
    if (!commaDoubt && !isForPeople && (delimiter === ',' || (delimiter !== ';' && !this.#marks.has(',')))) return '.';
    if (this.#marks.size === 1) return [...this.#marks][0]!;
    const meanings = `${parseNumber(undressed(doubt.text), '.')} or ${parseNumber(undressed(doubt.text), ',')}`;
    throw new VarveError(
      'AMBIGUOUS_INPUT',
      `${where(doubt, column)}: ${shown(doubt.text)} may be ${meanings}. Set the option decimal_separator to "." for the first, or to "," for the second.`,
    );
  }

  /** Throws `AMBIGUOUS_INPUT` if the order matters and nothing settles it. */
  order(profile: Profile, column: string): DateOrder {
    const settled = better(profile.moments, 'day', 'month');
    const { orderDoubt: doubt, shortYear } = profile.first;
    if (settled || !doubt) return settled ?? 'day';
    if (this.#orders.size === 1) return [...this.#orders][0]!;
    const parse = parseMoment(doubt.text, 'day') ? parseMoment : parseShortMoment;
    const meanings = `${parse(doubt.text, 'day')!.date} or ${parse(doubt.text, 'month')!.date}`;
    const year = shortYear ? 'yy' : 'yyyy';
    const [day, month] = [`dd/MM/${year}`, `MM/dd/${year}`].map((format) =>
      format.replaceAll('/', /[-/]/.exec(doubt.text)![0]),
    );
    throw new VarveError(
      'AMBIGUOUS_INPUT',
      `${where(doubt, column)}: ${shown(doubt.text)} may be ${meanings}. Set the option dateformat to ${day} for the first, or to ${month} for the second.`,
    );
  }
}

/** Throws `AMBIGUOUS_INPUT` if a year of two digits may stand first, or lie in either century. */
export function checkShortYears({ first, shortYears }: Profile, column: string): void {
  const mayStandFirst = shortYears.all === shortYears.reversible;
  const doubt = mayStandFirst ? first.shortYear : first.centuryDoubt;
  if (!doubt) return;
  const problem = mayStandFirst
    ? 'may have its year first or last. Set the option dateformat, as in dd/MM/yy, MM/dd/yy or yy/MM/dd.'
    : 'may lie in this century or the last. Write the years in full or, for this century, set the option dateformat.';
  throw new VarveError('AMBIGUOUS_INPUT', `${where(doubt, column)}: ${shown(doubt.text)} ${problem}`);
}

/** Throws `AMBIGUOUS_INPUT` if the column has two currencies, since a number does not keep its own. */
export function checkCurrency({ first: { currency, otherCurrency } }: Profile, column: string): void {
  if (!currency || !otherCurrency) return;
  const problem = `${shown(otherCurrency.text)} is in another currency than ${shown(currency.text)}`;
  throw new VarveError(
    'AMBIGUOUS_INPUT',
    `${where(otherCurrency, column)}: ${problem}. Convert it, or load the column as STRING.`,
  );
}
