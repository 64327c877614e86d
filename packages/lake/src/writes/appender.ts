import { encodeRows, literal, RowStage, type EncodedRows } from '@varve/engine';
import { hasCode, throwIfAborted } from '@varve/fs-core';
import { PreAggregateFailure } from '@varve/pre-aggregates';
import { addRows, type Committed, type WriteAttempt } from '@varve/table-core';
import { refit, stageRows } from '@varve/table-duckdb';
import { newSchema, schemaOf, type CallOptions, type NewSegment, type Schema, type Snapshot } from '@varve/table-model';
import { merges } from '../tables/columns.js';
import type { ManagedTable } from '../tables/managed-table.js';
import type { WriteOptions } from '../types/options.js';
import type { Rows } from '../types/table.js';
import { WriteKey, type Written } from './idempotency.js';
import { writeRows } from './write-rows.js';

/** A longer array is staged as it is checked, and has a commit to itself. */
export const SHARED_ROWS = 20_000;
const BATCH_ROWS = 500_000;

/** One caller's rows, waiting for a shared commit. */
class Request {
  readonly result: Promise<Written>;
  /** Gives the caller its answer. That waits for the end of the batch, since the process may be frozen once it has one. */
  release!: () => void;
  #answer: (() => Written) | undefined;
  #encoded: EncodedRows | undefined;

  constructor(
    readonly rows: readonly unknown[],
    readonly key: WriteKey,
    readonly call: CallOptions,
    readonly timeZone: string,
  ) {
    this.result = new Promise<void>((release) => (this.release = release)).then(() => this.#answer!());
  }

  get isOpen(): boolean {
    return this.#answer === undefined;
  }

  resolve(result: Written): void {
    this.#answer ??= () => result;
  }

  reject(error: unknown): void {
    this.#answer ??= () => {
      throw error;
    };
  }

  /** Throws if a row does not fit. */
  encode(schema: Schema): EncodedRows {
    if (this.#encoded?.schema !== schema) this.#encoded = encodeRows(schema, this.rows, { timeZone: this.timeZone });
    return this.#encoded;
  }
}

function firstOfEachKey(requests: readonly Request[]): Request[] {
  const seen = new Set<string>();
  return requests.filter(({ key }) => key.digests.every((digest) => !seen.has(digest) && seen.add(digest)));
}

/** Appends to one table. Small appends that wait together share a file and a commit, yet fail and replay one by one. */
class Appender {
  readonly #waiting: Request[] = [];
  #draining = false;

  constructor(private readonly table: ManagedTable) {}

  async append(rows: Rows<unknown>, options: WriteOptions): Promise<Written> {
    const key = new WriteKey(options.idempotencyKey);
    const merge = merges(options);
    if (!Array.isArray(rows) || rows.length > SHARED_ROWS) return this.#appendAlone(rows, key, merge, options);
    const { timeZone = this.table.engine.timeZone } = options;

    const request = new Request(rows, key, options, timeZone);
    this.#waiting.push(request);
    if (!this.#draining) void this.#drain();
    try {
      return await request.result;
    } catch (error) {
      if (!merge || !hasCode(error, 'UNKNOWN_COLUMN')) throw error;
      return this.#appendAlone(request.rows, key, merge, options);
    }
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#waiting.length > 0) {
      // Callers that were just answered, or that call in the same tick, get to join.
      await new Promise(setImmediate);
      let rows = 0;
      const full = this.#waiting.findIndex((request) => (rows += request.rows.length) > BATCH_ROWS);
      const batch = this.#waiting.splice(0, full < 0 ? Infinity : full);
      for (const request of batch)
        await this.table.engine.checkTimeZone(request.timeZone).catch((error: unknown) => request.reject(error));
      await this.#settle(batch);
      for (const request of batch) request.release();
    }
    this.#draining = false;
  }

  /** A pre-aggregate or a constraint does not say whose row it failed on, so such a batch is halved until that caller stands alone. */
  async #settle(requests: readonly Request[]): Promise<void> {
    const batch = requests.filter(({ isOpen }) => isOpen);
    if (batch.length === 0) return;
    try {
      await this.#commitBatch(batch);
    } catch (error) {
      if (!(error instanceof PreAggregateFailure || hasCode(error, 'CONSTRAINT_VIOLATED')) || batch.length === 1)
        return batch.forEach((request) => request.reject(error));
      await this.#settle(batch.slice(0, batch.length >> 1));
      await this.#settle(batch.slice(batch.length >> 1));
    }
  }

  async #commitBatch(batch: Request[]): Promise<void> {
    const { table } = this;
    // Starting from the last snapshot seen saves a request, but only the newest may answer without a commit.
    const known = await table.log.known();
    // Nor may a key be refused for a row that has been deleted since.
    const optimistic =
      !schemaOf(known).constraints &&
      (await this.#replays(batch, known)).size === 0 &&
      batch.every((request) => this.#isWritable(request, known));
    const call: CallOptions = { onNotice: (notice) => batch.forEach((request) => request.call.onNotice?.(notice)) };
    let writing = batch;
    const committed = await writeRows(table, { ...call, optimistic }, async (attempt) => {
      for (;;) {
        const replays = await this.#replays(batch, attempt.base);
        batch = batch.filter((request) => this.#admit(request, attempt.base, replays.get(request)));
        writing = firstOfEachKey(batch.filter(({ rows }) => rows.length > 0));
        const segment = await this.#writeBatch(attempt, writing);
        if (!segment) return undefined;
        const keys = writing.flatMap(({ key }) => key.digests);
        if (!writing.some(({ call }) => call.signal?.aborted)) return addRows({ operation: 'WRITE', segment, keys });
        // The file holds the rows of a caller who has cancelled since.
        attempt.abandon(segment);
      }
    });
    const written = new Set(writing);
    const { version } = committed.snapshot;
    for (const request of batch) {
      const replayed = !written.has(request) && request.rows.length > 0;
      request.resolve({ version, rows: replayed ? 0 : request.rows.length, replayed });
    }
  }

  /** The results of the requests whose keys `snapshot` remembers. */
  async #replays(batch: readonly Request[], snapshot: Snapshot): Promise<Map<Request, Written>> {
    const replays = new Map<Request, Written>();
    for (const request of batch) {
      const replay = await request.key.replayIn(this.table.log, snapshot);
      if (replay) replays.set(request, replay);
    }
    return replays;
  }

  #isWritable(request: Request, snapshot: Snapshot): boolean {
    if (request.rows.length === 0) return false;
    try {
      request.encode(schemaOf(snapshot));
      return true;
    } catch {
      return false;
    }
  }

  /** Answers a request that is cancelled, replayed or bad, and returns whether it is still to be written. */
  #admit(request: Request, base: Snapshot, replay: Written | undefined): boolean {
    try {
      throwIfAborted(request.call.signal);
      if (replay) request.resolve(replay);
      else request.encode(schemaOf(base));
      return !replay;
    } catch (error) {
      request.reject(error);
      return false;
    }
  }

  /** Each caller's rows are read in its own zone, and so are their defaults, which the connection computes. */
  async #writeBatch(attempt: WriteAttempt, batch: readonly Request[]): Promise<NewSegment | undefined> {
    if (batch.length === 0) return undefined;
    const schema = schemaOf(attempt.base);
    const encoded = batch.flatMap((request) => request.encode(schema).rows);
    const small = await this.table.rows.writeSmall(attempt, encoded);
    if (small) return small;
    const hasDefaults = schema.fields.some((field) => field.default !== undefined);
    const zones = hasDefaults ? [...new Set(batch.map(({ timeZone }) => timeZone))] : [];
    return this.table.engine.withConnection({ timeZone: zones[0] }, async (connection) => {
      const stage = async (requests: readonly Request[]): Promise<string> => {
        const rows = new RowStage(connection, schema);
        for (const request of requests) await rows.add(request.encode(schema));
        return (await rows.finish()).sql;
      };
      if (zones.length < 2)
        return this.table.rows.writeSegment(attempt, connection, { sql: await stage(batch), mostRows: encoded.length });
      const selects: string[] = [];
      for (const zone of zones) {
        const [name, sql] = [
          connection.uniqueName('rows'),
          await stage(batch.filter(({ timeZone }) => timeZone === zone)),
        ];
        await connection.run(`SET SESSION TimeZone = ${literal(zone)}; CREATE TEMP TABLE ${name} AS ${sql}`);
        selects.push(`SELECT * FROM ${name}`);
      }
      return this.table.rows.writeSegment(attempt, connection, { sql: selects.join(' UNION ALL ') });
    });
  }

  /** The rows can be read only once, so they are staged, and each run of the write takes them from there. */
  async #appendAlone(rows: Rows<unknown>, key: WriteKey, merge: boolean, call: CallOptions): Promise<Written> {
    const { table } = this;
    const head = await table.log.refresh();
    const replay = await key.replayIn(table.log, head);
    if (replay) return replay;
    let count = 0;
    const committed: Committed = await table.engine.withConnection(call, async (connection) => {
      const staged = await stageRows(connection, head, rows, merge);
      count = staged.rows;
      return writeRows(table, call, async (attempt) => {
        const { base } = attempt;
        if (await key.replayIn(table.log, base)) return undefined;
        const fitted = refit(staged, head, base, merge);
        const identity = count > SHARED_ROWS ? await attempt.beginLoad() : undefined;
        const segment = await table.rows.writeSegment(attempt, connection, { ...fitted, phase: 'writing' }, identity);
        return addRows({ operation: 'WRITE', segment, schema: newSchema(base, fitted.schema), keys: key.digests });
      });
    });
    return key.resultOf(table.log, committed, count);
  }
}

const appenders = new WeakMap<ManagedTable, Appender>();

/** All handles of a table share one appender, so that their appends can share commits. */
export function append(table: ManagedTable, rows: Rows<unknown>, options: WriteOptions): Promise<Written> {
  if (!appenders.has(table)) appenders.set(table, new Appender(table));
  return appenders.get(table)!.append(rows, options);
}
