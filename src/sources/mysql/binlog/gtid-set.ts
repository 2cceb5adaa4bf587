import { Fault } from '../../../change/fault.js';
import { uuidText } from '../values/mariadb-types.js';
import type { ByteReader } from './byte-reader.js';

/** The first and last number of a run of transactions. */
type Interval = [number, number];

/** What a server has executed, in the notation of its flavour. */
export interface Gtids {
  /** `source` is a server's UUID with its tag, if any; on MariaDB, a domain and a server id. */
  add(source: string, number: number): void;
  toString(): string;
}

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const TAG = /^[a-z_]\w{0,31}$/;
const TAGGED_FORMAT = 1;

function invalid(text: string, example: string): Fault {
  return new Fault(
    'MYSQL_BEGIN_INVALID',
    `"${text}" is no GTID of this server's kind.`,
    `Write it as ${example}.`,
  );
}

export function sourceText(uuid: Buffer, tag = ''): string {
  return tag ? `${uuidText(uuid)}:${tag}` : uuidText(uuid);
}

function int64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

/** MySQL's GTID set. It is exact: holes stay holes. */
export class GtidSet implements Gtids {
  readonly #intervals = new Map<string, Interval[]>();

  static parse(text: string): GtidSet {
    const set = new GtidSet();
    for (const entry of text.toLowerCase().replace(/\s/g, '').split(',').filter(Boolean)) {
      const [uuid, ...parts] = entry.split(':');
      let source = uuid;
      let isValid = UUID.test(uuid) && /\d$/.test(parts.at(-1) ?? '');
      for (const part of parts) {
        const [first, last = first] = /^\d+(-\d+)?$/.test(part) ? part.split('-').map(Number) : [];
        if (TAG.test(part)) source = `${uuid}:${part}`;
        else if (first >= 1 && last >= first && Number.isSafeInteger(last))
          set.#addRange(source, first, last);
        else isValid = false;
      }
      if (!isValid) throw invalid(entry, '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-57');
    }
    return set;
  }

  static decode(reader: ByteReader): GtidSet {
    const set = new GtidSet();
    const header = reader.take(8);
    const isTagged = header[7] === TAGGED_FORMAT;
    for (let sources = header.readUIntLE(isTagged ? 1 : 0, 6); sources > 0; sources--) {
      const source = sourceText(reader.take(16), isTagged ? reader.take(reader.varying()).toString() : '');
      for (let intervals = reader.unsigned(8); intervals > 0; intervals--) {
        set.#addRange(source, reader.unsigned(8), reader.unsigned(8) - 1);
      }
    }
    return set;
  }

  get isEmpty(): boolean {
    return this.#intervals.size === 0;
  }

  add(source: string, number: number): void {
    const latest = this.#intervals.get(source)?.at(-1);
    if (latest?.[1] === number - 1) latest[1] = number;
    else this.#addRange(source, number, number);
  }

  has(source: string, number: number): boolean {
    return this.#intervals.get(source)?.some(([first, last]) => first <= number && number <= last) ?? false;
  }

  without(other: GtidSet): GtidSet {
    const rest = new GtidSet();
    for (const [source, intervals] of this.#intervals) {
      for (let [first, last] of intervals) {
        for (const [otherFirst, otherLast] of other.#intervals.get(source) ?? []) {
          if (otherLast < first || otherFirst > last) continue;
          if (otherFirst > first) rest.#addRange(source, first, otherFirst - 1);
          first = otherLast + 1;
        }
        if (first <= last) rest.#addRange(source, first, last);
      }
    }
    return rest;
  }

  /** Servers before 8.3 do not know the tagged form, so it is used only when there is a tag. */
  encode(): Buffer {
    const sources = this.#sorted();
    const isTagged = sources.some(([source]) => source.includes(':'));
    const header = int64(isTagged ? sources.length * 256 + TAGGED_FORMAT : sources.length);
    if (isTagged) header[7] = TAGGED_FORMAT;
    const parts = sources.flatMap(([source, intervals]) => {
      const [uuid, tag = ''] = source.split(':');
      return [
        Buffer.from(uuid.replaceAll('-', ''), 'hex'),
        ...(isTagged ? [Buffer.of(tag.length << 1), Buffer.from(tag)] : []),
        int64(intervals.length),
        ...intervals.flatMap(([first, last]) => [int64(first), int64(last + 1)]),
      ];
    });
    return Buffer.concat([header, ...parts]);
  }

  toString(): string {
    const spell = ([first, last]: Interval): string => (first === last ? `${first}` : `${first}-${last}`);
    return this.#sorted()
      .map(([source, intervals]) => [source, ...intervals.map(spell)].join(':'))
      .join(',');
  }

  #sorted(): [string, Interval[]][] {
    return [...this.#intervals].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  #addRange(source: string, first: number, last: number): void {
    const intervals = this.#intervals.get(source) ?? [];
    const end = intervals.findLastIndex((interval) => interval[0] <= last + 1) + 1;
    let start = end;
    for (; start > 0 && intervals[start - 1][1] >= first - 1; start--) {
      first = Math.min(first, intervals[start - 1][0]);
      last = Math.max(last, intervals[start - 1][1]);
    }
    intervals.splice(start, end - start, [first, last]);
    this.#intervals.set(source, intervals);
  }
}

/** MariaDB's GTID position: the latest transaction of each replication domain. */
export class MariadbGtids implements Gtids {
  readonly #latest = new Map<number, { source: string; number: number }>();

  static parse(text: string): MariadbGtids {
    const gtids = new MariadbGtids();
    for (const gtid of text.replace(/\s/g, '').split(',').filter(Boolean)) {
      const [, source, number] = /^(\d+-\d+)-(\d+)$/.exec(gtid) ?? [];
      if (!Number.isSafeInteger(Number(number))) throw invalid(gtid, '0-1-57');
      gtids.add(source, Number(number));
    }
    return gtids;
  }

  /** In a GTID list event, each domain's latest transaction comes last. */
  static decode(reader: ByteReader): MariadbGtids {
    const gtids = new MariadbGtids();
    for (let count = reader.unsigned(4) & 0x0fff_ffff; count > 0; count--) {
      gtids.add(`${reader.unsigned(4)}-${reader.unsigned(4)}`, reader.unsigned(8));
    }
    return gtids;
  }

  add(source: string, number: number): void {
    this.#latest.set(Number.parseInt(source, 10), { source, number });
  }

  toString(): string {
    return Array.from(this.#latest.values(), ({ source, number }) => `${source}-${number}`).join(',');
  }
}
