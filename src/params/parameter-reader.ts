import { existsSync } from 'node:fs';
import { Fault, type FaultInfo } from '../change/fault.js';
import type { FilePlace } from './config.js';
import { type ExpandOptions, expandText } from './expansion.js';
import { checkParameterSize, resolvePath, trailPath } from './home.js';
import { faultAt, OptionReader, type Word } from './option-reader.js';
import { type Environment, expandReferences } from './references.js';
import { MASK } from './secrets.js';

export interface ReadOptions extends ExpandOptions {
  readonly file?: string;
  /** Checks the language only: what this host lacks, such as a secret or a file, is a note. */
  readonly offline?: boolean;
  /** The file is another home's, so its link to a manager is not used here. */
  readonly isCopy?: boolean;
}

const VARIABLE = /^\?([A-Za-z_]\w*)$/;
const TRAIL_PREFIX = /(?:^|\/)(?!.*--)[\p{L}\p{N}_][\p{L}\p{N}_-]{0,63}$/u;
/** Offline, this takes the place of a value that cannot be looked up. */
const STAND_IN = 'unknown';

/** An `OptionReader` that knows its home: it looks up references, resolves paths and collects notes. */
export class ParameterReader extends OptionReader {
  readonly home: string;
  readonly notes: string[] = [];
  /** What SETENV has set so far. */
  readonly variables: Record<string, string> = {};
  /** Offline, a file could not be included, so whatever seems to be lacking may stand there. */
  isPartial = false;
  readonly #isCopy: boolean;
  #offline: boolean;
  /** By line, once macros and other files are expanded. */
  #places: readonly FilePlace[] = [];

  /** Reads a whole parameter file, with its macros, INCLUDE and OBEY. */
  static expanding(text: string, options: ReadOptions): ParameterReader {
    const { file = 'parameters' } = options;
    checkParameterSize(file, Buffer.byteLength(text));
    const { text: expanded, places, missing } = expandText(text, file, options);
    const reader = new ParameterReader(expanded, options);
    reader.#places = places;
    reader.isPartial = missing.length > 0;
    for (const fault of missing) reader.lacks(fault, fault.at);
    return reader;
  }

  constructor(text: string, { home, file, offline = false, isCopy = false }: ReadOptions) {
    checkParameterSize(file ?? 'command', Buffer.byteLength(text));
    super(text, file);
    this.home = home;
    this.#offline = offline;
    this.#isCopy = isCopy;
    if (text.includes('\0')) {
      throw this.fault('The text holds NUL bytes, as UTF-16 does.', 'Save the file as UTF-8.');
    }
  }

  override get place(): FilePlace {
    const place = super.place;
    return (place.file && this.#places[place.line - 1]) || place;
  }

  get environment(): Environment {
    return { ...process.env, ...this.variables };
  }

  note(text: string, { file, line } = this.place): void {
    this.notes.push(file ? `${file}:${line}: ${text}` : text);
  }

  faultAt(place: FilePlace, { code, message, remedy }: FaultInfo): Fault {
    return place.file ? faultAt(place, code, message, remedy) : new Fault(code, message, remedy);
  }

  /** Reports something that the language allows and this host lacks. */
  lacks(fault: FaultInfo, place = this.place): void {
    if (!this.#offline) throw this.faultAt(place, fault);
    this.note(`${fault.message} ${fault.remedy}`, place);
  }

  /** In a copy, what the link lacks on this host is a note. */
  readLink(read: () => void): void {
    const offline = this.#offline;
    this.#offline ||= this.#isCopy;
    read();
    this.#offline = offline;
  }

  /** Looks up `?NAME`, `${env:NAME}` and `${file:PATH}`. Text in single quotes is taken as it is. */
  expand({ text, quote }: Word, encode?: (value: string, offset: number) => string): string | undefined {
    if (quote === "'") return text;
    const variable = quote ? undefined : VARIABLE.exec(text)?.[1];
    if (variable) {
      const value = this.environment[variable];
      if (typeof value === 'string') return value;
      // The name is not repeated, in case it was meant as a password.
      this.lacks({
        code: 'VALUE_MISSING',
        message: 'The environment variable named after ? is not set.',
        remedy: 'Set it, or put the value in single quotes if it is no variable.',
      });
      return undefined;
    }
    try {
      return text.includes('${') ? expandReferences(text, this.home, this.environment, encode) : text;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.lacks(error);
      return undefined;
    }
  }

  override value(what: string, bare?: RegExp): string {
    return this.expand(this.word(what, bare)) ?? STAND_IN;
  }

  override integer(what: string, min = 0, max = Number.MAX_SAFE_INTEGER): number {
    const text = this.match(/[?$][^\s,;]+/y);
    if (text === undefined) return super.integer(what, min, max);
    return this.checkInteger(this.expand({ text }) ?? String(min), what, min, max);
  }

  secret(what: string): string {
    const word = this.word(what);
    if (!word.quote && this.adjoining(/(?=;)/y) !== undefined) {
      this.note(`The ; after ${what} ends the statement. Use quotes if it belongs to the value.`);
    }
    return this.checkSecret(this.expand(word) ?? STAND_IN);
  }

  checkSecret(secret: string): string {
    if (secret !== MASK) return secret;
    throw this.fault(
      `${MASK} is how a hidden secret is shown, not the secret itself.`,
      'Write the real one, or a reference such as ${env:NAME}.',
    );
  }

  /** A path of this host, as it is written. */
  localPath(what: string): string {
    const path = this.value(what);
    if (/^[A-Za-z]:[\\/]/.test(path) && process.platform !== 'win32') {
      this.lacks({
        code: 'PATH_FOREIGN',
        message: 'This is a Windows path.',
        remedy: 'Name a path of this host.',
      });
    }
    return path;
  }

  existingFile(what: string): string {
    return this.checkFile(resolvePath(this.home, this.localPath(what)));
  }

  checkFile(path: string, place = this.place): string {
    if (!existsSync(path)) {
      const remedy = 'Create it, or correct the path; a relative one starts at the home folder.';
      this.lacks({ code: 'FILE_MISSING', message: `${path} does not exist.`, remedy }, place);
    }
    return path;
  }

  /** A trail's folder and prefix, not yet resolved. */
  trail(remote = false): string {
    const path = trailPath(remote ? this.value('a trail') : this.localPath('a trail'));
    if (TRAIL_PREFIX.test(path.slice(path.lastIndexOf('/')))) return path;
    throw this.fault(
      'A trail is a folder and then a prefix of letters, digits, _ and -.',
      'Write it like ./dirdat/aa, with a space before any comment.',
    );
  }
}
