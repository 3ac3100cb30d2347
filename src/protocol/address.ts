import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../core/model/errors';
import { type Claims, folderOf } from '../store/claims';
import { HOME, makeFolder, PATHS } from '../store/paths';
import { isPrivate } from '../store/spare';
import { placeName } from '../system/place';

/** macOS allows a socket's path 104 bytes. */
const LONGEST_PATH = 100;

/** The monitor's socket lies beside its claim. Pids mean nothing across hosts and containers, so each has its own monitor. */
export function monitorClaims(): Claims {
  return { usual: join(PATHS.monitor, placeName()), spare: 'monitor' };
}

export async function monitorAddress(): Promise<string> {
  const path = join(folderOf(monitorClaims()), 'socket');
  if (process.platform !== 'win32' && Buffer.byteLength(path) <= LONGEST_PATH) return path;
  const name = (await import('node:crypto')).createHash('sha256').update(path).digest('hex').slice(0, 24);
  if (process.platform === 'win32') return `\\\\.\\pipe\\stallwatch-${name}`;
  // Not $TMPDIR on Linux: it differs between the shells of one user, who must all find the same monitor.
  const folder = join(process.platform === 'linux' ? '/tmp' : tmpdir(), `stallwatch-${process.getuid?.() ?? 0}`);
  makeFolder(folder);
  if (!isPrivate(folder))
    throw new UserError(`${HOME} is too long a path for a socket, and ${folder} is not private to you.`);
  return join(folder, name);
}
