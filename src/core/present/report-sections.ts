// A report's facts as titled tables of text, which the terminal, Markdown and the editor's page each lay out.
import { formatDuration } from '../model/duration';
import { describeLimit, LIMIT_NAMES } from '../model/limits';
import { type CallStats, type Report, type ReportedRun, summariseCalls } from './report';
import { iso } from '../model/run';
import type { Span } from '../model/timeline';
import * as words from './wording';

export interface Section {
  title: string;
  /** Absent where each row is a label and its value. */
  header?: string[];
  rows: string[][];
}

const LATEST_ROWS = 200;

export function reportSections(run: ReportedRun, now: number): Section[] {
  const { report } = run;
  const sections: Section[] = [
    { title: 'Run', rows: facts(run, now) },
    { title: 'Notes', rows: run.notes.map((note) => [note]) },
    {
      title: 'Alerts',
      header: ['Kind', 'Since', 'Until', 'Evidence'],
      rows: run.alerts.map(({ kind, since, until, message }) => [kind, since, until ?? 'standing', message]),
    },
    { title: 'Leftovers', rows: run.leftovers.map((process) => [words.describeProcess(process, now)]) },
    { title: 'Processes', rows: run.processes.map((process) => [words.describeProcess(process, now)]) },
    ...report.loops.flatMap(loopSections),
    callSection('Time spent', 'On', timeSpent(report.timeline)),
    callSection('Subagents', 'Subagent', report.subagents),
    callSection('Tools', 'Tool', report.tools),
    {
      title: 'Deferrals, resets and sleep',
      header: ['At', 'Kind', 'For', 'What'],
      rows: report.timeline
        .filter(({ kind }) => ['deferral', 'reset', 'tool-timeout', 'sleep'].includes(kind))
        .slice(-LATEST_ROWS)
        .map(({ start, end, kind, name }) => [iso(start), kind, end > start ? formatDuration(end - start) : '', name]),
    },
  ];
  return sections.filter((section) => section.rows.length > 0);
}

function facts(run: ReportedRun, now: number): string[][] {
  const { samples } = run.report;
  const peak = (key: 'cpuPercent' | 'rssBytes') => samples.reduce((most, sample) => Math.max(most, sample[key]), 0);
  const limits = LIMIT_NAMES.filter((name) => name !== 'ttl').flatMap((name) =>
    run.limits[name] ? [describeLimit(name, run.limits[name])] : [],
  );
  const rows: [string, string | false | null][] = [
    ['Id', run.id],
    ['Harness', `${run.harness}, ${run.origin}${run.pid === null ? '' : `, pid ${run.pid}`}`],
    ['Folder', run.cwd],
    ['Started', run.startedAt],
    ['State', !run.end && words.describeState(run, now)],
    ['Deadline', run.deadline],
    ['Limits', limits.join(', ')],
    ['Tokens', !run.loop && words.describeTokens(run.tokens)],
    ['Peak use', samples.length > 0 && `${peak('cpuPercent')}% CPU, ${words.formatBytes(peak('rssBytes'))}`],
    ['Ended', run.end && `${run.end.at}, ${run.end.reason}: ${words.describeEnd(run.end)}`],
    ['Forensics', run.end?.forensics ?? null],
    ['Finally', run.finally && words.describeFinally(run.finally)],
    ['Transcript', run.transcript],
    ['Log', run.log],
    ['Resume', run.resume?.join(' ') ?? null],
  ];
  return rows.flatMap(([label, value]) => (value ? [[label, value]] : []));
}

function loopSections(loop: Report['loops'][number]): Section[] {
  const describePhase = ({ name, seconds }: { name: string; seconds: number | null }) =>
    seconds === null ? name : `${name} (${formatDuration(seconds * 1000)})`;
  return [
    {
      title: `Ticks of ${loop.file}`,
      header: ['Tick', 'Verdict', 'Metrics', 'Phases'],
      rows: loop.ticks
        .slice(-LATEST_ROWS)
        .map((tick) => [
          `${tick.tick}`,
          tick.verdict,
          words.describeMetrics(tick),
          tick.phases.map(describePhase).join(', '),
        ]),
    },
    {
      title: 'Wasted phases',
      header: ['Phase', 'Flat ticks', 'Reason given'],
      rows: loop.wastedPhases.map(({ name, ticks, reasons }) => [name, ticks.join(', '), reasons.join('; ')]),
    },
  ];
}

function timeSpent(timeline: Span[]): CallStats[] {
  const spans = timeline.filter(({ kind }) => ['model', 'retry', 'tool', 'subagent', 'needs-you'].includes(kind));
  return summariseCalls(spans.map(({ kind, start, end }) => ({ name: words.SPAN_TITLES[kind], ms: end - start })));
}

function callSection(title: string, noun: string, stats: CallStats[]): Section {
  return {
    title,
    header: [noun, 'Calls', 'Total', 'Median', 'Slowest'],
    rows: stats
      .slice(0, LATEST_ROWS)
      .map((row) => [row.name, `${row.calls}`, ...[row.totalMs, row.medianMs, row.slowestMs].map(formatDuration)]),
  };
}
