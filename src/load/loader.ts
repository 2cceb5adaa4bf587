import { setTimeout as sleep } from 'node:timers/promises';
import { type ChangeBatch, type ReloadRequest, TRUNCATE } from '../change/batch.js';
import { BatchRewriter } from '../change/batch-rewriter.js';
import type { ChangeWriter } from '../change/change-writer.js';
import { type ChangeId, isCommit } from '../change/position.js';
import type { Report } from '../change/report.js';
import { qualifiedName, type Table, type TableName } from '../change/table.js';
import type { Source } from '../sources/source.js';
import type { ListedTable, TableReader } from '../sources/table-reader.js';
import { Interleaver } from './interleaver.js';
import { loadKeyed } from './keyed-load.js';
import { loadKeyless } from './keyless-load.js';
import { keyColumns } from './keys.js';
import { LoadQueue, logPositionOf, type TableLoad } from './load-queue.js';
import { LoadRows } from './load-rows.js';
import { LoadOutdated, type LoadRun, type StreamObserver } from './load-run.js';
import { findMovedRows, MAX_REREADS, type Move, noteMovedRows } from './moved-rows.js';
import type { ReaderPace } from './reader-pace.js';

/** A table that is being altered is not asked for its columns more often than this. */
const ALTERED_PAUSE_MS = 100;

export interface LoadProgress {
  readonly table: string;
  readonly state: 'waiting' | 'loading' | 'done' | 'skipped';
  readonly rowsDone: number;
  readonly estimatedRows: number;
}

export interface LoaderSettings {
  readonly source: Source;
  /** What the source writes its stream into. */
  readonly streamWriter: ChangeWriter;
  /** The trail's last commit. */
  readonly start: { readonly last: ChangeId; readonly position: string; readonly asOfMs: number };
  readonly trail: { write(batch: ChangeBatch): Promise<void>; flush(): Promise<void> };
  readonly isSelected: (table: TableName) => boolean;
  readonly workDirectory: string;
  readonly rowsPerSecond: number | undefined;
  readonly readers?: ReaderPace;
  readonly report: Report;
  readonly onProgress: (tables: LoadProgress[]) => void;
  readonly signal: AbortSignal;
}

/** Passes an extract's stream on to its trail, and loads the queued tables beside it, one at a time. */
export class Loader {
  readonly #queue: LoadQueue;
  readonly #interleaver: Interleaver;
  readonly #rows: LoadRows;
  readonly #rewriter = new BatchRewriter();
  #observer: StreamObserver | undefined;
  #wake: (() => void) | undefined;

  constructor(private readonly settings: LoaderSettings) {
    const { start, trail, workDirectory, signal } = settings;
    this.#queue = new LoadQueue(workDirectory, trail.flush);
    this.#rows = new LoadRows(settings.rowsPerSecond, settings.readers);
    const write = async (batch: ChangeBatch): Promise<void> => {
      if (!isCommit(batch.last)) return trail.write(batch);
      return trail.write({
        ...batch,
        sourcePosition: await this.#queue.stamp(batch.sourcePosition),
      });
    };
    this.#interleaver = new Interleaver({ ...start, position: logPositionOf(start.position) }, write, signal);
    signal.addEventListener('abort', () => this.#wake?.());
  }

  /** Takes up the loads that the trail's last commit had queued. */
  async resume(): Promise<void> {
    if (!(await this.#queue.restore(this.settings.start.position))) {
      this.settings.report(
        'WARNING',
        'The record of the load in progress is gone, so every table is loaded again.',
      );
      await this.queueAll(true);
    }
    this.#show([...this.#queue.loads], 'waiting');
  }

  /** Queues every selected table. The next commit makes that durable. */
  async queueAll(replaces: boolean): Promise<void> {
    const tables = await this.#listTables();
    if (tables.length > 0) this.settings.report('INFO', `The load of ${tables.length} tables starts.`);
    this.#show(this.#enqueue(tables, replaces), 'waiting');
  }

  /** Loads the selected tables that match, afresh. Resolves with their names once that is durable. */
  async reload(matches: (table: TableName) => boolean): Promise<TableName[]> {
    const tables = (await this.#listTables()).filter(matches);
    if (tables.length === 0) return [];
    await this.#interleaver.between(async () => {
      for (const table of tables)
        this.settings.report('INFO', `${qualifiedName(table)} is queued for loading, on request.`);
      const loads = this.#enqueue(tables, true);
      await this.#interleaver.inject((await new LoadRows().transaction(() => undefined)).batch);
      await this.settings.trail.flush();
      // Not before: a table that was shown as waiting, and is not queued after a crash, counts as done.
      const queued = loads.filter((load) => this.#queue.find(load) === load);
      this.#show(queued, 'waiting');
    });
    return tables.map(({ schema, name }) => ({ schema, name }));
  }

  /** Writes a batch of the stream. */
  pass(batch: ChangeBatch): Promise<void> {
    return this.#interleaver.pass(batch, async () => {
      for (const request of batch.reloads ?? []) this.#restart(request);
      for (const [table, moves] of findMovedRows(batch)) this.#noteMoves(table, moves);
      const kept = this.#queue.first ? this.#admit(batch) : batch;
      return this.#observer?.(kept) ?? kept;
    });
  }

  /** Works through the queue until the signal aborts. */
  async run(): Promise<void> {
    const { source, streamWriter, signal } = this.settings;
    while (!signal.aborted) {
      const reader = this.#queue.first && (await source.openTableReader?.());
      streamWriter.reportsAllProgress = reader !== undefined;
      if (!reader) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        continue;
      }
      try {
        let hasLoaded = false;
        for (let load = this.#queue.first; load; load = this.#queue.first) {
          await this.#loadTable(load, reader);
          hasLoaded ||= !load.isRefill;
        }
        if (hasLoaded) this.settings.report('INFO', 'The load is complete.');
      } finally {
        await reader.close();
      }
    }
  }

  async #listTables(): Promise<ListedTable[]> {
    const reader = await this.settings.source.openTableReader?.();
    return reader ? reader.listTables().finally(() => reader.close()) : [];
  }

  #enqueue(tables: readonly ListedTable[], replaces: boolean): TableLoad[] {
    const loads = tables.map((table) => this.#queue.add(table, replaces));
    this.#wake?.();
    return loads;
  }

  #restart({ table, reason, isNew }: ReloadRequest): void {
    const name = qualifiedName(table);
    if (isNew) this.settings.report('INFO', `${name} is loaded, because ${reason}.`);
    else this.settings.report('WARNING', `${name} is loaded again, because ${reason}.`);
    const replaces = !isNew || this.#queue.find(table) !== undefined;
    this.#show(this.#enqueue([{ ...table, estimatedRows: 0 }], replaces), 'waiting');
  }

  /**
   * Leaves out the changes to a keyless table that waits for its first load, or for one that was cut off.
   * Targets lack the rows that they change, and the load will read their outcome.
   */
  #admit(batch: ChangeBatch): ChangeBatch {
    const isLeftOut = batch.tables.map((table) => {
      const load = this.#queue.find(table);
      const isBeingRead = load === this.#queue.first && this.#observer !== undefined;
      if (load?.isPartial && !isBeingRead && table.key.length === 0) return true;
      if (!load || load.isInTrail) return false;
      if (table.key.length === 0) return true;
      load.isInTrail = true;
      this.#queue.changed(load);
      return false;
    });
    if (!isLeftOut.includes(true)) return batch;
    return this.#rewriter.rewrite(batch, (change) => {
      if (!isLeftOut[change.tableIndex] || change.operation === TRUNCATE)
        this.#rewriter.copyRow(change, change.table);
    });
  }

  #noteMoves(table: Table, moves: readonly Move[]): void {
    if (!this.settings.source.openTableReader) return;
    const load = this.#queue.find(table) ?? this.#queue.addRefill(table, keyColumns(table), []);
    const { cursor } = load;
    if (cursor) {
      noteMovedRows(moves, cursor);
      this.#queue.changed(load);
      this.#wake?.();
    }
    const isReadWhole = !cursor && load === this.#queue.first && this.#observer !== undefined;
    if (isReadWhole || (cursor && cursor.rereads.length + cursor.refills.length > MAX_REREADS))
      this.#restart({ table, reason: 'its rows moved to other keys without all their values' });
  }

  async #loadTable(load: TableLoad, reader: TableReader): Promise<void> {
    const { report, isSelected } = this.settings;
    const name = qualifiedName(load);
    try {
      const described = isSelected(load) ? await reader.describe(load) : undefined;
      if (!described) {
        report('WARNING', `${name} is not loaded: it is gone, or no longer selected.`);
        this.#queue.remove(load);
      } else {
        const { table, estimatedRows, isWhole, keyOrder } = described;
        load.estimatedRows = estimatedRows;
        if (!load.isRefill)
          report('INFO', `Loading ${name}${load.cursor ? ` from row ${load.rowsDone + 1}` : ''}.`);
        const run = this.#runOf(load, table, reader);
        await (table.key.length > 0 && !isWhole ? loadKeyed(run, keyOrder) : loadKeyless(run));
        if (!load.isRefill) report('INFO', `Loaded ${load.rowsDone} rows of ${name}.`);
      }
      const next = this.#queue.find(load);
      if (!next || next.isRefill) this.#show([load], described ? 'done' : 'skipped');
    } catch (error) {
      if (!(error instanceof LoadOutdated)) throw error;
      if (this.#queue.find(load) === load)
        await sleep(ALTERED_PAUSE_MS, undefined, { signal: this.settings.signal });
    } finally {
      this.#observer = undefined;
    }
  }

  #runOf(load: TableLoad, table: Table, reader: TableReader): LoadRun {
    const { workDirectory, signal } = this.settings;
    const interleaver = this.#interleaver;
    const rows = this.#rows;
    const isCurrent = (): boolean => this.#queue.find(load) === load;
    return {
      load,
      table,
      reader,
      rows,
      workDirectory,
      signal,
      between: async (action, mark) => {
        const outcome = await interleaver.between(
          async () => (isCurrent() ? { result: await action(interleaver.position) } : undefined),
          (position) => mark === undefined || !isCurrent() || reader.hasPassed(position, mark),
        );
        if (!outcome) throw new LoadOutdated();
        return outcome.result;
      },
      inject: (batch) => {
        this.#queue.changed(load);
        this.#show([load], 'loading');
        return interleaver.inject(batch);
      },
      finish: async () => {
        this.#observer = undefined;
        this.#queue.remove(load);
        if (load.cursor?.refills.length)
          this.#queue.addRefill(load, load.cursor.columns, load.cursor.refills);
        if (load.isRefill) return interleaver.inject((await rows.transaction(() => undefined)).batch);
        await interleaver.inject(await rows.bracket('end', table));
        // The table is about to be shown as done.
        await this.settings.trail.flush();
      },
      observe: (observer) => {
        this.#observer = observer;
      },
    };
  }

  #show(queued: readonly TableLoad[], state: LoadProgress['state']): void {
    const loads = queued.filter(({ isRefill }) => !isRefill);
    if (loads.length === 0) return;
    this.settings.onProgress(
      loads.map((load) => ({
        table: qualifiedName(load),
        state,
        rowsDone: load.rowsDone,
        estimatedRows: load.estimatedRows,
      })),
    );
  }
}
