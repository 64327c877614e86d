import { encodeRows, readRows, type EncodedRows } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import {
  declaredKeys,
  findField,
  schemaOf,
  settingsOf,
  type Filter,
  type Schema,
  type Snapshot,
} from '@varve/table-model';
import { areDistinct, digestSql, inKeyOrder, lowWords, type KeyProbe } from '../keys/digests.js';
import type { Located } from '../keys/key-index.js';
import { digestsOfPlain, plainKeysOf, proofOfPlain } from '../keys/plain-keys.js';
import { isSameKey } from '../keys/same-key.js';
import { keysWithin } from '../keys/within-bounds.js';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';
import { plainColumn } from '../write/plain-columns.js';
import type { Edit } from './edit.js';
import type { UpsertCounts } from './outcomes.js';
import { gatherPositions } from './positions.js';

/** More rows than this would hold up the event loop, and DuckDB's statements no longer weigh. */
const MOST_ROWS = 2048;

/** A stored row, and the place among the changes of the one that replaces it. */
type Match = [change: number, file: number, position: number];

/**
 * An upsert of a few rows that each give every column and a declared key of their own. Nothing of a stored row is kept, so
 * it comes to deleting by key and appending. `KeyedChanges` gives the same result, in six statements more.
 */
export class WholeRows {
  private constructor(
    private readonly rows: EncodedRows,
    private readonly keys: readonly (readonly string[])[],
    private readonly probe: KeyProbe,
  ) {}

  /** `undefined` unless the rows are such. That includes rows with a fault, which `KeyedChanges` names. */
  static of(head: Snapshot, rows: unknown, on: readonly string[], timeZone: string): WholeRows | undefined {
    if (hasFeed(head)) return undefined;
    const schema = schemaOf(head);
    const fields = on.map((name) => findField(schema.fields, name)!);
    if (!fields.every(Boolean) || !declaredKeys(schema).some((key) => isSameKey(key, fields))) return undefined;
    if (!Array.isArray(rows) || rows.length === 0 || rows.length > MOST_ROWS) return undefined;
    const encoded = encodeWhole(schema, rows, timeZone);
    const keys = encoded && plainKeysOf(schema, fields, encoded.rows);
    if (!keys?.every((key) => key !== null)) return undefined;
    const digests = digestsOfPlain(keys);
    return areDistinct(digests) ? new WholeRows(encoded!, keys, { fields, digests }) : undefined;
  }

  /** Whether they can still be applied to a later version of the table. */
  suits(base: Snapshot): boolean {
    return schemaOf(base) === this.rows.schema && !hasFeed(base);
  }

  /** Each change has a tally of its own. */
  async apply(edit: Edit): Promise<UpsertCounts[]> {
    const located = await edit.locate(this.probe, this.#filter(edit.schema));
    const [unproven, proven] = [located.filter(({ proofs }) => !proofs), located.filter(({ proofs }) => proofs)];
    const matches = [...(await this.#read(edit, unproven)), ...this.#prove(proven, unproven.length)];
    const rowIds = [1, 2].map((part) => Uint32Array.from(matches, (match) => match[part]!));
    edit.replace({ files: [...unproven, ...proven] }, gatherPositions([rowIds]), this.rows);
    edit.promise({ mostRows: this.keys.length, keptKey: this.probe.fields, among: this.probe });
    const replacing = new Set(matches.map(([change]) => change));
    return this.keys.map((_, firstRow) => {
      const updated = Number(replacing.has(firstRow));
      return { firstRow, inserted: 1 - updated, updated, deleted: 0, stale: 0 };
    });
  }

  #filter(schema: Schema): Filter {
    const { fields } = this.probe;
    const bounds = fields.map((field) => {
      const place = schema.fields.indexOf(field);
      const cells = this.rows.rows.map((row) => row[place]);
      return [field.id, plainColumn(field, cells)!.bounds] as const;
    });
    return keysWithin(Object.fromEntries(bounds), fields);
  }

  /** Finds rows by what the index holds of them. The files are numbered from `firstFile`. */
  #prove(files: readonly Located[], firstFile: number): Match[] {
    const changesByLow = new Map<number, number[]>();
    lowWords(this.probe.digests).forEach((low, at) => changesByLow.set(low, [...(changesByLow.get(low) ?? []), at]));
    return files.flatMap(({ keep, proofs }, file) =>
      [...keep!].flatMap((position) => {
        const { low, proof } = proofs!.entries.get(position)!;
        return changesByLow
          .get(low)!
          .filter((change) => proofOfPlain(proofs!.salt!, this.keys[change]!) === proof)
          .map((change): Match => [change, firstFile + file, position]);
      }),
    );
  }

  /** Finds rows by reading their keys. */
  async #read(edit: Edit, files: readonly Located[]): Promise<Match[]> {
    if (files.length === 0) return [];
    const fields = inKeyOrder(this.probe.fields, ({ id }) => id);
    const parts = fields.map((field, at) => ({ field, sql: `key${at}` }));
    const sought = new BigUint64Array(this.probe.digests.buffer).join();
    const result = await edit.connection.run(
      `SELECT [${parts.map(({ sql }) => `CAST(${sql} AS VARCHAR)`).join(', ')}], ${FILE_COLUMN}::INTEGER, ${ROW_COLUMN}::INTEGER
       FROM ${await edit.keysIn(fields, files)} WHERE ${digestSql(parts)} IN (SELECT unnest(string_split('${sought}', ','))::UBIGINT)`,
      { phase: 'matching' },
    );
    const changes = new Map(this.keys.map((key, at) => [JSON.stringify(key), at]));
    const found = (await readRows(edit.connection, result)) as [string[], number, number][];
    return found.flatMap(([key, ...rowId]): Match[] => {
      const change = changes.get(JSON.stringify(key));
      return change === undefined ? [] : [[change, ...rowId]];
    });
  }
}

/** The change feed reads an update's rows through SQL. */
function hasFeed({ properties }: Snapshot): boolean {
  return settingsOf(properties).changeDataFeed;
}

function encodeWhole(schema: Schema, rows: readonly unknown[], timeZone: string): EncodedRows | undefined {
  if (rows.some((row) => Object.keys(row ?? {}).length !== schema.fields.length)) return undefined;
  try {
    const encoded = encodeRows(schema, rows, { timeZone });
    return encoded.rows.some((row) => row.includes(undefined)) ? undefined : encoded;
  } catch (error) {
    if (error instanceof VarveError) return undefined;
    throw error;
  }
}
