import { setTimeout } from 'node:timers/promises';
import { PassingFault } from '../../change/fault.js';
import type { Catalog, TableShape } from './catalog.js';
import type { KnownTables } from './known-tables.js';

const VISIBILITY_WAIT_MS = 30_000;
const VISIBILITY_POLL_MS = 5;
/** Transaction ids wrap around, so an old view cannot judge new ones. */
const MAX_AGE_MS = 60_000;
/** A look at one table takes as long as this many tables or partitions do in a look at all. */
const LONE_LOOK_COST = 20;

/** The catalog, at least as new as the transaction being read. One look at a table serves a whole backlog. */
export class CatalogLookups {
  readonly #catalog: Catalog;
  readonly #known: KnownTables;
  readonly #tables = new Map<number, TableShape | undefined>();
  #sees: ((xid: number) => boolean) | undefined;
  #readAtMs = 0;

  constructor(catalog: Catalog, known: KnownTables) {
    this.#catalog = catalog;
    this.#known = known;
  }

  /** A commit reaches the log, and so the stream, a moment before other sessions see its work. */
  async catchUpWith(xid: number): Promise<void> {
    const startMs = performance.now();
    if (this.#sees?.(xid) && startMs - this.#readAtMs < MAX_AGE_MS) return;
    this.forget();
    for (;;) {
      this.#sees = await this.#catalog.visibility();
      this.#readAtMs = performance.now();
      if (this.#sees(xid)) return;
      if (this.#readAtMs - startMs > VISIBILITY_WAIT_MS) {
        throw new PassingFault(
          'POSTGRES_UNAVAILABLE',
          `Transaction ${xid} is in the log, but has not finished committing.`,
          "Check the server's synchronous standbys.",
        );
      }
      await setTimeout(VISIBILITY_POLL_MS);
    }
  }

  /** Absent when it has been dropped. */
  async table(oid: number): Promise<TableShape | undefined> {
    if (!this.#tables.has(oid)) await this.#lookAt(oid);
    return this.#tables.get(oid);
  }

  forget(): void {
    this.#tables.clear();
  }

  /** At a start and after a change to the publication, the server announces every table anew. */
  async #lookAt(wanted: number): Promise<void> {
    const { record, relationCount } = this.#known;
    const isOneOfMany = this.#tables.size * LONE_LOOK_COST > relationCount;
    const others = isOneOfMany ? record.tables.map(({ oid }) => oid) : [];
    const oids = [wanted, ...others].filter((oid) => !this.#tables.has(oid));
    const found = new Map((await this.#catalog.describe(oids)).map((table) => [table.oid, table]));
    for (const oid of oids) this.#tables.set(oid, found.get(oid));
  }
}
