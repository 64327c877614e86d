/** Whether `value` is an object whose own fields are its data, unlike an array, a `Date`, a `Map` or a promise. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** An array, or a typed array such as a `Float32Array`. A `Uint8Array` is binary data instead. */
export function isList(value: unknown): value is ArrayLike<unknown> & Iterable<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value && !(value instanceof Uint8Array));
}

/** Makes objects with the fields `names` from values in the same order. `__proto__` is a field like any other. */
export function objectMaker(names: readonly string[]): (values: readonly unknown[]) => Record<string, unknown> {
  const template = Object.fromEntries(names.map((name) => [name, null]));
  return (values) => {
    const object: Record<string, unknown> = { ...template };
    for (let index = 0; index < names.length; index++) object[names[index]!] = values[index];
    return object;
  };
}

/** A record as two lists. An encoder looks the names up once for all that share them, and reads the values by place. */
export class NamedValues {
  constructor(
    readonly names: readonly string[],
    readonly values: unknown[],
  ) {}
}

/** A shallow copy of the same class, so that `gettersOf` still tells which fields it lacks. */
export function ownFields(record: object): Record<string, unknown> {
  const prototype = Object.getPrototypeOf(record) as object | null;
  const copy = { ...record };
  return prototype === Object.prototype ? copy : (Object.setPrototypeOf(copy, prototype) as typeof copy);
}

/** The names of the getters that a class and its ancestors define. They look like fields, but no object has them. */
export function gettersOf(prototype: object | null): string[] {
  const parent = prototype && (Object.getPrototypeOf(prototype) as object | null);
  if (!parent) return [];
  const members = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  return [...members.flatMap(([name, member]) => (member.get ? name : [])), ...gettersOf(parent)];
}
