import type { PrivateServer } from '../scripts/services/private-server.js';
import type { Operation, Row } from './backlog.js';
import type { Broker } from './broker.js';
import type { Shape } from './shapes.js';

/** A database that holds the benchmark's tables. */
export interface BenchSource {
  shape: Shape;
  server: PrivateServer;
  version: string;
  /** With the login and the database. */
  url: string;
  schema: string;
  connector: 'mysql' | 'postgres';
  /** Debezium's settings for this engine; `name` is unique to the connector. */
  connectorSettings(name: string, broker: string): Record<string, string | number>;
  /** Runs the scripts, then the housekeeping that would otherwise fall into someone's drain. */
  load(scripts: Iterable<string>): Promise<void>;
  select(sql: string): Promise<Row[]>;
}

/** What the sides carry to Kafka: the log from where they marked it, or the rows that the table holds. */
export interface Workload {
  isSnapshot: boolean;
  /** Writes the rows, and gives what the result says of them. */
  write(): Promise<object>;
  /** Throws unless the contestant's topic is complete. Gives the mean message size. */
  verify(contestant: Contestant, broker: Broker): Promise<number>;
  /** A further pass, whose figures join the result. */
  afterRace?(broker: Broker, compression: string): Promise<object>;
}

export interface ContestantSetup {
  source: BenchSource;
  broker: string;
  run: number;
  compression: string;
  isSnapshot: boolean;
  /** For Trailgate: handler and producer properties beside the usual ones, or in their place. */
  handler?: Record<string, string>;
  producer?: Record<string, string>;
}

/** One product, set up to carry each table's changes to a topic. */
export interface Contestant {
  topics: string[];
  /** Records where the source's log stands, and stops. For a snapshot, it only sets itself up. */
  markPosition(): Promise<void>;
  /** Starts all but the reading of the log. */
  standBy(): Promise<void>;
  /** Starts reading the log. */
  release(): Promise<void>;
  /** Its processes, by role. Throws if it has failed. */
  processes(): Promise<Record<string, number>>;
  /** Only where a message holds many changes, so that the consumer cannot count them. */
  readonly committedRows?: () => Promise<number>;
  decode(message: string): { operation: Operation; row: Row };
  remove(): Promise<void>;
}
