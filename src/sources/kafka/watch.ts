import { setTimeout as sleep } from 'node:timers/promises';
import type { BrokerConnection } from '../../kafka/broker-connection.js';
import type { Cluster } from '../../kafka/cluster.js';
import { type Fetched, fetchFrom, type Place } from './fetch.js';

const QUIET_WAIT_MS = 500;
/** A partition that runs dry has to wait for the end of a request that it is not part of. */
const BUSY_WAIT_MS = 25;
const PAUSE_AFTER_ERROR_MS = 200;

export interface Watcher extends Place {
  /** Nothing, if the broker could not say. True while there is still nothing to read. */
  hear(news: Fetched | undefined, askedAtMs: number): boolean;
}

/** Waits for messages on all the partitions that have run dry, with one request to each broker. */
export class Watch {
  readonly #waiting = new Set<Watcher>();
  readonly #asked = new Set<BrokerConnection>();
  /** Those that were told of messages, and are expected back. */
  readonly #reading = new Set<Watcher>();
  #isRoundDue = false;
  #isInRound = false;

  /** A broker answers in order, so `cluster` must be used for nothing else. */
  constructor(private readonly cluster: Cluster) {}

  add(watcher: Watcher): void {
    this.#reading.delete(watcher);
    this.#waiting.add(watcher);
    void this.#askIdleBrokers();
  }

  remove(watcher: Watcher): void {
    this.#reading.delete(watcher);
    this.#waiting.delete(watcher);
  }

  /** A round looks at every partition, so all the calls that come during one share the next. */
  async #askIdleBrokers(): Promise<void> {
    this.#isRoundDue = true;
    if (this.#isInRound) return;
    this.#isInRound = true;
    while (this.#isRoundDue) {
      this.#isRoundDue = false;
      const byLeader = await this.#groupByLeader([...this.#waiting]);
      for (const [leader, watchers] of byLeader)
        if (leader && !this.#asked.has(leader)) void this.#ask(leader, watchers);
      const leaderless = byLeader.get(undefined);
      if (leaderless) await this.#giveUp(leaderless);
    }
    this.#isInRound = false;
  }

  /** Leaves out those that have stopped waiting meanwhile. */
  async #groupByLeader(watchers: readonly Watcher[]): Promise<Map<BrokerConnection | undefined, Watcher[]>> {
    const leaders = await Promise.all(
      watchers.map(({ partition: { topic, index } }) =>
        this.cluster.leaderOf(topic.name, index).catch(() => undefined),
      ),
    );
    const groups = new Map<BrokerConnection | undefined, Watcher[]>();
    for (const [at, watcher] of watchers.entries()) {
      if (!this.#waiting.has(watcher)) continue;
      const group = groups.get(leaders[at]) ?? [];
      groups.set(leaders[at], group);
      group.push(watcher);
    }
    return groups;
  }

  async #ask(leader: BrokerConnection, watchers: readonly Watcher[]): Promise<void> {
    this.#asked.add(leader);
    const askedAtMs = Date.now();
    const waitMs = this.#reading.size > 0 ? BUSY_WAIT_MS : QUIET_WAIT_MS;
    const answers = await fetchFrom(leader, watchers, 1, waitMs).catch(() => []);
    const unheard: Watcher[] = [];
    for (const [index, watcher] of watchers.entries()) {
      if (answers[index]?.errorCode === 0) this.#tell(watcher, answers[index], askedAtMs);
      else unheard.push(watcher);
    }
    // It also spares a broker that throttles this client.
    if (unheard.length > 0 || answers[0].end < 0) await this.#giveUp(unheard);
    this.#asked.delete(leader);
    await this.#askIdleBrokers();
  }

  /** Their own fetches then find the new leader, or the fault. */
  async #giveUp(watchers: readonly Watcher[]): Promise<void> {
    this.cluster.forgetLeaders();
    await sleep(PAUSE_AFTER_ERROR_MS);
    for (const watcher of watchers) this.#tell(watcher, undefined, 0);
  }

  #tell(watcher: Watcher, news: Fetched | undefined, askedAtMs: number): void {
    if (!this.#waiting.has(watcher) || watcher.hear(news, askedAtMs)) return;
    this.#waiting.delete(watcher);
    this.#reading.add(watcher);
  }
}
