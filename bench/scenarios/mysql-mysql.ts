import { connectMysql } from '../../test/support/databases.js';
import { extraColumnsOf } from '../backlog.js';
import { type Engine, type Prepare, raceToDatabase } from '../database-race.js';
import type { BenchOptions, BenchResult } from '../scenario.js';
import { startSource } from './mysql-kafka.js';

const COLUMNS = 'id, customer_id, quantity, amount, status, email, city, note, created_at, updated_at';

/** The source marks independent transactions by their write sets, which lets the workers run side by side. */
function replica(workers: number): Prepare {
  return async (source, target) => {
    const [{ File, Position }] = await source.select('SHOW BINARY LOG STATUS');
    const { hostname, port } = new URL(source.url);
    await target.select(
      `SET GLOBAL replica_parallel_workers = ${workers}, GLOBAL replica_preserve_commit_order = ON`,
    );
    await target.select(
      `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '${hostname}', SOURCE_PORT = ${port}, SOURCE_USER = 'root',
       SOURCE_SSL = 0, SOURCE_AUTO_POSITION = 0, SOURCE_LOG_FILE = '${File}', SOURCE_LOG_POS = ${Position}`,
    );
    return {
      release: async () => void (await target.select('START REPLICA')),
      remove: async () => void (await target.select('STOP REPLICA')),
    };
  };
}

export function mysqlMysql(options: BenchOptions): Promise<BenchResult> {
  return raceToDatabase(
    {
      start: () => startSource(options.shape),
      connect: connectMysql as Engine['connect'],
      checksum: `sum(crc32(concat_ws('|', ${[COLUMNS, ...extraColumnsOf(options.shape)]})))`,
      natives: Object.fromEntries(
        [1, 4, 16].map((workers) => [`a replica with ${workers} workers`, replica(workers)]),
      ),
    },
    options,
  );
}
