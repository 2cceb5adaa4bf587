// What the replicat needs of an engine.
import { Fault, PassingFault, toFault } from '../../change/fault.js';
import type { Engine } from '../../change/quoting.js';
import type { ApplySettings, DatabaseLogin } from '../../params/config.js';
import type { SqlSession } from './schema/session.js';
import type { Statement, StatementWriter } from './statement-writer.js';

export interface Database extends SqlSession {
  readonly engine: Engine;
  readonly writer: StatementWriter;
  /** Starts a transaction. */
  readonly begin: string;
  /** The session's triggers and foreign keys are off. Otherwise those of the tables take effect. */
  readonly suppresses: { readonly triggers: boolean; readonly foreignKeys: boolean };
  /** Runs statements in order, and gives the rows that each matched. A row's own error is a `Rejection`. */
  run(statements: readonly Statement[]): Promise<number[]>;
  /** A session for the catalog and for DDL: this one, where DDL is part of a transaction. */
  schemaSession(): Promise<SqlSession>;
  /** Ends the session that holds the lock of this name, if there is one. */
  evict(lock: string): Promise<void>;
  /** Takes the lock for as long as the session lasts. False if it is held. */
  tryLock(lock: string): Promise<boolean>;
  close(): void;
}

export interface DatabaseRequest extends Pick<ApplySettings, 'firesTriggers'> {
  readonly signal?: AbortSignal;
  /** A SQLite file that is missing is not created. */
  readonly onlyReads?: boolean;
}

/** The target cannot take a change as it is. The message completes "it failed, because", and holds no value. */
export class Rejection extends Error {
  constructor(
    readonly kind: 'missing' | 'duplicate' | 'value' | 'other',
    message: string,
    /** The server's error number or SQLSTATE, or both. */
    readonly codes: readonly string[] = [],
  ) {
    super(message);
  }
}

/** Connections are the sources', and so is the wording of their faults. */
export function asTargetFault(error: unknown): Fault {
  if (error instanceof Rejection) {
    const message = `The commit failed, because ${error.message}.`;
    return new Fault('TARGET_ROW_REFUSED', message, "Check the target's deferred constraints.");
  }
  const fault = toFault(error);
  const { code, message, remedy, cause } = fault;
  if (!(message + remedy).includes('SOURCEDB')) return fault;
  const reworded = (text: string): string => text.replaceAll('SOURCEDB', 'TARGETDB');
  const Kind = fault instanceof PassingFault ? PassingFault : Fault;
  return new Kind(code, reworded(message), reworded(remedy), { cause });
}

/** Another session has altered a table since its definition was read. The next attempt reads it anew. */
export function tableChanged(cause: string): PassingFault {
  const message = `A target table is no longer as it was when the replicat read its definition. ${cause}`;
  return new PassingFault('TARGET_ALTERED', message, 'If this lasts, check the table and its triggers.');
}

export async function openDatabase(login: DatabaseLogin, request: DatabaseRequest = {}): Promise<Database> {
  try {
    if (login.engine === 'sqlite')
      return await (await import('./engines/sqlite.js')).openSqlite(login, request);
    if (login.engine === 'mysql') return await (await import('./engines/mysql.js')).openMysql(login, request);
    return await (await import('./engines/postgres.js')).openPostgres(login, request);
  } catch (error) {
    throw asTargetFault(error);
  }
}
