import { literal, sqlType, type Connection } from '@varve/engine';
import { declaredKeys, type DataType, type Filter, type Schema } from '@varve/table-model';
import { inKeyOrder, readDigests, type KeyProbe } from './digests.js';
import { digestsOfPlain, isPlainSpelling } from './plain-keys.js';

const MOST_COMBINATIONS = 4096;

/** The keys that a row must have to pass `filter`, if it names them all for one of the schema's declared keys. */
export async function probeOfFilter(
  connection: Connection,
  schema: Schema,
  filter: Filter,
): Promise<KeyProbe | undefined> {
  for (const fields of declaredKeys(schema)) {
    const values = fields.map((field) => valuesOf(field.id, filter));
    if (!values.every((list) => list !== undefined)) continue;
    const combinations = values.reduce((product, list) => product * list.length, 1);
    if (combinations === 0 || combinations > MOST_COMBINATIONS) continue;
    if (fields.every((field, at) => values[at]!.every((text) => isPlainSpelling(field, text)))) {
      const ordered = inKeyOrder([...values.entries()], ([at]) => fields[at]!.id).map(([, list]) => list);
      return { fields, digests: digestsOfPlain(combinationsOf(ordered)) };
    }
    const lists = fields.map((field, at) => values[at]!.map((text) => constantSql(text, field.type)));
    if (lists.flat().includes(undefined)) continue;
    const from = lists.map((list, at) => `(SELECT unnest([${list.join(', ')}]) AS key${at})`).join(', ');
    const parts = fields.map((field, at) => ({ field, sql: `key${at}` }));
    const digests = await readDigests(connection, from, parts);
    // A constant that did not convert has no digest, and a row might still match it.
    if (digests.length === 2 * combinations) return { fields, digests };
  }
  return undefined;
}

function combinationsOf(lists: readonly (readonly string[])[]): string[][] {
  return lists.reduce<string[][]>(
    (starts, list) => starts.flatMap((start) => list.map((text) => [...start, text])),
    [[]],
  );
}

/** The only values of a column that can pass the filter, or `undefined` if it does not list them. */
function valuesOf(field: number, filter: Filter): readonly string[] | undefined {
  if (filter.kind === 'in' && filter.field === field) return filter.values;
  if (filter.kind === 'compare' && filter.field === field && filter.op === '=') return [filter.value];
  if (!('filters' in filter)) return undefined;
  const lists = filter.filters.map((part) => valuesOf(field, part));
  if (filter.kind === 'and') return lists.find((list) => list !== undefined);
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

/** SQL for a filter's constant, which is spelt as bounds are. */
function constantSql(text: string, type: DataType): string | undefined {
  const cast = (to: string): string => `TRY_CAST(${literal(text)} AS ${to})`;
  switch (type.kind) {
    case 'string':
      return literal(text);
    case 'uuid':
    case 'time':
    case 'boolean':
    case 'tinyint':
    case 'smallint':
    case 'int':
    case 'bigint':
    case 'decimal':
      return cast(sqlType(type));
    case 'date':
      return `TRY(DATE '1970-01-01' + ${cast('INTEGER')})`;
    case 'timestamp':
      return `TRY(make_timestamp(${cast('BIGINT')}))`;
    case 'timestamptz':
      return `TRY(make_timestamptz(${cast('BIGINT')}))`;
    default:
      return undefined;
  }
}
