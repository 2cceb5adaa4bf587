import { availableParallelism } from 'node:os';
import { installJars } from '../scripts/services/installers.js';
import { waitFor } from '../scripts/services/wait.js';
import { type Operation, type Row, TABLE, tablesOf } from './backlog.js';
import { MAX_MESSAGE_BYTES } from './broker.js';
import { type ConnectWorker, connectWorker } from './connect-worker.js';
import type { Contestant, ContestantSetup } from './contestant.js';
import type { Shape } from './shapes.js';

export const DEBEZIUM_VERSION = '3.7.1.Final';

const SCHEMA_SNAPSHOT_MS = 300_000;
const OPERATIONS: Record<string, Operation> = { r: 'insert', c: 'insert', u: 'update', d: 'delete' };

/** The fastest settings that we found. `--debezium NAME=VALUE` tries others. */
const TUNING = {
  'max.batch.size': 16_384,
  'max.queue.size': 65_536,
  'poll.interval.ms': 10,
  'tombstones.on.delete': 'false',
  'extended.headers.enabled': 'false',
  'statistics.metrics.enabled': 'false',
  'decimal.handling.mode': 'string',
  'producer.override.acks': 'all',
  'producer.override.batch.size': 1_000_000,
  'producer.override.linger.ms': 50,
  'producer.override.buffer.memory': 256 * 1024 * 1024,
  'producer.override.send.buffer.bytes': -1,
  'producer.override.max.request.size': MAX_MESSAGE_BYTES,
};

/** Where the usual settings would not fit its heap or its producer's buffer. */
function shapeTuning({ tableCount, extraColumns, noteWords = 0 }: Shape): Record<string, number> {
  if (tableCount > 1) return { 'producer.override.batch.size': 65_536 };
  if (extraColumns > 0) return { 'max.batch.size': 4096, 'max.queue.size': 16_384 };
  return noteWords > 1000 ? { 'max.batch.size': 32, 'max.queue.size': 64 } : {};
}

/** With several threads, it splits the table into chunks. MySQL's driver streams unless given a fetch size. */
const SNAPSHOT_TUNING = {
  mysql: { 'snapshot.mode': 'initial', 'snapshot.max.threads': availableParallelism() },
  postgres: {
    'snapshot.mode': 'initial',
    'snapshot.max.threads': availableParallelism(),
    'snapshot.fetch.size': 16_384,
  },
};

const EXACTLY_ONCE = { 'exactly.once.support': 'required', 'transaction.boundary': 'poll' };

export interface DebeziumSetup extends ContestantSetup {
  exactlyOnce: boolean;
  overrides: Record<string, string | number>;
  /** Flags for Connect's JVM, in place of those that make it fastest. */
  jvm?: string[];
}

interface ConnectorStatus {
  connector: { state: string; trace?: string };
  tasks: { state: string; trace?: string }[];
}

/** Debezium's connector, alone on a Kafka Connect worker. */
export class Debezium implements Contestant {
  readonly topics: string[];
  readonly #setup: DebeziumSetup;
  readonly #name: string;
  #worker!: ConnectWorker;

  constructor(setup: DebeziumSetup) {
    this.#setup = setup;
    this.#name = `debezium_${setup.exactlyOnce ? 'exactly' : 'at_least'}_once_${setup.run}`;
    this.topics = tablesOf(setup.source.shape).map(
      (table) => `${this.#name}.${setup.source.schema}.${table}`,
    );
  }

  async markPosition(): Promise<void> {
    const { source, broker, exactlyOnce } = this.#setup;
    const plugin = `io.debezium:debezium-connector-${source.connector}:${DEBEZIUM_VERSION}`;
    this.#worker = await connectWorker(
      this.#name,
      await installJars(`debezium-${source.connector}`, [plugin]),
      {
        'bootstrap.servers': broker,
        'exactly.once.source.support': exactlyOnce ? 'enabled' : 'disabled',
        'offset.flush.interval.ms': 5000,
      },
      this.#setup.jvm,
    );
    if (this.#setup.isSnapshot) return;
    await this.#worker.process.start();
    // Without a heartbeat, an idle connector stores no position.
    await this.#connector('PUT', 'config', { ...this.#settings(), 'heartbeat.interval.ms': 500 });
    const hasPosition = async (): Promise<number> => {
      await this.#status();
      return (await this.#connector<{ offsets: unknown[] }>('GET', 'offsets')).offsets.length;
    };
    await waitFor('Debezium to store its position', hasPosition, SCHEMA_SNAPSHOT_MS);
    await this.#connector('PUT', 'stop');
    await waitFor('Debezium to stop', async () => (await this.#status())?.tasks.length === 0);
    await this.#connector('PUT', 'config', this.#settings());
    // Its state is in Kafka by now, and a clean shutdown sometimes hangs.
    await this.#worker.process.end('SIGKILL');
  }

  standBy(): Promise<void> {
    return this.#worker.process.start();
  }

  release(): Promise<void> {
    if (this.#setup.isSnapshot) return this.#connector('PUT', 'config', this.#settings());
    return this.#connector('PUT', 'resume');
  }

  async processes(): Promise<Record<string, number>> {
    await this.#status();
    return { connect: this.#worker.process.pid };
  }

  decode(message: string): { operation: Operation; row: Row } {
    const { op, before, after } = JSON.parse(message);
    return { operation: OPERATIONS[op], row: after ?? before };
  }

  remove(): Promise<void> {
    return this.#worker.remove();
  }

  #settings(): Record<string, string | number> {
    const { source, broker, compression, exactlyOnce, overrides } = this.#setup;
    const { hostname, port, username } = new URL(source.url);
    return {
      'database.hostname': hostname,
      'database.port': port,
      'database.user': username,
      'topic.prefix': this.#name,
      'table.include.list': `${source.schema}.${TABLE}.*`,
      'snapshot.mode': 'no_data',
      'producer.override.compression.type': compression,
      ...source.connectorSettings(this.#name, broker),
      ...TUNING,
      ...shapeTuning(source.shape),
      ...(this.#setup.isSnapshot ? SNAPSHOT_TUNING[source.connector] : {}),
      ...(exactlyOnce ? EXACTLY_ONCE : {}),
      ...overrides,
    };
  }

  #connector<Body>(method: string, path: string, body?: unknown): Promise<Body> {
    return this.#worker.rest(method, `/connectors/${this.#name}/${path}`, body);
  }

  /** Nothing until the connector has a status. Throws if it or its task has failed. */
  async #status(): Promise<ConnectorStatus | undefined> {
    const all = await this.#worker.rest<Record<string, { status: ConnectorStatus }>>(
      'GET',
      '/connectors?expand=status',
    );
    const status = all[this.#name]?.status;
    const failed = status && [status.connector, ...status.tasks].find(({ state }) => state === 'FAILED');
    if (failed) throw new Error(`Debezium failed: ${failed.trace}`);
    return status;
  }
}
