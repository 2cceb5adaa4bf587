import { join } from 'node:path';
import Database from 'better-sqlite3';
import { OwnedProcess } from '../../scripts/services/owned-process.js';
import { freePort, LOOPBACK } from '../../scripts/services/ports.js';
import { run } from '../../scripts/services/run.js';
import { succeeds } from '../../scripts/services/server-kind.js';
import { CLI, type Daemon, startDaemon } from '../../test/support/daemon.js';
import { scratchDirectory, writeFiles } from '../../test/support/scratch.js';
import { waitFor } from '../../test/support/wait.js';
import { type BenchResult, progress, rounded } from '../scenario.js';

/** Few, because SQLite reads its whole schema for each trigger that it creates and each connection. */
const SMALL_TABLES = 20;
const FACTOR = 10;
const ROWS_PER_TABLE = 250;
/** Also of discarded changes, and of the names given to `init` and `connect`. */
const MAPS_PER_TABLE = 10;
const REPORT_LINES_PER_TABLE = 100;
const REPEATS = 3;
/** Below this, a time is mostly noise, and so is its growth. */
const NOTICEABLE_MS = 20;

const READING_ROUTES = [
  ...['/', '/healthz', '/readyz', '/metrics', '/openapi.json', '/v1/info', '/v1/groups/ext/load'],
  ...['info', 'lag', 'stats', 'params', 'verify'].map((part) => `/v1/groups/rep/${part}`),
  '/v1/groups/p0/report',
];
const READING_COMMANDS = [
  ...['INFO ALL', 'INFO *', 'INFO ext, DETAIL', 'INFO rep, SHOWCH', 'INFO EXTTRAIL'],
  ...['LAG *', 'STATS rep', 'STATS *, TOTALSONLY *', 'SEND rep, STATUS'],
  ...['VIEW PARAMS rep', 'VIEW REPORT p0', 'VIEW LOAD ext', 'VIEW GGSEVT', 'HELP'],
];
const CHANGING_COMMANDS = [
  'ALTER CREDENTIALSTORE ADD USER u, PASSWORD p',
  'ADD REPLICAT added, EXTTRAIL dirdat/aa',
  'ALTER added, EXTSEQNO 0',
  'DELETE added',
  'ADD TRANDATA main.*',
];

function sizeOf(tables: number): object {
  return {
    tables,
    pumps: tables,
    maps: tables * MAPS_PER_TABLE,
    rows: tables * ROWS_PER_TABLE,
    reportLines: tables * REPORT_LINES_PER_TABLE,
  };
}

function lines(count: number, line: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');
}

function createSource(file: string, tables: number): void {
  const rows = Array.from({ length: ROWS_PER_TABLE }, (_, id) => `(${id}, 'order ${id} für Zoë')`).join();
  const table = (index: number): string =>
    `CREATE TABLE t${index} (id INTEGER PRIMARY KEY, note TEXT); INSERT INTO t${index} VALUES ${rows};`;
  new Database(file).exec(`PRAGMA journal_mode = WAL; BEGIN; ${lines(tables, table)} COMMIT`).close();
}

function discardLine(row: number): string {
  const columns = [{ name: 'id', type: 'integer', nullable: true, nativeType: 'integer' }];
  const definition = { schema: 'main', name: 't0', columns, key: [0] };
  const change = { epoch: 1, transaction: 1, row };
  const after = { id: `${row}` };
  return JSON.stringify({ table: 'main.t0', operation: 'insert', reason: 'No.', after, change, definition });
}

function homeFiles(tables: number): Record<string, string> {
  const selection = lines(tables, (index) => `TABLE main.t${index};`);
  const maps = lines(tables * MAPS_PER_TABLE, (index) => `MAP main.t${index}, TARGET main.copy${index};`);
  const pumps = Array.from({ length: tables }, (_, index) => [
    `params/p${index}.prm`,
    `EXTRACT p${index}\nEXTTRAILSOURCE dirdat/aa\nEXTTRAIL dirdat/p${index}_\nTABLE main.t${index};\n`,
  ]);
  return {
    ...Object.fromEntries(pumps),
    'params/ext.prm': `EXTRACT ext\nSOURCEDB sqlite:source.db\nEXTTRAIL dirdat/aa\n${selection}`,
    'params/rep.prm': `REPLICAT rep\nEXTTRAIL dirdat/aa\nTARGETDB sqlite:target.db\n${maps}`,
    'defgen.prm': `DEFSFILE dirdef/source.def, PURGE\nSOURCEDB sqlite:source.db\n${selection}`,
    'dirrpt/P0.rpt': lines(
      tables * REPORT_LINES_PER_TABLE,
      (index) => `INFO  ${index} records are processed.`,
    ),
    'dirrpt/REP.dsc': lines(tables * MAPS_PER_TABLE, discardLine),
  };
}

/** Until its manager answers. That starts no group, so no broker is needed. */
async function connect(source: string, tables: string[]): Promise<OwnedProcess> {
  const home = scratchDirectory();
  const port = await freePort();
  writeFiles(home, {
    'params/mgr.prm': `PORT ${port}\n`,
    'worker.properties': `bootstrap.servers=${LOOPBACK}:${port}
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.json.JsonConverter`,
    'shop.properties': `connector.class=JdbcSource\nconnection.url=jdbc:sqlite:${source}
mode=incrementing\ntopic.prefix=shop-\ntable.whitelist=${tables}`,
  });
  const files = ['worker', 'shop'].map((name) => join(home, `${name}.properties`));
  const manager = new OwnedProcess(
    { program: process.execPath, args: [CLI, 'connect', ...files, '--home', home] },
    join(home, 'connect.out'),
    () => succeeds(fetch(`http://${LOOPBACK}:${port}/healthz`)),
  );
  await manager.start();
  return manager;
}

/** Times steps by name. A step that fails ends the benchmark. */
class Stopwatch {
  readonly timesMs = new Map<string, number>();

  constructor(readonly daemon: Daemon) {}

  /** The median counts. */
  async time(name: string, step: () => Promise<unknown>, repeats = 1): Promise<void> {
    const timesMs: number[] = [];
    while (timesMs.length < repeats) {
      const startMs = performance.now();
      await step();
      timesMs.push(performance.now() - startMs);
    }
    const medianMs = timesMs.sort((a, b) => a - b)[repeats >> 1];
    if (medianMs > 1000) progress(`${name} took ${Math.round(medianMs)} ms`);
    this.timesMs.set(name, medianMs);
  }

  cli(name: string, args = name.split(' '), home = this.daemon.home): Promise<void> {
    return this.time(`trailgate ${name}`, () => run(process.execPath, [CLI, ...args], { cwd: home }));
  }

  route(method: string, path: string, body?: string): Promise<void> {
    const call = async (): Promise<void> => {
      const answer = await this.daemon.api(method, path, body);
      if (answer.status >= 300)
        throw new Error(`${method} ${path}: ${JSON.stringify(answer).slice(0, 2000)}`);
    };
    return this.time(`${method} ${path}`, call, method === 'GET' ? REPEATS : 1);
  }

  command(text: string, repeats = 1): Promise<void> {
    return this.time(text, () => this.daemon.command(text), repeats);
  }
}

async function timeSubcommands(watch: Stopwatch, tables: string[]): Promise<void> {
  const source = join(watch.daemon.home, 'source.db');
  await watch.cli('--version');
  const init = ['init', '--source', `sqlite:${source}`, '--target', 'file', '--tables', `${tables}`];
  await watch.cli('init', init, scratchDirectory());
  let connected: OwnedProcess | undefined;
  await watch.time('trailgate connect', async () => {
    connected = await connect(source, tables);
  });
  await connected?.end('SIGTERM');
  for (const line of [
    ...['checkprm params/ext.prm params/rep.prm', 'ggsci INFO ALL', 'doctor', 'defgen defgen.prm'],
    ...['logdump dirdat/aa', 'logdump dirdat/aa --count', 'discards rep', 'verify rep', 'cutover rep'],
  ])
    await watch.cli(line);
}

async function measure(tableCount: number): Promise<Map<string, number>> {
  progress(`${tableCount} tables`);
  const tables = Array.from({ length: tableCount * MAPS_PER_TABLE }, (_, index) => `t${index}`);
  const files = homeFiles(tableCount);
  const daemon = await startDaemon(files);
  const watch = new Stopwatch(daemon);
  createSource(join(daemon.home, 'source.db'), tableCount);
  await watch.route('POST', '/v1/groups/ext/start');
  await watch.route('POST', '/v1/groups/rep/start');
  await watch.time('first load, until it is applied', async () => {
    await waitFor('the load', async () => (await daemon.info('ext')).load?.state === 'done', 300_000);
    await daemon.command('CUTOVER rep');
  });

  await timeSubcommands(watch, tables);
  for (const path of READING_ROUTES) await watch.route('GET', path);
  for (const text of READING_COMMANDS) await watch.command(text, REPEATS);
  for (const text of CHANGING_COMMANDS) await watch.command(text);
  await watch.route('POST', '/v1/groups/rep/cutover');
  await watch.route('POST', '/v1/groups/rep/verify');
  await watch.route('DELETE', '/v1/groups/rep/verify');
  await watch.route('POST', '/v1/groups/ext/load', 'main.t0');
  await watch.route('PUT', '/v1/groups/rep/params', files['params/rep.prm']);
  await watch.route('PUT', '/v1/groups/copy', files['params/rep.prm'].replace('rep', 'copy'));
  await watch.route('DELETE', '/v1/groups/copy');
  await watch.route('POST', '/v1/groups/rep/kill');
  await watch.route('POST', '/v1/groups/ext/stop');
  await watch.command('START ext');
  await watch.command('STOP *');
  await daemon.stop();
  await watch.cli('ggsci INFO ALL, with the manager down', ['ggsci', 'INFO ALL']);
  await watch.time('trailgate manager', () => daemon.restart());
  await daemon.remove();
  return watch.timesMs;
}

/** How long each subcommand, route and main GGSCI command takes in a home, and in one ten times its size. */
export async function commands(): Promise<BenchResult> {
  const small = await measure(SMALL_TABLES);
  const large = await measure(SMALL_TABLES * FACTOR);
  const steps = [...small].map(([name, smallMs]) => {
    const largeMs = large.get(name) as number;
    return { name, smallMs: rounded(smallMs), largeMs: rounded(largeMs), growth: rounded(largeMs / smallMs) };
  });
  const [steepest] = steps
    .filter(({ largeMs }) => largeMs >= NOTICEABLE_MS)
    .sort((a, b) => b.growth - a.growth);
  return {
    ratio: rounded(FACTOR / steepest.growth),
    trailgate: {
      small: sizeOf(SMALL_TABLES),
      large: sizeOf(SMALL_TABLES * FACTOR),
      steepest: steepest.name,
      steps,
    },
    goal: { growth: FACTOR },
    versions: { node: process.versions.node },
  };
}
