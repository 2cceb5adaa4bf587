// The files and scripts of external tables, with no server.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { batchesOf, tableOf } from '../../../support/changes.js';
import { diskPlace, visiblePaths, writerTo } from '../../../support/file-stores.js';
import { scriptStatements } from '../../../support/hive.js';
import { deliver } from '../../../support/targets.js';

const ORDERS = tableOf('shop.Orders', { id: 'integer', note: 'text' }, ['id']);
const insert = (table, after) => ({ op: 'I', table, after });

async function setUp(t, handler = {}, path = '${fullyQualifiedTableName}', place = diskPlace()) {
  const writer = await writerTo(t, place, { hiveDdlDirectory: 'dirsql', ...handler }, path);
  const folder = join(writer.home, 'dirsql');
  /** Each line's operation, list of unsent columns and values. */
  async function lines() {
    const files = await Promise.all((await visiblePaths(place)).map(place.read));
    const fields = files
      .join('')
      .split('\n')
      .slice(0, -1)
      .map((line) => line.split('\x01'));
    return fields.map(([op, , , , ...rest]) => [op, ...rest].join(' '));
  }
  const write = async (changes) =>
    deliver(await writer.connect(), batchesOf(changes.map((change) => [change])));
  return {
    ...writer,
    place,
    folder,
    lines,
    write,
    statements: () => scriptStatements(folder).map((text) => text.trim()),
  };
}

test('each kind of change becomes rows of the log', async (t) => {
  const { write, lines } = await setUp(t);
  await write([
    insert(ORDERS, { id: 1, note: '' }),
    { op: 'U', table: ORDERS, before: { id: 1 }, after: { note: null } },
    { op: 'U', table: ORDERS, before: { id: 1 }, after: { id: 1 } },
    { op: 'U', table: ORDERS, before: { id: 1, note: '\\N' }, after: { id: 2 } },
    { op: 'D', table: ORDERS, before: { id: 2 } },
    { op: 'T', table: ORDERS },
  ]);
  assert.deepEqual(await lines(), [
    'I \\N 1 ',
    'U \\N 1 \\N',
    'U ,note, 1 \\N',
    'D \\N 1 \\\\N',
    'I \\N 2 \\\\N',
    'D ,note, 2 \\N',
    'T \\N \\N \\N',
  ]);
});

test('each row of the log has the id of its change', async (t) => {
  const { connect, place } = await setUp(t);
  const target = await connect();
  const rows = (count) => Array.from({ length: count }, (_, id) => insert(ORDERS, { id }));
  const expected = [];
  for (const [epoch, first] of [
    [1, 2 ** 52],
    [1_700_000_000_000, 8],
  ]) {
    const after = { epoch, transaction: first, row: 0xffff_ffff };
    await deliver(target, batchesOf([rows(11), rows(1)], { after }));
    for (let index = 0; index < 12; index++) {
      const [transaction, row] = index < 11 ? [first + 1, index + 1] : [first + 2, 1];
      expected.push(
        [`${epoch}`.padStart(13, '0'), `${transaction}`.padStart(16, '0'), `${row}`.padStart(10, '0')].join(
          '-',
        ),
      );
    }
  }
  const files = await Promise.all((await visiblePaths(place)).map(place.read));
  assert.deepEqual(files.join('').match(/\d{13}-\d{16}-\d{10}(?=-[\da-f]{10})/g), expected);
});

test('a column keeps its place in the files, and each change of the table has a script', async (t) => {
  const { write, lines, folder, statements } = await setUp(
    t,
    {},
    '${tableName}/day=${opTimestamp[yyyy-MM-dd]}',
  );
  const altered = tableOf('shop.Orders', { first: 'date', id: 'integer', note: 'text' }, ['id']);
  const changes = [
    insert(ORDERS, { id: 1, note: 'a' }),
    insert(altered, { first: '2024-02-29', id: 2, note: 'b' }),
  ];
  await write(changes);
  assert.deepEqual(await lines(), ['I \\N 1 a', 'I \\N 2 b 2024-02-29']);
  assert.deepEqual(
    statements().map((text) => text.split(/ `|\n/)[0]),
    [
      'CREATE DATABASE IF NOT EXISTS',
      'CREATE EXTERNAL TABLE IF NOT EXISTS',
      'CREATE OR REPLACE VIEW',
      'MSCK REPAIR TABLE',
      'ALTER TABLE',
      'CREATE OR REPLACE VIEW',
      'MSCK REPAIR TABLE',
    ],
  );
  assert.equal(statements()[4], 'ALTER TABLE `shop`.`orders` ADD COLUMNS (\n  `first` date\n) CASCADE');

  await write(changes);
  assert.deepEqual(
    readdirSync(folder),
    ['shop.orders.000001.sql', 'shop.orders.000002.sql'],
    'a replay changes nothing',
  );
});

test('writers that add different columns at once agree on their order', async (t) => {
  const { open, lines, statements } = await setUp(t);
  const names = ['a', 'b', 'c', 'd'];
  await Promise.all(
    names.map(async (name) => {
      const table = tableOf('shop.t', { [name]: 'text' });
      table.columns[0].nativeType = 'guessed';
      const target = await open();
      await target.recover(name);
      await deliver(target, batchesOf([[insert(table, { [name]: name })]]));
    }),
  );
  const order = statements().flatMap((text) => /^ {2}`(\w)` string/m.exec(text)?.[1] ?? []);
  assert.deepEqual(order.toSorted(), names);
  for (const name of names) assert.ok(statements().at(-1).includes(`l.\`${name}\``), name);
  for (const line of await lines()) {
    const values = line.split(' ').slice(2);
    const place = values.findIndex((value) => value !== '\\N');
    assert.equal(values[place], order[place]);
  }
});

for (const [type, value] of [
  ['date', '0000-00-00'],
  ['date', '2023-02-29'],
  ['date', 'infinity'],
  ['date', '0044-03-15 BC'],
  ['timestamp', '10000-01-01 00:00:00'],
  ['timestamp', '2026-00-10 00:00:00'],
  ['decimal', 'NaN'],
]) {
  test(`the ${type} ${value} stops the group, until such columns are kept as text`, async (t) => {
    const table = tableOf('shop.t', { v: type });
    Object.assign(table.columns[0], { size: 10, scale: 0 });
    const first = await setUp(t);
    await assert.rejects(first.write([insert(table, { v: value })]), { code: 'HIVE_VALUE_DOES_NOT_FIT' });
    const second = await setUp(t, { hiveTextTypes: type }, undefined, first.place);
    await second.write([insert(table, { v: value })]);
    assert.deepEqual(await second.lines(), [`I \\N \\N ${value}`]);
    assert.match(readFileSync(join(second.folder, 'shop.t.000002.sql'), 'utf8'), /l.`v_2` AS c0/);
  });
}

test('a folder takes one table in one format, and no files from before', async (t) => {
  const taken = { code: 'HIVE_FOLDER_TAKEN' };
  const { write, place } = await setUp(t, {}, '${tableName}');
  const row = insert(ORDERS, { id: 1, note: 'a' });
  await write([row]);
  await assert.rejects(write([{ ...row, table: { ...ORDERS, schema: 'other' } }]), taken);
  await assert.rejects((await setUp(t, { format: 'json_row' }, '${tableName}', place)).write([row]), taken);
  mkdirSync(join(place.root, 'old'));
  writeFileSync(join(place.root, 'old/rows.txt'), 'x');
  await assert.rejects(write([{ ...row, table: { ...ORDERS, name: 'old' } }]), taken);
});

test('a change without its key stops the group', async (t) => {
  const { write } = await setUp(t);
  await assert.rejects(write([{ op: 'D', table: ORDERS, before: { note: 'a' } }]), {
    code: 'HIVE_KEY_MISSING',
  });
});

test('a partial row cannot move to a key that is none at the source', async (t) => {
  const table = tableOf('shop.t', { code: 'text', note: 'text' }, ['code']);
  Object.assign(table.columns[0], { isChosenKey: true });
  const move = (before) => ({ op: 'U', table, before, after: { code: 'b' } });
  const { write, lines } = await setUp(t);
  await assert.rejects(write([move({ code: 'a' })]), { code: 'KEY_UPDATE' });
  await write([move({ code: 'a', note: 'n' })]);
  assert.deepEqual(await lines(), ['D \\N a n', 'I \\N b n']);
});
