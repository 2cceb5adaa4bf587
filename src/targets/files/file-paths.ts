import { createHash, randomBytes } from 'node:crypto';
import { relative, resolve } from 'node:path';
import { DELETE, TRUNCATE } from '../../change/batch.js';
import type { ChangeCursor } from '../../change/change-cursor.js';
import { Fault } from '../../change/fault.js';
import { cellAt, cellEnd, NULL_CELL, UNSENT_CELL, valueStart } from '../../change/row.js';
import { qualifiedName, type Table } from '../../change/table.js';
import type { Keyword } from '../../formats/template.js';
import { safeName, type Template } from '../templates.js';
import { formatTime } from '../time-pattern.js';
import type { StorePlan } from './stores/store.js';

export const PATH_KEYWORDS = ['currentTimestamp', 'opTimestamp', 'columnValue'] as const;
type PathKeyword = (typeof PATH_KEYWORDS)[number];
export type PathTemplate = Template<PathKeyword>;

export interface PathSettings {
  readonly store: StorePlan;
  /** The folder that the path template starts with. */
  readonly root: string;
  readonly folder: PathTemplate;
  /** The file's name up to its position, and after it. */
  readonly stem: PathTemplate;
  readonly suffix: string;
}

const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = 1000;
const MAX_VALUE_BYTES = 200;
/** Hive's name for the partition of NULL and of empty text. */
const NO_VALUE = '__HIVE_DEFAULT_PARTITION__';
const NO_CELL = -1;

type Part = (change: ChangeCursor) => string;

/** Fixed widths make names sort as their changes do. */
function sortableId({ batch, transaction, row }: ChangeCursor): string {
  const padded = (value: number, width: number): string => String(value).padStart(width, '0');
  return `${padded(batch.last.epoch, 16)}-${padded(transaction, 16)}-${padded(row, 10)}`;
}

/** Escapes as Hive does in a partition's folder. */
function spellValue(value: string): string {
  const escaped = value.replace(
    /[^\w .\u0080-\uffff-]/g,
    (character) => `%${Buffer.from(character).toString('hex').toUpperCase()}`,
  );
  if (Buffer.byteLength(escaped) <= MAX_VALUE_BYTES) return escaped || NO_VALUE;
  return `sha256-${createHash('sha256').update(value).digest('hex').slice(0, 32)}`;
}

/** The newest value that the change has for the column. */
function newestCell({ operation, bytes, beforeStart, afterStart }: ChangeCursor, column: number): number {
  if (operation === TRUNCATE) return NO_CELL;
  const cell = cellAt(bytes, operation === DELETE ? beforeStart : afterStart, column);
  return bytes[cell] === UNSENT_CELL ? cellAt(bytes, beforeStart, column) : cell;
}

function columnValue(table: Table, name = ''): Part {
  const names = table.columns.map((column) => column.name);
  const column = names.includes(name)
    ? names.indexOf(name)
    : names.findIndex((own) => own.toLowerCase() === name.toLowerCase());
  if (column < 0) {
    const remedy = 'Correct ${columnValue[...]}, or give the table a replicat of its own.';
    throw new Fault('FILE_PATH', `${qualifiedName(table)} has no column ${name} for its path.`, remedy);
  }
  const encoding = table.columns[column].type === 'binary' ? 'hex' : 'utf8';
  let latest = { value: '', text: NO_VALUE };
  return (change) => {
    const { bytes } = change;
    const cell = newestCell(change, column);
    if (cell === NO_CELL || bytes[cell] >= NULL_CELL) return NO_VALUE;
    const value = bytes.toString(encoding, valueStart(bytes, cell), cellEnd(bytes, cell));
    if (value !== latest.value) latest = { value, text: spellValue(value) };
    return latest.text;
  };
}

function compile(part: string | Keyword<PathKeyword>, table: Table): Part {
  if (typeof part === 'string') return () => part;
  if (part.name === 'columnValue') return columnValue(table, part.argument);
  const format = formatTime(part.argument);
  return part.name === 'opTimestamp'
    ? (change) => format(change.commitTimeUs)
    : () => format(Date.now() * 1000);
}

/** Where the changes of one table definition go. */
export class TablePaths {
  readonly #settings: PathSettings;
  readonly #folder: Part[];
  readonly #stem: Part[];
  /** The parts of the folder that depend on the change. */
  readonly #partition: Part[];
  readonly #byValue: boolean;
  #second = Number.NaN;
  #latest = '';

  constructor(settings: PathSettings, group: string, table: Table) {
    const names = { group, table, spell: (name: string) => safeName(name, /[^\p{L}\p{M}\p{N}_-]/gu) };
    const folder = settings.folder(names);
    const keywords = folder.map((part) => (typeof part === 'string' ? undefined : part.name));
    this.#settings = settings;
    this.#folder = folder.map((part) => compile(part, table));
    this.#stem = settings.stem(names).map((part) => compile(part, table));
    this.#partition = this.#folder.filter(
      (_, index) => keywords[index] && keywords[index] !== 'currentTimestamp',
    );
    this.#byValue = keywords.includes('columnValue');
  }

  /** The same text for changes that may share a file. */
  partitionOf(change: ChangeCursor): string {
    const second = Math.floor(change.commitTimeUs / 1e6);
    if (second !== this.#second || this.#byValue) {
      this.#second = second;
      this.#latest = this.#partition.map((part) => part(change)).join('/');
    }
    return this.#latest;
  }

  /** The path of a file that starts with the change. */
  newPath(change: ChangeCursor): string {
    const { store, suffix } = this.#settings;
    const [folder, stem] = [this.#folder, this.#stem].map((parts) =>
      parts.map((part) => part(change)).join(''),
    );
    // The random part keeps one writer from ever replacing the file of another.
    const ending = `_${sortableId(change)}-${randomBytes(4).toString('hex')}${suffix}`;
    // Hive and Spark pass over a file whose name starts with _ or a dot.
    const characters = [...stem.replace(/^(?=[._]|$)/, 'part')].slice(0, MAX_NAME_BYTES);
    while (characters.length > 1 && Buffer.byteLength(characters.join('') + ending) > MAX_NAME_BYTES)
      characters.pop();
    const path = resolve(store.base, folder, characters.join('') + ending);
    checkPath(path, this.#settings, change.table);
    return path;
  }
}

/** Before the commit: afterwards a path that the store refuses could no longer be changed. */
function checkPath(path: string, { store, root }: PathSettings, table: Table): void {
  if (relative(root, path).startsWith('../')) {
    throw new Fault(
      'FILE_PATH',
      `A path for ${qualifiedName(table)} lies outside ${root}.`,
      'Start pathMappingTemplate with the folder that holds all files. ${catalogName} is always empty.',
    );
  }
  const isLong = (text: string, maxBytes: number): boolean => Buffer.byteLength(text) > maxBytes;
  if (isLong(path, MAX_PATH_BYTES) || path.split('/').some((name) => isLong(name, MAX_NAME_BYTES))) {
    throw new Fault(
      'FILE_PATH',
      `A path for ${qualifiedName(table)} is longer than ${MAX_PATH_BYTES} bytes, or a part of it than ${MAX_NAME_BYTES}.`,
      'Shorten pathMappingTemplate.',
    );
  }
  if (store.kind === 'hdfs' && path.includes(':')) {
    throw new Fault(
      'FILE_PATH',
      `A path for ${qualifiedName(table)} has a colon, which HDFS refuses.`,
      'Take it out of the templates.',
    );
  }
}
