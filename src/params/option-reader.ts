import { Fault } from '../change/fault.js';
import type { FilePlace } from './config.js';
import { suggest } from './suggest.js';

const GAP = /[^\S\n]+|,|--[^\n]*|&[^\S\n]*(?:--[^\n]*)?(?:\n|$)/y;
const KEYWORD = /[A-Za-z_]\w*(?![\w.*?$#@:/\\]|-(?!-))/y;
const BARE_VALUE = /[^\s,]+/y;
const NUMBER = /\d+(?=[\s,;)&]|--|$)/y;
const MAY_HOLD_SECRET = /user|pass|pwd|token|rmthost|setenv|sourcedb|targetdb|:\/\//i;

/** A value as it was written. */
export interface Word {
  readonly text: string;
  readonly quote?: string;
}

/**
 * Reads statements of a parameter file or GGSCI commands. What a character means depends on what is
 * expected (`--` inside a password is no comment), so callers ask for one kind of token at a time.
 * Commas, comments and `&` continuations between tokens are skipped.
 */
export class OptionReader {
  readonly #text: string;
  readonly #file: string | undefined;
  #at = 0;
  #line = 1;
  #statementStart = 0;
  #spansLines = false;

  /** Faults start with `file:line:` when there is a file. */
  constructor(text: string, file?: string) {
    this.#text = text.replace(/\r\n?/g, '\n');
    this.#file = file;
  }

  get place(): FilePlace {
    return { file: this.#file ?? '', line: this.#line };
  }

  /** Moves to the start of the next statement, if there is one. */
  nextStatement(): boolean {
    this.#spansLines = true;
    while (this.symbol(';'));
    this.#spansLines = false;
    this.#statementStart = this.#at;
    return this.#at < this.#text.length;
  }

  /** Whether only a `;` precedes the statement on its line, as if to comment it out. */
  get followsLeadingSemicolon(): boolean {
    return this.#look(/(?<=^[^\S\n]*;+[^\S\n]*)/my) !== undefined;
  }

  /** The current statement runs to a `;`, not to the end of its line. */
  spanLines(): void {
    this.#spansLines = true;
  }

  atEnd(): boolean {
    this.#skipGaps();
    return this.#at >= this.#text.length || ';\n'.includes(this.#text[this.#at]);
  }

  /** Refuses whatever is left of the statement. `options` are what could have stood there. */
  end(options: readonly string[] = []): void {
    if (!this.atEnd()) throw this.unexpected(options);
  }

  skipStatement(): void {
    while (!this.atEnd()) this.match(/'[^'\n]*'|"[^"\n]*"|[^\s,;]/y);
  }

  skipLine(): void {
    const end = this.#text.indexOf('\n', this.#at);
    this.#at = end < 0 ? this.#text.length : end;
  }

  /** Takes the next token if the sticky `pattern` matches it. */
  match(pattern: RegExp): string | undefined {
    this.#skipGaps();
    return this.adjoining(pattern);
  }

  /** As `match`, for text that follows with no gap. */
  adjoining(pattern: RegExp): string | undefined {
    const text = this.#look(pattern);
    if (text !== undefined) this.#advance(text.length);
    return text;
  }

  symbol(symbol: string): boolean {
    this.#skipGaps();
    const found = this.#text.startsWith(symbol, this.#at);
    if (found) this.#advance(symbol.length);
    return found;
  }

  /** The next keyword in upper case, without taking it. */
  peek(): string | undefined {
    this.#skipGaps();
    return this.#look(KEYWORD)?.toUpperCase();
  }

  /** Takes the next keyword if it is one of these. */
  accept<const Keyword extends string>(...keywords: readonly Keyword[]): Keyword | undefined {
    const next = this.peek();
    const found = keywords.find((keyword) => keyword === next);
    if (found) this.#advance(found.length);
    return found;
  }

  expect<const Keyword extends string>(...keywords: readonly Keyword[]): Keyword {
    const found = this.accept(...keywords);
    if (!found) throw this.unexpected(keywords);
    return found;
  }

  /** Reads options in any order, to the end of the statement. Each handler reads its own values. */
  options(handlers: Readonly<Record<string, () => unknown>>): void {
    while (!this.atEnd()) handlers[this.expect(...Object.keys(handlers))]();
  }

  /** A string in one of `quotes`, in which a doubled quote stands for itself. */
  quoted(quotes = `'"`): Word | undefined {
    this.#skipGaps();
    const text = this.#text;
    const quote = text[this.#at];
    if (/[‘’“”]/.test(quote ?? '')) {
      throw this.fault('A typographic quote stands here.', `Type a plain ' or " in its place.`);
    }
    if (quote === undefined || !quotes.includes(quote)) return undefined;
    let end = text.indexOf(quote, this.#at + 1);
    while (end >= 0 && text[end + 1] === quote) end = text.indexOf(quote, end + 2);
    const inner = text.slice(this.#at + 1, end);
    if (end < 0 || (!this.#spansLines && inner.includes('\n'))) {
      throw this.fault(
        `A ${quote} is never closed.`,
        `Close it, and write a ${quote} inside the text twice.`,
      );
    }
    this.#refuseUndecodable(inner);
    this.#advance(inner.length + 2);
    return { text: inner.replaceAll(quote + quote, quote), quote };
  }

  /** A quoted string, or what `bare` matches, less a `;` that ends the statement. */
  word(what: string, bare = BARE_VALUE): Word {
    if (this.#look(/=|[^\S\n]+=(?!\S)/y)) throw this.fault(`An = stands before ${what}.`, 'Remove it.');
    const quoted = this.quoted();
    if (quoted) return quoted;
    const text = this.#look(bare)?.replace(/;(--.*)?$/, '');
    if (!text) throw this.missing(what);
    this.#refuseUndecodable(text);
    this.#advance(text.length);
    return { text };
  }

  value(what: string): string {
    return this.word(what).text;
  }

  integer(what: string, min = 0, max = Number.MAX_SAFE_INTEGER): number {
    return this.checkInteger(this.quoted()?.text ?? this.match(NUMBER), what, min, max);
  }

  checkInteger(text: string | undefined, what: string, min: number, max: number): number {
    const value = /^\d+$/.test(text ?? '') ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw this.fault(`${what} needs a whole number ${range}.`, 'Write it in digits only.');
  }

  fault(message: string, remedy: string, code = 'SYNTAX'): Fault {
    return this.#file === undefined
      ? new Fault(code, message, remedy)
      : faultAt(this.place, code, message, remedy);
  }

  missing(what: string): Fault {
    const cause = this.atEnd()
      ? `The statement ends before ${what}.`
      : `${this.#describeNext()} is not ${what}.`;
    return this.fault(cause, `Write ${what} there, in quotes if it has spaces or unusual characters.`);
  }

  unexpected(options: readonly string[]): Fault {
    const expected =
      options.length > 0 ? `Write ${options.join(' or ')}.` : 'Remove it, or start a new line.';
    if (this.atEnd()) return this.fault('The statement ends too early.', expected);
    const guess = suggest(this.#look(/\w+/y) ?? '', options);
    const quoting = this.#mayHoldSecret() ? ' A value with spaces or commas needs quotes.' : '';
    return this.fault(`${this.#describeNext()} is not expected here.`, guess ?? expected + quoting);
  }

  #mayHoldSecret(): boolean {
    return !this.#spansLines && MAY_HOLD_SECRET.test(this.#text.slice(this.#statementStart, this.#at));
  }

  #describeNext(): string {
    // A stray word in a login may be a password, or the second half of one.
    if (!this.#mayHoldSecret()) return `"${this.#look(/[\p{L}\d_]{1,40}|./suy)}"`;
    return `The text at column ${this.#at - this.#text.lastIndexOf('\n', this.#at - 1)}`;
  }

  #refuseUndecodable(text: string): void {
    if (text.includes('\ufffd')) throw this.fault('A value is not valid UTF-8.', 'Save the file as UTF-8.');
  }

  #look(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.#text)?.[0];
  }

  #advance(count: number): void {
    for (const end = this.#at + count; this.#at < end; this.#at++) {
      if (this.#text[this.#at] === '\n') this.#line++;
    }
  }

  #skipGaps(): void {
    while (this.adjoining(GAP) || (this.#spansLines && this.adjoining(/\n/y)));
  }
}

/** Spells a value so that `word` reads it back as it is. */
export function quotedWord(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function faultAt({ file, line }: FilePlace, code: string, message: string, remedy: string): Fault {
  return new Fault(code, `${file}:${line}: ${message}`, remedy);
}
