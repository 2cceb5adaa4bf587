import { setImmediate as nextTurn } from 'node:timers/promises';
import { INSERT } from '../../change/batch.js';
import type { ChangeWriter } from '../../change/change-writer.js';
import type { Table, TableName } from '../../change/table.js';
import type { SourceRequest } from '../source.js';
import type { DescribedTable, ListedTable, PlainTableReader, TableScan } from '../table-reader.js';
import { type Shape, schemaName, selectedShapes, shapeOf, tableOf } from './catalog.js';
import { type Connection, quoteName, whenUnlocked } from './connection.js';
import { valueColumns } from './log.js';
import { exactValue, TableVariants, type Value, writeImage } from './values.js';

const COPY = 'temp._trailgate_copy';

export function writeInsert(rows: ChangeWriter, variants: TableVariants, values: Value[]): void {
  const table = variants.fitting([values], 0);
  rows.startRow(INSERT, table);
  writeImage(rows, table, values, 0);
  rows.endRow();
}

export function selectSql({ name, columns }: Table): string {
  return `SELECT ${columns.map((column) => exactValue(quoteName(column.name)))} FROM main.${quoteName(name)}`;
}

/** Reads whole tables. It needs neither triggers nor a log. */
export class SqliteTableScanner implements PlainTableReader {
  #open: Iterator<Value[]> | undefined;

  constructor(
    protected readonly database: Connection,
    private readonly request: SourceRequest,
  ) {}

  async listTables(): Promise<ListedTable[]> {
    const { tables } = this.request;
    const schema = schemaName(this.database.name, tables);
    const listed: ListedTable[] = [];
    for (const { name } of await this.read(() => selectedShapes(this.database, tables))) {
      const estimatedRows = await this.read(() => (this.#exists(name) ? this.#count(name) : 0));
      listed.push({ schema, name, estimatedRows });
      await nextTurn();
    }
    return listed;
  }

  describe({ schema, name }: TableName): Promise<DescribedTable | undefined> {
    return this.read(() => {
      if (!this.#exists(name)) return undefined;
      return { table: tableOf(schema, shapeOf(this.database, name)), estimatedRows: this.#count(name) };
    });
  }

  scan(table: Table): Promise<TableScan | undefined> {
    return this.scanAt(table, () => undefined);
  }

  async close(): Promise<void> {
    this.#open?.return?.();
    this.database.close();
  }

  /** Runs `step` on one state of the database. */
  protected read<T>(step: () => T): Promise<T> {
    return whenUnlocked(this.database.transaction(step), this.request.signal);
  }

  /** Nothing if the table is no longer as described. */
  protected shapeIfUnchanged({ name, columns, key }: Table): Shape | undefined {
    const shape = this.#exists(name) ? shapeOf(this.database, name) : undefined;
    return JSON.stringify([shape?.columns, shape?.key]) === JSON.stringify([columns, key])
      ? shape
      : undefined;
  }

  /** `onSnapshot` runs on the state of the database that the scan will give. */
  protected async scanAt(table: Table, onSnapshot: () => void): Promise<TableScan | undefined> {
    const open = await whenUnlocked(() => {
      this.#endScan();
      this.database.exec('BEGIN');
      if (!this.shapeIfUnchanged(table)) return this.#endScan();
      onSnapshot();
      this.#open = this.database
        .prepare<[], Value[]>(this.#snapshotSql(table))
        .raw()
        .safeIntegers()
        .iterate();
      return this.#open;
    }, this.request.signal);
    if (!open) return undefined;
    const variants = new TableVariants(table);
    return {
      fill: (rows, limit) =>
        whenUnlocked(() => {
          for (let count = 0; count < limit && !rows.full; count++) {
            const { done, value } = open.next();
            if (done) return false;
            writeInsert(rows, variants, value);
          }
          return true;
        }),
      close: () => whenUnlocked(() => this.#endScan()),
    };
  }

  /** Outside WAL mode a reader keeps writers out, so the rows are copied aside and the lock is given up. */
  #snapshotSql(table: Table): string {
    if (this.database.pragma('main.journal_mode', { simple: true }) === 'wal') return selectSql(table);
    this.database.exec(`CREATE TABLE ${COPY} (${valueColumns(table.columns.length)});
      INSERT INTO ${COPY} ${selectSql(table)}; COMMIT`);
    return `SELECT * FROM ${COPY}`;
  }

  #endScan(): undefined {
    this.#open?.return?.();
    this.#open = undefined;
    if (this.database.inTransaction) this.database.exec('ROLLBACK');
    this.database.exec(`DROP TABLE IF EXISTS ${COPY}`);
  }

  #exists(name: string): boolean {
    const sql = `SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?`;
    return this.database.prepare(sql).get(name) !== undefined;
  }

  #count(name: string): number {
    return this.database
      .prepare(`SELECT count(*) FROM main.${quoteName(name)}`)
      .pluck()
      .get() as number;
  }
}
