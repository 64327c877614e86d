import type { Measure } from '../definitions/compile.js';
import { HISTOGRAM_COLUMN } from '../expressions/columns.js';

/** DuckDB takes a millisecond or two to set up each grouping set. For up to so many rows, that is more than it saves. */
const FEW_ROWS = 8192;

/** The column of the values that a histogram counts, and the histogram's number. */
interface Counted {
  readonly name: string;
  readonly index: number;
}

/** A way to group rows once for the totals, and once more by the values of each histogram. */
interface Grouping {
  /** The FROM and GROUP BY clauses. In each group, the values of all other histograms are NULL. */
  readonly clauses: string;
  /** SQL for whether a group is one of totals. */
  readonly isTotal: string;
}

/** A SELECT of the states of `rows`, which have the columns of the keys and of the histograms' values. */
export function groupRows(
  rows: string,
  keys: readonly string[],
  measures: readonly Measure[],
  mostRows: number,
): string {
  const counted = measures.flatMap(({ value, index }) => (value ? { name: value.name, index } : []));
  if (counted.length === 0) {
    const items = [...keys, ...measures.map(({ sql, name }) => `${sql} AS ${name}`)];
    return `SELECT ${items.join(', ')} FROM (${rows}) GROUP BY ${keys.join(', ') || '()'} HAVING count(*) > 0`;
  }
  const { clauses, isTotal } = (mostRows <= FEW_ROWS ? byRepeating : byGroupingSets)(rows, keys, counted);
  const cases = counted.map(({ name, index }) => `WHEN ${name} IS NOT NULL THEN ${index}`).join(' ');
  const states = measures.map(({ sql, name, value, index }) => {
    const applies = value ? `${value.name} IS NOT NULL` : isTotal;
    return `CASE WHEN ${applies} THEN ${sql} ${index === 0 ? 'ELSE 0' : ''} END AS ${name}`;
  });
  const items = [
    ...keys,
    `CASE ${cases} ELSE 0 END AS ${HISTOGRAM_COLUMN}`,
    ...counted.map(({ name }) => name),
    ...states,
  ];
  return `SELECT ${items.join(', ')} ${clauses} HAVING count(*) > 0 AND (${isTotal} OR ${HISTOGRAM_COLUMN} > 0)`;
}

function byGroupingSets(rows: string, keys: readonly string[], counted: readonly Counted[]): Grouping {
  const values = counted.map(({ name }) => name);
  const sets = [keys, ...values.map((value) => [...keys, value])].map((set) => `(${set.join(', ')})`);
  return {
    clauses: `FROM (${rows}) GROUP BY GROUPING SETS (${sets.join(', ')})`,
    isTotal: `grouping(${values.join(', ')}) = ${2n ** BigInt(values.length) - 1n}`,
  };
}

/** Each row is given once for the totals and once for each histogram, so that one hash table does for all. */
function byRepeating(rows: string, keys: readonly string[], counted: readonly Counted[]): Grouping {
  const repeated = `SELECT *, unnest([0, ${counted.map(({ index }) => index).join(', ')}]) AS counts_in FROM (${rows})`;
  const values = counted.map(({ name, index }) => `CASE counts_in WHEN ${index} THEN ${name} END AS ${name}`);
  const groups = [...keys, 'counts_in', ...counted.map(({ name }) => name)];
  return {
    clauses: `FROM (SELECT * REPLACE (${values.join(', ')}) FROM (${repeated})) GROUP BY ${groups.join(', ')}`,
    isTotal: 'counts_in = 0',
  };
}
