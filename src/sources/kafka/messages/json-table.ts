import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../../../change/batch.js';
import {
  type Column,
  GUESSED,
  type LogicalType,
  qualifiedName,
  type Table,
  type TableName,
} from '../../../change/table.js';
import type { Message } from '../../../kafka/record-set.js';
import { BadMessage } from './batch-maker.js';
import { ABSENT, BOOLEAN, JsonScanner, NULL, NUMBER, OBJECT, Span, STRING } from './json-scanner.js';
import type { MessageWriter } from './message-writer.js';
import { isPlainInteger, writeText } from './values.js';

const MAX_COLUMNS = 4096;
const MIN_PLACEHOLDER_BYTES = 28;

/** A column, and how its values are written in messages. */
export interface FieldType {
  readonly column: Column;
  /** From the format's own encoding to text that `writeText` takes; nothing if it does not fit. */
  readonly convert?: (text: string, kind: number) => string | undefined;
}

export interface Dialect {
  /** What a field that is left out means. */
  readonly absent: 'null' | 'unsent';
  /** What stands for a value that was not sent. None is shorter than `MIN_PLACEHOLDER_BYTES`. */
  readonly placeholders?: readonly Buffer[];
}

class Field {
  readonly name: Buffer;
  readonly before = new Span();
  readonly after = new Span();
  column: Column;
  readonly convert: FieldType['convert'];
  /** A guessed column that has only been NULL. */
  isUntyped: boolean;

  constructor({ column, convert }: FieldType) {
    this.name = Buffer.from(JSON.stringify(column.name).slice(1, -1));
    this.column = column;
    this.convert = convert;
    this.isUntyped = column.nativeType === GUESSED;
  }
}

function typeOf({ kind, isString }: Span): LogicalType {
  return isString ? 'text' : kind === NUMBER ? 'decimal' : kind === BOOLEAN ? 'boolean' : 'json';
}

function isPlainDecimal(bytes: Buffer, { start, end }: Span): boolean {
  if (bytes[start] === 0x2d && bytes[start + 1] === 0x30) return false;
  for (let at = start; at < end; at++) if (bytes[at] > 0x39) return false;
  return true;
}

/** A table whose rows come as JSON objects. A field that nothing declares becomes a column when it is met. */
export class JsonTable {
  readonly #json = new JsonScanner();
  readonly #fields: Field[];
  readonly #indexes: Map<string, number>;
  #keyNames: readonly string[];
  #table: Table | undefined;

  constructor(
    private readonly base: TableName & Pick<Table, 'splitBy'>,
    types: readonly FieldType[],
    private readonly declaredKey: readonly string[],
    private readonly dialect: Dialect,
  ) {
    this.#fields = types.map((type) => new Field(type));
    this.#indexes = new Map(types.map(({ column }, index) => [column.name, index]));
    this.#keyNames = declaredKey;
  }

  get keyNames(): readonly string[] {
    return this.#keyNames;
  }

  /** The key that a message names. A declared one comes first. */
  suggestKey(names: readonly string[]): void {
    if (names === this.#keyNames || this.declaredKey.length > 0) return;
    if (JSON.stringify(names) !== JSON.stringify(this.#keyNames)) this.#table = undefined;
    this.#keyNames = names;
  }

  /** The images have been checked to be JSON. Without `before`, an update keeps its key. */
  write(out: MessageWriter, message: Message, operation: Operation, before?: Span, after?: Span): void {
    const count = this.#fields.length;
    try {
      this.#write(out, message, operation, before, after);
    } catch (error) {
      // A row that is refused must not add its columns to the target, or use up the table's.
      if (this.#fields.splice(count).length > 0) {
        this.#table = undefined;
        for (const [name, index] of this.#indexes) if (index >= count) this.#indexes.delete(name);
      }
      throw error;
    }
  }

  #write(out: MessageWriter, message: Message, operation: Operation, before?: Span, after?: Span): void {
    const hasBefore = (operation === UPDATE || operation === DELETE) && before?.kind === OBJECT;
    const hasAfter = operation === INSERT || operation === UPDATE;
    if (hasAfter ? after?.kind !== OBJECT : operation === DELETE && !hasBefore)
      throw new BadMessage(`it has no ${hasAfter ? 'after' : 'before'} image`);
    const fields = this.#fields;
    for (const field of fields) field.before.kind = field.after.kind = ABSENT;
    if (hasBefore) this.#locate(message.bytes, before as Span, 'before');
    if (hasAfter) this.#locate(message.bytes, after as Span, 'after');
    if (operation === INSERT && this.dialect.placeholders) this.#checkWhole(message.bytes);
    this.#table ??= this.#define();
    out.startRow(operation, this.#table);
    if (operation === UPDATE) {
      for (const index of this.#table.key)
        if (fields[index].before.kind === ABSENT) Object.assign(fields[index].before, fields[index].after);
    }
    if (operation !== INSERT && operation !== TRUNCATE)
      for (const field of fields) this.#writeCell(out, message, field, field.before, false);
    out.endBeforeImage();
    const isNull = this.dialect.absent === 'null';
    if (hasAfter) for (const field of fields) this.#writeCell(out, message, field, field.after, isNull);
    out.endRow();
  }

  /** Debezium sends a key change as a delete and an insert, which has no old row to take a value from. */
  #checkWhole(bytes: Buffer): void {
    for (const { after, column } of this.#fields) {
      if (after.kind !== ABSENT && this.#isPlaceholder(bytes, after))
        throw new BadMessage(
          `it inserts a row without its ${column.name}, so the table needs REPLICA IDENTITY FULL`,
        );
    }
  }

  #locate(bytes: Buffer, { start, end }: Span, image: 'before' | 'after'): void {
    const json = this.#json.open(bytes, start, end);
    const fields = this.#fields;
    for (let more = json.firstMember(), index = 0; more; more = json.nextMember(), index++) {
      // Fields nearly always come in the same order.
      if (index >= fields.length || !json.name.equals(bytes, fields[index].name))
        index = this.#indexOf(json.name.text(bytes));
      const field = fields[index];
      const span = image === 'before' ? field.before : field.after;
      if (span.kind !== ABSENT) throw new BadMessage(`it has the field ${field.column.name} twice`);
      json.value(span);
      if (span.kind === NULL || field.column.nativeType !== GUESSED) continue;
      if (this.#isPlaceholder(bytes, span) || !this.#misfits(field, span, bytes)) continue;
      // Text holds any value as it was written.
      field.column = { ...field.column, type: field.isUntyped ? typeOf(span) : 'text' };
      field.isUntyped = false;
      this.#table = undefined;
    }
  }

  #misfits({ column: { type }, isUntyped }: Field, span: Span, bytes: Buffer): boolean {
    if (isUntyped) return true;
    if (type === 'text' || type === typeOf(span)) return false;
    return !(type === 'decimal' && /^(?:NaN|-?Infinity)$/.test(span.text(bytes)));
  }

  #indexOf(name: string): number {
    // A parameter file's names match in any letter case.
    const known =
      this.#indexes.get(name) ??
      this.#fields.findIndex(
        ({ column }) => column.nativeType !== GUESSED && column.name.toLowerCase() === name.toLowerCase(),
      );
    if (known >= 0 && this.#indexes.size < 2 * MAX_COLUMNS) this.#indexes.set(name, known);
    if (known >= 0) return known;
    if (this.#fields.length >= MAX_COLUMNS)
      throw new BadMessage(`its table would have over ${MAX_COLUMNS} columns`);
    this.#indexes.set(name, this.#fields.length);
    this.#table = undefined;
    return (
      this.#fields.push(new Field({ column: { name, type: 'text', nullable: true, nativeType: GUESSED } })) -
      1
    );
  }

  #define(): Table {
    const key = this.#keyNames.map((name) => this.#indexOf(name));
    const columns = this.#fields.map(
      ({ column }, index): Column => (key.includes(index) ? { ...column, isChosenKey: true } : column),
    );
    return { ...this.base, columns, key };
  }

  #isPlaceholder(bytes: Buffer, span: Span): boolean {
    const { placeholders } = this.dialect;
    if (!placeholders || span.end - span.start < MIN_PLACEHOLDER_BYTES) return false;
    for (const word of placeholders) if (span.equals(bytes, word)) return true;
    return false;
  }

  #writeCell(out: MessageWriter, message: Message, field: Field, span: Span, isAbsentNull: boolean): void {
    const { bytes, view } = message;
    const { column, convert } = field;
    const { kind, start, end } = span;
    if (kind === NULL || (kind === ABSENT && isAbsentNull)) out.nullCell();
    else if (kind === ABSENT || this.#isPlaceholder(bytes, span)) out.unsentCell();
    else if (!convert && this.#isCanonical(column, span, bytes)) out.copiedCell(bytes, view, start, end);
    else writeText(out, column, convert ? convert(span.text(bytes), kind) : span.text(bytes));
  }

  #isCanonical({ type, scale }: Column, span: Span, bytes: Buffer): boolean {
    if (type === 'text') return span.kind === STRING;
    if (type === 'json') return !span.isString;
    if (type === 'integer') return isPlainInteger(bytes, span.start, span.end);
    if (type === 'decimal') return span.kind === NUMBER && scale === undefined && isPlainDecimal(bytes, span);
    return type === 'boolean' && span.kind === BOOLEAN;
  }
}

const MAX_TABLES = 10_000;

/** The tables of one partition, by name. */
export class JsonTables {
  readonly #tables = new Map<string, JsonTable>();

  constructor(private readonly make: (name: TableName) => JsonTable) {}

  get(name: TableName): JsonTable {
    const known = this.#tables.get(qualifiedName(name));
    if (known) return known;
    if (this.#tables.size >= MAX_TABLES)
      throw new BadMessage(`its partition names over ${MAX_TABLES} tables`);
    const table = this.make(name);
    this.#tables.set(qualifiedName(name), table);
    return table;
  }
}
