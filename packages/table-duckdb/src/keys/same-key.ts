import type { Field } from '@varve/table-model';

/** Whether two keys have the same columns, in whatever order. */
export function isSameKey(key: readonly Field[], other: readonly Field[]): boolean {
  return key.length === other.length && key.every(({ id }) => other.some((field) => field.id === id));
}
