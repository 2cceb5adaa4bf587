import { hasOtherUniqueKey } from '../binding.js';
import { Rejection } from '../database.js';
import type { TargetColumn, TargetTable } from '../schema/target-table.js';
import { isDigit } from '../schema/values/check.js';
import { type Rows, StatementWriter } from '../statement-writer.js';

const QUOTE = 0x27;
const BACKSLASH = 0x5c;
const NUMBER_BYTES = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/[\d.e+-]/i.test(String.fromCharCode(byte))),
);
/** These compare every byte, trailing spaces too. */
const EXACT_COLLATION = /(?:0900|nopad)_bin$/;

export class MysqlWriter extends StatementWriter {
  constructor(private readonly isMariadb: boolean) {
    super();
  }

  /** An upsert is the one quick way to update many rows. It is safe only where no other key can match. */
  override updateAll(
    rows: Rows,
    list: readonly number[],
    columns: readonly TargetColumn[],
    mustMatch: boolean,
  ): void {
    const { key, keyIsUnique, catalog } = rows.table;
    const written = [...new Set([...key, ...columns])];
    const hasOneKey = keyIsUnique && !hasOtherUniqueKey(rows.table);
    const names = new Set(written.map(({ name }) => name));
    const isWhole = catalog.columns.every(({ name, generated }) => Boolean(generated) !== names.has(name));
    if (list.length === 1 || !hasOneKey || !isWhole || !mustMatch) {
      super.updateAll(rows, list, columns, mustMatch);
      return;
    }
    const tail = ` ON DUPLICATE KEY UPDATE ${columns.map(({ sql }) => `${sql} = VALUES(${sql})`)}`;
    let done = 0;
    this.writeInserts(rows, list, written, (count) => {
      done += count;
      if (count > 1) {
        this.out.appendText(tail);
        this.finish(count, true);
      } else {
        // For a single row the server does not say whether it found one.
        this.out.end = 0;
        this.updateOne(rows, list[done - 1], list[done - 1], columns, 1);
      }
    });
  }

  protected writeValue(rows: Rows, row: number, column: TargetColumn): void {
    const { out, value } = this;
    if (!value.read(rows, row, column)) out.appendText('NULL');
    else if (column.wire === 'text') this.#writeQuoted();
    else if (column.wire === 'binary')
      out.appendText(`X'${value.bytes.toString('hex', value.start, value.end)}'`);
    else this.#writeNumber(column);
  }

  protected writeEquals(rows: Rows, row: number, column: TargetColumn): void {
    const { out } = this;
    const { sql, baseType } = column;
    const isCast = baseType === 'float' || (baseType === 'json' && !this.isMariadb);
    out.appendText(`${sql} = ${isCast ? 'CAST(' : ''}`);
    this.writeValue(rows, row, column);
    if (isCast) out.appendText(` AS ${baseType})`);
    if (isCast || this.isPlainKey(rows.table, column)) return;
    // The first condition lets an index find the row. This one tells 'a' from 'A'.
    const text = `CONVERT(${sql} USING utf8mb4)`;
    out.appendText(
      ` AND ${baseType === 'char' ? `${text} COLLATE utf8mb4_bin` : `CAST(${text} AS BINARY)`} = `,
    );
    this.writeValue(rows, row, column);
  }

  protected override isPlainKey({ source }: TargetTable, column: TargetColumn): boolean {
    const { baseType, collation, cell } = column;
    const isText = /^(?:text|json|binary)$/.test(source.columns[cell].type) && /char|text/.test(baseType);
    return baseType !== 'float' && (!isText || EXACT_COLLATION.test(collation ?? ''));
  }

  protected limitToOne(): readonly [string, string] {
    return ['', ' LIMIT 1'];
  }

  /** It goes in without quotes, so its type alone is not trusted. */
  #writeNumber({ name }: TargetColumn): void {
    const { bytes, view, start, end } = this.value;
    let at = start;
    while (at < end && NUMBER_BYTES[bytes[at]]) at++;
    if (at < end || !isDigit(bytes[end - 1]) || start === end)
      throw new Rejection('value', `the value for ${name} is not a number`);
    this.out.copy(bytes, view, start, end);
  }

  #writeQuoted(): void {
    const { out } = this;
    const { bytes, start, end } = this.value;
    out.reserve(2 * (end - start) + 2);
    const target = out.bytes;
    let to = out.end;
    target[to++] = QUOTE;
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === QUOTE || byte === BACKSLASH) target[to++] = byte;
      target[to++] = byte;
    }
    target[to++] = QUOTE;
    out.end = to;
  }
}
