// LOAD and VIEW LOAD.
import { realpathSync, statSync } from 'node:fs';
import { qualifiedName, type TableName } from '../change/table.js';
import { rulesFor, selectionOf, selects } from '../mapping/selection.js';
import { exactPattern, withTable } from '../params/add-table.js';
import type { ExtractConfig, TablePattern } from '../params/config.js';
import { parseGroup } from '../params/group.js';
import { describePattern, isOneTable, matchesTable } from '../params/name-pattern.js';
import { readTablePattern } from '../params/names.js';
import { OptionReader } from '../params/option-reader.js';
import { openPlainReader } from '../sources/plain-reader.js';
import { loadSourceDriver } from '../sources/registry.js';
import { replaceFile } from '../system/durable-files.js';
import { extractWorkDirectory } from '../workers/paths.js';
import { type Command, forEach, readGroups } from './command.js';
import type { GroupControl, Installation } from './installation.js';
import { titleOf } from './layouts.js';
import { showLoad } from './load-info.js';
import { undeliveredWarnings } from './load-readers.js';
import { readParameters } from './parameters.js';
import { Refusal, type Reply } from './reply.js';
import { inTurn } from './session.js';

const LOOK_UP_MS = 30_000;

/** `schema.table`, as the whole of a request's body. */
export function parseTableName(text: string): TablePattern {
  const reader = new OptionReader(text.trim());
  const remedy = 'Send one name, as schema.table or {"table": "schema.table"}.';
  try {
    const pattern = readTablePattern(reader);
    if (!reader.nextStatement()) return pattern;
  } catch (error) {
    throw new Refusal(400, 'BODY_INVALID', (error as Error).message, remedy);
  }
  throw new Refusal(400, 'BODY_INVALID', 'Something follows the name of the table.', remedy);
}

function requireCapturing(group: GroupControl): void {
  const info = group.info();
  if (info.type !== 'EXTRACT' || info.isOneOff) {
    const remedy = 'Name an extract that does. To repeat a one-off load, start its group again.';
    throw new Refusal(409, 'LOAD_UNAVAILABLE', `${titleOf(info)} does not capture from a log.`, remedy);
  }
  if (info.status !== 'RUNNING' || info.retrying) {
    throw new Refusal(409, 'LOAD_UNAVAILABLE', `${titleOf(info)} is not capturing.`, 'Ask again once it is.');
  }
}

async function findTable(
  { home, id }: Installation,
  config: ExtractConfig,
  pattern: TablePattern,
): Promise<TableName> {
  const reader = await openPlainReader(
    { ...config, tables: selectionOf(pattern) },
    {
      installationId: id,
      workDirectory: extractWorkDirectory(home, config.name),
      report: () => undefined,
      signal: AbortSignal.timeout(LOOK_UP_MS),
    },
  );
  const found = await reader.listTables().finally(() => reader.close());
  const name = describePattern(pattern);
  if (found.length === 0)
    throw new Refusal(404, 'TABLE_UNKNOWN', `No table matches ${name}.`, 'Check the name.');
  if (found.length > 1) {
    throw new Refusal(
      409,
      'TABLE_AMBIGUOUS',
      `Several tables match ${name}.`,
      'Put the name in double quotes.',
    );
  }
  if (config.tables.excludes.some((excluded) => matchesTable(excluded, found[0]))) {
    throw new Refusal(
      409,
      'TABLE_EXCLUDED',
      `The parameters exclude ${name}.`,
      'Remove the exclusion first.',
    );
  }
  return { schema: found[0].schema, name: found[0].name };
}

/** The load is on record before the file selects the table, so no crash leaves it captured but not loaded. */
async function addTable(
  installation: Installation,
  group: GroupControl,
  pattern: TablePattern,
): Promise<TableName> {
  const { home } = installation;
  const { file, text } = readParameters(home, group.name);
  const { overrides, addedTables = [] } = group.record.registration;
  const parse = (params: string): ExtractConfig =>
    parseGroup(params, { home, file, name: group.name, overrides }).config as ExtractConfig;
  const config = parse(text);
  const table = await findTable(installation, config, pattern);
  const exact = exactPattern(table);
  const edited = selects(config.tables, table)
    ? text
    : withTable(text, exact, (params) => parse(params).tables);
  const rules = rulesFor(parse(edited).tables, table).map((rule) => ({ ...rule, source: exact }));
  if (rules.length === 0) {
    const message = `${qualifiedName(table)} cannot be named in a TABLE statement.`;
    throw new Refusal(422, 'TABLE_UNFIT', message, 'Select it with a wildcard in the file.');
  }
  const { login } = config.source;
  const driver = await loadSourceDriver(login.engine);
  await driver.admit?.(login, { rules, excludes: [] });
  const save = (params: string): Promise<void> =>
    replaceFile(realpathSync(file), params, statSync(file).mode & 0o777);
  requireCapturing(group);
  await group.restartAround(() => {
    if (!driver.loadsNewTables) group.register({ addedTables: [...addedTables, exact] });
    return save(edited);
  });
  const { error } = group.info();
  if (!error) return table;
  // Where the file selected the table already, it stays selected, and so its load stays on record.
  if (edited !== text) {
    await group.restartAround(async () => {
      await save(text);
      group.register({ addedTables });
    });
  }
  throw new Refusal(422, error.code, `${qualifiedName(table)} was not added. ${error.message}`, error.remedy);
}

/** Reloads the selected tables that match. A name without wildcards that is not selected is added first. */
export async function loadTables(
  installation: Installation,
  group: GroupControl,
  pattern: TablePattern,
): Promise<Reply> {
  requireCapturing(group);
  const reloaded = await group.requestLoad(pattern);
  const added = reloaded.length === 0;
  if (added && !isOneTable(pattern)) {
    const message = `No table that ${group.name} selects matches ${describePattern(pattern)}.`;
    throw new Refusal(404, 'TABLE_UNKNOWN', message, 'To add a table, name it without wildcards.');
  }
  const queued = added ? [await inTurn(() => addTable(installation, group, pattern))] : reloaded;
  const tables = queued.map(qualifiedName);
  const warnings = undeliveredWarnings(installation, group.name, queued);
  const outcome = added ? `is added to ${group.name} and queued for loading` : 'is queued for loading';
  return {
    json: { name: group.name, tables, added, warnings },
    text: () =>
      [...tables.map((table) => `${table} ${outcome}.`), ...warnings.map((line) => `WARNING: ${line}`)].join(
        '\n',
      ),
  };
}

export const LOAD_COMMANDS: readonly Command[] = [
  {
    words: 'LOAD',
    syntax: '[EXTRACT] group, TABLE schema.table',
    summary: 'Loads a table again, or adds it to the extract and loads it.',
    access: 'changes',
    parse: (reader) => {
      const selection = readGroups(reader);
      reader.expect('TABLE');
      const pattern = readTablePattern(reader);
      return forEach(selection, (group, { installation }) => loadTables(installation, group, pattern));
    },
  },
  {
    words: 'VIEW LOAD',
    syntax: 'group',
    summary: 'Shows how far the load of each table has come.',
    access: 'reads',
    parse: (reader) => forEach(readGroups(reader), showLoad),
  },
];
