import { basename, extname } from 'node:path';
import { Fault } from '../change/fault.js';
import type {
  DatabaseLogin,
  FilePlace,
  GroupConfig,
  GroupOverrides,
  NamePattern,
  ReplicatConfig,
  SourceConfig,
  TablePattern,
  TableSelection,
  TrailOutput,
} from './config.js';
import { GroupDraft, LOGIN_SCHEMA } from './group-draft.js';
import { MAX_PARAMETER_BYTES, resolveTrail, taskTrail } from './home.js';
import { finishLogin } from './login.js';
import { literalName } from './name-pattern.js';
import { ParameterReader, type ReadOptions } from './parameter-reader.js';
import { GROUP_STATEMENTS, PARAMETERS } from './table/all.js';
import { readStatements } from './table/dispatch.js';
import { checkPolling } from './table/polling.js';
import { finishTopics } from './table/topics.js';
import { DEFAULT_TRAIL_FILE_BYTES } from './table/trails.js';

export interface GroupOptions extends ReadOptions {
  readonly file: string;
  /** The name that the file has to give its group, if one is expected. */
  readonly name?: string;
  readonly overrides?: GroupOverrides;
}

export interface ParsedGroup {
  readonly config: GroupConfig;
  readonly notes: string[];
}

export interface GroupOutline {
  /** Absent when the file defines no group, as with those of the manager and of defgen. */
  readonly kind?: GroupConfig['kind'];
  readonly inputTrail?: string;
  readonly readsTopics?: true;
  /** A local trail only: a remote one is not this home's. */
  readonly outputTrail?: string;
  readonly isOneOff?: true;
}

const TRAIL_STATEMENTS = ['EXTTRAIL', 'EXTFILE', 'EXTTRAILSOURCE'];
const ONE_OFF_STATEMENTS = ['SOURCEISTABLE', 'RMTTASK', 'SPECIALRUN', 'END RUNTIME'];

function expandIfPossible(text: string, options: ReadOptions): ParameterReader {
  try {
    return ParameterReader.expanding(text, options);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return new ParameterReader(text, options);
  }
}

/** The first word of each line, with the trail that it names. It passes over whatever is wrong. */
function skim(text: string, { home, file, onInclude }: GroupOptions): Map<string, string | undefined> {
  const readable = Buffer.from(text)
    .toString('utf8', 0, MAX_PARAMETER_BYTES - 4)
    .replaceAll('\0', '');
  const reader = expandIfPossible(readable, { home, file, onInclude, offline: true });
  const found = new Map<string, string | undefined>();
  for (; reader.nextStatement(); reader.skipLine()) {
    const name = reader.peek();
    if (!name) continue;
    found.set(name, found.get(name));
    if (reader.accept('END') && reader.accept('RUNTIME')) found.set('END RUNTIME', undefined);
    try {
      if (reader.accept(...TRAIL_STATEMENTS)) found.set(name, resolveTrail(home, reader.trail()));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
  }
  return found;
}

/** What a file says of its group's kind and trails, even if it has errors. */
export function outlineGroup(text: string, options: GroupOptions): GroupOutline {
  const found = skim(text, options);
  const outline = outlineOf(found, options.overrides);
  const isOneOff = options.overrides?.isOneOff ?? ONE_OFF_STATEMENTS.some((name) => found.has(name));
  if (!outline.kind || !isOneOff) return outline;
  if (outline.kind !== 'replicat' || outline.inputTrail) return { ...outline, isOneOff };
  return { ...outline, isOneOff, inputTrail: resolveTrail(options.home, taskTrail(nameOfFile(options))) };
}

function nameOfFile({ name, file }: GroupOptions): string {
  return (name ?? basename(file, extname(file))).toUpperCase();
}

function outlineOf(found: Map<string, string | undefined>, overrides: GroupOverrides = {}): GroupOutline {
  const trail = found.get('EXTTRAIL') ?? found.get('EXTFILE');
  const first = (...names: string[]): string | undefined =>
    [...found.keys()].find((name) => names.includes(name));
  // The file of a one-off load need not name its group.
  const statement = first('EXTRACT', 'REPLICAT') ?? first('SOURCEISTABLE', 'SPECIALRUN');
  if (!statement) return {};
  if (statement === 'REPLICAT' && found.has('SOURCETOPIC')) return { kind: 'replicat', readsTopics: true };
  if (statement === 'REPLICAT' || statement === 'SPECIALRUN')
    return { kind: 'replicat', inputTrail: overrides.inputTrail ?? trail };
  const inputTrail = overrides.inputTrail ?? found.get('EXTTRAILSOURCE');
  if (inputTrail || found.has('EXTTRAILSOURCE')) return { kind: 'pump', inputTrail, outputTrail: trail };
  return { kind: 'extract', outputTrail: trail };
}

function kindOf(text: string, options: GroupOptions): GroupConfig['kind'] {
  const found = skim(text, options);
  const has = (...names: string[]): boolean => names.some((name) => found.has(name));
  const { kind = has('MAP', 'TARGETDB') ? 'replicat' : 'extract' } = outlineOf(found, options.overrides);
  // GoldenGate's pump files do not name their input: ADD EXTRACT does.
  const awaitsInput =
    has('PASSTHRU') || !has('SOURCEDB', 'USERID', 'USERIDALIAS', 'DBOPTIONS', 'BEGIN', 'POLL', 'CONNECTOR');
  const loads = options.overrides?.isOneOff ?? has('SOURCEISTABLE', 'RMTTASK');
  return kind === 'extract' && awaitsInput && !loads ? 'pump' : kind;
}

export function incomplete(reader: ParameterReader, at: FilePlace, message: string, remedy: string): Fault {
  return reader.faultAt(at, { code: 'PARAMETER_MISSING', message, remedy });
}

function outputOf(
  reader: ParameterReader,
  draft: GroupDraft,
  at: FilePlace,
  overrides: GroupOverrides,
): TrailOutput {
  const { output, remote } = draft;
  if (reader.isPartial) return { path: '', maxFileBytes: DEFAULT_TRAIL_FILE_BYTES };
  if (remote && !output?.remote)
    throw incomplete(reader, remote.at, 'RMTHOST has no RMTTRAIL.', 'Add RMTTRAIL ./dirdat/bb.');
  if (!output) throw incomplete(reader, at, 'The group has no trail to write.', 'Add EXTTRAIL ./dirdat/aa.');
  if (output.remote && !remote)
    throw incomplete(
      reader,
      output.at,
      'The remote trail has no RMTHOST.',
      'Add RMTHOST host, MGRPORT port.',
    );
  const task = draft.remoteTask && { task: draft.remoteTask };
  const maxFileBytes = overrides.maxFileBytes ?? output.maxFileBytes ?? DEFAULT_TRAIL_FILE_BYTES;
  return { path: output.path, maxFileBytes, ...(remote && { remote: { ...remote.host, ...task } }) };
}

function inputOf(
  reader: ParameterReader,
  draft: GroupDraft,
  at: FilePlace,
  name: string,
  overrides: GroupOverrides,
): string {
  const awaitedTask = draft.isOneOff ? resolveTrail(reader.home, taskTrail(name)) : undefined;
  const trail = overrides.inputTrail ?? draft.inputTrail ?? awaitedTask;
  if (!trail) {
    const [statement, option] =
      draft.kind === 'pump' ? ['EXTRACT', 'EXTTRAILSOURCE'] : ['REPLICAT', 'EXTTRAIL'];
    const message = `${name} has ${draft.kind === 'pump' ? 'neither SOURCEDB nor a' : 'no'} trail to read.`;
    const remedy = `Add ${option} ./dirdat/aa to the file, or run ADD ${statement} ${name}, ${option} ./dirdat/aa.`;
    reader.lacks({ code: 'PARAMETER_MISSING', message, remedy }, at);
  } else if (draft.inputTrail && draft.inputTrail !== trail) {
    reader.note(`The group reads ${trail}, as ADD or ALTER has set, not the trail in this file.`, at);
  }
  if (draft.output && !draft.output.remote && draft.output.path === trail) {
    const fault = {
      code: 'SYNTAX',
      message: 'The pump would write the trail that it reads.',
      remedy: 'Change one prefix.',
    };
    throw reader.faultAt(draft.output.at, fault);
  }
  return trail ?? '';
}

export function loginSchema(login: DatabaseLogin): NamePattern | undefined {
  const text = login.engine === 'mysql' ? login.database : login.engine === 'postgres' ? 'public' : 'main';
  return text === undefined ? undefined : literalName(text, false);
}

export function captureOf(
  reader: ParameterReader,
  draft: GroupDraft,
  at: FilePlace,
  overrides: GroupOverrides,
): { source: SourceConfig; tables: TableSelection } {
  const login = finishLogin(reader, { at, ...draft.login });
  const qualified = (pattern: TablePattern, place = at): TablePattern => {
    const schema = pattern.schema === LOGIN_SCHEMA ? loginSchema(login) : pattern.schema;
    if (schema) return { ...pattern, schema };
    throw incomplete(
      reader,
      place,
      `The table ${pattern.name.text} has no schema.`,
      'Write schema.table, or name a database in SOURCEDB.',
    );
  };
  const { loadRowsPerSecond } = draft;
  const polls = draft.rules.some((rule) => rule.poll);
  const begin = overrides.begin ?? draft.begin?.value ?? { kind: 'snapshot' };
  if (polls) checkPolling(reader, draft.rules, begin);
  return {
    source: {
      login,
      begin,
      ...(polls && { polls }),
      ...(loadRowsPerSecond && { loadRowsPerSecond }),
      unloggedCascades: draft.unloggedCascades.map((pattern) => qualified(pattern)),
    },
    tables: {
      rules: draft.rules.map((rule) => ({ ...rule, source: qualified(rule.source, rule.at) })),
      excludes: draft.excludes.map((pattern) => qualified(pattern)),
    },
  };
}

function targetOf(
  reader: ParameterReader,
  draft: GroupDraft,
  at: FilePlace,
  { checkpointTable }: GroupOverrides,
): Pick<ReplicatConfig, 'database' | 'apply'> {
  const { login, propertiesFile } = draft;
  const apply = { ...draft.apply, ...(checkpointTable && { checkpointTable }) };
  const settings = Object.keys(apply).length > 0 ? { apply } : {};
  if (propertiesFile) {
    if (login.at) reader.note("The login has no effect. A handler's login is in its properties.", login.at);
    const takesMessages = draft.topics?.discardsBadMessages;
    for (const { name, at } of draft.databaseParameters)
      if (name !== 'DISCARDFILE' || !takesMessages)
        reader.note(`${name} has no effect, unless the handler is jdbc.`, at);
  } else if (login.address) {
    return { ...settings, database: finishLogin(reader, login, 'TARGETDB') };
  } else if (login.at) {
    const message = 'Without TARGETDB this is an Oracle login.';
    reader.lacks({ code: 'TARGET_UNKNOWN', message, remedy: 'Name the target with TARGETDB.' }, login.at);
  } else if (!reader.isPartial) {
    const remedy = 'Add TARGETDB with a database URL, or TARGETDB LIBFILE libggjava.so SET property=FILE.';
    throw incomplete(reader, at, `${draft.name?.text} has no TARGETDB.`, remedy);
  }
  return settings;
}

function configOf(reader: ParameterReader, draft: GroupDraft, options: GroupOptions): GroupConfig {
  const { kind, rules, excludes, reportCount, propertiesFile = '', groupTransOps } = draft;
  if (draft.ddlRefusal && !propertiesFile) throw draft.ddlRefusal;
  const onDestructiveDdl = draft.onDestructiveDdl ?? draft.impliedByDdl;
  const { file, overrides = {} } = options;
  draft.isOneOff ||= overrides.isOneOff === true && kind !== 'pump';
  if (draft.isOneOff) {
    draft.name ??= { text: nameOfFile(options), at: { file, line: 1 } };
    if (draft.begin) reader.note('BEGIN has no effect. A one-off load reads no log.', draft.begin.at);
  }
  if (!draft.name)
    throw incomplete(
      reader,
      { file, line: 1 },
      'The file names no group.',
      'Start it with EXTRACT name or REPLICAT name.',
    );
  const { text: name, at } = draft.name;
  if (options.name !== undefined && options.name.toUpperCase() !== name) {
    const message = `The file of ${options.name.toUpperCase()} names the group ${name}.`;
    throw reader.faultAt(at, {
      code: 'GROUP_NAME',
      message,
      remedy: 'Give the file and the group the same name.',
    });
  }
  if (rules.length === 0 && !reader.isPartial) {
    const example = kind === 'replicat' ? 'MAP schema.*, TARGET schema.*;' : 'TABLE schema.*;';
    throw incomplete(reader, at, `${name} selects no table.`, `Add ${example}`);
  }
  const base = {
    name,
    tables: { rules, excludes, ...(draft.standIns && { standIns: draft.standIns }) },
    environment: reader.variables,
    ...(reportCount && { reportCount }),
    ...(draft.isOneOff && { isOneOff: true as const }),
  };
  if (kind === 'extract') {
    return {
      kind,
      ...base,
      ...captureOf(reader, draft, at, overrides),
      output: outputOf(reader, draft, at, overrides),
    };
  }
  const topics = finishTopics(reader, draft);
  const inputTrail = topics ? '' : inputOf(reader, draft, at, name, overrides);
  if (kind === 'pump') return { kind, ...base, inputTrail, output: outputOf(reader, draft, at, overrides) };
  return {
    kind,
    ...base,
    inputTrail,
    ...targetOf(reader, draft, at, overrides),
    propertiesFile,
    ...(draft.workerFile && { workerFile: draft.workerFile }),
    ...(groupTransOps && { groupTransOps }),
    ...(topics && { topics }),
    ...(draft.allowsSplitTables && { allowsSplitTables: true as const }),
    ...(onDestructiveDdl && { onDestructiveDdl }),
  };
}

/** Offline, the configuration may hold stand-ins for what was missing, so it is not fit to run. */
export function parseGroup(text: string, options: GroupOptions): ParsedGroup {
  const reader = ParameterReader.expanding(text, options);
  const draft = new GroupDraft(kindOf(text, options));
  readStatements(reader, GROUP_STATEMENTS, PARAMETERS, draft.kind, draft);
  for (const { name, at } of draft.idleSwitches) {
    reader.note(`${name} has no effect. It applies to the statements below it, and there are none.`, at);
  }
  return { config: configOf(reader, draft, options), notes: reader.notes };
}
