// What the signals that reach a controller mean.
import { spawn } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { basename } from 'node:path';
import { isatty } from 'node:tty';
import { elapsed } from '../system/clock';
import { attempt, readText } from '../system/files';
import { reader, self } from '../system/processes';

/** To each line that it reads, it answers whether it has had INT or QUIT since the last. A signal makes `read` fail. */
const WITNESS = `trap 'seen=y woke=y' INT QUIT
while woke=; do if read _; then echo "$seen"; seen=; elif [ -z "$woke" ]; then exit; fi; done`;

/** Keys that are pressed this close together may have reached the witness as one. */
const SAME_KEYS_WITHIN = 1000;

/** Call it before the harness starts. The keyboard's signals reach the harness too, and are the harness's to answer. */
export function onStopSignals(stop: (reason: 'stopped' | 'hangup') => void, nohup: boolean): void {
  const unlessTyped = watchKeyboard(() => stop('stopped'));
  process.on('SIGINT', unlessTyped).on('SIGQUIT', unlessTyped);
  process.on('SIGTERM', () => stop('stopped')).on('SIGHUP', () => nohup || stop('hangup'));
}

/**
 * Gives a signal's handler. Node is not told who sent one, but the keyboard's go to our whole group and `kill`'s only to
 * us, so a shell in the group is asked whether it had one too. With no answer, nothing is stopped.
 */
function watchKeyboard(onSent: () => void): () => void {
  if (process.platform === 'win32') return () => isatty(0) || onSent();
  if (self().terminal === 'none') return onSent;
  const witness = spawn('/bin/sh', ['-c', WITNESS, 'stallwatch'], { cwd: '/', env: {} }).on('error', () => undefined);
  // An outer run would take it for a leftover.
  process.once('exit', () => witness.kill('SIGKILL'));
  let typedAt = -Infinity;
  witness.stdin.on('error', () => undefined);
  witness.stdout.on('data', (answers: Buffer) => {
    if (answers.includes('y')) typedAt = elapsed();
    else if (elapsed() - typedAt > SAME_KEYS_WITHIN) onSent();
  });
  return () =>
    attempt(() => reader.get(process.pid))?.terminal === 'foreground' ? witness.stdin.write('\n') : onSent();
}

/** Node stops ignoring HUP before any of our code runs, so `nohup` is known only by its traces. */
export function isUnderNohup(): boolean {
  if (self().terminal === 'none' || isatty(1) || isatty(2)) return false;
  const parentIgnores = /^SigIgn:.*[13579bdf]$/m.test(readText(`/proc/${process.ppid}/status`) ?? '');
  // It replaces a terminal's input with one that cannot be read.
  const unreadableInput = attempt(() => (lstatSync('/dev/fd/0').mode & 0o600) === 0o200) ?? false;
  // A shell that it started leaves no trace if it has made way for us, but such a job has no use for the terminal.
  const isCutOff = self().terminal === 'background' && !isatty(0);
  return basename(process.env._ ?? '') === 'nohup' || parentIgnores || unreadableInput || isCutOff;
}
