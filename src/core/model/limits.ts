import * as z from 'zod/mini';
import { ALERT_KINDS } from './alert-kinds';
import { formatDuration, HOUR, parseDuration } from './duration';
import { UserError } from './errors';
import { lookUp } from './open-schemas';
import { quote } from './text';

/** Every limit of `run`. Its launch option and its field in the record follow from this table. */
export const LIMITS = {
  ttl: { flag: '--ttl', help: 'Stop the whole run, leftovers included, after this long' },
  idleTimeout: { flag: '--idle-timeout', help: 'Stop after this long without progress in a turn; live work defers it' },
  liveCeiling: { flag: '--live-ceiling', help: 'How long without progress live work may defer a limit (default 3h)' },
  maxTurnDuration: { flag: '--max-turn-duration', help: 'Stop when one turn has lasted this long' },
  exitAfterInactivity: { flag: '--exit-after-inactivity', help: "Stop this long after a person's last turn ended" },
  maxTokens: { flag: '--max-tokens', help: 'Stop after this many input, output and cache-write tokens' },
  stopOn: { flag: '--stop-on', help: 'Stop when one of these alerts is raised, such as looping,failed' },
  toolTimeout: { flag: '--tool-timeout', help: "Stop one tool call's processes after this long; the run goes on" },
  firstByteTimeout: { flag: '--first-byte-timeout', help: 'Reset a model request that has no answer after this long' },
  chunkTimeout: { flag: '--chunk-timeout', help: 'Reset a model response that is silent for this long' },
  streamTimeout: { flag: '--stream-timeout', help: 'Reset a model request that has lasted this long' },
} as const;

export type LimitName = keyof typeof LIMITS;
export const LIMIT_NAMES = Object.keys(LIMITS) as LimitName[];
/** The limits that are a number. */
export type Amount = Exclude<LimitName, 'stopOn'>;

/** Leftovers come after the end. */
export const STOPPING_ALERTS = ALERT_KINDS.filter((kind) => kind !== 'leftovers');

/** In ms, or tokens. A limit that is off is absent, but for `liveCeiling`, where 0 lifts the default. */
export type Limits = Partial<Record<Amount, number>> & { stopOn?: string[] };
export const limitsSchema = z.catchall(
  z.object({ stopOn: z.optional(z.array(z.string())) }),
  z.number(),
) as unknown as z.ZodMiniType<Limits>;

export const STREAM_LIMITS = ['firstByteTimeout', 'chunkTimeout', 'streamTimeout'] as const;
export type StreamLimit = (typeof STREAM_LIMITS)[number];

/** Outer limits, each with those that could never fire unless they were shorter. */
const NESTING: [Amount, Amount[]][] = [
  ['ttl', ['idleTimeout', 'maxTurnDuration', 'exitAfterInactivity', 'toolTimeout', ...STREAM_LIMITS]],
  ['maxTurnDuration', ['idleTimeout', 'toolTimeout', ...STREAM_LIMITS]],
  ['liveCeiling', ['idleTimeout']],
  ['idleTimeout', ['firstByteTimeout', 'chunkTimeout']],
  ['streamTimeout', ['firstByteTimeout', 'chunkTimeout']],
];

export type GivenLimits = Partial<Record<Amount, string | number>> & { stopOn?: string | string[] };

/** Reads limits as the user gave them, and refuses those that cannot nest. */
export function parseLimits(given: GivenLimits): Limits {
  return changeLimits({}, parseLimitChanges(given), given);
}

/** As a change, 0 or an empty list turns a limit off. */
export function parseLimitChanges(given: GivenLimits): Limits {
  const changes: Limits = given.stopOn === undefined ? {} : { stopOn: parseAlertKinds(given.stopOn) };
  for (const name of LIMIT_NAMES) {
    if (name === 'stopOn') continue;
    const text = given[name];
    if (text !== undefined)
      changes[name] = name === 'maxTokens' ? parseTokenCount(text) : parseDuration(text, LIMITS[name].flag);
  }
  return changes;
}

/** Refuses a change after which a limit could never fire. The error spells values as they were `given`. */
export function changeLimits(before: Limits, changes: Limits, given: GivenLimits = {}): Limits {
  const entries = Object.entries({ ...before, ...changes });
  const limits: Limits = Object.fromEntries(
    entries.filter(([name, value]) => (Array.isArray(value) ? value.length : value) > 0 || name === 'liveCeiling'),
  );
  const shown = (name: Amount) =>
    given[name] !== undefined
      ? `${flagOf(name)} ${String(given[name]).trim()}`
      : describeLimit(name, limits[name] ?? 0);
  for (const [outer, inners] of NESTING) {
    const inner = inners.find((name) => (limits[name] ?? 0) >= (limits[outer] || Infinity));
    if (inner) throw new UserError(`${shown(inner)} could never fire: it must be shorter than ${shown(outer)}.`);
  }
  return limits;
}

function parseAlertKinds(given: string | string[]): string[] {
  const words = [given].flat().flatMap((each) => each.toLowerCase().match(/[^\s,]+/g) ?? []);
  if (words.join() === 'off') return [];
  const strange = words.find((word) => !STOPPING_ALERTS.some((kind) => kind === word));
  if (strange === undefined && (words.length > 0 || Array.isArray(given))) return [...new Set(words)];
  throw new UserError(
    `--stop-on: ${quote(strange ?? given)} is not an alert that can stop a run. Choose from ${STOPPING_ALERTS.join(', ')}, or write off.`,
  );
}

function parseTokenCount(value: string | number): number {
  const text = String(value).trim().toLowerCase();
  if (text === 'off') return 0;
  const scaled = /^(\d+(?:\.\d+)?) ?([km])$/.exec(text);
  if (scaled) return Math.ceil(Number(scaled[1]) * (scaled[2] === 'k' ? 1e3 : 1e6));
  if (/^(\d{1,15}|\d{1,3}([,_ ]\d{3}){1,4})$/.test(text)) return Number(text.replace(/\D/g, ''));
  throw new UserError(`--max-tokens: ${quote(value)} is not a count. Write it like 50000, 500k, 2M or off.`);
}

/** The limits that the monitor judges from a run's transcripts: all but the TTL. */
export function judgedLimits(limits: Limits): LimitName[] {
  return LIMIT_NAMES.filter((name) => name !== 'ttl' && name !== 'liveCeiling' && limits[name] !== undefined);
}

/** How long without progress live work may defer `limit`. One that is past the default ceiling gets that long on top. */
export function ceilingOf({ liveCeiling }: Limits, limit: number): number {
  return (liveCeiling ?? 3 * HOUR + (limit >= 3 * HOUR ? limit : 0)) || Infinity;
}

export function flagOf(name: string): string {
  return lookUp<{ flag: string }>(LIMITS, name)?.flag ?? name;
}

export function describeLimit(name: string, value: number | string[]): string {
  if (Array.isArray(value)) return `${flagOf(name)} ${value.join()}`;
  return `${flagOf(name)} ${name === 'maxTokens' ? value : formatDuration(value)}`;
}
