import { parse } from 'node:path';
import { Fault } from '../../change/fault.js';
import type { Column, Table } from '../../change/table.js';
import { selects } from '../../mapping/selection.js';
import type { TableSelection } from '../../params/config.js';
import { hasWildcard, matchesName } from '../../params/name-pattern.js';
import type { Connection } from './connection.js';
import { parseIndex } from './index-definition.js';
import { columnOf } from './values.js';

/** A column, by its index, or an expression. */
export interface KeyTerm {
  readonly term: number | string;
  readonly collation: string;
}

export interface UniqueKey {
  readonly terms: readonly KeyTerm[];
  readonly where?: string;
}

/** All that a table's triggers depend on. It is stored as JSON beside the log. */
export interface Shape {
  readonly name: string;
  readonly columns: readonly Column[];
  /** The SQL of each column's default. */
  readonly defaults: readonly (string | null)[];
  readonly key: readonly number[];
  /** A name of the rowid that no column hides. Absent for WITHOUT ROWID, whose key is the first unique one. */
  readonly rowid?: string;
  readonly uniqueKeys: readonly UniqueKey[];
  /** The columns of foreign keys to the table itself. */
  readonly selfReferences: readonly string[];
}

export function tableOf(schema: string, { name, columns, key }: Shape): Table {
  return { schema, name, columns, key };
}

/** `main`, unless the selection calls the database by its file's name. */
export function schemaName(file: string, { rules, excludes }: TableSelection): string {
  const schemas = [...rules.map((rule) => rule.source), ...excludes].map((pattern) => pattern.schema);
  const names = [...new Set(['main', parse(file).name])];
  const name = names.find((candidate) => schemas.every((schema) => matchesName(schema, candidate)));
  if (name) return name;
  throw new Fault(
    'SQLITE_SCHEMA',
    `The tables of ${file} are not all named with one of its schema names.`,
    `Write ${names.map((candidate) => `${candidate}.table`).join(' or ')} throughout.`,
  );
}

export interface ListedTable {
  readonly name: string;
  readonly type: 'table' | 'view' | 'virtual' | 'shadow';
}

/** What the selection covers, but for SQLite's tables and ours. */
export function listSelected(database: Connection, selection: TableSelection): ListedTable[] {
  const schema = schemaName(database.name, selection);
  return database
    .prepare<[], ListedTable>(`SELECT name, type FROM pragma_table_list WHERE schema = 'main' ORDER BY name`)
    .all()
    .filter(({ name }) => !/^(?:sqlite|_trailgate)_/i.test(name) && selects(selection, { schema, name }));
}

/** The ordinary tables that the selection covers. A wildcard passes over the other kinds. */
export function selectedShapes(database: Connection, selection: TableSelection): Shape[] {
  const listed = listSelected(database, selection);
  const exact = selection.rules.map((rule) => rule.source.name).filter((pattern) => !hasWildcard(pattern));
  const unfit = listed.find(
    ({ name, type }) => type !== 'table' && exact.some((pattern) => matchesName(pattern, name)),
  );
  if (unfit) {
    throw new Fault(
      'SQLITE_TABLE_UNFIT',
      `${unfit.name} is a view or a virtual table, or belongs to one, so triggers cannot capture it.`,
      'Capture the tables that it is built on.',
    );
  }
  return listed.filter(({ type }) => type === 'table').map(({ name }) => shapeOf(database, name));
}

function uniqueKeysOf(database: Connection, table: string): UniqueKey[] {
  const indexes = database.prepare<[string], { name: string; sql: string | null }>(
    // Only an index that CREATE INDEX made has SQL, and finding that takes a scan of the whole catalog.
    `SELECT name, CASE origin WHEN 'c' THEN
       (SELECT sql FROM sqlite_schema WHERE name = list.name AND type = 'index') END AS sql
     FROM pragma_index_list(?) list WHERE "unique" ORDER BY origin <> 'pk', name`,
  );
  const terms = database.prepare<[string], { cid: number; coll: string }>(
    'SELECT cid, coll FROM pragma_index_xinfo(?) WHERE key ORDER BY seqno',
  );
  return indexes.all(table).map(({ name, sql }) => {
    const definition = parseIndex(sql ?? '');
    return {
      terms: terms
        .all(name)
        .map(({ cid, coll }, index) => ({ term: cid < 0 ? definition.terms[index] : cid, collation: coll })),
      where: definition.where,
    };
  });
}

export function shapeOf(database: Connection, name: string): Shape {
  const columns = database
    .prepare<
      [string],
      { name: string; type: string; notnull: number; dflt_value: string | null; pk: number }
    >('SELECT * FROM pragma_table_xinfo(?) ORDER BY cid')
    .all(name);
  const hasRowid = !database
    .prepare(`SELECT wr FROM pragma_table_list(?) WHERE schema = 'main'`)
    .pluck()
    .get(name);
  const rowid = ['rowid', '_rowid_', 'oid'].find((alias) =>
    columns.every((column) => column.name.toLowerCase() !== alias),
  );
  if (hasRowid && !rowid) {
    throw new Fault(
      'SQLITE_TABLE_UNFIT',
      `The columns of ${name} hide every name of its rowid.`,
      'Rename one of them.',
    );
  }
  const key = [...columns.keys()]
    .filter((index) => columns[index].pk)
    .sort((a, b) => columns[a].pk - columns[b].pk);
  const isRowid = (index: number): boolean =>
    key.length === 1 && key[0] === index && /^integer$/i.test(columns[index].type);
  return {
    name,
    columns: columns.map((column, index) =>
      columnOf(column.name, column.type, !column.notnull && !isRowid(index)),
    ),
    defaults: columns.map((column) => column.dflt_value),
    key,
    rowid: hasRowid ? rowid : undefined,
    uniqueKeys: uniqueKeysOf(database, name),
    selfReferences: database
      .prepare<[string, string], string>(
        'SELECT "from" FROM pragma_foreign_key_list(?) WHERE "table" = ? COLLATE NOCASE',
      )
      .pluck()
      .all(name, name),
  };
}
