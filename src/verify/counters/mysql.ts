import { quoteName, quoteTable, quoteText } from '../../change/quoting.js';
import type { TableName } from '../../change/table.js';
import { runDdl } from '../../targets/sql/schema/ddl-runner.js';
import type { SqlSession } from '../../targets/sql/schema/session.js';
import type { TargetColumn, TargetTable } from '../../targets/sql/schema/target-table.js';
import type { Counter } from './counters.js';

export async function mysqlCounters(session: SqlSession, name: TableName): Promise<Counter[]> {
  const { engine } = session;
  const table = quoteTable(engine, name);
  const [automatic] = await session.query(`SHOW COLUMNS FROM ${table} WHERE Extra LIKE '%auto_increment%'`);
  if (!automatic) return [];
  const column = String(automatic.Field);
  // Otherwise MySQL answers from statistics that may be a day old.
  if (engine === 'mysql') await session.query('/*!80003 SET information_schema_stats_expiry = 0 */');
  const [{ value }] = await session.query(
    `SELECT AUTO_INCREMENT AS value FROM information_schema.TABLES
     WHERE TABLE_SCHEMA = ${quoteText(engine, name.schema)} AND TABLE_NAME = ${quoteText(engine, name.name)}`,
  );
  return [
    {
      column,
      next: async () => BigInt(String(value || 1)),
      step: 1n,
      isPlain: true,
      async afterRows() {
        const [{ last }] = await session.query(
          `SELECT COALESCE(MAX(${quoteName(engine, column)}), 0) AS last FROM ${table}`,
        );
        return BigInt(String(last).replace(/\..*/, '')) + 1n;
      },
      async moveTo(next) {
        await session.query(`ALTER TABLE ${table} AUTO_INCREMENT = ${next}`);
        return next;
      },
    },
  ];
}

/** AUTO_INCREMENT counts up, in one column of a table, which must lead an index. */
export async function addMysqlCounter(
  session: SqlSession,
  { catalog, source, sql: table }: TargetTable,
  { name, sql: column, nativeType, baseType, cell }: TargetColumn,
  model: Counter,
): Promise<void> {
  if (model.step < 0n || !baseType.endsWith('int')) return;
  if ((await mysqlCounters(session, catalog)).length > 0) return;
  // The server would put numbers in the place of NULLs. `runDdl` keeps it from doing so to a 0.
  if (source.columns[cell].nullable) return;
  if ((await session.query(`SELECT 1 FROM ${table} WHERE ${column} IS NULL LIMIT 1`)).length > 0) return;
  const index = catalog.primaryKey[0] === name ? '' : `, ADD INDEX (${column})`;
  await runDdl(session, [
    `ALTER TABLE ${table} MODIFY ${column} ${nativeType} NOT NULL AUTO_INCREMENT${index}`,
  ]);
}
