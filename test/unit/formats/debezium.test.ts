import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '../../../src/change/byte-writer.js';
import { ChangeCursor } from '../../../src/change/change-cursor.js';
import { appendBase64 } from '../../../src/formats/base64.js';
import { appendInteger } from '../../../src/formats/connect-values.js';
import { planDebezium } from '../../../src/formats/debezium/plan.js';
import { readProperties } from '../../../src/params/properties.js';
import { batchesOf } from '../../support/changes.js';
import { scratchDirectory, writeFiles } from '../../support/scratch.js';

const SEEDED = { seed: 8, numRuns: 100 };
const ID = { name: 'id', type: 'integer', size: 32, nullable: false, nativeType: 'int' };

function formatWith(options = '') {
  const folder = scratchDirectory();
  writeFiles(folder, { 'f.props': options });
  return planDebezium(readProperties(join(folder, 'f.props')), { inFile: false }).format;
}

const usual = formatWith();

function tableWith(column, engine = 'postgres') {
  const columns = [ID, { name: 'v', nullable: true, nativeType: column.type, ...column }];
  return { schema: 's', name: 't', columns, key: [0], origin: { engine, name: 's.t' } };
}

function written(change, format = usual, part = format) {
  const cursor = new ChangeCursor(batchesOf([[change]])[0]);
  const out = new ByteWriter(16);
  cursor.next();
  part.append(out, cursor);
  return out.written().toString();
}

/** The JSON text of one value. */
function encoded(column, v, { format = usual, engine = 'postgres' } = {}) {
  const message = written({ op: 'I', table: tableWith(column, engine), after: { id: 1, v } }, format);
  JSON.parse(message);
  return message.slice(message.indexOf('"v":') + 4, message.lastIndexOf('},"source"'));
}

function signedOf(base64) {
  const bytes = Buffer.from(base64, 'base64');
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString('hex')}`));
}

test('a decimal reads back exactly, from the fewest bytes', () => {
  const unscaled = fc
    .integer({ min: 1, max: 120 })
    .chain((bits) => fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits)));
  fc.assert(
    fc.property(unscaled, fc.nat(12), (value, scale) => {
      const digits = String(value < 0n ? -value : value).padStart(scale + 1, '0');
      const text = `${value < 0n ? '-' : ''}${scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
      const fixed = JSON.parse(encoded({ type: 'decimal', size: 60, scale }, text));
      assert.equal(signedOf(fixed), value);
      const spare = Buffer.from(fixed, 'base64').length - 1;
      assert.ok(spare === 0 || BigInt.asIntN(spare * 8, value) !== value);
      const open = JSON.parse(encoded({ type: 'decimal' }, text));
      assert.equal(signedOf(open.value) * 10n ** BigInt(scale - open.scale), value);
    }),
    SEEDED,
  );
});

test("dates and timestamps agree with JavaScript's calendar", () => {
  const moments = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
  fc.assert(
    fc.property(moments, fc.nat(999), (date, micros) => {
      const iso = date.toISOString().slice(0, -1) + String(micros).padStart(3, '0');
      const text = iso.replace('T', ' ');
      assert.equal(
        encoded({ type: 'date' }, text.slice(0, 10)),
        String(Math.floor(date.getTime() / 86_400_000)),
      );
      assert.equal(encoded({ type: 'timestamp', scale: 3 }, text.slice(0, -3)), String(date.getTime()));
      assert.equal(
        encoded({ type: 'timestamp' }, text),
        String(BigInt(date.getTime()) * 1000n + BigInt(micros)),
      );
      assert.equal(encoded({ type: 'timestamptz' }, text), `"${iso}Z"`);
    }),
    SEEDED,
  );
});

test('counts and Base64 of any length are spelt as Node spells them', () => {
  const counts = fc
    .tuple(fc.nat(9_007_199), fc.nat(9), fc.constantFrom(-1, 0, 1))
    .map(([lead, zeros, step]) => Math.abs(lead * 10 ** zeros + step));
  fc.assert(
    fc.property(
      fc.oneof(counts, fc.maxSafeNat()),
      fc.uint8Array({ maxLength: 60, size: 'max' }),
      (count, bytes) => {
        const out = new ByteWriter(16);
        appendInteger(out, count);
        appendBase64(out, Buffer.from(bytes), 0, bytes.length);
        assert.equal(out.written().toString(), count + Buffer.from(bytes).toString('base64'));
      },
    ),
    { ...SEEDED, numRuns: 3000, examples: [[9_007_199_199_999_999, new Uint8Array()]] },
  );
});

test('text, bits, array elements and JSON documents read back as they were', () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...'"\\{}, :NUL'), fc.string({ unit: 'grapheme', maxLength: 1 })),
  });
  fc.assert(
    fc.property(fc.array(fc.option(text)), fc.bigInt(0n, 2n ** 90n), (items, bits) => {
      assert.equal(JSON.parse(encoded({ type: 'text' }, items.join())), items.join());
      const elements = items.map((item) => (item === null ? 'NULL' : `"${item.replace(/["\\]/g, '\\$&')}"`));
      assert.deepEqual(JSON.parse(encoded({ type: 'text', nativeType: 'text[]' }, `{${elements}}`)), items);
      const spaced = `[${items.map((item) => JSON.stringify(item)).join(', ')}]`;
      assert.equal(JSON.parse(encoded({ type: 'json' }, spaced, { engine: 'mysql' })), JSON.stringify(items));
      const packed = Buffer.from(JSON.parse(encoded({ type: 'bits' }, bits.toString(2))), 'base64');
      assert.equal(BigInt(`0x0${packed.reverse().toString('hex')}`), bits);
    }),
    SEEDED,
  );
});

test("a value that Debezium's type cannot hold stops the group, unless NULL was asked for", () => {
  const format = formatWith('event.converting.failure.handling.mode=skip');
  for (const [column, value] of [
    [{ type: 'decimal' }, 'NaN'],
    [{ type: 'date' }, '2020-00-15'],
    [{ type: 'timestamp' }, '294276-12-30 23:59:59'],
    [{ type: 'timestamp', scale: 9 }, '2020-01-01 00:00:00.000000100'],
    [{ type: 'interval' }, 'P-178000000Y'],
    [{ type: 'text', nativeType: 'integer[]' }, '{{1,2},{3,4}}'],
  ]) {
    assert.throws(() => encoded(column, value), {
      code: 'DEBEZIUM_VALUE',
      message: /s\.t has a value in v /,
    });
    assert.equal(encoded(column, value, { format }), 'null');
  }
  const keyed = { ...tableWith({ type: 'decimal' }), key: [1] };
  assert.throws(() => written({ op: 'I', table: keyed, after: { id: 1, v: 'NaN' } }, format), {
    code: 'DEBEZIUM_VALUE',
  });
});

test('a column that an update lacks is taken from the old row, or is a placeholder, but never NULL', () => {
  const update = (type, before) => ({
    op: 'U',
    table: tableWith({ type }, 'mysql'),
    before: { id: 1, ...before },
    after: {},
  });
  assert.deepEqual(JSON.parse(written(update('integer', { v: 5 }))).after, { id: 1, v: 5 });
  assert.deepEqual(JSON.parse(written(update('text'))).after, { id: 1, v: '__debezium_unavailable_value' });
  assert.equal(written(update('text'), usual, usual.key), '{"id":1}');
  assert.throws(() => written(update('integer')), {
    code: 'DEBEZIUM_VALUE',
    remedy: /binlog_row_image=FULL/,
  });
});

test('a table without columns has empty rows', () => {
  const table = { schema: 's', name: 't', columns: [], key: [] };
  assert.deepEqual(JSON.parse(written({ op: 'I', table, after: {} })).after, {});
});

test('an hstore with a value of many megabytes is converted', () => {
  const long = 'x'.repeat(12_000_000);
  const json = encoded({ type: 'text', nativeType: 'hstore' }, `"a"=>"${long}\\"", "b"=>NULL`);
  assert.ok(JSON.parse(json) === JSON.stringify({ a: `${long}"`, b: null }));
});

test('options that would make other messages are refused by name', () => {
  for (const line of [
    'transforms=unwrap',
    'time.precision.mode=nanoseconds',
    'skipped.operations=d',
    'topic.prefix=a b',
    'pkUpdateHandling=update',
  ])
    assert.throws(() => formatWith(line), {
      code: 'PROPERTY_INVALID',
      message: new RegExp(`:1: ${line.split('=')[0]}`),
    });
});
