// The type that a new target column gets. docs/database-schemas.md has the same as a table.

import { type Engine, isMysql, quoteText } from '../../../change/quoting.js';
import type { Column } from '../../../change/table.js';
import { GEOMETRY_TYPES } from '../../../sources/mysql/values/column-types.js';
import {
  type Capacity,
  MAX_CHARACTER_BYTES,
  MAX_TIME_SCALE,
  type SourceEngine,
  sourceCapacity,
  spelledLength,
  UNLIMITED,
} from './capacity.js';
import { fitsInt64 } from './values/sqlite.js';

/** What `format_type` prints for the types that every PostgreSQL has, and for arrays of them. */
const POSTGRES_BUILT_IN = new RegExp(
  `^(${[
    'boolean|smallint|integer|bigint|oid|real|double precision|money|bytea|text|name|"char"|bpchar|date|jsonb?|jsonpath|uuid|xml',
    String.raw`numeric(\(\d+,-?\d+\))?|(character|bit)(\(\d+\)| varying(\(\d+\))?)`,
    String.raw`time(stamp)?(\(\d\))? with(out)? time zone|interval( (year|month|day|hour|minute|second|to))*(\(\d\))?`,
    'inet|cidr|macaddr8?|tsvector|tsquery|pg_lsn|point|line|lseg|box|path|polygon|circle',
    '(int4|int8|num|ts|tstz|date)(multi)?range',
  ].join('|')})(\\[\\])?$`,
);
const POSTGRES_MAX_LENGTH = 10_485_760;
const POSTGRES_MAX_DIGITS = 1000;
const MYSQL_INTEGERS = new Map([
  [8, 'tinyint'],
  [16, 'smallint'],
  [24, 'mediumint'],
  [32, 'int'],
  [64, 'bigint'],
]);
const MYSQL_MAX_DIGITS = 65;
const MYSQL_MAX_SCALE = 30;
const MYSQL_MAX_BITS = 64;
export const MYSQL_MAX_ROW_BYTES = 65_535;

function postgresType({ nativeType }: Column, from: Capacity, source: SourceEngine): string {
  const { type, length, scale, range } = from;
  // Under another locale, money has another number of fraction digits.
  if (source === 'postgres' && POSTGRES_BUILT_IN.test(nativeType) && (nativeType !== 'money' || scale === 2))
    return nativeType;
  switch (type) {
    case 'integer':
      if (!range || range[1] >= 2n ** 63n) return range ? 'numeric(20,0)' : 'numeric';
      return range[1] < 2n ** 15n ? 'smallint' : range[1] < 2n ** 31n ? 'integer' : 'bigint';
    case 'decimal':
      return length + scale <= POSTGRES_MAX_DIGITS ? `numeric(${length + scale},${scale})` : 'numeric';
    case 'float':
      return 'real';
    case 'double':
      return 'double precision';
    case 'text':
      return length > 0 && length < POSTGRES_MAX_LENGTH && !from.labels && !nativeType.endsWith('text')
        ? `character varying(${length})`
        : 'text';
    case 'binary':
      return 'bytea';
    case 'bits':
      return source === 'mysql' ? `bit(${length})` : 'bit varying';
    case 'time':
      return source === 'postgres' ? `time(${scale})` : 'interval';
    case 'timetz':
    case 'timestamp':
    case 'timestamptz':
      return `${type}(${Math.min(scale, MAX_TIME_SCALE)})`;
    default:
      return type;
  }
}

/** The smallest BLOB or TEXT type for that many bytes. */
export function mysqlLob(kind: 'text' | 'blob', bytes: number): string {
  return (bytes < 2 ** 8 ? 'tiny' : bytes < 2 ** 16 ? '' : bytes < 2 ** 24 ? 'medium' : 'long') + kind;
}

function mysqlText(length: number, isLob = false): string {
  const bytes = length * MAX_CHARACTER_BYTES;
  return bytes < MYSQL_MAX_ROW_BYTES && !isLob ? `varchar(${length})` : mysqlLob('text', bytes);
}

function mysqlType(
  { nativeType, size }: Column,
  from: Capacity,
  source: SourceEngine,
  engine: Engine,
): string {
  const { type, length, scale, labels } = from;
  const isOwn = source === 'mysql';
  const sign = from.unsigned ? ' unsigned' : '';
  switch (type) {
    case 'boolean':
      return 'tinyint(1)';
    case 'integer':
      if (from.special) return 'year';
      return size !== undefined && MYSQL_INTEGERS.has(size) ? MYSQL_INTEGERS.get(size) + sign : 'longtext';
    case 'decimal':
      return length + scale <= MYSQL_MAX_DIGITS && scale <= MYSQL_MAX_SCALE
        ? `decimal(${length + scale},${scale})${sign}`
        : mysqlText(spelledLength(from));
    case 'float':
    case 'double':
    case 'date':
      return type;
    case 'text':
      // A catalog prints `?` for an emoji, so such labels are not known for sure.
      if (labels && /^(enum|set)$/.test(nativeType) && !/[?\\\0\u{10000}-\u{10ffff}]/u.test(labels.join()))
        return `${nativeType}(${labels.map((label) => quoteText('sqlite', label)).join()})`;
      if (isOwn && /^inet[46]$/.test(nativeType)) return engine === 'mariadb' ? nativeType : 'varchar(45)';
      return isOwn && from.isFixed ? `char(${length})` : mysqlText(length, nativeType.endsWith('text'));
    case 'binary':
      if (isOwn && GEOMETRY_TYPES.includes(nativeType)) return nativeType;
      if (from.isFixed) return `binary(${length})`;
      return size !== undefined && size < MYSQL_MAX_ROW_BYTES
        ? `varbinary(${size})`
        : mysqlLob('blob', length);
    case 'bits':
      return (isOwn || from.isFixed) && length <= MYSQL_MAX_BITS ? `bit(${length})` : mysqlText(length);
    case 'time':
      return `time(${scale})`;
    case 'timestamp':
    case 'timestamptz':
      return `${isOwn && nativeType === 'timestamp' ? 'timestamp' : 'datetime'}(${Math.min(scale, MAX_TIME_SCALE)})`;
    case 'json':
      // MySQL's JSON rounds long numbers, and MariaDB's refuses deep nesting.
      return isOwn && engine === 'mysql' ? 'json' : 'longtext';
    case 'uuid':
      return isOwn && engine === 'mariadb' ? 'uuid' : 'char(36)';
    default:
      return mysqlText(spelledLength(from));
  }
}

function sqliteType({ nativeType }: Column, from: Capacity, source: SourceEngine): string {
  if (source === 'sqlite' && /^([a-z]+( ?\(\d+(, ?\d+)?\))?|double precision)?$/.test(nativeType))
    return nativeType.toUpperCase();
  if (from.type === 'integer') return fitsInt64(from) ? 'INTEGER' : 'TEXT';
  const types: Record<string, string> = { boolean: 'BOOLEAN', float: 'REAL', double: 'REAL', binary: 'BLOB' };
  return types[from.type] ?? 'TEXT';
}

export function typeFor(column: Column, source: SourceEngine, engine: Engine): string {
  const from = sourceCapacity(column, source);
  if (isMysql(engine)) return mysqlType(column, from, source, engine);
  return engine === 'postgres' ? postgresType(column, from, source) : sqliteType(column, from, source);
}

/** A column that holds the values of both, for when neither holds those of the other. */
export function widest(name: string, a: Capacity, b: Capacity): Column {
  const types = [a.type, b.type];
  const column = { name, nullable: true, nativeType: '' };
  if (types.includes('binary')) return { ...column, type: 'binary' };
  const scale = Math.max(a.scale, b.scale);
  if (types.every((type) => type === 'boolean' || type === 'integer') && types.includes('boolean'))
    return { ...column, type: 'integer', size: 64 };
  if (types.every((type) => ['integer', 'decimal', 'float', 'double'].includes(type))) {
    const size = Math.max(a.length, b.length) + scale;
    return { ...column, type: 'decimal', ...(size < UNLIMITED && { size, scale }) };
  }
  return { ...column, type: 'text' };
}
