// The parameters that make an extract query its tables in place of reading a log.
import { isTimeZone } from '../../system/time-zone.js';
import type { Begin, NamePattern, PollRule, TableRule } from '../config.js';
import type { GroupDraft, Mutable } from '../group-draft.js';
import { readSourceConnector } from '../jdbc-connector.js';
import { placed } from '../login.js';
import { isOneTable } from '../name-pattern.js';
import { readName, readNameList } from '../names.js';
import type { ParameterReader } from '../parameter-reader.js';
import { DEFAULT_POLL, subquery } from '../poll-rule.js';
import { readProperties } from '../properties.js';
import { honoured, type Parameter, unitMs } from './parameter.js';

const OPTIONS = ['TIMESTAMP', 'INTERVAL', 'WINDOW', 'TIMEZONE', 'ALLOWNULLS'];
const BULK_INTERVAL_MS = 3_600_000;

function readSpanMs(reader: ParameterReader, option: string): number {
  const count = reader.integer(option, 1, 1_000_000);
  const units = ['MILLISECOND', 'SECOND', 'MINUTE', 'HOUR', 'DAY'];
  const unit = (reader.accept(...units) ?? reader.expect(...units.map((name) => `${name}S`))).replace(
    /S?$/,
    'S',
  );
  return unit === 'MILLISECONDS' ? count : count * unitMs(unit);
}

function readColumns(reader: ParameterReader): NamePattern[] {
  return reader.match(/(?=\()/y) === undefined
    ? [readName(reader, 'a column name')]
    : readNameList(reader, 'TIMESTAMP');
}

function readPoll(reader: ParameterReader, draft: GroupDraft): void {
  const given: Mutable<Partial<PollRule>> = {};
  const modes = new Set<string>();
  reader.options({
    BULK: () => modes.add('bulk'),
    INCREMENTING: () => {
      modes.add('incrementing');
      if (!reader.atEnd() && !OPTIONS.includes(reader.peek() ?? ''))
        given.incrementing = readName(reader, 'a column name');
    },
    TIMESTAMP: () => {
      modes.add('timestamp');
      given.timestamps = readColumns(reader);
    },
    INTERVAL: () => Object.assign(given, { intervalMs: readSpanMs(reader, 'INTERVAL') }),
    WINDOW: () => Object.assign(given, { windowMs: readSpanMs(reader, 'WINDOW') }),
    ALLOWNULLS: () => Object.assign(given, { allowNulls: true }),
    TIMEZONE: () => {
      given.timeZone = reader.value('a time zone');
      if (!isTimeZone(given.timeZone))
        throw reader.fault('The time zone is unknown.', 'Name one like Europe/Paris.');
    },
  });
  if (modes.size === 0 || (modes.has('bulk') && modes.size > 1)) {
    throw reader.fault(
      'POLL needs one mode.',
      'Write INCREMENTING column, TIMESTAMP column, both of those, or BULK.',
    );
  }
  const mode = [...modes].sort().reverse().join('+') as PollRule['mode'];
  draft.poll = { ...DEFAULT_POLL, ...(mode === 'bulk' && { intervalMs: BULK_INTERVAL_MS }), ...given, mode };
  draft.idleSwitches.push({ name: 'POLL', at: reader.place });
}

export const QUERY_CLAUSE: Parameter<Mutable<TableRule>> = honoured(
  'QUERY',
  ['TABLE'],
  "'SELECT ...'",
  "Under POLL: polls this query, whose rows travel under the statement's table name.",
  (reader, rule) => {
    const sql = reader.quoted()?.text;
    if (!sql) throw reader.missing('a query in quotes');
    if (!rule.poll || !isOneTable(rule.source)) {
      throw reader.fault(
        'QUERY needs a POLL above it, and a name without wildcards.',
        'See docs/polling.md.',
      );
    }
    rule.poll = { ...rule.poll, query: subquery(sql) };
  },
);

function readExtractConnector(reader: ParameterReader, draft: GroupDraft): void {
  const at = reader.place;
  const path = reader.existingFile('a connector file');
  const file = placed(reader, at, () => readProperties(path));
  const { address, begin, selection } = readSourceConnector(file, reader.home, at);
  Object.assign(draft.login, { address, at });
  if (begin) draft.begin ??= { value: begin, at };
  draft.rules.push(...selection.rules);
  draft.excludes.push(...selection.excludes);
  reader.notes.push(...file.notes);
}

export function checkPolling(reader: ParameterReader, rules: readonly TableRule[], begin: Begin): void {
  for (const { poll, at } of rules) {
    const refuse = (message: string, remedy: string): Error =>
      reader.faultAt(at, { code: 'SYNTAX', message, remedy });
    if (!poll)
      throw refuse('An extract polls all of its tables or none.', 'Put a POLL above this statement.');
    const canBegin =
      begin.kind === 'time' ? poll.mode.startsWith('timestamp') : ['now', 'snapshot'].includes(begin.kind);
    if (!canBegin)
      throw refuse(
        `Polling by ${poll.mode} cannot start where BEGIN says.`,
        'Use BEGIN SNAPSHOT or BEGIN NOW.',
      );
  }
}

export const POLLING: readonly Parameter<GroupDraft>[] = [
  honoured(
    'POLL',
    ['extract'],
    'INCREMENTING [column] | TIMESTAMP column [, INCREMENTING [column]] | BULK [, INTERVAL n unit] [, WINDOW n unit] [, TIMEZONE zone] [, ALLOWNULLS]',
    'Queries the tables below it in place of reading the log; see [Polling](polling.md).',
    readPoll,
  ),
  honoured(
    'CONNECTOR',
    ['extract'],
    'file',
    "Polls as a Kafka Connect JDBC source's properties say. It stands for SOURCEDB, POLL and TABLE.",
    readExtractConnector,
  ),
  honoured(
    'CONNECTOR',
    ['replicat'],
    'file, WORKER file',
    'Publishes as that connector and its worker would. It stands for TARGETDB.',
    (reader, draft) => {
      draft.propertiesFile = reader.existingFile('a connector file');
      reader.expect('WORKER');
      draft.workerFile = reader.existingFile('a worker file');
    },
  ),
];
