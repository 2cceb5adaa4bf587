import { createReadStream, existsSync, statSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Fault } from '../change/fault.js';
import type { DiscardSettings } from '../params/config.js';
import { DATA_FILE_MODE, makeDirectory, syncDirectory } from '../system/durable-files.js';

const DEFAULT_MAX_BYTES = 1024 * 1024 * 1024;
/** Starts a line whose change was never committed as a discard. One byte, so that a crash cannot tear it. */
const VOID = '#';
const NEWLINE = 0x0a;

export function discardPath(home: string, group: string, settings?: DiscardSettings): string {
  return settings?.file ?? join(home, 'dirrpt', `${group}.dsc`);
}

/** Each entry, with its offsets. A last line that a crash has cut short is left out. */
export async function* readDiscards<Entry>(
  path: string,
): AsyncGenerator<{ entry: Entry; start: number; end: number }> {
  if (!existsSync(path)) return;
  let start = 0;
  let pieces: Buffer[] = [];
  // The file is cut at these offsets, so they count its bytes, an editor's CR and BOM included.
  for await (const chunk of createReadStream(path)) {
    let rest: Buffer = chunk;
    for (let at = rest.indexOf(NEWLINE); at >= 0; at = rest.indexOf(NEWLINE)) {
      const bytes = Buffer.concat([...pieces, rest.subarray(0, at)]);
      const line = bytes.toString().trim();
      const end = start + bytes.length + 1;
      if (line !== '' && !line.startsWith(VOID)) yield { entry: parseEntry(line, path), start, end };
      start = end;
      pieces = [];
      rest = rest.subarray(at + 1);
    }
    pieces.push(rest);
  }
}

/** Some readers, the newer `readline` among them, end a line at Unicode's separators too. */
function lineOf(entry: object): Buffer {
  const text = JSON.stringify(entry).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
  return Buffer.from(`${text}\n`);
}

function parseEntry<Entry>(line: string, path: string): Entry {
  try {
    return JSON.parse(line);
  } catch {
    throw new Fault(
      'DISCARD_FILE_DAMAGED',
      `${path} has a line that is not JSON.`,
      'Move the file away, or name another with DISCARDFILE.',
    );
  }
}

let latest: Promise<unknown> = Promise.resolve();

/** The writers of one group share its file, and a cut must not take what another has just added. */
function inTurn(work: () => Promise<void>): Promise<void> {
  const result = latest.then(work, work);
  latest = result;
  return result;
}

/** What a group has set aside, one JSON object to a line. The file appears with its first entry. */
export class DiscardFile<Entry extends object = object> {
  #file: FileHandle | undefined;
  #isRecovered = false;
  #isDirty = false;

  constructor(
    readonly path: string,
    private readonly maxBytes = DEFAULT_MAX_BYTES,
  ) {}

  /** Removes the entries that no commit covers: their changes are about to come again. */
  recover(isCommitted: (entry: Entry) => boolean = () => true): Promise<void> {
    return inTurn(() => this.#cut(isCommitted));
  }

  add(entry: Entry): Promise<void> {
    return inTurn(async () => {
      if (!this.#isRecovered) await this.#cut(() => true);
      const line = lineOf(entry);
      const file = await this.#open();
      if ((await file.stat()).size + line.length > this.maxBytes) {
        throw new Fault(
          'DISCARD_FILE_FULL',
          `${this.path} has reached its limit of ${this.maxBytes} bytes.`,
          'Deal with its entries and move it away, or raise MEGABYTES in DISCARDFILE.',
        );
      }
      await file.appendFile(line);
      this.#isDirty = true;
    });
  }

  /** Call it before the position passes what was added. */
  async sync(): Promise<void> {
    if (!this.#isDirty) return;
    // In turn, or an entry that is added meanwhile would count as synced.
    await inTurn(async () => {
      await this.#file?.datasync();
      this.#isDirty = false;
    });
  }

  async close(): Promise<void> {
    await this.#file?.close();
    this.#file = undefined;
  }

  async #cut(isCommitted: (entry: Entry) => boolean): Promise<void> {
    let kept = 0;
    const uncommitted: number[] = [];
    for await (const { entry, start, end } of readDiscards<Entry>(this.path)) {
      if (isCommitted(entry)) kept = end;
      else uncommitted.push(start);
    }
    await this.#void(uncommitted.filter((start) => start < kept));
    if (existsSync(this.path) && statSync(this.path).size > kept) {
      await (await this.#open()).truncate(kept);
      this.#isDirty = true;
    }
    this.#isRecovered = true;
  }

  /** For lines that another writer's follow. */
  async #void(starts: readonly number[]): Promise<void> {
    if (starts.length === 0) return;
    const file = await open(this.path, 'r+');
    try {
      for (const start of starts) await file.write(VOID, start);
      await file.datasync();
    } finally {
      await file.close();
    }
  }

  async #open(): Promise<FileHandle> {
    if (this.#file) return this.#file;
    await makeDirectory(dirname(this.path));
    this.#file = await open(this.path, 'a', DATA_FILE_MODE);
    await syncDirectory(dirname(this.path));
    return this.#file;
  }
}
