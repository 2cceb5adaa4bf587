import { Fault } from '../../change/fault.js';
import {
  type BrokerError,
  CONCURRENT_TRANSACTIONS,
  COORDINATOR_NOT_AVAILABLE,
  check,
  INVALID_TRANSACTION_TIMEOUT,
  OPERATION_NOT_ATTEMPTED,
  UNKNOWN_TOPIC,
} from '../../kafka/broker-error.js';
import type { Address } from '../../kafka/client-settings.js';
import { type Answer, BROKER_RESOURCE, type Cluster, TRANSACTION_COORDINATOR } from '../../kafka/cluster.js';
import type { ProducerIdentity } from '../../kafka/record-batch.js';
import type { ProducerSettings } from './producer-settings.js';

const NAMED_TOPICS = 3;
const TRANSACTION_LOG = '__transaction_state';
const TIMEOUT_SETTING = 'transaction.max.timeout.ms';
const REPLICATION_SETTING = 'transaction.state.log.replication.factor';

export interface TopicPartition {
  readonly topic: { readonly name: string };
  readonly index: number;
}

type Identified = Answer & Omit<ProducerIdentity, 'transactionalId'>;

export function groupByTopic<T>(
  items: Iterable<T>,
  partitionOf: (item: T) => TopicPartition,
): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const { name } = partitionOf(item).topic;
    groups.get(name)?.push(item) ?? groups.set(name, [item]);
  }
  return groups;
}

/** An identity whose retries brokers deduplicate, without transactions. */
export function idempotentIdentity(cluster: Cluster): Promise<ProducerIdentity> {
  return cluster.retry(async () => {
    const fields = { transactionalId: null, transactionTimeout: 2 ** 31 - 1 };
    const { errorCode, producerId, producerEpoch } = await (await cluster.anyBroker()).call<Identified>(
      'InitProducerId',
      fields,
    );
    check(errorCode, 'register the producer');
    return { producerId, producerEpoch, transactionalId: null };
  });
}

/** The transactions of one writer, one after the other. */
export class Transactions {
  readonly #cluster: Cluster;
  readonly #id: string;
  readonly #timeoutMs: number;
  readonly #partitions = new Set<TopicPartition>();
  #identity: ProducerIdentity | undefined;
  #coordinator: Address | undefined;
  #openedAtMs: number | undefined;

  constructor(cluster: Cluster, id: string, timeoutMs: number) {
    this.#cluster = cluster;
    this.#id = id;
    this.#timeoutMs = timeoutMs;
  }

  /** Resolves once older writers are shut out and their last transaction is committed or aborted. */
  async fence(): Promise<ProducerIdentity> {
    const fields = { transactionalId: this.#id, transactionTimeout: this.#timeoutMs };
    const { producerId, producerEpoch } = await this.#ask<Identified>(
      'InitProducerId',
      fields,
      'start transactions',
    );
    this.#identity = { producerId, producerEpoch, transactionalId: this.#id };
    return this.#identity;
  }

  /** Throws what `fence` would, as far as asking can tell. */
  async inspect(): Promise<void> {
    const { brokers, topicMetadata } = await this.#cluster.metadata(TRANSACTION_LOG);
    // Asked for a coordinator, a cluster that has no transaction log yet would create it.
    if (topicMetadata[0].topicErrorCode === UNKNOWN_TOPIC) await this.#checkEnoughBrokers();
    else await this.#cluster.retry(() => this.#findCoordinator());
    const [broker] = brokers;
    const settings = await this.#cluster.settingsOf(
      BROKER_RESOURCE,
      String(broker.nodeId),
      [TIMEOUT_SETTING],
      broker,
    );
    const limitMs = Number(settings.get(TIMEOUT_SETTING));
    if (this.#timeoutMs > limitMs)
      check(INVALID_TRANSACTION_TIMEOUT, 'start transactions', `its limit is ${limitMs} ms`);
  }

  /** Must come before the first write to each partition. The first call opens the transaction. */
  async include(partitions: readonly TopicPartition[]): Promise<void> {
    const fresh = new Set(partitions.filter((partition) => !this.#partitions.has(partition)));
    if (fresh.size === 0) return;
    this.#openedAtMs ??= Date.now();
    const topics = [...groupByTopic(fresh, (partition) => partition)].map(([topic, group]) => ({
      topic,
      partitions: group.map(({ index }) => index),
    }));
    const named = topics.slice(0, NAMED_TOPICS).map(({ topic }) => topic);
    await this.#ask<{ errors: { partitionErrors: Answer[] }[] }>(
      'AddPartitionsToTxn',
      { ...this.#identity, topics },
      `add ${named.join(', ')}${topics.length > NAMED_TOPICS ? ' and more' : ''} to a transaction`,
      ({ errors }) => {
        const codes = errors.flatMap(({ partitionErrors }) =>
          partitionErrors.map(({ errorCode }) => errorCode),
        );
        return codes.find((code) => code !== 0 && code !== OPERATION_NOT_ATTEMPTED) ?? Math.max(...codes);
      },
    );
    for (const partition of fresh) this.#partitions.add(partition);
  }

  async end(outcome: 'commit' | 'abort'): Promise<void> {
    if (this.#partitions.size === 0) return;
    const fields = { ...this.#identity, transactionResult: outcome === 'commit' };
    await this.#ask('EndTxn', fields, `${outcome} a transaction`);
    this.#partitions.clear();
    this.#openedAtMs = undefined;
  }

  /**
   * A timeout and a newer writer look alike. A transaction too young to have timed out means a newer
   * writer, and then this one must stop: to recover would fence that one in turn.
   */
  faultFor(error: BrokerError): Fault {
    if (!error.staleEpoch || Date.now() - (this.#openedAtMs ?? Date.now()) >= this.#timeoutMs)
      return error.toFault();
    return new Fault(
      'TARGET_FENCED',
      `Another writer has taken over the Kafka transactional id ${this.#id}.`,
      'Run this replicat in one place only.',
    );
  }

  #ask<T>(
    api: string,
    fields: object,
    action: string,
    codeOf = (answer: T): number => (answer as Answer).errorCode,
  ): Promise<T> {
    return this.#cluster.retry(async () => {
      this.#coordinator ??= await this.#findCoordinator();
      const answer = await (await this.#cluster.connectionTo(this.#coordinator)).call<T>(api, fields);
      const code = codeOf(answer);
      if (code !== 0 && code !== CONCURRENT_TRANSACTIONS) this.#coordinator = undefined;
      check(code, action);
      return answer;
    });
  }

  async #findCoordinator(): Promise<Address> {
    const { errorCode, coordinator } = await this.#cluster.findCoordinator(this.#id, TRANSACTION_COORDINATOR);
    if (errorCode === COORDINATOR_NOT_AVAILABLE) await this.#checkEnoughBrokers();
    check(errorCode, `find the coordinator of the transactional id ${this.#id}`);
    return coordinator;
  }

  /** With too few brokers for its transaction log, a cluster says "not available" for ever. */
  async #checkEnoughBrokers(): Promise<void> {
    const { brokers, topicMetadata } = await this.#cluster.metadata(TRANSACTION_LOG);
    const [broker] = brokers;
    if (!broker || topicMetadata[0].topicErrorCode !== UNKNOWN_TOPIC) return;
    const settings = await this.#cluster.settingsOf(
      BROKER_RESOURCE,
      String(broker.nodeId),
      [REPLICATION_SETTING],
      broker,
    );
    const replicas = Number(settings.get(REPLICATION_SETTING) ?? 0);
    if (replicas <= brokers.length) return;
    throw new Fault(
      'KAFKA_NO_TRANSACTIONS',
      `Kafka cannot do transactions: its ${REPLICATION_SETTING} is ${replicas}, and the number of running brokers is ${brokers.length}.`,
      `Start the other brokers, or set ${REPLICATION_SETTING}=${brokers.length} and transaction.state.log.min.isr=1 on the brokers. Or accept duplicates after a crash, with the handler's transactionsEnabled=false.`,
    );
  }
}

export function transactionsOf(cluster: Cluster, settings: ProducerSettings, writerId: string): Transactions {
  return new Transactions(
    cluster,
    `${settings.transactionalIdPrefix}-${writerId}`,
    settings.transactionTimeoutMs,
  );
}
