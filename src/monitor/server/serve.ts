// The monitor's process: it takes the claim, listens, and leaves when nothing needs it.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { monitorAddress, monitorClaims } from '../../protocol/address';
import { Connection } from '../../protocol/connection';
import { claim, folderOf } from '../../store/claims';
import { HOME, makeHome } from '../../store/paths';
import { makeSpare } from '../../store/spare';
import { elapsed, moment } from '../../system/clock';
import { attempt, replaceFile, statOf } from '../../system/files';
import { Client } from './client';
import { Monitor } from './monitor';
import { log } from './problems';
import { answerer } from './requests';

/** It stays this long after the last need, since commands come in bursts. */
const LINGER = 3000;

export async function serve(version: string): Promise<void> {
  process.umask(0o077);
  attempt(makeHome);
  const claims = monitorClaims();
  if (!claim(claims)) return;
  // Controllers and clients start another, which takes everything up again from the files.
  process.on('uncaughtException', (error) => {
    log(error.stack ?? error.message);
    process.exit(1);
  });
  const monitor = new Monitor();
  let neededAt = elapsed();

  const leave = () => {
    for (const run of monitor.runs.live.values()) attempt(() => run.save(moment()));
    // The next monitor tries the state folder again.
    if (folder !== claims.usual) rmSync(folder, { recursive: true, force: true });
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
  // A disk can take a claim and no socket.
  const address = await listen(server).catch(() => (makeSpare(claims.spare), claim(claims) ? listen(server) : null));
  if (address === null) return;
  const folder = folderOf(claims);
  const made = statOf(folder)?.ino;
  process.on('SIGTERM', leave).on('SIGINT', leave);

  monitor.onRound = () => {
    // The state folder has been deleted. Those who need a monitor will make it again.
    const deleted = statOf(folderOf(claims))?.ino !== made || (process.platform !== 'win32' && !statOf(address));
    if (deleted) process.exit(0);
    if (monitor.problems.has('home')) checkHome(monitor);
    if (monitor.needed) neededAt = elapsed();
    else if (elapsed() - neededAt > LINGER) {
      attempt(() => monitor.runs.prune(monitor.settings, moment()));
      leave();
    }
  };
  if (folder !== claims.usual) checkHome(monitor);
  monitor.round(true);
  await once(server, 'close');
}

async function listen(server: Server): Promise<string> {
  const address = await monitorAddress();
  if (process.platform !== 'win32') rmSync(address, { force: true });
  await once(server.listen(address), 'listening');
  return address;
}

/** The user hears that the state folder takes no writes, for as long as that is so. */
function checkHome({ problems }: Monitor): void {
  problems.guard('home', () => {
    const probe = join(HOME, 'probe');
    makeHome();
    replaceFile(probe, 'writable');
    rmSync(probe);
  });
}
