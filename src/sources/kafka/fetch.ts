import type { BrokerConnection } from '../../kafka/broker-connection.js';
import { check } from '../../kafka/broker-error.js';
import { READ_COMMITTED } from '../../kafka/cluster.js';
import type { AbortedTransaction } from '../../kafka/record-set.js';
import { Request } from './flexible.js';
import type { Partition } from './topics.js';

const FETCH = 1;
/** The first that names topics by id, so that an offset is never read from a namesake. */
const FETCH_VERSION = 13;
const NONE = -1;

export interface Place {
  readonly partition: Partition;
  readonly offset: number;
}

export interface Fetched {
  readonly errorCode: number;
  /** The offset after the last message. */
  readonly end: number;
  /** Where the oldest open transaction starts, or else `end`. Only what lies before it is read. */
  readonly stableEnd: number;
  readonly aborted: readonly AbortedTransaction[];
  /** Record batches. The last may be cut short. */
  readonly records: Buffer;
}

/** One answer for each place, in order. It waits until one has messages, or for `waitMs`. */
export async function fetchFrom(
  broker: BrokerConnection,
  places: readonly Place[],
  maxBytes: number,
  waitMs: number,
): Promise<Fetched[]> {
  const request = new Request();
  // As a consumer, for at least a byte.
  request.int32(NONE, waitMs, 1, maxBytes);
  request.appendByte(READ_COMMITTED);
  // Without a fetch session.
  request.int32(0, NONE);
  request.structs(places, ({ partition, offset }) => {
    request.id(partition.topic.id);
    request.structs([partition], ({ index }) => {
      request.int32(index, NONE);
      request.int64(offset);
      request.int32(NONE);
      request.int64(NONE);
      request.int32(maxBytes);
    });
  });
  // No forgotten topics, and no rack.
  request.length(0);
  request.length(0);

  const answer = await request.send(broker, FETCH, FETCH_VERSION);
  answer.forward(4);
  check(answer.readInt16(), 'fetch messages');
  answer.forward(4);
  const found = new Map<string, Fetched>();
  answer.structs(() => {
    const id = answer.id();
    answer.structs(() => {
      const [index, errorCode] = [answer.readInt32(), answer.readInt16()];
      const [end, stableEnd] = [answer.int64(), answer.int64(), answer.int64()];
      const aborted = answer.structs(() => ({ producerId: answer.int64(), firstOffset: answer.int64() }));
      answer.forward(4);
      found.set(id + index, { errorCode, end, stableEnd, aborted, records: answer.bytes() });
    });
  });
  // A broker that throttles the client leaves the partitions out.
  const nothing = { errorCode: 0, end: NONE, stableEnd: NONE, aborted: [], records: Buffer.alloc(0) };
  return places.map(({ partition }) => found.get(partition.topic.id + partition.index) ?? nothing);
}
