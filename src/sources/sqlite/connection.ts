import { existsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { Fault, PassingFault } from '../../change/fault.js';
import { quotingOf } from '../../change/quoting.js';

export type Connection = Database.Database;

/** SQLite waits for a lock without letting the event loop run, so it waits briefly and we try again. */
const BLOCKING_WAIT_MS = 20;
const LOCK_PATIENCE_MS = 10_000;

export const { quoteName, quoteText } = quotingOf('sqlite');

export function isBusy(error: unknown): boolean {
  return error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY');
}

function explain(error: unknown): unknown {
  if (!(error instanceof Database.SqliteError) || error.code === 'SQLITE_FULL') return error;
  const remedy = /READONLY|CANTOPEN/.test(error.code)
    ? 'Let the user that runs Trailgate write to the database and to its folder.'
    : 'Check the database with PRAGMA integrity_check, and that SOURCEDB names the right file.';
  return new Fault('SQLITE_ERROR', `SQLite says: ${error.message}.`, remedy, { cause: error });
}

/** Runs `step` as soon as the application's locks let it. */
export async function whenUnlocked<T>(step: () => T, signal?: AbortSignal): Promise<T> {
  const deadlineMs = performance.now() + LOCK_PATIENCE_MS;
  for (;;) {
    try {
      return step();
    } catch (error) {
      if (!isBusy(error)) throw explain(error);
    }
    if (performance.now() > deadlineMs) {
      throw new PassingFault(
        'SQLITE_LOCKED',
        'Another connection keeps the database locked.',
        'End its transaction.',
      );
    }
    await sleep(BLOCKING_WAIT_MS, undefined, { signal });
  }
}

export async function connect(file: string, signal?: AbortSignal): Promise<Connection> {
  if (!existsSync(file))
    throw new Fault('SQLITE_FILE_MISSING', `${file} does not exist.`, 'Correct SOURCEDB.');
  const database = await whenUnlocked(
    () => new Database(file, { fileMustExist: true, timeout: BLOCKING_WAIT_MS }),
  );
  try {
    if ((await whenUnlocked(() => database.pragma('encoding', { simple: true }), signal)) === 'UTF-8')
      return database;
    throw new Fault(
      'SQLITE_ENCODING',
      `${file} stores text as UTF-16.`,
      'Dump it into a new, UTF-8 database.',
    );
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Returns a check that throws once another file has taken this one's place, so that it is opened anew. */
export function guardFile(file: string): () => void {
  const inode = (): bigint | undefined => statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;
  const opened = inode();
  return () => {
    if (inode() === opened) return;
    throw new PassingFault(
      'SQLITE_FILE_REPLACED',
      `${file} was replaced or removed.`,
      'Keep the file in place.',
    );
  };
}
