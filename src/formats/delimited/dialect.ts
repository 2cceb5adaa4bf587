import type { Properties } from '../../params/properties.js';
import { spelled, type TextWriter } from '../meta-text.js';

export interface Dialect {
  readonly fieldDelimiter: string;
  readonly lineDelimiter: string;
  readonly nullText: string;
  /** For a column that the source did not send. */
  readonly missingText: string;
  /** Text stands in double quotes, as in RFC 4180, and has no backslash escapes. */
  readonly quoted: boolean;
}

export const DEFAULT_DIALECT: Dialect = {
  fieldDelimiter: '\x01',
  lineDelimiter: '\n',
  nullText: 'NULL',
  missingText: '\\M',
  quoted: false,
};

const [BACKSLASH, QUOTE, LINE_FEED, CARRIAGE_RETURN, LETTER_N, LETTER_R] = Buffer.from('\\"\n\rnr');
const PIECE_BYTES = 16 * 1024;

/** For each byte, 1 if it cannot stand for itself in a bare field. A delimiter's first byte stands for all of it. */
export function specialBytes(delimiters: readonly string[], quoted: boolean): Uint8Array {
  const special = new Uint8Array(256);
  for (const text of [quoted ? '"' : '\\', '\n', '\r', ...delimiters])
    if (text) special[Buffer.from(text)[0]] = 1;
  return special;
}

/** Puts `mark` before each special byte. */
export function escaper(special: Uint8Array, mark = BACKSLASH): TextWriter {
  return (out, source, start, end) => {
    for (let from = start; from < end; ) {
      const pieceEnd = Math.min(end, from + PIECE_BYTES);
      out.reserve((pieceEnd - from) * 2);
      const { bytes } = out;
      let to = out.end;
      for (; from < pieceEnd; from++) {
        let byte = source[from];
        if (special[byte] !== 0) {
          bytes[to++] = mark;
          byte = byte === LINE_FEED ? LETTER_N : byte === CARRIAGE_RETURN ? LETTER_R : byte;
        }
        bytes[to++] = byte;
      }
      out.end = to;
    }
  };
}

const doubleQuotes = escaper(
  Uint8Array.from({ length: 256 }, (_, byte) => Number(byte === QUOTE)),
  QUOTE,
);

const appendQuoted: TextWriter = (out, source, start, end) => {
  out.appendByte(QUOTE);
  doubleQuotes(out, source, start, end);
  out.appendByte(QUOTE);
};

/** The texts of NULL and missing that a value could also spell. */
export function wordMarkers({ nullText, missingText }: Dialect): string[] {
  return [nullText, missingText].filter((marker) => marker !== '' && !marker.startsWith('\\'));
}

/** Writes any text as one field, unlike every delimiter and marker. */
export function fieldWriter(dialect: Dialect): TextWriter {
  if (dialect.quoted) return appendQuoted;
  const escapeText = escaper(specialBytes([dialect.fieldDelimiter, dialect.lineDelimiter], false));
  // `\n` and `\r` are line ends, so the backslash goes before another character.
  const lookalikes = wordMarkers(dialect).map((marker) => ({
    marker: Buffer.from(marker),
    standIn: Buffer.from(marker.replace(/[^nr]/u, '\\$&')),
  }));
  return (out, source, start, end) => {
    const fieldStart = out.end;
    escapeText(out, source, start, end);
    for (let index = 0; index < lookalikes.length; index++) {
      const { marker, standIn } = lookalikes[index];
      if (out.end - fieldStart !== marker.length || marker.compare(out.bytes, fieldStart, out.end) !== 0)
        continue;
      out.end = fieldStart;
      out.append(standIn);
    }
  };
}

export function readDelimiter(
  options: Properties,
  key: string,
  byDefault: string,
  mayBeEmpty = false,
): string {
  // Values are trimmed, so a bare \t arrives as nothing.
  if (options.has(key) && options.text(key) === undefined)
    throw options.fault(key, 'is empty, or only white space.', 'Wrap white space, as in CDATA[\\t].');
  const delimiter = options.text(key) ?? byDefault;
  if (/^[^\w\\"]/.test(delimiter) || (mayBeEmpty && delimiter === '')) return delimiter;
  throw options.fault(
    key,
    'is empty, or starts with a letter, a digit, "_", a quote or a backslash.',
    'Use punctuation or a control character, such as | or CDATA[\\t].',
  );
}

function readMarker(
  options: Properties,
  key: string,
  byDefault: string,
  delimiters: readonly string[],
): string {
  const marker = options.text(key) ?? (options.has(key) ? '' : byDefault);
  const word = marker.replace(/^\\(?=[A-Z]$)/, '');
  const isPlain = spelled(escaper(specialBytes([...delimiters, '"'], false)), word).toString() === word;
  if (isPlain && !/^[nr]+$/.test(word)) return marker;
  throw options.fault(
    key,
    'cannot be told from a value or a delimiter.',
    'Use a word such as NULL, or a backslash and a capital, which is written \\\\N.',
  );
}

export function readDialect(options: Properties, defaults: Dialect, inFile: boolean): Dialect {
  const fieldDelimiter = readDelimiter(options, 'fieldDelimiter', defaults.fieldDelimiter);
  const lineDelimiter = readDelimiter(options, 'lineDelimiter', defaults.lineDelimiter, !inFile);
  if (/^[\r\n]/.test(fieldDelimiter) || fieldDelimiter[0] === lineDelimiter[0])
    throw options.fault('fieldDelimiter', 'starts like the end of a line.', 'Use another, such as |.');
  const delimiters = [fieldDelimiter, lineDelimiter];
  const nullText = readMarker(options, 'nullValueRepresentation', defaults.nullText, delimiters);
  const missingText = readMarker(options, 'missingValueRepresentation', defaults.missingText, delimiters);
  const quoted = options.boolean('wrapStringsInQuotes') ?? defaults.quoted;
  // A value that spells one marker gets a backslash, which must not make it the other.
  if (!quoted && (missingText === `\\${nullText}` || nullText === `\\${missingText}`)) {
    const problem = 'differs from missingValueRepresentation only by a backslash.';
    throw options.fault('nullValueRepresentation', problem, 'Use a word such as NULL.');
  }
  return { fieldDelimiter, lineDelimiter, nullText, missingText, quoted };
}

/** Any text for a delimiter in a value but its escape would pass for a value that holds that text. */
export function checkStandIns(options: Properties, dialect: Dialect): void {
  for (const name of ['fieldDelimiter', 'lineDelimiter'] as const) {
    const key = `${name}Escaped`;
    const standIn = options.text(key);
    if (standIn === undefined) continue;
    const usual = spelled(fieldWriter(dialect), dialect[name]).toString();
    if (standIn === usual && !dialect.quoted) continue;
    const remedy = dialect.quoted
      ? 'Remove it: a delimiter between quotes needs no escape.'
      : `Remove it, or set it to ${JSON.stringify(usual).slice(1, -1)}, which is written in any case.`;
    throw options.fault(key, 'would change values in a way that no reader can undo.', remedy);
  }
}
