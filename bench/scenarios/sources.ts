import assert from 'node:assert/strict';
import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { processStatus } from '../../scripts/services/processes.js';
import { countChanges, type OperationCounts, totalOperations } from '../../src/change/counts.js';
import { dumpBatches } from '../../src/trail/dump.js';
import { type Daemon, startDaemon } from '../../test/support/daemon.js';
import { Backlog, createTableSql, TABLE } from '../backlog.js';
import { Broker } from '../broker.js';
import type { BenchSource } from '../contestant.js';
import { peakRssMb } from '../drain.js';
import { type BenchOptions, type BenchResult, progress, rounded } from '../scenario.js';
import { startSource as startMysql } from './mysql-kafka.js';
import { startSource as startPostgres } from './postgres-kafka.js';

const POLL_MS = 50;
const STALL_MS = 300_000;
const TOPIC_FORMATS = ['json', 'trailgate'];

interface Figures {
  rows: number;
  rowsPerSecond: number;
  cpuSeconds: number;
  peakRssMb: number;
}

/** The rows that the backlog leaves in the table, which are all that polling can see. */
function liveRows({ counts }: Backlog): number {
  return counts.insert - counts.delete;
}

/** One manager, whose groups drain one after another. */
class Drains {
  readonly figures: Record<string, Figures> = {};

  constructor(readonly daemon: Daemon) {}

  addExtract(group: string, database: string, statements: string): void {
    const params = `EXTRACT ${group}\nSOURCEDB ${database}\nEXTTRAIL ./dirdat/${group}_\n${statements}\n`;
    this.daemon.write({ [`params/${group}.prm`]: params });
  }

  addReplicat(group: string, input: string, handler: Record<string, string>): void {
    const settings = Object.entries(handler).map(([key, value]) => `gg.handler.out.${key}=${value}`);
    this.daemon.write({
      [`params/${group}.props`]: ['gg.handlerlist=out', ...settings].join('\n'),
      [`params/${group}.prm`]: `REPLICAT ${group}\n${input}
TARGETDB LIBFILE libggjava.so SET property=params/${group}.props\nMAP *.*, TARGET *.*;\n`,
    });
  }

  async markPosition(group: string): Promise<void> {
    await this.daemon.start(group);
    await this.daemon.stopGroup(group);
  }

  /** From the order to start the group until it reports the last row, so the start of its process counts. */
  async run(group: string, rows: number): Promise<Figures> {
    const { daemon } = this;
    const startMs = performance.now();
    await daemon.start(group);
    for (let last = { count: 0, atMs: startMs }; last.count < rows; await sleep(POLL_MS)) {
      const { body } = await daemon.api<{ total: OperationCounts }>('GET', `/v1/groups/${group}/stats`);
      const count = totalOperations(body.total);
      if (count > last.count) last = { count, atMs: performance.now() };
      const { error } = await daemon.info(group);
      if (error || performance.now() - last.atMs > STALL_MS)
        throw new Error(`${group} stands at ${count} of ${rows} rows: ${JSON.stringify(error)}`);
    }
    const seconds = (performance.now() - startMs) / 1000;
    const pid = (await daemon.info(group)).pid as number;
    const cpuSeconds = rounded(processStatus(pid)?.cpuSeconds ?? Number.NaN);
    const figures = {
      rows,
      rowsPerSecond: Math.round(rows / seconds),
      cpuSeconds,
      peakRssMb: peakRssMb(pid),
    };
    await daemon.stopGroup(group);
    progress(`${group}: ${JSON.stringify(figures)}`);
    return figures;
  }

  async toTrail(name: string, group: string, rows: number): Promise<void> {
    this.figures[name] = await this.run(group, rows);
    let count = 0;
    for await (const batch of dumpBatches(join(this.daemon.home, `dirdat/${group}_`)))
      for (const counts of countChanges(batch)) count += totalOperations(counts);
    assert.equal(count, rows, `The changes in the trail of ${name}`);
  }

  poll(name: string, database: string, mode: string, table: string, rows: number): Promise<void> {
    const group = `epoll${Object.keys(this.figures).length}`;
    this.addExtract(group, database, `POLL ${mode}\nTABLE ${table};`);
    return this.toTrail(name, group, rows);
  }

  async topicToFiles(format: string, rows: number): Promise<void> {
    const group = `r${format}`;
    const folder = join(this.daemon.home, 'out', format);
    const input = `SOURCETOPIC ${format}\nKAFKACONSUMER params/kafka.properties\nMESSAGEFORMAT ${format}`;
    const handler = { type: 'filewriter', format: 'json', pathMappingTemplate: folder };
    this.addReplicat(group, input, { ...handler, fileRollInterval: '1ms' });
    this.figures[`topic-${format}`] = await this.run(group, rows);
    let count = 0;
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (!entry.isFile() || entry.name.startsWith('.')) continue;
      for await (const _ of createInterface({ input: createReadStream(join(folder, entry.name)) })) count++;
    }
    assert.equal(count, rows, `The lines from the topic in ${format}`);
  }
}

async function fromSqlite(drains: Drains, rows: number): Promise<void> {
  const file = join(drains.daemon.home, 'bench.db');
  const database = new Database(file);
  database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; ${createTableSql('DATETIME')}`);
  drains.addExtract('esqlite', `sqlite:${file}`, `BEGIN NOW\nTABLE main.${TABLE};`);
  await drains.markPosition('esqlite');
  const backlog = new Backlog();
  for (const script of backlog.scripts(rows)) database.exec(script);
  database.close();
  await drains.toTrail('sqlite', 'esqlite', rows);
  await drains.poll('polling-sqlite', `sqlite:${file}`, 'INCREMENTING', `main.${TABLE}`, liveRows(backlog));
}

/** Writes the backlog, and polls what it leaves. */
async function pollServer(drains: Drains, source: BenchSource, rows: number): Promise<void> {
  const backlog = new Backlog();
  await source.load(backlog.scripts(rows));
  const [name, database] = [`polling-${source.connector}`, `${source.url}?sslmode=disable`];
  const table = `${source.schema}.${TABLE}`;
  await drains.poll(name, database, 'INCREMENTING', table, liveRows(backlog));
  await drains.poll(`${name}-timestamp`, database, 'TIMESTAMP created_at', table, liveRows(backlog));
}

/** The topics are filled from the trail of `emysql`, and that is not timed. */
async function fromTopics(drains: Drains, broker: Broker, rows: number): Promise<void> {
  drains.daemon.write({ 'params/kafka.properties': `bootstrap.servers=${broker.server.url}\n` });
  for (const format of TOPIC_FORMATS) {
    await broker.createTopics([format]);
    const handler = { type: 'kafka', KafkaProducerConfigFile: 'kafka.properties', topicName: format, format };
    drains.addReplicat(`f${format}`, 'EXTTRAIL ./dirdat/emysql_', handler);
    await drains.run(`f${format}`, rows);
    await drains.topicToFiles(format, rows);
  }
}

/** The sources that race against nobody, with MySQL's log as a yardstick. */
export async function sources({ rows }: BenchOptions): Promise<BenchResult> {
  const drains = new Drains(await startDaemon());
  const [mysql, postgres, broker] = await Promise.all([startMysql(), startPostgres(), Broker.start()]);
  try {
    await fromSqlite(drains, rows);
    await pollServer(drains, postgres, rows);
    drains.addExtract('emysql', `${mysql.url}?sslmode=disable`, `BEGIN NOW\nTABLE ${mysql.schema}.${TABLE};`);
    await drains.markPosition('emysql');
    await pollServer(drains, mysql, rows);
    await drains.toTrail('mysql-log', 'emysql', rows);
    await fromTopics(drains, broker, rows);
  } finally {
    await Promise.all(
      [drains.daemon, mysql.server, postgres.server, broker.server].map((each) => each.remove()),
    );
  }
  const versions = { node: process.versions.node, mysql: mysql.version, postgres: postgres.version };
  return { ratio: null, ...drains.figures, versions };
}
