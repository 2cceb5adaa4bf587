import { ByteWriter } from '../../change/byte-writer.js';
import { cellEnd, NULL_CELL, UNSENT_CELL, valueStart } from '../../change/row.js';
import { Rejection } from './database.js';
import type { TargetColumn, TargetTable } from './schema/target-table.js';

export interface Statement {
  readonly sql: string;
  readonly values?: readonly unknown[];
  /** What a COPY reads. */
  readonly data?: Buffer;
  /** The rows that it has to match. Absent: any number will do. */
  readonly expected?: number;
  /** It is an upsert, and only the rows that it found count as matched. */
  readonly countsDuplicates?: boolean;
}

/** Rows of one table. A row is the index in `cells` from which the offsets of its cells in `records` follow. */
export interface Rows {
  readonly table: TargetTable;
  readonly records: ByteWriter;
  readonly cells: Uint32Array;
}

/** Text, the value of a row's column, or without one the condition that finds the row. */
export type SqlPart = string | { readonly row: number; readonly column?: TargetColumn };

const STATEMENT_BYTES = 512 * 1024;
const STATEMENT_ROWS = 500;
/** SQLite binds no more. */
const STATEMENT_VALUES = 32_000;
const COMMA = 0x2c;
const OPEN = 0x28;
const CLOSE = 0x29;

export function markOf({ records, cells }: Rows, row: number, column: TargetColumn): number {
  return records.bytes[cells[row + column.cell]];
}

/** PostgreSQL lets no update assign these, so an update makes sure that they have the row's values already. */
export function heldColumns(rows: Rows, row: number): TargetColumn[] {
  const { columns, key } = rows.table;
  return columns.filter(
    (column) =>
      column.identity === 'always' &&
      key.length > 0 &&
      !key.includes(column) &&
      markOf(rows, row, column) < NULL_CELL,
  );
}

/** One cell's value as its target column takes it: `bytes[start, end)`, until the next `read`. */
export class Value {
  readonly #converted = new ByteWriter();
  bytes = this.#converted.bytes;
  view = this.#converted.view;
  start = 0;
  end = 0;

  /** False for NULL. */
  read({ records, cells }: Rows, row: number, column: TargetColumn): boolean {
    const { bytes, view } = records;
    const cell = cells[row + column.cell];
    if (bytes[cell] === NULL_CELL) {
      // Left to themselves, MySQL and SQLite would put a generated value in its place.
      if (!column.nullable) throw new Rejection('value', `${column.name} takes no NULL`, ['23502', '1048']);
      return false;
    }
    const start = valueStart(bytes, cell);
    const end = cellEnd(bytes, cell);
    const reason = column.check?.(bytes, start, end);
    if (reason !== undefined) throw new Rejection('value', `the value for ${column.name} ${reason}`);
    if (column.convert) {
      const converted = this.#converted;
      converted.end = 0;
      column.convert(converted, bytes, view, start, end);
      this.#set(converted, 0, converted.end);
    } else {
      this.#set(records, start, end);
    }
    return true;
  }

  #set({ bytes, view }: ByteWriter, start: number, end: number): void {
    this.bytes = bytes;
    this.view = view;
    this.start = start;
    this.end = end;
  }
}

/** Makes statements of rows in plain SQL. An engine says how values go in, and adds its quicker ways. */
export abstract class StatementWriter {
  protected readonly out = new ByteWriter(STATEMENT_BYTES);
  protected readonly value = new Value();
  protected values: unknown[] = [];
  #statements: Statement[] = [];

  /** Writes a literal or a placeholder. */
  protected abstract writeValue(rows: Rows, row: number, column: TargetColumn): void;
  /** Writes the condition that the column holds just this value, which is not NULL. */
  protected abstract writeEquals(rows: Rows, row: number, column: TargetColumn): void;
  /** The text round a condition that makes a statement take only one of its rows. */
  protected abstract limitToOne(table: TargetTable): readonly [string, string];

  /** The statements since the last call. */
  take(): Statement[] {
    const statements = this.#statements;
    this.#statements = [];
    this.values = [];
    this.out.discard();
    return statements;
  }

  add(statement: Statement): void {
    this.#statements.push(statement);
  }

  insertAll(rows: Rows, list: readonly number[], columns: readonly TargetColumn[]): void {
    this.writeInserts(rows, list, columns, (count) => this.finish(count));
  }

  /** Sets `columns` in the rows that have these keys. Unless `mustMatch`, a row may be missing. */
  updateAll(rows: Rows, list: readonly number[], columns: readonly TargetColumn[], mustMatch: boolean): void {
    for (const row of list) this.updateOne(rows, row, row, columns, mustMatch ? 1 : undefined);
  }

  /** `each` is how many rows each key has to match. */
  deleteAll(rows: Rows, list: readonly number[], each: 0 | 1 | undefined): void {
    const { out } = this;
    const { key, ownRows } = rows.table;
    const isListed = key.length === 1 && this.isPlainKey(rows.table, key[0]);
    for (let at = 0; at < list.length; ) {
      const first = at;
      out.appendText(`DELETE FROM ${ownRows} WHERE ${isListed ? `${key[0].sql} IN ` : ''}(`);
      for (; at < list.length && this.#hasRoom(at - first, 2 * key.length); at++) {
        if (isListed) {
          if (at > first) out.appendByte(COMMA);
          this.writeValue(rows, list[at], key[0]);
        } else {
          if (at > first) out.appendText(') OR (');
          this.#writeMatch(rows, list[at]);
        }
      }
      out.appendByte(CLOSE);
      this.finish(each && at - first);
    }
  }

  /** Gives the row that `before` describes the `columns` of `after`. */
  updateOne(rows: Rows, before: number, after: number, columns: readonly TargetColumn[], expected?: 1): void {
    const { out } = this;
    const { table } = rows;
    out.appendText(`UPDATE ${table.ownRows} SET `);
    columns.forEach((column, index) => {
      out.appendText(`${index > 0 ? ', ' : ''}${column.sql} = `);
      this.writeValue(rows, after, column);
    });
    // MySQL leaves a column with ON UPDATE alone only if it is assigned.
    const kept = table.columns.filter((column) => column.setOnUpdate && !columns.includes(column));
    for (const { sql } of kept) out.appendText(`, ${sql} = ${sql}`);
    this.#writeWhere(rows, before);
    for (const column of heldColumns(rows, after)) {
      if (columns.includes(column)) continue;
      out.appendText(' AND ');
      this.writeEquals(rows, after, column);
    }
    this.finish(expected);
  }

  deleteOne(rows: Rows, row: number, expected?: 0 | 1): void {
    this.out.appendText(`DELETE FROM ${rows.table.ownRows}`);
    this.#writeWhere(rows, row);
    this.finish(expected);
  }

  compose(rows: Rows, parts: readonly SqlPart[]): void {
    for (const part of parts) {
      if (typeof part === 'string') this.out.appendText(part);
      else if (part.column) this.writeValue(rows, part.row, part.column);
      else this.#writeMatch(rows, part.row);
    }
    this.finish(undefined);
  }

  /** Whether `=` on the column tells all its values apart. */
  protected isPlainKey(_table: TargetTable, { isLoose }: TargetColumn): boolean {
    return !isLoose;
  }

  /** Writes multi-row inserts, and calls `end` to finish each. */
  protected writeInserts(
    rows: Rows,
    list: readonly number[],
    columns: readonly TargetColumn[],
    end: (count: number) => void,
  ): void {
    const { out } = this;
    const head = `INSERT INTO ${rows.table.sql} (${columns.map(({ sql }) => sql)}) VALUES `;
    for (let at = 0; at < list.length; ) {
      const first = at;
      out.appendText(head);
      for (; at < list.length && this.#hasRoom(at - first, columns.length); at++) {
        if (at > first) out.appendByte(COMMA);
        for (let index = 0; index < columns.length; index++) {
          out.appendByte(index === 0 ? OPEN : COMMA);
          this.writeValue(rows, list[at], columns[index]);
        }
        out.appendByte(CLOSE);
      }
      end(at - first);
    }
  }

  protected finish(expected: number | undefined, countsDuplicates = false): void {
    this.add({ sql: this.out.written().toString(), values: this.values, expected, countsDuplicates });
    this.values = [];
    this.out.end = 0;
  }

  #hasRoom(count: number, width: number): boolean {
    return (
      count < STATEMENT_ROWS && (count + 1) * width <= STATEMENT_VALUES && this.out.end < STATEMENT_BYTES
    );
  }

  #writeWhere(rows: Rows, row: number): void {
    const [head, tail] = rows.table.key.length > 0 ? ['', ''] : this.limitToOne(rows.table);
    this.out.appendText(` WHERE ${head}`);
    this.#writeMatch(rows, row);
    this.out.appendText(tail);
  }

  /** Without a key, a row is known by all the values that the source sent. */
  #writeMatch(rows: Rows, row: number): void {
    const { key, columns } = rows.table;
    const isSent = (column: TargetColumn): boolean => markOf(rows, row, column) !== UNSENT_CELL;
    const matched = key.length > 0 ? key : columns.filter((column) => isSent(column) && !column.generated);
    if (matched.length === 0 || !matched.every(isSent))
      throw new Rejection('other', 'the source did not send the values that identify the row');
    matched.forEach((column, index) => {
      if (index > 0) this.out.appendText(' AND ');
      if (markOf(rows, row, column) === NULL_CELL) this.out.appendText(`${column.sql} IS NULL`);
      else this.writeEquals(rows, row, column);
    });
  }
}
