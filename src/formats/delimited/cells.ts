import { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { cellEnd, MAX_SHORT_CELL, NULL_CELL, valueStart } from '../../change/row.js';
import type { Column } from '../../change/table.js';
import { appendBase64 } from '../base64.js';
import { Fragment } from '../fragment.js';
import { BARE_TYPES } from '../json-image.js';
import type { TextWriter } from '../meta-text.js';
import { copyUntil, fourOf } from '../word-copy.js';
import { type Dialect, fieldWriter, specialBytes, wordMarkers } from './dialect.js';

/** Copied as it is, if nothing in it is special. */
const BARE = 0;
const QUOTED = 1;
const BINARY = 2;

/** Writes cells as fields. All tables share one. */
export class DelimitedCells {
  readonly #special: Uint8Array;
  readonly #writeField: TextWriter;
  readonly #nullText: Fragment;
  readonly #missingText: Fragment;
  /** A value that starts like a marker and is as long takes the careful way. Each is length * 256 + first byte. */
  readonly #nullShape: number;
  readonly #missingShape: number;
  readonly #escapes: number;
  readonly #delimiters: number;
  readonly #isQuoted: boolean;
  /** The fast copy looks for control characters and one delimiter. */
  readonly #copiesFast: boolean;
  readonly #base64 = new ByteWriter(64);

  constructor(dialect: Dialect) {
    this.#special = specialBytes([dialect.fieldDelimiter, dialect.lineDelimiter], dialect.quoted);
    this.#writeField = fieldWriter(dialect);
    this.#nullText = new Fragment(dialect.nullText);
    this.#missingText = new Fragment(dialect.missingText);
    const shapes = wordMarkers(dialect).map(
      (marker) => Buffer.byteLength(marker) * 256 + Buffer.from(marker)[0],
    );
    this.#nullShape = shapes[0] ?? -1;
    this.#missingShape = shapes[1] ?? -1;
    this.#escapes = fourOf((dialect.quoted ? '"' : '\\').charCodeAt(0));
    this.#delimiters = fourOf(Buffer.from(dialect.fieldDelimiter)[0]);
    this.#isQuoted = dialect.quoted;
    this.#copiesFast = dialect.lineDelimiter < ' ';
  }

  /** What `append` needs to know of each column. */
  kindsOf(columns: readonly Column[]): Uint8Array {
    return Uint8Array.from(columns, ({ type }) =>
      type === 'binary' ? BINARY : this.#isQuoted && !BARE_TYPES.has(type) ? QUOTED : BARE,
    );
  }

  /** Appends `lead` and the field for the cell at `cell`, and returns where the next cell starts. */
  append(out: ByteWriter, lead: Fragment, change: ChangeCursor, kind: number, cell: number): number {
    const { bytes: source } = change;
    const length = source[cell];
    const end = cell + 1 + length;
    const shape = length * 256 + source[cell + 1];
    out.reserve(lead.length + length);
    const to = lead.write(out.view, out.end);
    const isPlain =
      this.#copiesFast &&
      length <= MAX_SHORT_CELL &&
      kind === BARE &&
      shape !== this.#nullShape &&
      shape !== this.#missingShape &&
      end + 4 <= source.length &&
      copyUntil(out.view, to, change.view, cell + 1, end, this.#escapes, this.#delimiters) >= end;
    out.end = isPlain ? to + length : to;
    return isPlain ? end : this.#appendWithCare(out, source, kind, cell);
  }

  #needsNoQuotes(value: Buffer): boolean {
    const shape = value.length * 256 + value[0];
    return (
      shape !== this.#nullShape && shape !== this.#missingShape && !value.some((byte) => this.#special[byte])
    );
  }

  #appendWithCare(out: ByteWriter, source: Buffer, kind: number, cell: number): number {
    const start = valueStart(source, cell);
    const end = cellEnd(source, cell);
    if (source[cell] >= NULL_CELL) {
      (source[cell] === NULL_CELL ? this.#nullText : this.#missingText).append(out);
    } else if (kind === BINARY) {
      this.#base64.discard();
      appendBase64(this.#base64, source, start, end);
      this.#writeField(out, this.#base64.bytes, 0, this.#base64.end);
    } else if (kind === BARE && this.#isQuoted && this.#needsNoQuotes(source.subarray(start, end))) {
      out.append(source.subarray(start, end));
    } else {
      this.#writeField(out, source, start, end);
    }
    return end;
  }
}
