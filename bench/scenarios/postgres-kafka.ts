import pg from 'pg';
import { startServer } from '../../scripts/services/private-server.js';
import { run } from '../../scripts/services/run.js';
import { createTableSql, type Row, tablesOf } from '../backlog.js';
import type { BenchSource } from '../contestant.js';
import { treeCpuSeconds } from '../drain.js';
import { raceToKafka } from '../kafka-race.js';
import { type BenchOptions, type BenchResult, progress, rounded } from '../scenario.js';
import { SHAPES } from '../shapes.js';

const SETTINGS = { fsync: 'on', shared_buffers: '1GB', max_wal_size: '8GB', max_locks_per_transaction: 256 };
const PUBLICATION = 'bench';
const LIMIT_SLOT = 'walsender_limit';

async function connected<T>(url: string, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(url);
  await client.connect();
  return work(client).finally(() => client.end());
}

/** The identity is full unless told otherwise, for the before images that MySQL gives. */
export async function startSource(shape = SHAPES.orders, identity = 'FULL'): Promise<BenchSource> {
  const server = await startServer('postgres', { settings: SETTINGS });
  const { url } = server;
  const select = async (sql: string): Promise<Row[]> =>
    (await connected(url, (client) => client.query(sql))).rows;
  const tables = tablesOf(shape);
  await select(createTableSql('TIMESTAMP(6)', 'TEXT', shape));
  await select(tables.map((table) => `ALTER TABLE ${table} REPLICA IDENTITY ${identity}`).join(';'));
  await select(`CREATE PUBLICATION ${PUBLICATION} FOR TABLE ${tables}`);
  return {
    shape,
    server,
    version: `${(await select('SHOW server_version'))[0].server_version}`,
    url,
    schema: 'public',
    connector: 'postgres',
    connectorSettings: (name) => ({
      'connector.class': 'io.debezium.connector.postgresql.PostgresConnector',
      'database.dbname': 'postgres',
      'database.sslmode': 'disable',
      'plugin.name': 'pgoutput',
      'slot.name': name,
      'publication.name': PUBLICATION,
      'publication.autocreate.mode': 'disabled',
    }),
    load: (scripts) =>
      connected(url, async (client) => {
        await client.query('SET synchronous_commit = off');
        for (const script of scripts) await client.query(script);
        await client.query('VACUUM ANALYZE');
      }),
    select,
  };
}

/** How fast the server gives up the same backlog when nothing is done with it. */
async function walsenderLimit(source: BenchSource, rows: number): Promise<Record<string, unknown>> {
  const timed = async (work: () => Promise<unknown>): Promise<Record<string, number>> => {
    const [startMs, cpuBefore] = [performance.now(), treeCpuSeconds(source.server.pid)];
    await work();
    return {
      rowsPerSecond: Math.round((rows * 1000) / (performance.now() - startMs)),
      databaseCpuSeconds: rounded(treeCpuSeconds(source.server.pid) - cpuBefore),
    };
  };
  const [{ end }] = await source.select('SELECT pg_current_wal_flush_lsn() AS end');
  const peek = `SELECT count(*) FROM pg_logical_slot_peek_binary_changes(
    '${LIMIT_SLOT}', NULL, NULL, 'proto_version', '1', 'publication_names', '${PUBLICATION}')`;
  const slot = [
    '-d',
    source.url,
    '--slot',
    LIMIT_SLOT,
    '-oproto_version=1',
    `-opublication_names=${PUBLICATION}`,
  ];
  const discard = ['--start', '--no-loop', `--endpos=${end}`, '--file=/dev/null', '--fsync-interval=0'];
  return {
    decodingAlone: await timed(() => source.select(peek)),
    pgRecvlogical: await timed(() => run(`${source.server.binDir}/pg_recvlogical`, [...slot, ...discard])),
  };
}

export async function postgresKafka(options: BenchOptions): Promise<BenchResult> {
  const source = await startSource(options.shape);
  try {
    await source.select(`SELECT pg_create_logical_replication_slot('${LIMIT_SLOT}', 'pgoutput')`);
    const result = await raceToKafka(source, options);
    progress("measuring the walsender's limit");
    return { ...result, walsender: await walsenderLimit(source, options.rows) };
  } finally {
    await source.server.remove();
  }
}
