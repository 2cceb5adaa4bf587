import { type ChangeBatch, TRUNCATE, UPDATE } from '../../change/batch.js';
import { BatchRewriter } from '../../change/batch-rewriter.js';
import { ByteWriter } from '../../change/byte-writer.js';
import { ChangeCursor } from '../../change/change-cursor.js';
import { Fault } from '../../change/fault.js';
import { isCommit } from '../../change/position.js';
import { qualifiedName, type Table } from '../../change/table.js';
import type { Packing } from '../../formats/format.js';
import { KeyUpdateSplitter } from '../../formats/key-updates.js';
import { messagesOf } from '../../formats/native.js';
import { TOO_LARGE_REMEDY } from '../../kafka/broker-error.js';
import { BufferPool } from '../buffer-pool.js';
import type { Partition, Producer, ValueWriter } from './producer.js';
import { type Publisher, partitionOf, type Route, tooLarge } from './publisher.js';

/** A reader numbers the places in a message with six digits. */
const MAX_MESSAGE_BYTES = 900_000;
/** What a record batch adds to its one message. */
const BATCH_FRAME_BYTES = 128;

const PIECES: ValueWriter<readonly Buffer[]> = {
  append: (out, pieces) => {
    for (const piece of pieces) out.append(piece);
  },
};

interface Placement {
  /** As readers get it. */
  readonly table: Table;
  /** One, unless the table is split. */
  readonly partitions: readonly Partition[];
}

/** Trailgate's own format: of each batch, a message for each partition that has a part in it. */
export class BatchPublisher implements Publisher {
  readonly #key = new ByteWriter(256);
  readonly #splitter = new KeyUpdateSplitter();
  readonly #placements = new WeakMap<Route, Placement>();
  readonly #pool = new BufferPool(() => new BatchRewriter());
  readonly #writers = new Map<Partition, BatchRewriter>();
  /** Those whose readers wait for the end of a transaction. */
  #inTransaction = new Set<Partition>();

  constructor(
    private readonly producer: Producer,
    private readonly packing: Packing,
  ) {}

  async publish(batch: ChangeBatch, routes: readonly Route[]): Promise<void> {
    const parts = this.#share(batch, routes);
    if (isCommit(batch.last)) {
      for (const partition of this.#inTransaction)
        if (!parts.has(partition))
          parts.set(partition, { ...batch, records: Buffer.alloc(0), tables: [], load: undefined });
    }
    this.#inTransaction = new Set(isCommit(batch.last) ? [] : [...this.#inTransaction, ...parts.keys()]);
    for (const [partition, part] of parts) {
      const { topic } = partition;
      for (const pieces of messagesOf(
        part,
        Math.min(MAX_MESSAGE_BYTES, topic.maxBatchBytes - BATCH_FRAME_BYTES),
      )) {
        if (!this.producer.add(partition, null, PIECES, pieces))
          throw tooLarge(
            `A change to ${part.tables.map(qualifiedName).join(' or ')}`,
            topic,
            TOO_LARGE_REMEDY,
          );
        if (this.producer.full) await this.producer.sendFull();
      }
    }
  }

  #share(batch: ChangeBatch, routes: readonly Route[]): Map<Partition, ChangeBatch> {
    const placements = routes.map((route) => this.#placements.get(route) ?? this.#place(route));
    const partitions = new Set(placements.flatMap((placement) => placement.partitions));
    const isBracket = batch.load === 'begin' || batch.load === 'end';
    if (batch.records.length === 0 && !isBracket) return new Map();
    if (partitions.size === 1) return new Map([...partitions].map((partition) => [partition, batch]));
    for (const writer of this.#writers.values()) this.#pool.giveBack(writer);
    this.#writers.clear();
    for (const change = new ChangeCursor(batch); change.next(); )
      this.#add(change, routes[change.tableIndex], placements[change.tableIndex]);
    // A bracket names its tables even where it holds no change.
    for (const placement of isBracket ? placements : [])
      for (const partition of placement.partitions) this.#writerOf(partition).name(placement.table);
    return new Map([...this.#writers].map(([partition, writer]) => [partition, writer.finish(batch)]));
  }

  #add(change: ChangeCursor, { key, topic }: Route, { table, partitions }: Placement): void {
    if (partitions.length === 1 || change.operation === TRUNCATE) {
      for (const partition of partitions) this.#writerOf(partition).copyRow(change, table);
      return;
    }
    key.locate(change);
    for (const half of change.operation === UPDATE && key.isUpdated(change)
      ? this.#splitter.split(change)
      : [change]) {
      if (half !== change) key.locate(half);
      key.write(this.#key, half);
      this.#writerOf(partitionOf(topic, this.#key)).copyRow(half, table);
    }
  }

  #writerOf(partition: Partition): BatchRewriter {
    let writer = this.#writers.get(partition);
    if (!writer) {
      writer = this.#pool.take();
      writer.begin();
      this.#writers.set(partition, writer);
    }
    return writer;
  }

  #place(route: Route): Placement {
    const { table, topic } = route;
    const isSplit = topic.partitions.length > 1 && this.packing.splits(table);
    if (isSplit && table.key.length === 0) {
      const message = `${qualifiedName(table)} has no key to split it by.`;
      throw new Fault('TABLE_SPLIT', message, 'Take it out of format.splitTables, or give it KEYCOLS.');
    }
    this.#key.end = 0;
    this.#key.appendText(qualifiedName(table));
    const placement = isSplit
      ? { table: { ...table, splitBy: 'partition' as const }, partitions: topic.partitions }
      : { table, partitions: [partitionOf(topic, this.#key)] };
    this.#placements.set(route, placement);
    return placement;
  }
}
