import { tmpdir } from 'node:os';
import { resolve, sep } from 'node:path';
import { DuckDBInstance, type DuckDBConnection } from '@duckdb/node-api';
import { messageOf, VarveError } from '@varve/fs-core';
import { Connection, type ConnectionOptions } from './connection.js';
import { MemoryShare } from './memory-share.js';
import { ScratchFolder } from './scratch.js';
import { literal } from './sql-text.js';

export interface EngineOptions {
  /** The folder below which the engine makes its own. */
  readonly scratchDir?: string;
  /** In DuckDB's spelling, such as `2GB`. The engines of a process that have none share 80% of its memory. */
  readonly memoryLimit?: string;
  readonly timeZone?: string;
  /** The only local folders that DuckDB may touch, besides its scratch folder. Absent means any. */
  readonly confineTo?: readonly string[];
  /** Looks into a failure while its connection is still open, and gives a better error if it finds one. */
  readonly explain?: (connection: Connection, error: unknown) => Promise<unknown>;
}

/** An in-memory DuckDB that downloads nothing, and a private scratch folder. */
export class Engine {
  readonly #soundZones = new Set<string>();
  #memory: MemoryShare | undefined;
  #spare: Promise<DuckDBConnection | undefined> | undefined;

  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly scratch: ScratchFolder,
    readonly confined: boolean,
    readonly timeZone: string,
    readonly explain: NonNullable<EngineOptions['explain']>,
  ) {}

  get scratchDir(): string {
    return this.scratch.path;
  }

  static async start(options: EngineOptions = {}): Promise<Engine> {
    const scratch = await ScratchFolder.make(resolve(options.scratchDir ?? tmpdir()));
    const instance = await DuckDBInstance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      temp_directory: scratch.spillDir,
      // With threads for asynchronous I/O, DuckDB 2.0.0 can hang for ever on a COPY that fails or is interrupted.
      async_threads: '0',
      // DuckDB's threads then take turns among queries, so a short one does not wait for the end of long ones.
      scheduler_process_partial: 'true',
      // In some plans it turns AVG into a coarser division, so one query could differ from the next in the last digit.
      disabled_optimizers: 'aggregate_function_rewriter',
      // A partitioned COPY holds about this many rows for each partition. The default is eight times as many.
      partitioned_write_flush_threshold: '65536',
    });
    const { confineTo, timeZone = 'UTC', explain = async (_, error) => error } = options;
    const engine = new Engine(instance, scratch, confineTo !== undefined, timeZone, explain);
    try {
      await engine.withConnection({}, (connection) => connection.run(settings(options, scratch.path)));
    } catch (cause) {
      await engine.close();
      const message = `The engine refused its settings: ${messageOf(cause)} Check timeZone and memoryLimit.`;
      throw new VarveError('INVALID_ARGUMENT', message, { cause });
    }
    if (options.memoryLimit === undefined)
      engine.#memory = await MemoryShare.join((bytes) => engine.#limitMemory(bytes));
    return engine;
  }

  /** Rejects a zone that DuckDB does not know. */
  async checkTimeZone(timeZone: string): Promise<void> {
    if (timeZone === this.timeZone || this.#soundZones.has(timeZone)) return;
    await this.withConnection({ timeZone }, async () => this.#soundZones.add(timeZone));
  }

  /** The caller closes it. */
  async openConnection(call: ConnectionOptions): Promise<Connection> {
    const { timeZone = this.timeZone } = call;
    this.scratch.ensure();
    const connection = new Connection(await this.#connect(), this.scratch, call, timeZone);
    if (this.#memory) connection.defer(this.#memory.use());
    if (timeZone !== this.timeZone) await enterTimeZone(connection);
    if (call.onProgress)
      await connection.native.run('SET enable_progress_bar = true; SET enable_progress_bar_print = false');
    return connection;
  }

  async withConnection<T>(call: ConnectionOptions, work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await this.openConnection(call);
    try {
      return await work(connection);
    } catch (error) {
      throw await this.explain(connection, error);
    } finally {
      await connection.close();
    }
  }

  async close(): Promise<void> {
    await this.#memory?.leave();
    (await this.#spare)?.closeSync();
    this.#spare = undefined;
    this.instance.closeSync();
    await this.scratch.remove();
  }

  /** Connecting takes a trip to the thread pool, so the next connection is made while this one is in use. */
  async #connect(): Promise<DuckDBConnection> {
    const spare = this.#spare;
    this.#spare = this.instance.connect().catch(() => undefined);
    return (await spare) ?? this.instance.connect();
  }

  async #limitMemory(bytes: number): Promise<void> {
    const native = await this.instance.connect();
    await native.run(`SET memory_limit = '${bytes} bytes'`).finally(() => native.closeSync());
  }
}

/** Closes the connection if it fails. */
async function enterTimeZone(connection: Connection): Promise<void> {
  try {
    await connection.native.run(`SET SESSION TimeZone = ${literal(connection.timeZone)}`);
  } catch (cause) {
    await connection.close();
    const message = `There is no time zone ${JSON.stringify(connection.timeZone)}. Give an IANA name, such as Europe/Berlin.`;
    throw new VarveError('INVALID_ARGUMENT', message, { cause });
  }
}

function settings({ timeZone = 'UTC', memoryLimit, confineTo }: EngineOptions, scratchDir: string): string {
  const statements = [`SET GLOBAL TimeZone = ${literal(timeZone)}`];
  // With one core DuckDB would have no thread of its own, and a statement that is polled would never run.
  statements.push(`SET external_threads = least(current_setting('threads') - 1, 1)`);
  if (memoryLimit !== undefined) statements.push(`SET memory_limit = ${literal(memoryLimit)}`);
  if (confineTo) {
    const folders = [scratchDir, ...confineTo].map((folder) => literal(resolve(folder) + sep));
    statements.push(`SET allowed_directories = [${folders.join(', ')}]`, 'SET enable_external_access = false');
  }
  return statements.join('; ');
}
