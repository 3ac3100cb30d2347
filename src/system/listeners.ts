// Where a process can be reached from this machine.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { readText } from './files';
import { linuxProcesses } from './linux/processes';

export interface Listener {
  /** Always a loopback address. */
  host: string;
  port: number;
}

/** The address to call, for each way in which the tools below spell loopback or "any". /proc's words are little-endian. */
const LOOPBACK: [RegExp, string][] = [
  [/^(127\.0\.0\.1|0\.0\.0\.0|0100007F|0{8})$/, '127.0.0.1'],
  [/^(\[::1?\]|0{24}0[01]0{6})$/, '::1'],
];

/** Empty if the process has gone or cannot be looked at. */
export async function listenersOf(pid: number): Promise<Listener[]> {
  if (process.platform === 'linux') {
    const tables = ['tcp', 'tcp6'].map((name) => readText(`/proc/self/net/${name}`) ?? '');
    return parseProcNet(tables.join(''), linuxProcesses.openFiles(pid));
  }
  if (process.platform === 'win32') return parseNetstat(await run('netstat', ['-ano']), pid);
  return parseLsof(await run('/usr/sbin/lsof', ['-nPa', '-p', `${pid}`, '-iTCP', '-sTCP:LISTEN', '-Ftn']));
}

/** Whether a process on Linux takes connections on a socket of one of these kinds. */
export function listensOn(pid: number, kinds: ('unix' | 'tcp' | 'tcp6')[]): boolean {
  const files = linuxProcesses.openFiles(pid);
  return kinds.some((kind) => {
    const rows = (readText(`/proc/${pid}/net/${kind}`) ?? '').split('\n').map((row) => row.trim().split(/\s+/));
    const [listening, inode] = kind === 'unix' ? ['00010000', 6] : ['0A', 9];
    return rows.some((row) => row[3] === listening && files.includes(`socket:[${row[inode] ?? ''}]`));
  });
}

async function run(command: string, args: string[]): Promise<string> {
  const running = promisify(execFile)(command, args, { timeout: 5000, maxBuffer: 2 ** 26, windowsHide: true });
  // lsof fails when it finds nothing.
  return (await running.catch(() => ({ stdout: '' }))).stdout;
}

export function parseProcNet(text: string, openFiles: string[]): Listener[] {
  return text.split('\n').flatMap((line) => {
    const [, local = '', , state, , , , , , inode = ''] = line.trim().split(/\s+/);
    const [address = '', port = ''] = local.split(':');
    return state === '0A' && openFiles.includes(`socket:[${inode}]`) ? listener(address, parseInt(port, 16)) : [];
  });
}

/** Each socket has a line for its family and then one for its address, in which `*` is "any" of either family. */
export function parseLsof(text: string): Listener[] {
  return [...text.matchAll(/^tIPv([46])\nn(\S+):(\d+)$/gm)].flatMap(([, family, address = '', port]) =>
    listener(address.replace('*', family === '6' ? '[::]' : '0.0.0.0'), Number(port)),
  );
}

/** The word for the state is translated, so a listener is known by its having no remote port. */
export function parseNetstat(text: string, pid: number): Listener[] {
  return [...text.matchAll(/^\s*TCP +(\S+):(\d+) +\S+:0 .* (\d+)\r?$/gm)].flatMap(([, address = '', port, owner]) =>
    Number(owner) === pid ? listener(address, Number(port)) : [],
  );
}

function listener(address: string, port: number): Listener[] {
  return LOOPBACK.filter(([spelling]) => spelling.test(address)).map(([, host]) => ({ host, port }));
}
