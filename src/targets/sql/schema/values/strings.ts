import { isUtf8 } from 'node:buffer';
import { isMysql } from '../../../../change/quoting.js';
import { type Capacity, MAX_CHARACTER_BYTES, spelledLength, UNLIMITED } from '../capacity.js';
import type { Check, Convert, ValueCodec } from '../target-table.js';
import { allOf, booleanAsDigit, byText, find, respell, SPACE, ZERO } from './check.js';
import { inRange } from './numbers.js';
import type { Pair } from './pair.js';

/** Above this, Buffer's own search beats a loop. */
const SHORT_BYTES = 128;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

const isText: Check = (bytes, start, end) =>
  isUtf8(bytes.subarray(start, end)) ? undefined : 'is not UTF-8 text';

const hasNoNul: Check = (bytes, start, end) => {
  const hasNul =
    end - start > SHORT_BYTES ? bytes.subarray(start, end).includes(0) : find(bytes, 0, start, end) < end;
  return hasNul ? 'has a NUL character' : undefined;
};

const endsWithoutSpace: Check = (bytes, start, end) =>
  end > start && bytes[end - 1] === SPACE ? 'ends with a space, which the column ignores' : undefined;

const trimSpaces: Convert = (out, bytes, view, start, end) => {
  let last = end;
  while (last > start && bytes[last - 1] === SPACE) last--;
  out.copy(bytes, view, start, last);
};

function fitsCharacters(limit: number, ignoresPadding: boolean): Check {
  const reason = `is longer than ${limit} characters`;
  return (bytes, start, end) => {
    if (end - start <= limit) return undefined;
    let last = end;
    while (ignoresPadding && last > start && bytes[last - 1] === SPACE) last--;
    let count = 0;
    for (let at = start; at < last; at++) if ((bytes[at] & 0xc0) !== 0x80) count++;
    return count > limit ? reason : undefined;
  };
}

function fitsLength({ length, isFixed }: Pick<Capacity, 'length' | 'isFixed'>, unit: string): Check {
  const reason = isFixed ? `does not have exactly ${length} ${unit}` : `is longer than ${length} ${unit}`;
  return (_bytes, start, end) =>
    end - start === length || (end - start < length && !isFixed) ? undefined : reason;
}

function inRepertoire(repertoire: Uint8Array, charset: string | undefined): Check {
  const reason = `has a character that ${charset} lacks`;
  return (bytes, start, end) => {
    for (let at = start; at < end; ) {
      let point = bytes[at++];
      if (point >= 0xf0) return reason;
      if (point >= 0xe0) point = ((point & 0x0f) << 12) | ((bytes[at++] & 0x3f) << 6) | (bytes[at++] & 0x3f);
      else if (point >= 0x80) point = ((point & 0x1f) << 6) | (bytes[at++] & 0x3f);
      if (repertoire[point] === 0) return reason;
    }
    return undefined;
  };
}

/** The server would take another letter case or order, or a number, and store something else. */
function amongLabels({ from, to }: Pair): Check {
  const labels = to.labels ?? [];
  // The catalog prints `?` for a character outside the basic plane.
  const placeOf = (label: string): number => labels.indexOf(label.replace(/[\u{10000}-\u{10ffff}]/gu, '?'));
  const check = byText((text) => {
    const members = to.special === 'set' ? (text === '' ? [] : text.split(',')) : [text];
    const places = members.map(placeOf);
    return places.every((place, index) => place > (places[index - 1] ?? -1))
      ? undefined
      : `is not one of the ${to.special}'s values`;
  });
  if (from.special !== to.special || from.labels?.join() !== labels.join()) return check;
  // The empty value is what a lenient source stored for a wrong one.
  return (bytes, start, end) => (start === end ? check(bytes, start, end) : undefined);
}

export function textCodec(pair: Pair): ValueCodec {
  const { from, to, engine, sourceEngine, column, isKey } = pair;
  if (to.labels) return { wire: 'text', check: amongLabels(pair) };
  const isFreeText = from.type === 'text' || from.type === 'binary';
  const length = spelledLength(from);
  const padsKey =
    isKey && isMysql(engine) && sourceEngine !== 'mysql' && !/0900|nopad/.test(column.collation ?? '');
  const countsUtf8 = (column.charset ?? 'utf8').startsWith('utf8');
  const check = allOf(
    from.type === 'binary' && isText,
    engine === 'postgres' &&
      isFreeText &&
      (sourceEngine !== 'postgres' || from.type === 'binary') &&
      hasNoNul,
    to.length < length && fitsCharacters(to.length, to.isFixed),
    countsUtf8 &&
      to.bytes < length * MAX_CHARACTER_BYTES &&
      fitsLength({ length: to.bytes, isFixed: false }, 'bytes'),
    (to.isFixed || padsKey) && isFreeText && !from.isFixed && endsWithoutSpace,
    column.repertoire && inRepertoire(column.repertoire, column.charset),
  );
  return { wire: 'text', check, normalize: to.isFixed ? trimSpaces : undefined };
}

export function binaryCodec({ to }: Pair): ValueCodec {
  return { wire: 'binary', check: to.length < UNLIMITED ? fitsLength(to, 'bytes') : undefined };
}

const bitsAsNumber: Convert = (out, bytes, view, start, end) => {
  if (end - start === 1) out.copy(bytes, view, start, end);
  else out.appendText(String(BigInt(`0b${bytes.toString('latin1', start, end)}`)));
};

const trimZeroBits: Convert = (out, bytes, view, start, end) => {
  let first = start;
  while (first < end - 1 && bytes[first] === ZERO) first++;
  booleanAsDigit(out, bytes, view, first, end);
};

export function bitsCodec({ from, to, engine, sourceEngine }: Pair): ValueCodec | undefined {
  const wire = isMysql(engine) ? 'integer' : 'text';
  if (from.type === 'boolean' && (to.length === 1 || !to.isFixed))
    return { wire, convert: booleanAsDigit, normalize: trimZeroBits };
  if (from.type === 'integer' && to.length === 1) return { wire, check: inRange([0n, 1n]) };
  if (from.type !== 'bits') return undefined;
  if (!isMysql(engine)) return { wire, check: to.length < UNLIMITED ? fitsLength(to, 'bits') : undefined };
  // MySQL's BIT is a number, so it would not tell a varying string from one with more zeros in front.
  const check = fitsLength({ length: to.length, isFixed: !from.isFixed && sourceEngine !== 'mysql' }, 'bits');
  return { wire, check, convert: bitsAsNumber, normalize: trimZeroBits };
}

export function uuidCodec({ from }: Pair): ValueCodec | undefined {
  if (from.type === 'uuid') return { wire: 'text' };
  if (from.type !== 'text') return undefined;
  const check = byText((text) => (UUID.test(text.toLowerCase()) ? undefined : 'is not a UUID'));
  return { wire: 'text', check, normalize: respell((text) => text.toLowerCase()) };
}
