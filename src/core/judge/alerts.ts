// Alerts say what was seen. They never stop, signal or reset anything.
import { activeTime } from '../activity/active-time';
import type { Activity } from '../activity/activity';
import { MINUTE, SECOND } from '../model/duration';
import type { Deadline } from '../model/record';
import { findEcho } from '../activity/echoes';
import { findCycle } from '../activity/repeats';
import type { AlertKind } from '../model/alert-kinds';
import type { AlertFact, RaisedAlert } from '../model/facts';
import type { Failure } from '../model/failure';
import type { Settings } from '../model/settings';
import { awaitedCalls, findWait, hasReceived, isTurnOpen, openRequests, type Signs } from '../activity/signs';

/** An alert's condition, as it holds at one moment. */
export interface Finding {
  kind: AlertKind;
  fact: AlertFact;
  /** When it began to hold, where that was before it was noticed. */
  since?: number;
}

interface Case {
  activity: Activity;
  signs: Signs;
  settings: Settings;
  alerts: RaisedAlert[];
  now: number;
}

const SILENCE_AFTER_WAKE = 20 * SECOND;
const SPENDING_WINDOW = 10 * MINUTE;
/** Debuggers and CPU limiters stop a process for moments. */
const BRIEF_STOP = 500;
/** A harness that prompts itself spends much of its time between turns, as its hook runs. */
const BETWEEN_TURNS = 10 * SECOND;
/** A heap rises and falls with each collection, which is no recovery. */
const MEMORY_CLEARS_AT = 0.9;
const MAX_ALERTS = 200;
const LEFTOVERS_NAMED = 10;

export function findAlerts(evidence: Case): Finding[] {
  const { activity, signs, now } = evidence;
  const always = [suspended(evidence), unattended(evidence), memory(evidence)];
  if (signs.transcript === 'unreadable') return [...always, neverBegan(evidence)].filter((found) => found !== null);
  // A suspended process explains the quiet, and so does a question that the user has not answered.
  const explained = signs.stopped !== null || findWait(activity, signs, now) !== null;
  const timed = explained ? [] : [silentStream, noProgress, quietTool, notExiting].map((rule) => rule(evidence));
  return [...always, findFailedAlert(activity.failure), looping(evidence), ...timed].filter((found) => found !== null);
}

/** Raises what is newly found, brings what stands up to date and clears the rest. */
export function reconcileAlerts(alerts: RaisedAlert[], findings: Finding[], now: number): void {
  for (const alert of alerts) {
    if (alert.until === null && !findings.some(({ kind }) => kind === alert.kind))
      alert.until = Math.max(now, alert.since);
  }
  for (const { kind, fact, since: exactly = now } of findings) {
    const since = Math.floor(exactly);
    const last = alerts.findLast((alert) => alert.kind === kind);
    // The same episode again, such as a loop that spans turns, is not a new alert.
    if (last && (last.until === null || last.since === since)) Object.assign(last, { fact, until: null });
    else alerts.push({ kind, fact, since, until: null });
  }
  if (alerts.length <= MAX_ALERTS) return;
  const oldestCleared = alerts.findIndex((alert) => alert.until !== null);
  alerts.splice(Math.max(0, oldestCleared), 1);
}

function silentStream({ activity, signs, settings }: Case): Finding | null {
  const { stream, wokeAt } = signs;
  const opened = openRequests(activity)[0];
  if (!stream || opened === undefined || !settings.warnSilence) return null;
  // The kernel's own clock stands still during sleep, so a byte from before it can seem as late as the wake.
  const asleep = opened < wokeAt && stream.quietSince <= wokeAt + SECOND;
  if (asleep && stream.seenAt - wokeAt >= SILENCE_AFTER_WAKE) {
    return { kind: 'silent-stream', fact: { is: 'no-bytes-since-sleep', ms: stream.seenAt - wokeAt } };
  }
  const ms = activeTime(activity, stream.quietSince, stream.seenAt);
  return ms < Math.max(settings.warnSilence, stream.backoff)
    ? null
    : { kind: 'silent-stream', fact: { is: 'no-bytes', ms } };
}

function noProgress({ activity, signs, settings, alerts, now }: Case): Finding | null {
  const ms = activeTime(activity, activity.lastProgress, now);
  const last = alerts.findLast((alert) => alert.kind === 'no-progress');
  // A back-off announced after the alert is no recovery.
  const stands = last?.until === null && last.since > activity.lastProgress;
  const threshold = settings.warnNoProgress + (stands ? 0 : activity.longestBackoff);
  if (!settings.warnNoProgress || ms < threshold) return null;
  if (!isTurnOpen(activity, signs) || awaitedCalls(activity).length > 0) return null;
  const spinning = signs.cpuPercent >= 50;
  const silent = signs.transcript === 'silent';
  if (silent && signs.asksUnseen && !spinning) return null;
  const { stream } = signs;
  const lately = Math.min(MINUTE, ms / 2, settings.warnSilence || Infinity);
  const receiving =
    hasReceived(stream, openRequests(activity)[0] ?? now) && stream.seenAt - stream.lastReceivedAt < lately;
  const alive = now - activity.lastLife < Math.min(MINUTE, ms / 2);
  const fact = { is: 'no-progress', ms, silent, retries: activity.retries, receiving, spinning, alive } as const;
  return { kind: 'no-progress', fact, since: now - (ms - threshold) };
}

/** One that only keeps no transcript uses CPU or runs tools. */
function neverBegan({ activity, signs, settings, now }: Case): Finding | null {
  if (!signs.unbegun || !signs.headless || signs.stopped || !settings.warnNoProgress) return null;
  const ms = activeTime(activity, activity.lastLife, now);
  return ms < settings.warnNoProgress ? null : { kind: 'no-progress', fact: { is: 'never-began', ms } };
}

function quietTool({ activity, signs, settings, now }: Case): Finding | null {
  const call = awaitedCalls(activity).at(-1);
  if (!call || !settings.warnQuietTool) return null;
  const ms = activeTime(activity, Math.min(now, Math.max(call.since, signs.tools.lastActiveAt)), now);
  if (ms < settings.warnQuietTool) return null;
  return { kind: 'quiet-tool', fact: { is: 'quiet-tool', tool: call.name, leaf: signs.tools.leaf, ms } };
}

function looping({ activity, settings: { warnRepeats }, now }: Case): Finding | null {
  for (const { repeats, echoes, subagent, turn, lastTurn } of warnRepeats ? activity.threads : []) {
    const echo = findEcho(echoes, warnRepeats);
    const promptsItself = subagent === null && lastTurn && (echo || !lastTurn.human);
    if (!turn && !(promptsItself && now - Math.max(lastTurn.until, echo?.until ?? 0) < BETWEEN_TURNS)) continue;
    const cycle = findCycle(repeats, warnRepeats);
    if (cycle) {
      const { names, times, since, until } = cycle;
      return { kind: 'looping', fact: { is: 'same-calls', names, times, ms: until - since, subagent }, since };
    }
    if (!echo) continue;
    const { what, times, since, until } = echo;
    return { kind: 'looping', fact: { is: 'no-calls', what, times, ms: until - since, subagent }, since };
  }
  return null;
}

function memory({ signs: { memory: bytes }, settings: { warnMemory: threshold }, alerts }: Case): Finding | null {
  const stands = alerts.some(({ kind, until }) => kind === 'memory' && until === null);
  if (!threshold || bytes <= threshold * (stands ? MEMORY_CLEARS_AT : 1)) return null;
  return { kind: 'memory', fact: { is: 'memory', bytes, threshold } };
}

function suspended({ signs: { stopped }, now }: Case): Finding | null {
  if (!stopped || stopped.byUser || now - stopped.since < BRIEF_STOP) return null;
  return { kind: 'suspended', fact: { is: 'suspended', name: stopped.name, pid: stopped.pid }, since: stopped.since };
}

function notExiting({ activity, signs, settings, now }: Case): Finding | null {
  if (!signs.headless || !settings.warnNotExiting || activity.lastTurnEnd < activity.startedAt) return null;
  if (isTurnOpen(activity, signs) || signs.tools.count > 0) return null;
  const ms = activeTime(activity, Math.max(activity.lastProgress, Math.min(now, signs.tools.lastActiveAt)), now);
  return ms < settings.warnNotExiting ? null : { kind: 'not-exiting', fact: { is: 'not-exiting', ms } };
}

function unattended({ activity, signs: { abandonedAt }, now }: Case): Finding | null {
  if (abandonedAt === null || activity.lastUsage <= abandonedAt) return null;
  if (activeTime(activity, activity.lastUsage, now) > SPENDING_WINDOW) return null;
  return { kind: 'unattended', fact: { is: 'unattended' }, since: abandonedAt };
}

/** The last 5 minutes of a TTL, or its last tenth. `left` is the time to go. */
export function findDeadlineAlert({ ttl, overslept }: Deadline, left: number): Finding | null {
  if (overslept) return { kind: 'deadline-near', fact: { is: 'overslept' } };
  const stretch = Math.min(5 * MINUTE, ttl / 10);
  return left > stretch ? null : { kind: 'deadline-near', fact: { is: 'last-stretch', stretch, ttl } };
}

/** The only alerts that outlast a run. */
export function findEndAlerts(
  failure: Failure | null,
  leftovers: { name: string; pid: number }[],
  endedAt: number,
): Finding[] {
  return [findFailedAlert(failure), findLeftoversAlert(leftovers, endedAt)].filter((found) => found !== null);
}

function findFailedAlert(failure: Failure | null): Finding | null {
  return failure && { kind: 'failed', fact: { is: 'failed', ...failure }, since: failure.at };
}

function findLeftoversAlert(leftovers: { name: string; pid: number }[], endedAt: number): Finding | null {
  if (leftovers.length === 0) return null;
  const first = leftovers.slice(0, LEFTOVERS_NAMED).map(({ name, pid }) => ({ name, pid }));
  return { kind: 'leftovers', fact: { is: 'leftovers', count: leftovers.length, first }, since: endedAt };
}
