import * as z from 'zod/mini';
import { formatDuration, HOUR, parseDuration } from './duration';
import { UserError } from './errors';
import { quote } from './text';

/** Every limit of `run`. CLI options, profile keys and the record's fields all follow from this table. */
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
export const limitsSchema = z.partialRecord(z.enum(LIMIT_NAMES), z.number());
export type Limits = z.infer<typeof limitsSchema>;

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

/** Reads limits as the user gave them, and refuses those that cannot nest. */
export function parseLimits(given: Partial<Record<LimitName, string | number>>): Limits {
  const limits: Limits = {};
  for (const name of LIMIT_NAMES) {
    const text = given[name];
    if (text === undefined) continue;
    const value = name === 'maxTokens' ? parseTokenCount(text) : parseDuration(text, LIMITS[name].flag);
    if (value > 0 || name === 'liveCeiling') limits[name] = value;
  }
  for (const [outer, inners] of NESTING) {
    const inner = inners.find((name) => (limits[name] ?? 0) >= (limits[outer] || Infinity));
    if (!inner) continue;
    const shown = (name: LimitName) => `${LIMITS[name].flag} ${String(given[name]).trim()}`;
    throw new UserError(`${shown(inner)} could never fire: it must be shorter than ${shown(outer)}.`);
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

/** The limits that the monitor judges from a run's records: all but the TTL. */
export function judgedLimits(limits: Limits): LimitName[] {
  return LIMIT_NAMES.filter((name) => name !== 'ttl' && name !== 'liveCeiling' && limits[name] !== undefined);
}

/** How long without progress live work may defer `limit`. One that is past the default ceiling gets that long on top. */
export function ceilingOf({ liveCeiling }: Limits, limit: number): number {
  return (liveCeiling ?? 3 * HOUR + (limit >= 3 * HOUR ? limit : 0)) || Infinity;
}

export function describeLimit(name: LimitName, value: number): string {
  return `${LIMITS[name].flag} ${name === 'maxTokens' ? value : formatDuration(value)}`;
}
