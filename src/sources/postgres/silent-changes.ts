// Some statements change rows and log no row events. Two states of the catalog give them away.
import { qualifiedName } from '../../change/table.js';
import { type ColumnShape, type Storage, sqlTarget, type TableShape } from './catalog.js';
import { type Connection, quoteTable } from './connection.js';

export const LOST_PARTITION = 'a new partition was detached or dropped again';

/** What a look at the rows showed, by oid of a table or partition. */
export interface RowEvidence {
  readonly empty: Set<number>;
  readonly olderThanAttachment: Set<number>;
}

/** What the stream showed between the two states. */
export interface StreamEvidence {
  /** The transaction of the table's latest TRUNCATE. */
  readonly truncatedBy: number | undefined;
  /** The partitions that sent changes and are not in the earlier state. */
  readonly newPartitions: readonly number[];
}

function addedStorage(before: TableShape, after: TableShape): Storage[] {
  const known = new Set(before.storage.map(({ oid }) => oid));
  return after.storage.filter(({ oid }) => !known.has(oid));
}

function wasAltered(old: ColumnShape | undefined, column: ColumnShape): boolean {
  if (!old) return true;
  // VACUUM FULL writes fill values into the rows. ALTER TYPE would also have replaced the default.
  const onlyFilled =
    old.isFilled && !column.isFilled && old.defaultOid !== null && old.defaultOid === column.defaultOid;
  return old.alteredBy !== column.alteredBy && !onlyFilled;
}

/** New files alone come from TRUNCATE, VACUUM FULL or CLUSTER. With an altered column, values may be new. */
function rewrittenColumns(before: TableShape, after: TableShape, truncatedBy?: number): ColumnShape[] {
  const files = new Map(before.storage.map(({ oid, file }) => [oid, file]));
  const replaced = after.storage.filter(({ oid, file }) => (files.get(oid) ?? file) !== file);
  if (replaced.length === 0) return [];
  const old = new Map(before.columns.map((column) => [column.number, column]));
  const altered = after.columns.filter((column) => wasAltered(old.get(column.number), column));
  const onlyTruncated = replaced.every(({ writers }) => writers.some((xid) => xid === truncatedBy));
  return onlyTruncated ? altered.filter(({ alteredBy }) => alteredBy === truncatedBy) : altered;
}

function columnFindings(before: TableShape, after: TableShape, truncatedBy?: number): string[] {
  const findings: string[] = [];
  const rewritten = rewrittenColumns(before, after, truncatedBy).map(({ name }) => name);
  if (rewritten.length > 0) findings.push(`it was rewritten with a change to ${rewritten.join(', ')}`);
  const byNumber = new Map(before.columns.map((column) => [column.number, column]));
  const names = new Set(before.columns.map(({ name }) => name));
  for (const { number, name, labels, typeOid, isFilled } of after.columns) {
    const old = byNumber.get(number);
    if (old?.name !== name && names.has(name)) {
      findings.push(`another column has taken the name ${name}`);
    } else if (!old && number <= before.highestColumnNumber) {
      findings.push(`it now stores ${name}, whose generated values were never sent`);
    } else if (!old && isFilled) {
      findings.push(`${name} was added with a default`);
    } else if (old?.typeOid === typeOid && old.labels?.some((label, index) => label !== labels?.[index])) {
      findings.push(`an enum label of ${name} was renamed`);
    }
  }
  // A load that was under way may have passed over rows.
  if (before.key?.order !== after.key?.order && `${before.key?.columns}` === `${after.key?.columns}`) {
    findings.push('its key sorts in another order');
  }
  return findings;
}

function partitionFindings(
  before: TableShape,
  after: TableShape,
  stream: StreamEvidence,
  rows: RowEvidence,
): string[] {
  const attachers = new Map(after.storage.map(({ oid, attachment }) => [oid, attachment?.xid]));
  const removed = before.storage.filter(({ oid, attachment }) => attachers.get(oid) !== attachment?.xid);
  const filled = addedStorage(before, after).filter(
    ({ oid }) =>
      rows.olderThanAttachment.has(oid) || !(rows.empty.has(oid) || stream.newPartitions.includes(oid)),
  );
  return [
    ...removed.map((part) => `its partition ${qualifiedName(part)} was detached or dropped`),
    ...filled.map((part) => `${qualifiedName(part)} was attached with rows in it`),
  ];
}

/** Each finding is a reason to load the table again. */
export function findSilentChanges(
  before: TableShape,
  after: TableShape,
  stream: StreamEvidence,
  rows: RowEvidence,
): string[] {
  return [
    ...(after.membership === before.membership ? [] : ['it was out of the publication for a time']),
    ...(rows.empty.has(after.oid) ? [] : columnFindings(before, after, stream.truncatedBy)),
    ...partitionFindings(before, after, stream, rows),
  ];
}

/** Reads rows only where the catalog leaves a doubt. */
export async function inspectRows(
  connection: Connection,
  before: TableShape,
  after: TableShape,
  evidence: RowEvidence,
): Promise<void> {
  const holds = async (rows: string): Promise<boolean> =>
    (await connection.query(`SELECT FROM ${rows} LIMIT 1`)).length > 0;
  if (columnFindings(before, after).length > 0 && !(await holds(sqlTarget(after))))
    evidence.empty.add(after.oid);
  for (const part of addedStorage(before, after)) {
    if (!part.attachment) continue;
    const { xid, command, born } = part.attachment;
    const sameTransaction = `xmin = '${xid}' AND cmin::text::int8 < ${command}`;
    const older = born ? sameTransaction : `age(xmin) > age('${xid}'::xid) OR ${sameTransaction}`;
    if (!(await holds(quoteTable(part)))) evidence.empty.add(part.oid);
    else if (await holds(`${quoteTable(part)} WHERE ${older}`)) evidence.olderThanAttachment.add(part.oid);
  }
}
