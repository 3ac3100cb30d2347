import * as vscode from 'vscode';
import * as z from 'zod/mini';
import { messageOf, UserError } from '../../core/model/errors';
import { quote } from '../../core/model/text';
import { parseProfile, type Profile } from './profile';

export interface ConfiguredProfile {
  name: string;
  /** The folder whose settings define it. */
  folder?: vscode.WorkspaceFolder;
  /** Throws if the profile is faulty, so that one bad profile does not hide the rest. */
  read(): Profile;
}

const namedSchema = z.object({ name: z.string() });

/** `stallwatch.profiles` of each folder, the workspace and the user, in that order. */
export function configuredProfiles(): ConfiguredProfile[] {
  const inspect = (folder?: vscode.WorkspaceFolder) =>
    vscode.workspace.getConfiguration('stallwatch', folder ?? null).inspect('profiles');
  // With a single folder, its settings are the workspace's.
  const folders = vscode.workspace.workspaceFile ? (vscode.workspace.workspaceFolders ?? []) : [];
  const fromWorkspace = [
    ...folders.flatMap((folder) => entriesOf(inspect(folder)?.workspaceFolderValue, folder)),
    ...entriesOf(inspect()?.workspaceValue),
  ];
  return [...(vscode.workspace.isTrusted ? fromWorkspace : []), ...entriesOf(inspect()?.globalValue)];
}

/** Of profiles with one name, the one that belongs to the folder in which `path` lies. */
export function findProfile(name: string, path?: string): ConfiguredProfile {
  const named = configuredProfiles().filter((profile) => profile.name === name);
  const home = path && vscode.workspace.getWorkspaceFolder(vscode.Uri.file(path));
  const found = named.find(({ folder }) => !folder || !home || folder.index === home.index) ?? named[0];
  if (!found) throw new UserError(`stallwatch.profiles has no profile named ${quote(name)}.`);
  return found;
}

function entriesOf(setting: unknown, folder?: vscode.WorkspaceFolder): ConfiguredProfile[] {
  return [setting ?? []].flat().map((given: unknown, index) => {
    const name = namedSchema.safeParse(given).data?.name ?? `Profile ${index + 1}`;
    const read = () => {
      try {
        return parseProfile(given);
      } catch (error) {
        throw new UserError(`stallwatch.profiles, ${quote(name)}: ${messageOf(error)}`);
      }
    };
    return { name, folder, read };
  });
}
