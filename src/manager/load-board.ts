import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { LoadInfo, TableLoadInfo } from '../commands/load-info.js';
import type { LoadProgress } from '../load/loader.js';

const SAVE_GAP_MS = 1000;
const ORDER = { loading: 0, waiting: 1, skipped: 2, done: 3 };

function isOpen({ state }: LoadProgress): boolean {
  return state === 'waiting' || state === 'loading';
}

/** The estimate may be short, so only a finished load reaches 100. */
function percentOf(rowsDone: number, rowsLeft: number, isFinished: boolean): number {
  return isFinished ? 100 : Math.min(99, Math.floor((100 * rowsDone) / Math.max(1, rowsDone + rowsLeft)));
}

function readSaved(file: string): LoadProgress[] {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch {
    return [];
  }
}

/** How far an extract's loads have come. It is only for show: the extract keeps its own record with its trail. */
export class LoadBoard {
  readonly #file: string;
  readonly #tables: Map<string, LoadProgress>;
  /** The tables that the worker has named since it last began to connect. */
  readonly #named = new Set<string>();
  /** Absent while no worker is connected. */
  #pace?: { sinceMs: number; untilMs: number; rows: number };
  #openCount: number;
  #saveTimer?: NodeJS.Timeout;
  #view?: LoadInfo;

  constructor(file: string) {
    this.#file = file;
    const saved = readSaved(file);
    this.#tables = new Map(saved.map((entry) => [entry.table, entry]));
    this.#openCount = saved.filter(isOpen).length;
  }

  /** Unfinished tables come first, in the order of their turns. */
  get view(): LoadInfo | undefined {
    if (this.#tables.size > 0) this.#view ??= this.#describe();
    return this.#view;
  }

  note(moved: readonly LoadProgress[]): void {
    const wasOpen = this.#openCount > 0;
    const isNewLoad = !wasOpen && moved.some(isOpen);
    if (isNewLoad) this.#tables.clear();
    const nowMs = performance.now();
    if (isNewLoad && this.#pace) this.#pace = { sinceMs: nowMs, untilMs: nowMs, rows: 0 };
    for (const entry of moved) {
      const gained = entry.rowsDone - (this.#tables.get(entry.table)?.rowsDone ?? 0);
      if (this.#pace && gained > 0)
        Object.assign(this.#pace, { untilMs: nowMs, rows: this.#pace.rows + gained });
      this.#named.add(entry.table);
      this.#put(entry.table, entry);
    }
    const isOver = wasOpen && this.#openCount === 0;
    if (isNewLoad || isOver) this.#save();
  }

  /** By now the worker has named all that it still has to load. Its last word on the others was lost. */
  connected(): void {
    for (const [table, entry] of this.#tables) {
      if (isOpen(entry) && !this.#named.has(table)) this.#put(table, { ...entry, state: 'done' });
    }
    this.#pace = { sinceMs: performance.now(), untilMs: 0, rows: 0 };
    this.#view = undefined;
  }

  disconnected(): void {
    this.#named.clear();
    this.#pace = undefined;
    this.#view = undefined;
    if (this.#saveTimer) this.#save();
  }

  clear(): void {
    for (const table of this.#tables.keys()) this.#put(table, undefined);
  }

  #put(table: string, entry: LoadProgress | undefined): void {
    const before = this.#tables.get(table);
    if (before && isOpen(before)) this.#openCount--;
    if (entry && isOpen(entry)) this.#openCount++;
    if (entry) this.#tables.set(table, entry);
    else this.#tables.delete(table);
    this.#view = undefined;
    this.#saveTimer ??= setTimeout(() => this.#save(), SAVE_GAP_MS);
  }

  #describe(): LoadInfo {
    const pace = this.#pace;
    const secondsPerRow = pace?.rows ? (pace.untilMs - pace.sinceMs) / 1000 / pace.rows : undefined;
    let rowsDone = 0;
    let rowsLeft = 0;
    const secondsLeft = (isFinished: boolean): number | null =>
      isFinished ? 0 : secondsPerRow === undefined ? null : Math.ceil(rowsLeft * secondsPerRow);
    const tables = [...this.#tables.values()]
      .sort((a, b) => ORDER[a.state] - ORDER[b.state])
      .map((entry): TableLoadInfo => {
        const left = isOpen(entry) ? Math.max(0, entry.estimatedRows - entry.rowsDone) : 0;
        rowsDone += entry.rowsDone;
        rowsLeft += left;
        return {
          table: entry.table,
          state: entry.state === 'loading' && !pace ? 'paused' : entry.state,
          rowsDone: entry.rowsDone,
          estimatedRows: entry.rowsDone + left,
          percent: percentOf(entry.rowsDone, left, entry.state === 'done'),
          secondsLeft: secondsLeft(!isOpen(entry)),
        };
      });
    const isFinished = this.#openCount === 0;
    return {
      state: isFinished ? 'done' : pace ? 'loading' : 'paused',
      tableCount: tables.length,
      tablesLeft: this.#openCount,
      rowsDone,
      estimatedRows: rowsDone + rowsLeft,
      percent: percentOf(rowsDone, rowsLeft, isFinished),
      secondsLeft: secondsLeft(isFinished),
      tables,
    };
  }

  #save(): void {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    try {
      mkdirSync(dirname(this.#file), { recursive: true });
      writeFileSync(`${this.#file}.new`, JSON.stringify([...this.#tables.values()]));
      renameSync(`${this.#file}.new`, this.#file);
    } catch {
      // A full disk costs only what the next manager shows until the extract has connected.
    }
  }
}
