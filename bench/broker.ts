import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import kafkajs, { type Admin } from 'kafkajs';
import { installKcat } from '../scripts/services/installers.js';
import { type PrivateServer, startServer } from '../scripts/services/private-server.js';
import { run } from '../scripts/services/run.js';
import { succeeds } from '../scripts/services/server-kind.js';
import { waitFor } from '../scripts/services/wait.js';

const PATIENCE_MS = 120_000;
export const MAX_MESSAGE_BYTES = 8 * 2 ** 20;

export function partitionsEach(topics: string[]): number {
  return topics.length > 1 ? 1 : 3;
}

const FULL_SPEED_JVM = ['-Xms1g', '-Xmx1g', '-XX:+AlwaysPreTouch', '-XX:TieredStopAtLevel=4'];

const CONSUMER_SETTINGS = [
  'isolation.level=read_committed',
  'fetch.wait.max.ms=20',
  'fetch.message.max.bytes=8388608',
  // librdkafka stops fetching for a second whenever its queue is full.
  'queued.min.messages=10000000',
  'queued.max.messages.kbytes=2097151',
].flatMap((setting) => ['-X', setting]);

/** Otherwise malloc maps fresh pages for every fetch, and faulting them in is most of kcat's work. */
const KEEP_MEMORY = { MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: String(2 ** 30), MALLOC_ARENA_MAX: '1' };

export type Consumer = ChildProcessByStdio<null, Readable, null>;

/** A Kafka broker and the independent consumer that both sides are measured with. */
export class Broker {
  readonly server: PrivateServer;
  readonly #kcat: string;

  constructor(server: PrivateServer, kcat: string) {
    this.server = server;
    this.#kcat = kcat;
  }

  static async start(): Promise<Broker> {
    const server = await startServer('kafka', {
      args: FULL_SPEED_JVM,
      settings: {
        'log.segment.delete.delay.ms': 0,
        'message.max.bytes': MAX_MESSAGE_BYTES,
        // Java's producer otherwise waits 20 ms whenever a transaction closely follows another.
        'add.partitions.to.txn.retry.backoff.ms': 1,
      },
    });
    return new Broker(server, await installKcat());
  }

  async createTopics(names: string[]): Promise<void> {
    const configEntries = [{ name: 'message.timestamp.type', value: 'LogAppendTime' }];
    const topics = names.map((topic) => ({ topic, numPartitions: partitionsEach(names), configEntries }));
    await this.#administer(async (admin) => {
      await admin.createTopics({ topics, waitForLeaders: false, timeout: PATIENCE_MS });
      for (const name of names)
        await waitFor(name, () => succeeds(admin.fetchTopicOffsets(name)), PATIENCE_MS);
    });
  }

  /** Resolves once their folders are gone, which would otherwise fall into the next drain. */
  async deleteTopics(topics: string[]): Promise<void> {
    await this.#administer((admin) => admin.deleteTopics({ topics, timeout: PATIENCE_MS }));
    const isLeft = (folder: string): boolean => folder.startsWith(`${topics[0]}`);
    await waitFor(
      'the topics to go',
      () => !readdirSync(join(this.server.dir, 'data')).some(isLeft),
      PATIENCE_MS,
    );
  }

  /** Runs kcat on the topics from their beginning. */
  consume(topics: string[], flags: string[]): Consumer {
    return spawn(this.#kcat, this.#consumerArgs(topics, flags), {
      stdio: ['ignore', 'pipe', 'inherit'],
      env: { ...process.env, ...KEEP_MEMORY },
    });
  }

  /** When the broker first appended a message at `offset` of the first topic. */
  async appendTimeMs(topics: string[], offset: number): Promise<number> {
    const times: number[] = [];
    for (let partition = 0; partition < partitionsEach(topics); partition++) {
      const flags = [`-p${partition}`, `-o${offset}`, '-c1', '-e', '-f%T'];
      const time = await run(this.#kcat, this.#consumerArgs([topics[0]], flags));
      if (time.length > 0) times.push(Number(time));
    }
    return Math.min(...times);
  }

  #consumerArgs(topics: string[], flags: string[]): string[] {
    // Only a consumer group reads several topics.
    const what = topics.length > 1 ? ['-G', randomUUID(), ...topics] : ['-C', '-t', topics[0]];
    return ['-q', '-b', this.server.url, '-o', 'beginning', ...CONSUMER_SETTINGS, ...flags, ...what];
  }

  async #administer(work: (admin: Admin) => Promise<unknown>): Promise<void> {
    const admin = new kafkajs.Kafka({
      brokers: [this.server.url],
      requestTimeout: PATIENCE_MS,
      logLevel: kafkajs.logLevel.NOTHING,
    }).admin();
    await admin.connect();
    await work(admin).finally(() => admin.disconnect());
  }
}
