import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Fault } from '../change/fault.js';
import { makeDirectory, replaceFile } from '../system/durable-files.js';
import { lockFile } from '../system/file-lock.js';

const DEFAULT_DOMAIN = 'OracleGoldenGate';
const FORMAT_VERSION = 1;
const LOCK_WAIT_MS = 5000;

/** Aliases and domains ignore case. */
export interface CredentialName {
  readonly alias: string;
  readonly domain?: string;
}

export interface Credential extends CredentialName {
  readonly user: string;
  readonly password: string;
}

type StoredCredential = Required<Credential>;

function isNamed(stored: StoredCredential, { alias, domain = DEFAULT_DOMAIN }: CredentialName): boolean {
  return (
    stored.alias.toLowerCase() === alias.toLowerCase() && stored.domain.toLowerCase() === domain.toLowerCase()
  );
}

function isStoredCredential(entry: Partial<StoredCredential> | null): boolean {
  return [entry?.alias, entry?.domain, entry?.user, entry?.password].every(
    (field) => typeof field === 'string',
  );
}

/** The logins and pump tokens of a home, in a file that only its owner can read. */
export class CredentialStore {
  readonly #file: string;

  constructor(home: string) {
    this.#file = join(home, 'dircrd', 'credentials.json');
  }

  list(): Omit<StoredCredential, 'password'>[] {
    return this.#read().map(({ domain, alias, user }) => ({ domain, alias, user }));
  }

  lookup(name: CredentialName): Credential | undefined {
    return this.#read().find((stored) => isNamed(stored, name));
  }

  /** A pump's token is the password of the alias `host:port`, or else of the alias `host`. */
  tokenFor(host: string, port: number): string | undefined {
    return (this.lookup({ alias: `${host}:${port}` }) ?? this.lookup({ alias: host }))?.password;
  }

  add({ alias, domain = DEFAULT_DOMAIN, user, password }: Credential): Promise<void> {
    return this.#change((all) => {
      if (all.some((stored) => isNamed(stored, { alias, domain }))) {
        throw new Fault(
          'CREDENTIAL_EXISTS',
          `The credential store already has the alias ${alias}.`,
          'Change it with ALTER CREDENTIALSTORE REPLACE USER.',
        );
      }
      all.push({ domain, alias, user, password });
    });
  }

  replace({ user, password, ...name }: Credential): Promise<void> {
    return this.#change((all) => {
      const index = indexOf(all, name);
      all[index] = { ...all[index], user, password };
    });
  }

  delete(name: CredentialName): Promise<void> {
    return this.#change((all) => void all.splice(indexOf(all, name), 1));
  }

  #read(): StoredCredential[] {
    if (!existsSync(this.#file)) return [];
    const text = readFileSync(this.#file, 'utf8');
    try {
      const { version, credentials } = JSON.parse(text);
      if (version === FORMAT_VERSION && credentials.every(isStoredCredential)) return credentials;
    } catch {
      // The JSON parser's message quotes the text, passwords and all, so it is not passed on.
    }
    throw new Fault(
      'CREDENTIAL_STORE_UNREADABLE',
      `${this.#file} is damaged, or is not of format version ${FORMAT_VERSION}.`,
      'Restore it from a backup, or delete it and add the credentials again.',
    );
  }

  async #change(edit: (all: StoredCredential[]) => void): Promise<void> {
    await makeDirectory(dirname(this.#file));
    const lock = await lockFile(join(dirname(this.#file), '.credentials.lock'), LOCK_WAIT_MS);
    if (!lock) {
      throw new Fault(
        'CREDENTIAL_STORE_BUSY',
        'Another process is changing the credential store.',
        'Try again.',
      );
    }
    try {
      const credentials = this.#read();
      edit(credentials);
      await replaceFile(
        this.#file,
        `${JSON.stringify({ version: FORMAT_VERSION, credentials }, null, 2)}\n`,
        0o600,
      );
    } finally {
      lock.release();
    }
  }
}

function indexOf(all: readonly StoredCredential[], name: CredentialName): number {
  const index = all.findIndex((stored) => isNamed(stored, name));
  if (index >= 0) return index;
  throw new Fault(
    'CREDENTIAL_UNKNOWN',
    `The credential store has no alias ${name.alias} in domain ${name.domain ?? DEFAULT_DOMAIN}.`,
    'INFO CREDENTIALSTORE lists the aliases.',
  );
}
