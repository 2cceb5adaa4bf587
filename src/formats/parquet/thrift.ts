// As much of Thrift's compact protocol as Parquet's headers and footer need.
import { ByteWriter } from '../../change/byte-writer.js';

export interface Value {
  readonly type: number;
  write(out: ByteWriter): void;
}

const [TRUE, FALSE, I32, I64, BINARY, LIST, STRUCT] = [1, 2, 5, 6, 8, 9, 12];
const MAX_SHORT_LIST = 14;
const MAX_FIELD_ID = 15;
const scratch = new ByteWriter();

export function appendVarint(out: ByteWriter, value: number): void {
  let rest = value;
  for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) out.appendByte((rest % 0x80) | 0x80);
  out.appendByte(rest);
}

/** No number here is negative, so its zigzag form is twice its value. */
export const i32 = (value: number): Value => ({ type: I32, write: (out) => appendVarint(out, value * 2) });
export const i64 = (value: number): Value => ({ type: I64, write: (out) => appendVarint(out, value * 2) });
export const bool = (value: boolean): Value => ({ type: value ? TRUE : FALSE, write() {} });

export function binary(content: string | Buffer): Value {
  return {
    type: BINARY,
    write(out) {
      appendVarint(out, Buffer.byteLength(content));
      if (typeof content === 'string') out.appendText(content);
      else out.append(content);
    },
  };
}

export function list(items: readonly Value[]): Value {
  return {
    type: LIST,
    write(out) {
      out.appendByte((Math.min(items.length, MAX_SHORT_LIST + 1) << 4) | (items[0]?.type ?? STRUCT));
      if (items.length > MAX_SHORT_LIST) appendVarint(out, items.length);
      for (const item of items) item.write(out);
    },
  };
}

/** Fields go by their ids, from 1 to 15. */
export function struct(fields: Record<number, Value | undefined>): Value {
  return {
    type: STRUCT,
    write(out) {
      for (let id = 1, previousId = 0; id <= MAX_FIELD_ID; id++) {
        const value = fields[id];
        if (!value) continue;
        out.appendByte(((id - previousId) << 4) | value.type);
        value.write(out);
        previousId = id;
      }
      out.appendByte(0);
    },
  };
}

export function encode(value: Value): Buffer {
  scratch.discard();
  value.write(scratch);
  return Buffer.from(scratch.written());
}

/** The value, in the least memory. A string, since a small buffer that is kept holds on to a slab of Node's pool. */
export function frozen(value: Value): Value {
  const text = encode(value).toString('latin1');
  return { type: value.type, write: (out) => out.append(Buffer.from(text, 'latin1')) };
}
