import { DIGIT_0, isDigit, MINUS, POINT } from '../connect-values.js';
import { epochDays } from '../epoch.js';

export const DAY_SECONDS = 86_400;
/** By the number of digits that a fraction has. */
const MICROS_PER_UNIT = [0, 100_000, 10_000, 1000, 100, 10, 1];
const [LETTER_C] = Buffer.from('C');

function twoDigits(bytes: Buffer, at: number): number {
  return (bytes[at] - DIGIT_0) * 10 + bytes[at + 1] - DIGIT_0;
}

/** Reads the trail's dates and times into its own fields, so that no value needs an object. */
export class Moment {
  /** 1 BC is year 0. */
  year = 0;
  /** Since 1970, by the Gregorian calendar. */
  days = 0;
  /** Since midnight, or for a negative time before it. */
  seconds = 0;
  micros = 0;
  /** Where reading stopped. */
  at = 0;
  /** What `days` was worked out for. Neighbouring values often share it. */
  #date = Number.NaN;

  /** False for what is on no calendar, such as infinity and MySQL's dates with a zero in them. */
  readDate(bytes: Buffer, start: number, end: number): boolean {
    if (!isDigit(bytes[start])) return false;
    const written = this.#number(bytes, start, end);
    const year = bytes[end - 1] === LETTER_C ? 1 - written : written;
    const { at } = this;
    this.at = at + '-MM-DD'.length;
    this.year = year;
    const month = twoDigits(bytes, at + 1);
    const day = twoDigits(bytes, at + 4);
    const date = (year * 100 + month) * 100 + day;
    if (date !== this.#date) this.days = epochDays(year, month, day);
    this.#date = date;
    return this.at <= end && !Number.isNaN(this.days);
  }

  readTimestamp(bytes: Buffer, start: number, end: number): boolean {
    if (!this.readDate(bytes, start, end)) return false;
    this.readTime(bytes, this.at + 1, end);
    return true;
  }

  /** Gives the time in microseconds, with its sign. */
  readTime(bytes: Buffer, start: number, end: number): number {
    const isNegative = bytes[start] === MINUS;
    const hours = this.#number(bytes, isNegative ? start + 1 : start, end);
    const { at } = this;
    const point = at + ':MM:SS'.length;
    this.seconds = hours * 3600 + twoDigits(bytes, at + 1) * 60 + twoDigits(bytes, at + 4);
    this.at = point;
    this.micros = 0;
    if (point < end && bytes[point] === POINT) {
      const fraction = this.#number(bytes, point + 1, Math.min(end, point + MICROS_PER_UNIT.length));
      this.micros = fraction * MICROS_PER_UNIT[this.at - point - 1];
    }
    const timeUs = this.seconds * 1e6 + this.micros;
    return isNegative ? -timeUs : timeUs;
  }

  #number(bytes: Buffer, start: number, end: number): number {
    let value = 0;
    let at = start;
    for (; at < end; at++) {
      const digit = bytes[at] - 0x30;
      if (digit >>> 0 > 9) break;
      value = (value * 10 + digit) | 0;
    }
    this.at = at;
    return value;
  }
}
