// What the server's catalog says now. These queries lock none of the users' tables.
import { qualifiedName, type TableName } from '../../change/table.js';
import { namesOneTable, selects } from '../../mapping/selection.js';
import type { TableSelection } from '../../params/config.js';
import { hasWildcard, spellName } from '../../params/name-pattern.js';
import { type Connection, quoteTable } from './connection.js';
import type { Identity } from './messages.js';
import type { TypeUse } from './types.js';

export interface ColumnShape extends TypeUse {
  /** Stays the same through a rename, and is never reused. */
  readonly number: number;
  readonly name: string;
  readonly notNull: boolean;
  /** The transaction that last altered it in any way. */
  readonly alteredBy: number;
  readonly defaultOid: number | null;
  /** ADD COLUMN gave the rows that were there a value, which is not stored in them. */
  readonly isFilled: boolean;
  /** Of its enum type. */
  readonly labels: readonly string[] | null;
}

/** What holds rows: a plain table, or one partition. */
export interface Storage extends TableName {
  readonly oid: number;
  readonly file: number;
  readonly identity: Identity;
  readonly logged: boolean;
  /** Who last wrote its and its indexes' catalog rows. A rewrite replaces all of those. */
  readonly writers: readonly number[];
  /** How a partition came to its table. `born`: in the transaction that created it. */
  readonly attachment: { readonly xid: number; readonly command: number; readonly born: boolean } | null;
}

export interface KeyShape {
  readonly columns: readonly string[];
  /** The setting under which the server logs this key. */
  readonly identity: Identity | null;
  readonly indexOid: number;
  /** Changes when the index sorts in another way. */
  readonly order: string;
}

export interface TableShape extends TableName {
  readonly oid: number;
  readonly partitioned: boolean;
  readonly owned: boolean;
  /** Its entry in our publication. Taking it out and adding it again gives another. */
  readonly membership: number | null;
  readonly highestColumnNumber: number;
  readonly hasVirtualColumn: boolean;
  /** Only those that the stream carries. */
  readonly columns: readonly ColumnShape[];
  readonly key: KeyShape | null;
  readonly storage: readonly Storage[];
}

interface ListedTable extends TableName {
  readonly oid: number;
  readonly parent: number | null;
}

const LIST_TABLES = `
  SELECT c.oid, nspname AS schema, relname AS name, inhparent AS parent
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  LEFT JOIN pg_inherits ON inhrelid = c.oid AND relispartition
  WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND nspname NOT IN ('pg_catalog', 'information_schema')
    AND ($1::name IS NULL OR relname = $1)`;

const DESCRIBE_TABLES = `
  WITH RECURSIVE tree AS (
    SELECT oid AS root, oid, NULL::xid AS attacher, NULL::cid AS command FROM pg_class WHERE oid = ANY($1)
    UNION ALL
    SELECT root, inhrelid, CASE WHEN later THEN attacher ELSE i.xmin END, CASE WHEN later THEN command ELSE i.cmin END
    FROM tree JOIN pg_inherits i ON inhparent = tree.oid JOIN pg_class c ON c.oid = inhrelid AND relispartition,
    LATERAL (SELECT age(attacher) BETWEEN 0 AND age(i.xmin) - 1 AS later) l
  ), storage AS (
    SELECT root, array_agg(c.oid) AS oids, json_agg(json_build_object(
      'oid', c.oid::int8, 'schema', nspname, 'name', relname, 'file', relfilenode::int8,
      'identity', relreplident, 'logged', relkind = 'r' AND relpersistence = 'p',
      'writers', ARRAY(
        SELECT DISTINCT w.xmin::text::int8 FROM pg_class w
        WHERE w.oid = ANY(ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid) || c.oid) ORDER BY 1),
      'attachment', CASE WHEN attacher IS NOT NULL THEN json_build_object(
        'xid', attacher::text::int8, 'command', command::text::int8,
        'born', attacher = (SELECT xmin FROM pg_type WHERE oid = reltype)) END) ORDER BY c.oid) AS list
    FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind <> 'p' GROUP BY root)
  SELECT c.oid, nspname AS schema, relname AS name, relkind = 'p' AS partitioned,
    pg_has_role(relowner, 'USAGE') AS owned,
    (SELECT r.oid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
     WHERE prrelid = c.oid AND pubname = $2) AS membership,
    relnatts AS "highestColumnNumber",
    EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v') AS "hasVirtualColumn",
    (SELECT coalesce(json_agg(json_build_object(
       'number', attnum, 'name', attname, 'typeOid', atttypid::int8, 'modifier', atttypmod,
       'notNull', attnotnull, 'alteredBy', a.xmin::text::int8,
       'defaultOid', (SELECT oid::int8 FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum),
       'isFilled', EXISTS (SELECT FROM pg_attribute m
                           WHERE m.attrelid = ANY(oids) AND m.attname = a.attname AND m.atthasmissing),
       'labels', (SELECT json_agg(enumlabel ORDER BY e.oid) FROM pg_type t
                  JOIN pg_enum e ON enumtypid = ANY(ARRAY[t.oid, typelem, typbasetype]) WHERE t.oid = atttypid)
     ) ORDER BY attnum), '[]')
     FROM pg_attribute a
     WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated::text = ANY($3)) AS columns,
    (SELECT json_build_object('columns', names, 'indexOid', indexrelid::int8,
              'order', concat_ws(',', indclass, indcollation, indoption),
              'identity', CASE WHEN chosen THEN 'i' WHEN indisprimary THEN 'd' END)
     FROM pg_index, LATERAL (SELECT indisreplident AND relkind = 'r' AS chosen) i, LATERAL (
       SELECT array_agg(attname ORDER BY place) AS names FROM unnest(indkey) WITH ORDINALITY k(number, place)
       JOIN pg_attribute ON attrelid = c.oid AND attnum = number
       WHERE place <= indnkeyatts AND attnotnull AND attgenerated::text = ANY($3)) k
     WHERE indrelid = c.oid AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL
       AND cardinality(names) = indnkeyatts
     ORDER BY chosen DESC, indisprimary DESC, indexrelid LIMIT 1) AS key,
    coalesce(list, '[]') AS storage
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN storage ON root = c.oid
  WHERE c.oid = ANY($1) ORDER BY c.oid`;

export function sameName(a: TableName, b: TableName): boolean {
  return a.name === b.name && a.schema === b.schema;
}

/** For FROM and LOCK: with its partitions, but not the tables that inherit from it. */
export function sqlTarget(table: TableShape): string {
  return table.partitioned ? quoteTable(table) : `ONLY ${quoteTable(table)}`;
}

export function publishesGeneratedColumns({ serverVersion }: Connection): boolean {
  return serverVersion >= 180_000;
}

/** Whether a snapshot sees the work of a committed transaction. */
export type Visibility = (xid: number) => boolean;

export function visibilityIn(snapshot: string): Visibility {
  const [, next, ...open] = snapshot.match(/\d+/g)?.map((id) => Number(BigInt(id) & 0xffff_ffffn)) ?? [];
  const running = new Set(open);
  return (xid) => ((xid - next) | 0) < 0 && !running.has(xid);
}

/** A verification selects each table in turn, and must not list all the others each time. */
function onlyNameIn({ rules }: TableSelection): string | null {
  const isOne = rules.length === 1 && namesOneTable(rules[0]) && rules[0].source.name.quoted;
  return isOne ? spellName(rules[0].source.name) : null;
}

export class Catalog {
  readonly connection: Connection;
  readonly #selection: TableSelection;
  readonly #withoutWildcards: TableSelection;
  readonly #publication: string;
  #verdicts = new Map<string, boolean>();

  constructor(connection: Connection, selection: TableSelection, publication = '') {
    this.connection = connection;
    this.#selection = selection;
    this.#publication = publication;
    const rules = selection.rules.filter(({ source }) => !hasWildcard(source.name));
    this.#withoutWildcards = { ...selection, rules };
  }

  /** A partition counts as a table only where it is named in full and its table is not selected. */
  async selectedTables(): Promise<TableShape[]> {
    const tables = await this.connection.query<ListedTable>(LIST_TABLES, [onlyNameIn(this.#selection)]);
    const previous = this.#verdicts;
    this.#verdicts = new Map();
    const chosen = tables.filter((table) => {
      const key = `${table.parent} ${table.schema.length} ${qualifiedName(table)}`;
      const verdict =
        previous.get(key) ?? selects(table.parent ? this.#withoutWildcards : this.#selection, table);
      this.#verdicts.set(key, verdict);
      return verdict;
    });
    const oids = new Set(chosen.map(({ oid }) => oid));
    const listed = new Map(tables.map((table) => [table.oid, table]));
    const isCovered = (parent?: number | null): boolean =>
      !!parent && (oids.has(parent) || isCovered(listed.get(parent)?.parent));
    const shapes = await this.describe([...oids].filter((oid) => !isCovered(listed.get(oid)?.parent)));
    const wasRenamedMeanwhile = shapes.some((shape) => !sameName(shape, listed.get(shape.oid) ?? shape));
    return wasRenamedMeanwhile ? this.selectedTables() : shapes;
  }

  /** Leaves out the tables that are gone. */
  describe(oids: readonly number[]): Promise<TableShape[]> {
    const generated = publishesGeneratedColumns(this.connection) ? ['', 's'] : [''];
    return this.connection.query<TableShape>(DESCRIBE_TABLES, [oids, this.#publication, generated]);
  }

  /** The tables that this is a partition of. */
  async ancestors(oid: number): Promise<number[]> {
    const rows = await this.connection.query<{ oid: number }>(
      'SELECT relid::oid AS oid FROM pg_partition_ancestors($1::oid) WHERE relid <> $1::oid',
      [oid],
    );
    return rows.map((row) => row.oid);
  }

  async ownsSequences(tables: readonly TableShape[]): Promise<boolean> {
    const owned = await this.connection.query(
      `SELECT FROM pg_depend JOIN pg_sequence ON seqrelid = objid
       WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = ANY($1) LIMIT 1`,
      [tables.map(({ oid }) => oid)],
    );
    return owned.length > 0;
  }

  async visibility(): Promise<Visibility> {
    const [{ snapshot }] = await this.connection.query('SELECT pg_current_snapshot()::text AS snapshot');
    return visibilityIn(snapshot);
  }
}
