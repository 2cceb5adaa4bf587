import type { Checkpoint } from '../change/checkpoint.js';
import { addCounts, type TableCounts } from '../change/counts.js';
import { type ChangeId, compareIds, isCommit, type TrailLocation } from '../change/position.js';
import type { WorkerMessage } from './protocol.js';

/** Under load, progress is sent no more often than this. */
const SEND_GAP_MS = 50;
/** A message about thousands of tables is costly for both sides, so the next one comes later. */
const GAP_MS_PER_TABLE = 0.25;

type CountsByPair = Map<string, TableCounts>;

function addAll(sums: CountsByPair, more: Iterable<TableCounts>): CountsByPair {
  for (const counts of more) {
    const pair = `${counts.source}\0${counts.target}`;
    const sum = sums.get(pair);
    if (sum) addCounts(sum, counts);
    else sums.set(pair, counts);
  }
  return sums;
}

/** Holds what a worker has passed on until it is durable, and only then tells the manager. */
export class Progress {
  #inFlight: { checkpoint: Checkpoint; counts: CountsByPair }[] = [];
  readonly #unsentCounts: CountsByPair = new Map();
  #isUnsent = false;
  #gap: NodeJS.Timeout | undefined;
  #nextSendMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly send: (message: WorkerMessage) => void,
    /** The latest durable checkpoint. */
    public checkpoint: Checkpoint | undefined,
  ) {}

  /** Notes a batch that is passed on: the checkpoint and counts that hold once it is durable. */
  expect(checkpoint: Checkpoint, counts: readonly TableCounts[]): void {
    // The parts of an open transaction share an entry, so that memory does not grow with its size.
    const latest = this.#inFlight.at(-1);
    const open = latest && !isCommit(latest.checkpoint.last) ? this.#inFlight.pop() : undefined;
    this.#inFlight.push({ checkpoint, counts: addAll(open?.counts ?? new Map(), counts) });
  }

  /** Everything through `last` is durable. */
  confirm(last: ChangeId, write?: TrailLocation): void {
    const unconfirmed = this.#inFlight.findIndex(({ checkpoint }) => compareIds(checkpoint.last, last) > 0);
    const confirmed = this.#inFlight.splice(0, unconfirmed < 0 ? this.#inFlight.length : unconfirmed);
    for (const { counts } of confirmed) addAll(this.#unsentCounts, counts.values());
    const latest = confirmed.at(-1);
    if (latest) this.advance({ ...latest.checkpoint, write });
  }

  advance(checkpoint: Checkpoint): void {
    // A restart reads some heartbeats again; their times are old news, not lag.
    const isSameEpoch = checkpoint.last.epoch === this.checkpoint?.last.epoch;
    const asOfMs = Math.max(checkpoint.asOfMs, isSameEpoch ? (this.checkpoint?.asOfMs ?? 0) : 0);
    this.replace({ ...checkpoint, asOfMs }, []);
  }

  /** Takes a checkpoint as it is, with what became durable since the previous one. */
  replace(checkpoint: Checkpoint, counts: readonly TableCounts[]): void {
    addAll(this.#unsentCounts, counts);
    this.checkpoint = checkpoint;
    this.#isUnsent = true;
    const waitMs = this.#nextSendMs - performance.now();
    if (waitMs <= 0) this.flush();
    else this.#gap ??= setTimeout(() => this.flush(), waitMs);
  }

  /** The connection is gone, and with it whatever was not confirmed. */
  abandon(): void {
    this.#inFlight = [];
    this.flush();
  }

  flush(): void {
    clearTimeout(this.#gap);
    this.#gap = undefined;
    if (!this.#isUnsent || !this.checkpoint) return;
    this.send({ type: 'progress', checkpoint: this.checkpoint, counts: [...this.#unsentCounts.values()] });
    this.#nextSendMs = performance.now() + SEND_GAP_MS + this.#unsentCounts.size * GAP_MS_PER_TABLE;
    this.#unsentCounts.clear();
    this.#isUnsent = false;
  }
}
