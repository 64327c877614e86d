import { hasCode, messageOf, VarveError, type FsCall, type Path } from '@varve/fs-core';
import type { CatalogRecord } from '@varve/table-core';
import type { Commit } from '@varve/table-model';
import type { Client } from './client.js';
import { allRows } from './contents.js';
import type { DeltaReader } from './delta-reader.js';
import type { Model, TableState } from './model.js';
import { NAMING, Window, type Answer, type Operation } from './operation.js';
import { demand, Violation } from './violation.js';

/** One run of an operation. */
export interface Call {
  readonly client: Client;
  readonly operation: Operation;
  readonly firstMoment: number;
  readonly earlierFailures: number;
  commit?: { readonly folder: Path; readonly version?: number };
  /** Set once the caller has been told the outcome, after which nothing of the call's may land. */
  settled?: boolean;
}

/** Commits that may come from any call, and leave rows and columns alone. A view's is undone if its name was taken. */
const NEUTRAL = ['CREATE TABLE', 'OPTIMIZE', 'CLEAN FILES', 'PURGE', 'DROP MATERIALIZED VIEW'];
const RECORD = /^(?:_catalog|(.*)\/Metadata)\/commits\//;
const SCHEMA_FILE = /^(.*)\/Metadata\/schema$/;

/** Feeds the model with the commits that land, and holds every answer against it. */
export class Referee {
  /** Every path that a change has landed on, except a schema file that was sent before a PURGE and landed after it. */
  readonly stored = new Set<Path>();
  readonly #running = new Set<Call>();
  /** The views whose CREATE was acknowledged. Until then a view may lose its name to a rival. */
  readonly #madeViews = new Set<string>();
  /** By folder, the columns that its last PURGE had to erase. */
  readonly #erased = new Map<Path, readonly string[]>();

  constructor(
    private readonly model: Model,
    private readonly delta: DeltaReader,
  ) {}

  runningIn(client: Client): Call[] {
    return [...this.#running].filter((call) => call.client === client);
  }

  /** A client's calls must differ in `commits`, which is how its records are told apart. */
  begin(client: Client, operation: Operation): Call {
    // Calls that overlap share some requests, and so their failures.
    const earlierFailures = Math.min(client.failures, ...this.runningIn(client).map((other) => other.earlierFailures));
    const call = { client, operation, firstMoment: this.model.moments.length - 1, earlierFailures };
    this.#running.add(call);
    return call;
  }

  witness(client: Client, request: FsCall): () => Promise<void> {
    const senders = this.runningIn(client);
    const schemaOwner = SCHEMA_FILE.exec(request.path)?.[1];
    const lastPurge = (): number | undefined =>
      schemaOwner ? this.model.now.tables.get(schemaOwner)?.purgedIn : undefined;
    const purgeWhenSent = lastPurge();
    return async () => {
      if (lastPurge() === purgeWhenSent) this.stored.add(request.path);
      else this.stored.delete(request.path);
      const chain = RECORD.exec(request.path);
      if (request.method === 'delete')
        demand(!request.paths.some((path) => RECORD.test(path)), 'A record was deleted.');
      if (chain && request.method === 'write' && request.mode === 'create') {
        const record: unknown = JSON.parse(new TextDecoder().decode(request.content as Uint8Array));
        if (chain[1] === undefined) this.#catalogCommit(record as CatalogRecord, senders);
        else this.#tableCommit(chain[1], record as Commit, senders);
      }
      const paths = request.method === 'delete' ? request.paths : [request.path];
      const mayChangeView = request.method === 'delete' || request.path.includes('/_delta_log/');
      for (const table of mayChangeView ? this.model.now.tables.values() : []) {
        if (!table.dropped && paths.some((path) => path.startsWith(`${table.folder}/`))) await this.checkView(table);
      }
    };
  }

  end(call: Call, result: PromiseSettledResult<Answer | void>): void {
    this.#running.delete(call);
    if (call.client.crashed) return;
    const isIdle = this.runningIn(call.client).length === 0;
    demand(!isIdle || call.client.underWay === 0, `${describe(call)} left requests under way.`);
    if (result.status === 'fulfilled') this.#succeeded(call, result.value ?? {});
    else this.#failed(call, result.reason);
  }

  /** Reads the Delta view as another engine would, and returns the version that it shows. */
  async checkView({ folder, oldestVersion, purgedIn }: TableState): Promise<number> {
    const version = await this.delta.newestVersion(folder);
    // Only a PURGE does not wait for the view.
    demand(version >= oldestVersion || version < purgedIn || oldestVersion === 0, () => {
      return `${folder} lost version ${version}, where its Delta view ends.`;
    });
    if (version < oldestVersion) return version;
    const expected = this.model.versionsOf(folder)[version];
    demand(expected, `The Delta view of ${folder} has version ${version}, which was never committed.`);
    const { names, stored, picture } = await this.delta.read(folder, version);
    const kept = this.#erased.get(folder)?.find((column) => stored.has(column));
    demand(kept === undefined, `${folder} holds the erased column ${kept} at version ${version}.`);
    // Delta cannot give old rows a default, so such a column may be left out.
    const columns = expected.columns.filter((column) => column.default === undefined || names.includes(column.name));
    const wanted = allRows({ columns, rows: expected.rows });
    demand(picture === wanted, `The Delta view of ${folder} shows ${picture} at version ${version}, not ${wanted}.`);
    return version;
  }

  #tableCommit(folder: Path, record: Commit, senders: readonly Call[]): void {
    const { operation, version } = record;
    const call = this.#undoesView(record, senders)
      ? undefined
      : senders.find((sender) => sender.operation.commits === operation);
    const wasNamed = this.model.moments.some(({ entries }) =>
      entries.some((entry) => entry.kind === 'table' && entry.folder === folder),
    );
    // A CREATE that fails drops the table that it could not name.
    if (!wasNamed && operation === 'DROP TABLE') return this.model.commit(folder, record, undefined);
    demand(call || NEUTRAL.includes(operation), `${folder} got a ${operation} that nobody asked for.`);
    if (call) {
      demand(this.#windowOf(call).folders.includes(folder), `${describe(call)} changed another table, ${folder}.`);
      const atStart = this.model.moments[call.firstMoment]!.tables.get(folder)?.version ?? -1;
      demand((record.readVersion ?? version) >= atStart, `${describe(call)} read a version from before its call.`);
      this.#credit(call, { folder, version });
    }
    this.model.commit(folder, record, call?.operation.effect);
    const purge = record.change.cleanUp?.purge && senders.findLast((sender) => sender.operation.erases);
    if (purge) this.#erased.set(folder, this.#droppedBefore(purge, folder));
  }

  /** Whether a CREATE takes back its view, which has no name. Its client may be running a DROP of another view meanwhile. */
  #undoesView({ change: { dropAggregate: view } }: Commit, senders: readonly Call[]): boolean {
    if (view === undefined || this.model.now.entries.some(({ id }) => id === view)) return false;
    return senders.some((sender) => this.#viewMadeBy(sender) === view);
  }

  #droppedBefore({ firstMoment }: Call, folder: Path): string[] {
    const start = this.model.moments[firstMoment]!.tables.get(folder)?.version ?? 0;
    const ids = this.model.versionsOf(folder).map(({ columns }) => columns.map(({ id }) => id));
    const lasting = new Set(ids.slice(start).flat());
    return ids.flat().filter((id) => !lasting.has(id));
  }

  #catalogCommit(record: CatalogRecord, senders: readonly Call[]): void {
    const { put } = record.change;
    this.model.commitToCatalog(record);
    this.#checkViewNames();
    if (put?.kind !== 'table') return;
    const call = senders.find((sender) => sender.operation.commits === NAMING);
    demand(call, `${put.folder} got a name that nobody asked for.`);
    demand(this.#windowOf(call).folders.includes(put.folder), `${describe(call)} named another table.`);
    this.#credit(call, { folder: put.folder });
  }

  #credit(call: Call, commit: Call['commit']): void {
    demand(!call.commit, `${describe(call)} was committed twice.`);
    demand(!call.settled, `${describe(call)} was committed after its caller was told otherwise.`);
    call.commit = commit;
  }

  #succeeded(call: Call, answer: Answer): void {
    const { operation, commit } = call;
    const window = this.#windowOf(call);
    const live = window.states.filter(({ dropped }) => !dropped);
    call.settled = true;
    if (operation.sees) {
      const possible = live.map((table) => operation.sees!(table, this.model.versionsOf(table.folder)));
      const complaint = `${describe(call)} returned ${answer.picture}, not one of ${[...new Set(possible)].join(' | ')}.`;
      demand(possible.includes(answer.picture), complaint);
    } else if (commit) {
      demand(!answer.replayed, `${describe(call)} was called a replay, but was written.`);
      const { version = answer.version } = commit;
      demand((answer.version ?? version) === version, `${describe(call)} made ${version}, not ${answer.version}.`);
      const view = this.#viewMadeBy(call);
      if (view !== undefined) this.#madeViews.add(view);
      this.#checkViewNames();
    } else if (operation.commits) {
      const isDone =
        operation.isDone?.(window, answer) ??
        live.some((table) => table.version === answer.version && this.#changesNothing(operation, table));
      demand(isDone, `${describe(call)} was acknowledged, but never committed.`);
    }
  }

  #changesNothing({ effect }: Operation, table: TableState): boolean {
    const after = effect?.(table, this.model.versionsOf(table.folder));
    return after !== undefined && allRows({ ...table, ...after }) === allRows(table);
  }

  #failed(call: Call, error: unknown): void {
    if (!(error instanceof VarveError)) {
      throw new Violation(`${describe(call)} threw ${error instanceof Error ? error.stack : String(error)}`);
    }
    const window = this.#windowOf(call);
    const isExcused =
      (hasCode(error, 'UNAVAILABLE', 'OUTCOME_UNKNOWN') && call.client.failures > call.earlierFailures) ||
      (error.code === 'NOT_FOUND' && window.wasAbsent) ||
      (error.code === 'CONFLICT' && window.sawRetyping) ||
      (error.code === 'LOCK_TIMEOUT' && call.operation.needsLock) ||
      call.operation.mayRefuse?.(error.code, window);
    demand(isExcused, `${describe(call)} failed for no good reason, with ${error.code}: ${messageOf(error)}`);
    if (error.code === 'OUTCOME_UNKNOWN') return;
    call.settled = true;
    demand(!this.#stands(call), `${describe(call)} took effect, but failed with ${error.code}: ${error.message}`);
  }

  /** A view whose name was taken meanwhile, or whose table was dropped, is gone again by the time its CREATE fails. */
  #stands(call: Call): boolean {
    const view = this.#viewMadeBy(call);
    return view === undefined ? call.commit !== undefined : this.#liveViews().includes(view);
  }

  #viewMadeBy({ commit, operation }: Call): string | undefined {
    if (!commit || operation.commits !== 'CREATE MATERIALIZED VIEW') return undefined;
    return this.model.versionsOf(commit.folder)[commit.version!]!.views.at(-1);
  }

  #liveViews(): string[] {
    return [...this.model.now.tables.values()].flatMap(({ dropped, views }) => (dropped ? [] : views));
  }

  #checkViewNames(): void {
    for (const view of this.#liveViews().filter((id) => this.#madeViews.has(id))) {
      const isNamed = this.model.now.entries.some(({ id }) => id === view);
      demand(isNamed, `The view ${view} lost its name though it was not dropped.`);
    }
  }

  #windowOf({ firstMoment, operation }: Call): Window {
    return new Window(this.model.moments.slice(firstMoment), operation.target);
  }
}

function describe({ client, operation }: Call): string {
  return `${client.name}'s "${operation.label}"`;
}
