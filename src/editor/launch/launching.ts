// All that starts runs. It is loaded when it is first used, since its schemas would double the cost of activation.
import type * as vscode from 'vscode';
import type { Run } from '../../core/model/run';
import type { Cli } from '../backend/cli';
import { Launcher } from './launcher';
import { resumeSession, runAgain } from './restart';
import { startHarness } from './start-harness';
import { taskProvider } from './tasks';

export type Launching = ReturnType<typeof createLaunching>;

export function createLaunching(cli: Cli, secrets: vscode.SecretStorage, log: vscode.LogOutputChannel) {
  const launcher = new Launcher(cli, secrets, log);
  return {
    start: (profile?: string) => startHarness(launcher, profile),
    runDemo: () => launcher.runDemo(),
    resume: (run: Run) => resumeSession(launcher, run),
    runAgain: (run: Run) => runAgain(launcher, run),
    tasks: taskProvider(cli),
  };
}
