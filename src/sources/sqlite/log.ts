// The tables that Trailgate keeps in a captured database; docs/sqlite.md describes them.
import { Fault } from '../../change/fault.js';
import type { TableSelection } from '../../params/config.js';
import type { Connection } from './connection.js';

export const LOG = '_trailgate_log';
export const SHAPES = '_trailgate_shapes';
export const READERS = '_trailgate_readers';
export const CONFLICTS = '_trailgate_conflicts';

/** The operation of an entry that holds the before image of the update in the next entry. */
export const BEFORE_IMAGE = 0;
/** Milliseconds since 1970, in a form that old SQLite libraries know. It is constant within a statement. */
export const NOW_MS = `CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER)`;
const TRIM_ENTRIES = 10_000;

/** A log entry. Its time tells it from the entry of that number in another copy of the database. */
export interface LogPosition {
  readonly seq: number;
  readonly timeMs: number;
}

export interface ReaderSelection {
  readonly schema: string;
  readonly tables: TableSelection;
}

export interface StoredShape {
  readonly id: number;
  readonly name: string;
  /** A `Shape` in JSON. */
  readonly definition: string;
}

export function formatPosition({ seq, timeMs }: LogPosition): string {
  return `${seq}@${timeMs}`;
}

export function parsePosition(text: string): LogPosition {
  const [seq, timeMs] = text.split('@').map(Number);
  return { seq, timeMs };
}

export function valueColumns(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `v${index}`);
}

export function hasLog(database: Connection): boolean {
  return database.prepare('SELECT 1 FROM pragma_table_info(?)').get(LOG) !== undefined;
}

/** Oldest first. */
export function storedShapes(database: Connection): StoredShape[] {
  return database.prepare<[], StoredShape>(`SELECT * FROM ${SHAPES} ORDER BY id`).all();
}

export function logWidth(database: Connection): number {
  return database
    .prepare(`SELECT count(*) FROM pragma_table_info(?) WHERE name GLOB 'v*'`)
    .pluck()
    .get(LOG) as number;
}

/** The log is never empty, so its numbers are never used twice and every position has an entry. */
export function createLog(database: Connection): void {
  if (hasLog(database)) return;
  database.exec(`
    CREATE TABLE ${LOG} (seq INTEGER PRIMARY KEY, shape INTEGER, operation INTEGER, time_ms INTEGER);
    CREATE TABLE ${CONFLICTS} (shape INTEGER, time_ms INTEGER, row_id INTEGER);
    CREATE TABLE ${SHAPES} (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, definition TEXT);
    CREATE TABLE ${READERS} (name TEXT PRIMARY KEY, seq INTEGER, selection TEXT);
    INSERT INTO ${LOG} (shape, operation, time_ms) VALUES (0, 0, ${NOW_MS})`);
}

/** The value columns have no type, so SQLite stores what it is given unchanged. */
export function widenLog(database: Connection, width: number): void {
  for (const column of valueColumns(width).slice(logWidth(database))) {
    for (const table of [LOG, CONFLICTS]) database.exec(`ALTER TABLE ${table} ADD COLUMN ${column}`);
  }
}

export function dropLog(database: Connection): void {
  for (const table of [LOG, CONFLICTS, SHAPES, READERS]) database.exec(`DROP TABLE ${table}`);
}

export function positionLost(database: Connection, group: string): Fault {
  return new Fault(
    'SQLITE_POSITION_LOST',
    `The log in ${database.name} does not hold the extract's position: the file was replaced or restored, or its log was removed.`,
    `Put the right file back; or run ALTER EXTRACT ${group}, BEGIN SNAPSHOT to load the tables again.`,
  );
}

export function holdsPosition(database: Connection, { seq, timeMs }: LogPosition): boolean {
  return (
    hasLog(database) &&
    database.prepare(`SELECT time_ms FROM ${LOG} WHERE seq = ?`).pluck().get(seq) === timeMs
  );
}

/** The last entry, or the last from before a moment. */
export function lastPosition(
  database: Connection,
  beforeMs = Number.MAX_SAFE_INTEGER,
): LogPosition | undefined {
  return database
    .prepare<[number], LogPosition>(
      `SELECT seq, time_ms AS timeMs FROM ${LOG} WHERE time_ms < ? ORDER BY seq DESC LIMIT 1`,
    )
    .get(beforeMs);
}

export function registerReader(
  database: Connection,
  name: string,
  seq: number,
  selection: ReaderSelection,
): void {
  // Expressions stay out of the database: they may hold a key, or a value from the environment.
  const text = JSON.stringify(selection, (key, value) =>
    ['columnMap', 'filters', 'tokens'].includes(key) ? undefined : value,
  );
  database.prepare(`REPLACE INTO ${READERS} VALUES (?, ?, ?)`).run(name, seq, text);
}

export function readerSelections(database: Connection): ReaderSelection[] {
  return database
    .prepare<[], string>(`SELECT selection FROM ${READERS}`)
    .pluck()
    .all()
    .map((text) => JSON.parse(text));
}

/** Deletes some of the entries that every reader has passed. False if more are left to delete. */
export function trimLog(database: Connection): boolean {
  const trim = `DELETE FROM ${LOG}
    WHERE seq < min((SELECT min(seq) FROM ${READERS}), (SELECT min(seq) FROM ${LOG}) + ${TRIM_ENTRIES})`;
  return database.prepare(trim).run().changes < TRIM_ENTRIES;
}
