import type { Column, LogicalType } from '../../change/table.js';
import type { Properties } from '../../params/properties.js';
import { EXACT_DIGITS } from '../decimals.js';

export interface TypeOptions {
  readonly allStrings: boolean;
  /** A decimal that a long or a double holds to the last digit is written as one. */
  readonly smallDecimalsAsNumbers: boolean;
  readonly logicalDecimals: boolean;
  readonly logicalTimes: boolean;
}

/** The type that a column has in a message with a schema. Each holds every digit of the column's own. */
export interface WireType {
  readonly type: Extract<
    LogicalType,
    'text' | 'binary' | 'boolean' | 'integer' | 'double' | 'decimal' | 'date' | 'timestamp' | 'timestamptz'
  >;
  readonly precision?: number;
  readonly scale?: number;
}

const LONG_DIGITS = 18;
const UNSIGNED_LONG_DIGITS = 20;

export function readTypeOptions(options: Properties, logicalByDefault = false): TypeOptions {
  return {
    allStrings: options.boolean('treatAllColumnsAsStrings') ?? false,
    smallDecimalsAsNumbers: options.boolean('mapLargeNumbersAsStrings') ?? false,
    logicalDecimals: options.boolean('enableDecimalLogicalType') ?? logicalByDefault,
    logicalTimes: options.boolean('enableTimestampLogicalType') ?? logicalByDefault,
  };
}

function decimalType(
  precision: number | undefined,
  scale: number | undefined,
  options: TypeOptions,
): WireType {
  if (!precision || scale === undefined || scale < 0 || scale > precision) return { type: 'text' };
  if (options.logicalDecimals) return { type: 'decimal', precision, scale };
  if (!options.smallDecimalsAsNumbers) return { type: 'text' };
  if (scale === 0 && precision <= LONG_DIGITS) return { type: 'integer' };
  return { type: precision <= EXACT_DIGITS ? 'double' : 'text' };
}

export function wireType({ type, size, scale, unsigned }: Column, options: TypeOptions): WireType {
  if (type === 'binary') return { type };
  if (options.allStrings) return { type: 'text' };
  switch (type) {
    case 'boolean':
      return { type };
    case 'integer':
      return unsigned && (size ?? 64) >= 64 ? decimalType(UNSIGNED_LONG_DIGITS, 0, options) : { type };
    case 'float':
    case 'double':
      return { type: 'double' };
    case 'decimal':
      return decimalType(size, scale, options);
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return { type: options.logicalTimes ? type : 'text' };
    default:
      return { type: 'text' };
  }
}
