// pgoutput, protocol version 1: the server sends whole transactions, and only once they have committed.
import { DELETE, INSERT, UPDATE } from '../../change/batch.js';
import type { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeWriter } from '../../change/change-writer.js';
import { connectionLost } from './errors.js';
import {
  FRAME_HEADER_BYTES,
  parseError,
  parseMarker,
  parseRelation,
  parseTruncate,
  parseType,
  type Relation,
  SERVER_EPOCH_US,
} from './messages.js';
import { lsnText } from './position.js';
import { type RowPlan, Tuple, writeFilledImage, writeImage, writeKeyImage } from './row-images.js';
import type { StreamClock } from './stream-clock.js';
import type { StreamedCommits } from './streamed-commits.js';
import type { AnnouncedType } from './types.js';

/** Why `decode` returned. The last four are for the caller to settle before it goes on. */
export type Pause =
  | { readonly kind: 'dry' | 'full' }
  | { readonly kind: 'failed'; readonly error: Error }
  /** The next row needs `setPlan` for its relation. */
  | { readonly kind: 'unplanned'; readonly oid: number }
  | { readonly kind: 'truncate'; readonly oids: readonly number[] }
  /** The transaction holds a marker of ours, and its commit comes next. */
  | { readonly kind: 'marker'; readonly marker: string };

const DRY: Pause = { kind: 'dry' };
const FULL: Pause = { kind: 'full' };

const [COPY_DATA, ERROR, NOTICE, PARAMETER, WAL_DATA, KEEPALIVE] = Buffer.from('dENSwk');
const [BEGIN, COMMIT, INSERT_ROW, UPDATE_ROW, DELETE_ROW] = Buffer.from('BCIUD');
const [RELATION, TYPE, TRUNCATE_TABLES, MESSAGE, ORIGIN] = Buffer.from('RYTMO');
const [NEW_TUPLE, OLD_TUPLE] = Buffer.from('NO');

// Offsets in a frame.
const KEEPALIVE_LSN_AT = 6;
const KEEPALIVE_TIME_AT = 14;
const SEND_TIME_AT = 22;
const MESSAGE_AT = 30;
// Offsets in a pgoutput message.
const BEGIN_TIME_AT = 9;
const BEGIN_XID_AT = 17;
const COMMIT_END_LSN_AT = 10;
const TUPLE_KIND_AT = 5;

/** A server that sends a change this long after its commit has more waiting. */
const BEHIND_US = 25_000;

function timeUsAt(view: DataView, at: number): number {
  return view.getInt32(at) * 2 ** 32 + view.getUint32(at + 4) + SERVER_EPOCH_US;
}

export class Decoder {
  readonly relations = new Map<number, Relation>();
  readonly types = new Map<number, AnnouncedType>();
  /** The open transaction. */
  xid = 0;
  /** The server is working through a backlog. */
  behind = false;
  readonly #writer: ChangeWriter;
  readonly #clock: StreamClock;
  readonly #commits: Pick<StreamedCommits, 'note'>;
  readonly #markerPrefix: string;
  /** Null for a relation whose rows are passed over. */
  readonly #plans = new Map<number, RowPlan | null>();
  readonly #before = new Tuple();
  readonly #after = new Tuple();
  #at = 0;
  #inTransaction = false;
  #commitTimeUs = 0;
  #marker: string | undefined;
  #lsnHigh: number;
  #lsnLow: number;

  constructor(
    writer: ChangeWriter,
    clock: StreamClock,
    commits: Pick<StreamedCommits, 'note'>,
    startLsn: bigint,
    markerPrefix: string,
  ) {
    this.#writer = writer;
    this.#clock = clock;
    this.#commits = commits;
    this.#markerPrefix = markerPrefix;
    this.#lsnHigh = Number(startLsn >> 32n);
    this.#lsnLow = Number(startLsn & 0xffff_ffffn);
  }

  /** Where to resume after what has been committed to the writer. */
  get lsn(): bigint {
    return (BigInt(this.#lsnHigh) << 32n) | BigInt(this.#lsnLow);
  }

  setPlan(oid: number, plan: RowPlan | null): void {
    this.#plans.set(oid, plan);
  }

  forgetPlans(): void {
    this.#plans.clear();
  }

  /** Decodes the frames in `inbox`. When it runs dry, it leaves only the start of the next one there. */
  decode(inbox: ByteWriter): Pause {
    const { bytes, view, end } = inbox;
    while (this.#at + FRAME_HEADER_BYTES <= end) {
      const frame = this.#at;
      const frameEnd = frame + 1 + view.getUint32(frame + 1);
      if (frameEnd > end) break;
      const isMessage = bytes[frame] === COPY_DATA && bytes[frame + FRAME_HEADER_BYTES] === WAL_DATA;
      const pause = isMessage
        ? this.#message(bytes, view, frame, frameEnd)
        : this.#control(bytes, view, frame, frameEnd);
      if (pause === undefined || pause.kind === 'truncate') this.#at = frameEnd;
      if (pause !== undefined) return pause;
      if (this.#writer.full) return FULL;
    }
    if (this.#at > 0) inbox.discard(this.#at);
    this.#at = 0;
    return DRY;
  }

  #control(bytes: Buffer, view: DataView, frame: number, end: number): Pause | undefined {
    const kind = bytes[frame];
    if (kind === NOTICE || kind === PARAMETER) return undefined;
    if (kind === ERROR) {
      return { kind: 'failed', error: parseError(bytes.subarray(frame + FRAME_HEADER_BYTES, end)) };
    }
    if (kind !== COPY_DATA || bytes[frame + FRAME_HEADER_BYTES] !== KEEPALIVE) {
      return { kind: 'failed', error: connectionLost('The server ended the replication stream.') };
    }
    if (this.#inTransaction) return undefined;
    this.behind = false;
    this.#advance(view, frame + KEEPALIVE_LSN_AT);
    const asOfMs = this.#clock.reached(this.lsn, timeUsAt(view, frame + KEEPALIVE_TIME_AT));
    if (asOfMs !== undefined) this.#writer.caughtUp(asOfMs);
    return undefined;
  }

  #message(bytes: Buffer, view: DataView, frame: number, end: number): Pause | undefined {
    const at = frame + MESSAGE_AT;
    const kind = bytes[at];
    if (kind === INSERT_ROW || kind === UPDATE_ROW || kind === DELETE_ROW) {
      const oid = view.getUint32(at + 1);
      const plan = this.#plans.get(oid);
      if (plan === undefined) return { kind: 'unplanned', oid };
      this.behind = timeUsAt(view, frame + SEND_TIME_AT) - this.#commitTimeUs > BEHIND_US;
      return plan === null ? undefined : this.#row(kind, plan, bytes, view, at + TUPLE_KIND_AT);
    }
    if (kind === BEGIN) return this.#begin(view, at);
    if (kind === COMMIT) return this.#commit(view, at);
    return this.#rareMessage(kind, bytes.subarray(at + 1, end));
  }

  #row(kind: number, plan: RowPlan, bytes: Buffer, view: DataView, at: number): undefined {
    const writer = this.#writer;
    const before = this.#before;
    const after = this.#after;
    const hasBefore = bytes[at] !== NEW_TUPLE;
    const isWhole = bytes[at] === OLD_TUPLE;
    const hasAfter = kind !== DELETE_ROW;
    const afterAt = hasBefore ? before.locate(bytes, view, at + 1, plan) : at;
    if (hasAfter) after.locate(bytes, view, afterAt + 1, plan);
    const fills = hasBefore && hasAfter && after.hasUnchanged;
    const breaksNotNull = (isWhole && before.breaksNotNull) || (hasAfter && after.breaksNotNull);
    const operation = kind === INSERT_ROW ? INSERT : hasAfter ? UPDATE : DELETE;
    writer.startRow(operation, breaksNotNull ? plan.nullableTable : plan.table);
    if (operation !== INSERT) {
      if (isWhole) writeImage(writer, bytes, view, before, plan);
      else writeKeyImage(writer, bytes, view, hasBefore ? before : after, plan);
      writer.endBeforeImage();
    }
    if (fills) writeFilledImage(writer, bytes, view, before, after, plan);
    else if (hasAfter) writeImage(writer, bytes, view, after, plan);
    writer.endRow();
    return undefined;
  }

  #begin(view: DataView, at: number): undefined {
    this.#inTransaction = true;
    this.#commitTimeUs = timeUsAt(view, at + BEGIN_TIME_AT);
    this.xid = view.getUint32(at + BEGIN_XID_AT);
    const label = lsnText(view.getUint32(at + 1), view.getUint32(at + 5));
    this.#commits.note(this.xid, label);
    this.#writer.begin(this.#commitTimeUs, label);
    // The first batch may fill before any commit has given the writer a time.
    if (!this.#clock.started) this.#writer.caughtUp(this.#clock.committed(this.#commitTimeUs - 1000));
    return undefined;
  }

  #commit(view: DataView, at: number): Pause | undefined {
    const marker = this.#marker;
    if (marker !== undefined) {
      this.#marker = undefined;
      return { kind: 'marker', marker };
    }
    this.#inTransaction = false;
    this.#advance(view, at + COMMIT_END_LSN_AT);
    this.#writer.commit(this.#clock.committed(this.#commitTimeUs));
    return undefined;
  }

  #rareMessage(kind: number, body: Buffer): Pause | undefined {
    if (kind === TRUNCATE_TABLES) return { kind: 'truncate', oids: parseTruncate(body) };
    if (kind === RELATION) {
      const relation = parseRelation(body);
      this.relations.set(relation.oid, relation);
      this.#plans.delete(relation.oid);
    } else if (kind === TYPE) {
      this.types.set(...parseType(body));
    } else if (kind === MESSAGE) {
      this.#marker ??= parseMarker(body, this.#markerPrefix);
    } else if (kind !== ORIGIN) {
      return { kind: 'failed', error: new Error(`The server sent a message of the unknown kind ${kind}.`) };
    }
    return undefined;
  }

  /** Never back: the server starts reading before the point that was asked for. */
  #advance(view: DataView, at: number): void {
    const high = view.getUint32(at);
    const low = view.getUint32(at + 4);
    if (high > this.#lsnHigh || (high === this.#lsnHigh && low > this.#lsnLow)) {
      this.#lsnHigh = high;
      this.#lsnLow = low;
    }
  }
}
