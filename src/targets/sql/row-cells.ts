import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../../change/batch.js';
import type { ByteWriter } from '../../change/byte-writer.js';
import { isSameCell, locateCells, NULL_CELL, UNSENT_CELL } from '../../change/row.js';
import { fillUnsent } from '../row-images.js';
import type { Binding } from './binding.js';
import type { TargetColumn, TargetTable } from './schema/target-table.js';
import { heldColumns, markOf, type Rows } from './statement-writer.js';
import type { Window } from './window.js';

/** The row that holds the before image of the change at hand. */
export const BEFORE = 0;

/** Rows of one table, as the offsets of their cells. The first two hold the change at hand. */
export class RowCells implements Rows {
  readonly table: TargetTable;
  readonly width: number;
  readonly after: number;
  cells!: Uint32Array;
  #beforeCells!: Uint32Array;
  #afterCells!: Uint32Array;

  constructor(
    readonly binding: Binding,
    readonly records: ByteWriter,
  ) {
    this.table = binding.table;
    this.width = binding.table.source.columns.length;
    this.after = this.width;
    this.keepIn(new Uint32Array(2 * this.width));
  }

  protected keepIn(cells: Uint32Array): void {
    this.cells = cells;
    this.#beforeCells = cells.subarray(BEFORE, this.after);
    this.#afterCells = cells.subarray(this.after, this.after + this.width);
  }

  /** Makes the window's change the one at hand. */
  locate(window: Window, change: number): Operation {
    const operation = window.operation(change);
    if (operation === TRUNCATE) return operation;
    const { bytes } = this.records;
    const before = this.#beforeCells;
    const after = this.#afterCells;
    if (operation !== INSERT) locateCells(bytes, window.beforeStart(change), before);
    if (operation !== DELETE) locateCells(bytes, window.afterStart(change), after);
    if (operation !== UPDATE) return operation;
    fillUnsent(bytes, before, after);
    // PostgreSQL sends no old key unless it changes.
    const { key } = this.table;
    for (let index = 0; index < key.length; index++) {
      const { cell } = key[index];
      if (bytes[before[cell]] === UNSENT_CELL) before[cell] = after[cell];
    }
    return operation;
  }

  /** Takes the altered columns out of the before image. False if there are none, or no others. */
  forgetAltered(): boolean {
    const altered = this.table.columns.filter(({ wasAltered }) => wasAltered);
    if (altered.length === 0 || altered.length === this.table.columns.length) return false;
    for (const { cell } of altered) this.cells[BEFORE + cell] = this.records.end;
    this.records.appendByte(UNSENT_CELL);
    return true;
  }

  isWhole(row: number): boolean {
    const { writable } = this.binding;
    for (let index = 0; index < writable.length; index++)
      if (markOf(this, row, writable[index]) === UNSENT_CELL) return false;
    return true;
  }

  /** No part of its key is NULL or unsent. */
  hasKey(row: number): boolean {
    const { key } = this.table;
    for (let index = 0; index < key.length; index++)
      if (markOf(this, row, key[index]) >= NULL_CELL) return false;
    return key.length > 0;
  }

  isSame(a: number, b: number, columns: readonly TargetColumn[]): boolean {
    const { cells } = this;
    const { bytes } = this.records;
    for (let index = 0; index < columns.length; index++) {
      const { cell } = columns[index];
      if (!isSameCell(bytes, cells[a + cell], cells[b + cell])) return false;
    }
    return true;
  }

  sentColumns(row: number): TargetColumn[] {
    return this.binding.writable.filter((column) => markOf(this, row, column) !== UNSENT_CELL);
  }

  /** What an update of the row `before` has to set, to make it `after`. Never nothing. */
  changedColumns(before: number, after: number): TargetColumn[] {
    const sent = this.sentColumns(after);
    const held = heldColumns(this, after);
    const isFixed = (column: TargetColumn): boolean =>
      (held.includes(column) && markOf(this, before, column) === UNSENT_CELL) ||
      ((column.identity === 'always' || this.table.key.includes(column)) &&
        this.isSame(before, after, [column]));
    const changed = sent.filter((column) => !isFixed(column));
    return changed.length > 0 ? changed : sent;
  }
}
