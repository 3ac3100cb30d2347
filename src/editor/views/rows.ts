// The tree as plain data: this window's runs, those elsewhere, and the history by day.
import { basename } from 'node:path';
import { formatDuration } from '../../core/model/duration';
import { summariseCalls } from '../../core/present/report';
import type { Tick, Trace } from '../../core/model/loop';
import { type Run, type RunProcess, standingAlerts, withoutJoinedLoops } from '../../core/model/run';
import * as words from '../../core/present/wording';
import { actionsFor } from '../run-actions';
import { concernOf, type Scene } from '../scene';
import { formatClock, formatDay, formatMoment, type Icon, iconOf, PASSED } from './run-look';
import { roughly, summarise, WARNING_COLOR } from './run-look';

export interface Row {
  /** Unique among its siblings. For a run or a process, it is how the monitor names that. */
  key: string;
  label: string;
  description?: string;
  tooltip?: string[];
  icon?: Icon;
  /** The commands that its menus offer. */
  actions?: string[];
  /** The command that a click or Enter runs, with the row's key. */
  command?: string;
  expanded?: boolean;
  children?: () => Row[];
}

export interface HistoryPage {
  runs: Run[];
  more: boolean;
}

/** Of ticks and of subagents, so that one open run does not fill the view. The report has the rest. */
const LATEST = 10;
/** While there are no more than this, a new run is shown with its details. */
const FEW_RUNS = 2;

const TICK_ICONS: Record<Tick['verdict'], Icon> = {
  first: { id: 'circle-small-filled' },
  improved: { id: 'arrow-down', color: PASSED.color },
  flat: { id: 'dash', color: WARNING_COLOR },
  returned: { id: 'discard', color: WARNING_COLOR },
  converged: PASSED,
};

export function rowsOf(scene: Scene, history: HistoryPage, filter: string): Row[] {
  // Not by deadline, as the status bar is: a row must not move from under the pointer more than it has to.
  const calm = (run: Run) => Number(!concernOf(run, scene));
  const live = withoutJoinedLoops(scene.runs)
    .filter((run) => matches(run, filter))
    .sort((a, b) => calm(a) - calm(b) || Date.parse(b.startedAt) - Date.parse(a.startedAt));
  const elsewhere = live.filter((run) => !scene.isHere(run));
  const listed = new Set(scene.runs.map((run) => run.id));
  const days = new Map<string, Run[]>();
  for (const run of history.runs.filter(({ id }) => !listed.has(id))) {
    const day = formatDay(run.end?.at ?? run.startedAt, scene.now);
    days.set(day, [...(days.get(day) ?? []), run]);
  }
  const group = (label: string, icon: string, runs: Run[]): Row => ({
    key: label,
    label,
    icon: { id: icon },
    expanded: true,
    children: () => runs.map((run) => runRow(run, scene)),
  });
  return [
    ...live.filter((run) => scene.isHere(run)).map((run) => runRow(run, scene)),
    ...(elsewhere.length > 0 ? [group('Elsewhere', 'globe', elsewhere)] : []),
    ...[...days].map(([day, runs]) => group(day, 'calendar', runs)),
    ...(history.more ? [{ key: 'more', label: 'Show More', icon: { id: 'ellipsis' }, command: 'showMore' }] : []),
  ];
}

function matches(run: Run, filter: string): boolean {
  const texts = [run.id, run.name, run.harness, run.cwd, run.state, ...standingAlerts(run).map(({ kind }) => kind)];
  return texts.some((text) => text.toLowerCase().includes(filter.toLowerCase()));
}

function runRow(run: Run, scene: Scene): Row {
  const { end, loop, processes, leftovers, notes } = run;
  const joined = scene.runs.filter(({ joinedTo }) => joinedTo === run.id);
  const alerts = standingAlerts(run);
  const subagents = end ? [] : run.subagents.slice(-LATEST).reverse();
  const parts = [alerts, notes, joined, subagents, processes, leftovers, loop?.ticks ?? []];
  const where = !scene.isHere(run) && basename(run.cwd);
  const children = (): Row[] => [
    ...alerts.map(({ kind, message }) => textRow(kind, message, { id: 'warning', color: WARNING_COLOR })),
    ...notes.map((note, index) => textRow(`note ${index}`, note, { id: 'info' })),
    ...joined.map((other) => runRow(other, scene)),
    ...(loop ? loopRows(loop) : []),
    ...subagents.map(({ name, startedAt, endedAt }, index) => ({
      key: `subagent ${index}`,
      label: name,
      description: endedAt
        ? `subagent, took ${formatDuration(Date.parse(endedAt) - Date.parse(startedAt))}`
        : `subagent, working for ${age(startedAt, scene.now)}`,
      icon: { id: endedAt ? 'check' : 'hubot' },
    })),
    ...processes.slice(0, 100).map((process) => processRow(process, scene.now)),
    ...leftovers.map((process) => ({ ...processRow(process, scene.now), actions: ['stopProcess'] })),
  ];
  return {
    key: run.id,
    label: run.name,
    description: [summarise(run, scene.now), end && formatClock(end.at), where].filter(Boolean).join(' · '),
    tooltip: [
      `${run.name} (${run.harness}, ${run.origin}, ${run.id})`,
      run.cwd,
      `Started ${formatMoment(run.startedAt, scene.now)}`,
      ...(end ? [words.describeSummary(run, scene.now)] : []),
      ...alerts.map(({ kind, message }) => `${words.alertTitle({ kind })}: ${message}`),
    ],
    icon: iconOf(run, scene),
    actions: actionsFor(run, scene),
    expanded: !end && scene.runs.length <= FEW_RUNS,
    ...(parts.some((part) => part.length > 0) ? { children } : { command: 'showReport' }),
  };
}

function textRow(key: string, text: string, icon: Icon): Row {
  return { key, label: text, tooltip: [text], icon };
}

function processRow({ pid, name, startedAt, rssBytes, shared }: RunProcess, now: number): Row {
  return {
    key: `pid:${pid}`,
    label: name,
    description: `pid ${pid} · ${age(startedAt, now)} old · ${words.formatBytes(rssBytes)}${shared ? ' · shared' : ''}`,
    icon: { id: shared ? 'server' : 'server-process' },
  };
}

function loopRows({ ticks, timings }: Trace): Row[] {
  const calls = summariseCalls(timings.map(({ agent, durationMs }) => ({ name: agent, ms: durationMs })));
  const timingRows = calls.map(({ name, calls, totalMs, slowestMs }, index) => ({
    key: `timing ${index}`,
    label: name,
    description: `${calls}× · ${formatDuration(totalMs)} in all · slowest ${formatDuration(slowestMs)}`,
    icon: { id: 'hubot' },
  }));
  const tickRows = ticks
    .slice(-LATEST)
    .map((tick, index, latest) => tickRow(tick, ticks.length - latest.length + index));
  return [...tickRows.reverse(), ...timingRows];
}

function tickRow(tick: Tick, place: number): Row {
  const phases = () =>
    tick.phases.map(({ name, reason, seconds }, index) => ({
      key: `phase ${index}`,
      label: name,
      description: [seconds !== null && formatDuration(seconds * 1000), reason].filter(Boolean).join(' · '),
    }));
  return {
    key: `tick ${place}`,
    label: `Tick ${tick.tick}`,
    description: `${tick.verdict} · ${words.describeMetrics(tick)}`,
    tooltip: [`Tick ${tick.tick}: ${tick.verdict}`, words.describeMetrics(tick)],
    icon: TICK_ICONS[tick.verdict],
    children: tick.phases.length > 0 ? phases : undefined,
  };
}

function age(since: string, now: number): string {
  return formatDuration(roughly(now - Date.parse(since)));
}
