import { qualifiedName, type Table, type TableName } from '../change/table.js';
import type { TablePattern, TableSelection } from '../params/config.js';
import { isOneTable, matchesTable, spellTable } from '../params/name-pattern.js';
import { Branch } from './branch.js';
import { mappingFault } from './faults.js';
import { Route } from './route.js';
import { namesOneTable, rulesFor, targetName } from './selection.js';
import { SourceRow } from './source-row.js';

/** One route for each target of the table, so that overlapping statements never double a row. */
export function routesFor(selection: TableSelection, table: Table, row = new SourceRow(table)): Route[] {
  const branchesByTarget = new Map<string, Branch[]>();
  const rules = rulesFor(selection, table);
  for (const rule of [...rules.filter(namesOneTable), ...rules.filter((other) => !namesOneTable(other))]) {
    const name = targetName(rule, table);
    const identity = JSON.stringify(name);
    const earlier = branchesByTarget.get(identity) ?? [];
    // A statement that names the table beats a wildcard, wherever it stands.
    if (earlier.length > 0 && namesOneTable(earlier[0].rule) && !namesOneTable(rule)) continue;
    const branch = new Branch(rule, table, name, row, selection.standIns);
    for (const other of earlier) checkAgreement(other, branch, table);
    branchesByTarget.set(identity, [...earlier, branch]);
  }
  return [...branchesByTarget.values()].map((branches) => new Route(branches, row));
}

/** Tells whether a statement whose target is known beforehand sends, or may send, other tables than `source` to `target`. */
export function sharingOf({ rules }: TableSelection): (source: TableName, target: TableName) => boolean {
  const sourcesByTarget = new Map<string, TablePattern[]>();
  for (const rule of rules) {
    const { source, target = source } = rule;
    if (!isOneTable(source) && !isOneTable(target)) continue;
    const name = qualifiedName(targetName(rule, spellTable(source)));
    if (!sourcesByTarget.get(name)?.push(source)) sourcesByTarget.set(name, [source]);
  }
  return (source, target) =>
    (sourcesByTarget.get(qualifiedName(target)) ?? []).some(
      (pattern) => !(isOneTable(pattern) && matchesTable(pattern, source)),
    );
}

function checkAgreement(earlier: Branch, later: Branch, table: Table): void {
  if (JSON.stringify(earlier.target) === JSON.stringify(later.target)) return;
  throw mappingFault(
    later.rule,
    `This statement and the one on line ${earlier.rule.at.line} give one target different columns, types or keys from ${qualifiedName(table)}.`,
    'Name the table without wildcards in exactly one statement, or make them agree.',
  );
}
