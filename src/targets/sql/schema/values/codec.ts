import type { Engine } from '../../../../change/quoting.js';
import type { Column, LogicalType } from '../../../../change/table.js';
import { type SourceEngine, sourceCapacity, targetCapacity } from '../capacity.js';
import type { CatalogColumn, ValueCodec } from '../target-table.js';
import { jsonCodec } from './json.js';
import { booleanCodec, decimalCodec, floatingCodec, integerCodec } from './numbers.js';
import type { Pair } from './pair.js';
import { sqliteCodec } from './sqlite.js';
import { binaryCodec, bitsCodec, textCodec, uuidCodec } from './strings.js';
import { momentCodec, timeCodec } from './times.js';

/** By the target's type. Each gives undefined for a source type whose values the server would misread. */
const CODECS: Record<LogicalType, (pair: Pair) => ValueCodec | undefined> = {
  boolean: booleanCodec,
  integer: integerCodec,
  decimal: decimalCodec,
  float: floatingCodec,
  double: floatingCodec,
  text: textCodec,
  binary: binaryCodec,
  bits: bitsCodec,
  date: momentCodec,
  timestamp: momentCodec,
  timestamptz: momentCodec,
  time: timeCodec,
  timetz: timeCodec,
  interval: timeCodec,
  json: jsonCodec,
  uuid: uuidCodec,
};

export function codecFor(
  source: Column,
  sourceEngine: SourceEngine,
  column: CatalogColumn,
  engine: Engine,
  isKey: boolean,
): ValueCodec {
  const [from, to] = [sourceCapacity(source, sourceEngine), targetCapacity(column, engine)];
  const pair = { source, sourceEngine, from, column, engine, to, isKey };
  if (engine === 'sqlite') return sqliteCodec(pair);
  // Guessed text may or may not be Base64.
  const isAmbiguous = source.nativeType === 'guessed' && to.type === 'binary';
  const reason = `is of the type ${source.type}`;
  return (isAmbiguous ? undefined : CODECS[to.type](pair)) ?? { wire: 'text', check: () => reason };
}
