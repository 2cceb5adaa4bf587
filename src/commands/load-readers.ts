// Whether the groups of this home would carry a loaded table on to a target.
import { qualifiedName, type TableName } from '../change/table.js';
import { rulesFor, selects, targetName } from '../mapping/selection.js';
import type { GroupConfig } from '../params/config.js';
import type { Installation } from './installation.js';

const MAX_NAMED = 10;

/** One group's broken file is no reason to refuse a command that is about another's table. */
export function usableConfigs(installation: Installation): GroupConfig[] {
  return installation.groups().flatMap((group) => {
    try {
      return [group.readConfig()];
    } catch {
      return [];
    }
  });
}

/** What another host does with a table cannot be seen from here, so sending it there counts. */
function carries(config: GroupConfig, table: TableName, others: readonly GroupConfig[]): boolean {
  if (config.kind === 'replicat' || config.output.remote) return selects(config.tables, table);
  const rest = others.filter((other) => other !== config);
  const readers = rest.filter((other) => other.kind !== 'extract' && other.inputTrail === config.output.path);
  return rulesFor(config.tables, table).some((rule) =>
    readers.some((reader) => carries(reader, targetName(rule, table), rest)),
  );
}

export function undeliveredWarnings(
  installation: Installation,
  extract: string,
  tables: readonly TableName[],
): string[] {
  const configs = usableConfigs(installation);
  const config = configs.find(({ name }) => name === extract);
  const lost = tables.filter((table) => config && !carries(config, table, configs)).map(qualifiedName);
  if (lost.length === 0) return [];
  const names = lost.slice(0, MAX_NAMED).join(', ') + (lost.length > MAX_NAMED ? ' and others' : '');
  return [
    `No pump or replicat of this home takes ${names}. A running one passes over the rows: add a TABLE or MAP to it, restart it, and load again.`,
  ];
}
