import { ByteWriter } from './byte-writer.js';

// A row image is one cell per column. A cell's first byte is its length, or one of these marks.
export const MAX_SHORT_CELL = 252;
/** A 32-bit little-endian length follows. Only for values longer than `MAX_SHORT_CELL`. */
export const LONG_CELL = 253;
export const NULL_CELL = 254;
/** The source did not send this column. That is not NULL. */
export const UNSENT_CELL = 255;
export const LONG_CELL_HEADER_BYTES = 5;

/** Where the value of the cell at `cell` starts. */
export function valueStart(bytes: Uint8Array, cell: number): number {
  return bytes[cell] === LONG_CELL ? cell + LONG_CELL_HEADER_BYTES : cell + 1;
}

/** Where the cell at `cell` ends, which is where the next one starts. */
export function cellEnd(bytes: Buffer, cell: number): number {
  const mark = bytes[cell];
  if (mark <= MAX_SHORT_CELL) return cell + 1 + mark;
  return mark === LONG_CELL ? cell + LONG_CELL_HEADER_BYTES + bytes.readUInt32LE(cell + 1) : cell + 1;
}

export function cellAt(bytes: Buffer, imageStart: number, column: number): number {
  let cell = imageStart;
  for (let skipped = 0; skipped < column; skipped++) cell = cellEnd(bytes, cell);
  return cell;
}

/** A cell starts with its length or mark, so one that differs in those is told apart before its end. */
export function isSameCell(bytes: Buffer, one: number, other: number): boolean {
  const length = cellEnd(bytes, one) - one;
  if (length > MAX_SHORT_CELL)
    return bytes.compare(bytes, other, cellEnd(bytes, other), one, one + length) === 0;
  for (let at = 0; at < length; at++) if (bytes[one + at] !== bytes[other + at]) return false;
  return true;
}

/** Fills `cells` with the offsets of an image's first `cells.length - 1` cells, and of their end. */
export function locateCells(bytes: Buffer, imageStart: number, cells: Uint32Array): void {
  cells[0] = imageStart;
  for (let index = 1; index < cells.length; index++) cells[index] = cellEnd(bytes, cells[index - 1]);
}

export class RowWriter extends ByteWriter {
  nullCell(): void {
    this.appendByte(NULL_CELL);
  }

  unsentCell(): void {
    this.appendByte(UNSENT_CELL);
  }

  /** A cell that holds `source[start, end)`. */
  copiedCell(source: Buffer, sourceView: DataView, start: number, end: number): void {
    const length = end - start;
    this.reserve(LONG_CELL_HEADER_BYTES);
    if (length <= MAX_SHORT_CELL) {
      this.bytes[this.end++] = length;
    } else {
      this.#writeLongHeader(this.end, length);
      this.end += LONG_CELL_HEADER_BYTES;
    }
    this.copy(source, sourceView, start, end);
  }

  textCell(text: string): void {
    const cell = this.openCell();
    this.appendText(text);
    this.closeCell(cell);
  }

  /** Starts a cell whose length is not yet known. Append its value, then call `closeCell`. */
  openCell(): number {
    this.reserve(1);
    return this.end++;
  }

  closeCell(cell: number): void {
    const length = this.end - cell - 1;
    if (length <= MAX_SHORT_CELL) {
      this.bytes[cell] = length;
      return;
    }
    this.reserve(LONG_CELL_HEADER_BYTES);
    this.bytes.copyWithin(cell + LONG_CELL_HEADER_BYTES, cell + 1, this.end);
    this.#writeLongHeader(cell, length);
    this.end += LONG_CELL_HEADER_BYTES - 1;
  }

  #writeLongHeader(cell: number, length: number): void {
    this.bytes[cell] = LONG_CELL;
    this.view.setUint32(cell + 1, length, true);
  }
}
