import { createHash } from 'node:crypto';
import { quoteName } from '../../change/quoting.js';
import type { TableName } from '../../change/table.js';
import { safeName } from '../templates.js';

/** Hive ignores letter case, and its file formats agree on no other characters than these. */
export function hiveName(name: string): string {
  const safe = safeName(
    name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
    /[^a-z\d_]/gu,
  ).replace('-', '_');
  return /^[a-z]/.test(safe) ? safe : `x${safe}`;
}

/** Hive quotes a name as MySQL does. */
export const quoted = (name: string): string => quoteName('mysql', name);

/** The quoted name of a source table's Hive table, or of a companion such as its view. */
export function hiveTable({ schema, name }: TableName, suffix = ''): string {
  return `${quoted(hiveName(schema))}.${quoted(hiveName(name) + suffix)}`;
}

/** A string constant. What a script's reader could take for its own (`;`, `${`) is escaped too. */
export function literal(text: string): string {
  const octal = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `'${text.replace(/[^ -~\u0080-\uffff]|['"\\;$`]/g, octal)}'`;
}

export const digestOf = (text: string): string =>
  createHash('sha256').update(text).digest('hex').slice(0, 10);
