// Turns changes into statements that succeed only if they do what the changes would have done one by one.
import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../../change/batch.js';
import type { Binding } from './binding.js';
import { cascades } from './cascades.js';
import { Rejection } from './database.js';
import { NetChanges } from './net-changes.js';
import { BEFORE, type RowCells } from './row-cells.js';
import type { StatementWriter } from './statement-writer.js';
import type { Window } from './window.js';

/** Such a change has to stand alone. */
const CASCADES = new Rejection('other', 'it cascades');

/** By lane. The changes of one that has none are passed over. */
export type Bindings = readonly (Binding | undefined)[];

/** Whether the change at hand gives a row a key that it did not have. */
export function takesKey(rows: RowCells, operation: Operation): boolean {
  const isNew =
    operation === INSERT || (operation === UPDATE && !rows.isSame(BEFORE, rows.after, rows.table.key));
  return isNew && rows.hasKey(rows.after);
}

/** Writes the change at hand as one statement. */
export function writeChange(writer: StatementWriter, rows: RowCells, operation: Operation): void {
  const { after } = rows;
  if (operation === INSERT) writer.insertAll(rows, [after], rows.sentColumns(after));
  else if (operation === UPDATE) writer.updateOne(rows, BEFORE, after, rows.changedColumns(BEFORE, after), 1);
  else if (operation === DELETE) writer.deleteOne(rows, BEFORE, 1);
  // TRUNCATE would commit on MySQL, and show PostgreSQL's older snapshots an empty table.
  else writer.add({ sql: `DELETE FROM ${rows.table.ownRows}` });
}

/** Writes the window's changes `[from, to)`. */
export function writeChanges(
  writer: StatementWriter,
  window: Window,
  bindings: Bindings,
  from: number,
  to: number,
): void {
  const lanes: NetChanges[] = [];
  /** By target table: the lane that holds its changes. Two definitions of one table take turns. */
  const open = new Map<string, NetChanges>();
  let latest: NetChanges | undefined;
  const flushAll = (): void => {
    for (const lane of open.values()) lane.flush();
    open.clear();
    latest = undefined;
  };
  for (let change = from; change < to; change++) {
    const index = window.laneIndex(change);
    const binding = bindings[index];
    if (!binding) continue;
    lanes[index] ??= new NetChanges(binding, window.records, window.lanes[index].isLoading, writer);
    const lane = lanes[index];
    if (lane !== latest) {
      const holder = open.get(lane.table.sql);
      if (holder !== lane) {
        holder?.flush();
        open.set(lane.table.sql, lane);
      }
      latest = lane;
    }
    const operation = lane.locate(window, change);
    if (cascades(lane, operation)) throw CASCADES;
    if (lane.binding.isOrdered) flushAll();
    else if (operation !== TRUNCATE && lane.add(operation)) continue;
    lane.flush();
    if (lane.looksFirst && takesKey(lane, operation)) writer.deleteOne(lane, lane.after, 0);
    writeChange(writer, lane, operation);
  }
  flushAll();
}
