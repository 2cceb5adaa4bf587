// `jsonb` and MySQL's JSON keep a document's values and not its text.
import { isMysql } from '../../../../change/quoting.js';
import type { Check, Convert, ValueCodec } from '../target-table.js';
import { allOf, byText, isDigit, LOWER_E, POINT, respell } from './check.js';
import { mysqlSpelling } from './mysql-doubles.js';
import { plainNumber, survivesRounding } from './numbers.js';
import type { Pair } from './pair.js';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*|[a-z]+|[{}[\]]/gs;
/** Every number with so few digits survives a double. */
const SAFE_DIGITS = 15;
const BACKSLASH = 0x5c;

interface Container {
  readonly isObject: boolean;
  /** In an object, names and values take turns. */
  readonly items: string[];
}

function closed({ isObject, items }: Container): string {
  if (!isObject) return `[${items.join()}]`;
  const members = new Map<string, string>();
  for (let index = 0; index < items.length; index += 2) members.set(items[index], items[index + 1]);
  return `{${[...members.keys()]
    .sort()
    .map((name) => `${name}:${members.get(name)}`)
    .join()}}`;
}

/** One spelling for all documents with the same values. */
export function normalJson(text: string): string {
  const open: Container[] = [{ isObject: false, items: [] }];
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === '{' || token === '[') {
      open.push({ isObject: token === '{', items: [] });
    } else {
      const value =
        token === '}' || token === ']'
          ? closed(open.pop() as Container)
          : token[0] === '"'
            ? JSON.stringify(JSON.parse(token))
            : (plainNumber(token) ?? token);
      open[open.length - 1].items.push(value);
    }
  }
  return open[0].items.join();
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const hasUniqueNames = byText((text) => {
  const open: Set<string>[] = [];
  const colon = /\s*:/y;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    colon.lastIndex = index + token.length;
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (colon.test(text)) {
      const names = open[open.length - 1];
      if (names.size === names.add(JSON.parse(token)).size) return 'has a member name twice';
    }
  }
  return undefined;
});

/** MySQL keeps an integer of 64 bits as it is, and reads any other number as a double. */
function isMysqlDouble(token: string): boolean {
  if (!/^-?\d+$/.test(token)) return /^[-\d]/.test(token) && plainNumber(token) !== '0';
  return BigInt(token) < -(2n ** 63n) || BigInt(token) >= 2n ** 64n;
}

function mayHaveLongNumber(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start, digits = 0; at < end; at++) {
    if (isDigit(bytes[at])) digits++;
    else if (digits > 0 && (bytes[at] | 0x20) === LOWER_E) return true;
    else if (bytes[at] !== POINT) digits = 0;
    if (digits > SAFE_DIGITS) return true;
  }
  return false;
}

const keepsNumbers: Check = (bytes, start, end) => {
  if (!mayHaveLongNumber(bytes, start, end)) return undefined;
  for (const [token] of bytes.toString('utf8', start, end).matchAll(TOKEN)) {
    if (isMysqlDouble(token) && !(survivesRounding(token, 'double') && mysqlSpelling(Number(token))))
      return 'has a number that would be rounded';
  }
  return undefined;
};

const respellDoubles = respell((text) =>
  text.replace(TOKEN, (token) => (isMysqlDouble(token) ? (mysqlSpelling(Number(token)) as string) : token)),
);

const forMysql: Convert = (out, bytes, view, start, end) => {
  if (mayHaveLongNumber(bytes, start, end)) respellDoubles(out, bytes, view, start, end);
  else out.copy(bytes, view, start, end);
};

const hasNoEscapedNul: Check = (bytes, start, end) => {
  for (let at = start; at < end; at++) {
    if (
      bytes[at] === BACKSLASH &&
      bytes[++at] === 0x75 &&
      bytes.toString('latin1', at + 1, at + 5) === '0000'
    )
      return 'has a NUL character';
  }
  return undefined;
};

const normalize = respell((text) => (isJson(text) ? normalJson(text) : text));

export function jsonCodec({ from, source, sourceEngine, engine, column }: Pair): ValueCodec | undefined {
  if (from.type !== 'json' && from.type !== 'text') return undefined;
  const keepsText = engine === 'postgres' && column.baseType === 'json';
  const isParsed = from.type === 'json' && (sourceEngine === 'mysql' || source.nativeType === 'jsonb');
  const check = allOf(
    from.type === 'text' && byText((text) => (isJson(text) ? undefined : 'is not JSON')),
    !keepsText && !isParsed && hasUniqueNames,
    column.baseType === 'jsonb' && source.nativeType !== 'jsonb' && hasNoEscapedNul,
    isMysql(engine) && keepsNumbers,
  );
  return {
    wire: 'text',
    check,
    convert: isMysql(engine) ? forMysql : undefined,
    normalize: keepsText ? undefined : normalize,
  };
}
