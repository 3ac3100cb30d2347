// Decides what the user is told, once each, from how runs change between samples.
import { formatDuration } from '../core/duration';
import { type Alert, isLimitReason, type Run, standingAlerts } from '../core/run';
import type { Settings } from '../core/settings';
import { ALERT_TITLES, describeEnd } from '../core/wording';
import type { Notice } from '../protocol/messages';

interface Told {
  alerts: Set<string>;
  waitingSince: string | null;
  turnEnd: number;
  end: boolean;
}

/** MCP servers take a moment to follow their harness out. */
const LEFTOVERS_SETTLE = 2000;
/** A turn that ended longer ago than this is no news. */
export const NEWS_FOR = 10_000;

const keyOf = ({ kind, since }: Alert) => `${kind} ${since}`;

export class Notices {
  private readonly told = new WeakMap<object, Told>();

  /** For a run that an earlier monitor watched, and spoke of. */
  assumeTold(owner: object, alerts: Alert[], ended: boolean): void {
    this.told.set(owner, { alerts: new Set(alerts.map(keyOf)), waitingSince: null, turnEnd: 0, end: ended });
  }

  /** What is new about a run. `lastTurn` is its latest finished turn that a person prompted. */
  find(
    owner: object,
    run: Run,
    lastTurn: { since: number; until: number } | null,
    settings: Settings,
    now: number,
  ): Notice[] {
    if (!this.told.has(owner)) this.assumeTold(owner, [], false);
    const told = this.told.get(owner) as Told;
    const notices: Notice[] = [];
    const tell = (kind: Notice['kind'], text: string, alert: Alert | null = null) =>
      notices.push({ kind, text, run, alert });

    const settled = (alert: Alert) => alert.kind !== 'leftovers' || now - Date.parse(alert.since) >= LEFTOVERS_SETTLE;
    for (const alert of standingAlerts(run).filter((each) => !told.alerts.has(keyOf(each)) && settled(each))) {
      told.alerts.add(keyOf(alert));
      // A run only repeats the alert of a loop that is joined to it.
      if (run.loop || alert.kind !== 'not-converging')
        tell('alert', `${run.name}, ${ALERT_TITLES[alert.kind]}: ${alert.message}.`, alert);
    }
    if (told.alerts.size > 2 * run.alerts.length)
      told.alerts = new Set(run.alerts.map(keyOf).filter((key) => told.alerts.has(key)));

    const waiting = run.state === 'needs-you' && !run.waitingOn?.what.includes('Ctrl+Z') ? run.waitingOn : null;
    if (waiting && waiting.since !== told.waitingSince && settings.notifyNeedsYou)
      tell('needs-you', `${run.name} ${waiting.what}.`);
    told.waitingSince = waiting?.since ?? null;

    if (lastTurn && lastTurn.until > told.turnEnd) {
      told.turnEnd = lastTurn.until;
      const length = lastTurn.until - lastTurn.since;
      const finished = run.end ? run.end.reason === 'exited' : run.state !== 'stopping';
      if (finished && length >= (settings.notifyTurnLongerThan || Infinity) && now - lastTurn.until < NEWS_FOR) {
        tell('turn-finished', `${run.name} finished a turn of ${formatDuration(length)}.`);
      }
    }
    if (run.end && !told.end && isLimitReason(run.end.reason) && settings.notifyLimitEnded) {
      tell('limit-ended', `${run.name} was ${describeEnd(run.end)}.`);
    }
    told.end = run.end !== null;
    return notices;
  }
}
