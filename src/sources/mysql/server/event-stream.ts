import type { EventCursor } from '../binlog/events.js';
import { PacketFramer } from '../binlog/packet-framer.js';
import { classify, connectionLost } from './errors.js';
import type { Session } from './session.js';
import { SocketQueue } from './socket-queue.js';

const MAX_QUEUED_BYTES = 512 * 1024;
/** The server sends a heartbeat each second. */
const SILENCE_MS = 15_000;

/** The events that answer a dump command. */
export class EventStream {
  readonly #session: Session;
  readonly #queue: SocketQueue;
  readonly #framer: PacketFramer;
  #run: EventCursor | undefined;
  #bytesRead = 0;
  #silentSeconds = 0;
  // Counting ticks, unlike one long timer, does not take a pause of this process for silence.
  readonly #watchdog = setInterval(() => this.#checkSilence(), 1000);

  constructor(session: Session, command: Buffer, checksummed: boolean) {
    this.#session = session;
    this.#framer = new PacketFramer(checksummed);
    this.#queue = new SocketQueue(session.borrowSocket(command).socket, MAX_QUEUED_BYTES);
  }

  /** Nothing has arrived beyond the latest run. */
  get isDry(): boolean {
    return this.#queue.isEmpty;
  }

  /** The rest of the previous run, or else a new one. It is valid until the next call. */
  async next(): Promise<EventCursor> {
    if (this.#run && !this.#run.isLast) return this.#run;
    try {
      for (this.#run = this.#framer.take(); !this.#run; this.#run = this.#framer.take()) {
        for (const chunk of await this.#queue.take()) this.#framer.push(chunk);
      }
      return this.#run;
    } catch (error) {
      throw classify(error, this.#session.login);
    }
  }

  close(): void {
    clearInterval(this.#watchdog);
    this.#queue.socket.destroy();
    this.#session.close();
  }

  #checkSilence(): void {
    const { isAwaited, socket } = this.#queue;
    this.#silentSeconds = isAwaited && socket.bytesRead === this.#bytesRead ? this.#silentSeconds + 1 : 0;
    this.#bytesRead = socket.bytesRead;
    if (this.#silentSeconds * 1000 < SILENCE_MS) return;
    this.#queue.fail(
      connectionLost(`The server has sent nothing, not even a heartbeat, for ${SILENCE_MS / 1000} seconds.`),
    );
  }
}
