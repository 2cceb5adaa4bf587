import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Mapper } from '../../../src/mapping/mapper.js';
import { parseGroup } from '../../../src/params/group.js';
import { batchesOf, changesOf, tableOf } from '../../support/changes.js';

const TYPES = { id: 'text', day: 'date', at: 'timestamptz', note: 'text', raw: 'binary' };
const loose = tableOf('s.t', TYPES, ['id']);
const table = { ...loose, columns: loose.columns.map((column) => ({ ...column, nullable: false })) };
const LONG = 'é'.repeat(126);
const ODD = {
  id: 'k\0',
  day: '2020-00-15',
  at: '0000-00-00 00:00:00',
  note: `\0${LONG}\0`,
  raw: Buffer.alloc(2),
};
const PLAIN = { id: 'k', day: '0001-10-10', at: '10000-01-01 00:00:00', note: null };

function mapped(parameters) {
  const text = `REPLICAT r\nEXTTRAIL aa\nTARGETDB sqlite:t.db\nMAP s.*, TARGET s.*;\n${parameters}`;
  const { config } = parseGroup(text, { home: '/home', file: 'r.prm' });
  const [batch] = batchesOf([
    [
      { op: 'U', table, before: ODD, after: PLAIN },
      { op: 'T', table },
      { op: 'I', table, after: ODD },
    ],
  ]);
  return new Mapper(config.tables).map(batch);
}

test('zero dates and NUL characters get a stand-in only on request, and never in a key', () => {
  for (const [parameters, changed] of [
    ['', {}],
    ['ZERODATES KEEP\nNULCHARACTERS KEEP', {}],
    ['ZERODATES NULL\nNULCHARACTERS REMOVE\nZERODATES KEEP\nNULCHARACTERS KEEP', {}],
    ['ZERODATES NULL\nNULCHARACTERS REMOVE\nZERODATES KEEP', { note: LONG }],
    ['zerodates null', { day: null, at: null }],
    ['NULCHARACTERS REMOVE', { note: LONG }],
    ['ZERODATES NULL\nNULCHARACTERS REPLACE', { day: null, at: null, note: `\ufffd${LONG}\ufffd` }],
  ]) {
    const [update, truncate, insert] = changesOf(mapped(parameters));
    const row = { ...ODD, ...changed };
    assert.deepEqual([update.before, update.after, truncate.op, insert.after], [row, PLAIN, 'T', row]);
  }
});

test('a date that may become NULL is declared so', () => {
  const { columns } = mapped('ZERODATES NULL').tables[0];
  assert.deepEqual(
    columns.filter(({ nullable }) => nullable).map(({ name }) => name),
    ['day', 'at'],
  );
});
