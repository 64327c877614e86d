import type { Connection } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import {
  applyCommit,
  columnsUnder,
  isCompaction,
  schemaOf,
  typeName,
  type Change,
  type CheckConstraint,
  type Commit,
  type Constraint,
  type Field,
  type Schema,
  type Segment,
  type Snapshot,
} from '@varve/table-model';
import { isSameKey } from '../keys/same-key.js';
import type { TableRows } from '../write/table-rows.js';
import { checkRule, findBreach, notNullRule, titleOf, type Rows } from './rules.js';
import { keyRepeatedWithin, keySharedWith } from './uniqueness.js';

/** Opens a connection for the length of `work`, in the lake's own time zone unless another is given. */
export type WithConnection = <T>(work: (connection: Connection) => Promise<T>, timeZone?: string) => Promise<T>;

/** One try for a version number: the table before and after it, and the segments that the write adds. */
interface Try {
  readonly head: Snapshot;
  readonly next: Snapshot;
  readonly added: readonly Segment[];
  /** A RESTORE brings back constraints together with rows that kept them. */
  readonly restores: boolean;
  readonly keptKey: readonly Field[] | undefined;
}

/**
 * Finds whether one write would leave a row that breaks a constraint. It reads the stored files, so it holds however the
 * rows came in. When the write is tried again on a later version, it reads only what has arrived since.
 */
export class ConstraintCheck {
  /** For each rule, the UUIDs of the segments that have been found to keep it. */
  readonly #cleared = new Map<string, Set<string>>();

  constructor(
    private readonly table: TableRows,
    private readonly withConnection: WithConnection,
  ) {}

  /** `keptKey` has the columns of a key that the change is known to keep unique on this `head`. */
  async violation(
    head: Snapshot,
    change: Change,
    missed: readonly Commit[],
    keptKey?: readonly Field[],
  ): Promise<VarveError | undefined> {
    const { add = [] } = change;
    const { id, constraints } = schemaOf(head);
    const isPlain = add.length === 0 || (!constraints && add.every(({ schemaId }) => schemaId === id));
    if (isCompaction(change) || (isPlain && !change.schema)) return undefined;
    // A RESTORE can bring back deleted rows in segments that were cleared without them.
    if (missed.some((commit) => commit.change.revive)) this.#cleared.clear();

    const next = applyCommit(head, {
      id: '',
      version: head.version + 1,
      timestamp: head.timestamp,
      operation: '',
      change,
    });
    const added = next.segments.filter((segment) => segment.id >= head.nextSegmentId);
    const step = { head, next, added, restores: change.revive !== undefined, keptKey };
    for (const constraint of schemaOf(next).constraints ?? []) {
      const violation = await (constraint.kind === 'check'
        ? this.#check(step, constraint)
        : this.#key(step, constraint));
      if (violation) return violation;
    }
    return this.#notNull(step);
  }

  async #check(step: Try, check: CheckConstraint): Promise<VarveError | undefined> {
    const schema = schemaOf(step.next);
    const isNew = isNewIn(step, check);
    const suspects = this.#uncleared(identityOf(check, schema), isNew ? step.next.segments : step.added);
    // With no rows to read, a new condition must still be seen to suit its columns.
    if (suspects.length === 0 && !isNew) return undefined;
    return this.#reading(step, suspects, (rows) => findBreach(rows, checkRule(check, schema)), check.timeZone);
  }

  async #key(step: Try, constraint: Constraint): Promise<VarveError | undefined> {
    const { next, added } = step;
    const schema = schemaOf(next);
    const unseen = new Set(this.#uncleared(identityOf(constraint, schema), next.segments));
    const own = new Set(isNewIn(step, constraint) ? unseen : added);
    const unchecked = [...own].filter((segment) => unseen.has(segment));
    const others = next.segments.filter(
      (segment) => !own.has(segment) && (unchecked.length > 0 || unseen.has(segment)),
    );
    if (own.size === 0 || unchecked.length + others.length === 0) return undefined;

    const key = columnsUnder(constraint, schema.fields);
    if (step.keptKey && isSameKey(key, step.keptKey) && !isNewIn(step, constraint)) return undefined;
    const message = await this.#reading(step, [...own], async (rows) => {
      const twice = unchecked.length > 0 ? await keyRepeatedWithin(rows, key) : undefined;
      if (twice !== undefined)
        return `is broken: two rows have the key ${twice}. Nothing was changed. Keep one row for each key.`;
      const taken = await keySharedWith(rows, key, others);
      const remedy = 'To replace its row, use an upsert or ON CONFLICT.';
      return taken && `is broken: the table has the key ${taken} already. Nothing was changed. ${remedy}`;
    });
    return message ? new VarveError('CONSTRAINT_VIOLATED', `${titleOf(constraint, schema)} ${message}`) : undefined;
  }

  /** Rows are checked against NOT NULL as they are written. This covers those that were written before it was set. */
  async #notNull(step: Try): Promise<VarveError | undefined> {
    const { head, next, added, restores } = step;
    const schema = schemaOf(next);
    const wasNullable = new Set(schemaOf(head).fields.flatMap(({ id, nullable }) => (nullable && !restores ? id : [])));
    for (const field of schema.fields.filter(({ nullable }) => !nullable)) {
      const mayHoldNull = ({ schemaId, bounds }: Segment): boolean => {
        if (schemaId === schema.id || bounds[field.id]?.nulls === 0) return false;
        return next.schemas[schemaId]!.fields.find(({ id }) => id === field.id)?.nullable ?? field.fill === undefined;
      };
      const open = (wasNullable.has(field.id) ? next.segments : added).filter(mayHoldNull);
      const suspects = this.#uncleared(`${field.id}`, open);
      const breach =
        suspects.length > 0 && (await this.#reading(step, suspects, (rows) => findBreach(rows, notNullRule(field))));
      if (breach) return breach;
    }
    return undefined;
  }

  /** Those of the segments that have not been cleared for a rule. They count as cleared from now on: a breach ends the run. */
  #uncleared(rule: string, segments: readonly Segment[]): Segment[] {
    const cleared = this.#cleared.get(rule) ?? new Set();
    this.#cleared.set(rule, cleared);
    return segments.filter(({ uuid }) => !cleared.has(uuid) && cleared.add(uuid));
  }

  #reading<T>(
    { next }: Try,
    segments: readonly Segment[],
    read: (rows: Rows) => Promise<T>,
    timeZone?: string,
  ): Promise<T> {
    const { table } = this;
    return this.withConnection(
      (connection) => read({ connection, table, slice: table.sliceOf(next, segments) }),
      timeZone,
    );
  }
}

/** Whether the table's stored rows have yet to be held to a constraint. */
function isNewIn({ head, next, restores }: Try, constraint: Constraint): boolean {
  const [before, identity] = [schemaOf(head), identityOf(constraint, schemaOf(next))];
  return !restores && !before.constraints?.some((other) => identityOf(other, before) === identity);
}

/** Equal for constraints that the same rows keep. Widening keeps keys apart, but can change what a condition computes. */
function identityOf(constraint: Constraint, { fields }: Schema): string {
  if (constraint.kind !== 'check') return JSON.stringify(constraint.fields);
  const types = columnsUnder(constraint, fields).map(({ type }) => typeName(type));
  return JSON.stringify([constraint.condition, constraint.timeZone, types]);
}
