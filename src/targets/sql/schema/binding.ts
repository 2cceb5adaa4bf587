import { type ChangeId, compareIds } from '../../../change/position.js';
import { type Engine, quoteName, quoteTable } from '../../../change/quoting.js';
import { qualifiedName, type Table } from '../../../change/table.js';
import { mismatchFault } from './faults.js';
import type { Feed, Removal } from './history.js';
import { matchColumns } from './names.js';
import type { CatalogColumn, CatalogTable, TargetColumn, TargetTable } from './target-table.js';
import { codecFor } from './values/codec.js';

/** Where a column's values go. `dropped`: a later change has taken the column away. */
export type Place = CatalogColumn | 'dropped' | undefined;

/** The changes of different extracts have no order. */
export function precedes(a: ChangeId, b: ChangeId): boolean {
  return a.epoch === b.epoch && compareIds(a, b) < 0;
}

/** A removal is noted before its statement runs, so it is sure only once its feed has got that far. */
export interface LaterRemoval extends Removal {
  readonly isSure: boolean;
}

export function removalsAfter(feeds: readonly Feed[], at: ChangeId): LaterRemoval[] {
  return feeds
    .flatMap(({ removals, since }) =>
      removals.map((each) => ({ ...each, isSure: !precedes(since, each.at) })),
    )
    .filter((removal) => precedes(at, removal.at))
    .sort((a, b) => compareIds(a.at, b.at) || Number(b.isSure) - Number(a.isSure));
}

/** `later` are the removals that the target may have seen already, though the trail has yet to reach them. */
export function placeColumns(
  table: Table,
  catalog: CatalogTable,
  later: readonly LaterRemoval[] = [],
): Place[] {
  const names = table.columns.map(({ name }) => name);
  return matchColumns(names, catalog).map((column, index) => {
    let [name, place] = [names[index], column];
    for (const { column: removed, renamedTo, isSure } of later) {
      if (place ? removed !== place.name : removed?.toLowerCase() !== name.toLowerCase()) continue;
      // After a sure removal, a column of that name is a newer one.
      if (place && !isSure) break;
      if (renamedTo === undefined) return 'dropped';
      name = renamedTo;
      [place] = matchColumns([name], catalog);
    }
    return place ?? column;
  });
}

export function isSameSet(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((name) => b.includes(name));
}

/** Rows whose keys differ only in letter case would overwrite each other. */
function checkKeyCollation(table: Table, catalog: CatalogTable, column: TargetColumn): void {
  const { type, nativeType } = table.columns[column.cell];
  const mindsCase =
    type === 'text' && table.origin && table.origin.engine !== 'mysql' && !nativeType.endsWith('citext');
  if (!mindsCase || !(column.collation?.endsWith('_ci') || column.baseType === 'citext')) return;
  throw mismatchFault(
    `The key column ${column.name} of ${qualifiedName(catalog)} ignores letter case, and that of the source does not.`,
    'Give it a binary collation, such as utf8mb4_0900_bin on MySQL or utf8mb4_nopad_bin on MariaDB.',
  );
}

export function bind(
  table: Table,
  catalog: CatalogTable,
  places: readonly Place[],
  engine: Engine,
  altered: readonly string[] = [],
): TargetTable {
  const columns = places.flatMap((place, cell): TargetColumn[] => {
    if (typeof place !== 'object') return [];
    const codec = codecFor(
      table.columns[cell],
      table.origin?.engine,
      place,
      engine,
      table.key.includes(cell),
    );
    const wasAltered = altered.includes(table.columns[cell].name);
    return [{ ...place, ...codec, sql: quoteName(engine, place.name), cell, wasAltered }];
  });
  const found = table.key.flatMap((cell) => columns.find((column) => column.cell === cell) ?? []);
  const key = found.length === table.key.length ? found : [];
  for (const column of key) checkKeyCollation(table, catalog, column);
  const names = key.map(({ name }) => name);
  const uniques = [
    catalog.primaryKey,
    ...catalog.uniqueKeys.filter(({ partial }) => !partial).map((each) => each.columns),
  ];
  return {
    source: table,
    catalog,
    sql: quoteTable(engine, catalog),
    ownRows: `${catalog.hasHeirs ? 'ONLY ' : ''}${quoteTable(engine, catalog)}`,
    columns,
    key,
    keyIsUnique: key.length > 0 && uniques.some((unique) => isSameSet(unique, names)),
  };
}
