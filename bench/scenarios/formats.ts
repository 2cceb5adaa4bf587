import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { JSON_CONVERTER, STRING_CONVERTER } from '../../src/formats/connect-envelope.js';
import { Broker } from '../broker.js';
import type { BenchSource, Contestant, ContestantSetup } from '../contestant.js';
import type { Drain } from '../drain.js';
import { backlogWorkload, drainInTurn, type Entry, median, ratioOf, warmUpEntry } from '../kafka-race.js';
import type { BenchOptions, BenchResult } from '../scenario.js';
import { Trailgate } from '../trailgate.js';
import { startSource } from './mysql-kafka.js';

type Side = Pick<ContestantSetup, 'handler' | 'producer'>;

const PLAIN_FORMATS = ['json', 'json_row', 'avro_op', 'avro_row', 'delimitedtext', 'delimitedtext_op', 'xml'];

const SIDES: Record<string, Side> = {
  ...Object.fromEntries(PLAIN_FORMATS.map((format) => [format, { handler: { format } }])),
  trailgate: { handler: { format: 'trailgate', topicMappingTemplate: '${fullyQualifiedTableName}' } },
  // A tombstone is a message more than there are changes to count.
  debezium: { handler: { format: 'debezium', 'format.tombstones.on.delete': 'false' } },
  kafkaconnect: {
    handler: { type: 'kafkaconnect' },
    producer: { 'key.converter': STRING_CONVERTER, 'value.converter': JSON_CONVERTER },
  },
};

/** The tests check what each format says. Here it must only have a message for each change, unless it packs them. */
async function bytesPerChange(
  { topics, committedRows }: Contestant,
  broker: Broker,
  rows: number,
): Promise<number> {
  let [count, bytes] = [0, 0];
  for await (const size of createInterface({ input: broker.consume(topics, ['-e', '-f', '%S\n']).stdout })) {
    count++;
    bytes += Number(size);
  }
  if (!committedRows) assert.equal(count, rows, `${topics[0]} has ${count} messages, not ${rows}`);
  return Math.round(bytes / rows);
}

async function compare(source: BenchSource, options: BenchOptions): Promise<BenchResult> {
  const sides = [...new Set(['json', ...(options.formats ?? Object.keys(SIDES))])];
  const broker = await Broker.start();
  const compression = options.gzip ? 'gzip' : 'none';
  const setup = { source, broker: broker.server.url, compression, isSnapshot: false };
  const rounds = Array.from({ length: options.runs }, () => sides).flat();
  const entries: Entry[] = [
    warmUpEntry(setup),
    ...rounds.map((side, index) => ({
      side,
      contestant: new Trailgate({ ...setup, ...SIDES[side], run: index + 1 }),
    })),
  ];
  const workload = {
    ...backlogWorkload(source, options.rows),
    verify: (contestant: Contestant) => bytesPerChange(contestant, broker, options.rows),
  };
  const written = await drainInTurn(entries, source, broker, workload, options);
  await broker.server.remove();
  const json = median(entries, 'json');
  const results = sides.map((side) => {
    // The warm rate goes by offsets, which count changes in only some of the formats.
    const { warmRowsPerSecond: _, ...result } = median(entries, side) as Drain;
    return [side, { ratio: ratioOf(result.rowsPerSecond, json?.rowsPerSecond), ...result }] as const;
  });
  return {
    ratio: Math.min(...results.flatMap(([side, { ratio }]) => (side === 'json' ? [] : (ratio ?? 0)))),
    formats: Object.fromEntries(results),
    workload: { rows: options.rows, ...written, compression },
    versions: { node: process.versions.node, mysql: source.version },
  };
}

/** MySQL to Kafka in each format. `ratio` is the slowest one's rate over that of op JSON. */
export async function formats(options: BenchOptions): Promise<BenchResult> {
  const unknown = options.formats?.find((name) => !Object.hasOwn(SIDES, name));
  if (unknown) throw new Error(`Unknown format "${unknown}". Use ${Object.keys(SIDES).join(', ')}.`);
  const source = await startSource(options.shape);
  return compare(source, options).finally(() => source.server.remove());
}
