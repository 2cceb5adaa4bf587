import kafkajs from 'kafkajs';
import { Fault } from '../../change/fault.js';
import type { Answer } from '../../kafka/cluster.js';
import { Alarm } from '../../system/alarm.js';
import { type Claim, sharePartitions } from './assignment.js';
import type { Coordinator, NotedOffset } from './coordinator.js';
import type { ConsumerSettings } from './plan.js';
import type { Topic } from './topics.js';

const { MemberAssignment, MemberMetadata } = kafkajs.AssignerProtocol;

const PROTOCOL = 'trailgate';
const ILLEGAL_GENERATION = 22;
const INCONSISTENT_GROUP_PROTOCOL = 23;
const UNKNOWN_MEMBER = 25;
const INVALID_SESSION_TIMEOUT = 26;
const REBALANCE_IN_PROGRESS = 27;
const MEMBER_ID_REQUIRED = 79;

/** Where ADD or ALTER has put the group. The latest that any member knows of holds for all. */
export interface Rewind {
  readonly generation: number;
  /** Absent for the oldest message. */
  readonly timeMs?: number;
}

export interface Share {
  /** As `topic:index`. */
  readonly partitions: readonly string[];
  readonly rewind: Rewind;
}

interface Joined extends Answer {
  readonly generationId: number;
  readonly memberId: string;
  /** For the leader only. */
  readonly members: readonly { memberId: string; memberMetadata: Buffer }[];
}

/** Where members were added with different starts, the earliest holds, since it skips nothing. */
export function commonRewind(rewinds: readonly Rewind[]): Rewind {
  return rewinds.toSorted((a, b) => b.generation - a.generation || (a.timeMs ?? 0) - (b.timeMs ?? 0))[0];
}

function assign(members: Joined['members']): object[] {
  const claims: (Claim & { rewind: Rewind })[] = members.map(({ memberId, memberMetadata }) => ({
    memberId,
    ...JSON.parse(String(MemberMetadata.decode(memberMetadata)?.userData)),
  }));
  const rewind = commonRewind(claims.map((claim) => claim.rewind));
  return sharePartitions(claims).map((partitions, member) => {
    // Kafka's own tools show this part.
    const assignment: Record<string, number[]> = Object.create(null);
    for (const [topic, index] of partitions.map((name) => name.split(':'))) {
      assignment[topic] ??= [];
      assignment[topic].push(Number(index));
    }
    const userData = Buffer.from(JSON.stringify({ partitions, rewind } satisfies Share));
    const memberAssignment = MemberAssignment.encode({ version: 0, assignment, userData });
    return { memberId: claims[member].memberId, memberAssignment };
  });
}

/**
 * One member of a consumer group. Delivery goes on during a rebalance: it is the target that keeps
 * two owners of a partition apart, so membership only has to say who should try.
 */
export class Membership {
  readonly #alarm = new Alarm();
  #share: Share;
  #topics: readonly Topic[] = [];
  #member = { memberId: '', groupGenerationId: -1 };
  #mustJoin = true;
  #doubters: (() => void)[] = [];

  constructor(
    private readonly coordinator: Coordinator,
    private readonly settings: ConsumerSettings,
    rewind: Rewind,
    private readonly assigned: (share: Share) => void,
  ) {
    this.#share = { partitions: [], rewind };
  }

  subscribe(topics: readonly Topic[]): void {
    this.#topics = topics;
    this.#mustJoin = true;
    this.#alarm.ring();
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const doubters = this.#doubters.length;
      const errorCode = this.#mustJoin
        ? await this.#join()
        : (await this.coordinator.call<Answer>('Heartbeat', this.#member)).errorCode;
      if (errorCode !== 0) {
        this.#handle(errorCode);
        continue;
      }
      for (const resolve of this.#doubters.splice(0, doubters)) resolve();
      await this.#alarm.wait(this.settings.heartbeatMs, signal);
    }
  }

  /** Resolves once the share is known to be up to date. */
  confirm(): Promise<void> {
    this.#alarm.ring();
    return new Promise((resolve) => this.#doubters.push(resolve));
  }

  store(offsets: readonly NotedOffset[]): Promise<boolean> {
    return this.coordinator.store(this.#member, offsets);
  }

  /** Spares the others the session timeout. `coordinator` has a connection on which no join is waiting. */
  async leave(coordinator: Coordinator, offsets: readonly NotedOffset[]): Promise<void> {
    if (!this.#member.memberId) return;
    if (offsets.length > 0) await coordinator.store(this.#member, offsets);
    await coordinator.call('LeaveGroup', this.#member);
  }

  async #join(): Promise<number> {
    const { partitions: owned, rewind } = this.#share;
    const topics = Object.fromEntries(this.#topics.map((topic) => [topic.name, topic.partitionCount]));
    const userData = Buffer.from(JSON.stringify({ topics, owned, rewind }));
    const metadata = MemberMetadata.encode({ version: 0, topics: Object.keys(topics), userData });
    this.#mustJoin = false;
    const { errorCode, memberId, generationId, members } = await this.coordinator.call<Joined>('JoinGroup', {
      memberId: this.#member.memberId,
      sessionTimeout: this.settings.sessionTimeoutMs,
      rebalanceTimeout: this.settings.sessionTimeoutMs,
      protocolType: 'consumer',
      groupProtocols: [{ name: PROTOCOL, metadata }],
    });
    if (memberId) this.#member = { memberId, groupGenerationId: generationId };
    if (errorCode !== 0) return errorCode;
    const synced = await this.coordinator.call<Answer & { memberAssignment: Buffer }>('SyncGroup', {
      memberId,
      generationId,
      groupAssignment: assign(members),
    });
    if (synced.errorCode === 0)
      this.#adopt(JSON.parse(String(MemberAssignment.decode(synced.memberAssignment)?.userData)));
    return synced.errorCode;
  }

  #adopt(share: Share): void {
    this.#share = share;
    this.assigned(share);
  }

  #handle(errorCode: number): void {
    const { groupId } = this.coordinator;
    this.#mustJoin = true;
    if (errorCode === UNKNOWN_MEMBER || errorCode === ILLEGAL_GENERATION) {
      if (errorCode === UNKNOWN_MEMBER) this.#member = { memberId: '', groupGenerationId: -1 };
      this.#adopt({ ...this.#share, partitions: [] });
    } else if (errorCode === INCONSISTENT_GROUP_PROTOCOL) {
      const message = `Another program is using the consumer group ${groupId}.`;
      throw new Fault('KAFKA_GROUP_TAKEN', message, 'Stop it, or set another group.id.');
    } else if (errorCode === INVALID_SESSION_TIMEOUT) {
      const remedy =
        "Keep it between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms.";
      throw new Fault('KAFKA_REFUSED', 'Kafka refuses the session.timeout.ms.', remedy);
    } else if (errorCode !== REBALANCE_IN_PROGRESS && errorCode !== MEMBER_ID_REQUIRED) {
      this.coordinator.check(errorCode);
    }
  }
}
