// The `source` member of an envelope: where and when the change was made.
import { TRANSACTION_LABEL_AT } from '../../change/batch.js';
import { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import type { Table } from '../../change/table.js';
import { VERSION } from '../../system/version.js';
import { appendInteger, appendNull, appendString, DIGIT_0, isDigit } from '../connect-values.js';
import { Fragment } from '../fragment.js';
import { type Piece, ROW_NUMBER, type Stamps, TRAIL_OFFSET, type Writer } from '../layout.js';
import { field, logical, type Schema } from './encoding.js';

const SNAPSHOT_STATES = 'true,first,first_in_data_collection,last_in_data_collection,last,false,incremental';
const [SLASH, HYPHEN, LETTER_A] = Buffer.from('/-A');
const UUID_FIRST_HYPHEN_AT = 8;

/** Field names by type, in order. A question mark makes one optional. */
function fieldsOf(...members: (readonly [string, string])[]): object[] {
  return members.flatMap(([type, names]) =>
    names.split(' ').map((name) => field(name.replace('?', ''), type, name.endsWith('?'))),
  );
}

const COMMON_FIELDS = [
  ...fieldsOf(['string', 'version connector name'], ['int64', 'ts_ms']),
  field(
    'snapshot',
    logical('string', 'io.debezium.data.Enum', {
      parameters: { allowed: SNAPSHOT_STATES },
      default: 'false',
    }),
    true,
  ),
  ...fieldsOf(['string', 'db sequence?'], ['int64', 'ts_us? ts_ns?']),
];
const MYSQL_FIELDS = fieldsOf(
  ['string', 'table?'],
  ['int64', 'server_id'],
  ['string', 'gtid? file'],
  ['int64', 'pos'],
  ['int32', 'row'],
  ['int64', 'thread?'],
  ['string', 'query?'],
);
const POSTGRES_FIELDS = fieldsOf(
  ['string', 'schema table'],
  ['int64', 'txId? lsn? xmin?'],
  ['string', 'origin?'],
  ['int64', 'origin_lsn?'],
);

const MS_LABEL = new Fragment(',"ts_ms":');
const US_LABEL = new Fragment(',"ts_us":');
const NS_LABEL = new Fragment(',"ts_ns":');
const THOUSAND = new Fragment('000');

/** Text made of a number that many messages in a row share. It is spelt once for them. */
function spelledOnce(
  spell: (text: ByteWriter, value: number) => void,
  numberOf: (change: ChangeCursor, stamps: Stamps) => number,
): Writer {
  const text = new ByteWriter(128);
  let spelled = Number.NaN;
  return (out, change, stamps) => {
    const value = numberOf(change, stamps);
    if (value !== spelled) {
      spelled = value;
      text.end = 0;
      spell(text, value);
    }
    out.copy(text.bytes, text.view, 0, text.end);
  };
}

function spellMs(text: ByteWriter, timeUs: number): void {
  MS_LABEL.append(text);
  appendInteger(text, Math.floor(timeUs / 1000));
}

function spellFiner(text: ByteWriter, timeUs: number): void {
  US_LABEL.append(text);
  appendInteger(text, timeUs);
  NS_LABEL.append(text);
  appendInteger(text, timeUs);
  if (timeUs !== 0) THOUSAND.append(text);
}

/** The members `ts_ms`, `ts_us` and `ts_ns`, for when a message was made. */
export const currentTimes = spelledOnce(
  (text, timeUs) => {
    spellMs(text, timeUs);
    spellFiner(text, timeUs);
  },
  (_, stamps) => stamps.nowUs,
);

const commitMs = spelledOnce(spellMs, (change) => change.commitTimeUs);
const commitFiner = spelledOnce(spellFiner, (change) => change.commitTimeUs);

/** PostgreSQL's transactions are labelled with the LSN of their commit, in hex: `1/A0`. Other labels give 0. */
function commitLsn(change: ChangeCursor): number {
  const { bytes, transactionStart } = change;
  let high = -1;
  let low = 0;
  for (
    let at = transactionStart + TRANSACTION_LABEL_AT, end = change.recordEnd(transactionStart);
    at < end;
    at++
  ) {
    const byte = bytes[at];
    const digit = isDigit(byte) ? byte - DIGIT_0 : byte - LETTER_A + 10;
    if (byte === SLASH) high = low;
    else if (digit >>> 0 > 15) return 0;
    low = byte === SLASH ? 0 : low * 16 + digit;
  }
  return high < 0 ? 0 : high * 2 ** 32 + low;
}

const appendLsn = spelledOnce(appendInteger, commitLsn);

const appendGtid: Writer = (out, change) => {
  const start = change.transactionStart + TRANSACTION_LABEL_AT;
  const end = change.recordEnd(change.transactionStart);
  if (start + UUID_FIRST_HYPHEN_AT < end && change.bytes[start + UUID_FIRST_HYPHEN_AT] === HYPHEN)
    appendString(out, change.bytes, start, end);
  else appendNull(out);
};

/** With zeros in front, so that the names sort. */
const fileNumber = spelledOnce(
  (text, sequence) => text.appendText(String(sequence).padStart(9, '0')),
  ({ batch }) => batch.location?.sequence ?? 0,
);

function connectorOf({ origin }: Table): string {
  return origin?.engine === 'postgres' ? 'postgresql' : (origin?.engine ?? 'trailgate');
}

/** A source for which Debezium has no connector gets the fields of PostgreSQL's. */
export function sourceSchema(table: Table): Schema {
  const connector = connectorOf(table);
  const fields = [...COMMON_FIELDS, ...(connector === 'mysql' ? MYSQL_FIELDS : POSTGRES_FIELDS)];
  return { type: 'struct', fields, name: `io.debezium.connector.${connector}.Source`, version: 1 };
}

export function sourceBlock(table: Table, serverName: string, isSnapshot: boolean): Piece[] {
  const { schema, name, origin } = table;
  const quote = JSON.stringify;
  const connector = connectorOf(table);
  const lsn = connector === 'postgresql' && !isSnapshot ? appendLsn : undefined;
  // The trail has no binlog offset for a row. Its own file and offset grow in the same way.
  const inBinlog = [
    `,"table":${quote(name)},"server_id":0,"gtid":`,
    appendGtid,
    ',"file":"trail.',
    fileNumber,
    '","pos":',
    TRAIL_OFFSET,
    ',"row":0,"thread":null,"query":null}',
  ];
  const inWal = [
    `,"schema":${quote(schema)},"table":${quote(name)},"txId":null,"lsn":`,
    lsn ?? 'null',
    ',"xmin":null,"origin":null,"origin_lsn":null}',
  ];
  return [
    `{"version":${quote(VERSION)},"connector":"${connector}","name":${quote(serverName)}`,
    commitMs,
    `,"snapshot":"${isSnapshot}","db":${quote(origin?.database ?? schema)},"sequence":`,
    ...(lsn ? ['"[\\"', lsn, '\\",\\"', ROW_NUMBER, '\\"]"'] : ['null']),
    commitFiner,
    ...(connector === 'mysql' ? inBinlog : inWal),
  ];
}
