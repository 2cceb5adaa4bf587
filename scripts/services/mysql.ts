import { mkdirSync, rmSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';
import { cached } from './cache.js';
import { installConda, installDebs, recipeName } from './installers.js';
import { LOOPBACK } from './ports.js';
import { run } from './run.js';
import { type PreparedServer, type ServerKind, type ServerOptions, succeeds } from './server-kind.js';

const OWN_SETUP = ['--no-defaults', `--user=${userInfo().username}`];

const COMMON_SETTINGS = {
  bind_address: LOOPBACK,
  character_set_server: 'utf8mb4',
  log_bin: 'binlog',
  binlog_format: 'ROW',
  binlog_row_metadata: 'FULL',
  max_allowed_packet: '256M',
  max_connections: 500,
  innodb_buffer_pool_size: '128M',
  // Commits survive a killed server, which tests need, but not a power cut, which they do not.
  innodb_flush_log_at_trx_commit: 2,
  sync_binlog: 0,
};

export const mysql: ServerKind = {
  async prepare(dir, port, options) {
    const version = options.version ?? '8.4';
    const prefix = await installConda(`mysql-${version}`, [
      `mysql-server=${version}`,
      `mysql-client=${version}`,
    ]);
    const program = join(prefix, 'bin/mysqld');
    const redo = '--loose-innodb-redo-log-capacity=32M';
    await copyInitialData(dir, recipeName('mysql-data', [prefix]), async (data) => {
      await run(program, [...OWN_SETUP, '--initialize-insecure', `--datadir=${data}`, redo]);
      // Without this file, each copy makes up its own server UUID.
      rmSync(join(data, 'auto.cnf'));
    });
    const own = [redo, '--mysqlx=OFF', '--gtid-mode=ON', '--enforce-gtid-consistency=ON'];
    return { ...describe(program, own, dir, port, options), binDir: join(prefix, 'bin') };
  },
};

export const mariadb: ServerKind = {
  async prepare(dir, port, options) {
    if (options.version) throw new Error('MariaDB comes in one version: the one that the distribution has');
    const packages = ['mariadb-server-core', 'mariadb-client-core'];
    const install = await installDebs('mariadb', packages, ['usr/sbin/mariadbd', 'usr/bin/mariadb']);
    const program = join(install, 'bin/mariadbd');
    const own = [`--basedir=${install}/root/usr`, '--innodb-log-file-size=32M'];
    await copyInitialData(dir, recipeName('mariadb-data', [install]), async (data) => {
      mkdirSync(data);
      const flags = ['--force', '--skip-test-db', '--auth-root-authentication-method=normal'];
      const env = { ...process.env, MYSQLD_BOOTSTRAP: program };
      const installDb = join(install, 'root/usr/bin/mariadb-install-db');
      await run(installDb, ['--no-defaults', ...own, `--datadir=${data}`, ...flags], { env });
    });
    return { ...describe(program, own, dir, port, options), binDir: join(install, 'bin') };
  },
};

async function copyInitialData(
  dir: string,
  name: string,
  initialise: (data: string) => Promise<void>,
): Promise<void> {
  const template = await cached(name, (into) => initialise(join(into, 'data')));
  await cp(join(template, 'data'), join(dir, 'data'), { recursive: true });
}

function describe(
  program: string,
  own: string[],
  dir: string,
  port: number,
  options: ServerOptions,
): PreparedServer {
  const url = `mysql://root@${LOOPBACK}:${port}`;
  const socketPath = join(dir, 'mysql.sock');
  // A starting server deletes the temporary files that it finds, so it must not share their folder.
  const places = { datadir: join(dir, 'data'), tmpdir: dir, socket: socketPath, port, server_id: port };
  const settings = Object.entries({ ...COMMON_SETTINGS, ...places, ...options.settings });
  const flags = settings.map(([name, value]) => `--${name}=${value}`);
  return {
    url,
    socketPath,
    command: { program, args: [...OWN_SETUP, ...own, ...flags, ...(options.args ?? [])] },
    isReady: () => succeeds(createConnection({ socketPath, user: 'root' }).then((client) => client.end())),
  };
}
