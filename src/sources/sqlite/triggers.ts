// REPLACE deletes rows without firing delete triggers. So a BEFORE trigger sets aside the rows that
// the new one conflicts with, and the AFTER trigger logs a delete for those that have gone.
import { DELETE, INSERT, UPDATE } from '../../change/batch.js';
import type { KeyTerm, Shape } from './catalog.js';
import { quoteName, quoteText } from './connection.js';
import { BEFORE_IMAGE, CONFLICTS, LOG, NOW_MS, valueColumns } from './log.js';

export const TRIGGER_PREFIX = '_trailgate_';

const EVENTS = [
  'BEFORE INSERT',
  'BEFORE UPDATE',
  'BEFORE DELETE',
  'AFTER INSERT',
  'AFTER UPDATE',
  'AFTER DELETE',
] as const;

export function insertIntoLog(shape: Shape): string {
  return `INSERT INTO ${LOG} (shape, operation, time_ms, ${valueColumns(shape.columns.length)})`;
}

class TriggerSql {
  readonly #id: number;
  readonly #shape: Shape;
  readonly #names: string[];
  /** What the table is called in a query, where it must not hide NEW or OLD. */
  readonly #alias: string;
  readonly #from: string;

  constructor(id: number, shape: Shape) {
    this.#id = id;
    this.#shape = shape;
    this.#names = shape.columns.map((column) => quoteName(column.name));
    this.#alias = quoteName(/^(?:new|old)$/i.test(shape.name) ? 'captured' : shape.name);
    this.#from = `${quoteName(shape.name)} AS ${this.#alias}`;
  }

  bodies(): Record<(typeof EVENTS)[number], string[]> {
    const conflicts = this.#conflictConditions();
    const others = conflicts.map((each) => `${each} AND NOT (${this.#sameRow(this.#alias, 'OLD')})`);
    const hasOthers = others.map((each) => `EXISTS (SELECT 1 FROM ${this.#from} WHERE ${each})`).join(' OR ');
    const isOld = `${this.#sameRow(CONFLICTS, 'OLD')} AND ${this.#holds('OLD')}`;
    // While a row that was set aside is itself updated, its shape is negative: it has not gone, only moved.
    const mark = `UPDATE ${CONFLICTS} SET shape = -shape WHERE shape = ${this.#id} AND ${isOld}`;
    const follow = `UPDATE ${CONFLICTS} SET (shape, row_id, ${valueColumns(this.#names.length)})
      = (SELECT ${this.#id}, ${this.#shape.rowid ?? 'NULL'}, ${this.#names} FROM ${this.#from} WHERE ${this.#sameRow(this.#alias, 'NEW')})
      WHERE shape = -${this.#id} AND ${isOld}`;
    return {
      'BEFORE INSERT': [this.#forget('1'), ...conflicts.map((each) => this.#setAside(each))],
      'BEFORE UPDATE': [
        // SQLite computes a generated column of NEW from only those columns that the trigger names.
        `SELECT ${this.#valuesOf('NEW')} LIMIT 0`,
        // A foreign key's action can update this table in the middle of a REPLACE, whose rows have to stay.
        this.#forget(`time_ms <> ${NOW_MS} OR ${hasOthers}`),
        mark,
        ...others.map((each) => this.#setAside(each)),
      ],
      'BEFORE DELETE': [this.#forget(isOld)],
      'AFTER INSERT': [...this.#logReplaced(), this.#log(INSERT, 'NEW')],
      'AFTER UPDATE': [
        ...this.#logReplaced(),
        follow,
        this.#log(BEFORE_IMAGE, 'OLD'),
        this.#log(UPDATE, 'NEW'),
        ...this.#logOwnCascadeLast(),
      ],
      'AFTER DELETE': [this.#log(DELETE, 'OLD')],
    };
  }

  #valuesOf(row: string): string {
    return this.#names.map((name) => `${row}.${name}`).join();
  }

  #log(operation: number, row: string): string {
    return `${insertIntoLog(this.#shape)} VALUES (${this.#id}, ${operation}, ${NOW_MS}, ${this.#valuesOf(row)})`;
  }

  /** A row that refers to itself is updated again by its foreign key, and that gets logged first. */
  #logOwnCascadeLast(): string[] {
    const columns = this.#shape.selfReferences.map(quoteName);
    if (columns.length === 0) return [];
    const differs = columns.map((name) => `${this.#alias}.${name} IS NOT NEW.${name}`).join(' OR ');
    const cascaded = `FROM ${this.#from} WHERE ${this.#sameRow(this.#alias, 'NEW')} AND (${differs})`;
    const early = `(SELECT (SELECT seq FROM ${LOG} WHERE shape = ${this.#id} AND operation = ${BEFORE_IMAGE}
      AND ${this.#holds('NEW')} ORDER BY seq DESC LIMIT 1) ${cascaded})`;
    const log = `${insertIntoLog(this.#shape)} SELECT ${this.#id}`;
    return [
      `DELETE FROM ${LOG} WHERE seq IN (${early}, ${early} + 1)`,
      `${log}, ${BEFORE_IMAGE}, ${NOW_MS}, ${this.#valuesOf('NEW')} ${cascaded}`,
      `${log}, ${UPDATE}, ${NOW_MS}, ${this.#names} ${cascaded}`,
    ];
  }

  /** Whether an entry of the log, or a row that was set aside, has the values of `row`. */
  #holds(row: string): string {
    return `(${valueColumns(this.#names.length)}) IS (${this.#valuesOf(row)})`;
  }

  #forget(condition: string): string {
    return `DELETE FROM ${CONFLICTS} WHERE abs(shape) = ${this.#id} AND (${condition})`;
  }

  #setAside(condition: string): string {
    return `INSERT INTO ${CONFLICTS} (shape, time_ms, row_id, ${valueColumns(this.#names.length)})
      SELECT ${this.#id}, ${NOW_MS}, ${this.#shape.rowid ?? 'NULL'}, ${this.#names} FROM ${this.#from} WHERE ${condition}`;
  }

  #logReplaced(): string[] {
    const gone = `${this.#sameRow(CONFLICTS, 'NEW')}
      OR NOT EXISTS (SELECT 1 FROM ${this.#from} WHERE ${this.#sameRow(this.#alias, CONFLICTS)})`;
    return [
      `${insertIntoLog(this.#shape)} SELECT shape, ${DELETE}, time_ms, ${valueColumns(this.#names.length)}
        FROM ${CONFLICTS} WHERE shape = ${this.#id} AND (${gone})`,
      this.#forget(`shape > 0 AND (${gone})`),
    ];
  }

  #sameRow(a: string, b: string): string {
    const { rowid, uniqueKeys } = this.#shape;
    if (rowid) return [a, b].map((row) => `${row}.${row === CONFLICTS ? 'row_id' : rowid}`).join(' = ');
    const equal = ({ term, collation }: KeyTerm): string => {
      const sides = [a, b].map(
        (row) => `${row}.${row === CONFLICTS ? `v${term}` : this.#names[term as number]}`,
      );
      return `${sides.join(' = ')} COLLATE ${quoteName(collation)}`;
    };
    return uniqueKeys[0].terms.map(equal).join(' AND ');
  }

  /**
   * They may match more rows than conflict, but never fewer, and no row twice. Each needs a query of its
   * own: SQLite uses no index for an OR of terms that have a COLLATE.
   */
  #conflictConditions(): string[] {
    const { rowid, uniqueKeys, columns, defaults } = this.#shape;
    // REPLACE also turns a NULL in a NOT NULL column into the default.
    const incoming = this.#names.map((name, index) =>
      columns[index].nullable || defaults[index] === null
        ? `NEW.${name}`
        : `coalesce(NEW.${name}, ${defaultSql(defaults[index])})`,
    );
    const newRow = `(SELECT ${incoming.map((value, index) => `${value} AS ${this.#names[index]}`)})`;
    const equal = ({ term, collation }: KeyTerm): string => {
      const [stored, value] =
        typeof term === 'number'
          ? [this.#names[term], incoming[term]]
          : [`(${term})`, `(SELECT ${term} FROM ${newRow})`];
      return `${stored} = ${value} COLLATE ${quoteName(collation)}`;
    };
    const conditions = uniqueKeys.map(
      ({ terms, where }) => `(${[...terms.map(equal), ...(where ? [`(${where})`] : [])].join(' AND ')})`,
    );
    if (rowid) conditions.unshift(this.#sameRow(this.#alias, 'NEW'));
    return conditions.map((condition, index) =>
      index === 0
        ? condition
        : `${condition} AND NOT coalesce(${conditions.slice(0, index).join(' OR ')}, 0)`,
    );
  }
}

/** A default as an expression. In a column's definition, a bare or double-quoted word is a string. */
export function defaultSql(written: string | null): string {
  if (written === null) return 'NULL';
  const quoted = /^"((?:[^"]|"")*)"$/s.exec(written)?.[1].replaceAll('""', '"');
  const word = /^(?!(?:NULL|TRUE|FALSE|CURRENT_(?:DATE|TIME|TIMESTAMP))$)[\p{L}_][\p{L}\w$]*$/iu.exec(
    written,
  )?.[0];
  const text = quoted ?? word;
  return text === undefined ? `(${written}\n)` : quoteText(text);
}

export function triggerNames(id: number): string[] {
  return EVENTS.map((event) => `${TRIGGER_PREFIX}${id}_${event.toLowerCase().replace(' ', '_')}`);
}

export function createTriggersSql(id: number, shape: Shape): string {
  const names = triggerNames(id);
  const bodies = new TriggerSql(id, shape).bodies();
  const create = (event: (typeof EVENTS)[number], index: number): string =>
    `CREATE TRIGGER ${names[index]} ${event} ON ${quoteName(shape.name)} BEGIN\n  ${bodies[event].join(';\n  ')};\nEND;`;
  return EVENTS.map(create).join('\n');
}
