// The home's own folders, its disk, and who can read its secrets.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Severity } from '../change/report.js';
import type { GroupConfig } from '../params/config.js';
import { readParameterFile } from '../params/home.js';
import { maskFile } from '../params/secrets.js';
import { checkFreeSpace } from '../system/free-space.js';
import { checkFolder, shellWord } from '../system/writable.js';
import { filesIn, type Home } from './doctor-home.js';

const GROUP_AND_OTHERS = 0o066;
const OTHERS = 0o006;

export function holdsSecret(file: string): boolean {
  const statements = readParameterFile(file).replace(/^[^\S\n]*(?:--|#).*/gm, '');
  return maskFile(file, statements) !== statements;
}

function keyFileOf(config: GroupConfig | undefined): string | undefined {
  if (config?.kind !== 'extract' || config.source.login.engine === 'sqlite') return undefined;
  return config.source.login.tls.keyFile;
}

export async function checkHomeFiles({ path, findings, manager, groups }: Home): Promise<void> {
  for (const folder of ['dirchk', 'dirdat', 'dirpcs', 'dirrpt', 'dircrd'])
    await findings.check(() => checkFolder(join(path, folder)));
  await findings.check(() => checkFreeSpace(join(path, 'dirchk'), findings));

  const checkMode = (
    file: string,
    bits: number,
    severity: Severity,
    isSecret = (): boolean => true,
  ): unknown =>
    findings.check(() => {
      const mode = statSync(file).mode & 0o777;
      if ((mode & bits) === 0 || !isSecret()) return;
      findings.add(severity, {
        code: 'SECRET_EXPOSED',
        message: `${file} holds a secret, and its mode ${mode.toString(8)} lets other users at it.`,
        remedy: `Run: chmod 600 ${shellWord(file)}`,
      });
    }, 'WARNING');
  for (const file of (await findings.check(() => filesIn(path, 'dircrd'))) ?? [])
    await checkMode(file, GROUP_AND_OTHERS, 'ERROR');
  for (const file of [manager?.tls?.keyFile, ...groups.map(({ config }) => keyFileOf(config))])
    if (file) await checkMode(file, OTHERS, 'WARNING');
  const named = groups.flatMap(({ config }) =>
    config?.kind === 'replicat'
      ? [config.propertiesFile, config.workerFile, config.topics?.consumerFile]
      : [],
  );
  for (const file of [...filesIn(path, 'params', 'dirprm'), ...named]) {
    if (file && /\.(?:prm|props|properties|oby)$/i.test(file))
      await checkMode(file, OTHERS, 'WARNING', () => holdsSecret(file));
  }
}
