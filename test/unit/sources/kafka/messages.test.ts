import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { viewOf } from '../../../../src/change/byte-writer.js';
import { ChangeCursor } from '../../../../src/change/change-cursor.js';
import { isCommit } from '../../../../src/change/position.js';
import { KeyUpdateSplitter } from '../../../../src/formats/key-updates.js';
import { messagesOf } from '../../../../src/formats/native.js';
import { parseGroup } from '../../../../src/params/group.js';
import { BadMessage } from '../../../../src/sources/kafka/messages/batch-maker.js';
import { batchMakerFor } from '../../../../src/sources/kafka/messages/registry.js';
import { decimalText } from '../../../../src/sources/kafka/messages/values.js';
import { arbitraryTransactions, expectedChanges } from '../../../support/arbitrary-changes.js';
import { batchesOf, changesOf } from '../../../support/changes.js';

const RUNS = { seed: 8, numRuns: 300 };

function configOf(statements) {
  const text = `REPLICAT r\n${statements}\nTARGETDB LIBFILE libggjava.so SET property=r.props\nMAP *.*, TARGET *.*;`;
  return parseGroup(text, { home: '/nowhere', file: 'r.prm', offline: true }).config;
}

/** Reads messages, each a value or `{ key, value, followsGap }`. A bad one gives its reason in `bad`. */
function read(statements, messages, { partitionCount = 1, name = 'srv.shop.items', rests = false } = {}) {
  const { topics } = configOf(`SOURCETOPIC t\nKAFKACONSUMER c.properties\n${statements}`);
  const maker = batchMakerFor(
    topics,
    { name, id: '', partitionCount },
    { epoch: 1, label: 't:0:', maxRows: Infinity },
  );
  const [batches, bad] = [[], []];
  const take = (offset) => {
    const batch = maker.take(offset);
    batches.push({ ...batch, records: Buffer.from(batch.records) });
    if (rests) maker.rest();
  };
  for (const [offset, given] of messages.entries()) {
    const {
      key = '',
      value = '',
      followsGap = false,
    } = given.constructor === Object ? given : { value: given };
    // What follows a value in its record batch must not be read.
    const bytes = Buffer.concat([Buffer.from(key), Buffer.from(value), Buffer.from('"}1')]);
    const keyEnd = Buffer.byteLength(key);
    const places = { keyStart: 0, keyEnd, start: keyEnd, end: bytes.length - 3 };
    const message = { bytes, view: viewOf(bytes), offset, timeMs: 5, followsGap, ...places };
    if (!maker.hasRoomFor(message)) take(offset);
    try {
      maker.add(message);
    } catch (error) {
      if (!(error instanceof BadMessage)) throw error;
      bad.push(error.message);
    }
  }
  take(messages.length);
  const changes = batches.flatMap((batch) => changesOf(batch));
  return {
    batches,
    bad,
    changes,
    rows: changes.map(({ after }) => after),
    table: batches.at(-1).tables.at(-1),
  };
}

const delimited = (fields, options = '') =>
  `MESSAGEFORMAT DELIMITED${options}\nMESSAGETABLE s.t, FIELDS (${fields})`;

test("Trailgate's format gives back every change, however small the messages and wherever reading starts", () => {
  fc.assert(
    fc.property(arbitraryTransactions, fc.constantFrom(1, 2000, 900_000), (transactions, maxBytes) => {
      const messages = batchesOf(transactions).flatMap((batch) =>
        [...messagesOf(batch, maxBytes)].map((pieces) => Buffer.concat(pieces)),
      );
      const batches = messages.map((message) => read('', [message]).batches[0]);
      assert.deepEqual(
        batches.flatMap((batch) => changesOf(batch, { withIds: true })),
        expectedChanges(transactions),
      );
      for (const batch of batches.filter(({ last }) => !isCommit(last)))
        assert.ok(
          changesOf(batch, { withIds: true }).every(
            ({ transaction }) => transaction === batch.last.transaction,
          ),
        );
      assert.ok(isCommit(batches.at(-1).last));
    }),
    { ...RUNS, numRuns: 15 },
  );
});

test("a message that is cut short, altered or of another format is bad, and the next one of Trailgate's is read", () => {
  const [transactions] = fc.sample(arbitraryTransactions, { seed: 1, numRuns: 1 });
  const [batch] = batchesOf(transactions);
  const whole = Buffer.concat([...messagesOf({ ...batch, load: 'end' }, Infinity)][0]);
  const altered = Buffer.from(whole).fill(7, 20, 21);
  const { bad, batches } = read('', [
    whole.subarray(0, -1),
    altered,
    '{}',
    '',
    Buffer.concat([whole, Buffer.alloc(1)]),
    whole,
  ]);
  assert.equal(bad.length, 5);
  assert.deepEqual(
    [batches[0].load, batches[0].tables, changesOf(batches[0])],
    ['end', batch.tables, changesOf(batch)],
  );
});

test('any text comes back from a delimited line, whatever the spacing', () => {
  const space = fc.constantFrom('', ' ', '  \t');
  const field = fc.tuple(
    space,
    fc.option(fc.string({ unit: fc.constantFrom('a', '"', ',', ' ', '\n', '\r', 'é', '\\') })),
    space,
  );
  fc.assert(
    fc.property(
      fc.array(fc.tuple(field, field), { minLength: 1 }),
      fc.constantFrom('\n', '\r\n', '\n\n'),
      (lines, lineEnd) => {
        const spell = ([before, text, after]) =>
          before + (text === null ? '' : `"${text.replaceAll('"', '""')}"`) + after;
        const { rows, bad } = read(delimited('a, b'), [
          lines.map((line) => line.map(spell).join(',')).join(lineEnd),
        ]);
        assert.deepEqual([bad, rows], [[], lines.map(([a, b]) => ({ a: a[1], b: b[1] }))]);
      },
    ),
    RUNS,
  );
});

test('a delimited message with one bad line is bad as a whole', () => {
  const messages = [
    '1,a\n2',
    '1,a,b',
    '1,"a" b"',
    '1,"a',
    'one,a',
    Buffer.from([0x31, 0x2c, 0xff]),
    '',
    ' +007 , O"Neil ',
  ];
  const { rows, bad } = read(delimited('n integer, name'), messages);
  assert.deepEqual(bad, [
    'a line has 1 of the 2 fields of FIELDS',
    'a line has more than the 2 fields of FIELDS',
    'text follows the closing quote of name',
    'the quote of name is never closed',
    'the value of n is no integer',
    'it is not UTF-8',
  ]);
  assert.deepEqual(rows, [{ n: '7', name: 'O"Neil' }]);
  assert.deepEqual(read(delimited('a, b, c', ', DELIMITER TAB'), ['\tx, y\t']).rows, [
    { a: null, b: 'x, y', c: null },
  ]);
});

test('a declared type gives its canonical spelling, or a bad message', () => {
  const cases = [
    ['integer', '18446744073709551615', '18446744073709551615'],
    ['integer', '1.5'],
    ['decimal(10, 2)', '.5', '0.50'],
    ['decimal(10,2)', '1.005'],
    ['decimal(4,2)', '-99.500', '-99.50'],
    ['decimal(4,2)', '100'],
    ['timestamp(3)', '2026-03-29 02:30:00.1234'],
    ['timestamp', '2026-03-29 02:30:00.1234567'],
    ['time(9)', '02:30:00.1234567', '02:30:00.123456700'],
    ['decimal', '-1.50e-3', '-0.00150'],
    ['decimal', '1e999999'],
    ['double', '1E21', '1e+21'],
    ['double', '1e999'],
    ['float', '0.10000000149', '0.1'],
    ['boolean', 'T', 'true'],
    ['binary', 'AP8=', Buffer.from([0, 255])],
    ['binary', 'AP8'],
    ['date', '2024-02-29', '2024-02-29'],
    ['date', '2023-02-29'],
    ['date', '01/02/2024'],
    ['time', '-838:59:59.10', '-838:59:59.1'],
    ['timetz', '10:00:00+0530', '10:00:00+05:30'],
    ['timestamp(3)', '2026-03-29T02:30', '2026-03-29 02:30:00.000'],
    ['timestamp', '2026-03-29:02:30:00.120000000', '2026-03-29 02:30:00.12'],
    ['timestamp', '2026-03-29 02:30:00Z'],
    ['timestamptz', '2026-01-01T00:30:00.000001+01', '2025-12-31 23:30:00.000001'],
    ['uuid', '0A0B0C0D-0000-4000-8000-00000000000F', '0a0b0c0d-0000-4000-8000-00000000000f'],
    ['json', '{'],
  ];
  for (const [type, text, expected] of cases)
    assert.deepEqual(
      read(delimited(`v ${type}`), [text]).rows,
      expected ? [{ v: expected }] : [],
      `${type} ${text}`,
    );
});

test('an exponent moves the point and loses no digit', () => {
  fc.assert(
    fc.property(fc.bigInt(), fc.integer({ min: -90, max: 90 }), (digits, exponent) => {
      const [whole, fraction = ''] = decimalText(`${digits}e${exponent}`).split('.');
      assert.match(whole, /^-?(0|[1-9]\d*)$/);
      assert.equal(
        BigInt(whole + fraction) * 10n ** BigInt(90 - fraction.length),
        digits * 10n ** BigInt(90 + exponent),
      );
    }),
    RUNS,
  );
});

test('JSON is taken exactly when JSON.parse takes it', () => {
  const damage = fc.tuple(
    fc.nat(),
    fc.nat(2),
    fc.constantFrom('', '"', '\\', ',', '}', ']', '0', '-', '.', 'e', ' ', '\t', ':', 'u'),
  );
  fc.assert(
    fc.property(fc.json({ stringUnit: 'grapheme' }), damage, (json, [place, removed, added]) => {
      const at = place % (json.length + 1);
      const value = Buffer.from(`[${json.slice(0, at)}${added}${json.slice(at + removed)}]`).toString();
      const { rows } = read('MESSAGEFORMAT JSON_ROW', [`{"v":${value}}`]);
      let expected = [{ v: value }];
      try {
        JSON.parse(value);
      } catch {
        expected = [];
      }
      assert.deepEqual(rows, expected);
    }),
    { ...RUNS, numRuns: 1500 },
  );
  const escapes = String.raw`\" \\ \/ \b\f\n\r\t \u00e9\u4E2D\ud83d\uDE00`;
  const texts = [escapes, '\\u12g4', '\\u123', '\\x41', '\\é'].map((text) => `{"v":"${text}"}`);
  const { rows, bad } = read('MESSAGEFORMAT JSON_ROW', texts);
  assert.deepEqual([rows, bad], [[JSON.parse(texts[0])], Array(4).fill('it is not valid JSON')]);
  assert.match(read('MESSAGEFORMAT JSON_ROW', [`{"v":${'['.repeat(1e6)}`]).bad[0], /nested more than 256/);
});

test('JSON rows keep every digit, and gain columns as they are met', () => {
  const { rows, bad, table } = read('MESSAGEFORMAT JSON_ROW', [
    '\ufeff{"id": 9007199254740993, "price": null, "code": 7}',
    '{"price":0.1000000000000000000010,"id":1e3,"n\\u0061me":"a\\n\\ud83d\\ude00","code":"x7","tags":[1.10]}',
    '{"id":1,"id":2}',
    '{"name":"\\ud83d"}',
    '[1]',
  ]);
  assert.deepEqual(rows, [
    { id: '9007199254740993', price: null, code: '7' },
    { id: '1000', price: '0.1000000000000000000010', code: 'x7', name: 'a\n😀', tags: '[1.10]' },
  ]);
  assert.equal(bad.length, 3);
  assert.deepEqual([table.schema, table.name], ['shop', 'items']);
  assert.deepEqual(
    table.columns.map(({ type }) => type),
    ['decimal', 'decimal', 'text', 'text', 'json'],
  );
});

test('a JSON row without a value deletes its key', () => {
  const keyed = 'MESSAGEFORMAT JSON_ROW\nMESSAGETABLE s.t, FIELDS (ID integer), KEY (id)';
  const { changes } = read(keyed, [{ key: '7' }, { key: '{"id":8}' }]);
  assert.deepEqual(
    changes.map(({ op, before }) => [op, before]),
    [
      ['D', { ID: '7' }],
      ['D', { ID: '8' }],
    ],
  );
  assert.match(read('MESSAGEFORMAT JSON_ROW', [{ key: '7' }]).bad[0], /KEY/);
});

test('op JSON keeps missing apart from NULL, and a message of several operations together', () => {
  const head = '"table":"db.shop.orders","op_ts":"2026-03-29 00:30:00.120001","primary_keys":["id"]';
  const { batches, bad, table } = read(
    'MESSAGEFORMAT JSON\nMESSAGETABLE shop.orders, FIELDS (photo binary)',
    [
      `{${head},"op_type":"I","after":{"id":1,"note":null,"photo":"AP8="}}\n{${head},"op_type":"U","after":{"id":1,"note":"n"}}`,
      `{${head},"op_type":"D","after":{"id":1}}`,
      `{${head},"op_type":"X"}`,
      { key: '1' },
      `{${head},"op_type":"T"}`,
    ],
  );
  assert.deepEqual(changesOf(batches[0], { withIds: true }), [
    {
      op: 'I',
      table: 'shop.orders',
      after: { photo: Buffer.from([0, 255]), id: '1', note: null },
      transaction: 1,
      row: 1,
    },
    {
      op: 'U',
      table: 'shop.orders',
      before: { id: '1' },
      after: { id: '1', note: 'n' },
      transaction: 1,
      row: 2,
    },
    { op: 'T', table: 'shop.orders', transaction: 5, row: 1 },
  ]);
  assert.deepEqual(bad, ['it has no before image', 'its op_type is not I, U, D or T']);
  assert.deepEqual(table.key, [1]);
  const change = new ChangeCursor(batches[0]);
  change.next();
  assert.deepEqual(
    [change.commitTimeUs, change.transactionLabel],
    [Date.UTC(2026, 2, 29, 0, 30) * 1000 + 120_001, 't:0:0'],
  );
});

const SOURCE = '"source":{"db":"app","schema":"shop","table":"items","ts_ms":1700000000000}';

test("Debezium's encodings are read by its schema", () => {
  const time = (name) => ({ type: 'int64', name: `io.debezium.time.${name}` });
  const decimal = {
    type: 'bytes',
    name: 'org.apache.kafka.connect.data.Decimal',
    parameters: { scale: '2' },
  };
  const cases = [
    [{ type: 'int64' }, '-9223372036854775808', '-9223372036854775808'],
    [{ type: 'double' }, '1.0E21', '1e+21'],
    [{ type: 'bytes' }, '"AP8="', Buffer.from([0, 255])],
    [decimal, '"/zg="', '-2.00'],
    [decimal, '12.50', '12.50'],
    [
      { type: 'struct', name: 'io.debezium.data.VariableScaleDecimal' },
      '{"scale":20,"value":"AQAAAAAAAAAB"}',
      '0.18446744073709551617',
    ],
    [time('Date'), '19782', '2024-02-29'],
    [time('Date'), '-719163', '0001-12-31 BC'],
    [time('Timestamp'), '-1', '1969-12-31 23:59:59.999'],
    [time('MicroTimestamp'), '253402300799999999', '9999-12-31 23:59:59.999999'],
    [time('MicroTimestamp'), '9223372036825200000', 'infinity'],
    [time('MicroTimestamp'), '9223372036854775807', 'infinity'],
    [time('MicroTimestamp'), '-9223372036854775808', '-infinity'],
    [time('Date'), '2146033979', 'infinity'],
    [time('Date'), '-2147472691', '-infinity'],
    [time('NanoTimestamp'), '100', '1970-01-01 00:00:00.000000100'],
    [time('MicroTime'), '-3020399000000', '-838:59:59'],
    [time('MicroDuration'), '1500000', 'PT1.5S'],
    [time('ZonedTimestamp'), '"2026-03-29T00:30:00.5Z"', '2026-03-29 00:30:00.5'],
    [time('ZonedTime'), '"04:30:00Z"', '04:30:00+00:00'],
    [{ type: 'bytes', name: 'io.debezium.data.Bits', parameters: { length: '10' } }, '"BQE="', '0100000101'],
    [{ type: 'array' }, '[1,null]', '[1,null]'],
    [{ type: 'string' }, '"__debezium_unavailable_value"', undefined],
    [{ type: 'array' }, '["__debezium_unavailable_value"]', undefined],
    [{ type: 'array' }, `[${[...Buffer.from('__debezium_unavailable_value')]}]`, undefined],
    [{ type: 'array' }, '["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]', undefined],
  ];
  for (const [schema, written, expected] of cases) {
    const envelope = JSON.stringify({ fields: [{ field: 'after', fields: [{ ...schema, field: 'v' }] }] });
    const { rows, bad } = read(
      'MESSAGEFORMAT DEBEZIUM',
      (expected === undefined ? ['c', 'u'] : ['r']).map(
        (op) => `{"schema":${envelope},"payload":{"after":{"v":${written}},${SOURCE},"op":"${op}"}}`,
      ),
    );
    if (expected === undefined) assert.match(bad.join(), /^it inserts a row without its v/);
    assert.deepEqual(rows, [expected === undefined ? {} : { v: expected }], written);
  }
});

test("Debezium's table follows its schema, and stays the same object while that does", () => {
  const event = (...names) => {
    const schema = { fields: [{ field: 'after', fields: names.map((field) => ({ field, type: 'int32' })) }] };
    const key = '{"schema":{"type":"struct"},"payload":{"a":1}}';
    return {
      key,
      value: `{"schema":${JSON.stringify(schema)},"payload":{"after":{"a":1},${SOURCE},"op":"c"}}`,
    };
  };
  const cut = event('a').value.slice(0, 40);
  const { batches, rows, bad } = read('MESSAGEFORMAT DEBEZIUM', [
    event('a'),
    event('a'),
    cut,
    event('a', 'b'),
    event('a'),
  ]);
  assert.deepEqual([rows, bad], [Array(4).fill({ a: '1' }), ['it is not valid JSON']]);
  assert.deepEqual(
    batches[0].tables.map(({ columns, key }) => [columns.length, key]),
    [
      [1, [0]],
      [2, [0]],
    ],
  );
});

test('each of 2,000 tables that take turns in a partition keeps its definition', () => {
  const events = Array.from({ length: 2000 }, (_, at) => {
    const fields = [{ field: 'after', fields: [{ field: 'a', type: 'int32' }] }];
    const payload = { after: { a: at }, source: { db: 'shop', table: `t${at}` }, op: 'c' };
    return JSON.stringify({ schema: { name: `t${at}`, fields }, payload });
  });
  const { batches, rows } = read('MESSAGEFORMAT DEBEZIUM', [...events, ...events]);
  assert.deepEqual([rows.length, new Set(batches.flatMap(({ tables }) => tables)).size], [4000, 2000]);
});

test('without a schema, declared types decode Debezium; a tombstone counts only when its delete is gone', () => {
  const key = '{"schema":{"type":"struct"},"payload":{"id":1}}';
  const { changes, bad, table } = read(
    'MESSAGEFORMAT DEBEZIUM\nMESSAGETABLE shop.items, FIELDS (price decimal(9,2), seen timestamp(3))',
    [
      { key, value: `{"before":null,"after":{"id":1,"price":"BOI=","seen":1000},${SOURCE},"op":"u"}` },
      { key, value: `{"before":{"id":1},"after":null,${SOURCE},"op":"d"}` },
      { key },
      { key: '{"id":2}', followsGap: true },
      '{"status":"BEGIN"}',
    ],
    { partitionCount: 3 },
  );
  assert.deepEqual(changes, [
    {
      op: 'U',
      table: 'shop.items',
      before: { id: '1' },
      after: { price: '12.50', seen: '1970-01-01 00:00:01.000', id: '1' },
    },
    { op: 'D', table: 'shop.items', before: { id: '1' } },
    { op: 'D', table: 'shop.items', before: { id: '2' } },
  ]);
  assert.deepEqual([bad.length, table.key, table.splitBy], [1, [2], 'partition']);
});

test("without a schema, a time's unit follows the connector, and a value in doubt is bad", () => {
  const cellOf = (type, connector, written) => {
    const source = `"source":{"connector":"${connector}","db":"shop","table":"items"}`;
    const { rows, bad } = read(`MESSAGEFORMAT DEBEZIUM\nMESSAGETABLE shop.items, FIELDS (v ${type})`, [
      `{"after":{"v":${written}},${source},"op":"c"}`,
    ]);
    return rows[0]?.v ?? bad[0];
  };
  assert.equal(cellOf('time(0)', 'postgresql', 36_000_000), '10:00:00');
  assert.equal(cellOf('time(0)', 'mysql', 36_000_000), '00:00:36');
  assert.equal(cellOf('timestamp', 'postgresql', 1_000_000), '1970-01-01 00:00:01');
  assert.match(cellOf('timestamp', 'mysql', 1_000_000), /unit of v is unknown/);
  assert.equal(cellOf('bits(1)', 'mysql', true), '1');
  assert.match(cellOf('bits(8)', 'mysql', '"no base64"'), /is no bits/);
  assert.match(cellOf('decimal(9,2)', 'mysql', `"${'f'.repeat(4e6)}"`), /is no decimal/);
});

test('a tombstone whose delete is gone never deletes from another table, and is never passed over', () => {
  const tombstone = { key: '{"id":5}', followsGap: true };
  const insert = `{"after":{"id":1},${SOURCE},"op":"c"}`;
  const debezium = 'MESSAGEFORMAT DEBEZIUM\nMESSAGETABLE shop.items, KEY (id)';
  const outcome = (statements, messages, name = undefined) => {
    const { changes, bad } = read(statements, messages, { name });
    return bad.length > 0 ? 'bad' : changes.at(-1)?.table;
  };
  assert.equal(outcome(debezium, [tombstone], 'srv.shop.orders'), 'shop.orders');
  assert.equal(outcome(debezium, [insert, tombstone], 'srv.shop.all'), 'bad');
  assert.equal(outcome(debezium, [tombstone], 't'), 'shop.items');
  assert.equal(outcome(`SOURCETOPIC orders\n${debezium}`, [tombstone], 'orders'), 'bad');
  assert.equal(outcome('MESSAGEFORMAT DEBEZIUM', [insert, tombstone], 't'), 'bad');
  assert.equal(outcome(debezium, ['{"id":1,"payload":null}']), 'bad');
  assert.equal(outcome('MESSAGEFORMAT JSON', [tombstone]), 'bad');
  assert.equal(outcome(`${delimited('id')}, KEY (id)`, [{ key: '5' }]), 'bad');
});

test('a message with more definitions than a batch can name is bad', () => {
  const insert = (key) => `{"table":"s.t","op_type":"I","primary_keys":["${key}"],"after":{"a":1,"b":2}}`;
  const { rows, bad } = read('MESSAGEFORMAT JSON', [(insert('a') + insert('b')).repeat(33_000), insert('a')]);
  assert.deepEqual([rows.length, bad], [1, ['it has more than 10000 table definitions']]);
});

test('a partition that rests between batches reads the same rows', () => {
  const messages = Array.from({ length: 9 }, (_, id) => JSON.stringify({ id, note: 'é'.repeat(50_000) }));
  const { batches, rows } = read('MESSAGEFORMAT JSON_ROW', messages, { rests: true });
  assert.deepEqual([batches.length, rows], [3, read('MESSAGEFORMAT JSON_ROW', messages).rows]);
});

test('a bad message adds no column', () => {
  const wide = JSON.stringify(Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`f${n}`, 1])));
  const { batches, rows, bad } = read('MESSAGEFORMAT JSON_ROW\nMESSAGETABLE s.t, FIELDS (id integer)', [
    '{"id":1}',
    '{"stray":1,"id":"x"}',
    wide,
    '{"id":2,"name":"n"}',
  ]);
  assert.deepEqual([rows, bad.length], [[{ id: '1' }, { id: '2', name: 'n' }], 2]);
  assert.deepEqual(
    batches[0].tables.map(({ columns }) => columns.length),
    [1, 2],
  );
});

test('no message makes a decoder fail in any other way than as a bad message', () => {
  const names = fc.constantFrom(
    'schema',
    'payload',
    'fields',
    'field',
    'type',
    'name',
    'parameters',
    'after',
    'before',
    'op',
    'source',
    'table',
    'db',
    'op_type',
    'primary_keys',
    'value',
    'scale',
  );
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('c', 'd', 'I', 'U', 'after', 1, null),
      tie('object'),
      fc.array(tie('value'), { maxLength: 2 }),
    ),
    object: fc.dictionary(names, tie('value'), { maxKeys: 8 }),
  }));
  fc.assert(
    fc.property(fc.constantFrom('JSON', 'JSON_ROW', 'DEBEZIUM'), object, object, (format, key, value) => {
      const sound = { op: 'c', op_type: 'I', table: 's.t', source: { db: 's', table: 't' }, after: {} };
      const { bad, changes } = read(`MESSAGEFORMAT ${format}`, [
        { key: JSON.stringify(key), value: JSON.stringify({ ...sound, ...value }) },
      ]);
      assert.equal(bad.length + changes.length, 1);
    }),
    RUNS,
  );
});

test('a file that cannot work is refused with its cause', () => {
  const both = 'SOURCETOPIC t\nKAFKACONSUMER c.properties\n';
  const cases = [
    ['SOURCETOPIC t', /no KAFKACONSUMER/],
    ['MESSAGEFORMAT JSON', /names no topic/],
    ['SOURCETOPIC a/b', /no name of a topic/],
    [`${both}EXTTRAIL dirdat/aa`, /both a trail and topics/],
    [`${both}MESSAGEFORMAT DELIMITED`, /names of their fields/],
    [`${both}MESSAGETABLE s.t, KEY (a)`, /describe their own tables/],
    [both + delimited('a b'), /unknown type b/],
    [both + delimited('a, A'), /twice/],
    [`${both + delimited('a')}, KEY (b)`, /not in FIELDS/],
    [both + delimited('a', ", DELIMITER '||'"), /one ASCII character/],
  ];
  for (const [statements, message] of cases) assert.throws(() => configOf(statements), { message });
  const typed = configOf(
    `sourcetopic a.*, b\r\nkafkaconsumer c.properties\r\nmessageformat delimited\r\nmessagetable s.t fields( a INTEGER , &\r\n b )\r`,
  );
  assert.deepEqual(
    [typed.topics.patterns, typed.topics.tables[0].columns.map(({ type }) => type)],
    [
      ['a.*', 'b'],
      ['integer', 'text'],
    ],
  );
});

test('a key change that lacks a column cannot become an insert, since no extract sends the row again', () => {
  const message = (op, rest) => `{"table":"s.t","op_type":"${op}","primary_keys":["id"],${rest}}`;
  const { batches } = read('MESSAGEFORMAT JSON', [
    message('I', '"after":{"id":1,"note":"n"}'),
    message('U', '"before":{"id":1},"after":{"id":2}'),
  ]);
  const change = new ChangeCursor(batches[0]);
  change.next();
  change.next();
  assert.throws(() => new KeyUpdateSplitter().split(change), { code: 'KEY_UPDATE' });
});
