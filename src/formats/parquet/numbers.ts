// The trail's numbers as Parquet's binary ones, without a string or a BigInt.
import { EXACT_DIGITS } from '../decimals.js';

const [MINUS, POINT, DIGIT_0] = Buffer.from('-.0');
const WORD = 2 ** 32;

/** What `parseScaled` has read: 128 bits of two's complement, the lowest word first. */
export const words = new Int32Array(4);

function multiplyAndAdd(factor: number, addend: number): void {
  let carry = addend;
  for (let index = 0; index < words.length; index++) {
    const sum = (words[index] >>> 0) * factor + carry;
    words[index] = sum;
    carry = Math.floor(sum / WORD);
  }
}

function setWords(value: number): void {
  words[0] = value;
  words[1] = Math.floor(value / WORD);
  words[2] = words[3] = value < 0 ? -1 : 0;
}

/** Reads a plain number times 10^scale into `words`. False if that is no whole number of `maxDigits` digits. */
export function parseScaled(
  source: Buffer,
  start: number,
  end: number,
  scale: number,
  maxDigits: number,
): boolean {
  const isNegative = source[start] === MINUS;
  const first = isNegative ? start + 1 : start;
  let value = 0;
  let digits = 0;
  /** The places of the fraction that are still to come; -1 before the point. */
  let places = -1;
  for (let at = first; at < end || (places < 0 ? scale : places) > 0; at++) {
    if (places < 0 && (at >= end || source[at] === POINT)) {
      places = scale;
      continue;
    }
    const digit = at < end ? source[at] - DIGIT_0 : 0;
    if (digit >>> 0 > 9 || (places === 0 && digit > 0)) return false;
    if (places === 0) continue;
    if (places > 0) places--;
    if (digits > 0 || digit > 0) digits++;
    if (digits <= EXACT_DIGITS) {
      value = value * 10 + digit;
    } else {
      if (digits > maxDigits) return false;
      if (digits === EXACT_DIGITS + 1) setWords(isNegative ? -value : value);
      multiplyAndAdd(10, isNegative ? -digit : digit);
    }
  }
  if (digits <= EXACT_DIGITS) setWords(isNegative ? -value : value);
  return first < end && digits <= maxDigits;
}

/** Whether the number in `words` needs only the lowest `count` of them. */
export function fitsWords(count: number): boolean {
  const sign = words[count - 1] >> 31;
  for (let index = count; index < words.length; index++) if (words[index] !== sign) return false;
  return true;
}

/** Writes `seconds * 1e6 + micros`, which may be past what a double holds, as 64 bits. */
export function writeMicros(view: DataView, at: number, seconds: number, micros: number): void {
  const low = (seconds >>> 0) * 1e6 + micros;
  view.setInt32(at, low, true);
  view.setInt32(at + 4, Math.floor(seconds / WORD) * 1e6 + Math.floor(low / WORD), true);
}
