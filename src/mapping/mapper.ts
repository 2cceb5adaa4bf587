import { type ChangeBatch, TRUNCATE } from '../change/batch.js';
import { BatchRewriter } from '../change/batch-rewriter.js';
import type { ChangeCursor } from '../change/change-cursor.js';
import { countChanges, type TableCounts, totalOperations } from '../change/counts.js';
import { perTable, qualifiedName, type Table } from '../change/table.js';
import type { TableSelection } from '../params/config.js';
import type { Route } from './route.js';
import { routesFor, sharingOf } from './routes.js';
import { SourceRow } from './source-row.js';
import { StandInWriter } from './stand-ins.js';

interface TablePlan {
  readonly routes: readonly Route[];
  /** Absent when no route looks at cells. */
  readonly row: SourceRow | undefined;
}

/** Applies a group's TABLE or MAP statements to batches. */
export class Mapper {
  readonly #rewriter = new BatchRewriter();
  readonly #sourceNames = new WeakMap<Table, string>();
  /** For each target, the latest route of each source table that has gone there. */
  readonly #feeders = new Map<string, Map<string, Route>>();
  readonly #planFor: (table: Table) => TablePlan;
  readonly #standIns: StandInWriter | undefined;

  constructor(selection: TableSelection) {
    this.#standIns = selection.standIns && new StandInWriter(selection.standIns);
    const isFedByOthers = sharingOf(selection);
    this.#planFor = perTable((table) => {
      const row = new SourceRow(table);
      const routes = routesFor(selection, table, row);
      for (const route of routes) {
        this.#sourceNames.set(route.target, qualifiedName(table));
        const feeders = this.#feedersOf(route.target).set(qualifiedName(table), route);
        route.isShared = isFedByOthers(table, route.target);
        if (feeders.size > 1) for (const feeder of feeders.values()) feeder.isShared = true;
      }
      return { routes, row: routes.every((route) => route.copies) ? undefined : row };
    });
  }

  /** Throws if the statements do not fit the table. */
  check(table: Table): void {
    this.#planFor(table);
  }

  /** The result is valid until the next call. Rows are not touched unless a statement needs it. */
  map(batch: ChangeBatch): ChangeBatch {
    const mapped = this.#route(batch);
    return this.#standIns?.rewrite(mapped) ?? mapped;
  }

  /** The changes in a batch that `map` returned. */
  count(mapped: ChangeBatch): TableCounts[] {
    return countChanges(mapped)
      .map((counts, index) => {
        const table = mapped.tables[index];
        return { source: this.#sourceNames.get(table) as string, target: qualifiedName(table), ...counts };
      })
      .filter((counts) => totalOperations(counts) > 0);
  }

  #route(batch: ChangeBatch): ChangeBatch {
    const plans = batch.tables.map(this.#planFor);
    if (plans.every(({ routes }) => routes.length === 1 && routes[0].passesThrough && !routes[0].isShared)) {
      return { ...batch, tables: plans.map((plan) => plan.routes[0].target) };
    }
    const mapped = this.#rewriter.rewrite(batch, (change) =>
      this.#mapChange(change, plans[change.tableIndex]),
    );
    // A load's brackets name their tables even when they hold no change.
    const isBare = batch.load !== undefined && mapped.records.length === 0;
    return isBare
      ? { ...mapped, tables: plans.flatMap(({ routes }) => routes.map(({ target }) => target)) }
      : mapped;
  }

  #feedersOf(target: Table): Map<string, Route> {
    const feeders = this.#feeders.get(qualifiedName(target)) ?? new Map<string, Route>();
    this.#feeders.set(qualifiedName(target), feeders);
    return feeders;
  }

  #mapChange(change: ChangeCursor, { routes, row }: TablePlan): void {
    if (change.operation !== TRUNCATE) row?.moveTo(change);
    for (let index = 0; index < routes.length; index++) routes[index].write(this.#rewriter, change);
  }
}
