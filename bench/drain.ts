import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { processStatus, processTree, readProcFile } from '../scripts/services/processes.js';
import { type Broker, partitionsEach } from './broker.js';
import type { BenchSource, Contestant } from './contestant.js';
import { rounded } from './scenario.js';

const HEALTH_CHECK_MS = 2000;
const STALL_MS = 120_000;

export interface Drain {
  rowsPerSecond: number;
  /** Over the second half of the backlog, when the JIT compilers have done their work. */
  warmRowsPerSecond?: number;
  seconds: number;
  /** From the order to start reading the log until the last message. */
  cpuSeconds: Record<string, number>;
  peakRssMb: Record<string, number>;
  /** The sum of those, with the program's files, which the processes share, counted once. */
  peakMb?: number;
}

export function mapValues(
  values: Record<string, number>,
  change: (value: number, name: string) => number,
): Record<string, number> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, change(value, name)]));
}

export function treeCpuSeconds(pid: number): number {
  return processTree(pid).reduce(
    (sum, status) => sum + status.cpuSeconds + status.endedChildrenCpuSeconds,
    0,
  );
}

function statusMb(pid: number, field: string): number {
  return Math.round(
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readProcFile(pid, 'status') ?? '')?.[1]) / 1024,
  );
}

export function peakRssMb(pid: number): number {
  return statusMb(pid, 'VmHWM');
}

function peakMb(pids: number[]): number {
  const files = pids.map((pid) => statusMb(pid, 'RssFile'));
  return pids.reduce((sum, pid, index) => sum + peakRssMb(pid) - files[index], Math.max(...files));
}

/**
 * Times a contestant from the broker's first append to the consumer's receipt of the last message.
 * The first receipt would be too late a start: a whole Kafka transaction is written before it.
 */
export async function drain(
  contestant: Contestant,
  source: BenchSource,
  broker: Broker,
  rows: number,
): Promise<Drain> {
  const { topics } = contestant;
  await contestant.standBy();
  const cpuSeconds = (own: Record<string, number>): Record<string, number> => ({
    ...mapValues(own, (pid) => processStatus(pid)?.cpuSeconds ?? Number.NaN),
    ...mapValues({ database: source.server.pid, broker: broker.server.pid }, treeCpuSeconds),
  });
  const cpuBefore = cpuSeconds(await contestant.processes());

  // One byte for each message, so that counting costs next to nothing.
  const end = contestant.committedRows ? ['-u'] : ['-c', `${rows}`];
  const consumer = broker.consume(topics, [...end, '-f', '.']);
  const closed = once(consumer, 'close');
  let last = { atMs: Date.now(), received: 0 };
  let consumerCpuSeconds = 0;
  consumer.stdout.on('data', (bytes: Buffer) => {
    last = { atMs: Date.now(), received: last.received + bytes.length };
    consumerCpuSeconds = processStatus(consumer.pid as number)?.cpuSeconds ?? consumerCpuSeconds;
  });
  let committedRows = 0;
  try {
    await contestant.release();
    while (!(await Promise.race([closed, sleep(HEALTH_CHECK_MS)]))) {
      await contestant.processes();
      const quietMs = Date.now() - last.atMs;
      if (quietMs > STALL_MS || (committedRows === rows && quietMs > HEALTH_CHECK_MS)) break;
      committedRows = (await contestant.committedRows?.()) ?? 0;
    }
  } finally {
    consumer.kill('SIGKILL');
  }
  if (last.received < rows && (committedRows !== rows || last.received === 0))
    throw new Error(`Only ${last.received} of ${rows} messages reached ${topics[0]}`);

  const own = await contestant.processes();
  const cpuUsed = { ...cpuSeconds(own), consumer: consumerCpuSeconds };
  const secondsSince = async (offset: number): Promise<number> =>
    (last.atMs - (await broker.appendTimeMs(topics, offset))) / 1000;
  const seconds = await secondsSince(0);
  return {
    rowsPerSecond: Math.round(rows / seconds),
    ...(topics.length === 1 && {
      warmRowsPerSecond: Math.round(
        rows / 2 / (await secondsSince(Math.floor(rows / 2 / partitionsEach(topics)))),
      ),
    }),
    seconds,
    cpuSeconds: mapValues(cpuUsed, (used, role) => rounded(used - (cpuBefore[role] ?? 0))),
    peakRssMb: mapValues(own, peakRssMb),
    peakMb: peakMb(Object.values(own)),
  };
}
