import { type OperationCounts, totalOperations } from '../src/change/counts.js';
import { type Daemon, startDaemon } from '../test/support/daemon.js';
import { type Operation, type Row, TABLE, tablesOf } from './backlog.js';
import type { Contestant, ContestantSetup } from './contestant.js';

const OPERATIONS: Record<string, Operation> = { I: 'insert', U: 'update', D: 'delete' };

function lines(properties: Record<string, string> = {}, prefix = ''): string {
  return Object.entries(properties)
    .map(([key, value]) => `${prefix}${key}=${value}\n`)
    .join('');
}

/** An extract and a Kafka replicat with default settings but, like Debezium here, without TLS. */
export class Trailgate implements Contestant {
  readonly topics: string[];
  readonly committedRows?: () => Promise<number>;
  readonly #groups: { extract: string; replicat: string };
  readonly #files: Record<string, string>;
  readonly #isSnapshot: boolean;
  #daemon!: Daemon;

  /** `clauses` go at the end of the replicat's MAP statement. */
  constructor(
    { source, broker, run, compression, isSnapshot, handler, producer }: ContestantSetup,
    tables = `${TABLE}*`,
    clauses = '',
  ) {
    const table = `${source.schema}.${tables}`;
    this.#isSnapshot = isSnapshot;
    const [extract, replicat] = [`ebench${run}`, `rbench${run}`];
    this.topics = tablesOf(source.shape).map((name) => `${source.schema}.${name}`);
    this.#groups = { extract, replicat };
    if (handler?.format === 'trailgate') {
      this.committedRows = async () => {
        const { body } = await this.#daemon.api<{ total: OperationCounts }>(
          'GET',
          `/v1/groups/${replicat}/stats`,
        );
        return totalOperations(body.total);
      };
    }
    this.#files = {
      [`params/${extract}.prm`]: `EXTRACT ${extract}
SOURCEDB ${source.url}?sslmode=disable
BEGIN ${isSnapshot ? 'SNAPSHOT' : 'NOW'}
EXTTRAIL ./dirdat/aa
TABLE ${table};
`,
      [`params/${replicat}.prm`]: `REPLICAT ${replicat}
EXTTRAIL ./dirdat/aa
TARGETDB LIBFILE libggjava.so SET property=params/target.props
MAP ${table}, TARGET ${source.schema}.*${clauses};
`,
      'params/target.props': `gg.handlerlist=kafka
gg.handler.kafka.type=kafka
gg.handler.kafka.KafkaProducerConfigFile=producer.properties
gg.handler.kafka.mode=op
${lines(handler, 'gg.handler.kafka.')}`,
      'params/producer.properties': `bootstrap.servers=${broker}\nacks=all\ncompression.type=${compression}\n${lines(producer)}`,
    };
  }

  /** From `markPosition` on. */
  get daemon(): Daemon {
    return this.#daemon;
  }

  get replicat(): string {
    return this.#groups.replicat;
  }

  /** Gives the replicat these properties in place of the Kafka handler's. */
  withHandler(properties: string): this {
    this.#files['params/target.props'] = properties;
    return this;
  }

  async markPosition(): Promise<void> {
    this.#daemon = await startDaemon(this.#files);
    if (!this.#isSnapshot) {
      await this.#daemon.start(this.#groups.extract);
      await this.#daemon.stopGroup(this.#groups.extract);
    }
    await this.#daemon.stop();
  }

  async standBy(): Promise<void> {
    await this.#daemon.restart();
    await this.#daemon.start(this.#groups.replicat);
  }

  async release(): Promise<void> {
    await this.#daemon.start(this.#groups.extract);
  }

  async processes(): Promise<Record<string, number>> {
    const pids: Record<string, number> = { manager: this.#daemon.pid };
    for (const [role, group] of Object.entries(this.#groups)) {
      const { status, pid, error } = await this.#daemon.info(group);
      if (status === 'ABENDED') throw new Error(`The ${role} abended: ${JSON.stringify(error)}`);
      if (pid) pids[role] = pid;
    }
    return pids;
  }

  async hasLoaded(): Promise<boolean> {
    await this.processes();
    return (await this.#daemon.info(this.#groups.extract)).load?.state === 'done';
  }

  decode(message: string): { operation: Operation; row: Row } {
    const { op_type, before, after } = JSON.parse(message);
    return { operation: OPERATIONS[op_type], row: after ?? before };
  }

  async remove(): Promise<void> {
    // A clean stop, so that a profiler in the workers gets to write its file.
    await this.#daemon.stop();
    await this.#daemon.remove();
  }
}
