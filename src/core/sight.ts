// What a run is doing, from its records and from what the machine shows of it.
import { activeTime } from './active-time';
import type { Activity, Thread, ToolCall } from './activity';
import { formatDuration } from './duration';
import type { Evidence } from './seen';
import type { RunState } from './run';
import type { StreamSight } from './stream';

/** What the process table and the sockets show. */
export interface Sight {
  /** `silent` is a program that reports nothing; `unreadable` one whose records cannot be read or told apart. */
  records: 'read' | 'silent' | 'unreadable';
  /** A silent program has sent heartbeats or usage, so it would have told of a person's prompt too. */
  beats: boolean;
  /** It takes one prompt and exits. */
  headless: boolean;
  /** It can ask the user something without leaving a record of it. */
  asksUnseen: boolean;
  /** Its tools' processes. For a silent program, all its descendants. */
  tools: { count: number; running: number; leaf: string | null; lastActiveAt: number };
  children: number;
  /** The harness's own share of a core. */
  cpuPercent: number;
  stopped: { name: string; pid: number; since: number; byUser: boolean } | null;
  stream: StreamSight | null;
  wokeAt: number;
  /** When whatever launched it was found gone, if it has no deadline and was not detached on purpose. */
  abandonedAt: number | null;
}

/** All that a replay knows: there are no processes or sockets to look at. */
export const RECORDS_ONLY: Sight = {
  records: 'read',
  beats: false,
  headless: false,
  asksUnseen: false,
  tools: { count: 0, running: 0, leaf: null, lastActiveAt: Infinity },
  children: 0,
  cpuPercent: 0,
  stopped: null,
  stream: null,
  wokeAt: -Infinity,
  abandonedAt: null,
};

export function openThreads(activity: Activity): Thread[] {
  return [...activity.threads].filter((thread) => thread.turn);
}

/** The tool calls that turns await, oldest first. One that runs a subagent we can see is that subagent's to account for. */
export function awaitedCalls(activity: Activity): ToolCall[] {
  const open = openThreads(activity);
  const subagentSeen = open.some((thread) => thread.subagent !== null);
  return open
    .flatMap((thread) => [...thread.tools.values()])
    .filter((call) => !(call.delegates && subagentSeen))
    .sort((a, b) => a.since - b.since);
}

/** When each open model request was last sent, oldest first. */
export function openRequests(activity: Activity): number[] {
  return openThreads(activity)
    .flatMap((thread) => thread.request?.since ?? [])
    .sort((a, b) => a - b);
}

export function isTurnOpen(activity: Activity, sight: Sight): boolean {
  return sight.records === 'silent' || openThreads(activity).length > 0;
}

/** A tool that runs inside the harness is done sooner than this. */
const PROMPT_SUSPECTED_AFTER = 3000;

/** Why the run is waiting for the user, if it is. */
export function findWait(activity: Activity, sight: Sight, now: number): { what: string; since: number } | null {
  if (sight.stopped?.byUser) return { what: 'needs you: suspended with Ctrl+Z', since: sight.stopped.since };
  for (const { needsYou } of activity.threads) {
    if (needsYou)
      return { what: needsYou.reason ? `needs you: ${needsYou.reason}` : 'needs you', since: needsYou.since };
  }
  const call = sight.asksUnseen && sight.tools.count === 0 ? awaitedCalls(activity)[0] : undefined;
  const since = Math.max(call?.since ?? now, sight.tools.lastActiveAt);
  if (!call || now - since < PROMPT_SUSPECTED_AFTER) return null;
  return { what: `may need you: ${call.name} has no process`, since };
}

/**
 * The one test of live work, which defers limits: says what is working, or gives null.
 * `within` is how lately a subagent must have progressed, or a stream have received a byte.
 */
export function findLiveWork(activity: Activity, sight: Sight, within: number, now: number): string | null {
  if (sight.tools.running > 0) return `a running process (${sight.tools.leaf ?? 'unnamed'})`;
  const recent = (at: number, until = now) => activeTime(activity, at, until) < within;
  const subagent = openThreads(activity).find((thread) => thread.subagent !== null && recent(thread.lastProgress));
  if (subagent) return `a working subagent (${subagent.subagent ?? ''})`;
  return sight.stream && recent(sight.stream.lastReceivedAt, sight.stream.seenAt) ? 'a stream that is receiving' : null;
}

/** TLS sends bytes of its own just after an upload, which are no answer. */
const HANDSHAKE_BYTES_WITHIN = 1000;

export interface Doing {
  state: RunState;
  waitingOn: { what: string; since: number } | null;
}

export function findState(activity: Activity, sight: Sight, warnSilence: number, now: number): Doing {
  const doing = (state: RunState, what: string, since: number): Doing => ({ state, waitingOn: { what, since } });
  const wait = findWait(activity, sight, now);
  if (wait) return { state: 'needs-you', waitingOn: wait };
  if (sight.records !== 'read') return { state: 'running', waitingOn: null };

  const open = openThreads(activity);
  const subagents = open.filter((thread) => thread.subagent !== null);
  const main = open.findLast((thread) => thread.subagent === null);
  const calls = open.flatMap((thread) => (thread.subagent === null ? [...thread.tools.values()] : []));
  const call = calls.find(({ delegates }) => !delegates || subagents.length === 0);
  const more = (all: unknown[]) => (all.length > 1 ? ` and ${all.length - 1} more` : '');
  if (call) return doing('tool', `tool ${call.name}${more(calls)}`, call.since);
  const subagent = subagents[0];
  if (subagent?.turn && (!main || calls.length > 0)) {
    return doing('tool', `subagent ${subagent.subagent ?? ''}${more(subagents)}`, subagent.turn.since);
  }
  if (!main) return doing('idle', 'idle', Math.max(activity.startedAt, activity.lastTurnEnd));
  if (main.retry) {
    const backoff = formatDuration(main.retry.until - main.retry.since);
    return doing('retrying', `retrying after a back-off of ${backoff}`, main.retry.since);
  }
  const since = main.request?.opened ?? Math.max(main.lastProgress, main.turn?.since ?? 0);
  const { stream } = sight;
  if (!stream) return doing('model', 'model', since);
  // Keepalives can be many seconds apart, and the state should not flicker between them.
  const silent =
    activeTime(activity, stream.quietSince, stream.seenAt) >= Math.min(30_000, warnSilence / 2 || Infinity);
  if (silent) return doing('model', 'model, no bytes for', stream.quietSince);
  return doing('model', stream.lastReceivedAt > since + HANDSHAKE_BYTES_WITHIN ? 'model, receiving' : 'model', since);
}

/** How the run stands at `now`, for its forensics. */
export function takeEvidence(activity: Activity, sight: Sight, now: number): Evidence {
  // A program that reports nothing has a turn open for as long as it runs.
  const known = { turnOpen: isTurnOpen(activity, sight), liveChildren: sight.children };
  if (sight.records === 'unreadable') return { ...known, unreadable: true };
  const { state, waitingOn } = findState(activity, { ...sight, stream: null }, 0, now);
  const since = (at: number) => Math.max(0, Math.round(now - at));
  return {
    ...known,
    unreadable: false,
    sinceLife: since(activity.lastLife),
    sinceProgress: since(activity.lastProgress),
    ...(waitingOn && state !== 'idle' && { inFlight: state, inFlightFor: since(waitingOn.since) }),
  };
}
