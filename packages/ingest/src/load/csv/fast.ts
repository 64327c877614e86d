import { defaultValue, identifier, literal } from '@varve/engine';
import { readLocalFile } from '@varve/fs-core';
import { foldName, MAX_COLUMNS } from '@varve/table-model';
import { enginePath, type LocalFile } from '../files/stage.js';
import { isBlank } from '../grid/row.js';
import { TotalsFinder } from '../grid/totals.js';
import type { LoadContext } from '../model/context.js';
import { raiseSurprise, type Guesser } from '../reading/guess.js';
import { recordProfile, type Plan } from '../typing/plan.js';
import { formatsOf, type Cell, type Profile } from '../typing/profile.js';
import type { CsvFile } from './csv-file.js';
import { guarded } from './guards.js';
import { plainCopy } from './plain-copy.js';
import { respellingOf, type Respelling } from './respellings.js';
import { Tokenizer } from './tokenizer.js';

const SUMMED_ROWS = 100;
const TAIL_BYTES = 16 * 1024;
/** Names the guard that meets a blank row. No column has this number. */
const BLANK_ROW = MAX_COLUMNS;
const UNGUARDED = new Set(['list', 'map', 'struct', 'binary', 'json']);

/** Lets DuckDB read clean files, with every cell guarded. `undefined` if they do not look clean. */
export async function csvGuesser(context: LoadContext, files: readonly CsvFile[]): Promise<Guesser | undefined> {
  const { connection, known, options } = context;
  if (formatsOf(options).length > 0 || options.round_times || options.skip_after_header || options.skip_footer)
    return undefined;
  const profile = recordProfile(known, options);
  for (const file of files) {
    const sample = file.table.sample();
    if (!hasPlainDialect(file) || sample.length === 0 || sample.some(({ problem }) => problem !== undefined))
      return undefined;
    profile.observeHeader(file.table);
    profile.observeRecords(file.table, sample);
  }

  const paths = new Map<CsvFile, string>();
  let skipsBlanks = false;
  return {
    profile,
    learn({ index, text }) {
      // A small file is soon read carefully, which tells how many rows were blank, and where.
      if (index === BLANK_ROW) skipsBlanks = files.some(({ file }) => !file.sample.isWhole);
      else [...profile.members.values()][index]?.profile.observe(text, { file: files[0]!.table, line: 0 });
    },
    async select(plan, notices) {
      const respellings = respellingsFor(plan, profile, files, context);
      if (!respellings) return undefined;
      for (const file of files.filter((unread) => !paths.has(unread))) {
        const copy = await plainCopy(connection, file);
        if (!copy || (options.skip_footer !== 0 && (await mayEndInTotals(file, copy)))) return undefined;
        paths.set(file, await enginePath(connection, copy));
      }
      if (skipsBlanks) notices.info(`${files.length > 1 ? 'The files' : files[0]!.file.name}: skipped empty rows.`);
      return selectAll(paths, plan, respellings, options.null_text, skipsBlanks);
    },
  };
}

function hasPlainDialect({ dialect: { trim, comment, escape, quote, delimiter } }: CsvFile): boolean {
  return !trim && !comment && escape === quote && delimiter !== ' ';
}

/** Judges by the first and the last rows alone. */
async function mayEndInTotals({ file, dialect, table: { layout } }: CsvFile, copy: LocalFile): Promise<boolean> {
  const start = Math.max(0, copy.size - TAIL_BYTES);
  const tail = new TextDecoder().decode(await readLocalFile(copy.path, { start, end: copy.size }));
  const rows = new Tokenizer(dialect, start > 0 || layout.headerLine > 0 ? 1 : 0)
    .push(tail, true)
    .filter((row) => !isBlank(row));
  // The tail may begin inside a quoted cell or inside the last row, and then shows nothing.
  if (rows.length === 0 || rows.at(-1)!.fault) return true;
  const totals = new TotalsFinder(layout.names.length, start > 0);
  // A row that is both in the sample and in the tail must not count twice.
  const first = start < Buffer.byteLength(file.sample.text) ? [] : layout.data.slice(0, SUMMED_ROWS);
  for (const row of [...first, ...rows]) if (row.cells.length === layout.names.length) totals.add(row);
  return totals.finish() !== undefined;
}

/** One for each column, or `undefined` if DuckDB cannot read them all. */
function respellingsFor(
  { columns, conventions }: Plan,
  record: Profile,
  files: readonly CsvFile[],
  { options }: LoadContext,
): Respelling[] | undefined {
  if (columns.some(({ type }) => UNGUARDED.has(type.kind))) return undefined;
  const mayGroup = options.decimal_separator === ',' || files.some(({ dialect }) => dialect.delimiter === ';');
  const firstLong = files.findIndex(({ file }) => !file.sample.isWhole);
  const early = firstLong < 0 ? files : files.slice(0, firstLong + 1);
  // A cell that a guard met has no line.
  const isEarly = ({ file, line }: Cell): boolean => line > 0 && early.some(({ table }) => table === file);
  const respellings = [...record.members.values()].map(({ profile }, at) =>
    respellingOf(columns[at]!.type, profile, { options, conventions, mayGroup, isEarly }),
  );
  return respellings.every((respell) => respell !== undefined) ? respellings : undefined;
}

/** Files that are written alike share one scan. */
function selectAll(
  paths: ReadonlyMap<CsvFile, string>,
  plan: Plan,
  respellings: readonly Respelling[],
  nullText: string | undefined,
  skipsBlanks: boolean,
): string {
  const groups = new Map<string, CsvFile[]>();
  for (const file of paths.keys()) {
    const { dialect, quotesAll, table } = file;
    const lineEnd = /\r\n?|\n/.exec(file.file.sample.text)?.[0];
    const key = JSON.stringify([
      dialect,
      table.layout.headerLine > 0,
      quotesAll,
      lineEnd,
      table.names,
      table.constants,
    ]);
    groups.set(key, [...(groups.get(key) ?? []), file]);
  }
  const selects = [...groups.values()].map((files) => {
    const { dialect, quotesAll, table } = files[0]!;
    const { layout, names, constants } = table;
    const own = layout.names.map((_, index) => `"#${index}"`);
    const cells = [...own, ...constants.map((value) => (value === null ? 'NULL::VARCHAR' : literal(value)))];
    const places = new Map(names.map((name, place) => [foldName(name), place]));
    const values = plan.columns.map((column, index) => {
      const place = places.get(foldName(column.name));
      if (place === undefined) return { inner: 'NULL', outer: defaultValue(column), cast: undefined };
      const cell = nullText === undefined ? cells[place]! : `nullif(${cells[place]}, ${literal(nullText)})`;
      return guarded(cell, respellings[index]!, column, index, layout.data.at(-1)?.cells[place] ?? '');
    });
    const settings = [
      `[${files.map((file) => literal(paths.get(file)!)).join(', ')}]`,
      `columns = {${own.map((name) => `${name}: 'VARCHAR'`).join(', ')}}`,
      `header = ${layout.headerLine > 0}, allow_quoted_nulls = ${quotesAll}`,
      `delim = ${literal(dialect.delimiter)}, quote = ${literal(dialect.quote)}, escape = ${literal(dialect.quote)}`,
      `auto_detect = false, strict_mode = true, compression = 'none', hive_partitioning = false`,
    ];
    // The comparison of the first character spares most rows the regular expression.
    const isBlank = `coalesce(${own[0]}, '') < '!' AND regexp_full_match(concat(${own.join(', ')}), '\\s*')`;
    const noBlankRow = `CASE WHEN ${isBlank} THEN ${skipsBlanks ? 'false' : raiseSurprise(BLANK_ROW, `''`)} ELSE true END`;
    const inner = `SELECT ${values.map((value) => value.inner).join(', ')} FROM read_csv(${settings.join(', ')})`;
    const outer = values.map((value, index) => `${value.outer} AS ${identifier(plan.columns[index]!.name)}`);
    const casts = ['*', ...values.flatMap(({ cast }) => cast ?? [])];
    return `SELECT ${outer.join(', ')} FROM (SELECT ${casts.join(', ')} FROM (${inner} WHERE ${noBlankRow}))`;
  });
  return selects.join(' UNION ALL ');
}
