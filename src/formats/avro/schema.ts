import type { Table } from '../../change/table.js';
import { FieldNames, type RowOptions, rowFields } from '../fields.js';
import type { Field } from '../format.js';
import type { MetaColumn } from '../meta-columns.js';
import { metaField } from '../meta-text.js';
import { type TypeOptions, type WireType, wireType } from './types.js';

export interface AvroOptions extends RowOptions, TypeOptions {}

export interface RecordSchema {
  readonly type: 'record';
  readonly name: string;
  readonly namespace?: string;
  readonly fields: readonly object[];
}

const PRIMITIVES = /^(?:null|boolean|int|long|float|double|bytes|string)$/;

/**
 * Spells each character that Avro forbids as `_x` and its code in hex. The result depends on the name
 * alone, so a column keeps its field when others come and go.
 */
function avroName(name: string): string {
  const spell = (character: string): string => `_x${character.codePointAt(0)?.toString(16).toUpperCase()}`;
  return name.replace(/^\d/, '_$&').replace(/\W/gu, spell) || '_';
}

function avroType({ type, precision, scale }: WireType): string | object {
  return {
    text: 'string',
    binary: 'bytes',
    boolean: 'boolean',
    integer: 'long',
    double: 'double',
    decimal: { type: 'bytes', logicalType: 'decimal', precision, scale },
    date: { type: 'int', logicalType: 'date' },
    timestamp: { type: 'long', logicalType: 'local-timestamp-micros' },
    timestamptz: { type: 'long', logicalType: 'timestamp-micros' },
  }[type];
}

function optional(name: string, type: string | object): object {
  return { name, type: ['null', type], default: null };
}

function metaSchema(name: string, column: MetaColumn): object {
  const { type } = metaField(column);
  if (type === 'map') return { name, type: { type: 'map', values: 'string' }, default: {} };
  if (type === 'list') return { name, type: { type: 'array', items: 'string' }, default: [] };
  if (column.keyword === 'token') return optional(name, 'string');
  return { name, type: type === 'integer' ? 'long' : 'string' };
}

function record({ schema, name }: Table, fields: readonly object[]): RecordSchema {
  return {
    type: 'record',
    name: avroName(name).replace(PRIMITIVES, '$&_'),
    ...(schema && { namespace: avroName(schema) }),
    fields,
  };
}

export function avroRowFields({ columns }: Table, options: AvroOptions): Field[] {
  const typed = columns.map((column) => ({ name: column.name, type: wireType(column, options).type }));
  return rowFields(typed, options, avroName);
}

export function rowSchema(table: Table, options: AvroOptions): RecordSchema {
  const meta = [...options.metaColumns, ...options.trailer].values();
  return record(
    table,
    avroRowFields(table, options).map(({ name, column }) =>
      column === undefined
        ? metaSchema(name, meta.next().value as MetaColumn)
        : optional(name, avroType(wireType(table.columns[column], options))),
    ),
  );
}

export function operationSchema(table: Table, options: AvroOptions): RecordSchema {
  const { metaColumns, ignoreCase } = options;
  const imageNames = new FieldNames(ignoreCase);
  const names = imageNames.take(table.columns.map(({ name }) => avroName(name)));
  const flags = imageNames.take(names.map((name) => `${name}_isMissing`));
  const image = {
    type: 'record',
    name: table.name === 'columns' ? 'columns_' : 'columns',
    // A reader with a newer schema finds that older messages lack the columns added since.
    fields: table.columns.flatMap((column, index) => [
      optional(names[index], avroType(wireType(column, options))),
      { name: flags[index], type: 'boolean', default: true },
    ]),
  };
  const [before, after, ...metaNames] = new FieldNames(ignoreCase).take([
    'before',
    'after',
    ...metaColumns.map(({ field }) => avroName(field)),
  ]);
  return record(table, [
    ...metaColumns.map((column, index) => metaSchema(metaNames[index], column)),
    optional(before, image),
    optional(after, image.name),
  ]);
}
