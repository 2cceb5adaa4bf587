import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { processStatus } from '../../scripts/services/processes.js';
import { scratchDir } from '../../scripts/services/scratch-dir.js';
import { type OperationCounts, totalOperations } from '../../src/change/counts.js';
import { duckdb } from '../../test/support/duckdb.js';
import { extraColumnsOf, fingerprint, TABLE, tablesOf } from '../backlog.js';
import { Broker } from '../broker.js';
import type { BenchSource } from '../contestant.js';
import { type Drain, mapValues, peakRssMb } from '../drain.js';
import { backlogWorkload, drainInTurn, type Entry, median, ratioOf, warmUpEntry } from '../kafka-race.js';
import { type BenchOptions, type BenchResult, rounded } from '../scenario.js';
import { Trailgate } from '../trailgate.js';
import { selectAll } from '../verify.js';
import { startSource } from './mysql-kafka.js';

const POLL_MS = 250;
const STALL_MS = 120_000;
/** Commits then come when the Kafka replicat's do: twice a second in a backlog, and at its end. */
const ROLL_INTERVAL = '1ms';
const FIELDS =
  'op_type table op_ts current_ts pos id customer_id quantity amount status email city note created_at updated_at';

/** For each format, how DuckDB reads its files as rows of metadata and columns. */
const READERS = {
  json: (files: string) =>
    `SELECT op_type, current_ts, pos, unnest(coalesce(after, before)) FROM read_ndjson('${files}', map_inference_threshold = -1)`,
  delimitedtext: (files: string, extras: string[]) =>
    `FROM read_csv('${files}', delim = chr(1), quote = '', header = false, nullstr = 'NULL', all_varchar = true, max_line_size = 8000000,
      names = ${JSON.stringify([...FIELDS.split(' '), ...extras]).replaceAll('"', "'")})`,
  parquet: (files: string) => `FROM read_parquet('${files}')`,
};
type FormatName = keyof typeof READERS;

/** Checks that the files have each change once and fold to the table. Gives when the first was formatted. */
async function verify(changes: string, source: BenchSource, rows: number): Promise<number> {
  const [{ count, positions, firstMs }] = await duckdb(
    `SELECT count(*)::INT AS count, count(DISTINCT pos)::INT AS positions,
      epoch_ms(min(current_ts)::TIMESTAMPTZ)::DOUBLE AS firstMs FROM (${changes})`,
  );
  assert.deepEqual([count, positions], [rows, rows]);
  const folded = await duckdb(
    `SELECT id::BIGINT::DOUBLE AS id, customer_id, quantity, amount::DOUBLE AS amount, status, email, city,
      ${['note', ...extraColumnsOf(source.shape)]} FROM (${changes})
      QUALIFY pos = max(pos) OVER (PARTITION BY id) AND op_type <> 'D' ORDER BY 1`,
  );
  const table = await selectAll(source);
  assert.equal(folded.length, table.length);
  const wrong = table.find((row, index) => fingerprint(row) !== fingerprint(folded[index]));
  if (wrong) throw new Error(`The files do not fold to ${JSON.stringify(wrong)}`);
  return Number(firstMs);
}

async function untilCommitted(contestant: Trailgate, rows: number): Promise<void> {
  const path = `/v1/groups/${contestant.replicat}/stats`;
  for (let last = { committed: 0, atMs: Date.now() }; last.committed < rows; await sleep(POLL_MS)) {
    await contestant.processes();
    const committed = totalOperations(
      (await contestant.daemon.api<{ total: OperationCounts }>('GET', path)).body.total,
    );
    if (committed > last.committed) last = { committed, atMs: Date.now() };
    if (Date.now() - last.atMs > STALL_MS)
      throw new Error(`Only ${committed} of ${rows} rows reached the files`);
  }
}

function fileEntry(format: FormatName, contestant: Trailgate, source: BenchSource, rows: number): Entry {
  const out = scratchDir('files');
  const properties = {
    type: 'filewriter',
    format,
    pathMappingTemplate: `${out.path}/\${tableName}`,
    fileRollInterval: ROLL_INTERVAL,
  };
  const lines = Object.entries(properties).map(([key, value]) => `gg.handler.files.${key}=${value}`);
  contestant.withHandler(['gg.handlerlist=files', ...lines].join('\n'));
  const cpuSeconds = (pids: Record<string, number>) =>
    mapValues(pids, (pid) => processStatus(pid)?.cpuSeconds ?? Number.NaN);
  const drainElsewhere = async (): Promise<Drain & { messageBytes: number }> => {
    await contestant.standBy();
    const before = cpuSeconds(await contestant.processes());
    await contestant.release();
    await untilCommitted(contestant, rows);
    const pids = await contestant.processes();
    const used = {
      cpuSeconds: mapValues(cpuSeconds(pids), (total, role) => rounded(total - (before[role] ?? 0))),
      peakRssMb: mapValues(pids, peakRssMb),
    };
    await contestant.remove();
    const files = tablesOf(source.shape)
      .map((table) => join(out.path, table))
      .filter(existsSync)
      .flatMap((folder) => readdirSync(folder).map((name) => statSync(join(folder, name))));
    // The rename that brings a file into view is the last change to its inode.
    const endMs = Math.max(...files.map(({ ctimeMs }) => ctimeMs));
    const changes = READERS[format](join(out.path, `${TABLE}*`, '*'), extraColumnsOf(source.shape));
    const seconds = (endMs - (await verify(changes, source, rows))) / 1000;
    out.remove();
    const messageBytes = Math.round(files.reduce((sum, { size }) => sum + size, 0) / rows);
    return { rowsPerSecond: Math.round(rows / seconds), seconds: rounded(seconds), ...used, messageBytes };
  };
  return { side: format, contestant, drainElsewhere };
}

async function race(source: BenchSource, formats: FormatName[], options: BenchOptions): Promise<BenchResult> {
  const { rows, runs } = options;
  const broker = await Broker.start();
  const setup = { source, broker: broker.server.url, compression: 'none', isSnapshot: false };
  let run = 0;
  const next = (): Trailgate => new Trailgate({ ...setup, run: ++run });
  const rounds = Array.from({ length: runs }, (): Entry[] => [
    { side: 'kafka', contestant: next() },
    ...formats.map((format) => fileEntry(format, next(), source, rows)),
  ]);
  const entries = [warmUpEntry(setup), ...rounds.flat()];
  const written = await drainInTurn(entries, source, broker, backlogWorkload(source, rows), options);
  await broker.server.remove();
  const kafka = median(entries, 'kafka');
  const results = formats.map((format) => [format, median(entries, format)] as const);
  return {
    ratio: ratioOf(
      Math.min(...results.map(([, result]) => result?.rowsPerSecond ?? 0)),
      kafka?.rowsPerSecond,
    ),
    ...Object.fromEntries(results),
    kafka,
    workload: { rows, ...written, fileRollInterval: ROLL_INTERVAL },
    versions: { node: process.versions.node, mysql: source.version },
  };
}

/** MySQL to files on this machine's disk, against the same backlog's way to Kafka. */
function scenario(formats: FormatName[]): (options: BenchOptions) => Promise<BenchResult> {
  return async (options) => {
    const source = await startSource(options.shape);
    return race(source, formats, options).finally(() => source.server.remove());
  };
}

export const files = scenario(['delimitedtext', 'json']);
export const parquet = scenario(['parquet']);
