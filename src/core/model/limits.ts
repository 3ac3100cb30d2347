import * as z from 'zod/mini';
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
  toolTimeout: { flag: '--tool-timeout', help: "Stop one tool call's processes after this long; the run goes on" },
  firstByteTimeout: { flag: '--first-byte-timeout', help: 'Reset a model request that has no answer after this long' },
  chunkTimeout: { flag: '--chunk-timeout', help: 'Reset a model response that is silent for this long' },
  streamTimeout: { flag: '--stream-timeout', help: 'Reset a model request that has lasted this long' },
} as const;

export type LimitName = keyof typeof LIMITS;
export const LIMIT_NAMES = Object.keys(LIMITS) as LimitName[];

/** In ms, or tokens. A limit that is off is absent, but for `liveCeiling`, where 0 lifts the default. */
export type Limits = Partial<Record<LimitName, number>>;
export const limitsSchema = z.record(z.string(), z.number()) as z.ZodMiniType<Limits>;

export const STREAM_LIMITS = ['firstByteTimeout', 'chunkTimeout', 'streamTimeout'] as const;
export type StreamLimit = (typeof STREAM_LIMITS)[number];

/** Outer limits, each with those that could never fire unless they were shorter. */
const NESTING: [LimitName, LimitName[]][] = [
  ['ttl', ['idleTimeout', 'maxTurnDuration', 'exitAfterInactivity', 'toolTimeout', ...STREAM_LIMITS]],
  ['maxTurnDuration', ['idleTimeout', 'toolTimeout', ...STREAM_LIMITS]],
  ['liveCeiling', ['idleTimeout']],
  ['idleTimeout', ['firstByteTimeout', 'chunkTimeout']],
  ['streamTimeout', ['firstByteTimeout', 'chunkTimeout']],
];

export type GivenLimits = Partial<Record<LimitName, string | number>>;

/** Reads limits as the user gave them, and refuses those that cannot nest. */
export function parseLimits(given: GivenLimits): Limits {
  return changeLimits({}, parseLimitChanges(given), given);
}

/** As a change, 0 turns a limit off. */
export function parseLimitChanges(given: GivenLimits): Limits {
  const changes: Limits = {};
  for (const name of LIMIT_NAMES) {
    const text = given[name];
    if (text !== undefined)
      changes[name] = name === 'maxTokens' ? parseTokenCount(text) : parseDuration(text, LIMITS[name].flag);
  }
  return changes;
}

/** Refuses a change after which a limit could never fire. The error spells values as they were `given`. */
export function changeLimits(before: Limits, changes: Limits, given: GivenLimits = {}): Limits {
  const entries = Object.entries({ ...before, ...changes });
  const limits: Limits = Object.fromEntries(entries.filter(([name, value]) => value > 0 || name === 'liveCeiling'));
  const shown = (name: LimitName) =>
    given[name] !== undefined
      ? `${flagOf(name)} ${String(given[name]).trim()}`
      : describeLimit(name, limits[name] ?? 0);
  for (const [outer, inners] of NESTING) {
    const inner = inners.find((name) => (limits[name] ?? 0) >= (limits[outer] || Infinity));
    if (inner) throw new UserError(`${shown(inner)} could never fire: it must be shorter than ${shown(outer)}.`);
  }
  return limits;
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

export function describeLimit(name: string, value: number): string {
  return `${flagOf(name)} ${name === 'maxTokens' ? value : formatDuration(value)}`;
}
