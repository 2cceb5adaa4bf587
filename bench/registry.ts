import type { Scenario } from './scenario.js';
import { cassandra } from './scenarios/cassandra.js';
import { commands } from './scenarios/commands.js';
import { files, parquet } from './scenarios/files.js';
import { formats } from './scenarios/formats.js';
import { idle } from './scenarios/idle.js';
import { latency } from './scenarios/latency.js';
import { mapping } from './scenarios/mapping.js';
import { memory } from './scenarios/memory.js';
import { mysqlKafka, startSource as startMysql } from './scenarios/mysql-kafka.js';
import { mysqlMysql } from './scenarios/mysql-mysql.js';
import { postgresKafka, startSource as startPostgres } from './scenarios/postgres-kafka.js';
import { postgresPostgres } from './scenarios/postgres-postgres.js';
import { pump } from './scenarios/pump.js';
import { search } from './scenarios/search.js';
import { shapes } from './scenarios/shapes.js';
import { snapshotScenario } from './scenarios/snapshot.js';
import { sources } from './scenarios/sources.js';

/** These take a backlog of any shape. */
export const SHAPED_SCENARIOS: Record<string, Scenario> = {
  'mysql-kafka': mysqlKafka,
  'postgres-kafka': postgresKafka,
  'mysql-mysql': mysqlMysql,
  'postgres-postgres': postgresPostgres,
  memory,
  formats,
  files,
  parquet,
};

export const SCENARIOS: Record<string, Scenario> = {
  ...SHAPED_SCENARIOS,
  shapes,
  latency,
  'mysql-snapshot': snapshotScenario(startMysql),
  'postgres-snapshot': snapshotScenario(startPostgres),
  mapping,
  sources,
  pump,
  idle,
  commands,
  search,
  cassandra,
};
