import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CatalogLookups } from '../../../../src/sources/postgres/catalog-lookups.js';

const DROPPED = 1500;

test('a backlog that touches 2,000 tables takes few looks at the catalog, and a lone table only its own', async () => {
  const tables = Array.from({ length: 2000 }, (_, oid) => ({ oid }));
  const asked = [];
  const describe = async (oids) => {
    asked.push(oids);
    return oids.filter((oid) => oid !== DROPPED).map((oid) => ({ oid }));
  };
  const lookups = new CatalogLookups({ describe }, { record: { tables }, relationCount: tables.length });
  for (const table of tables)
    assert.deepEqual(await lookups.table(table.oid), table.oid === DROPPED ? undefined : table);
  assert.ok(asked.length < 110, `${asked.length} looks`);
  lookups.forget();
  await lookups.table(7);
  assert.deepEqual(asked.at(-1), [7]);
});
