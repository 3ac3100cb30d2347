import type * as vscode from 'vscode';
import * as z from 'zod/mini';
import { UserError } from '../../core/model/errors';
import { type Profile, profileSchema } from './profile';

const SECRET = 'typedCommands';
const PREFIX = 'typed:';
const KEPT = 100;
const listSchema = z.array(z.object({ key: z.string(), profile: profileSchema }));

/** Commands and tasks that the user typed. They may hold keys, so the history has only a random name for each. */
export class TypedCommands {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  static isKey(key: string): boolean {
    return key.startsWith(PREFIX);
  }

  async keep(profile: Profile): Promise<string> {
    const key = PREFIX + crypto.randomUUID().slice(0, 13);
    await this.secrets.store(SECRET, JSON.stringify([{ key, profile }, ...(await this.list())].slice(0, KEPT)));
    return key;
  }

  async recall(key: string): Promise<Profile> {
    const found = (await this.list()).find((entry) => entry.key === key);
    if (!found) throw new UserError("The run's command is no longer in this editor's secret storage.");
    return found.profile;
  }

  private async list(): Promise<z.infer<typeof listSchema>> {
    return listSchema.safeParse(JSON.parse((await this.secrets.get(SECRET)) ?? '[]')).data ?? [];
  }
}
