// What may be done with the changes of one table definition, given its target table and its MAP statement.
import { Fault } from '../../change/fault.js';
import { isMysql, quoteText } from '../../change/quoting.js';
import { qualifiedName } from '../../change/table.js';
import { ORIGINS } from '../../mapping/branch.js';
import type { ApplySettings, Conflicts } from '../../params/config.js';
import { matchesName } from '../../params/name-pattern.js';
import { type Cascade, cascadesOf } from './cascades.js';
import type { Database } from './database.js';
import type { Schemas } from './schema/schemas.js';
import type { CatalogTable, TargetColumn, TargetTable } from './schema/target-table.js';

const TRIGGER_GRANT =
  /^GRANT .*\b(?:ALL PRIVILEGES|TRIGGER)\b.* ON (\*|`(?:[^`]|``)+`)\.(\*|`(?:[^`]|``)+`) TO /;

export interface Binding {
  readonly table: TargetTable;
  readonly conflicts: Conflicts;
  /** The columns that take a value. */
  readonly writable: readonly TargetColumn[];
  /** The trail has a cell for every column, so a delete and an insert do what an update would. */
  readonly isReplaceable: boolean;
  /** Something on the target sees each change, so they go one by one, in source order with all others. */
  readonly isOrdered: boolean;
  /** What the source did to other rows without logging it, as the target's foreign keys tell. */
  readonly cascades: readonly Cascade[];
}

/** The triggers that would fire, other than those that stand aside for a replicat or capture its changes. */
async function liveTriggers(database: Database, { schema, name, triggers }: CatalogTable): Promise<string[]> {
  const { engine, suppresses } = database;
  if (triggers.length > 0 && isMysql(engine)) {
    const rows = await database.query(
      `SELECT trigger_name AS name FROM information_schema.triggers
       WHERE event_object_schema = ${quoteText(engine, schema)} AND event_object_table = ${quoteText(engine, name)}
         AND LOWER(action_statement) NOT LIKE '%@trailgate%'`,
    );
    return rows.map((row) => row.name as string);
  }
  return triggers
    .filter((trigger) => trigger.firesOnReplica || !suppresses.triggers)
    .map((trigger) => trigger.name)
    .filter((trigger) => engine !== 'sqlite' || !/^_?trailgate_/.test(trigger));
}

/** MySQL shows a table's triggers only to a user who has the TRIGGER privilege on it. */
async function seesTriggers(database: Database, { schema, name }: CatalogTable): Promise<boolean> {
  if (!isMysql(database.engine)) return true;
  const unquoted = (text: string): string => text.slice(1, -1).replaceAll('``', '`');
  return (await database.query('SHOW GRANTS')).some((row) => {
    const [, onSchema, onTable] = TRIGGER_GRANT.exec(`${Object.values(row)[0]}`) ?? [];
    if (!onSchema || onSchema === '*') return onSchema === '*';
    if (onTable !== '*') return unquoted(onSchema) === schema && unquoted(onTable) === name;
    const text = unquoted(onSchema).replace(/\\.|[%_]/g, (sign) => ({ '%': '*', _: '?' })[sign] ?? sign[1]);
    return matchesName({ text, quoted: false }, schema);
  });
}

function sideEffectFault({ engine }: Database, catalog: CatalogTable, what: string): Fault {
  const way = isMysql(engine)
    ? 'Drop it, or put its body inside IF @trailgate IS NULL THEN ... END IF.'
    : engine === 'sqlite'
      ? 'Drop it.'
      : 'Run GRANT SET ON PARAMETER session_replication_role TO the TARGETDB user, which lets it be turned off.';
  return new Fault(
    'TARGET_SIDE_EFFECT',
    `${qualifiedName(catalog)} has the ${what}, which would repeat what the source has logged.`,
    `${way} To let it act, add DBOPTIONS NOSUPPRESSTRIGGERS.`,
  );
}

/** Whether rows can collide on something other than the key that they are matched by. */
export function hasOtherUniqueKey({ catalog, keyIsUnique }: TargetTable): boolean {
  return catalog.uniqueKeys.length + Math.sign(catalog.primaryKey.length) > Number(keyIsUnique);
}

export async function bind(
  database: Database,
  schemas: Schemas,
  table: TargetTable,
  settings: ApplySettings,
): Promise<Binding> {
  const { catalog } = table;
  if (!catalog.transactional) {
    throw new Fault(
      'TARGET_NOT_TRANSACTIONAL',
      `${qualifiedName(catalog)} cannot roll back, so a crash would apply changes twice.`,
      'Run ALTER TABLE with ENGINE = InnoDB.',
    );
  }
  const triggers = await liveTriggers(database, catalog);
  const foreignKeys = database.suppresses.foreignKeys ? [] : catalog.foreignKeys;
  const skipsCascades = table.source.origin?.skipsCascades === true;
  // With triggers suppressed, one that still fires was enabled for replicas on purpose.
  if (!settings.firesTriggers && !database.suppresses.triggers) {
    if (!(await seesTriggers(database, catalog))) {
      throw new Fault(
        'TARGET_SIDE_EFFECT',
        `The TARGETDB user cannot see whether ${qualifiedName(catalog)} has triggers, which would repeat what the source has logged.`,
        'Grant it TRIGGER on the table or its schema. If triggers may fire, add DBOPTIONS NOSUPPRESSTRIGGERS.',
      );
    }
    const cascade = foreignKeys.find(({ cascades }) => cascades);
    if (triggers.length > 0) throw sideEffectFault(database, catalog, `trigger ${triggers[0]}`);
    if (cascade && !skipsCascades)
      throw sideEffectFault(database, catalog, `cascading foreign key ${cascade.name}`);
  }
  const mustCascade =
    skipsCascades && database.suppresses.foreignKeys && catalog.foreignKeys.some(({ cascades }) => cascades);
  const writable = table.columns.filter((column) => !column.generated);
  return {
    table,
    conflicts: ORIGINS.get(table.source)?.rule.conflicts ?? {},
    writable,
    cascades: mustCascade ? await cascadesOf(database, schemas, catalog) : [],
    isReplaceable: writable.length === catalog.columns.filter((column) => !column.generated).length,
    isOrdered: settings.inSourceOrder === true || triggers.length > 0 || foreignKeys.length > 0,
  };
}
