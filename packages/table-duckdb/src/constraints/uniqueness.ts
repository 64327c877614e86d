import { readRows, type Connection } from '@varve/engine';
import { matchFiles } from '@varve/table-core';
import { liveRows, type Field, type Filter, type Segment } from '@varve/table-model';
import { describeKey } from '../keys/describe-key.js';
import { MOST_PROBES } from '../keys/digests.js';
import type { Located } from '../keys/key-index.js';
import { filesOf, scanKeys } from '../keys/scan-keys.js';
import { keysWithin } from '../keys/within-bounds.js';
import type { Rows } from './rules.js';

/** Describes a key that two live rows of the slice share, if there is one. */
export async function keyRepeatedWithin(rows: Rows, key: readonly Field[]): Promise<string | undefined> {
  const { connection, table, slice } = rows;
  const [first, second] = slice.segments;
  const files =
    first && !second ? await table.keyIndex.twinsIn(connection, slice, key, first) : filesOf(slice.segments);
  if (files.length === 0) return undefined;
  const names = key.map((_, at) => `key${at}`);
  const keys = await scanKeys(connection, table.localFiles, slice, key, files);
  const isWhole = names.map((name) => `${name} IS NOT NULL`).join(' AND ');
  return firstKey(connection, key, `${keys} WHERE ${isWhole} GROUP BY ${names.join(', ')} HAVING count(*) > 1`);
}

/** Describes a key that a live row of the slice shares with one of `others`, if there is one. */
export async function keySharedWith(
  rows: Rows,
  key: readonly Field[],
  others: readonly Segment[],
): Promise<string | undefined> {
  const { connection, table, slice } = rows;
  const [few, many] =
    liveRows(slice.segments) <= liveRows(others) ? [slice.segments, others] : [others, slice.segments];
  if (few.length === 0) return undefined;
  const filter: Filter = { kind: 'or', filters: few.map(({ bounds }) => keysWithin(bounds, key)) };
  let near: readonly Located[] = await matchFiles({ ...slice, segments: many }, filter);
  if (near.length > 0 && liveRows(few) <= MOST_PROBES) {
    const digests = await table.keyIndex.digestsOf(connection, slice, key, few);
    near = await table.keyIndex.locate(connection, slice, { fields: key, digests }, near);
  }
  if (near.length === 0) return undefined;
  const keysIn = async (files: readonly Located[]): Promise<string> =>
    `(SELECT * FROM ${await scanKeys(connection, table.localFiles, slice, key, files)})`;
  const names = key.map((_, at) => `key${at}`).join(', ');
  return firstKey(connection, key, `${await keysIn(near)} SEMI JOIN ${await keysIn(filesOf(few))} USING (${names})`);
}

async function firstKey(connection: Connection, key: readonly Field[], from: string): Promise<string | undefined> {
  const label = describeKey(key.map(({ name }, at) => [name, `key${at}`]));
  const result = await connection.run(`SELECT ${label} FROM ${from} LIMIT 1`, { phase: 'checking' });
  return (await readRows(connection, result))[0]?.[0] as string | undefined;
}
