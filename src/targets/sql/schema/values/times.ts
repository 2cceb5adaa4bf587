import { isMysql } from '../../../../change/quoting.js';
import { UNLIMITED } from '../capacity.js';
import type { Check, Convert, ValueCodec } from '../target-table.js';
import {
  allOf,
  byText,
  COLON,
  find,
  fitsScale,
  isDigit,
  MINUS,
  POINT,
  respell,
  trimFraction,
  ZERO,
} from './check.js';
import type { Pair } from './pair.js';

const DATE_BYTES = 'YYYY-MM-DD'.length;
const SECONDS_BYTES = 'YYYY-MM-DD HH:MM:SS'.length;
const MONTH_DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const [FIRST_TIMESTAMP, LAST_TIMESTAMP] = ['1970-01-01 00:00:01', '2038-01-19 03:14:07'].map((text) =>
  Buffer.from(text),
);
const MOMENT_TEXT = /^\d{4}-\d\d-\d\d([ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?)?$/;
const TIME_TEXT = /^-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d+)?$/;
const OUT_OF_RANGE = 'is out of range';

function twoDigits(bytes: Buffer, at: number): number {
  return (bytes[at] - ZERO) * 10 + bytes[at + 1] - ZERO;
}

function hasUsualYear(bytes: Buffer, start: number, end: number): boolean {
  return bytes[start + 4] === MINUS && isDigit(bytes[end - 1]);
}

const isInCalendar: Check = (bytes, start, end) => {
  if (!hasUsualYear(bytes, start, end)) return undefined;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const exists = year > 0 && month > 0 && month <= 12 && day > 0 && day <= MONTH_DAYS[month - 1] + leapDay;
  return exists ? undefined : 'is a zero date, or another that is not in the calendar';
};

const isInMysqlYears: Check = (bytes, start, end) =>
  hasUsualYear(bytes, start, end) ? undefined : 'is infinite, BC or after the year 9999';

const isInUnixTime: Check = (bytes, start, end) => {
  const last = Math.min(end, start + SECONDS_BYTES);
  const isInside =
    FIRST_TIMESTAMP.compare(bytes, start, last) <= 0 && LAST_TIMESTAMP.compare(bytes, start, last) >= 0;
  return isInside || /^[0 :.-]+$/.test(bytes.toString('latin1', start, end)) ? undefined : OUT_OF_RANGE;
};

const isMidnight = byText((text) => (/[ T][\d:.]*[1-9]/.test(text) ? 'has a time of day' : undefined));

/** For two sides that are not both dates or both timestamps. */
const fullMoment = respell((text) => {
  const [, date, minutes = '00:00', seconds = ':00', fraction = '', era = ''] =
    /^(\d+-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?(\.\d+)?)?( BC)?$/.exec(text) ?? [];
  return date ? `${date} ${minutes}${seconds}${fraction.replace(/\.?0*$/, '')}${era}` : text;
});

const dateAlone: Convert = (out, bytes, view, start) => out.copy(bytes, view, start, start + DATE_BYTES);

export function momentCodec({ from, to, engine, sourceEngine }: Pair): ValueCodec | undefined {
  const isText = from.type === 'text';
  if (!isText && from.type !== 'date' && !from.type.startsWith('timestamp')) return undefined;
  const losesTime = to.type === 'date' && from.type !== 'date';
  const isOwn = !isText && sourceEngine === (isMysql(engine) ? 'mysql' : engine);
  const check = allOf(
    isText &&
      byText((text) =>
        MOMENT_TEXT.test(text) ? undefined : 'is not a date or time without a zone in ISO order',
      ),
    !isOwn && (isMysql(engine) ? isInMysqlYears : isInCalendar),
    isMysql(engine) && to.type === 'timestamptz' && !(isOwn && from.type === to.type) && isInUnixTime,
    losesTime && isMidnight,
    to.scale < (isText ? UNLIMITED : from.scale) && fitsScale(to.scale),
  );
  const isAlike = !isText && (from.type === 'date') === (to.type === 'date');
  return {
    wire: 'text',
    check,
    convert: losesTime && isMysql(engine) ? dateAlone : undefined,
    normalize: isAlike ? (from.type === 'date' ? undefined : trimFraction) : fullMoment,
  };
}

/** Up to `hours:00:00`, with no sign, or else up to `hours:59:59` with either. */
function withinHours(hours: number, isDuration: boolean): Check {
  return (bytes, start, end) => {
    const first = bytes[start] === MINUS ? start + 1 : start;
    if (first > start && !isDuration) return OUT_OF_RANGE;
    const colon = find(bytes, COLON, first, end);
    const given =
      colon - first === 2 ? twoDigits(bytes, first) : twoDigits(bytes, first) * 10 + bytes[first + 2] - ZERO;
    if (given !== hours) return given < hours ? undefined : OUT_OF_RANGE;
    const rest = bytes.toString('latin1', isDuration ? find(bytes, POINT, colon, end) : colon, end);
    return /[1-9]/.test(rest) ? OUT_OF_RANGE : undefined;
  };
}

/** An interval of hours, minutes and seconds becomes a time. */
const asClock = respell((text) => {
  const parts = /^PT(?:-?(\d+)H)?(?:-?(\d+)M)?(?:-?(\d+)(\.\d+)?S)?$/.exec(text);
  if (!parts) return text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  const clock = parts.slice(1, 4).map((part = '') => part.padStart(2, '0'));
  return `${text.includes('-') ? '-' : ''}${clock.join(':')}${parts[4] ?? ''}`;
});

export function timeCodec({ from, to, engine, sourceEngine, source, column }: Pair): ValueCodec | undefined {
  const isText = from.type === 'text';
  const isClock = to.type !== 'timetz' && (isText || from.type === 'time');
  if (!isClock && from.type !== to.type) return undefined;
  // Such an interval drops the fields that it leaves out.
  if (/^interval (?!.*second)/.test(column.nativeType) && source.nativeType !== column.nativeType)
    return undefined;
  const isOwn = !isText && sourceEngine === 'postgres';
  const check = allOf(
    isText && byText((text) => (TIME_TEXT.test(text) ? undefined : 'is not a time')),
    to.type === 'time' &&
      !isOwn &&
      (isMysql(engine) ? isText && withinHours(838, true) : withinHours(24, false)),
    to.scale < (isText ? UNLIMITED : from.scale) && fitsScale(to.scale),
  );
  return { wire: 'text', check, normalize: to.type === 'interval' && isClock ? asClock : trimFraction };
}
