import { DELETE, INSERT, type Operation, UPDATE } from '../../change/batch.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { cellEnd, UNSENT_CELL } from '../../change/row.js';
import { perTable, type Table } from '../../change/table.js';
import { appendNull } from '../connect-values.js';
import type { Piece, Writer } from '../layout.js';
import { field, logical, type TypeModes } from './encoding.js';
import { RowStruct } from './row-struct.js';
import { currentTimes, sourceBlock, sourceSchema } from './source-block.js';

export interface EnvelopeOptions extends TypeModes {
  readonly prefix: string | undefined;
  readonly keysHaveSchema: boolean;
  readonly valuesHaveSchema: boolean;
  readonly skipsUnfit: boolean;
}

const TRANSACTION_BLOCK = {
  fields: [field('id', 'string'), field('total_order', 'int64'), field('data_collection_order', 'int64')],
  ...logical('struct', 'event.block'),
};

/** What JsonConverter puts before a payload when `schemas.enable` is true. A brace follows the payload. */
export function schemaPrefix(fields: readonly object[], name: string, version?: number): string {
  return `{"schema":${JSON.stringify({ type: 'struct', fields, optional: false, name, version })},"payload":`;
}

function structOf(
  table: Table,
  indexes: readonly number[],
  options: EnvelopeOptions,
  isSnapshot: boolean,
): RowStruct {
  return new RowStruct(table, indexes, { ...options, isMysql: table.origin?.engine === 'mysql', isSnapshot });
}

function schemaName({ schema, name }: Table, { prefix }: EnvelopeOptions, kind: string): string {
  return [prefix ?? [], schema, name, kind].flat().join('.');
}

function valuePrefix(table: Table, row: RowStruct, options: EnvelopeOptions): string {
  const image = { type: 'struct', fields: row.fields, name: schemaName(table, options, 'Value') };
  const fields = [
    field('before', image, true),
    field('after', image, true),
    field('source', sourceSchema(table)),
    field('transaction', TRANSACTION_BLOCK, true),
    field('op', 'string'),
    ...['ts_ms', 'ts_us', 'ts_ns'].map((time) => field(time, 'int64', true)),
  ];
  return schemaPrefix(fields, schemaName(table, options, 'Envelope'), 2);
}

/** PostgreSQL logs no old row for an update that keeps the key, unless the replica identity is FULL. */
function oldRow({ columns, key, origin }: Table, operation: Operation, row: RowStruct): Writer {
  if (operation === DELETE || origin?.engine === 'mysql' || key.length === columns.length)
    return (out, change) => row.appendBefore(out, change);
  const inKey = columns.map((_, index) => key.includes(index));
  const hasMoreThanKey = ({ bytes, beforeStart }: ChangeCursor): boolean => {
    for (let index = 0, cell = beforeStart; index < inKey.length; index++, cell = cellEnd(bytes, cell))
      if (!inKey[index] && bytes[cell] !== UNSENT_CELL) return true;
    return false;
  };
  return (out, change) => (hasMoreThanKey(change) ? row.appendBefore(out, change) : appendNull(out));
}

/** The envelopes of logged changes, or of loaded rows. A table's operations share its struct. */
export function valueLayouts(
  options: EnvelopeOptions,
  isSnapshot: boolean,
  transaction: Writer,
): (table: Table, operation: Operation) => Piece[] {
  const rowOf = perTable((table) => structOf(table, [...table.columns.keys()], options, isSnapshot));
  return (table, operation) => {
    const row = rowOf(table);
    const newRow: Writer = (out, change) => row.appendLatest(out, change);
    const payload = [
      '{"before":',
      operation === UPDATE || operation === DELETE ? oldRow(table, operation, row) : 'null',
      ',"after":',
      operation === INSERT || operation === UPDATE ? newRow : 'null',
      ',"source":',
      ...sourceBlock(table, options.prefix ?? 'trailgate', isSnapshot),
      ',"transaction":',
      transaction,
      `,"op":"${(isSnapshot ? 'rudt' : 'cudt')[operation - INSERT]}"`,
      currentTimes,
      '}',
    ];
    return options.valuesHaveSchema ? [valuePrefix(table, row, options), ...payload, '}'] : payload;
  };
}

/** A row has one key, whether it was loaded or logged. */
export function layOutKey(table: Table, options: EnvelopeOptions): Piece[] {
  const key = structOf(table, table.key, options, false);
  const payload: Writer = (out, change) => key.appendLatest(out, change);
  return options.keysHaveSchema
    ? [schemaPrefix(key.fields, schemaName(table, options, 'Key')), payload, '}']
    : [payload];
}
