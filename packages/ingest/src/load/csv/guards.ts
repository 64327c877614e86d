import { sqlType } from '@varve/engine';
import { raiseSurprise } from '../reading/guess.js';
import type { PlannedColumn } from '../typing/plan.js';
import { matches, type Respelling } from './respellings.js';

const WHOLE = '-?(0|[1-9]\\d*)';
const DATE = '\\d{4}-\\d\\d-\\d\\d';
const MINUTES = '[ T]\\d\\d:\\d\\d';
const SECONDS = ':\\d\\d(\\.\\d{1,6}0*)?';
const FINE_SECONDS = ':\\d\\d(\\.\\d{1,9})?';
const ZONE = '(Z|[-+](0\\d|1[0-8])(:[0-5]\\d)?)';
const INSTANT = new RegExp(`^(${DATE}${MINUTES}:\\d\\d(?:\\.\\d{1,6})?)${ZONE}$`);
const SPECIAL = '(?i:nan|-?inf(inity)?)';

/**
 * Conditions, any of which shows that `value` is exactly what `cell` says. DuckDB's casts alone round `1.5` and read
 * `007` as 7. A regular expression costs twice as much as the cast, so the usual cell is cleared by a cheaper test first.
 */
function proofs(cell: string, value: string, { type }: PlannedColumn, example: string): string[] {
  const shaped = (pattern: string): string => `${cell} >= '1' AND ${cell} LIKE '${pattern}'`;
  const printsBack = `CAST(${value} AS VARCHAR) = ${cell}`;
  switch (type.kind) {
    case 'boolean':
      return [matches(cell, '(?i)true|false')];
    case 'tinyint':
    case 'smallint':
    case 'int':
    case 'bigint':
    case 'uuid':
      return [printsBack];
    case 'float':
      return [`strlen(${cell}) <= 7 AND ${matches(cell, `${WHOLE}(\\.\\d+)?|${SPECIAL}`)}`, printsBack];
    case 'double':
      return [
        `strlen(${cell}) <= 15 AND ${cell} >= '1' AND ${value} BETWEEN 1 AND 1e15 AND NOT contains(${cell}, '_')`,
        `strlen(${cell}) <= 15 AND ${matches(cell, `${WHOLE}(\\.\\d+)?([eE][-+]?\\d\\d?)?|${SPECIAL}`)}`,
        printsBack,
      ];
    case 'decimal':
      return [printsBack, matches(cell, `${WHOLE}(\\.${type.scale === 0 ? '0+' : `\\d{1,${type.scale}}0*`})?`)];
    case 'date':
      return [shaped('____-__-__')];
    case 'timestamp':
      return [shaped('____-__-_____:__:__'), matches(cell, `${DATE}(${MINUTES}(${SECONDS})?)?`)];
    case 'timestamptz': {
      // The zone is spelt out, as a wildcard there would admit any offset.
      const [, clock, zone] = INSTANT.exec(example) ?? [];
      const likeExample = clock ? [shaped(clock.replaceAll(/\d/g, '_') + zone)] : [];
      return [...likeExample, matches(cell, `${DATE}${MINUTES}${SECONDS}${ZONE}?`)];
    }
    case 'timestamp_ns':
      return [matches(cell, `${DATE}${MINUTES}${FINE_SECONDS}`)];
    case 'timestamptz_ns':
      return [matches(cell, `${DATE}${MINUTES}${FINE_SECONDS}${ZONE}`)];
    case 'time':
      return [matches(cell, `\\d\\d:\\d\\d(${SECONDS})?`)];
    default:
      return [];
  }
}

/**
 * The cell as its column's type, in steps so that it is respelt and cast once: `inner`, `cast` and `outer` each select from
 * those before. A cell that is not plainly of the type is a surprise. `example` is a cell that most are expected to look
 * like; it affects only the speed.
 */
export function guarded(
  cellSql: string,
  respell: Respelling,
  column: PlannedColumn,
  index: number,
  example = '',
): { inner: string; cast?: string; outer: string } {
  const [written, cell, value] = [`__written${index}`, `__cell${index}`, `__value${index}`];
  if (column.type.kind === 'string' && !column.isUnseen) return { inner: `${cellSql} AS ${cell}`, outer: cell };
  const stop = raiseSurprise(index, `left(${written}, 1000)`);
  const cleared = proofs(cell, value, column, example).map(
    (proof) => `WHEN ${value} IS NOT NULL AND ${proof} THEN ${value}`,
  );
  return {
    inner: `${cellSql} AS ${written}, ${respell(cellSql)} AS ${cell}`,
    cast: `TRY_CAST(${cell} AS ${sqlType(column.type)}) AS ${value}`,
    outer: `CASE ${cleared.join(' ')} WHEN ${cell} IS NULL THEN ${value} ELSE ${stop} END`,
  };
}
