import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createConnection } from 'mysql2/promise';
import { startDaemon } from '../../support/daemon.js';
import { sharedServer } from '../../support/servers.js';

test("DBLOGIN takes a target's user, who may not read the binlog", async (t) => {
  const [server, daemon] = await Promise.all([sharedServer('mysql'), startDaemon()]);
  t.after(() => daemon.remove());
  const name = `login${process.pid}`;
  const root = await createConnection({ uri: server, multipleStatements: true });
  t.after(() => root.query(`DROP USER ${name}; DROP DATABASE ${name}`).finally(() => root.end()));
  await root.query(
    `CREATE DATABASE ${name}; CREATE USER ${name} IDENTIFIED BY 'sesame'; GRANT ALL ON ${name}.* TO ${name}`,
  );
  const login = `DBLOGIN TARGETDB mysql://${new URL(server).host}/${name}, USERID ${name}, PASSWORD`;
  const output = await daemon.command(`${login} sesame\nADD CHECKPOINTTABLE ${name}.positions`);
  assert.match(output, /Successfully created checkpoint table/);
  await assert.rejects(daemon.command(`${login} wrong`), /Access denied/);
});
