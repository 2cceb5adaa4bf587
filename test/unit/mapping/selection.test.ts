import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { rulesFor, unmatchedRules } from '../../../src/mapping/selection.js';

const SYMBOLS = { '*': '.*', '?': '.', '\\*': '\\*', '.': '\\.' };
const joined = (...parts) => fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 2 });
const name = joined('a', 'A', 'é', '*', '.').map((parts) => parts.join(''));
const part = fc
  .record({ parts: joined('a', 'A', 'É', ...Object.keys(SYMBOLS)), quoted: fc.boolean() })
  .map(({ parts, quoted }) => ({
    text: parts.join(''),
    quoted,
    expression: new RegExp(`^${parts.map((each) => SYMBOLS[each] ?? each).join('')}$`, quoted ? '' : 'i'),
  }));
const pattern = fc.record({ schema: part, name: part });
const matches = ({ schema, name }, table) =>
  schema.expression.test(table.schema) && name.expression.test(table.name);

test('a table gets the statements that regular expressions would give it, in their order', () => {
  fc.assert(
    fc.property(
      fc.array(pattern, { minLength: 40, maxLength: 60 }),
      fc.array(pattern, { maxLength: 3 }),
      fc.array(fc.record({ schema: name, name })),
      (sources, excludes, tables) => {
        const rules = sources.map((source) => ({ source }));
        for (const table of tables) {
          const isExcluded = excludes.some((each) => matches(each, table));
          const expected = rules.filter(({ source }) => !isExcluded && matches(source, table));
          assert.deepEqual(rulesFor({ rules, excludes }, table), expected);
        }
        assert.deepEqual(
          unmatchedRules({ rules, excludes }, tables),
          rules.filter(({ source }) => !tables.some((table) => matches(source, table))),
        );
      },
    ),
    { seed: 1, numRuns: 200 },
  );
});

test('a statement for each table is not tried on the other tables', () => {
  let reads = 0;
  const tables = Array.from({ length: 2000 }, (_, index) => ({ schema: 'shop', name: `t${index}` }));
  const rules = tables.map(({ name }) => ({
    get source() {
      reads++;
      return { schema: { text: 'shop', quoted: false }, name: { text: name, quoted: false } };
    },
  }));
  assert.deepEqual(unmatchedRules({ rules, excludes: [] }, tables), []);
  assert.ok(reads <= 3 * tables.length, `${reads} statements were looked at`);
});
