import { DELETE, INSERT, type Operation, TRUNCATE } from '../../change/batch.js';
import type { Table } from '../../change/table.js';
import type { Properties } from '../../params/properties.js';
import { FieldNames } from '../fields.js';
import type { FormatPlan, FormatSetting } from '../format.js';
import { LaidOutFormat, type Piece } from '../layout.js';
import { type MetaKeyword, type MetaOptions, metaColumn, readMetaOptions } from '../meta-columns.js';
import { metaField, metaValue, type Syntax, spelled } from '../meta-text.js';
import { XmlElement } from './element.js';
import { appendXmlText } from './text.js';

const PROLOG = "<?xml version='1.0' encoding='UTF-8'?>";
const XML_NAME = /^(?!xml)[a-z_][\w.-]*$/i;
/** Where XML's names for the metadata differ from those of the other formats. */
const ATTRIBUTES: Partial<Record<MetaKeyword, string>> = { optype: 'type', timestamp: 'ts' };

const BEFORE = new XmlElement('before');
const AFTER = new XmlElement('after', '</col>');
const AFTER_OPENING = AFTER.opening('');
const DELETED = new XmlElement('before', "<after missing='true'/></col>");
const NAME = new XmlElement('Name');
const VALUE = new XmlElement('Value', '</token>');

const nameElement = (name: string): Buffer => spelled(NAME.appendValue.bind(NAME), name);

const SYNTAX: Syntax = {
  text: appendXmlText,
  optionalText: appendXmlText,
  nullValue: '',
  list: { open: '', separator: '', close: '', entry: nameElement },
  map: {
    open: '',
    separator: '',
    close: '',
    entry: (name) => `<token>${nameElement(name)}`,
    value: VALUE.appendValue.bind(VALUE),
  },
  stamp: (stamp) => [stamp],
};

function columnElements({ columns }: Table, operation: Operation): Piece {
  const first = operation === INSERT ? AFTER : operation === DELETE ? DELETED : BEFORE;
  const noBefore = operation === INSERT ? "<before missing='true'/>" : '';
  const openings = columns.map(({ name }, index) =>
    first.opening(`<col name='${spelled(appendXmlText, name)}' index='${index}'>${noBefore}`),
  );
  const isBinary = columns.map(({ type }) => type === 'binary');
  if (first !== BEFORE) {
    return (out, change) => {
      for (let column = 0, cell = change.beforeStart; column < openings.length; column++)
        cell = first.appendCell(out, openings[column], isBinary[column], change, cell);
    };
  }
  return (out, change) => {
    let { beforeStart: before, afterStart: after } = change;
    for (let column = 0; column < openings.length; column++) {
      before = BEFORE.appendCell(out, openings[column], isBinary[column], change, before);
      after = AFTER.appendCell(out, AFTER_OPENING, isBinary[column], change, after);
    }
  };
}

function layOut(table: Table, operation: Operation, options: MetaOptions): Piece[] {
  const attributes: Piece[] = [];
  const children: Piece[] = [];
  for (const column of options.metaColumns) {
    const { name, type } = metaField(column);
    const value = metaValue(column, table, operation, options, SYNTAX);
    if (type === 'list' || type === 'map') children.push(`<${name}>`, ...value, `</${name}>`);
    else attributes.push(` ${name}='`, ...value, "'");
  }
  return [
    '<operation',
    ...attributes,
    ` numCols='${operation === TRUNCATE ? 0 : table.columns.length}'>`,
    operation === TRUNCATE ? '' : columnElements(table, operation),
    ...children,
    '</operation>',
  ];
}

export function planXml(properties: Properties, setting: FormatSetting): FormatPlan {
  properties.refuse(['encoding'], 'UTF-8');
  const prolog = (properties.boolean('includeProlog') ?? true) ? PROLOG : '';
  const meta = readMetaOptions(properties, setting);
  const names = meta.metaColumns.map(({ keyword, field }) => {
    if (!XML_NAME.test(field))
      throw properties.fault(
        'metaColumnsTemplate',
        `has the field "${field}", which is no XML name.`,
        'Rename it, as in ${optype[name]}.',
      );
    return field === metaColumn(keyword).field ? (ATTRIBUTES[keyword] ?? field) : field;
  });
  const [, ...unique] = new FieldNames(false).take(['numCols', ...names]);
  const options = {
    ...meta,
    metaColumns: meta.metaColumns.map((column, index) => ({ ...column, field: unique[index] })),
  };
  const format = new LaidOutFormat((table, operation) => [
    prolog,
    ...layOut(table, operation, options),
    '\n',
  ]);
  return { format, fileSuffix: '.xml' };
}
