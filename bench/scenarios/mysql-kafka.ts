import { type Connection, createConnection } from 'mysql2/promise';
import { startServer } from '../../scripts/services/private-server.js';
import { createTableSql, type Row } from '../backlog.js';
import type { BenchSource } from '../contestant.js';
import { raceToKafka } from '../kafka-race.js';
import type { BenchOptions, BenchResult } from '../scenario.js';
import { SHAPES } from '../shapes.js';

const SCHEMA = 'bench';

const SETTINGS = {
  sync_binlog: 1,
  innodb_flush_log_at_trx_commit: 1,
  innodb_buffer_pool_size: '1G',
  innodb_redo_log_capacity: '1G',
  // Thousands of tables are made sooner in one file.
  innodb_file_per_table: 0,
  // A shutdown finishes the purge, which would otherwise run during a drain.
  innodb_fast_shutdown: 0,
};

/** The same log is written sooner. */
const UNSYNCED = 'SET GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 0';
const SYNCED = UNSYNCED.replaceAll('0', '1');

async function connected<T>(uri: string, work: (connection: Connection) => Promise<T>): Promise<T> {
  // V8 would spend minutes, in the background of a drain, on the parser that mysql2 generates for wide rows.
  const connection = await createConnection({ uri, multipleStatements: true, disableEval: true });
  return work(connection).finally(() => connection.end());
}

export async function startSource(shape = SHAPES.orders): Promise<BenchSource> {
  const server = await startServer('mysql', { settings: SETTINGS });
  const url = `${server.url}/${SCHEMA}`;
  const schemaSql = `${UNSYNCED}; CREATE DATABASE ${SCHEMA}; USE ${SCHEMA}; ${createTableSql('DATETIME(6)', 'MEDIUMTEXT', shape)}; ${SYNCED}`;
  await connected(server.url, (connection) => connection.query(schemaSql));
  const select = async (sql: string): Promise<Row[]> =>
    (await connected(url, (connection) => connection.query(sql)))[0] as Row[];
  return {
    shape,
    server,
    version: `${(await select('SELECT VERSION() AS version'))[0].version}`,
    url,
    schema: SCHEMA,
    connector: 'mysql',
    connectorSettings: (name, broker) => ({
      'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
      'database.server.id': 1,
      'database.ssl.mode': 'disabled',
      'include.schema.changes': 'false',
      'schema.history.internal.kafka.bootstrap.servers': broker,
      'schema.history.internal.kafka.topic': `${name}-history`,
    }),
    load: (scripts) =>
      connected(url, async (connection) => {
        await connection.query(UNSYNCED);
        for (const script of scripts) await connection.query(script);
        await connection.query(SYNCED);
      }),
    select,
  };
}

export async function mysqlKafka(options: BenchOptions): Promise<BenchResult> {
  const source = await startSource(options.shape);
  return raceToKafka(source, options).finally(() => source.server.remove());
}
