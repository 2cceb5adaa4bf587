import { type ChangeBatch, type Operation, type ReloadRequest, ROW_TABLE_AT } from './batch.js';
import { ChangeCursor } from './change-cursor.js';
import { Fault } from './fault.js';
import { type ChangeId, COMMITTED } from './position.js';
import { RecordWriter } from './record-writer.js';
import type { Table, TableName } from './table.js';

const BATCH_BYTES = 256 * 1024;
/** A little under the second at which sources report an idle log, so that no report is skipped. */
const HEARTBEAT_GAP_MS = 800;

/**
 * What a source writes its changes into. It numbers them and cuts them into batches.
 *
 *     begin(...); startRow(...); ...cells; endBeforeImage(); ...cells; endRow(); commit(...);
 *     yield* drain(position);
 */
export class ChangeWriter extends RecordWriter {
  /** Yield a heartbeat for any progress, however recent the previous one. A load waits for positions. */
  reportsAllProgress = false;
  readonly #epoch: number;
  readonly #batchBytes: number;
  /** The number of the latest transaction that ended. */
  #committed: number;
  #committedEnd = 0;
  #drainedThrough: number;
  #row = 0;
  #commitTimeUs = 0;
  #label = '';
  #transactionRecordDue = true;
  #drainedOpen = false;
  #asOfMs = 0;
  #progressed = false;
  #openReloads: ReloadRequest[] = [];
  #committedReloads: ReloadRequest[] = [];
  #drainedAtMs = Number.NEGATIVE_INFINITY;

  /** Numbering goes on from the commit `after`. */
  constructor(after: ChangeId, batchBytes = BATCH_BYTES) {
    super(2 * BATCH_BYTES);
    this.#batchBytes = batchBytes;
    this.#epoch = after.epoch;
    this.#committed = after.transaction;
    this.#drainedThrough = after.transaction;
  }

  /** Time to drain. A source checks this between rows, and also drains whenever its input runs dry. */
  get full(): boolean {
    return this.end >= this.#batchBytes;
  }

  /** `label` is the source's own name for the transaction. One with no rows leaves no record. */
  begin(commitTimeUs: number, label: string): void {
    if (this.#row > 0) throw new Error('A transaction began before the previous one ended.');
    this.#commitTimeUs = commitTimeUs;
    this.#label = label;
  }

  startRow(operation: Operation, table: Table): void {
    if (this.#transactionRecordDue)
      this.writeTransaction(this.#committed + 1, this.#commitTimeUs, this.#label);
    this.#transactionRecordDue = false;
    if (++this.#row === COMMITTED) {
      throw new Fault(
        'TRANSACTION_TOO_LARGE',
        `A transaction has more than ${COMMITTED - 1} changes.`,
        'Reposition the extract after it.',
      );
    }
    this.startRecord(operation, table, this.#row);
  }

  /** Has the table loaded again from the next `commit` on, because the log does not show what happened to it. */
  requestReload({ schema, name }: TableName, reason: string, isNew?: boolean): void {
    this.#openReloads.push({ table: { schema, name }, reason, ...(isNew && { isNew }) });
  }

  /** `asOfMs` is the commit's time on this host's clock; lag is measured from it. */
  commit(asOfMs: number): void {
    if (this.#row > 0 || this.#openReloads.length > 0) {
      if (this.#openReloads.length > 0) this.#committedReloads.push(...this.#openReloads.splice(0));
      this.#committed++;
      this.#committedEnd = this.end;
      this.#row = 0;
      this.#transactionRecordDue = true;
      this.#drainedOpen = false;
    }
    this.caughtUp(asOfMs);
  }

  /** Drops the open transaction's rows. False if some were already drained: then it cannot be committed. */
  rollback(): boolean {
    this.end = this.#committedEnd;
    this.#transactionRecordDue = true;
    if (this.#drainedOpen) return false;
    this.#row = 0;
    return true;
  }

  /** The source has passed on all that was committed before `asOfMs`. Call it each second when idle. */
  caughtUp(asOfMs: number): void {
    this.#asOfMs = asOfMs;
    this.#progressed = true;
  }

  /**
   * Yields the committed transactions, or a heartbeat when one is due; then the open transaction's
   * rows, if they fill a batch. `sourcePosition` is where to resume after the latest `commit`.
   */
  *drain(sourcePosition: string): Generator<ChangeBatch> {
    const nowMs = performance.now();
    const commitDue = this.#committed > this.#drainedThrough;
    const gapMs = this.reportsAllProgress ? 0 : HEARTBEAT_GAP_MS;
    const heartbeatDue = this.#progressed && this.#row === 0 && nowMs - this.#drainedAtMs >= gapMs;
    if (commitDue || heartbeatDue) {
      if (!commitDue) this.#committed++;
      this.#drainedThrough = this.#committed;
      this.#progressed = false;
      this.#drainedAtMs = nowMs;
      const batch = this.#batch(this.#committedEnd, this.#committed, COMMITTED, sourcePosition);
      yield { ...batch, reloads: this.#committedReloads.splice(0) };
      this.#keepOpenTransaction(batch);
    }
    if (this.full) {
      yield this.#batch(this.end, this.#committed + 1, this.#row, sourcePosition);
      this.discard();
      this.forgetTables();
      this.#transactionRecordDue = true;
      this.#drainedOpen = true;
    }
  }

  #batch(end: number, transaction: number, row: number, sourcePosition: string): ChangeBatch {
    return {
      records: this.bytes.subarray(0, end),
      tables: this.tables,
      last: { epoch: this.#epoch, transaction, row },
      sourcePosition,
      asOfMs: this.#asOfMs,
    };
  }

  /** Moves the records that follow `drained` to the front, with a table list of their own. */
  #keepOpenTransaction(drained: ChangeBatch): void {
    this.discard(this.#committedEnd);
    this.#committedEnd = 0;
    this.forgetTables();
    const change = new ChangeCursor({ ...drained, records: this.written() });
    while (change.next()) this.view.setUint16(change.start + ROW_TABLE_AT, this.indexOf(change.table), true);
  }
}
