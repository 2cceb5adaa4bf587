import type { PartitionProgress } from '../../change/checkpoint.js';
import type { TableCounts } from '../../change/counts.js';
import { COMMITTED } from '../../change/position.js';
import { EARLIEST } from '../../kafka/cluster.js';
import { Mapper } from '../../mapping/mapper.js';
import type { ReplicatConfig } from '../../params/config.js';
import type { NotedOffset } from '../../sources/kafka/coordinator.js';
import type { Rewind } from '../../sources/kafka/membership.js';
import type { BatchMaker } from '../../sources/kafka/messages/batch-maker.js';
import { batchMakerFor } from '../../sources/kafka/messages/registry.js';
import { PartitionReader, type ReaderContext } from '../../sources/kafka/partition-reader.js';
import { historyOf, partitionWriter } from '../../sources/kafka/positions.js';
import { offsetAt, type Partition, partitionName } from '../../sources/kafka/topics.js';
import { Alarm } from '../../system/alarm.js';
import type { Target, TargetPosition } from '../../targets/target.js';
import type { BadMessages } from './bad-messages.js';
import { PartitionDelivery } from './partition-delivery.js';
import { resumptionOf, type StartFacts } from './partition-start.js';
import type { Slots } from './slots.js';

/** While others wait for a connection, a partition keeps its own this long, or less once it has run dry. */
const TURN_MS = 2000;
const DRY_TURN_MS = 100;

export interface LaneContext extends StartFacts, Pick<ReaderContext, 'cluster' | 'watch' | 'fetchBytes'> {
  readonly config: ReplicatConfig;
  readonly needsEdges: boolean | undefined;
  readonly slots: Slots;
  readonly badMessages: BadMessages;
  /** Runs `work` with a target of its own, which is given up soon after `signal` aborts. */
  withTarget(rewind: Rewind, signal: AbortSignal, work: (target: Target) => Promise<void>): Promise<void>;
  progressed(counts: readonly TableCounts[]): void;
}

/** Delivers one partition, for as long as it is this member's. */
export class Lane {
  /** All that the source committed before this moment is delivered. */
  asOfMs: number | undefined;
  readonly #ending = new AbortController();
  readonly #alarm = new Alarm();
  readonly #reader: PartitionReader;
  readonly #mapper: Mapper;
  #maker: BatchMaker | undefined;
  /** What the target holds. */
  #position: TargetPosition | undefined;
  #delivery: PartitionDelivery | undefined;

  constructor(
    readonly partition: Partition,
    private readonly rewind: Rewind,
    private readonly context: LaneContext,
  ) {
    this.#mapper = new Mapper(context.config.tables);
    this.#reader = new PartitionReader(partition, context.group, {
      ...context,
      wake: this.#alarm.ring,
      reject: (message, reason) => context.badMessages.reject(partition, message, reason),
      caughtUp: (atMs) => {
        if (!this.#delivery?.isOpen) this.asOfMs = atMs;
      },
    });
  }

  get isEnding(): boolean {
    return this.#ending.signal.aborted;
  }

  /** Nothing until the target has said where the partition stands. */
  get progress(): (PartitionProgress & NotedOffset) | undefined {
    if (!this.#position) return undefined;
    const { partition } = this;
    const { transaction: offset, generation = 0, asOfMs: history = 0 } = this.#position;
    const end = this.#reader.end && Math.max(offset, this.#reader.end);
    return { name: partitionName(partition), offset, end, partition, note: { generation, history } };
  }

  end(): void {
    this.#ending.abort();
  }

  /** After a failure it may be called again, and then recovers as after a crash. */
  async run(): Promise<void> {
    const { signal } = this.#ending;
    const { slots } = this.context;
    this.#reader.seek(-1);
    try {
      while (!signal.aborted) {
        if (!this.#reader.isBehind) {
          await this.#alarm.wait(Number.POSITIVE_INFINITY, signal);
          continue;
        }
        await slots.take(this.#alarm.ring);
        try {
          if (!signal.aborted)
            await this.context.withTarget(this.rewind, signal, (target) => this.#turn(target));
        } finally {
          this.#delivery = undefined;
          this.#reader.rest();
          slots.giveBack(this.#alarm.ring);
        }
      }
    } finally {
      this.#reader.close();
    }
  }

  async #turn(target: Target): Promise<void> {
    const { signal } = this.#ending;
    const { slots } = this.context;
    const reader = this.#reader;
    const delivery = await this.#recover(target);
    const startedMs = performance.now();
    while (!signal.aborted) {
      for await (const portion of reader.isBehind ? reader.read(this.#maker as BatchMaker) : []) {
        this.asOfMs ??= portion.batch.asOfMs || undefined;
        await delivery.deliver(portion);
        if (signal.aborted) break;
      }
      const isWanted = slots.isWanted && delivery.isWhole;
      const leftMs = isWanted
        ? startedMs + (reader.isBehind ? TURN_MS : DRY_TURN_MS) - performance.now()
        : Infinity;
      if (leftMs <= 0) {
        slots.promise(this.#alarm.ring);
        break;
      }
      if (reader.isBehind) continue;
      if (delivery.patienceMs <= 0) await delivery.settle();
      else await this.#alarm.wait(Math.min(leftMs, delivery.patienceMs), signal);
    }
    if (delivery.isWhole) await delivery.settle();
  }

  /** Fences the partition's former owner, and goes to where the target says. */
  async #recover(target: Target): Promise<PartitionDelivery> {
    const { partition, rewind, context } = this;
    const { groupTransOps: maxRows = Number.POSITIVE_INFINITY, allowsSplitTables } = context.config;
    const stored = await target.recover(partitionWriter(context.coordinator.groupId, partition));
    const history = historyOf(partition.topic);
    let position = await resumptionOf(partition, stored, rewind, context);
    if (position?.asOfMs !== history) {
      // Stored at once, so that a later owner neither looks for the time again nor misses what retention takes.
      position = {
        // Offsets of another partition or an earlier topic may have been higher.
        epoch: Math.max(Date.now(), (stored?.epoch ?? 0) + 1),
        transaction:
          position?.transaction ?? (await offsetAt(context.cluster, partition, rewind.timeMs ?? EARLIEST)),
        row: COMMITTED,
        generation: position?.generation ?? rewind.generation,
        asOfMs: history,
      };
      await target.commit(position);
    }
    const start = position;
    if (start.transaction !== this.#reader.offset || start.epoch !== this.#position?.epoch) {
      const label = `${partitionName(partition)}:`;
      this.#maker = batchMakerFor(context.input, partition.topic, { epoch: start.epoch, label, maxRows });
      this.#reader.seek(start.transaction);
    }
    this.#position = start;
    context.progressed([]);
    const settings = { position: start, maxRows, allowsSplitTables, needsEdges: context.needsEdges };
    this.#delivery = new PartitionDelivery(target, this.#mapper, settings, {
      committing: () => context.badMessages.sync(),
      committed: (transaction, asOfMs, counts) => {
        this.#position = { ...start, transaction };
        this.asOfMs = asOfMs || this.asOfMs;
        context.progressed(counts);
      },
    });
    return this.#delivery;
  }
}
