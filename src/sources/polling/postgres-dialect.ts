import { INSERT } from '../../change/batch.js';
import type { Table } from '../../change/table.js';
import type { ServerLogin } from '../../params/config.js';
import { Connection, quoteName } from '../postgres/connection.js';
import { classify, sqlState } from '../postgres/errors.js';
import { TypeCatalog } from '../postgres/types.js';
import { writeValue } from '../postgres/values.js';
import { CHUNK_BYTES, type Dialect, type Relation, sizeOf } from './dialect.js';

const UNDEFINED_TABLE = '42P01';
const MAX_FETCH_ROWS = 1000;

const LIST_RELATIONS = `
  SELECT nspname AS schema, relname AS name, relkind NOT IN ('r', 'p') AS "isView"
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND relpersistence <> 't'
    AND nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2`;

const LIST_CONSTRAINTS = `
  SELECT attname AS name, attnotnull AS "notNull", array_position(conkey, attnum) AS "keyPlace"
  FROM pg_attribute LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY 3`;

export async function openPostgres(login: ServerLogin, signal: AbortSignal): Promise<Dialect> {
  const connection = await Connection.open(login, { signal });
  // A user's query names its tables as it would in any other session.
  await connection.query('RESET search_path; SET default_transaction_read_only = on').catch((error) => {
    connection.close();
    throw error;
  });
  const catalog = new TypeCatalog(connection);
  return {
    engine: 'postgres',
    enforcesTypes: true,
    timestampOf: ({ name, type }) => (type.startsWith('timestamp') ? quoteName(name) : undefined),
    relations: () => connection.query<Relation>(LIST_RELATIONS),
    close: connection.close,

    async describe({ schema, name }, from, isQuery) {
      const result = await connection.client.query(`SELECT * FROM ${from} LIMIT 0`).catch((error) => {
        if (isQuery || sqlState(error) !== UNDEFINED_TABLE) throw classify(error);
      });
      if (!result) return undefined;
      const { fields } = result;
      const types = await catalog.describe(
        fields.map((field) => ({ typeOid: field.dataTypeID, modifier: field.dataTypeModifier })),
      );
      const constraints = isQuery
        ? []
        : await connection.query<{ name: string; notNull: boolean; keyPlace: number | null }>(
            LIST_CONSTRAINTS,
            [fields[0]?.tableID],
          );
      const required = new Set(constraints.filter((column) => column.notNull).map((column) => column.name));
      const names = fields.map((field) => field.name);
      const table: Table = {
        schema,
        name,
        columns: names.map((column, index) => ({
          name: column,
          nullable: !required.has(column),
          ...types[index].traits,
        })),
        key: constraints.filter((column) => column.keyPlace).map((column) => names.indexOf(column.name)),
      };
      return {
        table,
        selectList: names.map(quoteName),
        write(writer, row) {
          writer.startRow(INSERT, table);
          for (let index = 0; index < types.length; index++)
            writeValue(writer, types[index].convert, row[index] as string | null);
          writer.endRow();
        },
      };
    },

    async clock() {
      const [[seconds, ahead]] = await connection.queryText(
        `SELECT extract(epoch FROM now()), extract(epoch FROM (now() AT TIME ZONE reset_val) - localtimestamp)
         FROM pg_settings WHERE name = 'TimeZone'`,
      );
      return { nowMs: Number(seconds) * 1000, offsetMs: Number(ahead) * 1000 };
    },

    async *rows(sql) {
      await connection.query('BEGIN');
      await connection.query(`DECLARE polled NO SCROLL CURSOR FOR ${sql}`);
      // Each fetch is sized by the rows of the one before it.
      for (let count = 4; ; ) {
        const chunk = await connection.queryText(`FETCH ${count} FROM polled`);
        yield chunk;
        if (chunk.length < count) break;
        const bytes = chunk.reduce((sum, row) => sum + sizeOf(row), 1);
        count = Math.min(MAX_FETCH_ROWS, 4 * count, Math.ceil((count * CHUNK_BYTES) / bytes));
      }
      await connection.query('COMMIT');
    },
  };
}
