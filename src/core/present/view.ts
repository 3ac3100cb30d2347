// Runs and loops as clients see them, from what is stored.
import { findEndAlerts, reconcileAlerts } from '../judge/alerts';
import { findStoppingAlert } from '../judge/stop-on';
import type { Account } from '../model/account';
import type { Waiting } from '../model/change';
import { deadlineTime, type Moment } from '../model/deadline';
import { formatForensics } from '../model/ending';
import type { Note, RaisedAlert } from '../model/facts';
import type { Failure } from '../model/failure';
import type { Loop } from '../model/loop';
import type { RunRecord } from '../model/record';
import { type Alert, iso, type Run, type RunEnd, type RunFailure, type RunProcess } from '../model/run';
import { NO_TOKENS, totalTokens } from '../model/tokens';
import { describeAlertFact, describeNote, describeWaiting } from './fact-words';
import { describeUnstopped } from './wording';

/** What only a look at the machine can add to a run's files. */
export type Present = Partial<Pick<Run, 'state' | 'unreadable' | 'ancestors' | 'log'>> & {
  waiting?: Waiting | null;
  /** A process that stands for it, where its top process does not. */
  pid?: number;
  /** The run's processes that are alive. */
  processes: RunProcess[];
};

export function viewRun(record: RunRecord, account: Account, present: Present, now: Moment): Run {
  const { id, name, origin, cwd, limits, relay, detached, profile, parent, deadline } = record;
  const held = record.phase === 'held';
  const leftovers = record.end ? present.processes : [];
  const end = viewEnd(record, account);
  const waiting = record.cause ? null : present.waiting;
  const latest = account.sessions.find(({ key }) => key === account.latest);
  const unstopped =
    end || record.unstopped.length === 0 ? [] : [`Could not stop it: ${describeUnstopped(record.unstopped)}.`];
  let { alerts } = account;
  if (record.end) {
    const found = findEndAlerts(account.failure, leftovers, record.end.at);
    alerts = alerts.map((alert) => ({ ...alert }));
    reconcileAlerts(alerts, found, record.end.at);
  }
  return {
    id,
    name,
    harness: account.harness ?? record.harness,
    origin,
    pid: present.pid ?? record.top?.pid ?? null,
    controllerPid: held ? (record.controller?.pid ?? null) : null,
    cwd,
    startedAt: iso(record.startedAt),
    deadline: deadline && iso(held ? deadlineTime(deadline, now) : deadline.at),
    stopAfterTurn: record.afterTurn === null || record.cause ? null : iso(record.afterTurn),
    state: end ? 'ended' : record.cause ? 'stopping' : (present.state ?? 'running'),
    waitingOn: waiting ? { what: describeWaiting(waiting), since: iso(waiting.since) } : null,
    alerts: alerts.map(viewAlert),
    failure: viewFailure(account.failure),
    tokens: totalTokens(account.usage),
    end,
    unreadable: present.unreadable ?? account.evidence?.unreadable ?? false,
    notes: [...unstopped, ...[...account.notes, ...findCleanUps(record, account)].map(describeNote)],
    limits,
    relay,
    detached,
    profile,
    parent,
    ancestors: present.ancestors ?? [],
    processes: record.end ? [] : present.processes,
    leftovers,
    subagents: account.subagents.map(({ name, since, until }) => {
      return { name, startedAt: iso(since), endedAt: until === null ? null : iso(until) };
    }),
    transcript: latest?.file ?? null,
    log: present.log ?? null,
    resume: latest?.resume ?? null,
    finally: record.finally && { outcome: record.finally.outcome, exitCode: record.finally.exitCode },
    loop: null,
    joinedTo: null,
  };
}

function findCleanUps({ cause, sweeps }: RunRecord, { cleanedUp }: Account): Note[] {
  const swept = sweeps > 0 && (cause?.reason === 'exited' || cause?.reason === 'lost');
  const each = cleanedUp.map((process): Note => ({ is: 'cleaned-up', process }));
  return swept ? [...each, { is: 'cleaned-up', process: null }] : each;
}

export function viewAlert({ kind, fact, since, until }: RaisedAlert): Alert {
  return { kind, message: describeAlertFact(fact), since: iso(since), until: until === null ? null : iso(until) };
}

export function viewFailure(failure: Failure | null): RunFailure | null {
  if (!failure) return null;
  const { kind, status, resetsAt } = failure;
  return { kind, status, resetsAt: resetsAt === null ? null : iso(resetsAt) };
}

function viewEnd(record: RunRecord, { evidence, alerts }: Account): RunEnd | null {
  const { cause, end } = record;
  if (!cause || !end) return null;
  return {
    at: iso(end.at),
    reason: cause.reason,
    exitCode: end.exitCode,
    signal: end.signal,
    forced: end.forced,
    turnOpen: evidence?.turnOpen ?? !['exited', 'failed-to-start'].includes(cause.reason),
    survivors: end.survivors,
    unstopped: record.unstopped,
    limit: cause.limit,
    alert: cause.reason === 'alert' ? (findStoppingAlert(alerts, record.limits, cause.at)?.kind ?? null) : null,
    forensics: formatForensics(record, evidence),
  };
}

/** A loop dressed as a run. `joinedTo` is the run that works in its folder. */
export function viewLoop(loop: Loop, joinedTo: string | null = null): Run {
  const { id, name, harness, folder, startedAt, endedAt, trace, notes } = loop;
  const converged = trace?.convergence.converged ?? false;
  const ending = {
    reason: 'exited',
    exitCode: null,
    signal: null,
    forced: false,
    survivors: 0,
    limit: null,
    alert: null,
  } as const;
  const forensics = `reason=exited runAge=${Math.max(0, (endedAt ?? 0) - startedAt)}`;
  return {
    id,
    name,
    harness,
    origin: 'discovered',
    pid: null,
    controllerPid: null,
    cwd: folder,
    startedAt: iso(startedAt),
    deadline: null,
    stopAfterTurn: null,
    state: endedAt !== null ? 'ended' : converged ? 'idle' : 'running',
    waitingOn: null,
    alerts: loop.alerts.map(viewAlert),
    failure: null,
    tokens: NO_TOKENS,
    end: endedAt === null ? null : { ...ending, unstopped: [], at: iso(endedAt), turnOpen: !converged, forensics },
    unreadable: !trace || notes.some(({ is }) => is === 'unreadable'),
    notes: notes.map(describeNote),
    limits: {},
    relay: false,
    detached: false,
    profile: null,
    parent: null,
    ancestors: [],
    processes: [],
    leftovers: [],
    subagents: [],
    transcript: null,
    log: null,
    resume: null,
    finally: null,
    loop: trace,
    joinedTo,
  };
}
