import { isUtf8 } from 'node:buffer';
import { Fault } from '../../change/fault.js';
import type { Message } from '../../kafka/record-set.js';
import type { ReplicatConfig } from '../../params/config.js';
import { type Partition, partitionName } from '../../sources/kafka/topics.js';
import { DiscardFile, discardPath } from '../../targets/discard-file.js';
import type { Attempt } from '../attempt.js';

const WARN_EVERY_MS = 60_000;

function fieldOf(name: string, bytes: Buffer): object {
  return isUtf8(bytes) ? { [name]: bytes.toString() } : { [`${name}Base64`]: bytes.toString('base64') };
}

/** Does with a message that cannot be read what BADMESSAGES says. */
export class BadMessages {
  readonly #file: DiscardFile;
  #warnedAtMs = Number.NEGATIVE_INFINITY;
  #unwarned = 0;

  constructor(private readonly attempt: Attempt<ReplicatConfig>) {
    const { home, config } = attempt.job;
    const discards = config.apply?.discards;
    this.#file = attempt.own(new DiscardFile(discardPath(home, config.name, discards), discards?.maxBytes));
  }

  async reject(partition: Partition, message: Message, reason: string): Promise<void> {
    const { bytes, offset } = message;
    const cause = `The message at offset ${offset} of ${partitionName(partition)} cannot be read: ${reason}.`;
    if (!this.attempt.job.config.topics?.discardsBadMessages) {
      const remedy =
        'Correct MESSAGEFORMAT or MESSAGETABLE. Or add BADMESSAGES DISCARD, to keep such messages in the discard file and go on.';
      throw new Fault('BAD_MESSAGE', cause, remedy);
    }
    await this.#file.add({
      topic: partition.topic.name,
      partition: partition.index,
      offset,
      reason,
      ...fieldOf('key', bytes.subarray(message.keyStart, message.keyEnd)),
      ...fieldOf('value', bytes.subarray(message.start, message.end)),
    });
    this.#unwarned++;
    if (performance.now() - this.#warnedAtMs < WARN_EVERY_MS) return;
    this.attempt.report('WARNING', `${cause} Messages added to ${this.#file.path}: ${this.#unwarned}.`);
    this.#warnedAtMs = performance.now();
    this.#unwarned = 0;
  }

  /** Call it before a position passes what was rejected. */
  sync(): Promise<void> {
    return this.#file.sync();
  }
}
