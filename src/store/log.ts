// A log is two files, each of up to half of its cap.
import { closeSync, openSync, readSync, truncateSync } from 'node:fs';
import { replaceFile, statOf } from '../system/files';

/**
 * Writers that hold the log open for appending go on in the same file, so it is copied and emptied rather than renamed.
 * What they write between the two is lost, so nothing is done until the cap is passed.
 */
export function capLog(path: string, olderPath: string, maxBytes: number): void {
  const size = statOf(path)?.size ?? 0;
  if (maxBytes === 0 || size + (statOf(olderPath)?.size ?? 0) <= maxBytes) return;
  const kept = Buffer.allocUnsafe(Math.min(size, Math.floor(maxBytes / 2)));
  const fd = openSync(path, 'r');
  const length = readSync(fd, kept, 0, kept.length, size - kept.length);
  closeSync(fd);
  truncateSync(path);
  replaceFile(olderPath, kept.subarray(0, length));
}
