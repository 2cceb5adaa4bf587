import { DELETE, INSERT, TRUNCATE, UPDATE } from '../../change/batch.js';
import { BatchRewriter } from '../../change/batch-rewriter.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { Fault } from '../../change/fault.js';
import { cellEnd, locateCells, NULL_CELL, UNSENT_CELL, valueStart } from '../../change/row.js';
import { qualifiedName, type Table } from '../../change/table.js';
import { TimestampWriter } from '../../formats/digits.js';
import { differsIn } from '../../formats/key-updates.js';
import { fillUnsent } from '../row-images.js';
import { storedType } from './ddl.js';
import { type Layout, META_COLUMNS, type Slot } from './layout.js';
import { columnOf, familyOf, type ValueCheck, valueCheck } from './types.js';

const [I, U, D, T, ZERO] = Buffer.from('IUDT0');
const [EPOCH_DIGITS, TRANSACTION_DIGITS, ROW_DIGITS] = [13, 16, 10];

const padded = (value: number, digits: number): string => String(value).padStart(digits, '0');

/** Fixed widths make ids sort as their changes do. The log's own also end in their writer's. */
export const changeId = ({ batch, transaction, row }: ChangeCursor): string =>
  `${padded(batch.last.epoch, EPOCH_DIGITS)}-${padded(transaction, TRANSACTION_DIGITS)}-${padded(row, ROW_DIGITS)}`;

function overwriteDigits(bytes: Buffer, end: number, digits: number, value: number): void {
  let at = end;
  for (let rest = value; rest > 0; rest = Math.floor(rest / 10)) bytes[--at] = ZERO + (rest % 10);
  while (at > end - digits) bytes[--at] = ZERO;
}

/** How the changes of one table definition become rows of its log. */
export class Binding {
  readonly logTable: Table;
  /** When one of these columns changes in a partial row, the extract follows up with the whole row. */
  readonly sourceKey: readonly number[];
  /** For each slot, the table's column that fills it, or -1. */
  readonly columnOfSlot: Int32Array;
  readonly checks: readonly (ValueCheck | undefined)[];
  readonly before: Uint32Array;
  readonly after: Uint32Array;
  /** For each column, its entry in `tg_unsent`. */
  readonly slotNames: readonly Buffer[];

  constructor(
    readonly table: Table,
    readonly layout: Layout,
    assigned: readonly Slot[],
  ) {
    // Bytes stay bytes: a format that holds them as text does the encoding.
    const columns = [...META_COLUMNS, ...layout.slots].map(({ name, type }) =>
      columnOf(name, type === 'binary' ? type : storedType(layout, type)),
    );
    this.logTable = { schema: table.schema, name: table.name, columns, key: [], origin: table.origin };
    this.sourceKey = table.key.filter((column) => !table.columns[column].isChosenKey);
    const places = new Map(assigned.map(({ name }, index) => [name, index]));
    this.columnOfSlot = Int32Array.from(layout.slots, ({ name }) => places.get(name) ?? -1);
    this.checks = layout.slots.map(({ type }) => valueCheck(type));
    this.slotNames = assigned.map(({ name }) => Buffer.from(`${name},`));
    this.before = new Uint32Array(table.columns.length);
    this.after = new Uint32Array(table.columns.length);
  }
}

/** Writes every change as inserts into its table's log, which any format for rows can then hold. */
export class LogRows extends BatchRewriter {
  readonly #idEnd: string;
  readonly #run: Buffer;
  readonly #time = new TimestampWriter(' ');
  /** The latest `tg_change`. Within an epoch, only its digits change. */
  #id = Buffer.alloc(0);
  #epoch = -1;

  /** `writer` tells apart the equal ids of two writers, and `run` the copies of one change. */
  constructor(writer: string, run: string) {
    super();
    this.#idEnd = `-${writer}`;
    this.#run = Buffer.from(run);
  }

  add(change: ChangeCursor, binding: Binding): void {
    const { operation, bytes } = change;
    const { before, after } = binding;
    if (operation === UPDATE || operation === DELETE) locateCells(bytes, change.beforeStart, before);
    if (operation === UPDATE || operation === INSERT) locateCells(bytes, change.afterStart, after);
    const isPartial = operation === UPDATE && fillUnsent(bytes, before, after);
    if (operation === TRUNCATE) this.#truncate(change, binding);
    else if (operation === INSERT) this.#row(change, binding, I, after);
    else if (operation === DELETE) this.#row(change, binding, D, before);
    else if (keepsKey(bytes, binding)) this.#row(change, binding, U, after);
    else {
      if (isPartial && losesColumns(bytes, binding)) throw rowMissing(binding.table);
      this.#row(change, binding, D, before);
      this.#row(change, binding, I, after);
    }
  }

  #truncate(change: ChangeCursor, binding: Binding): void {
    this.#start(change, binding, T);
    for (let cell = 0; cell <= binding.columnOfSlot.length; cell++) this.nullCell();
    this.endRow();
  }

  #row(change: ChangeCursor, binding: Binding, op: number, image: Uint32Array): void {
    const { bytes, view } = change;
    const { columnOfSlot, checks } = binding;
    this.#start(change, binding, op);
    if (lacksColumns(bytes, image)) this.#listUnsent(bytes, binding, image);
    else this.nullCell();
    for (let slot = 0; slot < columnOfSlot.length; slot++) {
      const column = columnOfSlot[slot];
      if (column < 0 || bytes[image[column]] >= NULL_CELL) {
        this.nullCell();
        continue;
      }
      const cell = image[column];
      const end = cellEnd(bytes, cell);
      if (checks[slot]?.(bytes, valueStart(bytes, cell), end) === false) throw misfit(change, binding, slot);
      this.copy(bytes, view, cell, end);
    }
    this.endRow();
  }

  #start(change: ChangeCursor, { logTable }: Binding, op: number): void {
    const { epoch } = change.batch.last;
    if (epoch !== this.#epoch) this.#id = Buffer.from(changeId(change) + this.#idEnd);
    this.#epoch = epoch;
    const id = this.#id;
    const rowEnd = id.length - this.#idEnd.length;
    overwriteDigits(id, rowEnd - ROW_DIGITS - 1, TRANSACTION_DIGITS, change.transaction);
    overwriteDigits(id, rowEnd, ROW_DIGITS, change.row);
    this.startRow(change, logTable, INSERT);
    this.appendByte(1);
    this.appendByte(op);

    const time = this.openCell();
    this.reserve(TimestampWriter.MAX_BYTES);
    this.end = this.#time.write(this.view, this.end, change.commitTimeUs);
    this.closeCell(time);

    this.appendByte(id.length);
    this.append(id);
    this.appendByte(this.#run.length);
    this.append(this.#run);
  }

  #listUnsent(bytes: Buffer, { table, slotNames }: Binding, image: Uint32Array): void {
    const cell = this.openCell();
    this.appendText(',');
    for (let column = 0; column < slotNames.length; column++) {
      if (bytes[image[column]] !== UNSENT_CELL) continue;
      if (table.key.includes(column)) throw keyMissing(table, column);
      this.append(slotNames[column]);
    }
    this.closeCell(cell);
  }
}

function lacksColumns(bytes: Buffer, image: Uint32Array): boolean {
  for (let column = 0; column < image.length; column++) if (bytes[image[column]] === UNSENT_CELL) return true;
  return false;
}

/** A row without a key is known only by its values, so every update changes which row it is. */
function keepsKey(bytes: Buffer, { table: { key }, before, after }: Binding): boolean {
  return key.length > 0 && !differsIn(bytes, key, before, after);
}

/** The view of a table without a key refuses partial rows by itself. */
function losesColumns(bytes: Buffer, { table, sourceKey, before, after }: Binding): boolean {
  return table.key.length > 0 && !differsIn(bytes, sourceKey, before, after);
}

function rowMissing(table: Table): Fault {
  return new Fault(
    'KEY_UPDATE',
    `An update changes the KEYCOLS key of a row of ${qualifiedName(table)} and lacks other columns, which the view would show as NULL.`,
    'Remove KEYCOLS and reload the table. To keep it, first have the source log whole rows.',
  );
}

function keyMissing(table: Table, column: number): Fault {
  return new Fault(
    'HIVE_KEY_MISSING',
    `A change to ${qualifiedName(table)} lacks its key column ${table.columns[column].name}.`,
    'Have the source log that column in every change, or name other columns in KEYCOLS.',
  );
}

function misfit(change: ChangeCursor, { table, layout }: Binding, slot: number): Fault {
  const { source, type } = layout.slots[slot];
  return new Fault(
    'HIVE_VALUE_DOES_NOT_FIT',
    `Row ${change.row} of transaction ${change.transaction} has a value in ${qualifiedName(table)}.${source} that Hive's ${type} cannot hold.`,
    `Set hiveTextTypes=${familyOf(type)} to keep such columns as text, or convert the value with COLMAP.`,
  );
}
