import { digestOf, keyOf } from './checker.js';
import { literal, TYPES } from './values.js';

const KEYS_PER_TABLE = 400;
const KEY_SHAPES = [{ id: 'bigint' }, { id: 'varchar' }, { id: 'int', part: 'varchar' }, {}];

/**
 * One table of random columns, and what it must hold. Every write gives its row a higher `stamp`.
 * A `steady` table meets no DDL that makes the extract load it again, so each of its changes is known.
 */
export class TableModel {
  rows = new Map();
  /** For each key, its changes in order. */
  history = new Map();
  /** The new name of each column that was renamed; nothing for one that was dropped. */
  successors = new Map();
  #stamps = 0;
  #columnsMade = 0;
  #steadyKinds;

  constructor(name, dialect, random, isSteady) {
    Object.assign(this, { name, dialect, random, isSteady });
    // To a PostgreSQL extract that is behind, a column change and a truncate together look like a rewrite.
    const apart = name.endsWith('1') ? ['add', 'widen'] : ['truncate'];
    this.#steadyKinds = dialect === 'postgres' ? apart : ['add', 'widen', 'truncate'];
    const shape = random.pick(KEY_SHAPES);
    this.isKeyless = Object.keys(shape).length === 0;
    this.key = this.isKeyless ? ['id'] : Object.keys(shape);
    this.columns = { id: 'int', ...shape, stamp: 'bigint' };
    for (let count = 1 + random.below(8); count > 0; count--) Object.assign(this.columns, this.#newColumn());
  }

  creation() {
    const { name, dialect } = this;
    const columns = Object.entries(this.columns).map(([column, type]) => `${column} ${TYPES[type][dialect]}`);
    const key = this.isKeyless ? '' : `, PRIMARY KEY (${this.key})`;
    const needsOldRows = dialect === 'postgres' && (this.isSteady || this.isKeyless);
    const create = `CREATE TABLE ${name} (${columns}${key})`;
    return needsOldRows ? `${create}; ALTER TABLE ${name} REPLICA IDENTITY FULL` : create;
  }

  /** One random statement, and the changes that it makes. `pending` has those of the open transaction. */
  plan(pending) {
    const { random, name } = this;
    const rowAt = (row) =>
      pending.has(keyOf(this, row)) ? pending.get(keyOf(this, row)) : this.rows.get(keyOf(this, row));
    const key = this.#someKey();
    const old = rowAt(key);
    const stamp = `${++this.#stamps}`;
    if (!old) {
      const row = { ...this.#values(this.#plainColumns()), ...key, stamp };
      const values = Object.keys(row).map((column) => this.#literal(column, row));
      return { sql: `INSERT INTO ${name} (${Object.keys(row)}) VALUES (${values})`, changes: [['I', row]] };
    }
    const where = this.#assignments(key).join(' AND ');
    if (random.below(4) === 0) return { sql: `DELETE FROM ${name} WHERE ${where}`, changes: [['D', old]] };
    const otherKey = this.#someKey();
    const moves = random.below(8) === 0 && !rowAt(otherKey);
    const set = {
      ...this.#values(this.#plainColumns().filter(() => random.below(3) === 0)),
      ...(moves && otherKey),
      stamp,
    };
    const row = { ...old, ...set };
    const changes = moves
      ? [
          ['D', old],
          ['I', row],
        ]
      : [['U', row]];
    return { sql: `UPDATE ${name} SET ${this.#assignments(set)} WHERE ${where}`, changes };
  }

  commit(changes) {
    for (const [operation, row] of changes) {
      const key = keyOf(this, row);
      if (operation === 'D') this.rows.delete(key);
      else this.rows.set(key, row);
      this.#record(key, operation === 'D' ? 'D' : `${operation} ${digestOf(row)}`);
    }
  }

  /** A random schema change. The model has it at once, so it must not fail. */
  alteration() {
    const { random, name, dialect } = this;
    const kind = random.pick(
      this.isSteady ? this.#steadyKinds : ['add', 'default', 'rename', 'drop', 'truncate'],
    );
    const column = random.pick(this.#plainColumns());
    if (kind === 'truncate') {
      for (const key of this.rows.keys()) this.#record(key, 'T');
      this.rows.clear();
      return `TRUNCATE TABLE ${name}`;
    }
    if (kind === 'widen') {
      if (this.columns[column] !== 'varchar') return undefined;
      return `ALTER TABLE ${name} ${dialect === 'mysql' ? `MODIFY ${column}` : `ALTER ${column} TYPE`} VARCHAR(200)`;
    }
    if (kind === 'drop' || kind === 'rename') return this.#dropOrRename(column, kind === 'rename');
    if (this.#plainColumns().length > 14) return undefined;
    const [[added, type]] = Object.entries(this.#newColumn(kind === 'default' ? 'int' : undefined));
    this.columns[added] = type;
    if (kind === 'default') for (const row of this.rows.values()) row[added] = '7';
    return `ALTER TABLE ${name} ADD COLUMN ${added} ${TYPES[type][dialect]}${kind === 'default' ? ' DEFAULT 7' : ''}`;
  }

  #dropOrRename(column, isRename) {
    if (this.#plainColumns().length < 2) return undefined;
    const [[renamed, type]] = Object.entries(this.#newColumn(this.columns[column]));
    if (isRename) this.columns[renamed] = type;
    delete this.columns[column];
    this.successors.set(column, isRename ? renamed : undefined);
    for (const row of this.rows.values()) {
      if (isRename) row[renamed] = row[column] ?? null;
      delete row[column];
    }
    return `ALTER TABLE ${this.name} ${isRename ? `RENAME COLUMN ${column} TO ${renamed}` : `DROP COLUMN ${column}`}`;
  }

  #record(key, change) {
    if (!this.isSteady) return;
    if (!this.history.has(key)) this.history.set(key, []);
    this.history.get(key).push(change);
  }

  #newColumn(type = this.random.pick(Object.keys(TYPES))) {
    return { [`c${++this.#columnsMade}`]: type };
  }

  #plainColumns() {
    return Object.keys(this.columns).filter((column) => /^c\d/.test(column));
  }

  #someKey() {
    const number = this.random.below(KEYS_PER_TABLE);
    if (this.key.length === 2) return { id: `${number % 20}`, part: `é_${Math.floor(number / 20)}` };
    return { id: this.columns.id === 'varchar' ? `k'${number}` : `${number}` };
  }

  #values(columns) {
    const { random } = this;
    return Object.fromEntries(
      columns.map((column) => [
        column,
        random.below(6) === 0 ? null : TYPES[this.columns[column]].make(random),
      ]),
    );
  }

  #literal(column, row) {
    return literal(this.dialect, this.columns[column], row[column]);
  }

  #assignments(row) {
    return Object.keys(row).map((column) => `${column} = ${this.#literal(column, row)}`);
  }
}
