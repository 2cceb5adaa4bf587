// Each column as Debezium's MySQL and PostgreSQL connectors type it.
import type { Column } from '../../change/table.js';
import {
  appendBytes,
  appendFloat,
  appendQuotedBase64,
  appendString,
  byText,
  QUOTE,
  quoted,
} from '../connect-values.js';
import { appendEscaped } from '../json-string.js';
import { arrayEncoding, elementOf } from './arrays.js';
import { type Encoding, logical, type Schema, type TypeSetting } from './encoding.js';
import { mysqlGeometry, POSTGRES_SHAPES } from './geometry.js';
import { bitsEncoding, decimalEncoding, integerEncoding } from './numbers.js';
import {
  dateEncoding,
  intervalEncoding,
  timeEncoding,
  timestampEncoding,
  ZONED_TIME,
  zonedTimestampEncoding,
} from './times.js';

const [SPACE, BACKSLASH] = Buffer.from(' \\');
const MYSQL_SPATIAL = /^(?:multi)?(?:point|linestring|polygon)$|^geometry/;
const HSTORE_PAIR = /"([^"\\]*(?:\\.[^"\\]*)*)"=>(?:NULL|"([^"\\]*(?:\\.[^"\\]*)*)")/gs;
const BELOW_MICROSECONDS = /\.\d{6}0*[1-9]/;
const NAMED_TEXTS = new Map([
  ['xml', 'Xml'],
  ['tsvector', 'Tsvector'],
  ['ltree', 'Ltree'],
]);

/** MySQL prints a space after each comma and colon. Debezium's reader of the log does not. */
const appendCompactJson = quoted((out, bytes, start, end) => {
  let runStart = start;
  for (let at = start, inString = false; at < end; at++) {
    if (bytes[at] === QUOTE) inString = !inString;
    else if (bytes[at] === BACKSLASH) at++;
    else if (bytes[at] === SPACE && !inString) {
      appendEscaped(out, bytes, runStart, at);
      runStart = at + 1;
    }
  }
  appendEscaped(out, bytes, runStart, end);
});

const appendHstore = byText((text) => {
  const plain = (part: string | undefined): string => JSON.stringify(part?.replace(/\\(.)/gs, '$1') ?? null);
  const pairs = [...text.matchAll(HSTORE_PAIR)].map(([, key, value]) => `${plain(key)}:${plain(value)}`);
  return JSON.stringify(`{${pairs}}`);
});

function text(setting: TypeSetting, schema: Schema = { type: 'string' }, write = appendString): Encoding {
  return { schema, write, unavailable: JSON.stringify(setting.placeholder) };
}

function named(name: string, more?: object): Schema {
  return logical('string', `io.debezium.data.${name}`, more);
}

function binaryEncoding(setting: TypeSetting): Encoding {
  const { binaries, placeholder } = setting;
  if (binaries === 'bytes') {
    const unavailable = `"${Buffer.from(placeholder).toString('base64')}"`;
    return { schema: { type: 'bytes' }, write: appendQuotedBase64, unavailable };
  }
  if (binaries === 'base64') return text(setting, undefined, appendQuotedBase64);
  const spell =
    binaries === 'hex'
      ? (value: Buffer) => value.toString('hex')
      : (value: Buffer) => value.toString('base64url').padEnd(Math.ceil(value.length / 3) * 4, '=');
  return text(
    setting,
    undefined,
    quoted((out, bytes, start, end) => out.appendText(spell(bytes.subarray(start, end)))),
  );
}

function textEncoding(column: Column, setting: TypeSetting): Encoding {
  const { nativeType, labels } = column;
  if (labels) {
    const allowed = labels.map((label) => label.replaceAll(',', '\\,')).join();
    return text(setting, named(nativeType === 'set' ? 'EnumSet' : 'Enum', { parameters: { allowed } }));
  }
  const element = elementOf(column);
  if (element) return arrayEncoding(element, encodingOf(element, setting), setting);
  // An extension's type is named with its schema.
  const bareType = nativeType.slice(nativeType.lastIndexOf('.') + 1);
  if (bareType === 'hstore') return text(setting, named('Json'), appendHstore);
  const name = NAMED_TEXTS.get(bareType);
  return POSTGRES_SHAPES.get(nativeType) ?? text(setting, name ? named(name) : undefined);
}

/** Times from Kafka topics can be finer than the microseconds that these encodings count. */
export function encodingOf(column: Column, setting: TypeSetting): Encoding {
  const encoding = encodingByType(column, setting);
  const { type, scale = 0 } = column;
  if (!type.startsWith('time') || scale <= 6 || setting.times === 'connect') return encoding;
  return {
    ...encoding,
    write: (out, bytes, start, end) =>
      !BELOW_MICROSECONDS.test(bytes.toString('latin1', start, end)) &&
      encoding.write(out, bytes, start, end),
  };
}

function encodingByType(column: Column, setting: TypeSetting): Encoding {
  const { type, nativeType } = column;
  switch (type) {
    case 'boolean':
      return { schema: { type }, write: appendBytes };
    case 'integer':
      return integerEncoding(column, setting);
    case 'decimal':
      return decimalEncoding(column, setting);
    case 'float':
    case 'double':
      return { schema: { type }, write: appendFloat };
    case 'bits':
      return bitsEncoding(column, setting);
    case 'binary':
      return MYSQL_SPATIAL.test(nativeType) ? mysqlGeometry(nativeType === 'point') : binaryEncoding(setting);
    case 'date':
      return dateEncoding(column, setting);
    case 'time':
      return timeEncoding(column, setting);
    case 'timetz':
      return ZONED_TIME;
    case 'timestamp':
      return timestampEncoding(column, setting);
    case 'timestamptz':
      return zonedTimestampEncoding(column, setting);
    case 'interval':
      return intervalEncoding(setting);
    case 'json':
      return text(
        setting,
        named('Json'),
        setting.isMysql && !setting.isSnapshot ? appendCompactJson : appendString,
      );
    case 'uuid':
      return text(setting, named('Uuid'));
    case 'text':
      return textEncoding(column, setting);
  }
}
