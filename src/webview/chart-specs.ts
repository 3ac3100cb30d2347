// Which charts a report has, and their numbers.
import { formatDuration } from '../core/model/duration';
import type { ReportedRun } from '../core/present/report';
import type { Trace } from '../core/model/loop';
import { describeMetric, formatBytes } from '../core/present/wording';

export interface ChartSpec {
  title: string;
  color: string;
  x: number[];
  y: (number | null)[];
  axis: 'time' | 'ticks';
  formatX: (x: number) => string;
  formatY: (y: number) => string;
  /** The steps that the value axis may take. */
  steps: number[];
  /** Stretches of x to shade. */
  marked: [number, number][];
}

export interface ChartGroup {
  title: string;
  note: string;
  charts: ChartSpec[];
}

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const decimalSteps = (from: number) =>
  Array.from({ length: 20 }, (_, i) => [1, 2, 5].map((n) => n * 10 ** (from + i))).flat();
const BINARY_STEPS = Array.from({ length: 45 }, (_, power) => 2 ** power);

export function chartsOf(run: ReportedRun): ChartGroup[] {
  return [...run.report.loops.map(loopCharts), useCharts(run)].filter(({ charts }) => charts.length > 0);
}

function useCharts({ startedAt, report: { samples } }: ReportedRun): ChartGroup {
  const start = Date.parse(startedAt);
  const x = samples.map(({ at }) => at - start);
  const chart = (key: 'tokens' | 'cpuPercent' | 'rssBytes', title: string, color: string) => {
    const y = samples.map((sample) => sample[key]);
    return { title, color, x, y, axis: 'time' as const, formatX: formatDuration, steps: decimalSteps(0), marked: [] };
  };
  const charts: ChartSpec[] = [
    { ...chart('tokens', 'Tokens', 'charts-blue'), formatY: (y) => compact.format(y) },
    { ...chart('cpuPercent', 'CPU', 'charts-green'), formatY: (y) => `${Math.round(y)}%` },
    { ...chart('rssBytes', 'Memory', 'charts-purple'), formatY: formatBytes, steps: BINARY_STEPS },
  ];
  return { title: 'Use over time', note: '', charts: samples.length > 1 ? charts : [] };
}

function loopCharts({ file, ticks }: Trace): ChartGroup {
  const labels = [...new Set(ticks.flatMap(({ metrics }) => Object.keys(metrics)))];
  const stretches: [number, number][] = [];
  ticks.forEach(({ verdict, tick }, index) => {
    if (verdict !== 'flat' && verdict !== 'returned') return;
    const from = ticks[index - 1]?.tick ?? tick;
    const last = stretches.at(-1);
    if (last?.[1] === from) last[1] = tick;
    else stretches.push([from, tick]);
  });
  const charts = labels.map((label): ChartSpec => {
    const y = ticks.map(({ metrics }) => metrics[label] ?? null);
    return {
      title: label,
      color: 'charts-blue',
      x: ticks.map(({ tick }) => tick),
      y,
      axis: 'ticks',
      formatX: (tick) => `tick ${tick}`,
      formatY: (value) =>
        label === 'weed' ? describeMetric(label, value).replace('weed ', '') : compact.format(value),
      steps: decimalSteps(y.every((value) => Number.isInteger(value ?? 0)) ? 0 : -6),
      marked: stretches,
    };
  });
  const named = stretches.slice(-5).map(([from, to]) => `from tick ${from} to ${to}`);
  return {
    title: `Convergence of ${file.split(/[/\\]/).at(-1) ?? file}`,
    note: named.length > 0 ? `Shaded: no progress ${named.join(', ')}.` : '',
    charts,
  };
}
