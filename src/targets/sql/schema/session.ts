import type { Engine } from '../../../change/quoting.js';

export interface SqlSession {
  readonly engine: Engine;
  /** Runs one statement. Callers select only text, and never tell NULL from the empty text. */
  query(sql: string): Promise<readonly Readonly<Record<string, unknown>>[]>;
}

export async function hasRows(session: SqlSession, from: string): Promise<boolean> {
  return (await session.query(`SELECT 1 FROM ${from} LIMIT 1`)).length > 0;
}

export async function queryTexts(session: SqlSession, sql: string): Promise<Record<string, string>[]> {
  const rows = await session.query(sql);
  return rows.map((row) =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, String(value ?? '')])),
  );
}
