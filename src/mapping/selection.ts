import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../change/batch.js';
import type { TableName } from '../change/table.js';
import type { NamePattern, TablePattern, TableRule, TableSelection } from '../params/config.js';
import { type Expression, type Filter, partsOf } from '../params/expressions/syntax.js';
import { isOneTable, spellTable } from '../params/name-pattern.js';
import { matchingBy } from './pattern-index.js';

const matchingRules = matchingBy<TableRule>(({ source }) => source);
const matchingPatterns = matchingBy<TablePattern>((pattern) => pattern);

/** The tables that match, as they are. */
export function selectionOf(source: TablePattern): TableSelection {
  const operations = [INSERT, UPDATE, DELETE, TRUNCATE] as const;
  return { rules: [{ at: { file: '', line: 1 }, source, operations }], excludes: [] };
}

export function rulesFor({ rules, excludes }: TableSelection, table: TableName): TableRule[] {
  return matchingPatterns(excludes, table).length > 0 ? [] : matchingRules(rules, table);
}

export function targetName({ target }: TableRule, source: TableName): TableName {
  return target ? spellTable(target, source) : { schema: source.schema, name: source.name };
}

export function namesOneTable({ source }: TableRule): boolean {
  return isOneTable(source);
}

/** Whether a group's statements take this table. It is not quick: ask once for each definition. */
export function selects(selection: TableSelection, table: TableName): boolean {
  return rulesFor(selection, table).length > 0;
}

/** The statements that none of these tables matches. */
export function unmatchedRules({ rules }: TableSelection, tables: readonly TableName[]): TableRule[] {
  const matched = new Set(tables.flatMap((table) => matchingRules(rules, table)));
  return rules.filter((rule) => !matched.has(rule));
}

/** Whether a statement names one table, and nothing excludes that. */
export function isRequired(selection: TableSelection, rule: TableRule): boolean {
  return namesOneTable(rule) && selects(selection, spellTable(rule.source));
}

/** Whether it names an image or asks for the operation, and so describes a change and not a row. */
function describesChange(condition: Expression): boolean {
  return partsOf(condition).some((part) =>
    part.kind === 'fact' ? part.fact === 'operation' || part.fact === 'image' : 'image' in part,
  );
}

/** Whether a filter says which rows the target holds, and not which changes it gets. */
export function selectsRows({ operations, condition }: Filter): boolean {
  return operations.includes(INSERT) && operations.includes(UPDATE) && !describesChange(condition);
}

/** The columns whose old values a statement's filters read, unless they test for values that are not sent. */
export function oldColumnsOf({ filters = [], operations }: TableRule): NamePattern[] {
  return filters.flatMap((filter) => {
    const parts = partsOf(filter.condition);
    if (parts.some((part) => part.kind === 'text' && /^(?:MISSING|PRESENT)$/i.test(part.text))) return [];
    const takes = (operation: Operation): boolean =>
      operations.includes(operation) && filter.operations.includes(operation);
    const readsOldRow = takes(DELETE) || (takes(INSERT) && takes(UPDATE) && selectsRows(filter));
    return parts.flatMap((part) =>
      part.kind === 'column' && (part.image ? part.image === 'BEFORE' && takes(UPDATE) : readsOldRow)
        ? part.name
        : [],
    );
  });
}
