import { ByteWriter } from '../../change/byte-writer.js';
import { Fault } from '../../change/fault.js';
import { check, OFFSET_NOT_AVAILABLE } from '../../kafka/broker-error.js';
import {
  type Cluster,
  EARLIEST,
  LATEST,
  type NewTopic,
  READ_UNCOMMITTED,
  TOPIC_RESOURCE,
} from '../../kafka/cluster.js';
import { NO_COMPRESSION } from '../../kafka/compression.js';
import { Decoder } from '../../kafka/kafkajs.js';
import { ATTRIBUTES_AT, CONTROL, PRODUCER_ID_AT, TRANSACTIONAL } from '../../kafka/record-batch.js';
import { MessageCursor, type StoredBatch, storedBatches } from '../../kafka/record-set.js';
import type { TargetPosition } from '../target.js';
import type { OpenTransaction } from './boundaries.js';
import { type Producer, TEXT_VALUE, Topic } from './producer.js';

export const POSITIONS_TOPIC = '_trailgate_positions';

const FETCH_VERSION = 4;
const FETCH_BYTES = 1024 * 1024;
const FIRST_WINDOW_OFFSETS = 64;
const COMMIT_MARKER = 1;
const PROBE_KEY = new ByteWriter(32);
PROBE_KEY.appendText('probe');

/** Small segments and short-lived markers let compaction keep the topic at a few megabytes. */
const TOPIC_SETTINGS = {
  'cleanup.policy': 'compact',
  'compression.type': 'producer',
  'segment.bytes': String(4 * 1024 * 1024),
  'min.cleanable.dirty.ratio': '0.01',
  'min.compaction.lag.ms': '0',
  'delete.retention.ms': String(10 * 60 * 1000),
};

export type StoredPosition = TargetPosition & { readonly open?: OpenTransaction };

function describeTopic(brokerCount: number): NewTopic {
  return {
    numPartitions: 1,
    ...(brokerCount >= 3 && { replicationFactor: 3 }),
    configEntries: Object.entries(TOPIC_SETTINGS).map(([name, value]) => ({ name, value })),
  };
}

/** One writer's position, kept on the first partition of a compacted topic under its id. */
export class PositionStore {
  readonly #cluster: Cluster;
  readonly #key = new ByteWriter(256);
  readonly #countsKey = new ByteWriter(256);
  readonly #topic = new Topic(POSITIONS_TOPIC, 1, Number.POSITIVE_INFINITY, NO_COMPRESSION);

  constructor(cluster: Cluster, writerId: string) {
    this.#cluster = cluster;
    this.#key.appendText(writerId);
    this.#countsKey.appendText(`${writerId} partitions`);
  }

  /**
   * Call it after fencing. It reads uncommitted and follows the commit markers itself, as a
   * `read_committed` fetch would stop at any other writer's open transaction.
   *
   * A leader that is cut off from its cluster still answers, with what it last knew. So a writer has
   * it get a write replicated, in `probe`, before it is believed.
   */
  async read(probe?: () => Promise<void>): Promise<StoredPosition | undefined> {
    const cluster = this.#cluster;
    await cluster.ensureTopic(POSITIONS_TOPIC, describeTopic);
    return cluster.retry(async () => {
      const settings = await cluster.settingsOf(TOPIC_RESOURCE, POSITIONS_TOPIC, ['cleanup.policy']);
      if (settings.get('cleanup.policy')?.includes('delete')) {
        const message = `The topic ${POSITIONS_TOPIC} would delete old positions.`;
        throw new Fault('KAFKA_POSITIONS_TOPIC', message, 'Set cleanup.policy=compact on it.');
      }
      await probe?.();
      return this.#find<StoredPosition>(this.#key);
    });
  }

  writeProbe(producer: Producer): void {
    producer.add(this.#topic.partitions[0], PROBE_KEY, null, undefined);
  }

  /** How many partitions each topic had when this writer last opened it. */
  async readPartitionCounts(): Promise<Map<string, number>> {
    return new Map(await this.#cluster.retry(() => this.#find<[string, number][]>(this.#countsKey)));
  }

  writePartitionCounts(producer: Producer, counts: ReadonlyMap<string, number>): void {
    producer.add(this.#topic.partitions[0], this.#countsKey, TEXT_VALUE, JSON.stringify([...counts]));
  }

  write(producer: Producer, { epoch, transaction, row, generation, asOfMs, open }: StoredPosition): void {
    producer.add(
      this.#topic.partitions[0],
      this.#key,
      TEXT_VALUE,
      JSON.stringify({ epoch, transaction, row, generation, asOfMs, open }),
    );
  }

  async #find<T>(key: ByteWriter): Promise<T | undefined> {
    const [first, end] = [await this.#offset(EARLIEST), await this.#offset(LATEST)];
    // A position is near the end unless the group was stopped for long, so look back ever further.
    for (let window = FIRST_WINDOW_OFFSETS; ; window *= 8) {
      const value = await this.#latestCommitted(key.written(), Math.max(first, end - window), end);
      if (value) return JSON.parse(value);
      if (value === null || end - window <= first) return undefined;
    }
  }

  /** Null when the record was deleted. */
  async #latestCommitted(ownKey: Buffer, start: number, end: number): Promise<string | null | undefined> {
    const undecided = new Map<bigint, { offset: number; value: string | null }>();
    let latest: { offset: number; value?: string | null } = { offset: -1 };
    for (let next = start; next < end; ) {
      const batches = await this.#fetch(next);
      // A quota, or a new leader that is still behind, gives nothing. To stop here would read stale.
      if (batches.length === 0) check(OFFSET_NOT_AVAILABLE, `read ${POSITIONS_TOPIC}`);
      for (const batch of batches) {
        const attributes = batch.bytes.readInt16BE(ATTRIBUTES_AT);
        const producer = batch.bytes.readBigInt64BE(PRODUCER_ID_AT);
        next = batch.nextOffset;
        for (const message = await MessageCursor.open(batch); message.next(); ) {
          const { bytes, offset } = message;
          const key = bytes.subarray(message.keyStart, message.keyEnd);
          if (attributes & CONTROL) {
            const decided = undecided.get(producer);
            undecided.delete(producer);
            if (decided && key.readInt16BE(2) === COMMIT_MARKER && decided.offset > latest.offset)
              latest = decided;
          } else if (key.equals(ownKey)) {
            const found = { offset, value: bytes.toString('utf8', message.start, message.end) || null };
            if (attributes & TRANSACTIONAL) undecided.set(producer, found);
            else latest = found;
          }
        }
      }
    }
    return latest.value;
  }

  #offset(timestamp: number): Promise<number> {
    return this.#cluster.offsetAt(POSITIONS_TOPIC, 0, timestamp, READ_UNCOMMITTED);
  }

  /** The whole record batches from `fetchOffset` on. */
  async #fetch(fetchOffset: number): Promise<StoredBatch[]> {
    const leader = await this.#cluster.leaderOf(POSITIONS_TOPIC, 0);
    const decoder = new Decoder(
      await leader.callForBytes('Fetch', FETCH_VERSION, {
        isolationLevel: READ_UNCOMMITTED,
        maxWaitTime: 0,
        minBytes: 0,
        maxBytes: FETCH_BYTES,
        topics: [
          { topic: POSITIONS_TOPIC, partitions: [{ partition: 0, fetchOffset, maxBytes: FETCH_BYTES }] },
        ],
      }),
    );
    // Throttle time and topic count; the topic; partition count and partition.
    decoder.forward(8);
    decoder.readString();
    decoder.forward(8);
    check(decoder.readInt16(), `read ${POSITIONS_TOPIC}`);
    // High watermark and last stable offset; the aborted transactions.
    decoder.forward(16);
    decoder.forward(16 * Math.max(0, decoder.readInt32()));
    return storedBatches({ records: decoder.readBytes() ?? Buffer.alloc(0), aborted: [] });
  }
}
