import { DELETE, INSERT, TRUNCATE, UPDATE } from '../change/batch.js';
import type { TableName } from '../change/table.js';
import type { TablePattern, TableSelection } from './config.js';
import { literalName } from './name-pattern.js';

const SWITCHES = [
  [INSERT, 'GETINSERTS'],
  [UPDATE, 'GETUPDATES'],
  [DELETE, 'GETDELETES'],
  [TRUNCATE, 'GETTRUNCATES'],
] as const;

/** The pattern that matches this table and no other. */
export function exactPattern({ schema, name }: TableName): TablePattern {
  return { schema: literalName(schema, true), name: literalName(name, true) };
}

/** An extract's parameters with a TABLE statement at their end. `read` checks a text, and gives its selection. */
export function withTable(text: string, table: TablePattern, read: (text: string) => TableSelection): string {
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const name = [table.schema, table.name].map((part) => `"${part.text.replaceAll('"', '""')}"`).join('.');
  // The empty line ends a last statement that is continued with &.
  const append = (...lines: string[]): string =>
    [text.trimEnd(), '', ...lines, `TABLE ${name};`, ''].join(lineEnd);
  const { operations } = read(append()).rules.at(-1) ?? {};
  // An IGNORE that was meant for the statements above would hold for this one too.
  return append(
    ...SWITCHES.filter(([operation]) => !operations?.includes(operation)).map(([, word]) => word),
  );
}
