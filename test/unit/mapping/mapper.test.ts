import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ChangeCursor } from '../../../src/change/change-cursor.js';
import { Mapper } from '../../../src/mapping/mapper.js';
import { parseGroup } from '../../../src/params/group.js';
import { batchesOf, changesOf, tableOf } from '../../support/changes.js';

const USERS = tableOf('shop.Users', { ssn: 'text', id: 'integer', name: 'text' }, ['id']);
const LOGS = tableOf('shop.logs', { line: 'text' });
const ANN = { ssn: 'secret', id: '1', name: 'a'.repeat(300) };
const [BATCH] = batchesOf([
  [
    { op: 'I', table: LOGS, after: { line: 'x' } },
    { op: 'U', table: USERS, before: { ssn: null, id: '1' }, after: ANN },
  ],
  [
    { op: 'D', table: USERS, before: ANN },
    { op: 'T', table: USERS },
  ],
]);

function mapperFor(statements) {
  const text = `EXTRACT e\nSOURCEDB mysql://u@127.0.0.1/shop\nEXTTRAIL dirdat/aa\n${statements}`;
  return new Mapper(parseGroup(text, { home: '/home', file: 'e.prm', name: 'E' }).config.tables);
}
const mapped = (statements) => mapperFor(statements).map(BATCH);
const summary = (statements) => changesOf(mapped(statements)).map(({ op, table }) => `${op} ${table}`);

test('a rename copies no row', () => {
  const batch = mapped('TABLE shop.*, TARGET dw.raw_*;');
  assert.equal(batch.records, BATCH.records);
  assert.deepEqual(
    batch.tables.map(({ schema, name }) => `${schema}.${name}`),
    ['dw.raw_logs', 'dw.raw_Users'],
  );
});

test('an excluded column leaves neither its values nor its name, and the key follows', () => {
  for (const clause of ['COLSEXCEPT (SSN)', 'COLS (name, id)']) {
    const batch = mapped(`TABLE shop.users, ${clause};`);
    const ann = { id: '1', name: ANN.name };
    assert.deepEqual(changesOf(batch, { withIds: true }), [
      { op: 'U', table: 'shop.Users', before: { id: '1' }, after: ann, transaction: 1, row: 2 },
      { op: 'D', table: 'shop.Users', before: ann, transaction: 2, row: 1 },
      { op: 'T', table: 'shop.Users', transaction: 2, row: 2 },
    ]);
    assert.doesNotMatch(batch.records.toString('latin1') + JSON.stringify(batch.tables), /secret|ssn|logs/);
    assert.deepEqual(batch.tables[0].key, [0]);
  }
});

test('a wildcard beside a named table neither doubles its rows nor leaks its columns', () => {
  for (const statements of [
    'TABLE shop.*;\nTABLE shop.users, COLSEXCEPT (ssn);',
    'TABLE shop.users, COLSEXCEPT (ssn);\nTABLE shop.*;',
    'TABLE shop.*, COLSEXCEPT (ssn);\nTABLE *.*, COLSEXCEPT (ssn);',
  ]) {
    assert.deepEqual(summary(statements), ['I shop.logs', 'U shop.Users', 'D shop.Users', 'T shop.Users']);
    assert.doesNotMatch(mapped(statements).records.toString('latin1'), /secret/);
  }
  assert.throws(() => mapped('TABLE shop.*;\nTABLE shop.u*, COLSEXCEPT (ssn);'), /e\.prm:5: .*line 4/);
});

test('a column that is not there, or a key that is left out, stops the group', () => {
  assert.throws(() => mapped('TABLE shop.users, COLSEXCEPT (sn);'), {
    message: /no column sn/,
    remedy: /mean ssn/,
  });
  assert.throws(() => mapped('TABLE shop.users, COLSEXCEPT (id);'), /key column id/);
  assert.deepEqual(mapped('TABLE shop.users, COLSEXCEPT (id, later*), KEYCOLS (name);').tables[0].key, [1]);
  assert.deepEqual(mapped('TABLE shop.users, KEYCOLS (name, na*);').tables[0].key, [2]);
  for (const key of ['ssn', 'id, s*']) {
    const statement = `TABLE shop.users, COLMAP (USEDEFAULTS, ssn = @MASK (ssn, 0, 2)), KEYCOLS (${key});`;
    assert.throws(() => mapped(statement), /key column ssn .* masked/);
  }
});

test('switches, exclusions and quoted names choose the changes', () => {
  assert.deepEqual(summary('IGNOREDELETES\nIGNORETRUNCATES\nTABLE shop.users;'), ['U shop.Users']);
  assert.deepEqual(summary('TABLEEXCLUDE shop.u*\nTABLE shop.*;'), ['I shop.logs']);
  assert.deepEqual(summary('TABLE shop."users";'), []);
});

test('a table with two targets is counted for each, and its rows keep their place in the trail', () => {
  const mapper = mapperFor('TABLE shop.users, TARGET a.*;\nTABLE shop.users, TARGET b.*;');
  const batch = mapper.map(BATCH);
  const counts = { source: 'shop.Users', inserts: 0, updates: 1, deletes: 1, truncates: 1 };
  assert.deepEqual(mapper.count(batch), [
    { ...counts, target: 'a.Users' },
    { ...counts, target: 'b.Users' },
  ]);
  const offsets = (of) => {
    const found = [];
    for (const change = new ChangeCursor(of); change.next(); ) found.push(change.rowOffset);
    return found;
  };
  assert.deepEqual(
    offsets(batch),
    offsets(BATCH)
      .slice(1)
      .flatMap((offset) => [offset, offset]),
  );
});

test('a truncate never takes the rows that other tables have in a shared target', () => {
  const [truncate] = batchesOf([[{ op: 'T', table: USERS }]]);
  const reload = { ...truncate, load: 'begin' };
  for (const statements of [
    'TABLE shop.*, TARGET dw.all;',
    'TABLE shop.users, TARGET dw.all;\nTABLE shop.logs, TARGET dw.all;',
    'TABLE shop.Users, TARGET dw.*;\nTABLE shop2.Users, TARGET dw.*;',
    'TABLE shop.users, TARGET shop.logs;\nTABLE shop.logs;',
  ]) {
    for (const batch of [truncate, reload]) {
      assert.throws(() => mapperFor(statements).map(batch), { code: 'MAPPING', remedy: /IGNORETRUNCATES/ });
      assert.deepEqual(changesOf(mapperFor(`IGNORETRUNCATES\n${statements}`).map(batch)), []);
    }
  }
  assert.equal(changesOf(mapperFor('TABLE shop.users, TARGET dw.all;').map(truncate)).length, 1);

  const shards = mapperFor('TABLE *.*, TARGET dw.*;');
  assert.equal(changesOf(shards.map(truncate)).length, 1);
  shards.check({ ...USERS, schema: 'shop2' });
  assert.throws(() => shards.map(truncate), { code: 'MAPPING' });
});
