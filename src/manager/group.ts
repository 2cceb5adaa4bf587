import { join } from 'node:path';
import type { Checkpoint } from '../change/checkpoint.js';
import { type TableCounts, totalOperations } from '../change/counts.js';
import { describeFault, Fault, type FaultInfo, toFault } from '../change/fault.js';
import type { TableName } from '../change/table.js';
import type { GroupRecord, Reached } from '../checkpoints/store.js';
import type { GroupControl, GroupInfo, Registration, Status } from '../commands/installation.js';
import { INFO_TABLES, type LoadInfo } from '../commands/load-info.js';
import { readParameters } from '../commands/parameters.js';
import { Refusal } from '../commands/reply.js';
import type { AutoRestartRule, GroupConfig, TablePattern } from '../params/config.js';
import { type GroupOutline, parseGroup } from '../params/group.js';
import { parameterFile } from '../params/home.js';
import type { SourceGauges } from '../sources/source.js';
import { extractWorkDirectory } from '../workers/paths.js';
import { loadAddedTables } from './added-tables.js';
import { AutoRestart, matchesGroup } from './auto-restart.js';
import type { EventLog } from './event-log.js';
import { endsOf } from './group-ends.js';
import { GroupReport } from './group-report.js';
import { LoadBoard } from './load-board.js';
import { loadUnconfirmed } from './load-requests.js';
import { OutlineCache } from './outline-cache.js';
import type { RecordSaver } from './record-saver.js';
import { Verifier } from './verifier.js';
import { WORKER_KILLED, WorkerRun } from './worker-run.js';

const RUNS_KEPT = 10;
const SAVE_CHANGES_MS = 1000;
const SAVE_HEARTBEATS_MS = 60_000;

export interface GroupContext {
  readonly home: string;
  readonly installationId: string;
  readonly autoRestart: readonly AutoRestartRule[];
  readonly saver: RecordSaver;
  readonly events: EventLog;
  isStopping(): boolean;
  writerOf(trail: string | undefined): Group | undefined;
  groupNamed(name: string): Group | undefined;
}

function reached(checkpoint: Checkpoint | undefined): Reached | undefined {
  return checkpoint && { asOfMs: checkpoint.asOfMs, read: checkpoint.read };
}

function isoTime(timeMs: number | undefined): string | undefined {
  return timeMs === undefined ? undefined : new Date(timeMs).toISOString();
}

/** A group's life: its record, its worker if it has one, and what happens when that ends. */
export class Group implements GroupControl {
  readonly record: GroupRecord<Registration>;
  readonly verifier: Verifier;
  readonly #context: GroupContext;
  readonly #outline: OutlineCache;
  readonly #restart = new AutoRestart(() => this.launch());
  readonly #loads: LoadBoard;
  #run?: WorkerRun;
  /** Resolves once the worker has been asked for the loads of added tables. */
  #addedTablesAsked?: Promise<void>;
  #lastGauges: SourceGauges = {};
  #retryFirstConnect = true;
  #isBeingDeleted = false;
  #isBeingEdited = false;

  constructor(record: GroupRecord<Registration>, context: GroupContext) {
    this.record = record;
    this.#context = context;
    this.verifier = new Verifier(this, context.groupNamed, (severity, text) =>
      context.events.write(severity, text),
    );
    this.#outline = new OutlineCache(context.home);
    this.#loads = new LoadBoard(join(extractWorkDirectory(context.home, record.name), 'load-progress.json'));
  }

  get name(): string {
    return this.record.name;
  }

  /** They outlive the worker, because the source's log retention matters most while it is down. */
  get gauges(): SourceGauges {
    return { ...this.#lastGauges, ...this.#run?.gauges };
  }

  get load(): LoadInfo | undefined {
    return this.#loads.view;
  }

  /** A parameter file, an ADD command or an earlier start each make a group. */
  get exists(): boolean {
    const { registration, state } = this.record;
    return Boolean(this.#outline.current.kind ?? (registration.added || state.firstStartedMs));
  }

  /** A worker keeps the parameters that it started with. Otherwise the file decides, if it can. */
  get outline(): GroupOutline & Pick<Registration, 'kind'> {
    const { registration } = this.record;
    const file = this.#outline.current;
    const {
      kind = registration.kind,
      inputTrail,
      readsTopics,
      outputTrail,
      isOneOff = registration.overrides.isOneOff,
    } = file.kind && !this.#run ? file : registration;
    const lastInput =
      kind === 'extract' || readsTopics
        ? undefined
        : (registration.overrides.inputTrail ?? registration.inputTrail);
    return { kind, inputTrail: inputTrail ?? lastInput, readsTopics, outputTrail, isOneOff };
  }

  refresh(file: string | undefined): void {
    this.#outline.refresh(file, this.record.registration.overrides);
  }

  info(): GroupInfo {
    const { name, state, checkpoint } = this.record;
    const { kind, inputTrail, readsTopics, outputTrail, isOneOff } = this.outline;
    const { load } = this;
    const nowMs = Date.now();
    const reachedMs = state.finishedMs ? nowMs : (checkpoint?.asOfMs ?? state.firstStartedMs ?? nowMs);
    return {
      name,
      type: kind.toUpperCase() as GroupInfo['type'],
      status: this.#status(),
      pid: this.#run?.pid ?? null,
      lagSeconds: Math.max(0, Math.round(nowMs - reachedMs)) / 1000,
      operations: totalOperations(this.record.statistics.total),
      ...this.record.registration.ends,
      error: state.fault,
      retrying: this.#run?.retrying,
      restartAt: isoTime(this.#restart.atMs),
      restarts: this.#restart.count,
      lastStarted: isoTime(state.lastStartedMs),
      checkpointedAt: isoTime(state.checkpointedMs),
      checkpoint,
      inputTrail,
      readsTopics,
      outputTrail,
      isOneOff,
      finishedAt: isoTime(state.finishedMs),
      load: load && { ...load, tables: load.tables.slice(0, INFO_TABLES) },
    };
  }

  readConfig(report?: GroupReport): GroupConfig {
    const { home } = this.#context;
    const { file, text } = readParameters(home, this.name);
    report?.parameters(text);
    const { overrides } = this.record.registration;
    const { config, notes } = parseGroup(text, { home, file, name: this.name, overrides });
    for (const note of notes) report?.message('INFO', note);
    return config;
  }

  configInUse(): GroupConfig {
    return this.#run?.config ?? this.readConfig();
  }

  hold(isHeld: boolean): void {
    this.#run?.tell({ type: 'hold', isHeld });
  }

  async start(skipsTransaction = false): Promise<void> {
    while (this.#run?.isEnding) await this.#run.ended;
    if (this.#context.isStopping()) {
      throw new Refusal(409, 'MANAGER_DOWN', 'Manager not currently running.', 'Give START MGR first.');
    }
    if (this.#isBeingDeleted) {
      throw new Refusal(409, 'GROUP_BUSY', `${this.name} is being deleted.`, 'Try again in a moment.');
    }
    if (this.#isBeingEdited)
      throw new Refusal(409, 'GROUP_BUSY', `${this.name} is restarting.`, 'Wait a moment.');
    if (!this.#run) {
      this.record.state.askedMs = Date.now();
      this.#restart.resetRetries();
      this.#retryFirstConnect = this.record.checkpoint !== undefined;
      this.launch(skipsTransaction);
    }
    await this.#run?.settled;
  }

  /** Starts the worker and does not wait for it. */
  launch(skipsTransaction = false): void {
    const { home, installationId, events, saver } = this.#context;
    const { record } = this;
    const report = new GroupReport(home, this.name, events);
    this.#restart.cancel();
    record.state.lastStartedMs = Date.now();
    const from = reached(record.checkpoint);
    record.state.runs = [{ from, to: from }, ...(record.state.runs ?? [])].slice(0, RUNS_KEPT);
    record.state.firstStartedMs ??= record.state.lastStartedMs;
    record.state.fault = undefined;
    record.state.finishedMs = undefined;
    record.state.shouldRun = true;
    try {
      const config = this.#adoptParameters(report);
      const { checkpoint, registration } = record;
      const retryFirstConnect = this.#retryFirstConnect || checkpoint !== undefined;
      const { epoch, reposition, closedSequence } = registration;
      const job = {
        config,
        home,
        installationId,
        checkpoint,
        epoch,
        askedMs: record.state.askedMs,
        reposition,
        closedSequence,
        retryFirstConnect,
        skipsTransaction,
      };
      if ((epoch ?? 0) > (checkpoint?.last.epoch ?? 0)) this.#loads.clear();
      const run = new WorkerRun(job, report, {
        loads: this.#loads,
        progress: (latest, counts) => this.#progress(latest, counts),
        loadRead: (last) => {
          const writer = this.#context.writerOf(this.outline.inputTrail);
          if (writer) writer.#run?.tell({ type: 'reader-passed', reader: this.name, last });
        },
        ended: (fault) => this.#ended(report, fault),
      });
      this.#run = run;
      this.#addedTablesAsked = run.settled.then(() => loadAddedTables(this, run, report));
      saver.saveNow(record);
    } catch (error) {
      this.#ended(report, toFault(error).toJSON());
    }
  }

  async stop(): Promise<void> {
    this.#stayDown();
    await this.#run?.stop();
  }

  async kill(): Promise<void> {
    this.#stayDown();
    await this.#run?.kill();
  }

  /** Stops the worker, and leaves the group to come back with the next manager. */
  async shutDown(): Promise<void> {
    this.#restart.cancel();
    await this.#run?.stop();
  }

  async requestLoad(tables: TablePattern): Promise<readonly TableName[]> {
    if (!this.#run) throw loadUnconfirmed();
    return this.#run.loads.ask(tables);
  }

  async restartAround(edit: () => Promise<void>, shouldRun = true): Promise<void> {
    const { state } = this.record;
    state.shouldRun = shouldRun;
    this.#isBeingEdited = true;
    try {
      await this.shutDown();
      await edit();
    } finally {
      this.#isBeingEdited = false;
      if (state.shouldRun && !this.#context.isStopping() && !this.#isBeingDeleted) this.launch();
    }
    await this.#addedTablesAsked;
  }

  async remove(cleanUp: () => Promise<void>): Promise<void> {
    this.#isBeingDeleted = true;
    this.#restart.cancel();
    try {
      this.#loads.disconnected();
      await this.verifier.stop();
      await cleanUp();
      this.#context.saver.remove(this.record);
    } catch (error) {
      this.#isBeingDeleted = false;
      throw error;
    }
  }

  resetStatistics(): void {
    this.record.statistics.resetLatest();
    this.record.state.statisticsResetMs = Date.now();
    this.#context.saver.saveNow(this.record);
  }

  reportStatistics(): void {
    this.#run?.reportStatistics();
  }

  register(change: Partial<Registration>): void {
    const { record } = this;
    // Without a checkpoint, the group also holds back the purge of its whole trail.
    const checkpoint = change.reposition ? undefined : record.checkpoint;
    this.#context.saver.register(record, { registration: { ...record.registration, ...change }, checkpoint });
  }

  #adoptParameters(report: GroupReport): GroupConfig {
    const { record } = this;
    this.refresh(parameterFile(this.#context.home, this.name));
    if (!record.checkpoint) record.registration = { ...record.registration, ...this.outline };
    const config = this.readConfig(report);
    if (record.checkpoint && config.kind !== record.registration.kind) {
      throw new Fault(
        'GROUP_TYPE_CHANGED',
        `${this.name} has the checkpoint of type ${record.registration.kind}, and now parameters of type ${config.kind}.`,
        'Restore its parameters, or delete the group and add it again.',
      );
    }
    record.registration = {
      ...record.registration,
      ...this.outline,
      kind: config.kind,
      isOneOff: config.isOneOff,
      ends: endsOf(config),
    };
    return config;
  }

  #status(): Status {
    if (this.#run) return this.#run.hasConnected ? 'RUNNING' : 'STARTING';
    return this.record.state.fault ? 'ABENDED' : 'STOPPED';
  }

  #stayDown(): void {
    const { state } = this.record;
    this.#restart.cancel();
    if (!state.shouldRun && !state.fault) return;
    state.shouldRun = false;
    state.fault = undefined;
    this.#context.saver.saveNow(this.record);
  }

  #progress(checkpoint: Checkpoint, counts: readonly TableCounts[]): void {
    const { record } = this;
    const before = record.checkpoint;
    record.checkpoint = checkpoint;
    if (record.state.runs) record.state.runs[0].to = reached(checkpoint);
    record.state.checkpointedMs = Date.now();
    if (counts.length > 0) record.statistics.add(counts, record.state.checkpointedMs);
    // The first checkpoint is what later shows that a lost trail or target position was ever there.
    if (before?.trailId !== checkpoint.trailId || before.last.epoch !== checkpoint.last.epoch) {
      this.#context.saver.saveNow(record);
    } else {
      this.#context.saver.saveWithin(record, counts.length > 0 ? SAVE_CHANGES_MS : SAVE_HEARTBEATS_MS);
    }
  }

  #ended(report: GroupReport, fault: FaultInfo | undefined): void {
    const { state } = this.record;
    const wasAskedToEnd = this.#run?.isEnding;
    if (this.#run?.isFinished && !fault) {
      Object.assign(state, { shouldRun: false, finishedMs: Date.now() });
      report.message('INFO', 'The one-off run is complete.');
    }
    this.#lastGauges = this.gauges;
    this.#run = undefined;
    state.fault = fault;
    report.message(fault ? 'ERROR' : 'INFO', fault ? `Abended. ${describeFault(fault)}` : 'Stopped.');
    if (fault && !wasAskedToEnd) {
      const { kind } = this.outline;
      const rule = this.#context.autoRestart.findLast((each) => matchesGroup(each, kind, this.name));
      const isPlanned = rule && this.#restart.plan(rule, fault.code, report.message);
      // A host that is going down may signal the worker before the manager, so that group comes back.
      state.shouldRun = isPlanned || fault.code === WORKER_KILLED;
    }
    report.statistics();
    this.#context.saver.saveNow(this.record);
  }
}
