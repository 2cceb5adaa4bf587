import { Broker } from '../broker.js';
import type { BenchSource } from '../contestant.js';
import { Debezium, type DebeziumSetup } from '../debezium.js';
import { backlogWorkload, drainInTurn, type Entry, median, ratioOf, testbedOf } from '../kafka-race.js';
import type { BenchOptions, BenchResult } from '../scenario.js';
import { Trailgate } from '../trailgate.js';
import { startSource } from './mysql-kafka.js';

const DEFAULT_QUEUES = {
  'max.batch.size': 2048,
  'max.queue.size': 8192,
  'producer.override.batch.size': 131_072,
  'producer.override.buffer.memory': 32 * 2 ** 20,
};

const PEERS: Record<string, Pick<DebeziumSetup, 'jvm' | 'overrides'>> = {
  // The flags of Kafka's own connect-distributed.sh.
  debeziumAsShipped: {
    jvm: [
      '-Xms256M',
      '-Xmx2G',
      '-XX:+UseG1GC',
      '-XX:MaxGCPauseMillis=20',
      '-XX:InitiatingHeapOccupancyPercent=35',
    ],
    overrides: DEFAULT_QUEUES,
  },
  debeziumSmallest: {
    jvm: ['-Xmx96m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:+ExitOnOutOfMemoryError'],
    overrides: { ...DEFAULT_QUEUES, 'producer.override.buffer.memory': 8 * 2 ** 20 },
  },
};

async function compare(source: BenchSource, options: BenchOptions): Promise<BenchResult> {
  const broker = await Broker.start();
  const setup = { source, broker: broker.server.url, compression: 'none', isSnapshot: false };
  const peers = Object.entries(PEERS).map(([side, { jvm, overrides }], run) => ({
    side,
    contestant: new Debezium({
      ...setup,
      run,
      exactlyOnce: true,
      jvm,
      overrides: { ...overrides, ...options.debezium },
    }),
  }));
  const entries: Entry[] = [
    { side: 'trailgate', contestant: new Trailgate({ ...setup, run: 1 }) },
    ...peers,
  ].filter(({ side }) => side.startsWith(options.only ?? ''));
  const written = await drainInTurn(entries, source, broker, backlogWorkload(source, options.rows), options);
  await broker.server.remove();
  const ratioTo = (side: string): number | null =>
    ratioOf(median(entries, side)?.peakMb, median(entries, 'trailgate')?.peakMb);
  return {
    ratio: ratioTo('debeziumSmallest'),
    asShippedRatio: ratioTo('debeziumAsShipped'),
    ...Object.fromEntries(entries.map(({ side, result }) => [side, result])),
    workload: { rows: options.rows, ...written },
    ...(await testbedOf(source)),
  };
}

/** The peak memory of `mysql-kafka`. `ratio` is Debezium's, at its smallest, over that of all our processes. */
export async function memory(options: BenchOptions): Promise<BenchResult> {
  const source = await startSource(options.shape);
  return compare(source, options).finally(() => source.server.remove());
}
