// What a run's processes show: which are tools, whether they work, and whether any is stopped.
import { type Activity, noteProgress } from '../core/activity';
import type { Moment } from '../core/deadline';
import { isSame, type RunRecord } from '../core/record';
import { awaitedCalls, openThreads, type Sight } from '../core/sight';
import { runFile } from '../store/paths';
import { statOf } from '../system/files';
import type { Member } from '../system/members';
import { isShell, reader } from '../system/processes';
import type { Agent } from './agent';

interface Subject {
  record: RunRecord;
  members: Member[];
  agents: Agent[];
  activity: Activity;
  /** It reports no turns or calls, though it may send `beats`. */
  silent: boolean;
  beats: boolean;
  /** The size of the events file, whose heartbeats are no output. */
  eventBytes: () => number;
}

interface Counters {
  cpuMs: number;
  read: number;
  written: number;
  reads: number;
}

/** A call's record can be stamped this long after its process started. */
const STAMP_SLACK = 400;
/** A model is asked before any tool is called, so what starts this soon in a turn is a server. */
const START_UP = 100;
const MCP_CALL = /^mcp_|__/;

export class RunProcesses {
  tools: Sight['tools'] = { count: 0, running: 0, leaf: null, lastActiveAt: -Infinity };
  stopped: Sight['stopped'] = null;
  children = 0;
  harnessCpuPercent = 0;
  cpuMs = 0;
  rssBytes = 0;
  /** The processes whose sockets are the harness's own. */
  harnessPids: number[] = [];
  /** Whether the output of a program that reports nothing can be seen. */
  outputSeen = true;
  interactive = false;
  private members: Member[] = [];
  private sessions = new Map<number, number>();
  private ownSessions = new Set<number | undefined>();
  private counters = new Map<string, Counters>();
  private sampledAt: number | null = null;
  private topIsShell: boolean | undefined;
  private toolKeys = '';
  private inForeground: boolean | undefined;
  private written = 0;
  private output = 0;

  sample({ record, members, agents, activity, silent, beats, eventBytes }: Subject, now: Moment): void {
    this.members = members.filter((member) => !member.shared);
    const top = this.members.find((member) => isSame(member, record.top));
    if (top) this.topIsShell ??= isShell(reader.argv(top.pid));
    const harness = new Set(agents.flatMap((agent) => agent.process.chain.map(({ pid }) => pid)));
    this.sessions = findSessions(this.members, top);
    this.ownSessions = new Set([top?.pid ?? 0, ...harness].map((pid) => this.sessions.get(pid)));

    const calls = awaitedCalls(activity);
    const calledAt = (calls[0]?.since ?? Infinity) - STAMP_SLACK - now.wall + now.elapsed;
    const turnAt = Math.min(...openThreads(activity).map(({ turn }) => turn?.since ?? 0)) - now.wall + now.elapsed;
    const plainAt = this.topIsShell && agents.length === 0 ? calledAt : Math.max(calledAt, turnAt + START_UP);
    const mcp = calls.some(({ name }) => MCP_CALL.test(name));
    const others = this.members.filter((member) => member !== top && !harness.has(member.pid));
    // Harnesses start tools in a new session and keep idle MCP servers in their own. A plain loop may do neither.
    const tools = others.filter(
      (member) => (silent && (!beats || this.topIsShell)) || mcp || this.isApart(member) || member.born >= plainAt,
    );
    const called = tools.filter((member) => member.born >= calledAt);
    const awaited = called.length > 0 ? called : tools;
    this.harnessPids =
      harness.size > 0 ? [...harness] : this.members.filter((member) => !tools.includes(member)).map(({ pid }) => pid);

    const active = this.count(silent ? this.members : awaited, activity, now);
    const keys = awaited.map(({ pid }) => pid).join();
    const moved = keys !== this.toolKeys || awaited.some(({ pid }) => active.has(pid));
    this.toolKeys = keys;
    this.tools = {
      count: tools.length,
      running: tools.filter((tool) => !tool.stopped).length,
      leaf: findLeaf(awaited)?.name ?? null,
      lastActiveAt: moved ? now.wall : this.tools.lastActiveAt,
    };
    this.children = this.members.length - (top ? 1 : 0);
    if (silent) this.noteOutput(record, activity, eventBytes(), now.wall);
    this.inForeground ??= record.foreground ?? undefined;
    this.noteStopped(
      top,
      agents.some((agent) => agent.headless),
      now.wall,
    );
  }

  /** The tool processes in sessions that began after `sure`, and in the last to begin between `born` and then. */
  startedApartSince(born: number, sure: number): Member[] {
    const [likely, certain] = [this.apartSince(born), this.apartSince(sure)];
    const sessions = likely.filter((member) => !certain.includes(member)).map(({ pid }) => this.sessions.get(pid) ?? 0);
    return likely.filter(
      (member) => certain.includes(member) || this.sessions.get(member.pid) === Math.max(...sessions),
    );
  }

  private apartSince(born: number): Member[] {
    const older = new Set(this.members.filter((member) => member.born < born).map(({ pid }) => this.sessions.get(pid)));
    return this.members.filter((member) => this.isApart(member) && !older.has(this.sessions.get(member.pid)));
  }

  private isApart({ pid }: Member): boolean {
    return !this.ownSessions.has(this.sessions.get(pid));
  }

  /** Takes each process's counters, and gives those that have moved. I/O is read only for `watched`. */
  private count(watched: Member[], activity: Activity, now: Moment): Set<number> {
    const before = this.counters;
    const active = new Set<number>();
    const withIo = new Set(watched);
    let harnessCpuMs = 0;
    this.counters = new Map();
    this.rssBytes = 0;
    this.outputSeen = true;
    for (const member of this.members) {
      const key = `${member.pid}:${member.start}`;
      const last = before.get(key) ?? { cpuMs: 0, read: 0, written: 0, reads: 0 };
      const io = withIo.has(member) ? reader.io(member.pid) : last;
      const counters = { cpuMs: member.cpuMs, read: io?.read ?? 0, written: io?.written ?? 0, reads: io?.reads ?? 0 };
      this.counters.set(key, counters);
      if (!io && member === this.members[0]) this.outputSeen = false;
      if (counters.cpuMs > last.cpuMs || counters.read > last.read || counters.written > last.written)
        active.add(member.pid);
      const cpuMs = before.has(key) ? Math.max(0, counters.cpuMs - last.cpuMs) : 0;
      if (this.harnessPids.includes(member.pid)) harnessCpuMs += cpuMs;
      this.cpuMs += cpuMs;
      this.rssBytes += member.rssBytes;
      this.written += Math.max(0, counters.written - last.written) - wakeUpBytes(member, last, counters);
    }
    const span = now.elapsed - (this.sampledAt ?? now.elapsed);
    // Smoothed, since samples can be closer together than the counter's own step.
    if (span > 0)
      this.harnessCpuPercent += ((100 * harnessCpuMs) / span - this.harnessCpuPercent) * Math.min(1, span / 1000);
    this.sampledAt = now.elapsed;
    if (active.size > 0) activity.lastLife = Math.max(activity.lastLife, now.wall);
    return active;
  }

  private noteOutput({ id, detached }: RunRecord, activity: Activity, eventBytes: number, now: number): void {
    if (this.written - eventBytes > this.output) noteProgress(activity, now);
    this.output = Math.max(this.output, this.written - eventBytes);
    if (this.outputSeen || !detached) return;
    this.outputSeen = true;
    noteProgress(activity, Math.min(now, statOf(runFile(id, 'log'))?.mtimeMs ?? 0));
  }

  /** Ctrl+Z stops the job that has the keyboard. SIGTTIN stops one that has not. */
  private noteStopped(top: Member | undefined, headless: boolean, now: number): void {
    if (top && !top.stopped) this.inForeground = top.terminal === 'foreground';
    this.interactive = this.inForeground === true;
    const stopped = top?.stopped ? top : this.members.find((member) => member.stopped);
    if (!stopped) return void (this.stopped = null);
    const byUser = stopped === top && top.terminal === 'background' && (this.inForeground ?? !headless);
    this.stopped = { name: stopped.name, pid: stopped.pid, since: this.stopped?.since ?? now, byUser };
  }
}

/** An event loop wakes itself by writing 8 bytes and reading them back, which is no output. */
function wakeUpBytes({ name }: Member, last: Counters, counters: Counters): number {
  const read = counters.read - last.read;
  const onlyWakeUps = read === 8 * (counters.reads - last.reads) && /^(node|MainThread|bun|deno)/.test(name);
  return onlyWakeUps ? Math.min(read, counters.written - last.written) : 0;
}

/** Each process's session. Where the OS does not tell it, it is that of the nearest leader above. */
function findSessions(members: Member[], top: Member | undefined): Map<number, number> {
  const byPid = new Map(members.map((member) => [member.pid, member]));
  const sessionOf = (member: Member): number => {
    const parent = byPid.get(member.ppid);
    if (member.session !== null) return member.session;
    return member.leader || !parent || member === top || parent === member ? member.pid : sessionOf(parent);
  };
  return new Map(members.map((member) => [member.pid, sessionOf(member)]));
}

/** The youngest process that has no child, which is what the rest wait on. */
function findLeaf(processes: Member[]): Member | undefined {
  const parents = new Set(processes.map(({ ppid }) => ppid));
  return processes.filter(({ pid }) => !parents.has(pid)).sort((a, b) => b.born - a.born || b.pid - a.pid)[0];
}
