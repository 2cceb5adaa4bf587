import type { ChangeBatch } from '../change/batch.js';
import { type Checkpoint, checkpointAfter } from '../change/checkpoint.js';
import { totalOperations } from '../change/counts.js';
import { type ChangeId, isCommit } from '../change/position.js';
import type { Mapper } from '../mapping/mapper.js';
import type { Target } from '../targets/target.js';
import { splitAfterRows } from './grouping.js';
import type { Progress } from './progress.js';
import { SplitGuard } from './split-guard.js';
import { TransactionEdges } from './transaction-edges.js';

/** While there is a backlog, source transactions are grouped for this long to spread a commit's cost. */
const GROUP_MS = 500;
/** A commit also costs something for each table: a marker in its topic, or a file. */
const GROUP_MS_PER_TABLE = 2;
/** A trail that runs dry this far behind its source is still being filled, so more is worth a short wait. */
const BACKLOG_LAG_MS = 2000;
const BACKLOG_PATIENCE_MS = 40;

export function groupingMs({ lingerMs, splitAfterMs }: Target, tableCount = 0): number {
  return Math.min(Math.max(GROUP_MS + tableCount * GROUP_MS_PER_TABLE, lingerMs), splitAfterMs / 2);
}

export interface DeliverySettings {
  readonly trailId: string;
  /** What the target holds. */
  readonly committed: ChangeId | undefined;
  /** Stored with each position, unless it is 0. */
  readonly generation: number;
  readonly groupTransOps: number | undefined;
  readonly needsEdges?: boolean;
  readonly allowsSplitTables?: boolean;
}

/** A batch for the target, and what is stored once the target holds it. */
interface Step {
  readonly mapped: ChangeBatch;
  readonly checkpoint: Checkpoint;
  readonly blockAsOfMs: number;
}

/** Applies a trail's batches to a target, and decides when the target commits. */
export class Delivery {
  readonly #guard: SplitGuard | undefined;
  readonly #edges: TransactionEdges<Step> | undefined;
  #committed: ChangeId | undefined;
  #appliedSequence: number | undefined;
  #blockAsOfMs = 0;
  /** The target transaction that has work in it. */
  #open: { readonly sinceMs: number; readonly tables: Set<string>; rows: number; last: ChangeId } | undefined;

  constructor(
    private readonly target: Target,
    private readonly mapper: Mapper,
    private readonly progress: Progress,
    private readonly settings: DeliverySettings,
  ) {
    this.#guard = settings.allowsSplitTables ? undefined : new SplitGuard(target);
    this.#committed = settings.committed;
    this.#edges = settings.needsEdges ? new TransactionEdges(settings.committed) : undefined;
  }

  /** How long to wait for another batch before `commitWhole`. */
  get patienceMs(): number {
    if (!this.#open || !isCommit(this.#open.last)) return Number.POSITIVE_INFINITY;
    const isBacklog = Date.now() - this.#blockAsOfMs > BACKLOG_LAG_MS;
    return Math.max(
      isBacklog ? BACKLOG_PATIENCE_MS : 0,
      this.#open.sinceMs + this.target.lingerMs - performance.now(),
    );
  }

  async deliver(batch: ChangeBatch): Promise<void> {
    const { groupTransOps } = this.settings;
    for (let rest: ChangeBatch | undefined = batch; rest; ) {
      let part: ChangeBatch = rest;
      [part, rest] = groupTransOps ? splitAfterRows(part, groupTransOps - (this.#open?.rows ?? 0)) : [part];
      const checkpoint = checkpointAfter(this.settings.trailId, part);
      const step = { mapped: this.mapper.map(part), checkpoint, blockAsOfMs: batch.asOfMs };
      for (const ready of this.#edges?.release(step) ?? [step]) await this.#apply(ready);
      await this.#commitIfDue();
    }
  }

  /** Commits what is open, unless that would show half of a source transaction. */
  async commitWhole(): Promise<void> {
    if (this.#open && isCommit(this.#open.last)) await this.#commit(this.#open.last);
  }

  async #apply({ mapped, checkpoint, blockAsOfMs }: Step): Promise<void> {
    this.#blockAsOfMs = blockAsOfMs;
    const counts = this.mapper.count(mapped);
    const sequence = mapped.location?.sequence;
    const isBracket = (mapped.load === 'begin' || mapped.load === 'end') && mapped.tables.length > 0;
    // Heartbeats cost the target nothing, but once in each file: the purge goes by the target's position.
    const isNeeded = counts.length > 0 || isBracket || sequence !== this.#appliedSequence;
    if (!isNeeded && !this.#open && this.#committed && isCommit(this.#committed)) {
      this.progress.advance({ ...checkpoint, last: this.#committed });
      return;
    }
    this.#appliedSequence = sequence;
    this.#open ??= { sinceMs: performance.now(), tables: new Set(), rows: 0, last: mapped.last };
    const open = this.#open;
    open.rows += counts.reduce((sum, table) => sum + totalOperations(table), 0);
    for (const { target } of counts) open.tables.add(target);
    open.last = mapped.last;
    this.progress.expect(checkpoint, counts);
    await this.#guard?.check(mapped);
    await this.target.apply(mapped);
  }

  async #commitIfDue(): Promise<void> {
    const open = this.#open;
    if (!open) return;
    const ageMs = performance.now() - open.sinceMs;
    const isDue = isCommit(open.last)
      ? ageMs >= groupingMs(this.target, open.tables.size) ||
        open.rows >= (this.settings.groupTransOps ?? Number.POSITIVE_INFINITY)
      : ageMs >= this.target.splitAfterMs;
    if (isDue) await this.#commit(open.last);
  }

  async #commit(through: ChangeId): Promise<void> {
    const { generation } = this.settings;
    await this.target.commit({ ...through, asOfMs: this.#blockAsOfMs, ...(generation && { generation }) });
    this.#committed = through;
    this.#open = undefined;
    this.progress.confirm(through);
  }
}
