// What each metadata keyword stands for, whatever the format.
import { DELETE, INSERT, type Operation, TRANSACTION_LABEL_AT, TRUNCATE } from '../change/batch.js';
import { ByteWriter } from '../change/byte-writer.js';
import { cellAt, cellEnd, NULL_CELL, UNSENT_CELL, valueStart } from '../change/row.js';
import { qualifiedName, type Table } from '../change/table.js';
import type { Field } from './format.js';
import {
  COMMIT_MICROS,
  COMMIT_TIME,
  CURRENT_ISO_TIME,
  CURRENT_MICROS,
  CURRENT_TIME,
  type Piece,
  PLACE_IN_TRANSACTION,
  POSITION,
  ROW_NUMBER,
  TRAIL_FILE,
  TRAIL_OFFSET,
  TRANSACTION_NUMBER,
  type Writer,
} from './layout.js';
import type { MetaColumn, MetaKeyword, MetaOptions } from './meta-columns.js';

/** Appends the UTF-8 text `source[start, end)`, escaped or framed as its format needs. */
export type TextWriter = (out: ByteWriter, source: Buffer, start: number, end: number) => void;

/** How a list or a map is written: `open`, each entry, `close`. */
export interface Enclosure {
  readonly open: string | Uint8Array;
  readonly separator: string;
  readonly close: string | Uint8Array;
  /** A list's item, or all of a map's entry up to its value. */
  entry(name: string): string | Uint8Array;
  /** Turns the whole into one value of the format, where that takes more. */
  readonly nest?: TextWriter;
}

/** How one format spells metadata. */
export interface Syntax {
  readonly text: TextWriter;
  /** Text that may be NULL. */
  readonly optionalText: TextWriter;
  readonly nullValue: string | Uint8Array;
  readonly list: Enclosure;
  readonly map: Enclosure & { readonly value: TextWriter };
  stamp(stamp: number, isNumber: boolean): Piece[];
}

const NUMBERS: Partial<Record<MetaKeyword, number>> = {
  opseqno: ROW_NUMBER,
  txind: PLACE_IN_TRANSACTION,
  seqno: TRAIL_FILE,
  rba: TRAIL_OFFSET,
  timestampmicro: COMMIT_MICROS,
  currenttimestampmicro: CURRENT_MICROS,
};

export function metaField({ keyword, field }: MetaColumn): Field {
  if (keyword === 'alltokens') return { name: field, type: 'map' };
  if (keyword === 'primarykeycolumns' || keyword === 'missingcolumns') return { name: field, type: 'list' };
  return { name: field, type: keyword in NUMBERS ? 'integer' : 'text' };
}

/** The bytes that `write` makes of constant text. */
export function spelled(write: TextWriter, text: string | Buffer): Buffer {
  const out = new ByteWriter(64);
  const bytes = Buffer.from(text);
  write(out, bytes, 0, bytes.length);
  return out.written();
}

/** Passes what `inner` writes through `outer`. */
export function nested(inner: Writer, outer: TextWriter | undefined): Writer {
  if (!outer) return inner;
  const scratch = new ByteWriter(64);
  return (out, change, stamps) => {
    scratch.end = 0;
    inner(scratch, change, stamps);
    outer(out, scratch.bytes, 0, scratch.end);
  };
}

export function stampAsText(stamp: number, write: TextWriter): Writer {
  return nested((out, change, stamps) => stamps.append(out, stamp, change), write);
}

function label(write: TextWriter): Writer {
  return (out, change) => {
    const start = change.transactionStart;
    write(out, change.bytes, start + TRANSACTION_LABEL_AT, change.recordEnd(start));
  };
}

/** Every image ends with the tokens, and a change's first image starts at `beforeStart`. */
function tokenNames(table: Table, operation: Operation): readonly string[] {
  return operation === TRUNCATE ? [] : (table.tokens ?? []);
}

function oneToken(
  name: string,
  table: Table,
  operation: Operation,
  options: MetaOptions,
  syntax: Syntax,
): Piece {
  const { optionalText, nullValue } = syntax;
  const index = tokenNames(table, operation).findIndex((token) => token.toLowerCase() === name.toLowerCase());
  if (index < 0) {
    if (options.builtInTokens && name === 'L') return stampAsText(TRANSACTION_NUMBER, optionalText);
    return options.builtInTokens && name === '6' ? label(optionalText) : nullValue;
  }
  const nullBytes = Buffer.from(nullValue);
  return (out, change) => {
    const { bytes } = change;
    const cell = cellAt(change.bytes, change.beforeStart, table.columns.length + index);
    if (bytes[cell] >= NULL_CELL) out.append(nullBytes);
    else optionalText(out, bytes, valueStart(bytes, cell), cellEnd(bytes, cell));
  };
}

function constantList(items: readonly string[], { open, separator, close, entry, nest }: Enclosure): Buffer {
  const entries = items.flatMap((item, index) => [index > 0 ? separator : '', entry(item)]);
  const whole = Buffer.concat([open, ...entries, close].map((part) => Buffer.from(part)));
  return nest ? spelled(nest, whole) : whole;
}

/** `body` calls `startEntry` with the index of a name for each entry. */
function enclosed(
  names: readonly string[],
  enclosure: Enclosure,
  body: (startEntry: (out: ByteWriter, index: number) => void) => Writer,
): Writer {
  const [open, separator, close] = [enclosure.open, enclosure.separator, enclosure.close].map((part) =>
    Buffer.from(part),
  );
  const entries: Buffer[] = [];
  let count = 0;
  const writeEntries = body((out, index) => {
    if (count++ > 0) out.append(separator);
    entries[index] ??= Buffer.from(enclosure.entry(names[index]));
    out.append(entries[index]);
  });
  const whole: Writer = (out, change, stamps) => {
    count = 0;
    for (let at = 0; at < open.length; at++) out.appendByte(open[at]);
    writeEntries(out, change, stamps);
    for (let at = 0; at < close.length; at++) out.appendByte(close[at]);
  };
  return nested(whole, enclosure.nest);
}

/** Tokens without a value are left out. */
function allTokens(table: Table, operation: Operation, options: MetaOptions, { map }: Syntax): Piece {
  const own = tokenNames(table, operation);
  const builtIn = [
    { name: 'L', write: stampAsText(TRANSACTION_NUMBER, map.value) },
    { name: '6', write: label(map.value) },
  ].filter(({ name }) => options.builtInTokens && !own.includes(name));
  const names = [...builtIn.map(({ name }) => name), ...own];
  if (names.length === 0) return constantList([], map);
  return enclosed(names, map, (startEntry) => (out, change, stamps) => {
    const { bytes } = change;
    let index = 0;
    for (; index < builtIn.length; index++) {
      startEntry(out, index);
      builtIn[index].write(out, change, stamps);
    }
    if (own.length === 0) return;
    for (
      let cell = cellAt(change.bytes, change.beforeStart, table.columns.length);
      index < names.length;
      index++
    ) {
      const end = cellEnd(bytes, cell);
      if (bytes[cell] < NULL_CELL) {
        startEntry(out, index);
        map.value(out, bytes, valueStart(bytes, cell), end);
      }
      cell = end;
    }
  });
}

/** The columns that a row format's image lacks. */
function missingColumns({ columns }: Table, operation: Operation, { list }: Syntax): Piece {
  if (operation === TRUNCATE) return constantList([], list);
  const names = columns.map(({ name }) => name);
  return enclosed(names, list, (startEntry) => (out, { bytes, beforeStart, afterStart }) => {
    let cell = operation === DELETE ? beforeStart : afterStart;
    for (let column = 0; column < names.length; column++, cell = cellEnd(bytes, cell))
      if (bytes[cell] === UNSENT_CELL) startEntry(out, column);
  });
}

/** One metadata field's value in the messages of a table and an operation. */
export function metaValue(
  { keyword, argument = '' }: MetaColumn,
  table: Table,
  operation: Operation,
  options: MetaOptions,
  syntax: Syntax,
): Piece[] {
  const constant = (text: string): Piece[] => [spelled(syntax.text, text)];
  switch (keyword) {
    case 'objectname':
      return constant(qualifiedName(table));
    case 'schema':
      return constant(table.schema);
    case 'table':
      return constant(table.name);
    case 'catalog':
    case 'static':
      return constant(argument);
    case 'optype':
      return constant(options.operationKeys[operation - INSERT]);
    case 'timestamp':
      return syntax.stamp(COMMIT_TIME, false);
    case 'currenttimestamp':
      return syntax.stamp(options.iso8601 ? CURRENT_ISO_TIME : CURRENT_TIME, false);
    case 'currenttimestampiso8601':
      return syntax.stamp(CURRENT_ISO_TIME, false);
    case 'position':
      return syntax.stamp(POSITION, false);
    case 'csn':
      return syntax.stamp(TRANSACTION_NUMBER, false);
    case 'xid':
      return [label(syntax.text)];
    case 'token':
      return [oneToken(argument, table, operation, options, syntax)];
    case 'alltokens':
      return [allTokens(table, operation, options, syntax)];
    case 'primarykeycolumns':
      return [
        constantList(
          table.key.map((column) => table.columns[column].name),
          syntax.list,
        ),
      ];
    case 'missingcolumns':
      return [missingColumns(table, operation, syntax)];
    default:
      return syntax.stamp(NUMBERS[keyword] as number, true);
  }
}
