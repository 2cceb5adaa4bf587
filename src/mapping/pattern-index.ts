import type { TableName } from '../change/table.js';
import type { NamePattern, TablePattern } from '../params/config.js';
import { hasWildcard, matchesTable, spellName } from '../params/name-pattern.js';

const WILDCARD = '*';

function keyOf(part: NamePattern): string {
  return hasWildcard(part) ? WILDCARD : spellName(part).toLowerCase();
}

/**
 * Makes a function that gives those of a list's items whose pattern matches a table, in their order.
 * It tries none that names another schema or table, so a statement for each table costs no more than a wildcard.
 */
export function matchingBy<Item>(
  patternOf: (item: Item) => TablePattern,
): (items: readonly Item[], table: TableName) => Item[] {
  const indexes = new WeakMap<readonly Item[], Map<string, number[]>>();
  const indexOf = (items: readonly Item[]): Map<string, number[]> => {
    const index = new Map<string, number[]>();
    items.map(patternOf).forEach(({ schema, name }, position) => {
      const key = `${keyOf(schema)}.${keyOf(name)}`;
      if (!index.get(key)?.push(position)) index.set(key, [position]);
    });
    indexes.set(items, index);
    return index;
  };
  return (items, table) => {
    const index = indexes.get(items) ?? indexOf(items);
    const candidates = [table.schema.toLowerCase(), WILDCARD].flatMap((schema) =>
      [table.name.toLowerCase(), WILDCARD].flatMap((name) => index.get(`${schema}.${name}`) ?? []),
    );
    return [...new Set(candidates)]
      .sort((a, b) => a - b)
      .map((position) => items[position])
      .filter((item) => matchesTable(patternOf(item), table));
  };
}
