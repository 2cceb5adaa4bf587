import { resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ChangeBatch } from '../change/batch.js';
import { ByteWriter } from '../change/byte-writer.js';
import { ChangeCursor } from '../change/change-cursor.js';
import { formatId, type TrailLocation } from '../change/position.js';
import { timestampText } from '../change/spelling.js';
import { perTable, qualifiedName, type Table } from '../change/table.js';
import type { Format } from '../formats/format.js';
import { JsonFormat } from '../formats/json.js';
import { DEFAULT_META_COLUMNS, type MetaColumn } from '../formats/meta-columns.js';
import { dumpBatches } from '../trail/dump.js';
import { ChangeFilter, type FilterOptions } from './logdump-filter.js';

const OPERATION_NAMES = ['', 'Insert', 'Update', 'Delete', 'Truncate'];
const COUNT_NAMES = ['inserts', 'updates', 'deletes', 'truncates'];
const CHUNK_BYTES = 256 * 1024;

export interface LogdumpOptions extends FilterOptions {
  readonly json?: boolean;
  readonly count?: boolean;
  readonly check?: boolean;
}

interface View {
  change(out: ByteWriter, change: ChangeCursor, location: TrailLocation): void;
  /** The start or end of a table's load. */
  bracket?(out: ByteWriter, batch: ChangeBatch, table: Table): void;
  /** Only when all has been read. */
  summary?(): string;
}

function lineStart(timeUs: number, what: string, table: Table, { sequence, offset }: TrailLocation): string {
  return `${timestampText(timeUs)} ${what} ${qualifiedName(table)} Seqno ${sequence} RBA ${offset}`;
}

/** Only the changes that have tokens get a field for them. */
function jsonLines(metaColumns: readonly MetaColumn[]): Format {
  const plain = new JsonFormat({ metaColumns, delimiter: '\n' });
  const withTokens = new JsonFormat({
    metaColumns: [...metaColumns, { keyword: 'alltokens', field: 'tokens' }],
    delimiter: '\n',
  });
  return { append: (out, change) => (change.table.tokens ? withTokens : plain).append(out, change) };
}

/** Time, operation, table, place in the trail and identity, then the images. */
function lineView(): View {
  const images = jsonLines([]);
  return {
    change(out, change, location): void {
      const { batch, commitTimeUs, operation, table, transaction, row } = change;
      const what = batch.load === 'rows' ? 'Load' : OPERATION_NAMES[operation];
      const id = formatId({ epoch: batch.last.epoch, transaction, row });
      out.appendText(`${lineStart(commitTimeUs, what, table, location)} Id ${id} `);
      images.append(out, change);
    },
    bracket(out, { load, asOfMs, location, last }, table): void {
      const what = load === 'begin' ? 'LoadBegin' : 'LoadEnd';
      out.appendText(
        `${lineStart(Math.floor(asOfMs * 1000), what, table, location as TrailLocation)} Id ${formatId(last)}\n`,
      );
    },
  };
}

function jsonView(): View {
  const format = jsonLines(DEFAULT_META_COLUMNS);
  return { change: (out, change) => format.append(out, change) };
}

function countView(asJson: boolean | undefined): View {
  const tables = new Map<string, number[]>();
  const total = COUNT_NAMES.map(() => 0);
  const named = (counts: number[]): object =>
    Object.fromEntries(COUNT_NAMES.map((name, at) => [name, counts[at]]));
  const countsOf = perTable((table) => {
    const counts = tables.get(qualifiedName(table)) ?? total.map(() => 0);
    tables.set(qualifiedName(table), counts);
    return counts;
  });
  return {
    change(_, { table, operation }): void {
      countsOf(table)[operation - 1]++;
      total[operation - 1]++;
    },
    summary(): string {
      const sorted = [...tables].sort(([a], [b]) => (a < b ? -1 : 1));
      if (asJson) {
        const each = sorted.map(([table, counts]) => ({ table, ...named(counts) }));
        return JSON.stringify({ tables: each, total: named(total) });
      }
      const width = sorted.reduce((widest, [name]) => Math.max(widest, name.length), 'Total'.length);
      const rows: [string, unknown[]][] = [['Table', COUNT_NAMES], ...sorted, ['Total', total]];
      return rows
        .map(([name, cells]) => name.padEnd(width) + cells.map((cell) => String(cell).padStart(13)).join(''))
        .join('\n');
    },
  };
}

/** Reading is the check: it verifies each checksum, and that the files follow on from each other. */
function checkView(path: string, asJson: boolean | undefined): View {
  let changes = 0;
  return {
    change: () => void changes++,
    summary: () => (asJson ? JSON.stringify({ intact: true, changes }) : `OK ${path}: ${changes} changes`),
  };
}

export async function logdump(given: string, options: LogdumpOptions, home: string): Promise<void> {
  const { json, count, check } = options;
  const path = resolve(home, given);
  const changes = json ? jsonView : lineView;
  const view = count ? countView(json) : check ? checkView(path, json) : changes();
  const chunks = formatted(path, new ChangeFilter(options), view);
  await pipeline(chunks, process.stdout, { end: false }).catch((error) => {
    // A reader such as `head` may leave early.
    if (error.code !== 'EPIPE') throw error;
  });
}

function show(out: ByteWriter, batch: ChangeBatch, filter: ChangeFilter, view: View): void {
  const start = batch.location as TrailLocation;
  if (batch.load === 'begin' || batch.load === 'end') {
    for (const table of batch.tables) {
      if (filter.covers(table, batch.asOfMs * 1000, start)) view.bracket?.(out, batch, table);
    }
  }
  for (const change = new ChangeCursor(batch); change.next(); ) {
    const location = { sequence: start.sequence, offset: start.offset + change.rowOffset };
    if (filter.covers(change.table, change.commitTimeUs, location) && filter.hasKey(change)) {
      view.change(out, change, location);
    }
  }
}

async function* formatted(path: string, filter: ChangeFilter, view: View): AsyncGenerator<Buffer> {
  const out = new ByteWriter(2 * CHUNK_BYTES);
  try {
    for await (const batch of dumpBatches(path, filter.from.sequence, filter.to.sequence)) {
      show(out, batch, filter, view);
      if (out.end < CHUNK_BYTES) continue;
      yield Buffer.from(out.written());
      out.discard();
    }
    if (view.summary) out.appendText(`${view.summary()}\n`);
  } finally {
    // Also before an error, so that everything up to a damaged block is shown.
    yield out.written();
  }
}
