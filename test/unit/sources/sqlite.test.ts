import assert from 'node:assert/strict';
import { copyFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { parseGroup } from '../../../src/params/group.js';
import { driver } from '../../../src/sources/sqlite/driver.js';
import { openCapture } from '../../support/capture.js';
import { scratchDirectory } from '../../support/scratch.js';

function shop(t, schema, journal = 'wal') {
  const home = scratchDirectory();
  const file = join(home, 'shop.db');
  const db = new Database(file);
  db.exec(`PRAGMA journal_mode = ${journal}; PRAGMA synchronous = off; ${schema}`);
  t.after(() => db.close());
  const configOf = (lines = 'TABLE main.*;') =>
    parseGroup(`EXTRACT e\nSOURCEDB sqlite:shop.db\nEXTTRAIL aa\n${lines}`, { home, file: 'e.prm' }).config;
  return {
    db,
    file,
    configOf,
    open: ({ lines, ...request } = {}) => openCapture(t, driver, configOf(lines), request),
    trandata: () => driver.addTrandata(configOf().source.login, configOf().tables),
    logSize: () => db.prepare('SELECT count(*) FROM _trailgate_log').pluck().get(),
  };
}

const ITEMS = 'CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT)';
const brief = ({ op, before, after }) =>
  [op, ...[before, after].filter(Boolean).map((row) => Object.values(row).join())].join(' ');

for (const journal of ['wal', 'delete']) {
  test(`committed changes arrive with both images, and a restart resumes after them (${journal})`, async (t) => {
    const { db, open } = shop(t, `${ITEMS}; INSERT INTO items VALUES (9, 'earlier')`, journal);
    const first = await open();
    db.exec(
      `INSERT INTO items VALUES (1, 'a'); BEGIN; DELETE FROM items; ROLLBACK; UPDATE items SET id = 2 WHERE id = 1`,
    );
    assert.deepEqual(await first.take(2), [
      { op: 'I', table: 'main.items', after: { id: '1', name: 'a' } },
      { op: 'U', table: 'main.items', before: { id: '1', name: 'a' }, after: { id: '2', name: 'a' } },
    ]);
    await first.close();
    db.exec('DELETE FROM items');
    const second = await open({ position: first.position, lines: 'TABLE shop.items;' });
    const changes = await second.take(2);
    assert.deepEqual(changes.map(brief), ['D 2,a', 'D 9,earlier']);
    assert.equal(changes[0].table, 'shop.items');
  });
}

test('the key of @HMAC is never written to the captured database', async (t) => {
  const { db, open } = shop(t, ITEMS);
  const hash = '@HMAC (name, ${env:K})';
  const clauses = `COLMAP (USEDEFAULTS, name = ${hash}), FILTER (@STREQ (${hash}, 'a')), TOKENS (a = ${hash})`;
  await open({ lines: `SETENV (K = hunter2hunter2hunter2)\nTABLE main.items, ${clauses};` });
  assert.equal(db.serialize().includes('hunter2'), false);
});

test('every value is exact, whatever its column declares', async (t) => {
  const { db, open } = shop(
    t,
    'CREATE TABLE v (i INTEGER, r REAL, t TEXT, b BLOB, d DECIMAL(9,2), f BOOLEAN, a)',
  );
  const capture = await open();
  const bytes = (hex) => Buffer.from(hex, 'hex');
  const cases = [
    ['i', '-9223372036854775808', 'integer', '-9223372036854775808'],
    ['i', `'12abc"'`, 'text', '12abc"'],
    ['i', '1.5', 'double', '1.5'],
    ['r', '0.1 + 0.2', 'double', '0.30000000000000004'],
    ['r', '3', 'double', '3'],
    ['r', '-9e999', 'double', '-Infinity'],
    ['t', `'a' || char(0) || '😀\ufffd'`, 'text', 'a\0😀\ufffd'],
    ['t', `''`, 'text', ''],
    ['t', `CAST(x'61ff' AS TEXT)`, 'binary', bytes('61ff')],
    ['b', `x''`, 'binary', bytes('')],
    ['b', 'zeroblob(300000)', 'binary', Buffer.alloc(300000)],
    ['b', `'00'`, 'text', '00'],
    ['d', '1.005', 'decimal', '1.005'],
    ['d', '-1.5e-9', 'decimal', '-0.0000000015'],
    ['d', '1.25e22', 'decimal', '12500000000000000000000'],
    ['f', 'TRUE', 'boolean', 'true'],
    ['f', '2', 'integer', '2'],
    ['a', '9007199254740993', 'integer', '9007199254740993'],
    ['a', 'NULL', 'text', null],
  ];
  for (const [column, sql, type, value] of cases) {
    db.exec(`INSERT INTO v (${column}) VALUES (${sql})`);
    const [{ after }] = await capture.take(1);
    assert.deepEqual(
      [capture.table.columns.find(({ name }) => name === column).type, after[column]],
      [type, value],
      sql,
    );
  }
  db.exec('UPDATE v SET a = 0.5 WHERE a > 0');
  const [{ before, after }] = await capture.take(1);
  assert.deepEqual(
    [before.a, after.a, capture.table.columns[6].type],
    ['9007199254740993', '0.5', 'decimal'],
  );
});

test('folding the changes gives the table, through every way of resolving a conflict', async (t) => {
  const tables = {
    keyed: '(a INTEGER PRIMARY KEY, b UNIQUE, c TEXT, UNIQUE (c COLLATE NOCASE))',
    new: '(a, b INT, c TEXT, PRIMARY KEY (c COLLATE NOCASE, a), UNIQUE (b)) WITHOUT ROWID',
    'odd "name"; --': '(a, b, c, "rowid" DEFAULT 1)',
    indexed: `(a INT, b INT NOT NULL DEFAULT 1 UNIQUE, c TEXT);
      CREATE UNIQUE INDEX "i(" ON indexed (lower(c) /* , */ DESC, a % 2) WHERE indexed.a > 0 -- odd )\n`,
    computed: '(a INT, b INT, c TEXT, g AS (a + b) UNIQUE)',
    tree: '(a INTEGER PRIMARY KEY, b REFERENCES tree ON DELETE SET NULL ON UPDATE CASCADE, c UNIQUE)',
    stamped: `(a INTEGER PRIMARY KEY, b UNIQUE, c, n DEFAULT 0);
      CREATE TRIGGER stamp AFTER UPDATE OF b ON stamped BEGIN UPDATE stamped SET n = n + 1 WHERE a = NEW.a; END`,
  };
  const quote = (name) => `"${name.replaceAll('"', '""')}"`;
  const { db, open } = shop(
    t,
    Object.entries(tables)
      .map(([name, body]) => `CREATE TABLE ${quote(name)} ${body};`)
      .join('') + ITEMS,
  );
  const capture = await open();
  const number = fc.constantFrom('0', '1', '2', '3', '-1', 'NULL');
  const text = fc.constantFrom("'x'", "'X'", "'y'", "'z'", 'NULL');
  const policy = fc.constantFrom('REPLACE', 'REPLACE', 'IGNORE', 'FAIL', 'ABORT');
  const statement = fc
    .tuple(
      fc.constantFrom(...Object.keys(tables).map(quote)),
      policy,
      number,
      number,
      text,
      number,
      fc.nat(8),
    )
    .map(([table, or, a, b, c, other, form]) => {
      const insert = `INTO ${table} (a, b, c) VALUES (${a}, ${b}, ${c})`;
      return [
        `INSERT OR ${or} ${insert}`,
        `INSERT OR ${or} ${insert}, (${other}, ${a}, 'y')`,
        `INSERT ${insert} ON CONFLICT DO UPDATE SET b = ${other}`,
        `UPDATE OR ${or} ${table} SET a = ${a} WHERE b IS ${other}`,
        `UPDATE OR ${or} ${table} SET b = ${b} WHERE a >= ${other}`,
        `UPDATE OR ${or} ${table} SET c = ${c}, b = ${b}`,
        `DELETE FROM ${table} WHERE a IS ${a}`,
        `PRAGMA recursive_triggers = ${or === 'REPLACE'}`,
        `REPLACE ${insert}`,
      ][form];
    });
  const copy = new Map(Object.keys(tables).map((name) => [`main.${name}`, []]));
  const spell = (row) => JSON.stringify(Object.values(row).map((value) => value?.toString() ?? null));
  for (const sql of fc.sample(statement, { seed: 5, numRuns: 6000 })) {
    try {
      db.exec(sql);
    } catch (error) {
      assert.match(error.code, /CONSTRAINT|MISMATCH/, sql);
    }
  }
  db.exec(`INSERT INTO items VALUES (1, 'end')`);
  for (const { table, before, after } of (
    await capture.takeThrough(({ table }) => table === 'main.items')
  ).slice(0, -1)) {
    const rows = copy.get(table);
    if (before) {
      // When UPDATE OR REPLACE deletes a row's own parent, SQLite itself gives a stale OLD row.
      const start = table === 'main.tree' ? `["${before.a}",` : spell(before);
      const index = rows.findIndex((row) => row.startsWith(start));
      assert.ok(index >= 0, `${table} never had ${spell(before)}`);
      rows.splice(index, 1);
    }
    if (after) rows.push(spell(after));
  }
  for (const name of Object.keys(tables)) {
    assert.deepEqual(
      copy.get(`main.${name}`).sort(),
      db
        .prepare(`SELECT * FROM ${quote(name)}`)
        .all()
        .map(spell)
        .sort(),
      name,
    );
  }
});

test("the triggers find conflicts by index, and never scan the application's table", async (t) => {
  const { db, trandata } = shop(
    t,
    `CREATE TABLE keyed (a BIGINT PRIMARY KEY, b UNIQUE, c TEXT, UNIQUE (c COLLATE NOCASE, b));
    CREATE UNIQUE INDEX partial ON keyed (lower(c)) WHERE a > 0;
    CREATE TABLE clustered (a TEXT COLLATE NOCASE, b INT, c UNIQUE, PRIMARY KEY (a, b)) WITHOUT ROWID`,
  );
  await trandata();
  for (const table of ['keyed', 'clustered']) {
    const pages = db.prepare('SELECT rootpage FROM sqlite_schema WHERE tbl_name = ?').pluck().all(table);
    for (const sql of [
      `INSERT INTO ${table} VALUES (1, 2, 3)`,
      `UPDATE ${table} SET c = 4 WHERE a = '1' AND b = 2`,
      `DELETE FROM ${table} WHERE a = '1' AND b = 2`,
    ]) {
      const pageOfCursor = new Map();
      const scanned = [];
      for (const { opcode, p1, p2 } of db.prepare(`EXPLAIN ${sql}`).all()) {
        if (/^Open(Read|Write)|^ReopenIdx/.test(opcode)) pageOfCursor.set(p1, p2);
        else if (opcode.startsWith('Open')) pageOfCursor.delete(p1);
        else if (opcode === 'Rewind' || opcode === 'Last') scanned.push(pageOfCursor.get(p1));
      }
      assert.ok(scanned.length > 0, 'The scans of the conflicts table are found.');
      assert.ok(!pages.some((page) => scanned.includes(page)), sql);
    }
  }
});

test('a table that was renamed away no longer sends changes under the name of its successor', async (t) => {
  const { db, open, configOf } = shop(t, `${ITEMS}; INSERT INTO items VALUES (1, 'old')`);
  const lines = 'TABLE main.items;';
  const first = await open({ lines });
  await first.close();
  db.exec(`ALTER TABLE items RENAME TO archive; ${ITEMS}; INSERT INTO items VALUES (1, 'new')`);
  await driver.addTrandata(configOf().source.login, configOf(lines).tables);
  db.exec(`DELETE FROM archive; INSERT INTO items VALUES (2, 'later')`);
  const second = await open({ lines, position: first.source.startPosition });
  assert.deepEqual((await second.take(3)).map(brief), ['T', 'I 1,new', 'I 2,later']);
});

test('a large transaction streams in batches, and commits once', async (t) => {
  const { db, open } = shop(t, ITEMS);
  const capture = await open();
  db.exec(`BEGIN; WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 10000)
    INSERT INTO items SELECT i, hex(zeroblob(40)) FROM n; UPDATE items SET name = 'x'; COMMIT`);
  const changes = await capture.take(20000);
  assert.ok(
    changes
      .slice(10000)
      .every(({ before, after }, index) => before.id === after.id && after.id === `${index + 1}`),
  );
  assert.ok(capture.batches > 4);
  assert.equal(capture.commits, 1);
});

test('the log is trimmed only behind every extract, and goes with the last one', async (t) => {
  const { db, open, logSize, configOf } = shop(t, ITEMS);
  const [quick, slow] = [await open({ group: 'A' }), await open({ group: 'B' })];
  await slow.close();
  db.exec(`INSERT INTO items (name) VALUES ('a'), ('b'), ('c')`);
  await quick.take(3);
  quick.acknowledge();
  await quick.until(() => db.prepare('SELECT max(seq) FROM _trailgate_readers').pluck().get() === 4);
  assert.equal(logSize(), 4);
  const resumed = await open({ group: 'B', position: slow.position });
  assert.equal((await resumed.take(3)).length, 3);
  resumed.acknowledge();
  await resumed.until(() => logSize() === 1);
  for (const capture of [quick, resumed]) await capture.close();
  for (const group of ['A', 'B']) await driver.release(configOf().source, { group, installationId: 'test' });
  assert.deepEqual(db.prepare('SELECT name FROM sqlite_schema').pluck().all(), ['items']);
});

test('a schema change stops capture until ADD TRANDATA, which sends what was missed', async (t) => {
  const { db, open, trandata } = shop(t, ITEMS);
  let capture = await open();
  for (const [sql, expected] of [
    [
      `ALTER TABLE items ADD size DEFAULT small; INSERT INTO items VALUES (1, 'a', 'large'), (2, 'b', 'small'), (3, 'c', NULL)`,
      ['I 1,a', 'I 2,b', 'I 3,c', 'U 1,a,small 1,a,large', 'U 3,c,small 3,c,'],
    ],
    ['CREATE TABLE later (x); INSERT INTO later VALUES (7)', ['I 7']],
    ['DROP TABLE later; CREATE TABLE later (x); INSERT INTO later VALUES (8)', ['T', 'I 8']],
    ['CREATE UNIQUE INDEX u ON later (x); REPLACE INTO later VALUES (8)', ['I 8', 'T', 'I 8']],
    ['CREATE TRIGGER younger AFTER INSERT ON later BEGIN DELETE FROM later; END', ['T', 'I 8']],
  ]) {
    db.exec(sql);
    const refusal = {
      code: 'SQLITE_TRANDATA',
      remedy: /DBLOGIN SOURCEDB sqlite:\S+shop.db and ADD TRANDATA main.(items|later),/,
    };
    await assert.rejects(capture.take(1), refusal);
    await capture.close();
    await assert.rejects(open({ position: capture.position }), refusal);
    await trandata();
    capture = await open({ position: capture.position });
    assert.deepEqual((await capture.take(expected.length)).map(brief), expected);
  }
});

test('a database that was restored from a backup is not taken for the one that was captured', async (t) => {
  const { db, file, open } = shop(t, ITEMS, 'delete');
  const capture = await open();
  copyFileSync(file, `${file}.old`);
  db.exec(`INSERT INTO items VALUES (1, 'a')`);
  await capture.take(1);
  renameSync(`${file}.old`, file);
  await assert.rejects(capture.take(1), { code: 'SQLITE_FILE_REPLACED' });
  await capture.close();
  new Database(file).exec(`INSERT INTO items VALUES (1, 'other'), (2, 'rows')`).close();
  await assert.rejects(open({ position: capture.position }), { code: 'SQLITE_POSITION_LOST' });
});

test('what cannot be captured is refused by name', async (t) => {
  const { open } = shop(t, `${ITEMS}; CREATE VIEW v AS SELECT 1; CREATE VIRTUAL TABLE f USING fts5 (x)`);
  await assert.rejects(open({ lines: 'TABLE main.v;' }), { code: 'SQLITE_TABLE_UNFIT' });
  await assert.rejects(open({ lines: 'TABLE main.*;\nTABLEEXCLUDE shop.items' }), { code: 'SQLITE_SCHEMA' });
  await assert.rejects(open({ lines: 'BEGIN 2020-01-01\nTABLE items;' }), { code: 'SQLITE_BEGIN' });
  assert.deepEqual(
    (await open()).source.tables.map(({ name }) => name),
    ['items'],
  );
});
