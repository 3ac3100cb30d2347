import { homedir } from 'node:os';
import * as vscode from 'vscode';
import { messageOf } from '../../core/model/errors';
import { type Cli, CLI_ENV } from '../backend/cli';
import { asMessage } from '../escape';
import { configuredProfiles, findProfile } from './configured-profiles';
import { parseProfile, profileSchema, runArguments, workingFolder } from './profile';

const TYPE = 'stallwatch';

/** The `stallwatch` task type: a profile by name, a profile's keys, or both. Each profile is offered as a task. */
export function taskProvider(cli: Cli) {
  async function build(definition: vscode.TaskDefinition, name: string, scope: vscode.Task['scope']) {
    const folder =
      (typeof scope === 'object' ? scope : vscode.workspace.workspaceFolders?.[0])?.uri.fsPath ?? homedir();
    const key = typeof definition.profile === 'string' ? definition.profile : null;
    const own = Object.entries(definition).filter(([field]) => field in profileSchema.shape);
    const base = key === null ? { name } : findProfile(key, folder).read();
    const profile = parseProfile({ ...base, ...Object.fromEntries(own), background: false });
    const { node, script } = await cli.program();
    // A task that changes its profile is not one that Run Again could repeat.
    const args = [script, ...runArguments(profile, own.length === 0 ? key : null)];
    const options = { cwd: workingFolder(profile, folder), env: { ...profile.env, ...CLI_ENV } };
    const execution = new vscode.ProcessExecution(node, args, options);
    const task = new vscode.Task(definition, scope ?? vscode.TaskScope.Workspace, name, TYPE, execution, []);
    task.presentationOptions = { echo: false };
    return task;
  }

  return {
    async provideTasks() {
      const profiles = vscode.workspace.isTrusted ? configuredProfiles() : [];
      const built = await Promise.allSettled(
        profiles.map(({ name, folder }) => build({ type: TYPE, profile: name }, name, folder)),
      );
      return built.flatMap((task) => (task.status === 'fulfilled' ? task.value : []));
    },
    async resolveTask({ definition, name, scope }: vscode.Task) {
      try {
        return vscode.workspace.isTrusted ? await build(definition, name, scope) : undefined;
      } catch (error) {
        void vscode.window.showErrorMessage(asMessage(`Task ${name}: ${messageOf(error)}`));
        return undefined;
      }
    },
  };
}
