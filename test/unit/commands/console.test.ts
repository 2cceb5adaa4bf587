import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { History } from '../../../src/cli/ggsci-history.js';
import { complete } from '../../../src/commands/help.js';
import { COMMANDS, checkScript } from '../../../src/commands/interpreter.js';
import { listSequences } from '../../../src/trail/files.js';
import { consoleHome } from '../../support/console-home.js';
import { pumpParams, startPumpHome } from '../../support/pump-home.js';
import { freePort } from '../../support/servers.js';
import { inserts } from '../../support/trails.js';

test('a home is set up while its manager is down, which the console then starts and stops', async (t) => {
  const { ggsci, edit, attempt, read } = consoleHome(t);
  assert.match(attempt('info all').stdout, /Manager is DOWN!.*CREATE SUBDIRS/);
  assert.match(ggsci('create subdirs'), /^Parameter files +\/.*\/dirprm: created$/m);
  edit('edit param mgr', `PORT ${await freePort()}`);
  edit('edit params p', pumpParams('p'));
  const down = ggsci('add extract p, exttrailsource dirdat/aa', 'info mgr', 'info all', 'view params p');
  assert.match(down, /added\.\s+Manager is DOWN!.*MANAGER {5}STOPPED\nEXTRACT {5}STOPPED {5}P .*TABLE shop/s);
  assert.match(attempt('start p').stdout, /^ERROR: Manager not currently running\. Give START MGR/);
  const up = ggsci(
    'start mgr',
    'start mgr',
    'start p',
    'stop mgr',
    'y',
    'info mgr',
    'start manager',
    'info all',
  );
  assert.match(up, /^Manager started\.\s+MGR is already running.*Manager stopped\.\s+Manager is DOWN!/s);
  assert.match(up, /MANAGER {5}RUNNING\nEXTRACT {5}(STARTING|RUNNING)/);
  assert.match(read('dirprm/p.prm'), /^EXTRACT p/);
});

test('START MGR says why the manager did not start', (t) => {
  const { attempt, write } = consoleHome(t);
  write('params/mgr.prm', 'PROT 7809\n');
  const { status, stdout } = attempt('start mgr');
  assert.equal(status, 1);
  assert.match(stdout, /^ERROR: .*mgr\.prm:1: .*PORT/);
});

test('an invalid edit is not saved, and the next edit goes on from it', (t) => {
  const { edit, tryEdit, attempt, read } = consoleHome(t);
  edit('edit params p', pumpParams('p'));
  assert.match(
    tryEdit('edit params p', pumpParams('p', 'PASTHRU')).stdout,
    /params\/p\.prm:4: .*Nothing is saved/,
  );
  assert.doesNotMatch(read('params/p.prm'), /PASTHRU/);
  assert.equal(attempt('edit params p', { EDITOR: 'sed -i.bak s/PASTHRU/PASSTHRU/' }).status, 0);
  assert.match(read('params/p.prm'), /PASSTHRU/);
});

test('OBEY echoes without secrets, goes on after an error, nests, and refuses a loop', (t) => {
  const { attempt, write } = consoleHome(t);
  write(
    'dirprm/a.oby',
    '\ufeffalter credentialstore add user u password hunter2\r\nnonsense\r\nobey dirprm/b.oby',
  );
  write('dirprm/b.oby', 'sh echo "in -- b, $((1 + 1))"\nobey ./dirprm/a.oby');
  const { status, stdout } = attempt('obey dirprm/a.oby');
  assert.equal(status, 1);
  assert.match(
    stdout,
    /1> alter credentialstore add user u password \*+\n.*Invalid command.*\nin -- b, 2\n.*OBEY_NESTING/s,
  );
  assert.doesNotMatch(stdout, /hunter2/);
});

test('REST runs no program and reads no file of its choice', async (t) => {
  const daemon = await startPumpHome(t, [], { 'note.oby': 'INFO ALL -- private' });
  for (const command of [
    'SHELL touch ran',
    'OBEY note.oby',
    'VIEW PARAMS ./note.oby',
    'EDIT PARAMS mgr',
    'STOP MGR !',
  ]) {
    const { status, text } = await daemon.command(command);
    assert.ok(status >= 400 && status < 500 && !text.includes('private'), text);
  }
  assert.ok(!existsSync(join(daemon.home, 'ran')));
});

test('the history keeps no line that may hold a secret', (t) => {
  const { home, ggsci } = consoleHome(t);
  ggsci('create subdirs');
  const history = new History(home);
  for (const line of [
    'info all',
    'dblogin sourcedb mysql://u:hunter2@h/db',
    'dblogn userid u, hunter2',
    'hunter2',
    'alter credentialstore add user u password hunter2',
    'sh mysql -phunter2',
    'start e -- password hunter2',
    'stats e, total',
  ]) {
    history.add(line);
  }
  assert.equal(readFileSync(join(home, 'dircrd/ggsci_history'), 'utf8'), 'info all\nstats e, total\n');
  assert.deepEqual(new History(home).lines, ['info all', 'stats e, total']);
});

test('completion offers verbs, nouns, options and groups, and HELP needs no home', (t) => {
  const offered = (line) => complete(COMMANDS, ['ESHOP'], line)[0];
  assert.deepEqual(offered('sta'), ['start ', 'stats ', 'status ']);
  assert.deepEqual(offered('ADD TR'), ['TRANDATA ']);
  assert.deepEqual(offered('view report es'), ['eshop ']);
  assert.deepEqual(offered('info eshop,sh'), ['showch ']);
  assert.match(consoleHome(t).ggsci('help alter replicat'), /^ALTER .*EXTSEQNO n, EXTRBA n/);
});

test('checkprm reads scripts offline, and names the line of a mistake', (t) => {
  const { home, write, cli } = consoleHome(t);
  const script = `DBLogin UserIdAlias admin DOMAIN prod
    Add CheckpointTable ggs.chk
    add trandata pdb.shop.orders, cols (a, b)
    register extract e database container (pdb)
    add extract e, integrated tranlog, threads 2, begin 2024-01-31 08:00, desc "orders"
    add replicat r, parallel, exttrail ./dirdat/aa, checkpointtable ggs.chk, extseqno 3, extrba 0
    alter extract e etrollover
    start replicat r nofilterduptransactions
    stats r, totalsonly *.*, reportrate min, reportdetail
    send extract e, logend
    info er *, showch 2, detail
    shell touch ran
    stop er *!
    exit`;
  write('good.oby', script);
  write('bad.oby', `${script}\nadd extract f, tranlog, scn 5`);
  const { status, stdout } = cli(['checkprm', 'good.oby', 'bad.oby'], { cwd: home });
  assert.equal(status, 1);
  assert.match(
    stdout,
    /^NOTE good\.oby:1: .*no alias admin.*^OK good\.oby\nERROR COMMAND_REFUSED: bad\.oby:15: SCN/ms,
  );
  assert.ok(!existsSync(join(home, 'ran')));
});

test('any script is accepted, or refused with a cause', (t) => {
  const { home, write } = consoleHome(t);
  const known = COMMANDS.flatMap(({ words, syntax = '' }) => `${words} ${syntax}`.match(/[A-Z]+/g) ?? []);
  const start = fc.constantFrom(...COMMANDS.map(({ words }) => words.replace(/\|\S+/g, '')));
  const word = fc.oneof(
    fc.constantFrom(...known),
    fc.constantFrom(...'g a.b * 0 2024-02-30 , ; ! -- " ( ) & ../ constructor'.split(' ')),
    fc.string({ unit: 'binary', maxLength: 4 }),
  );
  const property = fc.property(start, fc.array(word, { maxLength: 6 }), (first, rest) => {
    write('random.oby', [first, ...rest].join(' '));
    try {
      checkScript(join(home, 'random.oby'), home);
    } catch (error) {
      assert.ok(error.remedy && error.code !== 'UNEXPECTED', error);
    }
  });
  fc.assert(property, { seed: 11, numRuns: 3000 });
});

test('SEND, SHOWCH and INFO EXTTRAIL tell of a running group, and ROLLOVER starts one new file', async (t) => {
  const daemon = await startPumpHome(t, ['p']);
  const say = async (command) => (await daemon.command(command)).text;
  const feed = async (id) => {
    const before = (await daemon.info('p')).checkpoint?.last.transaction ?? 0;
    await daemon.feed([inserts(id, 1)]);
    await daemon.until('p', (info) => info.checkpoint?.last.transaction > before);
  };
  await daemon.start('p');
  await feed(1);
  assert.match(
    await say('send p, status'),
    /^Sending STATUS request to EXTRACT P.*\n {2}Sequence #: 0\n {2}RBA: [1-9]/s,
  );
  assert.match(await say('send p report\nview report p'), /From Table shop\.orders:\n +# inserts: +1\n/);
  assert.match(await say('stats p, total, reportrate hr'), /Total inserts\/hour +\d{3,}\.\d\d/);
  assert.match(await say('send extract p, rollover'), /Request processed/);
  await feed(2);
  await say('send p forcestop\nstart p');
  await feed(3);
  assert.deepEqual(listSequences(join(daemon.home, 'dirdat/p_')), [0, 1]);
  assert.match(
    await say('info p showch'),
    /Read Checkpoint #1.*Sequence #: 0.*Write Checkpoint #1.*Sequence #: 1/s,
  );
  assert.match(
    await say('info p detail'),
    /Extract Source.*\n\n(.*aa0+ +\d{4}-.*\n){2}.* \* Initialized \* /,
  );
  assert.match(await say('info rmttrail *'), /No group writes such a trail/);
  assert.match(await say('info exttrail *'), /Extract: P\n +Seqno: 1\n.*\n +File Size: 500M/);
  assert.match(await say('send p logend'), /\nNO\n/);
});
