import { lstatSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../core/model/errors';
import { HOME, makeFolder, PATHS } from '../store/paths';
import { placeName } from '../system/place';

/** macOS allows a socket's path 104 bytes. */
const LONGEST_PATH = 100;

/** The folder of the monitor's claim. Pids mean nothing across hosts and containers, so each has its own monitor. */
export function monitorClaims(): string {
  return join(PATHS.monitor, placeName());
}

export async function monitorAddress(): Promise<string> {
  const path = join(monitorClaims(), 'socket');
  if (process.platform !== 'win32' && Buffer.byteLength(path) <= LONGEST_PATH) return path;
  const name = (await import('node:crypto')).createHash('sha256').update(path).digest('hex').slice(0, 24);
  if (process.platform === 'win32') return `\\\\.\\pipe\\stallwatch-${name}`;
  // Not $TMPDIR on Linux: it differs between the shells of one user, who must all find the same monitor.
  const folder = join(process.platform === 'linux' ? '/tmp' : tmpdir(), `stallwatch-${process.getuid?.() ?? 0}`);
  makeFolder(folder);
  const stats = lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o077) {
    throw new UserError(`${HOME} is too long a path for a socket, and ${folder} is not private to you.`);
  }
  return join(folder, name);
}
