import type { ChangeId } from '../../../change/position.js';
import { isMysql, quoteName, quoteTable } from '../../../change/quoting.js';
import { type Column, columnId, qualifiedName, type Table } from '../../../change/table.js';
import type { DestructiveDdl } from '../../../params/config.js';
import { isSameSet, type Place } from './binding.js';
import { holds, sourceCapacity, targetCapacity } from './capacity.js';
import { type Differences, differences, isRetyped } from './differences.js';
import { destructiveFault, mismatchFault } from './faults.js';
import type { Removal } from './history.js';
import { fitMysqlTypes } from './mysql-layout.js';
import { matchColumns } from './names.js';
import { hasRows, type SqlSession } from './session.js';
import type { NewKey, Statements } from './statements.js';
import type { CatalogColumn, CatalogTable } from './target-table.js';
import { typeFor, widest } from './type-map.js';
import { affinityOf } from './values/sqlite.js';

/** Statements that bring a table nearer to a definition. The catalog is read again after them. */
export interface Step {
  readonly statements: readonly string[];
  readonly removals?: readonly Removal[];
  readonly isLast?: boolean;
}

export interface Situation {
  readonly table: Table;
  readonly at: ChangeId;
  /** The definition before it. Absent for the first one, and for one that is read again. */
  readonly previous: Table | undefined;
  /** This group has sent the table nothing yet. */
  readonly isFirst: boolean;
  readonly isCreated: boolean;
  readonly policy: DestructiveDdl;
}

export function keyFor({ key, columns }: Table, names = columns.map(({ name }) => name)): NewKey | undefined {
  if (key.length === 0) return undefined;
  return {
    columns: key.map((cell) => names[cell]),
    kind: key.some((cell) => columns[cell].nullable) ? 'unique' : 'primary',
  };
}

/** Works out each step from the catalog as it is, so that a crash between two steps does no harm. */
export class Evolution {
  readonly #changes: Differences | undefined;

  constructor(
    private readonly session: SqlSession,
    private readonly ddl: Statements,
    private readonly situation: Situation,
  ) {
    const { previous, table } = situation;
    this.#changes = previous && differences(previous, table);
  }

  async next(catalog: CatalogTable, places: readonly Place[]): Promise<Step | undefined> {
    const dropped = this.#droppedIn(catalog, places);
    this.#checkAllowed(catalog, dropped);
    return (
      this.#renames(catalog, places) ??
      (await this.#oldKey(catalog, places)) ??
      this.#drops(catalog, dropped) ??
      (await this.#types(catalog, places)) ??
      (await this.#newKey(catalog, places))
    );
  }

  #droppedIn(catalog: CatalogTable, places: readonly Place[]): CatalogColumn[] {
    const names = this.#changes?.dropped.map(({ name }) => name) ?? [];
    return matchColumns(names, catalog).flatMap((column) =>
      column && !places.includes(column) ? [column] : [],
    );
  }

  #checkAllowed(catalog: CatalogTable, dropped: readonly CatalogColumn[]): void {
    const { policy, table } = this.situation;
    if (policy !== 'abend') return;
    const source = table.origin?.name;
    if (dropped.length > 0)
      throw destructiveFault(
        catalog,
        `${source} no longer has the column ${dropped.map(({ name }) => name).join(', ')}`,
      );
    const [narrowed] = this.#changes?.narrowed ?? [];
    if (narrowed)
      throw destructiveFault(catalog, `The column ${narrowed.name} of ${source} has a narrower type now`);
  }

  #renames(catalog: CatalogTable, places: readonly Place[]): Step | undefined {
    const { table, at, isFirst } = this.situation;
    for (const [cell, column] of table.columns.entries()) {
      const former = this.#changes?.earlier[cell]?.name ?? (isFirst ? columnId(column) : undefined);
      const [old] = former === undefined || places[cell] ? [] : matchColumns([former], catalog);
      if (!old || places.includes(old)) continue;
      return {
        statements: this.ddl.renameColumn(catalog, old.name, column.name),
        removals: [{ at, column: old.name, renamedTo: column.name }],
      };
    }
    return undefined;
  }

  #drops(catalog: CatalogTable, dropped: readonly CatalogColumn[]): Step | undefined {
    const { policy, at } = this.situation;
    if (policy !== 'apply' || dropped.length === 0) return undefined;
    return {
      statements: dropped.flatMap(({ name }) => this.ddl.dropColumn(catalog, name)),
      removals: dropped.map(({ name }) => ({ at, column: name })),
    };
  }

  /** The target's names for the previous key, if the source has another one now. */
  #formerKey(catalog: CatalogTable, places: readonly Place[]): string[] | undefined {
    const { previous, table } = this.situation;
    if (!previous) return undefined;
    const cells = previous.key.map((cell) => this.#changes?.earlier.indexOf(previous.columns[cell]) ?? -1);
    if (cells.length === table.key.length && cells.every((cell) => table.key.includes(cell)))
      return undefined;
    return cells.map((cell, index) => {
      const [place] =
        cell < 0 ? matchColumns([previous.columns[previous.key[index]].name], catalog) : [places[cell]];
      return typeof place === 'object' ? place.name : '';
    });
  }

  /** It would refuse or merge rows that the new key tells apart. */
  async #oldKey(catalog: CatalogTable, places: readonly Place[]): Promise<Step | undefined> {
    const former = this.situation.isCreated ? this.#formerKey(catalog, places) : undefined;
    if (!former?.length) return undefined;
    if (isSameSet(former, catalog.primaryKey)) return { statements: await this.ddl.dropKey(catalog) };
    const unique = catalog.uniqueKeys.find(({ columns }) => isSameSet(former, columns));
    const statements = unique ? await this.ddl.dropKey(catalog, unique.name) : [];
    return statements.length > 0 ? { statements } : undefined;
  }

  async #newKey(catalog: CatalogTable, places: readonly Place[]): Promise<Step | undefined> {
    const { table, isCreated } = this.situation;
    const key = keyFor(
      table,
      places.map((place) => (typeof place === 'object' ? place.name : '')),
    );
    if (!key || !isCreated || !this.#formerKey(catalog, places)) return undefined;
    const existing = [catalog.primaryKey, ...catalog.uniqueKeys.map(({ columns }) => columns)];
    if (existing.some((columns) => isSameSet(columns, key.columns))) return undefined;
    const { engine } = this.session;
    const names = key.columns.map((name) => quoteName(engine, name));
    const has = (rest: string): Promise<boolean> =>
      hasRows(this.session, `${quoteTable(engine, catalog)} ${rest}`);
    const isFilled = names.map((name) => `${name} IS NOT NULL`).join(' AND ');
    // On MySQL, rows from before the new column may be applied after this.
    const awaitsNulls = isMysql(engine) && table.key.some((cell) => !this.#changes?.earlier[cell]);
    // A reload that fills a new key column is still to come, and so may be the deletes that make a key unique.
    const kind = (await has(`WHERE ${isFilled} GROUP BY ${names} HAVING count(*) > 1`))
      ? 'index'
      : catalog.primaryKey.length > 0 || awaitsNulls || (await has(`WHERE NOT (${isFilled})`))
        ? 'unique'
        : key.kind;
    return { statements: this.ddl.addKey(catalog, { ...key, kind }), isLast: true };
  }

  /** Adds the missing columns, and widens those that have become too narrow. */
  async #types(catalog: CatalogTable, places: readonly Place[]): Promise<Step | undefined> {
    const { table } = this.situation;
    const { engine } = this.session;
    const wanted = table.columns.flatMap((column, cell) => {
      const place = places[cell];
      if (place === 'dropped') return [];
      const type = place ? this.#widened(column, cell, place) : typeFor(column, table.origin?.engine, engine);
      return type === undefined
        ? []
        : [{ name: column.name, place, type, isKey: table.key.includes(cell), isSettled: false }];
    });
    if (wanted.length === 0) return undefined;
    if (wanted.some(({ place }) => !place)) await this.#checkNotRenamed(catalog, places);
    const settled = catalog.columns
      .filter((column) => !wanted.some(({ place }) => place === column))
      .map((column) => ({
        type: column.nativeType,
        isKey: table.key.includes(places.indexOf(column)),
        isSettled: true,
      }));
    const types = isMysql(engine) ? fitMysqlTypes([...wanted, ...settled]) : wanted.map(({ type }) => type);
    const statements: string[] = [];
    for (const [index, { name, place }] of wanted.entries()) {
      const type = types[index];
      if (!place) statements.push(...this.ddl.addColumn(catalog, { name, type }));
      else if (!isNoGain(place, type)) statements.push(...(await this.ddl.retype(catalog, place, type)));
    }
    return statements.length > 0 ? { statements } : undefined;
  }

  #widened(column: Column, cell: number, place: CatalogColumn): string | undefined {
    const { table, isCreated, policy } = this.situation;
    const { engine } = this.session;
    const source = table.origin?.engine;
    const old = this.#changes?.earlier[cell];
    const hasChanged = old !== undefined && isRetyped(old, column);
    const isVariant = source === 'sqlite' && isCreated;
    if (place.generated || !(hasChanged || isVariant)) return undefined;
    const type = typeFor(column, source, engine);
    if (engine === 'sqlite') {
      const [has, needs] = [affinityOf(place.nativeType), affinityOf(type)];
      const isFit =
        source === 'sqlite' || has === needs || has === 'text' || has === 'none' || needs === 'none';
      return isFit || needs === 'integer' ? undefined : type;
    }
    const [from, to] = [sourceCapacity(column, source), targetCapacity(place, engine)];
    // MySQL's TIMESTAMP has fewer years than its DATETIME, and in PostgreSQL the two mean different things.
    const isOtherMoment = from.type !== to.type && to.type.startsWith('timestamp') && holds(from, to);
    const followsZone =
      hasChanged && isOtherMoment && (isMysql(engine) ? to.type === 'timestamptz' : isCreated);
    if (holds(to, from) && !followsZone) return undefined;
    // Whoever made a column narrower than the source's has chosen its type.
    if (!isCreated && old && !holds(to, sourceCapacity(old, source))) return undefined;
    const isNarrowed = this.#changes?.narrowed.includes(column) ?? false;
    const follows = isVariant
      ? holds(from, to)
      : !isNarrowed || (policy === 'apply' && from.type !== to.type);
    return follows && (isVariant || isCreated || holds(from, to))
      ? type
      : typeFor(widest(column.name, from, to), undefined, engine);
  }

  /** Without an earlier definition, a column on each side that the other lacks may be one column. */
  async #checkNotRenamed(catalog: CatalogTable, places: readonly Place[]): Promise<void> {
    const { table, isFirst, isCreated } = this.situation;
    const spare = catalog.columns.filter((column) => !places.includes(column) && !column.generated);
    if (!isFirst || isCreated || spare.length === 0) return;
    if (!(await hasRows(this.session, quoteTable(this.session.engine, catalog)))) return;
    const missing = table.columns.filter((_, cell) => !places[cell]);
    const list = (columns: readonly { name: string }[]): string => columns.map(({ name }) => name).join(', ');
    throw mismatchFault(
      `${qualifiedName(catalog)} has rows and lacks the column ${list(missing)}, while the source lacks ${list(spare)}.`,
      'Add or rename the column on the target, or map it with COLMAP, or leave it out with COLSEXCEPT.',
    );
  }
}

/** MySQL's limit on a key can leave a column as short as it was. */
function isNoGain({ nativeType, traits, baseType }: CatalogColumn, type: string): boolean {
  const [, name, length] = /^(varchar|varbinary)\((\d+)\)$/.exec(type) ?? [];
  return nativeType === type || (name === baseType && Number(length) <= (traits.size ?? 0));
}
