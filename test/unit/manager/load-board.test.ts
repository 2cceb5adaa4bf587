import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { LoadBoard } from '../../../src/manager/load-board.js';
import { scratchDirectory } from '../../support/scratch.js';

const entry = (table, state, rowsDone = 0) => ({ table, state, rowsDone, estimatedRows: 5 });
const statesOf = ({ view }) => [view.state, ...view.tables.map(({ table, state }) => `${table} ${state}`)];

test('tables that were loaded just before the manager was killed show as done', () => {
  const file = join(scratchDirectory(), 'progress.json');
  new LoadBoard(file).note([entry('s.a', 'waiting'), entry('s.b', 'waiting')]);

  const [finished, unfinished] = [new LoadBoard(file), new LoadBoard(file)];
  finished.connected();
  assert.deepEqual(statesOf(finished), ['done', 's.a done', 's.b done']);
  unfinished.note([entry('s.b', 'waiting')]);
  unfinished.connected();
  assert.deepEqual(statesOf(unfinished), ['loading', 's.b waiting', 's.a done']);
});

test('the end of a load is saved at once', () => {
  const file = join(scratchDirectory(), 'progress.json');
  const board = new LoadBoard(file);
  board.note([entry('s.a', 'waiting')]);
  board.note([entry('s.a', 'done', 7)]);
  const { state, rowsDone } = new LoadBoard(file).view;
  assert.deepEqual([state, rowsDone], ['done', 7]);
});
