// The parts of kafkajs that are not its public API. package.json pins the version that they fit.
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';

const require = createRequire(import.meta.url);

export interface Encoder {
  readonly buffer: Buffer;
  writeInt16(value: number): Encoder;
  writeInt32(value: number): Encoder;
  writeString(value: string | null): Encoder;
}

export interface Decoder {
  offset: number;
  readInt16(): number;
  readInt32(): number;
  readString(): string | null;
  readBytes(): Buffer | null;
  readUVarInt(): number;
  forward(bytes: number): void;
}

export interface Protocol {
  readonly request: { apiKey: number; apiVersion: number; apiName: string; encode(): Promise<Encoder> };
  readonly response: { decode(payload: Buffer): Promise<{ clientSideThrottleTime?: number }> };
}

interface RequestQueue {
  readonly pending: readonly unknown[];
  push(request: { entry: object; expectResponse: true; sendRequest(): void }): void;
  maybeThrottle(throttleMs?: number): void;
  scheduleCheckPendingRequests(): void;
  destroy(): void;
}

export interface Connection {
  readonly requestQueue: RequestQueue;
  readonly socket: Socket;
  /** Logs in again if the session is about to run out. */
  authenticate(): Promise<void>;
  nextCorrelationId(): number;
}

export interface Broker {
  /** By API key, once connected. */
  readonly versions: Record<number, { minVersion: number; maxVersion: number } | undefined>;
  connect(): Promise<void>;
  lookupRequest(apiKey: number, definition: unknown): (fields: object) => Protocol;
}

export const Encoder: new () => Encoder = require('kafkajs/src/protocol/encoder');
export const Decoder: new (bytes: Buffer) => Decoder = require('kafkajs/src/protocol/decoder');
export const errorCodes: readonly { code: number; type: string }[] =
  require('kafkajs/src/protocol/error').errorCodes;

const KafkaBroker = require('kafkajs/src/broker');
const ConnectionPool = require('kafkajs/src/network/connectionPool');
const apiKeys = require('kafkajs/src/protocol/requests/apiKeys');
const { requests } = require('kafkajs/src/protocol/requests');
const { createLogger, LEVELS } = require('kafkajs/src/loggers');

/** The codecs of a request, in the given version or else the newest that both sides know. */
export function protocolFor(broker: Broker, api: string, fields: object, version?: number): Protocol {
  if (version !== undefined) return requests[api].protocol({ version })(fields);
  return broker.lookupRequest(apiKeys[api], requests[api])(fields);
}

/** A broker, not yet connected, and the one connection of its pool that is used. */
export function createBroker(options: object): { broker: Broker; connection: Connection } {
  const logger = createLogger({ level: LEVELS.NOTHING, logCreator: () => () => {} });
  // kafkajs enforces request timeouts by polling, ten times a second.
  const connectionPool = new ConnectionPool({ ...options, logger, enforceRequestTimeout: false });
  const connection: Connection = connectionPool.pool[0];
  const queue = connection.requestQueue;
  const schedule = queue.scheduleCheckPendingRequests.bind(queue);
  // Left alone, it sets a timer every millisecond for ever, though nothing is pending.
  queue.scheduleCheckPendingRequests = () => {
    if (queue.pending.length > 0) schedule();
  };
  return { broker: new KafkaBroker({ connectionPool, logger }), connection };
}
