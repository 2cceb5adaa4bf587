import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installConda, installJars } from './installers.js';
import { logsAnother } from './log-watch.js';
import { freePort, LOOPBACK } from './ports.js';
import { QUICK_START } from './run.js';
import { logPathIn, type ServerKind } from './server-kind.js';

export const CASSANDRA_VERSION = '5.0.9';

const QUICK_JVM = ['-Xmx768m', ...QUICK_START];
const INTERNALS = [
  ...['java.io', 'java.lang', 'java.lang.module', 'java.lang.reflect', 'java.nio', 'java.util', 'sun.nio.ch'],
  ...['java.util.concurrent', 'java.util.concurrent.atomic', 'java.math', 'java.net'],
  ...['loader', 'math', 'misc', 'module', 'ref', 'reflect', 'util.jar'].map((name) => `jdk.internal.${name}`),
].map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);
const LOG = `<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender">
<encoder><pattern>%d %level %msg%n</pattern></encoder></appender>
<logger name="org.apache.cassandra.service.CassandraDaemon" level="INFO"/>
<root level="WARN"><appender-ref ref="out"/></root></configuration>`;

/** `args` take the place of the JVM flags that favour a quick start. */
export const cassandra: ServerKind = {
  async prepare(dir, port, { version = CASSANDRA_VERSION, settings, args = QUICK_JVM }) {
    // It runs on no Java after 17.
    const jdk = await installConda('openjdk-17', ['openjdk=17']);
    const jars = await installJars(`cassandra-${version}`, [`org.apache.cassandra:cassandra-all:${version}`]);
    const storagePort = await freePort();
    const all = {
      num_tokens: 1,
      partitioner: 'org.apache.cassandra.dht.Murmur3Partitioner',
      endpoint_snitch: 'SimpleSnitch',
      seed_provider: [
        {
          class_name: 'org.apache.cassandra.locator.SimpleSeedProvider',
          parameters: [{ seeds: `${LOOPBACK}:${storagePort}` }],
        },
      ],
      listen_address: LOOPBACK,
      rpc_address: LOOPBACK,
      storage_port: storagePort,
      native_transport_port: port,
      commitlog_sync: 'periodic',
      commitlog_sync_period: '10000ms',
      auto_snapshot: false,
      ...settings,
    };
    writeFileSync(join(dir, 'cassandra.yaml'), JSON.stringify(all));
    writeFileSync(join(dir, 'logback.xml'), LOG);
    const properties = {
      'cassandra.config': `file://${dir}/cassandra.yaml`,
      'cassandra.storagedir': join(dir, 'data'),
      'cassandra-foreground': 'yes',
      'cassandra.skip_wait_for_gossip_to_settle': 0,
      'cassandra.superuser_setup_delay_ms': 0,
      'logback.configurationFile': join(dir, 'logback.xml'),
    };
    return {
      url: `${LOOPBACK}:${port}`,
      command: {
        program: join(jdk, 'lib/jvm/bin/java'),
        args: [
          ...args,
          ...INTERNALS,
          `-javaagent:${jars}/jamm-0.4.0.jar`,
          ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
          ...['-cp', `${jars}/*`, 'org.apache.cassandra.service.CassandraDaemon'],
        ],
        cwd: dir,
      },
      isReady: logsAnother(logPathIn(dir), 'Startup complete'),
    };
  },
};
