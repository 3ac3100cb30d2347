// HTTP calls to one opencode server, on a loopback port that the OS says is that process's own.
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import * as z from 'zod/mini';
import { messageOf } from '../../core/model/errors';
import type { Identity } from '../../core/model/identity';
import { attempt, readJson } from '../../system/files';
import { type Listener, listenersOf } from '../../system/listeners';
import { findProcess, reader } from '../../system/processes';
import type { SessionRef } from '../../core/model/hosted';
import { CALL_LIMIT, noAnswer, unknownAnswer } from '../host-calls';

/** `call` is a method and a path, such as `GET /session`. An answer with a status in `harmless` gives null. */
export type Api = <Result>(
  call: string,
  schema: z.ZodMiniType<Result>,
  ...harmless: number[]
) => Promise<Result | null>;

const serviceSchema = z.object({ pid: z.number(), password: z.optional(z.string()) });

/** Null if the server has gone, and no new service has taken its place. */
export async function openApi({ server, where }: SessionRef): Promise<Api | null> {
  const service = where.service ? readJson(where.service, serviceSchema) : null;
  const successor = service && reader.isOwn(service.pid) && reader.argv(service.pid).includes('--service');
  const live = findProcess(server) ?? (successor ? reader.get(service.pid) : null);
  if (!live) return null;
  const env = reader.environment(live.pid);
  const password =
    service?.pid === live.pid ? service.password : (env.OPENCODE_PASSWORD ?? env.OPENCODE_SERVER_PASSWORD);
  const user = (where.version === '1' && env.OPENCODE_SERVER_USERNAME) || 'opencode';
  const apis = (await listenersOf(live.pid)).map((listener) =>
    createApi(live, listener, password && `${user}:${password}`),
  );

  // A plugin or a sign-in may have opened a port too.
  let failure: unknown = new Error('its server does not listen on loopback');
  for (const api of apis) {
    try {
      await api(where.version === '1' ? 'GET /global/health' : 'GET /api/info', z.object({ version: z.string() }));
      return api;
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

function createApi(server: Identity, listener: Listener, auth: string | undefined): Api {
  return async (call, schema, ...harmless) => {
    // Once it has gone, its port may be anyone's.
    if (!findProcess(server)) throw new Error('its server ended while it was being asked');
    const { status, body } = await send(listener, call, auth);
    const name = call.replace(/\?.*/, '');
    if (harmless.includes(status)) return null;
    if (status === 401) throw new Error('its server wants a password that is not in its environment');
    if (status >= 300) throw new Error(`its server refused ${name} with status ${status}`);
    const result = schema.safeParse(attempt((): unknown => JSON.parse(body)));
    if (!result.success) throw unknownAnswer(name);
    return result.data;
  };
}

async function send(listener: Listener, call: string, auth: string | undefined) {
  const [method, path] = call.split(' ');
  const signal = AbortSignal.timeout(CALL_LIMIT);
  try {
    // An agent of its own knows no proxy, and `request` follows no redirect.
    const sent = request({ ...listener, method, path, auth, signal, agent: false }).end();
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    // From here on, the body's stream reports a failure too.
    sent.on('error', () => undefined);
    return { status: response.statusCode ?? 0, body: await text(response) };
  } catch (error) {
    throw signal.aborted ? noAnswer() : new Error(`its server could not be reached: ${messageOf(error)}`);
  }
}
