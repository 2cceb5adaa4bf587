import { quoteText } from '../../../../change/quoting.js';
import type { TableName } from '../../../../change/table.js';
import { columnOf } from '../../../../sources/sqlite/values.js';
import { queryTexts, type SqlSession } from '../session.js';
import type { CatalogTable } from '../target-table.js';
import { type Catalog, groupBy } from './catalog.js';

const SCHEMA = 'main';
/** What `table_xinfo` says of a virtual and of a stored generated column. */
const GENERATED = ['2', '3'];

export class SqliteCatalog implements Catalog {
  constructor(private readonly session: SqlSession) {}

  async lookAlikes({ name }: TableName): Promise<TableName[]> {
    const rows = await queryTexts(
      this.session,
      `SELECT name FROM sqlite_schema WHERE type = 'table' AND name = ${quoteText('sqlite', name)} COLLATE NOCASE`,
    );
    return rows.map((row) => ({ schema: SCHEMA, name: row.name }));
  }

  async read({ name }: TableName): Promise<CatalogTable> {
    const table = quoteText('sqlite', name);
    const query = (sql: string): Promise<Record<string, string>[]> => queryTexts(this.session, sql);
    const columns = await query(`SELECT * FROM pragma_table_xinfo(${table}) ORDER BY cid`);
    const parts = await query(
      `SELECT i.name, i.partial, c.name AS part FROM pragma_index_list(${table}) i, pragma_index_info(i.name) c
       WHERE i."unique" AND i.origin <> 'pk' ORDER BY i.name, c.seqno`,
    );
    // The LIKE spares a pragma for each table of the file.
    const references = await query(
      `SELECT DISTINCT t.name AS child, f."table" AS parent, f.id, f.on_update || f.on_delete AS rules
       FROM sqlite_schema t, pragma_foreign_key_list(t.name) f
       WHERE t.type = 'table' AND t.sql LIKE '%references%' AND (t.name = ${table} OR f."table" = ${table} COLLATE NOCASE)`,
    );
    const triggers = await query(
      `SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ${table} COLLATE NOCASE`,
    );
    const primaryKey = columns
      .filter(({ pk }) => pk !== '0')
      .sort((a, b) => Number(a.pk) - Number(b.pk))
      .map((row) => row.name);
    // No pragma tells a column's collation.
    const collating = await query(
      `SELECT 1 FROM sqlite_schema WHERE name = ${table} AND sql LIKE '%collate%'`,
    );
    const isRowid = ({ pk, type }: Record<string, string>): boolean =>
      pk !== '0' && primaryKey.length === 1 && type.toLowerCase() === 'integer';
    return {
      schema: SCHEMA,
      name,
      columns: columns.map((row) => ({
        name: row.name,
        nativeType: row.type,
        baseType: row.type.replace(/\s*\(.*/s, '').toLowerCase(),
        traits: columnOf(row.name, row.type, true),
        nullable: row.notnull === '0' && !isRowid(row),
        isLoose: collating.length > 0,
        hasDefault: row.dflt_value !== '',
        generated: GENERATED.includes(row.hidden),
      })),
      primaryKey,
      uniqueKeys: groupBy(parts, (row) => row.name).map((key) => ({
        name: key[0].name,
        columns: key.every(({ part }) => part) ? key.map(({ part }) => part) : [],
        partial: key[0].partial === '1',
      })),
      foreignKeys: references.map(({ child, parent, id, rules }) => ({
        name: `${child} ${id}`,
        child: { schema: SCHEMA, name: child },
        parent: { schema: SCHEMA, name: parent },
        cascades: /CASCADE|SET/.test(rules),
      })),
      triggers: triggers.map((row) => ({ name: row.name, firesOnReplica: true })),
      transactional: true,
    };
  }
}
