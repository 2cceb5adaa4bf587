import type { Column } from '../../change/table.js';
import { type TypeOptions, wireType } from '../avro/types.js';
import { binary, bool, i32, struct, type Value } from './thrift.js';

/** The most that Hive, Spark and DuckDB read as a decimal. */
const MAX_DECIMAL_DIGITS = 38;

export interface ParquetType {
  /** `stamp` is a `timestamptz` whose cells hold the eight bytes of its value, not text. */
  readonly type:
    | 'text'
    | 'binary'
    | 'boolean'
    | 'int32'
    | 'int64'
    | 'float'
    | 'double'
    | 'decimal'
    | 'date'
    | 'timestamp'
    | 'timestamptz'
    | 'stamp';
  readonly precision?: number;
  readonly scale?: number;
}

export interface ParquetField extends ParquetType {
  readonly name: string;
}

export function parquetType(column: Column, options: TypeOptions): ParquetType {
  const { type, precision = 0, scale } = wireType(column, options);
  if (type === 'decimal')
    return precision > MAX_DECIMAL_DIGITS ? { type: 'text' } : { type, precision, scale };
  if (type === 'double' && column.type === 'float') return { type: 'float' };
  if (type !== 'integer') return { type };
  const signedBits = (column.size ?? 64) + (column.unsigned ? 1 : 0);
  return { type: column.type === 'integer' && signedBits <= 32 ? 'int32' : 'int64' };
}

const [BOOLEAN, INT32, INT64, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY] = [0, 1, 2, 4, 5, 6, 7];

/** Decimals are byte arrays whatever their size, since Hive 3 reads no other kind. */
export const PHYSICAL_TYPES: Record<ParquetType['type'], number> = {
  text: BYTE_ARRAY,
  binary: BYTE_ARRAY,
  boolean: BOOLEAN,
  int32: INT32,
  int64: INT64,
  float: FLOAT,
  double: DOUBLE,
  decimal: FIXED_LEN_BYTE_ARRAY,
  date: INT32,
  timestamp: INT64,
  timestamptz: INT64,
  stamp: INT64,
};

/** The bytes of each value, where they are a signed whole number; else 0. */
export function integerBytes({ type }: ParquetType): number {
  return PHYSICAL_TYPES[type] === INT64 ? 8 : PHYSICAL_TYPES[type] === INT32 ? 4 : 0;
}

export function decimalLength(precision: number): number {
  return Math.ceil((precision * Math.log2(10) + 1) / 8);
}

const OPTIONAL = 1;
const [UTF8, DECIMAL, DATE, TIMESTAMP_MICROS] = [0, 5, 6, 10];

/** The fields of a SchemaElement that say what its bytes mean: 6 for older readers, and 10 for newer. */
function annotation({ type, precision = 0, scale = 0 }: ParquetType): Record<number, Value> {
  const timestamp = (isUtc: boolean): Value =>
    struct({ 8: struct({ 1: bool(isUtc), 2: struct({ 2: struct({}) }) }) });
  switch (type) {
    case 'text':
      return { 6: i32(UTF8), 10: struct({ 1: struct({}) }) };
    case 'decimal':
      return {
        2: i32(decimalLength(precision)),
        6: i32(DECIMAL),
        7: i32(scale),
        8: i32(precision),
        10: struct({ 5: struct({ 1: i32(scale), 2: i32(precision) }) }),
      };
    case 'date':
      return { 6: i32(DATE), 10: struct({ 6: struct({}) }) };
    case 'timestamp':
      return { 10: timestamp(false) };
    case 'timestamptz':
    case 'stamp':
      return { 6: i32(TIMESTAMP_MICROS), 10: timestamp(true) };
    default:
      return {};
  }
}

export function schemaElement(field: ParquetField): Value {
  return struct({
    1: i32(PHYSICAL_TYPES[field.type]),
    3: i32(OPTIONAL),
    4: binary(field.name),
    ...annotation(field),
  });
}
