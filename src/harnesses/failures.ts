// Sorts a provider's error into a kind. Its words are read here, and go no further.
import type { Event } from '../core/model/events';
import { type FailureKind, kindOfStatus } from '../core/model/failure';

/** Providers send these under statuses that mean something else, such as 400 and 429. */
const WHATEVER_THE_STATUS: [FailureKind, RegExp][] = [
  [
    'billing',
    /billing.(error|hard|not)|credit balance|insufficient.(quota|credit|funds|balance)|(out of|no) credits|payment.required/i,
  ],
  [
    'usage-limit',
    /(?<!not your )usage.?limit|hit your (?!rate)(\w+ )?limit|(hour|daily|weekly|monthly) (limit|quota)|quota.(exceeded|exhausted)(?!.*per.?minute)|\bquota"/i,
  ],
  ['auth', /api.?key.(is )?(not valid|invalid|expired)|\bkey is not valid|(invalid|incorrect).(x-)?api.?key/i],
];
const WITHOUT_A_STATUS: [FailureKind, RegExp][] = [
  ['auth', /auth(?!or\b)|not logged in|\/login|no api key/i],
  ['rate-limit', /rate.?limit|too many requests|resource.exhausted/i],
  [
    'network',
    /connect|network|transport|timed.?out|timeout|fetch failed|socket|certificate|ENOTFOUND|EAI_AGAIN|\bECONN/i,
  ],
  ['provider', /overloaded|server.?error|unavailable|provider\.internal|malformed response/i],
  ['request', /(invalid|bad).?request|context.?(window|length|overflow|limit)|too long|not supported|not.found/i],
];
const STATUS = /(?:^|\b(?:status|(?:http_)?status_?code|code|HTTP|error)\W{1,4})([45]\d\d)(?![\d.,]\d|\w)/i;
const RESETS_AT = /resets_?at\W{1,4}(\d{10})\b/i;
const LONGEST_READ = 4000;

/** `said` is the harness's codes and messages, in any shape. `resetsAt` is in epoch seconds. */
export function failureOf(
  at: number,
  said: unknown,
  known: { status?: number | null; resetsAt?: number | null } = {},
): Event {
  const words = (typeof said === 'string' ? said : JSON.stringify(said ?? '')).slice(0, LONGEST_READ);
  const given = known.status ?? Number(STATUS.exec(words)?.[1]);
  const status = given >= 400 && given < 600 ? given : null;
  const match = (table: [FailureKind, RegExp][]) => table.find(([, pattern]) => pattern.test(words))?.[0];
  const kind =
    match(WHATEVER_THE_STATUS) ?? (status === null ? match(WITHOUT_A_STATUS) : kindOfStatus(status)) ?? 'other';
  const resetsAt = 1000 * (known.resetsAt ?? Number(RESETS_AT.exec(words)?.[1]));
  const limited = kind === 'usage-limit' || kind === 'rate-limit';
  return { type: 'failure', kind, status, resetsAt: limited && resetsAt > at && resetsAt < 1e14 ? resetsAt : null, at };
}
