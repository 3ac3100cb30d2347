import { closeSync, openSync, readSync, truncateSync } from 'node:fs';
import { replaceFile, statOf } from '../system/files';

/**
 * Keeps a log and its older half within `maxBytes` together. Its writers hold it open for appending, so it is
 * copied and emptied rather than renamed, and what they write between the two is lost.
 */
export function capLog(path: string, olderPath: string, maxBytes: number): void {
  const half = Math.floor(maxBytes / 2);
  const size = statOf(path)?.size ?? 0;
  if (maxBytes === 0 || size <= half) return;
  const kept = Buffer.allocUnsafe(half);
  const fd = openSync(path, 'r');
  const length = readSync(fd, kept, 0, half, size - half);
  closeSync(fd);
  truncateSync(path);
  replaceFile(olderPath, kept.subarray(0, length));
}
