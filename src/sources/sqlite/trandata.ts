import { isDeepStrictEqual } from 'node:util';
import { INSERT, TRUNCATE, UPDATE } from '../../change/batch.js';
import { Fault } from '../../change/fault.js';
import { selects } from '../../mapping/selection.js';
import type { TableSelection } from '../../params/config.js';
import { literalName } from '../../params/name-pattern.js';
import { quotedWord } from '../../params/option-reader.js';
import { type Shape, schemaName, selectedShapes } from './catalog.js';
import { type Connection, quoteName } from './connection.js';
import {
  BEFORE_IMAGE,
  createLog,
  hasLog,
  LOG,
  NOW_MS,
  readerSelections,
  SHAPES,
  type StoredShape,
  storedShapes,
  widenLog,
} from './log.js';
import { createTriggersSql, defaultSql, insertIntoLog, TRIGGER_PREFIX, triggerNames } from './triggers.js';

/** SQLite allows 2000 columns, of which the log takes four. */
const MAX_COLUMNS = 1996;

type Fitness =
  | { readonly state: 'fit' | 'new' | 'doubtful' }
  /** Columns were added, and nothing else changed. */
  | { readonly state: 'wider'; readonly knownColumns: number };

const PROBLEMS = {
  new: 'has no capture triggers',
  wider: 'has columns that its capture triggers do not know',
  doubtful: 'was rebuilt, or its columns, unique indexes or triggers changed',
};

/** What the database holds for capture, by the name of each table in lower case. */
export interface Installed {
  /** In the order of their creation. The latest fires first. */
  readonly triggers: ReadonlyMap<string, readonly string[]>;
  /** The latest of each table. */
  readonly shapes: ReadonlyMap<string, StoredShape>;
}

/** SQLite folds only ASCII letters. */
function folded(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** For all tables at once, because SQLite's catalog has no index. */
export function readInstalled(database: Connection): Installed {
  const triggers = new Map<string, string[]>();
  const sql = `SELECT lower(tbl_name), name FROM sqlite_schema WHERE type = 'trigger' ORDER BY rowid`;
  for (const [table, name] of database.prepare<[], [string, string]>(sql).raw().all())
    triggers.set(table, [...(triggers.get(table) ?? []), name]);
  const shapes = hasLog(database) ? storedShapes(database) : [];
  return { triggers, shapes: new Map(shapes.map((shape) => [folded(shape.name), shape])) };
}

export function dropTriggers(
  database: Connection,
  names: readonly string[] = [...readInstalled(database).triggers.values()].flat(),
): void {
  for (const name of names) {
    if (name.startsWith(TRIGGER_PREFIX)) database.exec(`DROP TRIGGER IF EXISTS ${quoteName(name)}`);
  }
}

function fitnessOf({ triggers, shapes }: Installed, shape: Shape): Fitness {
  const stored = shapes.get(folded(shape.name));
  if (!stored) return { state: 'new' };
  // A younger trigger fires before ours, so what it changes would be logged ahead of its cause.
  const ours = triggerNames(stored.id);
  if (!isDeepStrictEqual(triggers.get(folded(shape.name))?.slice(-ours.length), ours))
    return { state: 'doubtful' };
  const knownColumns = (JSON.parse(stored.definition) as Shape).columns.length;
  const known = {
    ...shape,
    columns: shape.columns.slice(0, knownColumns),
    defaults: shape.defaults.slice(0, knownColumns),
  };
  if (JSON.stringify(known) !== stored.definition) return { state: 'doubtful' };
  return knownColumns === shape.columns.length ? { state: 'fit' } : { state: 'wider', knownColumns };
}

export function checkTriggers(database: Connection, installed: Installed, shape: Shape): void {
  const { state } = fitnessOf(installed, shape);
  if (state === 'fit') return;
  const spell = (name: string): string =>
    /^\w+$/.test(name) ? name : quoteName(literalName(name, true).text);
  const address = `sqlite:${database.name}`;
  const login = /[\s,]/.test(address) ? quotedWord(address) : address;
  throw new Fault(
    'SQLITE_TRANDATA',
    `The table ${shape.name} ${PROBLEMS[state]}.`,
    `Run DBLOGIN SOURCEDB ${login} and ADD TRANDATA main.${spell(shape.name)}, then start the extract again.`,
  );
}

/** The selected tables, provided that their triggers log every change. */
export function checkTrandata(database: Connection, selection: TableSelection): Shape[] {
  const shapes = selectedShapes(database, selection);
  const installed = readInstalled(database);
  for (const shape of shapes) checkTriggers(database, installed, shape);
  return shapes;
}

/** Logs what the old triggers may have missed, so that a copy of the table ends up right. */
function logMissed(database: Connection, id: number, shape: Shape, fitness: Fitness): string {
  const names = shape.columns.map((column) => `t.${quoteName(column.name)}`);
  const from = `${quoteName(shape.name)} AS t`;
  if (fitness.state === 'wider') {
    const initial = names.map((name, index) =>
      index < fitness.knownColumns ? name : defaultSql(shape.defaults[index]),
    );
    const images = names.map((name, index) => `iif(side.column1 = ${UPDATE}, ${name}, ${initial[index]})`);
    const differs = names
      .map((name, index) => `${name} IS NOT ${initial[index]} COLLATE BINARY`)
      .slice(fitness.knownColumns);
    // CROSS JOIN keeps the table as the outer loop, so that the two images of a row are neighbours.
    const sql = `${insertIntoLog(shape)} SELECT ${id}, side.column1, ${NOW_MS}, ${images}
      FROM ${from} CROSS JOIN (VALUES (${BEFORE_IMAGE}), (${UPDATE})) AS side WHERE ${differs.join(' OR ')}`;
    return `${database.prepare(sql).run().changes / 2} rows with values in the new columns are sent as updates.`;
  }
  if (fitness.state === 'doubtful') {
    database.exec(`INSERT INTO ${LOG} (shape, operation, time_ms) VALUES (${id}, ${TRUNCATE}, ${NOW_MS})`);
  }
  const { changes } = database
    .prepare(`${insertIntoLog(shape)} SELECT ${id}, ${INSERT}, ${NOW_MS}, ${names} FROM ${from}`)
    .run();
  const reason = fitness.state === 'doubtful' ? 'Changes may have been missed, so a truncate and its' : 'Its';
  return `${reason} ${changes} rows are sent to the extracts that select it.`;
}

/** Why writes to the table cannot be compiled, if they cannot. */
function compileError(database: Connection, { name }: Shape): string | undefined {
  const table = quoteName(name);
  const column = database.prepare('SELECT name FROM pragma_table_info(?)').pluck().get(name) as string;
  try {
    database.prepare(`INSERT INTO ${table} DEFAULT VALUES`);
    database.prepare(`UPDATE ${table} SET ${quoteName(column)} = NULL`);
    database.prepare(`DELETE FROM ${table}`);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

function unfit({ name }: Shape, cause: string): Fault {
  return new Fault(
    'SQLITE_TABLE_UNFIT',
    `${name} cannot be captured: ${cause}.`,
    'Leave it out with TABLEEXCLUDE.',
  );
}

export function checkWidth(shape: Shape): void {
  if (shape.columns.length > MAX_COLUMNS) throw unfit(shape, `it has more than ${MAX_COLUMNS} columns`);
}

function installTriggers(database: Connection, { triggers, shapes }: Installed, shape: Shape): number {
  checkWidth(shape);
  dropTriggers(database, triggers.get(folded(shape.name)) ?? []);
  // A table that was renamed away took its triggers along, and they would go on logging under this name.
  const earlier = shapes.get(folded(shape.name));
  if (earlier) dropTriggers(database, triggerNames(earlier.id));
  // A table may need functions that only its application has. That is no fault of the triggers.
  const compiled = compileError(database, shape) === undefined;
  widenLog(database, shape.columns.length);
  const record = database.prepare(`INSERT INTO ${SHAPES} (name, definition) VALUES (?, ?)`);
  const id = Number(record.run(shape.name, JSON.stringify(shape)).lastInsertRowid);
  database.exec(createTriggersSql(id, shape));
  const error = compiled && compileError(database, shape);
  if (error) throw unfit(shape, `its triggers would break writes (${error})`);
  return id;
}

/** Makes the selected tables fit, and returns a line about each. The caller holds a write transaction. */
export function installTrandata(database: Connection, selection: TableSelection): string[] {
  createLog(database);
  const readers = readerSelections(database);
  const installed = readInstalled(database);
  const schema = schemaName(database.name, selection);
  return selectedShapes(database, selection).map((shape) => {
    const { name } = shape;
    const table = `${schema}.${name}`;
    const fitness = fitnessOf(installed, shape);
    if (fitness.state === 'fit') return `Capture triggers are already on table ${table}.`;
    const id = installTriggers(database, installed, shape);
    const awaited = readers.some((reader) => selects(reader.tables, { schema: reader.schema, name }));
    return `Capture triggers added to table ${table}.${awaited ? ` ${logMissed(database, id, shape, fitness)}` : ''}`;
  });
}
