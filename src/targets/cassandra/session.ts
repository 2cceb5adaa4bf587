import { Client, type ClientOptions, errors, type QueryOptions, types } from 'cassandra-driver';
import { Fault, PassingFault, toFault } from '../../change/fault.js';
import { quotingOf } from '../../change/quoting.js';

const { responseErrorCodes: CODES } = types;
const PASSING_CODES: readonly number[] = [
  CODES.unavailableException,
  CODES.overloaded,
  CODES.isBootstrapping,
  CODES.truncateError,
  CODES.writeTimeout,
  CODES.readTimeout,
];

/** CQL quotes as standard SQL does. */
export const { quoteName: quoted, quoteText: literal } = quotingOf('sqlite');

/** `what` completes "Cassandra refused". */
export function cassandraFault(error: Error, what: string): Fault {
  const cause: Error =
    error instanceof errors.NoHostAvailableError
      ? (Object.values<Error>(error.innerErrors ?? {})[0] ?? error)
      : error;
  const message = `Cassandra refused ${what}: ${cause.message}`;
  const code = cause instanceof errors.ResponseError ? cause.code : undefined;
  if (
    cause instanceof errors.AuthenticationError ||
    code === CODES.badCredentials ||
    code === CODES.unauthorized
  )
    return new Fault('CASSANDRA_DENIED', message, "Check the handler's login and its permissions.");
  if (/certificate|altnames/i.test(cause.message) && code === undefined)
    return new Fault(
      'CASSANDRA_TLS',
      `TLS to Cassandra failed: ${cause.message}`,
      "Check the handler's trustStore.",
    );
  if (cause instanceof errors.ArgumentError || (code !== undefined && !PASSING_CODES.includes(code)))
    return new Fault(
      'CASSANDRA_REFUSED',
      message,
      'Correct the table or the handler, and start the group again.',
    );
  if (!(error instanceof errors.DriverError) && !('isSocketError' in error)) return toFault(error);
  return new PassingFault(
    'CASSANDRA_UNAVAILABLE',
    `Cassandra: ${cause.message}`,
    'Check that enough nodes are up.',
  );
}

export class CassandraSession {
  readonly client: Client;
  readonly #closing = new AbortController();

  constructor(options: ClientOptions, signal: AbortSignal) {
    this.client = new Client(options);
    signal.addEventListener('abort', () => void this.close(), { once: true });
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  async query(cql: string, values: unknown[] = [], options: QueryOptions = {}): Promise<types.Row[]> {
    this.signal.throwIfAborted();
    try {
      return (await this.client.execute(cql, values, { prepare: values.length > 0, ...options })).rows ?? [];
    } catch (error) {
      throw cassandraFault(error as Error, cql.split('(')[0].trim());
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.client.shutdown();
  }
}
