import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { batchesOf } from '../../support/changes.js';
import { ENGINES, insert, remove, sqlDestination, update } from '../../support/sql-targets.js';
import { deliver } from '../../support/targets.js';

const ID_NOTE = { id: 'integer', note: 'text' };
const row = (id, note) => ({ id, note });

for (const engine of ENGINES) {
  describe(engine, () => {
    test('a load doubles no row where the target does not enforce the key', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      for (const [name, own, parameters] of [
        ['sets', '', ''],
        ['wider', ', own INT', ''],
        ['ordered', '', 'NOBATCHSQL'],
      ]) {
        await query(`CREATE TABLE $.${name} (id INT, note TEXT${own})`);
        await query(`INSERT INTO $.${name} (id, note) VALUES (1, 'old'), (2, 'old'), (3, 'old'), (5, 'old')`);
        const a = table(name, ID_NOTE, ['id']);
        for (const change of [
          insert(a, row(1, 'loaded')),
          update(a, row(2, 'old'), row(3, 'moved')),
          update(a, row(4, 'old'), row(5, 'came')),
        ])
          await apply([[change]], { load: 'rows', parameters });
        assert.equal(
          (await rows(`SELECT id, note FROM $.${name} ORDER BY id`)).join(' '),
          '1,loaded 3,moved 5,came',
        );
      }
    });

    test('a first load stops at the rows of a keyless table, unless they are meant to stay', async (t) => {
      const { query, table, open, rows } = await sqlDestination(t, engine);
      await query('CREATE TABLE $.a (id INT, note TEXT)');
      const load = async (parameters, key = []) => {
        const a = table('a', ID_NOTE, key);
        const target = await open(parameters);
        const [batch] = batchesOf([[insert(a, row(1, 'x'))]], { after: await target.recover('rtest') });
        const begin = { ...batch, records: Buffer.alloc(0), load: 'begin' };
        await deliver(target, [begin, { ...batch, load: 'end' }]).finally(() => target.close());
        return (await rows('SELECT * FROM $.a')).length;
      };
      assert.equal(await load(''), 1);
      await assert.rejects(load(''), { code: 'TARGET_NOT_EMPTY' });
      assert.equal(await load('', ['id']), 1);
      assert.equal(await load('APPENDLOADS'), 2);
      assert.equal(await load('INSERTALLRECORDS'), 3);
    });

    test('a loaded key never replaces one that differs in letter case', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      if (engine === 'postgres')
        await query(
          "CREATE COLLATION $.loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
        );
      const collation = { postgres: '$.loose', sqlite: 'NOCASE' }[engine] ?? 'utf8mb4_general_ci';
      await query(`CREATE TABLE $.a (id VARCHAR(9) COLLATE ${collation} PRIMARY KEY, note TEXT)`);
      const a = table('a', { id: 'text', note: 'text' }, ['id']);
      await apply([[insert(a, row('k', 'small')), insert(a, row('m', 'gone'))]]);
      await assert.rejects(apply([[insert(a, row('K', 'capital'))]], { load: 'rows' }), {
        code: 'TARGET_ROW_DUPLICATE',
      });
      await apply([[update(a, row('k'), row('k', 'kept')), remove(a, row('m'))]]);
      await apply([[update(a, row('k'), row('K', 'kept'))]], { parameters: 'NOBATCHSQL' });
      assert.deepEqual(await rows('SELECT * FROM $.a'), [['K', 'kept']]);
    });

    test('rows from before a new key column still apply, and NULL never becomes a generated key', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      const origin = { engine: 'mysql', name: 'shop.a' };
      const column = (name, nullable) => ({ name, type: 'integer', size: 32, nativeType: 'int', nullable });
      const old = { ...table('a', {}), columns: [column('n', true)], origin };
      const keyed = { ...old, columns: [column('n', true), column('id', false)], key: [1] };
      await apply([[insert(old, { n: 1 })], [{ op: 'T', table: keyed }, insert(keyed, { n: 1, id: 7 })]]);
      assert.deepEqual(await rows('SELECT * FROM $.a'), [['1', '7']]);
      await query('CREATE TABLE $.b (id INTEGER PRIMARY KEY, note TEXT)');
      await assert.rejects(apply([[insert(table('b', ID_NOTE), row(null, 'x'))]]), {
        code: 'VALUE_DOES_NOT_FIT',
      });
    });
  });
}

test("PostgreSQL's child tables keep their rows through their parent's changes and reload", async (t) => {
  const { query, table, apply, rows } = await sqlDestination(t, 'postgres');
  await query('CREATE TABLE $.a (id INT PRIMARY KEY, note TEXT); CREATE TABLE $.heir () INHERITS ($.a)');
  await query("INSERT INTO $.heir VALUES (1, 'heir')");
  const a = table('a', ID_NOTE, ['id']);
  for (const parameters of ['', 'NOBATCHSQL']) {
    await apply([[{ op: 'T', table: a }, insert(a, row(1, 'own'))]], { load: 'end', parameters });
    await apply([[update(a, row(1), row(1, 'new'))]], { parameters });
    await apply([[remove(a, row(1))]], { parameters });
    assert.deepEqual(await rows('SELECT * FROM $.a'), [['1', 'heir']]);
  }
});

test("a change to PostgreSQL's identity column is never dropped, and other updates pass", async (t) => {
  const { query, table, apply, rows } = await sqlDestination(t, 'postgres');
  await query(
    'CREATE TABLE $.a (id INT PRIMARY KEY, n INT GENERATED ALWAYS AS IDENTITY, note TEXT, own INT)',
  );
  const a = table('a', { id: 'integer', n: 'integer', note: 'text' }, ['id']);
  await apply([[insert(a, { id: 1, n: 5, note: 'x' })]]);
  const refusal = { code: 'TARGET_ROW_REFUSED', message: /SET GENERATED BY DEFAULT/ };
  for (const parameters of ['', 'NOBATCHSQL']) {
    await apply([[update(a, { id: 1 }, { id: 1, n: 5, note: parameters })]], { parameters });
    for (const before of [{ id: 1 }, { id: 1, n: 5 }])
      await assert.rejects(apply([[update(a, before, { id: 1, n: 6, note: 'y' })]], { parameters }), refusal);
    await assert.rejects(apply([[update(a, { id: 2 }, { id: 2, n: 6, note: 'y' })]], { parameters }), {
      code: 'TARGET_ROW_MISSING',
    });
    assert.deepEqual(await rows('SELECT n, note FROM $.a'), [['5', parameters]]);
  }
  for (const change of [update(a, { id: 1 }, { id: 1, n: 6 }), insert(a, { id: 1, n: 6, note: 'y' })])
    await assert.rejects(apply([[change]], { load: 'rows' }), refusal);
});

test("a whole row takes a new identity on PostgreSQL, also when its neighbour's failure ends the set", async (t) => {
  const { query, table, apply, rows } = await sqlDestination(t, 'postgres');
  const identity = 'INT GENERATED ALWAYS AS IDENTITY';
  await query(`CREATE TABLE $.a (id ${identity} PRIMARY KEY, n ${identity})`);
  const a = table('a', { id: 'integer', n: 'integer' }, ['id']);
  await apply([[1, 2].map((id) => insert(a, { id, n: id }))]);
  const changes = [update(a, { id: 1 }, { id: 1, n: 6 }), update(a, { id: 2 }, { id: 3, n: 2 })];
  await apply([[...changes, remove(a, { id: 9 })]], { parameters: 'REPERROR (1403, IGNORE)' });
  assert.deepEqual((await rows('SELECT * FROM $.a ORDER BY id')).join(' '), '1,6 3,2');
});

test('zero dates and NUL characters reach PostgreSQL by their stand-ins, in a keyless table too', async (t) => {
  const { table, apply, rows } = await sqlDestination(t, 'postgres');
  const a = table('a', { day: 'date', note: 'text' });
  const odd = { day: '0000-00-00', note: 'a\0b' };
  await assert.rejects(apply([[insert(a, odd)]]), { code: 'VALUE_DOES_NOT_FIT', remedy: /ZERODATES/ });
  await apply([[insert(a, odd), insert(a, odd), remove(a, odd)]], {
    parameters: 'ZERODATES NULL\nNULCHARACTERS REMOVE',
  });
  assert.deepEqual(await rows('SELECT * FROM $.a'), [[null, 'ab']]);
});

test('text in a cell that claims to be a number never becomes SQL on MySQL', async (t) => {
  const { query, table, apply } = await sqlDestination(t, 'mysql');
  await query('CREATE TABLE $.a (id INT PRIMARY KEY, n DOUBLE)');
  const a = table('a', { id: 'integer', n: 'double' }, ['id']);
  await assert.rejects(apply([[insert(a, { id: 1, n: '1),(2,2' })]]), { code: 'VALUE_DOES_NOT_FIT' });
});
