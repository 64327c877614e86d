import {
  checkedValue,
  defaultValue,
  duckType,
  identifier,
  literal,
  ORDINAL_COLUMN,
  presenceColumn,
  raise,
  reshape,
  sqlType,
  type Connection,
} from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import { requireField, sumOf, type Field } from '@varve/table-model';
import { describeKey } from '../keys/describe-key.js';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';
import type { Edit, Target } from './edit.js';
import { hasUniqueKeys, rangeFilter, surveyKeys, withinRanges, type KeyPair, type KeySurvey } from './key-range.js';
import { DELETE, NEEDS_TOMBSTONE, readOutcomes, STALE, type Tally, type UpsertCounts } from './outcomes.js';
import { latestOfEachKey, tombstoneColumn } from './tombstones.js';
import type { UpsertInput, UpsertKey } from './upsert-input.js';

const RANK = '__varve_rank';
const RESET = '__varve_reset';

/** A field as it was staged, and as the edit's schema has it. */
interface Column {
  readonly staged: Field;
  readonly stored: Field;
}

interface Survey extends KeySurvey {
  readonly unique: boolean;
  /** The ids of the fields to which every change but a delete gives a value. Their stored values need not be read. */
  readonly alwaysGiven: ReadonlySet<number>;
}

/** An upsert's changes, in a table with `new<id>` and `has<id>` for each staged field. */
export class KeyedChanges {
  private constructor(
    private readonly table: string,
    private readonly fields: readonly Field[],
    private readonly keys: readonly KeyPair[],
    private readonly sequence: readonly Field[],
    private readonly survey: Survey,
  ) {}

  static async store(connection: Connection, input: UpsertInput, { on, sequenceBy }: UpsertKey): Promise<KeyedChanges> {
    const { fields } = input;
    const named = (names: readonly string[]): Field[] => [...new Set(names.map((name) => requireField(fields, name)))];
    const [key, sequence] = [named(on), named(sequenceBy)];
    const keys = key.map((field) => ({ field, source: { name: `new${field.id}`, type: duckType(field.type) } }));
    const items = fields.map((field, at) => {
      const value = identifier(field.name);
      const use = key.includes(field) ? 'finds' : sequence.includes(field) ? 'orders' : undefined;
      const problem = `'Row ' || (${ORDINAL_COLUMN} + 1) || ${literal(` has no value for "${field.name}", by which the upsert ${use} it. Give one.`)}`;
      return `${use ? `coalesce(${value}, ${raise('BAD_VALUE', problem)})` : value} AS new${field.id}, ${presenceColumn(at)} AS has${field.id}`;
    });
    const table = connection.uniqueName('changes');
    await connection.run(
      `CREATE TEMP TABLE ${table} AS SELECT ${items.join(', ')}, ${input.deletes} IS TRUE AS ${DELETE}, ${ORDINAL_COLUMN} FROM (${input.source.sql})`,
    );
    const conditions = fields.map(({ id }) => `has${id} OR ${DELETE}`);
    const survey = await surveyKeys(connection, table, keys, { conditions });
    const unique = await hasUniqueKeys(connection, table, keys, survey);
    if (!unique && sequence.length === 0) throw await repeatedKey(connection, table, keys);
    const alwaysGiven = new Set(fields.filter((_, at) => survey.always[at]).map(({ id }) => id));
    return new KeyedChanges(table, fields, keys, sequence, { ...survey, unique, alwaysGiven });
  }

  /** Whether no two changes have the same key. */
  get areDistinct(): boolean {
    return this.survey.unique;
  }

  /**
   * `places` gives a field of the edit's schema its staged one, under the names that it and its members have now. With
   * `byRow`, for changes that are distinct, each has a tally of its own.
   */
  async apply(edit: Edit, places: ReadonlyMap<Field, Field>, { byRow = false } = {}): Promise<UpsertCounts[]> {
    const { connection, schema } = edit;
    const stagedIds = new Set(this.fields.map(({ id }) => id));
    const columns = [...places].flatMap(([stored, staged]) => (stagedIds.has(staged.id) ? { stored, staged } : []));
    const key = this.keys.map(({ field }) => columnFor(columns, field));
    const sequence = this.sequence.map((field) => columnFor(columns, field));
    const sequencing = { key: key.map(({ stored }) => stored), sequence: sequence.map(({ stored }) => stored) };
    const sources = new Map(columns.map(({ stored, staged }) => [stored, staged]));
    const kept = schema.fields.filter((field) => !this.survey.alwaysGiven.has(sources.get(field)?.id ?? -1));

    const { target, judged } = await this.#judge(edit, key, sequence, kept);
    let outcome = `(SELECT *, false AS ${RESET} FROM ${judged} WHERE NOT ${STALE})`;
    if (!this.survey.unique) {
      outcome = connection.uniqueName('outcome');
      await connection.run(`CREATE TEMP TABLE ${outcome} AS ${this.#lastOfEachKey(judged, columns, kept)}`);
    }
    const { tallies, ...taken } = await readOutcomes(connection, outcome, sequence.length > 0 ? judged : undefined, {
      byRow,
      changes: this.survey.rows,
    });

    const label = `'The row with ' || ${describeKey(key.map(({ stored, staged }) => [stored.name, `new${staged.id}`]))}`;
    const given = ({ stored, staged }: Column): string =>
      checkedValue(this.#value(staged), duckType(staged.type), stored, label);
    const keptFields = new Set(kept);
    const rowsOf = (from: string, otherwise: (field: Field) => string): string => {
      const items = schema.fields.map((stored) => {
        const staged = sources.get(stored);
        let value = staged ? given({ stored, staged }) : otherwise(stored);
        if (staged && keptFields.has(stored))
          value = `CASE WHEN has${staged.id} THEN ${value} ELSE ${otherwise(stored)} END`;
        return `${value} AS ${identifier(stored.name)}`;
      });
      return `SELECT ${items.join(', ')} FROM ${from}`;
    };
    const oldValue = (field: Field): string =>
      this.survey.unique ? `old${field.id}` : `CASE WHEN ${RESET} THEN ${defaultValue(field)} ELSE old${field.id} END`;
    const where = (condition: string): string => `(SELECT * FROM ${outcome} WHERE ${condition})`;
    const any = (count: keyof Tally): boolean => tallies.some((counts) => counts[count] > 0);

    const updates = where(`${FILE_COLUMN} IS NOT NULL AND NOT ${DELETE}`);
    edit.delete(target, taken.deleted);
    await edit.update(target, taken.updated, rowsOf(updates, oldValue));
    if (any('inserted')) await edit.insert(rowsOf(where(`${FILE_COLUMN} IS NULL AND NOT ${DELETE}`), defaultValue));
    if (any('tombstones')) {
      const items = [...new Set([...key, ...sequence])].map(
        (column) => `${given(column)} AS ${tombstoneColumn(column.stored)}`,
      );
      await edit.bury(sequencing, `SELECT ${items.join(', ')} FROM ${judged} WHERE ${NEEDS_TOMBSTONE}`);
    }
    // A change of type might make two keys one, and other ids would give other digests.
    const keepsKey = this.keys.every(
      ({ field }, at) => field.id === key[at]!.stored.id && sqlType(field.type) === sqlType(key[at]!.stored.type),
    );
    const mostRows = sumOf(tallies, ({ inserted, updated }) => inserted + updated);
    const [fields, { digests }] = [sequencing.key, this.survey];
    edit.promise({ mostRows, ...(keepsKey && { keptKey: fields, among: digests && { fields, digests } }) });
    return tallies;
  }

  /** Makes a table of each change beside its key's stored row, with the verdict on whether it comes too late. */
  async #judge(
    edit: Edit,
    key: readonly Column[],
    sequence: readonly Column[],
    kept: readonly Field[],
  ): Promise<{ target: Pick<Target, 'files'>; judged: string }> {
    const { connection } = edit;
    const sequencing = { key: key.map(({ stored }) => stored), sequence: sequence.map(({ stored }) => stored) };
    const { target, near } = await this.#storedRows(edit, key, sequence, kept);

    const incoming = ({ staged }: Column): string => `s.new${staged.id}`;
    const inRow = ({ stored }: Column): string => `t.${identifier(stored.name)}`;
    const inTombstone = ({ stored }: Column): string => `d.${tombstoneColumn(stored)}`;
    const sameKey = (other: typeof inRow): string =>
      key.map((column) => `${other(column)} = ${incoming(column)}`).join(' AND ');
    const before = (first: typeof inRow, second: typeof inRow): string =>
      `(${sequence.reduceRight((rest, column) => `${first(column)} < ${second(column)} OR (${first(column)} = ${second(column)} AND (${rest}))`, 'false')}) IS TRUE`;

    let from = `${this.table} AS s LEFT JOIN (${near}) AS t ON ${sameKey(inRow)}`;
    let isStale = before(incoming, inRow);
    let isNews = String(sequence.length > 0);
    const tombstones = await edit.tombstones(sequencing);
    if (tombstones) {
      const wanted = `(SELECT d.* FROM (${tombstones}) AS d SEMI JOIN ${this.table} AS s ON ${sameKey(inTombstone)})`;
      from += ` LEFT JOIN (${latestOfEachKey(wanted, sequencing)}) AS d ON ${sameKey(inTombstone)}`;
      isStale += ` OR ${before(incoming, inTombstone)}`;
      isNews = `${inTombstone(key[0]!)} IS NULL OR ${before(inTombstone, incoming)}`;
    }
    const items = [
      ...kept.map(({ id, name }) => `t.${identifier(name)} AS old${id}`),
      `t.${FILE_COLUMN}, t.${ROW_COLUMN}, ${isStale} AS ${STALE}`,
      `s.${DELETE} AND NOT (${isStale}) AND (${isNews}) AS ${NEEDS_TOMBSTONE}`,
    ];
    const judged = connection.uniqueName('judged');
    await connection.run(`CREATE TEMP TABLE ${judged} AS SELECT s.*, ${items.join(', ')} FROM ${from}`, {
      phase: 'matching',
    });
    return { target, judged };
  }

  /** A SELECT of at least the rows that have one of the keys, with their row ids and those of their columns that are needed. */
  async #storedRows(
    edit: Edit,
    key: readonly Column[],
    sequence: readonly Column[],
    kept: readonly Field[],
  ): Promise<{ target: Pick<Target, 'files'>; near: string }> {
    const keys = this.keys.map((pair, at) => ({ ...pair, field: key[at]!.stored }));
    const [fields, filter, { digests }] = [keys.map(({ field }) => field), rangeFilter(keys, this.survey), this.survey];
    const named = (sql: string, columns: readonly { readonly name: string }[]): string =>
      `SELECT * FROM (${sql}) AS stored (${columns.map(({ name }) => identifier(name)).join(', ')})`;
    if (digests && sequence.length + kept.length === 0) {
      const parts = this.keys.map(({ field, source }) => ({ field, sql: source.name }));
      const { target, sql } = await edit.rowsWithKeys(this.table, { fields, digests }, parts, filter);
      return { target, near: named(sql, [...fields, { name: FILE_COLUMN }, { name: ROW_COLUMN }]) };
    }
    const target = edit.target({ search: { fields, digests, sequenced: sequence.length > 0 } });
    const columns = [...fields, ...sequence.map(({ stored }) => stored), ...kept].map(({ name }) => name);
    const { sql } = await target.scan(edit.connection, { filter, columns });
    return { target, near: `${named(sql, target.columns)} WHERE ${withinRanges(keys, this.survey)}` };
  }

  #value(source: Field): string {
    const staged = this.fields.find(({ id }) => id === source.id)!;
    return reshape(`new${source.id}`, staged, source);
  }

  /** Folds each key's changes into one: a field takes its last value, and a delete voids all that came before it. */
  #lastOfEachKey(judged: string, columns: readonly Column[], kept: readonly Field[]): string {
    const row = [...this.keys.map(({ source }) => source.name), FILE_COLUMN, ROW_COLUMN].join(', ');
    const order = [...this.sequence.map(({ id }) => `new${id}`), ORDINAL_COLUMN].join(', ');
    const ranked = `SELECT *, row_number() OVER (ORDER BY ${order}) AS ${RANK} FROM ${judged} WHERE NOT ${STALE}`;
    const cut = `SELECT *, coalesce(max(${RANK}) FILTER (${DELETE}) OVER (PARTITION BY ${row}), 0) AS last_delete FROM (${ranked})`;
    const items = columns.map(({ staged: { id } }) => {
      const counts = `FILTER (has${id} AND ${RANK} > last_delete)`;
      const isKey = this.keys.some(({ field }) => field.id === id);
      return `${isKey ? '' : `arg_max_null(new${id}, ${RANK}) ${counts} AS new${id}, `}count(*) ${counts} > 0 AS has${id}`;
    });
    const old = kept.map(({ id }) => `first(old${id}) AS old${id}`);
    return `SELECT ${row}, ${[...items, ...old].join(', ')}, max(${RANK}) = max(last_delete) AS ${DELETE}, max(last_delete) > 0 AS ${RESET}
      FROM (${cut}) GROUP BY ${row}`;
  }
}

function columnFor(columns: readonly Column[], { id, name }: Field): Column {
  const column = columns.find(({ staged }) => staged.id === id);
  if (column) return column;
  throw new VarveError('UNKNOWN_COLUMN', `Column "${name}" was dropped while the upsert ran. Nothing was changed.`);
}

async function repeatedKey(connection: Connection, table: string, keys: readonly KeyPair[]): Promise<VarveError> {
  const names = keys.map(({ source }) => source.name).join(', ');
  const [repeat] = await connection.rows<{ key: string; first: bigint; last: bigint }>(
    `SELECT ${describeKey(keys.map(({ field, source }) => [field.name, source.name]))} AS key, min(${ORDINAL_COLUMN}) + 1 AS first, max(${ORDINAL_COLUMN}) + 1 AS last
     FROM ${table} GROUP BY ${names} HAVING count(*) > 1 ORDER BY first LIMIT 1`,
  );
  const message = `Rows ${repeat!.first} and ${repeat!.last} both have the key ${repeat!.key}. Give each key once, or pass sequenceBy to order them.`;
  return new VarveError('BAD_VALUE', message);
}
