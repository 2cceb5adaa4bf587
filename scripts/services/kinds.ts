import { cassandra } from './cassandra.js';
import { hdfs } from './hdfs.js';
import { hive } from './hive.js';
import { kafka } from './kafka.js';
import { mariadb, mysql } from './mysql.js';
import { opensearch } from './opensearch.js';
import { postgres } from './postgres.js';
import { s3 } from './s3.js';
import type { ServerKind } from './server-kind.js';

export const KINDS: Record<string, ServerKind> = {
  mysql,
  mariadb,
  postgres,
  kafka,
  hdfs,
  hive,
  s3,
  opensearch,
  cassandra,
};

/** Reads `kind` or `kind@version`. */
export function parseServerName(name: string): { kind: Required<ServerKind>; version: string | undefined } {
  const [, kind = '', version] = /^([a-z][a-z\d]*)(?:@(\d[\d.]*))?$/.exec(name) ?? [];
  if (!Object.hasOwn(KINDS, kind)) {
    throw new Error(`Unknown server "${name}". Use ${Object.keys(KINDS).join(', ')}, or one with @VERSION.`);
  }
  return { kind: { stopSignal: 'SIGTERM', discardSignal: 'SIGKILL', ...KINDS[kind] }, version };
}
