import { INSERT, type Operation } from '../change/batch.js';
import type { ByteWriter } from '../change/byte-writer.js';
import type { ChangeCursor } from '../change/change-cursor.js';
import { perTable, type Table } from '../change/table.js';
import { TimestampWriter, writeCount, writePosition } from './digits.js';
import type { Format } from './format.js';
import { Fragment } from './fragment.js';

// The metadata that differs from change to change and is spelled with digits and punctuation alone.
export const COMMIT_TIME = 0;
export const CURRENT_TIME = 1;
export const CURRENT_ISO_TIME = 2;
export const POSITION = 3;
export const TRANSACTION_NUMBER = 4;
export const ROW_NUMBER = 5;
export const PLACE_IN_TRANSACTION = 6;
export const TRAIL_FILE = 7;
export const TRAIL_OFFSET = 8;
export const COMMIT_MICROS = 9;
export const CURRENT_MICROS = 10;
const NO_STAMP = -1;

/** Writes the metadata above. The clock is read once for a batch. */
export class Stamps {
  nowUs = 0;
  readonly #commitTime = new TimestampWriter(' ');
  readonly #currentTime = new TimestampWriter(' ');
  readonly #currentIsoTime = new TimestampWriter('T');

  /** Returns where the text ends. It takes at most `TimestampWriter.MAX_BYTES`. */
  write(view: DataView, at: number, stamp: number, change: ChangeCursor): number {
    switch (stamp) {
      case COMMIT_TIME:
        return this.#commitTime.write(view, at, change.commitTimeUs);
      case CURRENT_TIME:
        return this.#currentTime.write(view, at, this.nowUs);
      case CURRENT_ISO_TIME:
        return this.#currentIsoTime.write(view, at, this.nowUs);
      case POSITION:
        return writePosition(view, at, change);
      default:
        return writeCount(view, at, this.count(stamp, change));
    }
  }

  append(out: ByteWriter, stamp: number, change: ChangeCursor): void {
    out.reserve(TimestampWriter.MAX_BYTES);
    out.end = this.write(out.view, out.end, stamp, change);
  }

  /** The value of a stamp that is a whole number. */
  count(stamp: number, change: ChangeCursor): number {
    switch (stamp) {
      case TRANSACTION_NUMBER:
        return change.transaction;
      case ROW_NUMBER:
        return change.row;
      case PLACE_IN_TRANSACTION:
        // 0 first, 1 middle, 2 last, 3 only.
        return change.endsTransaction ? (change.startsTransaction ? 3 : 2) : change.startsTransaction ? 0 : 1;
      case TRAIL_FILE:
        return change.batch.location?.sequence ?? 0;
      case TRAIL_OFFSET:
        return (change.batch.location?.offset ?? 0) + change.rowOffset;
      case COMMIT_MICROS:
        return change.commitTimeUs;
      default:
        return this.nowUs;
    }
  }
}

export type Writer = (out: ByteWriter, change: ChangeCursor, stamps: Stamps) => void;

/** Constant text or bytes, a stamp, or anything else that varies. */
export type Piece = string | Uint8Array | number | Writer;

/** Constant bytes, then a stamp or a writer. */
interface Step {
  readonly text: Fragment;
  readonly stamp: number;
  readonly writer: Writer | undefined;
}

function stepsOf(pieces: readonly Piece[]): Step[] {
  const steps: Step[] = [];
  let constants: Uint8Array[] = [];
  const finishStep = (stamp: number, writer?: Writer): void => {
    steps.push({ text: new Fragment(Buffer.concat(constants)), stamp, writer });
    constants = [];
  };
  for (const piece of pieces) {
    if (typeof piece === 'number') finishStep(piece);
    else if (typeof piece === 'function') finishStep(NO_STAMP, piece);
    else if (piece.length > 0) constants.push(Buffer.from(piece));
  }
  if (constants.length > 0) finishStep(NO_STAMP);
  return steps;
}

/** A format whose messages are a list of pieces, made once for each table definition and operation. */
export class LaidOutFormat implements Format {
  readonly #layOut: (table: Table, operation: Operation) => readonly Piece[];
  /** By operation, from `INSERT` on; filled on first use. */
  readonly #layoutsOf = perTable((): (Step[] | undefined)[] => [undefined, undefined, undefined, undefined]);
  readonly #stamps = new Stamps();
  #batch: ChangeCursor['batch'] | undefined;
  #layouts: (Step[] | undefined)[][] = [];

  constructor(layOut: (table: Table, operation: Operation) => readonly Piece[]) {
    this.#layOut = layOut;
  }

  append(out: ByteWriter, change: ChangeCursor): void {
    const stamps = this.#stamps;
    if (change.batch !== this.#batch) {
      this.#batch = change.batch;
      this.#layouts = [];
      stamps.nowUs = Date.now() * 1000;
    }
    this.#layouts[change.tableIndex] ??= this.#layoutsOf(change.table);
    const layouts = this.#layouts[change.tableIndex];
    layouts[change.operation - INSERT] ??= stepsOf(this.#layOut(change.table, change.operation));
    const steps = layouts[change.operation - INSERT] as Step[];
    for (let index = 0; index < steps.length; index++) {
      const { text, stamp, writer } = steps[index];
      out.reserve(text.length + TimestampWriter.MAX_BYTES);
      const at = text.write(out.view, out.end);
      out.end = stamp === NO_STAMP ? at : stamps.write(out.view, at, stamp, change);
      if (writer !== undefined) writer(out, change, stamps);
    }
  }
}
