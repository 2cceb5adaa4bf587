import { createHash } from 'node:crypto';
import type { ChangeId } from '../../../change/position.js';
import { isMysql, quoteTable, quoteText } from '../../../change/quoting.js';
import type { Table, TableName } from '../../../change/table.js';
import type { Catalog } from './catalogs/catalog.js';
import { queryTexts, type SqlSession } from './session.js';

/** Something that was taken from a target table at `at`. Changes from before that still need to find it. */
export interface Removal {
  readonly at: ChangeId;
  /** Absent when the table itself was dropped or renamed. */
  readonly column?: string;
  readonly renamedTo?: string;
  readonly movedTo?: TableName;
}

/** What one group has made of one source table in one target table. */
export interface Feed {
  readonly group: string;
  /** The name in the catalog. */
  readonly target: TableName;
  /** The latest one, under the name that the mapping gave it. */
  readonly definition: Table;
  readonly since: ChangeId;
  /** The table was created by a replicat, so its types and key are ours to keep in step. */
  readonly isCreated: boolean;
  readonly removals: readonly Removal[];
  /** The columns that were added or retyped after the first definition. */
  readonly altered?: readonly string[];
}

const digest = (...parts: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex');

/** The table in the target that remembers definitions. Each group writes only its own rows. */
export class History {
  readonly #name: TableName;
  readonly #sql: string;
  #exists = false;

  constructor(
    private readonly session: SqlSession,
    private readonly catalog: Catalog,
    schema: string,
  ) {
    this.#name = { schema, name: 'trailgate_schemas' };
    this.#sql = quoteTable(session.engine, this.#name);
  }

  /** The statements that create it, if it is missing. */
  async missing(createSchema: (schema: string) => Promise<string[]>): Promise<string[]> {
    if (await this.#isThere()) return [];
    const mysql = isMysql(this.session.engine);
    return [
      ...(await createSchema(this.#name.schema)),
      `CREATE TABLE IF NOT EXISTS ${this.#sql} (target char(64) NOT NULL, feeder char(64) NOT NULL, lineage char(64) NOT NULL,
         feed ${mysql ? 'longtext' : 'text'} NOT NULL, PRIMARY KEY (target, feeder))${mysql ? ' ENGINE=InnoDB CHARSET=utf8mb4' : ''}`,
    ];
  }

  /** Those of all groups, for tables with this name in any letter case. */
  feedsOf(target: TableName): Promise<Feed[]> {
    return this.#select(`target = '${this.#targetKey(target)}'`);
  }

  /** Those of the source table under its earlier names. */
  async predecessorsOf(group: string, { origin }: Table): Promise<Feed[]> {
    if (!origin) return [];
    const feeds = await this.#select(`lineage = '${digest(group, origin.id ?? origin.name)}'`);
    return feeds.filter(({ definition }) => definition.origin?.name !== origin.name);
  }

  async save(feed: Feed): Promise<void> {
    const { engine } = this.session;
    const { group, target, definition } = feed;
    const { origin } = definition;
    const values = [
      this.#targetKey(target),
      digest(group, origin?.name, definition.schema, definition.name),
      digest(group, origin?.gone?.successor ?? origin?.id),
      JSON.stringify(feed),
    ].map((text) => quoteText(engine, text));
    const rest = `INTO ${this.#sql} VALUES (${values.join(', ')})`;
    await this.session.query(
      engine === 'postgres'
        ? `INSERT ${rest} ON CONFLICT (target, feeder) DO UPDATE SET lineage = excluded.lineage, feed = excluded.feed`
        : `REPLACE ${rest}`,
    );
  }

  #targetKey({ schema, name }: TableName): string {
    return digest(this.session.engine === 'sqlite' ? '' : schema.toLowerCase(), name.toLowerCase());
  }

  async #isThere(): Promise<boolean> {
    this.#exists ||= (await this.catalog.lookAlikes(this.#name)).length > 0;
    return this.#exists;
  }

  async #select(condition: string): Promise<Feed[]> {
    if (!(await this.#isThere())) return [];
    const rows = await queryTexts(this.session, `SELECT feed FROM ${this.#sql} WHERE ${condition}`);
    return rows.map(({ feed }) => JSON.parse(feed));
  }
}
