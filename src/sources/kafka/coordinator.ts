import { check } from '../../kafka/broker-error.js';
import type { Address } from '../../kafka/client-settings.js';
import { type Answer, type Cluster, GROUP_COORDINATOR } from '../../kafka/cluster.js';
import type { Partition } from './topics.js';

/** Loading, not available, and no longer the coordinator. */
const COORDINATOR_MOVED = [14, 15, 16];

interface OffsetAnswers<Entry> {
  readonly responses: { partitions: (Answer & Entry)[] }[];
}

/** What goes with an offset in Kafka. It tells any member that the group has delivered from a partition. */
export interface OffsetNote {
  readonly generation: number;
  readonly history: number;
}

export interface NotedOffset {
  readonly partition: Partition;
  readonly offset: number;
  readonly note: OffsetNote;
}

/** The broker that keeps a consumer group. */
export class Coordinator {
  #address: Address | undefined;

  constructor(
    private readonly cluster: Cluster,
    readonly groupId: string,
  ) {}

  /** Follows the coordinator when it moves. The caller checks for other errors. */
  call<T>(api: string, fields: object, codeOf = (answer: T) => (answer as Answer).errorCode): Promise<T> {
    const { cluster, groupId } = this;
    return cluster.retry(async () => {
      this.#address ??= await this.#find();
      const answer = await (await cluster.connectionTo(this.#address)).call<T>(api, { groupId, ...fields });
      if (COORDINATOR_MOVED.includes(codeOf(answer))) {
        this.#address = undefined;
        this.check(codeOf(answer));
      }
      return answer;
    });
  }

  check(errorCode: number): void {
    check(errorCode, `use the consumer group ${this.groupId}`);
  }

  /** Nothing if the offset has expired, or another program stored it. */
  async noteOf({ topic, index }: Partition): Promise<OffsetNote | undefined> {
    const { errorCode, responses } = await this.call<Answer & OffsetAnswers<{ metadata: string | null }>>(
      'OffsetFetch',
      { topics: [{ topic: topic.name, partitions: [{ partition: index }] }] },
    );
    this.check(errorCode);
    const [entry] = responses[0].partitions;
    this.check(entry.errorCode);
    const [, generation, history] = /^trailgate (\d+) (\d+)$/.exec(entry.metadata ?? '') ?? [];
    return history ? { generation: Number(generation), history: Number(history) } : undefined;
  }

  /** False if Kafka refuses them, as it does during a rebalance. */
  async store(member: object, offsets: readonly NotedOffset[]): Promise<boolean> {
    const topics = offsets.map(({ partition, offset, note }) => ({
      topic: partition.topic.name,
      partitions: [
        { partition: partition.index, offset, metadata: `trailgate ${note.generation} ${note.history}` },
      ],
    }));
    const codeOf = ({ responses }: OffsetAnswers<object>): number =>
      responses.flatMap(({ partitions }) => partitions).find(({ errorCode }) => errorCode)?.errorCode ?? 0;
    return codeOf(await this.call('OffsetCommit', { ...member, topics }, codeOf)) === 0;
  }

  async #find(): Promise<Address> {
    const { errorCode, coordinator } = await this.cluster.findCoordinator(this.groupId, GROUP_COORDINATOR);
    this.check(errorCode);
    return coordinator;
  }
}
