import { type ChildProcess, fork } from 'node:child_process';
import type { Job, ManagerMessage } from './protocol.js';

/** Starts a worker on `job`. It exits when this process does. Its standard error is piped. */
export function spawnWorker(job: Job): ChildProcess {
  const { kind, name, environment } = job.config;
  const child = fork(new URL('./main.js', import.meta.url), [kind, name], {
    cwd: job.home,
    env: { ...process.env, ...environment },
    // Rows are bytes, so the heap stays small, and a small young generation keeps the process small.
    // But with a small old one, the socket's buffers would set off a full collection every few megabytes.
    execArgv: ['--max-semi-space-size=4', '--initial-old-space-size=64'],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  // Out of file handles, the child has no channel, and its error must not end this process.
  child.on('error', () => {}).send({ type: 'start', job } satisfies ManagerMessage);
  return child;
}
