import { BadMessage } from './batch-maker.js';

export const [ABSENT, NULL, STRING, ESCAPED_STRING, NUMBER, BOOLEAN, OBJECT, ARRAY] = [
  0, 1, 2, 3, 4, 5, 6, 7,
];
const MAX_DEPTH = 256;
const [QUOTE, BACKSLASH, COMMA, COLON, MINUS, ZERO] = [0x22, 0x5c, 0x2c, 0x3a, 0x2d, 0x30];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];
const [SHORT_ESCAPES, HEX_DIGITS] = ['"\\/bfnrt', '0123456789abcdefABCDEF'].map((members) =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(members.includes(String.fromCharCode(byte)))),
);
const LONE_SURROGATE = /\p{Cs}/u;
const [TRUE_WORD, FALSE_WORD, NULL_WORD] = ['true', 'false', 'null'].map((word) => Buffer.from(word));

/** Whether a backslash may come before what starts at `at`. */
function isEscape(bytes: Buffer, at: number): boolean {
  if (bytes[at] !== 0x75) return SHORT_ESCAPES[bytes[at]] === 1;
  for (let digit = 1; digit <= 4; digit++) if (HEX_DIGITS[bytes[at + digit]] !== 1) return false;
  return true;
}

/** Where a JSON value lies. That of a string leaves out the quotes. */
export class Span {
  kind = ABSENT;
  start = 0;
  end = 0;
  /** An object that was checked before and is likely to come again, so it is compared and not scanned. */
  expected: Buffer | undefined;

  get isString(): boolean {
    return this.kind === STRING || this.kind === ESCAPED_STRING;
  }

  /** A string's characters, or any other value as it is written. */
  text(bytes: Buffer): string {
    if (this.kind !== ESCAPED_STRING) return bytes.toString('utf8', this.start, this.end);
    const text: string = JSON.parse(bytes.toString('utf8', this.start - 1, this.end + 1));
    if (LONE_SURROGATE.test(text)) throw new BadMessage('a string holds half of a surrogate pair');
    return text;
  }

  equals(bytes: Buffer, word: Uint8Array): boolean {
    const { start } = this;
    if (this.end - start !== word.length) return false;
    for (let index = 0; index < word.length; index++) if (bytes[start + index] !== word[index]) return false;
    return true;
  }
}

/** Checks JSON and says where its values lie. It converts none, so no number loses a digit. */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  /** Of the member that `firstMember` or `nextMember` found. */
  readonly name = new Span();
  readonly #skipped = new Span();
  #end = 0;

  open(bytes: Buffer, start: number, end: number): this {
    this.bytes = bytes;
    this.at = start;
    this.#end = end;
    return this;
  }

  /** The next byte that is not white space, or -1. */
  peek(): number {
    const { bytes } = this;
    for (; this.at < this.#end; this.at++) {
      const byte = bytes[this.at];
      if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return byte;
    }
    return -1;
  }

  /** Enters an object: `for (let more = json.firstMember(); more; more = json.nextMember()) json.value(...)`. */
  firstMember(): boolean {
    if (!this.#accept(OPEN_OBJECT)) throw new BadMessage('it is not a JSON object');
    return !this.#accept(CLOSE_OBJECT) && this.#member();
  }

  nextMember(): boolean {
    if (this.#accept(COMMA)) return this.#member();
    this.#expect(CLOSE_OBJECT);
    return false;
  }

  value(span = this.#skipped, depth = 0): void {
    const first = this.peek();
    if (first === QUOTE) {
      this.#string(span);
      return;
    }
    const start = this.at;
    span.kind = span.expected && this.#passes(span.expected) ? OBJECT : this.#unquoted(first, depth);
    span.start = start;
    span.end = this.at;
  }

  #passes(expected: Buffer): boolean {
    if (expected.compare(this.bytes, this.at, Math.min(this.#end, this.at + expected.length)) !== 0)
      return false;
    this.at += expected.length;
    return true;
  }

  #unquoted(first: number, depth: number): number {
    if (first === 0x6e) return this.#word(NULL_WORD, NULL);
    if (first === 0x74 || first === 0x66) return this.#word(first === 0x74 ? TRUE_WORD : FALSE_WORD, BOOLEAN);
    if (first !== OPEN_OBJECT && first !== OPEN_ARRAY) return this.#number();
    if (depth >= MAX_DEPTH) throw new BadMessage(`it is nested more than ${MAX_DEPTH} deep`);
    if (first === OPEN_OBJECT) {
      for (let more = this.firstMember(); more; more = this.nextMember())
        this.value(this.#skipped, depth + 1);
      return OBJECT;
    }
    this.at++;
    if (this.#accept(CLOSE_ARRAY)) return ARRAY;
    do this.value(this.#skipped, depth + 1);
    while (this.#accept(COMMA));
    this.#expect(CLOSE_ARRAY);
    return ARRAY;
  }

  #member(): true {
    if (this.peek() !== QUOTE) throw this.#malformed();
    this.#string(this.name);
    this.#expect(COLON);
    return true;
  }

  #string(span: Span): void {
    const { bytes } = this;
    const end = this.#end;
    span.kind = STRING;
    span.start = this.at + 1;
    for (let at = span.start; at < end; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) {
        span.end = at;
        this.at = at + 1;
        return;
      }
      if (byte < 0x20) break;
      if (byte !== BACKSLASH) continue;
      span.kind = ESCAPED_STRING;
      if (!isEscape(bytes, ++at)) break;
    }
    throw this.#malformed();
  }

  #number(): number {
    this.#adjoining(MINUS);
    if (!this.#adjoining(ZERO)) this.#digits();
    if (this.#adjoining(0x2e)) this.#digits();
    if (this.#adjoining(0x65) || this.#adjoining(0x45)) {
      if (!this.#adjoining(MINUS)) this.#adjoining(0x2b);
      this.#digits();
    }
    return NUMBER;
  }

  #digits(): void {
    const { bytes } = this;
    let { at } = this;
    while (at < this.#end && bytes[at] >= ZERO && bytes[at] <= ZERO + 9) at++;
    if (at === this.at) throw this.#malformed();
    this.at = at;
  }

  #word(word: Buffer, kind: number): number {
    for (let index = 0; index < word.length; index++)
      if (!this.#adjoining(word[index])) throw this.#malformed();
    return kind;
  }

  #adjoining(byte: number): boolean {
    if (this.at >= this.#end || this.bytes[this.at] !== byte) return false;
    this.at++;
    return true;
  }

  #accept(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.at++;
    return true;
  }

  #expect(byte: number): void {
    if (!this.#accept(byte)) throw this.#malformed();
  }

  #malformed(): BadMessage {
    return new BadMessage('it is not valid JSON');
  }
}

/** Finds the members of an object that have the given names. */
export class Members<Name extends string> {
  readonly spans: Record<Name, Span>;
  readonly #list: { name: Buffer; span: Span }[];

  constructor(...names: Name[]) {
    this.spans = Object.fromEntries(names.map((name) => [name, new Span()])) as Record<Name, Span>;
    this.#list = names.map((name) => ({ name: Buffer.from(name), span: this.spans[name] }));
  }

  /** Reads the object at the scanner's place. */
  read(json: JsonScanner): Record<Name, Span> {
    const list = this.#list;
    for (const { span } of list) span.kind = ABSENT;
    for (let more = json.firstMember(); more; more = json.nextMember()) {
      let index = 0;
      while (index < list.length && !json.name.equals(json.bytes, list[index].name)) index++;
      json.value(index < list.length ? list[index].span : undefined);
    }
    return this.spans;
  }
}

/** What is made of a piece of a message that seldom differs from the one before. */
export class Remembered<T> {
  #bytes: Buffer | undefined;
  #value: T | undefined;

  constructor(private readonly make: (span: Span, bytes: Buffer) => T) {}

  of(span: Span, bytes: Buffer): T {
    const known = this.#bytes;
    const isKnown =
      known &&
      (known.length < 64 ? span.equals(bytes, known) : known.compare(bytes, span.start, span.end) === 0);
    if (!isKnown) {
      this.#value = this.make(span, bytes);
      this.#bytes = Buffer.from(bytes.subarray(span.start, span.end));
      if (span.kind === OBJECT) span.expected = this.#bytes;
    }
    return this.#value as T;
  }
}
