// The columns, key and tokens that one statement makes of one table definition.
import { closest } from 'fastest-levenshtein';
import { INSERT, UPDATE } from '../change/batch.js';
import { type Column, qualifiedName, type Table, type TableName } from '../change/table.js';
import type { NamePattern, TableRule } from '../params/config.js';
import { literalOf } from '../params/expressions/arguments.js';
import { type Assignment, type Expression, partsOf } from '../params/expressions/syntax.js';
import { hasWildcard, matchesName, spellName } from '../params/name-pattern.js';
import { compileExpression, findColumn, inputsOf, isVolatile } from './expressions/compile.js';
import type { Scope, Term } from './expressions/term.js';
import { mappingFault } from './faults.js';
import { namesOneTable } from './selection.js';

export interface Formula {
  readonly term: Term;
  readonly inputs: readonly number[];
  readonly isVolatile: boolean;
}

/** Where a target cell comes from: the index of a source cell, or an expression. */
export type Origin = number | Formula;

export interface Layout {
  readonly target: Table;
  /** One for each column of the target, then one for each token. */
  readonly origins: readonly Origin[];
}

interface Field {
  readonly column: Column;
  readonly origin: Origin;
  readonly isMasked?: boolean;
}

function formulaOf(value: Expression, scope: Scope): Formula {
  return {
    term: compileExpression(value, scope),
    inputs: inputsOf(value, scope),
    isVolatile: isVolatile(value),
  };
}

export function matchColumns(pattern: NamePattern, columns: readonly Column[]): number[] {
  return columns.flatMap(({ name }, index) => (matchesName(pattern, name) ? [index] : []));
}

/** A misspelt or renamed name in COLSEXCEPT would leak the column, so a name must be found. */
function findColumns(
  rule: TableRule,
  patterns: readonly NamePattern[],
  table: Table,
  mustExist: boolean,
): number[] {
  return patterns.flatMap((pattern) => {
    const found = matchColumns(pattern, table.columns);
    if (found.length > 0 || !mustExist || hasWildcard(pattern)) return found;
    const names = table.columns.map((column) => column.name);
    throw mappingFault(
      rule,
      `${qualifiedName(table)} has no column ${pattern.text}.`,
      `Did you mean ${closest(pattern.text, names)}? For a column that the table does not always have, write ${pattern.text}*.`,
    );
  });
}

function assignedField(name: string, { value }: Assignment, scope: Scope): Field {
  if (value.kind === 'column' && !value.image) {
    const origin = findColumn(value.name, scope);
    return { column: { ...scope.table.columns[origin], name }, origin };
  }
  const origin = formulaOf(value, scope);
  const isMasked = partsOf(value).some((part) => part.kind === 'call' && part.name === 'MASK');
  return { column: { name, nullable: true, ...origin.term.type }, origin, isMasked };
}

function fieldsOf(rule: TableRule, scope: Scope): Field[] {
  const { table } = scope;
  const { useDefaults = true, assignments = [] } = rule.columnMap ?? {};
  const kept = rule.cols && findColumns(rule, rule.cols, table, namesOneTable(rule));
  const dropped = findColumns(rule, rule.colsExcept ?? [], table, namesOneTable(rule));
  const fields: Field[] = table.columns
    .map((column, origin) => ({ column, origin }))
    .filter(({ origin }) => useDefaults && (kept?.includes(origin) ?? true) && !dropped.includes(origin));
  for (const assignment of assignments) {
    const isKnown = matchColumns(assignment.name, table.columns).length > 0;
    const name = isKnown
      ? table.columns[findColumn(assignment.name, scope)].name
      : spellName(assignment.name);
    const index = fields.findIndex(({ column }) => column.name === name);
    fields[index < 0 ? fields.length : index] = assignedField(name, assignment, scope);
  }
  if (fields.length > 0) return fields;
  throw mappingFault(rule, `No column of ${qualifiedName(table)} is left.`, 'Change COLS or COLSEXCEPT.');
}

/** A key column stays one under its own name, or else as a plain copy under another. */
function keyOf(rule: TableRule, fields: readonly Field[], table: Table): number[] {
  const lost = (name: string): Error =>
    mappingFault(
      rule,
      `The key column ${name} of ${qualifiedName(table)} is left out or masked.`,
      'Keep it, hash it with @HMAC, or name another key with KEYCOLS.',
    );
  const follow = (source: number): number => {
    const { name } = table.columns[source];
    const named = fields.findIndex(({ column, isMasked }) => column.name === name && !isMasked);
    const index = named >= 0 ? named : fields.findIndex(({ origin }) => origin === source);
    if (index >= 0) return index;
    throw lost(name);
  };
  // With a row for each update, the source's key no longer identifies one.
  if (!rule.keyCols) return rule.conversions?.[UPDATE] === INSERT ? [] : table.key.map(follow);
  const columns = fields.map(({ column }) => column);
  const key = rule.keyCols.flatMap((pattern) => {
    const found = matchColumns(pattern, columns);
    return found.length > 0 ? found : findColumns(rule, [pattern], table, true).map(follow);
  });
  const masked = key.find((index) => fields[index].isMasked);
  if (masked !== undefined) throw lost(columns[masked].name);
  return [...new Set(key)];
}

/** The tokens that arrive are passed on, unless the statement sets one of the same name. */
function tokensOf(rule: TableRule, scope: Scope): { name: string; origin: Origin }[] {
  const { columns, tokens: arriving = [] } = scope.table;
  const own = (rule.tokens ?? []).map(({ name, value }) => {
    const origin = formulaOf(value, scope);
    if (origin.term.type.type !== 'binary') return { name: spellName(name), origin };
    throw scope.fault(`The token ${name.text} is binary.`, 'Make text of it with @BINTOHEX.');
  });
  const passed = arriving
    .map((name, index) => ({ name, origin: columns.length + index }))
    .filter(({ name }) => !own.some((token) => token.name.toLowerCase() === name.toLowerCase()));
  return [...passed, ...own];
}

function splitOf({ filters = [] }: TableRule, scope: Scope): Table['splitBy'] {
  const ranges = filters
    .flatMap(({ condition }) => partsOf(condition))
    .filter((part) => part.kind === 'call' && part.name === 'RANGE' && Number(literalOf(part.args[1])) > 1);
  const { splitBy, key } = scope.table;
  if (ranges.length === 0 && !splitBy) return undefined;
  // KEYCOLS can name another key than the one by which the table came split.
  const columns = [...(splitBy ? key : []), ...ranges.flatMap((range) => inputsOf(range, scope))];
  const isByKey = columns.every((column) => scope.key.includes(column));
  if (!isByKey && (scope.key.length > 0 || splitBy !== 'partition')) return 'other columns';
  return splitBy ?? 'key range';
}

export function layOut(rule: TableRule, name: TableName, scope: Scope): Layout {
  const fields = fieldsOf(rule, scope);
  const tokens = tokensOf(rule, scope);
  const splitBy = splitOf(rule, scope);
  const key = keyOf(rule, fields, scope.table);
  const target: Table = {
    ...name,
    columns: fields.map(({ column, origin }, index) =>
      key.includes(index) && typeof origin === 'number' && !scope.table.key.includes(origin)
        ? { ...column, isChosenKey: true }
        : column,
    ),
    key,
    ...(tokens.length > 0 && { tokens: tokens.map((token) => token.name) }),
    ...(scope.table.origin && { origin: scope.table.origin }),
    ...(splitBy && { splitBy }),
  };
  return { target, origins: [...fields, ...tokens].map(({ origin }) => origin) };
}
