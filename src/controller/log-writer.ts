// A detached run writes to a pipe, since `>/dev/stderr` would open a file again and empty it. A shell copies the pipe
// to the log: it is small, and a controller that carried the output would take the harness with it if it were killed.
import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { startApart } from '../protocol/helpers';
import { runFile } from '../store/paths';
import { helperEnvironment } from '../system/environment';
import { attempt } from '../system/files';

/**
 * `dd` writes what it reads at once, and stops before the log is over its half, which is then renamed with no writer.
 * What the disk refuses is read and dropped, so that the harness goes on. It ends when the pipe has no writer left.
 */
const SCRIPT = `trap '' HUP INT TERM; umask 077; exec 3<&0
( [ -w /proc/self/comm ] && printf stallwatch >/proc/self/comm
  while :; do
    room=$(($3 - $(wc -c <"$1" || echo 0)))
    if [ $room -le 0 ]; then mv -f "$1" "$2"; room=$3; fi
    block=$((room < 8192 ? room : 8192))
    said=$(dd bs=$block count=$((room / block)) 2>&1 >>"$1") || said=$(dd bs=65536 count=1 2>&1 >/dev/null)
    case $said in *[1-9]*' records in'*) ;; *) exit ;; esac
  done ) <&3 &`;

const UNCAPPED = 2 ** 43;

/** Gives the descriptor to write to, or null where there can be no such pipe. */
export function startLogWriter(id: string, maxBytes: number): number | null {
  if (process.platform === 'win32') return null;
  const log = runFile(id, 'log');
  const pipe = `${log}.pipe`;
  spawnSync('mkfifo', ['-m', '600', pipe], { env: helperEnvironment(), stdio: 'ignore' });
  const from = attempt(() => openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK));
  if (from === null) return null;
  const to = openSync(pipe, constants.O_WRONLY);
  rmSync(pipe);
  const half = Math.ceil((maxBytes || UNCAPPED) / 2);
  const command = ['/bin/sh', '-c', SCRIPT, 'stallwatch', log, runFile(id, 'olderLog'), `${half}`];
  const { pid } = startApart(command, [from, 'ignore', 'ignore'], { LC_ALL: 'C' });
  closeSync(from);
  return pid === undefined ? null : to;
}
