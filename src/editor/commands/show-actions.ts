import * as vscode from 'vscode';
import { standingAlerts } from '../../core/model/run';
import { plainText } from '../../core/model/text';
import { actionsFor, RUN_ACTIONS } from '../run-actions';
import { rankRuns, type Scene } from '../scene';
import { summarise } from '../views/run-look';
import { type Command, type CommandName, COMMANDS } from './general-commands';
import { liveRunItems, type RunItem, separator } from './pick-run';

type Item = RunItem & { command?: string };

const GENERAL: Item[] = [
  separator('Stallwatch'),
  itemFor('start'),
  { label: '$(list-tree) Show Runs and History', command: 'runs.focus' },
  itemFor('runDemo'),
  itemFor('openSettings'),
  itemFor('showLog'),
];

/** The status bar's menu: the runs, and then what can be done to one. A lone run's actions are offered at once. */
export async function showActions(scene: Scene, runs = rankRuns(scene)): Promise<void> {
  const run = runs.length === 1 ? runs[0] : undefined;
  const items: Item[] = run
    ? actionsFor(run, scene).map((command) => ({
        label: `$(${RUN_ACTIONS[command].icon}) ${RUN_ACTIONS[command].title}`,
        command,
        reference: run.id,
      }))
    : liveRunItems(runs, scene);
  const item = await vscode.window.showQuickPick([...items, ...GENERAL], {
    title: run ? plainText(`${run.name}: ${summarise(run, scene.now)}`) : 'Stallwatch',
    placeHolder: run && plainText(standingAlerts(run)[0]?.message ?? ''),
    matchOnDescription: true,
  });
  const picked = runs.filter(({ id }) => id === item?.reference);
  if (item?.command) await vscode.commands.executeCommand(`stallwatch.${item.command}`, item.reference);
  else if (item) await showActions(scene, picked);
}

function itemFor(command: CommandName): Item {
  const { icon = '', title, shortTitle = title }: Command = COMMANDS[command];
  return { label: `$(${icon}) ${shortTitle}`, command };
}
