import { connectPostgres } from '../../test/support/databases.js';
import { tablesOf } from '../backlog.js';
import { END_TABLE, type Prepare, raceToDatabase } from '../database-race.js';
import type { BenchOptions, BenchResult } from '../scenario.js';
import { startSource } from './postgres-kafka.js';

function subscription(synchronousCommit: 'local' | 'off'): Prepare {
  return async (source, target, run) => {
    const name = `native${run}`;
    await source.select(`CREATE PUBLICATION ${name} FOR TABLE ${tablesOf(source.shape)}, ${END_TABLE}`);
    await target.select('ALTER SYSTEM SET wal_retrieve_retry_interval = 10');
    await target.select('SELECT pg_reload_conf()');
    await target.select(
      `CREATE SUBSCRIPTION ${name} CONNECTION '${source.url}?sslmode=disable' PUBLICATION ${name}
     WITH (enabled = false, copy_data = false, binary = true, streaming = parallel, synchronous_commit = ${synchronousCommit})`,
    );
    return {
      release: async () => void (await target.select(`ALTER SUBSCRIPTION ${name} ENABLE`)),
      remove: async () => void (await target.select(`DROP SUBSCRIPTION ${name}`)),
    };
  };
}

export function postgresPostgres(options: BenchOptions): Promise<BenchResult> {
  return raceToDatabase(
    {
      // A replica needs only the key of the old row.
      start: () => startSource(options.shape, 'DEFAULT'),
      connect: connectPostgres,
      checksum: 'sum(hashtextextended(t::text, 0))',
      natives: { 'a subscription': subscription('local') },
      unsynced: subscription('off'),
    },
    options,
  );
}
