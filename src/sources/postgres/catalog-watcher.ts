import { randomUUID } from 'node:crypto';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { qualifiedName } from '../../change/table.js';
import type { SourceRequest } from '../source.js';
import type { CatalogCheck } from './captured-tables.js';
import { Catalog, sameName, sqlTarget, type TableShape } from './catalog.js';
import type { Connection } from './connection.js';
import { isContention } from './errors.js';
import { requireOwnership, unfitFault, unfitness } from './fitness.js';
import type { KnownTables } from './known-tables.js';
import { Publication } from './publication.js';
import { inspectRows, type RowEvidence } from './silent-changes.js';

const CHECK_INTERVAL_MS = 1000;
/** A large catalog is read less often, so that reading it takes a small share of the time. */
const REST_FACTOR = 20;
/** A new table often gets its key a statement later. */
const UNFIT_GRACE_MS = 5000;
/** The longest that the application's writes to a new table queue behind our request for its lock. */
const WRITE_LOCK_TIMEOUT = '250ms';
const COMPARED_IN_A_TURN = 50;

/** What the reader of the stream does when it gets to a marker. */
export type MarkedWork =
  | { readonly kind: 'check'; readonly check: CatalogCheck }
  /** Capture starts here. */
  | { readonly kind: 'add'; readonly table: TableShape; readonly holdsRows: boolean };

export interface WatcherSetup {
  readonly request: SourceRequest;
  readonly connection: Connection;
  readonly slot: string;
  readonly user: string;
  readonly known: KnownTables;
}

/**
 * Watches the catalog for what the stream does not tell. What it finds must take effect at the right point
 * among the changes, so it writes a marker into the WAL and waits for the reader to get there.
 */
export class CatalogWatcher {
  readonly #setup: WatcherSetup;
  readonly #catalog: Catalog;
  readonly #publication: Publication;
  readonly #waitingSinceMs = new Map<number, number>();
  #pending: { marker: string; work: MarkedWork; done: () => void } | undefined;

  constructor(setup: WatcherSetup) {
    this.#setup = setup;
    this.#catalog = new Catalog(setup.connection, setup.request.tables, setup.slot);
    this.#publication = new Publication(setup.connection, setup.slot);
  }

  /** Ends only by throwing. */
  async run(signal: AbortSignal): Promise<never> {
    for (;;) {
      const restMs = await this.#round().catch((error) => {
        if (!isContention(error)) throw error;
        return 0;
      });
      await setTimeout(Math.max(CHECK_INTERVAL_MS, restMs), undefined, { signal });
    }
  }

  /** Absent for a marker of an earlier run, whose work this run finds again by itself. */
  workAt(marker: string): { work: MarkedWork; done: () => void } | undefined {
    return this.#pending?.marker === marker ? this.#pending : undefined;
  }

  /** Returns how long to rest. */
  async #round(): Promise<number> {
    const { request, known, connection } = this.#setup;
    const { record } = known;
    const startMs = performance.now();
    const tables = await this.#catalog.selectedTables();
    // Second, so that a dropped publication is not taken for tables that left it.
    const publication = await this.#publication.read(request.group);
    const restMs = (performance.now() - startMs) * REST_FACTOR;
    const selected = new Set(tables.map(({ oid }) => oid));
    const unwanted = publication.members.filter((oid) => !selected.has(oid));
    const isSettled =
      publication.alteredBy === record.publicationAlteredBy &&
      record.newPartitions.length + unwanted.length === 0 &&
      tables.every(({ membership }) => membership !== null) &&
      (await areAlike(tables, record.tables));
    if (isSettled) return restMs;

    const recorded = new Map(record.tables.map((table) => [table.oid, table]));
    const captured = tables.filter(({ oid }) => recorded.has(oid));
    await refuseUnfit(captured, request, this.#publication);
    const rows: RowEvidence = { empty: new Set(), olderThanAttachment: new Set() };
    for (const table of captured)
      await inspectRows(connection, recorded.get(table.oid) as TableShape, table, rows);
    const expectedPartitions = record.newPartitions.map(({ oid }) => oid);
    const check = { publicationAlteredBy: publication.alteredBy, tables, expectedPartitions, rows };
    await (await this.#mark({ kind: 'check', check })).reached;

    await this.#publication.remove(unwanted);
    for (const table of tables) {
      if (known.ownerOf(table.oid)?.oid !== table.oid) await this.#tryToAdd(table);
    }
    return restMs;
  }

  /** Nothing is lost while a table waits: all its rows are sent when its turn comes. */
  async #tryToAdd(table: TableShape): Promise<void> {
    const { request, user } = this.#setup;
    const waitingSinceMs = this.#waitingSinceMs.get(table.oid);
    if (waitingSinceMs === undefined) this.#waitingSinceMs.set(table.oid, performance.now());
    const unfit = unfitness(table, request.tables);
    if (waitingSinceMs !== undefined && performance.now() - waitingSinceMs > UNFIT_GRACE_MS) {
      if (unfit) throw unfitFault([unfit]);
      requireOwnership([table], user);
    }
    if (unfit || !table.owned) return;
    try {
      await this.#add(table);
      this.#waitingSinceMs.delete(table.oid);
    } catch (error) {
      if (!isContention(error)) throw error;
      if (waitingSinceMs !== undefined) return;
      request.report(
        'WARNING',
        `${qualifiedName(table)} is in use; its capture starts once it can be locked briefly.`,
      );
    }
  }

  /**
   * While writers are locked out, the table is published and the marker is written. So each change to it
   * is either visible to the load that starts at the marker, or comes after the marker.
   */
  async #add(listed: TableShape): Promise<void> {
    const { connection, request } = this.#setup;
    const target = sqlTarget(listed);
    const marked = await connection.transaction(async () => {
      // This lock lets writers through, so it can wait for autovacuum to give way.
      await connection.query(`LOCK ${target} IN SHARE UPDATE EXCLUSIVE MODE`);
      const [locked] = await this.#catalog.describe([listed.oid]);
      if (!locked || !sameName(locked, listed) || unfitness(locked, request.tables)) return undefined;
      await connection.query(
        `SET LOCAL lock_timeout = '${WRITE_LOCK_TIMEOUT}'; LOCK ${target} IN SHARE MODE`,
      );
      if (locked.membership === null) await this.#publication.add(locked);
      const [table] = await this.#catalog.describe([listed.oid]);
      const holdsRows = (await connection.query(`SELECT FROM ${target} LIMIT 1`)).length > 0;
      return this.#mark({ kind: 'add', table, holdsRows });
    });
    await marked?.reached;
  }

  async #mark(work: MarkedWork): Promise<{ reached: Promise<void> }> {
    const marker = randomUUID();
    const reached = new Promise<void>((done) => {
      this.#pending = { marker, work, done };
    });
    await this.#setup.connection.query('SELECT pg_logical_emit_message(true, $1, $2::text)', [
      this.#setup.slot,
      marker,
    ]);
    return { reached };
  }
}

/** The stream goes on meanwhile: 2,000 tables at once would hold it up for 50 ms at every check. */
async function areAlike(tables: readonly TableShape[], recorded: readonly TableShape[]): Promise<boolean> {
  for (const [at, table] of tables.entries()) {
    if (!isDeepStrictEqual(table, recorded[at])) return false;
    if ((at + 1) % COMPARED_IN_A_TURN === 0) await setImmediate();
  }
  return tables.length === recorded.length;
}

/** Takes a table out of the publication first, if the application's updates would fail while it is in. */
export async function refuseUnfit(
  tables: readonly TableShape[],
  request: SourceRequest,
  publication: Publication,
): Promise<void> {
  const unfit = tables.flatMap((table) => unfitness(table, request.tables) ?? []);
  if (unfit.length === 0) return;
  await publication.remove(unfit.filter(({ harmful }) => harmful).map(({ table }) => table.oid));
  throw unfitFault(unfit);
}
