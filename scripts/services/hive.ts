import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { cached } from './cache.js';
import { siteXml } from './hdfs.js';
import { installConda, installJars, recipeName } from './installers.js';
import { LOOPBACK } from './ports.js';
import { QUICK_START, run } from './run.js';
import { type ServerKind, succeeds } from './server-kind.js';

const HIVE_VERSION = '4.0.1';
const METASTORE = `hive-standalone-metastore-server:${HIVE_VERSION}`;
const JARS = [
  ...['service', 'exec'].map((part) => `org.apache.hive:hive-${part}:${HIVE_VERSION}`),
  `org.apache.hive:${METASTORE}`,
  // Only this archive has the metastore's schema.
  `org.apache.hive:${METASTORE}:tar.gz:bin`,
  `org.apache.hive.hcatalog:hive-hcatalog-core:${HIVE_VERSION}`,
  ...['common', 'hdfs-client', 'mapreduce-client-core', 'mapreduce-client-common'].map(
    (part) => `org.apache.hadoop:hadoop-${part}:3.3.6`,
  ),
  ...['dag', 'mapreduce'].map((part) => `org.apache.tez:tez-${part}:0.10.4`),
  'org.apache.avro:avro:1.11.3',
  'org.apache.derby:derbytools:10.14.2.0',
  // SAML logins need jars that Maven Central does not have.
  '!org.pac4j:*',
  // A second copy of classes that the jars above have, and parts that only a cluster needs.
  '!org.apache.hadoop:hadoop-client-api',
  '!org.slf4j:slf4j-reload4j',
  '!org.slf4j:slf4j-log4j12',
  '!org.apache.hbase:*',
  '!org.apache.hive:hive-llap-server',
  ...['resourcemanager', 'web-proxy', 'timeline-pluginstorage'].map(
    (part) => `!org.apache.hadoop:hadoop-yarn-server-${part}`,
  ),
];

const QUICK_JVM = ['-Xmx1g', ...QUICK_START, '-XX:-UsePerfData', '-Xverify:none'];

/** One with summer time, so that tests notice a value that depends on the server's zone. */
const OTHER_ZONE = '-Duser.timezone=Europe/Berlin';

const ONE_PROCESS = {
  'hive.server2.thrift.bind.host': LOOPBACK,
  'hive.server2.webui.port': 0,
  'hive.async.log.enabled': 'false',
  'hive.server2.enable.doAs': 'false',
  'hive.server2.tez.initialize.default.sessions': 'false',
  'hive.server2.logging.operation.enabled': 'false',
  'hive.server2.materializedviews.registry.impl': 'DUMMY',
  'hive.scheduled.queries.executor.enabled': 'false',
  'hive.notification.event.poll.interval': '0s',
  'hive.query.results.cache.enabled': 'false',
  'hive.stats.autogather': 'false',
  'hive.stats.column.autogather': 'false',
  'hive.support.concurrency': 'true',
  'hive.txn.manager': 'org.apache.hadoop.hive.ql.lockmgr.DbTxnManager',
  'hive.lock.sleep.between.retries': '1s',
  // The locks of a killed server's transactions last until these run out.
  'hive.txn.timeout': '30s',
  'metastore.acid.housekeeper.interval': '5s',
  'hive.execution.engine': 'tez',
  'hive.tez.container.size': 256,
  'tez.local.mode': 'true',
  'tez.local.mode.without.network': 'true',
  'tez.ignore.lib.uris': 'true',
  'tez.runtime.optimize.local.fetch': 'true',
  'tez.runtime.io.sort.mb': 8,
  'tez.runtime.unordered.output.buffer.size-mb': 8,
  'tez.am.tez-ui.webservice.enable': 'false',
  'tez.am.disable.client-version-check': 'true',
};

const QUIET_LOG = `appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=warn
rootLogger.appenderRef.out.ref=out
`;

function emptyMetastore(java: string, jars: string): Promise<string> {
  return cached(recipeName('hive-metastore', [jars]), async (cwd) => {
    const archive = join(jars, `${METASTORE.replace(':', '-')}-bin.tar.gz`);
    const schema = await run('tar', ['-xOf', archive, '--wildcards', '*/hive-schema-4.0.0.derby.sql']);
    const ij = ['-Dij.database=jdbc:derby:metastore;create=true', 'org.apache.derby.tools.ij'];
    await run(java, [...QUICK_JVM, '-cp', `${jars}/*`, ...ij], { cwd, input: schema });
  });
}

/**
 * HiveServer2 with its metastore (Derby) and its engine (Tez) in one process. It takes any login.
 * `args` are further entries of its class path.
 */
export const hive: ServerKind = {
  async prepare(dir, port, { version, settings, args = [] }) {
    if (version) throw new Error(`Hive comes in one version: ${HIVE_VERSION}`);
    // This release runs on no later Java.
    const java = join(await installConda('jdk-8', ['openjdk=8']), 'bin/java');
    const jars = await installJars('hive', JARS);
    const data = join(dir, 'data');
    await cp(join(await emptyMetastore(java, jars), 'metastore'), join(data, 'metastore'), {
      recursive: true,
    });
    const conf = join(dir, 'conf');
    const temporary = join(dir, 'tmp');
    for (const folder of [conf, temporary]) mkdirSync(folder);
    const places = {
      'hive.server2.thrift.port': port,
      'hive.server2.thrift.http.port': port,
      'javax.jdo.option.ConnectionURL': `jdbc:derby:${data}/metastore`,
      'hive.metastore.warehouse.dir': `file://${data}/managed`,
      'hive.metastore.warehouse.external.dir': `file://${data}/external`,
      'hive.exec.scratchdir': join(dir, 'scratch'),
      'hive.user.install.directory': temporary,
      'hadoop.tmp.dir': temporary,
      'tez.staging-dir': temporary,
    };
    writeFileSync(join(conf, 'hive-site.xml'), siteXml({ ...ONE_PROCESS, ...places, ...settings }));
    writeFileSync(join(conf, 'hive-log4j2.properties'), QUIET_LOG);
    const properties = [`-Djava.io.tmpdir=${temporary}`, OTHER_ZONE, '-Dfile.encoding=UTF-8'];
    // The first jar bundles newer copies of classes that others have too.
    const classes = [conf, `${jars}/hive-exec-${HIVE_VERSION}.jar`, `${jars}/*`, ...args].join(':');
    return {
      url: `jdbc:hive2://${LOOPBACK}:${port}`,
      command: {
        program: java,
        args: [...QUICK_JVM, ...properties, '-cp', classes, 'org.apache.hive.service.server.HiveServer2'],
        cwd: dir,
      },
      isReady() {
        const socket = connect(port, LOOPBACK);
        return succeeds(once(socket, 'connect')).finally(() => socket.destroy());
      },
    };
  },
};
