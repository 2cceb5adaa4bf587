import { addCounts, type OperationCounts, type TableCounts } from '../change/counts.js';

export const PERIODS = ['total', 'daily', 'hourly', 'latest'] as const;
export type Period = (typeof PERIODS)[number];
export type PeriodCounts = Record<Period, OperationCounts>;

/** `daily` and `hourly` belong to the local day and hour of `updatedMs`, so no timer has to clear them. */
export interface TableStatistics {
  readonly source: string;
  readonly target: string;
  updatedMs: number;
  readonly counts: PeriodCounts;
}

export function noOperations(): OperationCounts {
  return { inserts: 0, updates: 0, deletes: 0, truncates: 0 };
}

export function startOfDay(timeMs: number): number {
  return new Date(timeMs).setHours(0, 0, 0, 0);
}

export function startOfHour(timeMs: number): number {
  // Date's setters would pick the wrong one of the two hours that share a name when clocks go back.
  const localMs = timeMs - new Date(timeMs).getTimezoneOffset() * 60_000;
  return timeMs - (localMs % 3_600_000);
}

/** Gives a function that brings a table's statistics to the day and hour of `nowMs`. */
function advanceTo(nowMs: number): (table: TableStatistics) => TableStatistics {
  const dayMs = startOfDay(nowMs);
  const hourMs = startOfHour(nowMs);
  return (table) => {
    if (table.updatedMs < dayMs) table.counts.daily = noOperations();
    if (table.updatedMs < hourMs) table.counts.hourly = noOperations();
    table.updatedMs = nowMs;
    return table;
  };
}

function keyOf({ source, target }: { source: string; target: string }): string {
  return `${source}\0${target}`;
}

/** What one group has done, for each pair of source and target table. */
export class Statistics {
  /** Over all tables, since the group's first start. */
  readonly total = noOperations();
  readonly #tables = new Map<string, TableStatistics>();
  readonly #unsaved = new Set<TableStatistics>();

  constructor(stored: readonly TableStatistics[] = []) {
    for (const table of stored) {
      this.#tables.set(keyOf(table), table);
      addCounts(this.total, table.counts.total);
    }
  }

  add(tables: readonly TableCounts[], nowMs: number): void {
    const advance = advanceTo(nowMs);
    for (const more of tables) {
      const table = advance(this.#tables.get(keyOf(more)) ?? this.#addTable(more));
      for (const period of PERIODS) addCounts(table.counts[period], more);
      addCounts(this.total, more);
      this.#unsaved.add(table);
    }
  }

  resetLatest(): void {
    for (const table of this.#tables.values()) {
      table.counts.latest = noOperations();
      this.#unsaved.add(table);
    }
  }

  /** Sorted by source, then target. */
  at(nowMs: number): TableStatistics[] {
    const sorted = [...this.#tables].sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted.map(([, table]) => ({ ...table, counts: { ...table.counts } })).map(advanceTo(nowMs));
  }

  unsaved(): Iterable<TableStatistics> {
    return this.#unsaved.values();
  }

  markSaved(): void {
    this.#unsaved.clear();
  }

  #addTable({ source, target }: TableCounts): TableStatistics {
    const counts = Object.fromEntries(PERIODS.map((period) => [period, noOperations()])) as PeriodCounts;
    const table = { source, target, updatedMs: 0, counts };
    this.#tables.set(keyOf(table), table);
    return table;
  }
}
