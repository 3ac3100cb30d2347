// The kernel's byte counts for TCP connections. It counts the keepalives that provider SDKs drop.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Traffic } from '../core/activity/stream';
import { linuxProcesses } from './linux/processes';

/** Gives the connections that these processes hold. */
export type TrafficOf = (pids: number[]) => Traffic[];

/** Reads the counts of all connections at once. Fails, saying why, where they cannot be read. */
export async function readTraffic(): Promise<{ at: number; of: TrafficOf }> {
  if (process.platform === 'linux') {
    const text = await run('ss', ['-tineH', 'state', 'established']);
    const at = Date.now();
    const byInode = parseSs(text, at);
    const inodesOf = (pid: number) =>
      linuxProcesses.openFiles(pid).flatMap((path) => /^socket:\[(\d+)/.exec(path)?.[1] ?? []);
    return { at, of: (pids) => [...new Set(pids.flatMap(inodesOf))].flatMap((inode) => byInode.get(inode) ?? []) };
  }
  if (process.platform !== 'darwin') throw new Error('this OS has no reader for them');
  const text = await run('nettop', ['-L', '1', '-n', '-x', '-m', 'tcp', '-J', 'bytes_in,bytes_out']);
  const at = Date.now();
  const counts = (lastCounts = dateCounts(parseNettop(text), lastCounts, at));
  return { at, of: (pids) => [...counts.values()].filter(({ pid }) => pids.includes(pid)) };
}

async function run(command: string, args: string[]): Promise<string> {
  const env = { PATH: `${process.env.PATH ?? ''}:/usr/sbin:/sbin`, LC_ALL: 'C' };
  return (await promisify(execFile)(command, args, { env, timeout: 15_000, maxBuffer: 2 ** 28 })).stdout;
}

/** Parses `ss -tineH state established`, by inode. It leaves out each count that is 0. */
export function parseSs(text: string, now: number): Map<string, Traffic> {
  const byInode = new Map<string, Traffic>();
  for (const socket of text.split(/\n(?=\S)/)) {
    const field = (name: string) => Number(new RegExp(String.raw`\s${name}:(\d+)`).exec(socket)?.[1] ?? 0);
    const port = /^\d+\s+\d+\s+\S+:(\d+)\s/.exec(socket)?.[1];
    if (!port || !field('ino')) continue;
    byInode.set(String(field('ino')), {
      port: Number(port),
      sent: field('bytes_sent') || Math.max(0, field('bytes_acked') - 1),
      lastSentAt: now - field('lastsnd'),
      lastReceivedAt: field('bytes_received') > 0 ? now - field('lastrcv') : 0,
    });
  }
  return byInode;
}

interface Counts {
  pid: number;
  port: number;
  sent: number;
  received: number;
}

let lastCounts = new Map<string, Counts & Traffic>();

/** Parses nettop's CSV, in which a `name.PID` row is followed by a row for each of its connections. */
export function parseNettop(text: string): Map<string, Counts> {
  const connections = new Map<string, Counts>();
  let pid = 0;
  for (const line of text.split('\n')) {
    const [, name = '', received, sent] = /^(?:[\d:.]+,)?(.*),(\d+),(\d+),?\r?$/.exec(line) ?? [];
    const port = /^tcp[46] \S+[:.](\d+)<->\S+[:.]\d+$/.exec(name)?.[1];
    if (port) connections.set(name, { pid, port: Number(port), sent: Number(sent), received: Number(received) });
    else if (name && !/^tcp[46] /.test(name)) pid = Number(/\.(\d+)$/.exec(name)?.[1] ?? 0);
  }
  return connections;
}

/** nettop gives no times, so a count is dated by the reading at which it last changed. */
export function dateCounts(counts: Map<string, Counts>, before: Map<string, Counts & Traffic>, now: number) {
  const dated = [...counts].map(([key, count]): [string, Counts & Traffic] => {
    const last = before.get(key);
    const lastSentAt = last?.sent === count.sent ? last.lastSentAt : now;
    return [
      key,
      { ...count, lastSentAt, lastReceivedAt: last?.received === count.received ? last.lastReceivedAt : now },
    ];
  });
  return new Map(dated);
}
