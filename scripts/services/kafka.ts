import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'dot-properties';
import { installJars } from './installers.js';
import { logsAnother } from './log-watch.js';
import { freePort, LOOPBACK } from './ports.js';
import { java, QUICK_START, run } from './run.js';
import { logPathIn, type ServerKind } from './server-kind.js';

export const KAFKA_VERSION = '4.4.0';
export const JAVA_LOGGER = 'org.slf4j:slf4j-simple:1.7.36';

const QUICK_JVM = ['-Xmx768m', ...QUICK_START, '-XX:-UsePerfData'];
const QUIET_LOG = [
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
  '-Dorg.slf4j.simpleLogger.showDateTime=true',
  '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
];

const SINGLE_BROKER = {
  'process.roles': 'broker,controller',
  'node.id': 1,
  'controller.listener.names': 'CONTROLLER',
  'offsets.topic.replication.factor': 1,
  'offsets.topic.num.partitions': 1,
  'transaction.state.log.replication.factor': 1,
  'transaction.state.log.min.isr': 1,
  'transaction.state.log.num.partitions': 1,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 1000,
  'group.initial.rebalance.delay.ms': 0,
  'log.cleaner.dedupe.buffer.size': 16 * 1024 * 1024,
  // A killed broker can register again only once its old session has run out.
  'broker.heartbeat.interval.ms': 500,
  'broker.session.timeout.ms': 6000,
};

export function writeProperties(path: string, properties: Record<string, string | number>): void {
  const pairs = Object.entries(properties).map(([name, value]) => [name, `${value}`]);
  writeFileSync(path, stringify(pairs, { lineWidth: null }));
}

export const kafka: ServerKind = {
  async prepare(dir, port, { version = KAFKA_VERSION, settings, args = [], formatArgs = [] }) {
    const release = /^\d+\.\d+$/.test(version) ? `${version}.0` : version;
    const jars = await installJars(`kafka-${release}`, [
      `org.apache.kafka:kafka_2.13:${release}`,
      JAVA_LOGGER,
    ]);
    const url = `${LOOPBACK}:${port}`;
    const all = {
      ...SINGLE_BROKER,
      'log.dirs': join(dir, 'data'),
      'controller.quorum.voters': `1@${LOOPBACK}:${await freePort()}`,
      listeners: `PLAINTEXT://${url}`,
      ...settings,
    };
    const voters = all['controller.quorum.voters'];
    const [, controller] = voters.split(',')[all['node.id'] - 1].split('@');
    // A test that names its own listeners need know neither port: `SASL_SSL://{address}`.
    const listeners = `${all.listeners.replace('{address}', url)},CONTROLLER://${controller}`;
    const file = join(dir, 'server.properties');
    writeProperties(file, { ...all, listeners });

    const jvm = [...QUICK_JVM, ...QUIET_LOG, ...args, '-cp', join(jars, '*')];
    // The nodes of a cluster have the same voters, and so get the same id.
    const clusterId = `--cluster-id=${createHash('sha256').update(voters).digest().toString('base64url', 0, 16)}`;
    await run(java, [
      ...jvm,
      'kafka.tools.StorageTool',
      'format',
      clusterId,
      '--config',
      file,
      ...formatArgs,
    ]);
    return {
      url,
      command: { program: java, args: [...jvm, 'kafka.Kafka', file] },
      isReady: logsAnother(logPathIn(dir), 'Kafka Server started'),
    };
  },
};
