import { isUtf8 } from 'node:buffer';
import { DELETE, INSERT } from '../../../change/batch.js';
import { viewOf } from '../../../change/byte-writer.js';
import type { Message } from '../../../kafka/record-set.js';
import { afterByteOrderMark, BadMessage, isTombstone } from './batch-maker.js';
import type { Declarations } from './declarations.js';
import { JsonScanner, OBJECT, Span } from './json-scanner.js';
import { JsonTable } from './json-table.js';
import type { Decode } from './message-writer.js';

/** A message whose value is its key, as an object. The key of a table with one key column may be that column's text. */
function keyAsRow(message: Message, keyNames: readonly string[]): Message {
  const key = message.bytes.subarray(message.keyStart, message.keyEnd);
  if (keyNames.length === 0 || key.length === 0 || !isUtf8(key))
    throw new BadMessage('it has no value, and to delete a row it needs a message key and a KEY');
  const isBare = keyNames.length === 1 && key[0] !== 0x7b;
  const value = /^(?:".*"|-?(?:0|[1-9]\d*))$/s.test(String(key)) ? key : JSON.stringify(String(key));
  const bytes = isBare ? Buffer.from(`{${JSON.stringify(keyNames[0])}:${value}}`) : key;
  return { ...message, bytes, view: viewOf(bytes), start: 0, end: bytes.length };
}

/** Each object is a new row. A message with a key and no value deletes one. */
export function rowDecoder(declarations: Declarations): Decode {
  const { base, columns, key } = declarations.of(declarations.table);
  const table = new JsonTable(
    base,
    columns.map((column) => ({ column })),
    key,
    { absent: 'null' },
  );
  const json = new JsonScanner();
  const row = new Span();
  return (given, out) => {
    const isDelete = isTombstone(given);
    const message = isDelete ? keyAsRow(given, key) : given;
    json.open(message.bytes, afterByteOrderMark(message), message.end);
    while (json.peek() >= 0) {
      json.value(row);
      if (row.kind !== OBJECT) throw new BadMessage('it is not a JSON object');
      table.write(out, message, isDelete ? DELETE : INSERT, row, row);
    }
  };
}
