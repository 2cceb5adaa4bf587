// Avro's binary encoding, straight from the trail's text.
import type { ByteWriter } from '../../change/byte-writer.js';
import { decimalBytes, shortUnscaled } from '../decimals.js';
import type { TextWriter } from '../meta-text.js';

export const MAX_LONG_BYTES = 10;
const MAX_LONG_DIGITS = 19;
const [MINUS, DIGIT_0] = Buffer.from('-0');

/** Writes a length or another number from 0 to 2^30, and returns where it ends. */
export function writeLength(bytes: Buffer, start: number, length: number): number {
  let at = start;
  let rest = length << 1;
  for (; rest >>> 7 !== 0; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** Writes the long whose magnitude is `high * 2^28 + low`. */
function writeLimbs(bytes: Buffer, start: number, isNegative: boolean, high: number, low: number): number {
  let at = start;
  // Zigzag: twice the magnitude, less one if negative.
  let rest = low * 2 - (isNegative && (low > 0 || high > 0) ? 1 : 0);
  let upper = high * 2 + (rest >> 28);
  rest &= 0xfff_ffff;
  if (upper > 0) {
    for (let shift = 0; shift < 28; shift += 7) bytes[at++] = (rest >> shift) | 0x80;
    for (; upper > 0x7f; upper = Math.floor(upper / 128)) bytes[at++] = (upper & 0x7f) | 0x80;
    rest = upper;
  }
  for (; rest > 0x7f; rest >>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** Appends `millions * 1e6 + units`, which may be past what a double holds. `units` is below a million. */
export function appendLong(out: ByteWriter, millions: number, units: number): void {
  const isNegative = millions < 0;
  const whole = Math.abs(millions);
  const wholeHigh = Math.floor(whole / 2 ** 28);
  const low = (whole - wholeHigh * 2 ** 28) * 1e6 + (isNegative ? -units : units);
  const carry = Math.floor(low / 2 ** 28);
  out.reserve(MAX_LONG_BYTES);
  out.end = writeLimbs(out.bytes, out.end, isNegative, wholeHigh * 1e6 + carry, low - carry * 2 ** 28);
}

/** Writes the integer spelled in `source[start, end)`. Returns -1 if it is none, or no long. */
export function writeLong(bytes: Buffer, at: number, source: Buffer, start: number, end: number): number {
  const isNegative = source[start] === MINUS;
  let from = isNegative ? start + 1 : start;
  if (from >= end || end - from > MAX_LONG_DIGITS) return -1;
  let low = 0;
  let high = 0;
  for (const smallEnd = Math.min(end, from + 8); from < smallEnd; from++) {
    const digit = source[from] - DIGIT_0;
    if (digit >>> 0 > 9) return -1;
    low = low * 10 + digit;
  }
  for (; from < end; from++) {
    const digit = source[from] - DIGIT_0;
    if (digit >>> 0 > 9) return -1;
    const sum = low * 10 + digit;
    high = high * 10 + (sum >>> 28);
    low = sum & 0xfff_ffff;
  }
  if (high >= 2 ** 35 && !(isNegative && high === 2 ** 35 && low === 0)) return -1;
  return writeLimbs(bytes, at, isNegative, high, low);
}

/** Appends a decimal as Avro's logical type has it. False if it is no number, or has more places than `scale`. */
export function appendDecimal(
  out: ByteWriter,
  source: Buffer,
  start: number,
  end: number,
  scale: number,
): boolean {
  const value = shortUnscaled(source, start, end, scale);
  if (Math.abs(value) < 2 ** 47) {
    let length = 1;
    for (let limit = 128; value >= limit || value < -limit; limit *= 256) length++;
    out.reserve(1 + length);
    out.bytes[out.end] = length << 1;
    out.end = out.bytes.writeIntBE(value, out.end + 1, length);
    return true;
  }
  const bytes = decimalBytes(source.toString('latin1', start, end), scale);
  if (bytes) appendBytes(out, bytes, 0, bytes.length);
  return bytes !== undefined;
}

/** A string or bytes. */
export const appendBytes: TextWriter = (out, source, start, end) => {
  out.reserve(MAX_LONG_BYTES + end - start);
  const { bytes } = out;
  let to = writeLength(bytes, out.end, end - start);
  if (end - start > 64) to += source.copy(bytes, to, start, end);
  else for (let from = start; from < end; from++) bytes[to++] = source[from];
  out.end = to;
};

/** Appends a whole number that a double holds exactly. */
export function appendCount(out: ByteWriter, count: number): void {
  const millions = Math.floor(count / 1e6);
  appendLong(out, millions, count - millions * 1e6);
}
