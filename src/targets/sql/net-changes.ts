import { DELETE, INSERT, type Operation, UPDATE } from '../../change/batch.js';
import type { ByteWriter } from '../../change/byte-writer.js';
import { cellEnd, UNSENT_CELL } from '../../change/row.js';
import { type Binding, hasOtherUniqueKey } from './binding.js';
import { BEFORE, RowCells } from './row-cells.js';
import { heldColumns, type StatementWriter } from './statement-writer.js';

const FIRST_SLOTS = 64;
/** The rows before it hold the change at hand. */
const FIRST_ENTRY = 2;

/** Gathers one table's changes into the net change of each key, and writes those as sets. */
export class NetChanges extends RowCells {
  /** A row may meet its key in a target that would not refuse it, so it has to look first. */
  readonly looksFirst: boolean;
  /** Rows are put in place whatever the target holds. */
  readonly #overwrites: boolean;
  /** An update that is too partial to make its row may miss it: the load will bring the row. */
  readonly #skipsMissing: boolean;
  /** Rows may trade unique values, which works in a set only if all leave before any comes back. */
  readonly #replaces: boolean;
  /** A hash table of entries by key. 0 is free. */
  #slots = new Int32Array(FIRST_SLOTS);
  #entries = FIRST_ENTRY;
  /** By entry: the first operation on the key, which says what the target must hold. */
  readonly #first: Operation[] = [INSERT, INSERT];
  /** By entry: the operation that leaves the row as it ends up. */
  readonly #net: Operation[] = [INSERT, INSERT];

  constructor(
    binding: Binding,
    records: ByteWriter,
    isLoading: boolean,
    private readonly writer: StatementWriter,
  ) {
    super(binding, records);
    const { table, conflicts, isReplaceable, writable } = binding;
    const isLenient = isLoading || conflicts.handleCollisions === true;
    this.#overwrites = isLenient && isReplaceable && table.key.length > 0;
    this.#skipsMissing = isLoading;
    this.looksFirst =
      (isLenient || conflicts.overrideDuplicates === true) && table.key.length > 0 && !table.keyIsUnique;
    // PostgreSQL lets no update assign such a column.
    const hasIdentity = writable.some(
      (column) => column.identity === 'always' && !table.key.includes(column),
    );
    this.#replaces = isReplaceable && (hasOtherUniqueKey(table) || hasIdentity);
  }

  /** Takes the change at hand. False if it cannot be part of a set. */
  add(operation: Operation): boolean {
    const { after, table } = this;
    if (table.key.length === 0) {
      if (operation === INSERT) this.#append(INSERT, after);
      return operation === INSERT;
    }
    if (operation !== INSERT && !this.hasKey(BEFORE)) return false;
    if (operation !== DELETE && !this.hasKey(after)) return false;
    if (operation !== UPDATE || this.isSame(BEFORE, after, table.key)) {
      this.#merge(operation, operation === DELETE ? BEFORE : after);
      return true;
    }
    if (!this.binding.isReplaceable || !this.isWhole(after)) return false;
    this.#merge(DELETE, BEFORE);
    this.#merge(INSERT, after);
    return true;
  }

  /** Writes deletes, updates and inserts, in that order, and starts afresh. */
  flush(): void {
    if (this.#entries === FIRST_ENTRY) return;
    const { writer, width } = this;
    const [dropped, present, absent, updated, inserted]: number[][] = [[], [], [], [], []];
    for (let entry = FIRST_ENTRY; entry < this.#entries; entry++) {
      const row = entry * width;
      const isNew = this.#first[entry] === INSERT;
      let net = this.#net[entry];
      if (net === UPDATE && (this.#overwrites || this.#replaces) && this.isWhole(row)) net = INSERT;
      if (net === UPDATE) updated.push(row);
      else if (this.#overwrites && (net === DELETE || this.isWhole(row))) dropped.push(row);
      else if (!isNew) present.push(row);
      // A row that came and went would have been a duplicate of one that is there.
      else if (net === DELETE || this.looksFirst) absent.push(row);
      if (net === INSERT) inserted.push(row);
    }
    if (dropped.length > 0) writer.deleteAll(this, dropped, undefined);
    if (present.length > 0) writer.deleteAll(this, present, 1);
    if (absent.length > 0) writer.deleteAll(this, absent, 0);
    for (const list of this.#bySentColumns(updated)) {
      const [row] = list;
      // With held columns, an update also misses a row that is there.
      const mayMiss = this.#skipsMissing && !this.isWhole(row) && heldColumns(this, row).length === 0;
      writer.updateAll(this, list, this.changedColumns(row, row), !mayMiss);
    }
    for (const list of this.#bySentColumns(inserted)) writer.insertAll(this, list, this.sentColumns(list[0]));
    this.#entries = FIRST_ENTRY;
    this.#slots = new Int32Array(FIRST_SLOTS);
  }

  #merge(operation: Operation, row: number): void {
    const slot = this.#find(row);
    const entry = this.#slots[slot];
    if (entry === 0) {
      this.#slots[slot] = this.#append(operation, row);
      if (2 * this.#entries > this.#slots.length) this.#rehash();
      return;
    }
    const follows = (operation === INSERT) === (this.#net[entry] === DELETE);
    if (
      !follows &&
      !(this.#overwrites && operation !== UPDATE && (operation === DELETE || this.isWhole(row)))
    ) {
      // The server is to find that these two do not fit together.
      this.flush();
      this.#merge(operation, row);
      return;
    }
    if (operation !== UPDATE) this.#net[entry] = operation;
    const { cells, width } = this;
    const { bytes } = this.records;
    for (let cell = 0; cell < width; cell++) {
      const offset = cells[row + cell];
      if (operation !== UPDATE || bytes[offset] !== UNSENT_CELL) cells[entry * width + cell] = offset;
    }
  }

  #append(operation: Operation, row: number): number {
    const { width } = this;
    const entry = this.#entries++;
    if (this.#entries * width > this.cells.length) {
      const grown = new Uint32Array(4 * this.cells.length);
      grown.set(this.cells);
      this.keepIn(grown);
    }
    const { cells } = this;
    for (let cell = 0; cell < width; cell++) cells[entry * width + cell] = cells[row + cell];
    this.#first[entry] = operation;
    this.#net[entry] = operation;
    return entry;
  }

  /** The slot of the row's key, or the free one where it belongs. */
  #find(row: number): number {
    const { bytes } = this.records;
    const { key } = this.table;
    const slots = this.#slots;
    let hash = 0x811c9dc5 | 0;
    for (let index = 0; index < key.length; index++) {
      const start = this.cells[row + key[index].cell];
      for (let at = start, end = cellEnd(bytes, start); at < end; at++)
        hash = Math.imul(hash ^ bytes[at], 0x01000193);
    }
    let slot = (hash ^ (hash >>> 15)) & (slots.length - 1);
    while (slots[slot] !== 0 && !this.isSame(row, slots[slot] * this.width, key))
      slot = (slot + 1) & (slots.length - 1);
    return slot;
  }

  #rehash(): void {
    this.#slots = new Int32Array(8 * this.#slots.length);
    for (let entry = FIRST_ENTRY; entry < this.#entries; entry++)
      this.#slots[this.#find(entry * this.width)] = entry;
  }

  #bySentColumns(rows: readonly number[]): Iterable<number[]> {
    const lists = new Map<string, number[]>();
    for (const row of rows) {
      const shape = this.isWhole(row) ? '' : `${this.sentColumns(row).map(({ cell }) => cell)}.`;
      const list = lists.get(shape);
      if (list) list.push(row);
      else lists.set(shape, [row]);
    }
    return lists.values();
  }
}
