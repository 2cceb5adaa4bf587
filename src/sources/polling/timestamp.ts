import { hash } from 'node:crypto';
import { quoteText } from '../../change/quoting.js';
import { timestampText } from '../../change/spelling.js';
import { zoneOffsetMs } from '../../system/time-zone.js';
import { firstRow, type Row } from './dialect.js';
import { type Batches, cursorOf, ROWS_PER_COMMIT, rowsWhere, type Scan, type Strategy } from './scan.js';

/** Each sweep waits this many times longer than the one before it, and reaches that much further back. */
const SWEEP_RATIO = 4;

/** A repeated read of recent rows. Timestamps are the server's text, and '' is before all of them. */
interface Sweep {
  /** The next read takes the rows after this. */
  from: string;
  /** The highest timestamp at `sinceMs`. A read that starts a period later moves `from` up to it. */
  next: string;
  sinceMs: number;
}

interface State {
  /** Set until the rows that are too old to have late neighbours have been read. */
  loadThrough?: string;
  highest: string;
  /** From the shortest period to the window. */
  sweeps: Sweep[];
  /** In a table without a key, the columns that tell rows apart. One that is added later must not. */
  columns: string[];
}

export interface TimestampColumns {
  readonly cursor: string;
  readonly tieBreaker?: string;
  /** Whether the values are in UTC, and not in the zone that the application writes. */
  readonly isZoned: boolean;
  /** The columns that identify a row, by index. */
  readonly key: readonly number[];
  /** Whether the key is unique. If not, as in a query, other columns may change by themselves. */
  readonly isKeyUnique: boolean;
  readonly beginMs?: number;
}

function digest(values: readonly unknown[]): string {
  const spelled = values.map((value) =>
    value instanceof Buffer ? [value.toString('latin1')] : value === null ? null : String(value),
  );
  return hash('sha256', JSON.stringify(spelled), 'base64').slice(0, 16);
}

function literal({ dialect }: Scan, timestamp: string): string {
  return quoteText(dialect.engine, timestamp);
}

function periodsMs({ rule }: Scan): number[] {
  const periods = [];
  for (let periodMs = rule.intervalMs; periodMs < rule.windowMs; periodMs *= SWEEP_RATIO)
    periods.push(periodMs);
  return [...periods, rule.windowMs];
}

/**
 * Sends rows whose timestamp has moved. Every poll also reads back a little, and every so often
 * further, up to the window; a digest of each recent row keeps it from being sent twice.
 */
export class TimestampStrategy implements Strategy {
  readonly #columns: TimestampColumns;

  constructor(columns: TimestampColumns) {
    this.#columns = columns;
  }

  async skipExisting(scan: Scan): Promise<void> {
    const state = await this.#start(scan);
    this.#save(scan, { ...state, highest: state.loadThrough ?? '', loadThrough: undefined });
    await this.poll(scan).next();
  }

  async *poll(scan: Scan): Batches {
    const stored = scan.store.get(`${scan.prefix}state`);
    const state: State = stored ? JSON.parse(stored) : await this.#start(scan);
    if (state.loadThrough !== undefined) yield* this.#load(scan, state, state.loadThrough);
    yield* this.#sweep(scan, state);
  }

  #save({ store, prefix }: Scan, state: State): void {
    store.set(`${prefix}state`, JSON.stringify(state));
  }

  /** A moment, or else now, as the column would hold it. Later rows wait, or one of them would hide the rest. */
  async #stampOf({ dialect, rule }: Scan, timeMs?: number): Promise<string> {
    const clock = await dialect.clock();
    const atMs = timeMs ?? clock.nowMs;
    const offsetMs = this.#columns.isZoned
      ? 0
      : rule.timeZone
        ? zoneOffsetMs(rule.timeZone, atMs)
        : clock.offsetMs;
    return timestampText(Math.round((atMs + offsetMs) * 1000));
  }

  async #start(scan: Scan): Promise<State> {
    const { cursor, beginMs } = this.#columns;
    const highest = beginMs === undefined ? '' : await this.#stampOf(scan, beginMs);
    const now = await this.#stampOf(scan);
    const [latest = ''] = await firstRow(
      scan.dialect,
      `SELECT max(${cursor}) FROM ${scan.from} WHERE ${cursor} <= ${literal(scan, now)}`,
    );
    const settledMs = Date.parse(`${latest.slice(0, 19).replace(' ', 'T')}Z`) - scan.rule.windowMs;
    const settled = settledMs > 0 ? timestampText(settledMs * 1000) : '';
    const columns = scan.reading.table.columns.map(({ name }) => name);
    return { loadThrough: settled > highest ? settled : undefined, highest, sweeps: [], columns };
  }

  #rows(scan: Scan, after: string, through: string): AsyncIterable<readonly Row[]> {
    const { cursor, tieBreaker } = this.#columns;
    const conditions = [
      ...(after ? [`${cursor} > ${literal(scan, after)}`] : []),
      `${cursor} <= ${literal(scan, through)}`,
    ];
    return rowsWhere(scan, cursor, conditions, tieBreaker);
  }

  async *#load(scan: Scan, state: State, through: string): Batches {
    let count = 0;
    for await (const chunk of this.#rows(scan, state.highest, through)) {
      for (const row of chunk) {
        const timestamp = cursorOf(row);
        // Rows of one timestamp stay in one transaction, so that a restart cannot land among them.
        if (count >= ROWS_PER_COMMIT && timestamp !== state.highest) {
          this.#save(scan, state);
          yield* scan.commit();
          count = 0;
        }
        state.highest = timestamp;
        count++;
        if (scan.emit(row)) yield* scan.drain();
      }
    }
    state.highest = through;
    state.loadThrough = undefined;
  }

  async *#sweep(scan: Scan, state: State): Batches {
    const { store, prefix } = scan;
    const periods = periodsMs(scan);
    if (state.sweeps.length !== periods.length) {
      const from = state.sweeps.at(-1)?.from ?? state.highest;
      state.sweeps = periods.map(() => ({ from, next: from, sinceMs: 0 }));
    }
    const startedMs = Date.now();
    const due = state.sweeps.filter(({ sinceMs }, index) => startedMs - sinceMs >= periods[index]);
    const deepest = state.sweeps[periods.length - 1];
    // What lies before the deepest sweep has been forgotten, so no other may reach it.
    const forgotten = deepest.from;
    const [earliest] = [state.sweeps[0], ...due].map(({ from }) => from).sort();
    const [, after] = [earliest, forgotten].sort();
    const isNew = this.#noveltyTest(scan, state);
    let count = 0;
    for await (const chunk of this.#rows(scan, after, await this.#stampOf(scan))) {
      for (const row of chunk) {
        const timestamp = cursorOf(row);
        if (timestamp > state.highest) state.highest = timestamp;
        if (!isNew(row, timestamp)) continue;
        if (scan.emit(row)) yield* scan.drain();
        if (++count % ROWS_PER_COMMIT > 0) continue;
        this.#save(scan, state);
        yield* scan.commit();
      }
    }
    for (const sweep of due) {
      sweep.from = sweep.next;
      if (sweep.next !== state.highest) Object.assign(sweep, { next: state.highest, sinceMs: Date.now() });
    }
    if (deepest.from !== forgotten) store.deleteRange(`${prefix}row `, `${prefix}row ${deepest.from}`);
    this.#save(scan, state);
    yield* scan.commit();
  }

  /** The test also remembers the row. */
  #noveltyTest({ store, prefix, reading }: Scan, state: State): (row: Row, timestamp: string) => boolean {
    const { key, isKeyUnique } = this.#columns;
    const { columns } = reading.table;
    const isKeyless = key.length === 0;
    const identifying = isKeyless
      ? state.columns.map((name) => columns.findIndex((column) => column.name === name))
      : key;
    const definition = digest([JSON.stringify(columns)]).slice(0, 6);
    const mayRepeat = isKeyless || !isKeyUnique;
    if (mayRepeat) store.clearTally();
    return (row, timestamp) => {
      let entry = `${prefix}row ${timestamp} ${digest(identifying.map((index) => row[index]))}`;
      // Without a key, or in a query, equal rows can occur. The nth is new if n - 1 were known.
      if (mayRepeat) entry += store.tally(entry);
      const known = store.get(entry);
      // A second update within one tick of the column's clock shows only in the values.
      const values = mayRepeat ? '' : definition + digest(row);
      if (known === values) return false;
      store.set(entry, values);
      return known === undefined || known.startsWith(definition);
    };
  }
}
