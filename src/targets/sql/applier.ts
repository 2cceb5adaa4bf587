import type { ChangeBatch } from '../../change/batch.js';
import { PassingFault } from '../../change/fault.js';
import type { ChangeId } from '../../change/position.js';
import { isMysql } from '../../change/quoting.js';
import type { Table, TableName } from '../../change/table.js';
import type { ApplySettings } from '../../params/config.js';
import { type Binding, bind } from './binding.js';
import { applyOne } from './collisions.js';
import type { Database, Rejection } from './database.js';
import { exceptionOf, responseTo } from './error-rules.js';
import { type FailedChange, failedChange, failureFault } from './failed-change.js';
import { type Bindings, writeChanges } from './planner.js';
import { RowCells } from './row-cells.js';
import type { Schemas } from './schema/schemas.js';
import type { TargetTable } from './schema/target-table.js';
import type { Statement } from './statement-writer.js';
import { Transaction } from './transaction.js';
import { type Lane, Window } from './window.js';

/** A failed range this short is applied one by one rather than halved. */
const SHORT_RANGE = 8;

/** Takes a change that REPERROR has answered with something other than ABEND. */
export type SetAside = (failure: FailedChange, response: 'DISCARD' | 'IGNORE' | 'EXCEPTION') => Promise<void>;

/**
 * Applies windows in the target's transaction. A window goes as sets, on the bet that every row is
 * where it should be. If not, it is taken back and halved until the change at fault stands alone.
 */
export class Applier {
  readonly transaction: Transaction;
  readonly #bindings = new WeakMap<TargetTable, Binding>();
  /** The target tables that the open transaction has locked. */
  readonly #touched = new Set<TargetTable>();
  #flight: Promise<void> = Promise.resolve();
  #isRolledBack = false;

  constructor(
    private readonly database: Database,
    private readonly schemas: Schemas,
    private readonly settings: ApplySettings,
    private readonly setAside: SetAside,
  ) {
    this.transaction = new Transaction(database);
  }

  /**
   * Plans the window while the server works on the previous one, and sends it when that has applied.
   * The window is in use until the next call or `settle` returns.
   */
  async start(window: Window): Promise<void> {
    const { bindings, from } = await this.#applyUntilBound(window);
    const statements = this.#plan(window, bindings, from, window.count);
    await this.#flight;
    this.#flight = this.#applyRange(window, bindings, from, window.count, statements);
    // The failure is for whoever waits next.
    this.#flight.catch(() => {});
  }

  /** Creates or alters the target table. Undefined if changes of this definition are to be passed over. */
  async prepare(table: Table, at: ChangeId): Promise<TargetTable | undefined> {
    await this.transaction.run([]);
    const target = await this.schemas.prepare(table, at, (name) => this.#release(name));
    if (this.#isRolledBack) {
      const message = 'A target table had to be altered, so the open transaction is applied again.';
      throw new PassingFault('TARGET_ALTERED', message, 'Nothing needs to be done.');
    }
    if (target && !this.#bindings.has(target))
      this.#bindings.set(target, await bind(this.database, this.schemas, target, this.settings));
    return target;
  }

  /** Notes that the open transaction is about to lock the table. */
  touch(table: TargetTable): void {
    this.#touched.add(table);
  }

  settle(): Promise<void> {
    return this.#flight;
  }

  async commit(): Promise<void> {
    await this.transaction.end('COMMIT');
    this.#touched.clear();
  }

  /**
   * Prepares the window's definitions in the order of their changes, and leaves those from `from` on to be
   * applied. A lane whose table is gone gets no binding.
   */
  async #applyUntilBound(
    window: Window,
    settle = () => this.#flight,
  ): Promise<{ bindings: Bindings; from: number }> {
    const gone = new Set<number>();
    const bindingOf = ({ table }: Lane): Binding | undefined =>
      this.#bindings.get(this.schemas.prepared(table) as TargetTable);
    let bindings = window.lanes.map(bindingOf);
    let from = 0;
    for (let to = 0; to < window.count; to++) {
      const lane = window.laneIndex(to);
      if (bindings[lane] || gone.has(lane)) continue;
      const { steps } = this.schemas;
      await settle();
      // MySQL's DDL cannot follow rows within a transaction, so there they go into the altered table.
      if (!isMysql(this.database.engine)) {
        await this.#applyRange(window, bindings, from, to);
        from = to;
      }
      if (!(await this.prepare(window.lanes[lane].table, window.id(to)))) gone.add(lane);
      bindings[lane] = bindingOf(window.lanes[lane]);
      if (this.schemas.steps === steps) continue;
      // DDL may have outdated any binding.
      bindings = window.lanes.map(bindingOf);
      to = from - 1;
    }
    return { bindings, from };
  }

  /** MySQL alters a table in another session, which would wait for ours. */
  async #release(table: TableName): Promise<void> {
    const { schemas } = this;
    const locked = [...this.#touched].flatMap(({ catalog }) => [
      catalog,
      ...catalog.foreignKeys.flatMap(({ parent, child }) => [parent, child]),
    ]);
    const altered = schemas.identify(table);
    if (this.#isRolledBack || !locked.some((name) => schemas.identify(name) === altered)) return;
    await this.transaction.end('ROLLBACK');
    this.#isRolledBack = true;
  }

  #plan(window: Window, bindings: Bindings, from: number, to: number): Statement[] | Rejection {
    return this.transaction.plan((writer) => writeChanges(writer, window, bindings, from, to));
  }

  async #applyRange(
    window: Window,
    bindings: Bindings,
    from: number,
    to: number,
    statements = this.#plan(window, bindings, from, to),
  ): Promise<void> {
    if (from === to) return;
    for (const binding of bindings) if (binding) this.touch(binding.table);
    if (!(await this.transaction.attempt(statements))) return;
    if (to - from <= SHORT_RANGE) {
      for (let change = from; change < to; change++) await this.#applyAlone(window, bindings, change);
      return;
    }
    const middle = (from + to) >>> 1;
    await this.#applyRange(window, bindings, from, middle);
    await this.#applyRange(window, bindings, middle, to);
  }

  async #applyAlone(window: Window, bindings: Bindings, change: number): Promise<void> {
    const lane = window.laneIndex(change);
    const { table, isLoading, isRepair } = window.lanes[lane];
    const binding = bindings[lane];
    if (!binding) return;
    const rows = new RowCells(binding, window.records);
    const rejection = await applyOne(this.transaction, rows, rows.locate(window, change), isLoading);
    if (!rejection) return;
    const failure = failedChange(window, change, rejection.message);
    const response = isRepair ? 'ABEND' : responseTo(rejection, table);
    if (response === 'ABEND') throw failureFault(failure, rejection);
    if (response === 'EXCEPTION') await this.#applyException(exceptionOf(failure, rejection));
    await this.setAside(failure, response);
  }

  async #applyException(batch: ChangeBatch): Promise<void> {
    const window = new Window();
    window.add(batch, () => false);
    // This is part of the flight, so it must not wait for that.
    const { bindings, from } = await this.#applyUntilBound(window, async () => {});
    await this.#applyRange(window, bindings, from, window.count);
  }
}
