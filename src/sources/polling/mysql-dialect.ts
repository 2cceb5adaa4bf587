import mysql, { type FieldPacket } from 'mysql2';
import { INSERT } from '../../change/batch.js';
import { doubleText, floatText } from '../../change/spelling.js';
import type { Column, Table } from '../../change/table.js';
import type { ServerLogin } from '../../params/config.js';
import { describeTable } from '../mysql/server/catalog.js';
import { quoteName, Session } from '../mysql/server/session.js';
import { describeColumn } from '../mysql/values/column-types.js';
import { CHUNK_BYTES, type Dialect, type Reading, type Row, sizeOf } from './dialect.js';

const { Types } = mysql;
const NOT_NULL_FLAG = 1;
const UNSIGNED_FLAG = 32;
const BINARY_CHARSET = 63;
const NATIVE_TYPES = new Map([
  [Types.TINY, 'tinyint'],
  [Types.SHORT, 'smallint'],
  [Types.INT24, 'mediumint'],
  [Types.LONG, 'int'],
  [Types.LONGLONG, 'bigint'],
  [Types.YEAR, 'year'],
  [Types.NEWDECIMAL, 'decimal'],
  [Types.FLOAT, 'float'],
  [Types.DOUBLE, 'double'],
  [Types.BIT, 'bit'],
  [Types.DATE, 'date'],
  [Types.TIME, 'time'],
  [Types.DATETIME, 'datetime'],
  [Types.TIMESTAMP, 'timestamp'],
  [Types.JSON, 'json'],
]);

/** A query's columns are in no catalog, so the header of its result describes them. */
function columnOf({
  name,
  columnType = 0,
  columnLength = 0,
  characterSet,
  decimals,
  flags,
}: FieldPacket): Column {
  const nativeType =
    NATIVE_TYPES.get(columnType) ?? (characterSet === BINARY_CHARSET ? 'varbinary' : 'varchar');
  const unsigned = /int|decimal/.test(nativeType) && (Number(flags) & UNSIGNED_FLAG) !== 0;
  // A decimal's length counts its sign and its point.
  const digits = columnLength - Number(!unsigned) - Number(decimals > 0);
  return describeColumn({
    name,
    nativeType,
    nullable: (Number(flags) & NOT_NULL_FLAG) === 0,
    unsigned,
    size: nativeType === 'decimal' ? digits : nativeType === 'bit' ? columnLength : undefined,
    scale: /time|decimal/.test(nativeType) ? decimals : undefined,
  });
}

/** As text, the server rounds floats, pads ZEROFILL numbers and packs bits. */
function exactly({ name, type, size }: Column): string {
  const column = quoteName(name);
  if (type === 'float' || type === 'double') return `${column} * 1e0`;
  if (type === 'integer' || type === 'decimal') return `${column} + 0`;
  return type === 'bits' ? `LPAD(BIN(${column}), ${size}, '0')` : column;
}

function readingOf(table: Table): Reading {
  const { columns } = table;
  return {
    table,
    selectList: columns.map(exactly),
    write(writer, row) {
      writer.startRow(INSERT, table);
      for (let index = 0; index < columns.length; index++) {
        const value = row[index] as Buffer | null;
        const { type } = columns[index];
        if (value === null) writer.nullCell();
        else if (type === 'float') writer.textCell(floatText(Math.fround(Number(value.toString()))));
        else if (type === 'double') writer.textCell(doubleText(Number(value.toString())));
        else {
          const cell = writer.openCell();
          writer.append(value);
          writer.closeCell(cell);
        }
      }
      writer.endRow();
    },
  };
}

export async function openMysql(login: ServerLogin, signal: AbortSignal): Promise<Dialect> {
  const session = await Session.open(login, signal);
  try {
    // The server waits for us while the trail is slow.
    await session.query(`SET time_zone = '+00:00', net_write_timeout = 86400, wait_timeout = 2147483`);
    await session.query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY');
    if (login.database) await session.query(`USE ${quoteName(login.database)}`);
  } catch (error) {
    session.close();
    throw error;
  }
  return {
    engine: 'mysql',
    enforcesTypes: true,
    timestampOf: ({ name, type }) => (type.startsWith('timestamp') ? quoteName(name) : undefined),
    close: () => session.close(),

    async relations() {
      const rows = await session.query(
        `SELECT TABLE_SCHEMA AS owner, TABLE_NAME AS name, TABLE_TYPE AS kind FROM information_schema.TABLES
         WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') ORDER BY 1, 2`,
      );
      return rows.map(({ owner, name, kind }) => ({ schema: owner, name, isView: kind === 'VIEW' }));
    },

    async describe({ schema, name }, from, isQuery) {
      if (isQuery) {
        const fields = await session.fields(`SELECT * FROM ${from} LIMIT 0`);
        return readingOf({ schema, name, columns: fields.map(columnOf), key: [] });
      }
      const definition = await describeTable(session, { schema, name });
      return definition && readingOf(definition.table);
    },

    async clock() {
      const [{ seconds, ahead }] = await session.query(
        `SELECT UNIX_TIMESTAMP(NOW(6)) AS seconds,
           TIMESTAMPDIFF(SECOND, NOW(), CONVERT_TZ(NOW(), '+00:00', @@global.time_zone)) AS ahead`,
      );
      return { nowMs: Number(seconds) * 1000, offsetMs: Number(ahead) * 1000 };
    },

    async *rows(sql) {
      let chunk: Row[] = [];
      let bytes = 0;
      for await (const row of session.stream(sql)) {
        chunk.push(row);
        bytes += sizeOf(row);
        if (bytes < CHUNK_BYTES) continue;
        yield chunk;
        chunk = [];
        bytes = 0;
      }
      yield chunk;
    },
  };
}
