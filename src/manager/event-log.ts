import { type Logger, pino } from 'pino';
import type { Severity } from '../change/report.js';
import { timestamp } from '../commands/layouts.js';
import { eventLogFile } from '../commands/log-files.js';
import { RollingFile } from './rolling-file.js';

const LEVELS = { INFO: 'info', WARNING: 'warn', ERROR: 'error' } as const;

/** Keeps a message to one line, so that text from outside cannot pass for an entry of its own. */
export function messageLine(severity: Severity, text: string): string {
  return `${timestamp(Date.now())}  ${severity.padEnd(8)}${text.replace(/\p{Cc}+/gu, ' ')}`;
}

/** Writes each event to `ggserr.log`, and a manager's also as JSON to standard output. */
export class EventLog {
  readonly #file: RollingFile;
  readonly #logger?: Logger;
  readonly #program: string;

  constructor(home: string, program: 'MANAGER' | 'GGSCI' = 'MANAGER') {
    this.#file = new RollingFile(eventLogFile(home));
    this.#program = program;
    if (program === 'GGSCI') return;
    this.#file.startAnew(messageLine('INFO', `MANAGER: Starting in ${home} as process ${process.pid}.`));
    // A closed pipe or a full disk behind standard output must not end the manager.
    process.stdout.on('error', () => {});
    this.#logger = pino(
      {
        base: undefined,
        timestamp: pino.stdTimeFunctions.isoTime,
        formatters: { level: (level) => ({ level }) },
      },
      process.stdout,
    );
  }

  write(severity: Severity, text: string, group?: string): void {
    this.#file.append(messageLine(severity, `${group ?? this.#program}: ${text}`));
    this.#logger?.[LEVELS[severity]]({ group }, text);
  }
}
