// Keeps a run's events file from filling the disk. Its writer may hold it open, so what has been read is made a hole.
import { execFile } from 'node:child_process';

/** So much is read before it is given back. */
export const RECLAIM_EVERY = 8 * 2 ** 20;
/** The last bytes read stay, since the reader knows the file by them. */
const KEPT = 64 * 1024;

/** Needs util-linux's `fallocate`. Without it the file only grows, until its run ends. */
export function reclaim(path: string, readUpTo: number): void {
  execFile('fallocate', ['--punch-hole', '--length', `${readUpTo - KEPT}`, '--', path], () => undefined);
}
