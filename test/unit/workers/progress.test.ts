import assert from 'node:assert/strict';
import { test } from 'node:test';
import { COMMITTED } from '../../../src/change/position.js';
import { Progress } from '../../../src/workers/progress.js';

test('the parts of a transaction count once, and only when its commit is durable', () => {
  const sent = [];
  const progress = new Progress((message) => sent.push(message), undefined);
  const id = (transaction, row = COMMITTED) => ({ epoch: 1, transaction, row });
  const counts = (inserts) => [{ source: 'a', target: 'b', inserts, updates: 0, deletes: 0, truncates: 0 }];
  for (const [last, inserts] of [
    [id(1), 1],
    [id(2, 10), 10],
    [id(2, 30), 20],
    [id(2), 5],
    [id(3, 7), 7],
  ])
    progress.expect({ last, asOfMs: 1 }, counts(inserts));
  for (const durable of [id(1), id(2)]) {
    progress.confirm(durable);
    progress.flush();
  }
  assert.deepEqual(
    sent.map((message) => [message.checkpoint.last, message.counts]),
    [
      [id(1), counts(1)],
      [id(2), counts(35)],
    ],
  );
});
