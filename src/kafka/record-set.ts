// What a fetch holds: record batches, of which those of aborted transactions are dropped here.
import { crc32c } from '@node-rs/crc32';
import { viewOf } from '../change/byte-writer.js';
import { decompress } from './compression.js';
import {
  ATTRIBUTES_AT,
  BATCH_LENGTH_AT,
  COMPRESSION_BITS,
  CONTROL,
  COUNT_AT,
  CRC_AT,
  FIRST_TIME_AT,
  LAST_OFFSET_DELTA_AT,
  LAST_TIME_AT,
  LEADER_EPOCH_AT,
  MAGIC_AT,
  PRODUCER_ID_AT,
  RECORDS_AT,
  TRANSACTIONAL,
} from './record-batch.js';

const APPEND_TIME = 0x08;
const MAX_TIME_MS = Number.MAX_SAFE_INTEGER / 1000;

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
}

export interface StoredBatch {
  readonly bytes: Buffer;
  readonly firstOffset: number;
  /** The offset after its last message, even if compaction has removed that. */
  readonly nextOffset: number;
  /** False for a transaction's marker, and for what an aborted one wrote. */
  readonly isCommitted: boolean;
}

/** The whole batches of a fetch. Throws a plain error for one that is damaged. */
export function storedBatches({
  records,
  aborted,
}: {
  records: Buffer;
  aborted: readonly AbortedTransaction[];
}): StoredBatch[] {
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const abortedProducers = new Set<number>();
  const batches: StoredBatch[] = [];
  for (let at = 0, end = 0; at + MAGIC_AT < records.length; at = end) {
    if (records[at + MAGIC_AT] !== 2) throw new Error('it has the format of Kafka before 0.11');
    end = at + LEADER_EPOCH_AT + records.readInt32BE(at + BATCH_LENGTH_AT);
    if (end > records.length) break;
    const bytes = records.subarray(at, end);
    if (bytes.length < RECORDS_AT || crc32c(bytes.subarray(ATTRIBUTES_AT)) !== bytes.readUInt32BE(CRC_AT))
      throw new Error('a batch fails its checksum');
    const firstOffset = Number(bytes.readBigInt64BE(0));
    const nextOffset = firstOffset + bytes.readInt32BE(LAST_OFFSET_DELTA_AT) + 1;
    const attributes = bytes.readInt16BE(ATTRIBUTES_AT);
    const producerId = Number(bytes.readBigInt64BE(PRODUCER_ID_AT));
    for (let next = upcoming.at(-1); next && next.firstOffset < nextOffset; next = upcoming.at(-1)) {
      abortedProducers.add(next.producerId);
      upcoming.pop();
    }
    // A producer has one transaction at a time, so its next marker is the one that aborts it.
    if (attributes & CONTROL) abortedProducers.delete(producerId);
    const isAborted = attributes & TRANSACTIONAL && abortedProducers.has(producerId);
    batches.push({ bytes, firstOffset, nextOffset, isCommitted: !(attributes & CONTROL || isAborted) });
  }
  return batches;
}

/** A message's key is `bytes[keyStart, keyEnd)` and its value `bytes[start, end)`. Null ones are empty. */
export interface Message {
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly offset: number;
  readonly timeMs: number;
  readonly keyStart: number;
  readonly keyEnd: number;
  readonly start: number;
  readonly end: number;
  /** Compaction has removed the message before it. */
  readonly followsGap: boolean;
}

/** Steps through the messages of one batch, and allocates nothing. */
export class MessageCursor implements Message {
  readonly view: DataView;
  offset = 0;
  timeMs = 0;
  keyStart = 0;
  keyEnd = 0;
  start = 0;
  end = 0;
  followsGap = false;
  readonly #firstOffset: number;
  readonly #firstTimeMs: number;
  readonly #hasOwnTimes: boolean;
  #left: number;
  #at = 0;

  static async open({ bytes }: StoredBatch): Promise<MessageCursor> {
    const compression = bytes.readInt16BE(ATTRIBUTES_AT) & COMPRESSION_BITS;
    return new MessageCursor(bytes, await decompress(compression, bytes.subarray(RECORDS_AT)));
  }

  private constructor(
    head: Buffer,
    readonly bytes: Buffer,
  ) {
    this.view = viewOf(bytes);
    this.#left = head.readInt32BE(COUNT_AT);
    this.#firstOffset = Number(head.readBigInt64BE(0));
    this.#hasOwnTimes = !(head.readInt16BE(ATTRIBUTES_AT) & APPEND_TIME);
    this.#firstTimeMs = Number(head.readBigInt64BE(this.#hasOwnTimes ? FIRST_TIME_AT : LAST_TIME_AT));
  }

  next(): boolean {
    if (this.#left-- <= 0) return false;
    const recordEnd = this.#varint() + this.#at++;
    const timeDelta = this.#varint();
    const timeMs = this.#firstTimeMs + (this.#hasOwnTimes ? timeDelta : 0);
    // A producer may leave the time out, as -1, or give it in a smaller unit.
    this.timeMs = timeMs > 0 && timeMs < MAX_TIME_MS ? timeMs : 0;
    this.offset = this.#firstOffset + this.#varint();
    this.keyEnd = Math.max(0, this.#varint()) + this.#at;
    this.keyStart = this.#at;
    this.#at = this.keyEnd;
    this.end = Math.max(0, this.#varint()) + this.#at;
    this.start = this.#at;
    this.#at = recordEnd;
    return true;
  }

  #varint(): number {
    let value = 0;
    for (let weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = this.view.getUint8(this.#at++);
      value += (byte & 0x7f) * weight;
    }
    return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
  }
}
