// From SQLite to SQLite, so that it needs no server.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { newToken, pumpFile } from '../../support/sites.js';
import { differences, keepWriting, openSites, trailgate, verified } from '../../support/verify.js';
import { waitFor } from '../../support/wait.js';

const ORDERS = 'CREATE TABLE orders (id INTEGER PRIMARY KEY AUTOINCREMENT, amount INT, card TEXT)';
const ROWS = `INSERT INTO orders VALUES (1, 5, '1111222233334444'), (2, 50, '5555666677778888'), (3, 70, NULL)`;

async function shop(t) {
  const sites = await openSites(t, 'sqlite', 'sqlite');
  for (const sql of [ORDERS, ROWS]) await sites.source.query(sql);
  return sites;
}

test('the command, the console and REST agree, and a repair leaves the trail alone', async (t) => {
  const { source, target, replicate } = await shop(t);
  const daemon = await replicate();
  const trail = async () =>
    (await trailgate(daemon, 'logdump', join(daemon.home, 'dirdat/aa'), '--count')).stdout;
  const logged = await trail();
  assert.deepEqual((await daemon.api('GET', '/v1/groups/rep/verify')).body, { name: 'REP' });
  assert.match(
    await daemon.command('VERIFY rep'),
    /EQUAL, 1 of 1 tables equal, 3 rows read, 0 found different\./,
  );

  await target.query(`UPDATE orders SET amount = NULL WHERE id = 1`);
  await target.query(`INSERT INTO orders VALUES (8, 0, ''), (9, 0, '')`);
  const { code, stdout } = await trailgate(daemon, 'verify', 'rep', '--max-keys', '2');
  assert.equal(code, 1);
  assert.match(stdout, /changed +id="1", in amount\n +extra +id="8"\n +Not listed: 1 more/);
  assert.equal((await trailgate(daemon, 'ggsci', 'VERIFY rep')).code, 1);
  const headers = { authorization: `Bearer ${await newToken(daemon, 'read')}` };
  const { verification } = await (await fetch(`${daemon.url}/v1/groups/rep/verify`, { headers })).json();
  assert.deepEqual([verification.tables[0].extra, differences(verification)], [2, []]);
  assert.equal((await fetch(`${daemon.url}/v1/groups/rep/verify`, { headers, method: 'POST' })).status, 403);

  const started = await daemon.api('POST', '/v1/groups/rep/verify?repair=true');
  assert.deepEqual([started.status, started.body.verification.state], [202, 'running']);
  assert.equal((await daemon.api('POST', '/v1/groups/rep/verify')).body.error.code, 'VERIFY_RUNNING');
  const done = await waitFor('the repair', async () => {
    const { body } = await daemon.api('GET', '/v1/groups/rep/verify');
    return body.verification.finishedAt && body.verification;
  });
  assert.deepEqual([done.state, done.percent, done.tables[0].repaired], ['equal', 100, 3]);
  assert.deepEqual(await target.query('SELECT * FROM orders'), await source.query('SELECT * FROM orders'));
  assert.match(logged, /main.orders/);
  assert.equal(await trail(), logged);

  await daemon.api('POST', '/v1/groups/rep/verify');
  assert.equal(
    (await daemon.api('DELETE', '/v1/groups/rep/verify')).body.verification.error.code,
    'VERIFY_STOPPED',
  );
  const failed = await trailgate(daemon, 'verify', 'rep', '--table', 'main.none');
  assert.deepEqual([failed.code, /TABLE_UNKNOWN/.test(failed.stdout)], [3, true]);
  assert.equal((await daemon.api('POST', '/v1/groups/ext/verify')).body.error.code, 'VERIFY_UNAVAILABLE');
  assert.equal((await daemon.api('POST', '/v1/groups/rep/verify', 'REPARE')).status, 400);
  const { paths } = (await daemon.api('GET', '/openapi.json')).body;
  assert.deepEqual(Object.keys(paths['/v1/groups/{name}/verify']).sort(), ['delete', 'get', 'post']);
});

test('it compares through the mapping, and says what it cannot compare', async (t) => {
  const { source, target, replicate } = await shop(t);
  for (const name of ['part_a', 'part_b']) {
    await source.query(`CREATE TABLE ${name} (id TEXT PRIMARY KEY)`);
    await source.query(`INSERT INTO ${name} VALUES ('${name}')`);
  }
  const daemon = await replicate({
    tables: `TABLE main.orders, WHERE (amount > 10), COLMAP (USEDEFAULTS, card = @MASK (card, 0, 4), seen = @DATENOW ());
      TABLE main.part_*;`,
    maps: `MAP main.orders, TARGET main.large, COLMAP (USEDEFAULTS, twice = amount * 2, at = @STRCAT (seen, '!'));
      MAP main.orders, TARGET main.history, INSERTALLRECORDS;
      MAP main.part_*, TARGET main.parts;
      IGNOREDELETES
      MAP main.orders, TARGET main.kept, COLS (id);`,
  });
  await source.query('DELETE FROM orders WHERE id = 3');
  await daemon.command('CUTOVER rep');
  await target.query('DELETE FROM large');
  await target.query(`DELETE FROM parts WHERE id = 'part_b'`);
  const found = await verified(daemon, 'REPAIR');
  assert.deepEqual(differences(found), ['large missing 2', 'parts missing part_b']);
  assert.deepEqual(
    found.tables.map(({ state }) => state),
    ['skipped', 'equal', 'equal', 'equal'],
  );
  const [history, kept, large] = found.tables.map(({ notes }) => notes.join('\n'));
  assert.match(history, /not compared, because .*rep.prm:5 keeps a history/);
  assert.match(kept, /only the target has are passed over/);
  assert.match(large, /seen is not compared.*\n.* at is not compared/);
  assert.deepEqual(await target.query('SELECT id, card, twice FROM large'), [
    { id: 2, card: '************8888', twice: 100 },
  ]);
  assert.equal((await target.query('SELECT id FROM kept')).length, 2);
  assert.equal((await trailgate(daemon, 'verify', 'rep')).code, 2);
});

test('rows without a key are repaired by their count, while such rows come and go', async (t) => {
  const { source, target, replicate } = await shop(t);
  await source.query('CREATE TABLE log (note TEXT)');
  await source.query(`INSERT INTO log VALUES ('a'), ('a'), ('a'), (NULL)`);
  const daemon = await replicate();
  await target.query(`INSERT INTO log VALUES (NULL), (NULL)`);
  await target.query(`DELETE FROM log WHERE rowid <= 2`);
  const stop = await keepWriting(t, source, (query, round) =>
    query(round % 3 ? `INSERT INTO log VALUES ('b')` : `DELETE FROM log WHERE note = 'b'`),
  );
  const found = await verified(daemon, 'REPAIR');
  assert.deepEqual(differences(found), ['log extra x2', 'log missing a x2']);
  assert.equal(found.state, 'equal');
  await stop();
  await daemon.command('CUTOVER rep');
  for (const sql of ['SELECT * FROM orders', 'SELECT * FROM log ORDER BY note'])
    assert.deepEqual(await target.query(sql), await source.query(sql));
});

test('behind a pump it takes the login, and repairs only what it knows the mapping of', async (t) => {
  const { source, target, newHome, extractFile, replicatFile } = await shop(t);
  await target.query(ORDERS);
  const far = await newHome({ 'params/rep.prm': replicatFile(undefined, 'bb') });
  const near = await newHome({
    'params/ext.prm': extractFile('TABLE main.orders, WHERE (amount > 10);'),
    'params/pump.prm': pumpFile(`127.0.0.1, MGRPORT ${far.port}, TOKEN ${await newToken(far, 'send')}`),
  });
  await near.start('ext');
  await far.start('rep');
  assert.match((await trailgate(far, 'verify', 'rep')).stderr, /LOGIN_NEEDED/);
  await near.start('pump');
  assert.equal((await trailgate(far, 'cutover', 'rep', '--source', source.url)).code, 0);

  await near.stopGroup('pump');
  await source.query('INSERT INTO orders VALUES (40, 99, NULL), (41, 0, NULL)');
  assert.match(
    (await trailgate(far, 'cutover', 'rep', '--source', source.url, '--timeout', '1')).stderr,
    /NOT_CAUGHT_UP/,
  );
  const cutover = trailgate(far, 'cutover', 'rep', '--source', source.url);
  await near.start('pump');
  assert.match((await cutover).stdout, /main.orders.id goes on at 42\./);
  assert.deepEqual(await target.query('SELECT max(id) AS id FROM orders'), [{ id: 40 }]);

  await target.query('DELETE FROM orders WHERE id = 2');
  assert.match(
    (await trailgate(far, 'verify', 'rep', '--repair', '--source', source.url)).stderr,
    /UPSTREAM_UNKNOWN/,
  );
  near.write({ 'params/pump.prm': pumpFile('127.0.0.1, TOKEN ${env:NOT_SET}, CAFILE absent.pem') });
  const files = ['ext', 'pump'].flatMap((name) => ['--upstream', join(near.home, `params/${name}.prm`)]);
  const { code, stdout } = await trailgate(far, 'verify', 'rep', '--repair', '--json', ...files);
  assert.deepEqual([code, differences(JSON.parse(stdout).verification)], [0, ['orders missing 2']]);
});

test('a polling extract and a one-off load are verified too, and a stopped replicat stays stopped', async (t) => {
  const { source, target, newHome, replicatFile } = await shop(t);
  await source.query(`INSERT INTO orders VALUES (4, 'not a number', NULL)`);
  const once = await newHome({
    'params/ext.prm': `SOURCEISTABLE\nSOURCEDB ${source.url}\nEXTFILE ./dirdat/aa\nTABLE main.*;`,
    'params/rep.prm': `SPECIALRUN\nEND RUNTIME\nEXTFILE ./dirdat/aa\nTARGETDB ${target.url}\nMAP main.*, TARGET main.*;`,
  });
  for (const group of ['ext', 'rep']) await once.start(group);
  await waitFor('the load', async () => (await once.info('rep')).status === 'STOPPED');
  await target.query('DELETE FROM orders WHERE id > 2');
  const found = await verified(once, 'REPAIR');
  assert.deepEqual([found.state, found.tables[0].missing, found.tables[0].repaired], ['different', 2, 1]);
  assert.match(found.tables[0].notes[0], /another type than its column cannot be repaired/);
  assert.equal((await once.info('rep')).status, 'STOPPED');

  await source.query('DELETE FROM orders WHERE id = 4');
  const polled = await newHome({
    'params/ext.prm': `EXTRACT ext\nSOURCEDB ${source.url}\nEXTTRAIL ./dirdat/aa\nPOLL INCREMENTING\nTABLE main.orders;`,
    'params/rep.prm': replicatFile('MAP main.orders, TARGET main.polled;'),
  });
  for (const group of ['ext', 'rep']) await polled.start(group);
  await polled.command('CUTOVER rep');
  await source.query('DELETE FROM orders WHERE id = 1');
  const mended = await verified(polled, 'REPAIR');
  assert.deepEqual([mended.state, differences(mended)], ['equal', ['polled extra 1']]);
});
