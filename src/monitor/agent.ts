// One harness process inside a run, with its wrappers: which records are its own, and what it says of itself.
import { homedir } from 'node:os';
import { type Activity, addThread, applyEvent, endTurn, type SpanSink, type Thread } from '../core/activity';
import type { Moment } from '../core/deadline';
import type { Event } from '../core/events';
import { isSame } from '../core/record';
import type { Harness, HarnessProcess, Located, Locator } from '../harnesses/harness';
import type { Member } from '../system/members';
import type { ProcessInfo } from '../system/process-reader';
import { reader } from '../system/processes';
import type { Discovery, Sighting } from './discovery';
import type { Source } from './source';

const RESUMING = /^(resume|fork|-[rcs]|--(resume|continue|session|fork-session)(=.*)?)$/;
/** A new session's first rows can seem a little older than its process. */
const CLOCK_SLACK = 5000;

export class Agent {
  readonly harness: Harness;
  readonly process: HarnessProcess;
  readonly headless: boolean;
  /** Names this process among all that ever were in the run. */
  readonly scope: string;
  /** Rows from before this belong to an earlier run of the session. */
  readonly since: number;
  /** The records that it writes now, its main session's first. */
  sources: Source[] = [];
  /** Another harness started it, as a tool. */
  nested = false;
  goneAt: number | null = null;
  private status: Event | undefined;
  private thread: Thread | null = null;
  private readonly locator: Locator | undefined;

  constructor({ info, harness, args, cwd }: Sighting, now: Moment) {
    const env = reader.environment(info.pid);
    const startedAt = Math.floor(now.wall - (now.elapsed - info.born));
    this.harness = harness;
    this.process = { chain: [info], startedAt, cwd, env, home: env.HOME || homedir(), rivalSeenAt: -Infinity };
    this.headless = harness.isHeadless(args);
    this.scope = `${info.pid}:${info.start}`;
    this.since = startedAt - (args.some((arg) => RESUMING.test(arg)) ? 0 : CLOCK_SLACK);
    this.locator = harness.records?.createLocator(this.process);
  }

  get ambiguous(): boolean {
    return this.goneAt === null && this.process.rivalSeenAt === Infinity;
  }

  get hasRecords(): boolean {
    return this.thread !== null || this.sources.some((source) => source.hasRows);
  }

  /** `chain` is empty once it has gone, when its records are looked for one last time. */
  locate(chain: ProcessInfo[], discovery: Discovery, now: number): Located {
    const { process, harness } = this;
    if (chain.length === 0) this.goneAt = now;
    else {
      process.chain = chain;
      // A fork of it that has yet to exec looks like another harness.
      const isOwn = ({ info }: Sighting) => chain.some(({ pid }) => pid === info.pid || pid === info.ppid);
      const rival = harness.matchedByFolder && discovery.hasRival(harness, process.cwd, isOwn);
      if (rival || process.rivalSeenAt === Infinity) process.rivalSeenAt = rival ? Infinity : now;
    }
    const located = this.locator?.(now, chain.length === 0) ?? { records: [] };
    // What is written from now on is a later process's.
    if (chain.length === 0) setTimeout(() => (process.rivalSeenAt = Infinity));
    return located;
  }

  /** The harness's own word outranks its transcript, unless the transcript is newer. */
  applyStatus(status: Event | undefined, activity: Activity, onSpan: SpanSink): void {
    if (!status) return;
    this.thread ??= addThread(activity);
    if (status !== this.status && (status.type !== 'turn-end' || this.thread.needsYou)) {
      applyEvent(activity, this.thread, { ...status, at: Math.max(status.at, this.process.startedAt) }, onSpan);
    }
    this.status = status;
    const main = this.sources[0];
    if (status.type !== 'turn-end' || !main?.hasOpenTurn || status.at < main.lastEventAt) return;
    for (const thread of main.threads.values()) applyEvent(activity, thread, status, onSpan);
  }

  retire(activity: Activity, at: number, onSpan: SpanSink): void {
    if (!this.thread) return;
    endTurn(activity, this.thread, at, onSpan);
    activity.threads.delete(this.thread);
  }
}

/** Groups a run's harness processes: one that a wrapper of its own kind started, in the same session, is that wrapper's. */
export function findChains(
  members: Member[],
  discovery: Discovery,
): { head: Sighting; chain: Member[]; nested: boolean }[] {
  const byPid = new Map(members.map((member) => [member.pid, member]));
  const sightingOf = (member: Member) => {
    const sighting = discovery.sightings.get(member.pid);
    return isSame(sighting?.info, member) ? sighting : undefined;
  };
  const chains = new Map<number, { head: Sighting; chain: Member[]; nested: boolean }>();
  for (const member of members.filter(sightingOf).sort((a, b) => a.born - b.born || a.pid - b.pid)) {
    const head = sightingOf(member);
    let above = byPid.get(member.ppid);
    let crossed = member.leader;
    for (; above && !sightingOf(above); above = byPid.get(above.ppid)) crossed ||= above.leader;
    const outer = above && chains.get(above.pid);
    if (outer && !crossed && outer.head.harness === head?.harness) {
      outer.chain.push(member);
      chains.set(member.pid, outer);
    } else if (head)
      chains.set(member.pid, { head, chain: [member], nested: outer?.head.harness.records !== undefined });
  }
  return [...new Set(chains.values())];
}
