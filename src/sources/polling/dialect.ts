import type { ChangeWriter } from '../../change/change-writer.js';
import type { Engine } from '../../change/quoting.js';
import type { Column, Table, TableName } from '../../change/table.js';

/** The values of a table's columns in the driver's own form, then the row's cursor value if it has one. */
export type Row = readonly (Buffer | string | number | bigint | null)[];

/** A dialect reads about this much before it hands rows on. */
export const CHUNK_BYTES = 256 * 1024;

export interface Relation extends TableName {
  readonly isView: boolean;
}

export interface Reading {
  readonly table: Table;
  /** The SQL that selects each column exactly. */
  readonly selectList: readonly string[];
  /** Writes the row as an insert. */
  write(writer: ChangeWriter, row: Row): void;
}

/** What polling needs of one engine, on one connection. */
export interface Dialect {
  readonly engine: Engine;
  relations(): Promise<Relation[]>;
  /** `from` is the SQL of the table or of its query. Undefined if the table has gone. */
  describe(name: TableName, from: string, isQuery: boolean): Promise<Reading | undefined>;
  /** SQL for a column's value as a timestamp, unless its type holds none. */
  timestampOf(column: Column): string | undefined;
  /** Whether a NOT NULL column is sure to give a cursor value. */
  readonly enforcesTypes: boolean;
  /** The server's time, and how far its own zone is ahead of UTC. */
  clock(): Promise<{ nowMs: number; offsetMs: number }>;
  /** The rows of one consistent read, in chunks. No other call is made until it ends. */
  rows(sql: string): AsyncIterable<readonly Row[]>;
  close(): void;
}

export function sizeOf(row: Row): number {
  let bytes = 0;
  for (const value of row)
    bytes += 16 + (typeof value === 'string' || value instanceof Buffer ? value.length : 0);
  return bytes;
}

/** The first row's values as text. */
export async function firstRow(dialect: Pick<Dialect, 'rows'>, sql: string): Promise<(string | undefined)[]> {
  let first: Row | undefined;
  for await (const chunk of dialect.rows(sql)) first ??= chunk[0];
  return first?.map((value) => value?.toString()) ?? [];
}
