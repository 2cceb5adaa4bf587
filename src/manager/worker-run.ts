import type { ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Checkpoint } from '../change/checkpoint.js';
import type { TableCounts } from '../change/counts.js';
import { describeFault, type FaultInfo } from '../change/fault.js';
import type { ChangeId } from '../change/position.js';
import type { GroupConfig } from '../params/config.js';
import { maskSecrets } from '../params/secrets.js';
import type { SourceGauges } from '../sources/source.js';
import type { Job, ManagerMessage, WorkerMessage } from '../workers/protocol.js';
import { spawnWorker } from '../workers/spawn.js';
import type { GroupReport } from './group-report.js';
import type { LoadBoard } from './load-board.js';
import { LoadRequests } from './load-requests.js';

const STOP_DEADLINE_MS = 20_000;
export const WORKER_KILLED = 'WORKER_KILLED';

export interface RunListener {
  readonly loads: LoadBoard;
  progress(checkpoint: Checkpoint, counts: readonly TableCounts[]): void;
  loadRead(last: ChangeId): void;
  /** `fault` is absent when the worker ended because it was asked to. */
  ended(fault: FaultInfo | undefined): void;
}

function secretsOf(config: GroupConfig): string[] {
  const secrets: string[] = [];
  JSON.stringify(config, (key, value) => {
    if ((key === 'password' || key === 'token') && value) secrets.push(value);
    return value;
  });
  return secrets;
}

function unexplainedEnd(code: number | null, signal: NodeJS.Signals | null): FaultInfo {
  if (code === 0 || signal !== null) {
    return {
      code: WORKER_KILLED,
      message: `The worker was ended by ${signal ?? 'a signal'}.`,
      remedy: 'Start the group again. If nobody sent the signal, check whether the host ran out of memory.',
    };
  }
  return {
    code: 'WORKER_CRASHED',
    message: `The worker exited with status ${code}.`,
    remedy: "Read the group's report, then start the group again.",
  };
}

/** One worker process, from its start to its end. */
export class WorkerRun {
  /** Resolves once the worker is working, is retrying or has ended. */
  readonly settled: Promise<void>;
  readonly ended: Promise<void>;
  readonly config: GroupConfig;
  hasConnected = false;
  isEnding = false;
  isAlive = true;
  /** A one-off group has done all its work. */
  isFinished = false;
  readonly loads = new LoadRequests((message) => this.#child.send(message));
  retrying?: FaultInfo;
  gauges: SourceGauges = {};
  readonly #child: ChildProcess;
  readonly #report: GroupReport;
  readonly #board: LoadBoard;
  #fault?: FaultInfo;
  #settle = (): void => {};
  #deadline?: NodeJS.Timeout;

  constructor(job: Job, report: GroupReport, listener: RunListener) {
    this.config = job.config;
    this.#report = report;
    this.#board = listener.loads;
    this.#child = spawnWorker(job);
    this.settled = new Promise((resolve) => {
      this.#settle = resolve;
    });
    // Unlike 'exit', 'close' comes after the last message and the last line of standard error.
    this.ended = new Promise((resolve) => {
      this.#child.on('close', (code, signal) => {
        clearTimeout(this.#deadline);
        this.isAlive = false;
        this.loads.abandon();
        this.#board.disconnected();
        listener.ended(this.#fault ?? (this.isEnding ? undefined : unexplainedEnd(code, signal)));
        this.#settle();
        resolve();
      });
    });
    this.#child.on('error', (error) =>
      report.message('WARNING', `Cannot reach the worker: ${error.message}`),
    );
    this.#child.on('message', (message: WorkerMessage) => {
      if (message.type === 'load-read') return listener.loadRead(message.last);
      if (message.type !== 'progress') return this.#receive(message);
      report.count(message.counts, job.config.reportCount);
      listener.progress(message.checkpoint, message.counts);
    });
    this.#copyStandardError(secretsOf(job.config));
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  tell(message: ManagerMessage): void {
    if (this.#child.connected) this.#child.send(message);
  }

  stop(): Promise<void> {
    if (this.isEnding) return this.ended;
    this.isEnding = true;
    this.tell({ type: 'stop' });
    this.#expectEnd();
    return this.ended;
  }

  reportStatistics(): void {
    this.#report.statistics();
  }

  kill(): Promise<void> {
    this.isEnding = true;
    this.#child.kill('SIGKILL');
    return this.ended;
  }

  #receive(message: Exclude<WorkerMessage, { type: 'progress' | 'load-read' }>): void {
    switch (message.type) {
      case 'running':
        this.#report.message(
          'INFO',
          this.hasConnected ? 'Running again.' : `Started as process ${this.pid}.`,
        );
        this.hasConnected = true;
        this.retrying = undefined;
        this.#board.connected();
        this.#settle();
        break;
      case 'retrying':
        if (message.fault.message !== this.retrying?.message) {
          this.#report.message('WARNING', `Retrying. ${describeFault(message.fault)}`);
        }
        this.retrying = message.fault;
        this.#board.disconnected();
        this.#settle();
        break;
      case 'load-progress':
        this.#board.note(message.tables);
        break;
      case 'load-answer':
        this.loads.answer(message);
        break;
      case 'finished':
        this.isFinished = true;
        this.isEnding = true;
        this.#expectEnd();
        break;
      case 'gauges':
        this.gauges = { ...this.gauges, ...message.gauges };
        break;
      case 'report':
        this.#report.message(message.severity, message.text);
        break;
      case 'abend':
        this.#fault = message.fault;
        this.#expectEnd();
        break;
    }
  }

  /** A worker that hangs on its way out would keep its lock, and its group would seem to be running. */
  #expectEnd(): void {
    this.#deadline ??= setTimeout(() => {
      this.#report.message('WARNING', `Not stopped after ${STOP_DEADLINE_MS / 1000} seconds, so killing it.`);
      this.#child.kill('SIGKILL');
    }, STOP_DEADLINE_MS);
  }

  /** Libraries write there too, and a crash dumps objects, so it is not trusted to be free of secrets. */
  #copyStandardError(secrets: readonly string[]): void {
    if (!this.#child.stderr) return;
    createInterface({ input: this.#child.stderr }).on('line', (line) => {
      this.#report.output(
        secrets.reduce((text, secret) => text.replaceAll(secret, '***'), maskSecrets(line)),
      );
    });
  }
}
