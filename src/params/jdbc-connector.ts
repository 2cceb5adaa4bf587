// The half of a Kafka Connect JDBC source's properties that says what to read.
import { INSERT } from '../change/batch.js';
import { Fault } from '../change/fault.js';
import { isTimeZone } from '../system/time-zone.js';
import type {
  Begin,
  FilePlace,
  NamePattern,
  PollRule,
  SqliteLogin,
  TablePattern,
  TableSelection,
} from './config.js';
import { parseDatabase, type ServerAddress } from './database-url.js';
import { literalName } from './name-pattern.js';
import { ANY_NAME } from './names.js';
import { DEFAULT_POLL, subquery } from './poll-rule.js';
import type { Properties } from './properties.js';

const CONNECTOR_CLASSES = [
  'io.confluent.connect.jdbc.JdbcSourceConnector',
  'io.aiven.connect.jdbc.JdbcSourceConnector',
  'JdbcSourceConnector',
  'JdbcSource',
];
/** What the rows of a `query` are called in the trail. */
const QUERY_NAME = 'query';
/** They steer a Java driver, and change nothing that is read here. */
const DRIVER_OPTIONS =
  /^(?:allowPublicKeyRetrieval|autoReconnect|characterEncoding|useUnicode|serverTimezone|connectionTimeZone|useLegacyDatetimeCode|useJDBCCompliantTimezoneShift|useCursorFetch|default(?:Row)?FetchSize|(?:connect|socket|login)Timeout|ApplicationName|tcpKeepAlive|nullCatalogMeansCurrent|zeroDateTimeBehavior|rewriteBatched\w+)=/i;
const TLS_OPTIONS: readonly [RegExp, string][] = [
  [/^useSSL=true$|^requireSSL=true$/i, 'require'],
  [/^(?:useSSL|ssl)=false$/i, 'disable'],
  [/^verifyServerCertificate=true$/i, 'verify-ca'],
  [/^ssl=true$/i, 'verify-full'],
];
/** Read by the replicat's half. */
const PUBLISHING_KEYS =
  /^(?:topic\.prefix|numeric\.|timestamp\.granularity|transforms|predicates|(?:key|value)\.converter|producer\.override\.|errors\.)/i;

export interface SourceConnector {
  readonly address: ServerAddress | SqliteLogin;
  readonly begin?: Begin;
  readonly selection: TableSelection;
}

export function listOf(file: Properties, key: string): string[] {
  return (file.text(key) ?? '')
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

export function timeZoneOf(file: Properties): string {
  const zone = file.text('db.timezone') ?? 'UTC';
  if (!isTimeZone(zone))
    throw file.fault('db.timezone', 'is no known time zone.', 'Name one like Europe/Paris.');
  return zone;
}

/** The database that a JDBC URL, a user and a password name. */
export function readAddress(
  file: Properties,
  home: string,
  [key, userKey, passwordKey] = ['connection.url', 'connection.user', 'connection.password'],
): ServerAddress | SqliteLogin {
  const [, base, query = ''] = /^(?:jdbc:)?([^?]*)(?:\?(.*))?$/is.exec(
    file.required(key, 'jdbc:mysql://host/db'),
  ) as string[];
  const options = query.split('&');
  const tls = TLS_OPTIONS.findLast(([pattern]) => options.some((option) => pattern.test(option)))?.[1];
  const kept = options.filter(
    (option) =>
      option &&
      !DRIVER_OPTIONS.test(option) &&
      !/^(?:useSSL|requireSSL|verifyServerCertificate|ssl)=(?:true|false)$/i.test(option),
  );
  if (tls) kept.unshift(`sslmode=${tls}`);
  const user = file.text(userKey);
  const password = file.text(passwordKey);
  try {
    const address = parseDatabase(kept.length > 0 ? `${base}?${kept.join('&')}` : base, home);
    return address.engine === 'sqlite'
      ? address
      : { ...address, ...(user && { user }), ...(password && { password }) };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    throw file.fault(key, `is not understood. ${error.message}`, error.remedy);
  }
}

function named(text: string): NamePattern {
  const quoted = /^["`](.+)["`]$/.exec(text)?.[1];
  return literalName(quoted ?? text, quoted !== undefined);
}

function readPoll(file: Properties): PollRule {
  file.required('mode', 'incrementing');
  const mode = file.choice('mode', [
    'bulk',
    'incrementing',
    'timestamp',
    'timestamp+incrementing',
  ]) as PollRule['mode'];
  if (mode.startsWith('timestamp')) file.required('timestamp.column.name', 'updated_at');
  const incrementing = file.text('incrementing.column.name');
  const query = file.text('query');
  const delayMs = file.integer('timestamp.delay.interval.ms', 0) ?? 0;
  if (delayMs > 0)
    file.note(
      'timestamp.delay.interval.ms',
      'delays nothing: rows go at once, and late ones are still found.',
    );
  return {
    mode,
    incrementing: incrementing ? named(incrementing) : undefined,
    timestamps: listOf(file, 'timestamp.column.name').map(named),
    intervalMs: file.integer('poll.interval.ms', 1) ?? 5000,
    windowMs: Math.max(DEFAULT_POLL.windowMs, delayMs),
    timeZone: timeZoneOf(file),
    allowNulls: file.boolean('validate.non.null') === false,
    views: listOf(file, 'table.types').some((type) => /VIEW/i.test(type)),
    query: query && subquery(query),
  };
}

function readSchema(file: Properties, address: SourceConnector['address']): NamePattern {
  const [catalog, schema] = ['catalog.pattern', 'schema.pattern'].map((key) => file.text(key));
  if (address.engine === 'sqlite') return named('main');
  const like = address.engine === 'mysql' ? (catalog ?? schema) : schema;
  if (like) return { text: like.replaceAll('%', '*'), quoted: false };
  return address.engine === 'mysql' && address.database ? named(address.database) : ANY_NAME;
}

/** The tables of a list of names, and of the list of regular expressions that has replaced it. */
function readTables(
  file: Properties,
  namesKey: string,
  expressionsKey: string,
  schema: NamePattern,
): TablePattern[] {
  const expressions = listOf(file, expressionsKey).map((expression) => {
    const text = expression
      .replace(/^\^|\$$/g, '')
      .replaceAll('.*', '*')
      .replaceAll('\\.', '.');
    if (/^[\p{L}\w*.-]+$/u.test(text)) return text.split('.').map((part) => ({ text: part, quoted: false }));
    throw file.fault(
      expressionsKey,
      'is supported only with names and .* in it.',
      'List the tables one by one.',
    );
  });
  return [...listOf(file, namesKey).map((name) => name.split('.').map(named)), ...expressions].map(
    (parts) => {
      const [name, owner] = parts.reverse();
      return { schema: owner && owner.text !== '*' ? owner : schema, name };
    },
  );
}

function accountForRest(file: Properties): void {
  file.refuse(['query.suffix', 'query.masked', 'timestamp.columns.mapping', 'incrementing.column.mapping']);
  file.ignore(
    ['batch.max.rows', 'max.buffer.size', 'poll.linger.ms'],
    'rows are streamed in batches of bounded size.',
  );
  file.ignore(
    ['connection.attempts', 'connection.backoff.ms', 'query.retry.attempts'],
    'the extract retries with its own back-off.',
  );
  file.ignore(['table.poll.interval.ms'], 'new tables are looked for every few seconds.');
  file.ignore(
    ['dialect.name', 'quote.sql.identifiers', 'transaction.isolation.mode'],
    'names are quoted, and committed rows are read.',
  );
  for (const key of ['name', 'tasks.max', ...file.unread().filter((key) => PUBLISHING_KEYS.test(key))])
    file.text(key);
  file.finish();
}

export function readSourceConnector(file: Properties, home: string, at: FilePlace): SourceConnector {
  const connector = file.required('connector.class', CONNECTOR_CLASSES[0]);
  if (!CONNECTOR_CLASSES.includes(connector)) {
    throw file.fault('connector.class', 'is not supported.', `Only ${CONNECTOR_CLASSES[0]} is.`);
  }
  const address = readAddress(file, home);
  const poll = readPoll(file);
  const schema = readSchema(file, address);
  const listed = readTables(file, 'table.whitelist', 'table.include.list', schema);
  const excludes = readTables(file, 'table.blacklist', 'table.exclude.list', schema);
  if (poll.query && listed.length > 0)
    throw file.fault('query', 'cannot go with a list of tables.', 'Remove one.');
  const everything = poll.query
    ? { schema: named('main'), name: named(QUERY_NAME) }
    : { schema, name: ANY_NAME };
  const rules = (listed.length > 0 ? listed : [everything]).map((source) => ({
    at,
    source,
    operations: [INSERT] as const,
    poll,
  }));
  const initial = file.integer('timestamp.initial', -1, Number.MAX_SAFE_INTEGER);
  const begin: Begin | undefined =
    initial === undefined || !poll.mode.startsWith('timestamp')
      ? undefined
      : initial < 0
        ? { kind: 'now' }
        : { kind: 'time', timeMs: initial };
  accountForRest(file);
  return { address, begin, selection: { rules, excludes } };
}
