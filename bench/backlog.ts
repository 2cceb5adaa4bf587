import { SHAPES, type Shape } from './shapes.js';

export type Operation = 'insert' | 'update' | 'delete';
export type OperationCounts = Record<Operation, number>;
export type Row = Record<string, unknown>;

export const TABLE = 'orders';

const SCRIPT_CHARACTERS = 500_000;
/** Ids differ between tables too, so that one fold covers them all. */
const IDS_PER_TABLE = 1_000_000;
const STATUSES = ['new', 'paid', 'packed', 'shipped', 'delivered', 'returned'];
const CITIES = ['Lisbon', 'São Paulo', 'Toronto', 'Zürich', 'Nairobi', 'Melbourne', 'Kraków', 'Osaka'];

export function tablesOf({ tableCount }: Shape): string[] {
  return Array.from({ length: tableCount }, (_, index) => (index === 0 ? TABLE : `${TABLE}_${index}`));
}

/** Numbers and text, in turn. */
export function extraColumnsOf({ extraColumns }: Shape): string[] {
  return Array.from({ length: extraColumns }, (_, index) => `extra_${index}`);
}

export function createTableSql(timestampType: string, textType = 'TEXT', shape = SHAPES.orders): string {
  const extras = extraColumnsOf(shape).map((name, index) => `, ${name} ${index % 2 ? 'VARCHAR(16)' : 'INT'}`);
  const create = (table: string): string => `CREATE TABLE ${table} (
    id BIGINT PRIMARY KEY,
    customer_id INT NOT NULL,
    quantity INT NOT NULL,
    amount DECIMAL(12,2) NOT NULL,
    status VARCHAR(16) NOT NULL,
    email VARCHAR(80) NOT NULL,
    city VARCHAR(40) NOT NULL,
    note ${textType},
    created_at ${timestampType} NOT NULL,
    updated_at ${timestampType} NOT NULL${extras.join('')})`;
  return tablesOf(shape).map(create).join(';');
}

/** What a row must agree on with the table. It leaves out the times, which each product spells its own way. */
export function fingerprint(row: Row): string {
  const values = [
    row.customer_id,
    row.quantity,
    Number(row.amount),
    row.status,
    row.email,
    row.city,
    row.note,
  ];
  for (let index = 0; `extra_${index}` in row; index++) values.push(row[`extra_${index}`]);
  return values.join('|');
}

/** The same changes on every run: about 50% inserts, 35% updates and 15% deletes, in SQL for any engine. */
export class Backlog {
  readonly counts: OperationCounts = { insert: 0, update: 0, delete: 0 };
  readonly #shape: Shape;
  /** Inserts add the highest ids and deletes take the lowest, so the ids between always exist. */
  readonly #tables: { name: string; lastInserted: number; lastDeleted: number }[];
  #seed = 1;
  #clockMs = Date.UTC(2026, 0, 1);

  constructor(shape = SHAPES.orders) {
    this.#shape = shape;
    this.#tables = tablesOf(shape).map((name, index) => ({
      name,
      lastInserted: index * IDS_PER_TABLE,
      lastDeleted: index * IDS_PER_TABLE,
    }));
  }

  /** Scripts of whole transactions that change `rows` rows in all. The first goes to the first table. */
  *scripts(rows: number): Generator<string> {
    let script = '';
    for (let left = rows; left > 0; ) {
      const size = Math.min(left, 1 + this.#below(this.#shape.maxTransactionRows));
      script += this.#transaction(
        size,
        left < rows && this.#tables.length > 1 ? this.#below(this.#tables.length) : 0,
      );
      left -= size;
      if (script.length < SCRIPT_CHARACTERS && left > 0) continue;
      yield script;
      script = '';
    }
  }

  /** One statement that inserts the first `rows` rows. */
  insertSql(rows: number): string {
    return `INSERT INTO ${TABLE} VALUES ${Array.from({ length: rows }, (_, index) => this.#row(index + 1))}`;
  }

  #transaction(size: number, tableIndex: number): string {
    const { counts } = this;
    const table = this.#tables[tableIndex];
    const live = table.lastInserted - table.lastDeleted;
    const draws = Array.from({ length: size }, () => this.#below(100));
    const updates = Math.min(live, draws.filter((draw) => draw < 35).length);
    const deletes = Math.min(live, draws.filter((draw) => draw >= 85).length);
    const inserts = size - updates - deletes;
    const ids = (after: number, length: number): string => `id BETWEEN ${after + 1} AND ${after + length}`;

    const statements = ['BEGIN'];
    if (inserts > 0) {
      const rows = Array.from({ length: inserts }, (_, index) => this.#row(table.lastInserted + 1 + index));
      statements.push(`INSERT INTO ${table.name} VALUES ${rows.join(',')}`);
    }
    if (updates > 0) {
      const changes = `quantity = quantity + 1, status = '${this.#pick(STATUSES)}', updated_at = '${this.#now()}'`;
      const after = table.lastDeleted + this.#below(live - updates + 1);
      statements.push(`UPDATE ${table.name} SET ${changes} WHERE ${ids(after, updates)}`);
    }
    if (deletes > 0) statements.push(`DELETE FROM ${table.name} WHERE ${ids(table.lastDeleted, deletes)}`);
    table.lastInserted += inserts;
    table.lastDeleted += deletes;
    counts.insert += inserts;
    counts.update += updates;
    counts.delete += deletes;
    return `${statements.join(';')};COMMIT;`;
  }

  #row(id: number): string {
    const customer = 1 + this.#below(500_000);
    const amount = (this.#below(500_000) / 100).toFixed(2);
    const { noteWords, extraColumns } = this.#shape;
    const wordCount = noteWords ? noteWords - this.#below(noteWords / 2) : this.#below(20);
    const words = Array.from({ length: wordCount }, () => this.#pick(this.#shape.words));
    const extras = Array.from({ length: extraColumns }, (_, index) =>
      index % 2 ? `,'${this.#pick(STATUSES)}'` : `,${this.#below(100_000)}`,
    );
    const note = words.length > 1 ? `'${words.join(' ')}'` : 'NULL';
    const contact = `'customer${customer}@example.com','${this.#pick(CITIES)}'`;
    const now = this.#now();
    return `(${id},${customer},${1 + this.#below(9)},${amount},'new',${contact},${note},'${now}','${now}'${extras.join('')})`;
  }

  #now(): string {
    this.#clockMs += this.#below(2000);
    return `${new Date(this.#clockMs).toISOString().slice(0, -1).replace('T', ' ')}${100 + this.#below(900)}`;
  }

  #pick(choices: string[]): string {
    return choices[this.#below(choices.length)];
  }

  /** A linear congruential generator, since Math.random takes no seed. */
  #below(limit: number): number {
    this.#seed = (Math.imul(this.#seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.#seed / 2 ** 32) * limit);
  }
}
