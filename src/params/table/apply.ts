// The parameters that say how a replicat applies changes to a database, and what it does when one fails.
import { resolve } from 'node:path';
import type { TableName } from '../../change/table.js';
import type { Conflicts, ErrorRule } from '../config.js';
import type { GroupDraft, Mutable, RuleDraft } from '../group-draft.js';
import { isOneTable, spellTable } from '../name-pattern.js';
import { readTablePattern } from '../names.js';
import type { ParameterReader } from '../parameter-reader.js';
import { honoured, type Parameter, type Read, type Scope, single } from './parameter.js';

export const DEFAULT_CHECKPOINT_TABLE: TableName = { schema: 'trailgate', name: 'checkpoints' };
const MEGABYTE = 1024 * 1024;

export function readCheckpointTable(reader: ParameterReader): TableName {
  const pattern = readTablePattern(
    reader,
    { text: DEFAULT_CHECKPOINT_TABLE.schema, quoted: false },
    () => {},
  );
  if (!isOneTable(pattern))
    throw reader.fault('The name of a checkpoint table has a wildcard.', 'Write schema.table.');
  return spellTable(pattern);
}

function readErrorRule(reader: ParameterReader, conflicts: Mutable<Conflicts>): void {
  if (reader.accept('RESET')) {
    delete conflicts.errors;
    return;
  }
  const parenthesized = reader.symbol('(');
  const error = reader.accept('DEFAULT', 'DEFAULT2') ?? reader.match(/-?\d[\dA-Z]*|[A-Z]{1,2}\d[\dA-Z]+/iy);
  if (!error) throw reader.missing('DEFAULT, an error number or an SQLSTATE');
  const response = reader.expect(
    ...(['ABEND', 'DISCARD', 'IGNORE', 'EXCEPTION'] as const),
    ...(['RETRYOP', 'TRANSABORT', 'TRANSDISCARD', 'TRANSEXCEPTION'] as const),
  );
  if (response === 'TRANSDISCARD' || response === 'TRANSEXCEPTION') {
    throw reader.fault(
      `REPERROR is refused with ${response}. A response covers one change.`,
      'Use DISCARD or EXCEPTION. Or let the group stop, and use START with SKIPTRANSACTION.',
      'PARAMETER_REFUSED',
    );
  }
  const retries = response === 'RETRYOP' || response === 'TRANSABORT';
  if (retries) reader.note(`${response} counts as ABEND. Deadlocks and lock timeouts are always retried.`);
  while (retries && reader.accept('MAXRETRIES', 'DELAYSECS', 'DELAYCSECS')) reader.integer('A retry option');
  if (parenthesized && !reader.symbol(')')) throw reader.unexpected([')']);
  const rule: ErrorRule = { error: error.toUpperCase(), response: retries ? 'ABEND' : response };
  conflicts.errors = [...(conflicts.errors ?? []), rule];
}

function readDiscardFile(reader: ParameterReader, draft: GroupDraft): void {
  const discards = { file: resolve(reader.home, reader.value('a file')) };
  const limit = (maxBytes: number): unknown => Object.assign(discards, { maxBytes });
  reader.options({
    APPEND: () => {},
    PURGE: () => reader.note('PURGE has no effect. Discarded changes are kept until you move the file.'),
    MEGABYTES: () => limit(reader.integer('MEGABYTES', 1, MEGABYTE) * MEGABYTE),
    MAXBYTES: () => limit(reader.integer('MAXBYTES', 1)),
  });
  draft.apply.discards = discards;
}

/** Other targets get a note for it. */
function forDatabases(
  names: string,
  scope: Scope,
  syntax: string,
  meaning: string,
  read: Read<GroupDraft>,
): Parameter<GroupDraft> {
  return honoured(names, [scope], syntax, meaning, (reader, draft, name) => {
    draft.databaseParameters.push({ name, at: reader.place });
    read(reader, draft, name);
  });
}

function conflictSwitch(
  name: string,
  field: Exclude<keyof Conflicts, 'errors'>,
  meaning: string,
): Parameter<GroupDraft> {
  const described = `${meaning}, for the MAP statements below it.`;
  return forDatabases(`${name} NO${name}`, 'replicat', '', described, (reader, draft, written) => {
    if (written === name) draft.conflicts[field] = true;
    else delete draft.conflicts[field];
    draft.idleSwitches.push({ name: written, at: reader.place });
  });
}

const COLLISIONS = 'Inserts overwrite, updates of missing rows insert, and deletes of missing rows pass';
const RESPONSES = '(DEFAULT | error, ABEND | DISCARD | IGNORE | EXCEPTION)';

export const APPLY: readonly Parameter<GroupDraft>[] = [
  conflictSwitch('HANDLECOLLISIONS', 'handleCollisions', COLLISIONS),
  conflictSwitch('INSERTMISSINGUPDATES', 'insertMissingUpdates', 'An update of a missing row inserts it'),
  conflictSwitch('OVERRIDEDUPS', 'overrideDuplicates', 'An insert overwrites a row with its key'),
  forDatabases(
    'REPERROR',
    'replicat',
    `${RESPONSES} | RESET`,
    'What happens to a change that the database refuses, for the MAP statements below it; see [Databases](databases.md#errors-and-conflicts).',
    (reader, draft, name) => {
      readErrorRule(reader, draft.conflicts);
      draft.idleSwitches.push({ name, at: reader.place });
    },
  ),
  single(
    forDatabases(
      'DISCARDFILE',
      'replicat',
      'file [, MEGABYTES n]',
      'Where discarded changes go. By default `dirrpt/GROUP.dsc`, up to 1024 MB.',
      readDiscardFile,
    ),
  ),
  single(
    forDatabases(
      'CHECKPOINTTABLE',
      'replicat',
      'schema.table',
      'The table that holds the position. By default `trailgate.checkpoints`.',
      (reader, draft) => {
        draft.apply.checkpointTable = readCheckpointTable(reader);
      },
    ),
  ),
  forDatabases(
    'APPENDLOADS',
    'replicat',
    '',
    'Lets a first load add its rows to a table that has rows and no key. By default that stops the group.',
    (_, draft) => {
      draft.apply.appendsLoads = true;
    },
  ),
  forDatabases(
    'BATCHSQL NOBATCHSQL',
    'replicat',
    '',
    'Applies changes in sets (the default), or one by one in source order. The options of `BATCHSQL` have no effect.',
    (reader, draft, name) => {
      draft.apply.inSourceOrder = name !== 'BATCHSQL';
      reader.skipStatement();
    },
  ),
];

export const TRIGGER_OPTION = forDatabases(
  'SUPPRESSTRIGGERS NOSUPPRESSTRIGGERS',
  'DBOPTIONS',
  '',
  "A replicat keeps the target's triggers from firing (the default), or lets them fire.",
  (_, draft, name) => {
    draft.apply.firesTriggers = name !== 'SUPPRESSTRIGGERS';
  },
);

function conflictClause(
  names: string,
  syntax: string,
  meaning: string,
  read: Read<Mutable<Conflicts>>,
): Parameter<RuleDraft> {
  return honoured(names, ['MAP'], syntax, meaning, (reader, rule, name) => {
    rule.group.databaseParameters.push({ name, at: reader.place });
    rule.conflicts = { ...rule.conflicts };
    read(reader, rule.conflicts, name);
  });
}

export const CONFLICT_CLAUSES: readonly Parameter<RuleDraft>[] = [
  conflictClause('REPERROR', RESPONSES, 'What happens to a change that the database refuses.', readErrorRule),
  conflictClause('HANDLECOLLISIONS NOHANDLECOLLISIONS', '', `${COLLISIONS}.`, (_, conflicts, name) => {
    conflicts.handleCollisions = name === 'HANDLECOLLISIONS';
  }),
];
