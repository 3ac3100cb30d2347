// The process table through `ps` and `lsof`, for macOS. It runs on Linux too, which is where it is tested.
import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { plainText } from '../../core/model/text';
import { moment } from '../clock';
import type { Environment, ProcessInfo, ProcessReader } from '../process-reader';

const COLUMNS = 'pid=,ppid=,pgid=,stat=,tty=,time=,rss=,lstart=,comm=';
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\S+) +([\d:.-]+) +(\d+) +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) +(.*)$/;
const WITH_ENVIRONMENT = process.platform === 'darwin' ? '-E' : 'e';

/** Command lines with their environments, read for all processes at once and kept until the next listing. */
let environments: Map<number, string> | undefined;

export const psProcesses: ProcessReader = {
  interval: 2000,
  list() {
    environments = undefined;
    const { stdout, pid } = run('ps', ['-A', '-o', COLUMNS]);
    const all = parsePs(stdout, moment());
    if (!all.some((info) => info.pid === process.pid)) throw new Error('ps does not list this process');
    return all.filter((info) => info.pid !== pid);
  },
  lastStarted: () => null,
  get(pid) {
    // Asking for ourselves as well tells "it is gone" from "ps failed".
    const both = parsePs(run('ps', ['-p', `${pid},${process.pid}`, '-o', COLUMNS]).stdout, moment());
    if (!both.some((info) => info.pid === process.pid)) throw new Error('ps does not list this process');
    return both.find((info) => info.pid === pid) ?? null;
  },
  argv: (pid) => column(pid, 'args=').split(' ').filter(Boolean),
  environment(pid) {
    const rows = () => run('ps', [WITH_ENVIRONMENT, '-A', '-ww', '-o', 'pid=,args=']).stdout.split('\n');
    environments ??= new Map(rows().map((row) => [parseInt(row, 10), row]));
    const row = environments.get(pid) ?? '';
    // Only what follows the arguments is environment: `grep STALLWATCH_RUN=x` is no member of run x.
    const args = /[A-Z_]=/.test(row) ? column(pid, 'args=') : '';
    return args && row.includes(args) ? parseEnvironment(row.slice(row.indexOf(args) + args.length)) : {};
  },
  isOwn: (pid) => column(pid, 'ruid=') === String(process.getuid?.()),
  cwd: (pid) => lsof(pid, ['-d', 'cwd'])[0] ?? null,
  executable: (pid) => lsof(pid, ['-d', 'txt'])[0] ?? null,
  stream: (pid, fd) => lsof(pid, ['-d', `${fd}`])[0] ?? null,
  openFiles: (pid) => lsof(pid, []),
  marker: () => null,
  io: () => null,
};

export function parsePs(text: string, now: { wall: number; elapsed: number }): ProcessInfo[] {
  return text.split('\n').flatMap((line): ProcessInfo[] => {
    const [, pid, ppid, group, stat = 'Z', tty = '', time = '', rss, started = '', name = ''] = ROW.exec(line) ?? [];
    const startedAt = Date.parse(`${started} UTC`);
    if (stat.startsWith('Z') || Number.isNaN(startedAt)) return [];
    const info: ProcessInfo = {
      pid: Number(pid),
      start: String(startedAt),
      ppid: Number(ppid),
      name: plainText(name.startsWith('/') ? basename(name) : name),
      born: now.elapsed - (now.wall - startedAt),
      stopped: stat.startsWith('T'),
      group: Number(group),
      leader: stat.includes('s'),
      sid: null,
      terminal: tty.startsWith('?') ? 'none' : stat.includes('+') ? 'foreground' : 'background',
      cpuMs: parseCpuTime(time),
      rssBytes: Number(rss) * 1024,
    };
    return [info];
  });
}

/** `[[DD-]HH:]MM:SS[.hh]` */
function parseCpuTime(text: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = text.split(/[:-]/).reverse().map(Number);
  return Math.round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000) || 0;
}

function parseEnvironment(text: string): Environment {
  const entries = text.split(/ (?=\w+=)/).slice(1);
  return Object.fromEntries(
    entries.map((entry) => [entry.split('=', 1)[0] ?? '', entry.slice(entry.indexOf('=') + 1)]),
  );
}

function column(pid: number, name: string): string {
  return run('ps', ['-p', String(pid), '-ww', '-o', name]).stdout.trim();
}

function lsof(pid: number, args: string[]): string[] {
  const lines = run('lsof', ['-a', '-n', '-P', '-p', String(pid), ...args, '-Fn']).stdout.split('\n');
  return lines.filter((line) => line.startsWith('n')).map((line) => line.slice(1));
}

function run(command: string, args: string[]): { stdout: string; pid: number } {
  // In UTC, a start time reads the same after the user has changed time zone.
  const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout, pid, error } = spawnSync(command, args, {
    env,
    encoding: 'utf8',
    timeout: 10_000,
    maxBuffer: 2 ** 28,
  });
  return { stdout: error ? '' : stdout, pid };
}
