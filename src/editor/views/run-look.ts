// How a run looks in a list: the same icon and words in the tree, the pickers and the status bar's tooltip.
import { formatDuration, MINUTE, SECOND } from '../../core/model/duration';
import { isLimitReason } from '../../core/model/record';
import { type Run, type RunEnd, type RunState, standingAlerts } from '../../core/model/run';
import { alertTitle, describeState } from '../../core/present/wording';
import { concernOf, pendingDeadline, type Scene } from '../scene';

export interface Icon {
  id: string;
  color?: string;
}

export const WARNING_COLOR = 'list.warningForeground';
export const PASSED: Icon = { id: 'pass', color: 'testing.iconPassed' };
const FAILED: Icon = { id: 'error', color: 'list.errorForeground' };

const STATE_ICONS: Record<RunState, string> = {
  model: 'sparkle',
  tool: 'tools',
  retrying: 'history',
  'needs-you': 'bell-dot',
  background: 'server-process',
  idle: 'coffee',
  failed: 'error',
  stopping: 'loading~spin',
  ended: 'circle-large-outline',
  running: 'pulse',
};

export function iconOf(run: Run, scene: Scene): Icon {
  const concern = concernOf(run, scene);
  if (concern?.kind === 'failed') return FAILED;
  if (concern) {
    const id = concern.kind === 'needs-you' ? 'bell-dot' : concern.kind === 'deadline-near' ? 'watch' : 'warning';
    return { id, color: WARNING_COLOR };
  }
  if (scene.isSnoozed(run)) return { id: 'bell-slash' };
  if (run.loop) return run.loop.convergence.converged ? PASSED : { id: 'sync' };
  if (run.end) return iconOfEnd(run.end);
  return { id: run.unreadable ? 'question' : STATE_ICONS[run.state] };
}

function iconOfEnd({ reason, exitCode, signal, turnOpen }: RunEnd): Icon {
  if (isLimitReason(reason)) return { id: 'watch', color: WARNING_COLOR };
  if (reason === 'stopped' || reason === 'hangup') return { id: 'stop-circle' };
  if (reason === 'failed-to-start' || exitCode || signal) return FAILED;
  return exitCode === 0 && !turnOpen ? PASSED : { id: STATE_ICONS.ended };
}

/** Such as "looping · tool Bash, 4m · 42m left". Long times are in whole minutes, so that rows keep still. */
export function summarise(run: Run, now: number): string {
  const since = Date.parse(run.waitingOn?.since ?? run.startedAt);
  const deadline = pendingDeadline(run);
  const stateTellsFailure = run.state === 'failed' || (!!run.end && !!run.failure);
  return [
    ...standingAlerts(run)
      .filter(({ kind }) => kind !== 'failed' || !stateTellsFailure)
      .map(({ kind }) => alertTitle({ kind })),
    describeState(run, since + roughly(now - since)),
    ...(deadline ? [`${formatDuration(roughly(Date.parse(deadline) - now))} left`] : []),
  ].join(' · ');
}

export function roughly(ms: number): number {
  const unit = ms < MINUTE ? SECOND : MINUTE;
  return Math.floor(ms / unit) * unit;
}

/** `14:05`. Intl would hold up the extension host for tens of ms on its first use. */
export function formatClock(time: string | number): string {
  return new Date(time).toTimeString().slice(0, 5);
}

/** `Today`, `Yesterday` or `Sat Jan 02 2027`. */
export function formatDay(time: string | number, now: number): string {
  const day = new Date(time).toDateString();
  const today = new Date(now);
  const yesterday = new Date(today.getFullYear(), today.getMonth(), today.getDate() - 1);
  return day === today.toDateString() ? 'Today' : day === yesterday.toDateString() ? 'Yesterday' : day;
}

/** `14:05`, with the day if that is not today. */
export function formatMoment(time: string | number, now: number): string {
  const day = formatDay(time, now);
  return day === 'Today' ? formatClock(time) : `${day} ${formatClock(time)}`;
}
