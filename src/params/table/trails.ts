// The parameters that name a group's trails and the manager that it sends to.
import type { RemoteHost } from '../config.js';
import { CredentialStore } from '../credentials.js';
import { parseHost } from '../database-url.js';
import type { GroupDraft, Mutable } from '../group-draft.js';
import { resolveTrail } from '../home.js';
import { placed } from '../login.js';
import type { OptionReader } from '../option-reader.js';
import type { ParameterReader } from '../parameter-reader.js';
import { DEFAULT_PORT } from './manager.js';
import { honoured, type Parameter, single, WRITERS } from './parameter.js';

const MEGABYTE = 1024 * 1024;
export const DEFAULT_TRAIL_FILE_BYTES = 500 * MEGABYTE;

/** The number after MEGABYTES, in bytes. */
export function readMegabytes(reader: OptionReader): number {
  return reader.integer('MEGABYTES', 1, 2000) * MEGABYTE;
}

export function refuseSecond(reader: ParameterReader, what: string): Error {
  return reader.fault(
    `A second ${what} is refused. A group writes one trail.`,
    'Write one local trail, and add a pump for each destination.',
    'PARAMETER_REFUSED',
  );
}

function readOutput(reader: ParameterReader, draft: GroupDraft, name: string): void {
  if (draft.output) throw refuseSecond(reader, `trail (${name})`);
  const remote = name.startsWith('RMT');
  const written = reader.trail(remote);
  const output: GroupDraft['output'] = {
    path: remote ? written : resolveTrail(reader.home, written),
    remote,
    at: reader.place,
  };
  draft.output = output;
  reader.options({
    MEGABYTES: () => Object.assign(output, { maxFileBytes: readMegabytes(reader) }),
    FORMAT: () => {
      reader.expect('RELEASE');
      reader.note(
        `FORMAT RELEASE ${reader.value('a release')} has no effect. Trails are in Trailgate's own format.`,
      );
    },
    APPEND: () => {},
    PURGE: () => reader.note('PURGE has no effect. A trail is only added to; the manager purges old files.'),
  });
}

function readInput(reader: ParameterReader, draft: GroupDraft): void {
  draft.inputTrail = resolveTrail(reader.home, reader.trail());
}

function readRemoteHost(reader: ParameterReader, draft: GroupDraft): void {
  if (draft.remote) throw refuseSecond(reader, 'RMTHOST');
  const at = reader.place;
  const written = reader.value('a host');
  const { host, port = DEFAULT_PORT } = placed(reader, at, () => parseHost(written));
  const remote: Mutable<RemoteHost> = {
    host,
    port,
    token: '',
    timeoutMs: 30_000,
    compress: false,
    allowCleartext: false,
  };
  const set = (fields: Partial<RemoteHost>): RemoteHost => Object.assign(remote, fields);
  const tuning = (name: string) => (): void => {
    if (!name.endsWith('STREAMING')) reader.integer(name);
    reader.note(`${name} has no effect. The link tunes itself.`);
  };
  reader.options({
    MGRPORT: () => set({ port: reader.integer('MGRPORT', 1, 65535) }),
    PORT: () => set({ port: reader.integer('PORT', 1, 65535) }),
    TOKEN: () => set({ token: reader.secret('the token') }),
    TIMEOUT: () => set({ timeoutMs: reader.integer('TIMEOUT', 1, 86_400) * 1000 }),
    COMPRESS: () => set({ compress: true }),
    TLS: () => set({ tls: { ...remote.tls } }),
    CAFILE: () => set({ tls: { caFile: reader.existingFile('a certificate file') } }),
    ENCRYPT: () => {
      reader.accept('AES128', 'AES192', 'AES256', 'BLOWFISH');
      if (reader.accept('KEYNAME')) reader.value('a key name');
      reader.note('ENCRYPT means TLS here, which the remote manager has to offer.');
      set({ tls: { ...remote.tls } });
    },
    ALLOWCLEARTEXT: () => set({ allowCleartext: true }),
    ...Object.fromEntries(
      ['STREAMING', 'NOSTREAMING', 'TCPBUFSIZE', 'TCPFLUSHBYTES', 'COMPRESSTHRESHOLD'].map((name) => [
        name,
        tuning(name),
      ]),
    ),
  });
  remote.token ||=
    placed(reader, at, () => new CredentialStore(reader.home).tokenFor(host, remote.port)) ?? '';
  if (!remote.token) {
    const message = `There is no token for the manager at ${host}:${remote.port}.`;
    const remedy = `Add TOKEN, or run ALTER CREDENTIALSTORE ADD USER pump, PASSWORD token, ALIAS ${host}:${remote.port}.`;
    reader.lacks({ code: 'TOKEN_MISSING', message, remedy }, at);
  }
  draft.remote = { host: remote, at };
}

export const TRAILS: readonly Parameter<GroupDraft>[] = [
  honoured(
    'EXTTRAIL EXTFILE',
    WRITERS,
    'folder/prefix [, MEGABYTES n]',
    'The local trail to write. A new file starts at 500 MB by default. A bare prefix lies in `dirdat`.',
    readOutput,
  ),
  honoured(
    'RMTTRAIL RMTFILE',
    WRITERS,
    'folder/prefix [, MEGABYTES n]',
    "The trail to write on RMTHOST, under that manager's `dirdat` or an ALLOWOUTPUTDIR.",
    readOutput,
  ),
  honoured(
    'RMTHOST',
    WRITERS,
    'host [, MGRPORT n] [, TOKEN t] [, TIMEOUT seconds] [, COMPRESS] [, TLS [CAFILE file]] [, ALLOWCLEARTEXT]',
    'The manager that receives RMTTRAIL. The defaults are port 7809 and 30 seconds. ENCRYPT means TLS. Off loopback, it needs TLS or ALLOWCLEARTEXT.',
    (reader, draft) => reader.readLink(() => readRemoteHost(reader, draft)),
  ),
  single(
    honoured(
      'EXTTRAILSOURCE',
      ['pump'],
      'folder/prefix',
      'The trail to read. It makes an EXTRACT a pump.',
      readInput,
    ),
  ),
  single(honoured('EXTTRAIL EXTFILE', ['replicat'], 'folder/prefix', 'The trail to read.', readInput)),
];
