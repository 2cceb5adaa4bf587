import { isUtf8 } from 'node:buffer';
import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../../../change/batch.js';
import type { Column, TableName } from '../../../change/table.js';
import type { Message } from '../../../kafka/record-set.js';
import { afterByteOrderMark, BadMessage } from './batch-maker.js';
import { type ConnectSchema, declaredType, PLACEHOLDERS, typeInSchema } from './debezium-types.js';
import { type Declarations, isSameTable } from './declarations.js';
import {
  ABSENT,
  JsonScanner,
  Members,
  NULL,
  NUMBER,
  OBJECT,
  Remembered,
  Span,
  STRING,
} from './json-scanner.js';
import { type FieldType, JsonTable, JsonTables } from './json-table.js';
import type { Decode, MessageWriter } from './message-writer.js';

const OPERATIONS = new Map<number, Operation>([
  [0x63, INSERT],
  [0x72, INSERT],
  [0x75, UPDATE],
  [0x64, DELETE],
  [0x74, TRUNCATE],
]);
const DIALECT = { absent: 'unsent', placeholders: PLACEHOLDERS } as const;
/** Room for thousands of tables in one partition. A schema that is forgotten gives its table a new definition. */
const MAX_SCHEMA_CHARACTERS = 16 * 1024 * 1024;
const NO_KEY: readonly string[] = [];

function isField(schema: ConnectSchema | null): boolean {
  const { field, type, name = '', parameters = {} } = schema ?? {};
  return [field, type, name].every((part) => typeof part === 'string') && parameters !== null;
}

function fieldsIn(schemaText: string): FieldType[] {
  const { fields } = JSON.parse(schemaText) as ConnectSchema;
  const row = Array.isArray(fields) ? fields.find((part) => part?.field === 'after')?.fields : undefined;
  if (Array.isArray(row) && row.every(isField)) return row.map(typeInSchema);
  throw new BadMessage('its schema does not describe a row');
}

/** Debezium's change events as Kafka Connect's JSON converter writes them, with or without their schema. */
class DebeziumReader {
  readonly #json = new JsonScanner();
  readonly #envelope = new Members('schema', 'payload', 'before', 'after', 'source', 'op');
  readonly #payload = new Members('before', 'after', 'source', 'op');
  readonly #source = new Members('db', 'schema', 'table', 'ts_ms', 'connector');
  readonly #keyEnvelope = new Members('schema', 'payload');
  readonly #key = new Span();
  readonly #schemaName = new Remembered((span, bytes) => span.text(bytes));
  readonly #tableName = new Remembered((span, bytes) => span.text(bytes));
  readonly #bySchema = new Map<string, JsonTables>();
  readonly #tablesOfSchema = new Remembered((span, bytes) => this.#describedBy(span.text(bytes)));
  readonly #isMysql = new Remembered((span, bytes) => /^(?:mysql|mariadb)$/.test(span.text(bytes)));
  readonly #schemaless = this.#tablesWith((column) => declaredType(column, false));
  readonly #schemalessMysql = this.#tablesWith((column) => declaredType(column, true));
  #schemaCharacters = 0;
  #latest: { name: TableName; tables: JsonTables; table: JsonTable } | undefined;
  /** Messages have named another table than the topic's own. */
  #hasOtherTables = false;

  constructor(private readonly declarations: Declarations) {}

  readonly decode: Decode = (message, out) => {
    const { bytes } = message;
    const json = this.#json.open(bytes, afterByteOrderMark(message), message.end);
    if (json.peek() < 0) return this.#tombstone(message, out);
    const envelope = this.#envelope.read(json);
    if (json.peek() >= 0) throw new BadMessage('it is not valid JSON');
    const { schema, payload } = envelope;
    if (payload.kind === NULL && schema.kind !== ABSENT) return this.#tombstone(message, out);
    const { op, source, before, after } =
      payload.kind === OBJECT ? this.#payload.read(json.open(bytes, payload.start, payload.end)) : envelope;
    const operation = op.kind === STRING && op.end - op.start === 1 && OPERATIONS.get(bytes[op.start]);
    if (!operation) throw new BadMessage('its op is not c, r, u, d or t');
    if (source.kind !== OBJECT) throw new BadMessage('it has no source');
    const tables = schema.kind === OBJECT ? this.#tablesOfSchema.of(schema, bytes) : undefined;
    const table = this.#readSource(bytes, source, tables, out);
    if (operation !== TRUNCATE) table.suggestKey(this.#readKey(message, table.keyNames));
    table.write(out, message, operation, before, after);
  };

  /** It follows a delete and says no more, unless compaction has removed that delete. */
  #tombstone(message: Message, out: MessageWriter): void {
    if (!message.followsGap) return;
    const name = this.declarations.ownTable;
    if (!name || this.#hasOtherTables)
      throw new BadMessage(
        "it is a tombstone without its delete, and its topic's name does not give its table",
      );
    const table = this.#latest?.table ?? this.#schemaless.get(name);
    table.suggestKey(this.#readKey(message, table.keyNames));
    table.write(out, message, DELETE, this.#key);
  }

  #readSource(bytes: Buffer, source: Span, described: JsonTables | undefined, out: MessageWriter): JsonTable {
    const parts = this.#source.read(this.#json.open(bytes, source.start, source.end));
    const owner = parts.schema.isString ? parts.schema : parts.db;
    if (!owner.isString || !parts.table.isString) throw new BadMessage('its source names no table');
    const timeUs = parts.ts_ms.kind === NUMBER ? Math.round(Number(parts.ts_ms.text(bytes))) * 1000 : 0;
    if (timeUs > 0 && Number.isSafeInteger(timeUs)) out.commitTimeUs = timeUs;
    const [schema, name] = [this.#schemaName.of(owner, bytes), this.#tableName.of(parts.table, bytes)];
    const isMysql = parts.connector.isString && this.#isMysql.of(parts.connector, bytes);
    const tables = described ?? (isMysql ? this.#schemalessMysql : this.#schemaless);
    const latest = this.#latest;
    if (latest?.tables === tables && latest.name.schema === schema && latest.name.name === name)
      return latest.table;
    const { ownTable } = this.declarations;
    this.#hasOtherTables ||= !ownTable || !isSameTable(ownTable, { schema, name });
    this.#latest = { name: { schema, name }, tables, table: tables.get({ schema, name }) };
    return this.#latest.table;
  }

  /** Finds the key's object, and returns its names: `known` itself if they are the same. */
  #readKey({ bytes, keyStart, keyEnd }: Message, known: readonly string[]): readonly string[] {
    const key = this.#key;
    const json = this.#json.open(bytes, keyStart, keyEnd);
    key.kind = ABSENT;
    if (json.peek() !== 0x7b || !isUtf8(bytes.subarray(keyStart, keyEnd))) return NO_KEY;
    const { schema, payload } = this.#keyEnvelope.read(json);
    const isWrapped = schema.kind === OBJECT && payload.kind === OBJECT;
    if (isWrapped) schema.expected ??= Buffer.from(bytes.subarray(schema.start, schema.end));
    key.kind = OBJECT;
    key.start = isWrapped ? payload.start : keyStart;
    key.end = isWrapped ? payload.end : keyEnd;
    const names: string[] = [];
    for (let more = json.open(bytes, key.start, key.end).firstMember(); more; more = json.nextMember()) {
      names.push(json.name.text(bytes));
      json.value();
    }
    return names.length === known.length && names.every((name, index) => name === known[index])
      ? known
      : names;
  }

  #describedBy(schemaText: string): JsonTables {
    const known = this.#bySchema.get(schemaText);
    if (known) return known;
    const tables = this.#tablesWith(fieldsIn(schemaText));
    if (this.#schemaCharacters > MAX_SCHEMA_CHARACTERS) {
      this.#bySchema.clear();
      this.#schemaCharacters = 0;
    }
    this.#schemaCharacters += schemaText.length;
    this.#bySchema.set(schemaText, tables);
    return tables;
  }

  #tablesWith(types: readonly FieldType[] | ((declared: Column) => FieldType)): JsonTables {
    return new JsonTables((name) => {
      const { base, columns, key } = this.declarations.of(name);
      return new JsonTable(base, typeof types === 'function' ? columns.map(types) : types, key, DIALECT);
    });
  }
}

export function debeziumDecoder(declarations: Declarations): Decode {
  return new DebeziumReader(declarations).decode;
}
