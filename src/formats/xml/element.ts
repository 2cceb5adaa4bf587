import type { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { cellEnd, MAX_SHORT_CELL, NULL_CELL, valueStart } from '../../change/row.js';
import { appendBase64 } from '../base64.js';
import { Fragment } from '../fragment.js';
import { copyUntil, fourOf } from '../word-copy.js';
import { appendXmlText, classify, FITS_CDATA, LEAD_BYTE, UNWRITABLE } from './text.js';

const CDATA_ENDERS = fourOf('>'.charCodeAt(0));
const LEAD_BYTES = fourOf(LEAD_BYTE);

/** An element that holds one value, with the constant text after it. All columns of all tables share a few. */
export class XmlElement {
  readonly #cdataText: string;
  readonly #missing: Fragment;
  readonly #null: Fragment;
  readonly #start: Fragment;
  readonly #base64Start: Fragment;
  readonly #cdataStart: Fragment;
  readonly #cdataEnd: Fragment;
  readonly #end: Fragment;

  constructor(name: string, trail = '') {
    this.#cdataText = `<${name}><![CDATA[`;
    this.#missing = new Fragment(`<${name} missing='true'/>${trail}`);
    this.#null = new Fragment(`<${name} isNull='true'/>${trail}`);
    this.#start = new Fragment(`<${name}>`);
    this.#base64Start = new Fragment(`<${name} encoding='base64'>`);
    this.#cdataStart = new Fragment(this.#cdataText);
    this.#cdataEnd = new Fragment(`]]></${name}>${trail}`);
    this.#end = new Fragment(`</${name}>${trail}`);
  }

  /** `lead`, then the start that most values have. `appendCell` takes that back for the others. */
  opening(lead: string): Fragment {
    return new Fragment(lead + this.#cdataText);
  }

  /** Returns where the next cell starts. */
  appendCell(
    out: ByteWriter,
    opening: Fragment,
    isBinary: boolean,
    change: ChangeCursor,
    cell: number,
  ): number {
    const { bytes: source } = change;
    const length = source[cell];
    const end = cell + 1 + length;
    out.reserve(opening.length + length + this.#cdataEnd.length);
    const { view } = out;
    const to = opening.write(view, out.end);
    const isShortText = length <= MAX_SHORT_CELL && !isBinary && end + 4 <= source.length;
    if (isShortText && copyUntil(view, to, change.view, cell + 1, end, CDATA_ENDERS, LEAD_BYTES) >= end) {
      out.end = this.#cdataEnd.write(view, to + length);
      return end;
    }
    out.end = to - this.#cdataStart.length;
    if (length >= NULL_CELL) (length === NULL_CELL ? this.#null : this.#missing).append(out);
    else this.appendValue(out, source, valueStart(source, cell), cellEnd(source, cell), isBinary);
    return cellEnd(source, cell);
  }

  appendValue(out: ByteWriter, source: Buffer, start: number, end: number, isBinary = false): void {
    const verdict = isBinary ? UNWRITABLE : classify(source, start, end);
    if (verdict === FITS_CDATA) {
      this.#cdataStart.append(out);
      out.append(source.subarray(start, end));
      this.#cdataEnd.append(out);
    } else {
      (verdict === UNWRITABLE ? this.#base64Start : this.#start).append(out);
      (verdict === UNWRITABLE ? appendBase64 : appendXmlText)(out, source, start, end);
      this.#end.append(out);
    }
  }
}
