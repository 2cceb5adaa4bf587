import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangeWriter } from '../../change/change-writer.js';
import { Fault } from '../../change/fault.js';
import type { Table, TableName } from '../../change/table.js';
import { rulesFor, unmatchedRules } from '../../mapping/selection.js';
import type { TableRule } from '../../params/config.js';
import { describePattern, hasWildcard, spellName } from '../../params/name-pattern.js';
import type { Source } from '../source.js';
import { PolledTable, type PollingContext } from './polled-table.js';
import type { Batches } from './scan.js';

const LIST_GAP_MS = 5000;
const HEARTBEAT_MS = 1000;

export class PollingSource implements Source {
  startPosition = '';
  readonly #context: PollingContext;
  #polled = new Map<string, PolledTable>();
  #listedAtMs = 0;
  #openedAtMs = Date.now();

  constructor(context: PollingContext) {
    this.#context = context;
  }

  get tables(): Table[] {
    return [...this.#polled.values()].flatMap(({ table }) => table ?? []);
  }

  async start(): Promise<void> {
    const { request, store } = this.#context;
    const isFirst = request.position === undefined;
    const names = await this.#list();
    for (const { source } of unmatchedRules(request.tables, names)) {
      const message = `No table that the login can read matches ${describePattern(source)}.`;
      if (isFirst && !hasWildcard(source.name))
        throw new Fault('POLLING_NO_TABLE', message, 'Correct the name, or grant SELECT on it.');
      request.report('WARNING', message);
    }
    for (const table of this.#polled.values()) {
      await table.prepare();
      if (isFirst && request.config.begin.kind === 'now') await table.skipExisting();
    }
    store.commit();
    this.startPosition = store.position;
  }

  async *read(writer: ChangeWriter): Batches {
    const { request, store } = this.#context;
    while (!request.signal.aborted) {
      if (Math.abs(Date.now() - this.#listedAtMs) >= LIST_GAP_MS) await this.#list();
      const asOfMs = this.#asOfMs();
      for (const table of this.#polled.values()) {
        if (waitMsFor(table) <= 0) yield* table.poll(writer, asOfMs);
      }
      writer.caughtUp(this.#asOfMs());
      yield* writer.drain(store.position);
      const waitMs = [...this.#polled.values()].reduce(
        (least, table) => Math.min(least, waitMsFor(table)),
        HEARTBEAT_MS,
      );
      await sleep(Math.max(0, waitMs), undefined, { signal: request.signal });
    }
  }

  acknowledge(position: string): void {
    this.#context.store.acknowledge(position);
  }

  async close(): Promise<void> {
    this.#context.dialect.close();
    this.#context.store.close();
  }

  #asOfMs(): number {
    return [...this.#polled.values()].reduce(
      (least, table) => Math.min(least, table.polledAtMs || this.#openedAtMs),
      Date.now(),
    );
  }

  /** Finds the tables to poll. Returns the names of all that there are. */
  async #list(): Promise<TableName[]> {
    const { request, dialect } = this.#context;
    const found = new Map<string, PolledTable>();
    const add = (name: TableName, rule: TableRule, isView: boolean): void => {
      const key = JSON.stringify([name.schema, name.name]);
      if (!found.has(key))
        found.set(key, this.#polled.get(key) ?? new PolledTable(this.#context, name, rule, isView));
    };
    const queries = request.tables.rules
      .filter(({ poll }) => poll?.query)
      .map((rule) => ({ rule, schema: spellName(rule.source.schema), name: spellName(rule.source.name) }));
    for (const query of queries) add(query, query.rule, false);
    const relations = await dialect.relations();
    for (const relation of relations) {
      const rule = rulesFor(request.tables, relation).find(
        ({ poll, source }) => !poll?.query && (!relation.isView || poll?.views || !hasWildcard(source.name)),
      );
      if (rule) add(relation, rule, relation.isView);
    }
    this.#polled = found;
    this.#listedAtMs = Date.now();
    return [...queries, ...relations];
  }
}

function waitMsFor({ polledAtMs, rule }: PolledTable): number {
  // A bulk read keeps its own time in the store, and only has to be asked often enough.
  const gapMs = rule.mode === 'bulk' ? Math.min(rule.intervalMs, HEARTBEAT_MS) : rule.intervalMs;
  return gapMs - Math.abs(Date.now() - polledAtMs);
}
