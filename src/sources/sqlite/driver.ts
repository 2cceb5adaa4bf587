import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { Fault } from '../../change/fault.js';
import type { Table } from '../../change/table.js';
import type { SqliteLogin } from '../../params/config.js';
import { checkWritable } from '../../system/writable.js';
import type { InspectRequest, SourceDriver, SourceOwner, SourceRequest } from '../source.js';
import { warnOfUnmatched } from '../unmatched.js';
import { type ListedTable, listSelected, schemaName, selectedShapes, tableOf } from './catalog.js';
import { type Connection, connect, whenUnlocked } from './connection.js';
import {
  dropLog,
  hasLog,
  holdsPosition,
  type LogPosition,
  lastPosition,
  parsePosition,
  positionLost,
  READERS,
  readerSelections,
  registerReader,
} from './log.js';
import { readerName, SqliteSource } from './sqlite-source.js';
import { SqliteTableScanner } from './table-scanner.js';
import {
  checkTrandata,
  checkTriggers,
  checkWidth,
  dropTriggers,
  installTrandata,
  readInstalled,
} from './trandata.js';

function addsTriggers({ position, config }: SourceRequest): boolean {
  return position === undefined && (config.begin.kind === 'now' || config.begin.kind === 'snapshot');
}

function startOf(database: Connection, request: SourceRequest, lines: string[]): LogPosition {
  const { position, group, tables, config } = request;
  if (position !== undefined) {
    if (!holdsPosition(database, parsePosition(position))) throw positionLost(database, group);
    return parsePosition(position);
  }
  if (addsTriggers(request)) {
    // Capture starts in this very transaction, so adding the triggers here misses nothing.
    lines.push(...installTrandata(database, tables));
    return lastPosition(database) as LogPosition;
  }
  const start =
    config.begin.kind === 'time' && hasLog(database) && lastPosition(database, config.begin.timeMs);
  if (start) return start;
  throw new Fault(
    'SQLITE_BEGIN',
    `The log in ${database.name} does not reach back to BEGIN.`,
    'Use BEGIN SNAPSHOT or BEGIN NOW.',
  );
}

function warnOfVirtual(listed: readonly ListedTable[], { report }: SourceRequest): void {
  for (const { name } of listed.filter(({ type }) => type === 'virtual'))
    report('WARNING', `The virtual table ${name} is not captured: it cannot have triggers.`);
}

async function inspectOn(database: Connection, request: InspectRequest): Promise<Table[]> {
  const { findings, tables: selection, signal } = request;
  const read = <T>(step: () => T): Promise<T> => whenUnlocked(step, signal);
  for (const path of [database.name, dirname(database.name)]) await findings.check(() => checkWritable(path));
  const isFirst = addsTriggers(request);
  // The log is trimmed up to where the extract really is.
  if (!isFirst && !(request.mayBeFurther && (await read(() => hasLog(database)))))
    await findings.check(() => read(() => startOf(database, request, [])));
  warnOfVirtual(await read(() => listSelected(database, selection)), request);
  const shapes = await read(() => selectedShapes(database, selection));
  const installed = await read(() => readInstalled(database));
  for (const shape of shapes)
    await findings.check(() => (isFirst ? checkWidth(shape) : checkTriggers(database, installed, shape)));
  const schema = schemaName(database.name, selection);
  const tables = shapes.map((shape) => tableOf(schema, shape));
  warnOfUnmatched(selection, tables, findings);
  return tables;
}

function removeReader(database: Connection, owner: SourceOwner): string[] {
  if (!hasLog(database)) return [];
  const { changes } = database.prepare(`DELETE FROM ${READERS} WHERE name = ?`).run(readerName(owner));
  if (changes === 0) return [];
  if (readerSelections(database).length > 0)
    return [`The log in ${database.name} is no longer kept for ${owner.group}.`];
  // With no reader to trim it, the log would only grow.
  dropTriggers(database);
  dropLog(database);
  return [`Dropped the capture triggers and the log from ${database.name}.`];
}

async function change(file: string, step: (database: Connection) => string[]): Promise<string[]> {
  const database = await connect(file);
  return whenUnlocked(() => database.transaction(step).immediate(database)).finally(() => database.close());
}

export const driver: SourceDriver = {
  async open(request) {
    const { file } = request.config.login as SqliteLogin;
    const selection = { schema: schemaName(file, request.tables), tables: request.tables };
    const database = await connect(file, request.signal);
    const register = database.transaction(() => {
      const lines: string[] = [];
      const start = startOf(database, request, lines);
      const shapes = checkTrandata(database, request.tables);
      registerReader(database, readerName(request), start.seq, selection);
      return { lines, start, shapes, listed: listSelected(database, request.tables) };
    });
    try {
      const { lines, start, shapes, listed } = await whenUnlocked(() => register.immediate(), request.signal);
      for (const line of lines) request.report('INFO', line);
      warnOfVirtual(listed, request);
      if (shapes.length === 0) request.report('WARNING', `No table of ${file} matches a TABLE statement.`);
      const tables = shapes.map((shape) => tableOf(selection.schema, shape));
      return new SqliteSource(database, request, selection, start, tables);
    } catch (error) {
      database.close();
      throw error;
    }
  },

  async inspect(request) {
    const database = await connect((request.config.login as SqliteLogin).file, request.signal);
    return inspectOn(database.exec('PRAGMA query_only = ON'), request).finally(() => database.close());
  },

  async openPlainReader(request) {
    const { file } = request.config.login as SqliteLogin;
    return new SqliteTableScanner(await connect(file, request.signal), request);
  },

  async markLog(login) {
    const database = await connect((login as SqliteLogin).file);
    const end = await whenUnlocked(() => hasLog(database) && lastPosition(database)).finally(() =>
      database.close(),
    );
    if (end) return (position) => parsePosition(position).seq >= end.seq;
    throw new Fault(
      'SQLITE_NO_LOG',
      `No extract captures from ${database.name}.`,
      "Name the extract's source.",
    );
  },

  admit: (login, tables) => driver.addTrandata(login, tables),

  addTrandata: (login, tables) =>
    change((login as SqliteLogin).file, (database) =>
      selectedShapes(database, tables).length > 0 ? installTrandata(database, tables) : [],
    ),

  async release({ login }, owner) {
    const { file } = login as SqliteLogin;
    return existsSync(file) ? change(file, (database) => removeReader(database, owner)) : [];
  },
};
