import { type ByteWriter, viewOf } from '../change/byte-writer.js';
import { copyUntil, fourOf } from './word-copy.js';

const LONGEST_ESCAPE_BYTES = 6;
const WORTH_A_VIEW_BYTES = 256;
const PIECE_BYTES = 16 * 1024;

/** For each byte, how JSON spells it; empty when it stands for itself. */
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const spelling = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return spelling.length > 1 ? [...Buffer.from(spelling)] : [];
});
const NEEDS_ESCAPE = Uint8Array.from(ESCAPES, (spelling) => spelling.length);

const [QUOTES, BACKSLASHES] = [...Buffer.from('"\\')].map(fourOf);

/** As `copyUntil`, up to the first byte that JSON escapes. */
export function copyPlain(
  target: DataView,
  at: number,
  source: DataView,
  start: number,
  end: number,
): number {
  return copyUntil(target, at, source, start, end, QUOTES, BACKSLASHES);
}

/** Appends the UTF-8 text `source[start, end)` as the inside of a JSON string. With a view, it goes by words. */
export function appendEscaped(
  out: ByteWriter,
  source: Buffer,
  start: number,
  end: number,
  sourceView = end - start > WORTH_A_VIEW_BYTES ? viewOf(source) : undefined,
): void {
  for (let from = start; from < end; ) {
    const pieceEnd = Math.min(end, from + PIECE_BYTES);
    out.reserve((pieceEnd - from) * LONGEST_ESCAPE_BYTES);
    const { bytes, view } = out;
    let to = out.end;
    while (from < pieceEnd) {
      if (sourceView !== undefined) {
        const plainEnd = copyPlain(view, to, sourceView, from, pieceEnd - 4);
        to += plainEnd - from;
        from = plainEnd;
      }
      const byte = source[from++];
      if (NEEDS_ESCAPE[byte] === 0) {
        bytes[to++] = byte;
      } else {
        const spelling = ESCAPES[byte];
        for (let index = 0; index < spelling.length; index++) bytes[to++] = spelling[index];
      }
    }
    out.end = to;
  }
}
