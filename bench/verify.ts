import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { fingerprint, type OperationCounts, type Row, tablesOf } from './backlog.js';
import type { Broker } from './broker.js';
import type { BenchSource, Contestant } from './contestant.js';

const TABLES_PER_QUERY = 100;

/** The rows of all the source's tables, in the order of their ids. */
export async function selectAll(source: BenchSource, columns = '*'): Promise<Row[]> {
  const selects = tablesOf(source.shape).map((table) => `SELECT ${columns} FROM ${table} AS t`);
  const parts: Row[][] = [];
  while (selects.length > 0)
    parts.push(await source.select(`${selects.splice(0, TABLES_PER_QUERY).join(' UNION ALL ')}`));
  return parts.flat().sort((a, b) => Number(a.id) - Number(b.id));
}

/** Checks that the topic has each change once and that folding it gives the table. Gives the mean message size. */
export async function verify(
  contestant: Contestant,
  source: BenchSource,
  broker: Broker,
  expected: OperationCounts,
): Promise<number> {
  const { topics } = contestant;
  const [topic] = topics;
  const counts: OperationCounts = { insert: 0, update: 0, delete: 0 };
  const folded = new Map<number, string>();
  let bytes = 0;
  for await (const message of createInterface({ input: broker.consume(topics, ['-e']).stdout })) {
    const { operation, row } = contestant.decode(message);
    counts[operation]++;
    bytes += Buffer.byteLength(message);
    if (operation === 'delete') folded.delete(Number(row.id));
    else folded.set(Number(row.id), fingerprint(row));
  }
  assert.deepEqual(
    counts,
    expected,
    `${topic} has ${JSON.stringify(counts)}, not ${JSON.stringify(expected)}`,
  );

  const rows = await selectAll(source);
  assert.equal(folded.size, rows.length, `${topic} folds to ${folded.size} rows, not ${rows.length}`);
  const wrong = rows.find((row) => folded.get(Number(row.id)) !== fingerprint(row));
  if (wrong) throw new Error(`${topic} has ${folded.get(Number(wrong.id))} for ${JSON.stringify(wrong)}`);
  return Math.round(bytes / (counts.insert + counts.update + counts.delete));
}
