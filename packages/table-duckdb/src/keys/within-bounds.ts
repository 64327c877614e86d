import { UNKNOWN_FILTER, type Bounds, type Field, type Filter } from '@varve/table-model';

/** A filter that every row passes whose key is also that of a row with these bounds. */
export function keysWithin(bounds: Bounds, key: readonly Field[]): Filter {
  const filters = key.flatMap(({ id: field }): Filter[] => {
    const { min, max } = bounds[field] ?? {};
    if (min === undefined || max === undefined) return [UNKNOWN_FILTER];
    return [
      { kind: 'compare', field, op: '>=', value: min },
      { kind: 'compare', field, op: '<=', value: max },
    ];
  });
  return { kind: 'and', filters };
}
