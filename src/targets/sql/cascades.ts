// MySQL before 9.6 does not log what its foreign keys do. For such a source, the target's keys stand in for them.
import { DELETE, type Operation, UPDATE } from '../../change/batch.js';
import { isMysql, quoteName, quoteTable, quoteText } from '../../change/quoting.js';
import { UNSENT_CELL } from '../../change/row.js';
import { qualifiedName, type TableName } from '../../change/table.js';
import type { Database } from './database.js';
import { BEFORE, type RowCells } from './row-cells.js';
import { groupBy } from './schema/catalogs/catalog.js';
import type { Schemas } from './schema/schemas.js';
import { queryTexts } from './schema/session.js';
import type { TargetColumn } from './schema/target-table.js';
import { markOf, type SqlPart } from './statement-writer.js';

/** InnoDB refuses to cascade further. */
const MAX_DEPTH = 15;

/** A foreign key that changes its child's rows. */
export interface Cascade {
  /** Quoted. */
  readonly child: string;
  readonly columns: readonly { readonly name: string; readonly parent: string }[];
  readonly onDelete: string;
  readonly onUpdate: string;
  /** The child's columns that MySQL would stamp in an update, though not in a cascade. */
  readonly stamped: readonly string[];
  /** Those of the child. They may lead back to this one. */
  readonly further: readonly Cascade[];
}

/** The new value of each changed column: that of a column of the row at hand, or NULL. Absent for a delete. */
type Changes = ReadonlyMap<string, TargetColumn | null> | undefined;

function referencesSql({ engine }: Database, parent: TableName): string {
  const [schema, name] = [quoteText(engine, parent.schema), quoteText(engine, parent.name)];
  if (engine === 'sqlite') {
    return `SELECT 'main' AS "schema", t.name AS child, f.id AS id, f."from" AS name, f.on_delete AS deleted, f.on_update AS updated,
        coalesce(f."to", (SELECT name FROM pragma_table_info(${name}) WHERE pk = f.seq + 1)) AS parent
      FROM sqlite_schema t, pragma_foreign_key_list(t.name) f
      WHERE t.type = 'table' AND t.sql LIKE '%references%' AND f."table" = ${name} COLLATE NOCASE`;
  }
  if (isMysql(engine)) {
    return `SELECT k.table_schema AS \`schema\`, k.table_name AS child, k.constraint_name AS id, k.column_name AS name,
        k.referenced_column_name AS parent, r.delete_rule AS deleted, r.update_rule AS updated
      FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r
        ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name AND r.table_name = k.table_name
      WHERE k.referenced_table_schema = ${schema} AND k.referenced_table_name = ${name}`;
  }
  const rule = (letter: string): string =>
    `CASE ${letter} WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE '' END`;
  return `SELECT nspname AS schema, relname AS child, conname AS id, a.attname AS name, p.attname AS parent,
      ${rule('confdeltype')} AS deleted, ${rule('confupdtype')} AS updated
    FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace,
      unnest(conkey, confkey) AS k (own, other), pg_attribute a, pg_attribute p
    WHERE contype = 'f' AND conparentid = 0 AND confrelid = ${quoteText(engine, quoteTable(engine, parent))}::regclass
      AND (a.attrelid, a.attnum) = (conrelid, k.own) AND (p.attrelid, p.attnum) = (confrelid, k.other)`;
}

function acts(rule: string): boolean {
  return rule === 'CASCADE' || rule === 'SET NULL';
}

export async function cascadesOf(
  database: Database,
  schemas: Schemas,
  parent: TableName,
  known = new Map<string, Cascade[]>(),
): Promise<Cascade[]> {
  const earlier = known.get(qualifiedName(parent));
  if (earlier) return earlier;
  const cascades: Cascade[] = [];
  known.set(qualifiedName(parent), cascades);
  const references = await queryTexts(database, referencesSql(database, parent));
  const keys = groupBy(
    references.filter(({ deleted, updated }) => acts(deleted) || acts(updated)),
    ({ schema, child, id }) => JSON.stringify([schema, child, id]),
  );
  const quoted = (name: string): string => quoteName(database.engine, name);
  for (const rows of keys) {
    const [{ schema, child: name, deleted, updated }] = rows;
    const child = { schema, name };
    const stamped = (await schemas.catalog(child))?.columns.filter((column) => column.setOnUpdate) ?? [];
    cascades.push({
      child: quoteTable(database.engine, child),
      columns: rows.map((row) => ({ name: quoted(row.name), parent: quoted(row.parent) })),
      onDelete: deleted,
      onUpdate: updated,
      stamped: stamped.map((column) => quoted(column.name)),
      further: await cascadesOf(database, schemas, child, known),
    });
  }
  return cascades;
}

function changesOf(rows: RowCells, operation: Operation): Changes {
  if (operation === DELETE) return undefined;
  const changed = rows.table.columns.filter((column) => !rows.isSame(BEFORE, rows.after, [column]));
  return new Map(changed.map((column) => [column.sql, column]));
}

function isSetOff({ onDelete, onUpdate, columns }: Cascade, changes: Changes): boolean {
  return changes ? acts(onUpdate) && columns.some(({ parent }) => changes.has(parent)) : acts(onDelete);
}

/** Whether the change at hand changes other rows too. */
export function cascades(rows: RowCells, operation: Operation): boolean {
  const all = rows.binding.cascades;
  if (all.length === 0 || (operation !== UPDATE && operation !== DELETE)) return false;
  const changes = changesOf(rows, operation);
  return all.some((cascade) => isSetOff(cascade, changes));
}

function childrenOf({ columns }: Cascade, parent: string, where: readonly SqlPart[]): SqlPart[] {
  const [own, other] = [columns.map(({ name }) => name), columns.map((column) => column.parent)];
  // The inner table lets MySQL read the table that it changes.
  return [
    `(${own}) IN (SELECT * FROM (SELECT DISTINCT ${other} FROM ${parent} WHERE `,
    ...where,
    ') AS parents)',
  ];
}

/** By the old row's own values where it has them, since a load may not have brought the parent yet. */
function firstChildren(cascade: Cascade, rows: RowCells): SqlPart[] {
  const parts: SqlPart[] = [];
  for (const { name, parent } of cascade.columns) {
    const column = rows.table.columns.find(({ sql }) => sql === parent);
    if (!column || markOf(rows, BEFORE, column) === UNSENT_CELL)
      return childrenOf(cascade, rows.table.sql, [{ row: BEFORE }]);
    parts.push(`${parts.length > 0 ? ' AND ' : ''}${name} = `, { row: BEFORE, column });
  }
  return parts;
}

/** The statements that have to precede the change at hand, the furthest children first. */
export async function cascadeStatements(
  rows: RowCells,
  operation: Operation,
  matchesAny: (statement: SqlPart[]) => Promise<boolean>,
): Promise<SqlPart[][]> {
  const statements: SqlPart[][] = [];
  const follow = async (
    cascade: Cascade,
    cause: Changes,
    where: SqlPart[],
    path: Cascade[],
  ): Promise<void> => {
    if (!isSetOff(cascade, cause) || path.length > MAX_DEPTH) return;
    const { child, columns, stamped } = cascade;
    const kept = (name: string): string => `${name} = ${name}`;
    // A cycle ends where its rows do.
    if (
      path.includes(cascade) &&
      !(await matchesAny([`UPDATE ${child} SET ${kept(columns[0].name)} WHERE `, ...where]))
    )
      return;
    const isNulled = (cause ? cascade.onUpdate : cascade.onDelete) === 'SET NULL';
    const changed = isNulled ? columns : columns.filter(({ parent }) => cause?.has(parent));
    const changes: Changes =
      cause || isNulled
        ? new Map(changed.map(({ name, parent }) => [name, isNulled ? null : (cause?.get(parent) ?? null)]))
        : undefined;
    for (const next of cascade.further)
      await follow(next, changes, childrenOf(next, child, where), [...path, cascade]);
    const assignments = [...(changes ?? [])].flatMap(([name, column], index): SqlPart[] => [
      `${index > 0 ? ', ' : ''}${name} = `,
      column ? { row: rows.after, column } : 'NULL',
    ]);
    const action = changes
      ? [`UPDATE ${child} SET `, ...assignments, ...stamped.map((name) => `, ${kept(name)}`)]
      : [`DELETE FROM ${child}`];
    statements.push([...action, ' WHERE ', ...where]);
  };
  if (!cascades(rows, operation)) return statements;
  for (const cascade of rows.binding.cascades)
    await follow(cascade, changesOf(rows, operation), firstChildren(cascade, rows), []);
  return statements;
}
