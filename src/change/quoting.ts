// Names and text in SQL, for every source and target.
import type { TableName } from './table.js';

export type Engine = 'postgres' | 'mysql' | 'mariadb' | 'sqlite';

export function isMysql(engine: Engine): boolean {
  return engine === 'mysql' || engine === 'mariadb';
}

export function quoteName(engine: Engine, name: string): string {
  const quote = isMysql(engine) ? '`' : '"';
  return quote + name.replaceAll(quote, quote + quote) + quote;
}

/** SQLite has no schemas, so there the name stands alone. */
export function quoteTable(engine: Engine, { schema, name }: TableName): string {
  return engine === 'sqlite'
    ? quoteName(engine, name)
    : `${quoteName(engine, schema)}.${quoteName(engine, name)}`;
}

/** A literal that means the same under every setting of the server. */
export function quoteText(engine: Engine, text: string): string {
  if (isMysql(engine)) {
    return /^[\w .:+-]*$/.test(text) ? `'${text}'` : `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
  }
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return engine === 'postgres' && text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

export interface Quoting {
  quoteName(name: string): string;
  quoteTable(table: TableName): string;
  quoteText(text: string): string;
}

/** For code that speaks to one engine only. */
export function quotingOf(engine: Engine): Quoting {
  return {
    quoteName: (name) => quoteName(engine, name),
    quoteTable: (table) => quoteTable(engine, table),
    quoteText: (text) => quoteText(engine, text),
  };
}
