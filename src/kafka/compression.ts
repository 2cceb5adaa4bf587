import { loadCodec } from '../system/compression.js';

/** In the order of the codes that a record batch's attributes hold. */
export const COMPRESSION_TYPES = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

export interface Compression {
  readonly type: (typeof COMPRESSION_TYPES)[number];
  readonly level?: number;
}

export const NO_COMPRESSION: Compression = { type: 'none' };
const MAX_UNPACKED_BYTES = 256 * 1024 * 1024;

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

export async function compress({ type, level }: Compression, records: Buffer): Promise<Buffer> {
  return type === 'none' ? records : (await loadCodec(type)).compress(records, level);
}

/** The records of a batch whose attributes hold `code`. Rejects with a plain error if they are damaged or too many. */
export async function decompress(
  code: number,
  packed: Buffer,
  maxBytes = MAX_UNPACKED_BYTES,
): Promise<Buffer> {
  const type = COMPRESSION_TYPES[code];
  if (type === undefined) throw new Error(`compression of type ${code} is unknown`);
  if (type === 'none') return packed;
  const codec = await loadCodec(type);
  if (type !== 'snappy' || !XERIAL_MAGIC.equals(packed.subarray(0, XERIAL_MAGIC.length)))
    return codec.decompress(packed, maxBytes);
  // Java's client writes snappy as blocks, each after its length. It also reads one raw block.
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES, leftBytes = maxBytes; at < packed.length; ) {
    const end = at + 4 + packed.readUInt32BE(at);
    const block = await codec.decompress(packed.subarray(at + 4, end), leftBytes);
    blocks.push(block);
    leftBytes -= block.length;
    at = end;
  }
  return Buffer.concat(blocks);
}
