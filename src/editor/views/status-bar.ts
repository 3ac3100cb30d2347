import * as vscode from 'vscode';
import type { Scene } from '../scene';
import type { SceneFeed } from '../scene-feed';
import { statusOf, TOOLTIP_ACTIONS } from './status';

const LINKED_COMMANDS = [...TOOLTIP_ACTIONS, 'start', 'showLog', 'runs.focus'].map((name) => `stallwatch.${name}`);

export function showStatusBar(scenes: SceneFeed): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('stallwatch.status', vscode.StatusBarAlignment.Left, 0);
  item.name = 'Stallwatch';
  item.command = 'stallwatch.showActions';
  let shown = '';

  function draw(scene: Scene): void {
    const status = statusOf(scene);
    if (shown === (shown = JSON.stringify(status))) return;
    const tooltip = new vscode.MarkdownString(status.tooltip, true);
    tooltip.isTrusted = { enabledCommands: LINKED_COMMANDS };
    item.tooltip = tooltip;
    item.text = status.text;
    item.accessibilityInformation = { label: `Stallwatch ${status.text.replace(/^\S+ ?/, '')}`, role: 'button' };
    item.backgroundColor = status.background
      ? new vscode.ThemeColor(`statusBarItem.${status.background}Background`)
      : undefined;
  }

  draw(scenes.current());
  item.show();
  return vscode.Disposable.from(scenes.onDidChange(draw), item);
}
