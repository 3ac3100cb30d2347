// The alerts that the user has made into limits.
import type { Activity } from '../activity/activity';
import { openThreads, type Signs } from '../activity/signs';
import type { RaisedAlert } from '../model/facts';
import type { Limits } from '../model/limits';
import type { Order } from '../model/orders';
import type { RunRecord } from '../model/record';

/** A harness can take an error back a moment after writing it, and a headless one exits by itself. */
const FAILURE_SETTLES = 1500;
/** These rest on processes, traces or the deadline. */
const NEED_NO_TRANSCRIPT = ['memory', 'suspended', 'not-converging', 'deadline-near'];

/** An order that is lost is given again at the next sample. */
export function stopOnAlerts(
  alerts: RaisedAlert[],
  { phase, cause, limits }: RunRecord,
  activity: Activity,
  signs: Signs,
  now: number,
): Order[] {
  if (!limits.stopOn || phase !== 'held' || cause) return [];
  const blind = findUnraisable(limits, signs);
  const acts = ({ kind, until }: RaisedAlert) =>
    until === null && !blind.includes(kind) && (kind !== 'failed' || hasFailedForGood(activity, now));
  return findStoppingAlert(alerts.filter(acts), limits, now)
    ? [{ kind: 'stop', reason: 'alert', limit: null, now: false }]
    : [];
}

/** A turn that is under way may mend a failure, unless one has already tried. */
function hasFailedForGood(activity: Activity, now: number): boolean {
  const { failure, failedAgainAt } = activity;
  if (!failure) return false;
  const underWay = openThreads(activity).some(({ subagent }) => subagent === null);
  return now - Math.min(failedAgainAt, underWay ? Infinity : failure.at) >= FAILURE_SETTLES;
}

/** The first of those that stood `at` that time. */
export function findStoppingAlert(alerts: RaisedAlert[], { stopOn }: Limits, at: number): RaisedAlert | undefined {
  return alerts.find(({ kind, until }) => stopOn?.includes(kind) && (until ?? at) >= at);
}

/** The alerts of `--stop-on` that cannot be told just now. */
export function findUnraisable(
  { stopOn = [] }: Limits,
  { transcript, beats, unbegun, headless }: Pick<Signs, 'transcript' | 'beats'> & Partial<Signs>,
): string[] {
  if (transcript === 'read') return [];
  const told = transcript === 'silent' ? ['no-progress', ...(beats ? ['unattended'] : [])] : [];
  if (unbegun && headless) told.push('no-progress');
  return stopOn.filter((kind) => !told.includes(kind) && !NEED_NO_TRANSCRIPT.includes(kind));
}
