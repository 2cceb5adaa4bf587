import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { DiscardFile, readDiscards } from '../../../src/targets/discard-file.js';
import { batchOf, failedChange } from '../../../src/targets/sql/failed-change.js';
import { Window } from '../../../src/targets/sql/window.js';
import { batchesOf, changesOf, tableOf } from '../../support/changes.js';
import { scratchDirectory } from '../../support/scratch.js';

async function entriesOf(path) {
  const entries = [];
  for await (const { entry } of readDiscards(path)) entries.push(entry);
  return entries;
}

test('a discarded change comes back from its line as it was', () => {
  const table = tableOf('s.t', { id: 'integer', note: 'text', raw: 'binary' }, ['id']);
  const image = fc.record(
    {
      id: fc.nat().map(String),
      note: fc.option(fc.string({ unit: 'binary', maxLength: 300 })),
      raw: fc.option(fc.uint8Array().map((bytes) => Buffer.from(bytes))),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(fc.constantFrom(...'IUDT'), image, image, (op, before, after) => {
    const change = { op, table, ...('UD'.includes(op) && { before }), ...('IU'.includes(op) && { after }) };
    const [batch] = batchesOf([[change]]);
    const window = new Window();
    window.add(batch, () => false);
    const line = JSON.stringify(failedChange(window, 0, 'why'));
    assert.deepEqual(changesOf(batchOf(JSON.parse(line))), changesOf(batch));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('recovery cuts a torn line and what no commit covers, and the limit stops the group', async (t) => {
  const path = join(scratchDirectory(), 'dirrpt/R.dsc');
  const file = new DiscardFile(path, 60);
  t.after(() => file.close());
  for (const n of [1, 2]) await file.add({ n, text: 'é\n\u2028' });
  appendFileSync(path, '{"n":3');
  assert.equal((await entriesOf(path)).length, 2);
  await file.recover(({ n }) => n < 2);
  await file.add({ n: 4 });
  assert.deepEqual(await entriesOf(path), [{ n: 1, text: 'é\n\u2028' }, { n: 4 }]);
  await assert.rejects(file.add({ text: 'x'.repeat(60) }), { code: 'DISCARD_FILE_FULL' });
});

test('a file that an editor has saved with a BOM, CRLF and a blank line loses no entry', async (t) => {
  const path = join(scratchDirectory(), 'R.dsc');
  const long = { n: 2, text: 'é'.repeat(100_000) };
  appendFileSync(path, `\ufeff{"n":1}\r\n\r\n${JSON.stringify(long)}\r\n{"n":3}\r\n`);
  const file = new DiscardFile(path);
  t.after(() => file.close());
  await file.add({ n: 4 });
  assert.deepEqual(await entriesOf(path), [{ n: 1 }, long, { n: 3 }, { n: 4 }]);
  await file.recover(({ n }) => n % 2 === 0);
  assert.deepEqual(await entriesOf(path), [long, { n: 4 }]);
});

test("an uncommitted entry goes also where another writer's follows it", async (t) => {
  const path = join(scratchDirectory(), 'R.dsc');
  const [one, other] = [new DiscardFile(path), new DiscardFile(path)];
  t.after(() => Promise.all([one.close(), other.close()]));
  await one.add({ n: 1 });
  await other.add({ n: 2 });
  await one.recover(({ n }) => n !== 1);
  await one.add({ n: 1 });
  assert.deepEqual(await entriesOf(path), [{ n: 2 }, { n: 1 }]);
});
