// Finds the extract and the pumps that feed a replicat.
import { parseOneOffPosition } from '../load/one-off-position.js';
import type {
  DatabaseLogin,
  ExtractConfig,
  GroupConfig,
  PumpConfig,
  ReplicatConfig,
} from '../params/config.js';
import { parseGroup } from '../params/group.js';
import { readParameterFile } from '../params/home.js';
import { followLinks } from '../system/follow-links.js';
import type { Upstream } from '../verify/protocol.js';
import type { Installation } from './installation.js';
import { lookUpGroup } from './operation.js';
import { Refusal } from './reply.js';

/** What the user says of the groups in other homes. */
export interface RemoteUpstream {
  login?: DatabaseLogin;
  /** Their parameter files, the extract's first. */
  readonly files: string[];
  /** They pass on every row unchanged. */
  isPassthru?: boolean;
}

type Feeder = ExtractConfig | PumpConfig;

/** The one nearest the source comes first. */
function localFeeders(installation: Installation, replicat: ReplicatConfig): Feeder[] {
  const groups = installation.groups();
  const feeders: Feeder[] = [];
  for (let reader: GroupConfig = replicat; reader.kind !== 'extract' && feeders.length < groups.length; ) {
    const trail = followLinks(reader.inputTrail);
    const writer = groups.find((group) => {
      const { outputTrail } = group.info();
      return outputTrail !== undefined && followLinks(outputTrail) === trail;
    });
    if (!writer) break;
    reader = writer.configInUse();
    feeders.unshift(reader as Feeder);
  }
  return feeders;
}

function remoteFeeders(home: string, files: readonly string[]): Feeder[] {
  const configs = files.map(
    (file) => parseGroup(readParameterFile(file), { home, file, isCopy: true }).config,
  );
  if (configs.every(({ kind }, at) => kind === (at === 0 ? 'extract' : 'pump'))) return configs as Feeder[];
  throw new Refusal(
    400,
    'UPSTREAM_INVALID',
    'The files are not those of an extract and its pumps.',
    "Name the extract's first.",
  );
}

/** A replicat that runs once may still read the trail of an extract that goes on. */
function readsOneOffLoad(
  installation: Installation,
  { name, isOneOff }: ReplicatConfig,
): boolean | undefined {
  const group = lookUpGroup(installation, name);
  const position = group?.info().checkpoint?.sourcePosition;
  return position ? parseOneOffPosition(position) !== undefined : isOneOff;
}

export function findUpstream(
  installation: Installation,
  replicat: ReplicatConfig,
  remote: RemoteUpstream,
  sessionLogin?: DatabaseLogin,
): Upstream {
  const local = localFeeders(installation, replicat);
  if (local[0]?.kind === 'extract' && (remote.files.length > 0 || remote.isPassthru)) {
    const message = `The extract of ${replicat.name} is ${local[0].name}, in this home.`;
    throw new Refusal(400, 'UPSTREAM_INVALID', message, 'Leave out UPSTREAM and PASSTHRU.');
  }
  const feeders = [...remoteFeeders(installation.home, remote.files), ...local];
  const extract = feeders[0]?.kind === 'extract' ? feeders[0] : undefined;
  const login = remote.login ?? extract?.source.login ?? sessionLogin;
  if (!login) {
    throw new Refusal(
      409,
      'LOGIN_NEEDED',
      `No extract of this home feeds ${replicat.name}, so its source is not known.`,
      "Give the source's login with SOURCEDB (--source), or the extract's parameter file with UPSTREAM (--upstream).",
    );
  }
  const isOneOff = extract ? extract.isOneOff : readsOneOffLoad(installation, replicat);
  return {
    login,
    capture: isOneOff ? 'none' : extract?.source.polls ? 'polling' : 'log',
    selections: feeders.map(({ tables }) => tables),
    isAssumed: !extract && !remote.isPassthru,
    groups: local.filter(({ isOneOff }) => !isOneOff).map(({ name }) => name),
  };
}
