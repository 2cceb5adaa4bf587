import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import fc from 'fast-check';
import { MessageCursor, storedBatches } from '../../../../src/kafka/record-set.js';
import { sharePartitions } from '../../../../src/sources/kafka/assignment.js';
import { commonRewind } from '../../../../src/sources/kafka/membership.js';
import { PartitionReader } from '../../../../src/sources/kafka/partition-reader.js';
import { partitionWriter } from '../../../../src/sources/kafka/positions.js';
import { matchesTopic } from '../../../../src/sources/kafka/topics.js';
import { Watch } from '../../../../src/sources/kafka/watch.js';
import { waitFor } from '../../../support/wait.js';

const require = createRequire(import.meta.url);
const { RecordBatch } = require('kafkajs/src/protocol/recordBatch/v0');
const Record = require('kafkajs/src/protocol/recordBatch/record/v0');
const { crc32c } = require('@node-rs/crc32');

/** As kafkajs encodes it. */
async function batchAt(firstOffset, values, { producerId = -1, isMarker = false, removed = 0 } = {}) {
  const records = values.map((value, offsetDelta) =>
    Record({ value, offsetDelta, timestampDelta: -offsetDelta, key: Buffer.alloc(4), headers: { a: 'b' } }),
  );
  const fields = {
    firstOffset,
    records,
    producerId,
    lastOffsetDelta: values.length - 1 + removed,
    firstTimestamp: 2 ** 41,
  };
  const { buffer } = await RecordBatch({ ...fields, transactional: producerId >= 0 });
  if (isMarker) buffer[22] |= 0x20;
  buffer.writeUInt32BE(crc32c(buffer.subarray(21)), 17);
  return buffer;
}

async function messagesIn(fetched) {
  const found = [];
  for (const batch of storedBatches(fetched).filter(({ isCommitted }) => isCommitted)) {
    for (const message = await MessageCursor.open(batch); message.next(); )
      found.push([message.offset, message.bytes.toString('utf8', message.start, message.end)]);
  }
  return found;
}

test('of interleaved transactions, exactly the committed messages are read, from any batch on', async () => {
  const step = fc.tuple(
    fc.integer({ min: -1, max: 2 }),
    fc.constantFrom('write', 'write', 'commit', 'abort'),
    fc.array(fc.string({ size: 'large' }), { minLength: 1, maxLength: 3 }),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 20 }), fc.nat(), async (steps, from) => {
      const [batches, aborted, committed, open] = [[], [], [], new Map()];
      let offset = 2 ** 33;
      for (const [producerId, action, values] of [...steps, ...[0, 1, 2].map((id) => [id, 'abort', []])]) {
        const written = open.get(producerId) ?? [];
        const isMarker = producerId >= 0 && action !== 'write';
        batches.push({
          offset,
          bytes: await batchAt(offset, isMarker ? ['marker'] : values, { producerId, isMarker }),
        });
        const messages = isMarker ? [] : values.map((value, index) => [offset + index, value]);
        if (producerId < 0 || action === 'commit') committed.push(...written, ...messages);
        else if (action === 'abort' && written.length > 0)
          aborted.push({ producerId, firstOffset: written[0][0], offset });
        open.set(producerId, producerId < 0 || isMarker ? [] : [...written, ...messages]);
        offset += messages.length || 1;
      }
      const sent = batches.slice(from % batches.length);
      const records = Buffer.concat([
        ...sent.map(({ bytes }) => bytes),
        sent[0].bytes.subarray(0, from % 60),
      ]);
      assert.deepEqual(
        await messagesIn({ records, aborted: aborted.filter((each) => each.offset >= sent[0].offset) }),
        committed.filter(([at]) => at >= sent[0].offset).sort(([a], [b]) => a - b),
      );
    }),
    { seed: 8, numRuns: 100 },
  );
});

/** One fetch by a new owner: where it ends, and the offsets that follow a gap. */
async function readFrom(offset, batches) {
  const records = Buffer.concat(batches);
  const answer = { errorCode: 0, end: 0, stableEnd: 0, aborted: [], records };
  const context = { cluster: { retry: async () => answer }, watch: { add() {}, remove() {} } };
  const reader = new PartitionReader({ topic: { name: 't' }, index: 0 }, 'g', context);
  const found = { afterGap: [], nextOffset: offset };
  const maker = {
    hasRoomFor: () => true,
    add: (message) => message.followsGap && found.afterGap.push(message.offset),
    take: () => ({}),
  };
  reader.seek(offset);
  for await (const { nextOffset } of reader.read(maker)) found.nextOffset = nextOffset;
  return found;
}

test('a gap that compaction left shows across a marker and across a change of owner', async () => {
  const cut = await batchAt(0, ['kept'], { removed: 1 });
  const marker = await batchAt(2, ['marker'], { producerId: 1, isMarker: true });
  const tombstone = await batchAt(3, ['']);
  assert.deepEqual(await readFrom(0, [cut, marker, tombstone]), { afterGap: [3], nextOffset: 4 });
  assert.deepEqual(await readFrom(0, [cut, marker]), { afterGap: [], nextOffset: 1 });
  assert.deepEqual(await readFrom(1, [cut, marker, tombstone]), { afterGap: [3], nextOffset: 4 });
  const whole = await batchAt(0, ['kept', 'delete']);
  assert.deepEqual(await readFrom(0, [whole, marker]), { afterGap: [], nextOffset: 3 });
  assert.deepEqual(await readFrom(0, [whole, marker, tombstone]), { afterGap: [], nextOffset: 4 });
});

test('2,000 partitions without a leader are looked up a few times each, and all are told', async () => {
  let [lookups, told] = [0, 0];
  const leaderOf = async () => {
    lookups++;
    throw new Error('no leader');
  };
  const watch = new Watch({ leaderOf, forgetLeaders() {} });
  const hear = () => {
    told++;
    return false;
  };
  for (let index = 0; index < 2000; index++) watch.add({ partition: { topic: { name: 't' }, index }, hear });
  await waitFor('all to be told', () => told === 2000);
  assert.ok(lookups <= 4000, `${lookups} lookups`);
});

test('the latest ALTER holds for all members, and of their first starts the earliest', () => {
  const [oldest, now, altered] = [
    { generation: 0 },
    { generation: 0, timeMs: 9 },
    { generation: 5, timeMs: 7 },
  ];
  assert.equal(commonRewind([now, oldest]), oldest);
  assert.equal(commonRewind([oldest, altered, now]), altered);
});

test('a batch with a changed byte is refused', async () => {
  const records = await batchAt(0, ['value']);
  records[records.length - 6] ^= 1;
  assert.throws(() => storedBatches({ records, aborted: [] }), /checksum/);
});

test('every partition has one owner, shares are even, and a newcomer takes only its own', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 1, max: 6 }), (count, members) => {
      const claims = (shares) =>
        shares.map((owned, index) => ({ memberId: String(index), topics: { a: count, b: 1 }, owned }));
      const before = sharePartitions(claims(Array(members).fill(['a:0', 'gone:0'])));
      const after = sharePartitions(claims([...before, []]));
      const sizes = after.map((share) => share.length);
      assert.deepEqual([after.flat().length, new Set(after.flat()).size], [count + 1, count + 1]);
      assert.ok(Math.max(...sizes) - Math.min(...sizes) <= 1);
      assert.ok(before.every((share, index) => after[index].every((name) => share.includes(name))));
    }),
    { seed: 8 },
  );
  const unequal = [{ a: 3 }, { b: 1 }].map((topics) => ({ memberId: '', topics, owned: [] }));
  assert.deepEqual(sharePartitions(unequal), [['a:0', 'a:1', 'a:2'], ['b:0']]);
});

test('writer ids are short, plain and distinct', () => {
  const idOf = (groupId, name, index = 0) => partitionWriter(groupId, { topic: { name }, index });
  const long = 'x'.repeat(248);
  const ids = [
    idOf('a.b', 'c'),
    idOf('a', 'b.c'),
    idOf('../é', 'c'),
    idOf('g', `${long}1`),
    idOf('g', `${long}2`),
    idOf('g', `${long}2`, 1),
  ];
  assert.equal(new Set(ids).size, ids.length);
  for (const id of ids) assert.match(id, /^\w[\w.-]{0,119}$/);
});

test("a wildcard minds case, and leaves Kafka's own topics alone", () => {
  assert.deepEqual(
    ['shop.a', 'Shop.a'].map((name) => matchesTopic('shop.*', name)),
    [true, false],
  );
  assert.deepEqual(
    ['*', '_*'].map((pattern) => matchesTopic(pattern, '_trailgate_positions')),
    [false, true],
  );
});
