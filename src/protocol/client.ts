import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { version } from '../../package.json';
import { messageOf, UserError } from '../core/model/errors';
import { isNewer } from '../core/model/version';
import { HOME, makeFolder, makeHome, PATHS } from '../store/paths';
import { replaceFile } from '../system/files';
import { monitorAddress, monitorClaims } from './address';
import { Connection, Disconnected } from './connection';
import type { Program } from './helpers';
import type { Method, Notice, Params, Results, Snapshot } from './messages';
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
export async function connectToMonitor(program: Program, listeners: Listeners = {}): Promise<MonitorClient> {
  const address = await monitorAddress();
  const giveUp = performance.now() + PATIENCE;
  for (let started = -Infinity, pause = 5; performance.now() < giveUp; pause = Math.min(100, pause * 1.15)) {
    const client = await greet(address, listeners);
    if (client) return client;
    if (performance.now() - started > RESTART_EVERY) {
      checkWritable();
      ensureMonitor(program);
      started = performance.now();
    }
    await sleep(pause);
  }
  throw new UserError(`The monitor did not start. Its log is ${PATHS.log}.`);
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

/** A monitor that cannot write its claim cannot say so itself. */
function checkWritable(): void {
  try {
    makeHome();
    makeFolder(monitorClaims());
    replaceFile(join(monitorClaims(), 'probe'), 'writable');
  } catch (error) {
    throw new UserError(`The state folder ${HOME} cannot be written: ${messageOf(error)}`);
  }
}
