import { literal, uint32Chunks, type Connection } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import type { DataType, Field } from '@varve/table-model';
import { hashOfTexts } from './text-hash.js';

/** Keys to look for: the columns, and the digest of each key as two words, the low one first. */
export interface KeyProbe {
  readonly fields: readonly Field[];
  readonly digests: Uint32Array;
}

/** SQL for the value of each of a key's columns. */
export type KeyParts = readonly { readonly field: Field; readonly sql: string }[];

/** More keys than this are found sooner by a join than one by one. */
export const MOST_PROBES = 50_000;

const SAMPLES = ['', 'short', 'a text that is too long to be held inline'];
const OWN_MARK = hashOfTexts(SAMPLES);
let engineMark: string | undefined;

/**
 * Names the engine's hash function, which another release of the engine may change. A stored digest counts only under the
 * same mark. Rejects if `hashOfTexts` is another function, as keys would then not be found.
 */
export async function digestMark(connection: Connection): Promise<string> {
  const sql = `SELECT hex(hash(${SAMPLES.map(literal).join(', ')})) AS mark`;
  engineMark ??= (await connection.rows<{ mark: string }>(sql))[0]!.mark;
  if (BigInt(`0x${engineMark}`) === OWN_MARK) return engineMark;
  const message = 'The installed DuckDB hashes keys in another way. Install the version that Varve depends on.';
  throw new VarveError('UNSUPPORTED', message);
}

/** The columns of a key in the order in which they are hashed, however the key lists them. */
export function inKeyOrder<Item>(items: readonly Item[], idOf: (item: Item) => number): Item[] {
  return items.toSorted((a, b) => idOf(a) - idOf(b));
}

/**
 * SQL for the 64-bit digest of a key, which is never 0, or NULL if a part of the key is. Equal keys have equal digests, also
 * after a column was widened. Different keys may share one, so a digest alone only tells where to look.
 */
export function digestSql(parts: KeyParts): string {
  return `CASE WHEN ${isWholeSql(parts)} THEN ${hashSql(parts)} END`;
}

/**
 * SQL for the proof of a key: 64 bits of an MD5 under a salt. A digest can be made to collide at will. The salt is chosen
 * after the indexed keys are, so to pass for one of them a key needs a second preimage, which nobody knows how to find.
 */
export function proofSql(saltSql: string, parts: KeyParts): string {
  const texts = textsOf(parts);
  const delimited = texts.map((text, at) => (at < texts.length - 1 ? `strlen(${text}) || ':' || ${text}` : text));
  return `md5_number_lower(${[saltSql, ...delimited].join(' || ')})`;
}

/** The digests of the keys in `from`, which is what may stand between FROM and WHERE. Keys that hold a NULL equal no other, and are left out. */
export async function readDigests(connection: Connection, from: string, parts: KeyParts): Promise<Uint32Array> {
  const result = await connection.run(`SELECT ${hashSql(parts)} FROM ${from} WHERE ${isWholeSql(parts)}`);
  const digests = new Uint32Array(2 * result.rowCount);
  let filled = 0;
  for await (const [words] of uint32Chunks(connection, result)) {
    digests.set(words!, filled);
    filled += words!.length;
  }
  return digests;
}

export function shareADigest(some: Uint32Array, others: Uint32Array): boolean {
  const known = new Set(whole(some));
  return whole(others).some((digest) => known.has(digest));
}

export function areDistinct(digests: Uint32Array): boolean {
  return whole(digests)
    .toSorted()
    .every((digest, at, sorted) => digest !== sorted[at + 1]);
}

export function lowWords(digests: Uint32Array): Uint32Array {
  return new Uint32Array(digests.length / 2).map((_, at) => digests[2 * at]!);
}

function whole(words: Uint32Array): BigUint64Array {
  return new BigUint64Array(words.buffer, words.byteOffset, words.length / 2);
}

function isWholeSql(parts: KeyParts): string {
  return parts.map(({ sql }) => `${sql} IS NOT NULL`).join(' AND ');
}

function hashSql(parts: KeyParts): string {
  return `hash(${textsOf(parts).join(', ')}) | 1::UBIGINT`;
}

function textsOf(parts: KeyParts): string[] {
  return inKeyOrder(parts, ({ field }) => field.id).map(({ field, sql }) => canonicalText(sql, field.type));
}

/** One spelling for all values that SQL finds equal, and for no other, in every type that a column can be widened to. */
function canonicalText(value: string, type: DataType): string {
  switch (type.kind) {
    case 'decimal': {
      const text = `CAST(CAST(${value} AS DECIMAL(38, ${type.scale})) AS VARCHAR)`;
      return type.scale === 0 ? text : `rtrim(rtrim(${text}, '0'), '.')`;
    }
    case 'float':
    case 'double':
      return `CASE WHEN ${value} = 0 THEN '0' WHEN isnan(${value}) THEN 'nan'
        ELSE regexp_replace(CAST(CAST(${value} AS DOUBLE) AS VARCHAR), '[.]0$', '') END`;
    case 'timestamptz':
      return `CASE WHEN isfinite(${value}) THEN CAST(epoch_us(${value}) AS VARCHAR) ELSE CAST(${value} AS VARCHAR) END`;
    case 'timestamptz_ns':
      return `coalesce(CAST(TRY(epoch_ns(${value})) AS VARCHAR), CAST(${value} AS VARCHAR))`;
    default:
      return `CAST(${value} AS VARCHAR)`;
  }
}
