/** What a backlog looks like. Each differs from `orders` in one way. */
export interface Shape {
  /** The usual size of its backlog. */
  rows: number;
  tableCount: number;
  maxTransactionRows: number;
  /** Beyond the ten of every table. */
  extraColumns: number;
  /** Notes are made of these. */
  words: string[];
  /** Notes have between half this many words and this many, if it is given. */
  noteWords?: number;
}

const ORDERS: Shape = {
  rows: 2_000_000,
  tableCount: 1,
  maxTransactionRows: 100,
  extraColumns: 0,
  words: 'please leave the parcel at our "side" door before noon or call reception gift wrap'.split(' '),
};

export const SHAPES = {
  orders: ORDERS,
  'single-row': { ...ORDERS, rows: 500_000, maxTransactionRows: 1 },
  '200-columns': { ...ORDERS, rows: 200_000, extraColumns: 190 },
  '1-mb-values': { ...ORDERS, rows: 1000, maxTransactionRows: 4, noteWords: 250_000 },
  'non-ascii': {
    ...ORDERS,
    rows: 1_000_000,
    words: '荷物は 玄関に 置いて ください оставьте посылку «у двери» παρακαλώ الطرد कृपया 택배 📦 🎁'.split(
      ' ',
    ),
    noteWords: 30,
  },
  '2000-tables': { ...ORDERS, rows: 1_000_000, tableCount: 2000 },
} satisfies Record<string, Shape>;

export type ShapeName = keyof typeof SHAPES;
