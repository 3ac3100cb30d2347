import { parseDuration } from './duration';
import { UserError } from './errors';
import { looseTime } from './spelling';
import { quote } from './text';

/** The time that `--since` means: a duration back from `now`, or a date. A date with no zone is local. */
export function parseSince(text: string, now: number): number {
  const day = /^\d{4}-\d\d-\d\d$/.test(text.trim());
  // JavaScript would take a bare day for UTC, and a bare number is a duration.
  const date = /^\s*[\d.]*\s*$/.test(text) ? undefined : looseTime.safeParse(day ? `${text.trim()}T00:00` : text).data;
  try {
    return date ?? now - parseDuration(text, '--since');
  } catch {
    throw new UserError(`--since: ${quote(text)} is neither a duration nor a date. Write it like 12h or 2027-01-31.`);
  }
}
