// The parameters of a replicat that reads Kafka topics in place of a trail.
import type { Column, LogicalType } from '../../change/table.js';
import type { FilePlace, MessageTable, TopicInput } from '../config.js';
import type { GroupDraft, Mutable } from '../group-draft.js';
import { isOneTable, spellTable } from '../name-pattern.js';
import { readName, readNameList, readTablePattern } from '../names.js';
import type { ParameterReader } from '../parameter-reader.js';
import { chooseFrom } from '../properties.js';
import { honoured, type Parameter, single } from './parameter.js';

const FORMATS = ['TRAILGATE', 'JSON', 'JSON_ROW', 'DEBEZIUM', 'DELIMITED'] as const;
const TYPES =
  'boolean integer decimal float double text binary bits date time timetz timestamp timestamptz interval json uuid';
const TYPE_AFTER_NAME = /[^\S\n]+[a-z]\w*(?: ?\( ?\d{1,4} ?(?:, ?\d{1,4} ?)?\))?/iy;

export interface TopicDraft extends Mutable<TopicInput> {
  readonly at: FilePlace;
}

function topicsOf(reader: ParameterReader, draft: GroupDraft): TopicDraft {
  draft.topics ??= {
    at: reader.place,
    patterns: [],
    consumerFile: '',
    format: 'TRAILGATE',
    delimiter: ',',
    tables: [],
    maxConnections: 16,
  };
  return draft.topics;
}

function readTopics(reader: ParameterReader, topics: TopicDraft): void {
  do {
    const name = reader.value('a topic');
    if (!/^[\w.*?-]{1,249}$/.test(name))
      throw reader.fault('This is no name of a topic.', 'Use letters, digits, ".", "_", "-" and wildcards.');
    topics.patterns = [...topics.patterns, name];
  } while (!reader.atEnd());
}

function readFormat(reader: ParameterReader, topics: TopicDraft): void {
  topics.format = reader.expect(...FORMATS);
  if (topics.format === 'TRAILGATE') return;
  const readDelimiter = (): void => {
    topics.delimiter = reader.accept('TAB') ? '\t' : (reader.quoted()?.text.replace('\\t', '\t') ?? '');
    if (!/^[\t !#-~]$/.test(topics.delimiter))
      throw reader.fault(
        'DELIMITER needs one ASCII character other than ".',
        "Write it like DELIMITER '|' or DELIMITER TAB.",
      );
  };
  reader.options(
    topics.format === 'DELIMITED'
      ? { DELIMITER: readDelimiter }
      : { PARTITIONEDBYTABLE: () => Object.assign(topics, { isPartitionedByTable: true }) },
  );
}

function readField(reader: ParameterReader): Column {
  const { text: name } = readName(reader, 'a field name');
  const written = reader.adjoining(TYPE_AFTER_NAME)?.toLowerCase() ?? 'text';
  const [type, ...numbers] = written.match(/\w+/g) as [LogicalType, ...string[]];
  if (!TYPES.split(' ').includes(type))
    throw reader.fault(`The field ${name} has the unknown type ${type}.`, chooseFrom(type, TYPES.split(' ')));
  const [first, second] = numbers.map(Number);
  const traits = type.startsWith('time')
    ? { scale: first }
    : {
        size: first ?? (type === 'integer' ? 64 : undefined),
        scale: type === 'decimal' && first ? (second ?? 0) : undefined,
      };
  return { name, type, nullable: true, nativeType: type, ...traits };
}

function readFields(reader: ParameterReader): Column[] {
  if (!reader.symbol('(')) throw reader.fault('FIELDS has no list.', 'Write FIELDS (id integer, name).');
  const columns = new Map<string, Column>();
  do {
    if (reader.atEnd())
      throw reader.fault('The list of FIELDS is never closed.', 'End it with ), or the line with &.');
    const column = readField(reader);
    if (columns.has(column.name.toLowerCase()))
      throw reader.fault(`FIELDS names ${column.name} twice.`, 'Remove one.');
    columns.set(column.name.toLowerCase(), column);
  } while (!reader.symbol(')'));
  return [...columns.values()];
}

function readMessageTable(reader: ParameterReader, topics: TopicDraft): void {
  const pattern = readTablePattern(reader);
  if (!isOneTable(pattern))
    throw reader.fault('MESSAGETABLE has a wildcard.', 'Write one statement for each table.');
  const table: Mutable<MessageTable> = { ...spellTable(pattern), columns: [], key: [] };
  reader.options({
    FIELDS: () => Object.assign(table, { columns: readFields(reader) }),
    KEY: () => Object.assign(table, { key: readNameList(reader, 'KEY').map(({ text }) => text) }),
  });
  table.key = table.key.map(
    (part) => table.columns.find((column) => column.name.toLowerCase() === part.toLowerCase())?.name ?? part,
  );
  topics.tables = [...topics.tables, table];
}

function problemOf({ patterns, consumerFile, format, tables }: TopicInput, draft: GroupDraft): string[] {
  if (patterns.length === 0) return ['The replicat names no topic.', 'Add SOURCETOPIC name.'];
  if (!consumerFile)
    return ['SOURCETOPIC has no KAFKACONSUMER.', 'Add KAFKACONSUMER params/consumer.properties.'];
  if (draft.inputTrail)
    return ['The replicat names both a trail and topics.', 'Remove EXTTRAIL or SOURCETOPIC.'];
  if (draft.isOneOff)
    return ['A replicat that reads topics has no end.', 'Remove SPECIALRUN and END RUNTIME.'];
  if (format === 'TRAILGATE' && tables.length > 0)
    return [
      "Messages of Trailgate's format describe their own tables.",
      'Remove MESSAGETABLE, or add MESSAGEFORMAT.',
    ];
  if (format !== 'DELIMITED') return [];
  if (tables.length === 0 || tables.some(({ columns }) => columns.length === 0))
    return [
      'Delimited lines need the names of their fields.',
      'Add MESSAGETABLE schema.table, FIELDS (name, ...).',
    ];
  const [stray] = tables.flatMap(({ key, columns }) =>
    key.filter((part) => !columns.some(({ name }) => name === part)),
  );
  return stray ? [`KEY names ${stray}, which is not in FIELDS.`, 'Name one of the fields.'] : [];
}

/** Nothing for a replicat that reads a trail. */
export function finishTopics(reader: ParameterReader, draft: GroupDraft): TopicInput | undefined {
  if (!draft.topics) return undefined;
  const { at, ...topics } = draft.topics;
  const [message, remedy] = problemOf(topics, draft);
  if (message) throw reader.faultAt(at, { code: 'PARAMETER_MISSING', message, remedy });
  return topics;
}

function parameter(
  name: string,
  syntax: string,
  meaning: string,
  read: (reader: ParameterReader, topics: TopicDraft) => unknown,
): Parameter<GroupDraft> {
  return honoured(name, ['replicat'], syntax, meaning, (reader, draft) =>
    read(reader, topicsOf(reader, draft)),
  );
}

export const TOPICS: readonly Parameter<GroupDraft>[] = [
  parameter(
    'SOURCETOPIC',
    'topic [, topic ...]',
    'Kafka topics to read in place of a trail. Wildcards are allowed.',
    readTopics,
  ),
  single(
    parameter(
      'KAFKACONSUMER',
      'file',
      "The Java consumer's properties for those topics.",
      (reader, topics) => {
        topics.consumerFile = reader.existingFile('a properties file');
      },
    ),
  ),
  single(
    parameter(
      'MESSAGEFORMAT',
      "TRAILGATE | JSON|JSON_ROW|DEBEZIUM [, PARTITIONEDBYTABLE] | DELIMITED [, DELIMITER 'c']",
      "How the topics' messages are read. The default is TRAILGATE.",
      readFormat,
    ),
  ),
  parameter(
    'MESSAGETABLE',
    'schema.table [, FIELDS (name [type], ...)] [, KEY (name, ...)]',
    'Describes a table that its messages do not.',
    readMessageTable,
  ),
  single(
    parameter(
      'BADMESSAGES',
      'ABEND | DISCARD',
      'A message that cannot be read stops the group (the default), or goes to the discard file.',
      (reader, topics) => {
        topics.discardsBadMessages = reader.expect('ABEND', 'DISCARD') === 'DISCARD';
      },
    ),
  ),
  single(
    parameter(
      'MAXCONNECTIONS',
      'n',
      'The most partitions that have the target open at once; 16 by default.',
      (reader, topics) => {
        topics.maxConnections = reader.integer('MAXCONNECTIONS', 1, 1000);
      },
    ),
  ),
  parameter('ALLOWREPARTITION', '', 'Goes on when a topic has gained partitions.', (_, topics) => {
    topics.allowsRepartition = true;
  }),
  honoured(
    'ALLOWSPLITTABLES',
    ['replicat'],
    '',
    'Applies a table that is split by partition or @RANGE without the checks for writers that share it.',
    (_, draft) => {
      draft.allowsSplitTables = true;
    },
  ),
];
