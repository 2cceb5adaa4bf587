import type { ReloadRequest } from '../../change/batch.js';
import { qualifiedName, type Table, type TableName } from '../../change/table.js';
import { selects } from '../../mapping/selection.js';
import type { SourceRequest } from '../source.js';
import { type Catalog, sameName, type TableShape } from './catalog.js';
import { CatalogLookups } from './catalog-lookups.js';
import type { Decoder } from './decoder.js';
import { type KnownTables, retire } from './known-tables.js';
import type { Relation } from './messages.js';
import type { RowPlan } from './row-images.js';
import { findSilentChanges, LOST_PARTITION, type RowEvidence } from './silent-changes.js';
import { TablePlanner } from './table-plans.js';
import { TypeCatalog } from './types.js';

/** A state of the catalog, to be compared with the record once the stream has caught up with it. */
export interface CatalogCheck {
  readonly publicationAlteredBy: string;
  readonly tables: readonly TableShape[];
  /** The new partitions that had sent changes before the catalog was read. */
  readonly expectedPartitions: readonly number[];
  readonly rows: RowEvidence;
}

type StreamState = Pick<Decoder, 'relations' | 'types' | 'xid'>;

function hasColumnsOf({ columns }: Relation, table: TableShape): boolean {
  return (
    columns.length === table.columns.length &&
    columns.every(({ name, typeOid, modifier }) =>
      table.columns.some((old) => old.name === name && old.typeOid === typeOid && old.modifier === modifier),
    )
  );
}

/** Follows the captured tables through the stream: which relation is which, and what happened to them. */
export class CapturedTables {
  readonly planner: TablePlanner;
  /** The loads that have become due. They belong to the transaction being read. */
  readonly reloads: ReloadRequest[] = [];
  readonly #request: SourceRequest;
  readonly #catalog: Catalog;
  readonly #known: KnownTables;
  readonly #truncatedBy = new Map<number, number>();
  readonly #lookups: CatalogLookups;

  constructor(request: SourceRequest, catalog: Catalog, known: KnownTables) {
    this.#request = request;
    this.#catalog = catalog;
    this.#known = known;
    this.#lookups = new CatalogLookups(catalog, known);
    this.planner = new TablePlanner(new TypeCatalog(catalog.connection));
  }

  /** Null when the relation's rows are not to be passed on. */
  async plan(oid: number, stream: StreamState): Promise<RowPlan | null> {
    const relation = stream.relations.get(oid);
    if (!relation) throw new Error(`The server sent a change to relation ${oid} without describing it.`);
    await this.#lookups.catchUpWith(stream.xid);
    const recorded = this.#known.ownerOf(oid) ?? (await this.#findOwner(relation));
    if (!recorded) return null;
    const current = await this.#lookups.table(recorded.oid);
    const names = recorded.partitioned ? [recorded] : [relation, current];
    const name = names.find((candidate) => candidate && selects(this.#request.tables, candidate));
    if (!name) {
      await this.#known.save(retire(this.#known.record, [recorded]));
      this.#reportGone(recorded);
      return null;
    }
    return this.planner.plan(name, relation, current ? [current, recorded] : [recorded], stream.types);
  }

  /** The tables that a TRUNCATE of these relations empties. */
  async truncated(oids: readonly number[], stream: StreamState): Promise<Table[]> {
    const tables = new Map<number, Table>();
    for (const oid of oids) {
      const plan = await this.plan(oid, stream);
      const owner = this.#known.ownerOf(oid);
      if (plan && owner) tables.set(owner.oid, plan.table);
    }
    const emptied = new Set(oids);
    for (const [root, table] of tables) {
      const storage = this.#known.ownerOf(root)?.storage.map(({ oid }) => oid) ?? [];
      if ([...storage, ...this.#newPartitionsOf(root)].every((oid) => emptied.has(oid))) {
        this.#truncatedBy.set(root, stream.xid);
      } else {
        this.#reload(table, ['some of its partitions were truncated']);
        tables.delete(root);
      }
    }
    return [...tables.values()];
  }

  /** Makes the check's state the record, and asks for a load where rows changed silently on the way to it. */
  async apply(check: CatalogCheck): Promise<void> {
    const { record } = this.#known;
    const selected = new Set(check.tables.map(({ oid }) => oid));
    // One that has left the publication is loaded once it is back in.
    const published = check.tables.filter(({ membership }) => membership !== null);
    const current = new Map(published.map((table) => [table.oid, table]));
    for (const before of record.tables) {
      const after = current.get(before.oid);
      if (after) this.#compare(before, after, check);
    }
    this.#lookups.forget();
    const gone = record.tables.filter(({ oid }) => !current.has(oid));
    const kept = retire(record, gone);
    const tables = kept.tables.map(({ oid }) => current.get(oid) as TableShape);
    const renamed = kept.tables.filter((before, index) => !sameName(before, tables[index]));
    const stored = new Set(tables.flatMap(({ storage }) => storage.map(({ oid }) => oid)));
    await this.#known.save({
      publicationAlteredBy: check.publicationAlteredBy,
      tables,
      newPartitions: kept.newPartitions.filter(
        ({ oid }) => !stored.has(oid) && !check.expectedPartitions.includes(oid),
      ),
      retired: retire(kept, renamed).retired,
      formerColumns: Object.fromEntries(
        kept.tables.flatMap((before, index) => {
          const names = new Set([
            ...(record.formerColumns?.[before.oid] ?? []),
            ...before.columns.map(({ name }) => name),
          ]);
          for (const { name } of tables[index].columns) names.delete(name);
          return names.size > 0 ? [[before.oid, [...names]]] : [];
        }),
      ),
    });
    for (const table of gone) if (!selected.has(table.oid)) this.#reportGone(table);
  }

  /** The stream carries the table from here on. */
  async add(table: TableShape, holdsRows: boolean): Promise<void> {
    if (this.#known.record.retired.some((retired) => sameName(retired, table))) {
      this.#reload(table, ['its capture starts anew']);
    } else if (holdsRows) {
      this.reloads.push({ table, reason: 'its capture starts with rows in it', isNew: true });
    }
    this.#request.report('INFO', `${qualifiedName(table)} is captured from here on.`);
    const { record } = this.#known;
    this.#lookups.forget();
    const others = record.tables.filter(({ oid }) => oid !== table.oid);
    await this.#known.save({ ...record, tables: [...others, table].sort((a, b) => a.oid - b.oid) });
  }

  #reload(table: TableName, findings: readonly string[]): void {
    this.reloads.push({ table, reason: findings.join(', and ') });
  }

  #compare(before: TableShape, after: TableShape, check: CatalogCheck): void {
    const newPartitions = this.#newPartitionsOf(before.oid);
    const stream = { truncatedBy: this.#truncatedBy.get(before.oid), newPartitions };
    const lost = newPartitions.filter(
      (oid) => check.expectedPartitions.includes(oid) && !after.storage.some((part) => part.oid === oid),
    );
    const findings = findSilentChanges(before, after, stream, check.rows);
    const former = this.#known.record.formerColumns?.[before.oid] ?? [];
    const reused = after.columns.find(({ name }) => former.includes(name));
    if (reused) findings.push(`${reused.name} is the name of an earlier column`);
    if (lost.length > 0) findings.push(LOST_PARTITION);
    const { publicationAlteredBy } = this.#known.record;
    if (publicationAlteredBy === '') findings.push('the record of the captured tables was lost');
    else if (publicationAlteredBy !== check.publicationAlteredBy)
      findings.push('the publication was altered');
    if (!sameName(before, after)) this.#followRename(before, after, findings);
    else if (findings.length > 0) this.#reload(after, findings);
  }

  /** Its changes have come under the new name for a while; its rows have not. */
  #followRename(before: TableShape, after: TableShape, findings: readonly string[]): void {
    const [oldName, newName] = [qualifiedName(before), qualifiedName(after)];
    this.#request.report(
      'WARNING',
      `${oldName} is now ${newName}. Targets other than databases keep its rows under the old name too.`,
    );
    const { tables, retired } = this.#known.record;
    const isNew =
      findings.length === 0 &&
      after.key !== null &&
      !after.partitioned &&
      ![...tables, ...retired].some((old) => sameName(old, after));
    this.reloads.push({ table: after, reason: `${oldName} has taken this name`, isNew });
  }

  /** Places a relation that the record does not list. It is a new partition, or not captured yet or any more. */
  async #findOwner(relation: Relation): Promise<TableShape | undefined> {
    const { record } = this.#known;
    const ancestors = await this.#catalog.ancestors(relation.oid);
    const root = record.tables.find(({ oid }) => ancestors.includes(oid));
    const isAccountedFor = async (): Promise<boolean> =>
      ancestors.length > 0 ||
      record.retired.some(({ storageOids }) => storageOids.includes(relation.oid)) ||
      Boolean((await this.#lookups.table(relation.oid))?.membership);
    if (root) {
      const newPartitions = [...record.newPartitions, { oid: relation.oid, root: root.oid }];
      await this.#known.save({ ...record, newPartitions });
    } else if (!(await isAccountedFor())) {
      const suspects = record.tables.filter((table) => table.partitioned && hasColumnsOf(relation, table));
      for (const table of suspects) this.#reload(table, [LOST_PARTITION]);
    }
    return root;
  }

  #newPartitionsOf(table: number): number[] {
    return this.#known.record.newPartitions.filter(({ root }) => root === table).map(({ oid }) => oid);
  }

  #reportGone(table: TableShape): void {
    const text = `${qualifiedName(table)} was dropped or renamed, and is no longer captured. Targets keep its rows.`;
    this.#request.report('WARNING', text);
  }
}
