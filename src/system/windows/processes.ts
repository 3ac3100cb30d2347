// The process table through PowerShell. It is slow to start, so one listing answers every question until the next.
import { execFileSync } from 'node:child_process';
import * as z from 'zod/mini';
import { plainText } from '../../core/model/text';
import { moment } from '../clock';
import type { ProcessInfo, ProcessReader } from '../process-reader';

const query = (filter: string) => `
  [Console]::OutputEncoding = [Text.UTF8Encoding]::new()
  ConvertTo-Json -Compress -InputObject @(Get-CimInstance Win32_Process ${filter} -ErrorAction Stop |
    Where-Object CreationDate | ForEach-Object { @{
      pid = $_.ProcessId; ppid = $_.ParentProcessId; name = $_.Name; path = $_.ExecutablePath; line = $_.CommandLine
      created = ([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds(); session = $_.SessionId
      cpu = $_.KernelModeTime + $_.UserModeTime; rss = $_.WorkingSetSize
      read = $_.ReadTransferCount; written = $_.WriteTransferCount } })`;

const number = z.catch(z.number(), 0);
const rowsSchema = z.array(
  z.object({
    pid: z.number(),
    ppid: z.number(),
    created: z.number(),
    name: z.string(),
    path: z.nullish(z.string()),
    line: z.nullish(z.string()),
    session: number,
    cpu: number,
    rss: number,
    read: number,
    written: number,
  }),
);
type Row = z.infer<typeof rowsSchema>[number];

const rows = new Map<number, Row>();

export const windowsProcesses: ProcessReader = {
  interval: 10_000,
  list() {
    const all = read('');
    for (const pid of rows.keys()) if (!all.some((info) => info.pid === pid)) rows.delete(pid);
    return all;
  },
  lastStarted: () => null,
  get: (pid) => read(`-Filter 'ProcessId=${pid} OR ProcessId=${process.pid}'`).find((info) => info.pid === pid) ?? null,
  argv: (pid) => [...(rows.get(pid)?.line ?? '').matchAll(/"([^"]*)"|(\S+)/g)].map((word) => word[1] ?? word[0]),
  environment: () => ({}),
  // Another user's command line is hidden, and another logon has another session.
  isOwn: (pid) => !!rows.get(pid)?.line && rows.get(pid)?.session === rows.get(process.pid)?.session,
  cwd: () => null,
  executable: (pid) => rows.get(pid)?.path ?? null,
  stream: () => null,
  openFiles: () => [],
  marker: () => null,
  io: (pid) => rows.get(pid) ?? null,
};

function read(filter: string): ProcessInfo[] {
  const args = ['-NoProfile', '-NonInteractive', '-Command', query(filter)];
  const text = execFileSync('powershell.exe', args, {
    encoding: 'utf8',
    windowsHide: true,
    timeout: 30_000,
    maxBuffer: 2 ** 28,
  });
  const parsed = parseWindowsRows(text, moment());
  for (const { row } of parsed) rows.set(row.pid, row);
  return parsed.map(({ info }) => info);
}

export function parseWindowsRows(text: string, now: { wall: number; elapsed: number }) {
  return rowsSchema.parse(JSON.parse(text.trim())).map((row) => {
    const info: ProcessInfo = {
      pid: row.pid,
      start: String(row.created),
      ppid: row.ppid,
      name: plainText(row.name.replace(/\.exe$/i, '')),
      born: now.elapsed - (now.wall - row.created),
      stopped: false,
      group: 0,
      leader: false,
      sid: null,
      terminal: 'none',
      cpuMs: row.cpu / 10_000,
      rssBytes: row.rss,
    };
    return { row, info };
  });
}
