import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '../../../src/change/byte-writer.js';
import { ChangeCursor } from '../../../src/change/change-cursor.js';
import { ConnectJsonFormat } from '../../../src/formats/connect-json.js';
import { parseGroup } from '../../../src/params/group.js';
import { describePattern } from '../../../src/params/name-pattern.js';
import { planConnect } from '../../../src/targets/kafka/connect-plan.js';
import { batchesOf } from '../../support/changes.js';
import { scratchDirectory } from '../../support/scratch.js';

function message(column, value, options = {}) {
  const table = {
    schema: 's',
    name: 't',
    key: [],
    columns: [{ name: 'c', nullable: true, nativeType: column.type, ...column }],
  };
  const change = new ChangeCursor(batchesOf([[{ op: 'I', table, after: { c: value } }]])[0]);
  change.next();
  const out = new ByteWriter();
  const defaults = { numericMapping: 'none', timeZone: 'UTC', withSchema: true, namesSchema: true };
  new ConnectJsonFormat({ ...defaults, ...options }).append(out, change);
  return out.written().toString();
}

const MONEY = { type: 'decimal', size: 6, scale: 2, nativeType: 'numeric(6,2)' };

test('a row with its schema is laid out as JsonConverter does', () => {
  assert.equal(
    message(MONEY, '-1.29'),
    '{"schema":{"type":"struct","fields":[{"type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal","version":1,' +
      '"parameters":{"scale":"2","connect.decimal.precision":"6"},"field":"c"}],"optional":false,"name":"t"},"payload":{"c":"/38="}}',
  );
  const key = { columns: ['c'], lone: 'json' };
  assert.equal(
    message({ type: 'integer', size: 32, nullable: false }, '7', key),
    '{"schema":{"type":"int32","optional":false},"payload":7}',
  );
});

test("each type takes Connect's encoding", () => {
  for (const [column, value, type, json, options] of [
    [{ type: 'integer', size: 8, unsigned: true }, '255', 'int16', '255'],
    [{ type: 'integer', size: 64 }, '9223372036854775807', 'int64', '9223372036854775807'],
    [{ type: 'integer', size: 64, unsigned: true }, '9223372036854775807', 'int64', '9223372036854775807'],
    [{ type: 'integer', size: 16, nativeType: 'year' }, '1971', 'int32', '365'],
    [{ type: 'integer', size: 16, nativeType: 'year' }, '0', 'int32', 'null', { zeroDatesAsNull: true }],
    [{ type: 'bits', size: 9 }, '100000001', 'bytes', '"AQE="'],
    [{ type: 'bits' }, '', 'bytes', '""'],
    [{ type: 'time' }, '23:59:59.999999', 'int32', '86399999'],
    [{ type: 'timestamp' }, '1969-12-31 23:59:59.999999999', 'int64', '-1'],
    [{ type: 'timestamp' }, '0000-00-00 00:00:00', 'int64', 'null', { zeroDatesAsNull: true }],
    [{ type: 'double' }, '3', 'double', '3.0'],
    [{ type: 'float' }, 'NaN', 'float', '"NaN"'],
    [MONEY, '1.50', 'bytes', '1.50', { decimalsAsNumbers: true }],
    [MONEY, '1.50', 'double', '1.5', { numericMapping: 'best_fit' }],
    [{ ...MONEY, scale: 0 }, '15', 'int32', '15', { numericMapping: 'precision_only' }],
    [{ type: 'decimal', nativeType: 'decimal(9,2)' }, '1.5', 'bytes', '"AJY="'],
    [{ type: 'binary' }, Buffer.from([255]), 'bytes', '"/w=="'],
    [{ type: 'bits', size: 1 }, '1', 'int8', '1'],
    [{ type: 'date' }, '1969-12-31', 'int32', '-1'],
    [{ type: 'date' }, '0000-00-00', 'int32', 'null', { zeroDatesAsNull: true }],
    [{ type: 'time' }, '00:00:01.5', 'int32', '1500'],
    [{ type: 'timetz' }, '00:30:00+01:00', 'int32', '84600000'],
    [{ type: 'timestamp' }, '1970-01-01 00:00:01.234567', 'int64', '1234'],
    [
      { type: 'timestamp' },
      '2026-07-01 02:00:00',
      'int64',
      `${Date.UTC(2026, 6, 1)}`,
      { timeZone: 'Europe/Paris' },
    ],
    [{ type: 'timestamptz' }, '1970-01-01 00:00:01', 'int64', '1000', { timeZone: 'Europe/Paris' }],
    [{ type: 'json' }, '{"a": 1}', 'string', '"{\\"a\\": 1}"'],
  ]) {
    const text = message(column, value, options);
    assert.deepEqual(
      [JSON.parse(text).schema.fields[0].type, text.split('"payload":')[1]],
      [type, `{"c":${json}}}`],
    );
  }
});

test('a decimal is the fewest bytes that hold its unscaled value', () => {
  fc.assert(
    fc.property(fc.oneof(fc.bigInt(-70_000n, 70_000n), fc.bigInt()), (value) => {
      const bytes = Buffer.from(
        JSON.parse(message({ ...MONEY, scale: 0 }, String(value))).payload.c,
        'base64',
      );
      assert.equal(BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`)), value);
      assert.ok(bytes.length === 1 || BigInt.asIntN(bytes.length * 8 - 8, value) !== value);
    }),
    { seed: 7, examples: [[127n], [128n], [-128n], [-129n]] },
  );
});

test('a value that Connect cannot hold stops the group, and is not altered', () => {
  for (const [column, value] of [
    [{ type: 'date' }, '0000-00-00'],
    [{ type: 'date' }, '2020-02-30'],
    [{ type: 'timestamp' }, 'infinity'],
    [{ type: 'timestamp' }, '0044-03-15 10:00:00.5 BC'],
    [{ type: 'date' }, '0044-03-15 BC'],
    [{ type: 'integer', nativeType: 'year' }, '0'],
    [{ type: 'time' }, '24:00:00'],
    [{ type: 'time' }, '-01:00:00'],
    [{ type: 'time' }, '838:59:59'],
    [{ type: 'integer', size: 64, unsigned: true }, '9223372036854775808'],
    [MONEY, 'NaN'],
    [MONEY, '1.005'],
  ]) {
    assert.throws(() => message(column, value), { code: 'CONNECT_VALUE' }, value);
  }
});

function connector(lines) {
  const home = scratchDirectory();
  const [file, worker] = ['c.properties', 'w.properties'].map((name) => join(home, name));
  writeFileSync(
    file,
    `connector.class=io.confluent.connect.jdbc.JdbcSourceConnector\nconnection.url=jdbc:mysql://db/shop\nmode=bulk\n${lines}`,
  );
  writeFileSync(
    worker,
    'bootstrap.servers=localhost:9092\nvalue.converter=org.apache.kafka.connect.json.JsonConverter',
  );
  const { config } = parseGroup('EXTRACT e\nCONNECTOR c.properties\nEXTTRAIL aa', { home, file: 'e.prm' });
  planConnect(file, worker);
  return config;
}

test("a connector's file gives the login, the tables and the start", () => {
  const { source, tables } = connector(`connection.url=jdbc:postgresql://db/shop?ssl=true&user=u
connection.password=p#1
mode=timestamp
timestamp.column.name=a, b
timestamp.initial=-1
table.whitelist=orders, hr."Staff"
table.exclude.list=.*\\\\.tmp_.*`);
  assert.deepEqual(
    [source.login.user, source.login.password, source.login.tls, source.begin],
    ['u', 'p#1', { mode: 'verify-full' }, { kind: 'now' }],
  );
  assert.deepEqual([...tables.rules.map((rule) => rule.source), ...tables.excludes].map(describePattern), [
    '*.orders',
    'hr."Staff"',
    '*.tmp_*',
  ]);
});

test('what would change the messages, and is not built, is refused by name', () => {
  for (const lines of [
    'connector.class=io.confluent.connect.jdbc.JdbcSinkConnector',
    'connection.url=jdbc:oracle:thin:@db:1521/x',
    'connection.url=jdbc:mysql://db/shop?sessionVariables=x',
    'query.suffix=LIMIT 1',
    'table.include.list=shop.(a|b)',
    'table.whitelst=a',
    'timestamp.granularity=nanos_long',
    'value.converter=io.confluent.connect.avro.AvroConverter',
    'transforms.x.type=org.apache.kafka.connect.transforms.MaskField$Value\ntransforms=x',
  ]) {
    assert.throws(
      () => connector(lines),
      { message: new RegExp(`c.properties:4: ${lines.split('=')[0]} `) },
      lines,
    );
  }
});
