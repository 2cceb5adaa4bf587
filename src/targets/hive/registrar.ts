import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeFault, type Fault, PassingFault, toFault } from '../../change/fault.js';
import type { Store } from '../files/stores/store.js';
import type { TargetRequest } from '../target.js';
import { catchUp, checkOwn, describe, tableDiffers } from './catalog.js';
import { addColumns, addPartitions, createTable, findPartitions, logColumns } from './ddl.js';
import type { Layout } from './layout.js';
import { LayoutStore } from './layout-store.js';
import type { HiveSession } from './session.js';

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 10_000;
const PARTITIONS_AT_ONCE = 100;

/** What Hive has been told of one table, and what is left to tell. */
interface Entry {
  readonly layouts: LayoutStore;
  /** The files that make the next run check this table, should this one not get to the end. */
  readonly marks: string[];
  isMarked: boolean;
  revision: number;
  /** Its folder may hold partitions that nobody has registered. */
  needsSearch: boolean;
  readonly registered: Set<string>;
  readonly waiting: Set<string>;
}

const hasWork = ({ layouts, revision, needsSearch, waiting }: Entry): boolean =>
  revision < layouts.history.length || needsSearch || waiting.size > 0;

/** Tells HiveServer2 of tables and partitions in the background: no file ever waits for it. */
export class Registrar {
  /** What Hive has refused. Nothing more is tried. */
  refusal: Fault | undefined;
  readonly #entries = new Map<string, Entry>();
  readonly #closing = new AbortController();
  #working: Promise<void> | undefined;

  constructor(
    private readonly session: HiveSession,
    private readonly store: Store,
    private readonly marksFolder: string,
    private readonly request: TargetRequest,
  ) {}

  /** Takes up the tables of runs that did not finish. Their last files must be in view. */
  async recover(): Promise<void> {
    await this.store.makeFolder(this.marksFolder);
    for (const name of await this.store.list(this.marksFolder)) {
      const mark = join(this.marksFolder, name);
      const folder = name.startsWith('.') ? undefined : await this.store.read(mark);
      if (!folder) continue;
      const entry = this.#entryOf(`${folder}`);
      await entry.layouts.refresh();
      entry.marks.push(mark);
      entry.needsSearch = entry.layouts.history.length > 0;
    }
    this.#wake();
  }

  /** Before any file of the table's latest layout is written. */
  async admit({ folder, history }: LayoutStore): Promise<void> {
    const entry = this.#entryOf(folder);
    // A mark of its own, since a fenced run may still remove those that it made.
    if (!entry.isMarked) {
      const mark = join(this.marksFolder, randomUUID());
      await this.store.create(mark, folder);
      entry.marks.push(mark);
      entry.isMarked = true;
    }
    if (entry.layouts.history.length < history.length) await entry.layouts.refresh();
    this.#wake();
  }

  /** `partition` is a folder below the table's. */
  addPartition({ folder }: LayoutStore, partition: string): void {
    const { registered, waiting } = this.#entryOf(folder);
    if (registered.has(partition)) return;
    waiting.add(partition);
    this.#wake();
  }

  /** Finishes what it can without a retry. `isComplete`: it was told of every file that this run committed. */
  async close(isComplete: boolean): Promise<void> {
    this.#closing.abort();
    await this.#working;
    await this.session.close();
    if (!isComplete || this.request.signal.aborted) return;
    for (const entry of this.#entries.values()) {
      if (!hasWork(entry)) for (const mark of entry.marks.splice(0)) await this.store.remove(mark);
    }
  }

  #entryOf(folder: string): Entry {
    const entry = this.#entries.get(folder) ?? {
      layouts: new LayoutStore(this.store, folder),
      marks: [],
      isMarked: false,
      revision: 0,
      needsSearch: false,
      registered: new Set(),
      waiting: new Set(),
    };
    this.#entries.set(folder, entry);
    return entry;
  }

  #wake(): void {
    if (!this.#working && !this.refusal && [...this.#entries.values()].some(hasWork))
      this.#working = this.#work();
  }

  async #work(): Promise<void> {
    const { report, signal } = this.request;
    let failure: string | undefined;
    for (let waitMs = FIRST_WAIT_MS; ; ) {
      const due = [...this.#entries.values()].filter(hasWork);
      if (due.length === 0) break;
      const fault = await this.#registerAll(due);
      if (signal.aborted) break;
      if (!fault) continue;
      if (!(fault instanceof PassingFault)) {
        this.refusal = fault;
        report('ERROR', describeFault(fault));
        break;
      }
      if (fault.code !== failure)
        report('WARNING', `Files are written, but Hive is not yet told. ${describeFault(fault)}`);
      failure = fault.code;
      if (this.#closing.signal.aborted) break;
      await sleep(waitMs, undefined, { signal: this.#closing.signal }).catch(() => undefined);
      waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS);
    }
    if (failure && ![...this.#entries.values()].some(hasWork))
      report('INFO', 'Hive has caught up with the files.');
    this.#working = undefined;
  }

  /** One table's trouble does not hold up the others. */
  async #registerAll(entries: readonly Entry[]): Promise<Fault | undefined> {
    let fault: Fault | undefined;
    for (const entry of entries) {
      const own = await this.#register(entry).then(() => undefined, toFault);
      if (!own) continue;
      // Whatever went wrong may have taken the table with it.
      entry.revision = 0;
      if (own.code === 'HIVE_UNREACHABLE' || own.code === 'HIVE_LOGIN') return own;
      if (!fault || fault instanceof PassingFault) fault = own;
    }
    return fault;
  }

  async #register(entry: Entry): Promise<void> {
    const { layouts, registered, waiting } = entry;
    if (entry.revision < layouts.history.length) {
      const revision = layouts.history.length;
      await catchUp(this.session, layouts, (layout) => this.#updateTable(entry, layout));
      entry.revision = revision;
    }
    const { latest } = layouts;
    if (entry.needsSearch && latest.partitions.length > 0) await this.session.query(findPartitions(latest));
    entry.needsSearch = false;
    const partitions = [...waiting].slice(0, PARTITIONS_AT_ONCE);
    if (partitions.length === 0) return;
    await this.session.query(addPartitions(latest, partitions));
    // Only the latest are likely to get more files.
    if (registered.size > PARTITIONS_AT_ONCE) registered.clear();
    for (const partition of partitions) {
      waiting.delete(partition);
      registered.add(partition);
    }
  }

  async #updateTable(entry: Entry, layout: Layout): Promise<boolean> {
    const { session } = this;
    let table = await describe(session, layout.source);
    if (!table) {
      entry.needsSearch = true;
      await session.query(createTable(layout));
      table = await describe(session, layout.source);
    }
    if (!table)
      throw new PassingFault('HIVE_FAILED', 'A table was dropped as it was made.', 'None is needed.');
    checkOwn(table, layout);
    const wanted = logColumns(layout);
    const odd = table.columns.find(
      ({ name, type }, index) =>
        index < wanted.length && (name !== wanted[index].name || type !== wanted[index].type),
    );
    if (odd)
      throw tableDiffers(
        layout.source,
        '',
        `has the column ${odd.name} ${odd.type}, where its files have another`,
      );
    const missing = wanted.slice(table.columns.length);
    if (missing.length > 0) await session.query(addColumns(layout, missing, layout.partitions.length > 0));
    return true;
  }
}
