import { once } from 'node:events';
import { connect } from 'node:net';
import { version } from '../../package.json';
import { UserError } from '../core/model/errors';
import { isNewer } from '../core/model/version';
import { PATHS } from '../store/paths';
import { attempt } from '../system/files';
import { monitorAddress } from './address';
import { Connection, Disconnected } from './connection';
import type { Program } from './helpers';
import type { Method, Notice, Params, Results, Snapshot } from './messages';
import { AGAIN, retry } from './retry';
import { ensureMonitor } from './start-monitor';

/** What the monitor may send. It sends the next snapshot when the last has been handled. */
export interface Listeners {
  snapshot?: (snapshot: Snapshot) => void;
  notice?: (notice: Notice) => void;
  order?: (order: unknown) => unknown;
}

export interface MonitorClient {
  /** Fails with a `UserError` if the monitor refuses, and with `Disconnected` if it goes away. */
  request<M extends Method>(method: M, params: Params<M>): Promise<Results[M]>;
  closed: Promise<void>;
  close(): void;
}

const PATIENCE = 20_000;
const RESTART_EVERY = 1000;

/** Connects to the monitor, which it starts if there is none and replaces if it is older than this client. */
export function connectToMonitor(program: Program, listeners: Listeners = {}): Promise<MonitorClient> {
  const giveUp = performance.now() + PATIENCE;
  let started = -Infinity;
  return retry({ first: 5, longest: 100, factor: 1.15 }, async () => {
    // The address changes if the monitor finds that the state folder takes no writes.
    const client = await greet(await monitorAddress(), listeners);
    if (client) return client;
    if (performance.now() > giveUp) throw new UserError(`The monitor did not start. Its log is ${PATHS.log}.`);
    if (performance.now() - started > RESTART_EVERY) {
      attempt(() => ensureMonitor(program));
      started = performance.now();
    }
    return AGAIN;
  });
}

async function greet(address: string, listeners: Listeners): Promise<MonitorClient | null> {
  const socket = connect(address);
  if (!(await once(socket, 'connect').catch(() => null))) return null;
  const connection = new Connection(socket, (method, params) =>
    listeners[method as keyof Listeners]?.(params as never),
  );
  const client: MonitorClient = {
    request: (method, params) => connection.request(method, params),
    closed: connection.closed,
    close: () => connection.close(),
  };
  const timer = setTimeout(() => connection.close(), PATIENCE);
  try {
    const monitor = await client.request('hello', { pid: process.pid });
    if (!isNewer(version, monitor.version)) return client;
    await client.request('retire', {});
    await client.closed;
  } catch (error) {
    if (!(error instanceof Disconnected)) throw error;
  } finally {
    clearTimeout(timer);
  }
  return null;
}
