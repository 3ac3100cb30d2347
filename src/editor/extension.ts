import * as vscode from 'vscode';
import { Cli } from './backend/cli';
import { syncConfig } from './backend/config-sync';
import { MonitorLink } from './backend/monitor-link';
import { TerminalPath } from './backend/terminal-path';
import type { CommandName } from './commands/general-commands';
import { type Handler, registerCommands } from './commands/register';
import { registerRunCommands } from './commands/run-commands';
import { showActions } from './commands/show-actions';
import type { Launching } from './launch/launching';
import { Reports } from './report/reports';
import { SceneFeed } from './scene-feed';
import { Snoozes } from './snoozes';
import { Terminals } from './terminals';
import { showNotice, showProblems } from './views/notifications';
import { showStatusBar } from './views/status-bar';
import { RunTree } from './views/tree';

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel('Stallwatch', { log: true });
  const cli = new Cli(context.asAbsolutePath('dist/cli.js'), log);
  const monitor = new MonitorLink(cli, log);
  const terminals = new Terminals();
  const snoozes = new Snoozes(context.globalState);
  const scenes = new SceneFeed(monitor, terminals, snoozes);
  let loaded: Promise<Launching> | undefined;
  const launching = () =>
    (loaded ??= import('./launch/launching').then((module) => module.createLaunching(cli, context.secrets, log)));
  const terminalPath = new TerminalPath(cli, context, log);
  const tree = new RunTree(scenes, monitor, log);
  const reports = new Reports(context.extensionUri, cli, scenes);

  context.subscriptions.push(
    monitor,
    terminals,
    scenes,
    tree,
    reports,
    syncConfig(context.globalState, log),
    showStatusBar(scenes),
    showProblems(monitor, context.globalState),
    monitor.onNotice((notice) => void showNotice(notice, scenes.current())),
    vscode.tasks.registerTaskProvider('stallwatch', {
      provideTasks: async () => (await launching()).tasks.provideTasks(),
      resolveTask: async (task) => (await launching()).tasks.resolveTask(task),
    }),
    registerRunCommands({ monitor, scenes, terminals, snoozes, launching, reports }, log),
    registerCommands(log, {
      start: async (profile) => (await launching()).start(profile),
      runDemo: async () => (await launching()).runDemo(),
      showActions: () => showActions(scenes.current()),
      filter: () => tree.askForFilter(),
      clearFilter: () => tree.setFilter(''),
      showMore: () => tree.showMore(),
      addToPath: () => terminalPath.set(true),
      removeFromPath: () => terminalPath.set(false),
      showLog: () => log.show(),
      openSettings: () => vscode.commands.executeCommand('workbench.action.openSettings', '@ext:stallwatch.stallwatch'),
    } satisfies Record<CommandName | 'showMore', Handler>),
    log,
  );
}
