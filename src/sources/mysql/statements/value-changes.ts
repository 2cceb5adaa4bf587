import type { Column, Table } from '../../../change/table.js';
import type { Effects } from './classify.js';
import type { ColumnChange } from './column-clauses.js';
import { keepsText, keepsValues } from './conversions.js';

export interface AlterContext {
  /** The server refuses a value that does not fit, instead of cutting it. */
  readonly strict: boolean;
  readonly isMariadb: boolean;
  /** Targets may still hold values of an earlier column of that name. */
  readonly wasDropped: (column: string) => boolean;
}

export function isSameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function keepsColumn(
  old: Column | undefined,
  change: ColumnChange,
  { strict, isMariadb }: AlterContext,
): boolean {
  const { column, charset, isGenerated, fillsNulls } = change;
  if (!column) return true;
  if (isGenerated || (fillsNulls && (old?.nullable ?? true))) return false;
  // A column that was added after the table's latest rows holds only NULLs.
  if (!old) return column.nullable || strict;
  // MariaDB's JSON is only another word for LONGTEXT.
  const next: Column =
    column.type === 'json' && isMariadb ? { ...column, type: 'text', nativeType: 'longtext' } : column;
  return keepsText(charset, strict) && keepsValues(old, next, strict);
}

/** Why an ALTER TABLE may have changed the values of existing rows, or nothing if it cannot have. */
export function valueChangeOf(table: Table, effects: Effects, context: AlterContext): string | undefined {
  const { convertsTo, columnChanges = [], addedColumns = [], newKey = [] } = effects;
  const columnNamed = (name: string): Column | undefined =>
    table.columns.find((each) => isSameName(each.name, name));
  if (!keepsText(convertsTo, context.strict)) return `ALTER TABLE converted its text to ${convertsTo}`;
  const converted = columnChanges.find(
    (change) => !keepsColumn(columnNamed(change.oldName), change, context),
  );
  if (converted)
    return `ALTER TABLE converted the column ${converted.oldName} to ${converted.column?.nativeType}`;
  const filled = addedColumns.find(({ isFilled }) => isFilled);
  if (filled) return `ALTER TABLE gave its rows a value for the new column ${filled.name}`;
  const renewed = addedColumns.find(({ name }) => context.wasDropped(name));
  if (renewed) return `ALTER TABLE added the column ${renewed.name} anew`;
  const taker = columnChanges.find(
    ({ oldName, newName }) => !isSameName(oldName, newName) && context.wasDropped(newName),
  );
  if (taker) return `ALTER TABLE gave ${taker.oldName} the name of an earlier column, ${taker.newName}`;
  const keyed = newKey.find((name) => !columnNamed(name) || (columnNamed(name)?.nullable && !context.strict));
  return keyed && `ALTER TABLE may have filled the new key column ${keyed}`;
}
