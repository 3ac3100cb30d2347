import { closeSync, existsSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { codeOf } from '../../core/model/errors';
import { plainText } from '../../core/model/text';
import { attempt, listFolder, readText } from '../files';
import type { ProcessInfo, ProcessReader } from '../process-reader';

/** /proc counts in hundredths of a second on every architecture. */
const MS_PER_TICK = 10;
const RELISTINGS = 3;
const buffer = Buffer.allocUnsafe(4096);
let pageBytes: number | undefined;

export const linuxProcesses: ProcessReader = {
  interval: 1000,
  list(reuse) {
    const found = new Map<number, ProcessInfo | null>();
    // A process that forks and exits between the listing and the read hands on to a child that was not listed.
    for (let round = 0, missed = true; missed && round < RELISTINGS; round++) {
      missed = false;
      for (const name of readdirSync('/proc')) {
        const pid = Number(name);
        if (!pid || found.has(pid)) continue;
        const info = reuse?.(pid) ?? get(pid);
        found.set(pid, info);
        missed ||= !info && !reuse;
      }
    }
    if (!found.has(process.pid)) throw new Error('/proc does not list this process');
    return [...found.values()].filter((info) => info !== null);
  },
  lastStarted: () => Number(attempt(() => readSmall('/proc/loadavg'))?.split(' ')[4]) || null,
  // A failed open costs ten times as much as this check.
  get: (pid) => (existsSync(`/proc/${pid}`) ? get(pid) : null),
  argv: (pid) => readText(`/proc/${pid}/cmdline`)?.replace(/\0+$/, '').split('\0') ?? [],
  environment(pid) {
    const entries = (readText(`/proc/${pid}/environ`) ?? '').split('\0');
    return Object.fromEntries(
      entries.map((entry) => [entry.split('=', 1)[0] ?? '', entry.slice(entry.indexOf('=') + 1)]),
    );
  },
  isOwn: (pid) => Number(/^Uid:\s+(\d+)/m.exec(readText(`/proc/${pid}/status`) ?? '')?.[1]) === process.getuid?.(),
  cwd: (pid) => attempt(() => readlinkSync(`/proc/${pid}/cwd`)),
  executable: (pid) => attempt(() => readlinkSync(`/proc/${pid}/exe`)),
  stream: (pid, fd) => attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  openFiles: (pid) =>
    listFolder(`/proc/${pid}/fd`).flatMap((fd) => attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? []),
  marker: (pid) =>
    Number(/^Max file locks +(\d+)/m.exec(attempt(() => readSmall(`/proc/${pid}/limits`)) ?? '')?.[1]) || null,
  io(pid) {
    const counts = /rchar: (\d+)\nwchar: (\d+)\nsyscr: (\d+)/.exec(attempt(() => readSmall(`/proc/${pid}/io`)) ?? '');
    return counts && { read: Number(counts[1]), written: Number(counts[2]), reads: Number(counts[3]) };
  },
};

function get(pid: number): ProcessInfo | null {
  try {
    return parseStat(readSmall(`/proc/${pid}/stat`), (pageBytes ??= readPageBytes()));
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) return null;
    throw error;
  }
}

/** Parses /proc/PID/stat. The name is whatever lies before the last `)`: it can be `a) b (c`. */
export function parseStat(text: string, pageSize: number): ProcessInfo | null {
  const nameEnd = text.lastIndexOf(')');
  const fields = text.slice(nameEnd + 2).split(' ', 36);
  const field = (number: number) => parseInt(fields[number - 3] ?? '', 10) || 0;
  const pid = parseInt(text, 10);
  // A process whose first thread has exited shows as a zombie while its other threads run on.
  const gone = (fields[0] === 'Z' && field(20) <= 1) || fields[0] === 'X';
  // A thread can be read by its id as if it were a process, but has no exit signal.
  if (nameEnd < 0 || gone || field(38) === -1 || !pid || fields.length < 22) return null;
  return {
    pid,
    start: String(field(22)),
    ppid: field(4),
    name: plainText(text.slice(text.indexOf('(') + 1, nameEnd)),
    born: field(22) * MS_PER_TICK,
    stopped: fields[0] === 'T',
    group: field(5),
    leader: field(6) === pid,
    sid: field(6),
    terminal: field(7) === 0 ? 'none' : field(8) === field(5) ? 'foreground' : 'background',
    cpuMs: (field(14) + field(15) + field(16) + field(17)) * MS_PER_TICK,
    rssBytes: field(24) * pageSize,
  };
}

/** One read into one buffer: a scan does thousands. */
function readSmall(path: string): string {
  const fd = openSync(path, 'r');
  try {
    return buffer.toString('utf8', 0, readSync(fd, buffer));
  } finally {
    closeSync(fd);
  }
}

function readPageBytes(): number {
  return Number(/KernelPageSize: +(\d+)/.exec(attempt(() => readSmall('/proc/self/smaps')) ?? '')?.[1] ?? 4) * 1024;
}
