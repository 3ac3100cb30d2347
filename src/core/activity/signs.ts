// What a run is doing, from its transcripts and from what the machine shows of it.
import { activeTime } from './active-time';
import type { Activity, Thread, ToolCall } from './activity';
import type { Waiting } from '../model/change';
import type { Intervention } from '../model/facts';
import type { Evidence } from '../model/account';
import type { RunState } from '../model/run';
import { isNeverSlowAlone } from './waiting-calls';

/** What is known of the open request's connection at `seenAt`. */
export interface StreamSigns {
  seenAt: number;
  /** The last byte either way: a new upload is a new attempt, whose silence starts afresh. */
  quietSince: number;
  lastReceivedAt: number;
  /** How long the harness may be waiting between two attempts, if that is what the silence looks like. */
  backoff: number;
}

/** What the process table and the sockets show. */
export interface Signs {
  /** `silent` is a program that reports nothing; `unreadable` one whose transcripts cannot be read or told apart. */
  transcript: 'read' | 'silent' | 'unreadable';
  /** A silent program has sent heartbeats or usage, so it would have told of a person's prompt too. */
  beats: boolean;
  /** It takes one prompt and exits. */
  headless: boolean;
  /** It can ask the user something without writing that down. */
  asksUnseen: boolean;
  /** Its tools' processes. For a silent program, all its descendants. `attachedSince` is the start of the oldest that runs and has not daemonised. */
  tools: { count: number; running: number; attachedSince: number; leaf: string | null; lastActiveAt: number };
  /** When a process that an awaited call started was last seen, or Infinity while there is one. */
  calledSeenAt: number;
  /** The program of a command that the harness left running when its call returned. */
  lingering: string | null;
  /** Its harnesses have no session, and no tool has been seen in the run. */
  unbegun: boolean;
  children: number;
  /** The harness's own share of a core. */
  cpuPercent: number;
  /** The bytes that the largest harness's own processes hold. */
  memory: number;
  stopped: { name: string; pid: number; since: number; byUser: boolean } | null;
  stream: StreamSigns | null;
  wokeAt: number;
  /** When whatever launched it was found gone, if it has no deadline and was not detached on purpose. */
  abandonedAt: number | null;
}

/** All that a replay knows: there are no processes or sockets to look at. */
export const TRANSCRIPT_ONLY: Signs = {
  transcript: 'read',
  beats: false,
  headless: false,
  asksUnseen: false,
  tools: { count: 0, running: 0, attachedSince: Infinity, leaf: null, lastActiveAt: Infinity },
  calledSeenAt: -Infinity,
  lingering: null,
  unbegun: false,
  children: 0,
  cpuPercent: 0,
  memory: 0,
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

export function isTurnOpen(activity: Activity, signs: Signs): boolean {
  return signs.transcript === 'silent' || openThreads(activity).length > 0;
}

/** A tool that runs inside the harness is done sooner than this. */
const PROMPT_SUSPECTED_AFTER = 3000;

/** Why the run is waiting for the user, if it is. */
export function findWait(activity: Activity, signs: Signs, now: number): Waiting | null {
  if (signs.stopped?.byUser) return { on: 'ctrl-z', since: signs.stopped.since };
  for (const { needsYou } of activity.threads) {
    if (needsYou) return { on: 'you', ...needsYou };
  }
  const call = signs.asksUnseen ? awaitedCalls(activity)[0] : undefined;
  // A call can be queued behind the one before it, so only the oldest tells, and only since the last one ended.
  if (!call || !isNeverSlowAlone(call.name, call.input)) return null;
  const since = Math.max(call.since, signs.calledSeenAt, activity.lastToolEnd);
  if (now - since < PROMPT_SUSPECTED_AFTER) return null;
  return { on: 'approval', tool: call.name, since };
}

/** Since when the user may have been holding the run up. Any call with no process may be such a wait, and no limit acts on that doubt. */
export function findPause(activity: Activity, signs: Signs, now: number): number | null {
  const wait = findWait(activity, signs, now);
  if (wait) return wait.since;
  const call = signs.asksUnseen && signs.tools.count === 0 ? awaitedCalls(activity)[0] : undefined;
  const since = Math.max(call?.since ?? now, signs.tools.lastActiveAt);
  return now - since < PROMPT_SUSPECTED_AFTER ? null : since;
}

type LiveWork = Pick<Intervention & { is: 'deferred' }, 'work' | 'name'>;

/**
 * The one test of live work, which defers limits: says what is working, or gives null.
 * `within` is how lately a subagent must have progressed, or a stream have received a byte.
 */
export function findLiveWork(activity: Activity, signs: Signs, within: number, now: number): LiveWork | null {
  if (signs.tools.running > 0) return { work: 'process', name: signs.tools.leaf };
  const recent = (at: number, until = now) => activeTime(activity, at, until) < within;
  const subagent = openThreads(activity).find((thread) => thread.subagent !== null && recent(thread.lastProgress));
  if (subagent) return { work: 'subagent', name: subagent.subagent };
  return signs.stream && recent(signs.stream.lastReceivedAt, signs.stream.seenAt)
    ? { work: 'stream', name: null }
    : null;
}

/** TLS sends bytes of its own just after an upload, which are no answer. */
const HANDSHAKE_BYTES_WITHIN = 1000;

export function hasReceived(stream: StreamSigns | null, opened: number): stream is StreamSigns {
  return !!stream && stream.backoff === 0 && stream.lastReceivedAt > opened + HANDSHAKE_BYTES_WITHIN;
}

export interface Doing {
  state: RunState;
  waiting: Waiting | null;
}

export function findState(activity: Activity, signs: Signs, warnSilence: number, now: number): Doing {
  const wait = findWait(activity, signs, now);
  if (wait) return { state: 'needs-you', waiting: wait };
  if (signs.unbegun && !signs.headless)
    return { state: 'idle', waiting: { on: 'first-prompt', since: activity.startedAt } };
  if (signs.transcript !== 'read') return { state: 'running', waiting: null };

  const open = openThreads(activity);
  const subagents = open.filter((thread) => thread.subagent !== null);
  const main = open.findLast((thread) => thread.subagent === null);
  const calls = open.flatMap((thread) => (thread.subagent === null ? [...thread.tools.values()] : []));
  const call = calls.find(({ delegates }) => !delegates || subagents.length === 0);
  if (call)
    return { state: 'tool', waiting: { on: 'tool', name: call.name, more: calls.length - 1, since: call.since } };
  const { subagent: name, turn } = subagents[0] ?? {};
  const turnIsOver = !main && activity.lastTurnEnd > -Infinity;
  if (turn && !turnIsOver && (!main || calls.length > 0)) {
    return {
      state: 'tool',
      waiting: { on: 'subagent', name: name ?? '', more: subagents.length - 1, since: turn.since },
    };
  }
  const { failure } = activity;
  if (!main && failure) return { state: 'failed', waiting: { on: 'remedy', failure, since: failure.at } };
  if (turnIsOver && (turn || signs.lingering !== null || [...activity.threads].some((thread) => thread.background))) {
    const what = name ?? signs.lingering ?? signs.tools.leaf;
    return { state: 'background', waiting: { on: 'background', name: what, since: activity.lastTurnEnd } };
  }
  if (!main)
    return { state: 'idle', waiting: { on: 'prompt', since: Math.max(activity.startedAt, activity.lastTurnEnd) } };
  if (main.retry) {
    const { since, until } = main.retry;
    return { state: 'retrying', waiting: { on: 'retry', backoff: until - since, since } };
  }
  const since = main.request?.opened ?? Math.max(main.lastProgress, main.turn?.since ?? 0);
  const { stream } = signs;
  // Keepalives can be many seconds apart, and the state should not flicker between them.
  if (
    stream &&
    activeTime(activity, stream.quietSince, stream.seenAt) >=
      Math.max(stream.backoff, Math.min(30_000, warnSilence / 2 || Infinity))
  ) {
    return { state: 'model', waiting: { on: 'model', stream: 'silent', since: stream.quietSince } };
  }
  const receiving = hasReceived(stream, since);
  return { state: 'model', waiting: { on: 'model', stream: receiving ? 'receiving' : null, since } };
}

/** How the run stands at `now`, for its forensics. */
export function takeEvidence(activity: Activity, signs: Signs, now: number): Evidence {
  // A program that reports nothing has a turn open for as long as it runs.
  const known = { turnOpen: isTurnOpen(activity, signs), liveChildren: signs.children };
  if (signs.transcript === 'unreadable') return { ...known, unreadable: true };
  const { state, waiting } = findState(activity, { ...signs, stream: null }, 0, now);
  const since = (at: number) => Math.max(0, Math.round(now - at));
  return {
    ...known,
    unreadable: false,
    sinceLife: since(activity.lastLife),
    sinceProgress: since(activity.lastProgress),
    ...(waiting && state !== 'idle' && state !== 'failed' && { inFlight: state, inFlightFor: since(waiting.since) }),
  };
}
