import { viewOf } from '../../change/byte-writer.js';
import { Fault } from '../../change/fault.js';
import { LONG_CELL, LONG_CELL_HEADER_BYTES, NULL_CELL } from '../../change/row.js';
import { qualifiedName, type Table } from '../../change/table.js';
import { loadCodec } from '../../system/compression.js';
import type { Container } from '../containers/container.js';
import { ColumnWriter, MAX_PAGE_ROWS } from './column.js';
import { binary, encode, frozen, i32, i64, list, struct, type Value } from './thrift.js';
import { type ParquetField, PHYSICAL_TYPES, schemaElement } from './types.js';

export const CODEC_IDS = { none: 0, uncompressed: 0, snappy: 1, gzip: 2, zstd: 6 };
export type ParquetCodec = keyof typeof CODEC_IDS;

const MAGIC = Buffer.from('PAR1');
/** The cells of this many bytes of rows make one page in each column. */
const PAGE_SET_BYTES = 2 * 1024 * 1024;
const DATA_PAGE = 0;
const [PLAIN, RLE] = [0, 3];

export interface ParquetLayout {
  readonly table: Table;
  readonly fields: readonly ParquetField[];
  /** For each field, the name of the table's column that it holds. */
  readonly columnNames: readonly (string | undefined)[];
}

interface Page {
  readonly header: Buffer;
  readonly body: Buffer;
  readonly plainBytes: number;
}

/** Turns blocks of rows, each a cell for each field, into the row groups of one file. */
export class ParquetFile implements Container {
  readonly #rowGroups: Value[] = [];
  #rows = 0;
  #offset = 0;

  constructor(
    private readonly layout: ParquetLayout,
    private readonly codec: ParquetCodec,
  ) {}

  async pack(records: Buffer, count: number): Promise<Buffer[]> {
    const { fields } = this.layout;
    // Twice a column's share of a page set, so that few buffers have to grow.
    const expectedBytes = 64 + 2 * Math.ceil(Math.min(records.length, PAGE_SET_BYTES) / fields.length);
    const columns = fields.map((field) => new ColumnWriter(field, expectedBytes));
    const pages = columns.map((): Page[] => []);
    for (let at = 0; at < records.length; ) {
      const { end, rows } = this.#splitRows(records, at, columns);
      const added = await Promise.all(columns.map((column) => this.#page(column.takePage(rows), rows)));
      for (const [index, page] of added.entries()) pages[index].push(page);
      at = end;
    }
    const start = this.#offset === 0 ? [MAGIC] : [];
    this.#offset ||= MAGIC.length;
    const plainBytes = pages.flat().reduce((sum, page) => sum + page.plainBytes, 0);
    const chunks = columns.map((column, index) => this.#describeChunk(column, pages[index], count));
    this.#rowGroups.push(frozen(struct({ 1: list(chunks), 2: i64(plainBytes), 3: i64(count) })));
    this.#rows += count;
    return [...start, ...pages.flat().flatMap(({ header, body }) => [header, body])];
  }

  end(): Buffer[] {
    const { fields } = this.layout;
    const footer = encode(
      struct({
        1: i32(1),
        2: list([struct({ 4: binary('schema'), 5: i32(fields.length) }), ...fields.map(schemaElement)]),
        3: i64(this.#rows),
        4: list(this.#rowGroups),
        // Otherwise Hive takes dates before 1582 for those of the Julian calendar, and shifts them.
        5: list([struct({ 1: binary('writer.date.proleptic'), 2: binary('true') })]),
        // Java's reader wants this form.
        6: binary('trailgate version 1.0.0 (build 0)'),
        // Each column's statistics follow the order of its type.
        7: list(fields.map(() => struct({ 1: struct({}) }))),
      }),
    );
    const length = Buffer.alloc(4);
    length.writeUInt32LE(footer.length);
    return [footer, length, MAGIC];
  }

  /** Deals out the cells of one page's worth of rows. */
  #splitRows(
    records: Buffer,
    start: number,
    columns: readonly ColumnWriter[],
  ): { end: number; rows: number } {
    const view = viewOf(records);
    const limit = Math.min(records.length, start + PAGE_SET_BYTES);
    let cell = start;
    let rows = 0;
    for (; cell < limit && rows < MAX_PAGE_ROWS; rows++) {
      for (let index = 0; index < columns.length; index++) {
        const mark = records[cell];
        if (mark >= NULL_CELL) {
          columns[index].addNull(rows);
          cell++;
          continue;
        }
        const value = cell + (mark === LONG_CELL ? LONG_CELL_HEADER_BYTES : 1);
        cell = value + (mark === LONG_CELL ? view.getInt32(cell + 1, true) : mark);
        if (!columns[index].add(records, view, value, cell)) throw this.#unfit(index);
      }
    }
    return { end: cell, rows };
  }

  async #page(plain: Buffer, rows: number): Promise<Page> {
    const { codec } = this;
    const body =
      codec === 'none' || codec === 'uncompressed' ? plain : await (await loadCodec(codec)).compress(plain);
    const header = encode(
      struct({
        1: i32(DATA_PAGE),
        2: i32(plain.length),
        3: i32(body.length),
        5: struct({ 1: i32(rows), 2: i32(PLAIN), 3: i32(RLE), 4: i32(RLE) }),
      }),
    );
    return { header, body, plainBytes: header.length + plain.length };
  }

  /** Gives the chunk the next place in the file. */
  #describeChunk({ field, nullCount, min, max }: ColumnWriter, pages: readonly Page[], rows: number): Value {
    const offset = this.#offset;
    for (const { header, body } of pages) this.#offset += header.length + body.length;
    const metadata = struct({
      1: i32(PHYSICAL_TYPES[field.type]),
      2: list([i32(PLAIN), i32(RLE)]),
      3: list([binary(field.name)]),
      4: i32(CODEC_IDS[this.codec]),
      5: i64(rows),
      6: i64(pages.reduce((sum, page) => sum + page.plainBytes, 0)),
      7: i64(this.#offset - offset),
      9: i64(offset),
      12: struct({ 3: i64(nullCount), 5: max && binary(max), 6: min && binary(min) }),
    });
    return struct({ 2: i64(offset), 3: metadata });
  }

  #unfit(index: number): Fault {
    const { table, fields, columnNames } = this.layout;
    const column = `${qualifiedName(table)}.${columnNames[index]}`;
    return new Fault(
      'PARQUET_VALUE',
      `${column} has a value that a Parquet ${fields[index].type} cannot hold.`,
      `Add ${column} to format.stringColumns to write it as text, or convert it with COLMAP.`,
    );
  }
}
