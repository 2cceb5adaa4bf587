import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { tableOf } from '../../support/changes.js';
import {
  awkwardChanges,
  batchWithTokens,
  formatPlan,
  MIXED,
  messagesFor,
  messagesIn,
} from '../../support/formats.js';
import { planHandler } from '../../support/targets.js';

const table = tableOf('shop.orders', { id: 'integer', a: 'text', b: 'text', c: 'text' }, ['id']);
const textOf = (format, changes) => Buffer.concat(messagesFor(format, changes)).toString();
const fieldsOf = (image = {}) =>
  MIXED.columns.map(({ name }) =>
    Buffer.isBuffer(image[name]) ? image[name].toString('base64') : image[name],
  );

/** Reads by the documented rules. */
function readEscaped(text, { fieldDelimiter, lineDelimiter, nullText, missingText }) {
  const lines = [[]];
  for (let at = 0, start = 0; at < text.length; ) {
    const delimiter = [fieldDelimiter, lineDelimiter].find((each) => text.startsWith(each, at));
    if (!delimiter) {
      at += text[at] === '\\' ? 2 : 1;
      continue;
    }
    const raw = text.slice(start, at);
    const value = raw.replace(/\\(.)/gs, (_, next) => ({ n: '\n', r: '\r' })[next] ?? next);
    lines.at(-1).push(raw === nullText ? null : raw === missingText ? undefined : value);
    if (delimiter === lineDelimiter) lines.push([]);
    at = start = at + delimiter.length;
  }
  return lines.slice(0, -1);
}

test('by default NULL, empty and missing differ, and a line has no other line end', async () => {
  const { format } = await formatPlan('delimitedtext');
  const text = textOf(format, [
    { op: 'I', table, after: { id: 1, a: null, b: '' } },
    { op: 'D', table, before: { id: 2, a: 'NULL', b: '\\M', c: 'x\r\n\x01' } },
    { op: 'T', table },
  ]);
  assert.match(
    text.replaceAll('\x01', '|'),
    /^I\|shop\.orders\|2023-11-14 22:13:20\.123456\|[\d-]+T[\d:.]+\|\d{20}\|1\|/,
  );
  assert.deepEqual(
    text.split('\n').map((line) => line.split('\x01').slice(5).join('|')),
    ['1|NULL||\\M', '2|\\NULL|\\\\M|x\\r\\n\\|', 'NULL|NULL|NULL|NULL', ''],
  );
});

test('any value reads back in any dialect, with one image or both', async () => {
  const dialects = [
    {},
    { fieldDelimiter: '|', nullValueRepresentation: '\\N', missingValueRepresentation: 'null' },
    { fieldDelimiter: '||', lineDelimiter: '\r\n' },
    { fieldDelimiter: '§', lineDelimiter: ',' },
    { fieldDelimiter: '-' },
    { fieldDelimiter: '/', lineDelimiter: ' ' },
  ];
  for (const options of dialects) {
    const [row, both] = [
      await formatPlan('delimitedtext', options),
      await formatPlan('delimitedtext_op', options),
    ];
    const check = fc.property(awkwardChanges, (changes) => {
      const read = ({ format, dialect }) =>
        readEscaped(textOf(format, changes), dialect).map(([op, , time, , , ...values]) => [
          op,
          time,
          ...values,
        ]);
      const time = '2023-11-14 22:13:20.123456';
      assert.deepEqual(
        read(row),
        changes.map(({ op, before, after }) => [
          op,
          time,
          ...(op === 'T' ? [null, null, null, null] : fieldsOf(after ?? before)),
        ]),
      );
      assert.deepEqual(
        read(both),
        changes.map(({ op, before, after }) => [
          op,
          time,
          ...fieldsOf(before).flatMap((value, index) => [value, fieldsOf(after)[index]]),
        ]),
      );
    });
    fc.assert(check, { seed: 8, numRuns: 150 });
  }
});

test('with wrapStringsInQuotes a CSV parser reads any value back', async () => {
  const { format } = await formatPlan('delimitedtext', { fieldDelimiter: ',', wrapStringsInQuotes: true });
  const cast = (value, { quoting }) =>
    quoting ? value : value === 'NULL' ? null : value === '\\M' ? undefined : value;
  const check = fc.property(awkwardChanges, (all) => {
    const changes = all.filter(({ op }) => op !== 'T');
    if (changes.length === 0) return;
    assert.deepEqual(
      parse(textOf(format, changes), { cast, record_delimiter: '\n' }).map((line) => line.slice(5)),
      changes.map(({ before, after }) => fieldsOf(after ?? before)),
    );
  });
  fc.assert(check, { seed: 8, numRuns: 300 });
});

test('a number is quoted only where it could be taken for something else', async () => {
  const numbers = tableOf('s.t', { a: 'integer', b: 'integer', c: 'decimal', d: 'integer' });
  const options = { fieldDelimiter: '.', wrapStringsInQuotes: true, nullValueRepresentation: '0' };
  const { format } = await formatPlan('delimitedtext', options, { plainRows: true });
  assert.equal(
    textOf(format, [{ op: 'I', table: numbers, after: { a: 0, b: null, c: 1.5, d: 7 } }]),
    '"0".0."1.5".7\n',
  );
});

test('tokens, column names and the list of missing columns are fields', async () => {
  const options = {
    fieldDelimiter: '|',
    metaColumnsTemplate: '${alltokens},${token.site},${token.none}',
    includeColumnNames: true,
    includeMissingColumns: true,
  };
  const { format } = await formatPlan('delimitedtext', options, { more: { 'gg.includeggtokens': true } });
  assert.equal(
    String(messagesIn(format, [batchWithTokens(table, { id: 1, a: 'x' }, { site: 'a,b|c', none: null })])),
    'L=1,6=tx1,site=a\\\\,b\\|c|a,b\\|c|NULL|id|1|a|x|b|\\M|c|\\M|b,c\n',
  );
});

test('in a file, a key update is a delete and an insert unless pkUpdateHandling says otherwise', async () => {
  const update = { op: 'U', table, before: { id: 1, a: 'x', b: 'y', c: 'z' }, after: { id: 2, a: 'w' } };
  const linesWith = async (options) => {
    const all = { fieldDelimiter: '|', metaColumnsTemplate: '${optype},${txind}', ...options };
    return textOf((await formatPlan('delimitedtext', all, { inFile: true })).format, [update]);
  };
  assert.equal(await linesWith({}), 'D|0|1|x|y|z\nI|2|2|w|y|z\n');
  assert.equal(await linesWith({ pkUpdateHandling: 'update' }), 'U|3|2|w|\\M|\\M\n');
  await assert.rejects(linesWith({ pkUpdateHandling: 'abend' }), { code: 'KEY_UPDATE' });
});

test('a tab that is not wrapped in CDATA is refused, not dropped', async () => {
  const handler = { type: 'filewriter', format: 'delimitedtext', 'format.fieldDelimiter': '\\t' };
  await assert.rejects(planHandler(handler), { message: /only white space/, remedy: /CDATA\[\\t\]/ });
});

test('delimiters and markers that would be ambiguous are refused', async () => {
  for (const options of [
    { fieldDelimiter: '' },
    { fieldDelimiter: 'n' },
    { fieldDelimiter: '\\' },
    { fieldDelimiter: '\n' },
    { fieldDelimiter: '|', lineDelimiter: '|\n' },
    { nullValueRepresentation: '\\n' },
    { nullValueRepresentation: 'n' },
    { nullValueRepresentation: 'M' },
    { nullValueRepresentation: '\\N', missingValueRepresentation: 'N' },
    { fieldDelimiter: '|', missingValueRepresentation: 'a|b' },
  ])
    await assert.rejects(
      formatPlan('delimitedtext', options),
      { code: 'PROPERTY_INVALID' },
      JSON.stringify(options),
    );
});

test('the text for a delimiter in a value can only be its escape', async () => {
  const options = { fieldDelimiter: '|', fieldDelimiterEscaped: '\\|', lineDelimiterEscaped: '\\n' };
  const { format } = await formatPlan('delimitedtext', options, { plainRows: true });
  const after = { id: 1, a: 'x|y', b: '\n', c: '' };
  assert.equal(textOf(format, [{ op: 'I', table, after }]), '1|x\\|y|\\n|\n');
  await assert.rejects(formatPlan('delimitedtext', { ...options, fieldDelimiterEscaped: ' ' }), {
    remedy: /set it to \\\\\|,/,
  });
  await assert.rejects(formatPlan('delimitedtext', { ...options, wrapStringsInQuotes: true }), {
    remedy: /needs no escape/,
  });
});
