import { DELETE, INSERT, type Operation, TRUNCATE } from '../../change/batch.js';
import type { Table } from '../../change/table.js';
import type { Properties } from '../../params/properties.js';
import { type RowOptions, readTrailer, rowFields } from '../fields.js';
import type { Field, FormatPlan, FormatSetting } from '../format.js';
import { Fragment } from '../fragment.js';
import { LaidOutFormat, type Piece, type Writer } from '../layout.js';
import { type MetaColumn, metaColumn, readMetaOptions } from '../meta-columns.js';
import { metaValue, type Syntax, spelled, stampAsText } from '../meta-text.js';
import { DelimitedCells } from './cells.js';
import {
  checkStandIns,
  DEFAULT_DIALECT,
  type Dialect,
  escaper,
  fieldWriter,
  readDelimiter,
  readDialect,
  specialBytes,
} from './dialect.js';

export interface DelimitedPlan extends FormatPlan {
  readonly dialect: Dialect;
}

interface DelimitedOptions extends RowOptions {
  readonly dialect: Dialect;
  readonly cells: DelimitedCells;
  readonly syntax: Syntax;
  /** Each column's name is a field before its value. */
  readonly withNames: boolean;
  readonly bothImages: boolean;
}

const USUAL_META = (['optype', 'objectname', 'timestamp', 'currenttimestamp', 'position'] as const).map(
  (keyword) => metaColumn(keyword),
);

/** Lists and maps are one field each, with backslash escapes of their own inside. */
function textSyntax(dialect: Dialect, pairDelimiter: string, valueDelimiter: string): Syntax {
  const text = fieldWriter(dialect);
  const inner = escaper(specialBytes([pairDelimiter, valueDelimiter], false));
  const enclosure = { open: '', separator: pairDelimiter, close: '', nest: text };
  const { fieldDelimiter, lineDelimiter, nullText, missingText, quoted } = dialect;
  const stampsArePlain = ![fieldDelimiter, lineDelimiter, nullText, missingText].some((text) =>
    /^[\d :.-]/.test(text),
  );
  return {
    text,
    optionalText: text,
    nullValue: nullText,
    list: { ...enclosure, entry: (name) => spelled(inner, name) },
    map: { ...enclosure, entry: (name) => `${spelled(inner, name)}${valueDelimiter}`, value: inner },
    stamp(stamp, isNumber) {
      if (!stampsArePlain) return [stampAsText(stamp, text)];
      return quoted && !isNumber ? ['"', stamp, '"'] : [stamp];
    },
  };
}

/** `leads` has what stands before each column's first field. */
function columnFields(
  table: Table,
  operation: Operation,
  leads: readonly string[],
  options: DelimitedOptions,
): Piece {
  const { dialect, cells, bothImages } = options;
  const { fieldDelimiter, nullText, missingText } = dialect;
  if (operation === TRUNCATE)
    return leads
      .map((lead) => lead + (bothImages ? missingText + fieldDelimiter + missingText : nullText))
      .join('');
  const kinds = cells.kindsOf(table.columns);
  const oneImage = (texts: readonly string[]): Writer => {
    const fragments = texts.map((text) => new Fragment(text));
    return (out, change) => {
      let cell = operation === DELETE ? change.beforeStart : change.afterStart;
      for (let column = 0; column < fragments.length; column++)
        cell = cells.append(out, fragments[column], change, kinds[column], cell);
    };
  };
  if (!bothImages) return oneImage(leads);
  // The image that an operation lacks is constant, and joins the text before the next field.
  if (operation === INSERT) return oneImage(leads.map((lead) => lead + missingText + fieldDelimiter));
  if (operation === DELETE)
    return oneImage(leads.map((lead, column) => (column > 0 ? fieldDelimiter + missingText + lead : lead)));
  const fragments = leads.map((lead) => new Fragment(lead));
  const delimiter = new Fragment(fieldDelimiter);
  return (out, change) => {
    let { beforeStart: before, afterStart: after } = change;
    for (let column = 0; column < fragments.length; column++) {
      before = cells.append(out, fragments[column], change, kinds[column], before);
      after = cells.append(out, delimiter, change, kinds[column], after);
    }
  };
}

function layOut(table: Table, operation: Operation, options: DelimitedOptions): Piece[] {
  const { dialect, syntax, metaColumns, trailer } = options;
  let fieldCount = 0;
  const delimiter = (): string => (fieldCount++ > 0 ? dialect.fieldDelimiter : '');
  const metaFields = (columns: readonly MetaColumn[]): Piece[] =>
    columns.flatMap((column) => [delimiter(), ...metaValue(column, table, operation, options, syntax)]);
  const head = metaFields(metaColumns);
  const leads = table.columns.map(
    ({ name }) => delimiter() + (options.withNames ? `${spelled(syntax.text, name)}${delimiter()}` : ''),
  );
  const lacksLastAfter = options.bothImages && operation === DELETE && leads.length > 0;
  return [
    ...head,
    columnFields(table, operation, leads, options),
    lacksLastAfter ? delimiter() + dialect.missingText : '',
    ...metaFields(trailer),
    dialect.lineDelimiter,
  ];
}

function plan(
  properties: Properties,
  setting: FormatSetting,
  defaults: Dialect,
  bothImages: boolean,
): DelimitedPlan {
  properties.refuse(['encoding'], 'UTF-8');
  const meta = readMetaOptions(properties, setting, USUAL_META);
  const dialect = readDialect(properties, defaults, setting.inFile);
  checkStandIns(properties, dialect);
  const options: DelimitedOptions = {
    ...meta,
    trailer: bothImages
      ? []
      : readTrailer(properties, meta, !setting.plainRows && defaults.missingText === defaults.nullText),
    ignoreCase: setting.inFile,
    dialect,
    cells: new DelimitedCells(dialect),
    syntax: textSyntax(
      dialect,
      readDelimiter(properties, 'keyValuePairDelimiter', ','),
      readDelimiter(properties, 'keyValueDelimiter', '='),
    ),
    withNames: properties.boolean('includeColumnNames') ?? false,
    bothImages,
  };
  const fieldsOf = (table: Table): Field[] =>
    rowFields(table.columns, options).map((field) =>
      field.type === 'list' || field.type === 'map' ? { ...field, type: 'text' } : field,
    );
  return {
    format: new LaidOutFormat((table, operation) => layOut(table, operation, options)),
    fileSuffix: '.txt',
    oneImage: !bothImages,
    unjoinable: dialect.lineDelimiter === '' ? 'lines have no delimiter.' : undefined,
    fieldsOf: bothImages || options.withNames ? undefined : fieldsOf,
    dialect,
  };
}

/** Where `defaults` spell missing like NULL, a last field lists the missing columns. */
export function planDelimited(
  options: Properties,
  setting: FormatSetting,
  defaults: Partial<Dialect> = {},
): DelimitedPlan {
  return plan(options, setting, { ...DEFAULT_DIALECT, ...defaults }, false);
}

export function planDelimitedOp(options: Properties, setting: FormatSetting): DelimitedPlan {
  return plan(options, setting, DEFAULT_DIALECT, true);
}
