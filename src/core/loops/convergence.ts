// The stall rule for a traced loop.
import type { Finding } from '../judge/alerts';
import type { Tick, Trace } from '../model/loop';

/** The labels of the metrics that should fall to 0, and of those that should rise. Others are only shown. */
export interface Goals {
  fall: string[];
  rise: string[];
}

/** One loop, from its first tick. */
export interface Trajectory {
  goals: Goals;
  /** The latest ticks. */
  ticks: Tick[];
  flatTicks: number;
  sinceTick: number | null;
  /** When the last tick that was not flat was read. */
  movedAt: number;
  /** The first tick to have each set of metrics. */
  visited: Map<string, number>;
  /** The tick that the last one returned to. */
  returnedTo: number | null;
}

const TICKS_KEPT = 5000;

export function newTrajectory(goals: Goals): Trajectory {
  return { goals, ticks: [], flatTicks: 0, sinceTick: null, movedAt: 0, visited: new Map(), returnedTo: null };
}

/** A second loop appends to the same file, and counts from the start again. */
export function startsAfresh({ ticks }: Trajectory, tick: number): boolean {
  const last = ticks.at(-1)?.tick;
  return last !== undefined && (tick < last || (tick === last && tick <= 1));
}

export function addTick(trajectory: Trajectory, entry: Omit<Tick, 'verdict'>, at: number): void {
  const { goals, ticks, visited } = trajectory;
  const value = (label: string) => entry.metrics[label] ?? 0;
  const before = ticks.at(-1)?.metrics;
  const change = (label: string) => value(label) - (before?.[label] ?? 0);
  const converged = goals.rise.length === 0 && goals.fall.every((label) => value(label) === 0);
  const improved = goals.fall.some((label) => change(label) < 0) || goals.rise.some((label) => change(label) > 0);
  const place = [...goals.fall, ...goals.rise].map(value).join();
  const earlier = visited.get(place);
  const moved = earlier === undefined ? 'improved' : 'returned';
  const verdict = converged ? 'converged' : !before ? 'first' : improved ? moved : 'flat';

  if (earlier === undefined) visited.set(place, entry.tick);
  trajectory.returnedTo = verdict === 'returned' ? (earlier ?? null) : null;
  trajectory.flatTicks = verdict === 'flat' ? trajectory.flatTicks + 1 : 0;
  trajectory.sinceTick = verdict === 'flat' ? (trajectory.sinceTick ?? entry.tick) : null;
  if (verdict !== 'flat') trajectory.movedAt = at;
  if (ticks.push({ ...entry, verdict }) >= 2 * TICKS_KEPT) ticks.splice(0, TICKS_KEPT);
}

export function convergenceOf({ flatTicks, sinceTick, ticks }: Trajectory, threshold: number): Trace['convergence'] {
  const stalled = threshold > 0 && flatTicks >= threshold;
  return { stalled, flatTicks, sinceTick, converged: ticks.at(-1)?.verdict === 'converged' };
}

/** `at` is when the last tick was read. */
export function findConvergenceAlert(trajectory: Trajectory, threshold: number, at: number): Finding | null {
  const { goals, ticks, flatTicks, sinceTick, returnedTo, movedAt } = trajectory;
  const last = ticks.at(-1);
  const stalled = convergenceOf(trajectory, threshold).stalled;
  if (!last || threshold === 0 || !(stalled || returnedTo !== null)) return null;
  const labels = [...goals.fall.filter((label) => last.metrics[label] !== 0), ...goals.rise];
  const stuck = labels.map((label): [string, number] => [label, last.metrics[label] ?? 0]);
  return {
    kind: 'not-converging',
    fact: {
      is: 'not-converging',
      loop: null,
      tick: last.tick,
      flatTicks,
      sinceTick,
      returnedTo,
      ms: at - movedAt,
      stuck,
    },
  };
}
