import { reconcileAlerts } from '../core/judge/alerts';
import { addTick, findConvergenceAlert, newTrajectory, startsAfresh, type Trajectory } from '../core/loops/convergence';
import type { RaisedAlert } from '../core/model/facts';
import type { TraceFormat } from './traces';

/** One loop's stretch of a trace file. */
export interface TracedLoop {
  trajectory: Trajectory;
  alerts: RaisedAlert[];
  /** The line of its first tick, and that tick's metrics. */
  line: number;
  first: string;
}

/** Folds a trace's rows into loops. `onEnd` is given each loop that a later one replaces. */
export class TraceReader {
  current: TracedLoop | null = null;

  constructor(
    private readonly format: TraceFormat,
    private readonly threshold: number,
    private readonly onEnd: (loop: TracedLoop) => void,
  ) {}

  /** Gives the cause if the row is bad. `at` is when it was written, as near as is known. */
  read(row: unknown, line: number, at: number): string | null {
    const tick = this.format.read(row, (this.current?.trajectory.ticks.at(-1)?.tick ?? 0) + 1);
    if ('bad' in tick) return tick.bad;
    if (this.current && startsAfresh(this.current.trajectory, tick.tick)) {
      reconcileAlerts(this.current.alerts, [], at);
      this.onEnd(this.current);
      this.current = null;
    }
    this.current ??= {
      trajectory: newTrajectory(this.format.goals),
      alerts: [],
      line,
      first: Object.values(tick.metrics).join(),
    };
    const { trajectory, alerts } = this.current;
    addTick(trajectory, tick, at);
    const found = findConvergenceAlert(trajectory, this.threshold, at);
    // Lines read together share a time, and one episode must not be taken for the last.
    const since = Math.max(at, (alerts.at(-1)?.since ?? 0) + 1);
    reconcileAlerts(alerts, found ? [{ ...found, since }] : [], at);
    return null;
  }
}
