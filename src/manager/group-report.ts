import { arch, hostname, release, type } from 'node:os';
import { type TableCounts, totalOperations } from '../change/counts.js';
import type { Report } from '../change/report.js';
import { Statistics } from '../checkpoints/statistics.js';
import { timestamp } from '../commands/layouts.js';
import { reportFile } from '../commands/log-files.js';
import type { ReportCount } from '../params/config.js';
import { maskSecrets } from '../params/secrets.js';
import { VERSION } from '../system/version.js';
import { type EventLog, messageLine } from './event-log.js';
import { RollingFile } from './rolling-file.js';

const WIDTH = 71;

function banner(...lines: string[]): string {
  const rule = '*'.repeat(WIDTH);
  const centred = lines.map((line) => line.padStart((WIDTH + line.length) / 2));
  return ['', rule, ...centred, rule, ''].join('\n');
}

function perSecond(records: number, elapsedMs: number): number {
  return Math.round((records * 1000) / Math.max(1, elapsedMs));
}

/** The report of one run of a group. Its messages go to the event log as well. */
export class GroupReport {
  readonly #name: string;
  readonly #file: RollingFile;
  readonly #events: EventLog;
  readonly #startedMs = Date.now();
  readonly #statistics = new Statistics();
  #lastCount = { records: 0, timeMs: this.#startedMs };

  constructor(home: string, name: string, events: EventLog) {
    this.#name = name;
    this.#events = events;
    this.#file = new RollingFile(reportFile(home, name));
    this.#file.startAnew(banner(`Trailgate ${VERSION}`, name, `Starting at ${timestamp(this.#startedMs)}`));
    this.#file.append(`Host ${hostname()}: ${type()} ${release()} ${arch()}, Node.js ${process.version}`);
  }

  parameters(text: string): void {
    this.#file.append(`${banner('Running with the following parameters')}\n${maskSecrets(text).trimEnd()}`);
    this.#file.append(banner('Run Time Messages'));
  }

  readonly message: Report = (severity, text) => {
    this.#file.append(messageLine(severity, text));
    this.#events.write(severity, text, this.#name);
  };

  /** A line of the worker's standard error. */
  output(line: string): void {
    this.#file.append(line);
  }

  count(counts: readonly TableCounts[], rule: ReportCount | undefined): void {
    const timeMs = Date.now();
    this.#statistics.add(counts, timeMs);
    if (!rule) return;
    const records = totalOperations(this.#statistics.total);
    const last = this.#lastCount;
    const due =
      rule.unit === 'records'
        ? Math.floor(records / rule.every) > Math.floor(last.records / rule.every)
        : timeMs - last.timeMs >= rule.every * 1000;
    if (!due) return;
    const rate = perSecond(records, timeMs - this.#startedMs);
    const delta = perSecond(records - last.records, timeMs - last.timeMs);
    const rates = rule.rate ? ` (rate ${rate}, delta ${delta})` : '';
    this.#file.append(`${String(records).padStart(20)} records processed as of ${timestamp(timeMs)}${rates}`);
    this.#lastCount = { records, timeMs };
  }

  statistics(): void {
    const nowMs = Date.now();
    const tables = this.#statistics
      .at(nowMs)
      .flatMap(({ source, target, counts }) => [
        '',
        `From Table ${source}${source === target ? '' : ` to ${target}`}:`,
        ...Object.entries(counts.total).map(
          ([operation, count]) => `       # ${`${operation}:`.padEnd(11)}${String(count).padStart(12)}`,
        ),
      ]);
    const heading = `Report at ${timestamp(nowMs)} (activity since ${timestamp(this.#startedMs)})`;
    this.#file.append([banner('Run Time Statistics'), heading, ...tables].join('\n'));
  }
}
