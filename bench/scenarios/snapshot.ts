import { createInterface } from 'node:readline';
import { Backlog, fingerprint, TABLE } from '../backlog.js';
import type { Broker } from '../broker.js';
import type { BenchSource, Contestant, Workload } from '../contestant.js';
import { raceToKafka } from '../kafka-race.js';
import { measureLiveLag } from '../live-lag.js';
import type { BenchOptions, Scenario } from '../scenario.js';

/** The table repeats this many rows under new keys, so that it is quick to fill and to check at any size. */
const DISTINCT_ROWS = 10_000;
const MAX_COPY_ROWS = 64 * DISTINCT_ROWS;
const COLUMNS = 'customer_id, quantity, amount, status, email, city, note, created_at, updated_at';

function* fillScripts({ connector }: BenchSource, rows: number): Generator<string> {
  if (connector === 'mysql') yield 'SET sql_log_bin = 0';
  yield new Backlog().insertSql(Math.min(rows, DISTINCT_ROWS));
  for (let filled = DISTINCT_ROWS; filled < rows; ) {
    const count = Math.min(filled, MAX_COPY_ROWS, rows - filled);
    yield `INSERT INTO ${TABLE} SELECT id + ${filled}, ${COLUMNS} FROM ${TABLE} WHERE id <= ${count} ORDER BY id`;
    filled += count;
  }
}

async function verifyRows(
  contestant: Contestant,
  source: BenchSource,
  broker: Broker,
  rows: number,
): Promise<number> {
  const distinct = await source.select(`SELECT * FROM ${TABLE} WHERE id <= ${DISTINCT_ROWS} ORDER BY id`);
  const fingerprints = distinct.map(fingerprint);
  const isSeen = new Uint8Array(rows);
  let bytes = 0;
  for await (const message of createInterface({ input: broker.consume(contestant.topics, ['-e']).stdout })) {
    const { operation, row } = contestant.decode(message);
    const index = Number(row.id) - 1;
    if (
      operation !== 'insert' ||
      isSeen[index] !== 0 ||
      fingerprint(row) !== fingerprints[index % DISTINCT_ROWS]
    ) {
      throw new Error(`${contestant.topics} has a wrong or repeated row: ${message}`);
    }
    isSeen[index] = 1;
    bytes += Buffer.byteLength(message);
  }
  if (isSeen.includes(0)) throw new Error(`${contestant.topics} lacks row ${isSeen.indexOf(0) + 1}`);
  return Math.round(bytes / rows);
}

function snapshotWorkload(source: BenchSource, { rows, only }: BenchOptions): Workload {
  return {
    isSnapshot: true,
    write: () => source.load(fillScripts(source, rows)).then(() => ({ distinctRows: DISTINCT_ROWS })),
    verify: (contestant, broker) => verifyRows(contestant, source, broker, rows),
    afterRace: async (broker, compression) =>
      only === 'debezium' ? {} : { liveLag: await measureLiveLag(source, broker, compression) },
  };
}

/** Each side loads a full table into Kafka. */
export function snapshotScenario(startSource: () => Promise<BenchSource>): Scenario {
  return async (options) => {
    const source = await startSource();
    return raceToKafka(source, options, snapshotWorkload(source, options)).finally(() =>
      source.server.remove(),
    );
  };
}
