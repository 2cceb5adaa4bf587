import type { ChangeBatch } from '../../change/batch.js';
import { ByteWriter } from '../../change/byte-writer.js';
import { qualifiedName, type Table } from '../../change/table.js';
import type { Announcement } from '../../formats/format.js';
import { BrokerError, TOO_LARGE_REMEDY } from '../../kafka/broker-error.js';
import { Cluster, TOPIC_RESOURCE } from '../../kafka/cluster.js';
import type { Target, TargetPosition, TargetRequest } from '../target.js';
import { safeName } from '../templates.js';
import { BatchPublisher } from './batch-publisher.js';
import { Boundaries } from './boundaries.js';
import { MessageKey } from './message-key.js';
import type { KafkaSettings } from './plan.js';
import { PositionStore } from './positions.js';
import { Producer, TEXT_VALUE, Topic } from './producer.js';
import {
  OperationPublisher,
  type Publisher,
  partitionOf,
  type Route,
  TransactionPublisher,
  tooLarge,
} from './publisher.js';
import { idempotentIdentity, type Transactions, transactionsOf } from './transactions.js';

const SIZE_SETTING = 'max.message.bytes';
const DEFAULT_MAX_MESSAGE_BYTES = 1_048_588;
const ABORT_PATIENCE_MS = 2000;
const TOPICS_OPENED_AT_ONCE = 32;
/** A schema is needed for as long as any message that was written with it. */
const KEPT_FOR_GOOD = { configEntries: [{ name: 'retention.ms', value: '-1' }] };

type Creation = Parameters<Cluster['ensureTopic']>[1];

interface Session {
  readonly producer: Producer;
  readonly publisher: Publisher;
  readonly positions: PositionStore;
  readonly boundaries: Boundaries | undefined;
}

export class KafkaTarget implements Target {
  readonly splitAfterMs: number;
  readonly lingerMs = 0;
  readonly #settings: KafkaSettings;
  readonly #request: TargetRequest;
  readonly #cluster: Cluster;
  readonly #topics = new Map<string, Promise<Topic>>();
  readonly #routes = new WeakMap<Table, Route>();
  /** The latest announcement under each key. */
  readonly #announced = new Map<string, string>();
  readonly #textKey = new ByteWriter(256);
  readonly #disconnect = (): void => this.#cluster.close();
  #transactions: Transactions | undefined;
  #session: Session | undefined;
  #partitionCounts = new Map<string, number>();
  #hasNewCounts = false;

  constructor(settings: KafkaSettings, request: TargetRequest) {
    this.#settings = settings;
    this.#request = request;
    this.#cluster = new Cluster(settings.producer);
    // The rest of the timeout is for the last writes and the commit to get through.
    this.splitAfterMs = settings.wholeTransactions
      ? Number.POSITIVE_INFINITY
      : settings.producer.transactionTimeoutMs / 4;
    request.signal.addEventListener('abort', this.#disconnect);
    if (request.signal.aborted) this.#disconnect();
  }

  recover(writerId: string): Promise<TargetPosition | undefined> {
    const settings = this.#settings;
    const cluster = this.#cluster;
    return this.#explained(async () => {
      if (settings.transactional) this.#transactions = transactionsOf(cluster, settings.producer, writerId);
      const identity = await (this.#transactions?.fence() ?? idempotentIdentity(cluster));
      const producer = new Producer(cluster, settings.producer, identity, this.#transactions);
      const positions = new PositionStore(cluster, writerId);
      const stored = await positions.read(async () => {
        positions.writeProbe(producer);
        await producer.flush();
        await this.#transactions?.end('commit');
      });
      if (stored) this.#partitionCounts = await positions.readPartitionCounts();
      const boundaries = await this.#openBoundaries();
      const { packing } = settings.format;
      const publisher = packing
        ? new BatchPublisher(producer, packing)
        : settings.wholeTransactions
          ? new TransactionPublisher(producer, settings)
          : new OperationPublisher(producer, settings, boundaries);
      this.#session = { producer, publisher, boundaries, positions };
      if (!stored) return undefined;
      const { open, ...position } = stored;
      boundaries?.resume(position, open);
      return position;
    });
  }

  apply(batch: ChangeBatch): Promise<void> {
    return this.#explained(async () => {
      // Each topic takes a few round trips to open, which thousands of tables must not make in turn.
      const unrouted = batch.tables.filter((table) => !this.#routes.has(table));
      while (unrouted.length > 0)
        await Promise.all(unrouted.splice(0, TOPICS_OPENED_AT_ONCE).map((table) => this.#topicOf(table)));
      const routes: Route[] = [];
      for (const table of batch.tables) routes.push(this.#routes.get(table) ?? (await this.#route(table)));
      await (this.#session as Session).publisher.publish(batch, routes);
    });
  }

  commit(through: TargetPosition): Promise<void> {
    const { producer, positions, boundaries } = this.#session as Session;
    return this.#explained(async () => {
      // With no transaction round them, the position must not be stored before the data is.
      if (!this.#transactions) await producer.flush();
      if (this.#hasNewCounts) positions.writePartitionCounts(producer, this.#partitionCounts);
      this.#hasNewCounts = false;
      positions.write(producer, { ...through, open: boundaries?.open });
      await producer.flush();
      await this.#transactions?.end('commit');
    });
  }

  async close(): Promise<void> {
    const timer = setTimeout(this.#disconnect, ABORT_PATIENCE_MS);
    // An open transaction holds up every read_committed consumer. Should the abort fail, the next
    // writer or the timeout ends it. It must not overtake a write that is still on its way.
    await this.#session?.producer
      .idle()
      .catch((error) => (error instanceof BrokerError ? undefined : Promise.reject(error)))
      .then(() => this.#transactions?.end('abort'))
      .catch(() => {});
    clearTimeout(timer);
    this.#disconnect();
    this.#request.signal.removeEventListener('abort', this.#disconnect);
  }

  async #explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      throw this.#transactions?.faultFor(error) ?? error.toFault();
    }
  }

  #topicOf(table: Table): Promise<Topic> {
    const spell = (part: string): string => safeName(part, /[^\w-]/gu);
    return this.#topic(this.#settings.topic({ group: this.#request.group, table, spell }).join(''));
  }

  #topic(name: string, creation?: Creation): Promise<Topic> {
    const topic = this.#topics.get(name) ?? this.#openTopic(name, creation);
    this.#topics.set(name, topic);
    return topic;
  }

  async #route(table: Table): Promise<Route> {
    const { key: keyTemplate, keyUpdates, wholeTransactions } = this.#settings;
    const { group, report, signal } = this.#request;
    const topic = await this.#topicOf(table);
    const { name } = topic;
    const destination = { topic: name, group, signal, transaction: this.#session?.boundaries };
    const convert = await this.#settings.keyConverter?.(destination);
    const key = new MessageKey(
      table,
      keyTemplate({ group, table, spell: String }),
      keyUpdates !== undefined,
      convert,
    );
    if (!wholeTransactions) {
      report(
        'INFO',
        `${qualifiedName(table)} goes to the topic ${name} (partitions: ${topic.partitions.length}).`,
      );
    }
    const announcements = await this.#settings.format.prepare?.(table, destination);
    for (const announcement of announcements ?? []) await this.#announce(announcement);
    const route = { table, topic, key };
    this.#routes.set(table, route);
    return route;
  }

  /** It is acknowledged before any message that depends on it is sent. */
  async #announce({ topic: name, key, value }: Announcement): Promise<void> {
    if (this.#announced.get(key) === value) return;
    this.#announced.set(key, value);
    const topic = await this.#topic(name, () => KEPT_FOR_GOOD);
    this.#addText(topic, key, value, `The schema of ${key}`);
    await (this.#session as Session).producer.flush();
  }

  async #openBoundaries(): Promise<Boundaries | undefined> {
    const { transactionTopic, format } = this.#settings;
    if (transactionTopic === undefined) return undefined;
    const topic = await this.#topic(transactionTopic);
    return new Boundaries(format.transactionEvents, (key, value) =>
      this.#addText(topic, key, value, 'A transaction event'),
    );
  }

  #addText(topic: Topic, key: string, value: string, subject: string): void {
    const keyBytes = this.#textKey;
    keyBytes.end = 0;
    keyBytes.appendText(key);
    if (!(this.#session as Session).producer.add(partitionOf(topic, keyBytes), keyBytes, TEXT_VALUE, value))
      throw tooLarge(subject, topic, TOO_LARGE_REMEDY);
  }

  async #openTopic(name: string, creation?: Creation): Promise<Topic> {
    const cluster = this.#cluster;
    const { maxRequestBytes, compression } = this.#settings.producer;
    const partitionCount = await cluster.ensureTopic(name, creation);
    const settings = await cluster.retry(
      () => cluster.settingsOf(TOPIC_RESOURCE, name, [SIZE_SETTING]),
      false,
    );
    const assumedBytes = Number.isFinite(maxRequestBytes) ? maxRequestBytes : DEFAULT_MAX_MESSAGE_BYTES;
    const topic = new Topic(
      name,
      partitionCount,
      Math.min(maxRequestBytes, Number(settings.get(SIZE_SETTING) ?? assumedBytes)),
      compression,
    );
    this.#notePartitions(name, partitionCount);
    return topic;
  }

  #notePartitions(name: string, count: number): void {
    const earlier = this.#partitionCounts.get(name);
    if (earlier === count) return;
    this.#partitionCounts.set(name, count);
    this.#hasNewCounts = true;
    if (earlier === undefined) return;
    this.#request.report(
      'WARNING',
      `The topic ${name} had ${earlier} partitions and now has ${count}, so keys move. A consumer that is behind may see the changes of a row out of order.`,
    );
  }
}
