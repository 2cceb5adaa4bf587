import type { Socket } from 'node:net';
import { connectionLost } from './errors.js';

/** What a borrowed socket has received and nobody has taken yet. */
export class SocketQueue {
  #chunks: Buffer[] = [];
  #queuedBytes = 0;
  #failure: unknown;
  #wake: (() => void) | undefined;

  /** The socket is paused above `maxBytes`, and the server then waits. */
  constructor(
    readonly socket: Socket,
    maxBytes: number,
  ) {
    socket.on('error', this.fail).on('close', this.fail);
    socket.on('data', (chunk: Buffer) => {
      // Not at once, so that all that the socket already holds is taken together.
      if (this.#chunks.push(chunk) === 1) setImmediate(() => this.#wake?.());
      this.#queuedBytes += chunk.length;
      if (this.#queuedBytes >= maxBytes) socket.pause();
    });
  }

  get isEmpty(): boolean {
    return this.#queuedBytes === 0;
  }

  get isAwaited(): boolean {
    return this.#wake !== undefined;
  }

  /** All that has arrived. It waits for something, and throws a failure only when nothing is left. */
  async take(): Promise<Buffer[]> {
    while (this.isEmpty) {
      if (this.#failure) throw this.#failure;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      this.#wake = undefined;
    }
    const chunks = this.#chunks;
    this.#chunks = [];
    this.#queuedBytes = 0;
    this.socket.resume();
    return chunks;
  }

  readonly fail = (error: unknown): void => {
    this.#failure ??= error instanceof Error ? error : connectionLost('The server closed the connection.');
    this.#wake?.();
  };

  /** Call it before the socket is given back. */
  detach(): void {
    this.socket.off('error', this.fail).off('close', this.fail);
  }
}
