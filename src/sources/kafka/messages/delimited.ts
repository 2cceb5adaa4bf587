import { INSERT } from '../../../change/batch.js';
import type { Column, Table } from '../../../change/table.js';
import type { Message } from '../../../kafka/record-set.js';
import { afterByteOrderMark, BadMessage, isTombstone } from './batch-maker.js';
import type { Decode, MessageWriter } from './message-writer.js';
import { isPlainInteger, writeText } from './values.js';

const [TAB, LINE_FEED, RETURN, SPACE, QUOTE] = [0x09, 0x0a, 0x0d, 0x20, 0x22];

/** Reads each line of a message as an insert. White space round a field does not count. */
class LineReader {
  #at = 0;

  constructor(
    private readonly table: Table,
    private readonly delimiter: number,
  ) {}

  readonly decode: Decode = (message, out) => {
    if (this.table.key.length > 0 && isTombstone(message))
      throw new BadMessage('it is a tombstone, and lines cannot delete a row');
    for (this.#at = afterByteOrderMark(message); this.#skipBlanks(message) < message.end; this.#at++) {
      if (message.bytes[this.#at] !== LINE_FEED) this.#readLine(message, out);
    }
  };

  #readLine(message: Message, out: MessageWriter): void {
    const { columns } = this.table;
    out.startRow(INSERT, this.table);
    for (let count = 1; ; count++, this.#at++) {
      if (count > columns.length)
        throw new BadMessage(`a line has more than the ${columns.length} fields of FIELDS`);
      const isQuoted = this.#skipBlanks(message) < message.end && message.bytes[this.#at] === QUOTE;
      if (isQuoted) this.#readQuoted(message, out, columns[count - 1]);
      else this.#readBare(message, out, columns[count - 1]);
      if (this.#at >= message.end || message.bytes[this.#at] === LINE_FEED) {
        if (count < columns.length)
          throw new BadMessage(`a line has ${count} of the ${columns.length} fields of FIELDS`);
        break;
      }
      if (message.bytes[this.#at] !== this.delimiter)
        throw new BadMessage(`text follows the closing quote of ${columns[count - 1].name}`);
    }
    out.endRow();
  }

  #readBare(message: Message, out: MessageWriter, column: Column): void {
    const { bytes, view } = message;
    const start = this.#at;
    let end = start;
    while (end < message.end && bytes[end] !== this.delimiter && bytes[end] !== LINE_FEED) end++;
    this.#at = end;
    while (end > start && this.#isBlank(bytes[end - 1])) end--;
    if (end === start) out.nullCell();
    else if (column.type === 'text' || (column.type === 'integer' && isPlainInteger(bytes, start, end)))
      out.copiedCell(bytes, view, start, end);
    else writeText(out, column, bytes.toString('utf8', start, end));
  }

  #readQuoted(message: Message, out: MessageWriter, column: Column): void {
    const { bytes, view } = message;
    const start = this.#at + 1;
    let end = start;
    let hasQuotes = false;
    for (; ; end++) {
      if (end >= message.end) throw new BadMessage(`the quote of ${column.name} is never closed`);
      if (bytes[end] !== QUOTE) continue;
      if (end + 1 === message.end || bytes[end + 1] !== QUOTE) break;
      hasQuotes = true;
      end++;
    }
    if (column.type === 'text' && !hasQuotes) out.copiedCell(bytes, view, start, end);
    else if (end === start && column.type !== 'binary') out.nullCell();
    else writeText(out, column, bytes.toString('utf8', start, end).replaceAll('""', '"'));
    this.#at = end + 1;
    this.#skipBlanks(message);
  }

  #skipBlanks({ bytes, end }: Message): number {
    while (this.#at < end && this.#isBlank(bytes[this.#at])) this.#at++;
    return this.#at;
  }

  #isBlank(byte: number): boolean {
    return (byte === SPACE || byte === TAB || byte === RETURN) && byte !== this.delimiter;
  }
}

export function delimitedDecoder(table: Table, delimiter: string): Decode {
  return new LineReader(table, delimiter.charCodeAt(0)).decode;
}
