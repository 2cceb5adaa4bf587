import {
  type ChangeBatch,
  type Operation,
  ROW_BEFORE_LENGTH_AT,
  ROW_IMAGES_AT,
  ROW_NUMBER_AT,
  TRANSACTION_NUMBER_AT,
} from '../../change/batch.js';
import { ByteWriter } from '../../change/byte-writer.js';
import { ChangeCursor } from '../../change/change-cursor.js';
import type { ChangeId } from '../../change/position.js';
import type { Table } from '../../change/table.js';

/** A table definition, as it stands while some of a window's changes are applied. */
export interface Lane {
  readonly table: Table;
  /** A change may meet a row that the target lacks or already has. */
  readonly isLoading: boolean;
  readonly isRepair: boolean;
}

/** Changes that are applied together. They are kept until they are known to have applied, and go by their index. */
export class Window {
  readonly records = new ByteWriter(1024 * 1024);
  readonly lanes: Lane[] = [];
  epoch = 0;
  readonly #starts: number[] = [];
  readonly #transactionStarts: number[] = [];
  readonly #laneIndexes: number[] = [];
  readonly #latestLanes = new Map<Table, number>();
  #count = 0;

  get count(): number {
    return this.#count;
  }

  add(batch: ChangeBatch, isLoading: (table: Table) => boolean): void {
    const base = this.records.end;
    const { isRepair = false } = batch;
    const lanes = batch.tables.map((table) =>
      this.#laneIndex({ table, isLoading: isRepair || isLoading(table), isRepair }),
    );
    this.epoch = batch.last.epoch;
    this.records.append(batch.records);
    for (const change = new ChangeCursor(batch); change.next(); this.#count++) {
      this.#starts[this.#count] = base + change.start;
      this.#transactionStarts[this.#count] = base + change.transactionStart;
      this.#laneIndexes[this.#count] = lanes[change.tableIndex];
    }
  }

  clear(): void {
    this.records.discard();
    this.lanes.length = 0;
    this.#latestLanes.clear();
    this.#count = 0;
  }

  laneIndex(change: number): number {
    return this.#laneIndexes[change];
  }

  operation(change: number): Operation {
    return this.records.bytes[this.#starts[change]] as Operation;
  }

  beforeStart(change: number): number {
    return this.#starts[change] + ROW_IMAGES_AT;
  }

  afterStart(change: number): number {
    const start = this.#starts[change];
    return start + ROW_IMAGES_AT + this.records.view.getUint32(start + ROW_BEFORE_LENGTH_AT, true);
  }

  transactionStart(change: number): number {
    return this.#transactionStarts[change];
  }

  id(change: number): ChangeId {
    const { view } = this.records;
    return {
      epoch: this.epoch,
      transaction: view.getFloat64(this.#transactionStarts[change] + TRANSACTION_NUMBER_AT, true),
      row: view.getUint32(this.#starts[change] + ROW_NUMBER_AT, true),
    };
  }

  #laneIndex(lane: Lane): number {
    const index = this.#latestLanes.get(lane.table) ?? this.lanes.length;
    const { isLoading, isRepair } = this.lanes[index] ?? {};
    if (isLoading === lane.isLoading && isRepair === lane.isRepair) return index;
    this.#latestLanes.set(lane.table, this.lanes.length);
    return this.lanes.push(lane) - 1;
  }
}
