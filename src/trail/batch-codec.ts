// Batches to blocks and back. A table's definition is sent once, ahead of the first batch that needs it.
import {
  type ChangeBatch,
  LOAD_PHASES,
  RECORD_LENGTH_AT,
  ROW_BEFORE_LENGTH_AT,
  ROW_IMAGES_AT,
  ROW_TABLE_AT,
  TRANSACTION_LABEL_AT,
  TRANSACTION_RECORD,
  TRUNCATE,
} from '../change/batch.js';
import { viewOf } from '../change/byte-writer.js';
import { qualifiedName, type Table } from '../change/table.js';
import { type Block, BlockBuffer, BlockDamage, CHANGES_BLOCK, frameBlock, TABLE_BLOCK } from './blocks.js';

const EPOCH_AT = 0;
const TRANSACTION_AT = 8;
const ROW_AT = 16;
const AS_OF_AT = 20;
const POSITION_LENGTH_AT = 28;
const TABLE_COUNT_AT = 32;
const LOAD_PHASE_AT = 34;
const TABLE_IDS_AT = 35;
const ID_BYTES = 2;
/** Ids start over at this many, which bounds what a decoder holds. */
const ID_COUNT = 0x1_0000;

export class BatchEncoder {
  #ids = new WeakMap<Table, number>();
  #nextId = 0;

  /** The pieces to write. The last one is the batch's own `records`. */
  encode({ records, tables, last, asOfMs, sourcePosition, load }: ChangeBatch): Buffer[] {
    if (this.#nextId + tables.length > ID_COUNT) {
      this.#ids = new WeakMap();
      this.#nextId = 0;
    }
    const pieces: Buffer[] = [];
    const positionAt = TABLE_IDS_AT + tables.length * ID_BYTES;
    const head = Buffer.allocUnsafe(positionAt + Buffer.byteLength(sourcePosition));
    head.writeDoubleLE(last.epoch, EPOCH_AT);
    head.writeDoubleLE(last.transaction, TRANSACTION_AT);
    head.writeUInt32LE(last.row, ROW_AT);
    head.writeDoubleLE(asOfMs, AS_OF_AT);
    head.writeUInt32LE(head.write(sourcePosition, positionAt), POSITION_LENGTH_AT);
    head.writeUInt16LE(tables.length, TABLE_COUNT_AT);
    head[LOAD_PHASE_AT] = load ? LOAD_PHASES.indexOf(load) + 1 : 0;
    tables.forEach((table, index) => {
      head.writeUInt16LE(
        this.#ids.get(table) ?? this.#define(table, pieces),
        TABLE_IDS_AT + index * ID_BYTES,
      );
    });
    pieces.push(...frameBlock(CHANGES_BLOCK, head, records));
    return pieces;
  }

  #define(table: Table, pieces: Buffer[]): number {
    const id = this.#nextId++;
    this.#ids.set(table, id);
    const idBytes = Buffer.allocUnsafe(ID_BYTES);
    idBytes.writeUInt16LE(id);
    pieces.push(...frameBlock(TABLE_BLOCK, idBytes, Buffer.from(JSON.stringify(table))));
    return id;
  }
}

export class BatchDecoder {
  readonly #tables = new Map<number, Table>();
  /** Each file repeats its definitions; an unchanged one stays the same object, so nothing is redone. */
  readonly #byJson = new Map<string, Table>();
  /** Only a table's latest definition is kept. */
  readonly #latestJson = new Map<string, string>();

  /** Returns nothing for a table definition. The batch borrows the block's bytes. */
  decode({ type, body }: Block): ChangeBatch | undefined {
    try {
      if (type === CHANGES_BLOCK) return this.#decodeChanges(body);
      if (type !== TABLE_BLOCK) throw new Error(`its type ${type} is unknown`);
      this.#tables.set(body.readUInt16LE(0), this.#intern(body.toString('utf8', ID_BYTES)));
      return undefined;
    } catch (error) {
      throw new BlockDamage(`a block is malformed (${(error as Error).message})`);
    }
  }

  #intern(json: string): Table {
    const known = this.#byJson.get(json);
    if (known) return known;
    const table = JSON.parse(json) as Table;
    if (this.#byJson.size >= ID_COUNT) for (const map of [this.#byJson, this.#latestJson]) map.clear();
    this.#byJson.delete(this.#latestJson.get(qualifiedName(table)) ?? '');
    this.#latestJson.set(qualifiedName(table), json);
    this.#byJson.set(json, table);
    return table;
  }

  #decodeChanges(body: Buffer): ChangeBatch {
    const positionAt = TABLE_IDS_AT + body.readUInt16LE(TABLE_COUNT_AT) * ID_BYTES;
    const recordsAt = positionAt + body.readUInt32LE(POSITION_LENGTH_AT);
    const tables: Table[] = [];
    for (let at = TABLE_IDS_AT; at < positionAt; at += ID_BYTES) {
      const table = this.#tables.get(body.readUInt16LE(at));
      if (!table) throw new Error('it names a table that was not defined');
      tables.push(table);
    }
    const records = body.subarray(recordsAt);
    checkRecords(records, tables.length);
    return {
      records,
      tables,
      last: {
        epoch: body.readDoubleLE(EPOCH_AT),
        transaction: body.readDoubleLE(TRANSACTION_AT),
        row: body.readUInt32LE(ROW_AT),
      },
      load: LOAD_PHASES[body[LOAD_PHASE_AT] - 1],
      asOfMs: body.readDoubleLE(AS_OF_AT),
      sourcePosition: body.toString('utf8', positionAt, recordsAt),
    };
  }
}

/** The batches in a stream of blocks. Each is valid until the next is asked for. */
export async function* decodeStream(chunks: AsyncIterable<Buffer>): AsyncGenerator<ChangeBatch> {
  const blocks = new BlockBuffer();
  const decoder = new BatchDecoder();
  for await (const chunk of chunks) {
    blocks.compact();
    blocks.append(chunk);
    for (let block = blocks.take(); block; block = blocks.take()) {
      const batch = decoder.decode(block);
      if (batch) yield batch;
    }
  }
}

/** Cursors trust record lengths, and a checksum says nothing about a sender's mistakes. */
function checkRecords(records: Buffer, tableCount: number): void {
  const view = viewOf(records);
  for (let at = 0; at < records.length; ) {
    const length = view.getUint32(at + RECORD_LENGTH_AT, true);
    const isSound =
      records[at] === TRANSACTION_RECORD
        ? length >= TRANSACTION_LABEL_AT
        : at > 0 &&
          records[at] <= TRUNCATE &&
          view.getUint16(at + ROW_TABLE_AT, true) < tableCount &&
          length >= ROW_IMAGES_AT + view.getUint32(at + ROW_BEFORE_LENGTH_AT, true);
    if (!isSound || at + length > records.length) throw new Error(`its record at ${at} is not valid`);
    at += length;
  }
}
