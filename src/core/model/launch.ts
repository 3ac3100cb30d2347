// What can be said of a run as it is started, whether by the CLI, a profile, a task or a resume.
import { LONGEST_DURATION, parseDuration } from './duration';
import { UserError } from './errors';
import { type Amount, LIMIT_NAMES, LIMITS, type Limits, parseLimits } from './limits';

/** What each kind of option is given as. */
export interface GivenAs {
  switch: boolean;
  name: string;
  command: string;
  duration: string | number;
  count: string | number;
  alerts: string | string[];
}

export interface LaunchOption<Kind extends keyof GivenAs = keyof GivenAs> {
  flag: string;
  takes: Kind;
  help: string;
  /** Its help as a key of a profile, where that differs. */
  profileHelp?: string;
  /** Only the editor gives it, so it is neither in the CLI's help nor a key of a profile. */
  hidden?: true;
}

const FINALLY_TIMEOUT = '5m';

const LIMIT_OPTIONS = Object.fromEntries(
  LIMIT_NAMES.map((name) => [
    name,
    { ...LIMITS[name], takes: name === 'stopOn' ? 'alerts' : name === 'maxTokens' ? 'count' : 'duration' },
  ]),
) as Record<Amount, LaunchOption<'count' | 'duration'>> & { stopOn: LaunchOption<'alerts'> };

/** By their keys in a profile. The options of `run`, a profile's schema and the manifest follow from this table. */
export const LAUNCH_OPTIONS = {
  name: {
    flag: '--name',
    takes: 'name',
    help: 'A name for the run',
    profileHelp: 'The name of the profile and of its runs',
  },
  background: {
    flag: '--detach',
    takes: 'switch',
    help: "Print the run's id and return, with its output going to a log",
    profileHelp: 'Run with a log in place of a terminal, and outlive the editor. You are asked if this is left out',
  },
  ...LIMIT_OPTIONS,
  grace: { flag: '--grace', takes: 'duration', help: 'The time between asking and forcing a stop (default 30s)' },
  relay: {
    flag: '--relay',
    takes: 'switch',
    help: 'Send HTTPS through a local proxy that can reset a dead model request',
  },
  finally: { flag: '--finally', takes: 'command', help: 'A shell command to run after any ending' },
  finallyTimeout: {
    flag: '--finally-timeout',
    takes: 'duration',
    help: `The time limit of the finally command (default ${FINALLY_TIMEOUT})`,
  },
  profile: { flag: '--profile', takes: 'name', help: "The editor's profile that this run comes from", hidden: true },
} as const satisfies Record<string, LaunchOption>;

export type LaunchKey = keyof typeof LAUNCH_OPTIONS;
export const LAUNCH_ENTRIES = Object.entries(LAUNCH_OPTIONS) as [LaunchKey, LaunchOption][];

/** As the user wrote it. */
export type GivenLaunch = { [Key in LaunchKey]?: GivenAs[(typeof LAUNCH_OPTIONS)[Key]['takes']] };

export interface RunOptions {
  command: string[];
  limits: Limits;
  grace: number | undefined;
  name: string | undefined;
  profile: string | undefined;
  detach: boolean;
  relay: boolean;
  finally: { command: string; timeout: number } | null;
}

/** Refuses what could not run as it is given. An error names an option by its flag or by its key, and a limit by its flag. */
export function parseLaunch(command: string[], given: GivenLaunch, naming: 'flag' | 'key'): RunOptions {
  const subject = (key: LaunchKey) => (naming === 'flag' ? LAUNCH_OPTIONS[key].flag : key);
  const { name, profile, grace, finallyTimeout = FINALLY_TIMEOUT } = given;
  if (name !== undefined && /^\s*(pid:|$)/i.test(name)) {
    throw new UserError(`${subject('name')}: "${name}" cannot be a run's name.`);
  }
  const limits = parseLimits(given);
  const timeout = parseDuration(finallyTimeout, subject('finallyTimeout')) || LONGEST_DURATION;
  return {
    command,
    limits,
    grace: grace === undefined ? undefined : parseDuration(grace, subject('grace')),
    name,
    profile,
    detach: given.background ?? false,
    relay: given.relay ?? false,
    finally: given.finally?.trim() ? { command: given.finally, timeout } : null,
  };
}

/** The CLI's arguments. A value is joined to its flag, so that none can be taken for an option. */
export function launchArguments(command: string[], given: GivenLaunch): string[] {
  const options = LAUNCH_ENTRIES.flatMap(([key, { flag }]) => {
    const value = given[key];
    if (value === undefined || value === false) return [];
    return value === true ? flag : `${flag}=${Array.isArray(value) ? value.join() || 'off' : value}`;
  });
  return ['run', ...options, '--', ...command];
}
