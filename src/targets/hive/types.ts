import { type Column, GUESSED } from '../../change/table.js';

/** As Hive's `DESCRIBE` spells it. */
export type HiveType =
  | 'boolean'
  | 'bigint'
  | 'double'
  | 'string'
  | 'binary'
  | 'date'
  | 'timestamp'
  | `decimal(${number},${number})`;

/** The types that cannot hold every value of their source's, and that `hiveTextTypes` can keep as text. */
export const NARROW_TYPES = ['date', 'timestamp', 'decimal'] as const;

const MAX_DECIMAL_DIGITS = 38;
const BIGINT_DIGITS = 19;
const DATE_BYTES = 10;
const [ZERO, NINE, HYPHEN] = Buffer.from('09-');

export const familyOf = (type: string): string => type.split('(')[0];

/** From a message without a schema. Such a table has only the columns met so far. */
export const isGuessed = ({ nativeType }: Column): boolean => nativeType === GUESSED;

function exactType({ type, size, scale, unsigned }: Column): HiveType {
  switch (type) {
    case 'boolean':
    case 'binary':
    case 'date':
      return type;
    case 'integer':
      return unsigned && (size ?? 64) >= 64 ? 'decimal(20,0)' : 'bigint';
    case 'float':
    case 'double':
      return 'double';
    case 'decimal':
      return size && size <= MAX_DECIMAL_DIGITS && scale !== undefined && scale >= 0 && scale <= size
        ? `decimal(${size},${scale})`
        : 'string';
    case 'timestamp':
    case 'timestamptz':
      return 'timestamp';
    default:
      return 'string';
  }
}

export function hiveType(column: Column, asText: readonly string[]): HiveType {
  // The next message may make another guess.
  if (isGuessed(column)) return 'string';
  const type = exactType(column);
  return asText.includes(familyOf(type)) ? 'string' : type;
}

/** The digits before and after the point, of an exact number. */
function digitsOf(type: HiveType): [number, number] | undefined {
  if (type === 'bigint') return [BIGINT_DIGITS, 0];
  const [precision, scale] = type.match(/\d+/g)?.map(Number) ?? [];
  return precision === undefined ? undefined : [precision - scale, scale];
}

/** A cast keeps every value. */
export function widens(from: HiveType, to: HiveType): boolean {
  const [old, wider] = [digitsOf(from), digitsOf(to)];
  if (from === to || !old || !wider) return from === to;
  return to === 'bigint' ? old[0] < wider[0] && old[1] === 0 : old[0] <= wider[0] && old[1] <= wider[1];
}

/** The column as which a format writes values of `type`. */
export function columnOf(name: string, type: HiveType): Column {
  const column = { name, nullable: true, nativeType: type };
  if (type === 'bigint') return { ...column, type: 'integer', size: 64 };
  const digits = digitsOf(type);
  if (digits) return { ...column, type: 'decimal', size: digits[0] + digits[1], scale: digits[1] };
  if (type === 'timestamp') return { ...column, type, scale: 6 };
  return { ...column, type: type === 'string' ? 'text' : (type as Column['type']) };
}

export type ValueCheck = (bytes: Buffer, start: number, end: number) => boolean;

const endsInDigit: ValueCheck = (bytes, _, end) => bytes[end - 1] >= ZERO && bytes[end - 1] <= NINE;
const twoDigits = (bytes: Buffer, at: number): number => (bytes[at] - ZERO) * 10 + bytes[at + 1] - ZERO;

const isCalendarDay: ValueCheck = (bytes, start, end) => {
  if (end - start < DATE_BYTES || bytes[start + 4] !== HYPHEN || !endsInDigit(bytes, start, end))
    return false;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  if (year === 0 || month === 0 || day === 0) return false;
  return day <= 28 || Date.UTC(year, month - 1, day) < Date.UTC(year, month, 1);
};

/** Hive reads a zero date, a year outside 1 to 9999 or a decimal `NaN` as NULL, or as another value. */
export function valueCheck(type: HiveType): ValueCheck | undefined {
  if (type === 'date' || type === 'timestamp') return isCalendarDay;
  return familyOf(type) === 'decimal' ? endsInDigit : undefined;
}
