// The clauses of ALTER TABLE that are about columns.
import type { Column } from '../../../change/table.js';
import { readCharset, readColumn } from './table-definition.js';
import type { Tokens } from './tokens.js';

export interface ColumnChange {
  readonly oldName: string;
  readonly newName: string;
  /** Absent when only the name changes. */
  readonly column?: Column;
  readonly charset?: string;
  readonly isGenerated?: boolean;
  /** Even in strict mode, the server may put a value of its own in the place of a NULL. */
  readonly fillsNulls?: boolean;
}

export interface AddedColumn {
  readonly name: string;
  /** Existing rows may get something other than NULL. */
  readonly isFilled: boolean;
}

const OTHER_THINGS = 'INDEX|KEY|PRIMARY|UNIQUE|FULLTEXT|SPATIAL|FOREIGN|CONSTRAINT|CHECK|PARTITION';
/** Their first words are not reserved, and so can also name a column. */
const OTHER_PHRASES = ['SYSTEM VERSIONING', 'PERIOD FOR|IF', 'VECTOR INDEX|KEY'];
const FILLING_ATTRIBUTES = ['NOT NULL', 'AS', 'KEY'];

function isAboutColumn(clause: Tokens, ahead: number): boolean {
  return ![OTHER_THINGS, ...OTHER_PHRASES].some((phrase) => clause.hasAt(phrase, ahead));
}

function fillsNulls({ nativeType, nullable }: Column, attributes: Tokens): boolean {
  // Without explicit_defaults_for_timestamp, a timestamp is NOT NULL unless it says otherwise.
  if (nativeType === 'timestamp') return !nullable || !attributes.has('NULL');
  return nativeType === 'serial' || attributes.has('AUTO_INCREMENT|SERIAL');
}

function readAddedColumn(tokens: Tokens): AddedColumn {
  const column = readColumn(tokens);
  const attributes = tokens.until('REFERENCES');
  const isFilled =
    fillsNulls(column, attributes) ||
    (attributes.has('DEFAULT') && !attributes.has('DEFAULT NULL')) ||
    FILLING_ATTRIBUTES.some((phrase) => attributes.has(phrase));
  return { name: column.name, isFilled };
}

/** `clause` stands after ADD. */
export function readAddedColumns(clause: Tokens): AddedColumn[] {
  clause.accept('COLUMN');
  clause.accept('IF NOT EXISTS');
  const items = clause.peek()?.keyword === '(' ? clause.parenthesised() : [clause];
  return items.filter((item) => item.peek() && isAboutColumn(item, 0)).map(readAddedColumn);
}

/** `clause` stands after ADD. Gives the columns of a primary key, if that is what it adds. */
export function readNewKey(clause: Tokens): string[] | undefined {
  if (isAboutColumn(clause, 0) || !clause.has('PRIMARY KEY')) return undefined;
  clause.until('(');
  return clause.parenthesised().map((part) => part.name());
}

export function readDroppedColumn(clause: Tokens): string | undefined {
  if (!isAboutColumn(clause, 1) || !clause.accept('DROP')) return undefined;
  clause.accept('COLUMN');
  clause.accept('IF EXISTS');
  return clause.name();
}

export function readColumnChange(clause: Tokens): ColumnChange | undefined {
  if (clause.accept('RENAME COLUMN')) {
    clause.accept('IF EXISTS');
    const oldName = clause.name();
    clause.accept('TO');
    return { oldName, newName: clause.name() };
  }
  const renames = clause.accept('CHANGE');
  if (!renames && !clause.accept('MODIFY')) return undefined;
  clause.accept('COLUMN');
  clause.accept('IF EXISTS');
  const oldName = renames ? clause.name() : undefined;
  const column = readColumn(clause);
  return {
    oldName: oldName ?? column.name,
    newName: column.name,
    column,
    isGenerated: clause.contains('AS ('),
    fillsNulls: fillsNulls(column, clause),
    // Last, because it takes the attributes.
    charset: readCharset(clause),
  };
}
