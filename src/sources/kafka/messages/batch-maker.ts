import type { ChangeBatch } from '../../../change/batch.js';
import type { TrailLocation } from '../../../change/position.js';
import type { Message } from '../../../kafka/record-set.js';

const OFFSETS_PER_SEQUENCE = 10_000;
export const PLACES_PER_MESSAGE = 1_000_000;

/** A message that its format does not allow. The text completes "... cannot be read:", and holds no value. */
export class BadMessage extends Error {}

export function isTombstone({ keyStart, keyEnd, start, end }: Message): boolean {
  return start === end && keyStart < keyEnd;
}

export function afterByteOrderMark({ bytes, start, end }: Message): number {
  return end - start >= 3 && bytes.readUIntBE(start, 3) === 0xefbbbf ? start + 3 : start;
}

/** Makes batches of changes from the messages of one partition. */
export interface BatchMaker {
  /** False when `take` has to come first. */
  hasRoomFor(message: Message): boolean;
  /** Throws a `BadMessage`, and then keeps nothing of it. */
  add(message: Message): void;
  /** The changes so far, which may be none. They are valid until the next `add`. */
  take(nextOffset: number): ChangeBatch;
  /** Gives back the memory of the batch that was taken. Thousands of partitions may be waiting for a turn. */
  rest(): void;
}

/** Makes `pos` read as the message's offset, followed by six digits for the place within it. */
export function locationOf(offset: number): TrailLocation {
  return {
    sequence: Math.floor(offset / OFFSETS_PER_SEQUENCE),
    offset: (offset % OFFSETS_PER_SEQUENCE) * PLACES_PER_MESSAGE,
  };
}

export function isInSequence(offset: number, { sequence }: TrailLocation): boolean {
  return Math.floor(offset / OFFSETS_PER_SEQUENCE) === sequence;
}
