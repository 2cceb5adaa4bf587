import type { DestructiveDdl } from '../config.js';
import type { GroupDraft } from '../group-draft.js';
import type { ParameterReader } from '../parameter-reader.js';
import { GROUPS, honoured, noted, type Parameter, refused, single } from './parameter.js';

const OPERATIONS = ['CREATE', 'ALTER', 'DROP', 'TRUNCATE'];

interface Clause {
  readonly excludes: boolean;
  /** Those that it takes of a mapped table. */
  operations: readonly string[];
  /** It takes them only for some tables or statements. */
  isPartial: boolean;
}

function readClauses(reader: ParameterReader): Clause[] {
  const word = (): string => reader.word('an option').text.toUpperCase();
  const clauses: Clause[] = [];
  while (!reader.atEnd()) {
    const option = word();
    if (option.startsWith('EVENTACTIONS'))
      throw reader.fault('DDL is refused with EVENTACTIONS.', 'Remove that part.', 'PARAMETER_REFUSED');
    if (option === 'INCLUDE' || option === 'EXCLUDE' || clauses.length === 0)
      clauses.push({ excludes: option === 'EXCLUDE', operations: OPERATIONS, isPartial: false });
    const clause = clauses[clauses.length - 1];
    const value = /^(OPTYPE|OBJTYPE|OBJNAME|INSTR\w*)$/.test(option) ? word() : '';
    if (option === 'UNMAPPED' || option === 'OTHER' || (option === 'OBJTYPE' && value !== 'TABLE')) {
      clause.operations = [];
    } else if (option === 'OPTYPE' || (option === 'INSTR' && OPERATIONS.includes(value))) {
      clause.operations = clause.operations.filter((operation) => operation === value);
    } else if (!/^(INCLUDE|EXCLUDE|ALL|MAPPED|OBJTYPE)$/.test(option) && !/^\*(\.\*)?$/.test(value)) {
      clause.isPartial = true;
      if (value.includes('TRUNCATE')) clause.operations = ['TRUNCATE'];
    }
  }
  return clauses;
}

function readDdl(reader: ParameterReader, draft: GroupDraft): void {
  const clauses = readClauses(reader);
  const excluded = clauses.filter(({ excludes }) => excludes);
  if (excluded.some(({ operations }) => operations.join() === 'TRUNCATE')) {
    throw reader.fault(
      'DDL is refused when it excludes TRUNCATE.',
      'Remove that part. IGNORETRUNCATES leaves truncates out.',
      'PARAMETER_REFUSED',
    );
  }
  if (draft.kind !== 'replicat') {
    reader.note('DDL has no effect here. Changes of tables and columns always go into the trail.');
    return;
  }
  const covers = (operation: string): boolean =>
    !excluded.some(({ operations }) => operations.includes(operation)) &&
    (clauses.length === 0 ||
      clauses.some(({ operations, isPartial }) => !isPartial && operations.includes(operation)));
  draft.impliedByDdl = covers('DROP') ? 'apply' : 'keep';
  if (covers('CREATE') && covers('ALTER')) return;
  draft.ddlRefusal = reader.fault(
    'DDL is refused when it leaves out CREATE or ALTER for some tables. A database target follows those for all.',
    'Write DDL INCLUDE MAPPED, or remove the parameter.',
    'PARAMETER_REFUSED',
  );
}

function readPolicy(reader: ParameterReader, draft: GroupDraft): void {
  draft.onDestructiveDdl = reader.expect('ABEND', 'KEEP', 'APPLY').toLowerCase() as DestructiveDdl;
}

export const DDL: readonly Parameter<GroupDraft>[] = [
  single(
    honoured(
      'DESTRUCTIVEDDL',
      ['replicat'],
      'ABEND | KEEP | APPLY',
      'What a database target does when the source drops a column or table, or narrows a type. By default it stops.',
      readPolicy,
    ),
  ),
  honoured(
    'DDL',
    GROUPS,
    '[INCLUDE MAPPED] [EXCLUDE OPTYPE DROP]',
    'For a database target, `DESTRUCTIVEDDL APPLY`; with drops excluded, `KEEP`. Elsewhere it has no effect.',
    readDdl,
  ),
  noted('DDLOPTIONS', GROUPS, "DDL is made from the trail's table definitions, and is always in the report."),
  noted(
    'DDLERROR',
    GROUPS,
    'A change that the target already has is no error, and any other error stops the group.',
  ),
  refused('DDLSUBST', GROUPS, "The source's DDL statements are not passed on."),
];
