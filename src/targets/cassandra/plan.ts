import { auth, type ClientOptions, policies, types } from 'cassandra-driver';
import { chooseFrom, type Properties } from '../../params/properties.js';
import type { TargetPlan } from '../target.js';
import { readTlsStores } from '../tls-stores.js';
import { readPosition } from '../write-order.js';
import { CassandraTarget } from './cassandra-target.js';
import { CassandraPositions } from './positions.js';
import { CassandraSession } from './session.js';

const { consistencies } = types;
const LEVELS = {
  ONE: consistencies.one,
  TWO: consistencies.two,
  THREE: consistencies.three,
  QUORUM: consistencies.quorum,
  ALL: consistencies.all,
  LOCAL_ONE: consistencies.localOne,
  LOCAL_QUORUM: consistencies.localQuorum,
  EACH_QUORUM: consistencies.eachQuorum,
};
const DDL_KINDS = ['CREATE', 'ADD', 'DROP'];
/** More would outlive a collection of the worker's small young generation, which then costs more than they gain. */
const DEFAULT_REQUESTS = 320;
/** What the driver puts on one connection. */
const MAX_REQUESTS = 2000;
/** Each table needs two. With the driver's own 500, many tables would be prepared again for each write. */
const MAX_PREPARED_STATEMENTS = 20_000;

export interface CassandraSettings {
  /** A policy belongs to one client, so each gets its own options. */
  readonly client: () => ClientOptions;
  readonly serialConsistency: types.consistencies;
  readonly ddl: ReadonlySet<string>;
  readonly replicas: number | undefined;
  readonly positionKeyspace: string;
  readonly maxRequests: number;
}

function readDdl(handler: Properties): Set<string> {
  const kinds = (handler.text('ddlHandling') ?? 'CREATE,ADD').toUpperCase().split(/[\s,]+/);
  const unknown = kinds.find((kind) => kind !== '' && kind !== 'NONE' && !DDL_KINDS.includes(kind));
  if (unknown)
    throw handler.fault('ddlHandling', `cannot hold "${unknown}".`, chooseFrom(unknown, DDL_KINDS));
  return new Set(kinds);
}

function readClient(handler: Properties, datacenter: string | undefined): () => ClientOptions {
  const username = handler.text('password')
    ? handler.required('username', 'trailgate')
    : handler.text('username');
  const password = username && handler.required('password', '${env:CASSANDRA_PASSWORD}');
  const level = handler.choice('consistencyLevel', Object.keys(LEVELS) as (keyof typeof LEVELS)[]);
  const isTls = handler.boolean('withSSL');
  const options: ClientOptions = {
    contactPoints: (handler.text('contactPoints') ?? 'localhost').split(/[\s,]+/).filter(Boolean),
    protocolOptions: { port: handler.integer('port', 1, 65_535) ?? 9042 },
    queryOptions: { consistency: LEVELS[level ?? (datacenter ? 'LOCAL_QUORUM' : 'QUORUM')] },
    localDataCenter: datacenter,
    maxPrepared: MAX_PREPARED_STATEMENTS,
    authProvider: username ? new auth.PlainTextAuthProvider(username, password as string) : undefined,
    // The driver accepts any certificate unless it is told otherwise.
    sslOptions: isTls ? { ...readTlsStores(handler), rejectUnauthorized: true } : undefined,
  };
  if (datacenter) return () => options;
  const { TokenAwarePolicy, RoundRobinPolicy } = policies.loadBalancing;
  return () => ({ ...options, policies: { loadBalancing: new TokenAwarePolicy(new RoundRobinPolicy()) } });
}

export async function planCassandra(handler: Properties): Promise<TargetPlan> {
  handler.ignore(
    ['mode', 'cassandraMode'],
    'writes are ordered by their timestamps, and checked before each checkpoint.',
  );
  handler.ignore(
    ['compressedUpdates'],
    'the trail says which columns were not sent, and those are left alone.',
  );
  const datacenter = handler.text('datacenter');
  const settings: CassandraSettings = {
    client: readClient(handler, datacenter),
    serialConsistency: datacenter ? consistencies.localSerial : consistencies.serial,
    ddl: readDdl(handler),
    replicas: handler.integer('replicationFactor', 1, 99),
    positionKeyspace: handler.text('positionKeyspace')?.toLowerCase() ?? 'trailgate',
    maxRequests: handler.integer('maxConcurrentRequests', 1, MAX_REQUESTS) ?? DEFAULT_REQUESTS,
  };
  return {
    notes: [],
    open: async (request) => new CassandraTarget(settings, request),
    async inspect({ writerId, signal }) {
      const session = new CassandraSession(settings.client(), signal);
      const positions = new CassandraPositions(session, settings, writerId);
      try {
        return (await positions.exists()) ? { position: await readPosition(positions) } : {};
      } finally {
        await session.close();
      }
    },
  };
}
