import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ByteWriter } from '../../change/byte-writer.js';
import type { Cluster } from '../../kafka/cluster.js';
import type { Compression } from '../../kafka/compression.js';
import { type ProducerIdentity, RecordBatch, type RecordHeaders } from '../../kafka/record-batch.js';
import { BufferPool } from '../buffer-pool.js';
import { produce } from './produce.js';
import type { ProducerSettings } from './producer-settings.js';
import type { Transactions } from './transactions.js';

/** A batch is sent at this size, a little short of where its buffer would double. */
const FULL_BATCH_BYTES = 992 * 1024;
/** Many partitions get more room, since a broker works for each batch as well as for each byte. */
const OPEN_BYTES = { base: 2 * 1024 * 1024, perPartition: 24 * 1024, most: 12 * 1024 * 1024 };
const SEQUENCE_LIMIT = 2 ** 31;

export class Topic {
  readonly partitions: Partition[];

  constructor(
    readonly name: string,
    partitionCount: number,
    readonly maxBatchBytes: number,
    readonly compression: Compression,
  ) {
    this.partitions = Array.from({ length: partitionCount }, (_, index) => ({
      topic: this,
      index,
      sequence: 0,
      open: undefined,
    }));
  }
}

export interface Partition {
  readonly topic: Topic;
  readonly index: number;
  sequence: number;
  open: RecordBatch | undefined;
}

export interface ValueWriter<Item> {
  append(out: ByteWriter, item: Item): void;
}

export const TEXT_VALUE: ValueWriter<string> = { append: (out, text) => out.appendText(text) };

interface SealedBatch {
  readonly partition: Partition;
  readonly batch: RecordBatch;
  readonly sequence: number;
}

/** Fills record batches while the ones before them are being compressed and sent. */
export class Producer {
  readonly #cluster: Cluster;
  readonly #settings: ProducerSettings;
  readonly #identity: ProducerIdentity;
  readonly #transactions: Transactions | undefined;
  readonly #open = new Set<Partition>();
  readonly #pool = new BufferPool(() => new RecordBatch(1024));
  #openBytes = 0;
  #sealed: SealedBatch[] = [];
  #sending: Promise<void> = Promise.resolve();

  constructor(
    cluster: Cluster,
    settings: ProducerSettings,
    identity: ProducerIdentity,
    transactions?: Transactions,
  ) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#identity = identity;
    this.#transactions = transactions;
  }

  /** Time to call `sendFull`. */
  get full(): boolean {
    return this.#sealed.length > 0;
  }

  /** False when the message alone is larger than its topic allows. A null `value` makes a tombstone. */
  add<Item>(
    partition: Partition,
    key: ByteWriter | null,
    value: ValueWriter<Item> | null,
    item: Item,
    headers?: RecordHeaders,
  ): boolean {
    const batch = partition.open ?? this.#openBatch(partition);
    const start = batch.end;
    batch.startRecord(key);
    value?.append(batch, item);
    batch.endRecord(value !== null, headers);
    if (batch.end > partition.topic.maxBatchBytes) {
      batch.dropRecord();
      if (batch.count === 0) return false;
      this.#seal(partition);
      return this.add(partition, key, value, item, headers);
    }
    this.#openBytes += batch.end - start;
    const roomBytes = Math.min(OPEN_BYTES.most, OPEN_BYTES.base + this.#open.size * OPEN_BYTES.perPartition);
    if (this.#openBytes >= roomBytes) this.#sealAll();
    else if (batch.end >= FULL_BATCH_BYTES) this.#seal(partition);
    return true;
  }

  /** Starts on the full batches, and waits only for those before them. */
  async sendFull(): Promise<void> {
    const earlier = this.#sending;
    this.#startSending();
    await earlier;
    // The request has to reach the socket before formatting takes the thread again.
    await nextTurn();
  }

  /** Resolves once everything added so far is acknowledged. */
  flush(): Promise<void> {
    this.#sealAll();
    this.#startSending();
    return this.#sending;
  }

  /** Resolves once nothing is in flight. */
  idle(): Promise<void> {
    return this.#sending;
  }

  #openBatch(partition: Partition): RecordBatch {
    partition.open = this.#pool.take().reset();
    this.#open.add(partition);
    this.#openBytes += partition.open.end;
    return partition.open;
  }

  #seal(partition: Partition): void {
    const batch = partition.open as RecordBatch;
    this.#sealed.push({ partition, batch, sequence: partition.sequence });
    partition.sequence = (partition.sequence + batch.count) % SEQUENCE_LIMIT;
    partition.open = undefined;
    this.#open.delete(partition);
    this.#openBytes -= batch.end;
  }

  #sealAll(): void {
    for (const partition of this.#open) this.#seal(partition);
  }

  #startSending(): void {
    this.#sending = this.#send(this.#sealed, this.#sending);
    this.#sealed = [];
    // A failure is thrown by the next call that waits, and by all after it.
    this.#sending.catch(() => {});
  }

  async #send(sealed: readonly SealedBatch[], earlier: Promise<void>): Promise<void> {
    const [encoded] = await Promise.all([
      Promise.all(
        sealed.map(async ({ partition, batch, sequence }) => ({
          partition,
          pieces: await batch.encode(this.#identity, sequence, partition.topic.compression),
        })),
      ),
      earlier.then(() => this.#transactions?.include(sealed.map(({ partition }) => partition))),
    ]);
    await produce(this.#cluster, encoded, this.#identity.transactionalId, this.#settings);
    for (const { batch } of sealed) this.#pool.giveBack(batch);
  }
}
