import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installJars } from './installers.js';
import { freePort, LOOPBACK } from './ports.js';
import { java, QUICK_START } from './run.js';
import type { ServerKind } from './server-kind.js';

const HADOOP_VERSION = '3.4.2';
const QUICK_JVM = ['-Xmx512m', ...QUICK_START, '-XX:-UsePerfData'];
const OLD_REFLECTION = '--add-opens=java.base/java.lang=ALL-UNNAMED';

const SINGLE_NODE = {
  'dfs.replication': 1,
  'dfs.datanode.hostname': LOOPBACK,
  'dfs.namenode.datanode.registration.ip-hostname-check': 'false',
  'dfs.namenode.safemode.extension': 0,
  'dfs.namenode.safemode.min.datanodes': 1,
  'dfs.namenode.edits.noeditlogchannelflush': 'true',
  'dfs.permissions.enabled': 'false',
  'dfs.heartbeat.interval': 1,
};

const QUIET_LOG = `log4j.rootLogger=WARN,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %c{1} %m%n
`;

/** Hadoop's form of a settings file, such as `core-site.xml`. */
export function siteXml(settings: Record<string, string | number>): string {
  const properties = Object.entries(settings).map(
    ([name, value]) => `<property><name>${name}</name><value>${value}</value></property>\n`,
  );
  return `<configuration>\n${properties.join('')}</configuration>\n`;
}

/** Its address is that of WebHDFS, which Hadoop's own clients take too. `conf/core-site.xml` has the rest. */
export const hdfs: ServerKind = {
  async prepare(dir, port, { version = HADOOP_VERSION, settings, args = [] }) {
    const jars = await installJars(
      `hdfs-${version}`,
      ['common', 'hdfs', 'hdfs-client'].map((part) => `org.apache.hadoop:hadoop-${part}:${version}`),
    );
    const address = async (): Promise<string> => `${LOOPBACK}:${await freePort()}`;
    const web = `${LOOPBACK}:${port}`;
    const conf = join(dir, 'conf');
    // The jars leave the web pages out, and neither node starts without their folders.
    for (const app of ['hdfs', 'datanode', 'static'])
      mkdirSync(join(conf, 'webapps', app), { recursive: true });
    const core = { 'fs.defaultFS': `hdfs://${await address()}`, 'hadoop.tmp.dir': dir };
    const own = {
      ...SINGLE_NODE,
      'dfs.namenode.name.dir': join(dir, 'data/name'),
      'dfs.datanode.data.dir': join(dir, 'data/blocks'),
      'dfs.namenode.http-address': web,
      'dfs.datanode.address': await address(),
      'dfs.datanode.http.address': await address(),
      'dfs.datanode.ipc.address': await address(),
      ...settings,
    };
    writeFileSync(join(conf, 'core-site.xml'), siteXml(core));
    writeFileSync(join(conf, 'hdfs-site.xml'), siteXml(own));
    writeFileSync(join(conf, 'log4j.properties'), QUIET_LOG);
    const launcher = join(import.meta.dirname, 'HdfsNodes.java');
    return {
      url: `webhdfs://${web}`,
      command: {
        program: java,
        args: [...QUICK_JVM, OLD_REFLECTION, ...args, '-cp', `${conf}:${jars}/*`, launcher],
      },
      isReady: () => takesWrites(web).catch(() => false),
    };
  },
};

/** True once the name node has left safe mode and the data node has joined it. */
async function takesWrites(web: string): Promise<boolean> {
  const state = await fetch(`http://${web}/jmx?qry=Hadoop:service=NameNode,name=NameNodeInfo`);
  const { beans } = (await state.json()) as { beans: { Safemode: string; LiveNodes: string }[] };
  if (beans[0].Safemode !== '' || beans[0].LiveNodes === '{}') return false;
  return (await fetch(`http://${web}/webhdfs/v1/?op=GETFILESTATUS`)).ok;
}
