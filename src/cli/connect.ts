import { existsSync, readFileSync } from 'node:fs';
import { join, parse, resolve } from 'node:path';
import { Fault } from '../change/fault.js';
import { parseGroup } from '../params/group.js';
import { parameterFile } from '../params/home.js';
import { quotedWord } from '../params/option-reader.js';
import { makeDirectory, replaceFile } from '../system/durable-files.js';
import { planConnect } from '../targets/kafka/connect-plan.js';
import { managerFile } from './init.js';
import { manager } from './manager.js';

/** An extract and a replicat that read the user's files where they are, at each start. */
function groupFiles(workerFile: string, connectorFile: string, home: string): [name: string, text: string][] {
  const base = parse(connectorFile)
    .name.toLowerCase()
    .replace(/[^a-z\d]/g, '_')
    .slice(0, 31);
  const trail = `EXTTRAIL ./dirdat/${base}_`;
  const extract = `EXTRACT e${base}\nCONNECTOR ${quotedWord(connectorFile)}\n${trail}\n`;
  const replicat = `REPLICAT r${base}\n${trail}\nCONNECTOR ${quotedWord(connectorFile)}, WORKER ${quotedWord(workerFile)}\nMAP *.*;\n`;
  parseGroup(extract, { home, file: `params/e${base}.prm` });
  planConnect(connectorFile, workerFile);
  return [
    [`e${base}`, extract],
    [`r${base}`, replicat],
  ];
}

/** Stands in for `connect-standalone WORKER CONNECTOR...`: defines the groups, then runs the manager. */
export async function connect(
  worker: string,
  connectors: readonly string[],
  options: { port?: string },
  home: string,
): Promise<void> {
  const files = connectors.flatMap((connector) => groupFiles(resolve(worker), resolve(connector), home));
  if (parameterFile(home, 'mgr'))
    console.log('mgr.prm is there already. Groups that its AUTOSTART does not cover need START.');
  else files.push(['mgr', `${managerFile(options).join('\n')}\n`]);
  await makeDirectory(join(home, 'params'));
  for (const [name, text] of files) {
    const file = parameterFile(home, name) ?? join(home, 'params', `${name}.prm`);
    if (!existsSync(file)) {
      await replaceFile(file, text);
      console.log(`Wrote ${file}`);
    } else if (!readFileSync(file, 'utf8').includes(/^CONNECTOR .*/m.exec(text)?.[0] as string)) {
      throw new Fault(
        'GROUP_EXISTS',
        `${file} is for other files.`,
        "Rename the connector's file, or use another --home.",
      );
    }
  }
  await manager(home);
}
