import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { qualifiedName } from '../../../src/change/table.js';
import { classify } from '../../../src/sources/mysql/statements/classify.js';
import { keepsValues } from '../../../src/sources/mysql/statements/conversions.js';
import { readColumn } from '../../../src/sources/mysql/statements/table-definition.js';
import { Tokens } from '../../../src/sources/mysql/statements/tokens.js';
import { valueChangeOf } from '../../../src/sources/mysql/statements/value-changes.js';

const read = (sql, dialect) => classify(new Tokens(sql, dialect), 'db');
const check = (...args) => fc.assert(fc.property(...args), { seed: 9, numRuns: 1000 });

test('a name is read back through any quoting, spacing and comments', () => {
  const gap = fc.constantFrom(' ', '\r\n\t', "/* ' */", ' -- `\n', '#"\n', '/*!50100 */', '/*+ hint */');
  const name = fc.string({ unit: fc.constantFrom(...'a.`"\'\\ é😀,*/'), minLength: 1 });
  check(name, name, gap, fc.constantFrom('`', '"'), (schema, table, space, quote) => {
    const quoted = (text) => quote + text.replaceAll(quote, quote + quote) + quote;
    const sql = ['', 'TrunCate', '/*!80000 table*/', quoted(schema), '.', quoted(table), ''].join(space);
    assert.deepEqual(read(sql, { ansiQuotes: quote === '"', backslashEscapes: true }).truncated, {
      schema,
      name: table,
    });
  });
});

test('a string hides what is in it, with or without backslash escapes', () => {
  check(
    fc.string({ unit: fc.constantFrom("'", '\\', ', DROP PARTITION p', '/*') }),
    fc.boolean(),
    (text, backslashEscapes) => {
      const escaped = backslashEscapes ? text.replace(/['\\]/g, '\\$&') : text.replaceAll("'", "''");
      const effects = read(`ALTER TABLE t COMMENT '${escaped}', RENAME u`, {
        ansiQuotes: false,
        backslashEscapes,
      });
      assert.deepEqual([effects.rewritten, effects.moves.length], [undefined, 1]);
    },
  );
});

test('any run of words is classified without an error or a hang', () => {
  const words =
    "ALTER TABLE CREATE TRIGGER RENAME TO DROP XA COMMIT UPDATE DELETE FROM WITH MODIFY CHANGE t . , ( ) ' ` /* /*!";
  check(fc.array(fc.constantFrom(...words.split(' '))), (parts) =>
    assert.equal(typeof read(parts.join(' ')).kind, 'string'),
  );
});

test('a statement without row events names every table that it may change', () => {
  const cases = {
    'INSERT LOW_PRIORITY IGNORE INTO a.b SELECT * FROM c': 'a.b',
    'REPLACE t VALUES (1)': 'db.t',
    "LOAD DATA LOCAL INFILE 'x' REPLACE INTO TABLE `t` FIELDS TERMINATED BY ','": 'db.t',
    'UPDATE (a, x.set) LEFT JOIN c USING (id) SET a.v = (SELECT 1 FROM d)': 'db.a x.set db.c db.id',
    'WITH w AS (SELECT 1 FROM d) DELETE z FROM a AS z STRAIGHT_JOIN b WHERE id IN (SELECT 1 FROM e)':
      'db.z db.a db.b',
    'SET STATEMENT max_statement_time = 1 FOR DELETE QUICK FROM t': 'db.t',
    'CREATE TABLE t (id INT) SELECT 1': 'db.t',
    'ALTER TABLE t EXCHANGE PARTITION p WITH TABLE o.u': 'db.t o.u',
    'ALTER TABLE t CONVERT TABLE u TO PARTITION p VALUES LESS THAN (1)': 'db.t',
    'ALTER TABLE t ALGORITHM = INPLACE, DROP PARTITION a, b': 'db.t',
    'ALTER TABLE t IMPORT TABLESPACE': 'db.t',
  };
  for (const [sql, tables] of Object.entries(cases))
    assert.equal(
      (read(sql).unlogged ?? read(sql).rewritten).tables.map(qualifiedName).join(' '),
      tables,
      sql,
    );
});

test('a new column counts as filled unless old rows are sure to get NULL', () => {
  const cases = {
    'ADD a INT, ADD COLUMN b TEXT NULL DEFAULT NULL AFTER a': 'a b',
    "ADD (a INT DEFAULT 0, INDEX (a), b INT COMMENT 'NOT NULL' CHECK (b IS NOT NULL))": 'a! b',
    'ADD COLUMN IF NOT EXISTS a INT NOT NULL, ADD b INT AS (1), ADD c SERIAL, ADD d INT PRIMARY KEY':
      'a! b! c! d!',
    'ADD a TIMESTAMP, ADD b TIMESTAMP NULL, ADD c JSON DEFAULT (JSON_ARRAY())': 'a! b c!',
    'ADD period INT DEFAULT 1, ADD vector INT, ADD `key` INT REFERENCES u (id) ON DELETE SET DEFAULT':
      'period! vector key',
    'ADD UNIQUE (a), ADD CONSTRAINT c PRIMARY KEY (a), ADD PERIOD FOR p (a, b), ADD FOREIGN KEY (a) REFERENCES u (a)':
      '',
  };
  for (const [clauses, expected] of Object.entries(cases)) {
    const { addedColumns } = read(`ALTER TABLE t ${clauses}`);
    assert.equal(
      addedColumns.map(({ name, isFilled }) => name + (isFilled ? '!' : '')).join(' '),
      expected,
      clauses,
    );
  }
});

test('a MODIFY under which the server fills in NULLs changes values, also in strict mode', () => {
  const cases = [
    ['INT', 'INT NOT NULL AUTO_INCREMENT', true],
    ['INT NOT NULL', 'BIGINT NOT NULL AUTO_INCREMENT', false],
    ['INT', 'INT NOT NULL', false],
    ['TIMESTAMP', 'TIMESTAMP NOT NULL', true],
    ['TIMESTAMP', 'TIMESTAMP(3) NULL', false],
    ['TIMESTAMP NOT NULL', 'TIMESTAMP(3) NOT NULL', false],
  ];
  const context = { strict: true, isMariadb: false, wasDropped: () => false };
  for (const [old, next, changes] of cases) {
    const table = { schema: 'db', name: 't', columns: [readColumn(new Tokens(`c ${old}`))], key: [] };
    const reason = valueChangeOf(table, read(`ALTER TABLE t MODIFY c ${next}`), context);
    assert.equal(reason !== undefined, changes, `${old} to ${next}`);
  }
});

test('MODIFY passes only when no value can change', () => {
  // In strict mode, and in the mode that cuts values to fit.
  const cases = [
    ['INT', 'BIGINT', true, true],
    ['BIGINT', 'INT', true, false],
    ['INT UNSIGNED', 'INT', true, false],
    ['INT', 'INT NOT NULL', true, false],
    ['INT', 'VARCHAR(20)', true, false],
    ['INT', 'YEAR', false, false],
    ['VARCHAR(20)', 'INT', false, false],
    ['DECIMAL(5,2)', 'NUMERIC(9,3)', true, true],
    ['DECIMAL(5,2)', 'DECIMAL', false, false],
    ['FLOAT', 'DOUBLE', false, false],
    ['DOUBLE', 'DOUBLE(8,2)', false, false],
    ['DATETIME(3)', 'DATETIME', false, false],
    ['DATETIME', 'TIMESTAMP', false, false],
    ['CHAR(5)', 'CHARACTER VARYING(5)', true, true],
    ['VARCHAR(5)', 'CHAR(5)', false, false],
    ['VARCHAR(500)', 'TINYTEXT', true, false],
    ['BINARY(4)', 'BINARY(5)', false, false],
    ["ENUM('a','b')", "ENUM('b','c','a')", true, true],
    ["ENUM('a','b')", "ENUM('a')", true, false],
    ["ENUM('a','b')", "ENUM('A','b')", false, false],
    ["SET('a','b')", "SET('b','a')", false, false],
  ];
  for (const [old, next, ...expected] of cases) {
    const [from, to] = [old, next].map((type) => readColumn(new Tokens(`c ${type}`)));
    assert.deepEqual(
      [true, false].map((strict) => keepsValues(from, to, strict)),
      expected,
      `${old} to ${next}`,
    );
  }
});
