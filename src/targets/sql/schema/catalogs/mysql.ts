import { quoteName, quoteText } from '../../../../change/quoting.js';
import type { TableName } from '../../../../change/table.js';
import { readColumn } from '../../../../sources/mysql/statements/table-definition.js';
import { Tokens } from '../../../../sources/mysql/statements/tokens.js';
import { queryTexts, type SqlSession } from '../session.js';
import type { CatalogColumn, CatalogTable } from '../target-table.js';
import { type Catalog, groupBy } from './catalog.js';

const WHOLE_CHARSETS = ['utf8mb4', 'utf16', 'utf16le', 'utf32', 'gb18030'];
const BASIC_PLANE = 0x1_0000;

const literal = (text: string): string => quoteText('mysql', text);
/** The catalog compares names in a collation that ignores case, even where the server does not. */
const named = (schemaColumn: string, nameColumn: string, { schema, name }: TableName): string =>
  [
    [schemaColumn, schema],
    [nameColumn, name],
  ]
    .map(([column, text]) => `${column} = ${literal(text)} AND HEX(${column}) = HEX(${literal(text)})`)
    .join(' AND ');

export class MysqlCatalog implements Catalog {
  readonly #repertoires = new Map<string, Uint8Array>();

  constructor(private readonly session: SqlSession) {}

  async lookAlikes({ schema, name }: TableName): Promise<TableName[]> {
    const isLike = (column: string, text: string): string =>
      `HEX(LOWER(CONVERT(${column} USING utf8mb4))) = HEX(LOWER(${literal(text)}))`;
    // Only the first of these can use an index.
    for (const condition of [
      named('TABLE_SCHEMA', 'TABLE_NAME', { schema, name }),
      `${isLike('TABLE_SCHEMA', schema)} AND ${isLike('TABLE_NAME', name)}`,
    ]) {
      const rows = await this.#query(
        `SELECT TABLE_SCHEMA AS owner, TABLE_NAME AS name FROM information_schema.TABLES
         WHERE ${condition} AND TABLE_TYPE <> 'VIEW'`,
      );
      if (rows.length > 0) return rows.map((row) => ({ schema: row.owner, name: row.name }));
    }
    return [];
  }

  async read(table: TableName): Promise<CatalogTable> {
    const isTable = named('TABLE_SCHEMA', 'TABLE_NAME', table);
    const columns: CatalogColumn[] = [];
    for (const row of await this.#query(
      `SELECT COLUMN_NAME AS name, COLUMN_TYPE AS type, IS_NULLABLE AS nullable, COLUMN_DEFAULT IS NOT NULL AS filled,
              EXTRA AS extra, CHARACTER_SET_NAME AS encoding, COLLATION_NAME AS sorting
       FROM information_schema.COLUMNS WHERE ${isTable} ORDER BY ORDINAL_POSITION`,
    )) {
      columns.push(await this.#column(row));
    }
    const parts = await this.#query(
      `SELECT INDEX_NAME AS name, COLUMN_NAME AS part, SUB_PART AS prefix FROM information_schema.STATISTICS
       WHERE ${isTable} AND NON_UNIQUE = 0 ORDER BY INDEX_NAME, SEQ_IN_INDEX`,
    );
    const keys = groupBy(parts, ({ name }) => name).map((key) => ({
      name: key[0].name,
      columns: key.every(({ part }) => part) ? key.map(({ part }) => part) : [],
      partial: key.some(({ prefix }) => prefix),
    }));
    const primary = keys.find(({ name, partial }) => name === 'PRIMARY' && !partial);
    const references = await this.#query(
      `SELECT CONSTRAINT_NAME AS name, CONSTRAINT_SCHEMA AS childSchema, TABLE_NAME AS child,
              UNIQUE_CONSTRAINT_SCHEMA AS parentSchema, REFERENCED_TABLE_NAME AS parent, CONCAT(UPDATE_RULE, DELETE_RULE) AS rules
       FROM information_schema.REFERENTIAL_CONSTRAINTS
       WHERE ${named('CONSTRAINT_SCHEMA', 'TABLE_NAME', table)}
          OR ${named('UNIQUE_CONSTRAINT_SCHEMA', 'REFERENCED_TABLE_NAME', table)} ORDER BY 1`,
    );
    const triggers = await this.#query(
      `SELECT TRIGGER_NAME AS name FROM information_schema.TRIGGERS
       WHERE ${named('EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE', table)}`,
    );
    const [storage] = await this.#query(
      `SELECT TRANSACTIONS AS rollsBack FROM information_schema.TABLES JOIN information_schema.ENGINES USING (ENGINE)
       WHERE ${isTable}`,
    );
    return {
      schema: table.schema,
      name: table.name,
      columns,
      primaryKey: primary?.columns ?? [],
      uniqueKeys: keys.filter((key) => key !== primary),
      foreignKeys: references.map((row) => ({
        name: row.name,
        child: { schema: row.childSchema, name: row.child },
        parent: { schema: row.parentSchema, name: row.parent },
        cascades: /CASCADE|SET/.test(row.rules),
      })),
      triggers: triggers.map(({ name }) => ({ name, firesOnReplica: true })),
      transactional: storage?.rollsBack === 'YES',
    };
  }

  #query(sql: string): Promise<Record<string, string>[]> {
    return queryTexts(this.session, sql);
  }

  async #column(row: Record<string, string>): Promise<CatalogColumn> {
    const { name, type, extra, encoding, sorting } = row;
    const { nativeType: baseType, ...traits } = readColumn(new Tokens(`c ${type}`));
    const counts = /auto_increment/i.test(extra);
    return {
      name,
      nativeType: type,
      baseType,
      traits,
      nullable: row.nullable === 'YES',
      hasDefault: row.filled === '1' || counts,
      generated: /(VIRTUAL|STORED) GENERATED/i.test(extra),
      ...(counts && { identity: 'default' }),
      ...(/on update/i.test(extra) && { setOnUpdate: true }),
      ...(encoding && {
        charset: encoding,
        collation: sorting,
        repertoire: await this.#repertoire(encoding),
      }),
    };
  }

  /** The server tells which characters come back from a trip through the character set. */
  async #repertoire(charset: string): Promise<Uint8Array | undefined> {
    if (WHOLE_CHARSETS.includes(charset)) return undefined;
    const known = this.#repertoires.get(charset);
    if (known) return known;
    const points = Array.from({ length: BASIC_PLANE }, (_, point) => point).filter(
      (point) => point >> 11 !== 0x1b,
    );
    const sent = literal(points.map((point) => String.fromCharCode(point)).join(''));
    const [row] = await this.#query(
      `SELECT HEX(CONVERT(CONVERT(${sent} USING ${quoteName('mysql', charset)}) USING utf8mb4)) AS back`,
    );
    const back = Buffer.from(row.back, 'hex').toString();
    const repertoire = new Uint8Array(BASIC_PLANE);
    for (const [index, point] of points.entries())
      repertoire[point] = Number(back.charCodeAt(index) === point);
    this.#repertoires.set(charset, repertoire);
    return repertoire;
  }
}
