import parse from 'parse-duration';
import prettyMs from 'pretty-ms';
import { UserError } from './errors';
import { quote } from './text';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const LONGEST_DURATION = 3650 * DAY;
const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const UNIT = '(?:ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?)';
// The library finds a duration in any text ("5x", "-3s", "1,5h"), so the whole spelling is checked first.
const WITH_UNITS = new RegExp(`^${NUMBER} ?${UNIT}(?:(?:,? and |, | )?${NUMBER} ?${UNIT})*$`);
const SECONDS = new RegExp(`^${NUMBER}$`);

/** A duration in ms, or 0 for `off`. `subject` names the option or setting in the error. */
export function parseDuration(value: string | number, subject: string): number {
  const text = String(value)
    .trim()
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/^(\d+):([0-5]\d):([0-5]\d)$/, '$1h$2m$3s')
    .replace(/^p(?:(\d+d)t?|t)/, '$1');
  if (text === 'off') return 0;
  const ms = SECONDS.test(text) ? Number(text) * SECOND : WITH_UNITS.test(text) ? parse(text) : null;
  if (ms === null) {
    throw new UserError(`${subject}: ${quote(value)} is not a duration. Write it like 90s, 15m, 1h30m or off.`);
  }
  if (ms > LONGEST_DURATION)
    throw new UserError(`${subject}: ${quote(value)} is longer than the longest duration, 3650d.`);
  // Rounding must not turn a tiny limit into no limit.
  return ms > 0 ? Math.max(1, Math.round(ms)) : 0;
}

export type DeadlineChange = { kind: 'set' | 'extend'; ms: number } | { kind: 'off' };

/** `1h` sets a deadline from now, `+15m` extends it, `off` removes it. */
export function parseDeadlineChange(text: string): DeadlineChange {
  const extension = /^\s*\+(.*)$/s.exec(text)?.[1];
  const ms = parseDuration(extension ?? text, 'ttl');
  if (extension === undefined) return ms === 0 ? { kind: 'off' } : { kind: 'set', ms };
  if (ms === 0) throw new UserError(`ttl: ${quote(text)} extends by nothing. To remove the deadline, write off.`);
  return { kind: 'extend', ms };
}

export function formatDuration(ms: number): string {
  return prettyMs(Math.max(0, Math.round(ms)), { unitCount: 2, secondsDecimalDigits: ms < 10 * SECOND ? 1 : 0 });
}

/** Time left as a clock, `4:59` or `1:04:59`, or in days when it is that far off. */
export function formatCountdown(ms: number): string {
  if (ms >= DAY) return formatDuration(ms);
  return prettyMs(Math.max(0, Math.ceil(ms / SECOND)) * SECOND, { colonNotation: true, secondsDecimalDigits: 0 });
}
