import * as z from 'zod/mini';
import { parseDuration } from './duration';
import { messageOf, UserError } from './errors';
import { quote } from './text';

const names = z.pipe(
  z.union([z.string(), z.array(z.string())]),
  z.transform((value) => [value].flat()),
);

/** A JSONL loop other than Allium's: its files (globs), and the fields that should fall or rise. */
export const traceSpecSchema = z
  .object({ files: names, fall: z._default(names, []), rise: z._default(names, []), tick: z.optional(z.string()) })
  .check(z.refine((spec) => spec.fall.length + spec.rise.length > 0));
export type TraceSpec = z.infer<typeof traceSpecSchema>;

const TRACES_SHAPE = 'a list like [{ "files": "logs/*.jsonl", "fall": ["errors"], "rise": ["score"] }]';

function reader<T>(schema: z.ZodMiniType<T>, expected: string) {
  return (value: unknown, key: string): T => {
    const parsed = schema.safeParse(value);
    if (!parsed.success) throw new UserError(`${key}: ${quote(value)} is not ${expected}.`);
    return parsed.data;
  };
}

const durationText = reader(z.union([z.string(), z.number()]), 'a duration');
const duration = (value: unknown, key: string) => parseDuration(durationText(value, key), key);
const wholeNumber = reader(z.int().check(z.gte(0)), 'a whole number');
const amount = (value: unknown, key: string) =>
  value === 'off' ? 0 : wholeNumber(typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? +value : value, key);
const flag = reader(z.boolean(), 'true or false');
export const readTraceSpecs = reader(z.array(traceSpecSchema), TRACES_SHAPE);

/** In powers of 1024. A bare number could be meant in any unit, so only 0 is taken. */
function size(value: unknown, key: string): number {
  const text = typeof value === 'string' || value === 0 ? String(value).trim().toLowerCase() : '';
  if (text === 'off' || text === '0') return 0;
  const [, number, unit = ''] = /^(\d*\.?\d+) ?([kmgt])(?:i?b)?$/.exec(text) ?? [];
  if (!number) throw new UserError(`${key}: ${quote(value)} is not a size. Write it like 500M, 8G or off.`);
  return Number(number) * 1024 ** ('kmgt'.indexOf(unit) + 1);
}

const SIZE = { takes: 'size', read: size } as const;
const AMOUNT = { takes: 'amount', read: amount } as const;
const DURATION = { takes: 'duration', read: duration } as const;
const SWITCH = { takes: 'switch', read: flag } as const;
const COMMAND = { takes: 'command', read: reader(z.string(), 'a shell command') } as const;
const FOLDERS = { takes: 'folders', read: reader(names, 'a list of folders') } as const;
const TRACES = { takes: 'traces', read: readTraceSpecs } as const;

/** The keys of `config.json`, and the editor's settings by `npm run manifest`. A threshold or a cap of 0 is off. */
export const SETTINGS = {
  traces: {
    ...TRACES,
    default: [],
    group: 'Runs',
    help: 'JSONL traces of your own loops, with a line for each tick. Traces in `.allium-loop/` are watched without this',
  },
  discoverIn: {
    ...FOLDERS,
    default: [],
    group: 'Runs',
    help: 'Discover only the harnesses that work under these folders. Empty means everywhere',
  },
  warnFlatTicks: {
    ...AMOUNT,
    default: 1,
    group: 'Alerts',
    help: 'Warn when a loop has not improved for this many ticks. `0` turns it off',
  },
  warnSilence: {
    ...DURATION,
    default: '2m',
    group: 'Alerts',
    help: 'Warn when an open model request has received no byte for this long, or `off`',
  },
  warnNoProgress: {
    ...DURATION,
    default: '10m',
    group: 'Alerts',
    help: 'Warn when a turn has made no progress for this long with no tool running, or `off`',
  },
  warnQuietTool: {
    ...DURATION,
    default: '30m',
    group: 'Alerts',
    help: 'Warn when a tool call has used no CPU and done no I/O for this long, or `off`',
  },
  warnRepeats: {
    ...AMOUNT,
    default: 5,
    group: 'Alerts',
    help: 'Warn when the same tool calls have given the same results this many times. `0` turns it off',
  },
  warnNotExiting: {
    ...DURATION,
    default: '1m',
    group: 'Alerts',
    help: 'Warn when a headless harness is still there this long after its result, or `off`',
  },
  warnMemory: {
    ...SIZE,
    default: '8G',
    group: 'Alerts',
    help: "Warn when a harness's own processes, tools aside, hold more memory than this, or `off`",
  },
  notifyAlerts: { ...SWITCH, default: true, group: 'Notifications', help: 'Notify once for each alert' },
  notifyNeedsYou: {
    ...SWITCH,
    default: true,
    group: 'Notifications',
    help: 'Notify when a run waits for your permission or answer',
  },
  notifyLimitEnded: { ...SWITCH, default: true, group: 'Notifications', help: 'Notify when a limit has ended a run' },
  notifyTurnLongerThan: {
    ...DURATION,
    default: '5m',
    group: 'Notifications',
    help: 'Notify when a turn that took longer than this has finished, or `off`',
  },
  notifyDesktop: {
    ...SWITCH,
    default: true,
    group: 'Notifications',
    help: "Use the desktop's notifications when no window has focus",
  },
  onAlert: {
    ...COMMAND,
    default: '',
    group: 'Notifications',
    help: 'A shell command that gets each alert as JSON on stdin, even when the editor is closed',
  },
  historyMaxRuns: { ...AMOUNT, default: 10_000, group: 'History', help: 'How many ended runs to keep. `0` keeps all' },
  historyMaxMegabytes: {
    ...AMOUNT,
    default: 1024,
    group: 'History',
    help: 'How many megabytes the history may take. `0` lifts the cap',
  },
  logMaxMegabytes: {
    ...AMOUNT,
    default: 20,
    group: 'History',
    help: "How many megabytes of a background run's output to keep. `0` lifts the cap",
  },
} as const;

export type SettingName = keyof typeof SETTINGS;
export type Settings = { [Name in SettingName]: ReturnType<(typeof SETTINGS)[Name]['read']> };
export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

/** Reads what it can. A bad key keeps its default and is named in `problems`. */
export function parseSettings(given: Record<string, unknown>): { settings: Settings; problems: string[] } {
  const defaults = SETTING_NAMES.map((name) => [name, SETTINGS[name].read(SETTINGS[name].default, name)]);
  const settings = Object.fromEntries(defaults) as Record<SettingName, unknown>;
  const problems: string[] = [];
  for (const [key, value] of Object.entries(given)) {
    if (key === 'format' || key === '$schema' || value === null) continue;
    const name = SETTING_NAMES.find((known) => known.toLowerCase() === key.toLowerCase().replace(/^stallwatch\./, ''));
    try {
      if (!name) throw new UserError(`${quote(key)} is not a setting.`);
      settings[name] = SETTINGS[name].read(value, name);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { settings: settings as Settings, problems };
}
