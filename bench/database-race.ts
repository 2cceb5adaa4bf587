// Drains one backlog into fresh servers of the source's engine: by Trailgate, and by the engine's own replication.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { VERSION } from '../src/system/version.js';
import { startDaemon } from '../test/support/daemon.js';
import { Backlog, type Row } from './backlog.js';
import type { BenchSource } from './contestant.js';
import { treeCpuSeconds } from './drain.js';
import { type BenchOptions, type BenchResult, progress, rounded } from './scenario.js';
import { selectAll } from './verify.js';

/** Gets one row after the backlog. Both sides commit in order, so it shows that all has arrived. */
export const END_TABLE = 'backlog_end';
const POLL_MS = 20;

export interface Client {
  query(sql: string): Promise<Row[]>;
  end(): Promise<void>;
}

/** Something that carries the source's changes from now on to the target, once released. */
export interface Replicator {
  release(): Promise<void>;
  /** The process that it runs outside the servers. Throws if it has failed. */
  check?(): Promise<number>;
  remove(): Promise<void>;
}

export type Prepare = (source: BenchSource, target: BenchSource, run: number) => Promise<Replicator>;

export interface Engine {
  /** A server with the empty table. Sources and targets have the same settings. */
  start(): Promise<BenchSource>;
  connect(url: string): Promise<Client>;
  /** An expression that sums a hash of every column of every row of `t`. */
  checksum: string;
  /** The engine's own replication, in each setting that may be its best. */
  natives: Record<string, Prepare>;
  /** The same, where it shows commits before they are on disk. */
  unsynced?: Prepare;
}

interface Figures {
  rowsPerSecond: number;
  seconds: number;
  cpuSeconds: { source: number; target: number; own: number };
}

async function trailgate(source: BenchSource, target: BenchSource, run: number): Promise<Replicator> {
  const [extract, replicat] = [`ebench${run}`, `rbench${run}`];
  const daemon = await startDaemon({
    [`params/${extract}.prm`]: `EXTRACT ${extract}\nSOURCEDB ${source.url}?sslmode=disable\nBEGIN NOW\nEXTTRAIL ./dirdat/aa\nTABLE ${source.schema}.*;\n`,
    [`params/${replicat}.prm`]: `REPLICAT ${replicat}\nEXTTRAIL ./dirdat/aa\nTARGETDB ${target.url}?sslmode=disable\nMAP *.*, TARGET *.*;\n`,
  });
  await daemon.start(extract);
  await daemon.stopGroup(extract);
  await daemon.start(replicat);
  return {
    release: async () => void (await daemon.start(extract)),
    check: async () => {
      for (const group of [extract, replicat]) {
        const { error } = await daemon.info(group);
        if (error) throw new Error(`${group} abended: ${JSON.stringify(error)}`);
      }
      return daemon.pid;
    },
    remove: () => daemon.stop().then(() => daemon.remove()),
  };
}

async function drainInto(
  engine: Engine,
  source: BenchSource,
  target: BenchSource,
  replicator: Replicator,
  rows: number,
): Promise<Figures> {
  const client = await engine.connect(target.url);
  const own = await replicator.check?.();
  const cpu = (): number[] =>
    [source.server.pid, target.server.pid, own].map((pid) => (pid ? treeCpuSeconds(pid) : 0));
  const [before, startMs] = [cpu(), performance.now()];
  await replicator.release();
  for (let polls = 1; (await client.query(`SELECT 1 FROM ${END_TABLE}`)).length === 0; polls++) {
    if (polls % 100 === 0) await replicator.check?.();
    await sleep(POLL_MS);
  }
  const seconds = (performance.now() - startMs) / 1000;
  const [onSource, onTarget, onOwn] = cpu().map((total, index) => rounded(total - before[index]));
  await client.end();
  const columns = `min(id) AS id, count(*) AS count, ${engine.checksum} AS checksum`;
  if (!isDeepStrictEqual(await selectAll(source, columns), await selectAll(target, columns)))
    throw new Error('The target differs.');
  return {
    rowsPerSecond: Math.round(rows / seconds),
    seconds: rounded(seconds),
    cpuSeconds: { source: onSource, target: onTarget, own: onOwn },
  };
}

export async function raceToDatabase(
  engine: Engine,
  { rows, runs, only }: BenchOptions,
): Promise<BenchResult> {
  const servers: BenchSource[] = [];
  const start = async (): Promise<BenchSource> => {
    const database = await engine.start();
    servers.push(database);
    await database.select(`CREATE TABLE ${END_TABLE} (id INT PRIMARY KEY)`);
    return database;
  };
  try {
    const source = await start();
    const { unsynced } = engine;
    const peers = only === 'trailgate' ? {} : { ...engine.natives, ...(unsynced && { unsynced }) };
    const sides = Object.entries({ trailgate, ...peers });
    const heats = [];
    for (let run = 0; run < runs; run++) {
      for (const [name, prepare] of sides) {
        const target = await start();
        const replicator: Replicator = await prepare(source, target, heats.length);
        heats.push({ name, target, replicator });
      }
    }
    progress(`writing ${rows} changes`);
    const backlog = new Backlog(source.shape);
    await source.load(backlog.scripts(rows));
    await source.select(`INSERT INTO ${END_TABLE} VALUES (1)`);
    const figures: Record<string, Figures[]> = {};
    for (const { name, target, replicator } of heats) {
      progress(`draining with ${name}`);
      const result = await drainInto(engine, source, target, replicator, rows).finally(replicator.remove);
      figures[name] = [...(figures[name] ?? []), result];
      await target.server.remove();
    }
    const median = (name: string): Figures => figures[name].sort((a, b) => a.seconds - b.seconds)[runs >> 1];
    const natives = Object.keys(engine.natives)
      .filter((setting) => setting in figures)
      .map((setting) => ({ setting, ...median(setting) }));
    const ratioTo = ({ seconds }: Figures): number => rounded(seconds / median('trailgate').seconds);
    const [native, ...slower] = natives.sort((a, b) => a.seconds - b.seconds);
    return {
      ratio: native ? ratioTo(native) : null,
      rows,
      operations: backlog.counts,
      trailgate: median('trailgate'),
      native,
      slowerNatives: slower,
      ...(figures.unsynced && { unsyncedRatio: ratioTo(median('unsynced')), unsynced: median('unsynced') }),
      versions: { trailgate: VERSION, node: process.version, [source.connector]: source.version },
    };
  } finally {
    for (const { server } of servers) await server.remove();
  }
}
