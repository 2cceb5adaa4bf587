// The process that verifies or cuts over, so that the manager is neither held up nor swollen by it.
import { toFault } from '../change/fault.js';
import { cutOver } from './cutover.js';
import { Pipeline } from './pipeline.js';
import type { Ask, Cutover, CutoverJob, ReplicatState, VerifierMessage, VerifyJob } from './protocol.js';
import { TargetDatabase } from './target-database.js';
import type { Findings } from './verdict.js';
import { verify } from './verify.js';

const PROGRESS_MS = 250;
/** Long findings are sent less often, so that they take a small share of this process's time and the manager's. */
const REST_FACTOR = 20;

const findings: Findings = { tables: [], notes: [] };

function send(message: VerifierMessage): void {
  process.send?.(message);
}

function sendProgress(): void {
  const startMs = performance.now();
  send({ type: 'findings', findings });
  setTimeout(sendProgress, Math.max(PROGRESS_MS, (performance.now() - startMs) * REST_FACTOR));
}

const ask: Ask = (request) =>
  new Promise<ReplicatState>((resolve) => {
    process.once('message', resolve);
    send({ type: 'request', request });
  });

async function work(job: VerifyJob | CutoverJob): Promise<Cutover | undefined> {
  const pipeline = new Pipeline(job, ask, (what) => {
    findings.waitingFor = what;
  });
  const target = await TargetDatabase.open(job);
  try {
    if (job.kind === 'cutover') return await cutOver(job, pipeline, target);
    await verify({ job, pipeline, target }, findings);
    return undefined;
  } finally {
    target.close();
  }
}

function end(outcome: Omit<Extract<VerifierMessage, { type: 'end' }>, 'type'>): void {
  send({ type: 'findings', findings });
  process.send?.({ type: 'end', ...outcome }, undefined, undefined, () => process.exit(0));
}

function fail(error: unknown): void {
  end({ fault: toFault(error).toJSON() });
}

process.once('message', (job: VerifyJob | CutoverJob) => {
  setTimeout(sendProgress, PROGRESS_MS);
  work(job).then((cutover) => end({ cutover }), fail);
});
process.on('uncaughtException', fail);
// A repair that is not committed is undone with its connection.
process.on('disconnect', () => process.exit(0));
