import { setFlagsFromString } from 'node:v8';

export async function manager(home: string): Promise<void> {
  // Workers inherit this, so nothing that they or their libraries create is open to other users.
  process.umask(process.umask(0o027) | 0o027);
  const stopRequested = new Promise<string>((resolve) => {
    // Not `once`: npm and systemd can deliver a signal twice, and the second must not cut the stop short.
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, resolve);
  });
  // Loading libraries would grow the young generation for good, by megabytes that the manager never needs again.
  setFlagsFromString('--semi-space-growth-factor=1');
  const { runManager } = await import('../manager/daemon.js');
  await runManager(home, stopRequested);
  // A command that was cut short may still be waiting for a database.
  process.exit(0);
}
