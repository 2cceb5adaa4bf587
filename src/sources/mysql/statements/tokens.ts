export interface Token {
  /** A `word` is a keyword, a number or a bare name; a `name` was quoted. */
  readonly kind: 'word' | 'name' | 'string' | 'symbol';
  readonly text: string;
  /** A word in upper case, or a symbol. Empty for what was quoted, which is never a keyword. */
  readonly keyword: string;
}

export interface Dialect {
  readonly ansiQuotes: boolean;
  readonly backslashEscapes: boolean;
}

const WORD = /[\w$\u0080-\uffff]+/y;
/** Spaces, line comments, and the marks around `/*!50100 ...`, whose content the server runs. */
const IGNORED = /[ \t-\r]+|(?:#|--(?=[\0- ]|$))[^\n]*|\/\*M?!(?:\d{5,6})?/y;
const ESCAPES = new Map(
  Object.entries({ 0: '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a', '%': '\\%', _: '\\_' }),
);

function* tokenise(sql: string, { ansiQuotes, backslashEscapes }: Dialect): Generator<Token> {
  let inRunComment = false;
  const match = (pattern: RegExp, at: number): string | undefined => {
    pattern.lastIndex = at;
    return pattern.exec(sql)?.[0];
  };
  for (let at = 0; at < sql.length; ) {
    const first = sql[at];
    const ignored = match(IGNORED, at);
    const word = match(WORD, at);
    if (ignored) {
      inRunComment ||= first === '/';
      at += ignored.length;
    } else if (inRunComment && sql.startsWith('*/', at)) {
      inRunComment = false;
      at += 2;
    } else if (sql.startsWith('/*', at)) {
      const end = sql.indexOf('*/', at + 2);
      at = end < 0 ? sql.length : end + 2;
    } else if (word) {
      at += word.length;
      yield { kind: 'word', text: word, keyword: word.toUpperCase() };
    } else if (first === '`' || first === '"' || first === "'") {
      const kind = first === '`' || (first === '"' && ansiQuotes) ? 'name' : 'string';
      const escapes = kind === 'string' && backslashEscapes;
      const start = at + 1;
      for (at = start; at < sql.length && (sql[at] !== first || sql[at + 1] === first); ) {
        at += sql[at] === first || (escapes && sql[at] === '\\') ? 2 : 1;
      }
      const special = new RegExp(escapes ? `${first}(${first})|\\\\(.)` : `${first}(${first})`, 'gs');
      const text = sql
        .slice(start, at++)
        .replace(special, (pair) => (pair[0] === first ? first : (ESCAPES.get(pair[1]) ?? pair[1])));
      yield { kind, text, keyword: '' };
    } else {
      at++;
      yield { kind: 'symbol', text: first, keyword: first };
    }
  }
}

/** Phrases are constants of the code, and each is tried at every token of a definition. */
const PHRASES = new Map<string, string[][]>();

function wordsOf(phrase: string): string[][] {
  const words = PHRASES.get(phrase) ?? phrase.split(' ').map((word) => word.split('|'));
  PHRASES.set(phrase, words);
  return words;
}

/** A statement's tokens. They are read only as far as they are asked for, since most need just a few. */
export class Tokens {
  readonly #unread: Iterator<Token>;
  readonly #read: Token[] = [];
  #at = 0;

  constructor(source: string | Token[], dialect: Dialect = { ansiQuotes: false, backslashEscapes: true }) {
    this.#unread = typeof source === 'string' ? tokenise(source, dialect) : source.values();
  }

  peek(ahead = 0): Token | undefined {
    while (this.#read.length <= this.#at + ahead) {
      const { done, value } = this.#unread.next();
      if (done) return undefined;
      this.#read.push(value);
    }
    return this.#read[this.#at + ahead];
  }

  next(): Token | undefined {
    const token = this.peek();
    if (token) this.#at++;
    return token;
  }

  /** Takes the phrase if it comes next. In a phrase, `|` separates the choices for one word. */
  accept(phrase: string): boolean {
    const length = this.#lengthAt(phrase, 0);
    this.#at += length;
    return length > 0;
  }

  hasAt(phrase: string, ahead: number): boolean {
    return this.#lengthAt(phrase, ahead) > 0;
  }

  /** Whether the phrase comes anywhere in the rest. */
  contains(phrase: string): boolean {
    for (let ahead = 0; this.peek(ahead); ahead++) if (this.hasAt(phrase, ahead)) return true;
    return false;
  }

  /** Whether the phrase comes in the rest, outside parentheses. */
  has(phrase: string): boolean {
    for (let ahead = 0, depth = 0; this.peek(ahead); ahead++) {
      if (depth === 0 && this.hasAt(phrase, ahead)) return true;
      const keyword = this.peek(ahead)?.keyword;
      depth += Number(keyword === '(') - Number(keyword === ')');
    }
    return false;
  }

  /** Takes what precedes the first of these keywords that is outside parentheses, or else all. */
  until(...keywords: string[]): Tokens {
    const start = this.#at;
    let depth = 0;
    for (let token = this.peek(), previous = ''; token; previous = token.keyword, token = this.peek()) {
      // After a dot, even a reserved word is a name.
      if (depth === 0 && previous !== '.' && keywords.includes(token.keyword)) break;
      if (token.keyword === '(') depth++;
      if (token.keyword === ')') depth--;
      this.#at++;
    }
    return new Tokens(this.#read.slice(start, this.#at));
  }

  /** Takes the rest, cut at each comma outside parentheses. */
  list(): Tokens[] {
    const items: Tokens[] = [];
    do items.push(this.until(','));
    while (this.accept(','));
    return items;
  }

  /** Takes a list in parentheses, if one comes next. */
  parenthesised(): Tokens[] {
    if (!this.accept('(')) return [];
    const items = this.until(')').list();
    this.next();
    return items;
  }

  name(): string {
    return this.next()?.text ?? '';
  }

  #lengthAt(phrase: string, ahead: number): number {
    const words = wordsOf(phrase);
    const matches = words.every((choices, index) =>
      choices.includes(this.peek(ahead + index)?.keyword ?? ''),
    );
    return matches ? words.length : 0;
  }
}
