import { quoteName, quoteText } from '../../change/quoting.js';
import type { TableName } from '../../change/table.js';
import type { SqlSession } from '../../targets/sql/schema/session.js';
import type { Counter } from './counters.js';

/** A key without an index of its own is the row id. Only AUTOINCREMENT remembers more than the rows do. */
export async function sqliteCounters(session: SqlSession, { name }: TableName): Promise<Counter[]> {
  const literal = quoteText('sqlite', name);
  const [found] = await session.query(
    `SELECT c.name, t.sql FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.name = ${literal} AND c.pk = 1
     AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')`,
  );
  if (!found) return [];
  const unquoted = String(found.sql).replace(
    /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--.*|\/\*[\s\S]*?\*\//g,
    ' ',
  );
  const column = String(found.name);
  const after = async (select: string): Promise<bigint> =>
    BigInt(String((await session.query(`SELECT CAST(coalesce((${select}), 0) AS TEXT) AS last`))[0].last)) +
    1n;
  const afterRows = () =>
    after(`SELECT max(${quoteName('sqlite', column)}) FROM ${quoteName('sqlite', name)}`);
  const rowId = { column, step: 1n, isPlain: true, afterRows };
  if (!/\bAUTOINCREMENT\b/i.test(unquoted)) return [{ ...rowId, next: afterRows, moveTo: afterRows }];
  return [
    {
      ...rowId,
      next: () => after(`SELECT seq FROM sqlite_sequence WHERE name = ${literal}`),
      async moveTo(next) {
        await session.query(
          `INSERT INTO sqlite_sequence SELECT ${literal}, 0 WHERE ${literal} NOT IN (SELECT name FROM sqlite_sequence)`,
        );
        await session.query(`UPDATE sqlite_sequence SET seq = ${next - 1n} WHERE name = ${literal}`);
        return next;
      },
    },
  ];
}
