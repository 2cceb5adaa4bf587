// Which tables can be captured exactly, and published without harm to the application.
import { Fault } from '../../change/fault.js';
import { qualifiedName } from '../../change/table.js';
import { oldColumnsOf, rulesFor } from '../../mapping/selection.js';
import type { TableSelection } from '../../params/config.js';
import { matchesName } from '../../params/name-pattern.js';
import type { Storage, TableShape } from './catalog.js';
import { quoteTable } from './connection.js';

export interface Unfitness {
  readonly table: TableShape;
  readonly cause: string;
  readonly statements: readonly string[];
  /** While it is published, the application's updates fail or its changes go unseen. */
  readonly harmful: boolean;
}

const MAX_LISTED = 20;

function fullIdentityStatement(storage: Storage): string {
  return `ALTER TABLE ${quoteTable(storage)} REPLICA IDENTITY FULL;`;
}

export function fullIdentityStatements({ storage }: TableShape): string[] {
  return storage.filter(({ identity }) => identity !== 'f').map(fullIdentityStatement);
}

export function unfitness(table: TableShape, selection: TableSelection): Unfitness | undefined {
  const { key, storage } = table;
  const unfit = (cause: string, statements: string[], harmful = true): Unfitness => ({
    table,
    cause,
    statements,
    harmful,
  });
  const addKey = `ALTER TABLE ${quoteTable(table)} ADD PRIMARY KEY (...);`;
  const unlogged = storage.filter(({ logged }) => !logged);
  if (unlogged.length > 0) {
    const statements = unlogged.map((part) => `ALTER TABLE ${quoteTable(part)} SET LOGGED;`);
    return unfit('keeps rows in an unlogged or foreign table, whose changes are not in the WAL', statements);
  }
  // A new partition inherits a primary key, but no REPLICA IDENTITY.
  if (table.partitioned && key?.identity !== 'd') {
    return unfit('is partitioned and has no usable primary key, so updates of new partitions would fail', [
      addKey,
    ]);
  }
  if (table.hasVirtualColumn && storage.some(({ identity }) => identity !== key?.identity)) {
    const statements = storage.map((part) => `ALTER TABLE ${quoteTable(part)} REPLICA IDENTITY DEFAULT;`);
    const cause = 'has a virtual column, so it can be published only with its primary key as its identity';
    return unfit(cause, key?.identity === 'd' ? statements : [addKey, ...statements]);
  }
  const unidentified = storage.filter(({ identity }) => identity !== 'f' && identity !== key?.identity);
  if (unidentified.length > 0) {
    const cause = "logs no usable key, so publishing it would make the application's UPDATE and DELETE fail";
    return unfit(cause, unidentified.map(fullIdentityStatement));
  }
  const needed = rulesFor(selection, table).flatMap((rule) => [
    ...(rule.keyCols ?? []),
    ...oldColumnsOf(rule),
  ]);
  const outsideKey = table.columns.find(
    ({ name }) => !key?.columns.includes(name) && needed.some((pattern) => matchesName(pattern, name)),
  );
  const statements = fullIdentityStatements(table);
  if (outsideKey && statements.length > 0) {
    return unfit(
      `does not log the old value of ${outsideKey.name}, which KEYCOLS or a filter names`,
      statements,
      false,
    );
  }
  return undefined;
}

export function unfitFault(unfit: readonly Unfitness[]): Fault {
  const listed = unfit.slice(0, MAX_LISTED);
  const causes = listed.map(({ table, cause }) => `${qualifiedName(table)} ${cause}.`);
  if (unfit.length > listed.length) causes.push(`${unfit.length - listed.length} more tables are unfit.`);
  const statements = listed.flatMap((entry) => entry.statements).join(' ');
  const trandata = statements.includes('IDENTITY FULL')
    ? ' ADD TRANDATA sets REPLICA IDENTITY FULL for you.'
    : '';
  return new Fault(
    'POSTGRES_TABLE_UNFIT',
    causes.join(' '),
    `Leave such a table out with TABLEEXCLUDE, or run: ${statements}${trandata}`,
  );
}

/** Only a table's owner may publish it. */
export function requireOwnership(tables: readonly TableShape[], user: string): void {
  const foreign = tables.filter(({ owned }) => !owned).slice(0, MAX_LISTED);
  if (foreign.length === 0) return;
  throw new Fault(
    'POSTGRES_PRIVILEGE',
    `Only its owner can publish a table, and ${user} does not own ${foreign.map(qualifiedName).join(', ')}.`,
    `Make it a member of the owning role with GRANT owner TO ${user}; or run: ${foreign
      .map((table) => `ALTER TABLE ${quoteTable(table)} OWNER TO ${user};`)
      .join(' ')}`,
  );
}
