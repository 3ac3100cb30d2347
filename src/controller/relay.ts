// The relay's process: a proxy on loopback that tunnels the harness's HTTPS, never decrypts it, and can reset one
// connection. Whatever has inherited its address depends on it, so it outlives controllers, and the run if need be.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { Agent } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { RequestError, Server } from 'proxy-chain';
import { getProxyForUrl } from 'proxy-from-env';
import { type Meter, newMeter, noteDownload, noteUpload } from '../core/activity/exchange';
import type { Identity } from '../core/model/identity';
import { Connection } from '../protocol/connection';
import { answer, awaitTask } from '../protocol/helpers';
import { RELAY_USER, type RelayRequests, type RelayTask } from '../protocol/relay-messages';
import { attempt } from '../system/files';
import { findProcess, reader } from '../system/processes';

// The library knows its own refusals by their class's name, which the bundle shortens.
Object.defineProperty(RequestError, 'name', { value: 'RequestError' });

/** How long the controller that has started it has to connect. */
const CONNECTS_WITHIN = 10_000;

/** The user's own proxy, which lies beyond this one, is in this process's environment. */
export async function serveRelay(): Promise<void> {
  const task = await awaitTask<RelayTask>();
  if (!task) return;
  const credential = task.secret?.credential ?? randomBytes(24).toString('hex');
  const server = new Server({
    host: '127.0.0.1',
    port: task.secret?.port ?? 0,
    prepareRequestFunction: ({ username, password, hostname, port, isHttp }) => ({
      requestAuthentication: username !== RELAY_USER || !matches(password, credential),
      ...routeTo(`${isHttp ? 'http' : 'https'}://${hostname}:${port}`),
    }),
  });
  await server.listen();
  const tunnels = new Map<Socket, Meter>();
  const controllers = new Set<Promise<unknown>>();
  let users: Identity[] = [];
  const requests: RelayRequests = {
    traffic: () => [...tunnels.values()].map((meter) => meter.traffic),
    // A reset, and not a clean close, which a harness can take for the end of the answer.
    reset: ({ port }) => !![...tunnels.keys()].find((client) => client.remotePort === port)?.resetAndDestroy(),
    serve: ({ processes }) => ((users = processes), null),
  };

  server.server.on('connection', (client: Socket) =>
    client.once('pipe', (remote: Socket) => measure(tunnels, client, remote)),
  );
  const connected = new Promise((resolve) => {
    server.server.on('upgrade', ({ headers }: IncomingMessage, socket: Socket) => {
      if (!matches(headers.authorization, credential)) return socket.destroy();
      const handle = (method: string, params: unknown) => requests[method as keyof RelayRequests](params as never);
      socket.on('end', () => socket.destroy()).write('\n');
      const { closed } = new Connection(socket, handle);
      controllers.add(closed);
      void closed.then(() => controllers.delete(closed));
      return resolve(null);
    });
  });
  answer({ port: server.port, credential });

  await Promise.race([connected, sleep(CONNECTS_WITHIN)]);
  const isThere = (user: Identity) => attempt(() => findProcess(user) !== null) ?? true;
  // A process can fork and exit between being listed and being read, so it takes a few empty scans.
  for (let empty = 0; empty < 3; await sleep(empty > 0 ? 20 : reader.interval)) {
    while (controllers.size > 0) await Promise.all(controllers);
    if (!users.some(isThere)) users = attempt(() => findUsers(credential, task.born)) ?? users;
    // A provider that has hung never closes its half of a tunnel.
    const inUse = [...tunnels.keys()].some((client) => !client.readableEnded);
    empty = users.length > 0 || inUse || controllers.size > 0 ? 0 : empty + 1;
  }
}

/** Left alone, Node would check an HTTPS proxy's certificate against the name of the target. */
function routeTo(target: string): { upstreamProxyUrl?: string; httpsAgent?: Agent } {
  const upstreamProxyUrl = getProxyForUrl(target);
  if (!upstreamProxyUrl.startsWith('https:')) return { upstreamProxyUrl };
  const host = new URL(upstreamProxyUrl).hostname.replace(/^\[|\]$/g, '');
  return { upstreamProxyUrl, httpsAgent: new Agent({ servername: isIP(host) ? '' : host }) };
}

/** The processes that have the relay's address in their environment. */
function findUsers(credential: string, born: number): Identity[] {
  const hasAddress = (pid: number) => Object.values(reader.environment(pid)).some((text) => text?.includes(credential));
  return reader.list().filter((info) => info.born >= born - reader.interval && hasAddress(info.pid));
}

/** Counts beside the pipes, which go on holding back a fast sender for a slow reader. */
function measure(tunnels: Map<Socket, Meter>, client: Socket, remote: Socket): void {
  if (!('setNoDelay' in remote)) return;
  const meter = newMeter(client.remotePort ?? 0);
  tunnels.set(client, meter);
  client.on('data', (chunk: Buffer) => noteUpload(meter, chunk, Date.now()));
  remote.on('data', (chunk: Buffer) => noteDownload(meter, chunk.length, Date.now()));
  remote.setNoDelay().prependOnceListener('error', () => client.destroyed || client.resetAndDestroy());
  client.once('close', () => {
    tunnels.delete(client);
    if (!client.readableEnded) remote.destroy();
  });
}

function matches(given: unknown, credential: string): boolean {
  const [a, b] = [Buffer.from(String(given)), Buffer.from(credential)];
  return a.length === b.length && timingSafeEqual(a, b);
}
