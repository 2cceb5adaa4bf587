import type { Statement } from 'better-sqlite3';
import { DELETE, INSERT, type Operation, TRUNCATE } from '../../change/batch.js';
import type { ChangeWriter } from '../../change/change-writer.js';
import { selects } from '../../mapping/selection.js';
import { tableOf } from './catalog.js';
import type { Connection } from './connection.js';
import { BEFORE_IMAGE, LOG, logWidth, type ReaderSelection, storedShapes, valueColumns } from './log.js';
import { exactValue, TableVariants, type Value, writeImage } from './values.js';

/** The number, shape and operation come before an entry's values. */
const VALUES_AT = 3;
/** Bounds the time for which a page holds a lock, also when few of its entries are selected. */
const PAGE_ENTRIES = 4096;

/** Turns log entries into changes, for the shapes that the log had when it was made. */
export class LogReader {
  readonly #tables = new Map<bigint, TableVariants>();
  readonly #entries: Statement<[number, number], Value[]>;

  constructor(database: Connection, { schema, tables }: ReaderSelection) {
    for (const { id, definition } of storedShapes(database)) {
      const table = tableOf(schema, JSON.parse(definition));
      if (selects(tables, table)) this.#tables.set(BigInt(id), new TableVariants(table));
    }
    const columns = ['seq', 'shape', 'operation', ...valueColumns(logWidth(database)).map(exactValue)];
    this.#entries = database
      .prepare<[number, number], Value[]>(
        `SELECT ${columns} FROM ${LOG} WHERE seq > ? AND seq <= ? ORDER BY seq`,
      )
      .raw()
      .safeIntegers();
  }

  /** Writes entries after `after`, up to `through` or a full batch. Returns the number of the last one. */
  readPage(writer: ChangeWriter, after: number, through: number): number {
    let before: Value[] = [];
    for (const entry of this.#entries.iterate(after, through)) {
      const operation = Number(entry[2]);
      if (operation === BEFORE_IMAGE) {
        before = entry;
        continue;
      }
      const variants = this.#tables.get(entry[1] as bigint);
      if (variants) writeChange(writer, variants, operation as Operation, before, entry);
      const seq = Number(entry[0]);
      if (writer.full || seq - after >= PAGE_ENTRIES) return seq;
    }
    return through;
  }
}

function writeChange(
  writer: ChangeWriter,
  variants: TableVariants,
  operation: Operation,
  before: Value[],
  entry: Value[],
): void {
  const isSingle = operation === INSERT || operation === DELETE;
  const images = operation === TRUNCATE ? [] : isSingle ? [entry] : [before, entry];
  const table = variants.fitting(images, VALUES_AT);
  writer.startRow(operation, table);
  images.forEach((image, index) => {
    writeImage(writer, table, image, VALUES_AT);
    if (index === 0 && operation !== INSERT) writer.endBeforeImage();
  });
  writer.endRow();
}
