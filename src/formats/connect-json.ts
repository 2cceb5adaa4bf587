import { INSERT } from '../change/batch.js';
import type { ByteWriter } from '../change/byte-writer.js';
import type { ChangeCursor } from '../change/change-cursor.js';
import { Fault } from '../change/fault.js';
import { locateCells, NULL_CELL, valueStart } from '../change/row.js';
import { perTable, qualifiedName, type Table } from '../change/table.js';
import { connectType, type TypeOptions } from './connect-types.js';
import { appendNull } from './connect-values.js';
import type { Format } from './format.js';
import { Fragment } from './fragment.js';

export interface ConnectJsonOptions extends TypeOptions {
  /** `schemas.enable`: each message is `{"schema": ..., "payload": ...}`. */
  readonly withSchema: boolean;
  /** The connector names a row's schema after its table, but not a query's or a key's. */
  readonly namesSchema: boolean;
  /** Only these columns, for a key. */
  readonly columns?: readonly string[];
  /** The one column stands alone, not in a struct: as JSON, or as StringConverter's bare text. */
  readonly lone?: 'json' | 'text';
}

function unfit(table: Table, problem: string, remedy: string): Fault {
  return new Fault('CONNECT_VALUE', `${qualifiedName(table)} ${problem}.`, remedy);
}

function compile(table: Table, options: ConnectJsonOptions): Format['append'] {
  const { withSchema, lone } = options;
  const names = table.columns.map(({ name }) => name);
  const fields = (options.columns ?? names).map((name, place) => {
    const index = names.indexOf(name);
    if (index < 0)
      throw unfit(table, `has no column ${name} for the message key`, 'Correct the ValueToKey transform.');
    const column = table.columns[index];
    const { type, logical, write } = connectType(column, options);
    const schema = { type, optional: column.nullable, ...logical };
    const label = new Fragment(lone ? '' : `${place === 0 ? '' : ','}${JSON.stringify(name)}:`);
    return { name, index, schema, write, label };
  });
  if (lone === 'text' && ('name' in fields[0].schema || !/^(?:string|int\d+)$/.test(fields[0].schema.type))) {
    throw unfit(
      table,
      `has a key, ${fields[0].name}, that is neither text nor an integer`,
      'Use JsonConverter for the key.',
    );
  }
  const struct = {
    type: 'struct',
    fields: fields.map(({ schema, name }) => ({ ...schema, field: name })),
    optional: false,
    ...(options.namesSchema && { name: table.name }),
  };
  const envelope = withSchema
    ? `{"schema":${JSON.stringify(lone ? fields[0].schema : struct)},"payload":`
    : '';
  const head = Buffer.from(envelope + (lone ? '' : '{'));
  const tail = Buffer.from((lone ? '' : '}') + (withSchema ? '}' : ''));
  const cells = new Uint32Array(names.length + 1);

  return (out, { bytes, view, afterStart }) => {
    locateCells(bytes, afterStart, cells);
    out.append(head);
    for (const { name, index, write, label } of fields) {
      const start = valueStart(bytes, cells[index]);
      const end = cells[index + 1];
      label.append(out);
      if (bytes[cells[index]] >= NULL_CELL) {
        if (lone === 'text')
          throw unfit(table, `has a row whose key, ${name}, is NULL`, 'Use JsonConverter for the key.');
        appendNull(out);
      } else if (lone === 'text') {
        out.copy(bytes, view, start, end);
      } else if (!write(out, bytes, start, end)) {
        const remedy =
          'Deliver this trail as op JSON. For zero dates, add zeroDateTimeBehavior=CONVERT_TO_NULL to connection.url.';
        throw unfit(table, `has a value in ${name} that Kafka Connect's type cannot hold`, remedy);
      }
    }
    out.append(tail);
  };
}

/** A polled row as Kafka Connect's JsonConverter writes it. */
export class ConnectJsonFormat implements Format {
  readonly #writerFor: (table: Table) => Format['append'];

  constructor(options: ConnectJsonOptions) {
    this.#writerFor = perTable((table) => compile(table, options));
  }

  append(out: ByteWriter, change: ChangeCursor): void {
    if (change.operation !== INSERT) {
      throw unfit(
        change.table,
        'has a change that a plain row cannot express',
        'Let this replicat read the trail of a polling extract.',
      );
    }
    this.#writerFor(change.table)(out, change);
  }
}
