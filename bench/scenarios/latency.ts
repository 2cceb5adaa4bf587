import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { createPool } from 'mysql2/promise';
import { waitFor } from '../../scripts/services/wait.js';
import { TABLE } from '../backlog.js';
import { Broker } from '../broker.js';
import type { BenchSource, Contestant } from '../contestant.js';
import { Debezium } from '../debezium.js';
import { mapValues, treeCpuSeconds } from '../drain.js';
import { ratioOf, testbedOf } from '../kafka-race.js';
import { type BenchOptions, type BenchResult, progress, rounded } from '../scenario.js';
import { Trailgate } from '../trailgate.js';
import { startSource } from './mysql-kafka.js';

const PER_SECOND = 2000;
/** Long enough for the JVMs to have compiled what they run. */
const WARM_UP_SECONDS = 40;
const SECONDS = 20;
const WRITERS = 16;
const ROW = `7, 1, 19.99, 'new', 'customer7@example.com', 'Lisbon', 'leave the parcel at the door', NOW(6), NOW(6)`;

/** The lowest latency that we found. */
const DEBEZIUM_TUNING = {
  'poll.interval.ms': 1,
  'producer.override.linger.ms': 0,
  'producer.override.batch.size': 65_536,
  'producer.override.retry.backoff.ms': 1,
};

interface Latency {
  transactionsPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  worstMs: number;
  cpuSeconds: Record<string, number>;
}

/** Inserts on a fixed schedule, however long commits take. Gives when each commit was confirmed. */
async function insertSteadily({ url }: BenchSource, firstId: number, seconds: number): Promise<number[]> {
  const pool = createPool({ uri: url, connectionLimit: WRITERS });
  const commits: Promise<number>[] = [];
  const total = seconds * PER_SECOND;
  for (const startMs = performance.now(); commits.length < total; await sleep(1)) {
    const due = Math.min(total, ((performance.now() - startMs) * PER_SECOND) / 1000);
    while (commits.length < due)
      commits.push(
        pool
          .query(`INSERT INTO ${TABLE} VALUES (${firstId + commits.length}, ${ROW})`)
          .then(() => performance.now()),
      );
  }
  return Promise.all(commits).finally(() => pool.end());
}

async function measure(contestant: Contestant, source: BenchSource, broker: Broker): Promise<Latency> {
  await source.select(`TRUNCATE ${TABLE}`);
  await contestant.markPosition();
  await broker.createTopics(contestant.topics);
  await contestant.standBy();
  await contestant.release();
  const receivedAtMs = new Map<number, number>();
  let messages = 0;
  const consumer = broker.consume(contestant.topics, ['-u', '-f', '%k\n']);
  createInterface({ input: consumer.stdout }).on('line', (key) => {
    messages++;
    receivedAtMs.set(Number(/\d+/.exec(key)), performance.now());
  });
  const insert = async (seconds: number): Promise<{ commits: number[]; lags: number[] }> => {
    const firstId = messages;
    const commits = await insertSteadily(source, firstId, seconds);
    await waitFor('every row', () => receivedAtMs.size === firstId + commits.length);
    return { commits, lags: commits.map((atMs, index) => Number(receivedAtMs.get(firstId + index)) - atMs) };
  };
  try {
    await insert(WARM_UP_SECONDS);
    const { manager, connect } = await contestant.processes();
    const pids = { own: manager ?? connect, database: source.server.pid, broker: broker.server.pid };
    const before = mapValues(pids, treeCpuSeconds);
    const { commits, lags } = await insert(SECONDS);
    if (messages !== receivedAtMs.size) throw new Error(`${contestant.topics} has a row twice.`);
    lags.sort((a, b) => a - b);
    const percentile = (share: number): number => rounded(lags[Math.ceil(lags.length * share) - 1]);
    return {
      transactionsPerSecond: Math.round((commits.length * 1000) / (commits[commits.length - 1] - commits[0])),
      p50Ms: percentile(0.5),
      p99Ms: percentile(0.99),
      worstMs: percentile(1),
      cpuSeconds: mapValues(pids, (pid, role) => rounded(treeCpuSeconds(pid) - before[role])),
    };
  } finally {
    consumer.kill('SIGKILL');
    await contestant.remove();
    await broker.deleteTopics(contestant.topics);
  }
}

async function compare(source: BenchSource, options: BenchOptions): Promise<BenchResult> {
  const broker = await Broker.start();
  const overrides = { ...DEBEZIUM_TUNING, ...options.debezium };
  const results: Record<string, Latency[]> = { trailgate: [], debezium: [] };
  for (let run = 1; run <= options.runs; run++) {
    const setup = { source, broker: broker.server.url, compression: 'none', isSnapshot: false, run };
    const sides = {
      trailgate: new Trailgate(setup),
      debezium: new Debezium({ ...setup, exactlyOnce: true, overrides }),
    };
    for (const [side, contestant] of Object.entries(sides)) {
      if (options.only && options.only !== side) continue;
      results[side].push(await measure(contestant, source, broker));
      progress(`${side}: ${JSON.stringify(results[side].at(-1))}`);
    }
  }
  await broker.server.remove();
  const [trailgate, debezium] = Object.values(results).map(
    (runs): Latency | undefined => runs.toSorted((a, b) => a.p99Ms - b.p99Ms)[runs.length >> 1],
  );
  return {
    ratio: ratioOf(debezium?.p99Ms, trailgate?.p99Ms),
    medianRatio: ratioOf(debezium?.p50Ms, trailgate?.p50Ms),
    trailgate,
    debezium,
    workload: { transactionsPerSecond: PER_SECOND, seconds: SECONDS, warmUpSeconds: WARM_UP_SECONDS },
    ...(await testbedOf(source)),
  };
}

/** From MySQL's commit to a `read_committed` consumer. `ratio` is Debezium's 99th percentile over ours. */
export async function latency(options: BenchOptions): Promise<BenchResult> {
  const source = await startSource();
  return compare(source, options).finally(() => source.server.remove());
}
