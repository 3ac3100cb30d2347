// A controller's few words, on the streams that it shares with the harness.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { Writable } from 'node:stream';
import { isatty } from 'node:tty';
import { attempt } from '../system/files';

export function say(message: string, fd = 2): void {
  // A harness may have left the terminal raw, where a newline does not return.
  write(fd, `stallwatch: ${message}${isatty(fd) ? '\r' : ''}\n`);
}

/**
 * Node opens `process.stderr` whenever a socket closes, which makes a pipe non-blocking for all who share it. The
 * harness's writes would then fail whenever its reader fell behind.
 */
export function leaveStderrAlone(): void {
  const value = new Writable({ write: (text: Buffer, _, done) => (write(2, text.toString()), done()) });
  Object.defineProperty(process, 'stderr', { value });
}

/** A write to a pipe that nobody reads blocks for ever, and the deadline with it. A child's write can be given up. */
export function write(fd: number, text: string): void {
  if (process.platform === 'win32') attempt(() => writeSync(fd, text));
  else runBriefly('printf %s "$0"', text, fd);
}

/** Runs a script, with `word` for its $0 and `fd` for its output, and says whether it succeeded in time. */
export function runBriefly(script: string, word: string, fd: number, timeout = 200): boolean {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
  const options = { env, timeout, killSignal: 'SIGKILL' } as const;
  return spawnSync('/bin/sh', ['-c', script, word], { ...options, stdio: ['ignore', fd, 'ignore'] }).status === 0;
}
