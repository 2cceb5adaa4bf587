import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import {
  type Connection,
  createConnection,
  type FieldPacket,
  type ResultSetHeader,
  type SslOptions,
} from 'mysql2';
import { Fault } from '../../../change/fault.js';
import { quotingOf } from '../../../change/quoting.js';
import type { ServerLogin } from '../../../params/config.js';
import { isLoopback } from '../../../system/loopback.js';
import { type BorrowedSocket, borrowSocket, dial, statementId } from './driver-seam.js';
import { classify } from './errors.js';

const CONNECT_TIMEOUT_MS = 15_000;
const QUERY_TIMEOUT_MS = 60_000;
/** Undoes the server defaults that would change what a query means or returns. */
const SETUP = `SET NAMES utf8mb4, sql_mode = '', autocommit = 1, sql_big_selects = 1, sql_quote_show_create = 1,
  sql_select_limit = 18446744073709551615, lock_wait_timeout = 30
  /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */`;

export type Row = Readonly<Record<string, string>>;

async function tlsOptions({ tls, socketPath }: ServerLogin): Promise<SslOptions | undefined> {
  if (tls.mode === 'disable' || (tls.mode === 'prefer' && socketPath)) return undefined;
  const read = async (file?: string): Promise<Buffer | undefined> => {
    return file === undefined
      ? undefined
      : readFile(file).catch(({ message }) => {
          throw new Fault('MYSQL_TLS', message, 'Check the TLS files that SOURCEDB names.');
        });
  };
  return {
    ca: await read(tls.caFile),
    cert: await read(tls.certFile),
    key: await read(tls.keyFile),
    rejectUnauthorized: tls.mode.startsWith('verify'),
    verifyIdentity: tls.mode === 'verify-full',
  };
}

/** One connection. It throws only faults, and ends at once when its signal aborts. */
export class Session {
  readonly #socket: Socket;
  readonly #connection: Connection;
  readonly #signal: AbortSignal | undefined;
  readonly #abort = (): void => void this.#socket.destroy(new Error('The group is stopping.'));

  private constructor(
    readonly login: ServerLogin,
    ssl: SslOptions | undefined,
    signal: AbortSignal | undefined,
    multipleStatements: boolean,
  ) {
    signal?.throwIfAborted();
    const { host, port, socketPath, user, password } = login;
    this.#socket = dial(login);
    this.#connection = createConnection({
      stream: this.#socket,
      host,
      port,
      // The server trusts its socket, and there expects the password as it is.
      socketPath,
      user,
      password,
      ssl,
      // Without TLS, the password is encrypted for a key that whoever answers supplies.
      allowPublicKeyRetrieval: login.tls.mode === 'disable' || isLoopback(host),
      connectTimeout: CONNECT_TIMEOUT_MS,
      multipleStatements,
      flags: ['-LOCAL_FILES'],
      typeCast: (field) => field.string('utf8') ?? '',
    });
    // Whatever is waiting on the connection gets the same error.
    this.#connection.on('error', () => {});
    this.#signal = signal;
    signal?.addEventListener('abort', this.#abort);
  }

  /** Only a session that `runsScripts` takes several statements at once. */
  static async open(login: ServerLogin, signal?: AbortSignal, runsScripts = false): Promise<Session> {
    return Session.#connect(login, await tlsOptions(login), signal, runsScripts).catch((error) => {
      const { code } = (error.cause ?? {}) as { code?: string };
      if (code !== 'HANDSHAKE_NO_SSL_SUPPORT' || login.tls.mode !== 'prefer') throw error;
      return Session.#connect(login, undefined, signal, runsScripts);
    });
  }

  static async #connect(
    login: ServerLogin,
    ssl: SslOptions | undefined,
    signal: AbortSignal | undefined,
    runsScripts: boolean,
  ): Promise<Session> {
    const session = new Session(login, ssl, signal, runsScripts);
    try {
      await session.query(SETUP);
      // A grant may have come with a role that is not among the user's default ones.
      await session.query('/*!80000 SET ROLE ALL */');
      return session;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  static async use<T>(
    login: ServerLogin,
    signal: AbortSignal | undefined,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    const session = await Session.open(login, signal);
    return work(session).finally(() => session.close());
  }

  /** Every value comes back as text, and NULL as the empty text. */
  query(sql: string, values: unknown[] = []): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      this.#connection.query({ sql, values, timeout: QUERY_TIMEOUT_MS }, (error, rows) => {
        if (error) reject(classify(error, this.login));
        else resolve(rows as Row[]);
      });
    });
  }

  /** Runs two or more statements in one round trip, and gives the rows of each. */
  async script(statements: readonly string[]): Promise<Row[][]> {
    return (await this.query(statements.join(';\n'))) as unknown as Row[][];
  }

  /** Runs statements that change rows, however long they take, and gives the server's answer to each. */
  change(sql: string): Promise<ResultSetHeader[]> {
    return new Promise((resolve, reject) => {
      this.#connection.query<ResultSetHeader>(sql, (error, answers) => {
        if (error) reject(classify(error, this.login));
        else resolve([answers].flat());
      });
    });
  }

  prepare(sql: string): Promise<{ id: number; close(): void }> {
    const connection = this.#connection;
    return new Promise((resolve, reject) => {
      connection.prepare(sql, (error, statement) => {
        if (error) reject(classify(error, this.login));
        else resolve({ id: statementId(statement), close: () => void connection.unprepare(sql) });
      });
    });
  }

  fields(sql: string): Promise<FieldPacket[]> {
    return new Promise((resolve, reject) => {
      this.#connection.query({ sql, timeout: QUERY_TIMEOUT_MS }, (error, _, fields) => {
        if (error) reject(classify(error, this.login));
        else resolve(fields);
      });
    });
  }

  /** Rows of raw values. The server is held back while they are not taken. */
  async *stream(sql: string): AsyncGenerator<(Buffer | null)[]> {
    const query = this.#connection.query({ sql, rowsAsArray: true, typeCast: (field) => field.buffer() });
    const rows = query.stream({ highWaterMark: 16 });
    // A query without a callback is not told of a lost connection.
    const fail = (error: Error): void => void rows.destroy(error);
    this.#connection.on('error', fail);
    try {
      yield* rows;
    } catch (error) {
      throw classify(error, this.login);
    } finally {
      this.#connection.off('error', fail);
    }
  }

  /** No query can follow until the socket is given back. */
  borrowSocket(command: Buffer): BorrowedSocket {
    return borrowSocket(this.#connection, command);
  }

  close(): void {
    this.#signal?.removeEventListener('abort', this.#abort);
    // Saying goodbye keeps the server from logging an aborted connection.
    this.#connection.end(() => {});
    setImmediate(() => this.#socket.destroy());
  }
}

export const { quoteName, quoteTable } = quotingOf('mysql');
