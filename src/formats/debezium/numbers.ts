import type { Column } from '../../change/table.js';
import {
  appendBytes,
  appendFloat,
  appendInteger,
  appendQuotedBase64,
  appendString,
  appendUnscaled,
  byText,
  DIGIT_0,
  isDigit,
  POINT,
  type ValueWriter,
} from '../connect-values.js';
import { type Encoding, field, logical, type TypeSetting } from './encoding.js';

const [DIGIT_1] = Buffer.from('1');
const SCALE_LABEL = Buffer.from('{"scale":');
const VALUE_LABEL = Buffer.from(',"value":');
const [CLOSE_BRACE] = Buffer.from('}');
const MAX_DOUBLE_DIGITS = 308;
const UNBOUNDED_BITS = 2 ** 31 - 1;
const NOT_FINITE: Record<string, string> = {
  NaN: '"NAN"',
  Infinity: '"POSITIVE_INFINITY"',
  '-Infinity': '"NEGATIVE_INFINITY"',
};

const scratch = Buffer.alloc(8);
const notFiniteName = byText((text) => NOT_FINITE[text]);

const appendRounded = byText((text) => (Number.isFinite(Number(text)) ? text : `"${Number(text)}"`));

/** The digits stay, and whoever reads them rounds. Only a very long value can be past every double. */
const appendAsDouble: ValueWriter = (out, bytes, start, end) =>
  (end - start > MAX_DOUBLE_DIGITS ? appendRounded : appendFloat)(out, bytes, start, end);

/** A decimal that declares no scale takes the least that holds it. */
const appendWithScale: ValueWriter = (out, bytes, start, end) => {
  let point = start;
  while (point < end && bytes[point] !== POINT) point++;
  let last = end;
  while (last > point && !(bytes[last - 1] >= DIGIT_1)) last--;
  const scale = Math.max(0, last - point - 1);
  out.append(SCALE_LABEL);
  appendInteger(out, scale);
  out.append(VALUE_LABEL);
  const fits = appendUnscaled(out, bytes, start, last, scale);
  out.appendByte(CLOSE_BRACE);
  return fits;
};

function fixedDecimal(scale: number, precision: number | undefined): Encoding {
  const parameters = {
    scale: String(scale),
    ...(precision && { 'connect.decimal.precision': String(precision) }),
  };
  return {
    schema: logical('bytes', 'org.apache.kafka.connect.data.Decimal', { parameters }),
    write: (out, bytes, start, end) => appendUnscaled(out, bytes, start, end, scale),
    zero: '"AA=="',
  };
}

export function decimalEncoding({ size, scale, nativeType }: Column, { decimals }: TypeSetting): Encoding {
  if (decimals === 'double') return { schema: { type: 'double' }, write: appendAsDouble };
  if (decimals === 'string') {
    return {
      schema: { type: 'string' },
      zero: `"${scale ? '0.'.padEnd(scale + 2, '0') : 0}"`,
      write: (out, bytes, start, end) =>
        (isDigit(bytes[end - 1]) ? appendString : notFiniteName)(out, bytes, start, end),
    };
  }
  if (scale !== undefined) return fixedDecimal(scale, nativeType === 'money' ? undefined : size);
  const struct = { type: 'struct', fields: [field('scale', 'int32'), field('value', 'bytes')] };
  return {
    schema: {
      ...struct,
      ...logical('struct', 'io.debezium.data.VariableScaleDecimal', { doc: 'Variable scaled decimal' }),
    },
    write: appendWithScale,
    zero: '{"scale":0,"value":"AA=="}',
  };
}

export function integerEncoding({ size = 64, unsigned, nativeType }: Column, setting: TypeSetting): Encoding {
  if (nativeType === 'year') return { schema: logical('int32', 'io.debezium.time.Year'), write: appendBytes };
  const bits = size + Number(unsigned ?? false);
  if (bits > 64 && setting.unsignedBigints === 'precise') return fixedDecimal(0, 20);
  return { schema: { type: `int${[8, 16, 32].find((width) => bits <= width) ?? 64}` }, write: appendBytes };
}

const TRUTHS = Buffer.from('falsetrue');

/** The least significant byte comes first. For PostgreSQL, zero bytes at the end are left out. */
export function bitsEncoding({ size = UNBOUNDED_BITS }: Column, { isMysql }: TypeSetting): Encoding {
  if (size === 1) {
    return {
      schema: { type: 'boolean' },
      write: (out, bytes, start, end) =>
        end > start &&
        (bytes[start] === DIGIT_1 ? appendBytes(out, TRUTHS, 5, 9) : appendBytes(out, TRUTHS, 0, 5)),
    };
  }
  return {
    schema: logical('bytes', 'io.debezium.data.Bits', { parameters: { length: String(size) } }),
    write(out, bytes, start, end) {
      let length = Math.ceil((end - start) / 8);
      const packed = length > scratch.length ? Buffer.alloc(length) : scratch.fill(0);
      for (let bit = 0; bit < end - start; bit++)
        packed[bit >> 3] |= (bytes[end - 1 - bit] - DIGIT_0) << (bit & 7);
      while (!isMysql && length > 0 && packed[length - 1] === 0) length--;
      return appendQuotedBase64(out, packed, 0, length);
    },
  };
}
