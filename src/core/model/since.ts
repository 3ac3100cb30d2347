import { parseDuration } from './duration';
import { UserError } from './errors';
import { looseTime } from './spelling';
import { quote } from './text';

/** The time that `--since` means: a duration back from `now`, or a date. A date with no zone is local. */
export function parseSince(text: string, now: number): number {
  const given = text.trim();
  const [, year, month, day] = /^(\d{4})-(\d\d)-(\d\d)/.exec(given) ?? [];
  const exists = !day || new Date(Number(year), Number(month) - 1, Number(day)).getDate() === Number(day);
  // JavaScript would take a bare day for UTC, and a bare number is a duration.
  const date = /^[\d.]*$/.test(given)
    ? undefined
    : looseTime.safeParse(day && given.length === 10 ? `${given}T00:00` : given).data;
  const since = date ?? now - (spanOf(given) || NaN);
  if (exists && !Number.isNaN(since)) return since;
  throw new UserError(`--since: ${quote(text)} is neither a duration nor a date. Write it like 12h or 2027-01-31.`);
}

function spanOf(text: string): number {
  try {
    return parseDuration(text, '--since');
  } catch {
    return 0;
  }
}
