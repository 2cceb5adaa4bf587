const ONES = 0x01010101;
const SPACES = 0x20202020;
const TOP_BITS = 0x80808080 | 0;

/** A byte in each of a word's four places. */
export function fourOf(byte: number): number {
  return Math.imul(byte, ONES);
}

/**
 * Copies `source[start, end)` by words, up to the first control character or one of two more bytes, each
 * given by `fourOf`. Returns where it stopped, which is `end` or later if there was none. It reads and
 * writes up to three bytes past that.
 */
export function copyUntil(
  target: DataView,
  at: number,
  source: DataView,
  start: number,
  end: number,
  first: number,
  second: number,
): number {
  let from = start;
  for (let to = at; from < end; from += 4, to += 4) {
    const word = source.getInt32(from, true);
    target.setInt32(to, word, true);
    const a = word ^ first;
    const b = word ^ second;
    // The lowest top bit that is set marks the first such byte.
    const marks = (((word - SPACES) & ~word) | ((a - ONES) & ~a) | ((b - ONES) & ~b)) & TOP_BITS;
    if (marks !== 0) return from + ((31 - Math.clz32(marks & -marks)) >> 3);
  }
  return from;
}
