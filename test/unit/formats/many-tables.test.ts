import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { tableOf } from '../../support/changes.js';
import { formatPlan, messagesFor } from '../../support/formats.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function liveBytes() {
  // Buffers are freed in the background, until the next collection.
  collectGarbage();
  collectGarbage();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

const TYPES = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`column_${index}`, 'binary']));
const row = { column_0: Buffer.alloc(50_000) };

for (const name of ['json', 'avro_row', 'delimitedtext', 'xml', 'debezium']) {
  test(`${name} keeps little for each table, and none of its values`, async () => {
    const { format } = await formatPlan(name);
    const tables = Array.from({ length: 50 }, (_, index) => tableOf(`shop.t${index}`, TYPES));
    const before = liveBytes();
    for (const table of tables) {
      messagesFor(format, [
        { op: 'I', table, after: row },
        { op: 'U', table, before: row, after: row },
        { op: 'D', table, before: row },
      ]);
    }
    const bytesPerTable = (liveBytes() - before) / tables.length;
    assert.ok(bytesPerTable < 120_000, `${bytesPerTable} bytes`);
    assert.equal(
      messagesFor(format, [{ op: 'T', table: tables[0] }]).length,
      1,
      'the format is still in use',
    );
  });
}
