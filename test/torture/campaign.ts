import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readTopic } from '../support/kafka-reader.js';
import { checkMessages, checkRows, selectRows } from './checker.js';
import { faultsOf, WEIGHTS } from './faults.js';
import { footprintOf } from './footprint.js';
import { randomSeries } from './random.js';
import { REPLICATS, Rig } from './rig.js';
import { Workload } from './workload.js';

export const SOURCES = ['mysql', 'postgres', 'mariadb'];
/** The pipeline must catch up after this many, or faults would come faster than any change gets through. */
const FAULTS_IN_A_ROW = 4;
const STALL_MS = 120_000;
const SAMPLE_MS = 60_000;

/** A busy machine may take long. It is a stall only when the slowest replicat stands still. */
async function catchUp(rig) {
  const sinceMs = Date.now();
  for (let moved = { asOfMs: 0, atMs: sinceMs }; ; await sleep(100)) {
    rig.assertNoAbend();
    const { load } = await rig.near.info('ext');
    const groups = await Promise.all(REPLICATS.map((group) => rig.far.info(group)));
    for (const { name, error } of groups)
      if (error?.code === 'TARGET_FENCED') await rig.far.api('POST', `/v1/groups/${name}/start`);
    const asOfMs = Math.min(sinceMs + 1, ...groups.map(({ checkpoint }) => checkpoint?.asOfMs ?? 0));
    if (load?.state === 'done' && asOfMs > sinceMs) return;
    if (asOfMs > moved.asOfMs) moved = { asOfMs, atMs: Date.now() };
    if (Date.now() - moved.atMs < STALL_MS) continue;
    const states = await Promise.all([rig.near, rig.far].map((daemon) => daemon.text('/v1/info')));
    throw new Error([`The pipeline stalled. The load is ${load?.state}.`, ...states].join('\n'));
  }
}

async function injectFaults(rig, workload, { seed, faults = Number.POSITIVE_INFINITY, only, log }, endMs) {
  const counts = {};
  let total = 0;
  const lanes = ['near', 'far'].map((side) => {
    const random = randomSeries(seed, side);
    const kinds = Object.entries(WEIGHTS)
      .filter(([kind]) => (!only || kind === only) && (side === 'far' || kind !== 'start a rival'))
      .flatMap(([kind, weight]) => Array(weight).fill(kind));
    return { side, random, kinds, injections: faultsOf(rig, workload, side, random) };
  });
  while (total < faults && Date.now() < endMs) {
    const inject = async ({ side, random, kinds, injections }) => {
      for (let round = 0; round < FAULTS_IN_A_ROW && total < faults && kinds.length > 0; round++) {
        const kind = random.pick(kinds);
        counts[kind] = (counts[kind] ?? 0) + 1;
        log(`${++total} ${side}: ${kind}`);
        await sleep(random.below(700));
        await injections[kind]();
      }
    };
    await Promise.all(lanes.map(inject));
    await catchUp(rig);
  }
  return { faults: total, kinds: counts };
}

async function soak(rig, { log }, endMs) {
  const samples = [];
  while (Date.now() < endMs) {
    await sleep(Math.min(SAMPLE_MS, endMs - Date.now()));
    rig.assertNoAbend();
    samples.push(footprintOf([rig.near, rig.far]));
    log(JSON.stringify(samples.at(-1)));
  }
  return { samples };
}

async function check(rig, { tables }) {
  for (const table of tables) {
    checkRows('The source', table, await selectRows(rig.source.url, table));
    checkRows('The SQL target', table, await selectRows(rig.target.url, table));
    const messages = await readTopic(rig.kafka.url, `out.${table.name}`);
    checkMessages(
      'Kafka',
      table,
      messages.flatMap(({ value }) => value ?? []),
    );
    const folder = join(rig.far.home, 'dirout', table.name);
    const lines = readdirSync(folder)
      .sort()
      .flatMap((name) => readFileSync(join(folder, name), 'utf8').trimEnd().split('\n'));
    checkMessages('Files', table, lines);
  }
}

/** One seed, from empty servers to the verdict. It throws if anything was lost, doubled, altered or reordered. */
export async function runCampaign(chosen) {
  const options = { log: () => {}, minutes: Number.POSITIVE_INFINITY, ...chosen };
  const {
    seed,
    source = SOURCES[seed % SOURCES.length],
    target = SOURCES[(seed >> 1) % SOURCES.length],
  } = options;
  const rig = new Rig();
  let workload;
  try {
    await rig.startServers(source, target);
    workload = new Workload(rig.source, seed);
    await workload.create();
    await rig.startHomes(!options.soak, options.sabotage && { TORTURE_SABOTAGE: options.sabotage });
    let isLoaded = false;
    const writing = workload.start(() => isLoaded);
    const torment = async () => {
      await catchUp(rig);
      isLoaded = true;
      const endMs = Date.now() + options.minutes * 60_000;
      return options.soak ? soak(rig, options, endMs) : injectFaults(rig, workload, options, endMs);
    };
    const outcome = await Promise.race([torment(), writing]);
    await workload.stop();
    // The first wait can end before the extract has seen that a table needs a reload.
    for (let round = 0; round < 3; round++) await catchUp(rig);
    await check(rig, workload);
    return { seed, source, target, tables: workload.tables.length, changes: workload.changes, ...outcome };
  } catch (error) {
    for (const side of options.keep ? ['near', 'far'] : [])
      if (rig[side]) cpSync(rig[side].home, join(options.keep, `${seed}-${side}`), { recursive: true });
    throw new Error(`Seed ${seed} (${source} to ${target}) failed: ${error.message}`, { cause: error });
  } finally {
    await workload?.stop().catch(() => {});
    await rig.remove();
  }
}
