import { Fault } from '../../change/fault.js';
import { quoteName } from '../../change/quoting.js';
import { qualifiedName, type Table } from '../../change/table.js';
import type { Begin, NamePattern, PollRule } from '../../params/config.js';
import { matchesName } from '../../params/name-pattern.js';
import { BulkStrategy } from './bulk.js';
import type { Dialect } from './dialect.js';
import { IncrementingStrategy } from './incrementing.js';
import type { Strategy } from './scan.js';
import { TimestampStrategy } from './timestamp.js';

/** How one definition of a table is polled. */
export interface Plan {
  readonly strategy: Strategy;
  /** The mode and the columns that the stored state goes by. */
  readonly basis: string;
  /** The SQL of the cursor, if a row can lack a value for it. */
  readonly nullableCursor?: string;
}

function unfit(table: Table, problem: string, remedy: string): Fault {
  return new Fault('POLLING_COLUMN', `${qualifiedName(table)} ${problem}.`, remedy);
}

function indexOf(table: Table, column: NamePattern): number {
  const index = table.columns.findIndex(({ name }) => matchesName(column, name));
  if (index >= 0) return index;
  throw unfit(
    table,
    `has no column ${column.text} to poll by`,
    'Name another column, or leave the table out.',
  );
}

function incrementingIndex(dialect: Dialect, table: Table, column: NamePattern | undefined): number {
  if (!column && table.key.length !== 1)
    throw unfit(table, 'has no primary key of one column', 'Name the incrementing column.');
  const index = column ? indexOf(table, column) : table.key[0];
  const { name, type, scale, nativeType } = table.columns[index];
  if (type === 'integer' || (type === 'decimal' && !scale) || (!dialect.enforcesTypes && nativeType === ''))
    return index;
  throw unfit(table, `cannot be polled by ${name}, which is no whole number`, 'Name an integer column.');
}

export function planPolling(dialect: Dialect, table: Table, rule: PollRule, begin: Begin): Plan {
  const { mode } = rule;
  const { columns } = table;
  if (mode === 'bulk') return { strategy: new BulkStrategy(), basis: mode };
  const id = mode === 'timestamp' ? undefined : incrementingIndex(dialect, table, rule.incrementing);
  const idSql = id === undefined ? undefined : quoteName(dialect.engine, columns[id].name);
  if (mode === 'incrementing') {
    const { name, nullable } = columns[id as number];
    return {
      strategy: new IncrementingStrategy(idSql as string),
      basis: `incrementing ${name}`,
      nullableCursor: nullable ? idSql : undefined,
    };
  }
  const stamps = rule.timestamps.map((column) => columns[indexOf(table, column)]);
  const parts = stamps.map((column) => {
    const sql = dialect.timestampOf(column);
    if (sql) return sql;
    throw unfit(
      table,
      `cannot be polled by ${column.name}, which is no timestamp`,
      'Name a timestamp column.',
    );
  });
  const cursor = parts.length > 1 ? `COALESCE(${parts})` : parts[0];
  const hasKey = table.key.length > 0;
  const strategy = new TimestampStrategy({
    cursor,
    tieBreaker: idSql,
    isZoned: stamps.every(({ type }) => type === 'timestamptz'),
    key: hasKey || id === undefined ? table.key : [id],
    isKeyUnique: hasKey,
    beginMs: begin.kind === 'time' ? begin.timeMs : undefined,
  });
  const mayLack = !dialect.enforcesTypes || stamps.every(({ nullable }) => nullable);
  return {
    strategy,
    basis: `${mode} ${stamps.map(({ name }) => name)}`,
    nullableCursor: mayLack ? cursor : undefined,
  };
}
