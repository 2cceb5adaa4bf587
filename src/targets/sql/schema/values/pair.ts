import type { Engine } from '../../../../change/quoting.js';
import type { Column } from '../../../../change/table.js';
import type { Capacity, SourceEngine } from '../capacity.js';
import type { CatalogColumn } from '../target-table.js';

/** A column of the trail and the target column that takes its values. */
export interface Pair {
  readonly source: Column;
  readonly sourceEngine: SourceEngine;
  readonly from: Capacity;
  readonly column: CatalogColumn;
  readonly engine: Engine;
  readonly to: Capacity;
  readonly isKey: boolean;
}
