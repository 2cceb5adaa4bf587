import { Fault } from '../../change/fault.js';
import type { TableName } from '../../change/table.js';
import { publishesGeneratedColumns } from './catalog.js';
import { type Connection, quoteName, quoteTable } from './connection.js';
import { startAfresh } from './position.js';

export interface PublicationState {
  /** The transaction that last altered its options. */
  readonly alteredBy: string;
  /** The oids of its tables. */
  readonly members: readonly number[];
}

const READ_PUBLICATION = `
  SELECT p.xmin::text AS "alteredBy",
    pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot AS intact,
    ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = p.oid) AS members
  FROM pg_publication p WHERE pubname = $1`;

const NAME_MEMBERS = `
  SELECT nspname AS schema, relname AS name
  FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
  JOIN pg_class c ON c.oid = prrelid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE pubname = $1 AND prrelid = ANY($2)`;

// A partitioned table is published by its root, which covers future partitions. Their changes still come
// under their own names: through the root, the server would hide a partition's TRUNCATE and its identity.
const OPTIONS = "publish = 'insert, update, delete, truncate', publish_via_partition_root = false";

const tableList = (tables: readonly TableName[]): string =>
  tables.map((table) => `ONLY ${quoteTable(table)}`).join(', ');

export class Publication {
  readonly #connection: Connection;
  readonly #name: string;

  constructor(connection: Connection, name: string) {
    this.#connection = connection;
    this.#name = name;
  }

  async create(tables: readonly TableName[]): Promise<void> {
    const members = tables.length > 0 ? `FOR TABLE ${tableList(tables)}` : '';
    const generated = publishesGeneratedColumns(this.#connection)
      ? ', publish_generated_columns = stored'
      : '';
    await this.#connection.query(
      `CREATE PUBLICATION ${quoteName(this.#name)} ${members} WITH (${OPTIONS}${generated})`,
    );
  }

  async add(table: TableName): Promise<void> {
    await this.#connection.query(
      `ALTER PUBLICATION ${quoteName(this.#name)} ADD TABLE ${tableList([table])}`,
    );
  }

  /** Passes over those that are not in it. */
  async remove(oids: readonly number[]): Promise<void> {
    if (oids.length === 0) return;
    const members = await this.#connection.query<TableName>(NAME_MEMBERS, [this.#name, oids]);
    if (members.length === 0) return;
    await this.#connection.query(
      `ALTER PUBLICATION ${quoteName(this.#name)} DROP TABLE ${tableList(members)}`,
    );
  }

  /** Whether there was one. */
  async drop(): Promise<boolean> {
    const found = await this.#connection.query('SELECT FROM pg_publication WHERE pubname = $1', [this.#name]);
    await this.#connection.query(`DROP PUBLICATION IF EXISTS ${quoteName(this.#name)}`);
    return found.length > 0;
  }

  async read(group: string): Promise<PublicationState> {
    const [state] = await this.#connection.query<PublicationState & { intact: boolean }>(READ_PUBLICATION, [
      this.#name,
    ]);
    if (state?.intact) return state;
    throw new Fault(
      'POSTGRES_PUBLICATION_LOST',
      `The publication ${this.#name} was ${state ? 'altered to leave changes out' : 'dropped'}.`,
      startAfresh(group),
    );
  }
}
