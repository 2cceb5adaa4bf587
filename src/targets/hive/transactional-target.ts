import { dirname, resolve } from 'node:path';
import { type ChangeBatch, INSERT } from '../../change/batch.js';
import { ChangeCursor } from '../../change/change-cursor.js';
import { Fault } from '../../change/fault.js';
import type { Table } from '../../change/table.js';
import { TablePaths } from '../files/file-paths.js';
import { type FileSettings, FileTarget } from '../files/file-target.js';
import type { Store } from '../files/stores/store.js';
import type { Target, TargetPosition, TargetRequest } from '../target.js';
import { ChangeLogs, type LogRules } from './change-logs.js';
import { LayoutStore } from './layout-store.js';
import { checkLocks, Loader, type LoaderSettings } from './loader.js';
import type { HiveLogin } from './login.js';
import { digestOf, hiveTable } from './names.js';
import { HiveSession } from './session.js';

export interface TransactionalSettings extends LoaderSettings {
  readonly files: FileSettings;
  readonly rules: LogRules;
  readonly login: HiveLogin;
}

interface Writer {
  readonly files: FileTarget;
  readonly logs: ChangeLogs;
  readonly loader: Loader;
}

/**
 * Commits changes as staged files, with the position, and then has HiveServer2 load those. No commit
 * begins before the files of the last are loaded, so only the last can have left any.
 */
export class TransactionalTarget implements Target {
  readonly splitAfterMs = Number.POSITIVE_INFINITY;
  readonly lingerMs: number;
  readonly #session: HiveSession;
  /** The tables that are no change logs, and so can only be added to. */
  readonly #insertOnly = new Set<LayoutStore>();
  #writer: Writer | undefined;

  constructor(
    private readonly store: Store,
    private readonly settings: TransactionalSettings,
    private readonly request: TargetRequest,
  ) {
    this.lingerMs = settings.files.rollMs;
    this.#session = new HiveSession(settings.login, request.signal);
  }

  async recover(writerId: string): Promise<TargetPosition | undefined> {
    const { store, settings, request } = this;
    await checkLocks(this.#session);
    const loader = new Loader(this.#session, store, settings, digestOf(writerId));
    const staging: FileSettings = {
      ...settings.files,
      folder: (names) => [...settings.files.folder(names), `/${loader.writer}`],
    };
    const files = new FileTarget(staging, store, request);
    const logs = new ChangeLogs(settings.rules, {
      store,
      writerId,
      report: request.report,
      folderOf: (change) =>
        resolve(new TablePaths(staging, request.group, change.table).newPath(change), '../..'),
      admit: async (layouts) => {
        const { columns } = await loader.prepare(layouts);
        const names = columns.map(({ name }) => name);
        if (!names.includes('op_type') || !names.includes('tg_change')) this.#insertOnly.add(layouts);
      },
    });
    this.#writer = { files, logs, loader };
    const position = await files.recover(writerId);
    for (const folder of new Set(files.published.map(({ path }) => dirname(dirname(path))))) {
      const layouts = new LayoutStore(store, folder);
      await layouts.refresh();
      await loader.load(layouts);
    }
    return position;
  }

  /** The view goes by key, so a truncate or a key change among several writers must stop the group. */
  async admitSplit(): Promise<void> {}

  async apply(batch: ChangeBatch): Promise<void> {
    const { files, logs } = this.#writer as Writer;
    const rows = await logs.rewrite(batch);
    const isInsertOnly = batch.tables.map((table) => this.#insertOnly.has(logs.layoutsOf(table)));
    const hasInsertOnly = isInsertOnly.includes(true);
    for (const change = new ChangeCursor(batch); hasInsertOnly && change.next(); ) {
      if (!isInsertOnly[change.tableIndex]) continue;
      if (change.operation !== INSERT) throw insertsOnly(change.table, 'an update, a delete or a truncate');
      // Such a load may bring a row that the stream has brought too.
      if (batch.load && change.table.key.length > 0)
        throw insertsOnly(change.table, 'the load of a table with a key');
    }
    await files.apply(rows);
  }

  async commit(through: TargetPosition): Promise<void> {
    const { files, logs, loader } = this.#writer as Writer;
    await files.commit(through);
    for (const layouts of new Set(files.published.map(({ table }) => logs.layoutsOf(table))))
      await loader.load(layouts);
  }

  async close(): Promise<void> {
    await this.#session.close();
    if (this.#writer) await this.#writer.files.close();
    else this.store.close();
  }
}

function insertsOnly(table: Table, what: string): Fault {
  return new Fault(
    'HIVE_INSERTS_ONLY',
    `${hiveTable(table)} in Hive is no change log, so it cannot take ${what}.`,
    'Add the columns op_type and tg_change (STRING) to it, or MAP to a table that Trailgate may create.',
  );
}
