import { quoteTable, quoteText } from '../../../../change/quoting.js';
import type { TableName } from '../../../../change/table.js';
import { columnType } from '../../../../sources/postgres/types.js';
import { queryTexts, type SqlSession } from '../session.js';
import type { CatalogColumn, CatalogTable } from '../target-table.js';
import type { Catalog } from './catalog.js';

/** Sessions read and write `money` in the C locale. */
const MONEY_SCALE = 2;

const describeTable = (relation: string): string => `
  WITH RECURSIVE t AS (SELECT ${relation}::regclass::oid AS oid),
  parts AS (SELECT oid FROM t UNION SELECT relid::oid FROM t, pg_partition_tree(t.oid)),
  chain AS (
    SELECT attnum, atttypid AS base, atttypmod AS modifier FROM pg_attribute, t
    WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, typbasetype, greatest(modifier, typtypmod) FROM chain JOIN pg_type y ON y.oid = base AND typtype = 'd'),
  indexes AS (
    SELECT indexrelid, indisprimary, indpred IS NOT NULL OR NOT indimmediate AND NOT indisprimary AS partial,
           CASE WHEN indexprs IS NULL AND NOT indisexclusion THEN ARRAY(
             SELECT attname FROM unnest(indkey) WITH ORDINALITY k(number, place)
             JOIN pg_attribute ON attrelid = indrelid AND attnum = number WHERE place <= indnkeyatts ORDER BY place)
           ELSE '{}' END AS columns
    FROM pg_index, t WHERE indrelid = t.oid AND (indisunique OR indisexclusion))
  SELECT json_build_object(
    'columns', ARRAY(
      SELECT json_strip_nulls(json_build_object(
        'name', attname, 'nativeType', format_type(atttypid, atttypmod), 'baseType', typname, 'modifier', modifier,
        'nullable', NOT attnotnull, 'hasDefault', atthasdef OR attidentity <> '', 'generated', attgenerated <> '',
        'identity', CASE WHEN attidentity = 'a' THEN 'always'
                         WHEN attidentity = 'd' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%' THEN 'default' END,
        'isLoose', typname = 'citext' OR EXISTS (SELECT FROM pg_collation c WHERE c.oid = attcollation AND NOT collisdeterministic),
        'collation', (SELECT collname FROM pg_collation c WHERE c.oid = attcollation AND collname <> 'default')))
      FROM t JOIN pg_attribute a ON attrelid = t.oid JOIN chain USING (attnum)
      JOIN pg_type y ON y.oid = base AND typtype <> 'd'
      LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum ORDER BY attnum),
    'hasHeirs', (SELECT relkind = 'r' AND relhassubclass FROM t JOIN pg_class USING (oid)),
    'primaryKey', coalesce((SELECT columns FROM indexes WHERE indisprimary), '{}'),
    'uniqueKeys', ARRAY(
      SELECT json_build_object('name', relname, 'columns', columns, 'partial', partial)
      FROM indexes JOIN pg_class c ON c.oid = indexrelid WHERE NOT indisprimary ORDER BY relname),
    'foreignKeys', ARRAY(
      SELECT json_build_object('name', conname,
        'child', json_build_object('schema', cn.nspname, 'name', c.relname),
        'parent', json_build_object('schema', pn.nspname, 'name', p.relname),
        'cascades', confupdtype IN ('c', 'n', 'd') OR confdeltype IN ('c', 'n', 'd'))
      FROM t JOIN pg_constraint ON contype = 'f' AND t.oid IN (conrelid, confrelid)
      JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
      JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace ORDER BY conname),
    'triggers', ARRAY(
      SELECT json_build_object('name', tgname, 'firesOnReplica', bool_or(tgenabled IN ('A', 'R')))
      FROM parts JOIN pg_trigger ON tgrelid = parts.oid WHERE NOT tgisinternal AND tgenabled <> 'D' GROUP BY tgname)
  )::text AS description`;

type Description = Omit<CatalogTable, 'columns'> & {
  columns: (Omit<CatalogColumn, 'traits'> & { modifier: number })[];
};

const literal = (text: string): string => quoteText('postgres', text);

export class PostgresCatalog implements Catalog {
  constructor(private readonly session: SqlSession) {}

  async lookAlikes({ schema, name }: TableName): Promise<TableName[]> {
    // Only the first of these can use an index. As text, a long name is not cut to fit.
    for (const condition of [
      `nspname = ${literal(schema)}::text AND relname = ${literal(name)}::text`,
      `lower(nspname::text COLLATE "default") = lower(${literal(schema)})
         AND lower(relname::text COLLATE "default") = lower(${literal(name)})`,
    ]) {
      const rows = await queryTexts(
        this.session,
        `SELECT nspname::text AS owner, relname::text AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
         WHERE relkind IN ('r', 'p') AND ${condition}`,
      );
      if (rows.length > 0) return rows.map((row) => ({ schema: row.owner, name: row.name }));
    }
    return [];
  }

  async read(name: TableName): Promise<CatalogTable> {
    const [row] = await queryTexts(this.session, describeTable(literal(quoteTable('postgres', name))));
    const description: Description = JSON.parse(row.description);
    const columns = description.columns.map(({ modifier, ...column }) => ({
      ...column,
      traits: columnType({ ...column, baseModifier: modifier }, MONEY_SCALE).traits,
    }));
    return { ...description, schema: name.schema, name: name.name, columns, transactional: true };
  }
}
