import type { TableName } from '../change/table.js';
import type { NamePattern, TablePattern } from './config.js';

/** The pattern that matches only this name. */
export function literalName(name: string, quoted: boolean): NamePattern {
  return { text: name.replace(/[*?]/g, '\\$&'), quoted };
}

export function hasWildcard({ text }: NamePattern): boolean {
  return /(?<!\\)[*?]/.test(text);
}

export function isOneTable({ schema, name }: TablePattern): boolean {
  return !hasWildcard(schema) && !hasWildcard(name);
}

/** The name that a pattern spells when `star` stands for each `*`. */
export function spellName({ text }: NamePattern, star = '*'): string {
  return text.replace(/\\([*?])|\*/g, (_, escaped?: string) => escaped ?? star);
}

/** The table that a pattern spells when each `*` stands for that part of the name of `source`. */
export function spellTable({ schema, name }: TablePattern, source?: TableName): TableName {
  return { schema: spellName(schema, source?.schema), name: spellName(name, source?.name) };
}

export function matchesName({ text, quoted }: NamePattern, name: string): boolean {
  if (text === '*') return true;
  const pattern = quoted ? text : text.toLowerCase();
  const subject = quoted ? name : name.toLowerCase();
  return /[*?]/.test(pattern) ? matchesWildcards(pattern, subject) : pattern === subject;
}

function matchesWildcards(pattern: string, name: string): boolean {
  // Each character, with the backslash that escapes it.
  const tokens: string[] = pattern.match(/\\[*?]|./gsu) ?? [];
  const characters = [...name];
  // Only the latest star is ever retried, so many stars cannot take exponential time as in a RegExp.
  let token = 0;
  let star = -1;
  let starEnd = 0;
  for (let at = 0; at < characters.length; ) {
    if (tokens[token] === '*') {
      star = token++;
      starEnd = at;
    } else if (tokens[token] === '?' || tokens[token]?.replace(/^\\(?=.)/, '') === characters[at]) {
      token++;
      at++;
    } else if (star >= 0) {
      token = star + 1;
      at = ++starEnd;
    } else {
      return false;
    }
  }
  return tokens.slice(token).every((rest) => rest === '*');
}

export function matchesTable(pattern: TablePattern, table: TableName): boolean {
  return matchesName(pattern.schema, table.schema) && matchesName(pattern.name, table.name);
}

export function describePattern({ schema, name }: TablePattern): string {
  return [schema, name].map(({ text, quoted }) => (quoted ? `"${text}"` : text)).join('.');
}
