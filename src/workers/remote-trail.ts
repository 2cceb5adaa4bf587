import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Writable } from 'node:stream';
import { constants, createDeflate } from 'node:zlib';
import type { ChangeBatch } from '../change/batch.js';
import { Fault, PassingFault } from '../change/fault.js';
import { type ChangeId, compareIds, isCommit } from '../change/position.js';
import type { RemoteHost } from '../params/config.js';
import { BatchEncoder } from '../trail/batch-codec.js';
import type { LinkReply } from '../trail/link.js';
import type { TrailState } from '../trail/recovery.js';
import type { DurableListener, TrailClaim, TrailSink } from '../trail/sink.js';
import { address, dial, linkDown } from './dial.js';

/** How long a group that is asked to stop waits for the receiver's last acknowledgement. */
const STOP_GRACE_MS = 2000;

/** A trail that another manager writes on this group's behalf. */
export class RemoteTrail implements TrailSink {
  recovered!: TrailState;
  readonly #encoder = new BatchEncoder();
  readonly #out: Writable;
  readonly #silence: NodeJS.Timeout;
  #unconfirmed: ChangeId | undefined;
  #fault: Fault | undefined;
  #wake: (() => void) | undefined;
  readonly #onStop = (): void => void setTimeout(() => this.socket.destroy(), STOP_GRACE_MS);

  private constructor(
    private readonly socket: Socket,
    private readonly remote: RemoteHost,
    private readonly onDurable: DurableListener,
    private readonly signal: AbortSignal,
  ) {
    this.#out = remote.compress
      ? createDeflate({ level: constants.Z_BEST_SPEED, flush: constants.Z_SYNC_FLUSH })
      : socket;
    if (remote.compress) this.#out.pipe(socket);
    this.#silence = setTimeout(() => this.#fail(linkDown(remote, 'it stopped answering')), remote.timeoutMs);
    signal.addEventListener('abort', this.#onStop);
    socket.setNoDelay(true);
    socket.on('close', () => this.#fail(linkDown(remote, 'it closed the link')));
    createInterface({ input: socket })
      .on('line', (line) => this.#hear(line))
      .on('error', (error) => this.#fail(linkDown(remote, error.message)));
    socket.on('error', (error) => this.#fail(linkDown(remote, error.message)));
  }

  static async open(
    remote: RemoteHost,
    trail: string,
    claim: TrailClaim,
    onDurable: DurableListener,
    signal: AbortSignal,
  ): Promise<RemoteTrail> {
    const { task, compress, timeoutMs } = remote;
    const socket = await dial(remote, { trail, claim, task, compress, timeoutMs }, signal);
    const link = new RemoteTrail(socket, remote, onDurable, signal);
    await link.#until(() => link.recovered !== undefined);
    return link;
  }

  async append(batch: ChangeBatch): Promise<void> {
    if (this.#fault) throw this.#fault;
    if (isCommit(batch.last)) this.#unconfirmed = batch.last;
    const pieces = this.#encoder.encode(batch);
    const records = pieces.pop() as Buffer;
    let isWritten = false;
    this.#out.cork();
    this.#out.write(Buffer.concat(pieces));
    this.#out.write(records, () => {
      isWritten = true;
      this.#wake?.();
    });
    this.#out.uncork();
    await this.#until(() => isWritten);
  }

  flush(): Promise<void> {
    return this.#until(() => this.#unconfirmed === undefined);
  }

  async close(): Promise<void> {
    this.#fail(linkDown(this.remote, 'the link was closed'));
  }

  async #until(isDone: () => boolean): Promise<void> {
    while (!this.#fault && !isDone()) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    if (this.#fault) throw this.#fault;
  }

  #hear(line: string): void {
    if (this.#fault) return;
    let reply: LinkReply;
    try {
      reply = JSON.parse(line);
    } catch {
      this.#fail(linkDown(this.remote, 'its answer was cut short'));
      return;
    }
    this.#silence.refresh();
    if (reply.type === 'opened') {
      this.recovered = reply.state;
    } else if (reply.type === 'durable') {
      if (this.#unconfirmed && compareIds(reply.head.last, this.#unconfirmed) >= 0)
        this.#unconfirmed = undefined;
      this.onDurable(reply.head);
    } else if (reply.type === 'fault') {
      const { code, message, remedy } = reply.fault;
      this.#fail(
        new (reply.passing ? PassingFault : Fault)(code, `At ${address(this.remote)}: ${message}`, remedy),
      );
    }
    this.#wake?.();
  }

  #fail(fault: Fault): void {
    this.#fault ??= fault;
    clearTimeout(this.#silence);
    this.signal.removeEventListener('abort', this.#onStop);
    this.#out.destroy();
    this.socket.destroy();
    this.#wake?.();
  }
}
