import * as vscode from 'vscode';
import type { Notice } from '../../protocol/messages';
import type { MonitorLink } from '../backend/monitor-link';
import { asMessage } from '../escape';
import { fits, RUN_ACTIONS, type RunActionName } from '../run-actions';
import type { Scene } from '../scene';

const TOLD_KEY = 'toldProblems';

export async function showNotice(notice: Notice, scene: Scene): Promise<void> {
  const { kind, run, alert, text } = notice;
  if (scene.isSnoozed(run) && kind !== 'limit-ended' && alert?.kind !== 'deadline-near') return;
  const buttons = offeredActions(notice)
    .filter((name) => name === 'snooze' || fits(name, run, scene))
    .map((name) => ({ name, title: name === 'showReport' ? 'Show' : RUN_ACTIONS[name].title }));
  const chosen = await (kind === 'alert' || kind === 'limit-ended'
    ? vscode.window.showWarningMessage(asMessage(text), ...buttons)
    : vscode.window.showInformationMessage(asMessage(text), ...buttons));
  if (chosen) await vscode.commands.executeCommand(`stallwatch.${chosen.name}`, run.id);
}

/** The likeliest answer comes first. */
function offeredActions({ kind, alert }: Notice): RunActionName[] {
  if (kind === 'needs-you') return ['goToTerminal', 'showReport', 'snooze'];
  if (kind === 'turn-finished') return ['goToTerminal', 'showReport'];
  if (kind === 'limit-ended') return ['showReport', 'resume', 'runAgain'];
  switch (alert?.kind) {
    case 'deadline-near':
      return ['extend', 'showReport', 'goToTerminal'];
    case 'silent-stream':
    case 'no-progress':
      return ['retry', 'showReport', 'goToTerminal', 'stop', 'snooze'];
    case 'unattended':
      return ['showReport', 'changeDeadline', 'stop', 'snooze'];
    default:
      return ['showReport', 'goToTerminal', 'stop', 'snooze'];
  }
}

/** Tells each of the monitor's faults once, in the window that the user is in. */
export function showProblems(monitor: MonitorLink, storage: vscode.Memento): vscode.Disposable {
  function tell(): void {
    const { problems } = monitor.snapshot;
    const told = storage.get<string[]>(TOLD_KEY, []);
    if (!vscode.window.state.focused || monitor.link.state !== 'connected' || told.join() === problems.join()) return;
    void storage.update(TOLD_KEY, problems);
    for (const problem of problems) {
      if (!told.includes(problem)) void vscode.window.showWarningMessage(asMessage(problem));
    }
  }
  return vscode.Disposable.from(monitor.onDidChange(tell), vscode.window.onDidChangeWindowState(tell));
}
