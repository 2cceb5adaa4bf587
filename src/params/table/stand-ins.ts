import type { StandIns } from '../config.js';
import type { GroupDraft } from '../group-draft.js';
import { honoured, type Parameter, single } from './parameter.js';

const FOR_NUL = { KEEP: undefined, REMOVE: '', REPLACE: '\ufffd' };

/** Without any stand-in, rows are not looked at. */
function choose(draft: GroupDraft, choice: StandIns): void {
  const chosen = { ...draft.standIns, ...choice };
  draft.standIns = chosen.nullsZeroDates || chosen.forNul !== undefined ? chosen : undefined;
}

export const STAND_INS: readonly Parameter<GroupDraft>[] = [
  single(
    honoured(
      'ZERODATES',
      ['replicat'],
      'KEEP | NULL',
      'Delivers a date whose year, month or day is zero as it is (the default), or as NULL; see [Mapping](mapping.md#zero-dates-and-nul-characters).',
      (reader, draft) => {
        choose(draft, { nullsZeroDates: reader.expect('KEEP', 'NULL') === 'NULL' });
      },
    ),
  ),
  single(
    honoured(
      'NULCHARACTERS',
      ['replicat'],
      'KEEP | REMOVE | REPLACE',
      'Delivers the NUL characters in text (the default), removes them, or puts U+FFFD in their place.',
      (reader, draft) => {
        choose(draft, { forNul: FOR_NUL[reader.expect('KEEP', 'REMOVE', 'REPLACE')] });
      },
    ),
  ),
];
