// The words for states, alerts and endings, shared by the editor and the CLI.
import prettyBytes from 'pretty-bytes';
import { formatCountdown, formatDuration } from '../model/duration';
import type { AlertKind } from '../model/alert-kinds';
import type { FailureKind } from '../model/failure';
import type { Unstopped } from '../model/hosted';
import type { Tick } from '../model/loop';
import { lookUp } from '../model/open-schemas';
import type { EndReason, FinallyOutcome } from '../model/record';
import { type Alert, type Run, type RunEnd, type RunProcess, type RunState, standingAlerts } from '../model/run';
import { count, formatNumber } from '../model/text';
import type { Span } from '../model/timeline';
import type { Tokens } from '../model/tokens';

const ALERT_TITLES: Record<AlertKind, string> = {
  unattended: 'unattended',
  failed: 'failed',
  looping: 'looping',
  'silent-stream': 'silent stream',
  suspended: 'suspended',
  'no-progress': 'no progress',
  'quiet-tool': 'quiet tool',
  'not-converging': 'not converging',
  'not-exiting': 'not exiting',
  memory: 'memory',
  leftovers: 'leftovers',
  'deadline-near': 'deadline near',
};

export function alertTitle({ kind }: Pick<Alert, 'kind'>): string {
  return lookUp(ALERT_TITLES, kind) ?? kind;
}

const FAILURE_TITLES: Record<FailureKind, string> = {
  auth: 'key or login refused',
  billing: 'out of credit',
  'usage-limit': 'usage limit',
  'rate-limit': 'rate limit',
  provider: 'provider error',
  network: 'network error',
  request: 'request refused',
  other: 'an error ended the turn',
};

export function failureTitle({ kind }: { kind: string }): string {
  return lookUp(FAILURE_TITLES, kind) ?? kind;
}

export const SPAN_TITLES: Record<Span['kind'], string> = {
  model: 'Model',
  retry: 'Back-off',
  tool: 'Tools',
  subagent: 'Subagents',
  'needs-you': 'Waiting for you',
  alert: 'Alerts',
  deferral: 'Deferrals',
  reset: 'Resets',
  'tool-timeout': 'Tool timeouts',
  sleep: 'Sleep',
};

const STATE_TITLES: Record<RunState, string> = {
  model: 'model',
  tool: 'tool',
  retrying: 'retrying',
  'needs-you': 'needs you',
  background: 'background',
  idle: 'idle',
  failed: 'failed',
  stopping: 'stopping',
  ended: 'ended',
  running: 'running',
};

export const STOP_PENDING = 'stops after this turn';

/** Such as "tool Bash, 4m 10s", "model, receiving, 12s" or "stopped at its TTL of 1h". */
export function describeState(run: Run, now: number): string {
  return describeDoing(run, now) + (run.stopAfterTurn ? `; ${STOP_PENDING}` : '');
}

function describeDoing(run: Run, now: number): string {
  if (run.loop) return describeLoop(run.loop.ticks.at(-1));
  if (run.end) return (run.failure ? `failed: ${failureTitle(run.failure)}; ` : '') + describeEnd(run.end);
  if (run.unreadable && run.state === 'running') return 'cannot read';
  if (!run.waitingOn) return STATE_TITLES[run.state];
  const { what, since } = run.waitingOn;
  const seconds = Math.max(1, Math.floor((now - Date.parse(since)) / 1000));
  return `${what}${what.endsWith(' for') ? '' : ','} ${formatDuration(seconds * 1000)}`;
}

function describeLoop(last: Tick | undefined): string {
  if (!last) return 'no ticks';
  const words = { first: 'started', improved: 'improving', flat: 'flat', returned: 'circling', converged: 'converged' };
  return `${words[last.verdict]} at tick ${last.tick}`;
}

export function describeCause(reason: string, limit: number | null): string {
  const span = formatDuration(limit ?? 0);
  const causes: Record<EndReason, string> = {
    ttl: `stopped at its TTL of ${span}`,
    idle: `stopped after ${span} without progress`,
    turn: `stopped when a turn passed ${span}`,
    inactivity: `stopped after ${span} with no prompt from a person`,
    tokens: `stopped at its limit of ${count(limit ?? 0, 'token')}`,
    alert: 'stopped on an alert',
    stopped: 'stopped on request',
    hangup: 'ended when its terminal closed',
    exited: 'exited',
    'failed-to-start': 'failed to start',
    lost: 'ended while nobody watched',
  };
  return lookUp(causes, reason) ?? `ended (${reason})`;
}

export function describeUnstopped(sessions: Unstopped[]): string {
  const describe = ({ harness, session, server, why }: Unstopped) =>
    `${session ? `${harness} session ${session} still runs` : `a ${harness} session may still run`} in its shared server (pid ${server}), as ${why ?? "it cannot be told from another client's"}`;
  return sessions.map(describe).join('; ');
}

export function describeEnd(end: RunEnd): string {
  if (end.unstopped.length > 0) return `asked to end, but ${describeUnstopped(end.unstopped)}`;
  const how = end.signal ? ` on ${end.signal}` : end.exitCode === null ? '' : ` with code ${end.exitCode}`;
  return [
    describeCause(end.reason, end.limit) +
      (end.reason === 'exited' ? how : end.alert ? ` (${alertTitle({ kind: end.alert })})` : ''),
    end.turnOpen && 'cut short',
    end.forced && 'forced',
    end.survivors > 0 && `${count(end.survivors, 'process', 'processes')} survived`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** One sentence: how the run stands, and the evidence. */
export function describeSummary(run: Run, now: number): string {
  const alert = standingAlerts(run)[0];
  const age = formatDuration((run.end ? Date.parse(run.end.at) : now) - Date.parse(run.startedAt));
  const failed = standingAlerts(run).find(({ kind }) => kind === 'failed');
  if (failed)
    return `${run.name} failed: ${failed.message}.${run.end ? ` It ran for ${age}: ${describeEnd(run.end)}.` : ''}`;
  if (alert && !run.end) return `${run.name} needs a look (${alertTitle(alert)}): ${alert.message}.`;
  if (run.loop) return `${run.name}: ${describeState(run, now)}, with ${describeMetrics(run.loop.ticks.at(-1))}.`;
  if (run.end) return `${run.name} ran for ${age}: ${describeEnd(run.end)}.`;
  if (run.unreadable) return `${run.name} cannot be judged. ${run.notes[0] ?? ''}`;
  const left = run.deadline ? `, ${describeTimeLeft(run.deadline, now)}` : '';
  return `${run.name} has run for ${age} with no alert standing: ${describeState(run, now)}${left}.`;
}

export function describeTimeLeft(deadline: string, now: number): string {
  return `${formatCountdown(Date.parse(deadline) - now)} left`;
}

export function describeMetric(label: string, value: number): string {
  return label === 'weed' ? `weed ${value ? 'dirty' : 'clean'}` : `${label} ${value}`;
}

export function describeMetrics(tick: Pick<Tick, 'metrics'> | undefined): string {
  return Object.entries(tick?.metrics ?? {})
    .map(([label, value]) => describeMetric(label, value))
    .join(', ');
}

export function describeTokens({ input, output, cacheRead, cacheWrite }: Tokens): string {
  return `${formatNumber(input)} in, ${formatNumber(output)} out, ${formatNumber(cacheRead)} cache read, ${formatNumber(cacheWrite)} cache write`;
}

export function formatBytes(bytes: number): string {
  return prettyBytes(bytes, { binary: true });
}

/** The first ten of `all`. */
export function nameProcesses(processes: { name: string; pid: number }[], all = processes.length): string {
  const named = processes.slice(0, 10).map(({ name, pid }) => `${name} (pid ${pid})`);
  return named.join(', ') + (all > named.length ? ' and more' : '');
}

export function describeProcess({ name, pid, startedAt, rssBytes, shared, likely }: RunProcess, now: number): string {
  const age = formatDuration(now - Date.parse(startedAt));
  return `${name} (pid ${pid}), ${age} old, ${formatBytes(rssBytes)}${likely ? ", likely this run's, and spared" : shared ? ', shared and spared' : ''}`;
}

export function describeFinally({ outcome, exitCode }: FinallyOutcome): string {
  const words = {
    running: 'is running',
    succeeded: 'succeeded',
    failed: exitCode === null ? 'failed' : `failed with code ${exitCode}`,
    'timed-out': 'was stopped at its time limit',
    unknown: 'was started, and its controller died before it ended',
  };
  return `--finally ${words[outcome]}`;
}
