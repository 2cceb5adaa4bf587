import { existsSync } from 'node:fs';
import { isMysql } from '../../change/quoting.js';
import { qualifiedName } from '../../change/table.js';
import type { ApplySettings, DatabaseLogin } from '../../params/config.js';
import type { TargetInspection, TargetSurvey } from '../target.js';
import { CheckpointTable } from './checkpoint-table.js';
import { asTargetFault, type Database, openDatabase } from './database.js';

/** Whether the server takes writes, and whether its commits survive a power cut. */
async function stateOf(database: Database): Promise<{ writes?: unknown; syncs?: unknown }> {
  if (database.engine === 'sqlite') return { writes: 'yes', syncs: 'yes' };
  const [writes, syncs] = isMysql(database.engine)
    ? ['NOT @@read_only', '@@innodb_flush_log_at_trx_commit = 1']
    : ["current_setting('transaction_read_only') = 'off'", "current_setting('fsync') = 'on'"];
  const answer = (condition: string): string => `CASE WHEN ${condition} THEN 'yes' ELSE '' END`;
  return (await database.query(`SELECT ${answer(writes)} AS writes, ${answer(syncs)} AS syncs`))[0];
}

export async function inspectDatabase(
  login: DatabaseLogin,
  { checkpointTable, firesTriggers }: ApplySettings,
  { writerId, findings, signal }: TargetInspection,
): Promise<TargetSurvey> {
  if (login.engine === 'sqlite' && !existsSync(login.file)) {
    findings.report('INFO', `${login.file} will be created.`);
    return {};
  }
  const database = await openDatabase(login, { signal, firesTriggers, onlyReads: true });
  try {
    const { writes, syncs } = await stateOf(database);
    if (!writes) {
      findings.add(isMysql(database.engine) ? 'WARNING' : 'ERROR', {
        code: 'TARGET_READ_ONLY',
        message: 'The target is read-only.',
        remedy: 'Point TARGETDB at a server that lets its user write.',
      });
    }
    if (!syncs) {
      findings.add('WARNING', {
        code: 'TARGET_NOT_DURABLE',
        message: 'A power cut can take commits from the target, after their trail files are purged.',
        remedy: isMysql(database.engine) ? 'Set innodb_flush_log_at_trx_commit = 1.' : 'Set fsync = on.',
      });
    }
    if (!firesTriggers && !database.suppresses.foreignKeys) {
      findings.add('WARNING', {
        code: 'TARGET_SIDE_EFFECT',
        message:
          "The user cannot turn the target's triggers and foreign keys off, so tables that have them may stop the group.",
        remedy: 'Run GRANT SET ON PARAMETER session_replication_role TO the TARGETDB user.',
      });
    }
    const checkpoints = new CheckpointTable(database, checkpointTable);
    if (await checkpoints.exists()) return { position: (await checkpoints.rows(writerId))[0]?.position };
    findings.report(
      'INFO',
      `The checkpoint table ${qualifiedName(checkpoints.name)} will be created, so the user needs that right there.`,
    );
    return {};
  } catch (error) {
    throw asTargetFault(error);
  } finally {
    database.close();
  }
}
