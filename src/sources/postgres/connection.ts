import { readFile } from 'node:fs/promises';
import { Socket, type SocketConstructorOpts } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { quotingOf } from '../../change/quoting.js';
import type { ServerLogin, TlsSettings } from '../../params/config.js';
import { classify, loginRefused } from './errors.js';

const CONNECT_TIMEOUT_MS = 15_000;
const KEEPALIVE_DELAY_MS = 10_000;

/** Whatever the server, database or role has set, values print one way and no timeout cuts us off. */
const SESSION_SETTINGS = {
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'iso_8601',
  TimeZone: 'UTC',
  bytea_output: 'hex',
  extra_float_digits: '3',
  lc_monetary: 'C',
  search_path: 'pg_catalog',
  quote_all_identifiers: 'off',
  // A policy then raises an error, where it would have hidden rows.
  row_security: 'off',
  default_transaction_isolation: 'read committed',
  synchronous_commit: 'local',
  client_min_messages: 'error',
  jit: 'off',
  lock_timeout: '3s',
  statement_timeout: '0',
  transaction_timeout: '0',
  idle_session_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  wal_sender_timeout: '60s',
};

const AS_TEXT = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

export interface ConnectOptions {
  readonly applicationName?: string;
  readonly replication?: boolean;
  /** A query that takes longer counts as a lost connection. */
  readonly queryTimeoutMs?: number;
  /** Closes the connection, and so fails what is under way on it. */
  readonly signal?: AbortSignal;
}

export const { quoteName, quoteTable, quoteText } = quotingOf('postgres');

/** A session with pinned settings. Its queries run in turn, and its errors are faults. */
export class Connection {
  /** Such as 170004. */
  serverVersion = 0;
  /** The fraction digits of `money` in the database's own locale. */
  moneyScale = 0;
  #latest: Promise<unknown> = Promise.resolve();
  readonly #signal: AbortSignal | undefined;

  private constructor(
    readonly client: pg.Client,
    signal: AbortSignal | undefined,
  ) {
    this.#signal = signal;
    signal?.addEventListener('abort', this.close);
    // An idle connection's failure shows in its next query.
    client.on('error', () => {});
  }

  static async open(login: ServerLogin, options: ConnectOptions = {}): Promise<Connection> {
    const encrypted = login.tls.mode !== 'disable' && login.socketPath === undefined;
    try {
      return await Connection.#dial(login, options, encrypted && (await tlsOptions(login.tls))).catch(
        (error: Error) => {
          if (login.tls.mode !== 'prefer' || !error.message.includes('does not support SSL')) throw error;
          return Connection.#dial(login, options, false);
        },
      );
    } catch (error) {
      throw classify(error);
    }
  }

  static async #dial(
    login: ServerLogin,
    options: ConnectOptions,
    ssl: ConnectionOptions | false,
  ): Promise<Connection> {
    options.signal?.throwIfAborted();
    const connection = new Connection(new pg.Client(clientConfig(login, options, ssl)), options.signal);
    try {
      await connection.client.connect();
      await connection.#pinSettings();
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  async query<Row = Record<string, string>>(text: string, values?: unknown[]): Promise<Row[]> {
    return (await this.#inTurn(() => this.client.query(text, values))).rows;
  }

  /** Rows of values as the server prints them. */
  async queryText(text: string): Promise<(string | null)[][]> {
    return (await this.#inTurn(() => this.client.query({ text, rowMode: 'array', types: AS_TEXT }))).rows;
  }

  /** For an exchange that speaks the protocol itself. */
  submit<T>(start: (client: pg.Client) => Promise<T>): Promise<T> {
    return this.#inTurn(() => start(this.client));
  }

  async transaction<T>(work: () => Promise<T>): Promise<T> {
    await this.query('BEGIN');
    try {
      const result = await work();
      await this.query('COMMIT');
      return result;
    } catch (error) {
      await this.query('ROLLBACK').catch(this.close);
      throw error;
    }
  }

  /** Does not wait for the server, which may be gone. */
  readonly close = (): void => {
    this.#signal?.removeEventListener('abort', this.close);
    const { connection } = this.client;
    if (connection.stream.writable) connection.end();
    connection.stream.destroy();
  };

  #inTurn<T>(run: () => Promise<T>): Promise<T> {
    const result = this.#latest.then(run, run).catch((error) => Promise.reject(classify(error)));
    this.#latest = result;
    return result;
  }

  async #pinSettings(): Promise<void> {
    const [server] = await this.query<{ version: number; scale: number }>(
      `SELECT pg_catalog.current_setting('server_version_num')::int AS version,
              pg_catalog.scale(0::money::numeric) AS scale`,
    );
    this.serverVersion = server.version;
    this.moneyScale = server.scale;
    await this.query(
      `SELECT pg_catalog.set_config(key, value, false)
       FROM pg_catalog.json_each_text(${quoteText(JSON.stringify(SESSION_SETTINGS))})
       WHERE pg_catalog.current_setting(key, true) IS NOT NULL`,
    );
  }
}

export async function withConnection<T>(
  login: ServerLogin,
  options: ConnectOptions,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  const connection = await Connection.open(login, options);
  return work(connection).finally(connection.close);
}

function clientConfig(
  login: ServerLogin,
  { applicationName = 'trailgate', replication, queryTimeoutMs }: ConnectOptions,
  ssl: ConnectionOptions | false,
): pg.ClientConfig {
  return {
    host: login.socketPath ?? login.host,
    port: login.port,
    database: login.database,
    user: login.user,
    password: (): string => {
      if (login.password) return login.password;
      throw loginRefused('The server asks for a password, and SOURCEDB gives none.');
    },
    ssl,
    application_name: applicationName,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: queryTimeoutMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEPALIVE_DELAY_MS,
    ...(replication && {
      replication: 'database',
      // With no buffer of its own, a paused socket stops reading at once.
      stream: () => new Socket({ readableHighWaterMark: 1 } as SocketConstructorOpts),
    }),
  };
}

async function tlsOptions({ mode, caFile, certFile, keyFile }: TlsSettings): Promise<ConnectionOptions> {
  const [ca, cert, key] = await Promise.all(
    [caFile, certFile, keyFile].map((file) => (file === undefined ? undefined : readFile(file))),
  );
  return {
    ca,
    cert,
    key,
    rejectUnauthorized: mode === 'verify-ca' || mode === 'verify-full',
    ...(mode === 'verify-ca' && { checkServerIdentity: () => undefined }),
  };
}
