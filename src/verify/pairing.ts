// Which source tables make up each target table, and what of it can be compared.
import { DELETE, INSERT, TRUNCATE, UPDATE } from '../change/batch.js';
import { perTable, qualifiedName, type Table } from '../change/table.js';
import type { Branch } from '../mapping/branch.js';
import { isVolatile } from '../mapping/expressions/compile.js';
import { routesFor } from '../mapping/routes.js';
import { selectsRows } from '../mapping/selection.js';
import type { TableRule, TableSelection } from '../params/config.js';
import { partsOf } from '../params/expressions/syntax.js';

/** What the statements so far have made of one source table. */
export interface Descent {
  readonly source: Table;
  readonly table: Table;
  /** The cells that depend on more than the source's row. */
  readonly volatile: ReadonlySet<number>;
  /** For each column, the source column of which it is a plain copy. */
  readonly copies: readonly (string | undefined)[];
  /** Why the table is no copy of the source's rows. */
  readonly obstacle?: string;
  /** Why it may rightly have more rows. */
  readonly surplus?: string;
}

export interface Pairing extends Omit<Descent, 'source' | 'copies'> {
  readonly descents: readonly Descent[];
}

/** Each source table of a target needs a connection while they are read. */
const MAX_SOURCES = 32;

function place({ at }: TableRule): string {
  return `${at.file}:${at.line}`;
}

function obstacleIn({ rule, filterInputs }: Branch, volatile: ReadonlySet<number>): string | undefined {
  const { conversions = {}, operations, filters = [] } = rule;
  if (conversions[UPDATE] || conversions[DELETE] === INSERT)
    return `${place(rule)} keeps a history of changes (INSERTALLRECORDS, INSERTUPDATES or INSERTDELETES)`;
  if (!operations.includes(INSERT) || !operations.includes(UPDATE))
    return `${place(rule)} ignores inserts or updates`;
  const choosesChanges =
    filters.some((filter) => !selectsRows(filter) || isVolatile(filter.condition)) ||
    filterInputs.some((column) => volatile.has(column));
  return choosesChanges ? `a filter at ${place(rule)} depends on more than the row` : undefined;
}

function surplusIn({ rule }: Branch): string | undefined {
  const { conversions = {}, operations, filters = [] } = rule;
  if (conversions[DELETE]) return `${place(rule)} keeps deleted rows (UPDATEDELETES)`;
  if (!operations.includes(DELETE) || !operations.includes(TRUNCATE))
    return `${place(rule)} ignores deletes or truncates`;
  const parts = filters.flatMap(({ condition }) => partsOf(condition));
  const isShare = parts.some((part) => part.kind === 'call' && part.name === 'RANGE');
  return isShare ? `${place(rule)} takes only a share of the rows (@RANGE)` : undefined;
}

function descend(from: Descent, selection: TableSelection): Descent[] {
  return routesFor(selection, from.table).map(({ target, branches }) => {
    const cells = [...branches[0].origins.keys()];
    const originsOf = (cell: number) => branches.map(({ origins }) => origins[cell]);
    const isUnsteady = (cell: number): boolean =>
      originsOf(cell).some((origin) =>
        typeof origin === 'number'
          ? from.volatile.has(origin)
          : origin.isVolatile || origin.inputs.some((input) => from.volatile.has(input)),
      );
    const copied = (cell: number): string | undefined => {
      const [origin, ...others] = originsOf(cell);
      return typeof origin === 'number' && others.every((other) => other === origin)
        ? from.copies[origin]
        : undefined;
    };
    return {
      source: from.source,
      table: target,
      volatile: new Set(cells.filter(isUnsteady)),
      copies: cells.map(copied),
      obstacle: from.obstacle ?? branches.map((branch) => obstacleIn(branch, from.volatile)).find(Boolean),
      surplus: from.surplus ?? branches.map(surplusIn).find(Boolean),
    };
  });
}

/** Two definitions with the same one have their cells in the same places. */
export const shapeOf = perTable(({ columns, key }) => JSON.stringify([columns.map(({ name }) => name), key]));

function join(descents: readonly Descent[]): Pairing {
  const [{ table }] = descents;
  const volatile = new Set(descents.flatMap((descent) => [...descent.volatile]));
  const obstacle = [
    ...descents.map((descent) => descent.obstacle),
    table.key.some((column) => volatile.has(column)) && 'its key depends on more than the row',
    table.columns.every((_, column) => volatile.has(column)) && 'all its columns depend on more than the row',
    descents.some((descent) => shapeOf(descent.table) !== shapeOf(table)) &&
      'its source tables give it different columns or keys',
    descents.length > MAX_SOURCES && `it has more than ${MAX_SOURCES} source tables`,
  ].find((reason) => typeof reason === 'string');
  return { table, descents, volatile, obstacle, surplus: descents.find((each) => each.surplus)?.surplus };
}

/** `identify` gives the same text for the names that mean one table of the target. */
export function pair(
  sources: readonly Table[],
  selections: readonly TableSelection[],
  identify: (table: Table) => string,
): Pairing[] {
  const start = sources.map(
    (table): Descent => ({
      source: table,
      table,
      volatile: new Set(),
      copies: table.columns.map(({ name }) => name),
    }),
  );
  const byTarget = new Map<string, Descent[]>();
  for (const descent of selections.reduce((all, next) => all.flatMap((each) => descend(each, next)), start)) {
    const identity = identify(descent.table);
    byTarget.set(identity, [...(byTarget.get(identity) ?? []), descent]);
  }
  return [...byTarget.values()]
    .map(join)
    .sort((a, b) => (qualifiedName(a.table) < qualifiedName(b.table) ? -1 : 1));
}
