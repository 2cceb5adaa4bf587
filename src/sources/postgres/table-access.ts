import type { ChangeWriter } from '../../change/change-writer.js';
import { Fault } from '../../change/fault.js';
import { qualifiedName, type Table, type TableName } from '../../change/table.js';
import type { ServerLogin } from '../../params/config.js';
import type { SourceRequest } from '../source.js';
import type { ListedTable, TableScan } from '../table-reader.js';
import { type Catalog, sameName, sqlTarget, type TableShape } from './catalog.js';
import { Connection, quoteTable } from './connection.js';
import { INSUFFICIENT_PRIVILEGE, isContention, isLockWait, sqlState } from './errors.js';
import { RowChannel, type RowTaker, writeInsert } from './row-channel.js';
import type { RowPlan } from './row-images.js';
import { TablePlanner } from './table-plans.js';
import { selectAll } from './table-queries.js';
import { TypeCatalog } from './types.js';

/** A chunk walks its index whatever the statistics say: a sort would read the whole table for each. */
const READ_SETTINGS =
  'SET enable_sort = off; SET enable_incremental_sort = off; SET max_parallel_workers_per_gather = 0';

const ESTIMATE_ROWS = `
  SELECT oid, CASE WHEN reltuples > 0 THEN reltuples::float8 ELSE pg_stat_get_live_tuples(oid) END AS rows
  FROM pg_class WHERE oid = ANY($1)`;

/** A read-only transaction in which the table cannot be altered. Its first query fixes what it sees. */
export interface LockedTable {
  readonly channel: RowChannel;
  readonly shape: TableShape;
  readonly plan: RowPlan;
}

/** What both table readers do: describe tables as the stream would, and open them for reading. */
export class TableAccess {
  readonly #planner: TablePlanner;
  readonly #described = new WeakMap<Table, TableShape>();
  #channel: RowChannel | undefined;

  constructor(
    private readonly request: SourceRequest,
    private readonly catalog: Catalog,
    private readonly signal: AbortSignal,
  ) {
    this.#planner = new TablePlanner(new TypeCatalog(catalog.connection));
  }

  async list(shapes: readonly TableShape[]): Promise<ListedTable[]> {
    const oids = shapes.flatMap(({ storage }) => storage.map(({ oid }) => oid));
    const estimates = await this.catalog.connection.query<{ oid: number; rows: number }>(ESTIMATE_ROWS, [
      oids,
    ]);
    const rowsIn = new Map(estimates.map(({ oid, rows }) => [oid, Math.round(rows)]));
    return shapes.map(({ schema, name, storage }) => ({
      schema,
      name,
      estimatedRows: storage.reduce((sum, { oid }) => sum + (rowsIn.get(oid) ?? 0), 0),
    }));
  }

  /** Nothing if the table has been dropped or renamed. */
  async describe(known: TableShape): Promise<{ table: Table; estimatedRows: number } | undefined> {
    const [shape] = await this.catalog.describe([known.oid]);
    if (!shape || !sameName(shape, known)) return undefined;
    const { table } = await this.#planner.planNow(shape);
    this.#described.set(table, shape);
    const [{ estimatedRows }] = await this.list([shape]);
    return { table, estimatedRows };
  }

  /** Nothing if the table is no longer as described. */
  async lock(table: Table): Promise<LockedTable | undefined> {
    const described = this.#described.get(table) as TableShape;
    const channel = await this.#lockByName(described);
    const [shape] = channel ? await this.catalog.describe([described.oid]) : [];
    const plan = shape && (await this.#planner.planNow(shape));
    if (channel && plan?.table === table) return { channel, shape, plan };
    this.disconnect();
    return undefined;
  }

  scan({ channel, shape, plan }: LockedTable): TableScan {
    let hasEnded = false;
    channel.send({ text: selectAll(shape), values: [] });
    return {
      fill: async (rows, limit) => {
        hasEnded ||= await this.read(shape, channel, new RowCopier(rows, plan, limit).take);
        return !hasEnded;
      },
      close: async () => {
        if (hasEnded) await channel.run('COMMIT');
        else this.disconnect();
      },
    };
  }

  read(shape: TableShape, channel: RowChannel, take: RowTaker): Promise<boolean> {
    return channel.read(take).catch((error) => Promise.reject(explainRefusal(shape, error)));
  }

  /** Also the way to stop an answer. The next read connects again. */
  disconnect(): void {
    this.#channel?.close();
    this.#channel = undefined;
  }

  /** The lock comes before the snapshot: to an older snapshot, a table that was rewritten looks empty. */
  async #lockByName(table: TableShape): Promise<RowChannel | undefined> {
    const target = sqlTarget(table);
    for (let attempt = 0; ; attempt++) {
      this.#channel ??= await this.#connect();
      try {
        await this.#channel.run(
          `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK ${target} IN ACCESS SHARE MODE`,
        );
        return this.#channel;
      } catch (error) {
        this.disconnect();
        if (!isContention(error)) throw explainRefusal(table, error);
        if (!isLockWait(error)) return undefined;
        if (attempt === 0)
          this.request.report(
            'WARNING',
            `${qualifiedName(table)} is locked by another session; its load waits.`,
          );
      }
    }
  }

  async #connect(): Promise<RowChannel> {
    const connection = await Connection.open(this.request.config.login as ServerLogin, {
      signal: this.signal,
    });
    await connection.query(READ_SETTINGS);
    return new RowChannel(connection);
  }
}

/** Copies rows until the writer is full or it has `limit` of them. */
export class RowCopier {
  count = 0;
  readonly take: RowTaker;

  constructor(rows: ChangeWriter, plan: RowPlan, limit: number) {
    this.take = (bytes, view, at) => {
      if (this.count >= limit || (rows.full && this.count > 0)) return false;
      writeInsert(rows, plan, bytes, view, at);
      this.count++;
      return true;
    };
  }
}

function explainRefusal(table: TableName, error: unknown): unknown {
  if (sqlState(error) !== INSUFFICIENT_PRIVILEGE) return error;
  const { code, message } = error as Fault;
  return new Fault(
    code,
    `${qualifiedName(table)} cannot be read in full. ${message}`,
    `The SOURCEDB user needs USAGE on the schema, SELECT on ${quoteTable(table)}, and BYPASSRLS if a row-level security policy applies to it.`,
  );
}
