import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../scripts/services/wait.js';
import type { Broker } from './broker.js';
import type { BenchSource } from './contestant.js';
import { progress, rounded } from './scenario.js';
import { Trailgate } from './trailgate.js';

const LIVE_TABLE = 'live';
const GAP_MS = 100;
const PATIENCE_MS = 600_000;

export interface LiveLag {
  changes: number;
  medianSeconds: number;
  worstSeconds: number;
}

/** Loads the table while rows trickle into another, and times each from its insert to the consumer. */
export async function measureLiveLag(
  source: BenchSource,
  broker: Broker,
  compression: string,
): Promise<LiveLag> {
  progress('trailgate: loading beside live changes');
  await source.select(`CREATE TABLE ${LIVE_TABLE} (id INT PRIMARY KEY)`);
  const trailgate = new Trailgate(
    { source, broker: broker.server.url, run: 0, compression, isSnapshot: true },
    '*',
  );
  const liveTopic = `${source.schema}.${LIVE_TABLE}`;
  for (const topics of [trailgate.topics, [liveTopic]]) await broker.createTopics(topics);
  const sentAtMs: number[] = [];
  const lagsMs = new Map<number, number>();
  const consumer = broker.consume([liveTopic], ['-u']);
  createInterface({ input: consumer.stdout }).on('line', (message) => {
    const id = Number(trailgate.decode(message).row.id);
    if (!lagsMs.has(id)) lagsMs.set(id, performance.now() - sentAtMs[id]);
  });
  await trailgate.markPosition();
  try {
    await trailgate.standBy();
    await trailgate.release();
    // The last change follows the whole load in the trail.
    for (let hasLoaded = false; !hasLoaded; await sleep(GAP_MS)) {
      hasLoaded = await trailgate.hasLoaded();
      await source.select(`INSERT INTO ${LIVE_TABLE} VALUES (${sentAtMs.push(performance.now()) - 1})`);
    }
    await waitFor('the live changes', () => lagsMs.size === sentAtMs.length, PATIENCE_MS);
  } finally {
    consumer.kill('SIGKILL');
    await trailgate.remove();
  }
  const seconds = [...lagsMs.values()].sort((a, b) => a - b).map((lagMs) => rounded(lagMs / 1000));
  return {
    changes: seconds.length,
    medianSeconds: seconds[seconds.length >> 1],
    worstSeconds: seconds[seconds.length - 1],
  };
}
