import { type Cluster, LATEST, READ_COMMITTED } from '../../kafka/cluster.js';
import { matchesName } from '../../params/name-pattern.js';
import { Request } from './flexible.js';

const METADATA = 3;
const METADATA_VERSION = 10;

export interface Topic {
  readonly name: string;
  /** A topic that is deleted and created again has another. */
  readonly id: string;
  readonly partitionCount: number;
}

export interface Partition {
  readonly topic: Topic;
  readonly index: number;
}

export function partitionName({ topic, index }: Partition): string {
  return `${topic.name}:${index}`;
}

export function partitionsOf(topic: Topic): Partition[] {
  return Array.from({ length: topic.partitionCount }, (_, index) => ({ topic, index }));
}

/** Topics that start with `_` hold the state of Kafka and its clients, so a wildcard alone does not take them. */
export function matchesTopic(pattern: string, name: string): boolean {
  return (pattern[0] === '_' || name[0] !== '_') && matchesName({ text: pattern, quoted: true }, name);
}

/** The topics that match, as far as this client may see them, by name. */
export async function findTopics(cluster: Cluster, patterns: readonly string[]): Promise<Topic[]> {
  const request = new Request();
  request.length(-1);
  // Create no topic, and list no rights.
  request.append(Buffer.alloc(3));
  const answer = await request.send(await cluster.anyBroker(), METADATA, METADATA_VERSION);
  answer.forward(4);
  // The brokers, then the cluster's id and its controller.
  answer.structs(() => [answer.forward(4), answer.bytes(), answer.forward(4), answer.bytes()]);
  answer.bytes();
  answer.forward(4);
  const topics = answer.structs(() => {
    answer.forward(2);
    const [name, id] = [answer.bytes().toString(), answer.id()];
    answer.forward(1);
    const partitions = answer.structs(() => {
      answer.forward(14);
      for (let list = 0; list < 3; list++) answer.skipInt32s();
    });
    answer.forward(4);
    return { name, id, partitionCount: partitions.length };
  });
  return topics
    .filter(({ name, partitionCount }) => partitionCount > 0 && patterns.some((p) => matchesTopic(p, name)))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The first offset at or after a time, `EARLIEST` or `LATEST`. */
export async function offsetAt(cluster: Cluster, partition: Partition, timeMs: number): Promise<number> {
  const { topic, index } = partition;
  const ask = (timestamp: number): Promise<number> =>
    cluster.retry(() => cluster.offsetAt(topic.name, index, timestamp, READ_COMMITTED));
  if (timeMs < 0) return ask(timeMs);
  // The end first, so that a message which arrives between the two questions is not passed over.
  const end = await ask(LATEST);
  const found = await ask(Math.floor(timeMs));
  return found < 0 ? end : found;
}
