import type { ByteWriter } from '../../change/byte-writer.js';
import { timestampText } from '../../change/spelling.js';
import type { Column } from '../../change/table.js';
import {
  appendBytes,
  appendInteger,
  byText,
  DIGIT_0,
  POINT,
  QUOTE,
  type ValueWriter,
} from '../connect-values.js';
import { type Encoding, logical, type TypeSetting } from './encoding.js';
import { DAY_SECONDS, Moment } from './moment.js';

const DAY_US = DAY_SECONDS * 1e6;
const MAX_INT64 = 2n ** 63n - 1n;
/** Debezium's month in an interval: a twelfth of 365.25 days. */
const MONTH_SECONDS = 2_629_800n;
const [LETTER_T, LETTER_Z] = Buffer.from('TZ');
const ZERO_DATE = /^0000-00-00(?: 00:00:00(?:\.0+)?)?$/;
const INTERVAL = /^P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?)?$/;

const moment = new Moment();

/** Writes what is on no calendar. Debezium has a value for each infinity, and takes a zero date for none. */
function offCalendar({ nullable }: Column, epoch: string, earliest: string, latest: string): ValueWriter {
  return byText((text) => {
    if (ZERO_DATE.test(text)) return nullable ? 'null' : epoch;
    return { '-infinity': earliest, infinity: latest }[text];
  });
}

function fitting(value: bigint): string | undefined {
  return value > MAX_INT64 || value < -MAX_INT64 ? undefined : String(value);
}

function named(type: string, name: string, { times }: TypeSetting): Encoding['schema'] {
  return logical(
    type,
    `${times === 'connect' ? 'org.apache.kafka.connect.data' : 'io.debezium.time'}.${name}`,
  );
}

function fractionDigits({ scale }: Column, { isMysql }: TypeSetting): number {
  return scale ?? (isMysql ? 0 : 6);
}

export function dateEncoding(column: Column, setting: TypeSetting): Encoding {
  const otherwise = offCalendar(column, '0', '-2147472691', '2146033979');
  return {
    schema: named('int32', 'Date', setting),
    write: (out, bytes, start, end) =>
      moment.readDate(bytes, start, end)
        ? appendInteger(out, moment.days)
        : otherwise(out, bytes, start, end),
  };
}

export function timeEncoding(column: Column, setting: TypeSetting): Encoding {
  const { times = 'adaptive', isMysql } = setting;
  if (times === 'connect' || (times === 'adaptive' && !isMysql && fractionDigits(column, setting) <= 3)) {
    return {
      schema: named('int32', 'Time', setting),
      write(out, bytes, start, end) {
        const timeUs = moment.readTime(bytes, start, end);
        return timeUs >= 0 && timeUs <= DAY_US && appendInteger(out, Math.floor(timeUs / 1000));
      },
    };
  }
  return {
    schema: named('int64', 'MicroTime', setting),
    write: (out, bytes, start, end) => appendInteger(out, moment.readTime(bytes, start, end)),
  };
}

export function timestampEncoding(column: Column, setting: TypeSetting): Encoding {
  const inMs = setting.times === 'connect' || fractionDigits(column, setting) <= 3;
  const perSecond = inMs ? 1000 : 1e6;
  const otherwise = inMs
    ? offCalendar(column, '0', '-9223372036832400000', '9223372036825200000')
    : offCalendar(column, '0', String(-MAX_INT64 - 1n), String(MAX_INT64));
  return {
    schema: named('int64', inMs ? 'Timestamp' : 'MicroTimestamp', setting),
    write(out, bytes, start, end) {
      if (!moment.readTimestamp(bytes, start, end)) return otherwise(out, bytes, start, end);
      const seconds = moment.days * DAY_SECONDS + moment.seconds;
      const fraction = inMs ? Math.floor(moment.micros / 1000) : moment.micros;
      if ((Math.abs(seconds) + 1) * perSecond <= Number.MAX_SAFE_INTEGER)
        return appendInteger(out, seconds * perSecond + fraction);
      const digits = fitting(BigInt(seconds) * BigInt(perSecond) + BigInt(fraction));
      if (digits) out.appendText(digits);
      return digits !== undefined;
    },
  };
}

/** The fraction has at least `digits` digits, and no trailing zeros beyond those. */
function appendFraction(out: ByteWriter, micros: number, digits: number): void {
  if (digits > 0 || micros > 0) out.appendByte(POINT);
  for (let place = 0, unit = 100_000, rest = micros; place < digits || rest > 0; place++, unit /= 10) {
    out.appendByte(DIGIT_0 + Math.floor(rest / unit));
    rest %= unit;
  }
}

function appendIsoYear(out: ByteWriter, year: number): void {
  out.appendText(`${year < 0 ? '-' : year > 9999 ? '+' : ''}${String(Math.abs(year)).padStart(4, '0')}`);
}

export function zonedTimestampEncoding(column: Column, setting: TypeSetting): Encoding {
  const zero = '"1970-01-01T00:00:00Z"';
  const digits = setting.isMysql && setting.isSnapshot ? 0 : fractionDigits(column, setting);
  const otherwise = offCalendar(column, zero, '"-infinity"', '"infinity"');
  return {
    schema: logical('string', 'io.debezium.time.ZonedTimestamp'),
    zero,
    write(out, bytes, start, end) {
      if (!moment.readDate(bytes, start, end)) return otherwise(out, bytes, start, end);
      const dateEnd = moment.at;
      const yearEnd = dateEnd - '-MM-DD'.length;
      moment.readTime(bytes, dateEnd + 1, end);
      out.appendByte(QUOTE);
      if (moment.year > 0 && moment.year <= 9999) appendBytes(out, bytes, start, yearEnd);
      else appendIsoYear(out, moment.year);
      appendBytes(out, bytes, yearEnd, dateEnd);
      out.appendByte(LETTER_T);
      appendBytes(out, bytes, dateEnd + 1, dateEnd + ' HH:MM:SS'.length);
      appendFraction(out, moment.micros, digits);
      out.appendByte(LETTER_Z);
      out.appendByte(QUOTE);
      return true;
    },
  };
}

export const ZONED_TIME: Encoding = {
  schema: logical('string', 'io.debezium.time.ZonedTime'),
  write(out, bytes, start, end) {
    const localUs = moment.readTime(bytes, start, end);
    const offset = bytes.toString('latin1', moment.at, end);
    const [hours, minutes = 0, seconds = 0] = offset.slice(1).split(':').map(Number);
    const offsetUs = (offset[0] === '-' ? -1e6 : 1e6) * (hours * 3600 + minutes * 60 + seconds);
    const clock = timestampText(localUs - offsetUs + DAY_US).slice('YYYY-MM-DD '.length);
    out.appendText(`"${clock.replace(/\.?0*$/, '')}Z"`);
    return true;
  },
};

function intervalParts(text: string): string[] | undefined {
  return INTERVAL.exec(text)
    ?.slice(1)
    .map((part) => part ?? '0');
}

function intervalUs(text: string): string | undefined {
  const parts = intervalParts(text);
  if (!parts) return undefined;
  const [years, months, days, hours, minutes] = parts.slice(0, 5).map(BigInt);
  const seconds = (years * 12n + months) * MONTH_SECONDS + ((days * 24n + hours) * 60n + minutes) * 60n;
  return fitting(seconds * 1_000_000n + BigInt(Math.round(Number(parts[5]) * 1e6)));
}

function intervalText(text: string): string | undefined {
  const parts = intervalParts(text);
  return parts && `"P${parts.map((part, index) => part + ['Y', 'M', 'DT', 'H', 'M', 'S'][index]).join('')}"`;
}

export function intervalEncoding({ intervals }: TypeSetting): Encoding {
  return intervals === 'string'
    ? { schema: logical('string', 'io.debezium.time.Interval'), write: byText(intervalText) }
    : { schema: logical('int64', 'io.debezium.time.MicroDuration'), write: byText(intervalUs) };
}
