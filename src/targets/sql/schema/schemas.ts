import type { ChangeId } from '../../../change/position.js';
import { isMysql, quoteTable } from '../../../change/quoting.js';
import type { Report } from '../../../change/report.js';
import { qualifiedName, type Table, type TableName } from '../../../change/table.js';
import type { DestructiveDdl } from '../../../params/config.js';
import { bind, placeColumns } from './binding.js';
import { type Catalog, findTable } from './catalogs/catalog.js';
import { MysqlCatalog } from './catalogs/mysql.js';
import { PostgresCatalog } from './catalogs/postgres.js';
import { SqliteCatalog } from './catalogs/sqlite.js';
import { runDdl, withDdlLock } from './ddl-runner.js';
import { mismatchFault } from './faults.js';
import { type Feed, History } from './history.js';
import { checkDistinctColumns, isSameName } from './names.js';
import { type Plan, Planner } from './planner.js';
import type { SqlSession } from './session.js';
import { Statements } from './statements.js';
import type { CatalogTable, TargetTable } from './target-table.js';

export interface SchemaSettings {
  readonly group: string;
  readonly report?: Report;
  readonly onDestructive?: DestructiveDdl;
  /** As in `TargetRequest`. */
  readonly isPartitioned?: boolean;
  /** Where the table of definitions is kept. */
  readonly historySchema?: string;
}

/** Called on MySQL before a table is altered, so that the caller's transaction gives up its lock on it. */
export type Release = (table: TableName) => Promise<void>;

interface Prepared {
  readonly target: TargetTable | undefined;
  /** The number of DDL steps before it. */
  readonly steps: number;
}

/** More steps than any change takes, apart from one for each renamed column. */
const SPARE_STEPS = 10;

/**
 * Binds the trail's definitions to a database's tables, and creates and alters those. On PostgreSQL and
 * SQLite the session is the one that applies the rows, inside its transaction. On MySQL it is another one.
 */
export class Schemas {
  readonly #catalog: Catalog;
  readonly #history: History;
  readonly #ddl: Statements;
  readonly #planner: Planner;
  readonly #prepared = new WeakMap<Table, Prepared>();
  /** By target table: the number of the step that last altered it. */
  readonly #alteredAt = new Map<string, number>();
  readonly #takenAsTheyAre = new WeakSet<Table>();
  #steps = 0;

  constructor(
    private readonly session: SqlSession,
    private readonly settings: SchemaSettings,
  ) {
    const Kind = isMysql(session.engine)
      ? MysqlCatalog
      : session.engine === 'postgres'
        ? PostgresCatalog
        : SqliteCatalog;
    this.#catalog = new Kind(session);
    this.#history = new History(session, this.#catalog, settings.historySchema ?? 'trailgate');
    this.#ddl = new Statements(session);
    this.#planner = new Planner(
      session,
      this.#catalog,
      this.#history,
      settings.group,
      settings.onDestructive ?? 'abend',
      !settings.isPartitioned,
    );
  }

  /** Rises whenever a table is altered. Until then, what `prepared` has given holds. */
  get steps(): number {
    return this.#steps;
  }

  prepared(table: Table): TargetTable | undefined {
    return this.#current(table)?.target;
  }

  /** `at` is the change that brings the definition. Undefined: its table is gone, so its changes are skipped. */
  async prepare(table: Table, at: ChangeId, release?: Release): Promise<TargetTable | undefined> {
    const current = this.#current(table);
    if (current) return current.target;
    const target = await (this.#takenAsTheyAre.has(table)
      ? this.describe(table)
      : this.#follow(table, at, release));
    this.#prepared.set(table, { target, steps: this.#steps });
    return target;
  }

  /** Changes nothing. Columns that the target lacks are left out. */
  async describe(table: Table): Promise<TargetTable | undefined> {
    const catalog = await this.catalog(table);
    return catalog && bind(table, catalog, placeColumns(table, catalog), this.session.engine);
  }

  /** Has `prepare` take the table as it is. For a definition that is not the trail's, and so says nothing of DDL. */
  takeAsItIs(table: Table): void {
    this.#takenAsTheyAre.add(table);
  }

  /** What any group has sent to this table of the catalog. */
  async feedsOf(table: TableName): Promise<Feed[]> {
    const alike = await this.#history.feedsOf(table);
    return alike.filter(({ target }) => this.session.engine === 'sqlite' || isSameName(target, table));
  }

  catalog(name: TableName): Promise<CatalogTable | undefined> {
    return findTable(this.#catalog, name);
  }

  /** The same for every way to spell one table's name. */
  identify(name: TableName): string {
    return quoteTable(this.session.engine, name).toLowerCase();
  }

  /** Whether another source table, or another replicat of the same extract, sends rows to it too. */
  async isShared({ catalog, source }: TargetTable, { epoch }: ChangeId): Promise<boolean> {
    return (await this.#history.feedsOf(catalog)).some(
      ({ group, definition: { origin }, since }) =>
        !origin?.gone &&
        (origin?.name !== source.origin?.name || (group !== this.settings.group && since.epoch === epoch)),
    );
  }

  /** A step outdates what is known of its own table, and of any that has a foreign key, which may name that. */
  #current(table: Table): Prepared | undefined {
    const prepared = this.#prepared.get(table);
    const catalog = prepared?.target?.catalog;
    const alteredAt =
      catalog?.foreignKeys.length === 0 ? (this.#alteredAt.get(this.identify(catalog)) ?? 0) : this.#steps;
    return prepared && prepared.steps >= alteredAt ? prepared : undefined;
  }

  async #follow(table: Table, at: ChangeId, release?: Release): Promise<TargetTable | undefined> {
    checkDistinctColumns(this.session.engine, table);
    const missingHistory = (): Promise<string[]> =>
      this.#history.missing((schema) => this.#ddl.createSchema(schema));
    if ((await missingHistory()).length > 0)
      await withDdlLock(this.session, { schema: '', name: '' }, async () =>
        runDdl(this.session, await missingHistory()),
      );
    let plan = await this.#planner.plan(table, at);
    if (plan.step) {
      // Already here, or the replicat that holds the DDL lock could be waiting for ours.
      await this.#release(plan, release);
      plan = await withDdlLock(this.session, table, () => this.#change(table, at, release));
    }
    for (const feed of plan.feeds) await this.#history.save(feed);
    return plan.target;
  }

  /** Gives up the table that the plan alters. */
  async #release({ altered }: Plan, release?: Release): Promise<void> {
    if (!altered) return;
    this.#alteredAt.set(this.identify(altered), ++this.#steps);
    if (isMysql(this.session.engine)) await release?.(altered);
  }

  async #change(table: Table, at: ChangeId, release?: Release): Promise<Plan> {
    let isDone = false;
    for (let steps = 0; steps < table.columns.length + SPARE_STEPS; steps++) {
      const plan = await this.#planner.plan(table, at, isDone);
      if (!plan.step) return plan;
      await this.#release(plan, release);
      for (const feed of plan.feeds) await this.#history.save(feed);
      await runDdl(this.session, plan.step.statements, this.settings.report);
      isDone = plan.step.isLast ?? false;
    }
    throw mismatchFault(
      `${qualifiedName(table)} does not take the shape of its source table.`,
      "Alter it by hand; the group's report has the statements that were tried.",
    );
  }
}
