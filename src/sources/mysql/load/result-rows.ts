import { ByteWriter } from '../../../change/byte-writer.js';
import { classify } from '../server/errors.js';
import { FULL_PACKET_BYTES, joinPackets, PACKET_HEADER_BYTES, serverError } from '../server/packets.js';
import type { Session } from '../server/session.js';
import { SocketQueue } from '../server/socket-queue.js';

const EXECUTE = 0x17;
const ROW = 0;
const END = 0xfe;
const ERROR = 0xff;
const MAX_QUEUED_BYTES = 1024 * 1024;
/** Skipping more unwanted rows than this costs more than a new connection. */
const MAX_SKIPPED_BYTES = 8 * 1024 * 1024;

/** The rows of one SELECT, as packets of the binary protocol. It has the session's socket until `close`. */
export class ResultRows {
  /** The current row is `input.bytes[start, end)`. */
  readonly input = new ByteWriter(256 * 1024);
  start = 0;
  end = 0;
  isDone = false;
  readonly #session: Session;
  readonly #queue: SocketQueue;
  readonly #release: () => void;
  #consumed = 0;
  /** The columns are described first, and an end packet follows them. */
  #isInHeader = true;

  private constructor(session: Session, statement: { id: number; close(): void }) {
    const command = Buffer.of(EXECUTE, 0, 0, 0, 0, 0, 1, 0, 0, 0);
    command.writeUInt32LE(statement.id, 1);
    const { socket, giveBack } = session.borrowSocket(command);
    this.#session = session;
    this.#queue = new SocketQueue(socket, MAX_QUEUED_BYTES);
    this.#release = () => {
      this.#queue.detach();
      giveBack();
      statement.close();
    };
  }

  /** Resolves once the server has begun to read. */
  static async select(session: Session, sql: string): Promise<ResultRows> {
    const rows = new ResultRows(session, await session.prepare(sql));
    while (rows.#isInHeader) {
      await rows.receive();
      while (rows.#isInHeader && rows.#nextPacket()) rows.#isInHeader = rows.#status() !== END;
    }
    while (rows.#consumed === rows.input.end) await rows.receive();
    return rows;
  }

  /** Steps to the next row, if that has arrived. */
  next(): boolean {
    if (this.isDone || !this.#nextPacket()) return false;
    this.isDone = this.#status() !== ROW;
    return !this.isDone;
  }

  /** Whether another row follows. That row is skipped. */
  async hasMore(): Promise<boolean> {
    while (!this.next() && !this.isDone) await this.receive();
    return !this.isDone;
  }

  /** Waits for more of the result, and returns how many bytes came. It ends the life of the current row. */
  async receive(): Promise<number> {
    const chunks = await this.#queue.take().catch((error) => {
      throw classify(error, this.#session.login);
    });
    if (this.#consumed > 0) this.input.discard(this.#consumed);
    this.#consumed = 0;
    const start = this.input.end;
    for (const chunk of chunks) this.input.append(chunk);
    return this.input.end - start;
  }

  /** Skips the remaining rows. False if they are too many: the session is then of no further use. */
  async close(): Promise<boolean> {
    for (let skippedBytes = 0; skippedBytes < MAX_SKIPPED_BYTES; skippedBytes += await this.receive()) {
      while (this.next());
      if (!this.isDone) continue;
      this.#release();
      return true;
    }
    return false;
  }

  #status(): number {
    const status = this.input.bytes[this.start];
    if (status !== ERROR) return status;
    throw classify(serverError(this.input.bytes.subarray(this.start, this.end)), this.#session.login);
  }

  #nextPacket(): boolean {
    const { input } = this;
    const start = this.#consumed + PACKET_HEADER_BYTES;
    if (start > input.end) return false;
    const length = input.view.getInt32(this.#consumed, true) & FULL_PACKET_BYTES;
    if (start + length > input.end) return false;
    if (length < FULL_PACKET_BYTES) {
      this.end = start + length;
      this.#consumed = this.end;
    } else {
      const joined = joinPackets(input, this.#consumed);
      if (!joined) return false;
      this.end = joined.end;
      this.#consumed = joined.next;
    }
    this.start = start;
    return true;
  }
}
