import { distance } from 'fastest-levenshtein';

export const MASK = '********';

/** A column list, which is left alone even if it names a column `password`; or a word. */
const WORDS = /\b(?:COLS|COLSEXCEPT|KEYCOLS)\s*\(\s*[\w"]+(?:\s*,\s*[\w"]+){0,999}\s*\)|(?<![\w.@:/])\w+/gi;
const SECRET_VARIABLE = /PASSWORD|PASSWD|PWD|SECRET|TOKEN|(?:ACCESS|API|PRIVATE)_?KEY/;
/** Any other variable may reach a password or key, from a file that is not in view. */
const PLAIN_VARIABLE =
  /^(?:(?:ORACLE|NLS|TNS|LC|ODBC|OGG_MYSQL_OPT)\w*|TZ|LANG|(?:\w*_)?(?:HOME|PATH|DIR|HOST|PORT|SCHEMA|USER))$/i;
const ASSIGNMENT = /\bSETENV[\s(&]{1,80}["']?(\w{1,256})["']?[^\S\r\n]{0,80}=/gi;
/** A reference or the parameter of a macro, with the bracket that ends SETENV. */
const SHOWN_VALUE = /^(?:#\w+|"?\$\{(?:env|file):[^${}]*\}"?|\?[A-Z_][A-Z0-9_]*)\s*\);?$/;
/** The rest of a TABLE or MAP, even one whose `;` is missing. */
const CLAUSES = /[^;]*?(?=;|$|\b(?:SOURCEDB|TARGETDB|USERID|RMTHOST|SETENV)\b)/iy;
const CALL_PART = /'[^'\r\n]*'|"[^"\r\n]*"|@HMAC\s{0,80}\(|[(),]/gi;
const KEY = /(?:'[^'\r\n]*'|"[^"\r\n]*"|[^)\r\n]){0,4096}/y;
/** What may stand between a keyword and its value, on a line that may also be commented out. */
const LEAD_IN = /(?:[^\S\r\n]|[=,])*(?:(?:&[^\S\r\n]*(?:--.*)?)?[\r\n]\s*(?:--+[^\S\r\n]*)?)?/y;
/** Quoted text, or the mask that an earlier pass has put in its place. */
const QUOTED = /'(?:[^'\r\n]|'')*'|"(?:[^"\r\n]|"")*"|\*{8}/y;
const REFERENCE = /^"?(?:\$\{(?:env|file):[^${}]*\}|\?[A-Z_][A-Z0-9_]*)"?$/;
/** An unquoted secret may hold spaces and commas, so it runs to something that is known to follow one. */
const AFTER_SECRET =
  /[\r\n]|$|\s--\s|[\s,]&[^\S\r\n]*[\r\n]|[\s,](?:ALIAS|DOMAIN|USERID|SOURCEDB|TARGETDB|ENCRYPTKEY|AES\d+|MGRPORT|PORT|TIMEOUT|COMPRESS|TLS|ENCRYPT|CAFILE|ALLOWCLEARTEXT)(?=[\s,;]|$)/gi;

/** The value runs on over lines that end in a backslash. */
const SECRET_PROPERTY =
  /^([^\S\r\n]*(?:[#!][^\S\r\n]*)?[\w.-]*(?:password|token|(?:secret|api|keystore\.)key|auth\.user\.info)[^\S\r\n]*[=:][^\S\r\n]*)(?!\$\{)(?=\S)(?:.*\\\r?\n)*.*/gim;

const MACRO_CALL = /(?<![\w$#])[#$%^~!]([\w$-]{1,256})[^\S\r\n]*\(/g;

export function isReference(text: string): boolean {
  return REFERENCE.test(text);
}

/** A macro may be defined in another file, so only its name can say that it is given a secret. */
export function hidesMacroArguments(name: string): boolean {
  return /login|logon|conn|cred|passw|pwd|secret|auth/i.test(name);
}

function maskMacroArguments(line: string): string {
  const call = [...line.matchAll(MACRO_CALL)].find(([, name]) => hidesMacroArguments(name));
  if (!call) return line;
  const start = call.index + call[0].length;
  const end = line.includes(')', start) ? line.lastIndexOf(')') : line.length;
  return start === end ? line : line.slice(0, start) + MASK + line.slice(end);
}

function introducesSecret(word: string, next: string): boolean {
  // A column that COLMAP hides.
  if (/^\s*=\s*@(?:MASK|HMAC|OGG_SHA1|COLSTAT)\s*\(/i.test(next)) return false;
  if (/^\s*=/.test(next) && SECRET_VARIABLE.test(word)) return true;
  if (/^(?:ASM|MINING|DECRYPT)PASSWORD$/.test(word)) return true;
  if (word.length > 12 || !/^[\s,=:'"]/.test(next)) return false;
  // A misspelt keyword makes the statement fail, and that is when people look at it in a report.
  return /^(?:T[OKEN]{3,5}|PWD|PASS)$/.test(word) || distance(word, 'PASSWORD') <= 2;
}

function endOfMatch(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return from + (pattern.exec(text)?.[0].length ?? 0);
}

function endOfSecret(text: string, start: number): number {
  const quotedEnd = endOfMatch(QUOTED, text, start);
  if (quotedEnd > start && text[quotedEnd] === ')') return quotedEnd;
  const unclosed = quotedEnd === start && /['"]/.test(text[start]);
  if (unclosed) return endOfMatch(/.*/y, text, start);
  AFTER_SECRET.lastIndex = quotedEnd;
  let end = (AFTER_SECRET.exec(text) as RegExpExecArray).index;
  while (end > start + 1 && /[\s,]/.test(text[end - 1])) end--;
  return end;
}

type Span = readonly [start: number, end: number];

function* keywordValues(text: string): Generator<Span> {
  let end = 0;
  let clausesEnd = 0;
  for (const { 0: word, index } of text.matchAll(WORDS)) {
    const wordEnd = index + word.length;
    const next = text.slice(wordEnd, wordEnd + 40);
    if (index >= clausesEnd && /^(?:COLMAP|FILTER|WHERE)\s*\(/i.test(word + next)) {
      clausesEnd = endOfMatch(CLAUSES, text, index);
    }
    const isColumn = index < clausesEnd && /^\s*(?:,|=\s*[\w@])/.test(next);
    if (index < end || isColumn || !introducesSecret(word.toUpperCase(), next)) continue;
    const start = endOfMatch(LEAD_IN, text, wordEnd);
    if (start >= text.length) return;
    // A comment that merely ends in the word says nothing about the next line.
    const wraps = /^[^&]*[\r\n]/.test(text.slice(wordEnd, start));
    if (wraps && text.slice(text.lastIndexOf('\n', index) + 1, index).includes('--')) continue;
    end = endOfSecret(text, start);
    yield [start, end];
  }
}

function* variableValues(text: string): Generator<Span> {
  let end = 0;
  for (const { 0: lead, 1: name, index } of text.matchAll(ASSIGNMENT)) {
    if (index < end || (PLAIN_VARIABLE.test(name) && !SECRET_VARIABLE.test(name.toUpperCase()))) continue;
    const start = endOfMatch(LEAD_IN, text, index + lead.length);
    if (start >= text.length) return;
    end = endOfSecret(text, start);
    if (!SHOWN_VALUE.test(text.slice(start, end))) yield [start, end];
  }
}

/** A key that stands in the file is refused, but the report prints the file first. */
function* hmacKeys(text: string): Generator<Span> {
  const isHmac: boolean[] = [];
  let end = 0;
  for (const { 0: part, index } of text.matchAll(CALL_PART)) {
    if (part.endsWith('(')) isHmac.push(part !== '(');
    else if (part === ')') isHmac.pop();
    else if (part === ',' && isHmac.at(-1) && index >= end) {
      const start = endOfMatch(/\s*/y, text, index + 1);
      end = endOfMatch(KEY, text, start);
      if (end > start && !/^(?:ALIAS\s|#\w+\s*$)/i.test(text.slice(start, end))) yield [start, end];
    }
  }
}

function maskSpans(text: string, find: (text: string) => Iterable<Span>): string {
  let masked = '';
  let copied = 0;
  for (const [start, end] of find(text)) {
    if (REFERENCE.test(text.slice(start, end).trimEnd())) continue;
    masked += text.slice(copied, start) + MASK;
    copied = end;
  }
  return masked + text.slice(copied);
}

/** `scheme://user:password@host`, and Oracle's `USERID user/password@database`. */
function maskInlineLogin(line: string): string {
  const url = /:\/\/[^\s:/[]*:/.exec(line);
  const start = url ? url.index + url[0].length : line.length;
  const rest = line.slice(start);
  // After a port, the login is over unless the same word goes on to an `@`.
  const login = /^\d+(?:[\s,/?;'"]|$)/.test(rest) ? rest.split(/\s/, 1)[0] : rest;
  const length = login.lastIndexOf('@');
  const masked =
    length < 0 || REFERENCE.test(rest.slice(0, length))
      ? line
      : line.slice(0, start) + MASK + rest.slice(length);
  return masked.replace(/(\bUSERID\s+[\w$#]+\/)[^\s,@]+/gi, `$1${MASK}`);
}

/** Hides the passwords, tokens and keys in parameter text or a GGSCI command, whether or not it is valid. */
export function maskSecrets(text: string): string {
  const lines = text.replace(/.+/g, (line) => maskInlineLogin(maskMacroArguments(line)));
  return [variableValues, hmacKeys, keywordValues].reduce(maskSpans, lines);
}

/** The same for a file of any kind, so also for the keys of a properties file. */
export function maskFile(file: string, text: string): string {
  return maskSecrets(/\.prm$/i.test(file) ? text : text.replace(SECRET_PROPERTY, `$1${MASK}`));
}
