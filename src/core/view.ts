import { findLeftoversAlert, reconcileAlerts } from './alerts';
import { deadlineTime, type Moment } from './deadline';
import { formatForensics } from './ending';
import type { RunRecord } from './record';
import type { Seen } from './seen';
import { iso, type Run, type RunEnd, type RunProcess } from './run';

/** What only a look at the machine can add to a run's files. */
export type Present = Partial<Pick<Run, 'state' | 'waitingOn' | 'unreadable' | 'ancestors' | 'joinedTo' | 'log'>> & {
  /** The run's processes that are alive. */
  processes: RunProcess[];
};

/** A run for clients, from the controller's record and the monitor's. */
export function viewRun(record: RunRecord, seen: Seen, present: Present, now: Moment): Run {
  const { id, name, origin, cwd, limits, relay, detached, profile, parent, deadline } = record;
  const leftovers = record.end ? present.processes : [];
  const end = viewEnd(record, seen);
  const alerts = seen.alerts.map((alert) => ({ ...alert }));
  if (record.end) {
    const found = findLeftoversAlert(leftovers, record.end.at);
    reconcileAlerts(alerts, found ? [found] : [], record.end.at);
  }
  return {
    id,
    name,
    harness: seen.harness ?? record.harness,
    origin,
    pid: record.top?.pid ?? null,
    controllerPid: record.released ? null : (record.controller?.pid ?? null),
    cwd,
    startedAt: iso(record.startedAt),
    deadline: deadline && iso(record.released ? deadline.at : deadlineTime(deadline, now)),
    state: end ? 'ended' : record.cause ? 'stopping' : (present.state ?? 'running'),
    waitingOn: record.cause ? null : (present.waitingOn ?? null),
    alerts,
    tokens: seen.tokens,
    end,
    unreadable: present.unreadable ?? seen.evidence?.unreadable ?? false,
    notes: seen.notes,
    limits,
    relay,
    detached,
    profile,
    parent,
    ancestors: present.ancestors ?? [],
    processes: record.end ? [] : present.processes,
    leftovers,
    subagents: seen.subagents,
    transcript: seen.transcript,
    log: present.log ?? null,
    resume: seen.resume,
    finally: record.finally && { outcome: record.finally.outcome, exitCode: record.finally.exitCode },
    loop: seen.loop,
    joinedTo: present.joinedTo ?? null,
  };
}

function viewEnd(record: RunRecord, { evidence }: Seen): RunEnd | null {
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
    limit: cause.limit,
    forensics: formatForensics(record, evidence),
  };
}
