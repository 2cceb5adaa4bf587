import { Fault } from '../../change/fault.js';
import { qualifiedName, type TableName } from '../../change/table.js';
import {
  createDatabase,
  createView,
  OWNER_PROPERTY,
  REVISION_PROPERTY,
  type TypedName,
  VIEW_SUFFIX,
} from './ddl.js';
import type { Layout, Placement } from './layout.js';
import type { LayoutStore } from './layout-store.js';
import { hiveName, hiveTable, literal, quoted } from './names.js';
import type { HiveSession } from './session.js';

export interface CatalogTable {
  /** Without the partition columns. */
  readonly columns: readonly TypedName[];
  readonly partitions: readonly TypedName[];
  readonly properties: ReadonlyMap<string, string>;
}

/** Asking first spares the user the right to create what is there. */
async function ensureDatabase(session: HiveSession, placement: Placement): Promise<void> {
  const name = hiveName(placement.source.schema);
  const found = await session.query(`SHOW DATABASES LIKE ${literal(name)}`);
  if (!found.flat().includes(name)) await session.query(createDatabase(placement));
}

/** The table's database must exist. */
export async function describe(
  session: HiveSession,
  source: TableName,
  suffix = '',
): Promise<CatalogTable | undefined> {
  const name = hiveName(source.name) + suffix;
  const found = await session.query(
    `SHOW TABLES IN ${quoted(hiveName(source.schema))} LIKE ${literal(name)}`,
  );
  if (!found.flat().includes(name)) return undefined;
  const table = hiveTable(source, suffix);
  const lines = (await session.query(`DESCRIBE ${table}`)).map(([name, type]) => ({
    name: name?.trim() ?? '',
    type: type?.trim() ?? '',
  }));
  // All columns come first, and the partition columns again under a heading.
  const heading = lines.findIndex(({ name }) => name.startsWith('#'));
  const isColumn = ({ name }: TypedName): boolean => /^[^#]/.test(name);
  const partitions = heading < 0 ? [] : lines.slice(heading).filter(isColumn);
  const all = lines.slice(0, heading < 0 ? undefined : heading).filter(isColumn);
  const properties = await session.query(`SHOW TBLPROPERTIES ${table}`);
  return {
    columns: all.slice(0, all.length - partitions.length),
    partitions,
    properties: new Map(properties.map(([key, value]) => [key?.trim() ?? '', value?.trim() ?? ''])),
  };
}

export function tableDiffers(source: TableName, suffix: string, problem: string): Fault {
  return new Fault(
    'HIVE_TABLE_DIFFERS',
    `${hiveTable(source, suffix)} in Hive ${problem}.`,
    `Rename or drop it, or MAP ${qualifiedName(source)} to another name; then start the group again.`,
  );
}

export const isOwn = ({ properties }: CatalogTable, { location }: Placement): boolean =>
  properties.get(OWNER_PROPERTY) === location;

export function checkOwn(table: CatalogTable, placement: Placement, suffix = ''): void {
  if (!isOwn(table, placement))
    throw tableDiffers(placement.source, suffix, `was not made for ${placement.location}`);
}

/**
 * Brings a table and its view up to the latest layout. Other writers may be doing the same, so it ends
 * only once no newer layout has come, and tries again after a refusal that their work can have caused.
 */
export async function catchUp(
  session: HiveSession,
  layouts: LayoutStore,
  /** False where the table gets no view. */
  updateTable: (layout: Layout) => Promise<boolean>,
): Promise<void> {
  await layouts.refresh();
  await ensureDatabase(session, layouts.latest);
  for (let done = 0, mayRetry = true; done < layouts.history.length; await layouts.refresh()) {
    const [layout, revision] = [layouts.latest, layouts.history.length];
    try {
      if (await updateTable(layout)) await updateView(session, layout, revision);
      done = revision;
    } catch (error) {
      if (!mayRetry || (error as Fault).code !== 'HIVE_REFUSED') throw error;
      mayRetry = false;
    }
  }
}

async function updateView(session: HiveSession, layout: Layout, revision: number): Promise<void> {
  const view = await describe(session, layout.source, VIEW_SUFFIX);
  if (view) checkOwn(view, layout, VIEW_SUFFIX);
  if (view?.properties.get(REVISION_PROPERTY) !== `${revision}`)
    await session.query(createView(layout, revision));
}
