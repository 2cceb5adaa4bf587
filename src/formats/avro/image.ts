import type { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { Fault } from '../../change/fault.js';
import { LONG_CELL, LONG_CELL_HEADER_BYTES, NULL_CELL } from '../../change/row.js';
import { qualifiedName, type Table } from '../../change/table.js';
import { parseDouble } from '../decimals.js';
import { epochSeconds, fractionMicros } from '../epoch.js';
import { appendCount, appendDecimal, appendLong, MAX_LONG_BYTES, writeLength, writeLong } from './binary.js';
import { type TypeOptions, type WireType, wireType } from './types.js';

const BYTES = 0;
const LONG = 1;
const DOUBLE = 2;
const BOOLEAN = 3;
const LOGICAL = 4;
const KINDS: Partial<Record<WireType['type'], number>> = {
  text: BYTES,
  binary: BYTES,
  integer: LONG,
  double: DOUBLE,
  boolean: BOOLEAN,
};

// The branches of a union of null and one type.
export const NULL_BRANCH = 0;
export const VALUE_BRANCH = 2;
/** The most that a field is longer than its cell: a branch, a number and a flag. */
const FIELD_FRAME_BYTES = MAX_LONG_BYTES + 2;
const SHORT_VALUE_BYTES = 256;
const [LETTER_T] = Buffer.from('t');

/** Writes the row images of one table as Avro fields. */
export class AvroImage {
  readonly #table: Table;
  readonly #types: WireType[];
  readonly #kinds: Uint8Array;
  readonly #withFlags: boolean;

  /** `withFlags`: each column is followed by a boolean that says whether it is missing. */
  constructor(table: Table, options: TypeOptions, withFlags: boolean) {
    this.#table = table;
    this.#types = table.columns.map((column) => wireType(column, options));
    this.#kinds = Uint8Array.from(this.#types, ({ type }) => KINDS[type] ?? LOGICAL);
    this.#withFlags = withFlags;
  }

  append(out: ByteWriter, change: ChangeCursor, imageStart: number, imageEnd: number): void {
    const { bytes: source, view: sourceView } = change;
    const kinds = this.#kinds;
    const withFlags = this.#withFlags;
    const frameBytes = kinds.length * FIELD_FRAME_BYTES;
    const lastWordStart = source.length - 4;
    out.reserve(frameBytes + imageEnd - imageStart);
    let { bytes, view, end: to } = out;
    for (let column = 0, cell = imageStart; column < kinds.length; column++) {
      const mark = source[cell];
      if (mark >= NULL_CELL) {
        bytes[to++] = NULL_BRANCH;
        if (withFlags) bytes[to++] = mark === NULL_CELL ? 0 : 1;
        cell++;
        continue;
      }
      const length = mark === LONG_CELL ? sourceView.getInt32(cell + 1, true) : mark;
      const start = cell + (mark === LONG_CELL ? LONG_CELL_HEADER_BYTES : 1);
      cell = start + length;
      bytes[to++] = VALUE_BRANCH;
      const kind = kinds[column];
      if (kind === BYTES) {
        to = writeLength(bytes, to, length);
        if (length > SHORT_VALUE_BYTES || cell > lastWordStart) source.copy(bytes, to, start, cell);
        else
          for (let at = 0; at < length; at += 4)
            view.setInt32(to + at, sourceView.getInt32(start + at, true), true);
        to += length;
      } else if (kind === LONG) {
        to = writeLong(bytes, to, source, start, cell);
        if (to < 0) throw this.#unfit(column, 'treatAllColumnsAsStrings=true');
      } else if (kind === DOUBLE) {
        view.setFloat64(to, parseDouble(source, start, cell), true);
        to += 8;
      } else if (kind === BOOLEAN) {
        bytes[to++] = source[start] === LETTER_T ? 1 : 0;
      } else {
        out.end = to;
        this.#appendLogical(out, column, source, start, cell);
        out.reserve(frameBytes + imageEnd - cell);
        ({ bytes, view, end: to } = out);
      }
      if (withFlags) bytes[to++] = 0;
    }
    out.end = to;
  }

  #appendLogical(out: ByteWriter, column: number, source: Buffer, start: number, end: number): void {
    const { type, scale = 0 } = this.#types[column];
    if (type === 'decimal') {
      if (!appendDecimal(out, source, start, end, scale))
        throw this.#unfit(column, 'enableDecimalLogicalType=false');
      return;
    }
    const seconds = epochSeconds(source, start, end);
    const micros = type === 'date' ? 0 : fractionMicros(source, start, end);
    if (Number.isNaN(seconds + micros)) throw this.#unfit(column, 'enableTimestampLogicalType=false');
    if (type === 'date') appendCount(out, seconds / 86_400);
    else appendLong(out, seconds, micros);
  }

  #unfit(column: number, setting: string): Fault {
    return new Fault(
      'AVRO_VALUE',
      `${qualifiedName(this.#table)} has a value in ${this.#table.columns[column].name} that its Avro type cannot hold.`,
      `Set ${setting} to write it as a string, or convert it with COLMAP.`,
    );
  }
}
