import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { batchesOf } from '../../support/changes.js';
import { ENGINES, insert, remove, sqlDestination, update } from '../../support/sql-targets.js';

const ID_NOTE = { id: 'integer', note: 'text' };
const AWKWARD = [
  "it's",
  'a\\b',
  '\\N',
  'tab\there',
  'line\r\nbreak',
  '',
  'NULL',
  '"{a,b}"',
  '😀 é',
  '?',
  '$1; --',
];
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

/** Turns dice into changes that are valid one after another, and keeps the rows that they leave. */
function play(table, held, dice) {
  const changes = [];
  for (const [kind, id, other, note, isPartial] of dice) {
    const old = held.get(id);
    const isTaken = [...held.values()].some((row) => row.code === other);
    if (kind === 9 && id === 0) {
      changes.push({ op: 'T', table });
      held.clear();
    } else if (!old) {
      held.set(id, { id, code: isTaken ? null : other, note });
      changes.push(insert(table, held.get(id)));
    } else if (kind < 2) {
      held.delete(id);
      changes.push(remove(table, isPartial ? { id } : old));
    } else {
      const edit =
        kind < 4 && !held.has(other) ? { id: other } : kind < 7 ? { code: isTaken ? null : other } : { note };
      const row = { ...old, ...edit };
      held.delete(id);
      held.set(row.id, row);
      changes.push(isPartial ? update(table, { id }, { id, ...edit }) : update(table, old, row));
    }
  }
  return changes;
}

for (const engine of ENGINES) {
  describe(`applying to ${engine}`, () => {
    test('sets leave what the changes would have left one by one', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      const shapes = {
        plain: 'code INT, PRIMARY KEY (id)',
        coded: 'code INT UNIQUE, PRIMARY KEY (id)',
        wider: "code INT UNIQUE, own VARCHAR(9) DEFAULT 'own', PRIMARY KEY (id)",
        unindexed: 'code INT',
      };
      const tables = [];
      for (const [name, rest] of Object.entries(shapes)) {
        await query(`CREATE TABLE $.${name} (id BIGINT NOT NULL, note TEXT, ${rest})`);
        tables.push([table(name, { id: 'integer', code: 'integer', note: 'text' }, ['id']), new Map()]);
      }
      const die = fc.tuple(
        fc.nat(9),
        fc.nat(24),
        fc.nat(24),
        fc.constantFrom(null, ...AWKWARD),
        fc.boolean(),
      );
      for (const dice of fc.sample(fc.array(die, { minLength: 20, maxLength: 150 }), {
        seed: 7,
        numRuns: 8,
      })) {
        await apply(tables.map(([each, held]) => play(each, held, dice)));
        for (const [{ name }, held] of tables) {
          const expected = [...held.values()].map(({ id, code, note }) => [
            `${id}`,
            code === null ? null : `${code}`,
            note,
          ]);
          assert.deepEqual(
            sorted(await rows(`SELECT id, code, note FROM $.${name}`)),
            sorted(expected),
            name,
          );
        }
      }
    });

    test('keys of every kind find their own rows, and no near one', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      const bytes = engine === 'postgres' ? 'BYTEA' : engine === 'sqlite' ? 'BLOB' : 'VARBINARY(9)';
      const big = '9007199254740992';
      const near = (prefix) => [...'01234'].map((digit) => prefix + digit);
      const kinds = [
        ['integer', 'BIGINT', near(big)],
        ['decimal', engine === 'sqlite' ? 'TEXT' : 'DECIMAL(40,5)', near(`${big}${big}.1234`)],
        ['text', 'VARCHAR(20)', AWKWARD.slice(0, 5)],
        ['binary', bytes, [[0], [0, 0], [39], [92, 255], []].map((each) => Buffer.from(each))],
        [
          'timestamp',
          { postgres: 'TIMESTAMP', sqlite: 'TEXT' }[engine] ?? 'DATETIME(6)',
          near('2026-01-01 10:00:00.00001').map((each) => each.replace(/0$/, '5')),
        ],
        ['double', 'DOUBLE PRECISION', ['0.1', '0.10000000000000002', '1e+21', '1.5e-7', '5']],
      ];
      for (const [type, native, keys] of kinds) {
        for (const key of [['k'], ['k', 'part'], []]) {
          const name = `${type}${key.length}`;
          await query(
            `CREATE TABLE $.${name} (k ${native}, part INT, n INT${key.length > 0 ? `, PRIMARY KEY (${key})` : ''})`,
          );
          const a = table(name, { k: type, part: 'integer', n: 'integer' }, key);
          const row = (n) => ({ k: keys[n % 10], part: 1, n });
          await apply([[0, 1, 2, 3, 4].map((n) => insert(a, row(n)))]);
          await apply([
            [remove(a, row(1)), remove(a, row(3)), update(a, row(0), row(10)), update(a, row(2), row(12))],
          ]);
          await assert.rejects(
            apply([[remove(a, { ...row(1), n: 4 })]]),
            { code: 'TARGET_ROW_MISSING' },
            name,
          );
          assert.deepEqual((await rows(`SELECT n FROM $.${name} ORDER BY n`)).join(' '), '4 10 12', name);
        }
      }
    });

    test('rows may trade the values of a unique key', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      await query('CREATE TABLE $.seats (id INT PRIMARY KEY, seat INT UNIQUE)');
      await query('INSERT INTO $.seats VALUES (1, 1), (2, 2)');
      const seats = table('seats', { id: 'integer', seat: 'integer' }, ['id']);
      await apply([[1, 2].map((id) => update(seats, { id, seat: id }, { id, seat: 3 - id }))]);
      assert.deepEqual(await rows('SELECT seat FROM $.seats ORDER BY id'), [['2'], ['1']]);
    });

    test('one change takes one of the identical rows of a keyless table', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      const [ratio, doc, raw] = { postgres: ['REAL', 'JSON', 'BYTEA'], sqlite: ['REAL', 'TEXT', 'BLOB'] }[
        engine
      ] ?? ['FLOAT', 'JSON', 'BLOB'];
      await query(`CREATE TABLE $.log (note VARCHAR(9), ratio ${ratio}, doc ${doc}, raw ${raw})`);
      const log = table('log', { note: 'text', ratio: 'float', doc: 'json', raw: 'binary' });
      const row = { note: 'a', ratio: '0.1', doc: '{"a": 1}', raw: Buffer.from([0, 92, 255]) };
      const blank = { note: null, ratio: null, doc: null, raw: null };
      const others = [
        { ...row, note: 'A' },
        { ...row, note: 'a ' },
      ];
      await apply([[...others, row, row, row, blank, blank].map((each) => insert(log, each))]);
      await apply([[remove(log, row), update(log, row, { ...row, note: 'b' }), remove(log, blank)]]);
      assert.deepEqual(
        sorted(await rows('SELECT note FROM $.log')),
        sorted([['A'], ['a '], ['a'], ['b'], [null]]),
      );
    });

    test('NULL does not become the default, and a column that was not sent keeps its value', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      await query("CREATE TABLE $.a (id INT PRIMARY KEY, note VARCHAR(9) DEFAULT 'default', body TEXT)");
      const a = table('a', { ...ID_NOTE, body: 'text' }, ['id']);
      await apply([[1, 2].map((id) => insert(a, { id, note: null, body: 'large' }))]);
      await apply([[update(a, { id: 2 }, { id: 3, note: 'moved' })]]);
      assert.deepEqual(await rows('SELECT * FROM $.a ORDER BY id'), [
        ['1', null, 'large'],
        ['3', 'moved', 'large'],
      ]);
    });

    test('identity and generated columns get what the source has', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      const id = { postgres: 'INT GENERATED ALWAYS AS IDENTITY PRIMARY KEY', sqlite: 'INTEGER PRIMARY KEY' }[
        engine
      ];
      await query(
        `CREATE TABLE $.a (id ${id ?? 'INT AUTO_INCREMENT PRIMARY KEY'}, n INT, twice INT GENERATED ALWAYS AS (2 * n) STORED)`,
      );
      const a = table('a', { id: 'integer', n: 'integer', twice: 'integer' }, ['id']);
      const row = (id, n) => ({ id, n, twice: 2 * n });
      await apply([[0, 5, 6].map((id) => insert(a, row(id, 1)))]);
      await apply([
        [update(a, row(0, 1), row(0, 2)), update(a, row(5, 1), row(5, 3)), update(a, row(6, 1), row(9, 4))],
      ]);
      assert.deepEqual((await rows('SELECT * FROM $.a ORDER BY id')).join(' '), '0,2,4 5,3,6 9,4,8');
    });

    test("the target's foreign keys neither refuse an order nor repeat a logged cascade", async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      await query('CREATE TABLE $.parent (id INT PRIMARY KEY)');
      await query(
        'CREATE TABLE $.child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES $.parent (id) ON DELETE CASCADE)',
      );
      const parent = table('parent', { id: 'integer' }, ['id']);
      const child = table('child', { id: 'integer', parent: 'integer' }, ['id']);
      await apply([[1, 2].flatMap((id) => [insert(child, { id, parent: id }), insert(parent, { id })])]);
      await apply([[remove(parent, { id: 1 }), remove(child, { id: 1 })]], { parameters: 'NOBATCHSQL' });
      assert.deepEqual(await rows('SELECT id FROM $.child'), [['2']]);
      await apply([
        [
          { op: 'T', table: parent },
          { op: 'T', table: child },
        ],
      ]);
      assert.deepEqual(await rows('SELECT id FROM $.parent UNION SELECT id FROM $.child'), []);
    });

    test('a trigger fires only when that is asked for, and then for each change in order', async (t) => {
      const { query, table, apply, rows } = await sqlDestination(t, engine);
      await query('CREATE TABLE $.a (id INT PRIMARY KEY, note TEXT)');
      await query('CREATE TABLE $.seen (notes TEXT)');
      await query("INSERT INTO $.seen VALUES ('')");
      const body = `UPDATE $.seen SET notes = ${engine === 'sqlite' ? 'notes || NEW.note' : 'CONCAT(notes, NEW.note)'};`;
      if (engine === 'postgres')
        await query(
          `CREATE FUNCTION $.see() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ${body} RETURN NULL; END'`,
        );
      const action = engine === 'postgres' ? 'EXECUTE FUNCTION $.see()' : `BEGIN ${body} END`;
      await query(
        `CREATE TRIGGER ${engine.startsWith('m') ? '$.' : ''}see AFTER UPDATE ON $.a FOR EACH ROW ${action}`,
      );
      const a = table('a', ID_NOTE, ['id']);
      const changes = (id) => [
        [insert(a, { id, note: '' }), ...[...'xyz'].map((note) => update(a, { id }, { id, note }))],
      ];
      if (engine === 'postgres') await apply(changes(1));
      else await assert.rejects(apply(changes(1)), { code: 'TARGET_SIDE_EFFECT', message: /trigger see/ });
      await apply(changes(2), { parameters: 'DBOPTIONS NOSUPPRESSTRIGGERS' });
      assert.deepEqual(await rows('SELECT notes FROM $.seen'), [['xyz']]);
      if (!engine.startsWith('m')) return;
      await query('DROP TRIGGER $.see');
      await query(
        `CREATE TRIGGER $.see AFTER UPDATE ON $.a FOR EACH ROW IF @trailgate IS NULL THEN ${body} END IF`,
      );
      await apply(changes(3));
      assert.deepEqual(await rows('SELECT notes FROM $.seen'), [['xyz']]);
    });

    test('a table is upserted from its load until its end, also after a restart', async (t) => {
      const { table, apply, rows } = await sqlDestination(t, engine);
      const a = table('a', ID_NOTE, ['id']);
      const row = (id, note) => ({ id, note });
      const early = [
        update(a, row(1, 'old'), row(1, 'new')),
        remove(a, row(2)),
        update(a, { id: 3 }, { id: 3 }),
      ];
      await apply([early], { sourcePosition: 'load 1;x' });
      await apply([[{ op: 'T', table: a }, insert(a, row(1, 'new'))]], { load: 'begin' });
      await apply([[insert(a, row(1, 'loaded')), insert(a, row(3, 'loaded')), remove(a, row(4))]]);
      await apply([[insert(a, row(3, 'last'))]], { load: 'end' });
      assert.deepEqual((await rows('SELECT * FROM $.a ORDER BY id')).join(' '), '1,loaded 3,last');
      await assert.rejects(apply([[remove(a, row(4))]]), { code: 'TARGET_ROW_MISSING' });
    });

    test('a transaction larger than memory holds shows only when it is whole', async (t) => {
      const { query, table, open, rows } = await sqlDestination(t, engine);
      await query('CREATE TABLE $.a (id INT PRIMARY KEY, note TEXT)');
      const a = table('a', ID_NOTE, ['id']);
      const batches = batchesOf([
        Array.from({ length: 700 }, (_, id) => insert(a, { id, note: 'x'.repeat(10_000) })),
      ]);
      const target = await open();
      await target.recover('rtest');
      for (const batch of batches) await target.apply(batch);
      assert.deepEqual(await rows('SELECT count(*) FROM $.a'), [['0']]);
      await target.commit(batches.at(-1).last);
      assert.deepEqual(await rows('SELECT count(*) FROM $.a'), [['700']]);
    });
  });
}

test('MySQL keys that differ only in case are not taken for each other', async (t) => {
  const { query, table, apply, rows } = await sqlDestination(t, 'mysql');
  await query('CREATE TABLE $.a (id VARCHAR(9) PRIMARY KEY, note TEXT)');
  const a = table('a', { id: 'text', note: 'text' }, ['id']);
  await apply([[insert(a, { id: 'a', note: 'lower' })]], { load: 'rows' });
  await assert.rejects(apply([[insert(a, { id: 'A', note: 'upper' })]], { load: 'rows' }), {
    code: 'TARGET_ROW_DUPLICATE',
  });
  await apply([[update(a, { id: 'a', note: 'lower' }, { id: 'A', note: 'moved' })]]);
  assert.deepEqual(await rows('SELECT * FROM $.a'), [['A', 'moved']]);
});

test('MySQL does not stamp a row whose time the source left alone', async (t) => {
  const { query, table, apply, rows } = await sqlDestination(t, 'mysql');
  await query('CREATE TABLE $.a (id INT PRIMARY KEY, note TEXT, at DATETIME ON UPDATE CURRENT_TIMESTAMP)');
  await query("INSERT INTO $.a VALUES (1, 'old', '2020-01-01')");
  const a = table('a', { ...ID_NOTE, at: 'timestamp' }, ['id']);
  await apply([[update(a, { id: 1 }, { note: 'new' })]]);
  assert.deepEqual(await rows('SELECT * FROM $.a'), [['1', 'new', '2020-01-01 00:00:00']]);
});

test('a MySQL table that cannot roll back is refused', async (t) => {
  const { query, table, apply } = await sqlDestination(t, 'mysql');
  await query('CREATE TABLE $.a (id INT PRIMARY KEY, note TEXT) ENGINE = MyISAM');
  await assert.rejects(apply([[insert(table('a', ID_NOTE, ['id']), { id: 1, note: '' })]]), {
    code: 'TARGET_NOT_TRANSACTIONAL',
  });
});

test('a PostgreSQL user who cannot turn foreign keys off applies in source order', async (t) => {
  const { query, table, apply, rows, schema, url } = await sqlDestination(t, 'postgres');
  await query(`CREATE TABLE $.tree (id INT PRIMARY KEY, parent INT REFERENCES $.tree);
    CREATE TABLE $.leaf (id INT PRIMARY KEY, parent INT REFERENCES $.leaf ON DELETE CASCADE);
    CREATE USER ${schema}; GRANT ALL ON SCHEMA ${schema} TO ${schema}; GRANT ALL ON $.tree, $.leaf TO ${schema}`);
  const [tree, leaf] = ['tree', 'leaf'].map((name) =>
    table(name, { id: 'integer', parent: 'integer' }, ['id']),
  );
  const target = url.replace('//postgres@', `//${schema}@`);
  await apply([[insert(tree, { id: 1, parent: null }), insert(tree, { id: 2, parent: 1 })]], { target });
  const moves = [
    insert(tree, { id: 3, parent: null }),
    update(tree, { id: 2 }, { id: 2, parent: 3 }),
    remove(tree, { id: 1 }),
  ];
  await apply([moves], { target });
  assert.deepEqual((await rows('SELECT * FROM $.tree ORDER BY id')).join(' '), '2,3 3,');
  await assert.rejects(apply([[insert(leaf, { id: 1, parent: null })]], { target }), {
    code: 'TARGET_SIDE_EFFECT',
  });
});

for (const engine of ['mysql', 'mariadb']) {
  test(`a ${engine} user who cannot create the checkpoint table or see triggers is refused`, async (t) => {
    const { query, table, apply, rows, schema, url } = await sqlDestination(t, engine);
    const user = `${schema}@'127.0.0.1'`;
    await query(`CREATE USER ${user}`);
    await query(`GRANT SELECT, INSERT, UPDATE, DELETE ON ${schema}.* TO ${user}`);
    const changes = [[insert(table('a', ID_NOTE, ['id']), { id: 1, note: '' })]];
    const target = url.replace('//root@', `//${schema}@`);
    await assert.rejects(apply(changes, { target }), { code: 'CHECKPOINT_TABLE_REFUSED' });
    await query(`GRANT CREATE ON ${schema}.* TO ${user}`);
    await assert.rejects(apply(changes, { target }), {
      code: 'TARGET_SIDE_EFFECT',
      remedy: /Grant it TRIGGER/,
    });
    await query(`GRANT TRIGGER ON ${schema}.* TO ${user}`);
    await apply(changes, { target });
    assert.deepEqual(await rows('SELECT id FROM $.a'), [['1']]);
  });
}
