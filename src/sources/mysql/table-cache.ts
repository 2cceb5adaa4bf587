import { viewOf } from '../../change/byte-writer.js';
import { Fault } from '../../change/fault.js';
import type { Report } from '../../change/report.js';
import { qualifiedName, type TableName } from '../../change/table.js';
import { ByteReader } from './binlog/byte-reader.js';
import { type PlannedColumn, planColumn } from './binlog/column-plan.js';
import type { EventCursor } from './binlog/events.js';
import { RowDecoder } from './binlog/row-decoder.js';
import { ColumnType, type LoggedColumn, readTableMap, readTableName } from './binlog/table-map.js';
import type { CapturedTables } from './captured-tables.js';
import { malformed } from './faults.js';
import { describeTable } from './server/catalog.js';
import type { Server } from './server/server.js';

const TABLE_ID_BYTES = 6;
/** A server gives a table a new id whenever it opens it anew, so old ids must not pile up. */
const MAX_ENTRIES = 32_768;
const BINARY_COLLATION = 63;
/** MariaDB keeps a hash of each long unique key in a hidden column at the end of the row. */
const HASH_COLUMN = /^DB_ROW_HASH_\d+$/;

/** MariaDB logs each step of a sequence as an insert into a table that starts with this column. */
const SEQUENCE_COLUMN = 'next_not_cached_value';

interface Entry {
  /** The table map after its id. */
  readonly map: DataView;
  /** Absent for a table that is not captured. */
  readonly decoder: RowDecoder | undefined;
}

function isSame(known: DataView, view: DataView, start: number, length: number): boolean {
  if (known.byteLength !== length) return false;
  let differences = known.getInt32(length - 4, true) ^ view.getInt32(start + length - 4, true);
  for (let at = 0; at < length - 4; at += 4)
    differences |= known.getInt32(at, true) ^ view.getInt32(start + at, true);
  return differences === 0;
}

/** The decoder for each table id. The server repeats a table's map before every statement. */
export class TableCache {
  readonly #byId = new Map<number, Entry>();
  readonly #byMap = new Map<string, Entry>();
  #latestId = -1;
  #latest: Entry | undefined;

  constructor(
    readonly server: Server,
    readonly tables: CapturedTables,
    readonly report: Report,
  ) {}

  /** Whether this table map says what the last one with its id said. If not, it must be learnt. */
  knows(event: EventCursor): boolean {
    const entry = this.#entry(event.tableId);
    const start = event.body + TABLE_ID_BYTES;
    return entry !== undefined && isSame(entry.map, event.view, start, event.end - start);
  }

  /** For a table map that is known, or a rows event. Undefined when the table is not captured. */
  decoderFor(event: EventCursor): RowDecoder | undefined {
    const entry = this.#entry(event.tableId);
    if (!entry) throw malformed('a rows event without a table map');
    return entry.decoder;
  }

  async learn(event: EventCursor, version: string): Promise<void> {
    const map = Buffer.from(event.bytes.subarray(event.body + TABLE_ID_BYTES, event.end));
    const key = map.toString('latin1');
    const entry = this.#byMap.get(key) ?? {
      map: viewOf(map),
      decoder: await this.#prepare(new ByteReader(map), version),
    };
    this.#byMap.set(key, entry);
    this.#byId.set(event.tableId, entry);
    this.#latestId = -1;
  }

  /** Call it between transactions. */
  trim(): void {
    if (this.#byId.size > MAX_ENTRIES || this.#byMap.size > MAX_ENTRIES) this.clear();
  }

  clear(): void {
    this.#byId.clear();
    this.#byMap.clear();
    this.#latestId = -1;
  }

  #entry(tableId: number): Entry | undefined {
    if (tableId !== this.#latestId) {
      this.#latestId = tableId;
      this.#latest = this.#byId.get(tableId);
    }
    return this.#latest;
  }

  async #prepare(reader: ByteReader, version: string): Promise<RowDecoder | undefined> {
    const name = readTableName(reader);
    if (!this.tables.takes(name)) {
      const base = this.tables.shadowed(name);
      if (base && this.tables.takes(base)) {
        this.report(
          'INFO',
          `${qualifiedName(name)} is left out as a shadow table of ${base.name}. To capture it, name it in a TABLE statement.`,
        );
      }
      return undefined;
    }
    this.tables.noteEmpty(name, false);
    const { isMariadb } = this.server.facts;
    const { columns, key, hasNames } = readTableMap(reader, isMariadb, version);
    if (!hasNames) {
      throw new Fault(
        'MYSQL_SETTINGS',
        `Rows of ${qualifiedName(name)} were logged while binlog_row_metadata was not FULL, so their columns are unknown.`,
        'Set it to FULL, load the table again, and reposition the extract with ALTER EXTRACT.',
      );
    }
    if (isMariadb && columns[0].name === SEQUENCE_COLUMN) return undefined;
    const declaredTypes = isMariadb ? await this.#declaredTypes(name, columns) : undefined;
    const planned: PlannedColumn[] = [];
    for (const column of columns) {
      const each = planColumn(
        column,
        await this.server.charsetOf(column.collation),
        declaredTypes?.get(column.name),
      );
      if (!each) throw unknownType(name, column);
      planned.push(each);
    }
    const shown = planned.map(({ column }) => column);
    while (isMariadb && HASH_COLUMN.test(shown[shown.length - 1].name)) shown.pop();
    const table = this.tables.remember({ ...name, columns: shown, key });
    return new RowDecoder(
      table,
      planned.map(({ plan }) => plan),
    );
  }

  /** MariaDB logs UUID, INET6 and INET4 as BINARY(n). The catalog picks the spelling, never the layout. */
  async #declaredTypes(
    name: TableName,
    columns: readonly LoggedColumn[],
  ): Promise<Map<string, string> | undefined> {
    const isAmbiguous = ({ type, collation, detail }: LoggedColumn): boolean =>
      type === ColumnType.Char && collation === BINARY_COLLATION && (detail === 4 || detail === 16);
    if (!columns.some(isAmbiguous)) return undefined;
    const today = await this.server.ask((session) => describeTable(session, name));
    const declared = [...(this.tables.known(name)?.columns ?? []), ...(today?.table.columns ?? [])];
    return new Map(declared.map((column) => [column.name, column.nativeType]));
  }
}

function unknownType(table: TableName, { name, type }: LoggedColumn): Fault {
  return new Fault(
    'MYSQL_TABLE_UNSUPPORTED',
    `The column ${name} of ${qualifiedName(table)} is logged as type ${type}, which cannot be decoded.`,
    'A time column from before MariaDB 10.1 needs ALTER TABLE ... FORCE with mysql56_temporal_format=ON; then ' +
      'load the table again and reposition the extract. Or leave the table out with TABLEEXCLUDE.',
  );
}
