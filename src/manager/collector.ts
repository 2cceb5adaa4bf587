import { on } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { createInflate } from 'node:zlib';
import { describeFault, type Fault, PassingFault, toFault } from '../change/fault.js';
import type { Report } from '../change/report.js';
import type { Refusal } from '../commands/reply.js';
import type { Tokens } from '../commands/tokens.js';
import { checkFolder } from '../system/writable.js';
import { decodeStream } from '../trail/batch-codec.js';
import { BlockDamage } from '../trail/blocks.js';
import { listSequences } from '../trail/files.js';
import { LINK_HEADER, LINK_PATH, LINK_PROTOCOL, type LinkReply, type LinkRequest } from '../trail/link.js';
import { checkOwner, TrailWriter } from '../trail/trail-writer.js';
import { parseLinkRequest, resolveCollectedTrail } from './collector-request.js';

const MAX_LINKS = 256;
const READ_AHEAD_CHUNKS = 16;
const INFLATE_CHUNK_BYTES = 256 * 1024;
/** How long a sender gets to read a refusal before its socket is closed. */
const LINGER_MS = 2000;

export interface CollectorSettings {
  readonly home: string;
  /** Folders besides `dirdat` that may hold collected trails. */
  readonly outputDirectories: readonly string[];
  readonly tokens: Tokens;
  /** Throws unless an RMTTASK into `trail` may start this group. */
  readonly taskReplicat: (name: string, trail: string) => { start(): Promise<void> };
  readonly report: Report;
}

/** Receives trails from the pumps and extracts of other managers. */
export class Collector {
  readonly #links = new Map<string, { readonly socket: Socket; readonly ended: Promise<void> }>();
  #isClosed = false;

  constructor(private readonly settings: CollectorSettings) {}

  /** Handles the HTTP server's `upgrade` event. */
  accept(request: IncomingMessage, socket: Socket, head: Buffer): void {
    // Reading the link reports its errors; this only keeps a late one from ending the manager.
    socket.on('error', () => undefined);
    const link = parseLinkRequest(request.headers[LINK_HEADER]);
    const isLink = request.url === LINK_PATH && request.headers.upgrade === LINK_PROTOCOL;
    const status = this.#refusalOf(request);
    if (status || !isLink || !link) {
      hangUp(socket, `HTTP/1.1 ${status ?? 400} Refused\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`);
      return;
    }
    socket.setNoDelay(true).setTimeout(0).unshift(head);
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: ${LINK_PROTOCOL}\r\n\r\n`,
    );
    this.#serve(socket, link).catch((error) => this.#refuse(socket, link, error));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const links = [...this.#links.values()];
    for (const { socket } of links) socket.destroy();
    await Promise.all(links.map((link) => link.ended));
  }

  #refusalOf(request: IncomingMessage): number | undefined {
    try {
      this.settings.tokens.authorize(request.headers.authorization, 'send');
      return this.#links.size >= MAX_LINKS ? 503 : undefined;
    } catch (error) {
      return (error as Refusal).status;
    }
  }

  async #serve(socket: Socket, link: LinkRequest): Promise<void> {
    const trail = resolveCollectedTrail(link.trail, this.settings.home, this.settings.outputDirectories);
    await checkOwner(trail, link.claim.writer);
    if (link.isProbe) {
      checkFolder(dirname(trail));
      if (link.task !== undefined) this.settings.taskReplicat(link.task, trail);
      return hangUp(socket, line({ type: 'probed', hasFiles: listSequences(trail).length > 0 }));
    }
    // Senders dial again at once, and a link that came now would keep the manager from stopping.
    if (this.#isClosed) return void socket.destroy();
    // The same writer is dialling again, so its earlier link is dead even if this side cannot yet tell.
    const earlier = this.#links.get(trail);
    earlier?.socket.destroy();
    const ended = Promise.resolve(earlier?.ended)
      .then(() => this.#collect(socket, trail, link))
      .catch((error) => this.#refuse(socket, link, error));
    this.#links.set(trail, { socket, ended });
    await ended;
    if (this.#links.get(trail)?.socket === socket) this.#links.delete(trail);
  }

  async #collect(socket: Socket, trail: string, link: LinkRequest): Promise<void> {
    let task = link.task === undefined ? undefined : this.settings.taskReplicat(link.task, trail);
    let writer: TrailWriter | undefined;
    const alive = setInterval(() => {
      socket.write(line({ type: 'alive' }));
      // A sender that waits for its commit sends no next batch that would meet a failed sync.
      writer?.flush().catch((error) => this.#refuse(socket, link, error));
    }, link.timeoutMs / 3);
    try {
      writer = await TrailWriter.open(trail, link.claim, (head) => {
        socket.write(line({ type: 'durable', head }));
        // Not before: at the end of an earlier load, the replicat would stop at once.
        task?.start().catch((error) => this.#refuse(socket, link, error));
        task = undefined;
      });
      socket.write(line({ type: 'opened', state: writer.recovered }));
      this.settings.report('INFO', `Collecting ${trail} from ${socket.remoteAddress}.`);
      for await (const batch of decodeStream(chunksOf(socket, link.compress))) await writer.append(batch);
      socket.destroy();
    } finally {
      clearInterval(alive);
      await writer?.close();
    }
  }

  #refuse(socket: Socket, link: LinkRequest, error: unknown): void {
    if (!socket.writable) return;
    const fault = linkFault(error);
    this.settings.report(
      'WARNING',
      `The link for trail ${JSON.stringify(link.trail)} ended. ${describeFault(fault)}`,
    );
    hangUp(socket, line({ type: 'fault', fault: fault.toJSON(), passing: fault instanceof PassingFault }));
  }
}

/** The socket stays open when the loop throws, so that the sender can be told why. */
async function* chunksOf(socket: Socket, isCompressed: boolean): AsyncGenerator<Buffer> {
  if (socket.destroyed) return;
  const input = isCompressed ? socket.pipe(createInflate({ chunkSize: INFLATE_CHUNK_BYTES })) : socket;
  socket.on('close', () => input.destroy());
  // Unlike the stream's own iterator, this reads on while a batch is being written, and joins no chunks.
  const events = on(input, 'data', {
    close: ['end', 'close'],
    highWaterMark: READ_AHEAD_CHUNKS,
    lowWaterMark: READ_AHEAD_CHUNKS / 2,
  });
  input.resume();
  for await (const [chunk] of events) yield chunk;
}

function linkFault(error: unknown): Fault {
  const isGarbled = error instanceof BlockDamage || (error as NodeJS.ErrnoException).code?.startsWith('Z_');
  if (!isGarbled) return toFault(error);
  return new PassingFault(
    'LINK_DOWN',
    `What arrived is garbled: ${(error as Error).message}.`,
    'The sender starts again from the last durable commit.',
  );
}

function line(reply: LinkReply): string {
  return `${JSON.stringify(reply)}\n`;
}

function hangUp(socket: Socket, lastWords: string): void {
  // Closing with unread input resets the connection, and the sender would never see the reason.
  socket.unpipe().end(lastWords).resume();
  setTimeout(() => socket.destroy(), LINGER_MS).unref();
}
