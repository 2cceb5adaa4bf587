import { createHash } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { TableName } from '../../change/table.js';
import { replaceFile } from '../../system/durable-files.js';
import type { TableShape } from './catalog.js';

/** A table that was captured once. Targets may still hold its rows. */
export interface RetiredTable extends TableName {
  readonly storageOids: readonly number[];
}

/** The captured tables as they were when the stream last passed a check of the catalog. */
export interface TableRecord {
  /** Empty when the record was lost, so that what happened before it is not known. */
  readonly publicationAlteredBy: string;
  readonly tables: readonly TableShape[];
  /** Partitions that have sent changes since. */
  readonly newPartitions: readonly { readonly oid: number; readonly root: number }[];
  readonly retired: readonly RetiredTable[];
  /** By oid, the names of columns that were dropped or renamed. Targets may still hold values under them. */
  readonly formerColumns?: Readonly<Record<number, readonly string[]>>;
}

const MAX_RETIRED = 10_000;
const FILE_NAME = /^postgres-tables-(\w+)\.json$/;

export function firstRecord(publicationAlteredBy: string, tables: readonly TableShape[]): TableRecord {
  const published = tables.filter(({ membership }) => membership !== null);
  return { publicationAlteredBy, tables: published, newPartitions: [], retired: [] };
}

function digestOfText(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

export function digestOf(record: TableRecord): string {
  return digestOfText(JSON.stringify(record));
}

/** The record without these tables. */
export function retire(record: TableRecord, tables: readonly TableShape[]): TableRecord {
  const oids = new Set(tables.map(({ oid }) => oid));
  const retired = tables.map(({ schema, name, storage }) => ({
    schema,
    name,
    storageOids: storage.map(({ oid }) => oid),
  }));
  return {
    ...record,
    tables: record.tables.filter(({ oid }) => !oids.has(oid)),
    newPartitions: record.newPartitions.filter(({ root }) => !oids.has(root)),
    retired: [...record.retired, ...retired].slice(-MAX_RETIRED),
  };
}

/**
 * Keeps the record in step with the trail. Each version is a file named by its digest, which is durable
 * before any position names it; so after a crash the trail's last position finds the right one.
 */
export class KnownTables {
  record: TableRecord = firstRecord('', []);
  digest = '';
  readonly #directory: string;
  /** The digests that have a file, oldest first. */
  #saved: string[];
  #owners = new Map<number, TableShape>();

  constructor(directory: string) {
    this.#directory = directory;
    this.#saved = readdirSync(directory).flatMap((file) => FILE_NAME.exec(file)?.[1] ?? []);
  }

  /** Absent when the file is gone or damaged. */
  async load(digest: string): Promise<TableRecord | undefined> {
    if (!this.#saved.includes(digest)) return undefined;
    const text = await readFile(this.#path(digest), 'utf8');
    return digestOfText(text) === digest ? JSON.parse(text) : undefined;
  }

  async save(record: TableRecord): Promise<void> {
    const text = JSON.stringify(record);
    const digest = digestOfText(text);
    if (digest === this.digest) return;
    this.#saved.push(digest);
    await replaceFile(this.#path(digest), text);
    this.record = record;
    this.digest = digest;
    this.#owners = new Map(
      record.tables.flatMap((table) => [table, ...table.storage].map(({ oid }) => [oid, table] as const)),
    );
    for (const { oid, root } of record.newPartitions) {
      this.#owners.set(oid, this.#owners.get(root) as TableShape);
    }
  }

  /** The captured tables and their partitions. */
  get relationCount(): number {
    return this.#owners.size;
  }

  /** The captured table that is this relation, or has it as a partition. */
  ownerOf(oid: number): TableShape | undefined {
    return this.#owners.get(oid);
  }

  /** A position that names `digest` is durable, so the versions before it can go. */
  forgetBefore(digest: string): void {
    for (const old of this.#saved.splice(0, this.#saved.indexOf(digest))) {
      if (!this.#saved.includes(old)) rmSync(this.#path(old), { force: true });
    }
  }

  #path(digest: string): string {
    return join(this.#directory, `postgres-tables-${digest}.json`);
  }
}
