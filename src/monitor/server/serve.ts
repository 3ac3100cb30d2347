// The monitor's process: it takes the claim, listens, and leaves when nothing needs it.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { monitorAddress, monitorClaims } from '../../protocol/address';
import { Connection } from '../../protocol/connection';
import { claim } from '../../store/claims';
import { makeHome } from '../../store/paths';
import { elapsed, moment } from '../../system/clock';
import { attempt, statOf } from '../../system/files';
import { Client } from './client';
import { Monitor } from './monitor';
import { log } from './problems';
import { answerer } from './requests';

/** It stays this long after the last need, since commands come in bursts. */
const LINGER = 3000;

export async function serve(version: string): Promise<void> {
  process.umask(0o077);
  makeHome();
  if (!claim(monitorClaims())) return;
  const folder = statOf(monitorClaims())?.ino;
  // Controllers and clients start another, which takes everything up again from the files.
  process.on('uncaughtException', (error) => {
    log(error.stack ?? error.message);
    process.exit(1);
  });
  const address = await monitorAddress();
  const monitor = new Monitor();
  let neededAt = elapsed();

  const leave = () => {
    for (const run of monitor.runs.live.values()) attempt(() => run.save(moment()));
    process.exit(0);
  };
  const server = createServer((socket) => {
    const connection = new Connection(
      socket,
      answerer(monitor, () => client, { version, retire: leave }),
    );
    const client: Client = new Client(connection, monitor.pushSnapshots);
    monitor.clients.add(client);
    void connection.closed.then(() => {
      monitor.clients.delete(client);
      neededAt = elapsed();
    });
  });
  if (process.platform !== 'win32') rmSync(address, { force: true });
  await once(server.listen(address), 'listening');
  process.on('SIGTERM', leave).on('SIGINT', leave);

  monitor.onRound = () => {
    // The state folder has been deleted. Those who need a monitor will make it again.
    const deleted = statOf(monitorClaims())?.ino !== folder || (process.platform !== 'win32' && !statOf(address));
    if (deleted) process.exit(0);
    if (monitor.needed) neededAt = elapsed();
    else if (elapsed() - neededAt > LINGER) {
      attempt(() => monitor.runs.prune(monitor.settings, moment()));
      leave();
    }
  };
  monitor.round(true);
  await once(server, 'close');
}
