import type { Trace } from '../model/loop';
import type { Run } from '../model/run';
import type { Sample, Span, TimelineEntry } from '../model/timeline';
import { describeIntervention } from './fact-words';
import { describeSummary } from './wording';

export interface CallStats {
  name: string;
  calls: number;
  totalMs: number;
  medianMs: number;
  slowestMs: number;
}

/** A phase that kept running on flat ticks. */
export interface WastedPhase {
  name: string;
  ticks: number[];
  reasons: string[];
}

export interface Report {
  /** One sentence on how the run stands. */
  verdict: string;
  /** In order of their start, alerts included. */
  timeline: Span[];
  samples: Sample[];
  tools: CallStats[];
  subagents: CallStats[];
  /** The run's own loop, or those joined to it. */
  loops: (Trace & { wastedPhases: WastedPhase[] })[];
}

export type ReportedRun = Run & { report: Report };

export function buildReport(run: Run, entries: TimelineEntry[], loops: Trace[], now: number): ReportedRun {
  const spans = entries
    .filter((entry) => entry.kind !== 'sample')
    .map(({ fact, ...span }) => (fact ? { ...span, name: describeIntervention(fact) } : span));
  const alerts = run.alerts.map(({ kind, message, since, until }): Span => {
    return {
      kind: 'alert',
      name: `${kind}: ${message}`,
      start: Date.parse(since),
      end: until ? Date.parse(until) : now,
    };
  });
  const callsOf = (kind: Span['kind']) =>
    spans.filter((span) => span.kind === kind).map(({ name, start, end }) => ({ name, ms: end - start }));
  // A transcript times a whole subagent call, where a loop's hook may time only its launch.
  const timed = callsOf('subagent');
  const hooked = (loops[0]?.timings ?? []).map(({ agent, durationMs }) => ({ name: agent, ms: durationMs }));
  const report = {
    verdict: describeSummary(run, now),
    timeline: [...spans, ...alerts].sort((a, b) => a.start - b.start),
    samples: entries.filter((entry) => entry.kind === 'sample'),
    tools: summariseCalls(callsOf('tool')),
    subagents: summariseCalls(timed.length > 0 ? timed : hooked),
    loops: loops.map((loop) => ({ ...loop, wastedPhases: findWastedPhases(loop) })),
  };
  return { ...run, report };
}

/** Calls, total, median and slowest for each name, the largest total first. */
export function summariseCalls(calls: { name: string; ms: number }[]): CallStats[] {
  const byName = new Map<string, number[]>();
  for (const { name, ms } of calls) {
    const times = byName.get(name);
    if (times) times.push(ms);
    else byName.set(name, [ms]);
  }
  const stats = [...byName].map(([name, times]) => {
    times.sort((a, b) => a - b);
    const middle = (times.length - 1) / 2;
    return {
      name,
      calls: times.length,
      totalMs: times.reduce((sum, ms) => sum + ms, 0),
      medianMs: ((times[Math.floor(middle)] ?? 0) + (times[Math.ceil(middle)] ?? 0)) / 2,
      slowestMs: times.at(-1) ?? 0,
    };
  });
  return stats.sort((a, b) => b.totalMs - a.totalMs);
}

function findWastedPhases(loop: Trace): WastedPhase[] {
  const wasted = new Map<string, WastedPhase>();
  for (const { tick, phases, verdict } of loop.ticks) {
    for (const { name, reason } of verdict === 'flat' ? phases : []) {
      const phase = wasted.get(name) ?? { name, ticks: [], reasons: [] };
      wasted.set(name, phase);
      if (phase.ticks.at(-1) !== tick) phase.ticks.push(tick);
      if (reason && !phase.reasons.includes(reason)) phase.reasons.push(reason);
    }
  }
  return [...wasted.values()].sort((a, b) => b.ticks.length - a.ticks.length);
}
