// MariaDB logs these types as plain BINARY(n).

export function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function inet4Text(bytes: Buffer): string {
  return bytes.join('.');
}

/** Unlike RFC 5952, the server also shortens a single zero group. */
function inet6Text(bytes: Buffer): string {
  const groups = Array.from({ length: 8 }, (_, index) => bytes.readUInt16BE(2 * index).toString(16));
  let gapStart = 0;
  let gapLength = 0;
  for (let index = 0, run = 0; index < groups.length; index++) {
    run = groups[index] === '0' ? run + 1 : 0;
    if (run > gapLength) [gapStart, gapLength] = [index + 1 - run, run];
  }
  if (gapLength === 0) return groups.join(':');
  if (gapStart === 0 && (gapLength === 6 || (gapLength === 5 && groups[5] === 'ffff'))) {
    return `::${gapLength === 5 ? 'ffff:' : ''}${inet4Text(bytes.subarray(12))}`;
  }
  return `${groups.slice(0, gapStart).join(':')}::${groups.slice(gapStart + gapLength).join(':')}`;
}

export interface FixedBinaryType {
  readonly bytes: number;
  readonly text: (bytes: Buffer) => string;
}

export const FIXED_BINARY_TYPES = new Map<string, FixedBinaryType>([
  ['uuid', { bytes: 16, text: uuidText }],
  ['inet6', { bytes: 16, text: inet6Text }],
  ['inet4', { bytes: 4, text: inet4Text }],
]);
