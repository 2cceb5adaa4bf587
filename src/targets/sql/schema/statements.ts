// The DDL of each engine.

import { type Engine, isMysql, quoteName, quoteTable, quoteText } from '../../../change/quoting.js';
import { qualifiedName, type TableName } from '../../../change/table.js';
import { mismatchFault } from './faults.js';
import { checkNewName } from './names.js';
import { queryTexts, type SqlSession } from './session.js';
import type { CatalogColumn, CatalogTable } from './target-table.js';

export interface NewColumn {
  readonly name: string;
  readonly type: string;
}

export interface NewKey {
  readonly columns: readonly string[];
  /** A plain index is for a key that the rows in the table do not yet satisfy. */
  readonly kind: 'primary' | 'unique' | 'index';
}

const MYSQL_TEXT = /^(\w*char|\w*text|enum|set)\b/;

export class Statements {
  readonly #engine: Engine;
  /** It tells all characters apart, and does not ignore trailing spaces. */
  readonly #collation: string;

  constructor(private readonly session: SqlSession) {
    this.#engine = session.engine;
    this.#collation = `CHARACTER SET utf8mb4 COLLATE ${session.engine === 'mysql' ? 'utf8mb4_0900_bin' : 'utf8mb4_nopad_bin'}`;
  }

  /** Only if it is missing, because the statement needs a privilege even when it does nothing. */
  async createSchema(schema: string): Promise<string[]> {
    const engine = this.#engine;
    if (engine === 'sqlite') return [];
    const catalog =
      engine === 'postgres'
        ? 'nspname AS name FROM pg_namespace WHERE nspname'
        : 'SCHEMA_NAME AS name FROM information_schema.SCHEMATA WHERE SCHEMA_NAME';
    const found = await queryTexts(this.session, `SELECT ${catalog} = ${quoteText(engine, schema)}`);
    return found.some(({ name }) => name === schema)
      ? []
      : [`CREATE SCHEMA IF NOT EXISTS ${this.#name(schema)}`];
  }

  async createTable(
    table: TableName,
    columns: readonly NewColumn[],
    key: NewKey | undefined,
  ): Promise<string[]> {
    const items = columns.map((column) =>
      this.#column(table, column, key?.kind === 'primary' && key.columns.includes(column.name)),
    );
    if (key) items.push(this.#constraint(key));
    const options = isMysql(this.#engine) ? ` ENGINE=InnoDB ROW_FORMAT=DYNAMIC ${this.#collation}` : '';
    return [
      ...(await this.#placeFor(table)),
      `CREATE TABLE ${this.#table(table)} (${items.join(', ')})${options}`,
    ];
  }

  dropTable(table: TableName): string[] {
    return [`DROP TABLE ${this.#table(table)}`];
  }

  async renameTable(from: TableName, to: TableName): Promise<string[]> {
    const place = await this.#placeFor(to);
    if (isMysql(this.#engine)) return [...place, `RENAME TABLE ${this.#table(from)} TO ${this.#table(to)}`];
    const moves = this.#engine === 'postgres' && from.schema !== to.schema;
    return [
      ...place,
      ...(moves ? [this.#alter(from, `SET SCHEMA ${this.#name(to.schema)}`)] : []),
      ...(from.name === to.name
        ? []
        : [this.#alter({ schema: to.schema, name: from.name }, `RENAME TO ${this.#name(to.name)}`)]),
    ];
  }

  addColumn(table: TableName, column: NewColumn): string[] {
    return [this.#alter(table, `ADD COLUMN ${this.#column(table, column, false)}`)];
  }

  dropColumn(table: TableName, name: string): string[] {
    return [this.#alter(table, `DROP COLUMN ${this.#name(name)}`)];
  }

  renameColumn(table: TableName, from: string, to: string): string[] {
    checkNewName(this.#engine, to, table);
    return [this.#alter(table, `RENAME COLUMN ${this.#name(from)} TO ${this.#name(to)}`)];
  }

  async retype(table: CatalogTable, column: CatalogColumn, type: string): Promise<string[]> {
    if (isMysql(this.#engine)) return [await this.#modify(table, column, type)];
    const name = this.#name(column.name);
    if (this.#engine === 'postgres')
      return [this.#alter(table, `ALTER COLUMN ${name} TYPE ${type}${postgresUsing(name, column, type)}`)];
    if (table.primaryKey.includes(column.name)) {
      throw mismatchFault(
        `The key column ${column.name} of ${qualifiedName(table)} needs the type ${type}, and SQLite cannot alter it.`,
        'Rebuild the table with that type, then start the group again.',
      );
    }
    const spare = 'trailgate_new_column';
    return [
      ...this.addColumn(table, { name: spare, type }),
      `UPDATE ${this.#table(table)} SET ${spare} = ${name}`,
      ...this.dropColumn(table, column.name),
      ...this.renameColumn(table, spare, column.name),
    ];
  }

  /** `name` is that of a unique key. Without one, the primary key goes. */
  async dropKey(table: TableName, name?: string): Promise<string[]> {
    const engine = this.#engine;
    if (isMysql(engine))
      return [this.#alter(table, name ? `DROP INDEX ${this.#name(name)}` : 'DROP PRIMARY KEY')];
    if (engine === 'sqlite') {
      if (name && !name.startsWith('sqlite_')) return [`DROP INDEX ${this.#name(name)}`];
      throw mismatchFault(
        `The key of ${qualifiedName(table)} has changed, and SQLite cannot alter it.`,
        'Rebuild the table with the new key, then start the group again.',
      );
    }
    const found = await queryTexts(
      this.session,
      `SELECT conname::text AS name FROM pg_constraint WHERE conrelid = ${quoteText(engine, this.#table(table))}::regclass
       AND ${name ? `conname = ${quoteText(engine, name)}` : "contype = 'p'"}`,
    );
    return found.map((row) => this.#alter(table, `DROP CONSTRAINT ${this.#name(row.name)}`));
  }

  addKey(table: TableName, key: NewKey): string[] {
    const columns = this.#list(key.columns);
    if (this.#engine === 'sqlite') {
      const name = this.#name(`${table.name} (${key.columns.join(', ')})`);
      return [
        `CREATE ${key.kind === 'index' ? '' : 'UNIQUE '}INDEX IF NOT EXISTS ${name} ON ${this.#table(table)} ${columns}`,
      ];
    }
    if (key.kind !== 'index') return [this.#alter(table, `ADD ${this.#constraint(key)}`)];
    return [
      this.#engine === 'postgres'
        ? `CREATE INDEX ON ${this.#table(table)} ${columns}`
        : this.#alter(table, `ADD INDEX ${columns}`),
    ];
  }

  /** Keeps what else the column's definition says, such as its default. */
  async #modify(table: CatalogTable, column: CatalogColumn, type: string): Promise<string> {
    const [shown] = await queryTexts(this.session, `SHOW CREATE TABLE ${this.#table(table)}`);
    const name = this.#name(column.name);
    const line = shown['Create Table'].split('\n').find((each) => each.startsWith(`  ${name} `)) ?? '';
    const attributes = line.slice(`  ${name} ${column.nativeType}`.length).replace(/,$/, '');
    const staysText = column.charset !== undefined && MYSQL_TEXT.test(type);
    const rest = staysText ? attributes : attributes.replace(/^( CHARACTER SET \w+)?( COLLATE \w+)?/, '');
    return this.#alter(table, `MODIFY COLUMN ${name} ${staysText ? type : this.#type(type)}${rest}`);
  }

  async #placeFor(table: TableName): Promise<string[]> {
    for (const name of [table.schema, table.name]) checkNewName(this.#engine, name, table);
    return this.createSchema(table.schema);
  }

  #column(table: TableName, { name, type }: NewColumn, isRequired: boolean): string {
    checkNewName(this.#engine, name, table);
    // Some MySQL servers make a TIMESTAMP NOT NULL unless they are told otherwise.
    const nullability = isRequired ? ' NOT NULL' : isMysql(this.#engine) ? ' NULL' : '';
    return `${this.#name(name)} ${this.#type(type)}${nullability}`;
  }

  #type(type: string): string {
    return isMysql(this.#engine) && MYSQL_TEXT.test(type) ? `${type} ${this.#collation}` : type;
  }

  #constraint({ kind, columns }: NewKey): string {
    return `${kind === 'primary' ? 'PRIMARY KEY' : 'UNIQUE'} ${this.#list(columns)}`;
  }

  #alter(table: TableName, clause: string): string {
    return `ALTER TABLE ${this.#table(table)} ${clause}`;
  }

  #list(names: readonly string[]): string {
    return `(${names.map((name) => this.#name(name)).join(', ')})`;
  }

  #name(name: string): string {
    return quoteName(this.#engine, name);
  }

  #table(table: TableName): string {
    return quoteTable(this.#engine, table);
  }
}

/** Without USING, a longer string or numeric needs no rewrite. */
function postgresUsing(name: string, { traits, baseType }: CatalogColumn, type: string): string {
  if (type === 'bytea') return ` USING convert_to(${name}::text, 'UTF8')`;
  if (traits.type === 'boolean' && /int|numeric/.test(type)) return ` USING ${name}::integer`;
  const isAssignable =
    /^(text|character)/.test(type) || (baseType === 'numeric' && type.startsWith('numeric'));
  // A cast of bits would pad or cut them on the wrong side.
  if (traits.type === 'bits' && /^bit\(/.test(type))
    return ` USING lpad(${name}::text, ${type.slice(4, -1)}, '0')::${type}`;
  return isAssignable ? '' : ` USING ${name}::text::${type}`;
}
