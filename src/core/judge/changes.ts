// What has become true of a run since it was last judged. Each change is given once, also across monitors.
import type { Activity } from '../activity/activity';
import { findWait, type Signs } from '../activity/signs';
import type { Account } from '../model/account';
import type { Change } from '../model/change';
import type { RaisedAlert } from '../model/facts';
import type { RunRecord } from '../model/record';

export interface Told {
  started: boolean;
  /** Whether each alert was standing when it was last told of. */
  alerts: WeakMap<RaisedAlert, boolean>;
  waitingSince: number | null;
  turnEnd: number;
  ended: boolean;
}

/** MCP servers take a moment to follow their harness out. */
const LEFTOVERS_SETTLE = 2000;
/** A turn that ended longer ago than this is no news. */
const NEWS_FOR = 10_000;

/** What an earlier monitor stored, it has told. */
export function newTold(stored: Account | null): Told {
  return {
    started: stored !== null,
    alerts: new WeakMap(stored?.alerts.map((alert) => [alert, alert.until === null])),
    waitingSince: null,
    turnEnd: 0,
    ended: !!stored?.evidence,
  };
}

export function findChanges(
  { told, alerts, activity, signs }: { told: Told; alerts: RaisedAlert[]; activity: Activity; signs: Signs },
  record: RunRecord,
  now: number,
): Change[] {
  const changes: Change[] = told.started ? [] : [{ kind: 'started' }];
  told.started = true;
  changes.push(...findAlertChanges(told.alerts, alerts, now));

  const wait = record.cause ? null : findWait(activity, signs, now);
  const waiting = wait?.on === 'ctrl-z' ? null : wait;
  if (waiting && waiting.since !== told.waitingSince) changes.push({ kind: 'needs-you', waiting });
  told.waitingSince = waiting?.since ?? null;

  for (const { lastTurn, turn } of activity.threads) {
    if (turn || !lastTurn?.human || lastTurn.until <= told.turnEnd) continue;
    told.turnEnd = lastTurn.until;
    const finished = !activity.failure && (record.cause?.reason ?? 'exited') === 'exited';
    if (finished && now - lastTurn.until < NEWS_FOR)
      changes.push({ kind: 'turn-finished', ms: lastTurn.until - lastTurn.since });
  }
  if (record.end && !told.ended) changes.push({ kind: 'ended' });
  told.ended = record.end !== null;
  return changes;
}

export function findAlertChanges(told: Told['alerts'], alerts: RaisedAlert[], now: number): Change[] {
  const changes: Change[] = [];
  for (const alert of alerts) {
    const stands = alert.until === null;
    const stood = told.get(alert);
    if (stands === (stood ?? false)) continue;
    if (stands && alert.kind === 'leftovers' && now - alert.since < LEFTOVERS_SETTLE) continue;
    told.set(alert, stands);
    changes.push(stands ? { kind: 'alert', alert, again: stood !== undefined } : { kind: 'alert-cleared', alert });
  }
  return changes;
}
