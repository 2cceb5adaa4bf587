import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { startOfEpoch } from '../../../src/change/position.js';
import { Collector } from '../../../src/manager/collector.js';
import { RemoteTrail } from '../../../src/workers/remote-trail.js';
import { batchesOf } from '../../support/changes.js';
import { scratchDirectory } from '../../support/scratch.js';
import { inserts } from '../../support/trails.js';

const CLAIM = { writer: 'E1', seed: { trailId: 'test', after: startOfEpoch(1) }, maxFileBytes: 1 << 30 };
const LIMIT = { timeout: 10_000 };

/** Gives a function that opens a link to a server on which `accept` takes it. */
async function serve(t, accept) {
  const server = createServer().on('upgrade', accept);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const remote = { host: '127.0.0.1', port: server.address().port, token: 't', timeoutMs: 3000 };
  return () => RemoteTrail.open(remote, 'dirdat/bb', CLAIM, () => {}, new AbortController().signal);
}

async function startCollector(t) {
  const home = scratchDirectory();
  const tokens = { authorize: () => {} };
  const collector = new Collector({ home, outputDirectories: [], tokens, report: () => {} });
  t.after(() => collector.close());
  return { home, collector, open: await serve(t, (...request) => collector.accept(...request)) };
}

test('a sender that waits for its commit hears that the sync failed', LIMIT, async (t) => {
  const { home, open } = await startCollector(t);
  const trail = await open();
  rmSync(join(home, 'dirdat/bb000000000'));
  await trail.append(batchesOf([inserts(1, 1)])[0]);
  await assert.rejects(trail.flush(), { code: 'TRAIL_MISSING' });
});

test('a sender that dials again while the manager stops gets no link', LIMIT, async (t) => {
  const { collector, open } = await startCollector(t);
  await open();
  await collector.close();
  await assert.rejects(open(), { code: 'LINK_DOWN' });
});

test('a link that breaks within an answer is a passing fault', LIMIT, async (t) => {
  const open = await serve(t, (_request, socket) =>
    socket.end('HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: any\r\n\r\n{"type":"op'),
  );
  await assert.rejects(open(), { code: 'LINK_DOWN', message: /cut short/ });
});
