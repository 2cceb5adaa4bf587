import { type Engine, isMysql } from '../../../change/quoting.js';
import { qualifiedName, type Table, type TableName } from '../../../change/table.js';
import { mismatchFault } from './faults.js';
import type { CatalogColumn, CatalogTable } from './target-table.js';

const POSTGRES_NAME_BYTES = 63;
const MYSQL_NAME_CHARACTERS = 64;

export function isSameName(a: TableName, b: TableName): boolean {
  return a.schema === b.schema && a.name === b.name;
}

/** PostgreSQL would cut a long name without an error, and two names could then meet. */
export function checkNewName(engine: Engine, name: string, table: TableName): void {
  const isRefused = isMysql(engine)
    ? name.length > MYSQL_NAME_CHARACTERS || /[\u{10000}-\u{10ffff}]| $/u.test(name)
    : engine === 'postgres' && Buffer.byteLength(name) > POSTGRES_NAME_BYTES;
  if (!isRefused) return;
  const limit = isMysql(engine)
    ? `${MYSQL_NAME_CHARACTERS} characters, with no emoji and no space at the end`
    : `${POSTGRES_NAME_BYTES} bytes`;
  throw mismatchFault(
    `The target cannot have the name "${name}" in ${qualifiedName(table)}: it takes up to ${limit}.`,
    'Give it another name with TARGET or COLMAP.',
  );
}

/** MySQL and SQLite take two column names that differ only in letter case for one. */
export function checkDistinctColumns(engine: Engine, table: Table): void {
  if (engine === 'postgres') return;
  const folded = table.columns.map(({ name }) => name.toLowerCase());
  const twin = table.columns.find((_, index) => folded.indexOf(folded[index]) !== index);
  if (!twin) return;
  throw mismatchFault(
    `${qualifiedName(table)} has two columns that the target both calls ${twin.name.toLowerCase()}.`,
    'Give one of them another name with COLMAP and COLSEXCEPT.',
  );
}

/** For each name, the column with just that name, or else the only free one that has it in another letter case. */
export function matchColumns(
  names: readonly string[],
  { columns }: CatalogTable,
): (CatalogColumn | undefined)[] {
  const free = new Map(columns.map((column) => [column.name, column]));
  const take = (name: string): CatalogColumn | undefined => {
    const column = free.get(name);
    free.delete(name);
    return column;
  };
  return names.map(take).map((exact, index) => {
    if (exact) return exact;
    const alike = [...free.keys()].filter((name) => name.toLowerCase() === names[index].toLowerCase());
    return alike.length === 1 ? take(alike[0]) : undefined;
  });
}
