// Commands that reach the files and programs of the console's host.
import { existsSync } from 'node:fs';
import { parameterFile, readParameterFile, resolvePath } from '../params/home.js';
import type { ParameterReader } from '../params/parameter-reader.js';
import { maskFile } from '../params/secrets.js';
import { VERSION } from '../system/version.js';
import { type Action, type Command, needless, refusal } from './command.js';
import { nameOfFile, newFile, showParameters } from './parameters.js';
import { Refusal, say } from './reply.js';
import type { Terminal } from './terminal.js';

const SHOWN_HISTORY = 10;

function local(words: string, syntax: string, summary: string, parseLocal: Command['parseLocal']): Command {
  const parse = (): never => {
    throw refusal(
      `Through REST, ${words.replace(/\|\S+/g, '')}`,
      'Give it in "trailgate ggsci" on the host.',
    );
  };
  return { words, syntax, summary, access: 'reads', parse, parseLocal };
}

function isPath(name: string): boolean {
  return /[./\\]|^globals$/i.test(name);
}

function readFileName(reader: ParameterReader): string {
  const { text } = reader.word('a group name');
  return isPath(text) ? text : nameOfFile(text);
}

function parseEdit(reader: ParameterReader): Action<Terminal> {
  const name = readFileName(reader);
  return (terminal) => {
    const { home } = terminal;
    return terminal.edit(
      isPath(name) ? resolvePath(home, name) : (parameterFile(home, name) ?? newFile(home, name)),
    );
  };
}

function parseLocalView(reader: ParameterReader): Action<Terminal> {
  const name = readFileName(reader);
  return ({ home }) => {
    if (!isPath(name)) return showParameters({ home }, name);
    const file = resolvePath(home, name);
    if (existsSync(file)) return say(maskFile(file, readParameterFile(file)));
    throw new Refusal(404, 'FILE_MISSING', `${file} does not exist.`, 'Give its path from the home folder.');
  };
}

function parseShell(reader: ParameterReader): Action<Terminal> {
  const command = reader.adjoining(/.*/y)?.trim();
  if (!command) throw reader.missing('a command');
  return (terminal) => terminal.shell(command);
}

function parseHistory(reader: ParameterReader): Action<Terminal> {
  const count = reader.atEnd() ? SHOWN_HISTORY : reader.integer('HISTORY', 1);
  return ({ history }) =>
    say('GGSCI Command History', '', ...history.map((line, index) => `${index + 1}: ${line}`).slice(-count));
}

function parseRepeat(reader: ParameterReader): Action<Terminal> {
  const wanted = reader.adjoining(/.*/y)?.trim().toLowerCase() ?? '';
  return (terminal) => {
    const { history } = terminal;
    const command = /^-?\d+$/.test(wanted)
      ? history.at(Number(wanted) - (wanted.startsWith('-') ? 0 : 1))
      : history.findLast((line) => line.toLowerCase().startsWith(wanted));
    if (command) return terminal.repeat(command);
    throw new Refusal(404, 'COMMAND_UNKNOWN', 'There is no such command to repeat.', 'HISTORY lists them.');
  };
}

export const TERMINAL_COMMANDS: readonly Command[] = [
  local('CREATE SUBDIRS', '', 'Makes the folders of a home.', () => (each) => each.createSubdirectories()),
  local('EDIT PARAMS|PARAM', 'group|MGR|path', 'Edits a file, and saves it if it is valid.', parseEdit),
  {
    words: 'VIEW PARAMS|PARAM',
    syntax: 'group|MGR',
    summary: 'Shows a parameter file, with its secrets masked.',
    access: 'reads',
    parse: (reader) => {
      const name = nameOfFile(reader.word('a group name').text);
      return ({ installation }) => showParameters(installation, name);
    },
    parseLocal: parseLocalView,
  },
  local('SET EDITOR', 'program', 'Chooses the editor, in place of $VISUAL or $EDITOR.', (reader) => {
    const editor = reader.word('a program').text;
    return (terminal) => {
      terminal.editor = editor;
      return say();
    };
  }),
  {
    ...local(
      'START MANAGER|MGR',
      '',
      'Starts the manager in the background.',
      () => (each) => each.startManager(),
    ),
    parse: () => () => say('MGR is already running.'),
  },
  local('STOP MANAGER|MGR', '[!]', 'Stops the manager, and its groups with it.', (reader) => {
    const isConfirmed = reader.symbol('!');
    return (terminal) => terminal.stopManager(isConfirmed);
  }),
  local('OBEY', 'file', 'Runs the commands in a file.', (reader) => {
    const file = resolvePath(reader.home, reader.localPath('a file'));
    return (terminal) => terminal.obey(file);
  }),
  needless('ALLOWNESTED|NOALLOWNESTED', 'OBEY files may always be nested.'),
  local('SHELL|SH', 'command', 'Runs a shell command in the home folder.', parseShell),
  local('HISTORY|H', '[n]', 'Lists the latest commands.', parseHistory),
  local('!', '[n|-n|text]', 'Repeats the last command, or one from the history.', parseRepeat),
  local('SHOW|VERSIONS', '', 'Shows the version and the home folder.', (reader) => {
    reader.accept('ALL');
    return ({ home }) =>
      say(`Trailgate ${VERSION} on Node.js ${process.version}`, `Current directory: ${home}`);
  }),
  local('EXIT|QUIT', '', 'Leaves the console.', () => (terminal) => terminal.exit()),
];
