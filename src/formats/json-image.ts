import type { ByteWriter } from '../change/byte-writer.js';
import type { ChangeCursor } from '../change/change-cursor.js';
import { LONG_CELL, LONG_CELL_HEADER_BYTES, NULL_CELL, UNSENT_CELL } from '../change/row.js';
import type { Column } from '../change/table.js';
import { appendBase64 } from './base64.js';
import { Fragment } from './fragment.js';
import { appendEscaped, copyPlain } from './json-string.js';

const TEXT = 0;
/** Numbers and booleans, which JSON takes without quotes. */
const BARE = 1;
const BINARY = 2;

export const BARE_TYPES = new Set(['boolean', 'integer', 'decimal', 'float', 'double']);
const NULL_WORD = Buffer.from('null').readInt32LE();
const [QUOTE, OPEN_BRACE, CLOSE_BRACE, DIGIT_0, DIGIT_9, LETTER_E] = Buffer.from('"{}09e');

/** Numbers end in a digit and booleans in `e`. NaN and the infinities, which need quotes, do not. */
function endsBareValue(byte: number): boolean {
  return (byte >= DIGIT_0 && byte <= DIGIT_9) || byte === LETTER_E;
}

function kindOf({ type }: Pick<Column, 'type'>, allStrings: boolean): number {
  if (type === 'binary') return BINARY;
  return BARE_TYPES.has(type) && !allStrings ? BARE : TEXT;
}

/** Makes an object of the members from `start` on. The brace takes the place of the first one's comma. */
export function closeObject(out: ByteWriter, start: number): void {
  out.reserve('{}'.length);
  out.bytes[start] = OPEN_BRACE;
  if (out.end === start) out.end++;
  out.bytes[out.end++] = CLOSE_BRACE;
}

/** Writes the row images of one table as JSON objects. Columns that were not sent are left out. */
export class JsonImage {
  readonly #names: Fragment[];
  readonly #kinds: Uint8Array;
  /** The most that an image grows by when no value needs escapes or Base64. */
  readonly #frameBytes: number;
  /** Cells with this mark or a higher one are left out. */
  readonly #omittedFrom: number;

  constructor(columns: readonly Pick<Column, 'name' | 'type'>[], allStrings: boolean, omitsNulls = false) {
    this.#omittedFrom = omitsNulls ? NULL_CELL : UNSENT_CELL;
    this.#names = columns.map(({ name }) => new Fragment(`,${JSON.stringify(name)}:`));
    this.#kinds = Uint8Array.from(columns, (column) => kindOf(column, allStrings));
    this.#frameBytes = this.#names.reduce((sum, name) => sum + name.length + 'null'.length, '{}'.length);
  }

  append(out: ByteWriter, change: ChangeCursor, imageStart: number, imageEnd: number): void {
    const objectStart = out.end;
    this.appendMembers(out, change, imageStart, imageEnd);
    closeObject(out, objectStart);
  }

  /** Each has a comma before it. */
  appendMembers(out: ByteWriter, change: ChangeCursor, imageStart: number, imageEnd: number): void {
    const { bytes: source, view: sourceView } = change;
    const names = this.#names;
    const kinds = this.#kinds;
    const omittedFrom = this.#omittedFrom;
    const lastWordStart = source.length - 4;
    out.reserve(this.#frameBytes + imageEnd - imageStart);
    let { bytes, view } = out;
    let to = out.end;
    for (let column = 0, cell = imageStart; column < names.length; column++) {
      const mark = source[cell];
      let start = cell + 1;
      if (mark >= omittedFrom) {
        cell = start;
        continue;
      }
      to = names[column].write(view, to);
      if (mark === NULL_CELL) {
        view.setInt32(to, NULL_WORD, true);
        to += 4;
        cell = start;
        continue;
      }
      let length = mark;
      if (mark === LONG_CELL) {
        length = sourceView.getInt32(start, true);
        start = cell + LONG_CELL_HEADER_BYTES;
      }
      cell = start + length;
      const kind = kinds[column];
      const bare = kind === BARE && length > 0 && endsBareValue(source[cell - 1]);
      if (!bare) bytes[to++] = QUOTE;
      if (kind !== BINARY && cell <= lastWordStart && copyPlain(view, to, sourceView, start, cell) >= cell) {
        to += length;
      } else {
        out.end = to;
        if (kind === BINARY) appendBase64(out, source, start, cell);
        else appendEscaped(out, source, start, cell, sourceView);
        out.reserve(this.#frameBytes + imageEnd - cell);
        ({ bytes, view, end: to } = out);
      }
      if (!bare) bytes[to++] = QUOTE;
    }
    out.end = to;
  }
}
