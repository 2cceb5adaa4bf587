import type { ChangeId } from '../../../change/position.js';
import { isMysql } from '../../../change/quoting.js';
import { qualifiedName, type Table, type TableName } from '../../../change/table.js';
import type { DestructiveDdl } from '../../../params/config.js';
import { bind, placeColumns, precedes, removalsAfter } from './binding.js';
import { type Catalog, findTable } from './catalogs/catalog.js';
import { alteredColumns } from './differences.js';
import { Evolution, keyFor, type Step } from './evolution.js';
import { destructiveFault, mismatchFault } from './faults.js';
import type { Feed, History } from './history.js';
import { fitMysqlTypes } from './mysql-layout.js';
import { isSameName } from './names.js';
import type { SqlSession } from './session.js';
import { Statements } from './statements.js';
import type { CatalogTable, TargetTable } from './target-table.js';
import { typeFor } from './type-map.js';

/** What to do next for a definition. Without a step, the table is ready. */
export interface Plan {
  readonly step?: Step;
  /** The table that the step changes, if it exists. */
  readonly altered?: TableName;
  /** Saved before the step, which MySQL cannot undo, or at the end. */
  readonly feeds: readonly Feed[];
  readonly target?: TargetTable;
}

/** Leaves room for the suffix of a table that is put aside, also where a character takes three bytes. */
const ASIDE_NAME_CHARACTERS = 12;

/** Decides which table takes a definition's rows, and whether it must be created, renamed or dropped. */
export class Planner {
  readonly #ddl: Statements;

  constructor(
    private readonly session: SqlSession,
    private readonly catalog: Catalog,
    private readonly history: History,
    private readonly group: string,
    private readonly policy: DestructiveDdl,
    /** False where changes under a table's old name may come after those under its new one. */
    private readonly followsRenames: boolean,
  ) {
    this.#ddl = new Statements(session);
  }

  /** With `isDone`, the columns and keys are taken as they are. */
  async plan(table: Table, at: ChangeId, isDone = false): Promise<Plan> {
    const { session, group, policy } = this;
    const alike = await this.history.feedsOf(table);
    const catalog = await this.#find(table, alike);
    const feeds = alike.filter(({ target }) => !catalog || this.#isTable(target, catalog));
    const own = feeds.find(
      (feed) =>
        feed.group === group &&
        isSameName(feed.definition, table) &&
        feed.definition.origin?.name === table.origin?.name,
    );
    const later = removalsAfter(feeds, at);
    const end = later.find(({ column }) => column === undefined);
    if (end) {
      // These changes are read again, and their table has been dropped or renamed since.
      if (!end.movedTo || table.origin?.gone) return { feeds: [] };
      const moved = await this.plan({ ...table, ...end.movedTo }, at, true);
      if (moved.target) return { feeds: [], target: { ...moved.target, source: table } };
    }
    if (!catalog) return table.origin?.gone ? { feeds: [] } : this.#planMissing(table, at, own);
    const isReplay = own !== undefined && precedes(at, own.since);
    const isCreated = feeds.some((feed) => feed.isCreated);
    const target = { schema: catalog.schema, name: catalog.name };
    const feed: Feed = {
      group,
      target,
      definition: table,
      since: at,
      isCreated,
      removals: own?.removals ?? [],
    };
    if (table.origin?.gone) return isReplay ? { feeds: [] } : this.#planGone(feed, own);
    if (own?.definition.origin?.gone && !isReplay) return this.#planAside(own, at);
    // A new epoch may come from a copy of the source, in which every table has another id.
    const isSameRun = own?.since.epoch === at.epoch;
    if (own && isSameRun && !isReplay && own.definition.origin?.id !== table.origin?.id) {
      const what = `${table.origin?.name} was replaced by another table`;
      return policy === 'keep' ? this.#planAside(own, at) : this.#planDrop(own, at, what);
    }

    const places = placeColumns(table, catalog, later);
    // Definitions that are guessed from messages come and go, and tell nothing of DDL.
    const previous = isReplay || !table.origin ? undefined : own?.definition;
    const evolution = new Evolution(session, this.#ddl, {
      table,
      at,
      previous,
      isFirst: !own,
      isCreated,
      policy,
    });
    const step = isDone ? undefined : await evolution.next(catalog, places);
    if (step) {
      const noted = step.removals
        ? [{ ...(own ?? feed), removals: [...feed.removals, ...step.removals] }]
        : [];
      return { step, altered: catalog, feeds: noted };
    }
    const isKnown = isReplay || (isSameRun && JSON.stringify(table) === JSON.stringify(own?.definition));
    const altered = previous ? alteredColumns(previous, table, own?.altered) : own?.altered;
    return {
      feeds: isKnown ? [] : [{ ...feed, altered }],
      target: bind(table, catalog, places, session.engine, altered),
    };
  }

  #isTable(a: TableName, b: TableName): boolean {
    return this.session.engine === 'sqlite'
      ? a.name.toLowerCase() === b.name.toLowerCase()
      : isSameName(a, b);
  }

  /** Never a table that this group fills under another name, which would mix their rows. */
  async #find(table: Table, feeds: readonly Feed[]): Promise<CatalogTable | undefined> {
    const catalog = await findTable(this.catalog, table);
    const isSqlite = this.session.engine === 'sqlite';
    if (!catalog || (!isSqlite && isSameName(catalog, table))) return catalog;
    const rival = feeds.find(
      ({ group, definition, target }) =>
        group === this.group &&
        this.#isTable(target, catalog) &&
        !isSameName(definition, table) &&
        (definition.origin === undefined || definition.origin.name !== table.origin?.name) &&
        !isPredecessor(definition, table),
    );
    if (!rival || !isSqlite) return rival ? undefined : catalog;
    throw mismatchFault(
      `${qualifiedName(table)} and ${qualifiedName(rival.definition)} would both go to the table ${catalog.name}.`,
      'Give one of them another name with TARGET.',
    );
  }

  /** A renamed table keeps its rows, and is renamed when its next name arrives. */
  #planGone(gone: Feed, own: Feed | undefined): Plan {
    const { definition, since } = gone;
    // The source's last definition may be newer than any that came with rows.
    const feed = { ...gone, definition: { ...(own?.definition ?? definition), origin: definition.origin } };
    if (definition.origin?.gone?.successor || this.policy === 'keep') return { feeds: [feed] };
    return this.#planDrop(feed, since, `${definition.origin?.name} was dropped`);
  }

  #planDrop(feed: Feed, at: ChangeId, change: string): Plan {
    const { target } = feed;
    if (this.policy === 'abend') throw destructiveFault(target, change);
    const removals = [...feed.removals, { at }];
    return {
      step: { statements: this.#ddl.dropTable(target) },
      altered: target,
      feeds: [{ ...feed, removals }],
    };
  }

  /** A new source table has the name of one whose rows the target still keeps. */
  #planAside(kept: Feed, at: ChangeId): Promise<Plan> {
    const { schema, name } = kept.target;
    const start =
      Buffer.byteLength(name) <= 3 * ASIDE_NAME_CHARACTERS ? name : name.slice(0, ASIDE_NAME_CHARACTERS);
    const target = { schema, name: `${start}_kept_${kept.since.transaction}` };
    return this.#planMove(kept, { ...kept, target, definition: { ...kept.definition, ...target } }, at);
  }

  async #planMove(from: Feed, to: Feed, at: ChangeId): Promise<Plan> {
    return {
      step: { statements: await this.#ddl.renameTable(from.target, to.target) },
      altered: from.target,
      feeds: [
        { ...from, removals: [...from.removals, { at, movedTo: to.target }] },
        { ...to, removals: from.removals.filter(({ column }) => column) },
      ],
    };
  }

  async #planMissing(table: Table, at: ChangeId, own: Feed | undefined): Promise<Plan> {
    const target = { schema: table.schema, name: table.name };
    const feed: Feed = {
      group: this.group,
      target,
      definition: table,
      since: at,
      isCreated: true,
      removals: own?.removals ?? [],
    };
    const former = this.followsRenames && (await this.#formerTable(table, at));
    if (former) {
      const definition = { ...former.definition, ...target, origin: table.origin };
      return this.#planMove(former, { ...feed, definition, isCreated: former.isCreated }, at);
    }
    const { engine } = this.session;
    const mapped = table.columns.map((column) => typeFor(column, table.origin?.engine, engine));
    const types = isMysql(engine)
      ? fitMysqlTypes(
          mapped.map((type, cell) => ({ type, isKey: table.key.includes(cell), isSettled: false })),
        )
      : mapped;
    const columns = table.columns.map(({ name }, cell) => ({ name, type: types[cell] }));
    return {
      step: { statements: await this.#ddl.createTable(target, columns, keyFor(table)) },
      feeds: [feed],
    };
  }

  /** The target table of the source table's former name, unless other source tables feed it too. */
  async #formerTable(table: Table, at: ChangeId): Promise<Feed | undefined> {
    const candidates: Feed[] = [];
    for (const feed of await this.history.predecessorsOf(this.group, table)) {
      const exists = (await this.catalog.lookAlikes(feed.target)).some((each) =>
        this.#isTable(each, feed.target),
      );
      const feeds = await this.history.feedsOf(feed.target);
      const isShared = feeds.some(
        ({ target, definition }) =>
          this.#isTable(target, feed.target) && definition.origin?.name !== feed.definition.origin?.name,
      );
      if (exists && !isShared && !precedes(at, feed.since)) candidates.push(feed);
    }
    return candidates.length === 1 ? candidates[0] : undefined;
  }
}

function isPredecessor({ origin: old }: Table, { origin }: Table): boolean {
  return origin !== undefined && (old?.gone?.successor ?? old?.id) === (origin.id ?? origin.name);
}
