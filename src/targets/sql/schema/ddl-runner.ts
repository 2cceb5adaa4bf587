import { createHash } from 'node:crypto';
import { Fault, PassingFault } from '../../../change/fault.js';
import { isMysql } from '../../../change/quoting.js';
import type { Report } from '../../../change/report.js';
import { qualifiedName, type TableName } from '../../../change/table.js';
import { queryTexts, type SqlSession } from './session.js';

/** "trailgat" in ASCII. */
const POSTGRES_LOCK = 0x7472_6169_6c67_6174n;
const MYSQL_LOCK_SECONDS = 20;

/** Keeps other replicats from changing the same table. SQLite has one writer anyway. */
export async function withDdlLock<T>(
  session: SqlSession,
  table: TableName,
  work: () => Promise<T>,
): Promise<T> {
  // It lasts until the commit, since only then do others see the change.
  if (session.engine === 'postgres') await session.query(`SELECT pg_advisory_xact_lock(${POSTGRES_LOCK})`);
  if (!isMysql(session.engine)) return work();
  const name = `'trailgate ${createHash('sha1').update(qualifiedName(table).toLowerCase()).digest('hex')}'`;
  const [{ granted }] = await queryTexts(
    session,
    `SELECT GET_LOCK(${name}, ${MYSQL_LOCK_SECONDS}) AS granted`,
  );
  if (granted !== '1') {
    throw new PassingFault(
      'SCHEMA_BUSY',
      `Another replicat is changing ${qualifiedName(table)}.`,
      'Wait for it to finish.',
    );
  }
  // A lost connection has given the lock up by itself.
  return work().finally(() => session.query(`DO RELEASE_LOCK(${name})`).catch(() => {}));
}

export async function runDdl(
  session: SqlSession,
  statements: readonly string[],
  report?: Report,
): Promise<void> {
  // In strict mode, an ALTER that would cut a value fails.
  if (isMysql(session.engine) && statements.length > 0)
    await session.query(
      "SET sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00'",
    );
  for (const sql of statements) {
    const text = sql.replace(/\s+/g, ' ');
    await session.query(sql).catch((error: Error) => {
      if (error instanceof PassingFault) throw error;
      // A server quotes the value that it could not convert.
      const cause = / (TYPE|MODIFY) /.test(sql) ? error.message.replace(/["'].*["']/s, '...') : error.message;
      throw new Fault(
        'SCHEMA_CHANGE_FAILED',
        `The target refused ${text.length > 500 ? `${text.slice(0, 500)}...` : text}: ${cause}`,
        'Grant the right to the TARGETDB user, or make the change by hand. Then start the group again.',
        { cause: error },
      );
    });
    report?.('INFO', `On the target: ${text}`);
  }
}
