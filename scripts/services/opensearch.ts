import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { account, handOver } from './account.js';
import { installConda } from './installers.js';
import { freePort, LOOPBACK } from './ports.js';
import { QUICK_START } from './run.js';
import { answersOk, type ServerKind } from './server-kind.js';

export const OPENSEARCH_VERSION = '3.5';

const QUICK_JVM = ['-Xmx768m', '-Xms768m', ...QUICK_START];

/** `args` take the place of the JVM flags that favour a quick start. */
export const opensearch: ServerKind = {
  async prepare(dir, port, { version = OPENSEARCH_VERSION, settings, args = QUICK_JVM }) {
    const prefix = await installConda(`opensearch-${version}`, [`opensearch=${version}`]);
    const installed = join(prefix, 'libexec/opensearch');
    for (const folder of ['plugins', 'logs']) mkdirSync(join(dir, folder));
    cpSync(join(installed, 'config'), join(dir, 'config'), { recursive: true });
    const all = {
      'discovery.type': 'single-node',
      'network.host': LOOPBACK,
      'http.port': port,
      'transport.port': await freePort(),
      'cluster.routing.allocation.disk.threshold_enabled': false,
      ...settings,
    };
    writeFileSync(join(dir, 'config/opensearch.yml'), JSON.stringify(all));
    await handOver(dir);
    mkdirSync(join(dir, 'modules'));
    symlinkSync(join(installed, 'modules/transport-netty4'), join(dir, 'modules/transport-netty4'));
    for (const folder of ['bin', 'lib']) symlinkSync(join(installed, folder), join(dir, folder));
    const url = `http://${LOOPBACK}:${port}`;
    return {
      url,
      command: {
        program: join(prefix, 'lib/jvm/bin/java'),
        args: [
          ...args,
          `-javaagent:${installed}/agent/opensearch-agent.jar`,
          `-Dopensearch.path.home=${dir}`,
          `-Dopensearch.path.conf=${dir}/config`,
          `-Djava.io.tmpdir=${dir}/logs`,
          '-Dopensearch.distribution.type=tar',
          ...['-cp', `${installed}/lib/*`, 'org.opensearch.bootstrap.OpenSearch'],
        ],
        cwd: dir,
        ...account,
      },
      isReady: () => answersOk(`${url}/_cluster/health?wait_for_status=yellow&timeout=1s`),
    };
  },
};
