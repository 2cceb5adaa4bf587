import { isDeepStrictEqual } from 'node:util';
import type { ChangeWriter } from '../../change/change-writer.js';
import { Fault } from '../../change/fault.js';
import { quoteTable } from '../../change/quoting.js';
import { qualifiedName, type Table, type TableName } from '../../change/table.js';
import type { PollRule, TableRule } from '../../params/config.js';
import { hasWildcard } from '../../params/name-pattern.js';
import type { SourceRequest } from '../source.js';
import { type Dialect, firstRow, type Reading } from './dialect.js';
import { type Plan, planPolling } from './plan.js';
import type { Batches, Scan } from './scan.js';
import type { StateStore } from './state-store.js';

export interface PollingContext {
  readonly request: SourceRequest;
  readonly dialect: Dialect;
  readonly store: StateStore;
}

/** A table, view or query, and when it was last polled. */
export class PolledTable {
  readonly rule: PollRule;
  /** When its latest whole poll began. */
  polledAtMs = 0;
  readonly #context: PollingContext;
  readonly #name: TableName;
  readonly #isView: boolean;
  readonly #isWildcardMatch: boolean;
  readonly #from: string;
  readonly #prefix: string;
  /** A table that a wildcard matched and that lacks the columns has no plan. */
  #current: { readonly reading: Reading; readonly plan?: Plan } | undefined;

  constructor(
    context: PollingContext,
    { schema, name }: TableName,
    { poll, source }: TableRule,
    isView: boolean,
  ) {
    this.rule = poll as PollRule;
    this.#context = context;
    this.#name = { schema, name };
    this.#isView = isView;
    this.#isWildcardMatch = hasWildcard(source.name);
    // The line break ends a comment at the end of the query.
    this.#from = this.rule.query
      ? `(${this.rule.query}\n) AS polled`
      : quoteTable(context.dialect.engine, this.#name);
    this.#prefix = JSON.stringify([schema, name]);
  }

  get table(): Table | undefined {
    return this.#current?.plan && this.#current.reading.table;
  }

  /** Reads the definition anew, and checks that it can be polled. */
  async prepare(): Promise<void> {
    const { dialect, store, request } = this.#context;
    const reading = await dialect.describe(
      this.#name,
      this.#from,
      this.#isView || this.rule.query !== undefined,
    );
    if (!isDeepStrictEqual(reading?.table, this.#current?.reading.table)) {
      this.#current = reading && { reading, plan: this.#plan(reading.table) };
    }
    const plan = this.#current?.plan;
    if (!plan) return;
    const name = qualifiedName(this.#name);
    const basis = store.get(`${this.#prefix}basis`) ?? plan.basis;
    if (basis !== plan.basis) {
      throw new Fault(
        'POLLING_BASIS_CHANGED',
        `${name} has been polled by "${basis}", and cannot go on by "${plan.basis}".`,
        `Change it back, or start afresh with ALTER EXTRACT ${request.group}, BEGIN SNAPSHOT.`,
      );
    }
    store.set(`${this.#prefix}basis`, basis);
    if (!plan.nullableCursor || this.rule.allowNulls) return;
    if (
      (await firstRow(dialect, `SELECT 1 FROM ${this.#from} WHERE ${plan.nullableCursor} IS NULL LIMIT 1`))
        .length === 0
    )
      return;
    throw new Fault(
      'POLLING_NULL',
      `A row of ${name} has no value for "${basis}", so polling would never see it.`,
      'Give it one. Or accept that such rows are left out, with ALLOWNULLS or validate.non.null=false.',
    );
  }

  async skipExisting(): Promise<void> {
    const output = { emit: () => false, drain: () => [], commit: () => [] };
    await this.#current?.plan?.strategy.skipExisting(this.#scan(output));
  }

  /** `asOfMs` is the moment that the source as a whole has reached. */
  async *poll(writer: ChangeWriter, asOfMs: number): Batches {
    const startedMs = Date.now();
    await this.prepare();
    const { store } = this.#context;
    const { reading, plan } = this.#current ?? {};
    if (reading && plan) {
      const begin = (): void => writer.begin(Date.now() * 1000, store.position);
      const scan = this.#scan({
        emit(row) {
          reading.write(writer, row);
          return writer.full;
        },
        drain: () => writer.drain(store.position),
        *commit() {
          // The store first: it can go back to the trail's position, but not forward to it.
          store.commit();
          writer.commit(asOfMs);
          yield* writer.drain(store.position);
          begin();
        },
      });
      begin();
      yield* plan.strategy.poll(scan);
    }
    this.polledAtMs = startedMs;
  }

  #scan(output: Pick<Scan, 'emit' | 'drain' | 'commit'>): Scan {
    const { dialect, store } = this.#context;
    const reading = this.#current?.reading as Reading;
    return { dialect, store, rule: this.rule, reading, from: this.#from, prefix: this.#prefix, ...output };
  }

  #plan(table: Table): Plan | undefined {
    const { dialect, store, request } = this.#context;
    try {
      return planPolling(dialect, table, this.rule, request.config.begin);
    } catch (error) {
      const wasPolled = store.get(`${this.#prefix}basis`) !== undefined;
      if (!(error instanceof Fault) || !this.#isWildcardMatch || wasPolled) throw error;
      request.report('WARNING', `${error.message} It is not polled.`);
      return undefined;
    }
  }
}
