import { DELETE, INSERT, type Operation, TRUNCATE, UPDATE } from '../../../change/batch.js';
import { afterByteOrderMark, BadMessage, isTombstone } from './batch-maker.js';
import { type Declarations, splitName } from './declarations.js';
import { ARRAY, JsonScanner, Members, Remembered, type Span, STRING } from './json-scanner.js';
import { JsonTable, JsonTables } from './json-table.js';
import type { Decode } from './message-writer.js';

const OPERATIONS = new Map<number, Operation>([
  [0x49, INSERT],
  [0x55, UPDATE],
  [0x44, DELETE],
  [0x54, TRUNCATE],
]);

function readKeyNames(span: Span, bytes: Buffer): string[] {
  const names: unknown[] = JSON.parse(span.text(bytes));
  if (names.every((name) => typeof name === 'string')) return names;
  throw new BadMessage('its primary_keys are not names');
}

/** In UTC. Nothing for a time that is not known. */
function readTimeUs(span: Span, bytes: Buffer): number | undefined {
  const [, date, time, fraction = ''] = /^([\d-]{10}).([\d:]{8})(?:\.(\d+))?$/.exec(span.text(bytes)) ?? [];
  const timeUs = Date.parse(`${date}T${time}Z`) * 1000 + Number(fraction.padEnd(6, '0').slice(0, 6));
  return timeUs > 0 ? timeUs : undefined;
}

/** GoldenGate's operation JSON. A message of `tx` mode holds several objects. */
export function operationDecoder(declarations: Declarations): Decode {
  const json = new JsonScanner();
  const members = new Members('table', 'op_type', 'op_ts', 'before', 'after', 'primary_keys');
  const tables = new JsonTables((name) => {
    const { base, columns, key } = declarations.of(name);
    return new JsonTable(
      base,
      columns.map((column) => ({ column })),
      key,
      { absent: 'unsent' },
    );
  });
  const named = new Remembered((span, bytes) => tables.get(splitName(span.text(bytes))));
  const keyNames = new Remembered(readKeyNames);
  const times = new Remembered(readTimeUs);
  return (message, out) => {
    if (message.followsGap && isTombstone(message))
      throw new BadMessage('it is a tombstone whose delete compaction has removed');
    const { bytes } = message;
    json.open(bytes, afterByteOrderMark(message), message.end);
    while (json.peek() >= 0) {
      const {
        table: name,
        op_type: type,
        op_ts: time,
        primary_keys: key,
        before,
        after,
      } = members.read(json);
      const operation =
        type.kind === STRING && type.end - type.start === 1 && OPERATIONS.get(bytes[type.start]);
      if (!operation) throw new BadMessage('its op_type is not I, U, D or T');
      if (!name.isString) throw new BadMessage('it names no table');
      const table = named.of(name, bytes);
      if (key.kind === ARRAY) table.suggestKey(keyNames.of(key, bytes));
      if (time.isString) out.commitTimeUs = times.of(time, bytes) ?? out.commitTimeUs;
      table.write(out, message, operation, before, after);
    }
  };
}
