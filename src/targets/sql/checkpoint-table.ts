import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, PassingFault, toFault } from '../../change/fault.js';
import { isMysql, quoteTable, quoteText } from '../../change/quoting.js';
import { qualifiedName, type TableName } from '../../change/table.js';
import { DEFAULT_CHECKPOINT_TABLE } from '../../params/table/apply.js';
import type { TargetPosition } from '../target.js';
import type { Database } from './database.js';
import { Statements } from './schema/statements.js';
import type { Statement } from './statement-writer.js';

const LOCK_TRIES = 300;
const LOCK_PAUSE_MS = 100;
const COLUMNS = ['writer', 'fence', 'progress'];

export interface Progress {
  readonly position?: TargetPosition;
  /** The target tables whose load has begun and not ended. */
  readonly loading?: readonly string[];
}

export interface CheckpointRow extends Progress {
  readonly writer: string;
  readonly fence: string;
}

/** One row for each writer: its progress, and the token of the one session that may move it. */
export class CheckpointTable {
  readonly name: TableName;
  readonly #sql: string;

  constructor(
    private readonly database: Database,
    { schema, name }: TableName = DEFAULT_CHECKPOINT_TABLE,
  ) {
    this.name =
      database.engine === 'sqlite' ? { schema: 'main', name: `${schema}_${name}` } : { schema, name };
    this.#sql = quoteTable(database.engine, this.name);
  }

  async exists(): Promise<boolean> {
    const { engine } = this.database;
    const [schema, name] = [this.#text(this.name.schema), this.#text(this.name.name)];
    const rows = await this.database.query(
      engine === 'sqlite'
        ? `SELECT name FROM pragma_table_info(${name})`
        : `SELECT column_name AS name FROM information_schema.columns WHERE table_schema = ${schema} AND table_name = ${name}`,
    );
    if (rows.length === 0) return false;
    if (COLUMNS.every((column) => rows.some((row) => row.name === column))) return true;
    throw new Fault(
      'CHECKPOINT_TABLE_FOREIGN',
      `${qualifiedName(this.name)} is not a checkpoint table of Trailgate.`,
      'Name another table with CHECKPOINTTABLE.',
    );
  }

  /** False if it was there. */
  async create(): Promise<boolean> {
    if (await this.exists()) return false;
    await this.#create()
      // Another replicat may be creating it too.
      .catch(async () => (await this.exists()) || this.#create())
      .catch((error) => {
        if (toFault(error) instanceof PassingFault) throw error;
        throw new Fault(
          'CHECKPOINT_TABLE_REFUSED',
          `The checkpoint table ${qualifiedName(this.name)} cannot be created. ${error.message}`,
          `Let the TARGETDB user create and write tables in ${this.name.schema}, or name a table in one of its own schemas with CHECKPOINTTABLE.`,
          { cause: error },
        );
      });
    return true;
  }

  async drop(): Promise<void> {
    await this.database.query(`DROP TABLE ${this.#sql}`);
  }

  async rows(writer?: string): Promise<CheckpointRow[]> {
    const where = writer === undefined ? '' : `WHERE writer = ${this.#text(writer)}`;
    const rows = await this.database.query(`SELECT ${COLUMNS} FROM ${this.#sql} ${where} ORDER BY writer`);
    return rows.map(({ progress, ...row }) => ({ ...row, ...JSON.parse(progress as string) }));
  }

  /** Shuts out the writer's older sessions, and ends them so that their locks go. */
  async claim(writer: string): Promise<CheckpointRow> {
    const { database } = this;
    await this.create();
    const fence = this.#text(randomUUID());
    const lock = createHash('sha256').update(`${this.#sql} ${writer}`).digest('hex');
    const conflict = isMysql(database.engine)
      ? 'ON DUPLICATE KEY UPDATE'
      : 'ON CONFLICT (writer) DO UPDATE SET';
    const sql = `INSERT INTO ${this.#sql} (${COLUMNS}) VALUES (${this.#text(writer)}, ${fence}, '{}') ${conflict} fence = ${fence}`;
    // The fence comes first, so that a session that is ended can tell why. One that hangs in its commit is in the way.
    await database.run([{ sql }]).catch(async (error) => {
      await database.evict(lock);
      throw error;
    });
    await database.evict(lock);
    for (let tries = 0; !(await database.tryLock(lock)); tries++) {
      if (tries === LOCK_TRIES) {
        const message = 'The server is still rolling back an older session of this replicat.';
        throw new PassingFault('TARGET_BUSY', message, 'Wait for it.');
      }
      await sleep(LOCK_PAUSE_MS);
    }
    const [row] = await this.rows(writer);
    if (this.#text(row.fence) !== fence) throw fenced();
    return row;
  }

  /** It matches no row once a newer session has claimed the writer. */
  advance({ writer, fence }: CheckpointRow, progress: Progress): Statement {
    const where = `writer = ${this.#text(writer)} AND fence = ${this.#text(fence)}`;
    return {
      sql: `UPDATE ${this.#sql} SET progress = ${this.#text(JSON.stringify(progress))} WHERE ${where}`,
    };
  }

  async #create(): Promise<void> {
    const { database } = this;
    const { engine } = database;
    for (const sql of await new Statements(database).createSchema(this.name.schema))
      await database.query(sql);
    const [text, options] = isMysql(engine)
      ? ['LONGTEXT', 'ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin']
      : ['TEXT', ''];
    await database.query(
      `CREATE TABLE IF NOT EXISTS ${this.#sql} (
         writer VARCHAR(700) NOT NULL PRIMARY KEY, fence VARCHAR(36) NOT NULL, progress ${text} NOT NULL) ${options}`,
    );
  }

  #text(text: string): string {
    return quoteText(this.database.engine, text);
  }
}

export function fenced(): Fault {
  return new Fault(
    'TARGET_FENCED',
    'A newer replicat of the same name and trail has taken over the target.',
    'Find the other one, and run only one of the two.',
  );
}
