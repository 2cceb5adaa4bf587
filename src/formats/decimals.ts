// The trail's decimals as binary numbers.

/** A double holds every whole number of this many digits. */
export const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const [MINUS, POINT, DIGIT_0] = Buffer.from('-.0');

/** The places of the number that `unscaled` has read. */
let places = 0;

/** The digits of `source[start, end)` without its point, if it is a plain number of few enough; else NaN. */
function unscaled(source: Buffer, start: number, end: number): number {
  const from = source[start] === MINUS ? start + 1 : start;
  if (from >= end || end - from > EXACT_DIGITS) return Number.NaN;
  let value = 0;
  places = 0;
  for (let at = from; at < end; at++) {
    const digit = source[at] - DIGIT_0;
    if (digit >>> 0 <= 9) value = value * 10 + digit;
    else if (source[at] === POINT) places = end - 1 - at;
    else return Number.NaN;
  }
  return from > start ? -value : value;
}

/** The nearest double. One exact number divided by another is rounded once, and so rightly. */
export function parseDouble(source: Buffer, start: number, end: number): number {
  const digits = unscaled(source, start, end);
  return Number.isNaN(digits)
    ? Number(source.toString('latin1', start, end))
    : digits / POWERS_OF_TEN[places];
}

/** The digits of a short decimal that has just `scale` places. NaN for any other, which needs `decimalBytes`. */
export function shortUnscaled(source: Buffer, start: number, end: number, scale: number): number {
  const digits = unscaled(source, start, end);
  return places === scale ? digits : Number.NaN;
}

/** In two's complement, the most significant byte first. */
export function bigintBytes(value: bigint, length: number): Buffer {
  const hex = BigInt.asUintN(length * 8, value).toString(16);
  return Buffer.from(hex.padStart(length * 2, '0'), 'hex');
}

/** A decimal's unscaled value in the fewest bytes of two's complement, as Java's BigInteger.toByteArray gives it. */
export function decimalBytes(text: string, scale: number): Buffer | undefined {
  const [, whole, fraction = ''] = /^(-?\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  if (whole === undefined || /[1-9]/.test(fraction.slice(scale))) return undefined;
  const value = BigInt(whole + fraction.slice(0, scale).padEnd(scale, '0'));
  return bigintBytes(value, Math.floor((value < 0n ? ~value : value).toString(2).length / 8) + 1);
}
