import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Table } from '../../change/table.js';
import type { SqliteLogin, TableSelection } from '../../params/config.js';
import { listSelected, schemaName, shapeOf } from '../sqlite/catalog.js';
import { connect, guardFile, quoteName, whenUnlocked } from '../sqlite/connection.js';
import { writeInsert } from '../sqlite/table-scanner.js';
import { columnOf, exactValue, TableVariants, type Value } from '../sqlite/values.js';
import { CHUNK_BYTES, type Dialect, type Reading, type Row, sizeOf } from './dialect.js';

/** SQLite has no timestamp type. This reads ISO text, Julian days, and Unix seconds or milliseconds. */
function asTimestamp(column: string): string {
  const value = `iif(typeof(${column}) <> 'text' AND ${column} >= 1e11, ${column} / 1000.0, ${column})`;
  return `strftime('%Y-%m-%d %H:%M:%f', ${value}, 'auto')`;
}

function readingOf(declared: Table): Reading {
  const variants = new TableVariants(declared);
  return {
    table: declared,
    selectList: declared.columns.map(({ name }) => exactValue(quoteName(name))),
    write: (writer, row) => writeInsert(writer, variants, row as Value[]),
  };
}

function nextChunk(rows: Iterator<Row>): { chunk: Row[]; done: boolean } {
  const chunk: Row[] = [];
  for (let bytes = 0; bytes < CHUNK_BYTES; ) {
    const { value, done } = rows.next();
    if (done) return { chunk, done };
    chunk.push(value);
    bytes += sizeOf(value);
  }
  return { chunk, done: false };
}

export async function openSqlite(
  { file }: SqliteLogin,
  selection: TableSelection,
  signal: AbortSignal,
): Promise<Dialect> {
  const schema = schemaName(file, selection);
  const database = await connect(file, signal);
  const checkFile = guardFile(file);
  database.pragma('query_only = ON');
  const run = <T>(step: () => T): Promise<T> => whenUnlocked(step, signal);
  let open: Iterator<Row> | undefined;
  return {
    engine: 'sqlite',
    enforcesTypes: false,
    timestampOf: ({ name }) => asTimestamp(quoteName(name)),
    clock: async () => ({ nowMs: Date.now(), offsetMs: 0 }),

    relations: () =>
      run(() =>
        listSelected(database, selection)
          .filter(({ type }) => type !== 'shadow')
          .map(({ name, type }) => ({ schema, name, isView: type !== 'table' })),
      ),

    describe: ({ name }, from, isQuery) =>
      run(() => {
        checkFile();
        if (isQuery) {
          const fields = database.prepare(`SELECT * FROM ${from}`).columns();
          return readingOf({
            schema,
            name,
            columns: fields.map((field) => columnOf(field.name, field.type ?? '', true)),
            key: [],
          });
        }
        const { columns, key } = shapeOf(database, name);
        return columns.length > 0 ? readingOf({ schema, name, columns, key }) : undefined;
      }),

    async *rows(sql) {
      // Only the first step waits for a lock; the read then holds it to its end.
      let { chunk, done } = await run(() => {
        open = database.prepare<[], Row>(sql).raw().safeIntegers().iterate();
        return nextChunk(open);
      });
      yield chunk;
      while (!done) {
        await nextTurn(undefined, { signal });
        ({ chunk, done } = await run(() => nextChunk(open as Iterator<Row>)));
        yield chunk;
      }
    },

    close() {
      open?.return?.();
      database.close();
    },
  };
}
