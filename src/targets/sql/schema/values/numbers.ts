import { isMysql } from '../../../../change/quoting.js';
import { doubleText, floatText } from '../../../../change/spelling.js';
import { type Capacity, holds, UNLIMITED } from '../capacity.js';
import type { Check, Convert, ValueCodec } from '../target-table.js';
import {
  allOf,
  booleanAsDigit,
  byText,
  find,
  fitsScale,
  isDigit,
  LOWER_E,
  MINUS,
  POINT,
  respell,
  trimFraction,
  ZERO,
} from './check.js';
import type { Pair } from './pair.js';

const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d{1,4}))?$/i;
const SPECIALS = ['NaN', 'Infinity', '-Infinity'];
const NOT_A_NUMBER = 'is not a number';
const NOT_FINITE = 'is NaN or infinite';
const OUT_OF_RANGE = 'is out of range';

/** A number without an exponent and without needless zeros. Undefined for what is not a finite number. */
export function plainNumber(text: string): string | undefined {
  const [, sign, whole, fraction = '', exponent = '0'] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(1 - point, 0)) + (whole + fraction).padEnd(point, '0');
  const split = Math.max(point, 1);
  let end = digits.length;
  while (end > split && digits[end - 1] === '0') end--;
  const number =
    digits.slice(0, split).replace(/^0+(?=\d)/, '') + (end > split ? `.${digits.slice(split, end)}` : '');
  return number === '0' ? number : sign + number;
}

/** Whether the text is the same number after it has been a float or a double. */
export function survivesRounding(text: string, type: 'float' | 'double'): boolean {
  const back = type === 'float' ? floatText(Math.fround(Number(text))) : doubleText(Number(text));
  return plainNumber(back) === plainNumber(text);
}

export const asPlainNumber = respell((text) => plainNumber(text) ?? text);
const isFiniteNumber: Check = (bytes, _start, end) => (isDigit(bytes[end - 1]) ? undefined : NOT_FINITE);
const isNotNegative: Check = (bytes, start) => (bytes[start] === MINUS ? 'is negative' : undefined);

/** Takes integers, and decimals whose fraction is zero. */
export function inRange([min, max]: readonly [bigint, bigint]): Check {
  const [lowest, highest] = [Buffer.from(String(-min)), Buffer.from(String(max))];
  return (bytes, start, end) => {
    const limit = bytes[start] === MINUS ? lowest : highest;
    const first = bytes[start] === MINUS ? start + 1 : start;
    const digits = find(bytes, POINT, first, end) - first;
    if (digits !== limit.length) return digits < limit.length ? undefined : OUT_OF_RANGE;
    let at = 0;
    while (at < digits && bytes[first + at] === limit[at]) at++;
    return at < digits && bytes[first + at] > limit[at] ? OUT_OF_RANGE : undefined;
  };
}

function fitsDigits(length: number): Check {
  return (bytes, start, end) => {
    let first = bytes[start] === MINUS ? start + 1 : start;
    if (bytes[first] === ZERO) first++;
    return isDigit(bytes[end - 1]) && find(bytes, POINT, first, end) - first > length
      ? OUT_OF_RANGE
      : undefined;
  };
}

/** Makes a check of plain digits take exponents, and text. */
function onAnySpelling(check: Check | undefined): Check {
  return byText((text) => {
    const plain = SPECIALS.includes(text) ? text : plainNumber(text);
    return plain === undefined ? NOT_A_NUMBER : check?.(Buffer.from(plain), 0, plain.length);
  });
}

const isPlain = ({ type }: Capacity): boolean => type === 'integer' || type === 'decimal';
const isSpelledFreely = ({ type }: Capacity): boolean =>
  type === 'float' || type === 'double' || type === 'text';
const isFlag = ({ type, length }: Capacity): boolean =>
  type === 'boolean' || (type === 'bits' && length === 1);

function exactCodec(
  { from }: Pair,
  wire: ValueCodec['wire'],
  check: Check | undefined,
): ValueCodec | undefined {
  if (isFlag(from)) return { wire, convert: booleanAsDigit, normalize: flagOrNumber };
  if (isSpelledFreely(from))
    return { wire, check: onAnySpelling(check), convert: asPlainNumber, normalize: asPlainNumber };
  if (!isPlain(from)) return undefined;
  const areWhole = wire === 'integer' && from.type === 'integer';
  const convert = wire === 'integer' && !areWhole ? trimFraction : undefined;
  return { wire, check, convert, normalize: areWhole ? undefined : trimFraction };
}

const flagOrNumber: Convert = (out, bytes, view, start, end) =>
  (isDigit(bytes[start]) ? trimFraction : booleanAsDigit)(out, bytes, view, start, end);

export function integerCodec(pair: Pair): ValueCodec | undefined {
  const { from, to } = pair;
  if (to.special === 'year') {
    if (from.type !== 'integer') return undefined;
    const check = byText((text) =>
      text === '0' || (Number(text) > 1900 && Number(text) < 2156) ? undefined : OUT_OF_RANGE,
    );
    // As a string, a lone 0 means the year 2000.
    const convert: Convert = (out, bytes, view, start, end) =>
      end - start === 1 ? out.appendText('0000') : out.copy(bytes, view, start, end);
    return { wire: 'integer', check: from.special === 'year' ? undefined : check, convert };
  }
  const mayBeFractional = from.type !== 'integer';
  const check = allOf(
    mayBeFractional && isFiniteNumber,
    mayBeFractional && fitsScale(0),
    !holds(to, from) && to.range && inRange(to.range),
  );
  return exactCodec(pair, 'integer', check);
}

export function decimalCodec(pair: Pair): ValueCodec | undefined {
  const { from, to, engine, column } = pair;
  // PostgreSQL rounds a numeric(2,-3) to thousands.
  const zeros = Number(/^numeric\(\d+,-(\d+)\)$/.exec(column.nativeType)?.[1] ?? 0);
  const isRound = byText((text) =>
    text === 'NaN' || /^0$/.test(plainNumber(text) ?? '') || plainNumber(text)?.endsWith('0'.repeat(zeros))
      ? undefined
      : 'would be rounded',
  );
  const isNotInfinite: Check = (bytes, start, end) =>
    isDigit(bytes[end - 1]) || end - start === 3 ? undefined : 'is infinite';
  const mayBeSpecial = from.type !== 'integer' && pair.sourceEngine !== 'mysql';
  const check = allOf(
    mayBeSpecial &&
      (isMysql(engine) || column.baseType === 'money'
        ? isFiniteNumber
        : to.length < UNLIMITED && isNotInfinite),
    to.length < (isPlain(from) ? from.length : UNLIMITED) && fitsDigits(to.length),
    to.scale < (isPlain(from) ? from.scale : UNLIMITED) && fitsScale(to.scale),
    to.unsigned && isNotNegative,
    zeros > 0 && isRound,
  );
  return exactCodec(pair, 'number', check);
}

/** MySQL reads `-0` as an integer, and finds the shortest spelling of the largest float too large. */
function mysqlFloating(isFloat: boolean): Convert {
  return (out, bytes, view, start, end) => {
    if (end - start === 2 && bytes[start] === MINUS && bytes[start + 1] === ZERO) out.appendText('-0e0');
    else if (isFloat && end - start > 4 && bytes[end - 4] === LOWER_E)
      out.appendText(doubleText(Math.fround(Number(bytes.toString('latin1', start, end)))));
    else out.copy(bytes, view, start, end);
  };
}

export function floatingCodec({ from, to, engine, sourceEngine, column }: Pair): ValueCodec | undefined {
  if (!isPlain(from) && !isSpelledFreely(from)) return undefined;
  const type = to.type === 'float' ? 'float' : 'double';
  const isExact = from.type === type || from.type === 'float' || (type === 'double' && holds(to, from));
  const isKept = byText((text) => {
    if (SPECIALS.includes(text)) return undefined;
    if (plainNumber(text) === undefined) return NOT_A_NUMBER;
    return survivesRounding(text, type) ? undefined : 'would be rounded';
  });
  const declaredDigits = Number(/\((\d+),/.exec(column.nativeType)?.[1]);
  const check = allOf(
    !isExact && isKept,
    isMysql(engine) && sourceEngine !== 'mysql' && isFiniteNumber,
    to.scale < UNLIMITED && onAnySpelling(allOf(fitsScale(to.scale), fitsDigits(declaredDigits - to.scale))),
    to.unsigned && isNotNegative,
  );
  return {
    wire: 'number',
    check,
    convert: isMysql(engine) ? mysqlFloating(type === 'float') : undefined,
    normalize: from.type === to.type ? unsignedZero : asPlainNumber,
  };
}

/** MariaDB and SQLite store `-0` as 0. */
export const unsignedZero: Convert = (out, bytes, view, start, end) =>
  out.copy(
    bytes,
    view,
    end - start === 2 && bytes[start] === MINUS && bytes[start + 1] === ZERO ? start + 1 : start,
    end,
  );

export function booleanCodec({ from }: Pair): ValueCodec {
  const check = byText((text) => (/^(0|1|true|false)$/.test(text) ? undefined : 'is neither true nor false'));
  const isBit: Check = (bytes, start, end) =>
    end - start === 1 && (bytes[start] | 1) === ZERO + 1 ? undefined : check(bytes, start, end);
  return from.type === 'boolean'
    ? { wire: 'text' }
    : { wire: 'text', check: isBit, normalize: booleanAsDigit };
}
