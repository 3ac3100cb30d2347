// The questions of Start Harness…: what, in which folder, in a terminal or not, and for how long.
import { homedir } from 'node:os';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { parseLimits } from '../../core/model/limits';
import type { Descriptor } from '../../harnesses/descriptor';
import { pickDeadline } from '../commands/pick-deadline';
import { separator } from '../commands/pick-run';
import { asLabel } from '../escape';
import { type ConfiguredProfile, configuredProfiles, findProfile } from './configured-profiles';
import { harnessesOnPath } from './harnesses';
import { demandTrust, type Launcher } from './launcher';
import { type Profile, workingFolder } from './profile';

type Choice = { configured: ConfiguredProfile } | { harness: Descriptor } | { line: string };

const ASKING = { title: 'Start Harness', ignoreFocusOut: true };
const TYPE_ONE = 'Type a command…';

/** Asks only what the profile leaves open. */
export async function startHarness(launcher: Launcher, profileName?: string): Promise<void> {
  demandTrust();
  const choice = profileName ? { configured: findProfile(profileName) } : await pickWhat();
  if (!choice) return;
  const configured = 'configured' in choice ? choice.configured : undefined;
  const profile = profileOf(choice);
  const folder = configured?.folder?.uri.fsPath ?? (await pickFolder());
  if (!folder) return;
  profile.background ??= await pickBackground();
  if (profile.background === undefined) return;
  if ('harness' in choice && choice.harness.taskArguments && profile.background) {
    const task = await askForTask(choice.harness);
    if (!task) return;
    profile.args = [...choice.harness.taskArguments, task];
  }
  profile.ttl ??= await pickTtl(profile);
  if (profile.ttl === undefined) return;
  const cwd = workingFolder(profile, folder);
  await (configured ? launcher.start(profile, cwd, configured.name) : launcher.startTyped(profile, cwd));
}

export function pickTtl(profile: Profile): Promise<string | undefined> {
  const preselected = profile.background ? '1h' : 'off';
  return pickDeadline({ title: ASKING.title, preselected, check: (ttl) => parseLimits({ ...profile, ttl }) });
}

function profileOf(choice: Choice): Profile {
  if ('configured' in choice) return choice.configured.read();
  if ('harness' in choice) return { name: choice.harness.name, command: choice.harness.name };
  // The name goes into the history, so it is never more than the program's.
  const program = /^\s*(?:\w+=[^\s'"\\`(]*\s+)*([\w./~-]+)(?:\s|$)/.exec(choice.line)?.[1];
  return { name: basename(program ?? '') || 'command', command: choice.line };
}

async function pickWhat(): Promise<Choice | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { choice?: Choice }>();
  Object.assign(picker, ASKING, { placeholder: 'What should run?', matchOnDescription: true });
  picker.items = [
    separator('Profiles'),
    ...configuredProfiles().map((configured) => ({
      label: `$(bookmark) ${asLabel(configured.name)}`,
      description: asLabel(configured.folder?.name ?? ''),
      choice: { configured },
    })),
    separator('On PATH'),
    ...(await harnessesOnPath()).map((harness) => ({
      label: `$(hubot) ${harness.title}`,
      description: harness.name,
      choice: { harness },
    })),
    separator(''),
    { label: `$(edit) ${TYPE_ONE}`, alwaysShow: true },
  ];
  picker.show();
  const accepted = await new Promise<boolean>((resolve) => {
    picker.onDidAccept(() => resolve(true));
    picker.onDidHide(() => resolve(false));
  });
  const choice = picker.selectedItems[0]?.choice;
  const value = TYPE_ONE.toLowerCase().includes(picker.value.toLowerCase()) ? '' : picker.value;
  picker.dispose();
  if (!accepted) return undefined;
  if (choice) return choice;
  const line = await vscode.window.showInputBox({
    ...ASKING,
    prompt: 'The command, as you would type it in a shell',
    placeHolder: './agent-loop.sh "fix the failing tests"',
    value,
    valueSelection: [value.length, value.length],
  });
  return line?.trim() ? { line } : undefined;
}

async function pickFolder(): Promise<string | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length <= 1) return folders[0]?.uri.fsPath ?? homedir();
  return (await vscode.window.showWorkspaceFolderPick({ placeHolder: 'In which folder?' }))?.uri.fsPath;
}

async function pickBackground(): Promise<boolean | undefined> {
  const items = [
    { label: '$(terminal) In a terminal', description: 'You can talk to it. It ends with the terminal', value: false },
    { label: '$(server-process) In the background', description: 'It outlives the editor, with a log', value: true },
  ];
  return (await vscode.window.showQuickPick(items, { ...ASKING, placeHolder: 'Where should it run?' }))?.value;
}

async function askForTask({ title }: Descriptor): Promise<string | undefined> {
  const task = await vscode.window.showInputBox({
    ...ASKING,
    prompt: `The task for ${title}`,
    validateInput: (text) => (/^\s*-/.test(text) ? `${title} would take a leading dash for an option.` : null),
  });
  return task?.trim();
}
