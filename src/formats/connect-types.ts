// Each column as Kafka Connect's JDBC source types it and its JsonConverter writes it.
import type { Column } from '../change/table.js';
import { zoneOffsetMs } from '../system/time-zone.js';
import {
  appendBytes,
  appendFloat,
  appendInteger,
  appendQuotedBase64,
  appendString,
  appendUnscaled,
  byText,
  isDigit,
  type ValueWriter,
} from './connect-values.js';
import { bigintBytes } from './decimals.js';
import { epochDays, epochSeconds, fractionMicros } from './epoch.js';

export interface TypeOptions {
  readonly numericMapping: 'none' | 'precision_only' | 'best_fit' | 'best_fit_eager_double';
  readonly decimalsAsNumbers: boolean;
  /** The zone of timestamps that have none of their own. */
  readonly timeZone: string;
  readonly zeroDatesAsNull: boolean;
}

export interface ConnectType {
  readonly type: string;
  /** What a logical type adds to the schema. */
  readonly logical?: object;
  readonly write: ValueWriter;
}

const DAY_MS = 86_400_000;
/** The scale that the connector gives a decimal that declares none. */
const OPEN_SCALE = 127;
const MAX_INTEGER_DIGITS = 18;
const UP_TO_MILLISECONDS = 'YYYY-MM-DD HH:MM:SS.fff'.length;

function logical(name: string, parameters?: object): object {
  return { name: `org.apache.kafka.connect.data.${name}`, version: 1, ...(parameters && { parameters }) };
}

const appendFinite: ValueWriter = (out, bytes, start, end) =>
  isDigit(bytes[end - 1]) && appendBytes(out, bytes, start, end);

/** JsonConverter would read a larger number as a negative one. */
const appendSignedLong: ValueWriter = (out, bytes, start, end) =>
  (end - start <= MAX_INTEGER_DIGITS || BigInt(bytes.toString('latin1', start, end)) < 2n ** 63n) &&
  appendBytes(out, bytes, start, end);

const appendRounded: ValueWriter = (out, bytes, start, end) => {
  const digits = Buffer.from(String(Number(bytes.toString('latin1', start, end))));
  return appendFloat(out, digits, 0, digits.length);
};

function decimalType({ size, scale, nativeType }: Column, options: TypeOptions): ConnectType {
  if (nativeType === 'money') return { type: 'double', write: appendFloat };
  // SQLite's declaration binds no value, so it is only in the type's name.
  const declared = /\((\d+)(?:, ?(\d+))?\)/.exec(nativeType);
  const precision = size ?? Number(declared?.[1] ?? 0);
  const places = scale ?? (declared ? Number(declared[2] ?? 0) : OPEN_SCALE);
  // The connector maps NUMERIC only, and MySQL calls its own DECIMAL.
  const mapping = nativeType.startsWith('numeric') && precision > 0 ? options.numericMapping : 'none';
  if (mapping !== 'none' && places === 0 && precision <= MAX_INTEGER_DIGITS) {
    return {
      type: `int${precision > 9 ? 64 : precision > 4 ? 32 : precision > 2 ? 16 : 8}`,
      write: appendFinite,
    };
  }
  if (
    places > 0 &&
    (mapping === 'best_fit_eager_double' || (mapping === 'best_fit' && precision <= MAX_INTEGER_DIGITS))
  ) {
    return { type: 'double', write: appendRounded };
  }
  return {
    type: 'bytes',
    logical: logical('Decimal', { scale: String(places), 'connect.decimal.precision': String(precision) }),
    write: options.decimalsAsNumbers
      ? appendFinite
      : (out, bytes, start, end) => appendUnscaled(out, bytes, start, end, places),
  };
}

function timeOfDayMs(text: string): string | undefined {
  const [, clock = '', sign, hours, minutes] = /^(\d\d:[\d:.]+)(?:([+-])(\d\d):(\d\d))?$/.exec(text) ?? [];
  const timeMs = Date.parse(`1970-01-01T${clock}Z`);
  const offsetMs = sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000 : 0;
  return timeMs < DAY_MS ? String((timeMs - offsetMs + DAY_MS) % DAY_MS) : undefined;
}

function zeroDate(text: string, { zeroDatesAsNull }: TypeOptions): string | undefined {
  return zeroDatesAsNull && /^0(?:$|000-00-00)/.test(text) ? 'null' : undefined;
}

function dated(
  name: 'Date' | 'Timestamp',
  options: TypeOptions,
  spell: (timeMs: number) => number,
): ConnectType {
  const offCalendar = byText((text) => zeroDate(text, options));
  return {
    type: name === 'Date' ? 'int32' : 'int64',
    logical: logical(name),
    write(out, bytes, start, end) {
      const micros = fractionMicros(bytes, start, Math.min(end, start + UP_TO_MILLISECONDS));
      const timeMs = epochSeconds(bytes, start, end) * 1000 + micros / 1000;
      return Number.isNaN(timeMs) ? offCalendar(out, bytes, start, end) : appendInteger(out, spell(timeMs));
    },
  };
}

function yearType(options: TypeOptions): ConnectType {
  const days = (text: string): string | undefined =>
    Number(text) > 0 ? String(epochDays(Number(text), 1, 1)) : zeroDate(text, options);
  return { type: 'int32', logical: logical('Date'), write: byText(days) };
}

function bitsType({ size = 0, nativeType }: Column): ConnectType {
  if (nativeType === 'bit(1)') return { type: 'boolean', write: byText((text) => String(text === '1')) };
  if (size > 0 && size <= 8)
    return { type: 'int8', write: byText((text) => String(BigInt.asIntN(8, BigInt(`0b0${text}`)))) };
  const packed = (text: string): Buffer => bigintBytes(BigInt(`0b0${text}`), Math.ceil(text.length / 8));
  return { type: 'bytes', write: byText((text) => `"${packed(text).toString('base64')}"`) };
}

export function connectType(column: Column, options: TypeOptions): ConnectType {
  const { timeZone } = options;
  switch (column.type) {
    case 'boolean':
      return { type: 'boolean', write: appendBytes };
    case 'integer': {
      if (column.nativeType === 'year') return yearType(options);
      const bits = (column.size ?? 64) + Number(column.unsigned ?? false);
      return {
        type: `int${[8, 16, 32].find((size) => bits <= size) ?? 64}`,
        write: bits > 64 ? appendSignedLong : appendBytes,
      };
    }
    case 'float':
    case 'double':
      return { type: column.type, write: appendFloat };
    case 'decimal':
      return decimalType(column, options);
    case 'binary':
      return { type: 'bytes', write: appendQuotedBase64 };
    case 'bits':
      return bitsType(column);
    case 'date':
      return dated('Date', options, (timeMs) => timeMs / DAY_MS);
    case 'time':
    case 'timetz':
      return { type: 'int32', logical: logical('Time'), write: byText(timeOfDayMs) };
    case 'timestamp':
    case 'timestamptz':
      return dated('Timestamp', options, (timeMs) =>
        column.type === 'timestamptz' || timeZone === 'UTC'
          ? timeMs
          : timeMs - zoneOffsetMs(timeZone, timeMs - zoneOffsetMs(timeZone, timeMs)),
      );
    default:
      return { type: 'string', write: appendString };
  }
}
