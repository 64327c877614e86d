import { identifier, literal, sqlType } from '@varve/engine';
import { readLocalFile } from '@varve/fs-core';
import { enginePath } from '../files/stage.js';
import type { LoadContext } from '../model/context.js';
import type { InputRecord } from '../model/records.js';
import type { Members } from '../model/value.js';
import { raiseSurprise, type Guesser } from '../reading/guess.js';
import type { ColumnType } from '../typing/kinds.js';
import { recordProfile, type Plan } from '../typing/plan.js';
import { formatsOf } from '../typing/profile.js';
import type { JsonFile } from './records.js';
import { objectShape, type JsonShape } from './shape.js';

/** Types are guessed from this many files. The guards check the records of the others. */
const SAMPLED_FILES = 8;
/** Past this size DuckDB's regular expressions are slower than the careful way. */
const LONGEST_PATTERN = 50_000;
const TAIL_BYTES = 256;
const LONGEST_SURPRISE = 100_000;
/** Every double keeps so many. */
const DOUBLE_DIGITS = 15;
/** A fraction that may have more digits than that. It may also match inside a string. */
const LONG_FRACTION = String.raw`[:,\[]\s*-?([\d.]{17,}([eE][-+]?\d+)?)`;

/** Lets DuckDB read JSON whose records are all written like the first ones. `undefined` if it is of no use to try. */
export async function jsonGuesser(context: LoadContext, files: readonly JsonFile[]): Promise<Guesser | undefined> {
  const { connection, known, options } = context;
  if (formatsOf(options).length > 0 || options.round_times || options.null_text !== undefined) return undefined;
  for (const file of files) if (!(await looksClean(file))) return undefined;

  const profile = recordProfile(known, options);
  const examples: Members[] = [];
  function observe(file: JsonFile, records: readonly InputRecord[]): void {
    profile.observeRecords(file, records);
    for (const { names, values } of records)
      examples.push(Object.fromEntries(names.map((name, at) => [name, values[at]!])));
  }
  for (const file of files.slice(0, SAMPLED_FILES)) {
    const sample = await file.sample();
    if (sample.length === 0 || sample.some(({ problem }) => problem !== undefined)) return undefined;
    observe(file, sample);
  }

  const paths = new Map<JsonFile, string>();
  return {
    profile,
    learn: ({ text }) => observe(files[0]!, [files[0]!.recordOf({ line: 0, text })]),
    async select(plan) {
      if (plan.respells) return undefined;
      const shape = objectShape(plan.columns, examples, known.isOpen);
      if (!shape || plan.columns.length === 0 || shape.pattern.length > LONGEST_PATTERN) return undefined;
      for (const file of files) paths.set(file, paths.get(file) ?? (await enginePath(connection, file.file)));
      return selectAll(paths, plan, shape);
    },
  };
}

async function looksClean({ file, isLines }: JsonFile): Promise<boolean> {
  if (file.sample.encoding !== 'utf-8' || file.partition.size > 0) return false;
  if (isLines) return true;
  const tail = await readLocalFile(file.path, { start: Math.max(0, file.size - TAIL_BYTES), end: file.size });
  return /^\s*\[/.test(file.sample.text) && /\}\s*\]\s*$/.test(Buffer.from(tail).toString());
}

function selectAll(paths: ReadonlyMap<JsonFile, string>, { columns }: Plan, { pattern, structure }: JsonShape): string {
  const scans = [true, false].flatMap((isLines) => {
    const alike = [...paths].filter(([file]) => file.isLines === isLines).map(([, path]) => literal(path));
    const settings = `format = '${isLines ? 'newline_delimited' : 'array'}', compression = 'uncompressed', hive_partitioning = false`;
    return alike.length > 0
      ? `SELECT json::VARCHAR AS text FROM read_json_objects([${alike.join(', ')}], ${settings})`
      : [];
  });
  const hasShape = `regexp_full_match(text, ${literal(String.raw`\s*${pattern}\s*`)})`;
  const isPlain = columns.some(({ type }) => takesLongFractions(type))
    ? `${hasShape} AND ${keepsDigits('text')}`
    : hasShape;
  const stop = raiseSurprise(0, `left(text, ${LONGEST_SURPRISE})`);
  const record = `json_transform(CASE WHEN ${isPlain} THEN text ELSE ${stop} END, ${literal(JSON.stringify(structure))})`;
  const values = columns.map(
    ({ name, type }) => `CAST(struct_extract(record, ${literal(name)}) AS ${sqlType(type)}) AS ${identifier(name)}`,
  );
  return `SELECT ${values.join(', ')} FROM (SELECT ${record} AS record FROM (${scans.join(' UNION ALL ')}))`;
}

/** In any other type, a fraction that a double would change fails the pattern or the cast. */
function takesLongFractions(type: ColumnType): boolean {
  if (type.kind === 'list') return takesLongFractions(type.element);
  if (type.kind === 'struct') return type.fields.some((member) => takesLongFractions(member.type));
  return type.kind === 'double' || (type.kind === 'decimal' && type.precision > DOUBLE_DIGITS);
}

/** DuckDB passes every fraction through a double. This is whether all of them come back with the same digits. */
function keepsDigits(text: string): string {
  const digits = (number: string): string => String.raw`trim(regexp_replace(${number}, '[eE].*|\.', '', 'g'), '0')`;
  const comesBack = `coalesce(${digits('number')} = ${digits('to_json(TRY_CAST(number AS DOUBLE))::VARCHAR')}, false)`;
  const fractions = `regexp_extract_all(${text}, '${LONG_FRACTION}', 1)`;
  const changed = `list_filter(${fractions}, lambda number: contains(number, '.') AND NOT ${comesBack})`;
  return `CASE WHEN regexp_matches(${text}, '${LONG_FRACTION}') THEN len(${changed}) = 0 ELSE true END`;
}
