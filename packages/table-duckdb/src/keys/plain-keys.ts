import { createHash } from 'node:crypto';
import type { EncodedRow } from '@varve/engine';
import type { DataType, Field, Schema } from '@varve/table-model';
import { inKeyOrder } from './digests.js';
import { hashOfTexts } from './text-hash.js';

// Strings, whole numbers and UUIDs have one spelling each. So a key that is made of those is digested and proved here, with
// the results of `digestSql` and `proofSql`.

/** The text of each of a key's columns, in key order. `null` if one of them is NULL. */
export type PlainKey = readonly string[] | null;

const WHOLE = /^(0|-?[1-9]\d*)$/;
const SPELLINGS: Partial<Record<DataType['kind'], RegExp>> = {
  string: /^\P{Surrogate}*$/u,
  tinyint: WHOLE,
  smallint: WHOLE,
  int: WHOLE,
  bigint: WHOLE,
  uuid: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/,
};

/** Whether `text` is how a key spells a value of the field. */
export function isPlainSpelling({ type }: Field, text: string): boolean {
  return SPELLINGS[type.kind]?.test(text) ?? false;
}

/** The key of each row, or `undefined` if the key is not plain or a row leaves it to a default. */
export function plainKeysOf(
  schema: Schema,
  key: readonly Field[],
  rows: readonly EncodedRow[],
): PlainKey[] | undefined {
  const fields = inKeyOrder(key, ({ id }) => id);
  const places = fields.map((field) => schema.fields.findIndex(({ id }) => id === field.id));
  if (fields.some(({ type }) => !SPELLINGS[type.kind])) return undefined;
  if (rows.some((row) => places.some((place) => row[place] === undefined))) return undefined;
  return rows.map((row) =>
    places.some((place) => row[place] === null)
      ? null
      : places.map((place, at) => spell(String(row[place]), fields[at]!.type)),
  );
}

/** Two words for each key, which are 0 if it holds a NULL. */
export function digestsOfPlain(keys: readonly PlainKey[]): Uint32Array {
  return new Uint32Array(BigUint64Array.from(keys, (key) => (key ? hashOfTexts(key) | 1n : 0n)).buffer);
}

export function proofOfPlain(salt: string, key: readonly string[]): bigint {
  const parts = key.map((text, at) => (at < key.length - 1 ? `${Buffer.byteLength(text)}:${text}` : text));
  return createHash('md5')
    .update(salt + parts.join(''))
    .digest()
    .readBigUInt64LE(8);
}

function spell(cell: string, { kind }: DataType): string {
  return kind === 'uuid' ? cell.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-') : cell;
}
