// What a run's processes show: which are tools, whether they work, and whether any is stopped.
import { type Activity, noteProgress } from '../activity/activity';
import { awaitedCalls, openThreads, type Signs } from '../activity/signs';
import type { Moment } from '../model/deadline';
import { isSame } from '../model/identity';
import type { RunRecord } from '../model/record';
import type { Machine, SampledProcess } from './observation';

interface Counters {
  cpuMs: number;
  read: number;
  written: number;
  reads: number;
}

export interface ProcessTrack {
  tools: Signs['tools'];
  stopped: Signs['stopped'];
  calledSeenAt: number;
  lingering: string | null;
  toolEverSeen: boolean;
  children: number;
  harnessCpuPercent: number;
  harnessRssBytes: number;
  cpuMs: number;
  rssBytes: number;
  /** The processes whose sockets are the harness's own. */
  harnessPids: number[];
  /** The shared servers that make its requests among other sessions'. */
  serverPids: number[];
  /** Whether the output of a program that reports nothing can be seen. */
  outputSeen: boolean;
  inForeground: boolean | undefined;
  /** Those outside the process sessions of the top process and its harnesses, each with its sid. */
  apart: { process: SampledProcess; sid: number }[];
  /** The pids of those that have not daemonised. */
  attached: Set<number>;
  counters: Map<string, Counters>;
  sampledAt: number | null;
  awaitedPids: string;
  written: number;
  output: number;
}

interface Subject {
  record: RunRecord;
  machine: Machine;
  activity: Activity;
  /** It reports no turns or calls, though it may send heartbeats. */
  silent: boolean;
  now: Moment;
}

/** A call's row can be stamped this long after its process started. */
const STAMP_SLACK = 400;
/** On a busy machine, a session's first rows can be stamped this long after what they tell of. */
const FIRST_ROWS_LAG = 10_000;
/** A model is asked before any tool is called, so what starts this soon in a turn is a server. */
const START_UP = 100;
/** Start times are cut to hundredths of a second. */
export const BIRTH_STEP = 10;
/** A harness runs commands of its own as it starts, such as git. */
const SETTING_UP = 10_000;
const MCP_CALL = /^mcp_|__/;

export function newProcessTrack(): ProcessTrack {
  return {
    tools: { count: 0, running: 0, attachedSince: Infinity, leaf: null, lastActiveAt: -Infinity },
    stopped: null,
    calledSeenAt: -Infinity,
    lingering: null,
    toolEverSeen: false,
    children: 0,
    harnessCpuPercent: 0,
    harnessRssBytes: 0,
    cpuMs: 0,
    rssBytes: 0,
    harnessPids: [],
    serverPids: [],
    outputSeen: true,
    inForeground: undefined,
    apart: [],
    attached: new Set(),
    counters: new Map(),
    sampledAt: null,
    awaitedPids: '',
    written: 0,
    output: 0,
  };
}

export function trackProcesses(track: ProcessTrack, subject: Subject): void {
  const { record, machine, activity, silent, now } = subject;
  const members = machine.processes.filter((member) => !member.shared);
  const top = members.find((member) => isSame(member, record.top));
  const harness = new Set(machine.harnesses.flatMap(({ pids }) => pids));
  const sids = findSids(members, top);
  const ownSids = new Set([top?.pid ?? 0, ...harness].map((pid) => sids.get(pid)));
  const isApart = ({ pid }: SampledProcess) => !ownSids.has(sids.get(pid));
  track.apart = members.filter(isApart).map((process) => ({ process, sid: sids.get(process.pid) ?? 0 }));

  const calls = awaitedCalls(activity);
  const calledAt = (calls[0]?.since ?? Infinity) - STAMP_SLACK - now.wall + now.elapsed;
  const turnAt = Math.min(...openThreads(activity).map(({ turn }) => turn?.since ?? 0)) - now.wall + now.elapsed;
  const plainAt = machine.topIsShell && harness.size === 0 ? calledAt : Math.max(calledAt, turnAt + START_UP);
  const anyIsTool =
    (silent && (!machine.events.beats || machine.topIsShell)) || calls.some(({ name }) => MCP_CALL.test(name));
  // Harnesses start tools in a new process session and keep idle MCP servers in their own. A plain loop may do neither.
  const tools = members.filter(
    (member) => member !== top && !harness.has(member.pid) && (anyIsTool || isApart(member) || member.born >= plainAt),
  );
  const called = tools.filter((member) => member.born >= calledAt);
  const awaited = called.length > 0 ? called : tools;
  const toolSet = new Set(tools);
  track.harnessPids =
    machine.harnesses.length > 0 ? [...harness] : members.filter((each) => !toolSet.has(each)).map(({ pid }) => pid);

  const heldBy = (pids: number[]) =>
    members.reduce((sum, { pid, rssBytes }) => (pids.includes(pid) ? sum + rssBytes : sum), 0);
  track.harnessRssBytes =
    machine.harnesses.length > 0
      ? Math.max(...machine.harnesses.map(({ pids }) => heldBy(pids)))
      : heldBy(track.harnessPids);

  const active = count(track, members, new Set(silent ? members : awaited), now);
  if (active.size > 0) activity.lastLife = Math.max(activity.lastLife, now.wall);
  const awaitedPids = awaited.map(({ pid }) => pid).join();
  const moved = awaitedPids !== track.awaitedPids || awaited.some(({ pid }) => active.has(pid));
  const running = tools.filter((tool) => !tool.stopped);
  track.awaitedPids = awaitedPids;
  track.attached = findAttached(members, top);
  track.tools = {
    count: tools.length,
    running: running.length,
    attachedSince:
      Math.min(...running.filter(({ pid }) => track.attached.has(pid)).map(({ born }) => born)) -
      now.elapsed +
      now.wall,
    leaf: findLeaf(awaited)?.name ?? null,
    lastActiveAt: moved ? now.wall : track.tools.lastActiveAt,
  };
  tieToCalls(track, called, subject);
  track.toolEverSeen ||= tools.length > 0 && now.wall - record.startedAt > SETTING_UP;
  // Where a server's tools cannot be told apart, an open call is taken to be at work.
  if (calls.length > 0 && machine.harnesses.some(({ server }) => server?.toolsSeen === false)) {
    track.tools = { count: 1, running: 1, attachedSince: now.wall, leaf: null, lastActiveAt: now.wall };
    track.calledSeenAt = Infinity;
  }
  track.serverPids = machine.harnesses.flatMap(({ server }) => server?.pid ?? []);
  track.children = members.length - (top ? 1 : 0);
  track.outputSeen = !silent || members[0]?.io !== null || machine.logWrittenAt !== null;
  if (silent) noteOutput(track, subject);
  noteStopped(track, members, top, subject);
}

/** A process is a call's if its process session began with that call. What an earlier call's dev server starts is not. */
function tieToCalls(track: ProcessTrack, young: SampledProcess[], { activity, now }: Subject): void {
  const bornAt = (at: number) => at - BIRTH_STEP - now.wall + now.elapsed;
  const since = awaitedCalls(activity)[0]?.since ?? Infinity;
  const from = bornAt(Math.max(since - STAMP_SLACK, activity.lastToolEnd <= since ? activity.lastToolEnd : -Infinity));
  const older = new Set(track.apart.filter(({ process }) => process.born < from).map(({ sid }) => sid));
  const others = new Set(track.apart.filter(({ sid }) => older.has(sid)).map(({ process }) => process));
  // Before any call has ended there is no dev server.
  const isFirst = activity.lastToolEnd === -Infinity;
  const present =
    young.some((process) => process.born >= from && !others.has(process)) ||
    (isFirst && track.apart.some(({ process }) => process.born >= bornAt(since - FIRST_ROWS_LAG)));
  track.calledSeenAt = present ? Infinity : Math.min(track.calledSeenAt, now.wall);

  const left =
    track.apart.length === 0
      ? []
      : activity.lingering.flatMap((call) => startedApartBetween(track, bornAt(call.since), bornAt(call.until)));
  track.lingering = findLeaf(left.filter(({ pid }) => track.attached.has(pid)))?.name ?? null;
}

/** The tool processes in process sessions that began after `sure`, and in the last to begin between `born` and then. */
export function startedApartSince({ apart }: ProcessTrack, born: number, sure: number): SampledProcess[] {
  const beganSince = (time: number) => {
    const older = new Set(apart.filter(({ process }) => process.born < time).map(({ sid }) => sid));
    return new Set(apart.map(({ sid }) => sid).filter((sid) => !older.has(sid)));
  };
  const certain = beganSince(sure);
  const last = Math.max(...[...beganSince(born)].filter((sid) => !certain.has(sid)));
  return apart.filter(({ sid }) => certain.has(sid) || sid === last).map(({ process }) => process);
}

/** The tool processes whose sids began between two times. */
export function startedApartBetween(track: ProcessTrack, from: number, to: number): SampledProcess[] {
  const later = new Set(startedApartSince(track, to, to));
  return startedApartSince(track, from, from).filter((process) => !later.has(process));
}

/** A daemon's parent has gone, so nothing leads from it up to the top process, or to a shared server. */
function findAttached(members: SampledProcess[], top: SampledProcess | undefined): Set<number> {
  const attached = new Set(members.filter((member) => member === top || member.underHost).map(({ pid }) => pid));
  for (const { pid, ppid } of members.toSorted((a, b) => a.born - b.born || a.pid - b.pid))
    if (attached.has(ppid)) attached.add(pid);
  return attached;
}

/** Takes each process's counters, and gives those that have moved. I/O counts only for `watched`. */
function count(track: ProcessTrack, members: SampledProcess[], watched: Set<SampledProcess>, now: Moment): Set<number> {
  const before = track.counters;
  const active = new Set<number>();
  let harnessCpuMs = 0;
  track.counters = new Map();
  track.rssBytes = 0;
  for (const member of members) {
    const key = `${member.pid}:${member.start}`;
    const last = before.get(key) ?? { cpuMs: 0, read: 0, written: 0, reads: 0 };
    const io = watched.has(member) ? member.io : last;
    const counters = { cpuMs: member.cpuMs, read: io?.read ?? 0, written: io?.written ?? 0, reads: io?.reads ?? 0 };
    track.counters.set(key, counters);
    if (counters.cpuMs > last.cpuMs || counters.read > last.read || counters.written > last.written)
      active.add(member.pid);
    const cpuMs = before.has(key) ? Math.max(0, counters.cpuMs - last.cpuMs) : 0;
    if (track.harnessPids.includes(member.pid)) harnessCpuMs += cpuMs;
    track.cpuMs += cpuMs;
    track.rssBytes += member.rssBytes;
    track.written += Math.max(0, counters.written - last.written) - wakeUpBytes(member, last, counters);
  }
  const span = now.elapsed - (track.sampledAt ?? now.elapsed);
  // Smoothed, since samples can be closer together than the counter's own step.
  if (span > 0)
    track.harnessCpuPercent += ((100 * harnessCpuMs) / span - track.harnessCpuPercent) * Math.min(1, span / 1000);
  track.sampledAt = now.elapsed;
  return active;
}

/** The heartbeats in the events file are no output. */
function noteOutput(track: ProcessTrack, { machine: { events, logWrittenAt }, activity, now }: Subject): void {
  if (track.written - events.bytes > track.output) noteProgress(activity, now.wall);
  track.output = Math.max(track.output, track.written - events.bytes);
  if (logWrittenAt !== null) noteProgress(activity, Math.min(now.wall, logWrittenAt));
}

/** Ctrl+Z stops the job that has the keyboard. SIGTTIN stops one that has not. */
function noteStopped(
  track: ProcessTrack,
  members: SampledProcess[],
  top: SampledProcess | undefined,
  subject: Subject,
): void {
  track.inForeground ??= subject.record.foreground ?? undefined;
  if (top && !top.stopped) track.inForeground = top.terminal === 'foreground';
  const stopped = top?.stopped ? top : members.find((member) => member.stopped);
  if (!stopped) return void (track.stopped = null);
  const headless = subject.machine.harnesses.some((harness) => harness.headless);
  const byUser = stopped === top && top.terminal === 'background' && (track.inForeground ?? !headless);
  track.stopped = { name: stopped.name, pid: stopped.pid, since: track.stopped?.since ?? subject.now.wall, byUser };
}

/** An event loop wakes itself by writing 8 bytes and reading them back, which is no output. */
function wakeUpBytes({ name }: SampledProcess, last: Counters, counters: Counters): number {
  const read = counters.read - last.read;
  const onlyWakeUps = read === 8 * (counters.reads - last.reads) && /^(node|MainThread|bun|deno)/.test(name);
  return onlyWakeUps ? Math.min(read, counters.written - last.written) : 0;
}

/** Where the OS does not tell a process's sid, it is the pid of the nearest leader above. */
function findSids(members: SampledProcess[], top: SampledProcess | undefined): Map<number, number> {
  const byPid = new Map(members.map((member) => [member.pid, member]));
  const sidOf = (member: SampledProcess): number => {
    const parent = byPid.get(member.ppid);
    if (member.sid !== null) return member.sid;
    return member.leader || !parent || member === top || parent === member ? member.pid : sidOf(parent);
  };
  return new Map(members.map((member) => [member.pid, sidOf(member)]));
}

/** The youngest process that has no child, which is what the rest wait on. */
function findLeaf(processes: SampledProcess[]): SampledProcess | undefined {
  const parents = new Set(processes.map(({ ppid }) => ppid));
  return processes.filter(({ pid }) => !parents.has(pid)).sort((a, b) => b.born - a.born || b.pid - a.pid)[0];
}
