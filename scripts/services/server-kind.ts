import { join } from 'node:path';
import type { Launch } from './processes.js';

export interface ServerOptions {
  version?: string;
  /** Server settings by their own names, over our defaults: `{ binlog_row_image: 'MINIMAL' }`. */
  settings?: Record<string, string | number>;
  /** Further arguments: for the database server, or for the JVM of a Java server. */
  args?: string[];
  /** For Kafka's storage tool, such as `--add-scram`. */
  formatArgs?: string[];
}

export interface PreparedServer {
  url: string;
  socketPath?: string;
  /** Holds the client programs that come with the server. */
  binDir?: string;
  command: Launch;
  isReady(): Promise<boolean>;
}

export interface ServerKind {
  /** Asks for a clean shutdown that does not wait for clients; SIGTERM by default. */
  stopSignal?: NodeJS.Signals;
  /** The quickest end that leaks nothing, for when the data is not wanted; SIGKILL by default. */
  discardSignal?: NodeJS.Signals;
  /** Installs the server if need be, and fills `dir` with its data and settings. */
  prepare(dir: string, port: number, options: ServerOptions): Promise<PreparedServer>;
}

export function succeeds(attempt: Promise<unknown>): Promise<boolean> {
  return attempt.then(
    () => true,
    () => false,
  );
}

export function answersOk(url: string): Promise<boolean> {
  return fetch(url).then(
    ({ ok }) => ok,
    () => false,
  );
}

export function logPathIn(dir: string): string {
  return join(dir, 'server.log');
}
