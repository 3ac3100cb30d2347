// Decides which of the user's limits has expired. The TTL is the controller's own, and is not here.
import { activeTime } from '../activity/active-time';
import { type Activity, type Lingering, overlapsLast, type ToolCall } from '../activity/activity';
import { ceilingOf, type LimitName, type Limits, type StreamLimit } from '../model/limits';
import type { Intervention } from '../model/facts';
import type { EndReason } from '../model/record';
import {
  awaitedCalls,
  findLiveWork,
  findPause,
  isTurnOpen,
  openRequests,
  openThreads,
  type Signs,
} from '../activity/signs';
import type { Traffic } from '../activity/stream';
import { spentTokens } from '../model/tokens';

export type Ruling =
  | { action: 'stop'; reason: EndReason; limit: number | null }
  | { action: 'defer'; by: Intervention }
  /** It would be a stop, but whether an open request is receiving has yet to be seen. */
  | { action: 'look' }
  | { action: 'stop-tool' | 'overlap'; call: ToolCall | Lingering };

export interface LimitCase {
  activity: Activity;
  signs: Signs;
  limits: Limits;
  /** When a stop after the turn was asked for. */
  afterTurn: number | null;
  /** Tokens spent by the runs inside this one. */
  spentInside: number;
  /** Whether an open request's connection has been looked for lately. Until then its silence is unknown. */
  streamKnown: boolean;
  now: number;
}

/** However short a limit is, a stream or subagent may pause this long and still be live. */
const SHORTEST_PAUSE = 2500;
const AFTER_TURN_PAUSE = 30_000;
/** Some harnesses' turns seem to end a moment before they call a tool. */
const TURN_SETTLES = 300;
const TURN_BEGINS = 2000;

export function ruleOnLimits(evidence: LimitCase): Ruling[] {
  const { activity, signs, limits, now } = evidence;
  if (signs.transcript === 'unreadable') return [];
  if (limits.maxTokens && spentTokens(activity.tokens) + evidence.spentInside >= limits.maxTokens)
    return [{ action: 'stop', reason: 'tokens', limit: limits.maxTokens }];
  if (findPause(activity, signs, now) !== null) return [];
  return [turn, idle, inactivity, afterTurn, tool, lingeringTools].flatMap((rule) => rule(evidence) ?? []);
}

function turn({ activity, signs, limits: { maxTurnDuration: limit }, now }: LimitCase): Ruling | null {
  const starts = openThreads(activity).flatMap((thread) => (thread.subagent === null && thread.turn?.since) || []);
  const since = signs.transcript === 'silent' ? activity.startedAt : Math.min(now, ...starts);
  return limit && activeTime(activity, since, now) >= limit ? { action: 'stop', reason: 'turn', limit } : null;
}

function idle(evidence: LimitCase): Ruling | null {
  const { activity, signs, limits, now } = evidence;
  const limit = limits.idleTimeout;
  if (!limit || !isTurnOpen(activity, signs)) return null;
  const quiet = activeTime(activity, activity.lastProgress, now);
  return quiet < limit ? null : unlessLive(evidence, 'idleTimeout', 'idle', limit, quiet);
}

function inactivity(evidence: LimitCase): Ruling | null {
  const { activity, signs, limits, now } = evidence;
  const limit = limits.exitAfterInactivity;
  if (
    !limit ||
    (signs.transcript === 'silent' && !signs.beats) ||
    openThreads(activity).some((thread) => thread.turn?.human)
  )
    return null;
  if (activeTime(activity, activity.attendedUntil, now) < limit) return null;
  // Self-prompted turns hold off neither the limit nor its ceiling.
  const quiet = activeTime(activity, Math.max(activity.attendedUntil, activity.lastSubagentProgress), now);
  return unlessLive(evidence, 'exitAfterInactivity', 'inactivity', limit, quiet);
}

function afterTurn(evidence: LimitCase): Ruling | null {
  const { activity, signs, afterTurn: asked, now } = evidence;
  if (asked === null || signs.transcript === 'silent') return null;
  const turns = openThreads(activity).flatMap(({ subagent, turn }) => (subagent === null && turn) || []);
  // A turn that follows the last at once is cut as it begins. Any other is let finish.
  const isUnderWay = ({ since, human }: { since: number; human: boolean }) =>
    since <= asked || now - since > TURN_BEGINS || (human && since - activity.lastTurnEnd > TURN_SETTLES);
  if (turns.some(isUnderWay) || (turns.length === 0 && now - activity.lastTurnEnd < TURN_SETTLES)) return null;
  // The harness waits on no daemon, and the next turn's own request and tools are not the last one's work.
  const tools = {
    ...signs.tools,
    running: Number(signs.tools.attachedSince < Math.min(...turns.map(({ since }) => since))),
  };
  const rest = { ...evidence, signs: { ...signs, tools, stream: null }, streamKnown: true };
  return unlessLive(rest, null, 'stopped', null, activeTime(activity, activity.lastProgress, now));
}

function unlessLive(
  evidence: LimitCase,
  name: LimitName | null,
  reason: EndReason,
  limit: number | null,
  quiet: number,
) {
  const { activity, signs, limits, streamKnown, now } = evidence;
  const stop: Ruling = { action: 'stop', reason, limit };
  if (quiet >= ceilingOf(limits, limit ?? 0)) return stop;
  const work = findLiveWork(activity, signs, Math.max(limit ?? AFTER_TURN_PAUSE, SHORTEST_PAUSE), now);
  if (work) return { action: 'defer', by: { is: 'deferred', limit: name, ...work } } satisfies Ruling;
  return streamKnown || openRequests(activity).length === 0 ? stop : ({ action: 'look' } satisfies Ruling);
}

function tool({ activity, limits, now }: LimitCase): Ruling | null {
  const calls = awaitedCalls(activity).filter(({ delegates }) => !delegates);
  const call = calls[0];
  if (!call || !limits.toolTimeout || activeTime(activity, call.since, now) < limits.toolTimeout) return null;
  // A call that came and went meanwhile may have left processes that are not this one's.
  return { action: calls.length > 1 || overlapsLast(activity, call) ? 'overlap' : 'stop-tool', call };
}

function lingeringTools({ activity, limits: { toolTimeout }, now }: LimitCase): Ruling[] {
  const overdue = activity.lingering.filter(
    ({ since, meant }) => !meant && toolTimeout && activeTime(activity, since, now) >= toolTimeout,
  );
  return overdue.map((call) => ({ action: call.overlapped ? 'overlap' : 'stop-tool', call }));
}

/** The stream limit that has expired on the connections of the open requests, as the relay saw them at `now`. */
export function ruleOnStream(activity: Activity, limits: Limits, carriers: Traffic[], now: number): StreamLimit | null {
  const requests = openRequests(activity);
  if (requests.length === 0 || awaitedCalls(activity).length > 0) return null;
  const expired = carriers.map(({ exchange, lastReceivedAt }): StreamLimit | null => {
    const past = (name: StreamLimit, since: number) =>
      activeTime(activity, Math.max(since, requests.at(-1) ?? 0), now) >= (limits[name] ?? Infinity);
    if (!exchange) return null;
    if (!exchange.answered && past('firstByteTimeout', exchange.uploadedAt)) return 'firstByteTimeout';
    if (exchange.answered && past('chunkTimeout', lastReceivedAt)) return 'chunkTimeout';
    return past('streamTimeout', exchange.startedAt) ? 'streamTimeout' : null;
  });
  // Where one of several connections is healthy, there is no telling which carries which request.
  return expired.includes(null) ? null : (expired[0] ?? null);
}
