import { Fault } from '../../change/fault.js';
import { qualifiedName } from '../../change/table.js';
import type { TableSelection } from '../../params/config.js';
import { describePattern } from '../../params/name-pattern.js';
import { Catalog, type TableShape } from './catalog.js';
import { type Connection, quoteTable } from './connection.js';
import { sqlState } from './errors.js';
import { fullIdentityStatements } from './fitness.js';

const IDENTITY_NAMES = { d: 'DEFAULT', n: 'NOTHING', f: 'FULL', i: 'USING INDEX' };
const IDENTITY_NOT_PUBLISHED = '42P10';

export async function addTrandata(connection: Connection, selection: TableSelection): Promise<string[]> {
  const tables = await new Catalog(connection, selection).selectedTables();
  if (tables.length === 0 && selection.rules.length > 0) {
    const names = selection.rules.map(({ source }) => describePattern(source)).join(', ');
    throw new Fault(
      'POSTGRES_NO_TABLE',
      `No table of this database matches ${names}.`,
      'Name it as schema.table.',
    );
  }
  const lines: string[] = [];
  for (const table of tables)
    lines.push(`REPLICA IDENTITY of ${qualifiedName(table)} ${await setFull(connection, table)}.`);
  return lines;
}

export async function infoTrandata(connection: Connection, selection: TableSelection): Promise<string[]> {
  const tables = await new Catalog(connection, selection).selectedTables();
  return tables.map((table) => `REPLICA IDENTITY of ${qualifiedName(table)} is ${identityOf(table)}.`);
}

function identityOf({ storage }: TableShape): string {
  return [...new Set(storage.map(({ identity }) => IDENTITY_NAMES[identity]))].join(' and ');
}

async function setFull(connection: Connection, table: TableShape): Promise<string> {
  const statements = fullIdentityStatements(table);
  if (statements.length === 0) return 'is FULL already';
  const former = identityOf(table);
  const stays = `stays ${former}: under FULL, updates would fail because not all its columns can be published`;
  if (table.hasVirtualColumn) return stays;
  // Planning a statement makes the server check the identity against every publication of the table.
  const trials = table.storage.map((part) => `EXPLAIN DELETE FROM ONLY ${quoteTable(part)};`);
  try {
    await connection.transaction(() => connection.query([...statements, ...trials].join(' ')));
  } catch (error) {
    if (sqlState(error) === IDENTITY_NOT_PUBLISHED) return stays;
    throw error;
  }
  return `was ${former} and is now FULL`;
}
