import * as vscode from 'vscode';
import { UserError } from '../../core/model/errors';
import type { Run } from '../../core/model/run';
import { describeProcess } from '../../core/present/wording';
import type { MonitorLink } from '../backend/monitor-link';
import { asLabel } from '../escape';
import { fits, RUN_ACTIONS, type RunActionName } from '../run-actions';
import { rankRuns, type Scene } from '../scene';
import { formatMoment, iconOf, summarise } from '../views/run-look';

/** A separator has no `reference`. */
export type RunItem = vscode.QuickPickItem & { reference?: string };

const ANY_PROCESS: RunActionName[] = ['stop', 'stopNow', 'changeDeadline'];
const OTHER_PROCESS: RunItem = { label: '$(server-process) Another process…', alwaysShow: true };
const HISTORY_OFFERED = 100;

/** Asks for a run that the action fits. The answer is its id, or `pid:N`. */
export async function pickRun(action: RunActionName, scene: Scene, monitor: MonitorLink): Promise<string | undefined> {
  const { title } = RUN_ACTIONS[action];
  const attaches = ANY_PROCESS.includes(action);
  const history = attaches ? null : await monitor.request('history', { limit: HISTORY_OFFERED, offset: 0, filter: '' });
  const ended = (history?.runs ?? []).filter(({ id }) => !scene.runs.some((run) => run.id === id));
  const fitting = (runs: Run[]) => runs.filter((run) => fits(action, run, scene));
  const items: RunItem[] = [
    ...liveRunItems(fitting(rankRuns(scene)), scene),
    ...runItems('History', fitting(ended), scene),
    ...(attaches ? [separator(''), OTHER_PROCESS] : []),
  ];
  if (items.length === 0) throw new UserError(`${title}: there is no run that this applies to.`);
  const options = { title, placeHolder: 'Which run?', matchOnDescription: true, matchOnDetail: true };
  const item = await vscode.window.showQuickPick(items, options);
  return item === OTHER_PROCESS ? pickProcess(title, monitor) : item?.reference;
}

export function liveRunItems(runs: Run[], scene: Scene): RunItem[] {
  const where = (here: boolean) => runs.filter((run) => scene.isHere(run) === here);
  return [...runItems('This window', where(true), scene), ...runItems('Elsewhere', where(false), scene)];
}

export function separator(label: string): vscode.QuickPickItem {
  return { label, kind: vscode.QuickPickItemKind.Separator };
}

function runItems(heading: string, runs: Run[], scene: Scene): RunItem[] {
  const items = runs.map((run) => ({
    label: `$(${iconOf(run, scene).id}) ${asLabel(run.name)}`,
    description: asLabel(summarise(run, scene.now)),
    detail: asLabel(`${run.id} · started ${formatMoment(run.startedAt, scene.now)} · ${run.cwd}`),
    reference: run.id,
  }));
  return items.length > 0 ? [separator(heading), ...items] : [];
}

async function pickProcess(title: string, monitor: MonitorLink): Promise<string | undefined> {
  const items = monitor.request('processes', {}).then((processes) =>
    processes
      .sort((a, b) => b.startedAt.localeCompare(a.startedAt))
      .map((process) => ({
        label: asLabel(describeProcess({ ...process, shared: false }, Date.now())),
        description: asLabel(process.cwd ?? ''),
        reference: `pid:${process.pid}`,
      })),
  );
  const placeHolder = 'Which process? All that it started is included';
  return (await vscode.window.showQuickPick(items, { title, placeHolder, matchOnDescription: true }))?.reference;
}
