import type { ChangeBatch } from '../../change/batch.js';
import { Fault } from '../../change/fault.js';
import { check, UNKNOWN_TOPIC } from '../../kafka/broker-error.js';
import type { Cluster } from '../../kafka/cluster.js';
import { type Message, MessageCursor, type StoredBatch, storedBatches } from '../../kafka/record-set.js';
import { type Fetched, fetchFrom } from './fetch.js';
import { BadMessage, type BatchMaker } from './messages/batch-maker.js';
import { type Partition, partitionName } from './topics.js';
import type { Watch, Watcher } from './watch.js';

const OFFSET_OUT_OF_RANGE = 1;
/** A new leader may not know the id yet. If the topic is gone, the next look at the topics shows that. */
const TOPIC_ID_ERRORS = [100, 103];

/** Changes, and the offset from which to go on once they are delivered. */
export interface Portion {
  readonly batch: ChangeBatch;
  readonly nextOffset: number;
}

export interface ReaderContext {
  readonly cluster: Cluster;
  readonly watch: Watch;
  readonly fetchBytes: number;
  /** Messages have arrived. */
  wake(): void;
  /** All that was committed to the partition before that moment has been read. */
  caughtUp(atMs: number): void;
  /** Rejects to stop the group. */
  reject(message: Message, reason: string): Promise<void>;
}

export function offsetGone(partition: Partition, offset: number, group: string): Fault {
  return new Fault(
    'TOPIC_OFFSET_GONE',
    `${partitionName(partition)} has no offset ${offset}, which is the next to deliver. Retention has removed it, or the partition has lost its end.`,
    `Changes are missing. Run ALTER REPLICAT ${group}, EXTSEQNO 0 to go on from the oldest message, and load the tables again.`,
  );
}

/** Reads the committed messages of one partition as changes. */
export class PartitionReader implements Watcher {
  /** The next to read. */
  offset = 0;
  /** As the broker last said. */
  end: number | undefined;
  /** Until it is true again, there is nothing to `read`. */
  isBehind = true;
  /** It stays before what compaction has removed, so that any later owner also sees that gap. */
  #afterLatestMessage = 0;
  #ahead: Promise<StoredBatch[]> | undefined;
  #latestMaker: BatchMaker | undefined;

  constructor(
    readonly partition: Partition,
    private readonly group: string,
    private readonly context: ReaderContext,
  ) {}

  seek(offset: number): void {
    this.close();
    this.#afterLatestMessage = offset;
    this.offset = offset;
    this.isBehind = true;
  }

  /** What one fetch brings. A batch is valid until the next is asked for. */
  async *read(maker: BatchMaker): AsyncGenerator<Portion> {
    this.#latestMaker = maker;
    const askedAtMs = Date.now();
    const start = this.offset;
    const stored = await (this.#ahead ?? this.#fetch(start));
    const nextOffset = Math.max(start, stored.at(-1)?.nextOffset ?? 0);
    const hasMore = stored.length > 0 && nextOffset < (this.end as number);
    this.#ahead = hasMore ? this.#fetch(nextOffset) : undefined;
    this.#ahead?.catch(() => {});
    for (const batch of stored) {
      if (!batch.isCommitted) {
        if (batch.firstOffset <= this.#afterLatestMessage) this.#afterLatestMessage = batch.nextOffset;
        continue;
      }
      const message = await MessageCursor.open(batch).catch((error) => this.#damaged(error));
      while (message.next()) {
        // A broker sends the whole batch that holds the offset.
        if (message.offset < start) continue;
        if (!maker.hasRoomFor(message)) yield this.#portion(maker);
        const bad = this.#add(maker, message);
        if (bad) await this.context.reject(message, bad.message);
      }
    }
    this.offset = nextOffset;
    if (nextOffset > start) yield this.#portion(maker);
    if (hasMore) return;
    this.isBehind = false;
    this.context.watch.add(this);
    if (stored.length === 0 && nextOffset === this.end) this.context.caughtUp(askedAtMs);
  }

  hear(news: Fetched | undefined, askedAtMs: number): boolean {
    if (news && news.end >= 0) this.end = news.end;
    // Behind an open transaction there may be committed messages that cannot be read yet.
    if (news?.end === this.offset) this.context.caughtUp(askedAtMs);
    if (news && news.stableEnd <= this.offset) return true;
    this.isBehind = true;
    this.context.wake();
    return false;
  }

  /** Frees what was fetched ahead, and the latest batch. */
  rest(): void {
    this.#ahead = undefined;
    this.#latestMaker?.rest();
  }

  close(): void {
    this.rest();
    this.context.watch.remove(this);
  }

  #portion(maker: BatchMaker): Portion {
    return { batch: maker.take(this.#afterLatestMessage), nextOffset: this.#afterLatestMessage };
  }

  #add(maker: BatchMaker, message: MessageCursor): BadMessage | undefined {
    message.followsGap = message.offset > this.#afterLatestMessage;
    this.#afterLatestMessage = message.offset + 1;
    try {
      maker.add(message);
      return undefined;
    } catch (error) {
      if (error instanceof BadMessage) return error;
      throw error;
    }
  }

  async #fetch(offset: number): Promise<StoredBatch[]> {
    const { partition } = this;
    const { cluster, fetchBytes } = this.context;
    const fetched = await cluster.retry(async () => {
      const leader = await cluster.leaderOf(partition.topic.name, partition.index);
      const [answer] = await fetchFrom(leader, [{ partition, offset }], fetchBytes, 0);
      const { errorCode } = answer;
      if (errorCode === OFFSET_OUT_OF_RANGE) throw offsetGone(partition, offset, this.group);
      check(
        TOPIC_ID_ERRORS.includes(errorCode) ? UNKNOWN_TOPIC : errorCode,
        `read ${partitionName(partition)}`,
      );
      return answer;
    });
    if (fetched.end >= 0) this.end = fetched.end;
    try {
      return storedBatches(fetched);
    } catch (error) {
      return this.#damaged(error);
    }
  }

  #damaged(error: unknown): never {
    throw new Fault(
      'TOPIC_DAMAGED',
      `${partitionName(this.partition)} cannot be read after offset ${this.offset}: ${(error as Error).message}.`,
      `Check the broker's log. To pass over those messages, run ALTER REPLICAT ${this.group}, BEGIN time.`,
    );
  }
}
