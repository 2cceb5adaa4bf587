// Values as Kafka Connect's JsonConverter writes them, for Debezium's messages and the JDBC source's.
import type { ByteWriter } from '../change/byte-writer.js';
import { appendBase64 } from './base64.js';
import { decimalBytes, shortUnscaled } from './decimals.js';
import { writeCount } from './digits.js';
import { appendEscaped } from './json-string.js';

/** Appends the JSON for the value `bytes[start, end)`. False if its type cannot hold it. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => boolean;

export const [QUOTE, MINUS, POINT, DIGIT_0] = Buffer.from('"-.0');
const [DIGIT_9, LETTER_E] = Buffer.from('9e');
const POINT_ZERO = Buffer.from('.0');
const NULL_WORD = Buffer.from('null').readInt32LE();
const MAX_INTEGER_BYTES = 17;
const scratch = Buffer.alloc(8);

export function isDigit(byte: number): boolean {
  return byte >= DIGIT_0 && byte <= DIGIT_9;
}

/** `value` is a safe integer. */
export function appendInteger(out: ByteWriter, value: number): true {
  out.reserve(MAX_INTEGER_BYTES);
  if (value < 0) out.bytes[out.end++] = MINUS;
  out.end = writeCount(out.view, out.end, Math.abs(value));
  return true;
}

export function appendNull(out: ByteWriter): void {
  out.reserve(4);
  out.view.setInt32(out.end, NULL_WORD, true);
  out.end += 4;
}

export function appendBytes(out: ByteWriter, bytes: Buffer, start: number, end: number): true {
  out.reserve(end - start);
  let to = out.end;
  for (let from = start; from < end; from++) out.bytes[to++] = bytes[from];
  out.end = to;
  return true;
}

export function quoted(
  append: (out: ByteWriter, bytes: Buffer, start: number, end: number) => unknown,
): ValueWriter {
  return (out, bytes, start, end) => {
    out.appendByte(QUOTE);
    append(out, bytes, start, end);
    out.appendByte(QUOTE);
    return true;
  };
}

export const appendString = quoted(appendEscaped);
export const appendQuotedBase64 = quoted(appendBase64);

/** For the rare types, which may take a string for each value. `convert` gives JSON, if the type holds the value. */
export function byText(convert: (text: string) => string | undefined): ValueWriter {
  return (out, bytes, start, end) => {
    const json = convert(bytes.toString('utf8', start, end));
    if (json !== undefined) out.appendText(json);
    return json !== undefined;
  };
}

/** Java gives every float a point, and quotes those that are not finite. */
export const appendFloat: ValueWriter = (out, bytes, start, end) => {
  if (!isDigit(bytes[end - 1])) return appendString(out, bytes, start, end);
  appendBytes(out, bytes, start, end);
  for (let at = start; at < end; at++) if (bytes[at] === POINT || bytes[at] === LETTER_E) return true;
  return appendBytes(out, POINT_ZERO, 0, POINT_ZERO.length);
};

/** The value times ten to the `scale`, as Base64 of its shortest two's complement. */
export function appendUnscaled(
  out: ByteWriter,
  bytes: Buffer,
  start: number,
  end: number,
  scale: number,
): boolean {
  let rest = shortUnscaled(bytes, start, end, scale);
  if (Number.isNaN(rest)) {
    const unscaled = decimalBytes(bytes.toString('latin1', start, end), scale);
    return unscaled !== undefined && appendQuotedBase64(out, unscaled, 0, unscaled.length);
  }
  let first = scratch.length;
  for (; rest > 127 || rest < -128; rest = Math.floor(rest / 256)) scratch[--first] = rest & 0xff;
  scratch[--first] = rest;
  return appendQuotedBase64(out, scratch, first, scratch.length);
}
