// What one window knows at one moment, and which runs matter most in it. Every view is a function of a scene.
import { SECOND } from '../core/model/duration';
import { ALERT_KINDS } from '../core/model/alert-kinds';
import { type Alert, type Run, standingAlerts, withoutJoinedLoops } from '../core/model/run';

export type Link = { state: 'connecting' | 'connected' | 'reconnecting' } | { state: 'failed'; reason: string };

export interface Scene {
  link: Link;
  runs: Run[];
  problems: string[];
  now: number;
  /** The run works in this window's folders or in one of its terminals. */
  isHere(run: Run): boolean;
  hasTerminal(run: Run): boolean;
  isSnoozed(run: Run): boolean;
}

/** As much of a scene as it takes to judge one run. */
export type Outlook = Pick<Scene, 'now' | 'hasTerminal' | 'isSnoozed'>;

export type Concern = Alert | { kind: 'needs-you' };

/** MCP servers take a moment to follow their harness out. */
const LEFTOVERS_SETTLE = 2 * SECOND;

const URGENCY: Concern['kind'][] = ALERT_KINDS.flatMap((kind) => (kind === 'leftovers' ? ['needs-you', kind] : kind));

/** The most urgent reason to look at a run. A snooze hides all but a deadline that is about to pass. */
export function concernOf(run: Run, scene: Outlook): Concern | undefined {
  const concerns: Concern[] = standingAlerts(run).filter(
    ({ kind, since }) => kind !== 'leftovers' || scene.now - Date.parse(since) >= LEFTOVERS_SETTLE,
  );
  if (run.state === 'needs-you') concerns.push({ kind: 'needs-you' });
  return concerns
    .filter(({ kind }) => kind === 'deadline-near' || !scene.isSnoozed(run))
    .sort((a, b) => URGENCY.indexOf(a.kind) - URGENCY.indexOf(b.kind))[0];
}

/** The deadline that the run is counting down to. That of an ended run holds for its leftovers. */
export function pendingDeadline(run: Run): string | null {
  return run.end && run.controllerPid === null ? null : run.deadline;
}

/** Runs with a concern, then those with a deadline, then the rest. In each group this window's come first. */
export function rankRuns(scene: Scene): Run[] {
  const keyed = withoutJoinedLoops(scene.runs).map((run) => {
    const concern = concernOf(run, scene);
    const deadline = pendingDeadline(run);
    const key = [
      concern ? 0 : deadline ? 1 : 2,
      scene.isHere(run) ? 0 : 1,
      concern ? URGENCY.indexOf(concern.kind) : 0,
      deadline ? Date.parse(deadline) : Number.MAX_SAFE_INTEGER,
      -Date.parse(run.startedAt),
    ];
    return { run, key };
  });
  keyed.sort((a, b) => a.key.map((part, index) => part - (b.key[index] ?? 0)).find(Boolean) ?? 0);
  return keyed.map(({ run }) => run);
}
