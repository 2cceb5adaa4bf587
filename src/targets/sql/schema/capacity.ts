// Which values a column can take, whatever its engine calls the type.

import { type Engine, isMysql } from '../../../change/quoting.js';
import type { Column, LogicalType, TableOrigin } from '../../../change/table.js';
import type { CatalogColumn } from './target-table.js';

export type SourceEngine = TableOrigin['engine'] | undefined;

export interface Capacity {
  readonly type: LogicalType;
  /** Characters of text, bytes of binary, bits, or digits before the point. */
  readonly length: number;
  /** Of text in UTF-8. */
  readonly bytes: number;
  /** Digits after the point. */
  readonly scale: number;
  readonly unsigned: boolean;
  readonly range?: readonly [bigint, bigint];
  /** Shorter values are padded, or refused. */
  readonly isFixed: boolean;
  readonly labels?: readonly string[];
  /** The type's name, where it takes only some of the values of its kind: `inet`, `set`, `year`. */
  readonly special?: string;
}

export const UNLIMITED = Number.POSITIVE_INFINITY;
export const MAX_CHARACTER_BYTES = 4;
export const MAX_TIME_SCALE = 6;

const LOB_BYTES = new Map(Object.entries({ tiny: 2 ** 8 - 1, '': 2 ** 16 - 1, medium: 2 ** 24 - 1 }));
const PLAIN_TEXT = /^(character( varying)?|varchar|bpchar|char|citext|(tiny|medium|long)?text)(\(\d+\))?$/;
const PLAIN_BINARY = /^(bytea|(var)?binary|(tiny|medium|long)?blob)$/;
/** No digits limit a value of these as text, but this many characters do. */
const SPELLED_LENGTHS: Partial<Record<LogicalType, number>> = {
  boolean: 5,
  float: 25,
  double: 25,
  date: 17,
  time: 17,
  timetz: 24,
  timestamp: 33,
  timestamptz: 33,
  interval: 80,
  uuid: 36,
};

function capacityOf(
  { type, size, scale, unsigned = false, labels }: CatalogColumn['traits'],
  native: string,
  isMysqlType: boolean,
): Capacity {
  const plain = { type, length: size ?? UNLIMITED, bytes: UNLIMITED, scale: 0, unsigned, isFixed: false };
  const lob = isMysqlType ? /^(.*)(?:text|blob)$/.exec(native)?.[1] : undefined;
  const lobBytes = (lob === undefined ? undefined : LOB_BYTES.get(lob)) ?? UNLIMITED;
  switch (type) {
    case 'integer': {
      if (native === 'year') return { ...plain, length: 4, range: [0n, 2155n], special: native };
      if (size === undefined) return plain;
      const limit = 1n << BigInt(unsigned ? size : size - 1);
      return { ...plain, length: String(limit).length, range: [unsigned ? 0n : -limit, limit - 1n] };
    }
    case 'decimal':
    case 'float':
    case 'double':
      return { ...plain, length: plain.length - (scale ?? 0), scale: scale ?? UNLIMITED };
    case 'text': {
      // With its commas, a SET can be as long as all its members.
      const longest =
        labels && (native === 'set' ? labels.join().length : Math.max(...labels.map((l) => l.length)));
      return {
        ...plain,
        length: longest ?? Math.min(plain.length, lobBytes),
        bytes: lobBytes,
        isFixed: /^(char|bpchar|character(\(\d+\))?)$/.test(native) && size !== undefined,
        labels,
        special: PLAIN_TEXT.test(native) ? undefined : native,
      };
    }
    case 'binary':
      return {
        ...plain,
        length: Math.min(plain.length, lobBytes),
        isFixed: native === 'binary' && size !== undefined,
        special: PLAIN_BINARY.test(native) ? undefined : native,
      };
    case 'bits':
      return { ...plain, isFixed: /^bit(\(\d+\))?$/.test(native) && !isMysqlType };
    default:
      return { ...plain, scale: type === 'date' ? 0 : (scale ?? MAX_TIME_SCALE) };
  }
}

export function sourceCapacity(column: Column, engine: SourceEngine): Capacity {
  const capacity = capacityOf(column, column.nativeType, engine === 'mysql');
  // The trail does not tell the source's character set, in which one byte may be any character.
  const bytes = column.type === 'text' ? capacity.length * MAX_CHARACTER_BYTES : UNLIMITED;
  return { ...capacity, bytes, ...(engine === 'sqlite' && { special: undefined }) };
}

export function targetCapacity({ traits, baseType, nativeType }: CatalogColumn, engine: Engine): Capacity {
  const capacity = capacityOf(traits, baseType, isMysql(engine));
  if (engine !== 'postgres') return capacity;
  if (baseType === 'name') return { ...capacity, bytes: 63 };
  if (baseType === 'char') return { ...capacity, bytes: 1, special: nativeType };
  if (baseType === 'interval')
    return { ...capacity, scale: Number(/\((\d)\)$/.exec(nativeType)?.[1] ?? MAX_TIME_SCALE) };
  return capacity.special ? { ...capacity, special: nativeType } : capacity;
}

/** The most characters that a value has in its canonical spelling. */
export function spelledLength({ type, length, scale }: Capacity): number {
  if (type === 'integer' || type === 'decimal') return Math.max(length, 1) + scale + '-.'.length;
  return SPELLED_LENGTHS[type] ?? length;
}

function holdsText(wide: Capacity, narrow: Capacity): boolean {
  if (wide.labels) {
    const { labels } = narrow;
    if (!labels || wide.special !== narrow.special) return false;
    // A SET prints its members in the order of its list.
    const shared = wide.labels.filter((label) => labels.includes(label));
    return wide.special === 'set' ? shared.join() === labels.join() : shared.length === labels.length;
  }
  if (wide.special) return wide.special === narrow.special;
  if (narrow.type === 'binary' || (wide.isFixed && !narrow.isFixed && narrow.type !== 'uuid')) return false;
  const length = spelledLength(narrow);
  const bytes = narrow.type === 'text' ? Math.min(narrow.bytes, length * MAX_CHARACTER_BYTES) : length;
  return wide.length >= length && wide.bytes >= bytes;
}

/** Whether `wide` takes the ordinary values of `narrow`. NaN, zero dates and the like are not counted. */
export function holds(wide: Capacity, narrow: Capacity): boolean {
  const isOneOf = (...types: LogicalType[]): boolean => types.includes(narrow.type);
  const hasDigits = wide.length >= narrow.length && wide.scale >= narrow.scale;
  switch (wide.type) {
    case 'text':
      return holdsText(wide, narrow);
    case 'binary':
      if (wide.special)
        return wide.special === narrow.special || (wide.special === 'geometry' && !!narrow.special);
      if (wide.isFixed) return narrow.isFixed && isOneOf('binary') && wide.length === narrow.length;
      return wide.length >= (narrow.type === 'text' ? narrow.bytes : spelledLength(narrow));
    case 'integer':
      if (wide.special) return wide.special === narrow.special;
      if (!wide.range || isOneOf('boolean')) return isOneOf('boolean', 'integer');
      return !!narrow.range && wide.range[0] <= narrow.range[0] && wide.range[1] >= narrow.range[1];
    case 'decimal':
      if (isOneOf('float', 'double')) return wide.length === UNLIMITED;
      return isOneOf('integer', 'decimal') && hasDigits && (narrow.unsigned || !wide.unsigned);
    case 'double':
      return isOneOf('float', 'double') ? hasDigits : isOneOf('integer') && narrow.length <= 15;
    case 'bits':
      return isOneOf('bits') && (wide.isFixed ? wide.length === narrow.length : hasDigits);
    case 'timestamp':
    case 'timestamptz':
      return isOneOf('date', 'timestamp', 'timestamptz') && hasDigits;
    case 'interval':
      return isOneOf('time', 'interval') && hasDigits;
    default:
      return isOneOf(wide.type) && hasDigits;
  }
}
