// What to run and under which limits, and the CLI arguments that follow from it.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { parseDuration } from '../../core/model/duration';
import { UserError } from '../../core/model/errors';
import { LIMIT_NAMES, type LimitName, LIMITS, parseLimits } from '../../core/model/limits';
import { quote } from '../../core/model/text';

const text = z.string().check(z.regex(/\S/));
const amount = z.optional(z.union([z.string(), z.number()]));

export const profileSchema = z.strictObject({
  name: text,
  /** A program if there are `args`, and otherwise a line for the shell. */
  command: text,
  args: z.optional(z.array(z.string())),
  cwd: z.optional(text),
  env: z.optional(z.record(z.string().check(z.regex(/^[A-Za-z_]\w*$/)), z.string())),
  background: z.optional(z.boolean()),
  grace: amount,
  relay: z.optional(z.boolean()),
  finally: z.optional(text),
  finallyTimeout: amount,
  ...(Object.fromEntries(LIMIT_NAMES.map((name) => [name, amount])) as Record<LimitName, typeof amount>),
});
export type Profile = z.infer<typeof profileSchema>;

/** Refuses what the CLI would, before anything starts. */
export function parseProfile(given: unknown): Profile {
  const parsed = profileSchema.safeParse(given, { reportInput: true });
  if (!parsed.success) throw new UserError(parsed.error.issues.map(describeIssue).join(' '));
  const profile = parsed.data;
  parseLimits(profile);
  parseDuration(profile.grace ?? 0, 'grace');
  parseDuration(profile.finallyTimeout ?? 0, 'finallyTimeout');
  return profile;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code === 'unrecognized_keys') return `${issue.keys.map(quote).join(', ')} is not a key of a profile.`;
  const key = issue.path.join('.') || 'profile';
  return issue.input === undefined ? `${key} is missing.` : `${key} cannot be ${quote(issue.input)}.`;
}

/** The CLI's arguments. `key` is what the history keeps, so that the run can be started again. */
export function runArguments(profile: Profile, key: string | null): string[] {
  const values = {
    '--name': profile.name,
    '--profile': key ?? undefined,
    '--grace': profile.grace,
    '--finally': profile.finally,
    '--finally-timeout': profile.finallyTimeout,
    ...Object.fromEntries(LIMIT_NAMES.map((name) => [LIMITS[name].flag, profile[name]])),
  };
  return [
    'run',
    ...Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : `${flag}=${value}`)),
    ...(profile.relay ? ['--relay'] : []),
    ...(profile.background ? ['--detach'] : []),
    '--',
    ...commandOf(profile),
  ];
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
