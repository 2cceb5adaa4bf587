import { selectionOf, selects } from '../mapping/selection.js';
import type { DatabaseLogin, TablePattern } from '../params/config.js';
import { loginSchema } from '../params/group.js';
import { LOGIN_SCHEMA } from '../params/group-draft.js';
import { parseLogin } from '../params/login.js';
import { describePattern, matchesTable, spellTable } from '../params/name-pattern.js';
import { ANY_NAME, readName, readTablePattern } from '../params/names.js';
import type { ParameterReader } from '../params/parameter-reader.js';
import { loadSourceDriver } from '../sources/registry.js';
import { openDatabase } from '../targets/sql/database.js';
import { CHECKPOINT_TABLE_COMMANDS } from './checkpoint-table-commands.js';
import { type Action, type Command, readGroups, refusal } from './command.js';
import type { Installation } from './installation.js';
import { usableConfigs } from './load-readers.js';
import { Refusal, say } from './reply.js';

function loginOfExtracts(installation: Installation, pattern: TablePattern): DatabaseLogin {
  const logins = usableConfigs(installation)
    .filter((config) => config.kind === 'extract')
    .filter(
      ({ tables }) =>
        selects(tables, spellTable(pattern)) ||
        tables.rules.some((rule) => matchesTable(pattern, spellTable(rule.source))),
    )
    .map(({ source }) => source.login);
  if (new Set(logins.map((login) => JSON.stringify(login))).size === 1) return logins[0];
  const who =
    logins.length === 0
      ? 'No extract with valid parameters selects'
      : 'Extracts with different logins select';
  throw new Refusal(409, 'LOGIN_NEEDED', `${who} ${describePattern(pattern)}.`, 'Give DBLOGIN first.');
}

/** A lone table name is in the database of DBLOGIN. */
function qualified(pattern: TablePattern, login: DatabaseLogin | undefined): TablePattern {
  if (pattern.schema !== LOGIN_SCHEMA) return pattern;
  const schema = (login && loginSchema(login)) ?? (pattern.name.text === '*' ? ANY_NAME : undefined);
  if (schema) return { ...pattern, schema };
  const remedy = 'Write schema.table, or give a DBLOGIN that names a database.';
  throw new Refusal(409, 'LOGIN_NEEDED', `The table ${pattern.name.text} has no schema.`, remedy);
}

function parseDbLogin(reader: ParameterReader): Action {
  const login = parseLogin(reader);
  return async (session) => {
    // Preparing no table connects, and changes nothing. But on MySQL it needs grants that a target's user lacks.
    if (login.engine === 'mysql') await (await openDatabase(login)).close();
    else await (await loadSourceDriver(login.engine)).addTrandata(login, { rules: [], excludes: [] });
    session.login = login;
    return say('Successfully logged into database.');
  };
}

function parseTrandata(reader: ParameterReader, verb: 'ADD' | 'INFO', pattern: TablePattern): Action {
  // Whole rows are always logged.
  while (reader.accept('ALLCOLS', 'SCHEDULINGCOLS', 'NOSCHEDULINGCOLS', 'NOKEY', 'PREPARECSN', 'COLS')) {
    reader.match(/\([^)]*\)|(?:NO)?WAIT\b|LOCK\b|NONE\b/iy);
  }
  return async (session) => {
    const source = qualified(pattern, session.login);
    const login = session.login ?? loginOfExtracts(session.installation, source);
    const driver = await loadSourceDriver(login.engine);
    const handle = verb === 'ADD' ? driver.addTrandata : driver.infoTrandata;
    if (!handle)
      throw refusal(`For ${login.engine}, INFO TRANDATA`, 'ADD TRANDATA says how each table stands.');
    const lines = await handle(login, selectionOf(source));
    if (lines.length > 0) return say(...lines);
    throw new Refusal(
      404,
      'TABLE_UNKNOWN',
      `No table matches ${describePattern(source)}.`,
      'Check the name.',
    );
  };
}

function trandataCommands(verb: 'ADD' | 'INFO', summary: string): Command[] {
  // INFO too acts with a stored login, so it is not for read-only tokens.
  const shared = { summary, access: 'changes', usesLogin: true } as const;
  return [
    {
      ...shared,
      words: `${verb} TRANDATA`,
      syntax: '[schema.]table',
      parse: (reader) =>
        parseTrandata(
          reader,
          verb,
          readTablePattern(reader, LOGIN_SCHEMA, () => {}),
        ),
    },
    {
      ...shared,
      words: `${verb} SCHEMATRANDATA`,
      syntax: 'schema',
      parse: (reader) => {
        const first = readName(reader, 'a schema');
        const schema = reader.symbol('.') ? readName(reader, 'a schema') : first;
        return parseTrandata(reader, verb, { schema, name: ANY_NAME });
      },
    },
  ];
}

/** Scripts register a group before they add it, so it need not exist. */
function registration(words: string, answer: string): Command {
  const parse = (reader: ParameterReader): Action => {
    readGroups(reader);
    reader.skipStatement();
    return () => say(answer);
  };
  return { words, syntax: 'EXTRACT group', summary: answer, access: 'reads', parse };
}

export const DATABASE_COMMANDS: readonly Command[] = [
  {
    words: 'DBLOGIN',
    syntax: 'SOURCEDB|TARGETDB database [, USERID user, PASSWORD password | USERIDALIAS alias]',
    summary: 'Gives the login for the commands that follow.',
    access: 'takesSecret',
    parse: parseDbLogin,
  },
  ...CHECKPOINT_TABLE_COMMANDS,
  ...trandataCommands('ADD', 'Makes tables fit for capture.'),
  ...trandataCommands('INFO', 'Says whether tables are fit for capture.'),
  registration('REGISTER', 'Not needed: an extract makes what it needs on its source when it begins.'),
  registration('UNREGISTER', 'Not needed: DELETE EXTRACT drops what an extract owns on its source.'),
];
