import { DELETE, INSERT, UPDATE } from '../change/batch.js';
import type { ChangeCursor } from '../change/change-cursor.js';
import { Fault } from '../change/fault.js';
import { cellEnd, isSameCell, locateCells, NULL_CELL, UNSENT_CELL, valueStart } from '../change/row.js';
import { qualifiedName, type Table } from '../change/table.js';

/** Gives each column that an update did not send its old cell. True if the old row lacks one of them too. */
export function fillUnsent(bytes: Buffer, before: Uint32Array, after: Uint32Array): boolean {
  let isPartial = false;
  for (let column = 0; column < after.length; column++) {
    if (bytes[after[column]] !== UNSENT_CELL) continue;
    after[column] = before[column];
    isPartial ||= bytes[before[column]] === UNSENT_CELL;
  }
  return isPartial;
}

/** Finds the cells of one table's changes, for a target that holds each row under its key. */
export class RowImages {
  /** The offset of each column's cell in the row as it was. */
  readonly before: Uint32Array;
  /** The same for the row as it is now. A column that an update did not send has its old cell. */
  readonly after: Uint32Array;
  /** `after` has a column that was not sent. */
  isPartial = false;
  /** The row leaves its old key: it is deleted, or an update changes the key. */
  leavesKey = false;

  constructor(
    readonly table: Table,
    readonly key: readonly number[],
  ) {
    this.before = new Uint32Array(table.columns.length);
    this.after = new Uint32Array(table.columns.length);
  }

  locate(change: ChangeCursor): void {
    const { bytes, operation } = change;
    const { before, after, key } = this;
    if (operation !== INSERT) locateCells(bytes, change.beforeStart, before);
    if (operation !== DELETE) locateCells(bytes, change.afterStart, after);
    this.isPartial = operation === UPDATE && fillUnsent(bytes, before, after);
    this.leavesKey = operation === DELETE;
    for (let index = 0; index < key.length; index++) {
      const column = key[index];
      if (operation === UPDATE) {
        if (bytes[before[column]] === UNSENT_CELL) {
          // PostgreSQL sends no old key unless it changes. Any other column may have changed unseen.
          if (!this.table.key.includes(column)) throw this.#noKey(column);
          before[column] = after[column];
        }
        this.leavesKey ||= !isSameCell(bytes, before[column], after[column]);
      }
      if (bytes[(operation === DELETE ? before : after)[column]] === UNSENT_CELL) throw this.#noKey(column);
    }
  }

  /** Names the row in a message. */
  describe({ bytes, operation }: ChangeCursor): string {
    const cells = operation === DELETE ? this.before : this.after;
    const values = this.key.map((column) => {
      const { name, type } = this.table.columns[column];
      const cell = cells[column];
      const text = bytes.toString(
        type === 'binary' ? 'hex' : 'utf8',
        valueStart(bytes, cell),
        cellEnd(bytes, cell),
      );
      return `${name}=${bytes[cell] === NULL_CELL ? 'NULL' : text.slice(0, 100)}`;
    });
    return `${qualifiedName(this.table)} (${values.join(', ')})`;
  }

  #noKey(column: number): Fault {
    return new Fault(
      'KEY_NOT_SENT',
      `A change to ${qualifiedName(this.table)} lacks the key column ${this.table.columns[column].name}.`,
      "Key the target by the source's primary key, or have the source log whole rows.",
    );
  }
}

export function keylessFault(table: Table, otherwise = ''): Fault {
  return new Fault(
    'TABLE_KEYLESS',
    `${qualifiedName(table)} has no key, so its rows cannot be told apart at the target.`,
    `Name unique columns with KEYCOLS in the MAP statement${otherwise}.`,
  );
}
