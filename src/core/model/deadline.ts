import type { DeadlineChange } from './duration';
import { UserError } from './errors';
import { changeLimits, type Limits } from './limits';
import type { Deadline, RunRecord } from './record';

/** One moment on both clocks. */
export interface Moment {
  wall: number;
  elapsed: number;
}

export function deadlineIn(ms: number, now: Moment, ttl = ms): Deadline {
  return { at: Math.round(now.wall + ms), due: now.elapsed + ms, ttl, overslept: false };
}

export function changeDeadline(deadline: Deadline | null, change: DeadlineChange, now: Moment): Deadline | null {
  if (change.kind === 'off') return null;
  if (change.kind === 'set') return deadlineIn(change.ms, now);
  if (!deadline) throw new UserError('The run has no deadline to extend. Give it one, such as 1h.');
  return {
    at: deadline.at + change.ms,
    due: deadline.due + change.ms,
    ttl: deadline.ttl + change.ms,
    overslept: false,
  };
}

/** A running run's limits, changed. Its `ttl` is the one that it was started with, and its deadline may have moved since. */
export function changeRunLimits({ limits }: Pick<RunRecord, 'limits'>, changes: Limits): Limits {
  return { ...changeLimits(limits, { ...changes, ttl: 0 }), ...(limits.ttl !== undefined && { ttl: limits.ttl }) };
}

/** The deadline by today's system clock, which may have been set since. */
export function deadlineTime({ at, due }: Deadline, now: Moment): number {
  const drift = Math.round((now.wall + due - now.elapsed - at) / 1000) * 1000;
  return at + drift;
}

/** How long the run was given in all. A deadline that was set while it ran counted from then. */
export function lifetimeOf({ startedAt, born }: RunRecord, { at, due, ttl, overslept }: Deadline): number {
  return overslept || Math.abs(at - startedAt - ttl) <= 1 ? ttl : Math.round(due - born);
}

/** What a run's own deadline and grace come to inside the outer deadline. */
export function nestDeadline(
  nesting: NonNullable<RunRecord['nesting']>,
  now: Moment,
): Pick<RunRecord, 'deadline' | 'grace' | 'nesting'> {
  const { own, outerDue } = nesting;
  if (outerDue === null) return { deadline: own, grace: nesting.grace, nesting };
  const ownLeft = own ? Math.round(own.due - now.elapsed) : undefined;
  const { ttl, grace } = nestBudget(ownLeft, nesting.grace, Math.max(0, outerDue - now.elapsed));
  return { deadline: ownLeft !== undefined && ownLeft <= ttl ? own : deadlineIn(ttl, now), grace, nesting };
}

/**
 * The TTL and grace of a run inside another that has `outerLeft` ms to go. The inner stop must be over by the outer
 * deadline, and a long grace must not eat the whole run.
 */
export function nestBudget(own: number | undefined, grace: number, outerLeft: number): { ttl: number; grace: number } {
  const ttl = Math.min(own ?? Infinity, outerLeft - Math.min(grace, outerLeft / 2));
  return { ttl: Math.max(1, Math.floor(ttl)), grace: Math.max(0, Math.floor(Math.min(grace, outerLeft - ttl))) };
}
