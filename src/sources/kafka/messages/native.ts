import type { ChangeBatch } from '../../../change/batch.js';
import { COMMITTED } from '../../../change/position.js';
import type { Message } from '../../../kafka/record-set.js';
import { BlockDamage } from '../../../trail/blocks.js';
import { BatchUnpacker } from '../../../trail/packed-batch.js';
import { BadMessage, type BatchMaker, locationOf } from './batch-maker.js';

/** Each message is a batch as the trail had it. Its records are passed on where they lie. */
export class NativeReader implements BatchMaker {
  #unpacker = new BatchUnpacker();
  #batch: ChangeBatch | undefined;
  /** Stands where there is no message, and must not end a transaction that the latest one left open. */
  #nothing: ChangeBatch;

  constructor(epoch: number) {
    const last = { epoch, transaction: 0, row: COMMITTED };
    this.#nothing = { records: Buffer.alloc(0), tables: [], last, sourcePosition: '', asOfMs: 0 };
  }

  hasRoomFor(): boolean {
    return !this.#batch;
  }

  add({ bytes, start, end, offset }: Message): void {
    try {
      const batch = this.#unpacker.unpack(bytes.subarray(start, end));
      this.#batch = { ...batch, location: locationOf(offset) };
      this.#nothing = { ...this.#nothing, last: batch.last, asOfMs: batch.asOfMs };
    } catch (error) {
      throw error instanceof BlockDamage ? new BadMessage(error.message) : error;
    }
  }

  take(): ChangeBatch {
    const batch = this.#batch ?? this.#nothing;
    this.#batch = undefined;
    return batch;
  }

  rest(): void {
    this.#unpacker = new BatchUnpacker();
  }
}
