// A run as every client sees it, and as `--json` prints it. Times are ISO strings.
import { ALERT_KINDS, type AlertKind } from './alert-kinds';
import type { FailureKind } from './failure';
import type { Unstopped } from './hosted';
import type { Limits } from './limits';
import type { Trace } from './loop';
import type { Open } from './open-schemas';
import type { EndReason, FinallyOutcome, Origin } from './record';
import type { Tokens } from './tokens';

export interface Alert {
  kind: Open<AlertKind>;
  message: string;
  since: string;
  /** Null while the alert stands. */
  until: string | null;
}

export type RunState =
  'model' | 'tool' | 'retrying' | 'needs-you' | 'background' | 'idle' | 'failed' | 'stopping' | 'ended' | 'running';

export interface RunFailure {
  kind: Open<FailureKind>;
  status: number | null;
  resetsAt: string | null;
}

export interface RunEnd {
  at: string;
  reason: Open<EndReason>;
  exitCode: number | null;
  signal: string | null;
  forced: boolean;
  /** The run was cut short, whatever its exit code. */
  turnOpen: boolean;
  survivors: number;
  /** The sessions that the stop left running in a shared server. They count among the survivors. */
  unstopped: Unstopped[];
  /** The limit that ended the run, in ms or tokens. */
  limit: number | null;
  /** The kind of alert that `--stop-on` ended it for. */
  alert: string | null;
  forensics: string;
}

export interface RunProcess {
  pid: number;
  name: string;
  startedAt: string;
  rssBytes: number;
  /** A server such as tmux, or something inside one, which a stop spares. */
  shared: boolean;
  /** A leftover that is only likely to be the run's. A stop spares it too. */
  likely?: true;
}

export interface Subagent {
  name: string;
  startedAt: string;
  endedAt: string | null;
}

export interface Run {
  id: string;
  name: string;
  harness: string;
  origin: Open<Origin>;
  pid: number | null;
  controllerPid: number | null;
  cwd: string;
  startedAt: string;
  deadline: string | null;
  /** When a stop after the turn was asked for, while that is pending. */
  stopAfterTurn: string | null;
  state: RunState;
  /** What the state waits on, such as a tool's name, and since when. */
  waitingOn: { what: string; since: string } | null;
  alerts: Alert[];
  /** What ended its last turn, until a later one mends it. */
  failure: RunFailure | null;
  tokens: Tokens;
  end: RunEnd | null;
  /** The run's transcripts cannot be read, or may be another run's. `notes` says why. */
  unreadable: boolean;
  /** What cannot be seen, limits that are suspended, and bad lines. */
  notes: string[];
  limits: Limits;
  relay: boolean;
  detached: boolean;
  /** The editor's profile that started it. */
  profile: string | null;
  /** The run that this one was started inside. */
  parent: string | null;
  /** The pids above the run, nearest first, by which an editor finds its terminal. */
  ancestors: number[];
  processes: RunProcess[];
  leftovers: RunProcess[];
  /** The latest subagent calls. */
  subagents: Subagent[];
  transcript: string | null;
  log: string | null;
  /** The command that resumes the harness's session. */
  resume: string[] | null;
  finally: FinallyOutcome | null;
  /** Set when this run is a traced loop. */
  loop: Trace | null;
  /** For a loop, the run that works in its folder, which repeats the loop's alerts. */
  joinedTo: string | null;
}

export function standingAlerts(run: Pick<Run, 'alerts'>): Alert[] {
  return run.alerts.filter((alert) => alert.until === null).sort((a, b) => urgencyOf(a) - urgencyOf(b));
}

/** The lower, the more urgent. */
function urgencyOf({ kind }: Alert): number {
  const index = (ALERT_KINDS as readonly string[]).indexOf(kind);
  return index < 0 ? ALERT_KINDS.length : index;
}

/** Runs for people to read: a loop that is joined to a listed run belongs under that run. */
export function withoutJoinedLoops(runs: Run[]): Run[] {
  const ids = new Set(runs.map((run) => run.id));
  return runs.filter((run) => run.joinedTo === null || !ids.has(run.joinedTo));
}

export function iso(ms: number): string {
  return new Date(ms).toISOString();
}
