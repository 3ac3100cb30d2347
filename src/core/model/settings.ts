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

/** The keys of `config.json`. A threshold or a cap of 0 is off. */
export const SETTINGS = {
  warnFlatTicks: { read: amount, default: 1 },
  warnSilence: { read: duration, default: '2m' },
  warnNoProgress: { read: duration, default: '10m' },
  warnQuietTool: { read: duration, default: '30m' },
  warnRepeats: { read: amount, default: 5 },
  warnNotExiting: { read: duration, default: '1m' },
  notifyAlerts: { read: flag, default: true },
  notifyNeedsYou: { read: flag, default: true },
  notifyLimitEnded: { read: flag, default: true },
  notifyTurnLongerThan: { read: duration, default: '5m' },
  notifyDesktop: { read: flag, default: true },
  onAlert: { read: reader(z.string(), 'a shell command'), default: '' },
  discoverIn: { read: reader(names, 'a list of folders'), default: [] },
  historyMaxRuns: { read: amount, default: 10_000 },
  historyMaxMegabytes: { read: amount, default: 1024 },
  logMaxMegabytes: { read: amount, default: 20 },
  traces: { read: readTraceSpecs, default: [] },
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
