// `status`, `history` and `show`.
import { formatDuration } from '../core/model/duration';
import { messageOf, UserError } from '../core/model/errors';
import { reportSections } from '../core/present/report-sections';
import { type Run, standingAlerts } from '../core/model/run';
import { formatNumber, quote } from '../core/model/text';
import { spentTokens } from '../core/model/tokens';
import { alertTitle, describeProcess, describeState, describeTimeLeft } from '../core/present/wording';
import { LOOP_FOLDER } from '../loops/trace-names';
import type { MonitorClient } from '../protocol/client';
import { endedIds, readRuns } from '../store/history';
import { liveIds } from '../store/records';
import { attempt, statOf } from '../system/files';
import { line, print, printJson, table, warn } from './output';

async function withFolder<T>(
  then: (monitor: MonitorClient, watched: Awaited<ReturnType<typeof watch>>) => Promise<T> | T,
): Promise<T> {
  const { ask } = await import('./ask');
  return ask(async (monitor) => then(monitor, await watch(monitor)));
}

function watch(monitor: MonitorClient) {
  return monitor.request('watch', { folders: attempt(() => [process.cwd()]) ?? [], traces: [], window: false });
}

export async function status({ json }: { json?: boolean }): Promise<number> {
  const { runs, problems } = await withFolder((_, snapshot) => snapshot);
  warn(problems);
  await (json ? printJson(runs) : print(runs.length === 0 ? 'No live runs.' : describeLive(runs, Date.now())));
  return 0;
}

function describeLive(runs: Run[], now: number): string {
  const [header = '', ...rows] = table([
    ['ID', 'NAME', 'HARNESS', 'PID', 'STATE', 'DEADLINE', 'TOKENS'],
    ...runs.map((run) => {
      const deadline = run.deadline ? describeTimeLeft(run.deadline, now) : '-';
      return [run.id, run.name, run.harness, `${run.pid ?? '-'}`, describeState(run, now), deadline, tokensOf(run)];
    }),
  ]);
  const details = (run: Run) => [
    // A joined loop's alerts stand under its run.
    ...standingAlerts(run.joinedTo ? { alerts: [] } : run).map((alert) => `! ${alertTitle(alert)}: ${alert.message}`),
    ...run.leftovers.map((process) => `- ${describeProcess(process, now)}`),
    ...run.notes.map((note) => `? ${note}`),
  ];
  return [
    header,
    ...runs.flatMap((run, index) => [rows[index], ...details(run).map((text) => `  ${line(text)}`)]),
  ].join('\n');
}

function tokensOf({ tokens }: Run): string {
  return spentTokens(tokens) > 0 ? formatNumber(spentTokens(tokens)) : '-';
}

export interface HistoryFlags {
  json?: boolean;
  limit: string;
  since?: string;
}

export async function history({ json, limit, since }: HistoryFlags): Promise<number> {
  if (!/^\s*\d+\s*$/.test(limit)) throw new UserError(`--limit: ${quote(limit)} is not a whole number.`);
  const period = since === undefined ? null : await import('./period');
  const from = period?.parseSince(since ?? '', Date.now());
  // The files are the history. The monitor is needed only to close what has ended since it last looked.
  if (liveIds().length > 0 || statOf(LOOP_FOLDER))
    await withFolder(() => null).catch((error: unknown) => warn([messageOf(error)]));
  const ids = endedIds(from);
  const { runs, problems } = readRuns(ids, Number(limit) || Infinity);
  warn(problems);
  const row = (run: Run) => {
    const ended = new Date(run.end?.at ?? run.startedAt);
    const took = formatDuration(ended.getTime() - Date.parse(run.startedAt));
    return [
      run.id,
      run.name,
      run.harness,
      localTime(ended),
      took,
      tokensOf(run),
      run.end?.reason ?? '',
      describeState(run, 0),
    ];
  };
  const header = ['ID', 'NAME', 'HARNESS', 'ENDED', 'TOOK', 'TOKENS', 'REASON', 'HOW'];
  const lines = () => [...table([header, ...runs.map(row)]), ...(period ? [period.describeTotals(ids)] : [])];
  await (json ? printJson(runs) : print(runs.length === 0 ? 'No ended runs.' : lines().join('\n')));
  return 0;
}

function localTime(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace('T', ' ');
}

export async function show(wanted: string, { json }: { json?: boolean }): Promise<number> {
  const run = await withFolder((monitor) => monitor.request('report', { run: wanted }));
  const sections = reportSections(run, Date.now()).map(({ title, header, rows }) =>
    ['', line(title), ...table(header ? [header, ...rows] : rows, '  ')].join('\n'),
  );
  await (json ? printJson(run) : print([line(run.report.verdict), ...sections].join('\n')));
  return 0;
}
