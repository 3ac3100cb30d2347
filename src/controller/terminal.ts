// The little that a controller does with the streams that it shares with the harness.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { attempt } from '../system/files';
import { reader } from '../system/processes';

/**
 * Leaves the alternate screen, and ends mouse, focus and paste reports, key protocols, a hidden cursor and colours.
 * Leaving restores a saved cursor, so the cursor is saved first, for a program that never entered that screen.
 */
const RESET =
  '\x1b7\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[<u\x1b[>4m\x1b[?25h\x1b[0m';

export function say(message: string): void {
  // A harness may have left the terminal raw, where a newline does not return.
  write(2, `stallwatch: ${message}${isatty(2) ? '\r' : ''}\n`);
}

/** Undoes what a killed TUI leaves on. Node itself restores the line settings as it exits. */
export function resetTerminal(): void {
  const fd = [1, 2].find((each) => isatty(each));
  if (fd !== undefined && hasKeyboard()) write(fd, RESET);
}

/** Whether Ctrl+C reaches this process, and so the harness too. */
export function hasKeyboard(): boolean {
  return process.platform === 'win32' ? isatty(0) : attempt(() => reader.get(process.pid))?.terminal === 'foreground';
}

/** A write to a pipe that nobody reads blocks for ever, and the deadline with it. A child's write can be given up. */
function write(fd: number, text: string): void {
  if (process.platform === 'win32') attempt(() => writeSync(fd, text));
  else
    spawnSync('/bin/sh', ['-c', 'printf %s "$0"', text], {
      stdio: ['ignore', fd, 'ignore'],
      timeout: 200,
      killSignal: 'SIGKILL',
    });
}
