import {
  type Operation,
  RECORD_LENGTH_AT,
  ROW_BEFORE_LENGTH_AT,
  ROW_IMAGES_AT,
  ROW_NUMBER_AT,
  ROW_TABLE_AT,
  TRANSACTION_LABEL_AT,
  TRANSACTION_NUMBER_AT,
  TRANSACTION_RECORD,
  TRANSACTION_TIME_AT,
} from './batch.js';
import type { ChangeCursor } from './change-cursor.js';
import { RowWriter } from './row.js';
import type { Table } from './table.js';

/** Frames records, and collects the tables that they name. */
export class RecordWriter extends RowWriter {
  protected tables: Table[] = [];
  readonly #tableIndexes = new Map<Table, number>();
  #latestTable: Table | undefined;
  #latestTableIndex = 0;
  #rowStart = 0;

  protected writeTransaction(number: number, commitTimeUs: number, label: string): void {
    const start = this.end;
    this.reserve(TRANSACTION_LABEL_AT);
    this.bytes[start] = TRANSACTION_RECORD;
    this.view.setFloat64(start + TRANSACTION_NUMBER_AT, number, true);
    this.view.setFloat64(start + TRANSACTION_TIME_AT, commitTimeUs, true);
    this.end += TRANSACTION_LABEL_AT;
    this.appendText(label);
    this.view.setUint32(start + RECORD_LENGTH_AT, this.end - start, true);
  }

  protected startRecord(operation: Operation, table: Table, row: number): void {
    this.reserve(ROW_IMAGES_AT);
    const start = this.end;
    this.bytes[start] = operation;
    this.view.setUint16(start + ROW_TABLE_AT, this.indexOf(table), true);
    this.view.setUint32(start + ROW_NUMBER_AT, row, true);
    this.view.setUint32(start + ROW_BEFORE_LENGTH_AT, 0, true);
    this.#rowStart = start;
    this.end = start + ROW_IMAGES_AT;
  }

  /** Marks the cells written so far as the before image. Updates and deletes have one. */
  endBeforeImage(): void {
    const start = this.#rowStart;
    this.view.setUint32(start + ROW_BEFORE_LENGTH_AT, this.end - start - ROW_IMAGES_AT, true);
  }

  endRow(): void {
    this.view.setUint32(this.#rowStart + RECORD_LENGTH_AT, this.end - this.#rowStart, true);
  }

  /** Ends the row with the images of `change`. */
  copyImages(change: ChangeCursor): void {
    this.copy(change.bytes, change.view, change.beforeStart, change.afterStart);
    this.endBeforeImage();
    this.copy(change.bytes, change.view, change.afterStart, change.end);
    this.endRow();
  }

  protected indexOf(table: Table): number {
    if (table !== this.#latestTable) {
      const index = this.#tableIndexes.get(table) ?? this.tables.push(table) - 1;
      this.#tableIndexes.set(table, index);
      this.#latestTable = table;
      this.#latestTableIndex = index;
    }
    return this.#latestTableIndex;
  }

  /** All but the first `kept`. */
  protected forgetTables(kept = 0): void {
    for (let index = kept; index < this.tables.length; index++) this.#tableIndexes.delete(this.tables[index]);
    this.tables = this.tables.slice(0, kept);
    this.#latestTable = undefined;
  }
}
