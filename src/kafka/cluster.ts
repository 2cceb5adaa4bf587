import { setTimeout as sleep } from 'node:timers/promises';
import { PassingFault } from '../change/fault.js';
import { BrokerConnection } from './broker-connection.js';
import {
  BrokerError,
  CONCURRENT_TRANSACTIONS,
  check,
  LEADER_NOT_AVAILABLE,
  TOPIC_ALREADY_EXISTS,
  UNKNOWN_TOPIC,
} from './broker-error.js';
import type { Address, ClientSettings } from './client-settings.js';

const MAX_PAUSE_MS = 100;
export const TOPIC_RESOURCE = 2;
export const BROKER_RESOURCE = 4;
export const [LATEST, EARLIEST] = [-1, -2];
export const [READ_UNCOMMITTED, READ_COMMITTED] = [0, 1];
export const [GROUP_COORDINATOR, TRANSACTION_COORDINATOR] = [0, 1];

export interface Answer {
  readonly errorCode: number;
}

export interface NewTopic {
  readonly numPartitions?: number;
  readonly replicationFactor?: number;
  readonly configEntries?: readonly { name: string; value: string }[];
}

interface Metadata {
  readonly brokers: readonly (Address & { nodeId: number })[];
  readonly controllerId: number;
  readonly topicMetadata: readonly {
    topicErrorCode: number;
    partitionMetadata: { partitionId: number; leader: number }[];
  }[];
}

interface Configs {
  readonly resources: { errorCode: number; configEntries: { configName: string; configValue: string }[] }[];
}

/** The connections to a cluster, and where each partition's leader is. */
export class Cluster {
  readonly #settings: ClientSettings;
  readonly #connections = new Map<string, BrokerConnection>();
  /** By topic, then by partition. */
  readonly #leaders = new Map<string, (Address | undefined)[]>();
  #contact: Address | undefined;
  #closed = false;

  constructor(settings: ClientSettings) {
    this.#settings = settings;
  }

  async connectionTo({ host, port }: Address): Promise<BrokerConnection> {
    if (this.#closed)
      throw new PassingFault('KAFKA_UNREACHABLE', 'The connection to Kafka was given up.', 'None is needed.');
    const name = `${host}:${port}`;
    let connection = this.#connections.get(name);
    // Brokers close connections that are idle.
    if (!connection || connection.failed) {
      connection = new BrokerConnection({ host, port }, this.#settings);
      this.#connections.set(name, connection);
    }
    await connection.ready;
    return connection;
  }

  async anyBroker(): Promise<BrokerConnection> {
    const { servers } = this.#settings;
    let failure: unknown;
    for (const address of new Set([this.#contact ?? servers[0], ...servers])) {
      try {
        const connection = await this.connectionTo(address);
        this.#contact = address;
        return connection;
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }

  /** Repeats `attempt` while brokers say that it may pass, up to the request timeout. */
  async retry<T>(attempt: () => Promise<T>, usesLeaders = true): Promise<T> {
    const startedMs = performance.now();
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const waitedMs = performance.now() - startedMs;
        if (
          !(error instanceof BrokerError && error.retriable) ||
          waitedMs > this.#settings.requestTimeoutMs
        ) {
          throw error;
        }
        // That one only means that the previous commit's markers are being written, which is quick.
        if (usesLeaders && error.errorCode !== CONCURRENT_TRANSACTIONS) this.#leaders.clear();
        await sleep(Math.min(MAX_PAUSE_MS, 1 + Math.floor(waitedMs / 4)));
      }
    }
  }

  async metadata(topic: string): Promise<Metadata> {
    return (await this.anyBroker()).call('Metadata', { topics: [topic], allowAutoTopicCreation: false });
  }

  async leaderOf(topic: string, partition: number): Promise<BrokerConnection> {
    const leader = (this.#leaders.get(topic) ?? (await this.#findLeaders(topic)))[partition];
    if (!leader) throw new BrokerError(LEADER_NOT_AVAILABLE, `reach partition ${partition} of ${topic}`);
    return this.connectionTo(leader);
  }

  forgetLeaders(): void {
    this.#leaders.clear();
  }

  /** Creates the topic if it is missing, and returns how many partitions it has. */
  ensureTopic(topic: string, describe: (brokerCount: number) => NewTopic = () => ({})): Promise<number> {
    return this.retry(async () => {
      const { brokers, controllerId, topicMetadata } = await this.metadata(topic);
      if (topicMetadata[0].topicErrorCode === UNKNOWN_TOPIC) {
        const controller = brokers.find(({ nodeId }) => nodeId === controllerId);
        const connection = await (controller ? this.connectionTo(controller) : this.anyBroker());
        const { topicErrors } = await connection.call<{
          topicErrors: { errorCode: number; errorMessage: string }[];
        }>('CreateTopics', { topics: [{ topic, ...describe(brokers.length) }] });
        const [{ errorCode, errorMessage }] = topicErrors;
        if (errorCode !== TOPIC_ALREADY_EXISTS) check(errorCode, `create the topic ${topic}`, errorMessage);
      }
      return (await this.#findLeaders(topic)).length;
    }, false);
  }

  /** The first offset at or after a time, `EARLIEST` or `LATEST`. It is -1 if no message is that late. */
  async offsetAt(
    topic: string,
    partition: number,
    timestamp: number,
    isolationLevel: number,
  ): Promise<number> {
    const leader = await this.leaderOf(topic, partition);
    const { responses } = await leader.call<{ responses: { partitions: (Answer & { offset: string })[] }[] }>(
      'ListOffsets',
      { isolationLevel, topics: [{ topic, partitions: [{ partition, timestamp }] }] },
    );
    const [{ errorCode, offset }] = responses[0].partitions;
    check(errorCode, `read ${topic}:${partition}`);
    return Number(offset);
  }

  async findCoordinator(id: string, coordinatorType: number): Promise<Answer & { coordinator: Address }> {
    return (await this.anyBroker()).call('GroupCoordinator', { groupId: id, coordinatorType });
  }

  /** Empty when this client may not read them. */
  async settingsOf(
    type: number,
    name: string,
    configNames: string[],
    from?: Address,
  ): Promise<Map<string, string>> {
    const connection = await (from ? this.connectionTo(from) : this.anyBroker());
    const { resources } = await connection.call<Configs>('DescribeConfigs', {
      resources: [{ type, name, configNames }],
    });
    const [{ errorCode, configEntries }] = resources;
    if (errorCode === UNKNOWN_TOPIC) check(errorCode, `describe ${name}`);
    return new Map(configEntries.map(({ configName, configValue }) => [configName, configValue]));
  }

  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.close();
  }

  async #findLeaders(topic: string): Promise<(Address | undefined)[]> {
    const { brokers, topicMetadata } = await this.metadata(topic);
    const [{ topicErrorCode, partitionMetadata }] = topicMetadata;
    check(topicErrorCode, `use the topic "${topic}"`);
    const leaders = partitionMetadata
      .sort((a, b) => a.partitionId - b.partitionId)
      .map(({ leader }) => brokers.find(({ nodeId }) => nodeId === leader));
    this.#leaders.set(topic, leaders);
    return leaders;
  }
}
