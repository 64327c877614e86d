import { join } from 'node:path';
import { messageOf, type Path, type VarveError } from '@varve/fs-core';
import type { Lake, Table } from '@varve/lake';
import { openWith } from '../../../packages/lake/src/api/open.js';
import { Client, type Surroundings } from './client.js';
import { DeltaReader } from './delta-reader.js';
import { Dice } from './dice.js';
import { liveEntries, Model, tableBehind } from './model.js';
import type { Operation } from './operation.js';
import { Referee } from './referee.js';
import { Scheduler } from './scheduler.js';
import { chooseStorage } from './storage.js';
import { demand, Violation } from './violation.js';
import { chooseWeather } from './weather.js';
import { selectChanges } from './workload/changes.js';
import { createTable, createView, touchTable } from './workload/definitions.js';
import { checkTable, clean } from './workload/housekeeping.js';
import type { Planner, Situation } from './workload/plan.js';
import { selectAll, selectVersion, selectView } from './workload/queries.js';
import type { Race } from './workload/races.js';
import { append } from './workload/rows.js';
import { chooseSetting, type Setting } from './workload/setting.js';
import { exhume } from './workload/tombstones.js';

/** A client with its lake. A crash or a restart puts another in its seat. */
interface Process {
  readonly client: Client;
  readonly lake: Lake;
  /** By folder. A handle that is kept knows only an old version of its table. */
  readonly handles: Map<Path, Table>;
}

const CLIENTS = 3;

/** One seed's run: a calm start, a storm of operations and faults, and a calm inspection. */
export class Simulation {
  readonly #dice: Dice;
  readonly #scheduler: Scheduler;
  readonly #model: Model;
  readonly #referee: Referee;
  readonly #around: Surroundings;
  readonly #setting: Setting;
  readonly #keyed: Situation['keyed'] = [];
  readonly #lakes: Lake[] = [];
  readonly #clients: Client[] = [];
  #stormy = false;
  #serial = 0;
  #ended = 0;

  constructor(
    seed: number,
    private readonly scratchDir: string,
    private readonly race?: Race,
  ) {
    const dice = (this.#dice = new Dice(String(seed)));
    const scheduler = (this.#scheduler = new Scheduler(dice.fork('scheduler')));
    this.#setting = chooseSetting(dice, seed, race);
    this.#model = new Model(this.#setting.design);
    const storage = chooseStorage(dice, scheduler);
    const weather = chooseWeather(dice.fork('weather'));
    this.#referee = new Referee(this.#model, new DeltaReader(storage.store));
    this.#around = {
      scheduler,
      ...storage,
      clocksAgree: race?.clocksAgree,
      fateOf: (call) => (this.#stormy ? (race?.fateOf?.(call, dice) ?? weather(call)) : 'answer'),
      progress: () => this.#ended,
      witness: (client, call) => this.#referee.witness(client, call),
    };
  }

  get trace(): readonly string[] {
    return this.#scheduler.trace;
  }

  /** Rejects with the first violation. */
  async run(): Promise<void> {
    const scheduler = this.#scheduler;
    const seats = await scheduler.run(this.#prepare());
    this.#stormy = true;
    await scheduler.run(this.#storm(seats));
    this.#stormy = false;
    await scheduler.run(this.#inspect());
    await scheduler.run(Promise.all(this.#lakes.map((lake) => lake.close())));
  }

  async #prepare(): Promise<Process[]> {
    const seats: Process[] = [];
    while (seats.length < CLIENTS) seats.push(await this.#start());
    await this.#perform(seats[0]!, createTable('a', this.#setting.design));
    for (let left = this.#setting.age; left > 0; left--) await this.#perform(seats[0]!, touchTable('a'));
    const [folder] = this.#model.now.tables.keys();
    for (const { lake, handles } of seats) handles.set(folder!, await lake.table('a'));
    const first = this.race ? (this.race.first ?? []) : this.#dice.chance(0.25) ? [createView] : [];
    for (const planner of [append, ...first]) await this.#perform(seats[0]!, this.#plan(seats[0]!, planner));
    return seats;
  }

  /** One caller for each client, and sometimes a second for the first. */
  async #storm(seats: Process[]): Promise<void> {
    const dice = this.#dice;
    let left = dice.between(12, 16);
    const restarts = new Map<Process, Promise<Process>>();
    const caller = async (seat: Process, name: string): Promise<void> => {
      for (let process = seat; ;) {
        await this.#scheduler.turn(process.client, `caller ${name}`);
        if (left === 0) return;
        const isIdle = this.#referee.runningIn(process.client).length === 0;
        if (process.client.crashed || restarts.has(process) || (isIdle && dice.chance(0.03))) {
          if (!restarts.has(process)) restarts.set(process, this.#restart(process));
          process = await restarts.get(process)!;
        } else {
          left--;
          await this.#perform(process, this.#choose(process));
        }
      }
    };
    const callers = dice.chance(0.4) ? [...seats, seats[0]!] : seats;
    await Promise.all(callers.map((seat, at) => caller(seat, String(at))));
  }

  /** A new client must find every table whole, and be able to bring its Delta view up to date. */
  async #inspect(): Promise<void> {
    const inspector = await this.#start();
    const moment = this.#model.now;
    const wasStored = (url: string): boolean => this.#referee.stored.has(url.slice(this.#around.store.url('').length));
    for (const entry of liveEntries(moment, 'table')) {
      const { name } = entry;
      const table = tableBehind(moment, entry)!;
      const { folder, version, oldestVersion } = table;
      const history = this.#model.versionsOf(folder);
      await this.#perform(inspector, selectAll(name));
      await this.#perform(inspector, selectVersion(name, this.#dice.between(oldestVersion, version)));
      await this.#perform(inspector, selectChanges(name, table, history));
      await this.#perform(inspector, checkTable(name, wasStored));
      await this.#perform(inspector, touchTable(name));
      const shown = await this.#referee.checkView(this.#model.now.tables.get(folder)!);
      demand(shown === version + 1, `After a write, the Delta view of ${name} is still at version ${shown}.`);
      await this.#perform(inspector, exhume(name, table, history));
    }
    for (const { name } of liveEntries(moment, 'preAggregate')) await this.#perform(inspector, selectView(name));
  }

  async #start(): Promise<Process> {
    const name = `c${this.#clients.length}`;
    const dice = this.#dice.fork(name);
    const client = new Client(name, dice, this.#around);
    this.#clients.push(client);
    // With no cache, a client notices at once that a file is gone.
    const cacheBytes = dice.chance(0.5) ? 0 : undefined;
    const options = { scratchDir: join(this.scratchDir, name), cacheBytes, allowLocalFiles: true };
    const lake = await openWith(client.backend, options, client.runtime, client.statusStore).catch((error: unknown) => {
      if (client.failures === 0) throw error;
    });
    if (!lake) return this.#start();
    this.#lakes.push(lake);
    return { client, lake, handles: new Map() };
  }

  async #restart({ client, lake }: Process): Promise<Process> {
    await lake.close();
    // Closing takes real time, so the scheduler must say when it is over.
    await this.#scheduler.turn(client, 'restart');
    return this.#start();
  }

  #choose(process: Process): Operation {
    const busy = this.#referee.runningIn(process.client).flatMap(({ operation }) => operation.commits ?? []);
    const isSomeonePaused = this.#clients.some((client) => client.isPaused());
    // A race has so few operations that none may be possible.
    for (let tries = 0; tries < 100; tries++) {
      const isTimeToClean = isSomeonePaused && !this.race && this.#dice.chance(0.3);
      const planner = isTimeToClean ? clean : this.#dice.weighted(this.#setting.mix, ([, weight]) => weight)[0];
      const operation = this.#plan(process, planner);
      if (operation && !busy.includes(operation.commits!)) return operation;
    }
    return selectAll('a');
  }

  #plan({ handles }: Process, planner: Planner): Operation | undefined {
    const [dice, moment, { design }] = [this.#dice, this.#model.now, this.#setting];
    const entry = dice.pick(liveEntries(moment, 'table'));
    if (!entry) return createTable('a', design);
    const table = tableBehind(moment, entry)!;
    const handle = handles.get(table.folder);
    const target = { name: entry.name, held: handle && { handle, folder: table.folder } };
    const [serial, history, keyed] = [++this.#serial, this.#model.versionsOf(table.folder), this.#keyed];
    return planner({ ...design, dice, serial, moment, table, history, target, keyed, scratchDir: this.scratchDir });
  }

  async #perform({ client, lake }: Process, operation: Operation | undefined): Promise<void> {
    if (!operation) return;
    this.#scheduler.note(client, `BEGIN ${operation.label}`);
    const call = this.#referee.begin(client, operation);
    const [result] = await Promise.allSettled([operation.run(lake)]);
    this.#ended++;
    if (result.status === 'rejected' && result.reason instanceof Violation) throw result.reason;
    const outcome =
      result.status === 'fulfilled'
        ? `ok ${result.value?.picture ?? result.value?.version ?? ''}`
        : `${(result.reason as VarveError).code} ${messageOf(result.reason).replaceAll(this.scratchDir, '')}`;
    this.#scheduler.note(client, `END ${operation.label}: ${client.crashed ? 'crashed' : outcome}`);
    this.#referee.end(call, result);
  }
}
