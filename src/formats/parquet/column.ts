import { ByteWriter } from '../../change/byte-writer.js';
import { parseDouble } from '../decimals.js';
import { epochSeconds, fractionMicros } from '../epoch.js';
import { fitsWords, parseScaled, words, writeMicros } from './numbers.js';
import { appendVarint } from './thrift.js';
import { decimalLength, integerBytes, type ParquetField } from './types.js';

export const MAX_PAGE_ROWS = 20_000;

const [BYTES, INT32, INT64, DECIMAL, STAMP, TIMESTAMP, DATE, FLOAT, DOUBLE, BOOLEAN] = Array(10).keys();
const KINDS: Record<ParquetField['type'], number> = {
  text: BYTES,
  binary: BYTES,
  int32: INT32,
  int64: INT64,
  decimal: DECIMAL,
  stamp: STAMP,
  timestamp: TIMESTAMP,
  timestamptz: TIMESTAMP,
  date: DATE,
  float: FLOAT,
  double: DOUBLE,
  boolean: BOOLEAN,
};
const MAX_FIXED_BYTES = 16;
const INT64_DIGITS = 19;
const [LETTER_T, LETTER_N] = Buffer.from('tN');
const LEVELS_LENGTH_BYTES = 4;
const levels = new ByteWriter();

function packedBits(flags: Buffer): Buffer {
  const bits = Buffer.alloc(Math.ceil(flags.length / 8));
  for (let index = 0; index < flags.length; index++) bits[index >> 3] |= flags[index] << (index & 7);
  return bits;
}

/** Gathers one column of a row group, a page at a time, in Parquet's plain encoding. */
export class ColumnWriter {
  nullCount = 0;
  /** The least and greatest value as they are stored, for a column of whole numbers. */
  min: Buffer | undefined;
  max: Buffer | undefined;
  readonly #kind: number;
  readonly #integerBytes: number;
  readonly #precision: number;
  readonly #scale: number;
  readonly #decimalLength: number;
  readonly #values: ByteWriter;
  #nullRows: number[] = [];

  constructor(
    readonly field: ParquetField,
    expectedBytes: number,
  ) {
    this.#values = new ByteWriter(expectedBytes);
    this.#kind = KINDS[field.type];
    this.#integerBytes = integerBytes(field);
    this.#precision = field.precision ?? 0;
    this.#scale = field.scale ?? 0;
    this.#decimalLength = decimalLength(this.#precision);
  }

  /** `row` counts from the start of the page. */
  addNull(row: number): void {
    this.#nullRows.push(row);
  }

  /** Adds the value in `source[start, end)`. False if the column's type cannot hold it exactly. */
  add(source: Buffer, sourceView: DataView, start: number, end: number): boolean {
    const values = this.#values;
    values.reserve(MAX_FIXED_BYTES);
    const { view, end: at } = values;
    const kind = this.#kind;
    if (kind === BYTES) {
      view.setInt32(at, end - start, true);
      values.end = at + 4;
      values.copy(source, sourceView, start, end);
      return true;
    }
    values.end = at + this.#integerBytes;
    if (kind === INT32 || kind === INT64) {
      const isWhole = parseScaled(source, start, end, 0, INT64_DIGITS);
      view.setInt32(at, words[0], true);
      view.setInt32(at + 4, words[1], true);
      return isWhole && fitsWords(kind === INT32 ? 1 : 2);
    }
    if (kind === STAMP) {
      view.setInt32(at, sourceView.getInt32(start, true), true);
      view.setInt32(at + 4, sourceView.getInt32(start + 4, true), true);
      return true;
    }
    if (kind === TIMESTAMP || kind === DATE) {
      const seconds = epochSeconds(source, start, end);
      const micros = fractionMicros(source, start, end);
      if (kind === TIMESTAMP) writeMicros(view, at, seconds, micros);
      else view.setInt32(at, seconds / 86_400, true);
      return kind === TIMESTAMP ? !Number.isNaN(seconds + micros) : seconds % 86_400 === 0 && micros === 0;
    }
    return this.#addOther(source, start, end);
  }

  /** The body of a data page of `rows` rows: which of them have a value, then the values. */
  takePage(rows: number): Buffer {
    const values = this.#values.written();
    if (this.#integerBytes > 0 && values.length > 0) this.#widenRange();
    const page = Buffer.concat([
      this.#definitionLevels(rows),
      this.#kind === BOOLEAN ? packedBits(values) : values,
    ]);
    this.nullCount += this.#nullRows.length;
    this.#nullRows = [];
    this.#values.end = 0;
    return page;
  }

  #addOther(source: Buffer, start: number, end: number): boolean {
    const values = this.#values;
    const { bytes, view, end: at } = values;
    if (this.#kind === DECIMAL) {
      const fits = parseScaled(source, start, end, this.#scale, this.#precision);
      values.end += this.#decimalLength;
      for (let index = 0, to = values.end - 1; to >= at; index++, to--)
        bytes[to] = words[index >> 2] >> (index * 8);
      return fits;
    }
    if (this.#kind === BOOLEAN) {
      bytes[values.end++] = source[start] === LETTER_T ? 1 : 0;
      return true;
    }
    const value = parseDouble(source, start, end);
    if (this.#kind === FLOAT) view.setFloat32(at, value, true);
    else view.setFloat64(at, value, true);
    values.end += this.#kind === FLOAT ? 4 : 8;
    return !Number.isNaN(value) || source[start] === LETTER_N;
  }

  /** Their length, then one run where every row has a value, and else a bit for each row. Valid until the next call. */
  #definitionLevels(rows: number): Buffer {
    levels.end = LEVELS_LENGTH_BYTES;
    if (this.#nullRows.length === 0) {
      appendVarint(levels, rows << 1);
      levels.appendByte(1);
    } else {
      const length = Math.ceil(rows / 8);
      appendVarint(levels, (length << 1) | 1);
      levels.reserve(length);
      const { bytes, end: start } = levels;
      levels.end += length;
      bytes.fill(0xff, start, levels.end);
      for (const row of this.#nullRows) bytes[start + (row >> 3)] &= ~(1 << (row & 7));
    }
    levels.view.setInt32(0, levels.end - LEVELS_LENGTH_BYTES, true);
    return levels.written();
  }

  #widenRange(): void {
    const size = this.#integerBytes;
    const values = this.#values;
    const pageEnd = values.end;
    // The earlier pages' range takes part as two more values.
    for (const earlier of [this.min, this.max]) if (earlier) values.append(earlier);
    const { bytes, view, end } = values;
    const high = size - 4;
    let least = 0;
    let greatest = 0;
    for (let at = size; at < end; at += size) {
      const upper = view.getInt32(at + high, true);
      const lower = view.getUint32(at, true);
      if ((upper - view.getInt32(least + high, true) || lower - view.getUint32(least, true)) < 0) least = at;
      if ((upper - view.getInt32(greatest + high, true) || lower - view.getUint32(greatest, true)) > 0)
        greatest = at;
    }
    [this.min, this.max] = [least, greatest].map((at) => Buffer.from(bytes.subarray(at, at + size)));
    values.end = pageEnd;
  }
}
