import { once } from 'node:events';
import { availableParallelism, cpus } from 'node:os';
import { KAFKA_VERSION } from '../scripts/services/kafka.js';
import { run } from '../scripts/services/run.js';
import { VERSION } from '../src/system/version.js';
import { Backlog } from './backlog.js';
import { Broker, partitionsEach } from './broker.js';
import { connectJava } from './connect-worker.js';
import type { BenchSource, Contestant, ContestantSetup, Workload } from './contestant.js';
import { DEBEZIUM_VERSION, Debezium } from './debezium.js';
import { type Drain, drain } from './drain.js';
import { type BenchOptions, type BenchResult, progress, rounded } from './scenario.js';
import { SHAPES } from './shapes.js';
import { Trailgate } from './trailgate.js';
import { verify } from './verify.js';

export interface Entry {
  side: string;
  contestant: Contestant;
  /** Drains, checks and removes a contestant that does not deliver to the broker. */
  drainElsewhere?: () => Promise<Drain & { messageBytes: number }>;
  result?: Drain & { messageBytes: number };
}

/** The first drain pays for the broker's JIT compiler, so it counts for neither side. */
export function warmUpEntry(setup: Omit<ContestantSetup, 'run'>): Entry {
  return { side: 'warm-up', contestant: new Trailgate({ ...setup, run: 0 }) };
}

function entriesOf(common: Omit<ContestantSetup, 'run'>, options: BenchOptions): Entry[] {
  const round = (run: number): Entry[] => {
    const setup = { ...common, run, overrides: options.debezium };
    return [
      { side: 'trailgate', contestant: new Trailgate(setup) },
      { side: 'debezium', contestant: new Debezium({ ...setup, exactlyOnce: true }) },
      { side: 'debeziumAtLeastOnce', contestant: new Debezium({ ...setup, exactlyOnce: false }) },
    ];
  };
  const entries = Array.from({ length: options.runs }, (_, index) => round(index + 1)).flat();
  // Only the usual shape is worth the time of a peer that gives a weaker guarantee.
  const isWanted = ({ side }: Entry): boolean =>
    side.startsWith(options.only ?? '') &&
    (side !== 'debeziumAtLeastOnce' || options.shape === SHAPES.orders);
  return [warmUpEntry(common), ...entries.filter(isWanted)];
}

/** The median run of one side, with the rates of all its runs. */
export function median(entries: Entry[], side: string): (Drain & { runs: number[] }) | undefined {
  const results = entries.flatMap((entry) => (entry.side === side && entry.result) || []);
  const middle = results.toSorted((a, b) => a.rowsPerSecond - b.rowsPerSecond)[results.length >> 1];
  return middle && { ...middle, runs: results.map((result) => result.rowsPerSecond) };
}

export function ratioOf(ours: number | undefined, theirs: number | undefined): number | null {
  return ours && theirs ? rounded(ours / theirs) : null;
}

async function waitForEnter(side: string): Promise<void> {
  progress(`${side}: press Enter to drain`);
  await once(process.stdin.resume(), 'data');
  process.stdin.pause();
}

export function backlogWorkload(source: BenchSource, rows: number): Workload {
  const backlog = new Backlog(source.shape);
  return {
    isSnapshot: false,
    write: () => source.load(backlog.scripts(rows)).then(() => backlog.counts),
    verify: (contestant, broker) => verify(contestant, source, broker, backlog.counts),
  };
}

/** Every side marks its place, one backlog is written, and each side drains it in turn with the others stopped. */
export async function drainInTurn(
  entries: Entry[],
  source: BenchSource,
  broker: Broker,
  workload: Workload,
  options: BenchOptions,
): Promise<object> {
  const { rows } = options;
  for (const { side, contestant } of entries) {
    progress(`${side}: marking the start position`);
    await contestant.markPosition();
  }

  progress(`writing ${rows} rows`);
  const written = await workload.write();
  // A clean restart writes out the dirty pages now, rather than during the first drain.
  await source.server.stop();
  await source.server.start();

  for (const entry of entries) {
    const { side, contestant } = entry;
    if (options.pause) await waitForEnter(side);
    await run('sync', ['--file-system', source.server.dir]);
    progress(`${side}: draining`);
    if (entry.drainElsewhere) {
      entry.result = await entry.drainElsewhere();
      progress(`${side}: ${JSON.stringify(entry.result)}`);
      continue;
    }
    await broker.createTopics(contestant.topics);
    const measured = await drain(contestant, source, broker, rows);
    progress(`${side}: ${JSON.stringify(measured)}`);
    await contestant.remove();
    if (side !== 'warm-up')
      entry.result = { ...measured, messageBytes: await workload.verify(contestant, broker) };
    await broker.deleteTopics(contestant.topics);
  }
  return written;
}

export async function raceToKafka(
  source: BenchSource,
  options: BenchOptions,
  workload = backlogWorkload(source, options.rows),
): Promise<BenchResult> {
  const { rows } = options;
  const compression = options.gzip ? 'gzip' : 'none';
  const broker = await Broker.start();
  const entries = entriesOf(
    { source, broker: broker.server.url, compression, isSnapshot: workload.isSnapshot },
    options,
  );
  const written = await drainInTurn(entries, source, broker, workload, options);
  const further = await workload.afterRace?.(broker, compression);
  await broker.server.remove();

  const trailgate = median(entries, 'trailgate');
  const debezium = median(entries, 'debezium');
  const debeziumAtLeastOnce = median(entries, 'debeziumAtLeastOnce');
  return {
    ratio: ratioOf(trailgate?.rowsPerSecond, debezium?.rowsPerSecond),
    warmRatio: ratioOf(trailgate?.warmRowsPerSecond, debezium?.warmRowsPerSecond),
    atLeastOnceRatio: ratioOf(trailgate?.rowsPerSecond, debeziumAtLeastOnce?.rowsPerSecond),
    trailgate,
    debezium,
    debeziumAtLeastOnce,
    ...further,
    workload: { rows, ...written, partitions: partitionsEach(entries[0].contestant.topics), compression },
    ...(await testbedOf(source)),
  };
}

export async function testbedOf(
  source: BenchSource,
): Promise<{ machine: string; versions: Record<string, string> }> {
  return {
    machine: `${availableParallelism()} x ${cpus()[0].model}`,
    versions: {
      trailgate: VERSION,
      node: process.versions.node,
      [source.connector]: source.version,
      kafka: KAFKA_VERSION,
      debezium: DEBEZIUM_VERSION,
      java: `${await run(connectJava(), ['--version'])}`.split('\n')[0],
    },
  };
}
