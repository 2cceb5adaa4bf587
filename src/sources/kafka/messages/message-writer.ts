import { isUtf8 } from 'node:buffer';
import type { ChangeBatch, Operation } from '../../../change/batch.js';
import { viewOf } from '../../../change/byte-writer.js';
import { COMMITTED } from '../../../change/position.js';
import { RecordWriter } from '../../../change/record-writer.js';
import type { Table } from '../../../change/table.js';
import type { Message } from '../../../kafka/record-set.js';
import { BadMessage, type BatchMaker, isInSequence, locationOf, PLACES_PER_MESSAGE } from './batch-maker.js';

const BATCH_BYTES = 256 * 1024;
const MAX_ROWS_BYTES = 256 * 1024 * 1024;
const MAX_BATCH_TABLES = 1024;
/** A record names its table in 16 bits. */
const MAX_MESSAGE_TABLES = 10_000;
/** Two places for each, since a target may split an update. */
const MAX_MESSAGE_ROWS = PLACES_PER_MESSAGE / 2;

/** Writes the rows of a message that is UTF-8. It is called for empty ones too. */
export type Decode = (message: Message, out: MessageWriter) => void;

export interface WriterSettings {
  readonly epoch: number;
  /** With a message's offset after it, the label of its transaction. */
  readonly label: string;
  readonly maxRows: number;
}

/** Makes a transaction of each text message, numbered by the offset after it. */
export class MessageWriter extends RecordWriter implements BatchMaker {
  /** A decoder replaces the message's own time, if the message says when the source committed it. */
  commitTimeUs = 0;
  #rowOffsets: number[] = [];
  #location = locationOf(0);
  #firstOffset = 0;
  #offset = 0;
  #row = 0;
  #earlierTables = 0;
  #asOfMs = 0;

  constructor(
    private readonly decode: Decode,
    private readonly settings: WriterSettings,
  ) {
    super();
  }

  hasRoomFor({ offset }: Message): boolean {
    const rows = this.#rowOffsets.length;
    const isSmall = this.end < BATCH_BYTES && this.tables.length < MAX_BATCH_TABLES;
    return rows === 0 || (isSmall && rows < this.settings.maxRows && isInSequence(offset, this.#location));
  }

  add(message: Message): void {
    const rows = this.#rowOffsets.length;
    if (rows === 0) this.#startBatch(message.offset);
    const { end } = this;
    this.#earlierTables = this.tables.length;
    this.#offset = message.offset;
    this.#row = 0;
    this.commitTimeUs = message.timeMs * 1000;
    try {
      if (!isUtf8(message.bytes.subarray(message.start, message.end)))
        throw new BadMessage('it is not UTF-8');
      this.decode(message, this);
    } catch (error) {
      this.end = end;
      this.#rowOffsets.length = rows;
      this.forgetTables(this.#earlierTables);
      throw error;
    } finally {
      this.#asOfMs = this.commitTimeUs / 1000;
    }
  }

  startRow(operation: Operation, table: Table): void {
    if (this.#row === 0)
      this.writeTransaction(this.#offset + 1, this.commitTimeUs, this.settings.label + this.#offset);
    if (this.#row === MAX_MESSAGE_ROWS) throw new BadMessage(`it has more than ${MAX_MESSAGE_ROWS} rows`);
    if (this.end > MAX_ROWS_BYTES) throw new BadMessage('its rows take more than 256 MiB');
    if (this.tables.length - this.#earlierTables > MAX_MESSAGE_TABLES)
      throw new BadMessage(`it has more than ${MAX_MESSAGE_TABLES} table definitions`);
    this.#rowOffsets.push((this.#offset - this.#firstOffset) * PLACES_PER_MESSAGE + 2 * this.#row);
    this.startRecord(operation, table, ++this.#row);
  }

  take(nextOffset: number): ChangeBatch {
    const rowOffsets = this.#rowOffsets;
    if (rowOffsets.length === 0) this.#startBatch(nextOffset);
    this.#rowOffsets = [];
    return {
      records: this.written(),
      tables: this.tables,
      last: { epoch: this.settings.epoch, transaction: nextOffset, row: COMMITTED },
      sourcePosition: '',
      asOfMs: this.#asOfMs,
      location: this.#location,
      rowOffsets,
    };
  }

  rest(): void {
    if (this.#rowOffsets.length > 0) return;
    this.end = 0;
    this.bytes = Buffer.alloc(0);
    this.view = viewOf(this.bytes);
  }

  #startBatch(offset: number): void {
    this.discard();
    this.forgetTables();
    this.#firstOffset = offset;
    this.#location = locationOf(offset);
  }
}
