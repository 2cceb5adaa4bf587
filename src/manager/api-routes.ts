import type { FastifyInstance, FastifyRequest, FastifySchema, HTTPMethods } from 'fastify';
import { PERIODS, type Period } from '../checkpoints/statistics.js';
import { deleteGroup } from '../commands/deletion.js';
import type { GroupControl, Installation } from '../commands/installation.js';
import { loadTables, parseTableName } from '../commands/load-commands.js';
import { showLoad } from '../commands/load-info.js';
import {
  findGroup,
  killGroup,
  showAll,
  showGroup,
  showLag,
  showReport,
  startGroup,
  stopGroup,
} from '../commands/operation.js';
import { putGroup, saveParameters, showParameters } from '../commands/parameters.js';
import { Refusal, type Reply } from '../commands/reply.js';
import { change, type Session } from '../commands/session.js';
import { showStatistics } from '../commands/statistics.js';
import type { Caller, Tokens } from '../commands/tokens.js';
import {
  cutOverGroup,
  describeCommand,
  parseOptions,
  readCutoverOptions,
  readVerifyOptions,
  showVerification,
  stopVerification,
  verifyGroup,
} from '../commands/verify-commands.js';
import { describePattern } from '../params/name-pattern.js';
import type { EventLog } from './event-log.js';
import { refuseUnknownRoute, send } from './http-server.js';
import * as schemas from './schemas.js';

interface Call {
  readonly session: Session;
  readonly installation: Installation;
  /** The `{name}` of the path. */
  readonly name: string;
  readonly query: URLSearchParams;
  readonly body: string;
}

interface Route {
  readonly summary: string;
  readonly answers: object;
  readonly query?: Record<string, object>;
  /** The body is text, or JSON with the text in this field. */
  readonly bodyField?: string;
  /** The command that the audit line names. Only routes that change something have one. */
  readonly audit?: string;
  handle(call: Call): Reply | Promise<Reply>;
}

function onGroup(handler: (group: GroupControl) => Reply | Promise<Reply>): Route['handle'] {
  return ({ installation, name }) => handler(findGroup(installation, name));
}

function periodNamed(name: string): Period {
  const period = PERIODS.find((each) => each === name.toLowerCase());
  if (period) return period;
  throw new Refusal(400, 'REQUEST_INVALID', 'There is no such period.', `Use one of: ${PERIODS.join(', ')}.`);
}

const ROUTES: Record<string, Route> = {
  'GET /info': {
    summary: 'INFO ALL.',
    answers: schemas.ALL_INFO,
    handle: (call) => showAll(call.installation),
  },
  'GET /groups/:name/info': { summary: 'INFO.', answers: schemas.GROUP_INFO, handle: onGroup(showGroup) },
  'GET /groups/:name/lag': { summary: 'LAG.', answers: schemas.LAG, handle: onGroup(showLag) },
  'GET /groups/:name/stats': {
    summary: 'STATS.',
    answers: schemas.STATISTICS,
    query: {
      period: { type: 'array', items: { type: 'string', enum: PERIODS } },
      table: schemas.text('A name or pattern, such as `shop.order*`.'),
    },
    handle: ({ installation, name, query }) =>
      showStatistics(findGroup(installation, name), {
        periods: query.getAll('period').map(periodNamed),
        table: query.get('table') ?? undefined,
      }),
  },
  'GET /groups/:name/report': {
    summary: 'VIEW REPORT.',
    answers: schemas.REPORT,
    handle: ({ installation, name }) => showReport(installation, findGroup(installation, name)),
  },
  'POST /groups/:name/start': {
    summary: 'START. Answers once the group is working (200), is retrying (202) or has abended (422).',
    answers: schemas.GROUP_INFO,
    audit: 'START',
    handle: onGroup(startGroup),
  },
  'POST /groups/:name/stop': {
    summary: 'STOP. Answers once the worker has ended.',
    answers: schemas.GROUP_INFO,
    audit: 'STOP',
    handle: onGroup(stopGroup),
  },
  'POST /groups/:name/kill': {
    summary: 'KILL. The group stays down.',
    answers: schemas.GROUP_INFO,
    audit: 'KILL',
    handle: onGroup(killGroup),
  },
  'GET /groups/:name/load': { summary: 'VIEW LOAD.', answers: schemas.LOAD, handle: onGroup(showLoad) },
  'POST /groups/:name/load': {
    summary: 'LOAD. Reloads a table, or adds and loads it. Answers once the request is durable.',
    answers: schemas.LOAD_REQUEST,
    bodyField: 'table',
    handle: ({ session, installation, name, body }) => {
      const group = findGroup(installation, name);
      const pattern = parseTableName(body);
      const description = `LOAD ${group.name}, TABLE ${describePattern(pattern)}`;
      return change(session, description, () => loadTables(installation, group, pattern));
    },
  },
  'GET /groups/:name/verify': {
    summary: 'VIEW VERIFY. The running verification, or else the latest. Only an admin token gets the keys.',
    answers: schemas.VERIFICATION,
    handle: ({ session, installation, name }) => showVerification(findGroup(installation, name), session),
  },
  'POST /groups/:name/verify': {
    summary:
      "VERIFY. Starts it and answers at once (202). The body may hold the command's options, such as `REPAIR`.",
    answers: schemas.VERIFICATION,
    query: {
      repair: { type: 'boolean', description: 'The same as the option REPAIR.' },
      wait: { type: 'boolean', description: 'Answer at the end: 200 only if the target is equal.' },
    },
    bodyField: 'options',
    handle: ({ session, installation, name, query, body }) => {
      const group = findGroup(installation, name);
      const text = query.get('repair') === 'true' ? `REPAIR, ${body}` : body;
      return change(session, describeCommand(`VERIFY ${group.name}`, text), () => {
        const options = parseOptions(text, installation.home, readVerifyOptions);
        return verifyGroup(session, group, { ...options, waits: query.get('wait') === 'true' });
      });
    },
  },
  'DELETE /groups/:name/verify': {
    summary: 'STOP VERIFY.',
    answers: schemas.VERIFICATION,
    audit: 'STOP VERIFY',
    handle: ({ session, installation, name }) => stopVerification(findGroup(installation, name), session),
  },
  'POST /groups/:name/cutover': {
    summary:
      "CUTOVER. Answers when it is done. The body may hold the command's options, such as `TIMEOUT 60`.",
    answers: schemas.CUTOVER,
    bodyField: 'options',
    handle: ({ session, installation, name, body }) => {
      const group = findGroup(installation, name);
      return change(session, describeCommand(`CUTOVER ${group.name}`, body), () =>
        cutOverGroup(session, group, parseOptions(body, installation.home, readCutoverOptions)),
      );
    },
  },
  'PUT /groups/:name': {
    summary: 'ADD. Creates the group (201) from its parameters, or replaces them (200).',
    answers: schemas.GROUP_INFO,
    bodyField: 'params',
    audit: 'ADD',
    handle: ({ installation, name, body }) => putGroup(installation, name, body),
  },
  'DELETE /groups/:name': {
    summary: 'DELETE. The group must be stopped. Its trail files stay.',
    answers: schemas.MESSAGE,
    query: { force: { type: 'boolean', description: 'Delete an extract whose source cannot be reached.' } },
    audit: 'DELETE',
    handle: ({ installation, name, query }) =>
      deleteGroup(installation, findGroup(installation, name), { force: query.get('force') === 'true' }),
  },
  'GET /groups/:name/params': {
    summary: 'VIEW PARAMS of a group, or of `mgr`.',
    answers: schemas.PARAMETERS,
    handle: ({ installation, name }) => showParameters(installation, name),
  },
  'PUT /groups/:name/params': {
    summary: 'EDIT PARAMS. They are checked before they are saved, and apply from the next start.',
    answers: schemas.PARAMETERS,
    bodyField: 'params',
    audit: 'EDIT PARAMS',
    handle: ({ installation, name, body }) => saveParameters(installation, name, body),
  },
  'POST /commands': {
    summary: 'GGSCI commands, one on each line. The first that fails ends the request.',
    answers: schemas.COMMAND_RESULTS,
    bodyField: 'command',
    // On demand, because it brings in every command.
    handle: async ({ session, body }) =>
      (await import('../commands/interpreter.js')).runCommands(session, body),
  },
};

function schemaOf(path: string, { summary, answers, query, bodyField }: Route): FastifySchema {
  const field = bodyField && schemas.object({ [bodyField]: schemas.text('The same text.') });
  const content = { 'text/plain': { schema: { type: 'string' } }, 'application/json': { schema: field } };
  return {
    summary,
    security: [{ bearer: [] }, { basic: [] }],
    ...(path.includes(':name') && { params: schemas.object({ name: schemas.text('Case is ignored.') }) }),
    ...(query && { querystring: schemas.object({}, query) }),
    ...(field && { body: { content } }),
    response: { '2XX': answers, '4XX': schemas.FAILURE, '5XX': schemas.FAILURE },
  };
}

/** Neither commands nor parameters start as JSON does, so the content type need not be believed. */
function bodyText(body: unknown, field: string): string {
  const text = String(body ?? '');
  if (!/^\s*[{"]/.test(text)) return text;
  try {
    const parsed = JSON.parse(text);
    const value = typeof parsed === 'string' ? parsed : parsed[field];
    if (typeof value === 'string') return value;
  } catch {
    // The parser's message quotes the body, which may hold a password.
  }
  throw new Refusal(
    400,
    'BODY_INVALID',
    'The body is not understood.',
    `Send text, or {"${field}": "TEXT"}.`,
  );
}

export interface ApiContext {
  readonly installation: Installation;
  readonly tokens: Tokens;
  readonly events: EventLog;
}

/** Everything under /v1. */
export function addApiRoutes(app: FastifyInstance, { installation, tokens, events }: ApiContext): void {
  const serve = (route: Route, request: FastifyRequest): Reply | Promise<Reply> => {
    const caller = request.getDecorator<Caller>('caller');
    const audit = (text: string): void =>
      events.write('INFO', `Command by ${caller.name} from ${request.ip}: ${text}`);
    const session = { installation, tokens, caller, audit };
    const { name = '' } = request.params as { name?: string };
    const query = new URL(request.url, 'http://manager').searchParams;
    const handle = (): Reply | Promise<Reply> =>
      route.handle({
        session,
        installation,
        name,
        query,
        body: route.bodyField ? bodyText(request.body, route.bodyField) : '',
      });
    return route.audit ? change(session, `${route.audit} ${name.toUpperCase()}`, handle) : handle();
  };
  const plugin = async (api: FastifyInstance): Promise<void> => {
    api.decorateRequest('caller');
    // Before the body is read, so that a stranger costs nothing.
    api.addHook('onRequest', async (request) => {
      request.setDecorator('caller', tokens.authorize(request.headers.authorization, 'read'));
    });
    api.setNotFoundHandler(refuseUnknownRoute);
    for (const [key, route] of Object.entries(ROUTES)) {
      const [method, url] = key.split(' ') as [HTTPMethods, string];
      api.route({
        method,
        url,
        schema: schemaOf(url, route),
        handler: async (request, response) => send(response, await serve(route, request)),
      });
    }
  };
  app.register(plugin, { prefix: '/v1' });
}
