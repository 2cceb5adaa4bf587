// Spatial values, which Debezium gives as structs round their well-known binary (WKB).
import { byText } from '../connect-values.js';
import { type Encoding, field, type Schema } from './encoding.js';

const [WKB_POINT, WKB_LINE, WKB_POLYGON] = [1, 2, 3];
const LITTLE_ENDIAN = 1;
const WKB_HEADER_BYTES = 5;
const SRID_BYTES = 4;

function struct(name: string, doc: string, fields: object[], version = 1): Schema {
  return { type: 'struct', fields, name: `io.debezium.data.geometry.${name}`, version, doc };
}

const TEXT = { type: 'string', optional: false };
const SRID = field('srid', 'int32', true);
const doubles = (...names: string[]): object[] => names.map((name) => field(name, 'double'));
const POINT = struct('Point', 'Geometry (POINT)', [...doubles('x', 'y'), field('wkb', 'bytes', true), SRID]);
const LINE = struct('Line', 'Geometry (LINE)', doubles('a', 'b', 'c'));
const CIRCLE = struct('Circle', 'Geometry (CIRCLE)', [field('center', POINT), ...doubles('radius')]);
const GEOMETRY = struct(
  'Geometry',
  'Geometry',
  [field('wkb', 'bytes'), SRID, field('extensions', { type: 'map', keys: TEXT, values: TEXT }, true)],
  2,
);

/** JSON has no numbers that are not finite, so those are quoted. */
function jsonOf(value: object): string {
  return JSON.stringify(value, (_, part) =>
    typeof part === 'number' && !Number.isFinite(part) ? String(part) : part,
  );
}

function pointOf(wkb: Buffer, srid: number | null): object {
  const [x, y] = [0, 8].map((offset) => wkb.readDoubleLE(WKB_HEADER_BYTES + offset));
  return { x, y, wkb: wkb.toString('base64'), srid };
}

/** MySQL gives the reference system's id, then the WKB. */
export function mysqlGeometry(isPoint: boolean): Encoding {
  return {
    schema: isPoint ? POINT : GEOMETRY,
    write(out, bytes, start, end) {
      if (end - start < SRID_BYTES + WKB_HEADER_BYTES) return false;
      const srid = bytes.readInt32LE(start) || null;
      const wkb = bytes.subarray(start + SRID_BYTES, end);
      out.appendText(
        jsonOf(isPoint ? pointOf(wkb, srid) : { wkb: wkb.toString('base64'), srid, extensions: null }),
      );
      return true;
    },
  };
}

function wkbOf(type: number, coordinates: readonly number[]): Buffer {
  const pointCount = coordinates.length / 2;
  const words = [type, ...(type === WKB_POINT ? [] : type === WKB_LINE ? [pointCount] : [1, pointCount])];
  const wkb = Buffer.alloc(1 + 4 * words.length + 8 * coordinates.length);
  let at = wkb.writeUInt8(LITTLE_ENDIAN);
  for (const word of words) at = wkb.writeUInt32LE(word, at);
  for (const coordinate of coordinates) at = wkb.writeDoubleLE(coordinate, at);
  return wkb;
}

function shape(type: number, coordinates: readonly number[], extensions: object): object {
  return { wkb: wkbOf(type, coordinates).toString('base64'), srid: null, extensions };
}

function ring(coordinates: number[]): number[] {
  const isClosed =
    coordinates.length > 2 && String(coordinates.slice(0, 2)) === String(coordinates.slice(-2));
  return isClosed ? coordinates : [...coordinates, ...coordinates.slice(0, 2)];
}

function fromNumbers(schema: Schema, build: (numbers: number[], text: string) => object): Encoding {
  const numbersIn = (text: string): number[] => (text.match(/[^()[\]{}<>,]+/g) ?? []).map(Number);
  return { schema, write: byText((text) => jsonOf(build(numbersIn(text), text))) };
}

export const POSTGRES_SHAPES: ReadonlyMap<string, Encoding> = new Map(
  Object.entries({
    point: fromNumbers(POINT, (xy) => pointOf(wkbOf(WKB_POINT, xy), null)),
    line: fromNumbers(LINE, ([a, b, c]) => ({ a, b, c })),
    circle: fromNumbers(CIRCLE, ([x, y, radius]) => ({
      center: pointOf(wkbOf(WKB_POINT, [x, y]), null),
      radius,
    })),
    lseg: fromNumbers(GEOMETRY, (ends) => shape(WKB_LINE, ends, { type: 'lseg' })),
    box: fromNumbers(GEOMETRY, ([x1, y1, x2, y2]) =>
      shape(WKB_POLYGON, [x1, y1, x1, y2, x2, y2, x2, y1, x1, y1], { type: 'box' }),
    ),
    path: fromNumbers(GEOMETRY, (points, text) =>
      shape(WKB_LINE, points, { type: 'path', closed: String(text[0] === '(') }),
    ),
    polygon: fromNumbers(GEOMETRY, (corners) => shape(WKB_POLYGON, ring(corners), { type: 'polygon' })),
  }),
);
