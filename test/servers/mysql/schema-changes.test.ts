import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import {
  beginFromRemedy,
  brief,
  FLAVOURS,
  faultOf,
  MARIADB,
  schemaOn,
  versionIsAtLeast,
  versionOf,
} from '../../support/mysql.js';
import { sharedServer } from '../../support/servers.js';

const TABLE = 'CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(10), d DECIMAL(5,2));';
const PARTITIONED = `CREATE TABLE p (id INT PRIMARY KEY) PARTITION BY RANGE (id)
  (PARTITION p0 VALUES LESS THAN (10), PARTITION p1 VALUES LESS THAN (20));`;
const AS_STATEMENTS = 'SET binlog_format = STATEMENT;';

for (const flavour of FLAVOURS) {
  describe(flavour, () => {
    let url;
    before(async () => {
      url = await sharedServer(flavour);
    });

    test('rows have the columns of their time, however far behind the extract is', async (t) => {
      const { sql, capture } = await schemaOn(t, url, 'CREATE TABLE t (id INT PRIMARY KEY, a INT, b TEXT)');
      const first = await capture();
      await first.close();
      // Before 8.0.21, GTIDs rule out CREATE TABLE ... SELECT.
      const copy = versionIsAtLeast(await versionOf(sql), '8.0.21') ? 'AS' : '(id INT); INSERT INTO copied';
      await sql(`INSERT INTO t VALUES (1, 2, 'x');
        ALTER TABLE t ADD COLUMN c DATE FIRST; INSERT INTO t VALUES ('2020-01-02', 2, 3, 'y');
        ALTER TABLE t DROP COLUMN a, RENAME COLUMN b TO \`b 2\`; DELETE FROM t WHERE id = 1;
        CREATE TABLE later (a INT, b INT, PRIMARY KEY (b, a)); INSERT INTO later VALUES (1, 2);
        CREATE TABLE copied ${copy} SELECT id FROM t`);
      const changes = await capture({ position: first.position });
      assert.deepEqual(await changes.untilNow(), [
        { op: 'I', table: 't', after: { id: '1', a: '2', b: 'x' } },
        { op: 'I', table: 't', after: { c: '2020-01-02', id: '2', a: '3', b: 'y' } },
        { op: 'D', table: 't', before: { c: null, id: '1', 'b 2': 'x' } },
        { op: 'I', table: 'later', after: { a: '1', b: '2' } },
        { op: 'I', table: 'copied', after: { id: '2' } },
      ]);
      assert.deepEqual([changes.tables.later.key, changes.tables.copied.key], [[1, 0], []]);
    });

    test('a table stays the same object while its definition holds, whatever its table id', async (t) => {
      const { sql, capture } = await schemaOn(t, url, TABLE);
      const changes = await capture();
      await sql('INSERT INTO t (id) VALUES (1)');
      await changes.untilNow();
      const table = changes.tables.t;
      await sql('FLUSH TABLES t; ALTER TABLE t ADD INDEX (v); INSERT INTO t (id) VALUES (2)');
      assert.equal((await changes.untilNow()).length, 1);
      assert.equal(changes.tables.t, table);
    });

    test('whatever empties a table arrives as a truncate', async (t) => {
      const { sql, capture, name } = await schemaOn(
        t,
        url,
        `${TABLE} ${PARTITIONED}
        CREATE TABLE a (id INT); CREATE TABLE b (id INT); CREATE TABLE other (id INT)`,
      );
      const first = await capture({ excludes: ['other*'] });
      await first.close();
      await sql(`/* why */ truncate \`t\`; TRUNCATE TABLE other; ALTER TABLE p TRUNCATE PARTITION ALL;
        DROP TABLE IF EXISTS never, a; RENAME TABLE b TO other_b; DROP TABLE p; DROP DATABASE ${name}`);
      const changes = await capture({ excludes: ['other*'], position: first.position });
      const read = brief(await changes.untilNow());
      assert.deepEqual(read.slice(0, 5), ['T t', 'T p', 'T a', 'T b', 'T p']);
      assert.ok(read.slice(5).includes('T t') && !read.join().includes('other'));
      assert.equal(changes.tables.a.columns.length, 1);
    });

    test('statements that change no captured row flow on', async (t) => {
      const { sql, capture } = await schemaOn(t, url, `${TABLE} ${PARTITIONED} CREATE TABLE other (id INT)`);
      const changes = await capture({ excludes: ['other*'] });
      await sql(`INSERT INTO t VALUES (1, 'a', 1.25);
        ALTER TABLE t MODIFY id BIGINT NOT NULL AUTO_INCREMENT, CHANGE v w TEXT COMMENT 'DROP PARTITION', MODIFY d DECIMAL(9,3);
        ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4; ALTER TABLE p ADD PARTITION (PARTITION p2 VALUES LESS THAN (30));
        RENAME TABLE t TO other_t, other_t TO t; OPTIMIZE TABLE t; CREATE VIEW seen AS SELECT * FROM t;
        CREATE PROCEDURE wipe() BEGIN TRUNCATE t; DELETE FROM t; END;
        CREATE TEMPORARY TABLE p (id INT); TRUNCATE p; DROP TABLE p;
        ${AS_STATEMENTS} REPLACE INTO other SELECT id FROM t; DELETE FROM other WHERE id IN (SELECT id FROM t);
        UPDATE other SET id = RAND() + @nothing; SET binlog_format = ROW; INSERT INTO t VALUES (2, 'b', 1.125);
        ALTER TABLE t ADD n INT; TRUNCATE t; ALTER TABLE t MODIFY d INT;
        CREATE TABLE fresh (id INT); ALTER TABLE fresh ADD n INT NOT NULL`);
      assert.deepEqual(brief(await changes.untilNow()), ['I t 1 a 1.25', 'I t 2 b 1.125', 'T t']);
      assert.deepEqual(changes.reloads, []);
    });

    const unlogged = {
      'an insert in statement format': `${AS_STATEMENTS} INSERT INTO t (id) VALUES (5)`,
      'a joined update in statement format': `${AS_STATEMENTS} BEGIN; UPDATE other o JOIN t ON t.id > 0 SET t.v = 'z'; INSERT INTO other VALUES (1); COMMIT`,
      'a function that writes, in statement format': `CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END; ${AS_STATEMENTS} SELECT f()`,
    };
    for (const [what, statements] of Object.entries(unlogged)) {
      test(`${what} stops the extract after all earlier changes, and the remedy gets past it`, async (t) => {
        const { sql, capture } = await schemaOn(
          t,
          url,
          `${TABLE} ${PARTITIONED} CREATE TABLE other (id INT PRIMARY KEY)`,
        );
        const changes = await capture({ excludes: ['other'] });
        await sql(
          `INSERT INTO t VALUES (1, 'abc', 1.25); ${statements}; SET binlog_format = ROW; INSERT INTO p VALUES (15)`,
        );
        const fault = await faultOf(changes.untilNow());
        assert.equal(fault.code, 'MYSQL_UNLOGGED_CHANGE');
        assert.deepEqual(brief(changes.committed), ['I t 1 abc 1.25']);
        await changes.close();

        const again = await capture({ excludes: ['other'], position: changes.position });
        assert.equal((await faultOf(again.untilNow())).code, 'MYSQL_UNLOGGED_CHANGE');
        await again.close();
        const past = await capture({ excludes: ['other'], begin: beginFromRemedy(fault) });
        assert.deepEqual(brief(await past.untilNow()), ['I p 15']);
      });
    }

    const ghost = (change) => `CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ${change};`;
    const cutOver = 'RENAME TABLE t TO _t_del, _t_gho TO t';
    const reloaded = [
      ['ALTER TABLE p DROP PARTITION p0', /^p: .*DROP PARTITION/],
      ['ALTER TABLE p TRUNCATE PARTITION p0', /^p: .*TRUNCATE PARTITION/],
      ['ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE other', /^p: .*EXCHANGE PARTITION/],
      ['RENAME TABLE other TO u', /^u: .*other was renamed/],
      ['CREATE TABLE _p_new LIKE p; RENAME TABLE p TO _p_old, _p_new TO p', /^p: .*_p_new was renamed/],
      [
        `${ghost('ADD n INT')} RENAME TABLE t TO _t_del; RENAME TABLE _t_gho TO t`,
        /^t: .*_t_gho was renamed/,
      ],
      [ghost('ADD n INT DEFAULT 1') + cutOver, /^t: .*new column n/],
      [ghost('MODIFY v VARCHAR(1)') + cutOver, /^t: .*column v/],
      [ghost('ADD UNIQUE (v)') + cutOver, /^t: .*unique key/],
      [
        'ALTER TABLE t RENAME COLUMN d TO e; ALTER TABLE t MODIFY e DECIMAL(5,1)',
        /^t: .*column e to decimal/,
      ],
      ["SET sql_mode = ''; ALTER TABLE t MODIFY v VARCHAR(1)", /^t: .*column v to varchar/],
      [
        "SET sql_mode = ''; ALTER TABLE t ADD n INT; ALTER TABLE t MODIFY n INT NOT NULL",
        /^t: .*column n to int/,
      ],
      [
        'ALTER TABLE t ADD n INT; ALTER TABLE t MODIFY n INT NOT NULL AUTO_INCREMENT UNIQUE',
        /^t: .*column n/,
      ],
      ['ALTER TABLE t ADD n INT NOT NULL', /^t: .*new column n/],
      ["ALTER TABLE t ADD (m INT, n CHAR(1) DEFAULT 'x')", /^t: .*new column n/],
      ['ALTER TABLE t DROP v; ALTER TABLE t ADD v INT', /^t: .*column v anew/],
      ...(flavour === MARIADB ? [['ALTER IGNORE TABLE t ADD UNIQUE (v)', /^t: ALTER IGNORE/]] : []),
    ];
    for (const [statements, reason] of reloaded) {
      test(`a reload is asked for once, and again if the log is read again, after: ${statements}`, async (t) => {
        const { sql, capture } = await schemaOn(
          t,
          url,
          `${TABLE} ${PARTITIONED} CREATE TABLE other (id INT PRIMARY KEY)`,
        );
        const first = await capture({ excludes: ['other'] });
        await first.close();
        await sql(
          `INSERT INTO t VALUES (1, 'abc', 1.25); ${statements}; INSERT INTO p VALUES (15); DELETE FROM t`,
        );
        for (let attempt = 0; attempt < 2; attempt++) {
          const changes = await capture({ excludes: ['other'], position: first.position });
          const read = brief(await changes.untilNow());
          assert.ok(read[0] === 'I t 1 abc 1.25' && read.includes('I p 15'));
          assert.equal(changes.reloads.length, 1);
          assert.match(changes.reloads[0], reason);
          await changes.close();
        }
      });
    }

    const swaps = {
      'gh-ost': `CREATE TABLE _t_ghc (hint TEXT); INSERT INTO _t_ghc VALUES ('state'); CREATE TABLE _t_gho LIKE t;
        ALTER TABLE _t_gho ADD COLUMN n INT; INSERT INTO t (id) VALUES (2); INSERT INTO _t_gho (id, v, d) SELECT * FROM t;
        CREATE TABLE _t_del (id INT); DROP TABLE _t_del;
        rename /* gh-ost */ table t to _t_del, _t_gho to t; DROP TABLE _t_del, _t_ghc`,
      'pt-online-schema-change': `CREATE TABLE _t_new LIKE t; ALTER TABLE _t_new ADD COLUMN n INT;
        CREATE TRIGGER pt_osc_db_t_ins AFTER INSERT ON t FOR EACH ROW REPLACE INTO _t_new (id) VALUES (NEW.id);
        INSERT INTO t (id) VALUES (2); INSERT IGNORE INTO _t_new (id, v, d) SELECT * FROM t;
        RENAME TABLE t TO _t_old, _t_new TO t; DROP TABLE _t_old`,
    };
    for (const [tool, statements] of Object.entries(swaps)) {
      test(`a swap as ${tool} makes it is an ALTER, and its shadow rows stay hidden`, async (t) => {
        const { sql, capture } = await schemaOn(
          t,
          url,
          `${TABLE} INSERT INTO t (id) VALUES (1); CREATE TABLE _own_new (id INT)`,
        );
        const changes = await capture();
        await sql(`${statements}; UPDATE t SET n = 7 WHERE id = 1; INSERT INTO _own_new VALUES (1)`);
        assert.deepEqual(brief(await changes.untilNow()), [
          'I t 2 null null',
          'U t 1 null null 7',
          'I _own_new 1',
        ]);
        assert.deepEqual(changes.reloads, []);
      });
    }

    test('a cascade is either logged, or refused until it is accepted by name', async (t) => {
      const child = (name) =>
        `CREATE TABLE ${name} (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);`;
      const { sql, capture, name } = await schemaOn(
        t,
        url,
        `${TABLE} ${child('early')}
        CREATE TABLE plain (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE RESTRICT);
        INSERT INTO t (id) VALUES (1); INSERT INTO early VALUES (1)`,
      );
      const [native] = await sql("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'");
      if (native?.Value === 'OFF') {
        const changes = await capture();
        await sql('DELETE FROM t');
        assert.deepEqual(brief(await changes.untilNow()).sort(), ['D early 1', 'D t 1 null null']);
        return;
      }
      const refusal = await faultOf(capture());
      assert.equal(refusal.code, 'MYSQL_UNLOGGED_CASCADE');
      assert.ok(refusal.remedy.endsWith(`the extract ALLOWUNLOGGEDCASCADES ${name}.early.`));

      const changes = await capture({ cascades: ['early', 'late'] });
      await sql(
        `${child('late')} ALTER TABLE plain ADD FOREIGN KEY (id) REFERENCES t (id) ON UPDATE SET NULL; INSERT INTO late VALUES (1)`,
      );
      assert.match((await faultOf(changes.untilNow())).remedy, /ALLOWUNLOGGEDCASCADES \w+\.plain/);
      await changes.close();
      const accepted = await capture({ cascades: ['*'], position: changes.position });
      assert.deepEqual(brief(await accepted.untilNow()), ['I late 1']);
    });

    if (flavour !== MARIADB) return;

    test('CREATE OR REPLACE empties a table, long unique keys and sequences stay hidden, and versioning is refused', async (t) => {
      const { sql, capture } = await schemaOn(t, url, TABLE);
      const changes = await capture();
      await sql(
        "CREATE OR REPLACE TABLE t (id INT, note TEXT UNIQUE); INSERT INTO t VALUES (1, 'a'); UPDATE t SET note = 'b'",
      );
      await sql('CREATE SEQUENCE numbers; SELECT NEXTVAL(numbers)');
      assert.deepEqual(brief(await changes.untilNow()), ['T t', 'I t 1 a', 'U t 1 b']);
      await sql('CREATE TABLE history (id INT) WITH SYSTEM VERSIONING');
      assert.equal((await faultOf(changes.untilNow())).code, 'MYSQL_TABLE_UNSUPPORTED');
      assert.equal((await faultOf(capture())).code, 'MYSQL_TABLE_UNSUPPORTED');
    });
  });
}
