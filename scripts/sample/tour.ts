import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, relative } from 'node:path';
import { loadManagerConfig } from '../../src/params/manager.js';
import { answersOk } from '../services/server-kind.js';
import { waitFor } from '../services/wait.js';
import { type Execute, trade } from './shop.js';

export const CLI = join(import.meta.dirname, '../../dist/cli/main.js');

export interface Tour {
  readonly home: string;
  readonly execute: Execute;
  readonly replicat: string;
  /** A command that shows what reaches the target. */
  readonly watchCommand: string;
}

/** Runs the manager of a home beside the sample shop, until Ctrl-C. */
export async function runTour({ home, execute, replicat, watchCommand }: Tour): Promise<void> {
  const url = `http://127.0.0.1:${loadManagerConfig(home).config.port}`;
  const manager = spawn(process.execPath, [CLI, 'manager', '--home', home], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const ended = new AbortController();
  const exit = once(manager, 'exit').finally(() => ended.abort());
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => manager.kill('SIGTERM'));

  await waitFor('the manager', () => ended.signal.aborted || answersOk(`${url}/healthz`));
  if (!ended.signal.aborted) {
    const curl = `curl -u admin:$(cat ${relative('.', join(home, 'dircrd/token'))}) -H 'Accept: text/plain'`;
    console.log(`Trailgate is replicating a sample shop. In another terminal, in this folder, try:

  ${curl} ${url}/v1/info
  ${curl} ${url}/v1/groups/${replicat}/stats
  ${curl} -X POST ${url}/v1/groups/${replicat}/stop
  ${curl} ${url}/v1/groups/${replicat}/lag
  ${curl} -X POST ${url}/v1/groups/${replicat}/start
  curl ${url}/metrics
  ${watchCommand}

The dashboard is at ${url}/ and takes the same token. Ctrl-C stops it.`);
  }
  await trade(execute, ended.signal).finally(() => manager.kill('SIGTERM'));
  [process.exitCode] = await exit;
}
