import type { Report } from '../change/report.js';
import type { GroupKind } from '../commands/installation.js';
import type { AutoRestartRule, GroupPattern } from '../params/config.js';
import { matchesName } from '../params/name-pattern.js';

export function matchesGroup({ type, name }: GroupPattern, kind: GroupKind, group: string): boolean {
  return (type === 'ER' || (type === 'REPLICAT') === (kind === 'replicat')) && matchesName(name, group);
}

/** One group's automatic restarts. Its retries start over RESETMINUTES after the first of them. */
export class AutoRestart {
  /** Since the manager started. */
  count = 0;
  /** When the restart that is waiting is due. */
  atMs: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #used = 0;
  #firstUsedMs = 0;

  constructor(private readonly launch: () => void) {}

  /** Says whether a restart will follow the abend, and reports why not. */
  plan({ retries, waitMs, resetMs }: AutoRestartRule, faultCode: string, report: Report): boolean {
    if (faultCode === 'TARGET_FENCED') {
      report('ERROR', 'AUTORESTART leaves the group down, since it would fence the newer writer in turn.');
      return false;
    }
    const nowMs = performance.now();
    if (nowMs - this.#firstUsedMs >= resetMs) this.resetRetries();
    if (this.#used >= retries) {
      report('ERROR', `AUTORESTART has used its ${retries} retries, so the group stays down.`);
      return false;
    }
    if (this.#used++ === 0) this.#firstUsedMs = nowMs;
    report('INFO', `AUTORESTART tries in ${waitMs / 1000} seconds (${this.#used} of ${retries}).`);
    this.atMs = Date.now() + waitMs;
    this.#timer = setTimeout(() => {
      this.count++;
      this.launch();
    }, waitMs);
    return true;
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.atMs = undefined;
  }

  resetRetries(): void {
    this.#used = 0;
  }
}
