// Alerts say what was seen. They never stop, signal or reset anything.
import { activeTime } from './active-time';
import type { Activity } from './activity';
import { formatDuration, MINUTE, SECOND } from './duration';
import type { Deadline } from './record';
import { findCycle } from './repeats';
import { type Alert, type AlertKind, iso } from './run';
import type { Settings } from './settings';
import { awaitedCalls, findWait, isTurnOpen, openRequests, openThreads, type Sight } from './sight';
import { count } from './text';

/** An alert's condition, as it holds at one moment. */
export interface Finding {
  kind: AlertKind;
  message: string;
  /** When it began to hold, where that was before it was noticed. */
  since?: number;
}

interface Case {
  activity: Activity;
  sight: Sight;
  settings: Settings;
  alerts: Alert[];
  now: number;
}

const SILENCE_AFTER_WAKE = 20 * SECOND;
const SPENDING_WINDOW = 10 * MINUTE;
/** Debuggers and CPU limiters stop a process for moments. */
const BRIEF_STOP = 500;
const MAX_ALERTS = 200;

export function findAlerts(evidence: Case): Finding[] {
  const { activity, sight, now } = evidence;
  const always = [suspended(evidence), unattended(evidence)];
  if (sight.records === 'unreadable') return always.filter((found) => found !== null);
  // A suspended process explains the quiet, and so does a question that the user has not answered.
  const explained = sight.stopped !== null || findWait(activity, sight, now) !== null;
  const timed = explained ? [] : [silentStream, noProgress, quietTool, notExiting].map((rule) => rule(evidence));
  return [...always, looping(evidence), ...timed].filter((found) => found !== null);
}

/** Raises what is newly found, rewords what stands and clears the rest. Returns those raised. */
export function reconcileAlerts(alerts: Alert[], findings: Finding[], now: number): Alert[] {
  for (const alert of alerts) {
    if (alert.until === null && !findings.some(({ kind }) => kind === alert.kind)) {
      alert.until = iso(Math.max(now, Date.parse(alert.since)));
    }
  }
  const raised: Alert[] = [];
  for (const { kind, message, since = now } of findings) {
    const last = alerts.findLast((alert) => alert.kind === kind);
    // The same episode again, such as a loop that spans turns, is not a new alert.
    if (last && (last.until === null || last.since === iso(since))) Object.assign(last, { message, until: null });
    else raised.push({ kind, message, since: iso(since), until: null });
  }
  alerts.push(...raised);
  if (alerts.length > MAX_ALERTS)
    alerts.splice(
      Math.max(
        0,
        alerts.findIndex((alert) => alert.until !== null),
      ),
      1,
    );
  return raised;
}

/** Long spans are told in whole minutes, so that a standing alert's words do not change every second. */
function roughly(ms: number): string {
  const unit = ms < MINUTE ? SECOND : MINUTE;
  return formatDuration(ms < SECOND ? ms : Math.floor(ms / unit) * unit);
}

function silentStream({ activity, sight, settings }: Case): Finding | null {
  const { stream, wokeAt } = sight;
  const opened = openRequests(activity)[0];
  if (!stream || opened === undefined || !settings.warnSilence) return null;
  // The kernel's own clock stands still during sleep, so a byte from before it can seem as late as the wake.
  const asleep = opened < wokeAt && stream.quietSince <= wokeAt + SECOND;
  if (asleep && stream.seenAt - wokeAt >= SILENCE_AFTER_WAKE) {
    const message = `the model request was opened before sleep, and has had no byte in the ${roughly(stream.seenAt - wokeAt)} since`;
    return { kind: 'silent-stream', message };
  }
  const silence = activeTime(activity, stream.quietSince, stream.seenAt);
  if (silence < settings.warnSilence) return null;
  return { kind: 'silent-stream', message: `the model request's connection has had no byte for ${roughly(silence)}` };
}

function noProgress({ activity, sight, settings, alerts, now }: Case): Finding | null {
  const quiet = activeTime(activity, activity.lastProgress, now);
  const last = alerts.findLast((alert) => alert.kind === 'no-progress');
  // A back-off announced after the alert is no recovery.
  const stands = last?.until === null && Date.parse(last.since) > activity.lastProgress;
  const threshold = settings.warnNoProgress + (stands ? 0 : activity.longestBackoff);
  if (!settings.warnNoProgress || quiet < threshold) return null;
  if (!isTurnOpen(activity, sight) || awaitedCalls(activity).length > 0) return null;
  const spinning = sight.cpuPercent >= 50;
  if (sight.records === 'silent' && sight.asksUnseen && !spinning) return null;
  const signs = [
    activity.retries > 0 && count(activity.retries, 'retry', 'retries'),
    sight.stream && sight.stream.seenAt - sight.stream.lastReceivedAt < MINUTE && 'bytes still arrive',
    spinning && 'it is spinning a core',
  ].filter(Boolean);
  if (signs.length === 0 && now - activity.lastLife < Math.min(MINUTE, quiet / 2)) signs.push('it is alive');
  const what = sight.records === 'silent' ? 'no output' : 'no progress in an open turn';
  return {
    kind: 'no-progress',
    message: [`${what} for ${roughly(quiet)}`, ...signs].join('; '),
    since: now - (quiet - threshold),
  };
}

function quietTool({ activity, sight, settings, now }: Case): Finding | null {
  const call = awaitedCalls(activity).at(-1);
  if (!call || !settings.warnQuietTool) return null;
  const quiet = activeTime(activity, Math.min(now, Math.max(call.since, sight.tools.lastActiveAt)), now);
  if (quiet < settings.warnQuietTool) return null;
  const evidence = sight.tools.leaf ? `waits on ${sight.tools.leaf}, with no CPU or I/O` : 'has had no process';
  return { kind: 'quiet-tool', message: `${call.name} ${evidence} for ${roughly(quiet)}` };
}

function looping({ activity, settings }: Case): Finding | null {
  for (const { repeats, subagent } of settings.warnRepeats ? openThreads(activity) : []) {
    const cycle = findCycle(repeats, settings.warnRepeats);
    if (!cycle) continue;
    const { names, times, since, until } = cycle;
    const what =
      names.length > 1 ? `${names.length} calls (${names.join(', ')}) and results` : `${names.join()} and result`;
    const within = until - since < SECOND ? '' : ` in ${roughly(until - since)}`;
    const where = subagent === null ? '' : `, in subagent ${subagent}`;
    return { kind: 'looping', message: `same ${what} ${times} times${within}${where}`, since };
  }
  return null;
}

function suspended({ sight: { stopped }, now }: Case): Finding | null {
  if (!stopped || stopped.byUser || now - stopped.since < BRIEF_STOP) return null;
  const message = `${stopped.name} (pid ${stopped.pid}) is stopped by a signal, and not by Ctrl+Z`;
  return { kind: 'suspended', message, since: stopped.since };
}

function notExiting({ activity, sight, settings, now }: Case): Finding | null {
  if (!sight.headless || !settings.warnNotExiting || activity.lastTurnEnd < activity.startedAt) return null;
  if (isTurnOpen(activity, sight) || sight.tools.count > 0) return null;
  const lingered = activeTime(activity, Math.max(activity.lastProgress, Math.min(now, sight.tools.lastActiveAt)), now);
  if (lingered < settings.warnNotExiting) return null;
  return {
    kind: 'not-exiting',
    message: `it gave its result ${roughly(lingered)} ago, has no background work, and is still there`,
  };
}

function unattended({ activity, sight: { abandonedAt }, now }: Case): Finding | null {
  if (abandonedAt === null || activity.lastUsage <= abandonedAt) return null;
  if (activeTime(activity, activity.lastUsage, now) > SPENDING_WINDOW) return null;
  const message = 'it is spending tokens with no deadline, and whatever launched it has gone';
  return { kind: 'unattended', message, since: abandonedAt };
}

/** The last 5 minutes of a TTL, or its last tenth. `left` is the time to go. */
export function findDeadlineAlert({ ttl, overslept }: Deadline, left: number): Finding | null {
  if (overslept) {
    return {
      kind: 'deadline-near',
      message: 'its deadline passed during sleep, and it stops soon unless you extend it',
    };
  }
  const stretch = Math.min(5 * MINUTE, ttl / 10);
  if (left > stretch) return null;
  return {
    kind: 'deadline-near',
    message: `less than ${formatDuration(stretch)} is left of its ${formatDuration(ttl)} TTL`,
  };
}

export function findLeftoversAlert(leftovers: { name: string; pid: number }[], endedAt: number): Finding | null {
  if (leftovers.length === 0) return null;
  const message = `it ended and left ${count(leftovers.length, 'process', 'processes')}: ${nameProcesses(leftovers)}`;
  return { kind: 'leftovers', message, since: endedAt };
}

export function nameProcesses(processes: { name: string; pid: number }[]): string {
  const named = processes.slice(0, 10).map(({ name, pid }) => `${name} (pid ${pid})`);
  return named.join(', ') + (processes.length > named.length ? ' and more' : '');
}
