import { type Identity, isSame } from '../core/model/identity';
import { linuxProcesses } from './linux/processes';
import type { ProcessInfo } from './process-reader';
import { psProcesses } from './macos/processes';
import { windowsProcesses } from './windows/processes';

/** `STALLWATCH_READER=ps` gives Linux the reader of macOS, so that it can be tested. */
export const HAS_PROC = process.platform === 'linux' && process.env.STALLWATCH_READER !== 'ps';

export const reader = HAS_PROC ? linuxProcesses : process.platform === 'win32' ? windowsProcesses : psProcesses;

/** The process as it is now, unless it has gone or its pid is another's. */
export function findProcess(identity: Identity | null): ProcessInfo | null {
  const info = identity && reader.get(identity.pid);
  return isSame(info, identity) ? info : null;
}

let own: ProcessInfo | undefined;

export function self(): ProcessInfo {
  const info = own ?? reader.get(process.pid);
  if (!info) throw new Error('the process table does not list this process');
  return (own = info);
}

/** A process's parent and so on up, nearest first. */
export function ancestorsOf(info: ProcessInfo, get = (pid: number) => reader.get(pid)): ProcessInfo[] {
  const chain: ProcessInfo[] = [];
  for (let child = info; child.ppid > 0 && chain.length < 100;) {
    const parent = get(child.ppid);
    if (!parent || !isChildOf(child, parent)) break;
    chain.push((child = parent));
  }
  return chain;
}

/** Windows keeps a dead parent's pid, which may be another's by now: a child created before its parent is no child. */
export function isChildOf(child: ProcessInfo, parent: ProcessInfo): boolean {
  return child.ppid === parent.pid && child.pid !== parent.pid && Number(child.start) >= Number(parent.start);
}

const SHELL = /(^-?|[/\\])((ba|da|z|a|k|mk|c|tc|fi|pw)?sh|cmd|powershell)(\.exe)?$/i;

/** By its program and not its name, since a script's process is named after the script. */
export function isShell(argv: string[]): boolean {
  return SHELL.test(argv[0] ?? '');
}
