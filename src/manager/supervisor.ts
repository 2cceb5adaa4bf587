import { Statistics } from '../checkpoints/statistics.js';
import type { CheckpointStore } from '../checkpoints/store.js';
import type { Installation, ManagerInfo, Registration } from '../commands/installation.js';
import type { ManagerConfig } from '../params/config.js';
import { listParameterFiles } from '../params/home.js';
import { VERSION } from '../system/version.js';
import { matchesGroup } from './auto-restart.js';
import type { EventLog } from './event-log.js';
import { Group, type GroupContext } from './group.js';
import { RecordSaver } from './record-saver.js';

/** The groups of one home. */
export class Supervisor implements Installation {
  readonly home: string;
  readonly id: string;
  readonly saver: RecordSaver;
  readonly #config: ManagerConfig;
  readonly #context: GroupContext;
  /** Every parameter file has an entry, also one that defines no group. */
  readonly #groups = new Map<string, Group>();
  readonly #started = new Date().toISOString();
  #isStopping = false;
  #port = 0;

  constructor(home: string, config: ManagerConfig, store: CheckpointStore<Registration>, events: EventLog) {
    this.home = home;
    this.id = store.installationId;
    this.saver = new RecordSaver(store, events);
    this.#config = config;
    this.#context = {
      home,
      installationId: this.id,
      autoRestart: config.autoRestart,
      saver: this.saver,
      events,
      isStopping: () => this.#isStopping,
      groupNamed: (name) => this.#groups.get(name),
      writerOf: (trail) => [...this.#groups.values()].find(({ outline }) => outline.outputTrail === trail),
    };
    for (const record of store.load()) this.#groups.set(record.name, new Group(record, this.#context));
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  info(): ManagerInfo {
    const { host } = this.#config;
    const port = this.#port;
    const status = this.#isStopping ? 'STOPPED' : 'RUNNING';
    return { status, pid: process.pid, host, port, version: VERSION, started: this.#started };
  }

  groups(): Group[] {
    this.#readFiles();
    return [...this.#groups.values()]
      .filter((group) => group.exists)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  add(name: string, registration: Registration): void {
    this.#entry(name).register(registration);
  }

  async remove(name: string, cleanUp: () => Promise<void>): Promise<void> {
    await this.#entry(name).remove(cleanUp);
    this.#groups.delete(name);
  }

  /** Starts the groups that the last manager was running, and those that AUTOSTART names. */
  resume(port: number): void {
    this.#port = port;
    for (const group of this.groups()) {
      const isNamed = this.#config.autoStart.some((each) =>
        matchesGroup(each, group.outline.kind, group.name),
      );
      if ((isNamed && !group.outline.isOneOff) || group.record.state.shouldRun) group.launch();
    }
  }

  async shutDown(): Promise<void> {
    this.#isStopping = true;
    await Promise.all(
      [...this.#groups.values()].flatMap((group) => [group.verifier.stop(), group.shutDown()]),
    );
  }

  #readFiles(): void {
    const files = new Map(listParameterFiles(this.home).map(({ name, file }) => [name, file]));
    for (const name of files.keys()) this.#entry(name);
    for (const [name, group] of this.#groups) group.refresh(files.get(name));
  }

  #entry(name: string): Group {
    let group = this.#groups.get(name);
    if (!group) {
      const registration = { kind: 'extract', overrides: {} } as const;
      const record = { name, registration, state: { shouldRun: false }, statistics: new Statistics() };
      group = new Group(record, this.#context);
      this.#groups.set(name, group);
    }
    return group;
  }
}
