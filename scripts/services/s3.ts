import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installConda } from './installers.js';
import { freePort, LOOPBACK } from './ports.js';
import { answersOk, type ServerKind } from './server-kind.js';

export const S3_LOGIN = { accessKeyId: 'trailgate', secretAccessKey: 'trailgate-test-key' };

const INNER_PORTS = ['master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);

/** SeaweedFS with its S3 gateway. It starts without buckets. */
export const s3: ServerKind = {
  async prepare(dir, port, { version = '4.18', settings, args = [] }) {
    const prefix = await installConda(`seaweedfs-${version}`, [`seaweedfs=${version}`]);
    const credentials = [{ accessKey: S3_LOGIN.accessKeyId, secretKey: S3_LOGIN.secretAccessKey }];
    const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
    writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities }));
    mkdirSync(join(dir, 'data'));
    const all: Record<string, string | number> = {
      dir: join(dir, 'data'),
      ip: LOOPBACK,
      'ip.bind': LOOPBACK,
      'master.telemetry': 'false',
      'master.electionTimeout': '1s',
      'master.volumeSizeLimitMB': 1024,
      'volume.max': 100,
      'volume.preStopSeconds': 0,
      'filer.localSocket': join(dir, 'filer.sock'),
      s3: 'true',
      's3.config': join(dir, 's3.json'),
      's3.localSocket': join(dir, 's3.sock'),
      's3.port': port,
      's3.port.iceberg': 0,
      ...settings,
    };
    for (const name of [...INNER_PORTS, 's3.port.grpc']) all[name] = await freePort();
    const flags = Object.entries(all).map(([name, value]) => `-${name}=${value}`);
    const url = `http://${LOOPBACK}:${port}`;
    return {
      url,
      command: { program: join(prefix, 'bin/weed'), args: ['server', ...flags, ...args], cwd: dir },
      isReady: async () =>
        (await answersOk(`${url}/status`)) &&
        answersOk(`http://${LOOPBACK}:${all['master.port']}/dir/assign`),
    };
  },
};
