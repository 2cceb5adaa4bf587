import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Fault } from '../change/fault.js';
import { parseDatabase } from '../params/database-url.js';
import { parseGroup } from '../params/group.js';
import { quotedWord } from '../params/option-reader.js';
import { makeDirectory } from '../system/durable-files.js';

export interface InitOptions {
  /** A database URL, as SOURCEDB takes it. */
  readonly source: string;
  /** A database URL, `file`, or `host:port[,host:port]` after `kafka://` or the like. */
  readonly target: string;
  readonly tables?: string;
  readonly port?: string;
}

const DATABASE_URL = /^(?:mysql|mariadb|postgres(?:ql)?|sqlite3?):/i;
const SERVERS_URL = /^(kafka|cassandra|(?:elastic|open)search(?:\+https)?):\/\/([\w.:[\],-]+)\/?$/i;
const EXTRACT = 'EMAIN';
const REPLICAT = 'RMAIN';

/** Writes the parameter files of a manager, an extract and a replicat. It overwrites nothing. */
export async function init(options: InitOptions, home: string): Promise<void> {
  if (Object.values(options).some((value) => /[\r\n;]/.test(value))) {
    throw invalid('An option holds a line break or a semicolon.', 'Percent-encode it in a URL.');
  }
  const files = { 'mgr.prm': managerFile(options), ...groupFiles(options, home), ...handlerFiles(options) };
  const existing = Object.keys(files).find((name) => existsSync(join(home, 'params', name)));
  if (existing)
    throw invalid(`params/${existing} already exists in ${home}.`, 'Name a new folder with --home.');
  await makeDirectory(join(home, 'params'));
  for (const [name, lines] of Object.entries(files)) {
    writeFileSync(join(home, 'params', name), `${lines.join('\n')}\n`, { flag: 'wx', mode: 0o600 });
    console.log(`Wrote ${join(home, 'params', name)}`);
  }
  console.log(`\nNext: trailgate manager --home ${home}`);
}

export function managerFile({ port = '7809' }: Pick<InitOptions, 'port'>): string[] {
  if (!/^\d{1,5}$/.test(port)) throw invalid('--port is not a port number.', 'Give one such as 7809.');
  return [`PORT ${port}`, 'AUTOSTART ER *', 'AUTORESTART ER *, RETRIES 5, WAITSECONDS 10'];
}

function groupFiles({ source, target, tables = '*' }: InitOptions, home: string): Record<string, string[]> {
  const extract = [
    `EXTRACT ${EXTRACT}`,
    `SOURCEDB ${quoted(source)}`,
    'EXTTRAIL ./dirdat/aa',
    ...tables.split(',').map((table) => `TABLE ${table.trim()};`),
  ];
  parseGroup(extract.join('\n'), { home, file: 'params/emain.prm', name: EXTRACT, offline: true });
  const isDatabase = DATABASE_URL.test(target);
  const replicat = [
    `REPLICAT ${REPLICAT}`,
    'EXTTRAIL ./dirdat/aa',
    `TARGETDB ${isDatabase ? quoted(target) : 'LIBFILE libggjava.so SET property=params/rmain.props'}`,
    `MAP *.*, TARGET ${isDatabase ? targetSchema(source, target, home) : '*'}.*;`,
  ];
  return { 'emain.prm': extract, 'rmain.prm': replicat };
}

function quoted(url: string): string {
  return /\s/.test(url) ? quotedWord(url) : url;
}

/** Tables go where a client that connects to the target's URL looks for them. */
function targetSchema(source: string, target: string, home: string): string {
  const address = parseDatabase(target, home);
  if (address.engine === 'mysql' && address.database) return `"${address.database.replaceAll('"', '""')}"`;
  return address.engine === 'postgres' && parseDatabase(source, home).engine !== 'postgres' ? 'public' : '*';
}

function handlerFiles({ target }: InitOptions): Record<string, string[]> {
  const handler = (...properties: string[]): { 'rmain.props': string[] } => ({
    'rmain.props': ['gg.handlerlist=out', ...properties.map((property) => `gg.handler.out.${property}`)],
  });
  if (DATABASE_URL.test(target)) return {};
  if (/^files?$/i.test(target)) return handler('type=filewriter', 'format=json');
  const [, scheme, servers] = SERVERS_URL.exec(target) ?? [];
  if (!scheme)
    throw invalid(
      '--target is not understood.',
      'Give a database URL, file, or HOST:PORT after kafka://, elasticsearch://, opensearch:// or cassandra://. A login goes into params/rmain.props afterwards.',
    );
  const [type, https] = scheme.toLowerCase().split('+');
  if (type === 'cassandra') return handler('type=cassandra', `contactPoints=${servers}`);
  if (type !== 'kafka')
    return handler(`type=${type}`, `ServerAddressList=${servers}`, ...(https ? ['securityMode=ssl'] : []));
  return {
    ...handler('type=kafka', 'format=json', 'KafkaProducerConfigFile=producer.properties'),
    'producer.properties': [`bootstrap.servers=${servers}`],
  };
}

function invalid(cause: string, remedy: string): Fault {
  return new Fault('INIT', cause, remedy);
}
