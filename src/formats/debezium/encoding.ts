import type { ValueWriter } from '../connect-values.js';

/** A Kafka Connect schema, without `optional` and `field`. */
export interface Schema {
  readonly type: string;
  readonly name?: string;
  readonly [more: string]: unknown;
}

/** How Debezium types a column and writes its values. */
export interface Encoding {
  readonly schema: Schema;
  readonly write: ValueWriter;
  /** The JSON that stands for a value which the source did not send, if the type has room for one. */
  readonly unavailable?: string;
  /** The JSON for zero, where it is not that of the schema's plain type. */
  readonly zero?: string;
}

/** Debezium's properties that choose among encodings. */
export interface TypeModes {
  readonly decimals: 'precise' | 'double' | 'string';
  /** Undefined for the connector's own default. */
  readonly times: 'adaptive' | 'adaptive_time_microseconds' | 'connect' | undefined;
  readonly binaries: 'bytes' | 'base64' | 'base64-url-safe' | 'hex';
  readonly unsignedBigints: 'long' | 'precise';
  readonly intervals: 'numeric' | 'string';
  readonly placeholder: string;
}

export interface TypeSetting extends TypeModes {
  readonly isMysql: boolean;
  /** Debezium spells a few of MySQL's types one way in a snapshot and another in the log. */
  readonly isSnapshot: boolean;
}

export function logical(type: string, name: string, more?: object): Schema {
  return { type, name, version: 1, ...more };
}

export function field(name: string, schema: Schema | string, optional = false): object {
  const { type, fields, items, ...rest } = typeof schema === 'string' ? ({ type: schema } as Schema) : schema;
  // In JsonConverter's order, because a key's bytes choose its partition.
  return { type, fields, items, optional, ...rest, field: name };
}
