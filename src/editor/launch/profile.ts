// What to run and under which limits, and the CLI arguments that follow from it.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { UserError } from '../../core/model/errors';
import { type GivenAs, type GivenLaunch, LAUNCH_ENTRIES, launchArguments, parseLaunch } from '../../core/model/launch';
import { quote } from '../../core/model/text';

const text = z.string().check(z.regex(/\S/));
const amount = z.union([z.string(), z.number()]);
const SCHEMAS: { [Kind in keyof GivenAs]: z.ZodMiniType<GivenAs[Kind]> } = {
  switch: z.boolean(),
  name: text,
  command: text,
  duration: amount,
  count: amount,
  alerts: z.union([z.string(), z.array(z.string())]),
};

/** The keys that say what to run and where, which a shell says for the CLI. */
const commandShape = {
  command: text,
  args: z.optional(z.array(z.string())),
  cwd: z.optional(text),
  env: z.optional(z.record(z.string().check(z.regex(/^[A-Za-z_]\w*$/)), z.string())),
};
export const COMMAND_HELP: Record<keyof typeof commandShape, string> = {
  command: 'A line for the shell, or just the program if there are args',
  args: "The program's arguments. No shell reads them",
  cwd: 'The folder to run in, relative to the workspace folder',
  env: 'Variables to add to the environment',
};

type OptionShape = {
  [Key in Exclude<keyof GivenLaunch, 'profile'>]: z.ZodMiniOptional<z.ZodMiniType<GivenLaunch[Key]>>;
};
const optionShape = Object.fromEntries(
  LAUNCH_ENTRIES.flatMap(([key, { takes, hidden }]) => (hidden ? [] : [[key, z.optional(SCHEMAS[takes])]])),
) as OptionShape;

export const profileSchema = z.strictObject({ ...optionShape, name: text, ...commandShape });
export type Profile = z.infer<typeof profileSchema>;

/** Refuses what the CLI would, before anything starts. */
export function parseProfile(given: unknown): Profile {
  const parsed = profileSchema.safeParse(given, { reportInput: true });
  if (!parsed.success) throw new UserError(parsed.error.issues.map(describeIssue).join(' '));
  parseLaunch(commandOf(parsed.data), parsed.data, 'key');
  return parsed.data;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code === 'unrecognized_keys') return `${issue.keys.map(quote).join(', ')} is not a key of a profile.`;
  const key = issue.path.join('.') || 'profile';
  return issue.input === undefined ? `${key} is missing.` : `${key} cannot be ${quote(issue.input)}.`;
}

/** The CLI's arguments. `key` is what the history keeps, so that the run can be started again. */
export function runArguments(profile: Profile, key: string | null): string[] {
  return launchArguments(commandOf(profile), { ...profile, profile: key ?? undefined });
}

function commandOf({ command, args }: Profile): string[] {
  if (args) return [command, ...args];
  // Plain words need no shell, and without one a misspelt program is refused at once.
  if (/^\s*[\w./-]+( +[\w@+:,./=-]+)*\s*$/.test(command)) return command.trim().split(/ +/);
  if (process.platform === 'win32') return ['powershell.exe', '-NoLogo', '-Command', command];
  return [process.env.SHELL || '/bin/sh', '-c', command];
}

/** Where the profile runs, when it is started for this folder. */
export function workingFolder({ cwd = '.' }: Profile, folder: string): string {
  return resolve(
    folder,
    cwd.replace(/^~(?=$|[/\\])/, homedir).replace('${workspaceFolder}', () => folder),
  );
}
