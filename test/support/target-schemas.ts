// Sessions on each kind of database target, for tests of its tables.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { createConnection } from 'mysql2/promise';
import pg from 'pg';
import { quoteName, quoteTable } from '../../src/change/quoting.js';
import { scratchDirectory } from './scratch.js';
import { sharedServer } from './servers.js';

export const ENGINES = ['postgres', 'mysql', 'mariadb', 'sqlite'];

async function connect(t, engine, url) {
  if (engine === 'sqlite') {
    const database = new Database(url.slice('sqlite:'.length), { timeout: 30_000 }).defaultSafeIntegers();
    database.pragma('journal_mode = WAL');
    t.after(() => database.close());
    return async (sql) => {
      // Reading makes the connection notice the DDL of others.
      database.exec('SELECT 1 FROM sqlite_schema');
      const statement = database.prepare(sql);
      return statement.reader ? statement.all() : statement.run() && [];
    };
  }
  if (engine === 'postgres') {
    const client = new pg.Client({ connectionString: url, types: { getTypeParser: () => (text) => text } });
    await client.on('error', () => {}).connect();
    t.after(() => client.end());
    await client.query("SET TimeZone = 'UTC'; SET IntervalStyle = 'iso_8601'");
    return async (sql) => [await client.query(sql)].flat().at(-1).rows;
  }
  const connection = await createConnection({ uri: url, typeCast: (field) => field.string('utf8') });
  t.after(() => connection.destroy());
  await connection.query("SET NAMES utf8mb4, time_zone = '+00:00'");
  return async (sql) => (await connection.query(sql))[0];
}

/** A schema name of its own on the shared server, or a SQLite file. PostgreSQL gets a database of its own too. */
export async function placeOn(t, engine) {
  const unique = `s${randomBytes(5).toString('hex')}`;
  const schema = engine === 'sqlite' ? 'main' : unique;
  let url =
    engine === 'sqlite' ? `sqlite:${join(scratchDirectory(), 'place.db')}` : await sharedServer(engine);
  if (engine !== 'sqlite') {
    await (await connect(t, engine, url))(`CREATE DATABASE ${unique}`);
    url = Object.assign(new URL(url), { pathname: `/${unique}` }).href;
  }
  const query = await connect(t, engine, url);
  if (engine === 'postgres') await query(`CREATE SCHEMA ${schema}; SET search_path = ${schema}, public`);
  const table = (name) => quoteTable(engine, { schema, name });
  return {
    engine,
    url,
    schema,
    query,
    table,
    session: async () => ({ engine, query: await connect(t, engine, url) }),
    /** As text, in the order of the first column. */
    async rows(name, columns) {
      const list = columns ? columns.map((column) => quoteName(engine, column)) : '*';
      const rows = await query(`SELECT ${list} FROM ${table(name)} ORDER BY 1`);
      return rows.map((row) =>
        Object.fromEntries(
          Object.entries(row).map(([key, value]) => [key, value === null ? null : String(value)]),
        ),
      );
    },
    async tables() {
      const sql =
        engine === 'sqlite'
          ? "SELECT name FROM sqlite_schema WHERE type = 'table'"
          : `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = '${schema}'`;
      return (await query(sql))
        .map(({ name }) => name)
        .filter((name) => !/trailgate|^sqlite_/.test(name))
        .sort();
    },
  };
}
