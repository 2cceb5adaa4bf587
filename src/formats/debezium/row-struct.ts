import { DELETE, UPDATE } from '../../change/batch.js';
import type { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { Fault } from '../../change/fault.js';
import { locateCells, MAX_SHORT_CELL, NULL_CELL, UNSENT_CELL, valueStart } from '../../change/row.js';
import { type Column, qualifiedName, type Table } from '../../change/table.js';
import { appendBytes, appendNull, appendString, QUOTE } from '../connect-values.js';
import { Fragment } from '../fragment.js';
import { copyPlain } from '../json-string.js';
import { type Encoding, field, type Schema, type TypeSetting } from './encoding.js';
import { encodingOf } from './types.js';

const [OPEN_BRACE, CLOSE_BRACE] = Buffer.from('{}');
const CONVERTED = -1;
const ZEROS: Record<string, string> = {
  string: '""',
  bytes: '""',
  boolean: 'false',
  array: '[]',
  float: '0.0',
  double: '0.0',
};

interface Member extends Encoding {
  readonly column: Column;
  readonly index: number;
  readonly label: Fragment;
  /** For a value that is copied as it is, the quotes on each side: 0 or 1. Else `CONVERTED`. */
  readonly quotes: number;
  /** What Debezium writes where it has no value: NULL, or the zero of a type that must have one. */
  readonly absent: string;
}

export interface RowSetting extends TypeSetting {
  /** A value that its type cannot hold is written as absent, and does not stop the group. */
  readonly skipsUnfit: boolean;
}

function zeroOf({ type, fields }: Schema): string {
  if (type !== 'struct') return ZEROS[type] ?? '0';
  const members = (fields as Schema[]).map(
    (each) => `"${each.field}":${each.optional ? 'null' : zeroOf(each)}`,
  );
  return `{${members}}`;
}

/** Some columns of a table, or all, as the struct that Debezium makes of them. */
export class RowStruct {
  readonly #table: Table;
  readonly #members: readonly Member[];
  readonly #skipsUnfit: boolean;
  /** What the names and punctuation take. */
  readonly #frameBytes: number;
  readonly #cells: Uint32Array;
  readonly #oldCells: Uint32Array;

  constructor(table: Table, indexes: readonly number[], setting: RowSetting) {
    this.#table = table;
    this.#skipsUnfit = setting.skipsUnfit;
    this.#members = indexes.map((index, place) => {
      const column = table.columns[index];
      const { schema, write, unavailable, zero } = encodingOf(column, setting);
      const label = new Fragment(`${place === 0 ? '{' : ','}${JSON.stringify(column.name)}:`);
      const absent = column.nullable ? 'null' : (zero ?? zeroOf(schema));
      const quotes = write === appendBytes ? 0 : write === appendString ? 1 : CONVERTED;
      return { schema, write, unavailable, column, index, label, quotes, absent };
    });
    this.#frameBytes = this.#members.reduce((sum, { label }) => sum + label.length + 2, 1);
    this.#cells = new Uint32Array(Math.max(-1, ...indexes) + 2);
    this.#oldCells = new Uint32Array(this.#cells.length);
  }

  get fields(): object[] {
    return this.#members.map(({ column, schema }) => field(column.name, schema, column.nullable));
  }

  appendBefore(out: ByteWriter, change: ChangeCursor): void {
    this.#append(out, change, change.beforeStart, true);
  }

  /** The row as the change leaves it, or for a delete as it was. */
  appendLatest(out: ByteWriter, change: ChangeCursor): void {
    this.#append(out, change, change.operation === DELETE ? change.beforeStart : change.afterStart, false);
  }

  #append(out: ByteWriter, change: ChangeCursor, imageStart: number, mayLack: boolean): void {
    const { bytes, view } = change;
    const members = this.#members;
    const cells = this.#cells;
    const lastWordStart = bytes.length - 4;
    locateCells(bytes, imageStart, cells);
    const room = this.#frameBytes + cells[cells.length - 1] - imageStart;
    out.reserve(room);
    let { bytes: target, view: targetView, end: to } = out;
    if (members.length === 0) target[to++] = OPEN_BRACE;
    for (let place = 0; place < members.length; place++) {
      const member = members[place];
      const cell = cells[member.index];
      const end = cells[member.index + 1];
      const { quotes } = member;
      to = member.label.write(targetView, to);
      const isShort = bytes[cell] <= MAX_SHORT_CELL && end <= lastWordStart;
      if (quotes !== CONVERTED && isShort && copyPlain(targetView, to + quotes, view, cell + 1, end) >= end) {
        if (quotes) target[to] = QUOTE;
        to += quotes + end - cell - 1;
        if (quotes) target[to++] = QUOTE;
        continue;
      }
      out.end = to;
      if (bytes[cell] !== UNSENT_CELL) this.#appendCell(out, bytes, cell, end, member);
      else if (mayLack) out.appendText(member.absent);
      else this.#appendUnsent(out, change, member);
      out.reserve(room);
      target = out.bytes;
      targetView = out.view;
      to = out.end;
    }
    target[to] = CLOSE_BRACE;
    out.end = to + 1;
  }

  #appendCell(out: ByteWriter, bytes: Buffer, cell: number, end: number, member: Member): void {
    const at = out.end;
    if (bytes[cell] === NULL_CELL) {
      appendNull(out);
    } else if (!member.write(out, bytes, valueStart(bytes, cell), end)) {
      out.end = at;
      const type = member.schema.name ?? member.schema.type;
      this.#skip(
        out,
        member,
        `has a value in ${member.column.name} that Debezium's type ${type} cannot hold`,
        'Choose another handling mode for its type, or leave the column out with COLSEXCEPT.',
      );
    }
  }

  #appendUnsent(out: ByteWriter, change: ChangeCursor, member: Member): void {
    const { bytes } = change;
    const isUpdate = change.operation === UPDATE;
    if (isUpdate) locateCells(bytes, change.beforeStart, this.#oldCells);
    const oldCell = this.#oldCells[member.index];
    if (isUpdate && bytes[oldCell] !== UNSENT_CELL)
      this.#appendCell(out, bytes, oldCell, this.#oldCells[member.index + 1], member);
    else if (member.unavailable && !this.#table.key.includes(member.index))
      out.appendText(member.unavailable);
    else {
      this.#skip(
        out,
        member,
        `lacks ${member.column.name}, for which no placeholder can stand`,
        'Have the source log whole rows: binlog_row_image=FULL, or REPLICA IDENTITY FULL.',
      );
    }
  }

  #skip(out: ByteWriter, { absent, index }: Member, problem: string, remedy: string): void {
    const isKey = this.#table.key.includes(index);
    if (isKey || !this.#skipsUnfit) {
      const otherwise =
        ' To send NULL instead, as Debezium does, set format.event.converting.failure.handling.mode=skip.';
      const message = `A change to ${qualifiedName(this.#table)} ${problem}.`;
      throw new Fault('DEBEZIUM_VALUE', message, remedy + (isKey ? '' : otherwise));
    }
    out.appendText(absent);
  }
}
