// Clocks and gauges for the benchmarks. They read /proc, so the benchmarks run on Linux.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const MiB = 2 ** 20;

export function percentile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values) => percentile(values, 0.5);

/** The wall time of a command that must succeed, in ms. */
export function time(box, [command, ...args], env = {}) {
  const began = performance.now();
  const { status, stderr } = spawnSync(command, args, {
    cwd: box.project,
    env: { ...box.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  assert.equal(status, 0, `${command} ${args.join(' ')}: ${stderr}`);
  return performance.now() - began;
}

/** Takes turns among the contenders, so that all meet the same noise, and gives each one's median. */
export async function race(rounds, contenders) {
  const times = contenders.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, contender] of contenders.entries()) times[index].push(await contender());
  return times.map(median);
}

export function rssOf(pid) {
  return Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

export function descriptorsOf(pid) {
  return fs.readdirSync(`/proc/${pid}/fd`).length;
}

/** All threads' time on a core, and that of the children it has reaped, in ms. */
function cpuOf(pid) {
  const threads = fs
    .readdirSync(`/proc/${pid}/task`)
    .map((task) => parseInt(fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')) / 1e6);
  const stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return threads.reduce((sum, ms) => sum + ms, 0) + (Number(stat[13]) + Number(stat[14])) * 10;
}

/** Each process's share of a core, in percent, over the same stretch. */
export async function cpuShares(pids, seconds) {
  const before = pids.map(cpuOf);
  await sleep(seconds * 1000);
  return pids.map((pid, index) => (cpuOf(pid) - before[index]) / seconds / 10);
}

/** A peer's program, or null. Peers are installed outside the project: see docs/performance.md. */
export function peer(name) {
  const cache =
    process.env.STALLWATCH_DEV_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'stallwatch-dev');
  const path = join(cache, 'peers', 'node_modules', '.bin', name);
  return fs.existsSync(path) ? path : null;
}

/** A line of the table. It is met if `ours` is at most `limit`. */
export function row(what, ours, unit, { limit, against, theirs } = {}) {
  const show = (value) => `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${unit}`.trim();
  const compared = theirs ? `${against} ${show(theirs)}` : against ? `${against}: not installed` : '';
  const verdict = limit ? `${show(limit)}: ${ours <= limit ? 'met' : 'MISSED'}` : '';
  console.log(`| ${[what, show(ours), compared, theirs ? (ours / theirs).toFixed(2) : '', verdict].join(' | ')} |`);
}
