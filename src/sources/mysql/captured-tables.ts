import { Fault } from '../../change/fault.js';
import { qualifiedName, type Table, type TableName } from '../../change/table.js';
import { rulesFor } from '../../mapping/selection.js';
import type { TablePattern, TableSelection } from '../../params/config.js';
import { hasWildcard, matchesName, matchesTable } from '../../params/name-pattern.js';
import type { ServerFacts, ServerIdentity } from './server/facts.js';
import type { Hazards } from './statements/table-definition.js';
import type { WorkStore } from './work-store.js';

const SYSTEM_SCHEMAS = ['mysql', 'sys', 'information_schema', 'performance_schema'];
/** The working copies of gh-ost and pt-online-schema-change. The latter adds underscores to find a free name. */
const SHADOW_NAME = /^_(.+?)_(?:gho|ghc|ghk|(?:\d{14}_)?del|new|old)$/s;

type Topic =
  /** pt-online-schema-change has put its triggers on the table. */
  | 'mirrored'
  /** For a shadow table that was seen to be created: why its rows may differ from its table's, or nothing. */
  | 'differs'
  /** The label of the latest transaction that had the table reloaded, and why. */
  | 'reloaded'
  /** A column was dropped or renamed, so targets may still hold values under this name. */
  | `dropped column ${string}`
  /** The name, in lower case, that a renamed column had first. */
  | `id of column ${string}`;

export interface NamedHazards extends Partial<Hazards> {
  readonly table: TableName;
}

/** Which tables an extract takes, and the latest definition of each that it has ever met. */
export class CapturedTables {
  readonly #selection: TableSelection;
  readonly #foldsCase: boolean;
  readonly #lowersCase: boolean;
  readonly #store: WorkStore | undefined;
  readonly #known = new Map<string, Table>();
  readonly #empty = new Set<string>();

  constructor(selection: TableSelection, { variables }: ServerIdentity, store?: WorkStore) {
    this.#selection = selection;
    this.#lowersCase = variables.lower_case_table_names === '1';
    this.#foldsCase = variables.lower_case_table_names !== '0';
    this.#store = store;
    for (const definition of store?.prepare('SELECT definition FROM known_tables').pluck().all() ?? []) {
      const table: Table = JSON.parse(definition as string);
      this.#known.set(this.keyOf(table), table);
    }
  }

  /** The same for every spelling of a table's name that the server accepts. */
  keyOf({ schema, name }: TableName): string {
    const key = `${schema}\0${name}`;
    return this.#foldsCase ? key.toLowerCase() : key;
  }

  /** A name from a statement, as the server keeps it. */
  stored(table: TableName): TableName {
    if (this.#lowersCase) return { schema: table.schema.toLowerCase(), name: table.name.toLowerCase() };
    return this.known(table) ?? table;
  }

  watches(schema: string): boolean {
    return this.#selection.rules.some(({ source }) => matchesName(source.schema, schema));
  }

  /** A wildcard takes neither the server's own schemas nor shadow tables. */
  takes(spelled: TableName): boolean {
    const table = this.stored(spelled);
    const rules = rulesFor(this.#selection, table).filter(
      ({ source }) => !hasWildcard(source.schema) || !SYSTEM_SCHEMAS.includes(table.schema),
    );
    return rules.some(({ source }) => !hasWildcard(source.name) || !this.shadowed(table));
  }

  /** The table that this one is a working copy of, if it is one. */
  shadowed({ schema, name }: TableName): TableName | undefined {
    for (let base = SHADOW_NAME.exec(name)?.[1]; base; base = /^_(.+)/s.exec(base)?.[1]) {
      const known = this.known({ schema, name: base });
      if (known) return known;
    }
    return undefined;
  }

  known(table: TableName): Table | undefined {
    return this.#known.get(this.keyOf(table));
  }

  /** Whether this stream saw the table emptied, and no rows since. */
  isEmpty(table: TableName): boolean {
    return this.#empty.has(this.keyOf(table));
  }

  noteEmpty(table: TableName, isEmpty: boolean): void {
    if (isEmpty) this.#empty.add(this.keyOf(table));
    else this.#empty.delete(this.keyOf(table));
  }

  noted(table: TableName, topic: Topic): string | undefined {
    const sql = 'SELECT note FROM table_notes WHERE name = ? AND topic = ?';
    return this.#store?.prepare<string[], string>(sql).pluck().get(this.keyOf(table), topic);
  }

  note(table: TableName, topic: Topic, note = ''): void {
    this.#store?.prepare('REPLACE INTO table_notes VALUES (?, ?, ?)').run(this.keyOf(table), topic, note);
  }

  columnId(table: TableName, name: string): string {
    return this.noted(table, `id of column ${name.toLowerCase()}`) ?? name.toLowerCase();
  }

  /** For a table that is renamed. */
  passColumnIds(from: TableName, to: TableName): void {
    const sql =
      "REPLACE INTO table_notes SELECT ?, topic, note FROM table_notes WHERE name = ? AND topic LIKE '%column %'";
    this.#store?.prepare(sql).run(this.keyOf(to), this.keyOf(from));
  }

  withColumnIds(table: Table): Table {
    const sql = 'SELECT topic, note FROM table_notes WHERE name = ?';
    const notes = new Map(this.#store?.prepare<[string], [Topic, string]>(sql).raw().all(this.keyOf(table)));
    const columns = table.columns.map((column) => {
      const name = column.name.toLowerCase();
      const id = notes.get(`id of column ${name}`) ?? name;
      return id === name ? column : { ...column, id };
    });
    return { ...table, columns };
  }

  knownIn(schema: string): Table[] {
    const prefix = this.keyOf({ schema, name: '' });
    return [...this.#known].filter(([key]) => key.startsWith(prefix)).map(([, table]) => table);
  }

  /** Returns the object that stands for this definition, which stays the same while the definition does. */
  remember(table: Table): Table {
    const key = this.keyOf(table);
    const definition = JSON.stringify(table);
    const known = this.#known.get(key);
    if (known && JSON.stringify(known) === definition) return known;
    this.#store?.prepare('REPLACE INTO known_tables VALUES (?, ?)').run(key, definition);
    this.#known.set(key, table);
    return table;
  }

  /** Notes the tables that are new. One that is not captured is noted too, so that its shadows are known. */
  meet(tables: readonly Table[]): void {
    const rememberNew = (): void => {
      for (const table of tables) {
        const known = this.known(table);
        if (!known || (known.columns.length === 0 && table.columns.length > 0)) this.remember(table);
      }
    };
    (this.#store?.transaction(rememberNew) ?? rememberNew)();
  }
}

/** A table of which only the name is known. */
export function withoutColumns({ schema, name }: TableName): Table {
  return { schema, name, columns: [], key: [] };
}

/** From 9.6, MySQL logs cascades unless this setting hands them back to InnoDB. */
export function logsCascades({ variables }: ServerFacts): boolean {
  return variables.innodb_native_foreign_keys === 'OFF';
}

/** Refuses the tables whose changes the log does not show as they are. */
export function checkHazards(
  tables: readonly NamedHazards[],
  facts: ServerFacts,
  accepted: readonly TablePattern[],
  Kind = Fault,
): void {
  const names = (found: NamedHazards[]): string => found.map(({ table }) => qualifiedName(table)).join(', ');
  const versioned = tables.filter((each) => each.versioned);
  if (versioned.length > 0) {
    throw new Kind(
      'MYSQL_TABLE_UNSUPPORTED',
      `The log shows the history of a system-versioned table, not its rows: ${names(versioned)}.`,
      'Leave it out with TABLEEXCLUDE.',
    );
  }
  if (logsCascades(facts)) return;
  const cascading = tables.filter(
    ({ table, cascades }) => cascades && !accepted.some((each) => matchesTable(each, table)),
  );
  if (cascading.length === 0) return;
  const lines = cascading.map(({ table }) => `ALLOWUNLOGGEDCASCADES ${qualifiedName(table)}`);
  throw new Kind(
    'MYSQL_UNLOGGED_CASCADE',
    `The server does not log the rows that a foreign key deletes or updates in ${names(cascading)}.`,
    `Change those foreign keys to RESTRICT. Or, to accept that such changes are missed, give the extract ${lines.join(' and ')}.`,
  );
}
