// The parameter file names a group's trail, so these commands only check that name and set the file size.
import { resolveTrail } from '../params/home.js';
import { matchesName } from '../params/name-pattern.js';
import type { ParameterReader } from '../params/parameter-reader.js';
import { readMegabytes } from '../params/table/trails.js';
import { type Action, type Command, forEach, needless, readGroups } from './command.js';
import { layOutTrail, writtenTrail } from './details.js';
import { Refusal, say } from './reply.js';

function trailCommand(verb: 'ADD' | 'ALTER', noun: 'EXTTRAIL' | 'RMTTRAIL'): Command {
  const parse = (reader: ParameterReader): Action => {
    const trail = resolveTrail(reader.home, reader.trail(noun === 'RMTTRAIL'));
    const readSize = (): number | undefined => reader.accept('MEGABYTES') && readMegabytes(reader);
    const sizeBefore = readSize();
    reader.expect('EXTRACT', 'EXT');
    const selection = readGroups(reader, 'EXTRACT');
    const maxFileBytes = sizeBefore ?? readSize();
    return forEach(selection, (group) => {
      const { outputTrail = trail } = group.info();
      if (noun === 'EXTTRAIL' && outputTrail !== trail) {
        const message = `The parameters of ${group.name} name the trail ${outputTrail}.`;
        throw new Refusal(409, 'TRAIL_MISMATCH', message, 'Use the same trail in both places.');
      }
      if (maxFileBytes)
        group.register({ overrides: { ...group.record.registration.overrides, maxFileBytes } });
      return say(`${noun} ${verb === 'ADD' ? 'added' : 'altered'}.`);
    });
  };
  return {
    words: `${verb} ${noun}`,
    syntax: 'trail, EXTRACT group [, MEGABYTES n]',
    summary: 'Sets the size of the files of a trail.',
    access: 'changes',
    parse,
  };
}

function parseInfo(reader: ParameterReader, isRemoteOnly: boolean): Action {
  const written = reader.atEnd() ? '*' : reader.word('a trail').text;
  const pattern = { text: written === '*' ? written : resolveTrail(reader.home, written), quoted: true };
  return ({ installation }) => {
    const trails = installation.groups().flatMap((group) => {
      const trail = writtenTrail(group);
      if (isRemoteOnly && trail?.type !== 'RMTTRAIL') return [];
      const isWanted = trail && matchesName(pattern, resolveTrail(installation.home, trail.path));
      return isWanted ? [{ group: group.name, ...trail }] : [];
    });
    const text = trails.map((trail) => layOutTrail(trail.group, trail)).join('\n\n');
    return { json: { trails }, text: () => text || 'No group writes such a trail.' };
  };
}

function infoCommand(noun: 'EXTTRAIL' | 'RMTTRAIL'): Command {
  return {
    words: `INFO ${noun}`,
    syntax: '[trail]',
    summary: `Shows who writes a ${noun === 'RMTTRAIL' ? 'remote ' : ''}trail, and how far it has come.`,
    access: 'reads',
    parse: (reader) => parseInfo(reader, noun === 'RMTTRAIL'),
  };
}

export const TRAIL_COMMANDS: readonly Command[] = [
  trailCommand('ADD', 'EXTTRAIL'),
  trailCommand('ADD', 'RMTTRAIL'),
  trailCommand('ALTER', 'EXTTRAIL'),
  trailCommand('ALTER', 'RMTTRAIL'),
  infoCommand('EXTTRAIL'),
  infoCommand('RMTTRAIL'),
  needless(
    'DELETE EXTTRAIL|RMTTRAIL',
    'Only a parameter file ties a trail to its group. The trail files stay.',
  ),
];
