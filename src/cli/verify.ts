// `verify` and `cutover`. The manager does the work, so these only spell the command and follow it.
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../change/fault.js';
import { summarize } from '../commands/verify-layout.js';
import { quotedWord } from '../params/option-reader.js';
import type { Cutover } from '../verify/protocol.js';
import type { Verification } from '../verify/verdict.js';
import { runInHome } from './ggsci-manager.js';

const POLL_MS = 250;
/** Where progress goes to a file, and so cannot overwrite itself. */
const LOG_GAP_MS = 5000;
const EXIT_CODES = { equal: 0, different: 1, incomplete: 2, failed: 3, running: 3 };

export interface CutoverOptions {
  readonly source?: string;
  readonly upstream?: readonly string[];
  readonly passthru?: boolean;
  readonly timeout?: string;
  readonly json?: boolean;
}

export interface VerifyOptions extends CutoverOptions {
  readonly repair?: boolean;
  readonly table?: string;
  readonly maxKeys?: string;
}

function spell(
  start: string,
  own: readonly unknown[],
  { timeout, upstream = [], passthru, source }: CutoverOptions,
): string {
  const parts = [
    start,
    ...own,
    timeout && `TIMEOUT ${timeout}`,
    ...upstream.map((file) => `UPSTREAM ${quotedWord(resolve(file))}`),
    passthru && 'PASSTHRU',
    source && `SOURCEDB ${source}`,
  ];
  return parts.filter(Boolean).join(', ');
}

async function run<Data>(home: string, command: string): Promise<{ output: string; data: Data }> {
  // It takes the place of the arguments in the list of processes, where `--source` could show a password.
  process.title = 'trailgate';
  if (/[\r\n]/.test(command)) throw new Fault('SYNTAX', 'An argument holds a line break.', 'Remove it.');
  const { results = [], error } = await runInHome(home, command);
  if (error) throw new Fault(error.code, error.message, error.remedy);
  return results[0] as { output: string; data: Data };
}

function progressPrinter(): (line: string) => void {
  const { stderr } = process;
  let printedAtMs = performance.now();
  return (line) => {
    if (stderr.isTTY) {
      stderr.write(`\r\x1b[K${line.slice(0, stderr.columns - 1)}`);
    } else if (line && performance.now() - printedAtMs >= LOG_GAP_MS) {
      printedAtMs = performance.now();
      stderr.write(`${line}\n`);
    }
  };
}

/** Gives the exit status. Ctrl-C stops the verification too. */
export async function verify(group: string, options: VerifyOptions, home: string): Promise<number> {
  const { repair, table, maxKeys, json } = options;
  const own = ['NOWAIT', repair && 'REPAIR', table && `TABLE ${table}`, maxKeys && `MAXKEYS ${maxKeys}`];
  if (/[*?]/.test(group)) throw new Fault('SYNTAX', 'verify takes one group.', 'Name it without wildcards.');
  type Data = { verification?: Verification };
  let answer = await run<Data>(home, spell(`VERIFY REPLICAT ${group}`, own, options));
  let next = 'VIEW';
  process.once('SIGINT', () => {
    next = 'STOP';
  });
  const print = progressPrinter();
  while (answer.data.verification?.state === 'running') {
    print(summarize(answer.data.verification));
    await sleep(POLL_MS);
    answer = await run<Data>(home, `${next} VERIFY REPLICAT ${group}`);
  }
  print('');
  const { verification } = answer.data;
  if (!verification) throw new Fault('VERIFY_STOPPED', 'The manager was stopped meanwhile.', 'Verify again.');
  console.log(json ? JSON.stringify(answer.data) : answer.output);
  return EXIT_CODES[verification.state];
}

export async function cutover(group: string, options: CutoverOptions, home: string): Promise<void> {
  const { output, data } = await run<Cutover>(home, spell(`CUTOVER REPLICAT ${group}`, [], options));
  console.log(options.json ? JSON.stringify(data) : output);
}
