/** Each type has one spelling for all engines; docs/trail-format.md gives them. */
export type LogicalType =
  | 'boolean'
  | 'integer'
  | 'decimal'
  | 'float'
  | 'double'
  | 'text'
  | 'binary'
  | 'bits'
  | 'date'
  | 'time'
  | 'timetz'
  | 'timestamp'
  | 'timestamptz'
  | 'interval'
  | 'json'
  | 'uuid';

/** The `nativeType` of a column that was met in messages without a schema. */
export const GUESSED = 'guessed';

export interface Column {
  readonly name: string;
  readonly type: LogicalType;
  readonly nullable: boolean;
  /** The source's own name for the type, such as `mediumint` or `integer[]`. */
  readonly nativeType: string;
  /** Bits of an integer or bit string, digits of a decimal, characters of text, bytes of binary. */
  readonly size?: number;
  /** The fraction digits that a decimal or a time type declares. */
  readonly scale?: number;
  readonly unsigned?: boolean;
  /** The members of an ENUM or SET. */
  readonly labels?: readonly string[];
  /** Stays the same when the column is renamed. Without one, its name in lower case stands in. */
  readonly id?: string;
  /** KEYCOLS or a JSON message made it a key column, so no extract sends the row again when it changes. */
  readonly isChosenKey?: true;
}

/** Where an extract captured a table. It passes through every mapping. */
export interface TableOrigin {
  /** MariaDB counts as `mysql`. */
  readonly engine: 'mysql' | 'postgres' | 'sqlite';
  /** Where the engine has databases above its schemas. */
  readonly database?: string;
  /** Qualified. */
  readonly name: string;
  /** Stays the same when the table is renamed, where the source has such a thing. */
  readonly id?: string;
  /** The source has foreign keys that change rows without logging that. */
  readonly skipsCascades?: true;
  /** Only in the definition of a truncate that stands for a DROP or RENAME. A successor is a qualified name. */
  readonly gone?: { readonly successor?: string };
}

export interface TableName {
  readonly schema: string;
  readonly name: string;
}

/**
 * One definition of a table. It never changes, and it stays the same object while it holds, so
 * whatever is prepared for it can be kept in a WeakMap. An ALTER makes a new object.
 */
export interface Table extends TableName {
  readonly columns: readonly Column[];
  /** Indexes into `columns`, in key order. Empty when the table has no key. */
  readonly key: readonly number[];
  /** The names that TOKENS gave. Each image has a text cell for each, after those of the columns. */
  readonly tokens?: readonly string[];
  readonly origin?: TableOrigin;
  /** Other writers deliver some of its rows: other Kafka partitions, or other shares of @RANGE. */
  readonly splitBy?: 'partition' | 'key range' | 'other columns';
}

export function qualifiedName({ schema, name }: TableName): string {
  return `${schema}.${name}`;
}

/** Stays the same when the column is renamed, where the source tells a rename. */
export function columnId({ id, name }: Column): string {
  return id ?? name.toLowerCase();
}

/** Wraps `prepare` so that it runs once for each table definition. */
export function perTable<T>(prepare: (table: Table) => T): (table: Table) => T {
  const prepared = new WeakMap<Table, T>();
  return (table) => {
    const known = prepared.get(table);
    if (known !== undefined) return known;
    if (!prepared.has(table)) prepared.set(table, prepare(table));
    return prepared.get(table) as T;
  };
}
