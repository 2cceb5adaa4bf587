import type { GroupInfo } from '../commands/installation.js';

const HISTORY_MS = 15 * 60_000;
/** Workers report in bursts, so a rate over one refresh would jump about. */
const RATE_WINDOW_MS = 3500;

export interface Sample {
  readonly atMs: number;
  readonly lagSeconds: number;
  readonly operations: number;
  readonly perSecond: number;
}

/** What the page has seen of each group since it was opened. */
export class History {
  #samples = new Map<string, Sample[]>();

  add(groups: readonly GroupInfo[], atMs: number): void {
    const extended = groups.map(({ name, lagSeconds, operations }): [string, Sample[]] => {
      const kept = this.of(name).filter((sample) => sample.atMs > atMs - HISTORY_MS);
      const base = kept.findLast((sample) => sample.atMs <= atMs - RATE_WINDOW_MS) ?? kept[0];
      const perSecond = base ? (Math.max(0, operations - base.operations) * 1000) / (atMs - base.atMs) : 0;
      return [name, [...kept, { atMs, lagSeconds, operations, perSecond }]];
    });
    this.#samples = new Map(extended);
  }

  of(name: string): readonly Sample[] {
    return this.#samples.get(name) ?? [];
  }
}
