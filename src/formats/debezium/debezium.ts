import { DELETE, INSERT, type Operation, TRUNCATE } from '../../change/batch.js';
import type { ByteWriter } from '../../change/byte-writer.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import type { Table, TableName } from '../../change/table.js';
import { appendNull } from '../connect-values.js';
import type {
  Destination,
  Format,
  Header,
  KeyFormat,
  TransactionEvents,
  TransactionPlace,
} from '../format.js';
import { LaidOutFormat, type Writer } from '../layout.js';
import { field } from './encoding.js';
import { type EnvelopeOptions, layOutKey, schemaPrefix, valueLayouts } from './envelope.js';

export interface DebeziumOptions extends EnvelopeOptions {
  readonly tombstones: boolean;
  readonly skipsTruncates: boolean;
  /** Where `provide.transaction.metadata` sends its events. */
  readonly transactionTopic: string | undefined;
  /** Follows each value. */
  readonly delimiter: string;
}

const COLLECTION = {
  type: 'struct',
  fields: [field('data_collection', 'string'), field('event_count', 'int64')],
  optional: true,
  name: 'event.collection',
  version: 1,
};
const TRANSACTION_SCHEMAS = 'io.debezium.connector.common.TransactionMetadata';
const TRANSACTION_KEY = schemaPrefix([field('id', 'string')], `${TRANSACTION_SCHEMAS}Key`, 1);
const TRANSACTION_VALUE = schemaPrefix(
  [
    field('status', 'string'),
    field('id', 'string'),
    field('event_count', 'int64', true),
    field('data_collections', { type: 'array', items: COLLECTION }, true),
    field('ts_ms', 'int64'),
  ],
  `${TRANSACTION_SCHEMAS}Value`,
  1,
);

function keyFormat(options: EnvelopeOptions): KeyFormat {
  const keys = new LaidOutFormat((table) => layOutKey(table, options));
  return {
    append(out, change) {
      if (change.operation === TRUNCATE || change.table.key.length === 0) return false;
      keys.append(out, change);
      return true;
    },
  };
}

function otherKey(name: string, operation: Operation, keys: KeyFormat): Header {
  return {
    name,
    append: (out, change, otherHalf) =>
      otherHalf !== undefined && change.operation === operation && keys.append(out, otherHalf),
  };
}

function appendPlace(out: ByteWriter, place: TransactionPlace | undefined): void {
  if (place?.id === undefined) appendNull(out);
  else
    out.appendText(
      JSON.stringify({ id: place.id, total_order: place.order, data_collection_order: place.orderInTable }),
    );
}

/** The messages of Debezium's connectors, as Kafka Connect's JsonConverter writes them. */
export class DebeziumFormat implements Format {
  readonly tombstones: boolean;
  readonly transactionEvents: TransactionEvents;
  readonly key: KeyFormat;
  /** Each half of a key update names the other's key. */
  readonly headers: readonly Header[];
  readonly #options: DebeziumOptions;
  readonly #logged: Format;
  readonly #loaded: Format;
  #transaction: TransactionPlace | undefined;

  constructor(options: DebeziumOptions) {
    const place: Writer = (out) => appendPlace(out, this.#transaction);
    const values = (isSnapshot: boolean): Format => {
      const layOut = valueLayouts(options, isSnapshot, place);
      return new LaidOutFormat((table, operation) => [...layOut(table, operation), options.delimiter]);
    };
    const bareKeys = keyFormat({ ...options, keysHaveSchema: false });
    this.#options = options;
    this.#logged = values(false);
    this.#loaded = values(true);
    this.key = keyFormat(options);
    this.headers = [
      otherKey('__debezium.newkey', DELETE, bareKeys),
      otherKey('__debezium.oldkey', INSERT, bareKeys),
    ];
    this.tombstones = options.tombstones;
    this.transactionEvents = {
      topic: options.transactionTopic,
      wrapKey: (key) => (options.keysHaveSchema ? `${TRANSACTION_KEY}${key}}` : key),
      wrapValue: (value) => (options.valuesHaveSchema ? `${TRANSACTION_VALUE}${value}}` : value),
    };
  }

  async prepare(_: Table, { transaction }: Destination): Promise<[]> {
    this.#transaction = transaction;
    return [];
  }

  topicOf({ schema, name }: TableName, spell: (name: string) => string): string {
    return [this.#options.prefix ?? [], spell(schema), spell(name)].flat().join('.');
  }

  skips({ operation }: ChangeCursor): boolean {
    return operation === TRUNCATE && this.#options.skipsTruncates;
  }

  append(out: ByteWriter, change: ChangeCursor): void {
    (change.batch.load === 'rows' ? this.#loaded : this.#logged).append(out, change);
  }
}
