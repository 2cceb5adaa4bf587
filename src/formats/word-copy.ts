/** A byte in each of a word's four places. */
export function fourOf(byte: number): number {
  return Math.imul(byte, 0x01010101);
}

/** Of the word's control characters and bytes of `first` and `second`, the lowest top bit set marks the first. */
export function marksIn(word: number, first: number, second: number): number {
  const a = word ^ first;
  const b = word ^ second;
  return (((word - 0x20202020) & ~word) | ((a - 0x01010101) & ~a) | ((b - 0x01010101) & ~b)) & 0x80808080;
}

/**
 * Copies `source[start, end)` by words, and tells whether it is free of control characters and of two
 * more bytes, each given by `fourOf`. It reads and writes up to three bytes past the end.
 */
export function copyIfFreeOf(
  target: DataView,
  at: number,
  source: DataView,
  start: number,
  end: number,
  first: number,
  second: number,
): boolean {
  for (let from = start, to = at; from < end; from += 4, to += 4) {
    const word = source.getInt32(from, true);
    target.setInt32(to, word, true);
    const marks = marksIn(word, first, second);
    if (marks !== 0) return end - from < 4 && marks << (32 - 8 * (end - from)) === 0;
  }
  return true;
}
